/* Model files that Berth does not support, that are damaged, or that lead to other files. */
#include <hdf5.h>
#include <sys/stat.h>

#include "io/files.h"

static const char zip_file[] = "keras3.16-graph-adam.keras";
static const char legacy_file[] = "keras2.15-chain-adamw.h5";

typedef struct {
    const char *old;
    const char *replacement;
    const char *complaint;
} alteration;

static void all_that_is_unsupported_is_listed_in_one_message(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const alteration changes[] = {
        {"\"trainable\"", "\"lawful\"", "the model: lawful is true, but Berth has no such option"},
        {"channels_last", "channels_middle",
         "layer \"stem_conv\" (Conv2D): data_format is \"channels_middle\", but must be"},
        {"\"valid\"", "\"full\"", "layer \"stem_conv\" (Conv2D): padding is \"full\""},
        {"\"groups\"", "\"novelty\"", "novelty is 1, but Berth has no such option"},
        {"\"activation\": \"linear\"", "\"activation\": {\"class_name\": \"Snake\"}",
         "activation: Snake: Berth has no such class; a layer, a loss or a metric can be "
         "registered"},
        {"\"use_bias\": true", "\"use_bias\": \"yes\"", "use_bias cannot be \"yes\""},
        {"{\"name\": \"float32\"}", "{\"name\": \"float16\"}", "dtype is \"float16\""},
        {"\"LeakyReLU\"", "\"Lambda\"", "(Lambda): Berth never runs code"},
        {"\"PReLU\"", "\"ConvLSTM2D\"",
         "layer \"fork/p_re_lu\" (ConvLSTM2D): Berth has no such class"},
        {"\"keras.layers\", \"class_name\": \"Add\"",
         "\"keras.src.ops.numpy\", \"class_name\": \"Sinc\"",
         "layer \"add\" (Sinc): Berth does not have this one of keras.ops"},
        {"\"keras.layers\", \"class_name\": \"Concatenate\"",
         "\"mine\", \"class_name\": \"Concatenate\"",
         "(Concatenate): it is not one of Keras's own classes"},
        {"\"training\": false", "\"scale\": 2", "(Dropout): it is called with the argument scale"},
        {"\"use_ema\"", "\"use_luck\"", "the optimizer Adam: use_luck is false"},
        {"\"mse\"", "\"ctc\"", "the loss \"ctc\": Berth has no such class"},
        {"\"RootMeanSquaredError\"", "\"Sum\"", "the metric Sum: Berth has no such class"},
    };
    fetch(zip_file);
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        edit(zip_file, "config.json", changes[i].old, changes[i].replacement);
    }
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        EXPECT_FAILURE(context, try_load(context, zip_file), BERTH_ERROR_UNSUPPORTED,
                       changes[i].complaint);
    }
    assert_true(strlen(berth_error_message(context)) > sizeof context->error.message);
    EXPECT_FAILURE(context, try_load(context, "absent"), BERTH_ERROR_DATA, "cannot open it");
    assert_null(strstr(berth_error_message(context), "Lambda"));
}

static void expect_to_predict(berth_model *model) {
    static const float zeros[4 * 5 * 2];
    const berth_array inputs[] = {{zeros, BERTH_FLOAT32, BERTH_SHAPE(1, 4, 5, 2)},
                                  {zeros, BERTH_FLOAT32, BERTH_SHAPE(1, 3)}};
    float values[2][8];
    berth_predictions rooms[COUNT_OF(values)];
    for (size_t i = 0; i < COUNT_OF(rooms); i++) {
        size_t count = (size_t)berth_shape_count(berth_model_output_shape(model, i));
        assert_true(count <= COUNT_OF(values[i]));
        rooms[i] = (berth_predictions){values[i], count * sizeof(float)};
    }
    const berth_samples given = {sizeof given, COUNT_OF(inputs), .inputs = inputs};
    EXPECT_OK(berth_model_context(model),
              berth_model_predict_on_samples(model, &given, 1, rooms, COUNT_OF(rooms)));
}

static void what_predictions_do_not_need_stops_only_what_does(void **state) {
    workspace *self = *state;
    berth_context *context = self->context;
    static const alteration changes[] = {
        {"\"Adam\"", "\"Muon\"", "the optimizer Muon: Berth has no such class"},
        {"\"mse\"", "\"ctc\"", "the loss \"ctc\": Berth has no such class"},
        {"\"kernel_constraint\": null", "\"kernel_constraint\": {\"class_name\": \"Radial\"}",
         "kernel_constraint: Radial"},
        {"\"bias_regularizer\": null", "\"bias_regularizer\": {\"class_name\": \"Sparse\"}",
         "bias_regularizer: Sparse"},
    };
    berth_load_options options = fixture_options();
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        fetch(zip_file);
        edit(zip_file, "config.json", changes[i].old, changes[i].replacement);
        berth_model *model = NULL;
        EXPECT_OK(context, berth_model_load(context, zip_file, &options, &model));
        assert_non_null(strstr(self->warnings, changes[i].complaint));
        expect_to_predict(model);
        EXPECT_FAILURE(context, berth_model_status(model), BERTH_ERROR_UNSUPPORTED,
                       changes[i].complaint);
        EXPECT_OK(context,
                  berth_model_compile(model, berth_sgd(1), berth_mean_squared_error(), NULL));
        EXPECT_OK(context, berth_model_status(model));
        berth_model_destroy(model);
    }
}

static void a_metric_that_berth_lacks_is_left_out(void **state) {
    workspace *self = *state;
    fetch(zip_file);
    edit(zip_file, "config.json", "\"RootMeanSquaredError\"", "\"Sum\"");
    berth_load_options options = fixture_options();
    berth_model *model = NULL;
    EXPECT_OK(self->context, berth_model_load(self->context, zip_file, &options, &model));
    EXPECT_OK(self->context, berth_model_status(model));
    assert_non_null(strstr(self->warnings, "Sum: Berth has no such class"));
    assert_non_null(strstr(self->warnings, "that metric is left out"));
    berth_model_destroy(model);
}

static void what_is_not_loaded_need_not_be_supported(void **state) {
    workspace *self = *state;
    fetch(zip_file);
    edit(zip_file, "config.json", "\"Adam\"", "\"Muon\"");
    edit(zip_file, "config.json", "\"accuracy\"", "\"sum\"");
    berth_load_options options = fixture_options();
    options.optimizer = false;
    options.metrics = false;
    berth_model *model = NULL;
    EXPECT_OK(self->context, berth_model_load(self->context, zip_file, &options, &model));
    EXPECT_OK(self->context, berth_model_status(model));
    assert_string_equal(self->warnings, "");
    assert_null(berth_model_optimizer(model));
    assert_non_null(berth_model_objectives(model, 1)->loss);
    assert_int_equal(berth_model_objectives(model, 1)->metric_count, 0);
    berth_model_destroy(model);
}

static void expect_each(berth_context *context, const char *path, const char *entry,
                        const alteration *changes, size_t count, berth_status status) {
    for (size_t i = 0; i < count; i++) {
        fetch(path);
        edit(path, entry, changes[i].old, changes[i].replacement);
        EXPECT_FAILURE(context, try_load(context, path), status, changes[i].complaint);
    }
}

static void an_initializer_must_be_supported_only_if_it_will_run(void **state) {
    workspace *self = *state;
    static const alteration changes[] = {
        {"GlorotUniform", "STFT", "kernel_initializer is STFT"},
        {"\"Zeros\", \"config\": {}", "\"Constant\", \"config\": {\"value\": [[1, 2], [3, 4]]}",
         "bias_initializer is Constant"},
    };
    fetch(zip_file);
    berth_load_options options = fixture_options();
    berth_model *model = NULL;
    EXPECT_OK(self->context, berth_model_load(self->context, zip_file, &options, &model));
    EXPECT_OK(self->context, berth_model_save(model, "copy.keras"));
    berth_model_destroy(model);
    contents expected = read_file("copy.keras");
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        fetch(zip_file);
        edit(zip_file, "config.json", changes[i].old, changes[i].replacement);
        EXPECT_OK(self->context, berth_model_load(self->context, zip_file, &options, &model));
        assert_non_null(strstr(self->warnings, changes[i].complaint));
        EXPECT_OK(self->context, berth_model_save(model, "copy.keras"));
        berth_model_destroy(model);
        contents actual = read_file("copy.keras");
        assert_int_equal(actual.size, expected.size);
        assert_memory_equal(actual.bytes, expected.bytes, expected.size);
        free(actual.bytes);

        contents config = read_entry(zip_file, "config.json");
        write_file("model.json", config.bytes, config.size);
        free(config.bytes);
        EXPECT_FAILURE(self->context, try_load(self->context, "model.json"),
                       BERTH_ERROR_UNSUPPORTED, "_initializer: ");
    }
    free(expected.bytes);

    fetch(legacy_file);
    contents file = read_file(legacy_file);
    for (char *name = file.bytes; name < file.bytes + file.size; name++) {
        if (strncmp(name, "GlorotUniform", strlen("GlorotUniform")) == 0) {
            name[0] = 'X';
        }
    }
    write_file(legacy_file, file.bytes, file.size);
    free(file.bytes);
    EXPECT_OK(self->context, try_load(self->context, legacy_file));
    assert_non_null(strstr(self->warnings, "is XlorotUniform"));
}

static void what_old_keras_defined_otherwise_is_refused(void **state) {
    static const alteration changes[] = {
        {"\"tensorflow\"", "\"theano\"", "its backend is theano"},
        {"2.15.0", "1.2.2", "it is from Keras 1.2.2"},
        {"\"Sequential\"", "\"MyModel\"", "its class is MyModel"},
    };
    expect_each(((workspace *)*state)->context, "keras2.15-chain-adamw.json", NULL, changes,
                COUNT_OF(changes), BERTH_ERROR_UNSUPPORTED);
}

static void a_layer_of_two_models_is_refused(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    fetch(zip_file);
    for (int i = 0; i < 2; i++) {
        edit(zip_file, "config.json", "\"class_name\": \"Dense\", \"config\"",
             "\"class_name\": \"Dense\", \"shared_object_id\": 7, \"config\"");
    }
    EXPECT_FAILURE(context, try_load(context, zip_file), BERTH_ERROR_UNSUPPORTED, "of two models");
}

static void a_config_that_is_damaged_or_does_not_fit_is_named(void **state) {
    static const alteration changes[] = {
        {"{", "{{", "config.json is not JSON"},
        {"\"kernel_size\": [2, 2]", "\"kernel_size\": [1, 2]",
         "has the shape (2, 2, 2, 3), but the kernel of layer \"stem_conv\" has (1, 2, 2, 3)"},
        {"\"use_bias\": true", "\"use_bias\": false",
         "no layer has a place for layers/conv2d/vars/1"},
        {"\"Activation\", \"config\": {", "\"Dense\", \"config\": {\"units\": 3, ",
         "layers/sequential/layers/dense/vars/0 is missing"},
        {"[\"image\", 0, 0]", "[\"mirage\", 0, 0]", "call 0 of \"mirage\", which is not there"},
        {"[\"image\", 0, 0]", "[\"kind\", 0, 0]", "no path leads from the inputs"},
        {"[\"kind\", 0, 0]", "[\"kind\", 1, 0]", "refers to a call that is not there"},
        {"[null, null, null, 2]", "[null, 0, null, 2]", "has a size of 0"},
        {"\"filters\": 3", "\"filters\": 4", "its kernel is 4x3"},
    };
    expect_each(((workspace *)*state)->context, zip_file, "config.json", changes, COUNT_OF(changes),
                BERTH_ERROR_DATA);
}

static void other_files_are_told_apart(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const char *const cases[][2] = {
        {"", "the file is empty"},
        {"GIF89a", "it is not a .keras file"},
        {"{}", "does not describe a Keras model"},
        {"version https://git-lfs.github.com/spec/v1", "git lfs pull"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_file("model", cases[i][0], strlen(cases[i][0]));
        EXPECT_FAILURE(context, try_load(context, "model"), BERTH_ERROR_DATA, cases[i][1]);
    }
    assert_int_equal(mkfifo("pipe", 0600), 0);
    EXPECT_FAILURE(context, try_load(context, "pipe"), BERTH_ERROR_DATA, "a pipe");
    fetch(zip_file);
    contents weights = read_entry(zip_file, "model.weights.h5");
    write_file("model", weights.bytes, weights.size);
    free(weights.bytes);
    EXPECT_FAILURE(context, try_load(context, "model"), BERTH_ERROR_DATA, "only weights");
    write_entry(zip_file, "model.weights.h5", NULL, 0);
    EXPECT_FAILURE(context, try_load(context, zip_file), BERTH_ERROR_DATA, "without model.weights");
}

static void an_entry_may_not_inflate_beyond_the_models_needs(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    enum { BYTES = 40 << 20 };
    char *zeros = test_memory(BYTES, 1);
    static const char *const entries[] = {"model.weights.h5", "config.json"};
    fetch(zip_file);
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        write_entry(zip_file, entries[i], zeros, BYTES);
        EXPECT_FAILURE(context, try_load(context, zip_file), BERTH_ERROR_DATA, "inflates to more");
        assert_non_null(strstr(berth_error_message(context), entries[i]));
    }
    free(zeros);
}

static void truncated_files_fail(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const char *const names[] = {zip_file, legacy_file, "keras2.15-chain-adamw.json"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        fetch(names[i]);
        contents file = read_file(names[i]);
        for (size_t size = 4; size < file.size; size += 1 + file.size / 50) {
            write_file("cut", file.bytes, size);
            EXPECT_FAILURE(context, try_load(context, "cut"), BERTH_ERROR_DATA, "truncated");
        }
        free(file.bytes);
    }
}

/* The second half of an object's header in HDF5's heap of strings is its size. */
static void a_damaged_string_is_refused(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    fetch(legacy_file);
    contents file = read_file(legacy_file);
    char *text = file.bytes + 8;
    while (strncmp(text, "{\"class_name\": \"Sequential\"", 27) != 0) {
        assert_true(++text < file.bytes + file.size);
    }
    text[-5] = 0x7F;
    write_file(legacy_file, file.bytes, file.size);
    free(file.bytes);
    EXPECT_FAILURE(context, try_load(context, legacy_file), BERTH_ERROR_DATA,
                   "its root group has a bad heap of strings");
}

static const char bias[] = "model_weights/dense/dense/bias:0";

/* Opens a new copy of the .h5 fixture, without the last layer's bias of two values. */
static hid_t open_without_bias(void) {
    fetch(legacy_file);
    hid_t file = H5Fopen(legacy_file, H5F_ACC_RDWR, H5P_DEFAULT);
    assert_true(H5Ldelete(file, bias, H5P_DEFAULT) >= 0);
    return file;
}

static berth_status close_and_load(berth_context *context, hid_t file) {
    assert_true(H5Fclose(file) >= 0);
    return try_load(context, legacy_file);
}

/* Takes over the properties. The values are written only if there are some. */
static berth_status load_with_bias(berth_context *context, hid_t creation, hsize_t size,
                                   const float *values) {
    hid_t file = open_without_bias();
    hid_t space = H5Screate_simple(1, &size, NULL);
    hid_t array =
        H5Dcreate2(file, bias, H5T_NATIVE_FLOAT, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    assert_true(array >= 0);
    assert_true(values == NULL ||
                H5Dwrite(array, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    H5Dclose(array);
    H5Sclose(space);
    H5Pclose(creation);
    return close_and_load(context, file);
}

static void links_are_never_followed(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    fetch(legacy_file);
    assert_int_equal(rename(legacy_file, "other.h5"), 0);
    hid_t file = open_without_bias();
    H5Lcreate_external("other.h5", bias, file, bias, H5P_DEFAULT, H5P_DEFAULT);
    EXPECT_FAILURE(context, close_and_load(context, file), BERTH_ERROR_UNSUPPORTED,
                   "external link");
    file = open_without_bias();
    H5Lcreate_soft("bias:0", file, bias, H5P_DEFAULT, H5P_DEFAULT);
    EXPECT_FAILURE(context, close_and_load(context, file), BERTH_ERROR_UNSUPPORTED, "soft link");
    file = open_without_bias();
    H5Lcreate_hard(file, "/", file, bias, H5P_DEFAULT, H5P_DEFAULT);
    EXPECT_FAILURE(context, close_and_load(context, file), BERTH_ERROR_UNSUPPORTED,
                   "bias:0 is a second link to /");
    file = open_without_bias();
    char deep[400] = "";
    for (int depth = 0; depth < 150; depth++) {
        bt_text_append(deep, sizeof deep, "/g");
        H5Gclose(H5Gcreate2(file, deep, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    }
    EXPECT_FAILURE(context, close_and_load(context, file), BERTH_ERROR_UNSUPPORTED, "too deeply");
}

static void an_array_must_be_in_the_file_itself(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    const float values[] = {1, 2};
    const hsize_t size = COUNT_OF(values);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_external(creation, "secret", 0, sizeof values);
    EXPECT_FAILURE(context, load_with_bias(context, creation, size, values),
                   BERTH_ERROR_UNSUPPORTED, "has external storage");

    creation = H5Pcreate(H5P_DATASET_CREATE);
    hid_t space = H5Screate_simple(1, &size, NULL);
    H5Pset_virtual(creation, space, "other.h5", bias, space);
    H5Sclose(space);
    EXPECT_FAILURE(context, load_with_bias(context, creation, size, NULL), BERTH_ERROR_UNSUPPORTED,
                   "is a virtual dataset");

    creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 1, &size);
    H5Pset_deflate(creation, 1);
    EXPECT_OK(context, load_with_bias(context, H5Pcopy(creation), size, values));
    H5Pset_filter(creation, H5Z_FILTER_RESERVED, H5Z_FLAG_OPTIONAL, 0, NULL);
    EXPECT_FAILURE(context, load_with_bias(context, creation, size, NULL), BERTH_ERROR_UNSUPPORTED,
                   "needs a filter plugin");

    EXPECT_FAILURE(context,
                   load_with_bias(context, H5Pcreate(H5P_DATASET_CREATE), 1ULL << 38, NULL),
                   BERTH_ERROR_DATA, "claims more than the file holds");
}

static void running_out_of_memory_is_reported_as_that(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const char *const names[] = {zip_file, legacy_file};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        fetch(names[i]);
        EXPECT_OK(context, try_load(context, names[i]));
        int64_t start = allocation_count;
        EXPECT_OK(context, try_load(context, names[i]));
        int64_t needed = allocation_count - start;
        for (int64_t doomed = 1; doomed <= needed; doomed += 7) {
            failing_allocation = allocation_count + doomed;
            berth_status status = try_load(context, names[i]);
            failing_allocation = 0;
            EXPECT(status == BERTH_ERROR_MEMORY || status == BERTH_OK, "allocation %d: %s",
                   (int)doomed, berth_error_message(context));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(all_that_is_unsupported_is_listed_in_one_message),
        FILE_TEST(what_predictions_do_not_need_stops_only_what_does),
        FILE_TEST(a_metric_that_berth_lacks_is_left_out),
        FILE_TEST(what_is_not_loaded_need_not_be_supported),
        FILE_TEST(an_initializer_must_be_supported_only_if_it_will_run),
        FILE_TEST(what_old_keras_defined_otherwise_is_refused),
        FILE_TEST(a_layer_of_two_models_is_refused),
        FILE_TEST(a_config_that_is_damaged_or_does_not_fit_is_named),
        FILE_TEST(other_files_are_told_apart),
        FILE_TEST(an_entry_may_not_inflate_beyond_the_models_needs),
        FILE_TEST(truncated_files_fail),
        FILE_TEST(a_damaged_string_is_refused),
        FILE_TEST(links_are_never_followed),
        FILE_TEST(an_array_must_be_in_the_file_itself),
        FILE_TEST(running_out_of_memory_is_reported_as_that),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
