/* An operation as an application's backend sees it. */
#ifndef BERTH_BACKENDS_OUTSIDE_NODE_H
#define BERTH_BACKENDS_OUTSIDE_NODE_H

#include "berth/node.h"
#include "core/types/operation.h"

struct berth_node {
    const operation *op;
    const berth_node *parts; /* Those of a fused op. */
    bt_error *misuse;        /* Takes the first request for something that the op lacks. */
};

enum { MAX_CHAIN = 4 };

typedef struct {
    berth_node whole;
    berth_node parts[MAX_CHAIN];
} node_view;

/* A public "fused" op is a short chain with one result, and so not every fusion is one. */
bool bt_node_can_show(const operation *op);

/* The view must not move afterwards. */
void bt_node_view_init(node_view *view, const operation *op, bt_error *misuse);

#endif
