/* The flag by which another thread, or a signal handler, ends a fit. */
#include "core/device/cancellation.h"

#include <stdatomic.h>
#include <stdlib.h>

struct berth_cancellation {
    atomic_bool requested;
};

berth_status berth_cancellation_create(berth_cancellation **cancellation) {
    if (cancellation == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    *cancellation = malloc(sizeof **cancellation);
    if (*cancellation == NULL) {
        return BERTH_ERROR_MEMORY;
    }
    atomic_init(&(*cancellation)->requested, false);
    return BERTH_OK;
}

void berth_cancellation_request(berth_cancellation *cancellation) {
    if (cancellation != NULL) {
        atomic_store(&cancellation->requested, true);
    }
}

void berth_cancellation_destroy(berth_cancellation *cancellation) {
    free(cancellation);
}

berth_status bt_cancellation_check(const berth_cancellation *cancellation, bt_error *error) {
    if (cancellation != NULL && atomic_load(&cancellation->requested)) {
        return FAIL(error, BERTH_ERROR_CANCELLED, "the fit was cancelled");
    }
    return BERTH_OK;
}
