/* The forward pass: a model's calls as ops in a graph. */
#ifndef BERTH_MODEL_NETWORK_FORWARD_H
#define BERTH_MODEL_NETWORK_FORWARD_H

#include "model/network/model.h"

typedef struct {
    berth_graph *graph;
    const berth_model *root; /* The outermost model, whose pins and counter are used. */
    double share;            /* Of the whole batch that the graph takes. */
    bool drew_random;
    berth_tensor *activity;     /* The activity regularizers' sum, or NULL. */
    const berth_layer *watched; /* May be NULL. */
    berth_tensor *seen;         /* What the first call of that layer was given. */
} forward_pass;

/* What a model hands down to its layers. */
typedef struct {
    const char *path; /* That of the nested model, or NULL for the outermost. */
    bool training;
    bool shared;
    uint64_t seed;
} forward_scope;

static inline layer_value *value_list(berth_graph *graph, size_t count) {
    return bt_graph_alloc(graph, count, sizeof(layer_value));
}

/* Each adds ops, and sets `outputs` unless the graph then holds a mistake. */
void bt_forward_call(forward_pass *self, const berth_call *call, forward_scope scope,
                     const layer_value *inputs, layer_value *outputs);
void bt_forward_model(forward_pass *self, const berth_model *model, forward_scope scope,
                      const layer_value *inputs, layer_value *outputs);

#endif
