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
    const char *name;    /**< Unique in its program, such as "dense/matmul". */
    const char *layer;   /**< The layer that it belongs to, or "". */
    const char *op;      /**< What it computes, such as "matmul". */
    const char *device;  /**< Where it ran, such as "vulkan:0". */
    const char *reason;  /**< Why it ran there. */
    const char *kernel;  /**< The code that the backend chose. */
    const char *clock;   /**< "device timestamps" or "host clock". */
    int64_t program_id;  /**< Tells programs apart. Only those alike in every op share one. */
    double flops;        /**< Arithmetic in one run. */
    double bytes;        /**< Device memory read and written in one run. */
    int64_t runs;
    /** How many runs were timed. A first run counts only until there is a second. */
    int64_t samples;
    double seconds; /**< The mean time of the sampled runs, or 0 if there are none. */
} berth_op_record;

/** All the copies of one tensor from one place to another. */
typedef struct berth_transfer_record {
    const char *tensor;
    const char *from; /**< A device, or "host" for the application's memory. */
    const char *to;
    int64_t count;
    uint64_t bytes; /**< In all. */
    double seconds; /**< In all, by the host's clock, apart from waiting for earlier work. */
} berth_transfer_record;

/** A copy of a context's ledger. */
typedef struct berth_ledger {
    size_t op_count;
    const berth_op_record *const *ops; /**< Each program's ops, in the order in which they run. */
    size_t transfer_count;
    const berth_transfer_record *const *transfers;
    int64_t dispatches; /**< Kernels launched. */
    /** Times that the host stopped for a device. A copy is one, however large. */
    int64_t host_waits;
    uint64_t transfer_bytes;    /**< The sum over `transfers`. */
    uint64_t peak_memory_bytes; /**< The most that Berth held at once, over all devices. */
} berth_ledger;

/** Waits for queued work and copies all that was recorded since the last reset. */
BERTH_API berth_status berth_ledger_create(berth_context *context, berth_ledger **result);

/** Releases the copy and all its strings. */
BERTH_API void berth_ledger_destroy(berth_ledger *copy);

/** Waits for queued work and starts the context's records afresh. */
BERTH_API berth_status berth_ledger_reset(berth_context *context);

BERTH_END_DECLARATIONS

#endif
