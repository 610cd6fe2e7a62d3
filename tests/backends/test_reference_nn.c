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

#define VALUES(shape, ...) constant(graph, shape, (const float[]){__VA_ARGS__})

/* The answers from here on are those of Keras 3.16 on TensorFlow. */
static void rows_are_normalized_as_in_keras(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = VALUES(BERTH_SHAPE(2, 3), 1, 2, 4, -3, 0, 9);
    berth_tensor *gamma = COUNTING(3);
    berth_tensor *beta = VALUES(BERTH_SHAPE(3), 4, 5, 6);
    berth_tensor *y = berth_op_layer_norm(graph, x, gamma, beta, 0.5);
    EXPECT_RESULT(graph, y, 3.070019F, 4.535009F, 9.487429F, 3.028714F, 4.222971F, 10.0794F);
    EXPECT_RESULT(graph, gradient_of(graph, y, x), -0.2450625F, 0.1131059F, 0.1319568F, -0.047648F,
                  0.05864365F, -0.01099572F);
    EXPECT_RESULT(graph, gradient_of(graph, y, gamma), -1.901267F, -0.6210096F, 2.522277F);
    EXPECT_RESULT(graph, berth_op_layer_norm(graph, x, NULL, beta, 0.5), 3.070019F, 4.767505F,
                  7.162477F, 3.028714F, 4.611485F, 7.3598F);
    y = berth_op_rms_norm(graph, x, gamma, 0.5);
    EXPECT_RESULT(graph, y, 0.3651484F, 1.460593F, 4.381781F, -0.5432145F, 0, 4.888931F);
    EXPECT_RESULT(graph, gradient_of(graph, y, x), 0.08925849F, 0.178517F, -0.008114338F, 0.323554F,
                  0.362143F, 0.1157669F);
    berth_graph_destroy(graph);
}

static void a_normalization_that_does_not_fit_is_refused(void **state) {
    EXPECT_REFUSAL(state, berth_op_layer_norm(graph, COUNTING(2, 3), COUNTING(2), NULL, 0),
                   "layer_norm needs a gamma of shape 3, but got 2");
    EXPECT_REFUSAL(state, berth_op_layer_norm(graph, COUNTING(2, 3), NULL, COUNTING(1, 3), 0),
                   "a beta of shape 3");
    EXPECT_REFUSAL(state, berth_op_rms_norm(graph, COUNTING(3), NULL, NAN),
                   "rms_norm needs an epsilon of 0 or more");
    EXPECT_REFUSAL(state, berth_op_layer_norm(graph, VALUES(BERTH_SCALAR, 1), NULL, COUNTING(1), 0),
                   "at least one axis");
}

#define WARP(x, at, interpolation, mode) \
    berth_op_warp2d(graph, x, at, BERTH_INTERPOLATION_##interpolation, BERTH_FILL_##mode, 100)

static berth_tensor *powers(berth_graph *graph, int64_t images) {
    return VALUES(BERTH_SHAPE(images, 2, 3, 1), 1, 2, 4, 8, 16, 32, 1, 2, 4, 8, 16, 32);
}

static void a_warp_fills_as_map_coordinates_does(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = powers(graph, 1);
    berth_tensor *at = VALUES(BERTH_SHAPE(1, 1, 5, 2), 0.25F, 1.5F, -0.75F, 0.25F, 1.25F, 2.75F,
                              -2.75F, 7.25F, 4.25F, -3.75F);
    EXPECT_RESULT(graph, WARP(x, at, BILINEAR, REFLECT), 8.25F, 1.25F, 32, 20, 11);
    EXPECT_RESULT(graph, WARP(x, at, BILINEAR, WRAP), 8.25F, 7.8125F, 10.9375F, 15.625F, 8.9375F);
    EXPECT_RESULT(graph, WARP(x, at, BILINEAR, NEAREST), 8.25F, 1.25F, 32, 4, 8);
    EXPECT_RESULT(graph, WARP(x, at, BILINEAR, CONSTANT), 8.25F, 75.3125F, 87.25F, 100, 100);
    EXPECT_RESULT(graph, WARP(x, at, NEAREST, REFLECT), 4, 1, 32, 16, 4);
    EXPECT_RESULT(graph, WARP(x, at, NEAREST, WRAP), 4, 8, 8, 16, 4);
    EXPECT_RESULT(graph, WARP(x, at, NEAREST, NEAREST), 4, 1, 32, 4, 8);
    EXPECT_RESULT(graph, WARP(x, at, NEAREST, CONSTANT), 4, 100, 100, 100, 100);
    berth_graph_destroy(graph);
}

static void a_grid_transforms_and_resizes_as_keras_does(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *transforms = VALUES(BERTH_SHAPE(2, 8), 0.75F, -0.5F, 0.25F, 0.5F, 1.25F, -0.5F, 0,
                                      0, 1, 0, 0.5F, 0, 0.5F, 0, 0.25F, 0.5F);
    berth_tensor *at = berth_op_transform_grid(graph, transforms, 2, 3);
    EXPECT_RESULT(graph, WARP(powers(graph, 2), at, BILINEAR, REFLECT), 1.25F, 2, 15.75F, 6.25F, 12,
                  20, 1.5F, 2.4F, 3.333333F, 4.444444F, 5.571429F, 6.875F);
    EXPECT_RESULT(graph, WARP(powers(graph, 2), at, BILINEAR, CONSTANT), 50.625F, 2, 15.75F,
                  29.6875F, 34, 80, 1.5F, 2.4F, 3.333333F, 4.444444F, 5.571429F, 6.875F);
    /* Resizing(1, 5) scales about the corner of the image, which is at -0.5. */
    transforms = VALUES(BERTH_SHAPE(1, 8), 0.6F, 0, -0.2F, 0, 2, 0.5F, 0, 0);
    at = berth_op_transform_grid(graph, transforms, 1, 5);
    EXPECT_RESULT(graph, WARP(powers(graph, 1), at, BILINEAR, NEAREST), 4.5F, 6.3F, 9, 14.4F, 18);
    berth_graph_destroy(graph);
}

static void a_warp_that_does_not_fit_is_refused(void **state) {
    EXPECT_REFUSAL(state, WARP(COUNTING(2, 3), COUNTING(1, 1, 1, 2), NEAREST, WRAP),
                   "a warp needs images");
    EXPECT_REFUSAL(state, WARP(powers(graph, 2), COUNTING(3, 1, 1, 2), NEAREST, WRAP),
                   "batch of 2 or one for all, but got 3x1x1x2");
    EXPECT_REFUSAL(state, WARP(powers(graph, 1), COUNTING(1, 2), NEAREST, WRAP), "but got 1x2");
    EXPECT_REFUSAL(state,
                   berth_op_warp2d(graph, powers(graph, 1), COUNTING(1, 1, 1, 2),
                                   BERTH_INTERPOLATION_NEAREST, (berth_fill_mode)4, 0),
                   "4 is not a berth_fill_mode");
    EXPECT_REFUSAL(state, berth_op_transform_grid(graph, COUNTING(2, 6), 2, 2), "batch x 8");
    EXPECT_REFUSAL(state, berth_op_transform_grid(graph, COUNTING(1, 8), 2, -1), "less than 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(stacks_broadcast_as_in_numpy),
        CONTEXT_TEST(a_vector_loses_its_axis_as_in_numpy),
        CONTEXT_TEST(a_stack_times_one_matrix_is_a_plain_product),
        CONTEXT_TEST(factors_that_do_not_fit_are_refused),
        CONTEXT_TEST(rows_are_normalized_as_in_keras),
        CONTEXT_TEST(a_normalization_that_does_not_fit_is_refused),
        CONTEXT_TEST(a_warp_fills_as_map_coordinates_does),
        CONTEXT_TEST(a_grid_transforms_and_resizes_as_keras_does),
        CONTEXT_TEST(a_warp_that_does_not_fit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
