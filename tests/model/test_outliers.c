/* A sentinel among a model's inputs must not change the results that do not depend on it. */
#include "core/graph/graph.h"
#include "support/paper_gpu.h"
#include "support/support.h"

/* Enough that Winograd's method is every backend's choice for a hidden layer. */
enum { BATCH = 8, SIDE = 24, CHANNELS = 64, PIXELS = BATCH * SIDE * SIDE };

static berth_config *convolution(const char *name) {
    berth_config *layer = berth_conv2d(CHANNELS, 3, BERTH_LINEAR);
    return berth_set_text(berth_set_text(layer, "padding", "same"), "name", name);
}

static berth_model *begin_model(berth_context *context) {
    return berth_sequential(context, BERTH_SHAPE(SIDE, SIDE, CHANNELS));
}

static float *make_images_of(uint64_t seed) {
    float *values = test_memory((size_t)PIXELS * CHANNELS, sizeof(float));
    for (size_t i = 0; i < (size_t)PIXELS * CHANNELS; i++) {
        values[i] = random_between(&seed, 0, 1);
    }
    return values;
}

static berth_array array_of(const float *images) {
    return (berth_array){images, BERTH_FLOAT32, BERTH_SHAPE(BATCH, SIDE, SIDE, CHANNELS)};
}

static void a_sentinel_changes_only_the_windows_that_hold_it(void **state) {
    enum { ROW = 9, COLUMN = 10 };
    berth_context *context = *state;
    berth_model *model = begin_model(context);
    berth_model_add(model, berth_rescaling(2, -1));
    berth_model_add(model, convolution("first"));
    EXPECT_OK(context, berth_model_set_device(model, "cpu"));
    float *images = make_images_of(1);
    float *results[] = {make_images_of(2), make_images_of(3)};
    const berth_array x = array_of(images);
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        EXPECT_OK(context, berth_model_predict(model, &x, BATCH, results[i],
                                               (size_t)PIXELS * CHANNELS * sizeof(float)));
        images[(size_t)(ROW * SIDE + COLUMN) * CHANNELS] = -9999;
    }
    for (ptrdiff_t pixel = 0; pixel < PIXELS; pixel++) {
        bool holds_it = llabs(pixel / SIDE - ROW) <= 1 && llabs(pixel % SIDE - COLUMN) <= 1;
        double change =
            relative_error(results[1] + pixel * CHANNELS, results[0] + pixel * CHANNELS, CHANNELS);
        EXPECT((change > 0) == holds_it, "pixel %td changed by %g", pixel, change);
    }
    free(results[0]);
    free(results[1]);
    free(images);
    berth_model_destroy(model);
}

/* The passes of the layers whose names end so, that ran by Winograd's method. */
static int count_winograd(berth_context *context, const char *layer) {
    berth_ledger *book = NULL;
    EXPECT_OK(context, berth_ledger_create(context, &book));
    int count = 0;
    for (size_t i = 0; i < book->op_count; i++) {
        count += strcmp(bt_name_leaf(book->ops[i]->layer), layer) == 0 &&
                 strstr(book->ops[i]->kernel, "Winograd") != NULL;
    }
    berth_ledger_destroy(book);
    return count;
}

static void expect_only_hidden_winograd(berth_context *context, const char *device_name) {
    berth_model *inner = begin_model(context);
    berth_model_add(inner, berth_permute(BERTH_SHAPE(2, 1, 3)));
    berth_model_add(inner, convolution("first"));
    berth_model *model = begin_model(context);
    berth_config *layers[] = {berth_flatten(),
                              berth_reshape(BERTH_SHAPE(SIDE, SIDE, CHANNELS)),
                              berth_random_flip("horizontal"),
                              berth_gaussian_noise(0.1),
                              berth_batch_normalization(),
                              berth_up_sampling2d(2),
                              berth_average_pooling2d(2),
                              berth_nested(inner),
                              berth_batch_normalization(),
                              berth_spatial_dropout2d(0.1),
                              berth_gaussian_noise(0.1),
                              berth_prelu(),
                              convolution("hidden"),
                              convolution("last")};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        berth_model_add(model, layers[i]);
    }
    berth_model_destroy(inner);
    berth_model_compile(model, berth_sgd(0.01), berth_mean_squared_error(), NULL);
    EXPECT_OK(context, berth_model_set_device(model, device_name));
    float *images = make_images_of(1);
    const berth_array x = array_of(images);
    const berth_scores *scores = NULL;
    EXPECT_OK(context, berth_model_train_on_batch(model, &x, &x, &scores));
    assert_int_equal(count_winograd(context, "first"), 1); /* Its input's gradient. */
    assert_int_equal(count_winograd(context, "hidden"), 3);
    assert_int_equal(count_winograd(context, "last"), 1); /* Its gradients hold the targets. */
    free(images);
    berth_model_destroy(model);
}

static void inputs_are_raw_until_a_product_has_mixed_them(void **state) {
    expect_only_hidden_winograd(*state, "cpu");
    paper_gpu *gpu = paper_gpu_start(discrete_gpu_limits);
    expect_only_hidden_winograd(gpu->context, PAPER_DEVICE);
    paper_gpu_stop(gpu);
}

static void a_search_is_offered_no_winograd_for_the_inputs_of_a_graph(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = berth_graph_input(graph, "x", BERTH_FLOAT32, array_of(NULL).shape);
    berth_tensor *kernel = berth_op_fill(graph, BERTH_SHAPE(3, 3, CHANNELS, CHANNELS), 1);
    const berth_tensor *y = berth_op_conv2d(graph, x, kernel, NULL, NULL);
    kernel_choice choice = {0};
    for (int candidate = 0; candidate <= choice.alternatives; candidate++) {
        EXPECT_OK(graph->context, bt_gpu_choose_kernel(&discrete_gpu_limits, &y->producer->op,
                                                       candidate, &choice, &graph->context->error));
        assert_null(strstr(choice.name, "Winograd"));
    }
    berth_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_sentinel_changes_only_the_windows_that_hold_it),
        CONTEXT_TEST(inputs_are_raw_until_a_product_has_mixed_them),
        CONTEXT_TEST(a_search_is_offered_no_winograd_for_the_inputs_of_a_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
