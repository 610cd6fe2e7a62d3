/* The reference's conventions for images, against answers from paper and from Keras. */
#include "backends/answers.h"

static berth_tensor *row(berth_graph *graph) {
    return constant(graph, BERTH_SHAPE(1, 1, 4, 1), (const float[]){1, 2, 4, 8});
}

static void groups_take_consecutive_channels_and_filters(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *pixel =
        constant(graph, BERTH_SHAPE(1, 1, 1, 4), (const float[]){1000, 100, 10, 1});
    berth_tensor *halves = constant(graph, BERTH_SHAPE(1, 1, 2, 4), counting);
    berth_tensor *depthwise = constant(graph, BERTH_SHAPE(1, 1, 1, 8), counting);
    EXPECT_RESULT(graph, berth_op_conv2d(graph, pixel, halves, NULL, NULL), 1500, 2600, 37, 48);
    EXPECT_RESULT(graph, berth_op_conv2d(graph, pixel, depthwise, NULL, NULL), 1000, 2000, 300, 400,
                  50, 60, 7, 8);
    berth_graph_destroy(graph);
}

static void a_causal_window_ends_at_its_own_cell(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *kernel = constant(graph, BERTH_SHAPE(1, 2, 1, 1), (const float[]){10, 1});
    berth_window_options window = berth_window_defaults();
    window.padding = BERTH_PADDING_CAUSAL;
    window.strides[1] = 2;
    EXPECT_RESULT(graph, berth_op_conv2d(graph, row(graph), kernel, NULL, &window), 1, 24);
    window.strides[1] = 1;
    window.dilation[1] = 2;
    EXPECT_RESULT(graph, berth_op_conv2d(graph, row(graph), kernel, NULL, &window), 1, 2, 14, 28);
    berth_graph_destroy(graph);
}

static void a_transposed_convolution_is_cut_as_its_convolution_is_padded(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = constant(graph, BERTH_SHAPE(1, 1, 2, 1), (const float[]){1, 10});
    berth_tensor *kernel = constant(graph, BERTH_SHAPE(1, 3, 1, 1), counting);
    berth_window_options window = berth_window_defaults();
    window.strides[1] = 2;
    EXPECT_RESULT(graph, berth_op_conv2d_transpose(graph, x, kernel, 1, 6, &window), 1, 2, 13, 20,
                  30, 0);
    window.padding = BERTH_PADDING_SAME;
    EXPECT_RESULT(graph, berth_op_conv2d_transpose(graph, x, kernel, 1, 4, &window), 1, 2, 13, 20);
    EXPECT_RESULT(graph, berth_op_conv2d_transpose(graph, x, kernel, 1, 3, &window), 2, 13, 20);
    berth_graph_destroy(graph);
}

static void an_average_leaves_padding_out_of_the_count(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *image = constant(graph, BERTH_SHAPE(1, 3, 3, 1), counting);
    berth_window_options window = berth_window_defaults();
    window.padding = BERTH_PADDING_SAME;
    EXPECT_RESULT(graph, berth_op_average_pool2d(graph, image, 2, 2, &window), 3, 4.5F, 7.5F, 9);
    berth_graph_destroy(graph);
}

static void upsampled_pixels_have_their_centres_at_halves(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *pair = constant(graph, BERTH_SHAPE(1, 1, 2, 1), (const float[]){0, 12});
    EXPECT_RESULT(graph, berth_op_upsample2d(graph, pair, 1, 3, BERTH_INTERPOLATION_NEAREST), 0, 0,
                  0, 12, 12, 12);
    EXPECT_RESULT(graph, berth_op_upsample2d(graph, pair, 1, 3, BERTH_INTERPOLATION_BILINEAR), 0, 0,
                  4, 8, 12, 12);
    EXPECT_RESULT(graph, berth_op_upsample2d(graph, pair, 2, 2, BERTH_INTERPOLATION_BILINEAR), 0, 3,
                  9, 12, 0, 3, 9, 12);
    berth_graph_destroy(graph);
}

static void the_first_offset_moves_an_image_down(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *image = constant(graph, BERTH_SHAPE(1, 2, 2, 1), counting);
    berth_tensor *down = constant(graph, BERTH_SHAPE(1, 2), (const float[]){1, 0});
    EXPECT_RESULT(graph,
                  berth_op_translate2d(graph, image, down, BERTH_INTERPOLATION_NEAREST,
                                       BERTH_FILL_CONSTANT, 9),
                  9, 9, 1, 2);
    berth_graph_destroy(graph);
}

static void translations_fill_and_round_as_tensorflow_does(void **state) {
    berth_graph *graph = make_graph(*state);
    static const struct {
        berth_fill_mode mode;
        berth_interpolation interpolation;
        float offset;
        float expected[4];
    } answers[] = {
        {BERTH_FILL_REFLECT, BERTH_INTERPOLATION_NEAREST, 1.5F, {2, 1, 2, 4}},
        {BERTH_FILL_REFLECT, BERTH_INTERPOLATION_BILINEAR, -1.75F, {3.5F, 7, 8, 5}},
        {BERTH_FILL_REFLECT, BERTH_INTERPOLATION_BILINEAR, -9.25F, {2.5F, 5, 8, 7}},
        {BERTH_FILL_WRAP, BERTH_INTERPOLATION_NEAREST, 0.25F, {8, 2, 4, 8}},
        {BERTH_FILL_WRAP, BERTH_INTERPOLATION_BILINEAR, 1.5F, {6, 8, 1.5F, 3}},
        {BERTH_FILL_WRAP, BERTH_INTERPOLATION_BILINEAR, -1.75F, {3.5F, 7, 1, 1.75F}},
        {BERTH_FILL_NEAREST, BERTH_INTERPOLATION_NEAREST, -0.5F, {2, 4, 8, 8}},
        {BERTH_FILL_NEAREST, BERTH_INTERPOLATION_BILINEAR, 1.5F, {1, 1, 1.5F, 3}},
        {BERTH_FILL_CONSTANT, BERTH_INTERPOLATION_NEAREST, 0.5F, {100, 2, 4, 8}},
        {BERTH_FILL_CONSTANT, BERTH_INTERPOLATION_BILINEAR, -1.75F, {3.5F, 7, 77, 100}},
    };
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        berth_tensor *offsets =
            constant(graph, BERTH_SHAPE(1, 2), (const float[]){0, answers[i].offset});
        berth_tensor *moved = berth_op_translate2d(graph, row(graph), offsets,
                                                   answers[i].interpolation, answers[i].mode, 100);
        expect_result(graph, moved, answers[i].expected, 4);
    }
    berth_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(groups_take_consecutive_channels_and_filters),
        CONTEXT_TEST(a_causal_window_ends_at_its_own_cell),
        CONTEXT_TEST(a_transposed_convolution_is_cut_as_its_convolution_is_padded),
        CONTEXT_TEST(an_average_leaves_padding_out_of_the_count),
        CONTEXT_TEST(upsampled_pixels_have_their_centres_at_halves),
        CONTEXT_TEST(the_first_offset_moves_an_image_down),
        CONTEXT_TEST(translations_fill_and_round_as_tensorflow_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
