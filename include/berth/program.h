/** @file
 * Programs: graphs that are placed on devices, planned and recorded, ready to be replayed.
 */
#ifndef BERTH_PROGRAM_H
#define BERTH_PROGRAM_H

#include "berth/graph.h"

BERTH_BEGIN_DECLARATIONS

/** A compiled graph. Making one does all the compiling and allocating; running it does none. */
typedef struct berth_program berth_program;

/** Settings for compiling a graph. */
typedef struct berth_program_options {
    size_t size;         /**< Set by berth_program_defaults(). */
    const char *device;  /**< Where ops run unless their layer is pinned. NULL is "auto". */
    bool allow_fallback; /**< Whether an op that a named device declines may run on another. */
    /** How often it will run, which is weighed against start-up and against a search for kernels.
     * With 0, "auto" assumes 1000, and there is no search. */
    int64_t expected_runs;
} berth_program_options;

/** berth_program_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_program_options_init(berth_program_options *options, size_t size);

/** The default program options. */
static inline berth_program_options berth_program_defaults(void) {
    berth_program_options options;
    berth_program_options_init(&options, sizeof options);
    return options;
}

/** Compiles the ops that `outputs` and the graph's updates of variables need. `options` may be
 * NULL. "auto" may time the program on several devices, which changes no variable. */
BERTH_API berth_status berth_program_create(berth_graph *graph, berth_tensor *const *outputs,
                                            size_t output_count,
                                            const berth_program_options *options,
                                            berth_program **program);

/** Waits for the program's queued work and releases it. */
BERTH_API void berth_program_destroy(berth_program *program);

/** The device that runs the ops which are not pinned, or the first of several. A later program that
 * uses the same variables can be given its `id`, so that they need not travel. */
BERTH_API const berth_device_info *berth_program_device(const berth_program *program);

/** Sets an input, which keeps the value for all later runs. `bytes` must be the input's size. */
BERTH_API berth_status berth_program_write(berth_program *program, const berth_tensor *input,
                                           const void *data, size_t bytes);

/** Queues `steps` runs, one after another. It may return before they end, so a device's failure
 * may be reported by a later call. */
BERTH_API berth_status berth_program_run(berth_program *program, int64_t steps);

/** Waits until every queued run has ended. */
BERTH_API berth_status berth_program_wait(berth_program *program);

/** Waits, then copies out an output of the last run. `bytes` must be the output's size. */
BERTH_API berth_status berth_program_read(berth_program *program, const berth_tensor *output,
                                          void *data, size_t bytes);

BERTH_END_DECLARATIONS

#endif
