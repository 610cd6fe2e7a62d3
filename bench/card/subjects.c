/* Chooses the devices, and refuses to pass the CPU off as a GPU. */
#include "subjects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runner.h"
#include "system.h"

/* A driver that must first wake its card can take some seconds to list it. */
static const double listing_seconds = 30;

static const char *const apis[] = {"vulkan", "opencl"};

typedef struct {
    card_run *run;
    journal *results;
    sheet *table;
    subject listed[MAX_SUBJECTS];
    size_t count;
    job latest;
} finder;

/* Runs `berth devices` into `latest` and the results. With `api`, only that API is looked at, since
 * Berth says nothing of one while the other works; and the Vulkan loader gives its own reasons. */
static void list_devices(finder *self, bool as_json, const char *api) {
    double seconds = fmin(listing_seconds, self->run->settings.limit_seconds);
    plan listing = {self->run, .deadline = bt_os_now() + seconds, .width = 1};
    job *only = plan_add(&listing, "bin/berth", api != NULL ? api : "every API", "the list");
    words_add_each(&only->arguments, as_json ? "devices --json" : "devices");
    only->answers = as_json;
    if (api != NULL) {
        words_add_each(&only->variables, "BERTH_VISIBLE_DEVICES=%s VK_LOADER_DEBUG=error,warn",
                       api);
    }
    if (runner_next(&listing) == NULL) {
        job_end(only, JOB_STOPPED, "it was not started");
    }
    self->latest = *only;
    journal_add(self->results, "devices", only);
    free(listing.jobs);
}

static bool is_kind(const subject *device, berth_device_kind kind) {
    return strcmp(device->kind, berth_device_kind_name(kind)) == 0;
}

static bool is_hardware(const subject *device) {
    return !is_kind(device, BERTH_DEVICE_CPU) && !is_kind(device, BERTH_DEVICE_SOFTWARE);
}

static outcome read_listing(finder *self) {
    card_run *run = self->run;
    list_devices(self, true, NULL);
    if (self->latest.state != JOB_PASSED) {
        copy_file(self->latest.log_path, stderr);
        return FAILED("berth devices could not list the devices: %s", self->latest.problem);
    }
    run->listing = job_answer(&self->latest);
    const json_t *devices = json_object_get(run->listing, "devices");
    for (; self->count < json_array_size(devices) && self->count < MAX_SUBJECTS; self->count++) {
        const json_t *entry = json_array_get(devices, self->count);
        subject *next = &self->listed[self->count];
        *next = (subject){member_text(entry, "id"),
                          member_text(entry, "kind"),
                          member_text(entry, "name"),
                          member_text(entry, "driver"),
                          member_text(entry, "card"),
                          member_number(entry, "memory_bytes"),
                          (int)member_number(entry, "threads")};
        run->cpu = is_kind(next, BERTH_DEVICE_CPU) ? *next : run->cpu;
    }
    return run->cpu.threads > 0 ? EXIT_DONE
                                : FAILED("berth devices lists no cpu, which the checks need; is "
                                         "BERTH_VISIBLE_DEVICES set?");
}

/* A name is a device's id, or an API for all of its devices. */
static bool has_name(const subject *device, const char *name) {
    size_t length = strlen(name);
    return strncmp(device->id, name, length) == 0 &&
           (device->id[length] == '\0' || device->id[length] == ':');
}

/* An API's name takes no software device unless --software is given. */
static bool is_named(const card_settings *settings, const subject *device) {
    for (size_t i = 0; i < settings->devices.count; i++) {
        const char *name = settings->devices.items[i];
        if (strcmp(device->id, name) == 0 ||
            (has_name(device, name) && is_hardware(device) != settings->software)) {
            return true;
        }
    }
    return false;
}

/* The first discrete one, or else the first; or NULL. */
static const subject *find_best_card(const finder *self) {
    const subject *best = NULL;
    for (const subject *next = self->listed; next < self->listed + self->count; next++) {
        if (is_hardware(next) && (best == NULL || (is_kind(next, BERTH_DEVICE_DISCRETE_GPU) &&
                                                   !is_kind(best, BERTH_DEVICE_DISCRETE_GPU)))) {
            best = next;
        }
    }
    return best;
}

static bool is_chosen(const finder *self, const subject *device) {
    const card_settings *settings = &self->run->settings;
    if (settings->devices.count > 0) {
        return is_named(settings, device);
    }
    if (settings->software) {
        return is_kind(device, BERTH_DEVICE_SOFTWARE);
    }
    const subject *best = find_best_card(self);
    return best != NULL &&
           (device == best || (best->card[0] != '\0' && strcmp(device->card, best->card) == 0));
}

static bool checks(const card_run *run, const char *name) {
    for (size_t i = 0; i < run->subject_count; i++) {
        if (has_name(&run->subjects[i], name)) {
            return true;
        }
    }
    return false;
}

/* Shows the doctor's findings, which say why a GPU is missing, and then the refusal. */
static outcome refuse(finder *self, const char *reason) {
    list_devices(self, false, NULL);
    copy_file(self->latest.log_path, stderr);
    for (size_t i = 0; i < COUNT_OF(apis); i++) {
        list_devices(self, false, apis[i]);
    }
    sheet_note(self->table, "Nothing was checked: %s.", reason);
    print_aside("\n");
    return FAILED("%s", reason);
}

static outcome choose(finder *self) {
    card_run *run = self->run;
    const card_settings *settings = &run->settings;
    size_t hardware = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (is_chosen(self, &self->listed[i])) {
            run->subjects[run->subject_count++] = self->listed[i];
            hardware += is_hardware(&self->listed[i]);
        }
    }
    if (!settings->software && find_best_card(self) == NULL) {
        return refuse(self, "no hardware GPU was found, and the list of devices says why");
    }
    for (size_t i = 0; i < settings->devices.count; i++) {
        if (!checks(run, settings->devices.items[i])) {
            char reason[160];
            snprintf(reason, sizeof reason, "--device %.64s names no device that can be checked",
                     settings->devices.items[i]);
            return refuse(self, reason);
        }
    }
    if (hardware != (settings->software ? 0 : run->subject_count)) {
        return refuse(self, settings->software
                                ? "--software does too little for a hardware GPU; leave it out"
                                : "--device names one that is no hardware GPU; add --software");
    }
    return run->subject_count > 0
               ? EXIT_DONE
               : refuse(self, "there is no software driver; install one, or add --device cpu");
}

static void describe(finder *self) {
    const card_run *run = self->run;
    if (run->settings.software) {
        sheet_note(self->table,
                   "NO GPU WAS CHECKED. With --software everything runs on the CPU, and "
                   "software drivers' times are no GPU figures.");
    }
    for (const subject *next = self->listed; next < self->listed + self->count; next++) {
        if (is_kind(next, BERTH_DEVICE_CPU)) {
            sheet_note(self->table, "%s: %s, %s, threads: %d.", next->id, next->name, next->driver,
                       next->threads);
        } else if (checks(run, next->id)) {
            sheet_note(self->table, "%s: %s, %s, %s, %.1f GiB.", next->id, next->name, next->kind,
                       next->driver, next->memory_bytes / (1 << 30));
        } else if (is_hardware(next)) {
            sheet_note(self->table, "%s, %s, was not checked; --device chooses it.", next->id,
                       next->name);
        }
    }
    for (size_t i = 0; i < COUNT_OF(apis) && run->settings.devices.count == 0; i++) {
        if (!checks(run, apis[i])) {
            list_devices(self, false, apis[i]);
            sheet_note(
                self->table,
                "Nothing was checked through %s. In the results, \"the list on %s\" has what "
                "it finds, and why.",
                apis[i], apis[i]);
        }
    }
}

outcome find_subjects(card_run *run, journal *results, sheet *table) {
    finder self = {run, results, table};
    STEP(read_listing(&self));
    STEP(choose(&self));
    describe(&self);
    return EXIT_DONE;
}
