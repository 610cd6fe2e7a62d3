/* What the ranks of a fit tell each other between its steps. */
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

/* agreement.c: a meeting that fails unless all are about to make the same fit. `data` is used only
 * if `status` is BERTH_OK. All then get the moving statistics of rank 0. */
berth_status bt_ranks_check_alike(berth_model *model, berth_status status,
                                  const berth_dataset *data, const berth_fit_options *options);

#endif
