/* Made-up data that a built-in model can learn from. */
#ifndef BERTH_TESTS_SUPPORT_SAMPLES_H
#define BERTH_TESTS_SUPPORT_SAMPLES_H

#include "berth/berth.h"

typedef struct {
    berth_array x;
    berth_array y;
    berth_dataset *dataset;
} samples;

/* Noisy 28x28 byte images, each with a bright band whose place is its class. */
samples make_images(berth_context *context, int64_t rows);

/* Rows of floats, whose targets are smooth functions of them. */
samples make_table(berth_context *context, int64_t rows, int64_t inputs, int64_t outputs);

void free_samples(samples *self);

#endif
