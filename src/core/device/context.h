/* The context's state, and finding devices by name. */
#ifndef BERTH_CORE_DEVICE_CONTEXT_H
#define BERTH_CORE_DEVICE_CONTEXT_H

#include "base/hold.h"
#include "core/device/device.h"
#include "core/device/doctor.h"
#include "core/device/ledger.h"
#include "core/device/turns.h"

/* What a context measures all its work by. All zeros is the host's clock. */
typedef struct {
    double (*read)(void *user);
    void *user;
} context_clock;

struct berth_context {
    int references; /* The application's, and one for each object made from it. */
    turn_state turns;
    berth_context_options options;
    backend_settings settings;
    context_clock clock;
    activity_stack activities;
    bool choices_changed; /* These two are reached through `settings` too. */
    bool tests_devices;   /* Unless BERTH_SELF_TEST is off. */
    bt_error error;
    char *long_message; /* The whole of the latest message that `error` had no room for. */
    region memory;
    const char *default_device;  /* BERTH_DEVICE, or NULL. */
    const char *visible_devices; /* BERTH_VISIBLE_DEVICES, or NULL. */
    const char *cache_folder;    /* NULL if nothing is cached. */
    size_t backend_count;
    backend_entry backends[MAX_BACKENDS];
    struct {
        bool loaded;
        bool lacked_memory; /* Whether a limit on memory kept it from being loaded. */
        void *driver;
        bt_error failure;
    } drivers[MAX_BACKENDS];
    LIST(device *) devices; /* The visible ones of the drivers loaded so far. */
    LIST(const berth_device_problem *) problems; /* All, of which `device_list` has a choice. */
    LIST(sighting) sightings;
    berth_device_list *device_list;
    LIST(const berth_device_info *) device_groups; /* Those that the application has asked about. */
    struct step_records *steps;                    /* Measured times; see measure/knowledge.h. */
    const struct custom_class *custom_classes; /* The newest first; see model/network/custom.c. */
    ledger ledger;
    struct berth_program *recorded_programs; /* Those that have rows in it, as a list. */
};

/* Opens a public function: refuses a NULL context, or a NULL argument, which it names. */
#define REQUIRE(context, argument) \
    do { \
        if ((context) == NULL) { \
            return BERTH_ERROR_ARGUMENT; \
        } \
        if ((argument) == NULL) { \
            return FAIL_ARGUMENT(&(context)->error, "%s: %s is NULL", __func__, #argument); \
        } \
    } while (0)

berth_context *bt_context_retain(berth_context *context);
void bt_context_release(berth_context *context);

/* For the end of the turn in which its last reference went. */
void bt_context_free(berth_context *context);

/* Seconds on the context's clock. */
double bt_context_now(const berth_context *context);

/* Returns a stored error's status and, if it is a failure, makes it the context's message. */
berth_status bt_context_report(berth_context *context, const bt_error *stored);

/* The error's status is cleared as each turn ends. This brings back the latest, and returns it. */
berth_status bt_context_recall_failure(berth_context *context);

/* The status that an application's function returned, with a message if it gave none. `what` is the
 * function. Clear the error's status before calling it. */
berth_status bt_context_outcome(berth_context *context, berth_status status, const char *what);

PRINTF_LIKE(3)
void bt_context_log(const berth_context *context, berth_log_level level, const char *format, ...);

/* Why something runs where it does. */
typedef enum {
    CAUSE_TRIAL, /* Berth wants to time it there. */
    CAUSE_NAMED,
    CAUSE_PINNED,
    CAUSE_REPLICA, /* It is in that device's share of a batch. */

    /* Why "auto" takes a default device: */
    CAUSE_ONLY_DEVICE,
    CAUSE_SHORTEST_JOB,
    CAUSE_WORTH_SHRINKING, /* A whole batch would fit elsewhere, but run much more slowly. */
    CAUSE_MUST_SHRINK,     /* A whole batch fits nowhere. */
    CAUSE_FOLLOWS,         /* Another program, or an earlier fit, has the weights there. */

    /* Why an op leaves that: */
    CAUSE_DECLINED,
    CAUSE_WITH_DECLINED, /* It shares weights with an op that was declined. */
    CAUSE_MEMORY,
    CAUSE_FASTER,
    CAUSE_WITH_WEIGHT,
    CAUSE_SAVES_TRANSFER
} placement_cause;

/* Where something runs, and why. Code goes by the cause, and the reason is its text for users. */
typedef struct {
    device *device;
    placement_cause cause;
    short_text reason;
} assignment;

/* Loads one backend's driver and records what it found, unless that was done before. */
berth_status bt_discover(berth_context *context, size_t backend_index);

/* Unloads all that were loaded, once their devices are closed. */
void bt_unload_drivers(berth_context *context);

/* Loads the driver of every listed backend. */
berth_status bt_discover_all(berth_context *context);

/* Resolves the name of one device, which is not "auto". */
berth_status bt_find_device(berth_context *context, const char *name, device **found);

/* Resolves any name; that of several devices to the first. `found->device` is NULL if the name
 * leaves the choice to Berth. */
berth_status bt_select_named(berth_context *context, const char *name, assignment *found);

/* Fails with all that is known of why there is no device to choose from. */
berth_status bt_fail_without_devices(berth_context *context);

#endif
