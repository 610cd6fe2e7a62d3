/* Turns a device's name into a device. */
#include <string.h>

#include "core/device/device_group.h"
#include "core/device/trust.h"

enum { ANY_BACKEND = MAX_BACKENDS };

static int preference(const device *candidate) {
    switch (candidate->info.kind) {
    case BERTH_DEVICE_DISCRETE_GPU:
        return 4;
    case BERTH_DEVICE_INTEGRATED_GPU:
        return 3;
    case BERTH_DEVICE_ACCELERATOR:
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

/* The best device found so far, in one backend or in all the listed ones; or NULL. Software never
 * stands in for hardware that is refused. */
static device *best_device(const berth_context *context, size_t backend_index) {
    device *best = NULL;
    bool refuses_gpu = false;
    for (size_t b = 0; b < context->backend_count; b++) {
        bool wanted =
            backend_index == ANY_BACKEND ? context->backends[b].listed : b == backend_index;
        for (size_t i = 0; wanted && i < context->devices.count; i++) {
            device *candidate = context->devices.items[i];
            if (candidate->backend_index != b ||
                (best != NULL && preference(candidate) <= preference(best))) {
                continue;
            }
            refuses_gpu |= is_refused(candidate) && is_real_gpu(candidate);
            best = is_refused(candidate) ? best : candidate;
        }
    }
    return refuses_gpu && !is_real_gpu(best) ? NULL : best;
}

/* A name that leaves a choice must not lead to a device that its first use would refuse. Any other
 * failure to open it is left for that use to report. */
static berth_status choose_trusted(berth_context *context, size_t backend_index, device **found) {
    do {
        *found = best_device(context, backend_index);
        bool is_wanted = backend_index == ANY_BACKEND ? is_real_gpu(*found) : *found != NULL;
        if (!is_wanted) {
            return BERTH_OK;
        }
        if (bt_trust_is_pending(*found) && bt_device_open(*found) == BERTH_ERROR_CANCELLED) {
            return BERTH_ERROR_CANCELLED;
        }
    } while (is_refused(*found));
    for (size_t i = 0; i < context->devices.count; i++) {
        device *other = context->devices.items[i];
        if (backend_index == ANY_BACKEND || other->backend_index == backend_index) {
            bt_trust_passes_over(other);
        }
    }
    return BERTH_OK;
}

/* Fails with what there is instead, and with what is known of why. */
static berth_status fail_missing(berth_context *context, const char *name, size_t backend_index) {
    bt_error *error = &context->error;
    const berth_device_list *all =
        NULL; /* It adds the causes that only all drivers together show. */
    TRY(backend_index == ANY_BACKEND ? berth_context_devices(context, &all) : BERTH_OK);
    bool lacked_memory =
        backend_index != ANY_BACKEND && context->drivers[backend_index].lacked_memory;
    berth_status status = lacked_memory ? BERTH_ERROR_MEMORY : BERTH_ERROR_NO_DEVICE;
    bt_error_set(error, status, "the device \"%.100s\" is not available", name);
    for (size_t i = 0; i < context->devices.count; i++) {
        const device *other = context->devices.items[i];
        if (other->backend_index == backend_index && is_refused(other)) {
            berth_device_problem refusal = bt_trust_problem(other);
            bt_text_append(error->message, sizeof error->message, "; %s: %s", refusal.cause,
                           refusal.remedy);
        } else if (backend_index == ANY_BACKEND ? preference(other) > 0 && !is_refused(other)
                                                : other->backend_index == backend_index) {
            bt_text_append(error->message, sizeof error->message, "; there is %s (%s)",
                           other->info.id, berth_device_kind_name(other->info.kind));
        }
    }
    for (size_t i = 0; i < (all != NULL ? all->problem_count : context->problems.count); i++) {
        const berth_device_problem *problem =
            all != NULL ? all->problems[i] : context->problems.items[i];
        if (backend_index == ANY_BACKEND ||
            strcmp(problem->backend, context->backends[backend_index].name) == 0) {
            bt_text_append(error->message, sizeof error->message, "; %s: %s", problem->cause,
                           problem->remedy);
        }
    }
    return status;
}

static berth_status find_in_backend(berth_context *context, const char *name, size_t backend_index,
                                    device **found) {
    TRY(bt_discover(context, backend_index));
    if (strcmp(name, context->backends[backend_index].name) == 0) {
        TRY(choose_trusted(context, backend_index, found));
    }
    for (size_t i = 0; i < context->devices.count; i++) {
        if (strcmp(context->devices.items[i]->info.id, name) == 0) {
            *found = context->devices.items[i];
        }
    }
    return *found != NULL ? BERTH_OK : fail_missing(context, name, backend_index);
}

berth_status bt_find_device(berth_context *context, const char *name, device **found) {
    if (strcmp(name, "gpu") == 0) {
        TRY(bt_discover_all(context));
        TRY(choose_trusted(context, ANY_BACKEND, found));
        return is_real_gpu(*found) ? BERTH_OK : fail_missing(context, name, ANY_BACKEND);
    }
    size_t length = strcspn(name, ":");
    for (size_t b = 0; b < context->backend_count; b++) {
        if (strlen(context->backends[b].name) == length &&
            strncmp(name, context->backends[b].name, length) == 0) {
            return find_in_backend(context, name, b, found);
        }
    }
    short_text added = {""};
    for (size_t b = BACKEND_COUNT; b < context->backend_count; b++) {
        bt_text_append(added.text, sizeof added.text, "%s, ", context->backends[b].name);
    }
    return FAIL(
        &context->error, BERTH_ERROR_NO_DEVICE,
        "unknown device \"%.100s\"; use auto, cpu, gpu, vulkan, opencl, %sor a numbered one "
        "such as vulkan:0",
        name, added.text);
}

berth_status bt_select_named(berth_context *context, const char *name, assignment *found) {
    device_group named;
    *found = (assignment){0};
    TRY(bt_select_device_group(context, name, &named));
    *found = (assignment){named.devices[0], CAUSE_NAMED, named.reason};
    if (named.count > 1) {
        bt_text_append(found->reason.text, sizeof found->reason.text,
                       ": the first of %s, which share only training",
                       bt_device_group_name(&named).text);
    }
    return BERTH_OK;
}

berth_status bt_fail_without_devices(berth_context *context) {
    return fail_missing(context, "auto", ANY_BACKEND);
}

/* Several devices count as software if one is, so that their times are never taken for a GPU's. */
static berth_status describe_device_group(berth_context *context, const device_group *named,
                                          const berth_device_info **info) {
    short_text id = bt_device_group_name_with_shares(named);
    for (size_t i = 0; i < context->device_groups.count; i++) {
        if (strcmp(context->device_groups.items[i]->id, id.text) == 0) {
            *info = context->device_groups.items[i];
            return BERTH_OK;
        }
    }
    region *memory = &context->memory;
    berth_device_info whole = named->devices[0]->info;
    whole.id = bt_region_copy(memory, id.text);
    whole.card = whole.self_test = whole.workarounds = "";
    for (size_t i = 1; i < named->count; i++) {
        const berth_device_info *next = &named->devices[i]->info;
        whole.name = bt_region_format(memory, "%s + %s", whole.name, next->name);
        whole.driver = bt_region_format(memory, "%s + %s", whole.driver, next->driver);
        whole.memory_bytes += next->memory_bytes;
        whole.threads += next->threads;
        if (next->kind == BERTH_DEVICE_SOFTWARE || whole.kind == BERTH_DEVICE_CPU) {
            whole.kind = next->kind;
        }
    }
    TRY(bt_region_status(memory, &context->error));
    berth_device_info *kept = bt_region_alloc(memory, 1, sizeof *kept);
    if (kept == NULL || !LIST_PUSH(context->device_groups, kept)) {
        return FAIL_MEMORY(&context->error);
    }
    *kept = whole;
    *info = kept;
    return BERTH_OK;
}

berth_status berth_context_find_device(berth_context *context, const char *name,
                                       const berth_device_info **info) {
    HOLD(context);
    REQUIRE(context, info);
    *info = NULL;
    device_group named;
    TRY(bt_select_device_group(context, name, &named));
    if (named.count > 1) {
        return describe_device_group(context, &named, info);
    }
    *info = named.count == 0 ? NULL : &named.devices[0]->info;
    return BERTH_OK;
}
