/* The reference's stacks of products, layer normalization and warps, against NumPy and Keras. */
#include "backends/answers.h"

#define COUNTING(...) constant(graph, BERTH_SHAPE(__VA_ARGS__), counting)

#define EXPECT_SHAPE(tensor, text_of_shape) \
    assert_string_equal(bt_shape_text(&(tensor)->type.shape).text, text_of_shape)

#define EXPECT_REFUSAL(state, call, text) \
    do { \
        berth_graph *graph = make_graph(*(state)); \
        assert_null(call); \
        EXPECT_FAILURE(graph->context, berth_graph_status(graph), BERTH_ERROR_ARGUMENT, text); \
        berth_graph_destroy(graph); \
    } while (0)

#define STACKED(a, b, transpose) berth_op_batched_matmul(graph, a, b, BERTH_TRANSPOSE_##transpose)

static void stacks_broadcast_as_in_numpy(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *y = STACKED(COUNTING(2, 1, 1, 2), COUNTING(3, 2, 2), NONE);
    EXPECT_SHAPE(y, "2x3x1x2");
    EXPECT_RESULT(graph, y, 7, 10, 19, 22, 31, 34, 15, 22, 43, 50, 71, 78);
    EXPECT_RESULT(graph, STACKED(COUNTING(2, 2, 2), COUNTING(2, 1, 2), BOTH), 7, 10, 43, 50);
    berth_graph_destroy(graph);
}

static void a_vector_loses_its_axis_as_in_numpy(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *left = STACKED(COUNTING(2), COUNTING(2, 2, 3), A);
    berth_tensor *right = STACKED(COUNTING(2, 2, 3), COUNTING(3), B);
    berth_tensor *both = STACKED(COUNTING(3), COUNTING(3), NONE);
    EXPECT_SHAPE(left, "2x3");
    EXPECT_RESULT(graph, left, 9, 12, 15, 27, 30, 33);
    EXPECT_SHAPE(right, "2x2");
    EXPECT_RESULT(graph, right, 14, 32, 50, 68);
    EXPECT_SHAPE(both, "scalar");
    EXPECT_RESULT(graph, both, 14);
    berth_graph_destroy(graph);
}

static void a_stack_times_one_matrix_is_a_plain_product(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *y = STACKED(COUNTING(2, 1, 2, 3), COUNTING(1, 2, 3), B);
    EXPECT_SHAPE(y, "2x1x2x2");
    assert_int_equal(y->storage->producer->op.kind, OP_MATMUL);
    EXPECT_RESULT(graph, y, 14, 32, 32, 77, 50, 122, 68, 167);
    berth_graph_destroy(graph);
}

static void factors_that_do_not_fit_are_refused(void **state) {
    EXPECT_REFUSAL(state, STACKED(COUNTING(2, 2, 3), COUNTING(2, 2, 3), NONE),
                   "cannot multiply 2x2x3 by 2x2x3: the inner sizes differ");
    EXPECT_REFUSAL(state, STACKED(COUNTING(2, 1, 2), COUNTING(3, 2, 1), NONE),
                   "the stacks 2x1x2 and 3x2x1");
    EXPECT_REFUSAL(state, STACKED(COUNTING(1), constant(graph, BERTH_SCALAR, counting), NONE),
                   "is a scalar");
    EXPECT_REFUSAL(state, STACKED(COUNTING(1), NULL, NONE), "a tensor is NULL");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(stacks_broadcast_as_in_numpy),
        CONTEXT_TEST(a_vector_loses_its_axis_as_in_numpy),
        CONTEXT_TEST(a_stack_times_one_matrix_is_a_plain_product),
        CONTEXT_TEST(factors_that_do_not_fit_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
