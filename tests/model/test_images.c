/* What the comparisons with Keras cannot show of the layers for images and volumes. */
#include "support/learner.h"

enum { SIDE = 6, ROWS = 22, BATCH = 11 };

static berth_config *first(berth_config *layer) {
    return berth_set_text(layer, "data_format", "channels_first");
}

static berth_config *with_rate(const char *class_name) {
    return berth_set_number(berth_config_from_class(class_name), "rate", 0.2);
}

static berth_config *with_noise_shape(berth_config *layer, double batch) {
    return berth_set_list(layer, "noise_shape", (const double[]){batch, 1, BERTH_OPEN_SIZE, 1}, 4);
}

/* Takes over the model, which has the learner's inputs. */
static berth_model *finish(berth_model *model, const char *device_name) {
    berth_model_add(model, berth_dense(LEARNER_OUTPUTS, BERTH_LINEAR));
    berth_model_compile(model, berth_sgd(0.05), berth_mean_squared_error(), NULL);
    berth_model_set_seed(model, 1);
    berth_model_set_device(model, device_name);
    return model;
}

static berth_model *augmented(berth_context *context, const char *device_name, berth_dataset *data,
                              int64_t part) {
    berth_model *model = berth_sequential(context, BERTH_SHAPE(SIDE, SIDE, 1));
    berth_model_add(model, berth_conv2d(2, 1, BERTH_TANH));
    berth_model_add(model, berth_random_rotation(0.1));
    berth_model_add(model, berth_random_zoom(0.2));
    berth_model_add(model, berth_random_brightness(0.001));
    berth_model_add(model, berth_random_contrast(0.3));
    berth_model_add(model, berth_set_text(berth_random_crop(3, 4), "at_inference", "slice"));
    berth_model_add(model, with_noise_shape(berth_dropout(0.2), 1));
    berth_model_add(model, with_noise_shape(with_rate("AlphaDropout"), BERTH_OPEN_SIZE));
    berth_model_add(model, with_rate("GaussianDropout"));
    berth_model_add(model, berth_flatten());
    berth_fit_options options = berth_fit_defaults();
    options.epochs = 2;
    options.batch_size = BATCH;
    options.micro_batch_size = part;
    EXPECT_OK(context, berth_model_fit(finish(model, device_name), data, &options));
    return model;
}

static void draws_do_not_depend_on_how_a_batch_is_divided(void **state) {
    samples table = make_lessons(*state, ROWS);
    berth_model *whole = augmented(*state, "cpu", table.dataset, 0);
    const struct {
        const char *devices;
        int64_t part;
    } ways[] = {{"cpu", 1}, {"cpu", 4}, {"cpu@2+reference@1", 0}, {"cpu@1+reference@1", 6}};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        berth_model *divided = augmented(*state, ways[i].devices, table.dataset, ways[i].part);
        EXPECT_NEAR(weights_apart(divided, whole), 0, 1e-5);
        berth_model_destroy(divided);
    }
    berth_model_destroy(whole);
    free_samples(&table);
}

static void a_random_crop_takes_every_place_equally_and_one_for_a_batch(void **state) {
    enum { PIXELS = 12, DRAWS = 600 };
    berth_model *model = berth_functional(*state);
    berth_value *y = berth_model_input(model, NULL, BERTH_SHAPE(3, 4, 1));
    berth_layer *crop = berth_model_new_layer(model, berth_random_crop(2, 2));
    y = berth_layer_apply(crop, &y, 1, BERTH_CALL_TRAINING);
    berth_model_set_outputs(model, &y, 1);
    berth_model_set_device(model, "cpu");
    float pixels[2 * PIXELS];
    for (size_t i = 0; i < COUNT_OF(pixels); i++) {
        pixels[i] = (float)(i % PIXELS);
    }
    const berth_array x = {pixels, BERTH_FLOAT32, BERTH_SHAPE(2, 3, 4, 1)};
    int corners[PIXELS] = {0};
    for (int i = 0; i < DRAWS; i++) {
        float crops[8];
        EXPECT_OK(*state, berth_model_predict(model, &x, 2, crops, sizeof crops));
        for (int k = 0; k < 8; k++) {
            assert_int_equal((int)crops[k], (int)crops[0] + k % 2 + k / 2 % 2 * 4);
        }
        corners[(int)crops[0]]++;
    }
    for (int i = 0; i < PIXELS; i++) {
        EXPECT_NEAR(corners[i], i < 8 && i % 4 < 3 ? DRAWS / 6.0 : 0, 37);
    }
    berth_model_destroy(model);

    model = berth_sequential(*state, BERTH_SHAPE(3, 4, 1));
    berth_model_add(model, berth_random_crop(2, 2));
    EXPECT_FAILURE(*state, berth_model_predict(model, &x, 2, pixels, 8 * sizeof *pixels),
                   BERTH_ERROR_ARGUMENT, "an output is 3x4x1 and not 2x2x1, since a RandomCrop");
    berth_model_destroy(model);
}

static void what_matters_only_in_training_stops_only_that(void **state) {
    berth_context *context = *state;
    const struct {
        berth_config *layer;
        berth_status status;
        const char *complaint;
    } cases[] = {
        {berth_config_from_class("MixUp"), BERTH_ERROR_UNSUPPORTED, "MixUp only outside training"},
        {berth_random_rotation(0.1), BERTH_ERROR_ARGUMENT, "an image of height x width x channels"},
        {with_noise_shape(berth_dropout(0.5), 1), BERTH_ERROR_ARGUMENT, "noise_shape does not fit"},
        {berth_set_number(with_rate("AlphaDropout"), "rate", 1), BERTH_ERROR_ARGUMENT, "rate of 1"},
    };
    samples table = make_lessons(context, ROWS);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        berth_model *model = berth_sequential(context, BERTH_SHAPE(SIDE, SIDE));
        berth_model_add(model, cases[i].layer);
        berth_model_add(model, berth_flatten());
        const berth_scores *scores = NULL;
        EXPECT_OK(context, berth_model_evaluate(finish(model, "cpu"), table.dataset, 8, &scores));
        EXPECT_FAILURE(context, berth_model_fit(model, table.dataset, NULL), cases[i].status,
                       cases[i].complaint);
        berth_model_destroy(model);
    }
    free_samples(&table);
}

/* Only the input is transposed. The pooling's gradient spreads over channels that come last. */
static void transposes_cancel_between_layers_with_channels_first(void **state) {
    berth_context *context = *state;
    berth_model *model = berth_sequential(context, BERTH_SHAPE(3, 4, 3));
    for (int i = 0; i < 2; i++) {
        berth_model_add(model,
                        first(berth_set_text(berth_conv2d(5, 2, BERTH_SILU), "padding", "same")));
        berth_model_add(model, berth_set_number(berth_batch_normalization(), "axis", 1));
        berth_model_add(model, berth_relu());
    }
    berth_model_add(model, first(berth_global_average_pooling2d()));
    samples table = make_lessons(context, ROWS);
    EXPECT_OK(context, berth_model_train_on_batch(finish(model, "cpu"), &table.x, &table.y, NULL));
    berth_ledger *book = NULL;
    EXPECT_OK(context, berth_ledger_create(context, &book));
    int copies = 0;
    for (size_t i = 0; i < book->op_count; i++) {
        copies += strstr(book->ops[i]->op, "copy") || strstr(book->ops[i]->op, "permute");
    }
    assert_int_equal(copies, 1);
    berth_ledger_destroy(book);
    berth_model_destroy(model);
    free_samples(&table);
}

static void expect_refused(berth_context *context, berth_shape shape, berth_config *layer,
                           const char *complaint) {
    berth_model *model = berth_sequential(context, shape);
    EXPECT_FAILURE(context, berth_model_add(model, layer), BERTH_ERROR_ARGUMENT, complaint);
    berth_model_destroy(model);
}

static void shapes_that_do_not_fit_are_refused(void **state) {
    const berth_shape volume = BERTH_SHAPE(2, 5, 5, 1);
    berth_config *transposed =
        berth_set_number(berth_config_from_class("Conv3DTranspose"), "filters", 1);
    berth_set_list(berth_set_number(transposed, "kernel_size", 2), "output_padding",
                   (const double[]){1, 0, 0}, 3);
    expect_refused(*state, volume, transposed, "output_padding must be less than the stride");
    expect_refused(*state, volume, berth_conv3d(1, 3, BERTH_LINEAR), "larger than its input");
    expect_refused(*state, volume, first(berth_conv2d(1, 1, BERTH_LINEAR)),
                   "an image of channels x height x width, but it is 2x5x5x1");
    expect_refused(*state, volume,
                   berth_set_pair(berth_config_from_class("Cropping3D"), "cropping", 1, 1),
                   "needs 6 values");
    expect_refused(*state, BERTH_SHAPE(1 << 30, 1, 1, 1), berth_conv3d(1, 1, BERTH_LINEAR),
                   "too large to convolve");
    expect_refused(*state, BERTH_SHAPE(4, 4, 1),
                   berth_set_text(berth_up_sampling2d(INT32_MAX), "interpolation", "bicubic"),
                   "cannot resize 4 pixels");
}

static void open_sizes_stay_open_until_they_are_resized(void **state) {
    const int64_t open = BERTH_OPEN_SIZE;
    berth_model *model = berth_sequential(*state, BERTH_SHAPE(open, open, open, 2));
    berth_model_add(model, berth_conv3d(3, 3, BERTH_RELU));
    berth_model_add(model, berth_max_pooling3d(2));
    berth_model_add(model, berth_time_distributed(berth_resizing(2, 5)));
    EXPECT_OK(*state, berth_model_status(model));
    berth_shape found = berth_value_shape(berth_model_output_value(model, 0));
    berth_shape expected = BERTH_SHAPE(open, 2, 5, 3);
    assert_memory_equal(found.dims, expected.dims, 4 * sizeof *found.dims);
    berth_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(draws_do_not_depend_on_how_a_batch_is_divided),
        CONTEXT_TEST(a_random_crop_takes_every_place_equally_and_one_for_a_batch),
        CONTEXT_TEST(what_matters_only_in_training_stops_only_that),
        CONTEXT_TEST(transposes_cancel_between_layers_with_channels_first),
        CONTEXT_TEST(shapes_that_do_not_fit_are_refused),
        CONTEXT_TEST(open_sizes_stay_open_until_they_are_resized),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
