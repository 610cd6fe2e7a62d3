/* Lowers the ops that advance counters, draw from them, or add into variables. */
#include "backends/gpu/tasks/task.h"
#include "base/random.h"

berth_status bt_gpu_advance(lowering *self) {
    gpu_task task = bt_flat_task(self->limits, TASK_ADVANCE, 1);
    task.record.settings[ADVANCE_AMOUNT] = (uint)self->op->attributes.advance.amount;
    task.record.settings[ADVANCE_PERIOD] = (uint)self->op->attributes.advance.period;
    task.operands[RESULT] = FOR_ALL(WRITES(self->inputs[0]));
    return bt_gpu_emit_task(self, "one thread", &task);
}

berth_status bt_gpu_batch_indices(lowering *self) {
    const batch_attributes *batch = &self->op->attributes.batch;
    gpu_task task = bt_flat_task(self->limits, TASK_BATCH_INDICES, batch->count);
    bt_set_seed(&task.record, batch->seed);
    task.record.settings[BATCH_SET_ROWS] = (uint)batch->rows;
    task.record.settings[BATCH_HALF_BITS] =
        batch->shuffle ? bt_random_shuffle_bits((uint32_t)batch->rows) : 0;
    task.operands[RESULT] = FOR_ELEMENTS(WRITES(self->outputs[0]));
    task.operands[COUNTER] = FOR_ALL(READS(self->inputs[0]));
    return bt_gpu_emit_task(self, "elements", &task);
}

/* The task's elements are blocks of 4, so they do not line up with another task's. */
berth_status bt_gpu_dropout(lowering *self) {
    const dropout_attributes *dropout = &self->op->attributes.dropout;
    gpu_task task = bt_flat_task(self->limits, TASK_DROPOUT, drawn_blocks(self, dropout->place));
    bt_set_seed(&task.record, dropout->seed);
    task.record.settings[DROPOUT_COUNT] = (uint)output_count(self);
    task.record.settings[DROPOUT_THRESHOLD] = dropout->threshold;
    task.record.settings[DROPOUT_SCALE] = bt_float_setting(dropout->scale);
    task.record.settings[DROPOUT_FIRST_BLOCK] = (uint)(dropout->place.first / 4);
    task.record.settings[DROPOUT_PER_SAMPLE] = (uint)dropout->place.per_sample;
    task.operands[DROPOUT_SAMPLES_BEFORE] = FOR_ALL(READS(self->inputs[self->op->input_count - 1]));
    task.operands[RESULT] = FOR_ALL(WRITES(self->outputs[0]));
    task.operands[SOURCE] = FOR_ALL(READS(self->inputs[0]));
    task.operands[COUNTER] = FOR_ALL(READS(self->inputs[1]));
    return bt_gpu_emit_task(self, "elements", &task);
}

berth_status bt_gpu_accumulate(lowering *self) {
    gpu_task task = bt_flat_task(self->limits, TASK_ACCUMULATE, type_count(&self->op->inputs[0]));
    task.record.settings[TOTAL_ZERO] = 0;
    task.operands[RESULT] = FOR_ELEMENTS(WRITES(self->inputs[ACCUMULATE_TOTAL]));
    task.operands[TOTAL_REMAINDER] = FOR_ELEMENTS(WRITES(self->inputs[ACCUMULATE_REMAINDER]));
    task.operands[SOURCE] = FOR_ELEMENTS(READS(self->inputs[ACCUMULATE_TERM]));
    return bt_gpu_emit_task(self, "elements", &task);
}
