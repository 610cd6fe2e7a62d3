/* Copies blocks of matrices into the order in which strips read them. */
#include "backends/cpu/vector/vector.h"

/* Rows are read this many at a time, so that each place that is written gets several lines. */
enum { ROWS_AT_ONCE = 8 };

void IN_SET(bt_pack_rows)(const float *from, const int64_t *rows, int64_t depth, int64_t columns,
                          float *packed) {
    int64_t whole = columns / PANEL * PANEL;
    for (int64_t first = 0; first < depth; first += ROWS_AT_ONCE) {
        int64_t end = min_of(first + ROWS_AT_ONCE, depth);
        for (int64_t j = 0; j < whole; j += PANEL) {
            for (int64_t k = first; k < end; k++) {
                UNROLLED for (int v = 0; v < PANEL; v += LANES) {
                    store(packed + j * depth + k * PANEL + v, load(from + rows[k] + j + v));
                }
            }
        }
    }
    for (int64_t k = 0; whole < columns && k < depth; k++) {
        float *to = packed + whole * depth + k * PANEL;
        const float *rest = from + rows[k] + whole;
        int count = (int)(columns - whole);
#pragma omp simd
        for (int j = 0; j < PANEL; j++) {
            to[j] = j < count ? rest[j] : 0;
        }
    }
}

/* Every instruction set can turn a square of four. */
enum { QUAD = 4 };
typedef float quad __attribute__((vector_size(QUAD * sizeof(float))));

INLINE quad low_pairs(quad a, quad b) {
    return (quad){a[0], b[0], a[1], b[1]};
}

INLINE quad high_pairs(quad a, quad b) {
    return (quad){a[2], b[2], a[3], b[3]};
}

INLINE void turn_square(const float *from, int64_t stride, float *to) {
    quad in[QUAD];
    UNROLLED for (int j = 0; j < QUAD; j++) {
        memcpy(&in[j], from + j * stride, sizeof(quad));
    }
    quad low[2] = {low_pairs(in[0], in[2]), low_pairs(in[1], in[3])};
    quad high[2] = {high_pairs(in[0], in[2]), high_pairs(in[1], in[3])};
    quad out[QUAD] = {low_pairs(low[0], low[1]), high_pairs(low[0], low[1]),
                      low_pairs(high[0], high[1]), high_pairs(high[0], high[1])};
    UNROLLED for (ptrdiff_t k = 0; k < QUAD; k++) {
        memcpy(to + k * PANEL, &out[k], sizeof(quad));
    }
}

void IN_SET(bt_pack_columns)(const float *from, int64_t stride, int64_t depth, int64_t columns,
                             float *packed) {
    for (int64_t j = 0; j < round_up(columns, LANES); j += QUAD) {
        float *to = packed + j / PANEL * PANEL * depth + j % PANEL;
        int64_t k = 0;
        for (; j + QUAD <= columns && k + QUAD <= depth; k += QUAD) {
            turn_square(from + j * stride + k, stride, to + k * PANEL);
        }
        for (; k < depth; k++) {
            for (int i = 0; i < QUAD; i++) {
                to[k * PANEL + i] = j + i < columns ? from[(j + i) * stride + k] : 0;
            }
        }
    }
}

void IN_SET(bt_pack_strips)(const float *from, const int64_t *steps, int64_t rows, int64_t depth,
                            float *packed) {
    int64_t whole = rows / STRIP_ROWS * STRIP_ROWS;
    for (int64_t first = 0; first < depth; first += ROWS_AT_ONCE) {
        int64_t end = min_of(first + ROWS_AT_ONCE, depth);
        for (int64_t i = 0; i < whole; i += STRIP_ROWS) {
            for (int64_t k = first; k < end; k++) {
                memcpy(packed + i * depth + k * STRIP_ROWS, from + steps[k] + i,
                       STRIP_ROWS * sizeof(float));
            }
        }
        for (int64_t k = first; k < end; k++) {
            for (int64_t i = whole; i < rows; i++) {
                packed[whole * depth + k * STRIP_ROWS + i - whole] = from[steps[k] + i];
            }
        }
    }
}
