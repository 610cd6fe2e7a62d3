/* The small graphs that a calibration times. Their operands are variables of zeros. */
#ifndef BERTH_CORE_MEASURE_PROBES_H
#define BERTH_CORE_MEASURE_PROBES_H

#include "core/graph/graph.h"

enum { MAX_PROBE_OUTPUTS = 4 };

typedef struct {
    berth_graph *graph;
    berth_tensor *outputs[MAX_PROBE_OUTPUTS];
    size_t output_count;
} probe;

/* How large to make probes, so that a device takes a few milliseconds over each. */
typedef struct {
    double flops;    /* For one product. */
    double elements; /* For one loop. */
} probe_scale;

/* Adds the ops of one of the probes, in turn, or returns false after the last. Together they run
 * each common kind of op at several sizes. */
bool bt_probe_ops(probe *self, size_t index, probe_scale scale);

/* A product of two square matrices. */
void bt_probe_square(probe *self, int64_t side);

/* An op that reads and writes `bytes` of memory, with hardly any arithmetic. */
void bt_probe_memory(probe *self, double bytes);

/* So many ops on one number, each of which needs the one before. */
void bt_probe_chain(probe *self, int length);

#endif
