/* Calls the functions by which an application's ranks reach each other. */
#include "core/crew.h"

static berth_status describe(bt_error *error, berth_status status) {
    if (status != BERTH_OK && status != error->status) {
        bt_error_set(error, status, "%s", berth_status_name(status));
    }
    if (status != BERTH_OK) {
        bt_error_prefix(error, "an exchange with the other ranks failed");
    }
    return status;
}

berth_status bt_ranks_start(const berth_ranks *ranks, berth_context *context, berth_collective kind,
                            void *data, size_t bytes, void **request) {
    context->error.status = BERTH_OK;
    return describe(&context->error,
                    ranks->start(ranks->user, context, kind, data, bytes, request));
}

berth_status bt_ranks_finish(const berth_ranks *ranks, berth_context *context, void *request,
                             bool waits, bool *done) {
    context->error.status = BERTH_OK;
    return describe(&context->error, ranks->finish(ranks->user, context, request, waits, done));
}
