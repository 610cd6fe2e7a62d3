/* Lowers 3x3 convolutions to Winograd's method: one dispatch transforms both operands into planes,
 * a batched product multiplies those plane by plane, and one dispatch transforms the result. */
#include <math.h>
#include <string.h>

#include "backends/gpu/products/products.h"
#include "shaders/winograd.h"

_Static_assert(sizeof(winograd_operands_parameters) <= MAX_PARAMETER_BYTES,
               "too many push constants");

enum { SETTING_STEP, SETTING_RANK };

enum {
    /* The most that the planes of one operand take. Images with more tiles are done in rounds. A
     * round of this size keeps a large card busy for some 100 launches' time. An estimate. */
    MAX_PLANES_BYTES = 64 << 20,
    /* With fewer tiles in a round than a large matrix tile has rows, the product is too skinny. */
    MIN_ROUND_TILES = 128,
    /* The tilings of the product that the tuner is offered for each size of tile. */
    RANKS = 2,
    /* For each float that a transform moves: its address, its share of the arithmetic, and itself.
     */
    INSTRUCTIONS_A_FLOAT = 7
};

typedef struct {
    uint32_t pass;
    int64_t step; /* The outputs along a tile's side. */
    int rank;
    int64_t planes;
    /* The input gradient is a convolution of dy, and this is the window of that. */
    window_attributes window;
    int64_t tiles_down;
    int64_t tiles_across;
    int64_t tiles;
    int64_t round_tiles; /* 0 if too few would fit. */
    int64_t rounds;
} winograd_plan;

/* The planes of the source, of the factor and of the result, and what the last are turned into. */
typedef struct {
    buffer_span source;
    buffer_span factor;
    buffer_span products;
    buffer_span result;
    int64_t bytes; /* The scratch that they take. */
} winograd_memory;

static bool is_dense(const window_axis *axis) {
    return axis->size == WINOGRAD_TAPS && axis->stride == 1 && axis->dilation == 1;
}

/* A kernel's gradient has a partial result for each round, which must fit a binding too. */
static void plan_rounds(const lowering *self, winograd_plan *plan) {
    const window_attributes *w = &plan->window;
    int64_t floats =
        min_of(self->limits->max_binding_bytes, MAX_PLANES_BYTES) / (int64_t)sizeof(float);
    int64_t room = floats / plan->planes / max_of(w->channels, w->filters);
    if (room < min_of(plan->tiles, MIN_ROUND_TILES) ||
        w->channels * w->filters > floats / plan->planes) {
        return;
    }
    plan->rounds = divide_up(plan->tiles, room);
    if (plan->pass != PASS_KERNEL_GRAD || plan->rounds <= floats / output_count(self)) {
        plan->round_tiles = divide_up(plan->tiles, plan->rounds);
    }
}

static winograd_plan make_plan(const lowering *self, const int *settings) {
    const window_attributes *w = &self->op->attributes.window;
    int64_t step = settings[SETTING_STEP];
    int64_t side = step + WINOGRAD_TAPS - 1;
    winograd_plan plan = {PASS_CONV, step, settings[SETTING_RANK], side * side, *w};
    if (self->op->kind == OP_CONV_INPUT_GRAD) {
        plan.pass = PASS_INPUT_GRAD;
        plan.window = bt_window_reversed(w);
    } else if (self->op->kind == OP_CONV_KERNEL_GRAD) {
        plan.pass = PASS_KERNEL_GRAD;
    }
    plan.tiles_down = divide_up(plan.window.y.output, step);
    plan.tiles_across = divide_up(plan.window.x.output, step);
    plan.tiles = w->images * plan.tiles_down * plan.tiles_across;
    plan_rounds(self, &plan);
    return plan;
}

static batched_product plane_product(const winograd_plan *plan, int64_t tiles) {
    const window_attributes *w = &plan->window;
    bool sums_tiles = plan->pass == PASS_KERNEL_GRAD;
    return (batched_product){
        .batch = plan->planes,
        .size = {.m = sums_tiles ? w->channels : tiles,
                 .n = w->filters,
                 .k = sums_tiles ? tiles : w->channels},
        .transpose_a = sums_tiles,
        .transpose_b = plan->pass == PASS_INPUT_GRAD,
        .rank = plan->rank,
    };
}

/* The tiles of the source in one round, or of what the window makes of it. */
static tile_run image_run(const winograd_plan *plan, int64_t round, bool of_source) {
    const window_attributes *w = &plan->window;
    int64_t channels = of_source ? w->channels : w->filters;
    int64_t first = round * plan->round_tiles;
    return (tile_run){
        .height = (uint)(of_source ? w->y.input : w->y.output),
        .width = (uint)(of_source ? w->x.input : w->x.output),
        .channels = bt_gpu_divisor(channels),
        .tiles_down = bt_gpu_divisor(plan->tiles_down),
        .tiles_across = bt_gpu_divisor(plan->tiles_across),
        .first_tile = (uint)first,
        .items = (uint)(min_of(plan->round_tiles, plan->tiles - first) * channels),
    };
}

/* The kernel with this number in a stack of them. */
static tile_run kernel_run(const winograd_plan *plan, int64_t number) {
    int64_t pairs = plan->window.channels * plan->window.filters;
    return (tile_run){WINOGRAD_TAPS,     WINOGRAD_TAPS,     bt_gpu_divisor(pairs),
                      bt_gpu_divisor(1), bt_gpu_divisor(1), (uint)number,
                      (uint)pairs};
}

static berth_status emit_operands(lowering *self, const winograd_plan *plan, int64_t round,
                                  const winograd_memory *memory) {
    winograd_operands_parameters parameters = {
        .source = image_run(plan, round, true),
        .factor =
            plan->pass == PASS_KERNEL_GRAD ? image_run(plan, round, false) : kernel_run(plan, 0),
        .before_y = (uint)plan->window.y.before,
        .before_x = (uint)plan->window.x.before,
    };
    if (round > 0 && plan->pass != PASS_KERNEL_GRAD) {
        parameters.factor.items = 0; /* The kernel's planes are there already. */
    }
    int64_t source_groups = divide_up(parameters.source.items, MIN_GROUP_THREADS);
    parameters.source_groups = (uint)source_groups;
    launch request = {
        {KERNEL_WINOGRAD_OPERANDS, {MIN_GROUP_THREADS, (uint)plan->step, plan->pass}},
        PARAMETERS(parameters),
        .groups = source_groups + divide_up(parameters.factor.items, MIN_GROUP_THREADS),
        .bindings = {READS(self->inputs[0]), READS(self->inputs[1]), WRITES(memory->source),
                     WRITES(memory->factor)},
    };
    return bt_gpu_emit(self, &request);
}

static berth_status emit_result(lowering *self, const winograd_plan *plan, int64_t round,
                                const winograd_memory *memory) {
    bool of_kernel = plan->pass == PASS_KERNEL_GRAD;
    winograd_result_parameters parameters = {
        .result = of_kernel ? kernel_run(plan, round) : image_run(plan, round, false),
        .has_bias = self->op->input_count > PRODUCT_BIAS,
    };
    uint side = of_kernel ? WINOGRAD_TAPS : (uint)plan->step;
    launch request = {
        {KERNEL_WINOGRAD_RESULT, {0, (uint)plan->step, side}},
        PARAMETERS(parameters),
        .bindings = {READS(memory->products), UNUSED, bt_gpu_optional(self, PRODUCT_BIAS)},
        .result = memory->result,
        .ends = !of_kernel || plan->rounds == 1,
    };
    return bt_gpu_emit_items(self, parameters.result.items, request);
}

static batched_product round_product(const winograd_plan *plan, int64_t round) {
    return plane_product(plan, min_of(plan->round_tiles, plan->tiles - round * plan->round_tiles));
}

/* The first round's product names the choice, and the later ones use its scratch again. */
static berth_status emit_round(lowering *self, const winograd_plan *plan, int64_t round,
                               const winograd_memory *memory) {
    batched_product product = round_product(plan, round);
    product.a = memory->source;
    product.b = memory->factor;
    product.c = memory->products;
    TRY(emit_operands(self, plan, round, memory));
    kernel_choice before = self->choice;
    self->choice.scratch_bytes = memory->bytes;
    TRY(bt_gpu_emit_batched(self, &product));
    self->choice.scratch_bytes = max_of(self->choice.scratch_bytes, before.scratch_bytes);
    if (round > 0) {
        memcpy(self->choice.name, before.name, sizeof before.name);
    }
    return emit_result(self, plan, round, memory);
}

static berth_status emit_winograd(lowering *self, const int *settings) {
    winograd_plan plan = make_plan(self, settings);
    matmul_sizes size = round_product(&plan, 0).size;
    bool stacks = plan.pass == PASS_KERNEL_GRAD && plan.rounds > 1;
    winograd_memory memory;
    memory.source = bt_gpu_scratch(self, plan.planes * size.m * size.k);
    memory.factor = bt_gpu_scratch(self, plan.planes * size.k * size.n);
    memory.products = bt_gpu_scratch(self, plan.planes * size.m * size.n);
    memory.result =
        stacks ? bt_gpu_scratch(self, plan.rounds * output_count(self)) : self->outputs[0];
    memory.bytes = self->choice.scratch_bytes;

    bt_text_append(self->choice.name, sizeof self->choice.name, "Winograd %dx%d, ", (int)plan.step,
                   (int)plan.step);
    double terms = (double)(plan.planes * plan.tiles) * (double)plan.window.channels *
                   (double)plan.window.filters;
    self->choice.saving = fmax(0, 1 - 2 * terms / bt_operation_flops(self->op));
    for (int64_t round = 0; round < plan.rounds; round++) {
        TRY(emit_round(self, &plan, round, &memory));
    }
    return stacks ? bt_gpu_sum_columns(self, (column_sum){.outer = 1,
                                                          .rows = plan.rounds,
                                                          .inner = output_count(self),
                                                          .scale = 1,
                                                          .x = memory.result,
                                                          .result = self->outputs[0],
                                                          .ends = true})
                  : BERTH_OK;
}

/* Of `items` that each move the planes' floats and `cells` more. Tiles overlap, but a cache serves
 * the cells that two of them share. */
static dispatch_work transform_work(const winograd_plan *plan, int64_t items, int64_t cells) {
    return (dispatch_work){.threads = (double)items,
                           .instructions = (double)(2 * plan->planes * INSTRUCTIONS_A_FLOAT),
                           .round_trips = 2,
                           .floats = (double)(items * (plan->planes + cells))};
}

static double round_cost(const gpu_limits *limits, const winograd_plan *plan, int64_t round) {
    batched_product product = round_product(plan, round);
    matmul_sizes size = product.size;
    bool of_kernel = plan->pass == PASS_KERNEL_GRAD;
    int64_t tile = plan->step * plan->step;
    int64_t kernel = (int64_t)WINOGRAD_TAPS * WINOGRAD_TAPS;
    dispatch_work operands = transform_work(plan, size.m * size.k, tile);
    if (of_kernel || round == 0) {
        dispatch_work factor = transform_work(plan, size.k * size.n, of_kernel ? tile : kernel);
        operands.threads += factor.threads;
        operands.floats += factor.floats;
    }
    return bt_gpu_cost(limits, operands) + bt_gpu_batched_cost(limits, &product) +
           bt_gpu_cost(limits, transform_work(plan, size.m * size.n, of_kernel ? kernel : tile));
}

/* It is infinite if the planes do not fit, or if their product has no tiling of that rank. */
static double winograd_cost(const lowering *self, const winograd_plan *plan) {
    if (plan->round_tiles == 0) {
        return INFINITY;
    }
    double cost = round_cost(self->limits, plan, 0);
    if (plan->rounds > 1) {
        cost += (double)(plan->rounds - 1) * round_cost(self->limits, plan, plan->rounds - 1);
    }
    int64_t partials = plan->pass == PASS_KERNEL_GRAD ? plan->rounds : 1;
    return cost + bt_gpu_cost_of_splits(self->limits, partials, output_count(self));
}

void bt_gpu_offer_winograd(const lowering *self, candidate_list *list) {
    const window_attributes *w = &self->op->attributes.window;
    if (is_matmul(self->op) || w->groups > 1 || !is_dense(&w->y) || !is_dense(&w->x)) {
        return;
    }
    if (self->op->reads_raw_values && self->limits->forced_family != GPU_FAMILY_WINOGRAD) {
        return;
    }
    for (int step = 2; step <= 4; step += 2) {
        for (int rank = 0; rank < RANKS; rank++) {
            product_candidate candidate = {.emit = emit_winograd, .settings = {step, rank}};
            winograd_plan plan = make_plan(self, candidate.settings);
            candidate.cost = winograd_cost(self, &plan);
            if (isfinite(candidate.cost)) {
                bt_gpu_offer(list, candidate);
            }
        }
    }
}
