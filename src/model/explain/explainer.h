/* The state of one call to berth_model_explain(). */
#ifndef BERTH_MODEL_EXPLAIN_EXPLAINER_H
#define BERTH_MODEL_EXPLAIN_EXPLAINER_H

#include "core/costs/knowledge.h"
#include "core/placement/survey.h"
#include "model/model.h"

/* The model's step at one batch size, on tables of zeros, with its routes. */
typedef struct {
    region memory;
    berth_variable **variables; /* The tables, then the cursor. */
    size_t variable_count;
    step built;
    plan_request request;
    plan layout;
    survey options;
} study;

/* A route as it is shown. */
typedef struct {
    berth_route view;
    const route *source; /* NULL for one that is only remembered from an earlier run. */
} finding;

enum { MAX_FINDINGS = MAX_PLACES + 1 + MAX_STEP_RECORDS };

typedef struct {
    berth_model *model;
    berth_explain_options settings;
    survey_options scope;
    study own;
    region *memory;    /* For all that the result points at. */
    finding *findings; /* The fastest first, once they are all there. */
    size_t count;
    const finding *winner; /* The two that the verdict compares. Either may be NULL. */
    const finding *loser;
    berth_explanation *result;
} explainer;

static inline bool has_figures(const finding *next) {
    return next->view.step.source != BERTH_UNKNOWN;
}

/* study.c. Call bt_study_close() whether or not the first succeeds. */
berth_status bt_study_open(study *self, const explainer *owner, int64_t batch_size,
                           survey_options scope);
void bt_study_close(study *self);

/* Whether all its devices have been calibrated, so that its prediction means something. */
bool bt_route_is_calibrated(const survey *options, const route *next);

/* findings.c */
berth_status bt_gather_findings(explainer *self, const route *chosen);

/* sweep.c: gives each finding its step at other batch sizes. */
berth_status bt_sweep_batch_sizes(explainer *self);

/* verdict.c, notes.c and text.c. Running out of memory marks the region. */
void bt_write_verdict(explainer *self);
void bt_write_notes(explainer *self);
void bt_write_text(explainer *self);

#endif
