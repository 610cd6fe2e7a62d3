/* A config means what it meant to the Keras that wrote it, and goes on doing so once it is saved.
 * test_versions.c has real files of those versions that still run. */
#include <stdio.h>

#include "io/files.h"

#define FLOATS(shape, ...) (&(berth_array){(const float[]){__VA_ARGS__}, BERTH_FLOAT32, shape})
#define LAYER(class, options) "{\"class_name\": \"" class "\", \"config\": {" options "}}"
#define INPUT(sizes) LAYER("InputLayer", "\"batch_shape\": [null, " sizes "]")
#define SIGMOID LAYER("Activation", "\"activation\": \"sigmoid\"")

static berth_model *parse(berth_context *context, const char *version, const char *layers,
                          const char *compile) {
    char text[2048];
    snprintf(text, sizeof text,
             "{\"class_name\": \"Sequential\", \"keras_version\": \"%s\", \"config\": {\"layers\": "
             "[%s]}, \"compile_config\": {\"optimizer\": \"sgd\", %s}}",
             version, layers, compile);
    berth_model *model = NULL;
    berth_load_options options = berth_load_defaults();
    options.untrained = true;
    EXPECT_OK(context, berth_model_load_memory(context, text, strlen(text), &options, &model));
    return model;
}

/* Takes over the model. */
static berth_model *reload(berth_model *model) {
    berth_context *context = berth_model_context(model);
    EXPECT_OK(context, berth_model_save(model, "m.keras"));
    berth_model_destroy(model);
    EXPECT_OK(context, berth_model_load(context, "m.keras", NULL, &model));
    return model;
}

static void expect_in_config(const char *text, bool present) {
    contents config = read_entry("m.keras", "config.json");
    EXPECT((strstr(config.bytes, text) != NULL) == present, "%s in %s", text, config.bytes);
    free(config.bytes);
}

static const berth_scores *score(berth_model *model, const berth_array *x, const berth_array *y) {
    berth_context *context = berth_model_context(model);
    berth_dataset *data = NULL;
    const berth_scores *scores = NULL;
    EXPECT_OK(context, berth_dataset_create(context, NULL, x, y, &data));
    EXPECT_OK(context, berth_model_evaluate(model, data, x->shape.dims[0], &scores));
    berth_dataset_destroy(data);
    return scores;
}

typedef struct {
    const char *version;
    double expected;
} verdict;

#define PENALIZED \
    INPUT("1") \
    "," LAYER("Flatten", "\"activity_regularizer\": " LAYER("L2", "\"l2\": 1"))

static void some_versions_sum_the_activity_penalty(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const verdict verdicts[] = {{"2.2.4", 30},     {"2.3.1", 30},   {"2.1.6-tf", 30},
                                       {"2.2.4-tf", 7.5}, {"2.15.0", 7.5}, {"3.0.0", 30},
                                       {"3.13.2", 30},    {"3.14.0", 7.5}};
    const berth_array *x = FLOATS(BERTH_SHAPE(4), 1, 2, 3, 4);
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        berth_model *model =
            reload(parse(context, verdicts[i].version, PENALIZED, "\"loss\": \"mse\""));
        EXPECT_NEAR(score(model, x, x)->values[0], verdicts[i].expected, 1e-5);
        expect_in_config("activity_reduction", false);
        berth_model_destroy(model);
    }
}

static void keras_2_has_a_steeper_hard_sigmoid(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const verdict verdicts[] = {{"2.0.5", 0.7}, {"2.15.0", 0.7}, {"3.0.0", 2.0 / 3}};
    const char *layers = INPUT("1")
    "," LAYER("Activation", "\"activation\": \"hard_sigmoid\"");
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        berth_model *model =
            reload(parse(context, verdicts[i].version, layers, "\"loss\": \"mae\""));
        const berth_scores *scores =
            score(model, FLOATS(BERTH_SHAPE(1), 1), FLOATS(BERTH_SHAPE(1), 0));
        EXPECT_NEAR(scores->values[0], verdicts[i].expected, 1e-6);
        expect_in_config("keras2", false);
        berth_model_destroy(model);
    }
}

static void that_sum_is_over_the_whole_of_a_batch_that_is_cut(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_model *model =
        parse(context, "3.13.2", PENALIZED "," LAYER("PReLU", ""), "\"loss\": \"mse\"");
    const berth_array *x = FLOATS(BERTH_SHAPE(4), 1, 2, 3, 4);
    berth_dataset *data = NULL;
    EXPECT_OK(context, berth_dataset_create(context, NULL, x, x, &data));
    berth_fit_options options = berth_fit_defaults();
    options.batch_size = 4;
    options.micro_batch_size = 3;
    EXPECT_OK(context, berth_model_fit(model, data, &options));
    EXPECT_NEAR(berth_model_history(model)->epochs[0]->values[0], 30, 1e-5);
    berth_dataset_destroy(data);
    berth_model_destroy(model);
}

#define NORMALIZATION LAYER("BatchNormalization", "\"momentum\": 0, \"epsilon\": 0.25")

static void expect_moving_variance(berth_context *context, const char *layers, verdict wanted) {
    berth_model *model = reload(parse(context, wanted.version, layers, "\"loss\": \"mse\""));
    const berth_array *x = FLOATS(BERTH_SHAPE(2, 2), 1, -1, 1, -1);
    const berth_scores *scores = NULL;
    EXPECT_OK(context, berth_model_train_on_batch(model, x, x, &scores));
    berth_variable *weight = NULL;
    float variance = NAN;
    EXPECT_OK(context, berth_layer_weight(berth_model_layer(model, 0), 3, &weight));
    EXPECT_OK(context, berth_variable_read(weight, &variance, sizeof variance));
    EXPECT_NEAR(variance, wanted.expected, 1e-6);
    berth_model_destroy(model);
}

/* The batch has four values, with a variance of 1. */
static void keras_2_corrects_the_moving_variance(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    const double fused = 4.0 / 3;
    const double standalone = 4 / (4 - 1.25);
    const verdict of_images[] = {
        {"2.1.2", 1},        {"2.1.3", fused},  {"2.2.4", fused * standalone},
        {"2.2.4-tf", fused}, {"2.15.0", fused}, {"3.0.0", 1}};
    const verdict of_sequences[] = {{"2.1.3", 1}, {"2.1.4", standalone}, {"2.15.0", 1}};
    for (size_t i = 0; i < COUNT_OF(of_images); i++) {
        expect_moving_variance(context, INPUT("2, 1, 1") "," NORMALIZATION, of_images[i]);
    }
    for (size_t i = 0; i < COUNT_OF(of_sequences); i++) {
        expect_moving_variance(context, INPUT("2, 1") "," NORMALIZATION, of_sequences[i]);
    }
}

#define SMALL_CROP LAYER("RandomCrop", "\"height\": 1, \"width\": 1")

/* The image has 2 x 5 pixels, and each is 10 times its row plus the square of its column. */
static void a_random_crop_predicts_as_in_its_version(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const verdict verdicts[] = {
        {"2.6.0", 5.75}, {"2.7.0", 7.5}, {"3.5.0", 7.5}, {"3.7.0", 1}, {"3.8.0", 11}};
    const berth_array *x = FLOATS(BERTH_SHAPE(1, 2, 5), 0, 1, 4, 9, 16, 10, 11, 14, 19, 26);
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        berth_model *model =
            reload(parse(context, verdicts[i].version,
                         INPUT("2, 5, 1") "," SMALL_CROP "," LAYER("GlobalAveragePooling2D", ""),
                         "\"loss\": \"mse\""));
        float y = 0;
        EXPECT_OK(context, berth_model_predict(model, x, 1, &y, sizeof y));
        EXPECT_NEAR(y, verdicts[i].expected, 1e-5);
        expect_in_config("at_inference", false);
        berth_model_destroy(model);
    }
}

#define CONTRAST LAYER("RandomContrast", "\"factor\": 0.5")
#define ROTATION LAYER("RandomRotation", "\"factor\": 20, \"value_range\": [0, 255]")

static void early_augmentations_keep_their_ranges(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const verdict least_values[] = {{"2.8.0", -INFINITY}, {"2.9.0", 0}, {"3.5.0", 0}};
    for (size_t i = 0; i < COUNT_OF(least_values); i++) {
        berth_model *model =
            reload(parse(context, least_values[i].version,
                         INPUT("2, 2, 1") "," CONTRAST "," ROTATION, "\"loss\": \"mse\""));
        const berth_config *contrast = berth_layer_config(berth_model_layer(model, 0));
        const berth_option *range = berth_config_find(contrast, "value_range");
        assert_true((range->count > 0 ? range->numbers[0] : 0) == least_values[i].expected);
        const berth_option *falls = berth_config_find(contrast, "factor");
        assert_true(falls->count == 2 && falls->numbers[0] == 0.5);
        const berth_option *turns =
            berth_config_find(berth_layer_config(berth_model_layer(model, 1)), "factor");
        assert_true(turns->count == 2 && turns->numbers[0] == -20);
        berth_model_destroy(model);
    }
    static const char solarized[] =
        "{\"class_name\": \"Sequential\", \"keras_version\": \"3.7.0\", \"config\": {\"layers\": "
        "[" INPUT("2, 2, 1")
    "," LAYER("Solarization", "") "]}}";
    berth_model *model = NULL;
    EXPECT_FAILURE(context,
                   berth_model_load_memory(context, solarized, strlen(solarized), NULL, &model),
                   BERTH_ERROR_UNSUPPORTED, "it also acted at inference");
}

static void early_versions_look_for_fewer_logits(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    const double shares = -log(0.5 / (0.5 + 1 / (1 + exp(-2))));
    const verdict mismatched[] = {
        {"2.2.4", shares}, {"2.3.0-tf", shares}, {"2.4.0", log(1 + exp(2))}};
    for (size_t i = 0; i < COUNT_OF(mismatched); i++) {
        berth_model *model = reload(parse(context, mismatched[i].version, INPUT("2") "," SIGMOID,
                                          "\"loss\": \"categorical_crossentropy\""));
        const berth_shape row = BERTH_SHAPE(1, 2);
        EXPECT_NEAR(score(model, FLOATS(row, 0, 2), FLOATS(row, 1, 0))->values[0],
                    mismatched[i].expected, 1e-5);
        berth_model_destroy(model);
    }
    const verdict saturated[] = {{"2.2.4", -log(1e-7)}, {"2.3.1", 30}, {"2.2.4-tf", 30}};
    for (size_t i = 0; i < COUNT_OF(saturated); i++) {
        berth_model *model = parse(context, saturated[i].version, INPUT("1") "," SIGMOID,
                                   "\"loss\": \"binary_crossentropy\"");
        const berth_shape one = BERTH_SHAPE(1);
        EXPECT_NEAR(score(model, FLOATS(one, -30), FLOATS(one, 1))->values[0],
                    saturated[i].expected, 1e-4);
        berth_model_destroy(model);
    }
}

static void early_versions_choose_accuracy_by_the_loss(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const verdict verdicts[] = {{"2.3.1", 0.5}, {"2.2.4-tf", 0.5}, {"2.3.0-tf", 1}};
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        berth_model *model = reload(parse(context, verdicts[i].version, INPUT("2") "," SIGMOID,
                                          "\"loss\": \"bce\", \"metrics\": [\"acc\"]"));
        const berth_shape row = BERTH_SHAPE(1, 2);
        EXPECT_NEAR(berth_scores_value(score(model, FLOATS(row, 2, 1), FLOATS(row, 1, 0)), "acc"),
                    verdicts[i].expected, 0);
        berth_model_destroy(model);
    }
}

static void a_nested_input_drops_fractions_from_tensorflow_2_2_on(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const char layers[] = INPUT("1")
    "," LAYER("Sequential",
              "\"layers\": [" LAYER(
                  "InputLayer",
                  "\"batch_shape\": [null, 1], \"dtype\": \"int32\"") "," LAYER("Flatten", "") "]");
    static const verdict verdicts[] = {{"2.3.1", -1.75}, {"2.3.0-tf", -1}};
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        berth_model *model = reload(parse(context, verdicts[i].version, layers, "\"loss\": null"));
        float y = NAN;
        EXPECT_OK(context,
                  berth_model_predict(model, FLOATS(BERTH_SHAPE(1), -1.75F), 1, &y, sizeof y));
        EXPECT_NEAR(y, verdicts[i].expected, 0);
        berth_model_destroy(model);
    }
}

static void a_files_own_loss_and_metrics_are_obeyed_with_a_warning(void **state) {
    workspace *self = *state;
    static const char layers[] = INPUT("1")
    "," LAYER("Flatten", "");
    const berth_array *x = FLOATS(BERTH_SHAPE(1), 0.25F);
    const berth_array *y = FLOATS(BERTH_SHAPE(1), 1);
    berth_model *model =
        parse(self->context, "3.16.0", layers, "\"loss\": \"bce\", \"metrics\": [\"accuracy\"]");
    EXPECT_TEXT(self->warnings, "has no softmax or sigmoid, but its binary_crossentropy has "
                                "from_logits=False");
    EXPECT_NEAR(score(model, x, y)->values[0], -log(0.25), 1e-6);

    berth_model_set_loss(model, 0, berth_binary_crossentropy(), 1);
    model = reload(model);
    expect_in_config("\"threshold\": 0.0", false); /* Keras 3.4 would refuse it. */
    EXPECT_NEAR(score(model, x, y)->values[0], log(1 + exp(-0.25)), 1e-6);
    EXPECT_NEAR(berth_scores_value(score(model, x, y), "accuracy"), 1, 0);
    berth_model_destroy(model);

    model = parse(self->context, "3.16.0", layers,
                  "\"metrics\": [\"accuracy\"], \"loss\": " LAYER("BinaryCrossentropy",
                                                                  "\"from_logits\": true"));
    EXPECT_TEXT(self->warnings, "the metric accuracy takes the logits of the output flatten for");
    EXPECT_NEAR(berth_scores_value(score(model, x, y), "accuracy"), 0, 0);
    berth_model_destroy(model);
}

static void a_checkpoint_is_still_like_the_model_that_it_came_from(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const char layers[] = PENALIZED "," LAYER("Rescaling", "\"scale\": 1, \"offset\": NaN");
    static const char compile[] = "\"metrics\": [\"accuracy\"]";
    berth_model *models[] = {parse(context, "3.13.2", layers, compile),
                             parse(context, "3.16.0", layers, compile)};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        berth_model_set_loss(models[i], 0, berth_binary_crossentropy(), 1);
    }
    models[1] = reload(models[1]);
    EXPECT_OK(context, berth_model_check_alike(models[0], models[1]));
    berth_model_destroy(models[0]);
    berth_model_destroy(models[1]);
}

static void pythons_words_for_numbers_are_read_and_written(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const char layers[] = INPUT("4")
    "," LAYER("Rescaling",
              "\"name\": \"NaN\", \"scale\": 1, \"offset\": [Infinity,-Infinity, NaN, 1e2]");
    berth_model *model = reload(parse(context, "3.16.0", layers, "\"loss\": null"));
    expect_in_config("\"offset\": [Infinity, -Infinity, NaN, 100.0]", true);
    assert_non_null(berth_model_find_layer(model, "NaN"));
    float y[4] = {0};
    EXPECT_OK(context,
              berth_model_predict(model, FLOATS(BERTH_SHAPE(1, 4), 1, 1, 1, 1), 1, y, sizeof y));
    EXPECT_CLOSE(y, ((const float[]){INFINITY, -INFINITY, NAN, 101}), 4, 0);
    berth_model_destroy(model);

    static const char broken[] = "{\"a\": NaN, ?}";
    EXPECT_FAILURE(context, berth_model_load_memory(context, broken, strlen(broken), NULL, &model),
                   BERTH_ERROR_DATA, "at byte 12");
}

static void a_byte_order_mark_may_come_before_a_config(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    fetch("keras2.13-chain-sgd.keras");
    edit("keras2.13-chain-sgd.keras", "config.json", "{", "\xEF\xBB\xBF{");
    EXPECT_OK(context, try_load(context, "keras2.13-chain-sgd.keras"));
}

#define MASKED_LSTM(flag) \
    INPUT("3, 2") \
    "," LAYER("Masking", "") "," LAYER("LSTM", "\"units\": 2, \"return_sequences\": " flag)

static void masks_that_versions_disagree_on_are_warned_of(void **state) {
    workspace *self = *state;
    static const struct {
        const char *version;
        const char *layers;
        const char *warning;
    } cases[] = {
        {"2.15.0", MASKED_LSTM("false"), NULL},
        {"3.16.0", MASKED_LSTM("true"), NULL},
        {"2.15.0", MASKED_LSTM("true"),
         "Keras 3.16 has other rules for the mask of layer \"lstm\""},
        {"3.17.0", MASKED_LSTM("true"), "layer \"lstm\" drops its mask, as in 3.16"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        self->warnings[0] = '\0';
        berth_model_destroy(
            reload(parse(self->context, cases[i].version, cases[i].layers, "\"loss\": \"mse\"")));
        if (cases[i].warning != NULL) {
            EXPECT_TEXT(self->warnings, cases[i].warning);
        } else {
            assert_string_equal(self->warnings, "");
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(some_versions_sum_the_activity_penalty),
        FILE_TEST(that_sum_is_over_the_whole_of_a_batch_that_is_cut),
        FILE_TEST(keras_2_has_a_steeper_hard_sigmoid),
        FILE_TEST(masks_that_versions_disagree_on_are_warned_of),
        FILE_TEST(keras_2_corrects_the_moving_variance),
        FILE_TEST(a_random_crop_predicts_as_in_its_version),
        FILE_TEST(early_augmentations_keep_their_ranges),
        FILE_TEST(early_versions_look_for_fewer_logits),
        FILE_TEST(early_versions_choose_accuracy_by_the_loss),
        FILE_TEST(a_nested_input_drops_fractions_from_tensorflow_2_2_on),
        FILE_TEST(a_files_own_loss_and_metrics_are_obeyed_with_a_warning),
        FILE_TEST(a_checkpoint_is_still_like_the_model_that_it_came_from),
        FILE_TEST(pythons_words_for_numbers_are_read_and_written),
        FILE_TEST(a_byte_order_mark_may_come_before_a_config),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
