/* Small pieces of graphs that layers, losses and optimizers all use. */
#ifndef BERTH_MODEL_LAYERS_GRAPH_PARTS_H
#define BERTH_MODEL_LAYERS_GRAPH_PARTS_H

#include "core/graph/graph.h"

/* A float32 or int32 tensor of fixed values, which is uploaded once. */
berth_tensor *bt_constant(berth_graph *graph, const char *name, berth_dtype dtype,
                          berth_shape shape, const double *values);

/* Zeroed room for `count` items that lasts as long as the graph, or NULL after a mistake. */
void *bt_graph_room(berth_graph *graph, size_t count, size_t item_size);

static inline berth_tensor **tensor_list(berth_graph *graph, size_t count) {
    return bt_graph_room(graph, count, sizeof(berth_tensor *));
}

/* A sum in which NULL stands for nothing. */
static inline berth_tensor *add_term(berth_graph *graph, berth_tensor *sum, berth_tensor *term) {
    if (sum == NULL || term == NULL) {
        return sum != NULL ? sum : term;
    }
    return berth_op_add(graph, sum, term);
}

/* `factor` times `x`, with no op for a factor of 1. */
static inline berth_tensor *scale_term(berth_graph *graph, berth_tensor *x, double factor) {
    return factor == 1 ? x : berth_op_affine(graph, x, factor, 0);
}

/* Counters that step by 1 with this period hold a 62-bit number. */
enum { COUNTER_PERIOD = INT32_MAX };
berth_status bt_counter_create(berth_context *context, const char *name, berth_variable **counter);
berth_status bt_counter_read(berth_variable *counter, int64_t *count);
berth_status bt_counter_write(berth_variable *counter, int64_t count);

/* Sets every element of a float32 variable, on the host. */
berth_status bt_variable_fill(berth_variable *variable, double value);

#endif
