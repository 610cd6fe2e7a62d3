/* What the ranks of a fit tell each other between its steps. A process that is alone makes the same
 * calls, as a group of one. */
#ifndef BERTH_MODEL_DISTRIBUTED_RANKS_H
#define BERTH_MODEL_DISTRIBUTED_RANKS_H

#include "model/trainer/trainer.h"

/* ranks.c */

/* Tells all ranks of each one's status and facts. If any has failed, all return its failure. Alone,
 * or after such a failure, it only returns `status`. */
berth_status bt_ranks_meet(berth_model *model, berth_status status,
                           const int64_t facts[RANK_FACTS]);

/* The least of a fact, and the first rank that differs from rank 0 in it; or 0 if none does. */
int64_t bt_ranks_least(const berth_model *model, size_t fact);
int64_t bt_ranks_dissenter(const berth_model *model, size_t fact);

/* Runs a collective on floats, if there are ranks, and enters it in the ledger as `name`. */
berth_status bt_ranks_exchange(const berth_model *model, berth_collective kind, const char *name,
                               float *values, size_t count);

/* What callbacks and clocks decide, and so may differ from rank to rank. */
typedef struct {
    int64_t window; /* The steps to queue before the next look at the scores. */
    bool is_cancelled;
    bool is_stopped;
    const char *reason; /* For a rank that did not stop it. */
} fit_course;

/* A meeting that gives all ranks the shortest window, and ends the fit on all if one would. */
berth_status bt_ranks_agree(berth_model *model, berth_status status, fit_course *course);

/* Each rank keeps a part of the scores' totals. These read and write those of all ranks. */
berth_status bt_ranks_read_scores(const berth_model *model, int64_t samples, double *values);
berth_status bt_ranks_write_scores(const berth_model *model, const float *totals);

/* agreement.c: a fit's first meeting, which fails unless all are about to make the same fit. `data`
 * is used only if `status` is BERTH_OK. All then get the moving statistics of rank 0. */
berth_status bt_ranks_check_alike(berth_model *model, berth_status status,
                                  const berth_dataset *data, const berth_fit_options *options);

#endif
