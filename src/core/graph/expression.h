/* Adds elementwise ops to a graph from a formula's text, which core/formula/text.h describes. They
 * are ordinary nodes, so they have gradients, and fusion makes one kernel of them again. */
#ifndef BERTH_CORE_GRAPH_EXPRESSION_H
#define BERTH_CORE_GRAPH_EXPRESSION_H

#include "core/formula/text.h"
#include "core/graph/graph.h"

/* A tensor that is NULL gives a term that has failed. */
static inline formula_term tensor_term(const berth_tensor *tensor) {
    return tensor == NULL ? (formula_term){TERM_FAILED}
                          : (formula_term){TERM_VALUE, .value = tensor->index};
}

/* A number becomes a float32 scalar. A term that has failed gives NULL. */
berth_tensor *bt_term_tensor(berth_graph *graph, formula_term value);

/* Returns the text's value, or NULL after a mistake. Assignments change `names`, and no variable.
 */
berth_tensor *bt_graph_evaluate(berth_graph *graph, const char *text, named_term *names);

/* As in bt_graph_formula(graph, "x * tanh(softplus(x))", {"x", tensor_term(x)}). */
#define bt_graph_formula(graph, text, ...) \
    bt_graph_evaluate(graph, text, (named_term[]){__VA_ARGS__, {NULL}})

#endif
