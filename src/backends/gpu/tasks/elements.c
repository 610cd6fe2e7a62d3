/* Lowers the ops that select or normalize each element by itself. */
#include "backends/gpu/tasks/task.h"

/* It takes a copy of the task, to which an epilogue adds operands. */
static berth_status emit_elements(lowering *self, gpu_task task, uint site) {
    TRY(bt_set_result(self, &task, site, REACH_ELEMENT));
    return bt_gpu_emit_task(self, "elements", &task);
}

static void set_conversion(const operation *op, task_record *record) {
    berth_dtype from = op->inputs[0].dtype;
    record->options = (op->kind == OP_GATHER ? GATHER_IS_INDEXED : 0) |
                      (from == BERTH_UINT8 ? GATHER_FROM_BYTES : 0) |
                      (from == BERTH_FLOAT32 ? GATHER_FROM_FLOATS : 0) |
                      (op->outputs[0].dtype == BERTH_FLOAT32 ? GATHER_TO_FLOATS : 0);
    record->settings[GATHER_SCALE] = bt_float_setting(op->attributes.convert.scale);
}

/* A formula reads only words. */
berth_status bt_gpu_cast(lowering *self) {
    if (self->op->inputs[0].dtype != BERTH_UINT8) {
        return bt_gpu_formula(self);
    }
    gpu_task task = bt_flat_task(self->limits, TASK_GATHER, output_count(self));
    set_conversion(self->op, &task.record);
    task.operands[SOURCE] = FOR_ALL(READS(self->inputs[0]));
    return emit_elements(self, task, SITE_GATHER);
}

berth_status bt_gpu_gather(lowering *self) {
    const tensor_type *table = &self->op->inputs[0];
    int64_t element_bytes = (int64_t)berth_dtype_size(table->dtype);
    int64_t row_bytes = type_bytes(table) / table->shape.dims[0];
    int64_t window_rows =
        max_of((self->limits->max_binding_bytes - TENSOR_ALIGNMENT) / row_bytes, 1);
    /* An int32 index reaches no further. */
    int64_t rows = min_of(table->shape.dims[0], (int64_t)INT32_MAX + 1);
    gpu_task task = bt_matrix_task(self->limits, TASK_GATHER, type_count(&self->op->inputs[1]),
                                   row_bytes / element_bytes);
    set_conversion(self->op, &task.record);
    task.record.settings[GATHER_TABLE_ROWS] = (uint)rows;
    task.operands[GATHER_INDICES] = FOR_ROWS(READS(self->inputs[1]));
    for (int64_t first = 0; first < rows; first += window_rows) {
        int64_t taken = min_of(window_rows, rows - first);
        int64_t skew_bytes = first * row_bytes % TENSOR_ALIGNMENT;
        buffer_span window = {self->inputs[0].buffer,
                              self->inputs[0].offset + first * row_bytes - skew_bytes,
                              skew_bytes + taken * row_bytes};
        task.record.settings[GATHER_FIRST_ROW] = (uint)first;
        task.record.settings[GATHER_WINDOW_ROWS] = (uint)taken;
        task.record.settings[GATHER_SKEW] = (uint)(skew_bytes / element_bytes);
        task.operands[SOURCE] = FOR_ALL(READS(window));
        TRY(emit_elements(self, task, SITE_GATHER));
    }
    return BERTH_OK;
}

berth_status bt_gpu_batch_norm(lowering *self) {
    const tensor_type *x = &self->op->inputs[NORM_X];
    const buffer_span *in = self->inputs;
    bool forward = self->op->kind == OP_BATCH_NORM;
    gpu_task task = bt_matrix_task(self->limits, forward ? TASK_NORMALIZE : TASK_NORMALIZE_GRAD,
                                   type_rows(x), type_columns(x));
    task.record.settings[NORMALIZE_EPSILON] =
        bt_float_setting(self->op->attributes.batch_norm.epsilon);
    task.record.settings[NORMALIZE_PER_ROW] =
        bt_float_setting((float)(1 / (double)type_rows(&self->whole->inputs[NORM_X])));
    task.operands[SOURCE] = FOR_ELEMENTS(READS(in[NORM_X]));
    task.operands[NORMALIZE_MEAN] = FOR_COLUMNS(READS(in[NORM_MEAN]));
    task.operands[NORMALIZE_VARIANCE] = FOR_COLUMNS(READS(in[NORM_VARIANCE]));
    if (forward) {
        task.operands[NORMALIZE_GAMMA] = FOR_COLUMNS(READS(in[NORM_GAMMA]));
        task.operands[NORMALIZE_BETA] = FOR_COLUMNS(READS(in[NORM_BETA]));
    } else {
        task.operands[NORMALIZE_GAMMA] = FOR_COLUMNS(READS(in[NORM_GRAD_GAMMA]));
        task.operands[NORMALIZE_DY] = FOR_ELEMENTS(READS(in[NORM_GRAD_DY]));
    }
    if (self->op->input_count > NORM_GRAD_DGAMMA) {
        task.record.options = NORMALIZE_BY_BATCH;
        task.operands[NORMALIZE_DGAMMA] = FOR_COLUMNS(READS(in[NORM_GRAD_DGAMMA]));
        task.operands[NORMALIZE_DBETA] = FOR_COLUMNS(READS(in[NORM_GRAD_DBETA]));
    }
    return emit_elements(self, task, SITE_NORMALIZE);
}
