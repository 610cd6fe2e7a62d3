/* Sums whose length grows with the data. Their terms have one sign, so rounding adds up. */
#include "core/graph/graph.h"
#include "support/mirror.h"
#include "support/support.h"

static const float term = 0.1F;

/* That of `verify`. */
static const double tolerance = 2e-5;

/* The CPU's result must be `count` terms in every element. */
static void expect_terms(berth_graph *graph, berth_tensor *sums, int64_t count) {
    EXPECT_OK(graph->context, berth_graph_status(graph));
    size_t size = (size_t)type_count(&sums->type);
    float *values = test_memory(size, sizeof(float));
    compute(graph, sums, "cpu", values);
    for (size_t i = 0; i < size; i++) {
        EXPECT_NEAR(values[i] / ((double)count * term), 1, tolerance);
    }
    free(values);
    berth_graph_destroy(graph);
}

static berth_tensor *gradient_of(berth_graph *graph, berth_tensor *result, berth_tensor *weight) {
    berth_tensor *loss = berth_op_sum(graph, berth_op_affine(graph, result, term, 0), 0, -1);
    berth_tensor *gradient = NULL;
    berth_graph_gradients(graph, loss, &weight, 1, &gradient);
    return gradient;
}

static void expect_kernel_gradient(berth_context *context, berth_shape images, berth_shape taps) {
    berth_graph *graph = make_graph(context);
    berth_tensor *kernel = berth_op_fill(graph, taps, 1);
    berth_tensor *y = berth_op_conv2d(graph, berth_op_fill(graph, images, 1), kernel, NULL, NULL);
    expect_terms(graph, gradient_of(graph, y, kernel), type_rows(&y->type));
}

static void a_depthwise_gradient_is_right_over_many_pixels(void **state) {
    expect_kernel_gradient(*state, BERTH_SHAPE(8, 256, 256, 3), BERTH_SHAPE(3, 3, 1, 3));
    expect_kernel_gradient(*state, BERTH_SHAPE(4000, 10, 10, 3), BERTH_SHAPE(3, 3, 1, 3));
    expect_kernel_gradient(*state, BERTH_SHAPE(1, 1, 1200000, 2), BERTH_SHAPE(1, 3, 1, 2));
}

static void a_kernel_gradient_is_right_by_every_method(void **state) {
    berth_context *context = *state;
    for (cpu_method method = 0; method < CPU_METHOD_COUNT; method++) {
        context->settings.switches.kernels.method = method;
        int64_t channels = method == CPU_METHOD_WINOGRAD ? 16 : 1;
        expect_kernel_gradient(context, BERTH_SHAPE(64 / channels * 2, 226, 226, channels),
                               BERTH_SHAPE(3, 3, channels, channels));
    }
}

static void a_product_is_right_over_a_long_inner_axis(void **state) {
    enum { DEPTH = 2000000 };
    for (int64_t side = 1; side <= 2; side++) {
        berth_graph *graph = make_graph(*state);
        berth_tensor *a = berth_op_fill(graph, BERTH_SHAPE(DEPTH, side), 1);
        berth_tensor *b = berth_op_fill(graph, BERTH_SHAPE(DEPTH, side), term);
        expect_terms(graph, berth_op_matmul(graph, a, b, NULL, BERTH_TRANSPOSE_A), DEPTH);
    }
}

static void an_embedding_gradient_is_right_for_an_id_that_fills_the_batch(void **state) {
    enum { IDS = 200000 };
    berth_graph *graph = make_graph(*state);
    berth_tensor *table = berth_op_fill(graph, BERTH_SHAPE(1, 3), 1);
    berth_tensor *ids =
        berth_op_cast(graph, berth_op_fill(graph, BERTH_SHAPE(IDS), 0), BERTH_INT32, 1);
    berth_tensor *rows = berth_op_gather(graph, table, ids, BERTH_FLOAT32, 1);
    expect_terms(graph, gradient_of(graph, rows, table), IDS);
}

/* Its one weight is 0, and so its absolute errors are the targets. */
static berth_model *make_scorer(berth_context *context, const char *device_name, double rate) {
    berth_model *model = berth_sequential(context, BERTH_SHAPE(1));
    berth_config *layer = berth_set_flag(berth_dense(1, BERTH_LINEAR), "use_bias", false);
    berth_model_add(model, berth_set_config(layer, "kernel_initializer", berth_constant(0)));
    berth_model_compile(model, berth_sgd(rate), berth_mean_absolute_error(), NULL);
    EXPECT_OK(context, berth_model_set_device(model, device_name));
    return model;
}

static berth_dataset *make_columns(berth_context *context, const float *x, const float *y,
                                   int64_t rows) {
    berth_dataset *data = NULL;
    EXPECT_OK(context, berth_dataset_create(
                           context, NULL, &(berth_array){x, BERTH_FLOAT32, BERTH_SHAPE(rows, 1)},
                           &(berth_array){y, BERTH_FLOAT32, BERTH_SHAPE(rows, 1)}, &data));
    return data;
}

enum { ROWS = 65 };

/* The first stands for 2^25 samples, after which a float cannot count further ones. */
static const double long_mean = (0x1p25 + ROWS - 1) / ROWS;

static berth_dataset *make_long_epoch(berth_context *context) {
    static float targets[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        targets[i] = i == 0 ? 0x1p25F : 1;
    }
    return make_columns(context, targets, targets, ROWS);
}

static void expect_long_mean(berth_context *context, const char *device_name) {
    berth_dataset *data = make_long_epoch(context);
    berth_model *model = make_scorer(context, device_name, 0);
    const berth_scores *scores = NULL;
    EXPECT_OK(context, berth_model_evaluate(model, data, 1, &scores));
    EXPECT_NEAR(scores->values[0], long_mean, 0);
    berth_model_destroy(model);
    berth_dataset_destroy(data);
}

static void a_score_counts_every_sample_on_every_backend(void **state) {
    for (const char *const *name = test_backends; *name != NULL; name++) {
        expect_long_mean(*state, *name);
    }
}

static void a_score_counts_every_sample_on_an_outside_backend(void **state) {
    berth_context *context = *state;
    berth_backend mirror = mirror_backend();
    EXPECT_OK(context, berth_context_add_backend(context, &mirror));
    expect_long_mean(context, "mirror");
}

static void an_infinite_score_stays_infinite(void **state) {
    static const float targets[] = {3e38F, 3e38F, 1, 1};
    berth_context *context = *state;
    berth_dataset *data = make_columns(context, targets, targets, COUNT_OF(targets));
    for (const char *const *name = test_backends; *name != NULL; name++) {
        berth_model *model = make_scorer(context, *name, 0);
        const berth_scores *scores = NULL;
        EXPECT_OK(context, berth_model_evaluate(model, data, 1, &scores));
        assert_true(isinf(scores->values[0]));
        berth_model_destroy(model);
    }
    berth_dataset_destroy(data);
}

static berth_status fit_until(berth_model *model, berth_dataset *data, int64_t steps) {
    berth_fit_options options = berth_fit_defaults();
    options.batch_size = 1;
    options.shuffle = false;
    options.resume = true;
    options.max_steps = steps;
    return berth_model_fit(model, data, &options);
}

static void a_fit_that_is_resumed_at_every_step_keeps_its_remainders(void **state) {
    berth_context *context = *state;
    berth_dataset *data = make_long_epoch(context);
    berth_model *model = make_scorer(context, "cpu", 0);
    for (int64_t steps = 1; steps <= ROWS; steps++) {
        EXPECT_OK(context, fit_until(model, data, steps));
    }
    const berth_history *history = berth_model_history(model);
    EXPECT_NEAR(history->epochs[history->epoch_count - 1]->values[0], long_mean, 0);
    berth_model_destroy(model);
    berth_dataset_destroy(data);
}

static void remainders_are_never_taken_for_the_totals_of_other_scores(void **state) {
    berth_context *context = *state;
    berth_dataset *data = make_long_epoch(context);
    berth_model *model = make_scorer(context, "cpu", 0);
    EXPECT_OK(context, fit_until(model, data, 2));
    berth_model *other = make_scorer(context, "cpu", 0);
    for (size_t sums = 1; sums < berth_model_bookmark(model)->total_count; sums++) {
        EXPECT_OK(context, berth_model_add_metric(other, 0, berth_mean_squared_error()));
        EXPECT_OK(context, berth_model_set_bookmark(other, berth_model_bookmark(model)));
        EXPECT_FAILURE(context, fit_until(other, data, 3), BERTH_ERROR_ARGUMENT, "cannot resume");
    }
    berth_model_destroy(other);
    berth_model_destroy(model);
    berth_dataset_destroy(data);
}

static void the_gradients_of_many_micro_batches_add_up(void **state) {
    enum { BATCH = 20000 };
    static float ones[BATCH];
    static float far[BATCH];
    for (size_t i = 0; i < BATCH; i++) {
        ones[i] = 1;
        far[i] = 100;
    }
    berth_context *context = *state;
    berth_dataset *data = make_columns(context, ones, far, BATCH);
    berth_model *model = make_scorer(context, "cpu", 1);
    berth_fit_options options = berth_fit_defaults();
    options.epochs = 2;
    options.batch_size = BATCH;
    options.micro_batch_size = 1;
    EXPECT_OK(context, berth_model_fit(model, data, &options));
    berth_variable *weight = NULL;
    float value = 0;
    EXPECT_OK(context, berth_model_weight(model, 0, &weight));
    EXPECT_OK(context, berth_variable_read(weight, &value, sizeof value));
    EXPECT_NEAR(value, 2, 1e-6);
    berth_model_destroy(model);
    berth_dataset_destroy(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_depthwise_gradient_is_right_over_many_pixels),
        CONTEXT_TEST(a_kernel_gradient_is_right_by_every_method),
        CONTEXT_TEST(a_product_is_right_over_a_long_inner_axis),
        CONTEXT_TEST(an_embedding_gradient_is_right_for_an_id_that_fills_the_batch),
        CONTEXT_TEST(a_score_counts_every_sample_on_every_backend),
        CONTEXT_TEST(a_score_counts_every_sample_on_an_outside_backend),
        CONTEXT_TEST(an_infinite_score_stays_infinite),
        CONTEXT_TEST(a_fit_that_is_resumed_at_every_step_keeps_its_remainders),
        CONTEXT_TEST(remainders_are_never_taken_for_the_totals_of_other_scores),
        CONTEXT_TEST(the_gradients_of_many_micro_batches_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
