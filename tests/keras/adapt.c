/* Adapts the Normalization layers of a case that Keras adapted, and finds the same statistics.
 *
 *   adapt FOLDER
 */
#include <stdio.h>

#include "keras/case_file.h"

enum { SAMPLES = 7, SAMPLE = 6, MOST_VALUES = 64 };

static const char *folder;

/* All the means and variances, which are then forgotten. */
static size_t take_statistics(berth_model *model, float *values) {
    berth_context *context = berth_model_context(model);
    size_t count = 0;
    for (size_t l = 0; l < berth_model_layer_count(model); l++) {
        berth_layer *layer = berth_model_layer(model, l);
        if (berth_layer_model(layer) != NULL) {
            count += take_statistics(berth_layer_model(layer), values + count);
        }
        bool adapts = strcmp(berth_config_class(berth_layer_config(layer)), "Normalization") == 0;
        for (size_t w = 0; adapts && w < 2; w++) {
            size_t size = (size_t)berth_shape_count(berth_layer_weight_info(layer, w).shape);
            berth_variable *weight = NULL;
            EXPECT_OK(context, berth_layer_weight(layer, w, &weight));
            EXPECT_OK(context, berth_variable_read(weight, values + count, size * sizeof(float)));
            EXPECT_OK(context,
                      berth_variable_write(weight, (const float[SAMPLE]){0}, size * sizeof(float)));
            count += size;
        }
    }
    return count;
}

static void expect_statistics(berth_model *model, const float *expected) {
    float found[MOST_VALUES];
    size_t count = take_statistics(model, found);
    assert_int_equal(count, 2 * (1 + 2 + 6 + 3));
    for (size_t i = 0; i < count; i++) {
        EXPECT_NEAR(found[i], expected[i], 1e-5 * (1 + fabsf(expected[i])));
    }
}

/* It gives the samples times 4. */
static berth_status supply(void *user, const berth_batch_request *request) {
    const float *all = user;
    float *batch = request->inputs[0];
    for (int64_t i = 0; i < request->count * SAMPLE; i++) {
        batch[i] = 4 * all[(int64_t)request->samples[i / SAMPLE] * SAMPLE + i % SAMPLE];
    }
    return BERTH_OK;
}

static void it_finds_the_statistics_that_keras_does(void **state) {
    berth_context *context = *state;
    case_file file = {0};
    open_case(&file, context, folder, "spatial_adapted");
    float expected[MOST_VALUES];
    take_statistics(file.model, expected);
    berth_samples samples = berth_samples_defaults();
    samples.input_count = 1;
    samples.inputs = file.training.inputs.items;
    berth_dataset *data = NULL;
    EXPECT_OK(context, berth_dataset_create_from_samples(context, NULL, &samples, &data));
    for (const char *const *name = test_backends; *name != NULL; name++) {
        berth_model_set_device(file.model, *name);
        EXPECT_OK(context, berth_model_adapt(file.model, NULL, data, 3));
        expect_statistics(file.model, expected);
    }
    berth_dataset_destroy(data);

    EXPECT_OK(context, berth_dataset_create_from_callback(context, NULL, &samples, supply,
                                                          (void *)samples.inputs->data, &data));
    berth_model_set_device(file.model, "cpu");
    berth_model_set_input_scale(file.model, 0, 0.25);
    const char *const names[] = {"normalization_1", "normalization_2", "normalization_3",
                                 "sequential/normalization"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        EXPECT_OK(context, berth_model_adapt(file.model, names[i], data, SAMPLES + 1));
    }
    expect_statistics(file.model, expected);
    EXPECT_FAILURE(context, berth_model_adapt(file.model, "dense", data, 1), BERTH_ERROR_ARGUMENT,
                   "only a Normalization layer adapts");
    EXPECT_FAILURE(context, berth_model_adapt(file.model, "absent", data, 1), BERTH_ERROR_ARGUMENT,
                   "absent");
    berth_dataset_destroy(data);
    close_case(&file);
}

/* The squares of these are the same in float32. */
static void a_small_variance_survives_a_large_mean(void **state) {
    berth_context *context = *state;
    berth_model *model = berth_sequential(context, BERTH_SHAPE(1));
    berth_model_add(model, berth_normalization());
    berth_model_add(model, berth_dense(1, BERTH_LINEAR));
    berth_model_add(model, berth_normalization());
    berth_model_await_weights(model);
    float values[] = {1e7F - 1, 1e7F + 1};
    const berth_array x = {values, BERTH_FLOAT32, BERTH_SHAPE(2, 1)};
    berth_dataset *data = NULL;
    EXPECT_OK(context, berth_dataset_create(context, NULL, &x, &x, &data));
    EXPECT_FAILURE(context, berth_model_adapt(model, NULL, data, 1), BERTH_ERROR_ARGUMENT,
                   "layer \"dense\" comes before \"normalization_1\", and has no weights");
    float found[MOST_VALUES] = {0};
    take_statistics(model, found);
    assert_true(found[0] == 1e7F && found[1] == 1);
    berth_dataset_destroy(data);
    values[0] = NAN;
    EXPECT_OK(context, berth_dataset_create(context, NULL, &x, &x, &data));
    EXPECT_FAILURE(context, berth_model_adapt(model, "normalization", data, 1),
                   BERTH_ERROR_ARGUMENT, "is not finite");
    berth_dataset_destroy(data);
    berth_model_destroy(model);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: adapt FOLDER\n");
        return 2;
    }
    folder = argv[1];
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(it_finds_the_statistics_that_keras_does),
        CONTEXT_TEST(a_small_variance_survives_a_large_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
