/* Adds to a compensated sum. It is no formula, since a GPU's compiler would cancel its terms. */
#include <math.h>

#include "backends/cpu/kernels.h"

VECTORIZED_RANGE(accumulate_range) {
    float *restrict totals = task->inputs[ACCUMULATE_TOTAL];
    float *restrict remainders = task->inputs[ACCUMULATE_REMAINDER];
    const float *restrict terms = task->inputs[ACCUMULATE_TERM];
    for (int64_t i = begin; i < end; i++) {
        float due = remainders[i] + terms[i];
        float total = totals[i] + due;
        remainders[i] = fabsf(total) < INFINITY ? due - (total - totals[i]) : 0;
        totals[i] = total;
    }
}

void bt_cpu_accumulate(const cpu_task *task) {
    bt_parallel_for(task, type_count(&task->op->inputs[ACCUMULATE_TOTAL]), 2, accumulate_range);
}
