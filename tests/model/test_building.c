/* Setting a model up: names, weights, summaries, and the reports of mistakes. */
#include "cli/common/workloads.h"
#include "support/support.h"

static const berth_summary *summarize(berth_context *context, berth_model *model,
                                      int64_t batch_size) {
    const berth_summary *summary = NULL;
    EXPECT_OK(context, berth_model_summary(model, batch_size, &summary));
    return summary;
}

static void the_built_in_models_have_their_sizes(void **state) {
    berth_context *context = *state;
    /* The FLOPs are those of the products alone, so a step has a few percent more. */
    const struct {
        const char *name;
        int64_t parameters;
        double flops;
    } sizes[] = {{"mlp-small", 101770, 0.052e9}, {"tabular", 67988, 0.0107e9},
                 {"cnn-small", 585958, 1.00e9},  {"mlp-deep", 18411530, 54.9e9},
                 {"mlp-wide", 53600266, 20.1e9}, {"cnn-medium", 3274634, 84.0e9},
                 {"squeezenet", 729034, 9.92e9}, {"vgg13", 9570506, 87.4e9},
                 {"vgg19", 38947914, 159e9},     {"resnet50", 23608202, 15.0e9},
                 {"lstm-small", 52362, 0.56e9},  {"transformer-small", 67594, 2.44e9}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const workload *chosen = find_workload(sizes[i].name);
        berth_model *model = create_workload(context, chosen);
        berth_model_set_device(model, "cpu");
        const berth_summary *summary = summarize(context, model, chosen->batch_size);
        assert_int_equal(summary->parameters, sizes[i].parameters);
        assert_true(summary->flops > sizes[i].flops && summary->flops < 1.12 * sizes[i].flops);
        assert_true(summary->memory_bytes >
                    3 * sizeof(float) * (uint64_t)summary->trainable_parameters);
        berth_model_destroy(model);
    }
    assert_int_equal(context->ledger.peak_memory_bytes, 0);
}

static void layers_and_weights_are_named_and_ordered_as_in_keras(void **state) {
    berth_context *context = *state;
    berth_model *model = berth_sequential(context, BERTH_SHAPE(9, 8, 3));
    berth_config *conv = berth_set_pair(berth_conv2d(4, 3, BERTH_RELU), "strides", 2, 1);
    berth_model_add(model, berth_set_text(conv, "padding", "same"));
    berth_model_add(model, berth_set_flag(berth_batch_normalization(), "scale", false));
    berth_model_add(model, berth_config_from_class("MaxPooling2D"));
    berth_model_add(model, berth_set_flag(berth_dense(5, BERTH_LINEAR), "use_bias", false));
    berth_model_add(model, berth_set_text(berth_flatten(), "name", "100%s flat"));
    berth_model_add(model, berth_dense(2, BERTH_SIGMOID));
    const berth_summary *summary = summarize(context, model, 1);
    assert_string_equal(bt_shape_text(&summary->layers[3]->output_shape).text, "2x4x5");
    assert_non_null(strstr(summary->text, "100%s flat"));
    assert_int_equal(summary->parameters - summary->trainable_parameters, 8);

    const char *const expected[][2] = {{"conv2d/kernel", "3x3x3x4"},
                                       {"conv2d/bias", "4"},
                                       {"batch_normalization/beta", "4"},
                                       {"batch_normalization/moving_mean", "4"},
                                       {"batch_normalization/moving_variance", "4"},
                                       {"dense/kernel", "4x5"},
                                       {"dense_1/kernel", "40x2"},
                                       {"dense_1/bias", "2"}};
    assert_int_equal(berth_model_weight_count(model), COUNT_OF(expected));
    berth_variable *weight = NULL;
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        EXPECT_OK(context, berth_model_weight(model, i, &weight));
        berth_shape shape = berth_variable_shape(weight);
        assert_string_equal(berth_variable_name(weight), expected[i][0]);
        assert_string_equal(bt_shape_text(&shape).text, expected[i][1]);
    }
    EXPECT_FAILURE(context, berth_model_weight(model, 8, &weight), BERTH_ERROR_ARGUMENT,
                   "the model has 8");
    berth_model_destroy(model);
}

/* No call is checked, and other work comes between: the mistake must still reach the last one. */
static void expect_layer_refused(berth_context *context, berth_config *layer, const char *text) {
    berth_model *model = berth_sequential(context, BERTH_SHAPE(4, 4, 1));
    berth_model_add(model, berth_conv2d(2, 1, BERTH_RELU));
    berth_model_add(model, layer);
    berth_model_add(model, berth_flatten());
    berth_model_compile(model, berth_adam(1e-3), berth_mean_squared_error(), NULL);
    berth_model_pin(model, "flatten", "cpu");
    berth_context_fail(context, BERTH_ERROR_DATA, "something else");
    EXPECT_FAILURE(context, berth_model_fit(model, NULL, NULL), BERTH_ERROR_ARGUMENT, text);
    berth_model_destroy(model);
}

static void a_bad_layer_is_reported_by_fit_with_its_name(void **state) {
    expect_layer_refused(*state, berth_conv2d(2, 5, BERTH_RELU),
                         "conv2d_1: kernel 5x5 is larger than its input 4x4; use padding \"same\"");
    expect_layer_refused(*state, berth_dense(0, BERTH_RELU),
                         "dense: units is 0, but must be a whole number, at least 1");
    expect_layer_refused(*state, berth_dropout(1.5),
                         "dropout: rate is 1.5, but must be at least 0 and at most 1");
    expect_layer_refused(*state, berth_dropout(NAN), "dropout: rate is nan");
    expect_layer_refused(*state, berth_dense(2, (berth_activation_function)77),
                         "activation is 77, but must be one of linear, relu");
    const berth_activation_function beyond = (berth_activation_function)(BERTH_TANH_SHRINK + 1);
    expect_layer_refused(*state, berth_activation(beyond), "activation is 29");
    expect_layer_refused(*state, berth_dense(2, beyond), "activation is 29");
    expect_layer_refused(*state, berth_conv2d(2, 1, beyond + 1), "activation is 30");
    expect_layer_refused(*state, berth_set_text(berth_max_pooling2d(2), "padding", "full"),
                         "padding is \"full\", but must be one of valid, same");
    expect_layer_refused(*state, berth_set_number(berth_dropout(0.1), "rat", 0),
                         "Dropout has no option \"rat\"; it has rate");
    expect_layer_refused(*state, berth_set_flag(berth_dropout(0.1), "rate", true),
                         "rate cannot be set with berth_set_flag");
    expect_layer_refused(*state, berth_set_text(berth_flatten(), "name", "conv2d"),
                         "two layers are named \"conv2d\"");
    expect_layer_refused(*state, berth_config_from_class("Dense"), "Dense needs its option units");
    expect_layer_refused(*state, berth_config_from_class("ConvLSTM2D"),
                         "\"ConvLSTM2D\" is not a layer that Berth has; use Activation");
    expect_layer_refused(*state, berth_adam(1e-3), "Adam is not a layer");
}

static void options_that_do_not_fit_the_input_are_named(void **state) {
    berth_config *both = berth_set_number(berth_conv2d(2, 1, BERTH_RELU), "strides", 2);
    const struct {
        berth_config *layer;
        const char *text;
    } cases[] = {
        {berth_set_number(berth_conv2d(3, 1, BERTH_RELU), "groups", 2),
         "groups (2) must divide both the input's channels (2) and filters (3)"},
        {berth_set_number(both, "dilation_rate", 2), "cannot both be above 1"},
        {berth_set_text(berth_conv2d(2, 1, BERTH_RELU), "padding", "causal"), "one of valid, same"},
        {berth_conv1d(2, 1, BERTH_RELU), "a sequence of steps x channels, but it is 4x4x2"},
        {berth_reshape(BERTH_SHAPE(5, -1)),
         "reshape: a sample of 4x4x2 cannot be reshaped to 5x-1"},
        {berth_reshape(BERTH_SHAPE(-1, -1)), "cannot be reshaped to -1x-1"},
        {berth_reshape(BERTH_SHAPE(0, -1)), "cannot be reshaped to 0x-1"},
        {berth_permute(BERTH_SHAPE(1, 1, 2)), "dims names an axis twice"},
        {berth_cropping2d(2), "cropping2d: "},
        {berth_softmax(0), "axis 0 is not an axis of a sample of 4x4x2"},
        {berth_set_number(berth_batch_normalization(), "axis", 4), "axis 4 is not an axis"},
        {berth_set_number(berth_normalization(), "mean", 1), "set both mean and variance"},
        {berth_set_list(berth_rescaling(1, 0), "scale", (const double[]){1, 2, 3}, 3),
         "scale has 3 values, but its input needs 1 or 2"},
        {berth_set_list(berth_random_translation(0, 0), "width_factor", (const double[]){0}, 1),
         "a list of two bounds"},
        {berth_set_text(berth_dense(1, BERTH_RELU), "kernel_initializer", "l2"),
         "kernel_initializer: L2 is not an initializer"},
        {berth_set_none(berth_dense(1, BERTH_RELU), "units"), "units cannot be none"},
        {berth_subtract(), "Subtract takes 2 inputs, but got 1"},
        {berth_input(BERTH_SHAPE(3)), "a Sequential model has one input"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_layer_refused(*state, cases[i].layer, cases[i].text);
    }
}

static void other_mistakes_hold_until_they_are_put_right(void **state) {
    berth_context *context = *state;
    const berth_summary *summary = NULL;
    berth_model *model = berth_sequential(context, BERTH_SHAPE(4));
    berth_model_add(model, berth_dense(2, BERTH_LINEAR));
    EXPECT_FAILURE(context, berth_model_fit(model, NULL, NULL), BERTH_ERROR_ARGUMENT,
                   "berth_model_compile() first");

    berth_model_compile(model, berth_sgd(-1), berth_mean_squared_error(), NULL);
    EXPECT_FAILURE(context, berth_model_summary(model, 1, &summary), BERTH_ERROR_ARGUMENT,
                   "optimizer: learning_rate is -1");
    berth_model_compile(model, berth_sgd(1), berth_mean_squared_error(),
                        berth_sparse_top_k_accuracy(2));
    EXPECT_FAILURE(context, berth_model_summary(model, 1, &summary), BERTH_ERROR_ARGUMENT,
                   "accuracy takes class numbers");
    berth_model_compile(model, berth_sgd(1), berth_mean_squared_error(), NULL);

    berth_model_set_device(model, "tpu");
    EXPECT_FAILURE(context, berth_model_summary(model, 1, &summary), BERTH_ERROR_NO_DEVICE,
                   "unknown device \"tpu\"");
    berth_model_set_device(model, "cpu");

    berth_model_pin(model, "dens", "cpu");
    berth_model_pin(model, "other", "cpu");
    berth_model_pin(model, "dense", "cpu");
    EXPECT_FAILURE(context, berth_model_summary(model, 1, &summary), BERTH_ERROR_ARGUMENT,
                   "no such layer; the model has dense");
    berth_model_pin(model, "dens", NULL);
    EXPECT_FAILURE(context, berth_model_status(model), BERTH_ERROR_ARGUMENT,
                   "cannot pin \"other\"");
    berth_model_pin(model, "other", NULL);
    assert_int_equal(summarize(context, model, 1)->parameters, 10);
    berth_variable *kernel = NULL;
    EXPECT_OK(context, berth_model_weight(model, 0, &kernel));
    EXPECT_FAILURE(context, berth_model_add(model, berth_flatten()), BERTH_ERROR_ARGUMENT,
                   "once the model is compiled");
    EXPECT_OK(context, berth_model_weight(model, 0, &kernel));
    berth_model_destroy(model);
}

static void a_null_model_is_refused_and_its_configs_are_released(void **state) {
    (void)state;
    berth_model *model = berth_sequential(NULL, BERTH_SHAPE(4));
    assert_null(model);
    assert_int_equal(berth_model_add(model, berth_flatten()), BERTH_ERROR_ARGUMENT);
    assert_int_equal(
        berth_model_compile(model, berth_sgd(1), berth_mean_squared_error(), berth_accuracy()),
        BERTH_ERROR_ARGUMENT);
    assert_int_equal(berth_model_fit(model, NULL, NULL), BERTH_ERROR_ARGUMENT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(the_built_in_models_have_their_sizes),
        CONTEXT_TEST(layers_and_weights_are_named_and_ordered_as_in_keras),
        CONTEXT_TEST(a_bad_layer_is_reported_by_fit_with_its_name),
        CONTEXT_TEST(options_that_do_not_fit_the_input_are_named),
        CONTEXT_TEST(other_mistakes_hold_until_they_are_put_right),
        cmocka_unit_test(a_null_model_is_refused_and_its_configs_are_released),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
