/* Lowers the convolutions that would leave a matrix tile almost empty to direct kernels: depthwise
 * ones, and those with few channels on one side. */
#include "backends/gpu/products/products.h"

#include "shaders/direct.h"

_Static_assert(sizeof(direct_parameters) <= MAX_PARAMETER_BYTES, "too many push constants");
_Static_assert(sizeof(direct_gradient_parameters) <= MAX_PARAMETER_BYTES,
               "too many push constants");
_Static_assert(GRADIENT_QUADS *GRADIENT_PIXELS == MIN_GROUP_THREADS, "not a whole group");

static const uint narrow_lanes = NARROW_LANES;

enum {
    /* The most channels in a group for which a direct kernel is offered. It loads each operand for
     * every 4 or 8 multiply-adds, so with more a tile is far ahead. An estimate. */
    MAX_DEPTH = 8,
    /* The terms of one thread's sum. Each may take a trip of two loops, and the search for the
     * first tap takes some more. */
    MAX_TERMS = MAX_TRIPS / 4,
    /* The images that a thread of a kernel's gradient sums over. The larger number spends less on
     * adding up a group, and the smaller has more threads. */
    FEW_IMAGES = 8,
    MANY_IMAGES = 32,
    /* These three are rounded counts of what AMD's compiler makes of the kernels. */
    SETUP_INSTRUCTIONS = 150,
    TAP_INSTRUCTIONS = 16,
    GROUP_SUM_INSTRUCTIONS = 200,
    /* A load of one float keeps the cache as busy as this many instructions keep the lanes. On GCN
     * it delivers 16 floats a cycle to 64 lanes, and later GPUs have twice that. */
    LOAD_INSTRUCTIONS = 3
};

/* The op, seen as sums over `depth` channels of a source into each of the result's columns. */
typedef struct {
    const window_attributes *window;
    uint32_t pass;
    uint32_t source; /* A SOURCE_ code. */
    int64_t columns;
    int64_t group_columns;
    int64_t depth;
    int64_t taps;
    int64_t pixels; /* Of one image of the grid. */
    bool whole;
} direct_shape;

static direct_shape shape_of(const operation *op) {
    const window_attributes *w = &op->attributes.window;
    bool backward = op->kind == OP_CONV_INPUT_GRAD;
    direct_shape shape = {
        .window = w,
        .pass = backward ? PASS_INPUT_GRAD : PASS_CONV,
        .source = SOURCE_GATHERED,
        .columns = backward ? w->channels : w->filters,
        .depth = (backward ? w->filters : w->channels) / w->groups,
        .taps = w->y.size * w->x.size,
        .pixels = backward ? w->y.input * w->x.input : w->y.output * w->x.output,
    };
    shape.group_columns = shape.columns / w->groups;
    shape.whole = shape.columns % 4 == 0;
    if (w->groups == 1 || shape.group_columns % 4 == 0) {
        shape.source = SOURCE_SHARED;
    } else if (shape.whole && shape.group_columns == 1 && shape.depth == 1) {
        shape.source = SOURCE_QUAD;
    }
    return shape;
}

static const char *method_name(const window_attributes *window) {
    return window->groups > 1 && window->groups == window->channels ? "depthwise" : "direct";
}

static double op_floats(const operation *op) {
    return (double)(type_count(&op->inputs[0]) + type_count(&op->inputs[1]) +
                    type_count(&op->outputs[0]));
}

static sliding_axis slide_along(const direct_shape *shape, const window_axis *axis) {
    bool backward = shape->pass == PASS_INPUT_GRAD;
    return (sliding_axis){.grid = bt_gpu_divisor(backward ? axis->input : axis->output),
                          .source = (uint)(backward ? axis->output : axis->input),
                          .size = (uint)axis->size,
                          .stride = bt_gpu_divisor(axis->stride),
                          .dilation = (uint)axis->dilation,
                          .before = (uint)axis->before};
}

/* Of the direct or the narrow kernel, which has `runs` threads for each pixel of several images. */
static int64_t sliding_threads(const direct_shape *shape, int64_t runs) {
    return divide_up(shape->window->images, THREAD_IMAGES) * shape->pixels * runs;
}

static berth_status emit_sliding(lowering *self, const direct_shape *shape, int64_t runs,
                                 gpu_variant variant) {
    direct_parameters parameters = {
        .y = slide_along(shape, &shape->window->y),
        .x = slide_along(shape, &shape->window->x),
        .runs = bt_gpu_divisor(runs),
        .group_columns = bt_gpu_divisor(shape->group_columns),
        .columns = (uint)shape->columns,
        .depth = (uint)shape->depth,
        .images = (uint)shape->window->images,
        .has_bias = self->op->input_count > PRODUCT_BIAS,
    };
    launch request = {
        variant,
        PARAMETERS(parameters),
        .bindings = {READS(self->inputs[0]), READS(self->inputs[1]),
                     bt_gpu_optional(self, PRODUCT_BIAS)},
        .result = self->outputs[0],
        .ends = true,
    };
    return bt_gpu_emit_items(self, sliding_threads(shape, runs), request);
}

/* At each tap a thread takes `steps` steps, which each have these multiply-adds and loads. */
static double sliding_cost(const lowering *self, const direct_shape *shape, int64_t runs,
                           int64_t steps, int64_t products, int64_t loads) {
    const window_attributes *w = shape->window;
    double taps = (double)shape->taps;
    if (shape->pass == PASS_INPUT_GRAD) {
        taps = (double)(divide_up(w->y.size, w->y.stride) * divide_up(w->x.size, w->x.stride));
    }
    int64_t tap_instructions = TAP_INSTRUCTIONS + steps * (products + loads * LOAD_INSTRUCTIONS);
    return bt_gpu_cost(self->limits,
                       (dispatch_work){
                           .threads = (double)sliding_threads(shape, runs),
                           .instructions = SETUP_INSTRUCTIONS + taps * (double)tap_instructions,
                           .round_trips = 1 + taps / (double)w->x.size,
                           .floats = op_floats(self->op),
                       });
}

static berth_status emit_direct(lowering *self, const int *settings) {
    direct_shape shape = shape_of(self->op);
    int64_t quads = settings[0];
    bt_text_append(self->choice.name, sizeof self->choice.name, "%s %dx%d",
                   method_name(shape.window), (int)THREAD_IMAGES, (int)(4 * quads));
    gpu_variant variant = {KERNEL_DIRECT, {0, shape.pass, shape.source, (uint)quads, shape.whole}};
    return emit_sliding(self, &shape, divide_up(shape.columns, 4 * quads), variant);
}

static int64_t source_loads(const direct_shape *shape) {
    return shape->source == SOURCE_SHARED ? 1 : 4;
}

static void offer_direct(const lowering *self, const direct_shape *shape, candidate_list *list) {
    int most = shape->window->groups == 1 && shape->columns % 8 == 0 ? 2 : 1;
    for (int64_t quads = 1; quads <= most; quads++) {
        double cost = sliding_cost(self, shape, divide_up(shape->columns, 4 * quads), shape->depth,
                                   4 * quads * THREAD_IMAGES,
                                   4 * quads + THREAD_IMAGES * source_loads(shape));
        bt_gpu_offer(list, (product_candidate){cost, emit_direct, {(int)quads}});
    }
}

static berth_status emit_narrow(lowering *self, const int *settings) {
    (void)settings;
    direct_shape shape = shape_of(self->op);
    bt_text_append(self->choice.name, sizeof self->choice.name, "narrow");
    gpu_variant variant = {KERNEL_NARROW, {0, shape.pass, (uint)shape.columns}};
    return emit_sliding(self, &shape, narrow_lanes, variant);
}

static void offer_narrow(const lowering *self, const direct_shape *shape, candidate_list *list) {
    int64_t steps = divide_up(shape->depth, narrow_lanes);
    if (shape->taps * steps <= MAX_TERMS) {
        double cost = sliding_cost(self, shape, narrow_lanes, steps, shape->columns * THREAD_IMAGES,
                                   shape->columns + THREAD_IMAGES);
        bt_gpu_offer(list, (product_candidate){cost, emit_narrow});
    }
}

typedef struct {
    int64_t rows;
    int64_t row_tiles;
    int64_t quads;
    int64_t splits;
    int64_t groups;
} gradient_plan;

static gradient_plan plan_gradient(const direct_shape *shape, int64_t images) {
    gradient_plan plan = {.rows = shape->taps * shape->depth};
    plan.row_tiles = divide_up(plan.rows, GRADIENT_ROWS);
    plan.quads = divide_up(shape->columns, 4);
    plan.splits =
        divide_up(divide_up(shape->window->images, images) * shape->pixels, GRADIENT_PIXELS);
    plan.groups = divide_up(plan.splits * plan.quads, GRADIENT_QUADS) * plan.row_tiles;
    return plan;
}

static gradient_axis gradient_along(const window_axis *axis) {
    return (gradient_axis){bt_gpu_divisor(axis->output), (uint)axis->input, (uint)axis->stride,
                           (uint)axis->dilation, (uint)axis->before};
}

static berth_status emit_gradient(lowering *self, const int *settings) {
    direct_shape shape = shape_of(self->op);
    const window_attributes *w = shape.window;
    gradient_plan plan = plan_gradient(&shape, settings[0]);
    bt_text_append(self->choice.name, sizeof self->choice.name, "%s %d images split-K %lld",
                   method_name(w), settings[0], (long long)plan.splits);
    buffer_span partials = bt_gpu_scratch(self, plan.splits * output_count(self));
    direct_gradient_parameters parameters = {
        .y = gradient_along(&w->y),
        .x = gradient_along(&w->x),
        .kernel_width = bt_gpu_divisor(w->x.size),
        .depth = bt_gpu_divisor(shape.depth),
        .group_columns = bt_gpu_divisor(shape.group_columns),
        .quads = bt_gpu_divisor(plan.quads),
        .row_tiles = bt_gpu_divisor(plan.row_tiles),
        .rows = (uint)plan.rows,
        .columns = (uint)shape.columns,
        .images = (uint)w->images,
    };
    launch request = {
        {KERNEL_DIRECT_GRADIENT, {MIN_GROUP_THREADS, shape.source, shape.whole, (uint)settings[0]}},
        PARAMETERS(parameters),
        .groups = plan.groups,
        .bindings = {READS(self->inputs[0]), READS(self->inputs[1]), WRITES(partials)},
    };
    TRY(bt_gpu_emit(self, &request));
    return bt_gpu_sum_columns(self, (column_sum){.outer = 1,
                                                 .rows = plan.splits,
                                                 .inner = output_count(self),
                                                 .scale = 1,
                                                 .x = partials,
                                                 .result = self->outputs[0],
                                                 .ends = true});
}

static void offer_gradient(const lowering *self, const direct_shape *shape, int images,
                           candidate_list *list) {
    gradient_plan plan = plan_gradient(shape, images);
    int64_t count = output_count(self);
    if (plan.splits > self->limits->max_binding_bytes / (int64_t)sizeof(float) / count) {
        return;
    }
    int64_t steps = min_of(images, shape->window->images);
    int64_t loads = 4 + GRADIENT_ROWS * source_loads(shape);
    int64_t step_instructions = (int64_t)4 * GRADIENT_ROWS + loads * LOAD_INSTRUCTIONS;
    dispatch_work work = {
        .threads = (double)plan.groups * MIN_GROUP_THREADS,
        .instructions =
            (double)(SETUP_INSTRUCTIONS + GROUP_SUM_INSTRUCTIONS + steps * step_instructions),
        .round_trips = (double)steps,
        .floats = op_floats(self->op) + (double)(plan.splits * count),
    };
    /* Even a single split is copied by a column sum, which has the epilogue. */
    double cost = bt_gpu_cost(self->limits, work) +
                  bt_gpu_cost_of_splits(self->limits, max_of(plan.splits, 2), count);
    bt_gpu_offer(list, (product_candidate){cost, emit_gradient, {images}});
}

void bt_gpu_offer_direct(const lowering *self, candidate_list *list) {
    if (is_matmul(self->op)) {
        return;
    }
    direct_shape shape = shape_of(self->op);
    bool shallow = shape.depth <= MAX_DEPTH;
    if (self->op->kind == OP_CONV_KERNEL_GRAD) {
        if (shallow) {
            offer_gradient(self, &shape, FEW_IMAGES, list);
        }
        if (shallow && shape.window->images > FEW_IMAGES) {
            offer_gradient(self, &shape, MANY_IMAGES, list);
        }
    } else if (shallow && shape.taps * shape.depth <= MAX_TERMS) {
        offer_direct(self, &shape, list);
    } else if (shape.window->groups == 1 && shape.columns <= NARROW_COLUMNS) {
        offer_narrow(self, &shape, list);
    }
}
