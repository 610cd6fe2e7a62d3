/* One case, built with its data and ready to run on any device. */
#ifndef BERTH_TESTS_CONFORMANCE_TRIAL_H
#define BERTH_TESTS_CONFORMANCE_TRIAL_H

#include "conformance/cases.h"

enum { MAX_OBSERVED = MAX_OUTPUTS + 2 * MAX_INPUTS };

typedef struct {
    const test_case *spec;
    berth_graph *graph;
    berth_tensor *inputs[MAX_INPUTS + 1]; /* Variables, so that updates can be cases too. */
    void *input_data[MAX_INPUTS];
    berth_tensor *results[MAX_OUTPUTS + 1];
    float *seed_data[MAX_OUTPUTS];        /* The gradient that is fed back into each result. */
    berth_tensor *gradients[MAX_INPUTS];  /* NULL for an input that has none. */
    berth_tensor *observed[MAX_OBSERVED]; /* All of the above tensors. */
    size_t observed_count;
    bool may_decline; /* Whether an op may fall back from the device. */
} trial;

void open_trial(trial *self, berth_context *context, const test_case *spec);
void close_trial(trial *self);

/* Whether it is small enough for a simulator. */
bool is_small_trial(const trial *self);

#endif
