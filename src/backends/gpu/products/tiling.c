/* The tiles that there are, and what a product would cost with each tile and split of K. */
#include "backends/gpu/products/tiling.h"

#include <math.h>

/* For gemm.glsl, a tile's threads must be a multiple of its k, and either all have their own
 * results or form 4 or more slices, at most k / 4, with 4x4 results a thread. Those of 128 threads
 * fit the least that a device may offer. */
static const tile_shape tiles[] = {
    {KERNEL_GEMM, 128, 128, 8, 256, 8, 8, 2},
    {KERNEL_GEMM, 128, 64, 8, 128, 8, 8, 2},
    {KERNEL_GEMM, 64, 64, 16, 128, 8, 4, 1},
    {KERNEL_GEMM, 128, 32, 16, 128, 8, 4, 1},
    {KERNEL_GEMM, 32, 32, 32, 256, 4, 4, 1},
    {KERNEL_GEMM, 64, 16, 32, 256, 4, 4, 1},
    {KERNEL_GEMM, 16, 16, 64, 256, 4, 4, 1},
    {KERNEL_GEMM, 4, 64, 32, 128, 4, 4, 1},
    /* A step of B is 32 KiB, which is a core's first cache, and the results fit its second. */
    {KERNEL_GEMM_SERIAL, 128, 128, 64, 1, 4, 16, 1},
};

/* It suits every device and every product, so it is what remains when the others are turned off. */
enum { LAST_RESORT_TILE = 7 };

enum { SETTING_TILE, SETTING_SPLITS };

/* The place of TILE_M among the kernels' constants. TILE_N follows it. */
enum { TILE_SHAPE_CONSTANT = 3 };

enum {
    /* The terms in one split. That is within MAX_TRIPS even if a compiler leaves the loop over a
     * step rolled, and keeps a float sum within about 2e-6. */
    MAX_SPLIT_LENGTH = MAX_TRIPS / 4,
    /* Instructions besides the multiply-adds, roughly as AMD's compiler makes them: to read a quad
     * of shared memory, which has a quarter of the lanes' bandwidth or less, */
    SHARED_QUAD_COST = 4,
    /* to fetch and stage one, and to do so a float at a time, */
    WIDE_FETCH_COST = 16,
    NARROW_FETCH_COST = 48,
    /* for a step's counters and barriers, and for its places in patches, */
    STEP_COST = 16,
    PATCH_STEP_COST = 32,
    /* to write a quad of results, and to start. */
    WRITE_COST = 16,
    START_COST = 100,
    /* The multiply-adds in one of a CPU's instructions, as with AVX2. */
    SERIAL_LANES = 8
};

/* Numbering pixels by position shares less between a tile's rows, so it must save this much. An
 * estimate. */
static const double MOST_SHARE_TO_SKIP = 0.9;

int bt_gpu_tile_count(void) {
    return (int)COUNT_OF(tiles);
}

short_text bt_gpu_tile_name(int number) {
    short_text name = {""};
    bt_text_append(name.text, sizeof name.text, "gemm %dx%d", (int)tiles[number].m,
                   (int)tiles[number].n);
    return name;
}

int bt_gpu_variant_tile(const gpu_variant *variant) {
    const uint32_t *shape = &variant->constants[TILE_SHAPE_CONSTANT];
    int number = 0;
    while (tiles[number].kernel != variant->kernel || tiles[number].m != shape[0] ||
           tiles[number].n != shape[1]) {
        number++;
    }
    return number;
}

uint32_t bt_gpu_tile_workaround(int number) {
    return number < LAST_RESORT_TILE ? no_tile(number) : 0;
}

static int64_t slices(const tile_shape *tile) {
    return tile->threads * tile->thread_m * tile->thread_n / (tile->m * tile->n);
}

bool bt_gpu_tile_suits(const gpu_limits *limits, int number) {
    const tile_shape *tile = &tiles[number];
    if (limits->is_serial || tile->kernel == KERNEL_GEMM_SERIAL) {
        return limits->is_serial && tile->kernel == KERNEL_GEMM_SERIAL;
    }
    int64_t staged = tile->stages * tile->k * (tile->m + tile->n + 8);
    int64_t partial = slices(tile) > 1 ? slices(tile) * tile->m * tile->n : 0;
    return tile->threads <= group_limit(limits) &&
           (limits->workarounds & bt_gpu_tile_workaround(number)) == 0 &&
           max_of(staged, partial) * (int64_t)sizeof(float) <= limits->max_shared_bytes;
}

static bool has_one_tap_a_step(const tile_shape *tile, const tiled_product *product) {
    const window_attributes *w = product->window;
    return product->pass != PASS_KERNEL_GRAD && product->channels % tile->k == 0 &&
           max_of(w->y.size, w->x.size) <= MAX_MASKED_TAPS;
}

/* A thread with 8x8 results has no registers or time to spare for finding each float of a patch by
 * itself, or each step's taps in a strided gradient. */
static bool suits_product(const tile_shape *tile, const tiled_product *product) {
    bool is_large = tile->kernel == KERNEL_GEMM && tile->thread_m * tile->thread_n >= 64;
    return !is_large || product->pass == PASS_DENSE ||
           (product->phases > 1 ? has_one_tap_a_step(tile, product) : product->channels % 4 == 0);
}

/* The share of an axis's taps and positions that must be multiplied. If a tile has one position,
 * it is those inside the image. If it has them all, it is the taps that are ever inside. */
static double axis_share(const window_axis *axis, bool backward, bool one_position) {
    int64_t kept = 0;
    for (int64_t tap = 0; tap < axis->size; tap++) {
        int64_t inside = bt_tap_reach(axis, tap).count;
        kept += one_position || inside == 0 ? inside : axis->output;
    }
    int64_t positions = backward ? round_up(axis->input, axis->stride) : axis->output;
    return fmin(1, (double)max_of(kept, 1) / ((double)axis->size * (double)positions));
}

/* Roughly what is left if empty steps are skipped. One that has two taps never is. */
static double unskipped_share(const tiled_product *product, const tile_shape *tile) {
    const window_attributes *w = product->window;
    bool backward = product->pass == PASS_INPUT_GRAD;
    int64_t pixels = product->pass == PASS_KERNEL_GRAD ? tile->k : tile->m;
    int64_t elements = product->pass == PASS_KERNEL_GRAD ? tile->m : tile->k;
    double share = axis_share(&w->y, backward, w->images * w->x.output >= pixels) *
                   axis_share(&w->x, backward, w->images >= pixels);
    bool straddles = product->channels % elements != 0 && w->y.size * w->x.size > 1;
    double mixed = straddles ? fmin(1, (double)elements / (double)product->channels) : 0;
    return share + (1 - share) * mixed;
}

static double fetch_cost(uint32_t traits, uint32_t wide) {
    return (traits & wide) != 0 ? WIDE_FETCH_COST : NARROW_FETCH_COST;
}

/* A thread's instructions, in a group that takes this many steps. */
static double gpu_instructions(const tiled_product *product, const tiling *plan, double steps) {
    const tile_shape *tile = plan->tile;
    int64_t terms = tile->k / slices(tile);
    int64_t results = tile->thread_m * tile->thread_n;
    int64_t shared_quads = terms * (tile->thread_m + tile->thread_n) / 4;
    double loads_a = (double)divide_up(tile->m * tile->k / 4, tile->threads);
    double loads_b = (double)divide_up(tile->n * tile->k / 4, tile->threads);
    double step = (double)(terms * results + shared_quads * SHARED_QUAD_COST) +
                  loads_a * fetch_cost(plan->traits, TRAIT_WIDE_A) +
                  loads_b * fetch_cost(plan->traits, TRAIT_WIDE_B) + STEP_COST +
                  (product->pass == PASS_DENSE ? 0 : PATCH_STEP_COST);
    return START_COST + steps * step + (double)results / 4 * WRITE_COST;
}

/* The serial kernel stops at the matrices' edges. */
static double serial_instructions(const tiled_product *product, const tiling *plan, double steps) {
    const tile_shape *tile = plan->tile;
    double m = (double)min_of(tile->m, round_up(product->size.m, tile->thread_m));
    double n = (double)min_of(tile->n, round_up(product->size.n, tile->thread_n));
    double terms = steps * (double)min_of(tile->k, round_up(product->size.k, 4));
    double packing =
        m * fetch_cost(plan->traits, TRAIT_WIDE_A) + n * fetch_cost(plan->traits, TRAIT_WIDE_B);
    return START_COST + terms * (m * n / SERIAL_LANES + packing / 4) + m * n / 4 * WRITE_COST;
}

static double tiling_cost(const gpu_limits *limits, const tiled_product *product,
                          const tiling *plan) {
    const tile_shape *tile = plan->tile;
    double steps = (double)divide_up(divide_up(product->size.k, tile->k), plan->splits);
    steps = fmax(1, steps * plan->work_share);
    /* The busiest unit decides, once there is a group for each. */
    int64_t units = limits->compute_units;
    bool serial = tile->kernel == KERNEL_GEMM_SERIAL;
    int64_t groups = round_up(plan->groups, units);
    dispatch_work work = {
        .threads = (double)(groups * tile->threads),
        .instructions = (serial ? serial_instructions : gpu_instructions)(product, plan, steps),
        .round_trips = steps + 1,
        .floats = (double)(product->operand_floats + product->count * plan->splits),
    };
    return bt_gpu_cost(limits, work) + bt_gpu_cost_of_splits(limits, plan->splits, product->count);
}

/* All but what depends on the splits. */
static tiling start_tiling(const tiled_product *product, int number) {
    const tile_shape *tile = &tiles[number];
    tiling plan = {tile, number, product->traits, .work_share = 1};
    if (product->window == NULL) {
        return plan;
    }
    if (has_one_tap_a_step(tile, product)) {
        plan.traits |= TRAIT_WHOLE_STEPS;
    }
    double share = unskipped_share(product, tile);
    if (share <= MOST_SHARE_TO_SKIP || product->phases > 1) {
        plan.traits |= TRAIT_SKIPS;
        plan.work_share = share;
        bool whole = product->pass == PASS_KERNEL_GRAD && product->window->images % tile->k == 0;
        plan.traits |= whole ? TRAIT_WHOLE_STEPS : 0;
    }
    return plan;
}

static tiling split_tiling(const gpu_limits *limits, const tiled_product *product, tiling plan,
                           int64_t splits) {
    plan.splits = splits;
    plan.groups = divide_up(product->size.m, plan.tile->m) *
                  divide_up(product->size.n, plan.tile->n) * product->phases * product->parts *
                  splits;
    plan.cost = tiling_cost(limits, product, &plan);
    return plan;
}

tiling bt_gpu_tiling(const gpu_limits *limits, const tiled_product *product, const int *settings) {
    return split_tiling(limits, product, start_tiling(product, settings[SETTING_TILE]),
                        settings[SETTING_SPLITS]);
}

/* Offers the split that promises most, and for the tuner half and twice as many. A test that asks
 * for a tile gets the fewest in place of half, or its small products would never end by themselves.
 */
static void offer_splits(const gpu_limits *limits, const tiled_product *product,
                         product_candidate candidate, candidate_list *list) {
    tiling plan = start_tiling(product, candidate.settings[SETTING_TILE]);
    int64_t room = limits->max_binding_bytes / (int64_t)sizeof(float) / product->count;
    int64_t fewest = divide_up(product->size.k, MAX_SPLIT_LENGTH);
    int64_t most = max_of(fewest, min_of(divide_up(product->size.k, plan.tile->k), room));
    tiling best = split_tiling(limits, product, plan, fewest);
    for (int64_t splits = fewest + 1; splits <= most; splits += 1 + splits / 4) {
        tiling next = split_tiling(limits, product, plan, splits);
        best = next.cost < best.cost ? next : best;
    }
    int64_t fewer = limits->forced_tile > 0 ? fewest : max_of(best.splits / 2, fewest);
    const int64_t choices[] = {fewer, best.splits, min_of(best.splits * 2, most)};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (i == 0 || choices[i] != choices[i - 1]) {
            candidate.settings[SETTING_SPLITS] = (int)choices[i];
            candidate.cost = split_tiling(limits, product, plan, choices[i]).cost;
            bt_gpu_offer(list, candidate);
        }
    }
}

void bt_gpu_offer_tilings(const gpu_limits *limits, const tiled_product *product,
                          berth_status (*emit)(lowering *, const int *), candidate_list *list) {
    int forced = limits->forced_tile - 1;
    bool is_forced = forced >= 0 && suits_product(&tiles[forced], product) &&
                     (limits->is_serial || tiles[forced].kernel != KERNEL_GEMM_SERIAL);
    for (int number = 0; number < bt_gpu_tile_count(); number++) {
        const tile_shape *tile = &tiles[number];
        if (is_forced ? number == forced
                      : bt_gpu_tile_suits(limits, number) && suits_product(tile, product)) {
            offer_splits(limits, product, (product_candidate){0, emit, {number}}, list);
        }
    }
}
