/* Saving models and arrays, and the callbacks that write files. */
#include <signal.h>
#include <stdio.h>
#ifndef _WIN32
#include <sys/resource.h>
#endif
#include <sys/stat.h>
#include <unistd.h>

#include "io/files.h"
#include "support/samples.h"

enum { ROWS = 24, INPUTS = 6, OUTPUTS = 2 };

static berth_model *make_model(berth_context *context, berth_config *optimizer) {
    berth_model *inner = berth_sequential(context, BERTH_SHAPE(8));
    berth_model_add(inner, berth_batch_normalization());
    berth_model_add(inner, berth_dropout(0.25));
    berth_model *model = berth_sequential(context, BERTH_SHAPE(INPUTS));
    berth_model_add(model, berth_set_config(berth_dense(8, BERTH_TANH), "kernel_regularizer",
                                            berth_l1_l2(0.001, 0.002)));
    berth_model_add(model, berth_nested(inner));
    berth_model_add(model, berth_set_text(berth_dense(OUTPUTS, BERTH_LINEAR), "name", "tête"));
    berth_model_destroy(inner);
    berth_model_set_seed(model, UINT64_MAX - 1);
    berth_model_set_device(model, "cpu");
    berth_model_compile(model, optimizer, berth_huber(0.7), berth_config_from_class("mae"));
    EXPECT_OK(context, berth_model_status(model));
    return model;
}

static berth_status fit(berth_model *model, int64_t epochs, double validation_split) {
    samples data = make_table(berth_model_context(model), ROWS, INPUTS, OUTPUTS);
    berth_fit_options options = berth_fit_defaults();
    options.epochs = epochs;
    options.batch_size = 5;
    options.validation_split = validation_split;
    berth_status status = berth_model_fit(model, data.dataset, &options);
    free_samples(&data);
    return status;
}

static bool same_files(const char *first_path, const char *second_path) {
    contents first = read_file(first_path);
    contents second = read_file(second_path);
    bool same = first.size == second.size && memcmp(first.bytes, second.bytes, first.size) == 0;
    free(first.bytes);
    free(second.bytes);
    return same;
}

static void a_loaded_model_trains_on_bit_for_bit(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_config *optimizers[] = {
        berth_sgd(0.01),
        berth_set_flag(berth_set_number(berth_adam(0.01), "gradient_accumulation_steps", 3),
                       "amsgrad", true),
        berth_set_config(berth_adamw(0, 0.1), "learning_rate", berth_cosine_decay(0.01, 20)),
        berth_set_flag(berth_set_number(berth_rmsprop(0.01), "momentum", 0.3), "centered", true),
        berth_set_number(berth_adagrad(0.1), "clipnorm", 0.5),
        berth_adadelta(1),
    };
    for (size_t i = 0; i < COUNT_OF(optimizers); i++) {
        berth_model *models[2] = {make_model(context, optimizers[i])};
        EXPECT_OK(context, fit(models[0], 1, 0));
        EXPECT_OK(context, berth_model_save(models[0], "start.keras"));
        EXPECT_OK(context, berth_model_load(context, "start.keras", NULL, &models[1]));
        berth_model_set_device(models[1], "cpu");
        for (size_t k = 0; k < COUNT_OF(models); k++) {
            EXPECT_OK(context, fit(models[k], 1, 0));
            EXPECT_OK(context, berth_model_save(models[k], k == 0 ? "kept.keras" : "loaded.keras"));
            berth_model_destroy(models[k]);
        }
        assert_true(same_files("kept.keras", "loaded.keras"));
        assert_false(same_files("kept.keras", "start.keras"));
    }
}

static void a_changed_byte_or_a_later_format_is_refused(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_model *model = make_model(context, berth_adam(0.01));
    EXPECT_OK(context, berth_model_save(model, "m.keras"));
    berth_model_destroy(model);
    contents file = read_file("m.keras");
    file.bytes[file.size / 2] ^= 1;
    EXPECT_FAILURE(context, berth_model_load_memory(context, file.bytes, file.size, NULL, &model),
                   BERTH_ERROR_DATA, "model.weights.h5 cannot be read (CRC error)");
    free(file.bytes);
    edit("m.keras", "metadata.json", "\"epochs\"", "\"eras\"");
    EXPECT_FAILURE(context, try_load(context, "m.keras"), BERTH_ERROR_DATA, "record lacks");
    edit("m.keras", "metadata.json", "\"format\": 2", "\"format\": 3");
    EXPECT_FAILURE(context, try_load(context, "m.keras"), BERTH_ERROR_UNSUPPORTED, "a later Berth");
}

#ifndef _WIN32
/* A limit on the size of files stands in for a full disk, at each stage of the save. */
static void a_failed_save_leaves_the_old_file_and_no_other(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_model *model = make_model(context, berth_adam(0.01));
    EXPECT_OK(context, berth_model_save(model, "m.keras"));
    struct stat whole;
    assert_int_equal(stat("m.keras", &whole), 0);
    write_file("m.keras", "old", 3);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    for (off_t size = whole.st_size - 1; size > 0; size -= 1 + whole.st_size / 20) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)size, usual.rlim_max});
        berth_status status = berth_model_save(model, "m.keras");
        setrlimit(RLIMIT_FSIZE, &usual);
        EXPECT_FAILURE(context, status, BERTH_ERROR_DATA, "File too large");
        expect_text("m.keras", "old");
        assert_int_equal(count_files(), 1);
    }
    berth_model_destroy(model);
}
#endif

static void what_a_file_cannot_hold_is_not_saved(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_model *inner = berth_sequential(context, BERTH_SHAPE(2));
    berth_model_add(inner, berth_dense(2, BERTH_RELU));
    berth_model *model = berth_sequential(context, BERTH_SHAPE(2));
    berth_model_add(model, berth_set_text(berth_nested(inner), "activity_regularizer", "l2"));
    EXPECT_FAILURE(context, berth_model_save(model, "m.keras"), BERTH_ERROR_UNSUPPORTED,
                   "is a model with an activity_regularizer");
    berth_model_destroy(inner);
    berth_model_destroy(model);
    model = berth_sequential(context, BERTH_SHAPE(2));
    berth_model_add(model, berth_set_text(berth_flatten(), "name", "\xFF"));
    EXPECT_FAILURE(context, berth_model_save(model, "m.keras"), BERTH_ERROR_DATA, "not UTF-8");
    berth_model_destroy(model);
    assert_int_equal(count_files(), 0);
}

static void a_name_that_keras_would_not_read_is_refused(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const char *const names[] = {"a.h5", "a.hdf5", "a.KERAS", "a.keras.bak", "keras"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        berth_model *model = make_model(context, berth_sgd(0.01));
        EXPECT_FAILURE(context, berth_model_save(model, names[i]), BERTH_ERROR_ARGUMENT,
                       "give a name that ends in .keras");
        berth_model_add_checkpoint(model, names[i], NULL);
        EXPECT_FAILURE(context, fit(model, 1, 0), BERTH_ERROR_ARGUMENT, "ends in .keras");
        int64_t steps = -1;
        EXPECT_OK(context, berth_optimizer_iterations(berth_model_optimizer(model), &steps));
        assert_int_equal(steps, 0);
        berth_model_destroy(model);
    }
    assert_int_equal(count_files(), 0);
}

#ifndef _WIN32
static void arrays_are_saved_through_links_with_the_old_mode(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const int32_t values[] = {1, -2, 3, 4, 5, 6};
    const berth_array arrays[] = {{values, BERTH_INT32, BERTH_SHAPE(2, 3)},
                                  {values, BERTH_UINT8, BERTH_SHAPE(7)},
                                  {values, BERTH_FLOAT32, BERTH_SCALAR}};
    write_file("a.npy", "old", 3);
    assert_int_equal(chmod("a.npy", 0640) + symlink("a.npy", "link"), 0);
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        EXPECT_OK(context, berth_array_save(context, "link", &arrays[i]));
        berth_array *loaded = NULL;
        EXPECT_OK(context, berth_array_load(context, "a.npy", &loaded));
        assert_int_equal(loaded->dtype, arrays[i].dtype);
        assert_memory_equal(&loaded->shape, &arrays[i].shape, sizeof(berth_shape));
        size_t bytes = (size_t)berth_shape_count(loaded->shape) * berth_dtype_size(loaded->dtype);
        assert_memory_equal(loaded->data, values, bytes);
        berth_array_destroy(loaded);
        struct stat file;
        assert_int_equal(stat("a.npy", &file), 0);
        assert_int_equal(file.st_mode & 0777, 0640);
        assert_int_equal(((size_t)file.st_size - bytes) % 64, 0);
    }
}
#endif

static void checking_a_path_leaves_no_trace(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    write_file("old", "old", 3);
    EXPECT_OK(context, berth_context_check_writable(context, "old"));
    EXPECT_OK(context, berth_context_check_writable(context, "new"));
    static const char *const cases[][2] = {{"absent/m", "No such file"},
                                           {"", "No such file"},
#ifdef _WIN32
                                           {"a?b", "cannot have ?"},
                                           {"12:30", "cannot have :"},
#else
                                           {"old/m", "Not a dir"},
#endif
                                           {".", "folder"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_FAILURE(context, berth_context_check_writable(context, cases[i][0]),
                       BERTH_ERROR_DATA, cases[i][1]);
    }
    expect_text("old", "old");
    assert_int_equal(count_files(), 1);
}

static double score(const berth_model *model, size_t epoch, const char *name) {
    const berth_scores *scores = berth_model_history(model)->epochs[epoch];
    return scores->values[berth_scores_find(scores, name)];
}

static void checkpoints_are_named_for_their_epochs_and_kept_if_best(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_model *model = make_model(context, berth_sgd(0.05));
    berth_model_add_checkpoint(model, "{{{epoch:02d}}}-{val_loss:.3f}.keras", NULL);
    berth_checkpoint_options best = berth_checkpoint_defaults();
    best.save_best_only = true;
    berth_model_add_checkpoint(model, "down{epoch}.keras", &best);
    best.direction = BERTH_DIRECTION_UP;
    berth_model_add_checkpoint(model, "up{epoch}.keras", &best);
    EXPECT_OK(context, fit(model, 4, 0.25));
    double least = INFINITY;
    double most = -INFINITY;
    for (size_t epoch = 0; epoch < 4; epoch++) {
        double loss = score(model, epoch, "val_loss");
        char path[100];
        snprintf(path, sizeof path, "{0%zu}-%.3f.keras", epoch + 1, loss);
        EXPECT_OK(context, try_load(context, path));
        snprintf(path, sizeof path, "down%zu.keras", epoch + 1);
        assert_int_equal(access(path, F_OK) == 0, loss < least);
        snprintf(path, sizeof path, "up%zu.keras", epoch + 1);
        assert_int_equal(access(path, F_OK) == 0, loss > most);
        least = fmin(least, loss);
        most = fmax(most, loss);
    }
    berth_model_destroy(model);
}

static void a_model_that_diverged_does_not_replace_its_checkpoint(void **state) {
    workspace *self = *state;
    berth_model *model = make_model(self->context, berth_sgd(1e30));
    write_file("m.keras", "old", 3);
    berth_model_add_checkpoint(model, "m.keras", NULL);
    EXPECT_OK(self->context, fit(model, 1, 0));
    expect_text("m.keras", "old");
    assert_non_null(strstr(self->warnings, "epoch 1 is not saved"));
    berth_model_destroy(model);
}

static void callbacks_that_cannot_work_fail_before_any_step(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const struct {
        const char *path;
        const char *monitor; /* NULL for a CSV file. */
        berth_status status;
        const char *complaint;
    } cases[] = {
        {"m", "val_loss", BERTH_ERROR_ARGUMENT, "only loss, mae; is there a validation set?"},
        {"{accuracy}", "loss", BERTH_ERROR_ARGUMENT, "needs the score \"accuracy\""},
        {"{loss:d}", "loss", BERTH_ERROR_ARGUMENT, "\"d\" is not a format for loss"},
        {"{epoch", "loss", BERTH_ERROR_ARGUMENT, "a brace has no partner"},
        {"absent/m.keras", "loss", BERTH_ERROR_DATA, "absent/m.keras: cannot write it"},
        {"absent/log", NULL, BERTH_ERROR_DATA, "absent/log: cannot write it"},
    };
    berth_model *model = make_model(context, berth_sgd(0.05));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        berth_checkpoint_options options = {sizeof options, true, .monitor = cases[i].monitor};
        berth_model_clear_callbacks(model);
        EXPECT_OK(context, cases[i].monitor == NULL
                               ? berth_model_add_csv_logger(model, cases[i].path, false)
                               : berth_model_add_checkpoint(model, cases[i].path, &options));
        EXPECT_FAILURE(context, fit(model, 1, 0), cases[i].status, cases[i].complaint);
    }
    berth_model_clear_callbacks(model);
    EXPECT_FAILURE(context, berth_model_add_checkpoint(model, NULL, NULL), BERTH_ERROR_ARGUMENT,
                   "needs a path");
    EXPECT_FAILURE(context, fit(model, 1, 0), BERTH_ERROR_ARGUMENT, "needs a path");
    int64_t iterations = -1;
    EXPECT_OK(context, berth_optimizer_iterations(berth_model_optimizer(model), &iterations));
    assert_int_equal(iterations, 0);
    assert_int_equal(count_files(), 0);
    EXPECT_FAILURE(context, berth_model_status(model), BERTH_ERROR_ARGUMENT, "needs a path");
    EXPECT_OK(context, berth_model_forget_mistakes(model));
    EXPECT_OK(context, fit(model, 1, 0));
    berth_model_destroy(model);
}

static void the_csv_log_has_the_columns_of_keras_and_no_formulas(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_model *model = make_model(context, berth_sgd(0.05));
    berth_model_add_metric(model, 0,
                           berth_set_text(berth_mean_squared_error(), "name", "=A(\"b\",1)"));
    berth_model_add_csv_logger(model, "fresh.csv", false);
    berth_model_add_csv_logger(model, "all.csv", true);
    EXPECT_OK(context, fit(model, 2, 0.25));
    double first_val_mae = score(model, 1, "val_mae");
    EXPECT_OK(context, fit(model, 1, 0));

    static const char header[] = "epoch,\"'=A(\"\"b\"\",1)\",loss,mae,\"val_=A(\"\"b\"\",1)\","
                                 "val_loss,val_mae\r\n";
    contents fresh = read_file("fresh.csv");
    contents all = read_file("all.csv");
    assert_memory_equal(fresh.bytes, header, strlen(header));
    assert_memory_equal(all.bytes, header, strlen(header));
    const char *row = fresh.bytes + strlen(header);
    assert_memory_equal(row, "0,", 2);
    char *rest = NULL;
    EXPECT_NEAR(strtod(strchr(row + 2, ',') + 1, &rest), score(model, 0, "loss"), 0);
    EXPECT_NEAR(strtod(rest + 1, &rest), score(model, 0, "mae"), 0);
    assert_string_equal(rest, ",NA,NA,NA\r\n");

    char *last = all.bytes + all.size - strlen(row);
    assert_string_equal(last, row);
    *last = '\0';
    assert_non_null(strstr(all.bytes, "\r\n1,"));
    EXPECT_NEAR(strtod(strrchr(all.bytes, ',') + 1, NULL), first_val_mae, 0);
    free(fresh.bytes);
    free(all.bytes);
    berth_model_destroy(model);
}

static berth_status spoil_a_weight(void *user, berth_model *model, const berth_progress *progress) {
    (void)user;
    (void)progress;
    return berth_layer_set_weight(berth_model_layer(model, 2), 1, (float[OUTPUTS]){0, NAN},
                                  sizeof(float[OUTPUTS]));
}

static void a_weight_that_diverged_after_the_last_loss_is_not_saved_either(void **state) {
    workspace *self = *state;
    berth_model *model = make_model(self->context, berth_sgd(0.05));
    write_file("m.keras", "old", 3);
    berth_callback spoiler = berth_callback_defaults();
    spoiler.on_epoch_end = spoil_a_weight;
    berth_model_add_callback(model, &spoiler);
    berth_model_add_checkpoint(model, "m.keras", NULL);
    EXPECT_OK(self->context, fit(model, 1, 0));
    expect_text("m.keras", "old");
    EXPECT_TEXT(self->warnings, "a weight is NaN or infinite");
    berth_model_destroy(model);
}

static float nested_weight(berth_context *context, bool saves_first) {
    berth_model *inner = berth_sequential(context, BERTH_SHAPE(1));
    berth_model_add(inner, berth_dense(1, BERTH_LINEAR));
    berth_model *model = berth_sequential(context, BERTH_SHAPE(1));
    berth_model_add(model, berth_nested(inner));
    berth_model_destroy(inner);
    berth_model_set_seed(model, 5);
    EXPECT_OK(context, saves_first ? berth_model_save(model, "m.keras") : BERTH_OK);
    berth_variable *kernel = NULL;
    float value = 0;
    EXPECT_OK(context, berth_model_weight(model, 0, &kernel));
    EXPECT_OK(context, berth_variable_read(kernel, &value, sizeof value));
    berth_model_destroy(model);
    return value;
}

static void saving_before_training_leaves_the_first_weights_as_they_would_be(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    assert_true(nested_weight(context, true) == nested_weight(context, false));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(a_loaded_model_trains_on_bit_for_bit),
        FILE_TEST(a_changed_byte_or_a_later_format_is_refused),
#ifndef _WIN32
        FILE_TEST(a_failed_save_leaves_the_old_file_and_no_other),
#endif
        FILE_TEST(what_a_file_cannot_hold_is_not_saved),
        FILE_TEST(a_name_that_keras_would_not_read_is_refused),
#ifndef _WIN32
        FILE_TEST(arrays_are_saved_through_links_with_the_old_mode),
#endif
        FILE_TEST(checking_a_path_leaves_no_trace),
        FILE_TEST(checkpoints_are_named_for_their_epochs_and_kept_if_best),
        FILE_TEST(a_model_that_diverged_does_not_replace_its_checkpoint),
        FILE_TEST(callbacks_that_cannot_work_fail_before_any_step),
        FILE_TEST(the_csv_log_has_the_columns_of_keras_and_no_formulas),
        FILE_TEST(a_weight_that_diverged_after_the_last_loss_is_not_saved_either),
        FILE_TEST(saving_before_training_leaves_the_first_weights_as_they_would_be),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
