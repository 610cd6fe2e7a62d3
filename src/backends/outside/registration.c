/* berth_context_add_backend(): checks a backend, and gives it a place in the context's table. */
#include <string.h>

#include "backends/outside/adapter.h"
#include "base/options.h"
#include "core/device/context.h"

static berth_status check_name(berth_context *context, const char *name) {
    size_t length = name == NULL ? 0 : strlen(name);
    if (length == 0 || length > MAX_BACKEND_NAME ||
        strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != length) {
        return FAIL_ARGUMENT(&context->error,
                             "a backend's name must be 1 to %d lower-case letters, digits and "
                             "underscores, but is \"%.100s\"",
                             MAX_BACKEND_NAME, length == 0 ? "" : name);
    }
    /* These select a device, or are an end of a transfer in the ledger. */
    static const char *const reserved[] = {"auto", "gpu", "host", "ranks"};
    bool is_taken = false;
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        is_taken |= strcmp(name, reserved[i]) == 0;
    }
    for (size_t i = 0; i < context->backend_count; i++) {
        is_taken |= strcmp(name, context->backends[i].name) == 0;
    }
    return is_taken ? FAIL_ARGUMENT(&context->error, "the backend's name \"%s\" is taken", name)
                    : BERTH_OK;
}

static berth_status check_functions(berth_context *context, const berth_backend *given) {
#define NEEDED(function) \
    { #function, given->function != NULL }
    const struct {
        const char *name;
        bool is_set;
    } functions[] = {
        NEEDED(count_devices), NEEDED(describe),       NEEDED(free_bytes),      NEEDED(open),
        NEEDED(close),         NEEDED(create_buffer),  NEEDED(destroy_buffer),  NEEDED(copy),
        NEEDED(choose_kernel), NEEDED(create_segment), NEEDED(destroy_segment), NEEDED(submit),
        NEEDED(wait),          NEEDED(read_timings),
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (!functions[i].is_set) {
            return FAIL_ARGUMENT(&context->error, "the backend \"%s\" has no %s function",
                                 given->name, functions[i].name);
        }
    }
    return BERTH_OK;
}

static berth_status add(berth_context *context, const berth_backend *given) {
    TRY(check_name(context, given->name));
    TRY(check_functions(context, given));
    if (context->backend_count == MAX_BACKENDS) {
        return FAIL(&context->error, BERTH_ERROR_UNSUPPORTED,
                    "a context takes no more than %d backends from outside",
                    MAX_BACKENDS - BACKEND_COUNT);
    }
    outside_driver *driver = bt_region_alloc(&context->memory, 1, sizeof *driver);
    if (driver == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    *driver = (outside_driver){context, *given};
    driver->functions.name = bt_region_copy(&context->memory, given->name);
    TRY(bt_region_status(&context->memory, &context->error));
    size_t index = context->backend_count++;
    context->backends[index] = (backend_entry){driver->functions.name, &bt_outside_backend,
                                               .numbered = true, .listed = true};
    context->drivers[index].driver = driver;
    context->device_list = NULL; /* One that was handed out stays in the region. */
    return BERTH_OK;
}

berth_status berth_context_add_backend(berth_context *context, const berth_backend *outside) {
    HOLD(context);
    if (outside == NULL) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "berth_context_add_backend: backend is NULL");
    }
    berth_backend given = berth_backend_defaults();
    bt_error unseen;
    TRY(bt_options_read(&given, sizeof given, outside,
                        context != NULL ? &context->error : &unseen));
    berth_status status = context == NULL ? BERTH_ERROR_ARGUMENT : add(context, &given);
    if (status != BERTH_OK && given.release != NULL) {
        given.release(given.user);
    }
    return status;
}
