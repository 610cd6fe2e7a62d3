/* What the tests of the reference against known answers share. */
#ifndef BERTH_TESTS_BACKENDS_ANSWERS_H
#define BERTH_TESTS_BACKENDS_ANSWERS_H

#include "core/graph/graph.h"
#include "support/support.h"

static const float counting[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};

#define EXPECT_RESULT(graph, tensor, ...) \
    expect_result(graph, tensor, (const float[]){__VA_ARGS__}, \
                  COUNT_OF(((const float[]){__VA_ARGS__})))

static inline void expect_result(berth_graph *graph, berth_tensor *tensor, const float *expected,
                                 size_t count) {
    float actual[24];
    assert_int_equal(berth_shape_count(berth_tensor_shape(tensor)), count);
    compute(graph, tensor, "reference", actual);
    EXPECT_CLOSE(actual, expected, count, 1e-6);
}

static inline berth_tensor *integers(berth_graph *graph, berth_shape shape, const int32_t *values) {
    berth_variable *variable =
        make_variable(graph->context, "integers", BERTH_INT32, shape, values);
    berth_tensor *tensor = berth_graph_variable(graph, variable);
    berth_variable_destroy(variable);
    return tensor;
}

/* The gradient of the sum of `y`. */
static inline berth_tensor *gradient_of(berth_graph *graph, berth_tensor *y, berth_tensor *x) {
    berth_tensor *gradient = NULL;
    berth_graph_gradients(graph, berth_op_sum(graph, y, 0, -1), &x, 1, &gradient);
    return gradient;
}

#endif
