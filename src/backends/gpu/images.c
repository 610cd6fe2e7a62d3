/* Lowers the ops that pool, resample or warp images. */
#include "backends/gpu/lowering.h"

/* Larger blocks would leave too few threads. */
enum { MAX_BLOCK_CELLS = 64 };

/* The cells that one thread reads along an axis: for the gradient, those of every window over it.
 */
static int64_t cells_read(const window_axis *axis, bool gradient) {
    int64_t windows = gradient ? min_of(divide_up(axis->size, axis->stride), axis->output) : 1;
    return windows * min_of(axis->size, axis->input);
}

/* Whether the gradient can have a thread for each block of stride x stride cells. */
static bool has_blocks(const window_attributes *w) {
    return w->y.size <= w->y.stride && w->x.size <= w->x.stride &&
           min_of(w->y.stride, w->y.input) * min_of(w->x.stride, w->x.input) <= MAX_BLOCK_CELLS;
}

static int64_t threads_along(const window_axis *axis, uint mode) {
    if (mode == POOL_GRADIENT_BY_BLOCKS) {
        return divide_up(axis->input + axis->before, axis->stride);
    }
    return mode == POOL_FORWARD ? axis->output : axis->input;
}

berth_status bt_gpu_max_pool(lowering *self) {
    const window_attributes *w = &self->op->attributes.window;
    bool gradient = self->op->kind == OP_MAX_POOL_GRAD;
    if (cells_read(&w->y, gradient) * cells_read(&w->x, gradient) > MAX_TRIPS) {
        return FAIL(self->error, BERTH_ERROR_UNSUPPORTED,
                    "its windows over one cell hold more than %d cells in all; pool in two steps, "
                    "or pin its layer to the CPU",
                    MAX_TRIPS);
    }
    uint gradient_mode = has_blocks(w) ? POOL_GRADIENT_BY_BLOCKS : POOL_GRADIENT_BY_CELLS;
    uint mode = gradient ? gradient_mode : POOL_FORWARD;
    int64_t height = threads_along(&w->y, mode);
    int64_t width = threads_along(&w->x, mode);
    uint run = w->channels % 4 == 0 ? 4 : 1;
    int64_t threads = w->images * height * width * (w->channels / run);
    max_pool_parameters parameters = {
        .count = (uint)threads,
        .runs = bt_gpu_divisor(w->channels / run),
        .grid_width = bt_gpu_divisor(width),
        .grid_height = bt_gpu_divisor(height),
        .input_height = (int)w->y.input,
        .input_width = (int)w->x.input,
        .output_height = (int)w->y.output,
        .output_width = (int)w->x.output,
        .size_y = (int)w->y.size,
        .size_x = (int)w->x.size,
        .stride_y = bt_gpu_divisor(w->y.stride),
        .stride_x = bt_gpu_divisor(w->x.stride),
        .before_y = (int)w->y.before,
        .before_x = (int)w->x.before,
    };
    launch request = {
        {KERNEL_MAX_POOL, {0, mode, run}},
        PARAMETERS(parameters),
        .bindings = {READS(self->inputs[0]), bt_gpu_optional(self, 1), UNUSED},
        .result = self->outputs[0],
        .ends = true,
    };
    return bt_gpu_emit_items(self, threads, request);
}

static const uint edges[] = {[BERTH_FILL_REFLECT] = EDGE_REFLECT,
                             [BERTH_FILL_WRAP] = EDGE_WRAP,
                             [BERTH_FILL_NEAREST] = EDGE_NEAREST,
                             [BERTH_FILL_CONSTANT] = EDGE_CONSTANT};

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
         {0, maps[map->kind], gradient, map->interpolation == BERTH_INTERPOLATION_BILINEAR,
          edges[map->fill_mode]}},
        PARAMETERS(parameters),
        .bindings = {READS(self->inputs[0]), bt_gpu_optional(self, 1), WRITES(self->outputs[0])},
    };
    return bt_gpu_emit_items(self, output_count(self), request);
}

berth_status bt_gpu_warp(lowering *self) {
    const warp_attributes *warp = &self->op->attributes.warp;
    const int64_t *images = self->op->inputs[0].shape.dims;
    const int64_t *points = self->op->inputs[1].shape.dims;
    warp_parameters parameters = {
        .count = (uint)output_count(self),
        .channels = bt_gpu_divisor(images[3]),
        .points = bt_gpu_divisor(points[1] * points[2]),
        .shares_points = points[0] == 1,
        .height = (int)images[1],
        .width = (int)images[2],
        .is_bilinear = warp->interpolation == BERTH_INTERPOLATION_BILINEAR,
        .edge = edges[warp->fill_mode],
        .fill_value = warp->fill_value,
    };
    launch request = {
        {.kernel = KERNEL_WARP},
        PARAMETERS(parameters),
        .bindings = {READS(self->inputs[0]), READS(self->inputs[1]), WRITES(self->outputs[0])}};
    return bt_gpu_emit_items(self, output_count(self), request);
}
