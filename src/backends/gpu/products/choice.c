/* Ranks the ways to run a product or a convolution, and emits the one that was asked for. */
#include "backends/gpu/products/products.h"

/* The ranking is rough, but not by this much, and a far slower kernel may run long enough for a
 * driver to reset the GPU. An estimate. */
static const double MOST_COST_RATIO = 3;

static void (*const families[GPU_FAMILY_COUNT])(const lowering *, candidate_list *) = {
    [GPU_FAMILY_TILED] = bt_gpu_offer_tiled,
    [GPU_FAMILY_WINOGRAD] = bt_gpu_offer_winograd,
    [GPU_FAMILY_DIRECT] = bt_gpu_offer_direct,
};

static const uint32_t turned_off_by[GPU_FAMILY_COUNT] = {
    [GPU_FAMILY_WINOGRAD] = NO_WINOGRAD,
    [GPU_FAMILY_DIRECT] = NO_DIRECT_KERNELS,
};

static void offer_family(const lowering *self, gpu_family family, candidate_list *list) {
    if (families[family] != NULL && (self->limits->workarounds & turned_off_by[family]) == 0) {
        families[family](self, list);
    }
}

void bt_gpu_offer(candidate_list *list, product_candidate candidate) {
    int place = list->count;
    for (; place > 0 && list->items[place - 1].cost > candidate.cost; place--) {
        if (place < MAX_CANDIDATES) {
            list->items[place] = list->items[place - 1];
        }
    }
    if (place < MAX_CANDIDATES) {
        list->items[place] = candidate;
    }
    list->count += list->count < MAX_CANDIDATES;
}

/* A family that a test asks for keeps even its hopeless candidates. */
static void gather_candidates(const lowering *self, candidate_list *list) {
    offer_family(self, self->limits->forced_family, list);
    if (list->count > 0) {
        return;
    }
    for (gpu_family family = 0; family < GPU_FAMILY_COUNT; family++) {
        offer_family(self, family, list);
    }
    while (list->items[list->count - 1].cost > MOST_COST_RATIO * list->items[0].cost) {
        list->count--;
    }
}

/* A hash of all that the candidates and their kernels depend on. */
static uint64_t identify(const lowering *self, uint64_t epilogue) {
    const operation *op = self->op;
    const gpu_limits *limits = self->limits;
    const int64_t facts[] = {op->kind,
                             op->input_count,
                             op->reads_raw_values,
                             limits->max_threads,
                             limits->max_shared_bytes,
                             limits->max_binding_bytes,
                             limits->compute_units,
                             limits->is_serial,
                             limits->workarounds};
    uint64_t hash = bt_hash(epilogue, facts, sizeof facts);
    if (!is_matmul(op)) {
        return bt_hash(hash, &op->attributes.window, sizeof op->attributes.window);
    }
    matmul_sizes size = bt_matmul_sizes(op);
    const int64_t shape[] = {size.m, size.n, size.k, op->attributes.matmul.transpose_a,
                             op->attributes.matmul.transpose_b};
    const stack_layout stack = bt_stack_layout(op);
    return bt_hash(bt_hash(hash, shape, sizeof shape), &stack, sizeof stack);
}

berth_status bt_gpu_product(lowering *self) {
    uint64_t epilogue = 0;
    TRY(bt_gpu_identify_epilogue(self, &epilogue));
    candidate_list list = {0};
    gather_candidates(self, &list);
    if (self->candidate < 0 || self->candidate >= list.count) {
        return FAIL(self->error, BERTH_ERROR_UNSUPPORTED,
                    "it has %d candidate kernels, and so none with the number %d", list.count,
                    self->candidate);
    }
    self->choice.alternatives = list.count - 1;
    self->choice.problem = identify(self, epilogue);
    const product_candidate *chosen = &list.items[self->candidate];
    return chosen->emit(self, chosen->settings);
}
