/* One op with made-up operands on a device, where its kernels can be compared and timed. All this
 * is work for a rehearsal's ledger. */
#ifndef BERTH_CORE_AUTO_AUTOTUNE_TESTBED_H
#define BERTH_CORE_AUTO_AUTOTUNE_TESTBED_H

#include "core/device/context.h"

typedef struct {
    device *device;
    const operation *op; /* Its operands are floats, it updates none, and it has one result. */
    memory_block *inputs[MAX_INPUTS];
    memory_block *output;
    float *expected; /* The default kernel's result. */
    float *actual;
} testbed;

/* One of the op's kernels, ready to run there. All zeros is none. */
typedef struct {
    int candidate;
    kernel_choice kernel;
    memory_block *scratch;
    void *segment;
    double seconds; /* Of one run, as last seen. */
} contender;

/* Call bt_testbed_close() whether or not this succeeds, and after closing its contenders. */
berth_status bt_testbed_open(testbed *self, device *place, const operation *op);
void bt_testbed_close(testbed *self);

/* Compiles a candidate and runs it once. The default, 0, must be the first. `error` is the distance
 * of its result from the default's, relative to that, and is NaN if either is not finite. Call
 * bt_contender_close() whether or not this succeeds. */
berth_status bt_contender_open(const testbed *bed, int candidate, contender *self, double *error);
void bt_contender_close(const testbed *bed, contender *self);

/* Times a few milliseconds of runs, or one that is longer. */
berth_status bt_contender_time(const testbed *bed, contender *self);

#endif
