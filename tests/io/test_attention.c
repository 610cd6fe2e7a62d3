/* What no case from Keras 3.16 shows of attention: earlier versions' meanings, dropout, first
 * weights, open sizes and mistakes. */
#include <stdio.h>

#include "io/files.h"

enum { STEPS = 4 };

static const berth_array steps = {(const float[]){1, 2, 3, 6}, BERTH_FLOAT32, {3, {1, STEPS, 1}}};

#define ONES "{\"class_name\": \"Ones\", \"config\": {}}"
#define X "[\"x\", 0, 0, {}]"
#define INPUT(name, sizes) \
    "{\"class_name\": \"InputLayer\", \"name\": \"" name "\", \"config\": {\"name\": \"" name \
    "\", \"batch_input_shape\": [null, " sizes "]}, \"inbound_nodes\": []}"

/* A model in Keras 2's words, of an input `x` and a `mask`, after it was saved and loaded. */
static berth_model *parse(berth_context *context, const char *version, const char *class_name,
                          const char *options, const char *call) {
    char text[2048];
    snprintf(text, sizeof text,
             "{\"class_name\": \"Functional\", \"keras_version\": \"%s\", \"config\": {\"layers\": "
             "[%s, {\"class_name\": \"%s\", \"name\": \"y\", \"config\": {\"name\": \"y\", %s}, "
             "\"inbound_nodes\": [[%s]]}], \"input_layers\": [[\"x\", 0, 0], [\"mask\", 0, 0]], "
             "\"output_layers\": [[\"y\", 0, 0]]}}",
             version, INPUT("x", "4, 1") "," INPUT("mask", "4, 4"), class_name, options, call);
    berth_model *model = NULL;
    berth_load_options loading = berth_load_defaults();
    loading.untrained = true;
    EXPECT_OK(context, berth_model_load_memory(context, text, strlen(text), &loading, &model));
    EXPECT_OK(context, berth_model_save(model, "m.keras"));
    berth_model_destroy(model);
    EXPECT_OK(context, berth_model_load(context, "m.keras", NULL, &model));
    return model;
}

/* The output for the first step, with every key masked. Takes over the model. */
static float first_output(berth_model *model) {
    static const float zeros[STEPS * STEPS] = {0};
    const berth_array inputs[] = {steps, {zeros, BERTH_FLOAT32, BERTH_SHAPE(1, STEPS, STEPS)}};
    const berth_samples given = {sizeof given, COUNT_OF(inputs), inputs};
    float values[STEPS];
    const berth_predictions room = {values, sizeof values};
    EXPECT_OK(berth_model_context(model),
              berth_model_predict_on_samples(model, &given, 1, &room, 1));
    berth_model_destroy(model);
    return values[0];
}

static void a_query_with_no_key_gets_the_mean_until_keras_3_10(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const char *const versions[] = {"2.8.0", "3.9.2", "3.10.0"};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        berth_model *model = parse(
            context, versions[i], "MultiHeadAttention",
            "\"num_heads\": 1, \"key_dim\": 1, \"dropout\": 0.1, \"kernel_initializer\": " ONES
            ", \"query_shape\": {\"class_name\": \"TensorShape\", \"items\": [null, 4, 1]}",
            "[\"x\", 0, 0, {\"value\": [\"x\", 0, 0], \"attention_mask\": [\"mask\", 0, 0]}]");
        EXPECT_NEAR(first_output(model), i < 2 ? 3 : 0, 1e-6);
    }
}

static void keras_2s_causal_option_becomes_the_flag(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    assert_true(first_output(parse(context, "2.8.0", "Attention", "\"causal\": false", X "," X)) >
                5);
    EXPECT_NEAR(first_output(parse(context, "2.8.0", "Attention", "\"causal\": true", X "," X)), 1,
                1e-6);
}

/* A model of one layer on its input twice. */
static berth_model *attending(berth_context *context, berth_shape shape, berth_config *config) {
    berth_model *model = berth_functional(context);
    berth_value *x = berth_model_input(model, "x", shape);
    berth_value *y = berth_model_merge(model, config, (berth_value *[]){x, x}, 2);
    berth_model_set_outputs(model, &y, 1);
    return model;
}

/* With equal inputs, each output is the sum of the weights that were kept, which are each 1 / 32
 * once they are scaled. */
static void dropout_takes_single_weights_in_training(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    enum { LENGTH = 64 };
    float values[LENGTH];
    for (int i = 0; i < LENGTH; i++) {
        values[i] = 1;
    }
    const berth_array ones = {values, BERTH_FLOAT32, BERTH_SHAPE(1, LENGTH, 1)};
    berth_config *layers[] = {
        berth_attention(), berth_additive_attention(),
        berth_set_text(berth_multi_head_attention(1, 1), "kernel_initializer", "ones")};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        berth_model *model =
            attending(context, BERTH_SHAPE(LENGTH, 1), berth_set_number(layers[i], "dropout", 0.5));
        berth_model_compile(model, berth_sgd(0), berth_mean_squared_error(), NULL);
        const berth_samples batch = {sizeof batch, 1, &ones, 1, &ones};
        const berth_scores *scores = NULL;
        EXPECT_OK(context, berth_model_train_on_samples(model, &batch, &scores));
        EXPECT_NEAR(scores->values[0], 1.0 / LENGTH, 0.6 / LENGTH);
        berth_model_destroy(model);
    }
}

static void expect_limit(berth_model *model, size_t weight, double limit) {
    berth_layer *layer = berth_model_layer(model, berth_model_layer_count(model) - 1);
    size_t count = (size_t)berth_shape_count(berth_layer_weight_info(layer, weight).shape);
    float *values = test_memory(count, sizeof *values);
    berth_variable *variable = NULL;
    EXPECT_OK(berth_model_context(model), berth_layer_weight(layer, weight, &variable));
    EXPECT_OK(berth_model_context(model),
              berth_variable_read(variable, values, count * sizeof *values));
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        largest = fmax(largest, fabsf(values[i]));
    }
    EXPECT_NEAR(largest, 0.97 * limit, 0.031 * limit);
    free(values);
    berth_model_destroy(model);
}

static void first_weights_go_by_the_axes_that_are_summed(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    const berth_shape shape = BERTH_SHAPE(2, 200);
    expect_limit(attending(context, shape, berth_multi_head_attention(4, 10)), 0, sqrt(6.0 / 240));
    expect_limit(attending(context, shape, berth_additive_attention()), 0, sqrt(3.0 / 200));
    for (int names_axes = 0; names_axes <= 1; names_axes++) {
        berth_config *he = berth_config_from_class("HeUniform");
        if (names_axes) {
            berth_set_number(berth_set_number(he, "input_axes", 1), "output_axes", -1);
        }
        berth_model *model = berth_sequential(context, shape);
        berth_config *dense = berth_einsum_dense("abc,cde->abde", BERTH_SHAPE(2, 4, 10));
        berth_model_add(model, berth_set_config(dense, "kernel_initializer", he));
        expect_limit(model, 0, sqrt(6.0 / (names_axes ? 4 : 200)));
    }
}

/* Few queries are multiplied by plain ops, and more by the op for attention. */
static void sequences_may_have_any_length(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_model *model =
        attending(context, BERTH_SHAPE(BERTH_OPEN_SIZE, 1),
                  berth_set_text(berth_multi_head_attention(1, 1), "kernel_initializer", "ones"));
    for (int64_t length = 1; length <= STEPS; length++) {
        const berth_array x = {steps.data, BERTH_FLOAT32, BERTH_SHAPE(1, length, 1)};
        double sums[2] = {0};
        for (const float *next = x.data; next < (const float *)x.data + length; next++) {
            sums[0] += exp((double)*next) * *next;
            sums[1] += exp((double)*next);
        }
        float y[STEPS];
        EXPECT_OK(context, berth_model_predict(model, &x, 1, y, (size_t)length * sizeof *y));
        EXPECT_NEAR(y[0], sums[0] / sums[1], 1e-5);
    }
    berth_model_destroy(model);
}

static void mistakes_are_explained(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    const berth_shape rows = BERTH_SHAPE(3, 4);
    const struct {
        berth_config *layer;
        size_t inputs;
        berth_shape shape;
        const char *message;
    } mistakes[] = {
        {berth_attention(), 2, BERTH_SHAPE(4), "steps x channels"},
        {berth_attention(), 1, rows, "but got 1"},
        {berth_set_number(berth_multi_head_attention(2, 2), "attention_axes", 2), 2, rows, "last"},
        {berth_set_number(berth_multi_head_attention(2, 2), "attention_axes", 0), 2, rows, "batch"},
        {berth_set_number(berth_multi_head_attention(2, 2), "sliding_window", 2), 2,
         BERTH_SHAPE(2, 3, 4), "give an attention_mask"},
        {berth_multi_head_attention(INT32_MAX, INT32_MAX), 2, rows, "elements"},
        {berth_set_pair(berth_dot(1), "axes", 1, 2), 2, rows, "differ along the axes 1 and 2"},
        {berth_einsum_dense("abc->ab", BERTH_SHAPE(3)), 1, rows, "must be like"},
        {berth_einsum_dense("abc,ad->dbc", rows), 1, rows, "keep the batch first"},
        {berth_einsum_dense("abc,cd->abd", BERTH_SHAPE(2, 2)), 1, rows, "must give b"},
        {berth_einsum_dense("abc,ce->abd", rows), 1, rows, "kernel's e"},
        {berth_set_text(berth_einsum_dense("abc,cd->abd", rows), "bias_axes", "c"), 1, rows,
         "bias_axes"},
        {berth_group_normalization(3), 1, rows, "must divide its 4 channels"},
        {berth_set_number(berth_rms_normalization(), "axis", 1), 1, rows, "must be the last"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        berth_model *model = berth_functional(context);
        berth_value *x = berth_model_input(model, "x", mistakes[i].shape);
        assert_null(berth_model_merge(model, mistakes[i].layer, (berth_value *[]){x, x},
                                      mistakes[i].inputs));
        EXPECT_FAILURE(context, berth_model_status(model), BERTH_ERROR_ARGUMENT,
                       mistakes[i].message);
        berth_model_destroy(model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(a_query_with_no_key_gets_the_mean_until_keras_3_10),
        FILE_TEST(keras_2s_causal_option_becomes_the_flag),
        FILE_TEST(dropout_takes_single_weights_in_training),
        FILE_TEST(first_weights_go_by_the_axes_that_are_summed),
        FILE_TEST(sequences_may_have_any_length),
        FILE_TEST(mistakes_are_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
