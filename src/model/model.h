/* A model's state, which the files of this folder share. */
#ifndef BERTH_MODEL_MODEL_H
#define BERTH_MODEL_MODEL_H

#include "berth/optimizer.h"
#include "model/layer.h"
#include "model/objective.h"
#include "model/step.h"

/* The loss and the metrics are read back with one wait. */
enum { MAX_SCORES = MAX_READ_TOGETHER };

/* A full and a short batch, each for predicting and for training. */
enum { CACHED_STEPS = 4 };

/* The loss or a metric. */
typedef struct {
    berth_config *config;
    const char *name;
    const char *validation_name;
    berth_variable *total; /* Its sum over the samples since it was last cleared. */
} model_score;

/* Room for a model's scores on a training and a validation set. */
typedef struct {
    berth_scores view;
    const char *names[2 * MAX_SCORES];
    double values[2 * MAX_SCORES];
} score_sheet;

/* The setting-up calls that can fail. Each keeps its latest outcome, for the call that runs. */
typedef enum {
    SETUP_LAYERS,
    SETUP_COMPILE,
    SETUP_SCALE,
    SETUP_DEVICE,
    SETUP_PIN,
    SETUP_COUNT
} setup_call;

struct berth_model {
    berth_context *context;
    region memory;
    bt_error mistakes[SETUP_COUNT];
    short_text failed_pin; /* The layer that the mistake in SETUP_PIN is about. */
    berth_shape input_shape;
    LIST(model_layer) layers;
    bool initialized; /* Whether the weights have their first values. */

    uint64_t seed;
    double input_scale;
    bool has_input_scale;
    bool warned_of_bytes;
    char *device;

    berth_optimizer *optimizer;
    LIST(model_score) scores; /* The loss, then the metrics. */

    berth_variable *step_counter; /* Training steps, for dropout. */
    int32_t epochs_begun;         /* Over all fits, so that each epoch has its own order. */
    bool fitting;

    step cached_steps[CACHED_STEPS]; /* Those that take arrays, most recently used first. */
    score_sheet latest_scores;
    struct fit_record *history;
    region summary_memory;
};

/* Fails if the model is NULL, if setting it up failed or if, given `needs_compile`, it has no loss.
 */
berth_status bt_model_check(berth_model *model, bool needs_compile);

/* Fails if the model is NULL, or is in the middle of a fit whose callback is calling. */
berth_status bt_model_check_idle(const berth_model *model);

/* Keeps the outcome of a setting-up call, drops the programs that it outdates, and returns it. */
berth_status bt_model_record(berth_model *model, setup_call call, berth_status status);

/* Drops the cached programs, because a setting that they were built with has changed. */
void bt_model_drop_steps(berth_model *model);

/* Gives the weights their first values, unless they have them. */
berth_status bt_model_initialize(berth_model *model);

model_layer *bt_model_find_layer(const berth_model *model, const char *name);

/* compile.c */
void bt_model_uncompile(berth_model *model);
berth_shape bt_model_target_shape(const berth_model *model);
void bt_model_clear_scores(berth_model *model);

/* Reads the totals into a sheet as means over `samples`. Validation scores follow the others. */
berth_status bt_model_read_scores(berth_model *model, int64_t samples, bool validation,
                                  score_sheet *sheet);

/* fit.c */
void bt_model_drop_history(berth_model *model);

berth_status bt_check_batch_size(const berth_model *model, int64_t batch_size);

#endif
