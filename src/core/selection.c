/* Turns a device's name into a device. */
#include <string.h>

#include "core/context.h"

enum { ANY_BACKEND = BACKEND_COUNT };

static int preference(const device *candidate) {
    switch (candidate->info.kind) {
    case BERTH_DEVICE_DISCRETE_GPU:
        return 3;
    case BERTH_DEVICE_INTEGRATED_GPU:
        return 2;
    case BERTH_DEVICE_SOFTWARE:
        return 1;
    default:
        return 0;
    }
}

static bool is_real_gpu(const device *candidate) {
    return candidate != NULL && (candidate->info.kind == BERTH_DEVICE_DISCRETE_GPU ||
                                 candidate->info.kind == BERTH_DEVICE_INTEGRATED_GPU);
}

/* The best device found so far, in one backend or in all the listed ones; or NULL. */
static device *best_device(const berth_context *context, size_t backend_index) {
    device *best = NULL;
    for (size_t b = 0; b < BACKEND_COUNT; b++) {
        bool wanted =
            backend_index == ANY_BACKEND ? context->backends[b].listed : b == backend_index;
        for (size_t i = 0; wanted && i < context->devices.count; i++) {
            device *candidate = context->devices.items[i];
            if (candidate->backend_index == b &&
                (best == NULL || preference(candidate) > preference(best))) {
                best = candidate;
            }
        }
    }
    return best;
}

/* Fails with what there is instead, and with what is known of why. */
static berth_status fail_missing(berth_context *context, const char *name, size_t backend_index) {
    bt_error *error = &context->error;
    const berth_device_list *all = NULL; /* It adds the causes that only all drivers together show. */
    TRY(backend_index == ANY_BACKEND ? berth_context_devices(context, &all) : BERTH_OK);
    bt_error_set(error, BERTH_ERROR_NO_DEVICE, "the device \"%.100s\" is not available", name);
    for (size_t i = 0; i < context->devices.count; i++) {
        const device *other = context->devices.items[i];
        if (backend_index == ANY_BACKEND ? preference(other) > 0
                                         : other->backend_index == backend_index) {
            bt_text_append(error->message, sizeof error->message, "; there is %s (%s)",
                           other->info.id, berth_device_kind_name(other->info.kind));
        }
    }
    for (size_t i = 0; i < (all != NULL ? all->problem_count : context->problems.count); i++) {
        const berth_device_problem *problem = all != NULL ? all->problems[i] : context->problems.items[i];
        if (backend_index == ANY_BACKEND ||
            strcmp(problem->backend, context->backends[backend_index].name) == 0) {
            bt_text_append(error->message, sizeof error->message, "; %s: %s", problem->cause,
                           problem->remedy);
        }
    }
    return BERTH_ERROR_NO_DEVICE;
}

static berth_status find_in_backend(berth_context *context, const char *name, size_t backend_index,
                                    device **found) {
    TRY(bt_discover(context, backend_index));
    if (strcmp(name, context->backends[backend_index].name) == 0) {
        *found = best_device(context, backend_index);
    }
    for (size_t i = 0; i < context->devices.count; i++) {
        if (strcmp(context->devices.items[i]->info.id, name) == 0) {
            *found = context->devices.items[i];
        }
    }
    return *found != NULL ? BERTH_OK : fail_missing(context, name, backend_index);
}

static berth_status find_by_name(berth_context *context, const char *name, device **found) {
    if (strchr(name, '+') != NULL) {
        return FAIL(&context->error, BERTH_ERROR_UNSUPPORTED,
                    "\"%.100s\" names several devices, and sharing a batch between devices is not "
                    "supported; name one, or pin layers to the others",
                    name);
    }
    if (strcmp(name, "gpu") == 0) {
        TRY(bt_discover_all(context));
        *found = best_device(context, ANY_BACKEND);
        return is_real_gpu(*found) ? BERTH_OK : fail_missing(context, name, ANY_BACKEND);
    }
    size_t length = strcspn(name, ":");
    for (size_t b = 0; b < BACKEND_COUNT; b++) {
        if (strlen(context->backends[b].name) == length &&
            strncmp(name, context->backends[b].name, length) == 0) {
            return find_in_backend(context, name, b, found);
        }
    }
    return FAIL(&context->error, BERTH_ERROR_NO_DEVICE,
                "unknown device \"%.100s\"; use auto, cpu, gpu, vulkan, opencl, or a numbered one "
                "such as vulkan:0",
                name);
}

static bool is_auto(const char *name) {
    return name == NULL || strcmp(name, "auto") == 0;
}

berth_status bt_select_named(berth_context *context, const char *name, site *found) {
    if (!is_auto(name)) {
        *found = (site){.reason = {"asked for by name"}};
        return find_by_name(context, name, &found->device);
    }
    *found = (site){.reason = {"named by BERTH_DEVICE"}};
    if (is_auto(context->default_device)) {
        return BERTH_OK;
    }
    berth_status status = find_by_name(context, context->default_device, &found->device);
    if (status != BERTH_OK) {
        bt_error_prefix(&context->error, "BERTH_DEVICE");
    }
    return status;
}

berth_status bt_fail_without_devices(berth_context *context) {
    return fail_missing(context, "auto", ANY_BACKEND);
}

berth_status berth_context_find_device(berth_context *context, const char *name,
                                       const berth_device_info **info) {
    REQUIRE(context, info);
    *info = NULL;
    site found;
    TRY(bt_select_named(context, name, &found));
    *info = found.device == NULL ? NULL : &found.device->info;
    return BERTH_OK;
}
