/* The order in which a plan's nodes run, with those that their device can fuse made into one. */
#ifndef BERTH_CORE_COMPILER_FUSION_H
#define BERTH_CORE_COMPILER_FUSION_H

#include "core/compiler/plan.h"

typedef struct {
    const plan *layout;
    const assignment *const *assignments; /* By node, as a plan's are. */
    bool fuses;
    region *memory;
} order_request;

berth_status bt_order_nodes(const order_request *request, node_order *order);

/* As bt_choose_kernel(), but the device is not asked again about what it has agreed to fuse. */
berth_status bt_placed_kernel(const placed_node *placed, kernel_choice *choice, int *candidate);

#endif
