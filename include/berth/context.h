/** @file
 * The context, which owns the devices, the ledger and the last error.
 *
 * Wherever a device is named, the name is one of:
 *
 * | Name | Meaning |
 * |---|---|
 * | `auto`, or NULL | `BERTH_DEVICE` if that is set, otherwise Berth chooses |
 * | `cpu` | The CPU |
 * | `gpu` | The best GPU under any API, and never a software one |
 * | `vulkan`, `opencl` | The best device under that API |
 * | `vulkan:1`, `opencl:0` | Exactly that device |
 * | `name`, `name:1` | The same for a backend that the application added; see berth/backend.h |
 * | `reference` | Plain loops that sum in double: slow, for checking results |
 * | `vulkan:0+cpu` | These share a model's training batches, or a graph's marked one |
 * | `vulkan:0@3+cpu@1` | The same, with shares in that proportion and not by measured speed |
 *
 * `BERTH_VISIBLE_DEVICES`, a comma list such as `cpu,vulkan:1`, hides every other device.
 * `BERTH_SELF_TEST=off` trusts every GPU's driver untested. The variables are read when the context
 * is created.
 */
#ifndef BERTH_CONTEXT_H
#define BERTH_CONTEXT_H

#include "berth/base.h"

BERTH_BEGIN_DECLARATIONS

/** The root of everything else. */
typedef struct berth_context berth_context;

/** How much a log message matters. */
typedef enum berth_log_level {
    BERTH_LOG_WARNING = 1, /**< The work goes on, but is probably not what was meant. */
    BERTH_LOG_INFO = 2     /**< A decision that Berth made, such as where a program runs. */
} berth_log_level;

/** Receives one line, without a newline, on the thread that called Berth. */
typedef void (*berth_log_callback)(void *user, berth_log_level level, const char *message);

/** Work that keeps the application waiting: compiling, a self-test, calibrating or tuning. */
typedef struct berth_activity {
    const char
        *description; /**< Such as "compiling kernels for vulkan:0". It lasts for the call. */
    double seconds;   /**< How long this work has taken so far. */
    double share;     /**< How much of this work is done, from 0 to 1; or NaN. */
    bool ended;       /**< Whether the wait is over, so that there is nothing to cancel. */
} berth_activity;

/** Receives reports once a wait has lasted a second, up to ten a second, on the thread that called
 * Berth. It must not call into the context. Any status but BERTH_OK cancels the work, once the
 * kernel or the timed step in hand is done: the call that is waiting then returns
 * BERTH_ERROR_CANCELLED, and may be made again. Only PoCL's compiling during a program's first run
 * cannot be cancelled, since half a step would spoil the weights. */
typedef berth_status (*berth_activity_callback)(void *user, const berth_activity *activity);

/** Settings for a context. */
typedef struct berth_context_options {
    size_t size;     /**< Set by berth_context_defaults(). */
    int64_t threads; /**< For the CPU, and for compiling. 0 takes OMP_NUM_THREADS, or one a core. */
    berth_log_callback log; /**< NULL drops the messages: Berth never prints. */
    void *log_user;         /**< Passed to `log`. */
    bool deterministic;     /**< If so, no choice depends on a time that was measured. */
    /** Where compiled kernels, and what Berth measures of the devices, are kept. NULL takes
     * `BERTH_CACHE_DIR`, or else "berth" in the user's cache folder. "off", here or there, keeps
     * nothing. */
    const char *cache_folder;
    /** A step that a GPU will run often enough to repay it first gets a search for faster kernels,
     * of about this length at most. By default 20; 0 allows none. See berth/tuning.h. */
    double tuning_seconds;
    /** The most bytes of tensors to hold at once, over all devices; or 0 for no more of a limit
     * than their free memory. Steps are planned within 90% of it. Borrowed arrays do not count. */
    uint64_t memory_limit;
    /** Called with `log_user` once nothing more can be logged, even if the context could not be
     * made. May be NULL. */
    void (*release_log)(void *user);
    berth_activity_callback on_activity; /**< It is passed `log_user`. May be NULL. */
} berth_context_options;

/** berth_context_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_context_options_init(berth_context_options *options, size_t size);

/** The default context options. */
static inline berth_context_options berth_context_defaults(void) {
    berth_context_options options;
    berth_context_options_init(&options, sizeof options);
    return options;
}

/** Makes a context. `options` may be NULL. No driver is loaded until a device of its is wanted. */
BERTH_API berth_status berth_context_create(const berth_context_options *options,
                                            berth_context **context);

/** Gives up the context. Its devices close once the last object made from it is destroyed. */
BERTH_API void berth_context_destroy(berth_context *context);

/** Its option `threads` or, if that is 0, the cores that the process may use. */
BERTH_API int64_t berth_context_threads(const berth_context *context);

/** Calls `work` on up to `count` threads at once, and returns when all have. Number 0 is the
 * caller's, and only there may `work` use the context. A thread that cannot be started is left out,
 * so have them take their tasks from one queue. */
BERTH_API void berth_context_run_threads(berth_context *context, int64_t count,
                                         void (*work)(void *user, int64_t number), void *user);

/** Keeps other threads' calls on the context waiting until as many berth_context_unlock(), so that
 * several calls act as one. A single call needs no lock. */
BERTH_API void berth_context_lock(berth_context *context);

/** Ends the calling thread's latest berth_context_lock(). */
BERTH_API void berth_context_unlock(berth_context *context);

/** The cause of the calling thread's latest call, if that failed; or else of the context's latest
 * failure; or "". The context owns it until that thread next fails or asks. */
BERTH_API const char *berth_error_message(const berth_context *context);

/** Records a failure, with a message of any length, and returns `status`. It lets code built on
 * Berth report errors alike. Neither it nor berth_error_message() waits for another thread. */
BERTH_API berth_status berth_context_fail(berth_context *context, berth_status status,
                                          const char *message);

/** Sends one line to the context's log callback as a warning. */
BERTH_API void berth_context_warn(const berth_context *context, const char *message);

/** Fails with BERTH_ERROR_MEMORY unless the host can give that much more memory, within any limit
 * of a control group. Linux grants an allocation that it cannot back, and kills the process later.
 * The message begins with `purpose`. */
BERTH_API berth_status berth_context_check_memory(berth_context *context, const char *purpose,
                                                  uint64_t bytes);

/** The bytes that berth_context_check_memory() would allow now. */
BERTH_API uint64_t berth_context_free_memory(const berth_context *context);

/** What a device is. */
typedef enum berth_device_kind {
    BERTH_DEVICE_CPU = 1,
    BERTH_DEVICE_DISCRETE_GPU = 2,
    BERTH_DEVICE_INTEGRATED_GPU = 3,
    BERTH_DEVICE_SOFTWARE = 4,   /**< A GPU API that runs on the CPU, such as lavapipe or PoCL. */
    BERTH_DEVICE_ACCELERATOR = 5 /**< Other hardware, of a backend that the application added. */
} berth_device_kind;

/** "cpu", "discrete", "integrated", "software" or "accelerator". The string is static. */
BERTH_API const char *berth_device_kind_name(berth_device_kind kind);

/** One usable device. */
typedef struct berth_device_info {
    const char *id;         /**< The name that selects it, such as "vulkan:0". */
    const char *name;       /**< The maker's name for it. */
    const char *driver;     /**< The driver and its version. */
    uint64_t memory_bytes;  /**< Its memory in all, or 0 if that is not known. */
    berth_device_kind kind; /**< Whether it is hardware, and of what sort. */
    int32_t threads;        /**< The threads that Berth uses on the CPU; 0 on other devices. */
    /** The same for all devices that are one card seen through several APIs or drivers, such as
     * "pci 0000:03:00.0"; or "" if the driver does not tell. */
    const char *card;
    /** How it did in the known-answer test, which runs when a GPU and its driver are first used:
     * "pending", "passed", "limited" if some of its kernels are turned off, or "off". It is "" for
     * a device that takes none. */
    const char *self_test;
    /** What Berth does differently for this driver, and why; or "". */
    const char *workarounds;
} berth_device_info;

/** Why a device that one might expect is not usable. */
typedef struct berth_device_problem {
    const char *backend; /**< Its name, such as "vulkan"; or "gpu" if no one API is at fault. */
    const char *cause;   /**< What is wrong, in words. */
    const char *remedy;  /**< What to do about it. */
    /** The kind of problem, such as "no_permission". Unlike the texts, it is the same in every
     * version. docs/commands.md lists the codes. */
    const char *code;
} berth_device_problem;

/** The result of looking for devices. */
typedef struct berth_device_list {
    size_t device_count;                         /**< The length of `devices`. */
    const berth_device_info *const *devices;     /**< In their backends' order. */
    size_t problem_count;                        /**< The length of `problems`. */
    const berth_device_problem *const *problems; /**< Why others are missing. */
} berth_device_list;

/** Loads every driver and lists what it found. The context owns the list while it lives. A device
 * that has failed its self-test is not in it, and has a problem with the code "failed_self_test".
 */
BERTH_API berth_status berth_context_devices(berth_context *context,
                                             const berth_device_list **list);

/** Runs the self-test on every device of a GPU API, whatever the cache says, but for one that is
 * already in use with kernels turned off. A device that fails it is no failure of this call:
 * berth_context_devices() then gives a new list, with the verdicts. Call it before making programs,
 * which keep the kernels that they have. */
BERTH_API berth_status berth_context_self_test(berth_context *context);

/** Finds the device that `name` selects, loading only the drivers that the name needs.
 * `*info` is NULL if the name leaves the choice to Berth. For several devices it describes them
 * together, and as software if one is. The context owns it while it lives. */
BERTH_API berth_status berth_context_find_device(berth_context *context, const char *name,
                                                 const berth_device_info **info);

BERTH_END_DECLARATIONS

#endif
