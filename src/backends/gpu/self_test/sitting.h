/* One probe, with made-up operands, on a device. */
#ifndef BERTH_BACKENDS_GPU_SELF_TEST_SITTING_H
#define BERTH_BACKENDS_GPU_SELF_TEST_SITTING_H

#include "backends/gpu/self_test/probes.h"
#include "core/device/context.h"

typedef struct {
    device *subject;
    gpu_probe probe;
    berth_graph *graph;
    region memory;
    bound_operation *ops; /* One for each node. */
    void *buffer;         /* It holds every tensor, and then each op's scratch memory. */
    int64_t tensor_bytes;
    char *before; /* The tensors on the host. */
    char *after;
    void *segment;
} sitting;

/* Builds the graph and binds its ops. Call bt_sitting_close() whether or not this succeeds. */
berth_status bt_sitting_open(sitting *self, device *subject, const gpu_probe *probe);
void bt_sitting_close(sitting *self);

/* Compiles what has not been compiled. A failure leaves the device usable. */
berth_status bt_sitting_compile(sitting *self);

/* Runs it, and holds each op's results against the reference's. */
berth_status bt_sitting_run(sitting *self, bool *is_right);

#endif
