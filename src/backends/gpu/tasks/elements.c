/* Lowers the ops that compute, select or normalize each element by itself. */
#include "backends/gpu/tasks/task.h"

_Static_assert(sizeof(binary_parameters) <= MAX_PARAMETER_BYTES, "too many push constants");

static berth_status emit_ended(lowering *self, gpu_task *task, const op_ending *ending) {
    task->operands[RESULT] = FOR_ELEMENTS(WRITES(self->outputs[0]));
    bt_set_ending(task, ending);
    return bt_gpu_emit_task(self, "elements", task);
}

berth_status bt_gpu_fill_output(lowering *self, float value) {
    const buffer_span all = self->outputs[0];
    int64_t most = self->limits->max_binding_bytes / TENSOR_ALIGNMENT * TENSOR_ALIGNMENT;
    for (int64_t done = 0; done < all.bytes; done += most) {
        buffer_span window = {all.buffer, all.offset + done, min_of(most, all.bytes - done)};
        gpu_task task = bt_flat_task(self->limits, TASK_FILL, window.bytes / (int64_t)sizeof value);
        task.record.settings[FILL_WITH] = bt_float_setting(value);
        task.operands[RESULT] = FOR_ELEMENTS(WRITES(window));
        TRY(bt_gpu_emit_task(self, "elements", &task));
    }
    return BERTH_OK;
}

berth_status bt_gpu_fill(lowering *self) {
    return bt_gpu_fill_output(self, (float)self->op->attributes.fill.value);
}

berth_status bt_gpu_unary(lowering *self) {
    op_ending function = bt_gpu_function_ending(self->op, self->inputs[0]);
    gpu_task task = bt_flat_task(self->limits, TASK_FUNCTION, output_count(self));
    task.operands[SOURCE] = FOR_ELEMENTS(READS(self->inputs[self->op->input_count - 1]));
    return emit_ended(self, &task, &function);
}

static berth_status emit_many_axes(lowering *self, const broadcast_layout *layout, uint choice) {
    binary_parameters parameters = {(uint)output_count(self), choice, self->ending.parameters};
    for (int axis = 0; axis < layout->rank; axis++) {
        parameters.dims[axis] = (uint)layout->dims[axis];
        parameters.a_strides[axis] = (uint)layout->strides[0][axis];
        parameters.b_strides[axis] = (uint)layout->strides[1][axis];
    }
    launch request = {
        {KERNEL_BINARY, {0, (uint)layout->rank, self->ending.code}},
        PARAMETERS(parameters),
        .bindings = {READS(self->inputs[0]), READS(self->inputs[1]), WRITES(self->outputs[0]),
                     self->ending.addend, self->ending.at},
    };
    return bt_gpu_emit_items(self, output_count(self), request);
}

/* With one axis, an input that is not broadcast follows both the rows and the columns of any fold.
 */
static uint binary_reach(const broadcast_layout *layout, int input) {
    const int64_t *strides = layout->strides[input];
    return (strides[0] != 0 ? REACH_ROW : 0) | (strides[layout->rank - 1] != 0 ? REACH_COLUMN : 0);
}

berth_status bt_gpu_binary(lowering *self) {
    uint choice = (uint)self->op->attributes.binary.function;
    broadcast_layout layout = bt_broadcast_layout(self->op);
    if (layout.rank > 2) {
        return emit_many_axes(self, &layout, choice);
    }
    gpu_task task = layout.rank == 1
                        ? bt_flat_task(self->limits, TASK_BINARY, layout.dims[0])
                        : bt_matrix_task(self->limits, TASK_BINARY, layout.dims[0], layout.dims[1]);
    task.operands[SOURCE] = (task_operand){READS(self->inputs[0]), binary_reach(&layout, 0)};
    task.operands[BINARY_RIGHT] = (task_operand){READS(self->inputs[1]), binary_reach(&layout, 1)};
    task.record.settings[BINARY_LEFT_REACH] = task.operands[SOURCE].reach;
    task.record.settings[BINARY_RIGHT_REACH] = task.operands[BINARY_RIGHT].reach;
    task.record.settings[BINARY_CHOICE] = choice;
    return emit_ended(self, &task, &self->ending);
}

berth_status bt_gpu_expand(lowering *self) {
    const reduce_attributes *shape = &self->op->attributes.reduce;
    gpu_task task =
        bt_matrix_task(self->limits, TASK_EXPAND, shape->outer, shape->length * shape->inner);
    task.record.settings[EXPAND_SCALE] = bt_float_setting(shape->scale);
    bt_set_divisor(&task.record, EXPAND_INNER, min_of(shape->inner, INT32_MAX));
    task.operands[SOURCE] = FOR_ROWS(READS(self->inputs[0]));
    return emit_ended(self, &task, &self->ending);
}

static void set_conversion(const operation *op, task_record *record) {
    berth_dtype from = op->inputs[0].dtype;
    record->options = (op->kind == OP_GATHER ? GATHER_IS_INDEXED : 0) |
                      (from == BERTH_UINT8 ? GATHER_FROM_BYTES : 0) |
                      (from == BERTH_FLOAT32 ? GATHER_FROM_FLOATS : 0) |
                      (op->outputs[0].dtype == BERTH_FLOAT32 ? GATHER_TO_FLOATS : 0);
    record->settings[GATHER_SCALE] = bt_float_setting(op->attributes.convert.scale);
}

berth_status bt_gpu_cast(lowering *self) {
    gpu_task task = bt_flat_task(self->limits, TASK_GATHER, output_count(self));
    set_conversion(self->op, &task.record);
    bool has_words = self->op->inputs[0].dtype != BERTH_UINT8;
    task.operands[SOURCE] =
        (task_operand){READS(self->inputs[0]), has_words ? REACH_ELEMENT : REACH_OTHER};
    return emit_ended(self, &task, &self->ending);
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
        TRY(emit_ended(self, &task, &self->ending));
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
    /* With these the op has MAX_INPUTS, so no follower brings an operand for their places. */
    if (self->op->input_count > NORM_GRAD_DGAMMA) {
        task.record.options = NORMALIZE_BY_BATCH;
        task.operands[NORMALIZE_DGAMMA] = FOR_COLUMNS(READS(in[NORM_GRAD_DGAMMA]));
        task.operands[NORMALIZE_DBETA] = FOR_COLUMNS(READS(in[NORM_GRAD_DBETA]));
    }
    return emit_ended(self, &task, &self->ending);
}
