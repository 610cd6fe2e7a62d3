/* Calls the functions by which an application's ranks reach each other. */
#include "core/device/device_group.h"

static berth_status describe(berth_context *context, berth_status status, const char *function) {
    if (bt_context_outcome(context, status, function) != BERTH_OK) {
        bt_error_prefix(&context->error, "an exchange with the other ranks failed");
    }
    return status;
}

berth_status bt_ranks_start(const berth_ranks *ranks, berth_context *context, berth_collective kind,
                            void *data, size_t bytes, void **request) {
    context->error.status = BERTH_OK;
    return describe(context, ranks->start(ranks->user, context, kind, data, bytes, request),
                    "start");
}

berth_status bt_ranks_finish(const berth_ranks *ranks, berth_context *context, void *request,
                             bool waits, bool *done) {
    context->error.status = BERTH_OK;
    return describe(context, ranks->finish(ranks->user, context, request, waits, done), "finish");
}
