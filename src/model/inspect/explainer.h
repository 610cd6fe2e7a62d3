/* The state of one explanation, of a model's step or of a graph that the application builds. */
#ifndef BERTH_MODEL_INSPECT_EXPLAINER_H
#define BERTH_MODEL_INSPECT_EXPLAINER_H

#include "core/measure/knowledge.h"
#include "model/step/dry_run.h"
#include "model/train/history.h"

/* A route as it is shown. */
typedef struct {
    berth_route view;
    /* NULL for a device group, or a route that is only remembered from an earlier run. */
    const candidate_placement *source;
    berth_sweep_point *points;
} finding;

enum { MAX_FINDINGS = MAX_PLACES + 2 + MAX_STEP_RECORDS };

typedef struct {
    berth_context *context;
    const char *device; /* The name that the application gave, or NULL. */
    berth_model *model; /* If it is NULL, `build` makes the step. */
    berth_step_builder build;
    void *user;
    berth_explain_options settings; /* With the subject, batch size and steps settled. */
    const fit_record *fit;          /* NULL unless it is the subject. */
    berth_dataset *data;            /* Its own view of the rows in question, or NULL. */
    const device *streams_to; /* If the data does not fit there, and the view is of one batch. */
    search_scope scope;
    dry_run own;
    device_group sharers;     /* Those that share the batch, or a count of 0; */
    berth_figure shared_step; /* and their step. */
    region *memory;           /* For all that the result points at. */
    finding *findings;        /* The fastest first, once they are all there. */
    size_t count;
    const finding *winner; /* The two that the verdict compares. Either may be NULL. */
    const finding *loser;
    berth_explanation *result;
} explainer;

static inline bool has_figures(const finding *next) {
    return next->view.step.source != BERTH_SOURCE_UNKNOWN;
}

/* subject.c: sets the settings, the fit and the data. */
berth_status bt_settle_subject(explainer *self, const berth_explain_options *given);

/* What a model's dry runs are of. */
model_job bt_explained_step(const explainer *self);

/* As bt_dry_run_open(), for either kind of subject. */
berth_status bt_open_subject(const explainer *self, dry_run *opened, int64_t batch_size,
                             search_scope scope);

/* sharing.c */

/* Sets the sharers, if the fit had any or would have, and then the reason. */
berth_status bt_find_sharers(explainer *self);

/* Works out what each further device would gain or cost. */
berth_status bt_weigh_sharing(explainer *self);

/* Puts one of those into words. */
const char *bt_sharing_text(const explainer *self, const berth_sharing *offer);

/* findings.c: lists the routes, and picks the winner and the loser. */
berth_status bt_gather_findings(explainer *self, const candidate_placement *chosen);

/* sweep.c: gives each finding its step at other batch sizes. */
berth_status bt_sweep_batch_sizes(explainer *self);

/* The points of the model's own batch size, and of the nearest at which the loser wins, looking
 * upward first. If there is no such point the two are the same. */
typedef struct {
    size_t own;
    size_t point;
} crossover;

crossover bt_find_crossover(const explainer *self);

/* verdict.c: sets each route's `other`. */
void bt_find_remainders(const explainer *self);

/* verdict.c, notes.c and text.c. Running out of memory marks the region. */
void bt_write_verdict(explainer *self);
void bt_write_notes(explainer *self);
void bt_write_text(explainer *self);

#endif
