/* A context and a model, set up from the flags that every command with a MODEL takes. */
#ifndef BERTH_CLI_MODEL_SESSION_H
#define BERTH_CLI_MODEL_SESSION_H

#include <math.h>

#include "cli/common/flags.h"
#include "cli/common/workloads.h"
#include "cli/model/sized.h"

/* What a command does with its model, and so which of a file's training settings it needs. */
typedef enum {
    USE_PREDICT,
    USE_EVALUATE,
    USE_TRAIN,
    USE_DESCRIBE /* As it would train if it can, or else as it would predict. */
} model_use;

typedef struct {
    word_list arguments;
    char *weights;
    char *device;
    word_list places;
    int64_t batch_size; /* The model's own once it is open, unless a flag gave one. */
    int64_t threads;
    char *optimizer;
    double learning_rate; /* NaN keeps the optimizer's own. */
    char *loss;
    bool from_logits;
    bool no_from_logits;
    char *metrics;
    word_list input_shape_texts;
    double tuning_seconds; /* NaN keeps the default. */
    uint64_t memory_limit;
    bool untrained;
    bool allow_fallback;
    bool deterministic;
    bool json;
    bool quiet;

    const char *resumed; /* The checkpoint that takes the model's place, or NULL. */
    berth_context *context;
    berth_model *model;
    const workload *built_in; /* NULL for a file, and for those that are: */
    sized_kind sized;
    data_outline outline; /* For them. */
    /* For sizes that a file leaves open: from the flag, or else from the data. */
    berth_shape input_shapes[MAX_WORDS];
    size_t input_shape_count;
    word_list input_shape_names; /* Empty if the shapes are in order. */
} session;

#define SESSION_DEFAULTS \
    { .learning_rate = NAN, .tuning_seconds = NAN }

#define MODEL_HELP \
    "MODEL is a .keras file or folder, a .h5 file, Keras's to_json() output, or a built-in " \
    "model:\n" \
    "mlp or cnn, which take their sizes from the data; or one of the benchmark's, which are\n" \
    "mlp-small, tabular, cnn-small, mlp-deep, mlp-wide, cnn-medium, squeezenet, vgg13, vgg19,\n" \
    "resnet50, lstm-small or transformer-small."

// clang-format off
/* Those of a command whose job is to choose by timing. */
#define TIMED_SESSION_FLAGS(self) \
    {"--weights", "FILE", "the model's weights: a .weights.h5, .h5 or .keras file", \
     .text = &(self)->weights}, \
    {"--device", "NAME", "auto (default), cpu, gpu, vulkan, opencl:1, or several joined by +", \
     .text = &(self)->device}, \
    {"--place", "LAYER=DEVICE", "run one layer on another device; may repeat", \
     .words = &(self)->places}, \
    {"--allow-fallback", NULL, "run an op that the named device declines on another", \
     .on = &(self)->allow_fallback}, \
    {"--batch-size", "N", "samples in a step (default: a built-in model's own, or 32)", \
     .count = &(self)->batch_size}, \
    {"--input-shape", "AxBxC", "one sample's, if the model leaves it open; or NAME=AxBxC", \
     .words = &(self)->input_shape_texts}, \
    MEMORY_LIMIT_FLAG(&(self)->memory_limit), \
    THREADS_FLAG(&(self)->threads), JSON_FLAG(&(self)->json), QUIET_FLAG(&(self)->quiet)

#define SESSION_FLAGS(self) \
    {"--deterministic", NULL, "make no choice by timing", .on = &(self)->deterministic}, \
    TIMED_SESSION_FLAGS(self)

#define UNTRAINED_FLAG(self) \
    {"--untrained", NULL, "allow random weights where the model has none", .on = &(self)->untrained}

#define TUNE_LIMIT_FLAG(self) \
    {"--tune-limit", "N", "the most seconds to search a GPU before a long job (default: 20)", \
     .number = &(self)->tuning_seconds}

#define SCORE_FLAGS(self) \
    {"--loss", "NAME", "such as mse, in place of the model's own; or a list, one an output", \
     .text = &(self)->loss}, \
    {"--from-logits", NULL, "that loss takes logits (default if no softmax or sigmoid)", \
     .on = &(self)->from_logits}, \
    {"--no-from-logits", NULL, "it takes probabilities, however the model ends", \
     .on = &(self)->no_from_logits}, \
    {"--metrics", "LIST", "such as accuracy,mae or none, in place of the model's own", \
     .text = &(self)->metrics}

#define TRAINING_FLAGS(self) \
    {"--optimizer", "NAME", "a Keras optimizer such as sgd, adam or rmsprop, started afresh", \
     .text = &(self)->optimizer}, \
    {"--learning-rate", "X", "in place of the optimizer's own", .number = &(self)->learning_rate}, \
    SCORE_FLAGS(self)
// clang-format on

/* Whether MODEL names a file, and not a built-in model. */
static inline bool names_file(const session *self) {
    return self->built_in == NULL && self->sized == NOT_SIZED;
}

/* Checks the arguments and makes the context. Call close_session() whether or not it succeeds. */
outcome open_session(session *self);

/* Builds or loads the model, compiles it and places it. */
outcome open_model(session *self, model_use use);

/* The same, but it leaves the model NULL if it is to be sized from data, or if its file leaves
 * sizes open that no flag has settled. */
outcome open_model_if_sized(session *self, model_use use);

/* Makes the model that the same command would begin with if it did not resume. */
outcome make_fresh_model(const session *self, berth_model **model);

void close_session(session *self);

/* Prints "warning: ..." to standard error, unless the session is quiet. */
PRINTF_LIKE(2) void warn(const session *self, const char *format, ...);

/* load.c */

/* Loads the file, with those of its training settings that `use` needs. With `may_wait` it is no
 * failure that the file leaves sizes open. */
outcome load_model(session *self, model_use use, bool may_wait);

/* Gives a built-in model the file of --weights. */
outcome load_weights(session *self);

/* As check(), with the flags that do the same in place of the library's options. */
outcome check_in_flags(berth_context *context, berth_status status);

/* Whether the fit that is resumed sets its own learning rate. */
bool resumes_own_rate(const session *self);

/* training_flags.c: sets the optimizer, losses and metrics that flags or a built-in model give. */
outcome apply_training_flags(session *self, model_use use);

#endif
