/* Files from each version of Keras predict, and go on training, as they do there. make_fixtures.py
 * wrote them. */
#include <jansson.h>
#include <pthread.h>

#include "io/files.h"

enum { ROWS = 4, MAX_ARRAYS = 2, MAX_VALUES = 160 };

typedef struct {
    size_t count;
    float values[MAX_ARRAYS][MAX_VALUES];
    berth_array arrays[MAX_ARRAYS];
    size_t sizes[MAX_ARRAYS];
} batch;

static void read_batch(const json_t *lists, const berth_model *model, bool inputs, batch *self) {
    self->count = json_array_size(lists);
    for (size_t i = 0; i < self->count; i++) {
        self->sizes[i] = json_array_size(json_array_get(lists, i));
        for (size_t k = 0; k < self->sizes[i]; k++) {
            self->values[i][k] =
                (float)json_number_value(json_array_get(json_array_get(lists, i), k));
        }
        berth_shape sample =
            inputs ? berth_model_input_shape(model, i) : berth_model_output_shape(model, i);
        self->arrays[i] = (berth_array){self->values[i], BERTH_FLOAT32, {sample.rank + 1, {ROWS}}};
        memcpy(&self->arrays[i].shape.dims[1], sample.dims, (size_t)sample.rank * sizeof(int64_t));
        assert_int_equal(berth_shape_count(self->arrays[i].shape), self->sizes[i]);
    }
}

static void expect_predictions(berth_model *model, const batch *x, const json_t *lists) {
    batch expected = {0};
    read_batch(lists, model, false, &expected);
    float actual[MAX_ARRAYS][MAX_VALUES];
    memset(actual, 0xFF, sizeof actual);
    berth_predictions room[MAX_ARRAYS];
    for (size_t i = 0; i < expected.count; i++) {
        room[i] = (berth_predictions){actual[i], expected.sizes[i] * sizeof(float)};
    }
    const berth_samples samples = {sizeof samples, x->count, .inputs = x->arrays};
    EXPECT_OK(berth_model_context(model),
              berth_model_predict_on_samples(model, &samples, ROWS, room, expected.count));
    for (size_t i = 0; i < expected.count; i++) {
        EXPECT_CLOSE(actual[i], expected.values[i], expected.sizes[i], 1e-5);
    }
}

static void expect_as_keras(berth_model *model, const json_t *expected) {
    batch x = {0};
    batch y = {0};
    read_batch(json_object_get(expected, "x"), model, true, &x);
    read_batch(json_object_get(expected, "y"), model, false, &y);
    expect_predictions(model, &x, json_object_get(expected, "before"));

    berth_samples samples = {sizeof samples, x.count, x.arrays, y.count, y.arrays};
    const berth_scores *scores = NULL;
    EXPECT_OK(berth_model_context(model), berth_model_train_on_samples(model, &samples, &scores));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(expected, "scores"), name, value) {
        int64_t found = berth_scores_find(scores, name);
        EXPECT(found >= 0, "there is no score named %s", name);
        EXPECT_NEAR(scores->values[found], json_number_value(value), 1e-4);
    }
    expect_predictions(model, &x, json_object_get(expected, "after"));
}

static json_t *fetch_expected(const char *name) {
    char path[100];
    snprintf(path, sizeof path, "%.*s.expected.json", (int)(strrchr(name, '.') - name), name);
    fetch(name);
    fetch(path);
    return json_load_file(path, 0, NULL);
}

static berth_model *load(berth_context *context, const char *path, berth_load_options options) {
    berth_model *model = NULL;
    EXPECT_OK(context, berth_model_load(context, path, &options, &model));
    return model;
}

static const char *const trained_files[] = {
    "keras2.13-graph-adam.keras",
    "keras2.13-graph-legacy_adam.h5",
    "keras2.13-chain-sgd.keras",
    "keras2.13-chain-legacy_adadelta.h5",
    "keras2.15-graph-rmsprop.keras",
    "keras2.15-graph-rmsprop.h5",
    "keras2.15-chain-adamw.keras",
    "keras2.15-chain-adamw.h5",
    "keras3.16-graph-adam.keras",
    "keras3.16-graph-adam.h5",
    "keras3.3-graph-adadelta.keras",
    "keras2.13-chain-as_2_0_5.h5",
    "keras2.15-habits-sgd.keras",
    "keras2.15-habits-sgd.h5",
    "keras3.13-habits-sgd.keras",
    "keras3.3-chain-nadam.keras",
    "keras2.15-chain-legacy_nadam.h5",
    "keras2.15-chain-legacy_ftrl.h5",
    "keras3.3-chain-averages.keras",
    "keras2.22-tensorflow_ops-sgd.h5",
    "keras2.22-graph_ops-sgd.h5",
    "keras2.22-sublayers-adam.h5",
    "keras2.22-sublayers-adam.keras",
    "keras3.3-keras_ops-sgd.keras",
    "keras2.15-padded-adam.keras",
    "keras2.15-padded-adam.h5",
    "keras3.3-padded-adam.keras",
    "keras3.13-padded-adam.keras",
    "keras2.14-graph-adam.keras",
    "keras2.14-sublayers-adam.keras",
    "keras2.14-padded-adam.keras",
    "keras2.15-compiled_inside-nadam.keras",
    "keras3.16-compiled_inside-adam.keras",
    "keras2.15-frames-sgd.h5",
    "keras3.3-given_masks-sgd.keras",
    "keras3.3-given_masks-sgd.h5",
    "keras3.13-given_masks-sgd.keras",
    "keras3.13-given_masks-sgd.h5",
    "keras3.16-keras_ops-sgd.h5",
};

static void files_train_on_as_in_keras_and_so_do_their_copies(void **state) {
    workspace *self = *state;
    for (size_t i = 0; i < COUNT_OF(trained_files); i++) {
        print_message("%s\n", trained_files[i]);
        json_t *expected = fetch_expected(trained_files[i]);
        berth_model *model = load(self->context, trained_files[i], fixture_options());
        size_t before = strlen(self->warnings);
        EXPECT_OK(self->context, berth_model_save(model, "copy.keras"));
        bool has_older_masks = strstr(trained_files[i], "padded") != NULL ||
                               strstr(trained_files[i], "3.13-given_masks") != NULL;
        assert_int_equal(strstr(self->warnings + before, "other rules for the mask") != NULL,
                         has_older_masks);
        self->warnings[has_older_masks ? before : strlen(self->warnings)] = '\0';
        berth_model *saved = load(self->context, "copy.keras", fixture_options());
        EXPECT_OK(self->context, berth_model_check_alike(saved, model));
        berth_model_destroy(saved);
        expect_as_keras(model, expected);
        berth_model_destroy(model);

        contents copy = read_file("copy.keras");
        berth_load_options options = fixture_options();
        EXPECT_OK(self->context,
                  berth_model_load_memory(self->context, copy.bytes, copy.size, &options, &model));
        free(copy.bytes);
        expect_as_keras(model, expected);
        berth_model_destroy(model);
        json_decref(expected);
    }
    assert_string_equal(self->warnings,
                        "keras3.3-graph-adadelta.keras: layer \"batch_normalization_1\" "
                        "(BatchNormalization) is called with training=False, which Keras 3.0 to "
                        "3.15 ignore; so does Berth\n");
}

static void json_gives_the_layers(void **state) {
    workspace *self = *state;
    static const char *const names[] = {"keras2.13-graph-adam.json", "keras2.15-chain-adamw.json",
                                        "keras3.16-graph-adam.json"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        json_t *expected = fetch_expected(names[i]);
        berth_model *model = load(self->context, names[i], fixture_options());
        const berth_summary *summary = NULL;
        EXPECT_OK(self->context, berth_model_summary(model, 1, &summary));
        assert_int_equal(summary->parameters,
                         json_integer_value(json_object_get(expected, "parameters")));
        assert_true((berth_model_optimizer(model) != NULL) == (i == 2));
        assert_true((berth_model_find_layer(model, "stem_conv") != NULL) == (i != 1));
        berth_model_destroy(model);
        json_decref(expected);
    }
}

static void open_sizes_may_be_given_and_stay_open(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    const char *name = "keras2.15-graph-rmsprop.h5";
    fetch(name);
    berth_model *model = NULL;
    EXPECT_OK(context, berth_model_load(context, name, NULL, &model));
    assert_memory_equal(berth_model_input_shape(model, 0).dims, ((int64_t[]){-1, -1, 2}), 24);
    berth_model_destroy(model);
    berth_load_options options = berth_load_defaults();
    options.input_shapes = &BERTH_SHAPE(7);
    EXPECT_FAILURE(context, berth_model_load(context, name, &options, &model), BERTH_ERROR_ARGUMENT,
                   "the input \"image\" leaves a size open");
    options.input_count = 1;
    EXPECT_FAILURE(context, berth_model_load(context, name, &options, &model), BERTH_ERROR_ARGUMENT,
                   "has 3 axes, but is given the shape (7,)");
    options.input_shapes = &BERTH_SHAPE(7, 9, 99);
    model = load(context, name, options);
    assert_memory_equal(berth_model_input_shape(model, 0).dims, ((int64_t[]){7, 9, 2}), 24);
    EXPECT_OK(context, berth_model_save(model, "copy.keras"));
    berth_model_destroy(model);
    contents config = read_entry("copy.keras", "config.json");
    assert_non_null(strstr(config.bytes, "\"batch_shape\": [null, null, null, 2]"));
    free(config.bytes);
}

static void a_nested_model_takes_its_open_sizes_from_its_call(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const char text[] =
        "{\"class_name\": \"Sequential\", \"keras_version\": \"2.1.0\", \"config\": ["
        "{\"class_name\": \"LeakyReLU\", \"config\": {\"batch_input_shape\": [null, 6, 2],"
        "  \"alpha\": {\"type\": \"ndarray\", \"value\": 0.25}}},"
        "{\"class_name\": \"Sequential\", \"config\": [{\"class_name\": \"Conv1D\", \"config\": {"
        "  \"batch_input_shape\": [null, null, 2], \"filters\": 3, \"kernel_size\": [2]}}]}]}";
    berth_model *model = NULL;
    EXPECT_OK(context, berth_model_load_memory(context, text, strlen(text), NULL, &model));
    assert_memory_equal(berth_model_output_shape(model, 0).dims, ((int64_t[]){5, 3}), 16);
    const berth_config *first = berth_layer_config(berth_model_layer(model, 0));
    EXPECT_NEAR(berth_config_find(first, "negative_slope")->number, 0.25, 0);
    berth_model_destroy(model);
}

static void state_that_does_not_match_is_left_out_with_a_warning(void **state) {
    workspace *self = *state;
    const char *name = "keras2.15-graph-rmsprop.keras";
    fetch(name);
    edit(name, "config.json", "\"trainable\": false", "\"trainable\": true");
    berth_model *model = load(self->context, name, fixture_options());
    assert_non_null(
        strstr(self->warnings, "its state has 45 arrays, but the trainable weights need 51"));
    int64_t iterations = -1;
    EXPECT_OK(self->context, berth_optimizer_iterations(berth_model_optimizer(model), &iterations));
    assert_int_equal(iterations, 0);
    berth_model_destroy(model);
}

/* Returns NULL if every load and save succeeds. */
static void *load_and_save_all(void *path) {
    berth_context *context = NULL;
    berth_status status = berth_context_create(NULL, &context);
    berth_load_options options = fixture_options();
    for (size_t i = 0; status == BERTH_OK && i < COUNT_OF(trained_files); i++) {
        berth_model *model = NULL;
        status = berth_model_load(context, trained_files[i], &options, &model);
        status = status == BERTH_OK ? berth_model_save(model, path) : status;
        berth_model_destroy(model);
    }
    berth_context_destroy(context);
    return status == BERTH_OK ? NULL : path;
}

static void threads_load_and_save_at_once(void **state) {
    for (size_t i = 0; i < COUNT_OF(trained_files); i++) {
        fetch(trained_files[i]);
    }
    char path[] = "copy.keras";
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, load_and_save_all, path), 0);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *failure = NULL;
        pthread_join(threads[i], &failure);
        assert_null(failure);
    }
    berth_context *context = ((workspace *)*state)->context;
    EXPECT_OK(context, try_load(context, path));
    assert_int_equal(count_files(), COUNT_OF(trained_files) + 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(files_train_on_as_in_keras_and_so_do_their_copies),
        FILE_TEST(json_gives_the_layers),
        FILE_TEST(open_sizes_may_be_given_and_stay_open),
        FILE_TEST(a_nested_model_takes_its_open_sizes_from_its_call),
        FILE_TEST(state_that_does_not_match_is_left_out_with_a_warning),
        FILE_TEST(threads_load_and_save_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
