/* A sum that a step adds to, again and again. */
#ifndef BERTH_CORE_OPS_STATE_RUNNING_SUM_H
#define BERTH_CORE_OPS_STATE_RUNNING_SUM_H

#include "core/graph/graph.h"

/* A float stops growing once its terms are 2^24 times smaller. So a long sum keeps what rounding
 * left out of its total, and adds that to the next term, as in Kahan's method. */
typedef struct {
    berth_variable *total;
    berth_variable *remainder; /* NULL unless it is long. */
} running_sum;

/* Fills in a zeroed sum, which needs destroying whether or not this succeeds. */
berth_status bt_sum_create(berth_context *context, const char *name, tensor_type type, bool is_long,
                           running_sum *sum);
void bt_sum_destroy(running_sum sum);

/* Adds the op that adds a term. */
void bt_sum_add(berth_graph *graph, running_sum sum, berth_tensor *term);

#endif
