/* The questions of the self-test: small graphs that together reach every kernel and tile. */
#ifndef BERTH_BACKENDS_GPU_SELF_TEST_PROBES_H
#define BERTH_BACKENDS_GPU_SELF_TEST_PROBES_H

#include "backends/gpu/dispatch.h"
#include "core/graph/graph.h"

/* A probe's inputs may hold any positive floats, and any integers below this. */
enum { PROBE_INTEGERS = 5 };

typedef struct {
    short_text name; /* Of what it tests, such as "the tile gemm 64x64". */
    void (*build)(berth_graph *graph);
    gpu_limits limits; /* The device's, changed so that they lead to those kernels. */
    uint32_t remedy;   /* The workaround that does without them, or 0 if none is left. */
} gpu_probe;

/* Those that test what others depend on come first. */
size_t bt_gpu_probe_count(void);
gpu_probe bt_gpu_probe(const gpu_limits *limits, size_t index);

#endif
