/* Building and differentiating graphs, and what a mistake in one reports. */
#include "core/graph/graph.h"
#include "support/support.h"

static berth_tensor *floats(berth_graph *graph, berth_shape shape) {
    return berth_graph_input(graph, "x", BERTH_FLOAT32, shape);
}

/* Builds `expression` in a new graph named `graph`, and expects it to be refused with `text`. */
#define EXPECT_REFUSED(expression, text) \
    do { \
        berth_graph *graph = make_graph(*state); \
        (void)(expression); \
        EXPECT_FAILURE(*state, berth_graph_status(graph), BERTH_ERROR_ARGUMENT, text); \
        berth_graph_destroy(graph); \
    } while (0)

#define INPUT_OF(...) floats(graph, BERTH_SHAPE(__VA_ARGS__))

static void bad_shapes_are_refused_with_their_sizes(void **state) {
    EXPECT_REFUSED(INPUT_OF(3, 0), "x: the shape 3x0 has an axis of size less than 1");
    EXPECT_REFUSED(INPUT_OF(1 << 30, 1 << 30, 1 << 30), "more than 2^40 elements");
    EXPECT_REFUSED(floats(graph, (berth_shape){9}), "0 to 8 axes, not 9");
    EXPECT_REFUSED(berth_op_reshape(graph, INPUT_OF(2, 3), BERTH_SHAPE(7)),
                   "cannot reshape 2x3 to 7");
    EXPECT_REFUSED(berth_op_add(graph, INPUT_OF(2, 3), INPUT_OF(2)), "cannot add shapes 2x3 and 2");
    EXPECT_REFUSED(berth_op_add(graph, INPUT_OF(1 << 30, 1), INPUT_OF(1 << 30)), "more than 2^40");
    EXPECT_REFUSED(
        berth_op_matmul(graph, INPUT_OF(2, 3), INPUT_OF(4, 5), NULL, BERTH_TRANSPOSE_NONE),
        "cannot multiply 2x3 by 4x5");
    EXPECT_REFUSED(
        berth_op_matmul(graph, INPUT_OF(2, 3), INPUT_OF(3, 5), INPUT_OF(4), BERTH_TRANSPOSE_NONE),
        "a bias of shape 5, but got 4");
    EXPECT_REFUSED(berth_op_conv2d(graph, INPUT_OF(1, 4, 4, 3), INPUT_OF(3, 3, 2, 8), NULL, NULL),
                   "the kernel 3x3x2x8 does not fit images of 3 channels");
    EXPECT_REFUSED(berth_op_max_pool2d(graph, INPUT_OF(4, 4), 2, 2, NULL), "pooling needs images");
    EXPECT_REFUSED(berth_op_sum(graph, INPUT_OF(2, 3), 1, 2), "axes 1 to 2");
    EXPECT_REFUSED(berth_op_softmax(graph, floats(graph, BERTH_SCALAR)), "at least one axis");
}

static void bad_axes_and_edges_are_refused_with_their_values(void **state) {
    EXPECT_REFUSED(berth_op_reverse(graph, INPUT_OF(2, 3), -3), "the shape 2x3 has no axis -3");
    EXPECT_REFUSED(berth_op_permute(graph, INPUT_OF(2, 3), (const int[]){0}, 1),
                   "lists all its axes, but got 1");
    EXPECT_REFUSED(berth_op_permute(graph, INPUT_OF(2, 3), (const int[]){1, -1}, 2), "has 1 twice");
    EXPECT_REFUSED(berth_op_pad(graph, INPUT_OF(2, 3), 1, -1, -2),
                   "edges of -1 and -2 leave nothing of axis 1, whose size is 3");
    EXPECT_REFUSED(berth_op_pad(graph, INPUT_OF(2), 0, INT64_MIN, INT64_MIN), "leave nothing");
    EXPECT_REFUSED(berth_op_pad(graph, INPUT_OF(2), 0, INT64_MAX, INT64_MAX), "more than 2^40");
    EXPECT_REFUSED(
        berth_op_concatenate(graph, (berth_tensor *[]){INPUT_OF(2, 3), INPUT_OF(4, 5)}, 2, -1),
        "cannot concatenate 2x3 and 4x5 along axis 1");
    EXPECT_REFUSED(berth_op_concatenate(graph, NULL, 0, 0), "nothing to concatenate");
    EXPECT_REFUSED(berth_op_greater(graph, INPUT_OF(2), INPUT_OF(3)),
                   "cannot compare shapes 2 and 3");
}

#define INTEGERS_OF(...) berth_graph_input(graph, "i", BERTH_INT32, BERTH_SHAPE(__VA_ARGS__))
#define LIST_OF(...) ((const int64_t[]){__VA_ARGS__})

static void bad_slices_and_reductions_are_refused(void **state) {
    EXPECT_REFUSED(berth_op_slice(graph, INPUT_OF(2, 3), LIST_OF(0, 3), NULL, NULL, 2),
                   "a slice of 2x3 leaves nothing of axis 1");
    EXPECT_REFUSED(berth_op_slice(graph, INPUT_OF(2), NULL, NULL, LIST_OF(0), 1), "a step of 0");
    EXPECT_REFUSED(berth_op_slice(graph, INPUT_OF(2), NULL, NULL, NULL, 2), "has 2 axes");
    EXPECT_REFUSED(
        berth_op_slice_update(graph, INPUT_OF(5), INPUT_OF(2), NULL, NULL, LIST_OF(2), 1),
        "cannot broadcast 2 to 3");
    EXPECT_REFUSED(berth_op_slice_update(graph, INPUT_OF(2), INTEGERS_OF(2), NULL, NULL, NULL, 0),
                   "cast it first");
    EXPECT_REFUSED(berth_op_broadcast_to(graph, INPUT_OF(2, 3), BERTH_SHAPE(3, 2)),
                   "cannot broadcast 2x3 to 3x2");
    EXPECT_REFUSED(berth_op_broadcast_to(graph, INPUT_OF(2), (berth_shape){9}), "axes, not 9");
    const int axes[] = {0, -2};
    EXPECT_REFUSED(berth_op_reduce(graph, INPUT_OF(2, 3), BERTH_REDUCE_SUM, axes, 2, false),
                   "has 0 twice");
    EXPECT_REFUSED(berth_op_reduce(graph, INPUT_OF(2), BERTH_REDUCE_SUM, NULL, 1, false),
                   "the list of axes is NULL");
    EXPECT_REFUSED(berth_op_reduce(graph, INPUT_OF(2), (berth_reduction)9, axes, 1, false),
                   "9 is not a reduction");
    EXPECT_REFUSED(berth_op_cumsum(graph, INPUT_OF(2), 1, false, false), "has no axis 1");
}

static void bad_indices_and_sorts_are_refused(void **state) {
    EXPECT_REFUSED(berth_op_take(graph, INPUT_OF(2), INPUT_OF(3), 0), "must be int32");
    EXPECT_REFUSED(berth_op_take(graph, INPUT_OF(2, 2, 2, 2, 2), INTEGERS_OF(1, 1, 1, 1, 1), 1),
                   "more than 8 axes");
    EXPECT_REFUSED(berth_op_take_along_axis(graph, INPUT_OF(2, 3), INTEGERS_OF(3), 1),
                   "indices of shape 3 do not go along axis 1 of 2x3");
    EXPECT_REFUSED(berth_op_scatter(graph, INPUT_OF(1, 3), INTEGERS_OF(2, 3), INPUT_OF(2, 3), 1,
                                    BERTH_SCATTER_ADD),
                   "do not go along axis 1 of 1x3");
    EXPECT_REFUSED(
        berth_op_scatter(graph, INPUT_OF(3), INTEGERS_OF(2), INPUT_OF(2), 0, (berth_scatter_mode)2),
        "2 is not a mode");
    berth_tensor *top[2];
    EXPECT_REFUSED(berth_op_top_k(graph, INPUT_OF(2, 3), 4, top, top + 1), "a k from 1 to 3");
    EXPECT_REFUSED(berth_op_top_k(graph, INPUT_OF(2, 3), 1, top, NULL), "is NULL");
    EXPECT_REFUSED(berth_op_argsort(graph, INPUT_OF(INT64_C(1) << 31), 0, false),
                   "int32 cannot number");
}

static void what_does_not_fit_an_image_is_refused_with_a_remedy(void **state) {
    berth_window_options causal = berth_window_defaults();
    causal.padding = BERTH_PADDING_CAUSAL;
    EXPECT_REFUSED(berth_op_average_pool2d(graph, INPUT_OF(1, 4, 4, 1), 2, 2, &causal),
                   "pooling cannot be causal");
    EXPECT_REFUSED(berth_op_conv2d(graph, INPUT_OF(1, 4, 4, 6), INPUT_OF(3, 3, 2, 8), NULL, NULL),
                   "makes 3 groups of 2 channels; its filters must be a multiple of the groups");
    EXPECT_REFUSED(
        berth_op_conv2d_transpose(graph, INPUT_OF(1, 4, 4, 2), INPUT_OF(3, 3, 5, 2), 7, 6, NULL),
        "cannot turn 1x4x4x2 into 1x7x6x5, which the kernel 3x3x5x2 would convolve to 1x5x4x2; "
        "change the output's size");
    EXPECT_REFUSED(
        berth_op_conv2d_transpose(graph, INPUT_OF(1, 4, 4, 2), INPUT_OF(3, 3, 2, 5), 6, 6, NULL),
        "change the kernel's last axis");
    EXPECT_REFUSED(
        berth_op_upsample2d(graph, INPUT_OF(1, 4, 4, 1), 2, 0, BERTH_INTERPOLATION_NEAREST),
        "from 1 to 32768, but got 0");
    EXPECT_REFUSED(berth_op_translate2d(graph, INPUT_OF(3, 4, 4, 1), INPUT_OF(2),
                                        BERTH_INTERPOLATION_NEAREST, BERTH_FILL_WRAP, 0),
                   "offsets of shape 3x2, but got 2");
}

static void bad_arguments_are_refused_by_name(void **state) {
    EXPECT_REFUSED(berth_op_relu(graph, NULL), "a tensor is NULL");
    EXPECT_REFUSED(berth_graph_input(graph, "x", (berth_dtype)9, BERTH_SCALAR),
                   "9 is not an element type");
    EXPECT_REFUSED(berth_op_softmax_cross_entropy(graph, INPUT_OF(2, 3), INPUT_OF(2)),
                   "is float32, but must be int32");
    EXPECT_REFUSED(berth_op_cast(graph, INPUT_OF(2), BERTH_INT32, 2), "cannot scale an int32");
    EXPECT_REFUSED(berth_op_dropout(graph, INPUT_OF(2), NULL, 1, 0), "less than 1, but got 1");
    EXPECT_REFUSED(berth_op_blend(graph, INPUT_OF(2), INPUT_OF(2), 0, 1),
                   "only a variable can be updated");
    EXPECT_REFUSED(berth_op_conv2d(graph, INPUT_OF(1, 4, 4, 1), INPUT_OF(1, 1, 1, 1), NULL,
                                   &(berth_window_options){0}),
                   "_defaults()");
    berth_graph *other = make_graph(*state);
    EXPECT_REFUSED(berth_op_relu(graph, floats(other, BERTH_SCALAR)), "belongs to another graph");
    berth_graph_destroy(other);
}

static void the_first_mistake_is_kept_and_names_its_layer(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_graph_set_layer(graph, "conv2d_3");
    berth_tensor *y =
        berth_op_conv2d(graph, INPUT_OF(1, 4, 4, 1), INPUT_OF(5, 5, 1, 1), NULL, NULL);
    y = berth_op_relu(graph, y);
    assert_null(y);
    berth_context_fail(*state, BERTH_ERROR_DATA, "something later");
    berth_program *program = NULL;
    assert_int_equal(berth_program_create(graph, &y, 1, NULL, &program), BERTH_ERROR_ARGUMENT);
    assert_string_equal(berth_error_message(*state),
                        "conv2d_3: kernel 5x5 is larger than its input 4x4; use padding \"same\"");
    berth_graph_destroy(graph);
}

static size_t count_ops(const berth_graph *graph, op_kind kind) {
    size_t count = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        count += graph->nodes.items[i]->op.kind == kind;
    }
    return count;
}

static void only_the_gradients_asked_for_are_built(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *wanted[] = {constant(graph, BERTH_SHAPE(2, 1), (const float[]){5, 6}),
                              INPUT_OF(2)};
    berth_tensor *x = constant(graph, BERTH_SHAPE(1, 2), (const float[]){3, 4});
    berth_tensor *loss = berth_op_matmul(graph, x, wanted[0], NULL, BERTH_TRANSPOSE_NONE);
    berth_tensor *gradients[2];
    EXPECT_OK(*state, berth_graph_gradients(graph, loss, wanted, 2, gradients));
    assert_int_equal(count_ops(graph, OP_MATMUL), 2);
    float values[2];
    compute(graph, gradients[0], "cpu", values);
    assert_true(values[0] == 3 && values[1] == 4);
    compute(graph, gradients[1], "cpu", values);
    assert_true(values[0] == 0 && values[1] == 0);
    berth_graph_destroy(graph);
}

static void batch_norm_has_gradients_for_its_own_moments_when_they_are_asked_for(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *wanted[] = {constant(graph, BERTH_SHAPE(2, 1), (const float[]){1, 7}), NULL};
    berth_tensor *variance = NULL;
    berth_op_moments(graph, wanted[0], &wanted[1], &variance);
    berth_tensor *one = berth_op_fill(graph, BERTH_SHAPE(1), 1);
    berth_tensor *y = berth_op_batch_norm(graph, wanted[0], wanted[1], variance, one, one, 16);
    berth_tensor *gradients[2];
    berth_graph_gradients(graph, berth_op_sum(graph, y, 0, -1), wanted, 2, gradients);
    float values[2];
    compute(graph, gradients[1], "cpu", values);
    EXPECT_NEAR(values[0], -2 / 5.0, 1e-6);
    compute(graph, gradients[0], "cpu", values);
    EXPECT_NEAR(values[0], 0, 1e-6);
    berth_graph_destroy(graph);
}

static void a_gradient_that_would_be_wrong_is_refused(void **state) {
    berth_tensor *gradient = NULL;
    berth_graph *graph = make_graph(*state);
    berth_tensor *weight = constant(graph, BERTH_SCALAR, NULL);
    berth_tensor *loss = berth_op_square(graph, weight);
    berth_op_blend(graph, weight, loss, 0, 1);
    EXPECT_FAILURE(*state, berth_graph_gradients(graph, loss, &weight, 1, &gradient),
                   BERTH_ERROR_ARGUMENT, "add the gradients before the update");
    berth_graph_destroy(graph);

    graph = make_graph(*state);
    weight = INPUT_OF(3);
    loss = berth_op_label_match(graph, weight,
                                berth_graph_input(graph, "label", BERTH_INT32, BERTH_SCALAR));
    EXPECT_FAILURE(*state, berth_graph_gradients(graph, loss, &weight, 1, &gradient),
                   BERTH_ERROR_UNSUPPORTED, "label_match has no gradient");
    berth_graph_destroy(graph);

    graph = make_graph(*state);
    weight = INPUT_OF(3);
    EXPECT_FAILURE(*state, berth_graph_gradients(graph, weight, &weight, 1, &gradient),
                   BERTH_ERROR_ARGUMENT, "reduce it to one number");
    berth_graph_destroy(graph);
}

static void ops_have_unique_names_under_their_layers(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = INPUT_OF(2);
    assert_string_equal(berth_tensor_name(berth_op_relu(graph, x)), "relu");
    berth_graph_set_layer(graph, "block");
    assert_string_equal(berth_tensor_name(berth_op_relu(graph, x)), "block/relu");
    assert_string_equal(berth_tensor_name(berth_op_relu(graph, x)), "block/relu_1");
    berth_graph_destroy(graph);
}

/* So many that every bucket holds several. */
static void a_large_graph_keeps_its_layers_variables_and_names_apart(void **state) {
    enum { LAYERS = 3000 };
    berth_graph *graph = make_graph(*state);
    berth_tensor *weights[LAYERS];
    for (int i = 0; i < 2 * LAYERS; i++) {
        short_text name = {""};
        bt_text_append(name.text, sizeof name.text, "layer_%d", i % LAYERS);
        berth_graph_set_layer(graph, name.text);
        if (i < LAYERS) {
            weights[i] = constant(graph, BERTH_SCALAR, NULL);
        }
        berth_tensor *weight = weights[i % LAYERS];
        assert_ptr_equal(berth_graph_variable(graph, weight->variable), weight);
        bt_text_append(name.text, sizeof name.text, "/relu%s", i < LAYERS ? "" : "_1");
        assert_string_equal(berth_tensor_name(berth_op_relu(graph, weight)), name.text);
    }
    assert_int_equal(graph->layers.count, LAYERS);
    berth_graph_destroy(graph);
}

static void a_graph_beyond_the_limit_of_ops_is_refused(void **state) {
    berth_graph *graph = make_graph(*state);
    int made = 0;
    for (berth_tensor *x = berth_op_fill(graph, BERTH_SCALAR, 1); x != NULL; made++) {
        x = berth_op_tanh(graph, x);
    }
    assert_int_equal(made, 250000);
    EXPECT_FAILURE(*state, berth_graph_status(graph), BERTH_ERROR_ARGUMENT, "limit of 250000 ops");
    berth_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(bad_shapes_are_refused_with_their_sizes),
        CONTEXT_TEST(bad_axes_and_edges_are_refused_with_their_values),
        CONTEXT_TEST(bad_slices_and_reductions_are_refused),
        CONTEXT_TEST(bad_indices_and_sorts_are_refused),
        CONTEXT_TEST(what_does_not_fit_an_image_is_refused_with_a_remedy),
        CONTEXT_TEST(bad_arguments_are_refused_by_name),
        CONTEXT_TEST(the_first_mistake_is_kept_and_names_its_layer),
        CONTEXT_TEST(only_the_gradients_asked_for_are_built),
        CONTEXT_TEST(batch_norm_has_gradients_for_its_own_moments_when_they_are_asked_for),
        CONTEXT_TEST(a_gradient_that_would_be_wrong_is_refused),
        CONTEXT_TEST(ops_have_unique_names_under_their_layers),
        CONTEXT_TEST(a_large_graph_keeps_its_layers_variables_and_names_apart),
        CONTEXT_TEST(a_graph_beyond_the_limit_of_ops_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
