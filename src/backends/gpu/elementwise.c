/* Lowers the ops that have a thread for each element of their output. */
#include "backends/gpu/lowering.h"

_Static_assert(sizeof(binary_parameters) <= MAX_PARAMETER_BYTES, "too many push constants");

static int64_t output_count(const lowering *self) {
    return type_count(&self->op->outputs[0]);
}

berth_status bt_gpu_fill(lowering *self) {
    fill_parameters parameters = {(uint)output_count(self), self->op->attributes.fill.value};
    launch request = {
        {.kernel = KERNEL_FILL}, PARAMETERS(parameters), .bindings = {WRITES(self->outputs[0])}};
    return bt_gpu_emit_items(self, output_count(self), request);
}

berth_status bt_gpu_gather(lowering *self) {
    static const uint codes[] = {[BERTH_FLOAT32] = ELEMENT_FLOAT32,
                                 [BERTH_INT32] = ELEMENT_INT32,
                                 [BERTH_UINT8] = ELEMENT_UINT8};
    const tensor_type *table = &self->op->inputs[0];
    bool indexed = self->op->kind == OP_GATHER;
    int64_t rows = indexed ? table->shape.dims[0] : 1;
    int64_t row_bytes = type_bytes(table) / rows;
    int64_t window_rows =
        max_of((self->limits->max_binding_bytes - TENSOR_ALIGNMENT) / row_bytes, 1);
    /* An int32 index reaches no further. */
    rows = min_of(rows, (int64_t)INT32_MAX + 1);
    for (int64_t first = 0; first < rows; first += window_rows) {
        int64_t taken = min_of(window_rows, rows - first);
        int64_t skew_bytes = first * row_bytes % TENSOR_ALIGNMENT;
        buffer_span window = {self->inputs[0].buffer,
                              self->inputs[0].offset + first * row_bytes - skew_bytes,
                              skew_bytes + taken * row_bytes};
        gather_parameters parameters = {
            .count = (uint)output_count(self),
            .width = bt_gpu_divisor(row_bytes / (int64_t)berth_dtype_size(table->dtype)),
            .table_rows = (uint)rows,
            .first_row = (uint)first,
            .window_rows = (uint)taken,
            .skew = (uint)((uint64_t)skew_bytes / berth_dtype_size(table->dtype)),
            .scale = self->op->attributes.convert.scale,
        };
        launch request = {
            {KERNEL_GATHER, {0, codes[table->dtype], codes[self->op->outputs[0].dtype], indexed}},
            PARAMETERS(parameters),
            .bindings = {READS(window), bt_gpu_optional(self, 1), WRITES(self->outputs[0])},
        };
        TRY(bt_gpu_emit_items(self, output_count(self), request));
    }
    return BERTH_OK;
}

#define UNARY_CODE(NAME, name, from_output) [UNARY_##NAME] = FUNCTION_##NAME,

berth_status bt_gpu_unary(lowering *self) {
    static const uint codes[UNARY_COUNT] = {UNARY_LIST(UNARY_CODE)};
    const unary_attributes *unary = &self->op->attributes.unary;
    unary_parameters parameters = {(uint)output_count(self), unary->alpha, unary->beta};
    launch request = {
        {KERNEL_UNARY, {0, codes[unary->function], self->op->kind == OP_UNARY_GRAD}},
        PARAMETERS(parameters),
        .bindings = {READS(self->inputs[0]), bt_gpu_optional(self, 1), WRITES(self->outputs[0])},
    };
    return bt_gpu_emit_items(self, output_count(self), request);
}

#define BINARY_CODE(NAME, name) [BINARY_##NAME] = FUNCTION_##NAME,

berth_status bt_gpu_binary(lowering *self) {
    static const uint codes[BINARY_COUNT] = {BINARY_LIST(BINARY_CODE)};
    broadcast_layout layout = bt_broadcast_layout(self->op);
    binary_parameters parameters = {.count = (uint)output_count(self),
                                    .function = codes[self->op->attributes.binary.function]};
    for (int axis = 0; axis < layout.rank; axis++) {
        parameters.dims[axis] = (uint)layout.dims[axis];
        parameters.a_strides[axis] = (uint)layout.strides[0][axis];
        parameters.b_strides[axis] = (uint)layout.strides[1][axis];
    }
    launch request = {
        {KERNEL_BINARY, {0, (uint)layout.rank}},
        PARAMETERS(parameters),
        .bindings = {READS(self->inputs[0]), READS(self->inputs[1]), WRITES(self->outputs[0])},
    };
    return bt_gpu_emit_items(self, output_count(self), request);
}

berth_status bt_gpu_expand(lowering *self) {
    const reduce_attributes *shape = &self->op->attributes.reduce;
    expand_parameters parameters = {(uint)output_count(self), bt_gpu_divisor(shape->inner),
                                    bt_gpu_divisor(shape->length), shape->scale};
    launch request = {{.kernel = KERNEL_EXPAND},
                      PARAMETERS(parameters),
                      .bindings = {READS(self->inputs[0]), WRITES(self->outputs[0])}};
    return bt_gpu_emit_items(self, output_count(self), request);
}

/* The cells that one thread reads along an axis: for the gradient, those of every window over it.
 */
static int64_t cells_read(const window_axis *axis, bool gradient) {
    int64_t windows = gradient ? min_of(divide_up(axis->size, axis->stride), axis->output) : 1;
    return windows * min_of(axis->size, axis->input);
}

berth_status bt_gpu_max_pool(lowering *self) {
    const window_attributes *w = &self->op->attributes.window;
    const berth_shape *grid = &self->op->outputs[0].shape;
    bool gradient = self->op->kind == OP_MAX_POOL_GRAD;
    if (cells_read(&w->y, gradient) * cells_read(&w->x, gradient) > MAX_TRIPS) {
        return FAIL(self->error, BERTH_ERROR_UNSUPPORTED,
                    "its windows over one cell hold more than %d cells in all; pool in two steps, "
                    "or pin its layer to the CPU",
                    MAX_TRIPS);
    }
    max_pool_parameters parameters = {
        .count = (uint)output_count(self),
        .channels = bt_gpu_divisor(w->channels),
        .grid_width = bt_gpu_divisor(grid->dims[2]),
        .grid_height = bt_gpu_divisor(grid->dims[1]),
        .input_height = (int)w->y.input,
        .input_width = (int)w->x.input,
        .output_height = (int)w->y.output,
        .output_width = (int)w->x.output,
        .size_y = (int)w->y.size,
        .size_x = (int)w->x.size,
        .stride_y = (int)w->y.stride,
        .stride_x = (int)w->x.stride,
        .before_y = (int)w->y.before,
        .before_x = (int)w->x.before,
    };
    launch request = {
        {KERNEL_MAX_POOL, {0, gradient}},
        PARAMETERS(parameters),
        .bindings = {READS(self->inputs[0]), bt_gpu_optional(self, 1), WRITES(self->outputs[0])},
    };
    return bt_gpu_emit_items(self, output_count(self), request);
}

berth_status bt_gpu_batch_norm(lowering *self) {
    const tensor_type *x = &self->op->inputs[NORM_X];
    const buffer_span *in = self->inputs;
    batch_norm_parameters parameters = {(uint)output_count(self), bt_gpu_divisor(type_columns(x)),
                                        self->op->attributes.batch_norm.epsilon,
                                        (float)(1 / (double)type_rows(x))};
    bool forward = self->op->kind == OP_BATCH_NORM;
    uint gradient_mode =
        self->op->input_count > NORM_GRAD_DGAMMA ? NORMALIZE_BATCH_GRAD : NORMALIZE_FIXED_GRAD;
    launch request = {
        {KERNEL_BATCH_NORM, {0, forward ? NORMALIZE : gradient_mode}},
        PARAMETERS(parameters),
        .bindings = {READS(in[NORM_X]), READS(in[NORM_MEAN]), READS(in[NORM_VARIANCE]),
                     forward ? READS(in[NORM_GAMMA]) : READS(in[NORM_GRAD_GAMMA]),
                     forward ? READS(in[NORM_BETA]) : bt_gpu_optional(self, NORM_GRAD_DBETA),
                     forward ? UNUSED : READS(in[NORM_GRAD_DY]),
                     bt_gpu_optional(self, NORM_GRAD_DGAMMA), WRITES(self->outputs[0])},
    };
    return bt_gpu_emit_items(self, output_count(self), request);
}
