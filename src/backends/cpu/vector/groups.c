/* The sums of a convolution in narrow groups, with a group in each lane. */
#include "backends/cpu/vector/vector.h"

/* Several pixels share each load of the weights. A pixel alone keeps as many sums in flight by
 * taking more groups. */
enum { BLOCK_PIXELS = 4, BLOCK_VECTORS = 2, ROW_VECTORS = 4 };

INLINE void sum_block(const group_sum *self, int64_t pixel, int64_t group, int64_t pixels,
                      int64_t vectors) {
    const term_axis *terms = self->terms;
    const float *source = self->source + pixel * self->source_step + group;
    vector sums[BLOCK_PIXELS][ROW_VECTORS] = {0};
    for (int64_t i = 0; i < terms[0].count; i++) {
        for (int64_t j = 0; j < terms[1].count; j++) {
            int64_t from = i * terms[0].source_step + j * terms[1].source_step;
            int64_t by = group + i * terms[0].factor_step + j * terms[1].factor_step;
            for (int64_t k = 0; k < terms[2].count; k++) {
                UNROLLED for (int64_t v = 0; v < vectors; v++) {
                    vector factor = load(self->factors + by + v * LANES);
                    UNROLLED for (int64_t p = 0; p < pixels; p++) {
                        sums[p][v] +=
                            load(source + from + p * self->source_step + v * LANES) * factor;
                    }
                }
                from += terms[2].source_step;
                by += terms[2].factor_step;
            }
        }
    }
    UNROLLED for (int64_t p = 0; p < pixels; p++) {
        float *result = self->result + (pixel + p) * self->result_step + group;
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            if (self->accumulates) {
                sums[p][v] += load(result + v * LANES);
            } else if (self->bias != NULL) {
                sums[p][v] += load(self->bias + group + v * LANES);
            }
            store(result + v * LANES, sums[p][v]);
        }
    }
}

static void sum_one(const group_sum *self, int64_t pixel, int64_t group) {
    const term_axis *terms = self->terms;
    float sum = 0;
    for (int64_t i = 0; i < terms[0].count; i++) {
        for (int64_t j = 0; j < terms[1].count; j++) {
            int64_t from = pixel * self->source_step + group + i * terms[0].source_step +
                           j * terms[1].source_step;
            int64_t by = group + i * terms[0].factor_step + j * terms[1].factor_step;
            for (int64_t k = 0; k < terms[2].count; k++) {
                sum += self->source[from + k * terms[2].source_step] *
                       self->factors[by + k * terms[2].factor_step];
            }
        }
    }
    float *result = self->result + pixel * self->result_step + group;
    *result = sum + (self->accumulates ? *result : (self->bias != NULL ? self->bias[group] : 0));
}

INLINE void sum_pixels(const group_sum *self, int64_t pixel, int64_t pixels, int64_t vectors) {
    int64_t group = 0;
    for (; group + vectors * LANES <= self->groups; group += vectors * LANES) {
        sum_block(self, pixel, group, pixels, vectors);
    }
    if (vectors > 2 && group + 2 * (int64_t)LANES <= self->groups) {
        sum_block(self, pixel, group, pixels, 2);
        group += 2 * (int64_t)LANES;
    }
    if (group + LANES <= self->groups) {
        sum_block(self, pixel, group, pixels, 1);
        group += LANES;
    }
    for (; group < self->groups; group++) {
        for (int64_t p = 0; p < pixels; p++) {
            sum_one(self, pixel + p, group);
        }
    }
}

void IN_SET(bt_sum_groups)(const group_sum *given) {
    const group_sum self = *given; /* No store can then change it. */
    int64_t pixel = 0;
    for (; pixel + BLOCK_PIXELS <= self.pixels; pixel += BLOCK_PIXELS) {
        sum_pixels(&self, pixel, BLOCK_PIXELS, BLOCK_VECTORS);
    }
    for (; pixel < self.pixels; pixel++) {
        sum_pixels(&self, pixel, 1, ROW_VECTORS);
    }
}
