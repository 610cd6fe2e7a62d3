/* Draws uniform and normal numbers. */
#include <math.h>

#include "backends/cpu/kernels.h"
#include "backends/cpu/vector/set.h"

/* The elements whose bits are drawn at a time. */
enum { RUN = 4 * DRAWN_AT_ONCE };

/* Box and Muller's method, on a pair of uniform numbers. */
static inline void make_normal(float pair[2]) {
    const float full_turn = 6.28318531F;
    float radius = sqrtf(-2 * logf(1 - pair[0]));
    float angle = full_turn * pair[1];
    pair[0] = radius * cosf(angle);
    pair[1] = radius * sinf(angle);
}

/* Runs begin at a block of bits, and so the first may begin before the result does. */
VECTORIZED_RANGE(random_runs) {
    const random_attributes random = task->op->attributes.random;
    int64_t count = type_count(&task->op->outputs[0]);
    int64_t before = first_drawn(task, random.place);
    for (int64_t first = begin * RUN - before % 4; first < end * RUN - before % 4; first += RUN) {
        uint32_t bits[RUN];
        float drawn[RUN];
        task->cpu->vectors->draw_bits(random.seed, task->inputs[0], before + first, RUN, bits);
        for (int64_t i = 0; i < RUN; i++) {
            drawn[i] = (float)(int32_t)(bits[i] >> 8) * 0x1p-24F;
        }
        int64_t length = min_of(RUN, count - first);
        for (int64_t i = 0; random.normal && i < length; i += 2) {
            make_normal(drawn + i);
        }
        float *restrict y = task->outputs[0];
        for (int64_t i = max_of(-first, 0); i < length; i++) {
            y[first + i] = random.offset + random.scale * drawn[i];
        }
    }
}

void bt_cpu_random(const cpu_task *task) {
    int64_t skipped = first_drawn(task, task->op->attributes.random.place) % 4;
    bt_parallel_for(task, divide_up(skipped + type_count(&task->op->outputs[0]), RUN),
                    (int64_t)RUN * 3, random_runs);
}
