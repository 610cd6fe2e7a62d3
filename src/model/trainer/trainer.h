/* A model's trainer: what compiling gives it, and what its fits leave behind. */
#ifndef BERTH_MODEL_TRAINER_TRAINER_H
#define BERTH_MODEL_TRAINER_TRAINER_H

#include "berth/callbacks.h"
#include "model/network/settings.h"
#include "model/network/sizes.h"
#include "model/network/weights.h"
#include "model/trainer/fit_record.h"
#include "model/trainer/program_cache.h"
#include "model/trainer/rank_group.h"
#include "model/trainer/results.h"
#include "model/trainer/scores.h"

/* Every model is the first member of one of these. */
typedef struct {
    berth_model network;

    berth_optimizer *optimizer;
    score_set scores;
    rank_group ranks;
    LIST(berth_callback) callbacks;

    const berth_data_names *data_names;
    region names_memory;
    bool warned_of_bytes;

    program_cache programs;    /* Those that take arrays. */
    uint64_t cached_revision;  /* The network's, when they were built. */
    int64_t predicted_batches; /* Since it was last trained. */
    thread_results *results;

    bool is_fitting;
    bool in_epoch;
    int32_t epochs_begun; /* Over all fits, so that each epoch has its own order. */
    fit_record *history;
    berth_bookmark bookmark; /* Its size is 0 if there is none. */
    region bookmark_memory;
    LIST(berth_kept_state *) kept;
} model_trainer;

static inline model_trainer *trainer_of(const berth_model *model) {
    return (model_trainer *)model;
}

/* Fails unless the model is built and can now do such steps, with no mistake that they depend on.
 */
berth_status bt_model_check(berth_model *model, step_mode mode);

/* Training if the model is compiled, and otherwise predicting. */
step_mode bt_model_usual_mode(const berth_model *model);

/* Marks the model, and those nested in it, as part of a fit; or ends that. */
void bt_model_set_fitting(berth_model *model, bool is_fitting);

/* thawing.c: readies the optimizer for the weights that are now trainable. */
berth_status bt_model_begin_training(berth_model *model);

/* Each frees one part of the trainer. */
void bt_model_uncompile(berth_model *model);
void bt_model_drop_history(berth_model *model);
void bt_model_drop_callbacks(berth_model *model);
void bt_model_drop_kept_states(berth_model *model);

#endif
