/* Ranks the ways to run a product or a convolution, and emits the one that was asked for. */
#include "backends/gpu/products/products.h"

static void (*const families[GPU_FAMILY_COUNT])(const lowering *, candidate_list *) = {
    [GPU_FAMILY_TILED] = bt_gpu_offer_tiled,
    [GPU_FAMILY_WINOGRAD] = bt_gpu_offer_winograd,
    [GPU_FAMILY_DIRECT] = bt_gpu_offer_direct,
};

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

static void gather_candidates(const lowering *self, candidate_list *list) {
    gpu_family forced = self->limits->forced_family;
    if (families[forced] != NULL) {
        families[forced](self, list);
    }
    bool settled = list->count > 0;
    for (gpu_family family = 0; !settled && family < GPU_FAMILY_COUNT; family++) {
        if (families[family] != NULL) {
            families[family](self, list);
        }
    }
}

berth_status bt_gpu_product(lowering *self) {
    candidate_list list = {0};
    gather_candidates(self, &list);
    if (self->candidate < 0 || self->candidate >= list.count) {
        return FAIL(self->error, BERTH_ERROR_UNSUPPORTED,
                    "it has %d candidate kernels, and so none with the number %d", list.count,
                    self->candidate);
    }
    self->choice.alternatives = list.count - 1;
    const product_candidate *chosen = &list.items[self->candidate];
    return chosen->emit(self, chosen->settings);
}
