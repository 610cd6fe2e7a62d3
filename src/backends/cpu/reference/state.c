/* Reference: counters, and adding into variables. */
#include <math.h>

#include "backends/cpu/reference/reference.h"
#include "base/random.h"

void bt_reference_advance(const cpu_task *task) {
    uint32_t *counter = task->inputs[0];
    counter[0] += (uint32_t)task->op->attributes.advance.amount;
    if (counter[0] >= (uint32_t)task->op->attributes.advance.period) {
        counter[0] = 0;
        counter[1]++;
    }
}

void bt_reference_batch_indices(const cpu_task *task) {
    const batch_attributes *batch = &task->op->attributes.batch;
    const uint32_t *counter = task->inputs[0];
    uint32_t *indices = task->outputs[0];
    uint32_t rows = (uint32_t)batch->rows;
    for (uint32_t i = 0; i < (uint32_t)batch->count; i++) {
        indices[i] = (counter[0] + i) % rows;
    }
    if (batch->shuffle) {
        bt_random_shuffle_all(batch->seed, counter[1], rows, indices, (uint32_t)batch->count);
    }
}

/* The remainder is the rounding of these very float operations, so none is in double. */
void bt_reference_accumulate(const cpu_task *task) {
    float *totals = task->inputs[ACCUMULATE_TOTAL];
    float *remainders = task->inputs[ACCUMULATE_REMAINDER];
    const float *terms = task->inputs[ACCUMULATE_TERM];
    int64_t count = type_count(&task->op->inputs[ACCUMULATE_TOTAL]);
    for (int64_t i = 0; i < count; i++) {
        float due = remainders[i] + terms[i];
        float total = totals[i] + due;
        remainders[i] = isfinite(total) ? due - (total - totals[i]) : 0;
        totals[i] = total;
    }
}
