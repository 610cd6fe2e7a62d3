/* The reference against answers worked out on paper. Every backend is held to the reference, so
 * these are what pins down conventions: layouts, padding, ties and Keras's arithmetic. */
#include "backends/answers.h"

static void matmul_is_row_major(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *a = constant(graph, BERTH_SHAPE(2, 3), counting);
    berth_tensor *b = constant(graph, BERTH_SHAPE(3, 2), counting);
    berth_tensor *bias = constant(graph, BERTH_SHAPE(2), (const float[]){100, 200});
    EXPECT_RESULT(graph, berth_op_matmul(graph, a, b, bias, BERTH_TRANSPOSE_NONE), 122, 228, 149,
                  264);
    EXPECT_RESULT(graph, berth_op_matmul(graph, a, a, NULL, BERTH_TRANSPOSE_B), 14, 32, 32, 77);
    EXPECT_RESULT(graph, berth_op_matmul(graph, b, b, NULL, BERTH_TRANSPOSE_A), 35, 44, 44, 56);
    berth_graph_destroy(graph);
}

static void a_kernel_is_not_flipped_and_odd_padding_goes_last(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *image = constant(graph, BERTH_SHAPE(1, 2, 3, 1), counting);
    berth_tensor *kernel =
        constant(graph, BERTH_SHAPE(2, 2, 1, 1), (const float[]){1000, 100, 10, 1});
    berth_window_options window = berth_window_defaults();
    EXPECT_RESULT(graph, berth_op_conv2d(graph, image, kernel, NULL, &window), 1245, 2356);
    window.padding = BERTH_PADDING_SAME;
    EXPECT_RESULT(graph, berth_op_conv2d(graph, image, kernel, NULL, &window), 1245, 2356, 3060,
                  4500, 5600, 6000);
    window.strides[0] = window.strides[1] = 2;
    EXPECT_RESULT(graph, berth_op_conv2d(graph, image, kernel, NULL, &window), 1245, 3060);
    window = berth_window_defaults();
    window.dilation[1] = 2;
    EXPECT_RESULT(graph, berth_op_conv2d(graph, image, kernel, NULL, &window), 1346);
    berth_graph_destroy(graph);
}

static void a_kernel_has_channels_before_filters(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *pixel = constant(graph, BERTH_SHAPE(1, 1, 1, 2), (const float[]){10, 1});
    berth_tensor *kernel = constant(graph, BERTH_SHAPE(1, 1, 2, 3), counting);
    EXPECT_RESULT(graph, berth_op_conv2d(graph, pixel, kernel, NULL, NULL), 14, 25, 36);
    berth_graph_destroy(graph);
}

static void pooling_ignores_padding_and_favours_the_first_of_a_tie(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *image = constant(graph, BERTH_SHAPE(1, 1, 3, 1), (const float[]){-2, -2, -5});
    berth_window_options window = berth_window_defaults();
    window.padding = BERTH_PADDING_SAME;
    berth_tensor *pooled = berth_op_max_pool2d(graph, image, 2, 2, &window);
    EXPECT_RESULT(graph, pooled, -2, -5);
    EXPECT_RESULT(graph, gradient_of(graph, pooled, image), 1, 0, 1);
    berth_graph_destroy(graph);
}

static void variance_is_biased_and_epsilon_is_under_the_root(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = constant(graph, BERTH_SHAPE(2, 1), (const float[]){1, 7});
    berth_tensor *mean = NULL;
    berth_tensor *variance = NULL;
    berth_op_moments(graph, x, &mean, &variance);
    EXPECT_RESULT(graph, variance, 9);
    berth_tensor *gamma = berth_op_fill(graph, BERTH_SHAPE(1), 10);
    berth_tensor *beta = berth_op_fill(graph, BERTH_SHAPE(1), 1);
    EXPECT_RESULT(graph, berth_op_batch_norm(graph, x, mean, variance, gamma, beta, 16), -5, 7);
    berth_graph_destroy(graph);
}

static void classes_are_scored_along_the_last_axis(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *logits =
        constant(graph, BERTH_SHAPE(2, 2), (const float[]){0, logf(3), 1000, 1000});
    berth_tensor *labels = integers(graph, BERTH_SHAPE(2), (const int32_t[]){1, 1});
    EXPECT_RESULT(graph, berth_op_softmax(graph, logits), 0.25F, 0.75F, 0.5F, 0.5F);
    EXPECT_RESULT(graph, berth_op_softmax_cross_entropy(graph, logits, labels), 0.28768207F,
                  0.69314718F);
    EXPECT_RESULT(graph, berth_op_label_match(graph, logits, labels), 1, 0);
    berth_graph_destroy(graph);
}

static void broadcasting_and_reducing_follow_numpy(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *cube = constant(graph, BERTH_SHAPE(2, 3, 2), counting);
    berth_tensor *column = constant(graph, BERTH_SHAPE(2, 1), (const float[]){10, 20});
    berth_tensor *row = constant(graph, BERTH_SHAPE(3), counting);
    EXPECT_RESULT(graph, berth_op_subtract(graph, column, row), 9, 8, 7, 19, 18, 17);
    EXPECT_RESULT(graph, berth_op_sum(graph, cube, 1, 1), 9, 12, 27, 30);
    EXPECT_RESULT(graph, berth_op_mean(graph, cube, -2, -1), 3.5F, 9.5F);
    berth_tensor *indices = integers(graph, BERTH_SHAPE(2), (const int32_t[]){2, 0});
    EXPECT_RESULT(graph, berth_op_gather(graph, row, indices, BERTH_FLOAT32, 0.5), 1.5F, 0.5F);
    berth_graph_destroy(graph);
}

static void activations_have_tensorflows_values(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = constant(graph, BERTH_SHAPE(3), (const float[]){-3, 0, 3});
    EXPECT_RESULT(graph, berth_op_elu(graph, x, 0.5), -0.47510648F, 0, 3);
    EXPECT_RESULT(graph, berth_op_selu(graph, x), -1.6705687F, 0, 3.152103F);
    EXPECT_RESULT(graph, berth_op_gelu(graph, x), -0.0040497F, 0, 2.9959502F);
    EXPECT_RESULT(graph, berth_op_silu(graph, x), -0.14227763F, 0, 2.8577223F);
    EXPECT_RESULT(graph, berth_op_softplus(graph, x), 0.04858735F, 0.6931472F, 3.0485873F);
    EXPECT_RESULT(graph, berth_op_softplus(graph, berth_op_fill(graph, BERTH_SCALAR, -50)),
                  1.9287499e-22F);
    x = constant(graph, BERTH_SHAPE(3), (const float[]){-4, 1.5F, 7});
    EXPECT_RESULT(graph, berth_op_relu6(graph, x), 0, 1.5F, 6);
    EXPECT_RESULT(graph, berth_op_leaky_relu(graph, x, 0.25), -1, 1.5F, 7);
    EXPECT_RESULT(graph, berth_op_hard_sigmoid(graph, x), 0, 0.75F, 1);
    EXPECT_RESULT(graph, berth_op_hard_silu(graph, x), 0, 1.125F, 7);
    berth_graph_destroy(graph);
}

static void kinks_have_tensorflows_gradients(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = constant(graph, BERTH_SHAPE(4), (const float[]){-3, 0, 3, 6});
    EXPECT_RESULT(graph, gradient_of(graph, berth_op_relu6(graph, x), x), 0, 0, 1, 0);
    EXPECT_RESULT(graph, gradient_of(graph, berth_op_leaky_relu(graph, x, 0.2), x), 0.2F, 0.2F, 1,
                  1);
    EXPECT_RESULT(graph, gradient_of(graph, berth_op_elu(graph, x, 0.5), x), 0.02489353F, 0.5F, 1,
                  1);
    EXPECT_RESULT(graph, gradient_of(graph, berth_op_selu(graph, x), x), 0.08753061F, 1.050701F,
                  1.050701F, 1.050701F);
    EXPECT_RESULT(graph, gradient_of(graph, berth_op_hard_sigmoid(graph, x), x), 0, 1.0F / 6, 0, 0);
    EXPECT_RESULT(graph, gradient_of(graph, berth_op_hard_silu(graph, x), x), 0, 0.5F, 1, 1);
    berth_graph_destroy(graph);
}

static void ties_share_a_maximum_and_all_count_as_in_the_top(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = constant(graph, BERTH_SHAPE(2, 3), (const float[]){1, 5, 5, 4, 2, 2});
    berth_tensor *labels = integers(graph, BERTH_SHAPE(2), (const int32_t[]){2, 2});
    berth_tensor *two = berth_op_fill(graph, BERTH_SCALAR, 2);
    EXPECT_RESULT(graph, berth_op_max(graph, x, 1, 1), 5, 4);
    EXPECT_RESULT(graph, gradient_of(graph, berth_op_max(graph, x, 1, 1), x), 0, 0.5F, 0.5F, 1, 0,
                  0);
    EXPECT_RESULT(graph, berth_op_cast(graph, berth_op_argmax(graph, x), BERTH_FLOAT32, 1), 1, 0);
    EXPECT_RESULT(graph, berth_op_label_in_top(graph, x, labels, 1), 1, 0);
    EXPECT_RESULT(graph, berth_op_label_in_top(graph, x, labels, 2), 1, 1);
    EXPECT_RESULT(graph, berth_op_greater(graph, x, two), 0, 1, 1, 1, 0, 0);
    EXPECT_RESULT(graph, berth_op_equal(graph, x, two), 0, 0, 0, 0, 1, 1);
    berth_graph_destroy(graph);
}

static void elements_move_as_in_numpy(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *cube = constant(graph, BERTH_SHAPE(2, 3, 2), counting);
    berth_tensor *rows = constant(graph, BERTH_SHAPE(2, 3), counting);
    berth_tensor *parts[] = {rows, constant(graph, BERTH_SHAPE(2, 1), counting + 8)};
    berth_tensor *image = constant(graph, BERTH_SHAPE(1, 2, 3, 1), counting);
    EXPECT_RESULT(graph, berth_op_permute(graph, cube, (const int[]){1, 2, 0}, 3), 1, 7, 2, 8, 3, 9,
                  4, 10, 5, 11, 6, 12);
    EXPECT_RESULT(graph, berth_op_reverse(graph, cube, 1), 5, 6, 3, 4, 1, 2, 11, 12, 9, 10, 7, 8);
    EXPECT_RESULT(graph, berth_op_pad(graph, rows, -1, -1, 2), 2, 3, 0, 0, 5, 6, 0, 0);
    EXPECT_RESULT(graph, berth_op_pad2d(graph, image, (const int64_t[]){1, 0, 0, -1}), 0, 0, 1, 2,
                  4, 5);
    EXPECT_RESULT(graph, berth_op_concatenate(graph, parts, 2, 1), 1, 2, 3, 9, 4, 5, 6, 10);
    berth_tensor *singles[9];
    for (size_t i = 0; i < COUNT_OF(singles); i++) {
        singles[i] = constant(graph, BERTH_SHAPE(1), counting + i);
    }
    EXPECT_RESULT(graph, berth_op_concatenate(graph, singles, COUNT_OF(singles), 0), 1, 2, 3, 4, 5,
                  6, 7, 8, 9);
    berth_graph_destroy(graph);
}

static void a_repeated_row_sums_its_gradients(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *table = constant(graph, BERTH_SHAPE(3), counting);
    berth_tensor *indices = integers(graph, BERTH_SHAPE(5), (const int32_t[]){2, 0, 2, -1, 3});
    berth_tensor *rows = berth_op_gather(graph, table, indices, BERTH_FLOAT32, 0.5);
    EXPECT_RESULT(graph, gradient_of(graph, rows, table), 0.5F, 0, 1);
    berth_graph_destroy(graph);
}

static void random_numbers_have_their_distributions_moments(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_shape column = BERTH_SHAPE(100000, 1);
    berth_tensor *counter = integers(graph, BERTH_SHAPE(2), (const int32_t[]){7, 0});
    berth_tensor *drawn[] = {berth_op_random_uniform(graph, column, counter, -1, 5, 1),
                             berth_op_random_normal(graph, column, counter, 2, sqrt(3), 1)};
    const double fourth_moments[] = {81.0 / 5, 27};
    for (size_t i = 0; i < COUNT_OF(drawn); i++) {
        berth_tensor *power = berth_op_affine(graph, drawn[i], 1, -2);
        float moments[3];
        for (size_t order = 0; order < COUNT_OF(moments); order++) {
            compute(graph, berth_op_mean(graph, power, 0, -1), "reference", &moments[order]);
            power = berth_op_square(graph, power);
        }
        /* About four standard errors each. */
        EXPECT_NEAR(moments[0], 0, 0.022);
        EXPECT_NEAR(moments[1], 3, 0.055);
        EXPECT_NEAR(moments[2], fourth_moments[i], 1.1);
    }
    berth_graph_destroy(graph);
}

/* Takes steps on a weight of 1 with the given gradients, on every backend. */
static void expect_weight(berth_context *context, berth_config *(*configure)(void),
                          const float gradients[2], float expected) {
    for (const char *const *name = test_backends; *name != NULL; name++) {
        berth_graph *graph = make_graph(context);
        berth_tensor *weight = constant(graph, BERTH_SCALAR, counting);
        berth_tensor *gradient = berth_graph_input(graph, "gradient", BERTH_FLOAT32, BERTH_SCALAR);
        berth_optimizer *optimizer = NULL;
        EXPECT_OK(context, berth_optimizer_create(context, configure(), &optimizer));
        berth_optimizer_apply(optimizer, graph, &weight, &gradient, 1);
        berth_program *program = make_program(graph, &weight, 1, *name);
        for (int i = 0; i < 2; i++) {
            EXPECT_OK(context,
                      berth_program_write(program, gradient, &gradients[i], sizeof(float)));
            EXPECT_OK(context, berth_program_run(program, 1));
        }
        float actual = 0;
        EXPECT_OK(context, berth_program_read(program, weight, &actual, sizeof actual));
        EXPECT_CLOSE(&actual, &expected, 1, 5e-6);
        berth_program_destroy(program);
        berth_optimizer_destroy(optimizer);
        berth_graph_destroy(graph);
    }
}

static berth_config *nesterov(void) {
    return berth_set_flag(berth_set_number(berth_sgd(0.5), "momentum", 0.5), "nesterov", true);
}

static berth_config *coarse_adam(void) {
    berth_config *adam = berth_set_number(berth_adam(1), "epsilon", 1);
    return berth_set_number(berth_set_number(adam, "beta_1", 0.5), "beta_2", 0.75);
}

static berth_config *coarse_amsgrad(void) {
    return berth_set_flag(coarse_adam(), "amsgrad", true);
}

static berth_config *slow_adam(void) {
    berth_config *adam = berth_set_number(berth_adam(1), "epsilon", 0);
    return berth_set_number(berth_set_number(adam, "beta_1", 0), "beta_2", 0.9999985);
}

static void optimizers_follow_keras(void **state) {
    /* Velocities -1 and -2.5; changes -1.5 and -3.25. */
    expect_weight(*state, nesterov, (const float[]){2, 4}, -3.75F);
    /* m = 2, v = 4, rate 1, and epsilon is added to the uncorrected root: a change of 2/3. Then
     * m = 1, v = 3, rate sqrt(7) / 3, and amsgrad keeps v at 4. */
    expect_weight(*state, coarse_adam, (const float[]){4, 0},
                  1 - 2.0F / 3 - sqrtf(7) / 3 / (sqrtf(3) + 1));
    expect_weight(*state, coarse_amsgrad, (const float[]){4, 0}, 1 - 2.0F / 3 - sqrtf(7) / 9);
    /* The moment uses 1.5e-6, but as a float beta is 25 * 2^-24 below 1, which is 0.66% less. */
    expect_weight(*state, slow_adam, (const float[]){-1, 0}, 1 + sqrtf(25 * 0x1p-24F / 1.5e-6F));
}

static void functions_hold_at_the_ends_of_the_range(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *large = constant(graph, BERTH_SHAPE(2), (const float[]){89, -89});
    berth_tensor *endless = constant(graph, BERTH_SHAPE(2), (const float[]){-INFINITY, -INFINITY});
    berth_tensor *tiny = constant(graph, BERTH_SHAPE(1), &(float){1e-25F});
    berth_tensor *same = constant(graph, BERTH_SHAPE(1), &(float){1e-25F});
    EXPECT_RESULT(graph, berth_op_sinh(graph, large), 2.2448064e38F, -2.2448064e38F);
    EXPECT_RESULT(graph, berth_op_cosh(graph, large), 2.2448064e38F, 2.2448064e38F);
    EXPECT_RESULT(graph, berth_op_floor_divide(graph, large, endless), -1, 0);
    EXPECT_RESULT(graph, gradient_of(graph, berth_op_atan2(graph, tiny, same), tiny), 5e24F);
    berth_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(matmul_is_row_major),
        CONTEXT_TEST(a_kernel_is_not_flipped_and_odd_padding_goes_last),
        CONTEXT_TEST(a_kernel_has_channels_before_filters),
        CONTEXT_TEST(pooling_ignores_padding_and_favours_the_first_of_a_tie),
        CONTEXT_TEST(variance_is_biased_and_epsilon_is_under_the_root),
        CONTEXT_TEST(classes_are_scored_along_the_last_axis),
        CONTEXT_TEST(broadcasting_and_reducing_follow_numpy),
        CONTEXT_TEST(activations_have_tensorflows_values),
        CONTEXT_TEST(kinks_have_tensorflows_gradients),
        CONTEXT_TEST(ties_share_a_maximum_and_all_count_as_in_the_top),
        CONTEXT_TEST(elements_move_as_in_numpy),
        CONTEXT_TEST(a_repeated_row_sums_its_gradients),
        CONTEXT_TEST(random_numbers_have_their_distributions_moments),
        CONTEXT_TEST(functions_hold_at_the_ends_of_the_range),
        CONTEXT_TEST(optimizers_follow_keras),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
