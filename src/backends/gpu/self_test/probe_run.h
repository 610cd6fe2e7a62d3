/* One probe, with made-up operands, on a device. */
#ifndef BERTH_BACKENDS_GPU_SELF_TEST_PROBE_RUN_H
#define BERTH_BACKENDS_GPU_SELF_TEST_PROBE_RUN_H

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
} probe_run;

/* Builds the graph and binds its ops. Call bt_probe_run_close() whether or not this succeeds. */
berth_status bt_probe_run_open(probe_run *self, device *subject, const gpu_probe *probe);
void bt_probe_run_close(probe_run *self);

/* Compiles what has not been compiled. A failure leaves the device usable. */
berth_status bt_probe_run_compile(probe_run *self);

/* Runs it, and holds each op's results against the reference's. */
berth_status bt_probe_run_check(probe_run *self, bool *is_right);

#endif
