/* Lowers the ops that have a thread for each element of their output. */
#include "backends/gpu/lowering.h"

_Static_assert(sizeof(binary_parameters) <= MAX_PARAMETER_BYTES, "too many push constants");

berth_status bt_gpu_unary(lowering *self) {
    op_ending ending = bt_gpu_function_ending(self->op, self->inputs[0]);
    unary_parameters parameters = {(uint)output_count(self), ending.parameters};
    launch request = {
        {KERNEL_UNARY, {0, ending.code}},
        PARAMETERS(parameters),
        .bindings = {READS(self->inputs[self->op->input_count - 1]), UNUSED, ending.at,
                     WRITES(self->outputs[0])},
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

/* The cells that one thread visits. */
static int64_t resample_trips(const resample_attributes *map, bool gradient) {
    if (map->kind == RESAMPLE_AVERAGE) {
        return gradient ? min_of(divide_up(map->cells.size, map->cells.stride), map->cells.output)
                        : min_of(map->cells.size, map->cells.input);
    }
    if (!gradient) {
        return 2;
    }
    return map->kind == RESAMPLE_ENLARGE ? 2 * map->cells.output / map->cells.input
                                         : map->cells.output;
}

berth_status bt_gpu_resample(lowering *self) {
    static const uint maps[] = {[RESAMPLE_AVERAGE] = MAP_AVERAGE,
                                [RESAMPLE_ENLARGE] = MAP_ENLARGE,
                                [RESAMPLE_TRANSLATE] = MAP_TRANSLATE};
    static const uint edges[] = {[BERTH_FILL_REFLECT] = EDGE_REFLECT,
                                 [BERTH_FILL_WRAP] = EDGE_WRAP,
                                 [BERTH_FILL_NEAREST] = EDGE_NEAREST,
                                 [BERTH_FILL_CONSTANT] = EDGE_CONSTANT};
    const resample_attributes *map = &self->op->attributes.resample;
    const window_axis *cells = &map->cells;
    const berth_shape *grid = &self->op->outputs[0].shape;
    bool gradient = self->op->kind == OP_RESAMPLE_GRAD;
    if (resample_trips(map, gradient) > MAX_TRIPS) {
        return FAIL(self->error, BERTH_ERROR_UNSUPPORTED,
                    "one of its results draws on more than %d cells along an axis; take two "
                    "smaller steps, or pin its layer to the CPU",
                    MAX_TRIPS);
    }
    resample_parameters parameters = {
        .count = (uint)output_count(self),
        .inner = bt_gpu_divisor(bt_shape_product(grid, map->axis + 1, grid->rank)),
        .cells = bt_gpu_divisor(grid->dims[map->axis]),
        .slices_in_image = bt_gpu_divisor(bt_shape_product(grid, 1, map->axis)),
        .offset_column = (uint)map->axis - 1,
        .inputs = (int)cells->input,
        .outputs = (int)cells->output,
        .size = (int)cells->size,
        .stride =
            (int)(map->kind == RESAMPLE_AVERAGE ? cells->stride : cells->output / cells->input),
        .before = (int)cells->before,
        .fill_value = map->fill_value,
    };
    launch request = {
        {KERNEL_RESAMPLE,
         {0, maps[map->kind], gradient, map->interpolation == BERTH_BILINEAR,
          edges[map->fill_mode]}},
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
