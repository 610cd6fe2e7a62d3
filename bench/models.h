/* The model that a word of the command line names: a built-in one, or a Keras file. */
#ifndef BERTH_BENCH_MODELS_H
#define BERTH_BENCH_MODELS_H

#include "bench.h"
#include "cli/common/workloads.h"

/* Builds or loads a model, ready to train or, with --predict, with no loss. The caller destroys
 * `*model` whether or not it succeeds. */
outcome open_named_model(const bench_settings *settings, berth_context *context, const char *name,
                         berth_model **model);

/* With --tune, searches for the kernels of a model that has its device. */
outcome tune_if_asked(const bench_settings *settings, berth_context *context, berth_model *model,
                      int64_t batch_size);

#endif
