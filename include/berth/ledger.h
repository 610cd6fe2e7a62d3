/** @file
 * The ledger: where each op ran, why, how long it took, and every byte that was moved.
 *
 * It is always on. Counts and bytes are exact. The times of single ops come from a few sampled
 * steps, because timing every step would slow it down.
 */
#ifndef BERTH_LEDGER_H
#define BERTH_LEDGER_H

#include "berth/context.h"

BERTH_BEGIN_DECLARATIONS

/** One op of a program. */
typedef struct berth_op_record {
    const char *program; /**< The graph's name. A model's are in berth/training.h. */
    const char *name; /**< Unique on its device: "dense/matmul", or if fused "dense/matmul+relu". */
    const char *layer;  /**< The layer that it, or its first part, belongs to; or "". */
    const char *op;     /**< What it computes, such as "matmul" or "matmul+relu". */
    const char *device; /**< Where it ran, such as "vulkan:0". */
    const char *reason; /**< Why it ran there. */
    const char *kernel; /**< The code that the backend chose. */
    const char *clock;  /**< "device timestamps" or "host clock". */
    int64_t program_id; /**< Tells programs apart. Only those alike in every op share one. */
    double flops;       /**< Arithmetic in one run. */
    double bytes;       /**< Device memory read and written in one run. */
    int64_t runs;       /**< How often it ran. */
    /** How many runs were timed. A first run counts only until there is a second. */
    int64_t samples;
    /** The mean time of the sampled runs, or 0 if there are none. Ops that share one of a GPU's
     * dispatches share its time, by their sizes. */
    double seconds;
} berth_op_record;

/** All the copies of one tensor from one place to another. */
typedef struct berth_transfer_record {
    const char *tensor; /**< Its name. */
    const char *from;   /**< A device, "host" for the application's memory, or "ranks". */
    const char *to;     /**< The same. */
    int64_t count;      /**< The copies. */
    uint64_t bytes;     /**< In all. */
    double seconds;     /**< In all, by the host's clock, apart from waiting for earlier work. */
} berth_transfer_record;

/** What an event is. Later versions may add kinds. */
typedef enum berth_event_kind {
    BERTH_EVENT_PHASE = 1, /**< The host's work, such as "compile train". Phases may nest. */
    BERTH_EVENT_STEPS = 2, /**< One submission to a device: one or more runs of a program's ops. */
    BERTH_EVENT_OP = 3,    /**< An op of a timed run, inside that run's event. */
    BERTH_EVENT_TRANSFER = 4 /**< A copy of one tensor. */
} berth_event_kind;

/** Something that happened while the ledger was tracing. */
typedef struct berth_event {
    berth_event_kind kind; /**< What it is. */
    const char *name;      /**< The phase's, the program's, the op's or the tensor's. */
    const char *device;    /**< Where it ran, or where a transfer came from; or "host". */
    const char *detail;    /**< An op's kernel, where a transfer went, or "". */
    /** Seconds since tracing began, by the host's clock. A device gives only the length of each op,
     * so ops are laid end to end within their run. */
    double start;
    double seconds; /**< Its length. */
    int64_t runs;   /**< For steps. */
    uint64_t bytes; /**< For a transfer. */
    bool warm_up;   /**< Whether it is, or is in, a program's first run, which may be compiling. */
} berth_event;

/** A copy of a context's ledger. */
typedef struct berth_ledger {
    size_t op_count;                   /**< The length of `ops`. */
    const berth_op_record *const *ops; /**< Each program's ops, in the order in which they run. */
    size_t transfer_count;             /**< The length of `transfers`. */
    const berth_transfer_record *const *transfers; /**< One for each tensor and pair of ends. */
    int64_t dispatches;                            /**< Kernels launched. */
    /** Times that the host stopped for a device. A copy is one, however large. */
    int64_t host_waits;
    uint64_t transfer_bytes;          /**< The sum over `transfers`. */
    uint64_t peak_memory_bytes;       /**< The most that Berth held at once, over all devices. */
    size_t event_count;               /**< The length of `events`. */
    const berth_event *const *events; /**< In the order in which they ended. */
    int64_t dropped_events;           /**< Those after the first 200,000. */
} berth_ledger;

/** Waits for queued work and copies all that was recorded since the last reset. Of programs that no
 * longer exist, only the newest 32, or 4,096 rows if those are more, are sure to be kept, and
 * likewise the newest 4,096 tensors' transfers; the totals count all. Nothing is forgotten while
 * there is a trace. */
BERTH_API berth_status berth_ledger_create(berth_context *context, berth_ledger **result);

/** Releases the copy and all its strings. */
BERTH_API void berth_ledger_destroy(berth_ledger *copy);

/** Starts or stops recording events. While it does, the host waits for each submission, and each
 * program's first 16 runs are timed op by op, so small steps on a GPU are somewhat slower. */
BERTH_API berth_status berth_context_set_tracing(berth_context *context, bool tracing);

/** Waits for queued work and starts the context's records afresh. */
BERTH_API berth_status berth_context_reset_ledger(berth_context *context);

BERTH_END_DECLARATIONS

#endif
