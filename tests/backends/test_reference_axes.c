/* The reference's reductions, slices, indexing and sorting, against answers from NumPy. */
#include "backends/answers.h"

#define FLOATS(shape, ...) constant(graph, shape, (const float[]){__VA_ARGS__})
#define INTEGERS(shape, ...) integers(graph, shape, (const int32_t[]){__VA_ARGS__})
#define LIST_OF(...) ((const int64_t[]){__VA_ARGS__})
#define REDUCE(x, name, ...) \
    berth_op_reduce(graph, x, BERTH_REDUCE_##name, (const int[]){__VA_ARGS__}, \
                    COUNT_OF(((const int[]){__VA_ARGS__})), false)

#define EXPECT_INTEGERS(graph, tensor, ...) \
    expect_integers(graph, tensor, (const int32_t[]){__VA_ARGS__}, \
                    COUNT_OF(((const int32_t[]){__VA_ARGS__})))

static void expect_integers(berth_graph *graph, berth_tensor *tensor, const int32_t *expected,
                            size_t count) {
    assert_int_equal(berth_tensor_dtype(tensor), BERTH_INT32);
    assert_int_equal(berth_shape_count(berth_tensor_shape(tensor)), count);
    float actual[8]; /* Only its bits are compared. */
    compute(graph, tensor, "reference", actual);
    assert_memory_equal(actual, expected, count * sizeof *expected);
}

static void expect_shape(const berth_tensor *tensor, const char *expected) {
    berth_shape shape = berth_tensor_shape(tensor);
    assert_string_equal(bt_shape_text(&shape).text, expected);
}

static void reductions_take_any_set_of_axes(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = constant(graph, BERTH_SHAPE(2, 3, 2), counting);
    EXPECT_RESULT(graph, REDUCE(x, SUM, -1, 0), 18, 26, 34);
    EXPECT_RESULT(graph, REDUCE(x, MEAN, 0, 2), 4.5F, 6.5F, 8.5F);
    EXPECT_RESULT(graph, REDUCE(x, MIN, 0, 2), 1, 3, 5);
    EXPECT_RESULT(graph, REDUCE(x, PRODUCT, 0, 2), 112, 1080, 3960);
    expect_shape(berth_op_reduce(graph, x, BERTH_REDUCE_MAX, (const int[]){2, 0}, 2, true),
                 "1x3x1");
    berth_tensor *truths = FLOATS(BERTH_SHAPE(3, 2), 0, 0, -2, 0, NAN, 3);
    EXPECT_RESULT(graph, REDUCE(truths, ANY, 1), 0, 1, 1);
    EXPECT_RESULT(graph, REDUCE(truths, ALL, 1), 0, 0, 1);
    EXPECT_RESULT(graph, berth_op_reduce(graph, truths, BERTH_REDUCE_ANY, NULL, 0, false), 0, 0, 1,
                  0, 1, 1);
    berth_graph_destroy(graph);
}

static void integers_are_reduced_exactly_and_wrap(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = INTEGERS(BERTH_SHAPE(2, 2), INT32_MAX, 2, INT32_MIN, 1);
    EXPECT_INTEGERS(graph, REDUCE(x, SUM, 1), INT32_MIN + 1, INT32_MIN + 1);
    EXPECT_INTEGERS(graph, REDUCE(x, PRODUCT, 1), -2, INT32_MIN);
    EXPECT_INTEGERS(graph, REDUCE(x, MAX, 1), INT32_MAX, 1);
    EXPECT_INTEGERS(graph, REDUCE(x, MIN, 1), 2, INT32_MIN);
    EXPECT_INTEGERS(graph, REDUCE(x, ARGMIN, 0, 1), 2);
    EXPECT_RESULT(graph, REDUCE(x, MEAN, 1), 0x1p30F, -0x1p30F);
    berth_graph_destroy(graph);
}

static void the_first_extreme_or_the_first_nan_has_the_place(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = FLOATS(BERTH_SHAPE(2, 4), 1, 3, 3, 1, INFINITY, -INFINITY, NAN, NAN);
    EXPECT_INTEGERS(graph, REDUCE(x, ARGMAX, 1), 1, 2);
    EXPECT_INTEGERS(graph, REDUCE(x, ARGMIN, 1), 0, 2);
    EXPECT_INTEGERS(graph, REDUCE(x, ARGMAX, 0), 1, 0, 1, 1);
    berth_graph_destroy(graph);
}

static void ties_share_a_gradient_evenly_and_zeros_do_not_spoil_one(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *tied = FLOATS(BERTH_SHAPE(2, 2, 2), 7, 7, 1, 2, 7, 0, 3, 4);
    const float third = 1.0F / 3;
    EXPECT_RESULT(graph, gradient_of(graph, REDUCE(tied, MAX, 0, 2), tied), third, third, 0, 0,
                  third, 0, 0, 1);
    berth_tensor *x = FLOATS(BERTH_SHAPE(3, 3), 2, 3, 4, 2, 0, 4, 0, 3, 0);
    EXPECT_RESULT(graph, gradient_of(graph, REDUCE(x, PRODUCT, 1), x), 12, 8, 6, 0, 8, 0, 0, 0, 0);
    berth_graph_destroy(graph);
}

static void running_totals_can_be_exclusive_or_reversed(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = constant(graph, BERTH_SHAPE(2, 3), counting);
    EXPECT_RESULT(graph, berth_op_cumsum(graph, x, 0, false, false), 1, 2, 3, 5, 7, 9);
    EXPECT_RESULT(graph, berth_op_cumsum(graph, x, 1, true, false), 0, 1, 3, 0, 4, 9);
    EXPECT_RESULT(graph, berth_op_cumsum(graph, x, 1, false, true), 6, 5, 3, 15, 11, 6);
    EXPECT_RESULT(graph, berth_op_cumprod(graph, x, -1, true, true), 6, 3, 1, 30, 6, 1);
    berth_graph_destroy(graph);
}

static void slices_are_clamped_as_in_python(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = constant(graph, BERTH_SHAPE(3, 4), counting);
    EXPECT_RESULT(graph,
                  berth_op_slice(graph, x, LIST_OF(-2, 99), LIST_OF(99, 0), LIST_OF(1, -2), 2), 8,
                  6, 12, 10);
    EXPECT_RESULT(graph, berth_op_slice(graph, x, NULL, NULL, LIST_OF(-2, INT64_MIN), 2), 12, 4);
    EXPECT_RESULT(graph, berth_op_slice(graph, x, LIST_OF(INT64_MIN), LIST_OF(-2), NULL, 1), 1, 2,
                  3, 4);
    berth_tensor *update = FLOATS(BERTH_SHAPE(2), -1, -2);
    EXPECT_RESULT(graph, berth_op_slice_update(graph, x, update, NULL, NULL, LIST_OF(2, -3), 2), -2,
                  2, 3, -1, 5, 6, 7, 8, -2, 10, 11, -1);
    EXPECT_RESULT(graph, berth_op_broadcast_to(graph, update, BERTH_SHAPE(2, 2)), -1, -2, -1, -2);
    berth_graph_destroy(graph);
}

static void indices_count_from_either_end(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = constant(graph, BERTH_SHAPE(2, 3), counting);
    berth_tensor *indices = INTEGERS(BERTH_SHAPE(2, 2), -1, 0, 1, -2);
    EXPECT_RESULT(graph, berth_op_take(graph, x, indices, 1), 3, 1, 2, 2, 6, 4, 5, 5);
    EXPECT_RESULT(graph, berth_op_take(graph, x, indices, 0), 4, 5, 6, 1, 2, 3, 4, 5, 6, 1, 2, 3);
    expect_shape(berth_op_take(graph, x, indices, 0), "2x2x3");
    expect_shape(berth_op_take(graph, x, INTEGERS(BERTH_SCALAR, 0), 1), "2");
    EXPECT_RESULT(graph, berth_op_take_along_axis(graph, x, indices, 1), 3, 1, 5, 5);
    berth_tensor *terms = FLOATS(BERTH_SHAPE(2, 2), 10, 20, 30, 40);
    EXPECT_RESULT(graph, berth_op_scatter(graph, x, indices, terms, 1, BERTH_SCATTER_ADD), 21, 2,
                  13, 4, 75, 6);
    EXPECT_RESULT(graph, berth_op_scatter(graph, x, indices, terms, 1, BERTH_SCATTER_REPLACE), 20,
                  2, 10, 4, 40, 6);
    berth_graph_destroy(graph);
}

static void an_index_out_of_range_reaches_nothing(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = constant(graph, BERTH_SHAPE(3), counting);
    berth_tensor *indices = INTEGERS(BERTH_SHAPE(5), 3, -4, -3, INT32_MIN, INT32_MAX);
    EXPECT_RESULT(graph, berth_op_take(graph, x, indices, 0), 0, 0, 1, 0, 0);
    EXPECT_RESULT(graph, berth_op_take_along_axis(graph, x, indices, 0), 0, 0, 1, 0, 0);
    berth_tensor *ten = FLOATS(BERTH_SCALAR, 10);
    EXPECT_RESULT(graph, berth_op_scatter(graph, x, indices, ten, 0, BERTH_SCATTER_ADD), 11, 2, 3);
    berth_graph_destroy(graph);
}

static void sorts_are_stable_and_a_nan_is_the_largest(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = FLOATS(BERTH_SHAPE(7), 2, NAN, 0, -1, INFINITY, -0.0F, 2);
    EXPECT_INTEGERS(graph, berth_op_argsort(graph, x, 0, false), 3, 2, 5, 0, 6, 4, 1);
    EXPECT_INTEGERS(graph, berth_op_argsort(graph, x, 0, true), 1, 4, 0, 6, 2, 5, 3);
    berth_tensor *rows = FLOATS(BERTH_SHAPE(2, 3), 5, 9, 5, 3, 1, 2);
    EXPECT_RESULT(graph, berth_op_sort(graph, rows, -1, false), 5, 5, 9, 1, 2, 3);
    berth_tensor *values = NULL;
    berth_tensor *places = NULL;
    EXPECT_OK(*state, berth_op_top_k(graph, rows, 2, &values, &places));
    EXPECT_RESULT(graph, values, 9, 5, 3, 2);
    EXPECT_INTEGERS(graph, places, 1, 0, 0, 2);
    berth_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(reductions_take_any_set_of_axes),
        CONTEXT_TEST(integers_are_reduced_exactly_and_wrap),
        CONTEXT_TEST(the_first_extreme_or_the_first_nan_has_the_place),
        CONTEXT_TEST(ties_share_a_gradient_evenly_and_zeros_do_not_spoil_one),
        CONTEXT_TEST(running_totals_can_be_exclusive_or_reversed),
        CONTEXT_TEST(slices_are_clamped_as_in_python),
        CONTEXT_TEST(indices_count_from_either_end),
        CONTEXT_TEST(an_index_out_of_range_reaches_nothing),
        CONTEXT_TEST(sorts_are_stable_and_a_nan_is_the_largest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
