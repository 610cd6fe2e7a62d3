/* What a model is scored by, and the running totals of those scores. */
#ifndef BERTH_MODEL_TRAINER_SCORES_H
#define BERTH_MODEL_TRAINER_SCORES_H

#include "berth/training.h"
#include "core/ops/state/running_sum.h"
#include "model/objectives/objective.h"

/* One output's loss and metrics, as they were set. It owns the configs. */
typedef struct {
    berth_objectives view;
    LIST(const berth_config *) metrics[2]; /* Plain, then weighted. */
    bool scored;                           /* Whether it has any, and so needs targets. */
    target_kind targets;
} output_goals;

typedef enum { SCORE_TOTAL_LOSS, SCORE_LOSS, SCORE_METRIC, SCORE_WEIGHTED_METRIC } score_role;

typedef struct {
    score_role role;
    size_t output;
    const berth_config *config; /* NULL for the total loss. */
    berth_config *resolved;     /* What "accuracy" stands for, which `config` then points at. */
    running_sum sum;            /* Over the samples since it was last cleared. */
    running_sum weight;         /* The sum of their weights, for a weighted mean; or zeros. */
    bool is_void;               /* Whether the targets are out of its range, so that it is NaN. */
    bool was_void;              /* Whether they ever were, which is told once. */
} model_score;

typedef struct {
    output_goals *outputs; /* NULL until one is set. */
    size_t target_count;

    /* All the rest follows from those. There are no scores without a loss. */
    region memory;
    size_t count;
    model_score *items;
    const char **names; /* These three have room for a validation set's scores after the others. */
    bool *higher_is_better;
    double *values;
    hash_table by_name;
    berth_scores latest;
    berth_variable **totals; /* Each sum's total, and after those each one's remainder. */
    size_t total_count;
    float *read_back; /* Those as they were last read, one after another. */
    size_t float_count;
} score_set;

/* Works the scores out afresh from the outputs' goals, and checks that those fit together. */
berth_status bt_scores_build(berth_model *model);
void bt_scores_free(score_set *self);

/* Forgets which metrics the last data did not suit. */
void bt_scores_renew(const score_set *self);

void bt_scores_clear(const score_set *self);

/* Sets the totals to `floats`, which are laid out as in `read_back`. */
berth_status bt_scores_write(const score_set *self, const float *floats);

/* A bookmark has what `read_back` has, and then a -0, which no sum ends on. It may also have just
 * the totals. These give the longer form's length, end it, and check for either form. */
size_t bt_scores_saved_count(const score_set *self);
void bt_scores_end_saved(const score_set *self, float *saved);
bool bt_scores_match_saved(const score_set *self, const float *saved, size_t count);

/* Reads the totals into `read_back`, with one wait. */
berth_status bt_scores_fetch(const score_set *self);

/* Gives the scores that those stand for, over `samples` samples. */
void bt_scores_conclude(const score_set *self, int64_t samples, double *values);

/* Both of those. */
berth_status bt_scores_read(const score_set *self, int64_t samples, double *values);

/* The shape of one sample's targets, for the latest sizes. */
berth_shape bt_target_shape(const berth_model *model, size_t output);

/* Whether an output has a loss for which bt_loss_joins_samples() holds. */
bool bt_output_joins_samples(const berth_model *model, size_t output);

/* How many places of one sample's output can have a weight of their own. */
int64_t bt_output_places(const berth_model *model, size_t output);

#endif
