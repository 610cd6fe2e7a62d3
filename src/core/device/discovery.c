/* Loads drivers on demand, and records their devices and the reasons why others are missing. */
#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "core/device/context.h"
#include "core/device/trust.h"

struct device_enumeration {
    berth_context *context;
    size_t backend_index;
};

const char *berth_device_kind_name(berth_device_kind kind) {
    switch (kind) {
    case BERTH_DEVICE_CPU:
        return "cpu";
    case BERTH_DEVICE_DISCRETE_GPU:
        return "discrete";
    case BERTH_DEVICE_INTEGRATED_GPU:
        return "integrated";
    case BERTH_DEVICE_SOFTWARE:
        return "software";
    case BERTH_DEVICE_ACCELERATOR:
        return "accelerator";
    }
    return "unknown";
}

/* Whether BERTH_VISIBLE_DEVICES admits the device `id` of a backend, or any of its devices if
 * `id` is NULL. */
static bool is_visible(const berth_context *context, const backend_entry *entry, const char *id) {
    const char *item = context->visible_devices;
    if (item == NULL || !entry->listed) {
        return true;
    }
    size_t name_length = strlen(entry->name);
    while (*item != '\0') {
        item += strspn(item, ", ");
        size_t length = strcspn(item, ", ");
        bool of_backend =
            strcspn(item, ":, ") == name_length && strncmp(item, entry->name, name_length) == 0;
        if (of_backend && (id == NULL || length == name_length ||
                           (strlen(id) == length && strncmp(item, id, length) == 0))) {
            return true;
        }
        item += length;
    }
    return false;
}

berth_status bt_enumeration_add_problem(device_enumeration *enumeration, problem_code code,
                                        const char *cause, const char *remedy) {
    berth_context *context = enumeration->context;
    berth_device_problem *problem = bt_region_alloc(&context->memory, 1, sizeof *problem);
    if (problem == NULL || !LIST_PUSH(context->problems, problem)) {
        return FAIL_MEMORY(&context->error);
    }
    problem->backend = context->backends[enumeration->backend_index].name;
    problem->code = bt_problem_name(code);
    problem->cause = bt_region_copy(&context->memory, cause);
    problem->remedy = bt_region_copy(&context->memory, remedy);
    return bt_region_status(&context->memory, &context->error);
}

static berth_status report_hidden(device_enumeration *enumeration, const char *name) {
    short_text cause;
    snprintf(cause.text, sizeof cause.text, "%s is hidden by BERTH_VISIBLE_DEVICES=%s", name,
             enumeration->context->visible_devices);
    return bt_enumeration_add_problem(enumeration, PROBLEM_HIDDEN, cause.text,
                                      "add it to that variable, or unset it");
}

berth_status bt_enumeration_add_device(device_enumeration *enumeration, int index,
                                       const berth_device_info *info) {
    berth_context *context = enumeration->context;
    region *memory = &context->memory;
    const backend_entry *entry = &context->backends[enumeration->backend_index];
    const char *id =
        entry->numbered ? bt_region_format(memory, "%s:%d", entry->name, index) : entry->name;
    TRY(bt_region_status(memory, &context->error));
    if (!is_visible(context, entry, id)) {
        return report_hidden(enumeration, id);
    }
    device *added = bt_region_alloc(memory, 1, sizeof *added);
    if (added == NULL || !LIST_PUSH(context->devices, added)) {
        return FAIL_MEMORY(&context->error);
    }
    added->context = context;
    added->backend = entry->functions;
    added->backend_index = enumeration->backend_index;
    added->index = index;
    added->info = *info;
    added->info.id = id;
    added->info.name = bt_region_copy(memory, info->name);
    added->info.card = bt_region_copy(memory, info->card != NULL ? info->card : "");
    added->info.driver = bt_region_copy(memory, info->driver);
    added->info.self_test = "";
    added->quirks = info->workarounds != NULL ? bt_region_copy(memory, info->workarounds) : "";
    added->info.workarounds = added->quirks;
    return bt_region_status(memory, &context->error);
}

/* Two drivers of a card may know different keys, which a third can link, so all share what they
 * know until none learns any more. Then each has the card's best key. */
static berth_status name_cards(berth_context *context) {
    sighting *all = context->sightings.items;
    size_t count = context->sightings.count;
    for (bool learned = true; learned;) {
        learned = false;
        for (size_t i = 0; i < count * count; i++) {
            learned |= bt_card_learn(&all[i / count].card, &all[i % count].card);
        }
    }
    for (size_t i = 0; i < count; i++) {
        const char *text = bt_card_text(&all[i].card);
        if (all[i].info != NULL && strcmp(all[i].info->card, text) != 0) {
            all[i].info->card = bt_region_copy(&context->memory, text);
        }
    }
    return bt_region_status(&context->memory, &context->error);
}

/* A software device is no card, whatever its driver says: PoCL claims a vendor of GPUs. */
static berth_status add_sighting(berth_context *context, berth_device_kind kind, sighting seen) {
    seen.software = kind == BERTH_DEVICE_SOFTWARE;
    if (seen.software) {
        seen.card = (card_identity){0};
    }
    return LIST_PUSH(context->sightings, seen) ? name_cards(context) : FAIL_MEMORY(&context->error);
}

berth_status bt_enumeration_add_gpu(device_enumeration *enumeration, int index,
                                    const berth_device_info *info, const card_identity *card,
                                    uint64_t compiler) {
    berth_context *context = enumeration->context;
    size_t place = context->devices.count;
    TRY(bt_enumeration_add_device(enumeration, index, info));
    if (place == context->devices.count) {
        return add_sighting(context, info->kind, (sighting){*card});
    }
    device *added = context->devices.items[place];
    added->card = bt_hash_text(HASH_START, card->keys[CARD_UUID]);
    added->compiler = compiler;
    TRY(bt_trust_recall(added));
    return add_sighting(context, info->kind, (sighting){*card, .info = &added->info});
}

berth_status bt_enumeration_reject_gpu(device_enumeration *enumeration, berth_device_kind kind,
                                       const card_identity *card, const char *cause,
                                       const char *remedy) {
    berth_context *context = enumeration->context;
    TRY(bt_enumeration_add_problem(enumeration, PROBLEM_BELOW_MINIMUM, cause, remedy));
    const berth_device_problem *added = context->problems.items[context->problems.count - 1];
    return add_sighting(context, kind, (sighting){*card, .shortfall = added});
}

/* An application's code never runs under the lock, since it may use contexts of its own. */
static void lock_loaders(size_t backend_index) {
    if (backend_index < BACKEND_COUNT) {
        bt_os_lock_loaders();
    }
}

static void unlock_loaders(size_t backend_index) {
    if (backend_index < BACKEND_COUNT) {
        bt_os_unlock_loaders();
    }
}

static berth_status report_no_memory(device_enumeration *enumeration, process_room room) {
    berth_context *context = enumeration->context;
    short_text cause = {""};
    short_text remedy = {""};
    bt_text_append(
        cause.text, sizeof cause.text,
        "the drivers of %s need %s of memory to spare, and the process's limit leaves %s",
        context->backends[enumeration->backend_index].name, bt_bytes_text(DRIVER_HEADROOM).text,
        bt_bytes_text((uint64_t)room.bytes).text);
    bt_text_append(remedy.text, sizeof remedy.text, "raise %s", room.limit);
    bt_context_log(context, BERTH_LOG_WARNING, "%s, so they are not loaded; %s", cause.text,
                   remedy.text);
    context->drivers[enumeration->backend_index].lacked_memory = true;
    return bt_enumeration_add_problem(enumeration, PROBLEM_MEMORY_LIMIT, cause.text, remedy.text);
}

static berth_status load_driver(berth_context *context, size_t backend_index) {
    const backend_entry *entry = &context->backends[backend_index];
    device_enumeration enumeration = {context, backend_index};
    if (entry->functions == NULL) {
        short_text remedy;
        snprintf(remedy.text, sizeof remedy.text, "configure Berth with -D%s=ON",
                 entry->build_option);
        return bt_enumeration_add_problem(&enumeration, PROBLEM_NOT_BUILT,
                                          "this build of Berth leaves the backend out",
                                          remedy.text);
    }
    if (!is_visible(context, entry, NULL)) {
        return report_hidden(&enumeration, entry->name);
    }
    process_room room = bt_process_room("");
    if (backend_index < BACKEND_COUNT && entry->numbered && room.bytes < DRIVER_HEADROOM) {
        return report_no_memory(&enumeration, room);
    }
    lock_loaders(backend_index);
    berth_status status = entry->functions->load(
        &context->settings, &enumeration, &context->drivers[backend_index].driver, &context->error);
    unlock_loaders(backend_index);
    return status;
}

void bt_unload_drivers(berth_context *context) {
    for (size_t i = 0; i < context->backend_count; i++) {
        if (context->drivers[i].driver != NULL) {
            lock_loaders(i);
            context->backends[i].functions->unload(context->drivers[i].driver);
            unlock_loaders(i);
        }
    }
}

berth_status bt_discover(berth_context *context, size_t backend_index) {
    bt_error *failure = &context->drivers[backend_index].failure;
    if (!context->drivers[backend_index].loaded) {
        context->drivers[backend_index].loaded = true;
        if (load_driver(context, backend_index) != BERTH_OK) {
            *failure = context->error;
        }
    }
    return bt_context_report(context, failure);
}

berth_status bt_discover_all(berth_context *context) {
    for (size_t i = 0; i < context->backend_count; i++) {
        if (context->backends[i].listed) {
            TRY(bt_discover(context, i));
        }
    }
    return BERTH_OK;
}

/* A verdict may change, so the problems of refused devices are made anew for each list. */
static berth_status gather_problems(berth_context *context, evidence *known) {
    size_t count = context->problems.count;
    size_t most = context->devices.count;
    const berth_device_problem **all =
        bt_region_alloc(&context->memory, count + most, sizeof(berth_device_problem *));
    berth_device_problem *refusals = bt_region_alloc(&context->memory, most, sizeof *refusals);
    if (all == NULL || refusals == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    for (size_t i = 0; i < count; i++) {
        all[i] = context->problems.items[i];
    }
    for (size_t i = 0; i < most; i++) {
        const device *next = context->devices.items[i];
        if (is_refused(next)) {
            refusals[i] = bt_trust_problem(next);
            all[count++] = &refusals[i];
        }
        for (size_t s = 0; s < context->sightings.count; s++) {
            sighting *seen = &context->sightings.items[s];
            seen->refused = seen->info == &next->info ? is_refused(next) : seen->refused;
        }
    }
    known->problems = all;
    known->problem_count = count;
    return BERTH_OK;
}

static berth_status diagnose(berth_context *context, berth_device_list *list) {
    machine_facts machine;
    bt_machine_inspect("", &machine);
    evidence known = {.machine = &machine,
                      .sightings = context->sightings.items,
                      .sighting_count = context->sightings.count};
    TRY(gather_problems(context, &known));
    /* A backend that a test has put in the table knows nothing of this machine. */
    for (size_t b = 0; b < BACKEND_COUNT; b++) {
        const backend_entry *entry = &context->backends[b];
        known.searched[b] = entry->numbered && entry->functions != NULL &&
                            entry->functions == bt_backends[b].functions &&
                            is_visible(context, entry, NULL) && !context->drivers[b].lacked_memory;
    }
    return bt_diagnose(&known, &context->memory, list, &context->error);
}

static berth_status make_device_list(berth_context *context) {
    const berth_device_info **infos =
        bt_region_alloc(&context->memory, context->devices.count, sizeof(berth_device_info *));
    berth_device_list *list = bt_region_alloc(&context->memory, 1, sizeof *list);
    if (infos == NULL || list == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    /* In the backends' order, whichever was loaded first. */
    for (size_t b = 0; b < context->backend_count; b++) {
        for (size_t i = 0; context->backends[b].listed && i < context->devices.count; i++) {
            const device *next = context->devices.items[i];
            if (next->backend_index == b && !is_refused(next)) {
                infos[list->device_count++] = &next->info;
            }
        }
    }
    list->devices = infos;
    TRY(diagnose(context, list));
    context->device_list = list;
    return BERTH_OK;
}

berth_status berth_context_devices(berth_context *context, const berth_device_list **list) {
    HOLD(context);
    REQUIRE(context, list);
    if (context->device_list == NULL) {
        TRY(bt_discover_all(context));
        TRY(make_device_list(context));
    }
    *list = context->device_list;
    return BERTH_OK;
}
