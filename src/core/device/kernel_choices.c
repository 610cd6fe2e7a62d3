/* Keeps the outcomes of searches, and applies them. */
#include "core/device/kernel_choices.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "core/device/context.h"

/* A file for each of 4,096 problems, which is some fifty large networks. */
enum { SHELF_BYTES = 16 << 20 };

static cache_shelf shelf_of(const device *place) {
    return (cache_shelf){place->context->cache_folder, "choices", SHELF_BYTES};
}

static uint64_t key_of(const device *place, uint64_t problem) {
    return bt_hash(bt_device_identity(place), &problem, sizeof problem);
}

static tuned_choice *find(const device *place, uint64_t problem) {
    for (size_t i = 0; i < place->choices.count; i++) {
        if (place->choices.items[i].problem == problem) {
            return &place->choices.items[i];
        }
    }
    return NULL;
}

/* Running out of memory here only means that the cache is asked again. */
static void keep(device *place, const tuned_choice *choice) {
    tuned_choice *kept = find(place, choice->problem);
    kept = kept != NULL ? kept : LIST_ADD(place->choices);
    if (kept != NULL) {
        *kept = *choice;
    }
}

tuned_choice bt_choice_recall(device *place, uint64_t problem) {
    const tuned_choice *known = find(place, problem);
    if (known != NULL) {
        return *known;
    }
    tuned_choice choice = {problem};
    size_t bytes = 0;
    void *stored = bt_shelf_load(shelf_of(place), key_of(place, problem), &bytes);
    if (bytes == sizeof choice) {
        memcpy(&choice, stored, bytes);
        choice.name[sizeof choice.name - 1] = '\0';
    }
    free(stored);
    keep(place, &choice);
    return choice;
}

bool bt_choices_are_cached(const device *place) {
    return bt_shelf_is_writable(shelf_of(place));
}

void bt_choice_remember(device *place, const tuned_choice *choice) {
    keep(place, choice);
    bt_shelf_store(shelf_of(place), key_of(place, choice->problem), choice, sizeof *choice);
}

int bt_take_tuned_kernel(device *place, const operation *op, kernel_choice *choice) {
    if (choice->alternatives == 0 || place->context->options.deterministic) {
        return 0;
    }
    tuned_choice known = bt_choice_recall(place, choice->problem);
    if (known.candidate == 0) {
        return 0;
    }
    kernel_choice tuned;
    bt_error refusal;
    if (place->backend->choose_kernel(place->handle, op, known.candidate, &tuned, &refusal) !=
            BERTH_OK ||
        strcmp(tuned.name, known.name) != 0) {
        keep(place, &(tuned_choice){choice->problem});
        return 0;
    }
    *choice = tuned;
    bt_text_append(choice->name, sizeof choice->name, ", tuned");
    return known.candidate;
}

berth_status bt_choose_kernel(device *place, const operation *op, kernel_choice *choice,
                              int *candidate) {
    TRY(place->backend->choose_kernel(place->handle, op, 0, choice, &place->context->error));
    *candidate = bt_take_tuned_kernel(place, op, choice);
    return BERTH_OK;
}
