/* A small, smooth model with dropout, for tests that compare two ways of training it. */
#ifndef BERTH_TESTS_SUPPORT_LEARNER_H
#define BERTH_TESTS_SUPPORT_LEARNER_H

#include "support/samples.h"
#include "support/support.h"

enum { LEARNER_INPUTS = 36, LEARNER_OUTPUTS = 3 };

/* It is compiled with `optimizer`, mean squared error and its root. */
berth_model *make_learner(berth_context *context, const char *device_name, bool normalizes,
                          berth_config *optimizer);

/* An MLP with dropout, or a CNN with synchronized BatchNormalization, for the same data and SGD. */
berth_model *make_smooth_model(berth_context *context, const char *device_name, bool is_cnn,
                               uint64_t seed);

/* A stateful GRU for the same data, whose states are reset after the second epoch. */
berth_model *make_stateful_learner(berth_context *context, const char *device_name, int64_t batch);

/* The callback that does so, which a file does not keep. */
void add_reset(berth_model *model);

static inline samples make_lessons(berth_context *context, int64_t rows) {
    return make_table(context, rows, LEARNER_INPUTS, LEARNER_OUTPUTS);
}

/* The largest relative error of any weight. */
double weights_apart(berth_model *model, berth_model *expected);

/* The same for any score of the two models' last epochs. */
double scores_apart(const berth_model *model, const berth_model *expected);

#endif
