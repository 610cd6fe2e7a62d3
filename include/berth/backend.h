/** @file
 * Backends from outside: running ops on devices that Berth does not know.
 *
 * Such a device is named, calibrated, chosen and recorded like any other. Berth plans its memory
 * and makes every copy, and the backend may decline any op. docs/backends.md has a walk-through.
 *
 * - **Threads.** The functions are called on the thread that calls Berth, one at a time for each
 *   context. They must not use the context, except to give it a failure or a warning.
 * - **Errors.** A function that fails gives the cause to berth_context_fail(). One that makes
 *   something sets its result as soon as there is anything to release, and Berth destroys that even
 *   if the call fails. Berth checks every argument.
 * - **Order.** A device has one queue. Copies and submissions take effect in the order of the
 * calls, and each has the next ticket, from 1. Berth destroys nothing that queued work uses.
 * - **Loss.** A failure in `copy`, `submit`, `wait` or `read_timings` loses the device. Berth then
 * calls `wait` once more, for the last ticket. However that ends, host memory must not be touched
 * again.
 * - **Strings.** One that a function gives Berth must last until the backend is next called.
 */
#ifndef BERTH_BACKEND_H
#define BERTH_BACKEND_H

#include "berth/node.h"

/** The most tickets of a device that Berth has issued and not yet waited for. */
#define BERTH_MAX_TICKETS 64

/** Every tensor's offset in its buffer is a multiple of this. */
#define BERTH_TENSOR_ALIGNMENT 256

BERTH_BEGIN_DECLARATIONS

/** What a backend says of a device. Berth makes it. */
typedef struct berth_device_description {
    /** By default BERTH_DEVICE_SOFTWARE, which "auto" passes over. "gpu" never takes an
     * accelerator. BERTH_DEVICE_CPU is for Berth's own. */
    berth_device_kind kind;
    const char *name;      /**< The maker's name for it; by default the backend's. */
    const char *driver;    /**< With a version: what Berth has measured is cached under it. */
    const char *card;      /**< As in berth_device_info, so that no card is paired with itself. */
    uint64_t memory_bytes; /**< Its memory in all; by default 0, for not known. */
    int64_t max_buffer_bytes; /**< The largest buffer that it can make; by default any. */
    bool device_timestamps;   /**< Whether its timings come from its own clock; by default false. */
} berth_device_description;

/** A part of a buffer. The buffer reaches to the end of the span's last 4-byte word. This struct
 * never grows. */
typedef struct berth_span {
    void *buffer;   /**< From `create_buffer`; or NULL if `bytes` is 0. */
    int64_t offset; /**< In bytes. */
    int64_t bytes;  /**< The length. */
} berth_span;

/** What a copy does. */
typedef enum berth_copy_kind {
    BERTH_COPY_TO_DEVICE = 1, /**< From the host to the span. */
    BERTH_COPY_TO_HOST = 2,   /**< From the span to the host. */
    BERTH_COPY_ZEROS = 3      /**< Clears the span, to the end of its last 4-byte word. */
} berth_copy_kind;

/** How a device would run an op. Berth makes it. */
typedef struct berth_kernel {
    const char *name;      /**< For the ledger; by default the op's. */
    int64_t scratch_bytes; /**< Memory that it needs while it runs; by default 0. */
    int64_t dispatches;    /**< The launches in one run; by default 1. */
} berth_kernel;

/** An op and its memory, where each tensor is dense, with its last axis contiguous. */
typedef struct berth_bound_node {
    const berth_node *node;    /**< One that `choose_kernel` accepted. */
    const berth_span *inputs;  /**< One for each of the node's. */
    const berth_span *outputs; /**< The same. No output overlaps an input. */
    berth_span scratch;        /**< As much as the kernel asked for, with undefined contents. */
} berth_bound_node;

/** A backend's functions. Only `release` may be NULL. Later versions add only optional ones, and
 * this struct grows whenever one that a backend fills in does, so its size tells what Berth has. */
typedef struct berth_backend {
    size_t size; /**< Set by berth_backend_defaults(). */
    /** Up to 15 lower-case letters, digits and underscores. Its devices are "name:0" and so on.
     * Only auto, cpu, gpu, host, opencl, ranks, reference and vulkan are taken: if a later Berth
     * has a use for the name, this backend keeps it. */
    const char *name;
    void *user; /**< Passed to the next four, and to `release`. */

    /** Loads the driver, and counts its devices. It is called once, when one is first wanted. If it
     * fails, the message is listed as the reason why the backend has no device. */
    berth_status (*count_devices)(void *user, berth_context *context, size_t *count);

    /** Describes one of those, by changing the fields that it knows. */
    void (*describe)(void *user, size_t index, berth_device_description *description);

    /** The bytes that a device, open or not, could give now; or -1 if that is not known. */
    int64_t (*free_bytes)(void *user, size_t index);

    /** Opens a device, and sets `device` to anything but NULL. */
    berth_status (*open)(void *user, berth_context *context, size_t index, void **device);

    /** Closes it. Its buffers and segments are destroyed by then. */
    void (*close)(void *device);

    /** Makes a buffer with undefined contents, or fails with BERTH_ERROR_MEMORY. */
    berth_status (*create_buffer)(void *device, berth_context *context, int64_t bytes,
                                  void **buffer);

    /** Releases a buffer. */
    void (*destroy_buffer)(void *device, void *buffer);

    /** Queues a copy. `host` stays valid until the ticket has been waited for. */
    berth_status (*copy)(void *device, berth_context *context, berth_copy_kind kind,
                         berth_span span, void *host, uint64_t ticket);

    /** Accepts an op, and may change `kernel`; or declines it with BERTH_ERROR_UNSUPPORTED, and
     * says why. It is asked often, so it compiles nothing, and it always gives the same answer. */
    berth_status (*choose_kernel)(void *device, berth_context *context, const berth_node *node,
                                  berth_kernel *kernel);

    /** Compiles and records a run of ops, each of which may read what those before it wrote. */
    berth_status (*create_segment)(void *device, berth_context *context,
                                   const berth_bound_node *const *nodes, size_t count,
                                   void **segment);

    /** Releases a segment. */
    void (*destroy_segment)(void *device, void *segment);

    /** Queues a segment `repeats` times. If it is `timed` that is once, and each op's time is
     * wanted. If it or `copy` fails, nothing must have been queued. */
    berth_status (*submit)(void *device, berth_context *context, void *segment, int64_t repeats,
                           bool timed, uint64_t ticket);

    /** Waits for a ticket, and so for all before it, and sets `done` if it was reached. `seconds`
     * is the longest to wait, and may be 0 or infinite. */
    berth_status (*wait)(void *device, berth_context *context, uint64_t ticket, double seconds,
                         bool *done);

    /** Gives each op's time in the segment's last timed submission, which has been waited for. */
    berth_status (*read_timings)(void *device, berth_context *context, void *segment,
                                 double *seconds);

    /** Called after the context's devices have closed, or if the backend could not be added;
     * but not if `size` is wrong, since nothing of the struct is then read. */
    void (*release)(void *user);
} berth_backend;

/** berth_backend_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_backend_init(berth_backend *backend, size_t size);

/** A backend with no functions. */
static inline berth_backend berth_backend_defaults(void) {
    berth_backend backend;
    berth_backend_init(&backend, sizeof backend);
    return backend;
}

/** Adds a copy of a backend to a context, which takes up to 8. Programs that were already compiled
 * stay where they are. */
BERTH_API berth_status berth_context_add_backend(berth_context *context,
                                                 const berth_backend *outside);

BERTH_END_DECLARATIONS

#endif
