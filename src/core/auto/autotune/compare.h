/* The search among one op's kernels. */
#ifndef BERTH_CORE_AUTO_AUTOTUNE_COMPARE_H
#define BERTH_CORE_AUTO_AUTOTUNE_COMPARE_H

#include "core/device/kernel_choices.h"
#include "core/graph/graph.h"

/* Goes on from where `found` left off, with one more candidate and then until the context's clock
 * reaches `deadline`. It fails only if the device is lost: a candidate that cannot be compiled or
 * given memory is passed over, and an op that cannot be is left as it was. */
berth_status bt_compare_kernels(device *place, const graph_node *node, double deadline,
                                tuned_choice *found);

#endif
