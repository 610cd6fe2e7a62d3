/* Kernels that draw random bits: dropout, and uniform and normal numbers. */
#include "base/random.h"

#include <math.h>

#include "backends/cpu/kernels.h"
#include "base/numbers.h"

/* The elements whose bits are drawn at a time: enough blocks of 4 to fill a few vectors. */
enum { RUN = 256 };

static inline void draw_run(uint64_t seed, const int32_t *stored, int64_t first,
                            uint32_t bits[RUN]) {
    const int32_t counter[2] = {stored[0], stored[1]};
    for (int64_t block = 0; block < RUN / 4; block++) {
        random_block drawn = random_draw(seed, counter, first / 4 + block);
        for (int i = 0; i < 4; i++) {
            bits[block * 4 + i] = drawn.word[i];
        }
    }
}

static void for_each_run(const cpu_task *task, range_function body) {
    bt_parallel_for(task, divide_up(type_count(&task->op->outputs[0]), RUN),
                    (int64_t)RUN * SLOW_ELEMENT_COST / 4, body);
}

VECTORIZED static void dropout_runs(const cpu_task *task, int64_t begin, int64_t end) {
    const dropout_attributes dropout = task->op->attributes.dropout;
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t first = begin * RUN; first < end * RUN; first += RUN) {
        uint32_t bits[RUN];
        draw_run(dropout.seed, task->inputs[1], first, bits);
        const float *restrict x = (const float *)task->inputs[0] + first;
        float *restrict y = (float *)task->outputs[0] + first;
        int64_t length = min_of(RUN, count - first);
        for (int64_t i = 0; i < length; i++) {
            y[i] = keep_if(bits[i] >= dropout.threshold, x[i] * dropout.scale);
        }
    }
}

void bt_cpu_dropout(const cpu_task *task) {
    for_each_run(task, dropout_runs);
}

/* Box and Muller's method, on a pair of uniform numbers. */
static inline void make_normal(float pair[2]) {
    const float full_turn = 6.28318531F;
    float radius = sqrtf(-2 * logf(1 - pair[0]));
    float angle = full_turn * pair[1];
    pair[0] = radius * cosf(angle);
    pair[1] = radius * sinf(angle);
}

VECTORIZED static void random_runs(const cpu_task *task, int64_t begin, int64_t end) {
    const random_attributes random = task->op->attributes.random;
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t first = begin * RUN; first < end * RUN; first += RUN) {
        uint32_t bits[RUN];
        float drawn[RUN];
        draw_run(random.seed, task->inputs[0], first, bits);
        for (int64_t i = 0; i < RUN; i++) {
            drawn[i] = (float)(int32_t)(bits[i] >> 8) * 0x1p-24F;
        }
        int64_t length = min_of(RUN, count - first);
        for (int64_t i = 0; random.normal && i < length; i += 2) {
            make_normal(drawn + i);
        }
        float *restrict y = (float *)task->outputs[0] + first;
        for (int64_t i = 0; i < length; i++) {
            y[i] = random.offset + random.scale * drawn[i];
        }
    }
}

void bt_cpu_random(const cpu_task *task) {
    for_each_run(task, random_runs);
}
