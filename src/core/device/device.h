/* A device as the core sees it: its memory, and its queue. Every buffer, copy and ticket goes
 * through here, which is what makes the ledger complete. Those who choose kernels and record
 * segments call the backend themselves. */
#ifndef BERTH_CORE_DEVICE_DEVICE_H
#define BERTH_CORE_DEVICE_DEVICE_H

#include "core/device/backend.h"

typedef struct memory_block memory_block;
typedef struct segment segment;

typedef struct device {
    berth_context *context;
    const backend *backend;
    size_t backend_index;
    int index;
    berth_device_info info;
    struct cost_model *costs; /* NULL until it is calibrated, or found in the cache. */
    LIST(struct tuned_choice) choices;

    uint64_t card;      /* For a device that takes a self-test, a hash of its UUID; */
    uint64_t compiler;  /* and see bt_enumeration_add_gpu(). */
    const char *quirks; /* Its workarounds before that test. */
    bool is_tested;
    bool was_passed_over; /* Whether the log has said that it is refused. */
    self_test_verdict verdict;

    void *handle; /* NULL until it is opened. */
    double open_seconds;
    device_capabilities capabilities;
    int64_t held_bytes;    /* In all its blocks. */
    int64_t refused_bytes; /* Of the latest that its driver had no memory for, or 0. */
    ticket submitted;
    ticket completed;
    segment *sampled;         /* Those with timings to read after the next wait. */
    memory_block *workspaces; /* Blocks for temporaries, which all its programs share. */
    bt_error lost;            /* A driver may report success after a failure, so it is kept. */
} device;

/* Tells a device, its driver and its number of threads from any other. */
uint64_t bt_device_identity(const device *self);

/* The first time for a GPU and its driver, this runs the self-test too. */
berth_status bt_device_open(device *self);

/* The same with no regard to the self-test, for that to use. */
berth_status bt_device_open_untested(device *self);

void bt_device_close(device *self);

/* One buffer on a device, shared by counting. */
struct memory_block {
    device *device;
    void *buffer;
    int64_t bytes;
    int references;
    memory_block *next_workspace;
    bool is_counted; /* While workspaces are matched with arenas: whether it has one. */
};

berth_status bt_block_create(device *owner, int64_t bytes, memory_block **block);

/* A block for temporaries. Runs on one device never overlap, so it is one that another program
 * already uses if there is one that is large enough and is not among the caller's `taken`. */
berth_status bt_block_workspace(device *owner, int64_t bytes, memory_block *const *taken,
                                size_t taken_count, memory_block **block);

/* The smallest workspace that holds so many bytes and is not yet counted, or NULL. */
memory_block *bt_block_find_workspace(const device *owner, int64_t bytes);

void bt_block_release(memory_block *block);

/* Waits for all queued work. The ledger counts a host wait if there was any. */
berth_status bt_device_wait(device *self);

/* Waits before something is destroyed, when a failure can only be left for the next call. */
void bt_device_settle(device *self);

/* The same for all of a context's. */
void bt_devices_settle(berth_context *context);

/* Queues the clearing of a span. */
berth_status bt_device_clear(device *self, buffer_span span);

/* One end of a transfer: a span on a device or, if `device` is NULL, host memory. */
typedef struct {
    device *device;
    buffer_span span;
} endpoint;

static inline endpoint host_endpoint(const void *data, int64_t bytes) {
    return (endpoint){NULL, {(void *)data, 0, bytes}};
}

typedef struct {
    endpoint from;
    endpoint to;
    size_t row;   /* In the ledger. */
    void *bounce; /* Host memory to pass through, if bt_transfer_needs_bounce(). */
} transfer;

/* Whether neither end can be reached through a host address. */
bool bt_transfer_needs_bounce(const transfer *move);

/* Sets the ledger row for a transfer of the named tensor whose ends are set. */
berth_status bt_transfer_register(berth_context *context, const char *tensor, transfer *move);

/* Moves the data after all queued work, waits for it and records it. Neighbours in the list that
 * share both ends share one wait. */
berth_status bt_transfer_run(berth_context *context, const transfer *moves, size_t count);

/* Only queues the copy between the host and the end that is a device, and records nothing. */
berth_status bt_transfer_issue(const transfer *move, copy_direction direction);

/* The end of some work in a device's queue. All zeros is work that has ended. */
typedef struct {
    device *device;
    ticket number;
} queue_mark;

/* Waits for that work alone, and zeroes the mark. The ledger counts a host wait if there was any.
 */
berth_status bt_mark_wait(queue_mark *mark);

/* What a series of uploads has taken. It begins as zeros. */
typedef struct {
    int64_t count;
    double timed_bytes;
    double timed_seconds;
} upload_meter;

/* Queues an upload, whose source must last until `mark` has been waited for. As with ops, only ever
 * fewer of a series are waited for and timed. The ledger has the others at their rate. */
berth_status bt_transfer_queue(berth_context *context, const transfer *move, upload_meter *meter,
                               queue_mark *mark);

/* A run of ops that is recorded on one device. */
struct segment {
    device *device;
    void *handle;
    size_t op_count;
    size_t first_row; /* In the ledger. The other ops' rows follow it. */
    double *seconds;  /* Room for each op's time. */
    int64_t dispatches;

    int64_t runs;
    int64_t next_sample; /* The run to time next. */
    int64_t generation;  /* The ledger's, at the last run. */
    bool awaiting_timings;
    bool timed_first_run;
    double run_seconds; /* By the last sample, or 0. */
    segment *next_sampled;

    bool overlaps; /* Whether other devices work meanwhile, so that a trace must not wait for it. */
    bool is_tracing; /* Then, whether a run is still to be recorded; and when that began. */
    double trace_start;
};

/* Queues `steps` runs, timing a few. */
berth_status bt_segment_run(segment *self, int64_t steps);

/* Records the run that `is_tracing`, which has just been seen to end. */
berth_status bt_segment_end_trace(segment *self);

/* Hands the device's finished samples to the ledger. Its queue is empty. */
berth_status bt_segment_collect(device *owner);

/* For the files that share the queue. The first gives the ticket for the next call to the
 * backend, waiting if too many are in flight. The second takes that call's status. */
berth_status bt_device_next_ticket(device *self, ticket *number);
berth_status bt_device_issued(device *self, berth_status status);

/* Waits for a ticket without counting a host wait. */
berth_status bt_device_reach(device *self, ticket number);

/* The same for up to `timeout` seconds. `completed` tells whether it was reached. */
berth_status bt_device_poll(device *self, ticket number, double timeout);

#endif
