/* One op with made-up operands on a device, where its kernels can be compared and timed. All this
 * is work for a scratch profile. */
#ifndef BERTH_CORE_AUTO_AUTOTUNE_TESTBED_H
#define BERTH_CORE_AUTO_AUTOTUNE_TESTBED_H

#include "core/measure/timer.h"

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
    device *device;
    int number;
    kernel_choice kernel;
    memory_block *scratch;
    void *segment;
    double seconds; /* Of one run, or 0 until it is timed. */
} kernel_candidate;

/* Call bt_testbed_close() whether or not this succeeds, and after closing its candidates. */
berth_status bt_testbed_open(testbed *self, device *place, const operation *op);
void bt_testbed_close(testbed *self);

/* Compiles a candidate and runs it once. The default, 0, must be the first. `error` is the distance
 * of its result from the default's, relative to that, and is NaN if either is not finite. Call
 * bt_kernel_candidate_close() whether or not this succeeds. */
berth_status bt_kernel_candidate_open(const testbed *bed, int candidate, kernel_candidate *self,
                                      double *error);
void bt_kernel_candidate_close(kernel_candidate *self);

/* Adds a window of a few milliseconds, or of one run that is longer, to `times`. The candidate
 * keeps the least of them, since other work on the machine only ever adds to a time. */
berth_status bt_kernel_candidate_time(kernel_candidate *self, time_samples *times);

#endif
