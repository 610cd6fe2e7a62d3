/* Finds what is left of each memory. */
#include "core/device/capacity.h"

#include "base/host_memory.h"
#include "base/numbers.h"

static void lower_to(capacity *self, int64_t whole, int64_t taken, const char *source) {
    int64_t bytes = max_of(whole / 100 * USABLE_PERCENT - taken, 0);
    if (whole > 0 && bytes < self->bytes) {
        *self = (capacity){bytes, whole, source};
    }
}

capacity bt_device_capacity(const device *self, bool asks) {
    const berth_context *context = self->context;
    capacity found = {INT64_MAX};
    lower_to(&found, (int64_t)self->info.memory_bytes, 0, "its memory of");
    int64_t free_bytes =
        asks ? self->backend->free_bytes(context->drivers[self->backend_index].driver, self->index,
                                         &context->settings)
             : UNKNOWN_BYTES;
    if (free_bytes != UNKNOWN_BYTES) {
        bool is_limited =
            self->backend_index == CPU_BACKEND && bt_process_room("").bytes != UNKNOWN_BYTES;
        lower_to(&found, max_of(free_bytes + self->held_bytes, 1), 0,
                 is_limited ? "its free memory, under ulimit, of" : "its free memory of");
    }
    lower_to(&found, (int64_t)context->options.memory_limit,
             context->ledger.memory_bytes - self->held_bytes, "the memory limit of");
    return found;
}

int64_t bt_context_spare_bytes(const berth_context *context) {
    capacity found = {INT64_MAX};
    lower_to(&found, (int64_t)context->options.memory_limit, context->ledger.memory_bytes, NULL);
    return found.bytes;
}

uint64_t berth_context_free_memory(const berth_context *context) {
    HOLD(context);
    return (uint64_t)max_of(bt_host_free_bytes(""), 1);
}

berth_status berth_context_check_memory(berth_context *context, const char *purpose,
                                        uint64_t bytes) {
    HOLD(context);
    REQUIRE(context, purpose);
    capacity budget = {INT64_MAX};
    lower_to(&budget, bytes > UNASKED_BYTES ? max_of(bt_host_free_bytes(""), 1) : 0, 0, NULL);
    if (bytes <= (uint64_t)budget.bytes) {
        return BERTH_OK;
    }
    return FAIL(&context->error, BERTH_ERROR_MEMORY,
                "%.700s needs %s of the host's memory, where %s is available", purpose,
                bt_bytes_text(bytes).text, bt_bytes_text((uint64_t)budget.bytes).text);
}
