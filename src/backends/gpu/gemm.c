/* Lowers matrix products and convolutions to the tiled or the depthwise kernel, and splits K. */
#include "backends/gpu/lowering.h"

_Static_assert(sizeof(gemm_parameters) <= MAX_PARAMETER_BYTES, "too many push constants");

typedef struct {
    int64_t m;
    int64_t n;
    int64_t registers; /* A thread keeps this many rows and columns of results. */
} tile;

/* The last two fit the least that a device may offer. */
static const tile tiles[] = {{128, 128, 8}, {64, 64, 4}, {64, 32, 4}, {32, 32, 4}};

enum {
    /* The kernel's inner loop has a trip for each term, and its unrolled loops must be allowed for
     * in case a compiler leaves some rolled. Shorter float sums are more accurate as well. */
    MAX_SPLIT_LENGTH = MAX_TRIPS / 4,
    /* Below this, writing and adding partial results costs about as much as computing them. */
    MIN_SPLIT_LENGTH = 4 * TILE_K,
    /* On PoCL, 8x8 results a thread run 3 times slower than 4x4 and take 4 times as long to build.
     */
    FEW_REGISTERS = 4,
    /* Two groups of 256 let one compute while the other waits for memory. */
    THREADS_TO_FILL_A_UNIT = 512,
    /* A unit does about this many multiply-adds in the time that it takes to fetch one float from
     * cache: the ratio of arithmetic to L2 bandwidth on recent GPUs. */
    FETCH_COST = 16,
    /* The same for reading one float of shared memory. */
    SHARED_COST = 2,
    /* The pixels in one split of a depthwise kernel's gradient, for each tap. The partial results
     * are then a 32nd of dy, and there is still a thread for every 32 elements of it. */
    DEPTHWISE_SPLIT_PIXELS = 32
};

typedef struct {
    const tile *tile;
    int64_t tiles_m;
    int64_t tiles_n;
    int64_t splits;
    int64_t split_length;
    double cost; /* In multiply-adds on one unit. It only ranks the tiles. */
} tiling;

typedef struct {
    uint32_t pass;
    bool transpose_a;
    bool transpose_b;
    bool strided;
    int64_t groups;
    matmul_sizes size;          /* Of one group. */
    gemm_parameters parameters; /* With only the convolution's geometry set. */
} product;

int bt_gpu_tile_count(void) {
    return (int)COUNT_OF(tiles);
}

static int64_t tile_threads(const tile *shape) {
    return shape->m * shape->n / (shape->registers * shape->registers);
}

static bool tile_fits(const tile *shape, const gpu_limits *limits) {
    int64_t floats = TILE_K * (shape->m + shape->n + (int64_t)2 * TILE_PADDING);
    return (shape->registers <= FEW_REGISTERS || !limits->few_registers) &&
           tile_threads(shape) <= limits->max_threads &&
           floats * (int64_t)sizeof(float) <= limits->max_shared_bytes;
}

static tiling plan_tiling(const tile *shape, const product *job, const gpu_limits *limits) {
    matmul_sizes size = job->size;
    tiling result = {shape, divide_up(size.m, shape->m), .tiles_n = divide_up(size.n, shape->n)};
    int64_t tile_count = result.tiles_m * result.tiles_n * job->groups;
    int64_t full = limits->compute_units * THREADS_TO_FILL_A_UNIT / tile_threads(shape);
    int64_t room =
        limits->max_binding_bytes / (int64_t)sizeof(float) / size.m / size.n / job->groups;
    int64_t splits = min_of(min_of(full / tile_count, size.k / MIN_SPLIT_LENGTH), room);
    splits = max_of(splits, divide_up(size.k, MAX_SPLIT_LENGTH));
    result.split_length = round_up(divide_up(size.k, splits), TILE_K);
    result.splits = divide_up(size.k, result.split_length);

    /* With fewer groups than fill the device, a group takes as long as if it were full. */
    double area = (double)(shape->m * shape->n);
    double per_term = area * (1 + 2.0 * SHARED_COST / (double)shape->registers) +
                      FETCH_COST * (double)(shape->m + shape->n);
    double per_group = per_term * (double)result.split_length + 2 * FETCH_COST * area;
    result.cost = per_group * (double)max_of(tile_count * result.splits, full);
    return result;
}

static tiling choose_tiling(const product *job, const gpu_limits *limits) {
    if (limits->forced_tile > 0) {
        return plan_tiling(&tiles[limits->forced_tile - 1], job, limits);
    }
    tiling best = plan_tiling(&tiles[COUNT_OF(tiles) - 1], job, limits);
    for (size_t i = 0; i < COUNT_OF(tiles); i++) {
        tiling candidate = plan_tiling(&tiles[i], job, limits);
        if (tile_fits(&tiles[i], limits) && candidate.cost < best.cost) {
            best = candidate;
        }
    }
    return best;
}

/* Emits either kernel, and then adds the splits if there are several. */
static berth_status emit_splits(lowering *self, product job, int64_t split_length,
                                gpu_variant variant, int64_t thread_groups) {
    int64_t splits = divide_up(job.size.k, split_length);
    bool split = splits > 1;
    buffer_span result =
        split ? bt_gpu_scratch(self, splits * output_count(self)) : self->outputs[0];
    if (split) {
        bt_text_append(self->choice.name, sizeof self->choice.name, " split-K %d", (int)splits);
    }
    gemm_parameters *parameters = &job.parameters;
    parameters->m = (uint)job.size.m;
    parameters->n = (uint)job.size.n;
    parameters->k = (uint)job.size.k;
    parameters->split_length = (uint)split_length;
    parameters->has_bias = self->op->input_count > PRODUCT_BIAS && !split;
    parameters->groups = (uint)job.groups;
    launch request = {
        variant,
        PARAMETERS(*parameters),
        .groups = thread_groups,
        .bindings = {READS(self->inputs[0]), READS(self->inputs[1]),
                     bt_gpu_optional(self, PRODUCT_BIAS), WRITES(result)},
    };
    TRY(bt_gpu_emit(self, &request));
    if (!split) {
        return BERTH_OK;
    }
    return bt_gpu_sum_columns(self, (column_sum){.outer = 1,
                                                 .rows = splits,
                                                 .inner = output_count(self),
                                                 .scale = 1,
                                                 .x = result,
                                                 .bias = self->op->input_count > PRODUCT_BIAS
                                                             ? self->inputs[PRODUCT_BIAS]
                                                             : (buffer_span){0},
                                                 .result = self->outputs[0]});
}

static berth_status emit_tiled(lowering *self, product job) {
    tiling plan = choose_tiling(&job, self->limits);
    const tile *shape = plan.tile;
    bt_text_append(self->choice.name, sizeof self->choice.name, "%sgemm %dx%d",
                   job.pass == PASS_DENSE ? "" : "implicit ", (int)shape->m, (int)shape->n);
    job.parameters.tiles_m = (uint)plan.tiles_m;
    job.parameters.tiles_n = (uint)plan.tiles_n;
    gpu_variant variant = {KERNEL_GEMM,
                           {(uint)tile_threads(shape), job.pass, job.transpose_a, job.transpose_b,
                            job.strided, (uint)shape->m, (uint)shape->n, (uint)shape->registers,
                            job.groups > 1}};
    return emit_splits(self, job, plan.split_length, variant,
                       plan.tiles_m * plan.tiles_n * job.groups * plan.splits);
}

static berth_status emit_depthwise(lowering *self, product job) {
    int64_t split_length = MAX_SPLIT_LENGTH;
    if (job.pass == PASS_KERNEL_GRAD) {
        split_length = min_of(job.size.m * DEPTHWISE_SPLIT_PIXELS, split_length);
    }
    int64_t threads = divide_up(job.size.k, split_length) * output_count(self);
    bt_text_append(self->choice.name, sizeof self->choice.name, "depthwise");
    gpu_variant variant = {KERNEL_DEPTHWISE, {MIN_GROUP_THREADS, job.pass, job.strided}};
    return emit_splits(self, job, split_length, variant, divide_up(threads, MIN_GROUP_THREADS));
}

berth_status bt_gpu_matmul(lowering *self) {
    return emit_tiled(self, (product){.pass = PASS_DENSE,
                                      .transpose_a = self->op->attributes.matmul.transpose_a,
                                      .transpose_b = self->op->attributes.matmul.transpose_b,
                                      .groups = 1,
                                      .size = bt_matmul_sizes(self->op)});
}

berth_status bt_gpu_convolution(lowering *self) {
    const window_attributes *w = &self->op->attributes.window;
    /* The input gradient swaps the images' roles: it has a patch of dy for each input pixel. */
    bool backward = self->op->kind == OP_CONV_INPUT_GRAD;
    int64_t grid_height = backward ? w->y.input : w->y.output;
    int64_t grid_width = backward ? w->x.input : w->x.output;
    int64_t channels = (backward ? w->filters : w->channels) / w->groups;
    int64_t pixels = w->images * grid_height * grid_width;
    int64_t patch = w->y.size * w->x.size * channels;
    product job = {
        .pass = PASS_CONV,
        .groups = w->groups,
        .size = {.m = pixels, .n = w->filters / w->groups, .k = patch},
        .parameters = {.grid_height = bt_gpu_divisor(grid_height),
                       .grid_width = bt_gpu_divisor(grid_width),
                       .kernel_width = bt_gpu_divisor(w->x.size),
                       .channels = bt_gpu_divisor(channels),
                       .stride_y = bt_gpu_divisor(w->y.stride),
                       .stride_x = bt_gpu_divisor(w->x.stride),
                       .source_height = (uint)(backward ? w->y.output : w->y.input),
                       .source_width = (uint)(backward ? w->x.output : w->x.input),
                       .dilation_y = (uint)w->y.dilation,
                       .dilation_x = (uint)w->x.dilation,
                       .before_y = (uint)w->y.before,
                       .before_x = (uint)w->x.before},
    };
    if (backward) {
        job.pass = PASS_INPUT_GRAD;
        job.transpose_b = true;
        job.strided = w->y.stride * w->x.stride > 1;
        job.size.n = w->channels / w->groups;
    } else if (self->op->kind == OP_CONV_KERNEL_GRAD) {
        job.pass = PASS_KERNEL_GRAD;
        job.transpose_a = true;
        job.size = (matmul_sizes){.m = patch, .n = job.size.n, .k = pixels};
    }
    bool depthwise = w->groups > 1 && w->groups == w->channels;
    return depthwise ? emit_depthwise(self, job) : emit_tiled(self, job);
}
