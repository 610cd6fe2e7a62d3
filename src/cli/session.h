/* A context and a model, set up from the flags that every command with a MODEL takes. */
#ifndef BERTH_CLI_SESSION_H
#define BERTH_CLI_SESSION_H

#include <math.h>

#include "cli/common/flags.h"
#include "cli/common/workloads.h"

typedef struct {
    word_list arguments;
    char *device;
    word_list places;
    int64_t batch_size; /* The workload's own once the session is open, unless a flag gave one. */
    int64_t threads;
    char *optimizer;
    double learning_rate; /* NaN keeps the optimizer's own. */
    char *loss;
    char *metrics;
    bool deterministic;
    bool json;
    bool quiet;

    berth_context *context;
    berth_model *model;
} session;

#define SESSION_DEFAULTS \
    { .learning_rate = NAN }

#define SESSION_FLAGS(self) \
    {"--device", "NAME", "auto (default), cpu, gpu, vulkan, opencl, or one such as vulkan:1", \
     .text = &(self)->device}, \
        {"--place", "LAYER=DEVICE", "run one layer on another device; may repeat", \
         .words = &(self)->places}, \
        {"--batch-size", "N", "samples in a step (default: the model's own)", \
         .count = &(self)->batch_size}, \
        {"--optimizer", "NAME", "adam or sgd, in place of the model's own", \
         .text = &(self)->optimizer}, \
        {"--learning-rate", "X", "in place of the optimizer's own", \
         .number = &(self)->learning_rate}, \
        {"--loss", "NAME", "sparse_categorical_crossentropy or mse", .text = &(self)->loss}, \
        {"--metrics", "LIST", "accuracy, rmse or none, with commas between", \
         .text = &(self)->metrics}, \
        {"--deterministic", NULL, "make no choice by timing", .on = &(self)->deterministic}, \
        THREADS_FLAG(&(self)->threads), JSON_FLAG(&(self)->json), QUIET_FLAG(&(self)->quiet)

/* Call close_session() whether or not it succeeds. */
outcome open_session(session *self);
void close_session(session *self);

#endif
