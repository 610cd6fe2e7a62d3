/* The vtable through which the core reaches a backend, and the plain data that crosses it.
 *
 * The core validates every argument, so a backend checks only what its driver tells it. A device
 * has one queue: copies and submissions take effect in the order of the calls, and each gets the
 * next ticket. The core never has more than MAX_TICKETS_IN_FLIGHT of them that it has not waited
 * for, and destroys nothing that queued work uses.
 */
#ifndef BERTH_CORE_DEVICE_BACKEND_H
#define BERTH_CORE_DEVICE_BACKEND_H

#include "base/cache.h"
#include "base/host_memory.h"
#include "berth/backend.h"
#include "core/device/activity.h"
#include "core/device/enumeration.h"
#include "core/device/switches.h"
#include "core/types/operation.h"

/* Enough to keep a device busy between waits that are tens of steps apart. */
enum { MAX_TICKETS_IN_FLIGHT = BERTH_MAX_TICKETS };

/* What a submission is planned to take at most. Windows and amdgpu reset a GPU whose submission
 * runs for 2 s, and a desktop stutters long before that. */
#define SUBMISSION_SECONDS 0.1

/* The most runs in one submission. More save nothing, and only lengthen an OpenCL queue. */
enum { MAX_REPEATS = 64 };

/* Vulkan's largest offset alignment, and a multiple of every cache line. */
enum { TENSOR_ALIGNMENT = BERTH_TENSOR_ALIGNMENT };

/* A place in a device's queue. The first is 1. */
typedef uint64_t ticket;

/* They outlive the devices. */
typedef struct {
    int threads;         /* For the CPU, and for compiling; 0 is the default. */
    cache_shelf kernels; /* For what a driver has compiled. */
    bool is_searching;   /* While it is set, most kernels are compiled only to be timed. */
    activity_stack *activities;
    /* A backend sets this when a failed segment has taught it to choose other kernels. */
    bool *choices_changed;
    test_switches switches;
    void *simulation; /* For a backend that a test has put in a context's table. */
} backend_settings;

typedef struct {
    int64_t max_buffer_bytes;
    int64_t max_queued_bytes; /* Beyond this much in queued copies a copy may block; 0 for none. */
    bool host_memory; /* Its buffers are host memory, and its calls finish before returning. */
    bool device_timestamps; /* If not, a timed submission waits for each dispatch in turn. */
    bool runs_formulas;     /* Whether a fused op may have any shape, and constants in it. */
    bool shares_dispatches; /* Whether light ops that come together are launched together. */
} device_capabilities;

typedef berth_span buffer_span;

typedef enum {
    COPY_TO_DEVICE,
    COPY_TO_HOST,
    COPY_ZEROS /* Clears the span, up to the next multiple of 4 bytes. It has no host side. */
} copy_direction;

enum { KERNEL_NAME_BYTES = 72 };

/* How a device would run an op. */
typedef struct {
    char name[KERNEL_NAME_BYTES];
    int64_t scratch_bytes;
    int dispatches;
    int light_dispatches; /* Those of them that it may share with other ops. */
    /* How many candidates there are besides the default. Only an op with one result, and only
     * floats that it does not update for inputs, may have any. */
    int alternatives;
    uint64_t problem; /* With alternatives: the same for ops whose candidates are the same. */
    double saving;    /* The share of a product's plain cost that this kernel's method avoids. */
} kernel_choice;

/* What an op's launches count for in a prediction. Light dispatches share one launch when they
 * are neighbours, which is not known until the step is lowered, so the share is an estimate. */
static inline double choice_launches(const kernel_choice *choice) {
    const double light_share = 0.25;
    return choice->dispatches - (1 - light_share) * choice->light_dispatches;
}

/* An op and its memory. Offsets are multiples of TENSOR_ALIGNMENT, and a buffer always extends
 * to the end of a span's last 4-byte word. */
typedef struct {
    const operation *op;
    buffer_span inputs[MAX_INPUTS];
    buffer_span outputs[MAX_OUTPUTS];
    buffer_span scratch;
    int candidate;    /* As for choose_kernel(). */
    bool stays_apart; /* Whether it shares no dispatch with the ops before it. */
} bound_operation;

/* No function is optional. One that creates something sets its result as soon as there is
 * anything to release, and the core destroys that even if the call fails. */
typedef struct {
    /* Loads the driver and reports its devices, or why there are none, which is not a failure.
     * In the whole process, only one thread at a time loads or unloads a built-in one. */
    berth_status (*load)(const backend_settings *settings, device_enumeration *enumeration,
                         void **driver, bt_error *error);
    void (*unload)(void *driver);

    /* The bytes that a device, open or not, could give now; or UNKNOWN_BYTES. */
    int64_t (*free_bytes)(void *driver, int index, const backend_settings *settings);

    berth_status (*open)(void *driver, int index, const backend_settings *settings, void **device,
                         device_capabilities *capabilities, bt_error *error);
    void (*close)(void *device);

    /* The contents are undefined. With `host_memory` the buffer is the address of its bytes, and
     * any other host address serves as a buffer too. */
    berth_status (*create_buffer)(void *device, int64_t bytes, void **buffer, bt_error *error);
    void (*destroy_buffer)(void *device, void *buffer);

    /* `host` must stay valid until the ticket has been waited for. */
    berth_status (*copy)(void *device, copy_direction direction, buffer_span span, void *host,
                         ticket number, bt_error *error);

    /* Says how the device would run an op, or fails with BERTH_ERROR_UNSUPPORTED and why not.
     * Declining a fused op is no failure: its parts are then run one by one.
     * Candidate 0 is the device's default. The others, up to its `alternatives`, are ways to the
     * same result that may be faster, the most promising first, each with a name of its own. */
    berth_status (*choose_kernel)(void *device, const operation *op, int candidate,
                                  kernel_choice *choice, bt_error *error);

    /* Compiles and records a run of ops, and counts the dispatches in one run of it. The operations
     * outlive the segment. */
    berth_status (*create_segment)(void *device, const bound_operation *ops, size_t count,
                                   void **segment, int64_t *dispatches, bt_error *error);
    void (*destroy_segment)(void *device, void *segment);

    /* Queues the segment `repeats` times, allocating nothing. A timed one is not repeated. A
     * backend hands a run that is longer than SUBMISSION_SECONDS to its driver in parts.
     * BERTH_ERROR_ARGUMENT means that nothing was queued; any other failure loses the device. */
    berth_status (*submit)(void *device, void *segment, int repeats, bool timed, ticket number,
                           bt_error *error);

    /* Waits up to `timeout` seconds for a ticket, and so for all before it. */
    berth_status (*wait)(void *device, ticket number, double timeout, bool *done, bt_error *error);

    /* Gives each op's time in the segment's last timed submission, which has been waited for. */
    berth_status (*read_timings)(void *device, void *segment, double *seconds, bt_error *error);
} backend;

/* What a self-test found. It is cached as it is. */
typedef struct {
    uint32_t workarounds; /* With which the device is right. */
    bool refused;         /* Whether there are none. */
    /* Whether a kernel did not compile or the device was lost, for a cause that may pass. */
    bool is_provisional;
    char findings[506]; /* For the user, unless all was well. */
} self_test_verdict;

struct device;

typedef struct {
    /* Tests an open device, and fills in a zeroed verdict. */
    berth_status (*run)(struct device *subject, self_test_verdict *verdict);
    void (*apply)(void *device, uint32_t workarounds);
} self_test;

/* A backend that Berth knows of. */
typedef struct {
    const char *name;
    const backend *functions; /* NULL if this build left it out. */
    const char *build_option; /* The CMake option that adds it. */
    bool numbered;            /* Whether its devices are "name:0", "name:1" and so on. */
    bool listed;              /* If not, it is used only when it is asked for by name. */
    const self_test *test;    /* NULL if its devices are trusted. */
} backend_entry;

enum { CPU_BACKEND, VULKAN_BACKEND, OPENCL_BACKEND, REFERENCE_BACKEND, BACKEND_COUNT };

/* With those that an application adds, which follow the built-in ones. */
enum { MAX_BACKENDS = BACKEND_COUNT + 8 };

/* In order of preference among devices of one kind. backends/registry.c defines it, and each
 * context starts with a copy. */
extern const backend_entry bt_backends[BACKEND_COUNT];

#endif
