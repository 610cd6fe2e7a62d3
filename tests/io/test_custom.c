/* Custom objects and the arguments of calls, from C and in files. tests/keras has their arithmetic.
 */
#include "io/files.h"

static const char path[] = "model.keras";

/* x * gain + offset, and perhaps dropout. */
static berth_tensor *scale(berth_custom_call *call) {
    berth_graph *graph = call->graph;
    berth_shape shape = berth_tensor_shape(call->inputs[0]);
    const berth_option *offset = berth_custom_option(call->config, "offset");
    if (offset == NULL) {
        return berth_custom_refuse(call, "Scale needs an offset");
    }
    berth_tensor *gain = berth_custom_weight(call, "gain", BERTH_SHAPE(shape.dims[shape.rank - 1]),
                                             berth_constant(3), true);
    berth_tensor *y =
        berth_op_affine(graph, berth_op_multiply(graph, call->inputs[0], gain), 1, offset->number);
    call->output_masks[0] = call->masks[0];
    bool drops = call->training && berth_custom_option(call->config, "drops") != NULL;
    return drops ? berth_op_dropout(graph, y, berth_custom_counter(call), 0.5, call->seed) : y;
}

static berth_tensor *gap(berth_custom_call *call) {
    berth_tensor *errors = berth_op_subtract(call->graph, call->inputs[1], call->inputs[0]);
    return berth_op_affine(call->graph, berth_op_sum(call->graph, errors, 1, -1),
                           *(double *)call->user, 0);
}

static berth_status register_all(berth_context *context) {
    static double factor = 10;
    berth_custom_options options = berth_custom_defaults();
    options.user = &factor;
    berth_status status = berth_register_layer(context, "Scale", scale, NULL);
    return status != BERTH_OK ? status : berth_register_loss(context, "gap", gap, &options);
}

static berth_config *scale_with(berth_context *context, double offset) {
    berth_config *config = berth_set_text(berth_custom(context, "Scale"), "offset", "replaced");
    berth_set_list(berth_set_flag(config, "flag", true), "list", (double[]){1, 2.5}, 2);
    return berth_set_number(berth_set_text(config, "word", "a"), "offset", offset);
}

/* The custom layer lies within a wrapped model. */
static berth_model *make_model(berth_context *context) {
    berth_model *step = berth_sequential(context, BERTH_SHAPE(1));
    berth_model_add(step, scale_with(context, 0.5));
    berth_model *model = berth_sequential(context, BERTH_SHAPE(2, 1));
    berth_model_add(model, berth_time_distributed(berth_nested(step)));
    berth_model_destroy(step);
    berth_model_compile(model, berth_sgd(0.01), berth_custom(context, "gap"),
                        berth_set_text(berth_custom(context, "gap"), "name", "renamed"));
    berth_model_set_device(model, "cpu");
    return model;
}

static const berth_array x = {(const float[]){1, -2}, BERTH_FLOAT32, {3, {1, 2, 1}}};

static void expect_results(berth_model *model) {
    berth_context *context = berth_model_context(model);
    float outputs[2] = {NAN, NAN};
    EXPECT_OK(context, berth_model_predict(model, &x, 1, outputs, sizeof outputs));
    EXPECT_CLOSE(outputs, ((float[]){3.5F, -5.5F}), 2, 1e-6);
    berth_model_destroy(model);
}

static void they_are_saved_copied_and_loaded_by_name(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    EXPECT_OK(context, register_all(context));
    berth_model *model = make_model(context);
    EXPECT_OK(context, berth_model_save(model, path));
    EXPECT_OK(context, berth_model_load_weights(model, path));
    berth_model *copy = NULL;
    EXPECT_OK(context, berth_model_extract(model, (const char *[]){"time_distributed"}, 1, &copy));
    expect_results(copy);
    for (int round = 0; round < 2; round++) {
        EXPECT_OK(context, berth_model_load(context, path, NULL, &copy));
        EXPECT_OK(context, berth_model_check_alike(copy, model));
        EXPECT_OK(context, berth_model_save(copy, path));
        const berth_layer *layer = berth_model_find_layer(copy, "time_distributed/Scale");
        assert_string_equal(berth_custom_option(berth_layer_config(layer), "word")->text, "a");
        const berth_scores *scores = NULL;
        const berth_samples batch = {sizeof batch, 1, &x, 1, &x};
        EXPECT_OK(context, berth_model_train_on_samples(copy, &batch, &scores));
        EXPECT_NEAR(scores->values[berth_scores_find(scores, "renamed")], -10, 1e-6);
        berth_model_destroy(copy);
    }
    expect_results(model);

    berth_context *other = NULL;
    EXPECT_OK(NULL, berth_context_create(NULL, &other));
    EXPECT_FAILURE(other, try_load(other, path), BERTH_ERROR_UNSUPPORTED,
                   "can be registered from C");
    berth_context_destroy(other);
}

/* ConvNeXt's StochasticDepth then drops whole samples. */
static void random_layers_draw_anew_in_each_step(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    enum { ROWS = 400 };
    EXPECT_OK(context, register_all(context));
    berth_config *layers[] = {
        berth_set_flag(scale_with(context, 3), "drops", true),
        berth_set_number(berth_config_from_class("StochasticDepth"), "drop_path_rate", 0.5)};
    float ones[ROWS][2];
    for (size_t i = 0; i < ROWS; i++) {
        ones[i][0] = ones[i][1] = 1;
    }
    const berth_array inputs = {ones, BERTH_FLOAT32, BERTH_SHAPE(ROWS, 2)};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        berth_model *model = berth_functional(context);
        berth_value *y = berth_model_input(model, NULL, BERTH_SHAPE(2));
        y = berth_layer_apply(berth_model_new_layer(model, layers[i]), &y, 1, BERTH_CALL_TRAINING);
        berth_model_set_outputs(model, &y, 1);
        berth_model_set_device(model, "cpu");
        float outputs[2][ROWS][2];
        for (size_t run = 0; run < 2; run++) {
            EXPECT_OK(context, berth_model_predict(model, &inputs, ROWS, outputs[run][0],
                                                   sizeof outputs[run]));
        }
        int kept = 0;
        int changed = 0;
        for (size_t row = 0; row < ROWS; row++) {
            const float *own = outputs[0][row];
            assert_true(i == 0 || own[0] == own[1]);
            kept += own[0] == (i == 0 ? 12.0F : 2.0F);
            changed += own[0] != outputs[1][row][0];
        }
        EXPECT_BETWEEN(kept, 160, 240);
        EXPECT_BETWEEN(changed, 160, 240);
        berth_model_destroy(model);
    }
}

static void a_lambda_goes_by_its_name(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    EXPECT_OK(context, register_all(context));
    static const char json[] =
        "{\"class_name\": \"Sequential\", \"keras_version\": \"2.8.0\", \"config\": {\"layers\": [{"
        "\"class_name\": \"Lambda\", \"config\": {\"name\": \"Scale\", \"batch_input_shape\": "
        "[null, 2, 1], "
        "\"function\": [\"4wE=\", null, null], \"arguments\": {\"offset\": 0.5}}}]}}";
    write_file("model.json", json, strlen(json));
    berth_load_options options = berth_load_defaults();
    options.untrained = true;
    berth_model *model = NULL;
    EXPECT_OK(context, berth_model_load(context, "model.json", &options, &model));
    EXPECT_OK(context, berth_model_save(model, path));
    expect_results(model);
    EXPECT_OK(context, berth_model_load(context, path, NULL, &model));
    expect_results(model);
}

static berth_tensor *misbehave(berth_custom_call *call) {
    const char *how = berth_custom_option(call->config, "how")->text;
    if (strcmp(how, "late") == 0 && call->training) {
        berth_custom_weight(call, "late", BERTH_SCALAR, NULL, true);
    }
    if (strcmp(how, "initializer") == 0) {
        berth_custom_weight(call, "w", BERTH_SCALAR, berth_relu(), true);
    }
    if (strcmp(how, "total") == 0) {
        return berth_op_sum(call->graph, call->inputs[0], 0, -1);
    }
    return strcmp(how, "nothing") == 0 ? NULL : call->inputs[0];
}

static void mistakes_in_a_function_are_reported(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const char *const cases[][2] = {{"late", "did not make the weight late"},
                                           {"initializer", "ReLU is not an initializer"},
                                           {"total", "with the batch first"},
                                           {"nothing", "left an output NULL"}};
    EXPECT_FAILURE(context, berth_register_layer(context, "a>b", misbehave, NULL),
                   BERTH_ERROR_ARGUMENT, "needs a name");
    EXPECT_OK(context, berth_register_layer(context, "Bad", misbehave, NULL));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        berth_model *model = berth_functional(context);
        berth_value *value = berth_model_input(model, NULL, BERTH_SHAPE(2));
        berth_layer *layer = berth_model_new_layer(
            model, berth_set_text(berth_custom(context, "Bad"), "how", cases[i][0]));
        berth_layer_apply(layer, &value, 1, BERTH_CALL_INFERENCE);
        berth_layer_apply(layer, &value, 1, BERTH_CALL_TRAINING);
        EXPECT_FAILURE(context, berth_model_status(model), BERTH_ERROR_ARGUMENT, cases[i][1]);
        berth_model_destroy(model);
    }
    berth_model *model = berth_sequential(context, BERTH_SHAPE(2));
    EXPECT_FAILURE(context, berth_model_add(model, berth_custom(context, "Absent")),
                   BERTH_ERROR_ARGUMENT, "which is not registered");
    berth_model_destroy(model);
}

static void arguments_must_suit_the_parameters(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_value *values[2] = {NULL};
    const struct {
        berth_argument arguments[2];
        const char *complaint;
    } cases[] = {
        {{{NULL, values, 1}, {"scale", values, 1}}, "no parameter \"scale\"; it has inputs, mask"},
        {{{NULL, values, 1}, {"inputs", values, 1}}, "it is given inputs twice"},
        {{{"inputs", values, 1}, {NULL, values, 1}}, "its argument 2 needs a name"},
        {{{NULL}, {"mask", values, 1}}, "it needs its argument inputs"},
        {{{NULL, values, 1}, {"mask", .flag = true}}, "its mask is not a flag"},
        {{{NULL, values, 1}, {"mask", values, 2}}, "it takes 1 value for mask, but got 2"},
        {{{NULL, values + 1, 1}, {"mask", values, 1}}, "its input 1 is NULL"},
        {{{NULL, values, 1}, {"mask", values, 1}}, "its mask is 2x3, but must be like"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        berth_model *model = berth_functional(context);
        values[0] = berth_model_input(model, NULL, BERTH_SHAPE(2, 3));
        berth_layer *layer = berth_model_new_layer(model, berth_global_average_pooling1d());
        assert_null(berth_layer_apply_with(layer, cases[i].arguments, 2, BERTH_CALL_AS_MODEL));
        EXPECT_FAILURE(context, berth_model_status(model), BERTH_ERROR_ARGUMENT,
                       cases[i].complaint);
        berth_model_destroy(model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(they_are_saved_copied_and_loaded_by_name),
        FILE_TEST(random_layers_draw_anew_in_each_step),
        FILE_TEST(a_lambda_goes_by_its_name),
        FILE_TEST(mistakes_in_a_function_are_reported),
        FILE_TEST(arguments_must_suit_the_parameters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
