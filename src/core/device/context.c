/* The context's lifetime, its error message and its log. */
#include "core/device/context.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cache.h"
#include "base/options.h"
#include "base/os.h"
#include "base/threads.h"

/* Room for some thousands of compiled kernels, which take up to about 100 KiB each. */
enum { KERNEL_CACHE_BYTES = 256 << 20 };

const char *berth_version(void) {
    return BERTH_VERSION;
}

static const char *read_environment(berth_context *context, const char *name) {
    const char *value = bt_os_variable(name);
    return value == NULL ? NULL : bt_region_copy(&context->memory, value);
}

static berth_status set_up(berth_context *context, const berth_context_options *options) {
    context->references = 1;
    memcpy(context->backends, bt_backends, sizeof bt_backends);
    context->backend_count = BACKEND_COUNT;
    context->options = berth_context_defaults();
    TRY(bt_options_read(&context->options, sizeof context->options, options, &context->error));
    if (context->options.threads < 0 || context->options.threads > MAX_THREADS) {
        return FAIL_ARGUMENT(&context->error, "threads must be from 0 to %d, but is %" PRId64,
                             MAX_THREADS, context->options.threads);
    }
    if (!(context->options.tuning_seconds >= 0)) {
        return FAIL_ARGUMENT(&context->error, "tuning_seconds must be 0 or more, but is %g",
                             context->options.tuning_seconds);
    }
    if (context->options.memory_limit > INT64_MAX) {
        context->options.memory_limit = 0;
    }
    context->settings.threads = (int)context->options.threads;
    context->activities = bt_activities(context->options.on_activity, context->options.log_user);
    context->settings.activities = &context->activities;
    context->settings.choices_changed = &context->choices_changed;
    const char *self_test_setting = bt_os_variable("BERTH_SELF_TEST");
    context->tests_devices = self_test_setting == NULL || strcmp(self_test_setting, "off") != 0;
    context->default_device = read_environment(context, "BERTH_DEVICE");
    context->visible_devices = read_environment(context, "BERTH_VISIBLE_DEVICES");
    context->cache_folder = bt_cache_folder(context->options.cache_folder, &context->memory);
    context->settings.kernels = (cache_shelf){context->cache_folder, "kernels", KERNEL_CACHE_BYTES};
    return bt_region_status(&context->memory, &context->error);
}

/* For a failure before there is a context to hold the options. */
static berth_status release_log_early(const berth_context_options *options, berth_status status) {
    berth_context_options given = berth_context_defaults();
    bt_error unseen;
    bt_options_read(&given, sizeof given, options, &unseen);
    if (given.release_log != NULL) {
        given.release_log(given.log_user);
    }
    return status;
}

berth_status berth_context_create(const berth_context_options *options, berth_context **context) {
    if (context == NULL) {
        return release_log_early(options, BERTH_ERROR_ARGUMENT);
    }
    *context = calloc(1, sizeof **context);
    if (*context != NULL && !bt_turns_create(&(*context)->turns)) {
        bt_context_free(*context);
        *context = NULL;
    }
    if (*context == NULL) {
        return release_log_early(options, BERTH_ERROR_MEMORY);
    }
    berth_status status = set_up(*context, options);
    if (status != BERTH_OK) {
        /* There will be no context to ask for the message, so the log is its only way out. */
        bt_context_log(*context, BERTH_LOG_WARNING, "%s", (*context)->error.message);
        berth_context_destroy(*context);
        *context = NULL;
    }
    return status;
}

void berth_context_destroy(berth_context *context) {
    HOLD(context);
    if (context != NULL) {
        bt_context_release(context);
    }
}

berth_context *bt_context_retain(berth_context *context) {
    context->references++;
    return context;
}

void bt_context_release(berth_context *context) {
    HOLD(context);
    context->references--;
}

void bt_context_free(berth_context *context) {
    context->references = 1; /* A backend that is closing may still call. */
    for (size_t i = 0; i < context->devices.count; i++) {
        bt_device_close(context->devices.items[i]);
        free(context->devices.items[i]->choices.items);
    }
    bt_unload_drivers(context);
    if (context->options.release_log != NULL) {
        context->options.release_log(context->options.log_user);
    }
    free(context->devices.items);
    free(context->problems.items);
    free(context->sightings.items);
    free(context->device_groups.items);
    bt_ledger_free(&context->ledger);
    bt_region_free(&context->memory);
    free(context->long_message);
    bt_turns_free(&context->turns);
    free(context);
}

void berth_context_warn(const berth_context *context, const char *message) {
    HOLD(context);
    if (context != NULL && context->options.log != NULL && message != NULL) {
        context->options.log(context->options.log_user, BERTH_LOG_WARNING, message);
    }
}

double bt_context_now(const berth_context *context) {
    return context->clock.read != NULL ? context->clock.read(context->clock.user) : bt_os_now();
}

berth_status bt_context_report(berth_context *context, const bt_error *stored) {
    if (stored->status != BERTH_OK) {
        context->error = *stored;
    }
    return stored->status;
}

void bt_context_log(const berth_context *context, berth_log_level level, const char *format, ...) {
    if (context->options.log == NULL) {
        return;
    }
    char message[sizeof context->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    context->options.log(context->options.log_user, level, message);
}
