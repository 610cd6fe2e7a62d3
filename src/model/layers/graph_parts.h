/* Small pieces of graphs that layers, losses and optimizers all use. */
#ifndef BERTH_MODEL_LAYERS_GRAPH_PARTS_H
#define BERTH_MODEL_LAYERS_GRAPH_PARTS_H

#include "core/graph/constant.h"
#include "core/graph/expression.h"
#include "model/config/config.h"

/* What Keras adds to a divisor, and keeps between a probability and 0 or 1. */
#define KERAS_EPSILON 1e-7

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

/* The sums along the axis or the axes that an option names, or along all if it is none. Those axes
 * are kept, with a size of 1. */
berth_tensor *bt_sum_along(berth_graph *graph, berth_tensor *x, const berth_option *axes);

/* `x` scaled to a length of 1 along those axes, unless its length there is below the epsilon. */
berth_tensor *bt_normalize_along(berth_graph *graph, berth_tensor *x, const berth_option *axes);

/* The names for a formula: those given, and then each of a config's options as its number. They
 * last as long as the graph. NULL after a mistake. */
named_term *bt_option_terms(berth_graph *graph, const berth_config *config, const named_term *given,
                            size_t count);

/* As bt_graph_formula(), for a text that may also name the config's options. */
#define bt_config_formula(graph, config, text, ...) \
    bt_graph_evaluate(graph, text, \
                      bt_option_terms(graph, config, (named_term[]){__VA_ARGS__}, \
                                      COUNT_OF(((named_term[]){__VA_ARGS__}))))

/* Counters that step by 1 with this period hold a 62-bit number. */
enum { COUNTER_PERIOD = INT32_MAX };
berth_status bt_counter_create(berth_context *context, const char *name, berth_variable **counter);
berth_status bt_counter_read(berth_variable *counter, int64_t *count);
berth_status bt_counter_write(berth_variable *counter, int64_t count);

#endif
