/* Fine-tuning from file to file: a new head, thawing, and saving whatever was refused. */
#include "io/files.h"
#include "support/samples.h"

enum { ROWS = 8, INPUTS = 3, WIDTH = 4 };

static berth_status fit(berth_model *model, int64_t epochs) {
    samples data = make_table(berth_model_context(model), ROWS, INPUTS, 1);
    berth_fit_options options = berth_fit_defaults();
    options.epochs = epochs;
    options.shuffle = false;
    berth_status status = berth_model_fit(model, data.dataset, &options);
    free_samples(&data);
    return status;
}

static int64_t steps_of(const berth_model *model) {
    int64_t steps = -1;
    EXPECT_OK(berth_model_context(model),
              berth_optimizer_iterations(berth_model_optimizer(model), &steps));
    return steps;
}

static berth_model *base_of(const berth_model *model) {
    return berth_layer_model(berth_model_layer(model, 0));
}

static void save_classifier(berth_context *context) {
    berth_model *model = berth_functional(context);
    berth_value *x = berth_model_input(model, NULL, BERTH_SHAPE(INPUTS));
    x = berth_model_apply(model, berth_dense(WIDTH, BERTH_TANH), x);
    x = berth_model_apply(model, berth_dense(9, BERTH_SOFTMAX), x);
    berth_model_set_outputs(model, &x, 1);
    EXPECT_OK(context, berth_model_save(model, "classifier.keras"));
    berth_model_destroy(model);
}

/* As in the guide, no call is checked. */
static berth_model *give_new_head(berth_context *context, berth_config *optimizer) {
    berth_model *classifier = NULL;
    berth_model *base = NULL;
    berth_model_load(context, "classifier.keras", NULL, &classifier);
    berth_model_extract(classifier, (const char *[]){"dense"}, 1, &base);
    berth_model_destroy(classifier);
    berth_model_set_trainable(base, false);
    berth_model *model = berth_sequential(context, berth_model_input_shape(base, 0));
    berth_model_add(model, berth_nested(base));
    berth_model_add(model, berth_dense(1, BERTH_LINEAR));
    berth_model_destroy(base);
    berth_model_compile(model, optimizer, berth_mean_squared_error(), NULL);
    return model;
}

static berth_model *train_head(berth_context *context, berth_config *optimizer) {
    save_classifier(context);
    berth_model *model = give_new_head(context, optimizer);
    EXPECT_OK(context, fit(model, 5));
    return model;
}

static berth_model *reload(berth_model *model) {
    berth_context *context = berth_model_context(model);
    berth_model *loaded = NULL;
    EXPECT_OK(context, berth_model_save(model, "model.keras"));
    EXPECT_OK(context, berth_model_load(context, "model.keras", NULL, &loaded));
    return loaded;
}

static void train_base(berth_model *model, float *kernel) {
    berth_context *context = berth_model_context(model);
    berth_variable *weight = NULL;
    EXPECT_OK(context, fit(model, 3));
    EXPECT_OK(context, berth_model_weight(model, 0, &weight));
    EXPECT_OK(context, berth_variable_read(weight, kernel, sizeof(float) * INPUTS * WIDTH));
}

static void a_failed_load_is_what_fit_reports(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_status cause = try_load(context, "classifier.keras");
    assert_int_not_equal(cause, BERTH_OK);
    berth_model *model = give_new_head(context, berth_adam(0.01));
    EXPECT_FAILURE(context, fit(model, 1), cause, "classifier.keras");
    berth_model_destroy(model);
}

static void thawing_gives_the_steps_of_a_fresh_adam_even_across_files(void **state) {
    workspace *place = *state;
    berth_model *model = train_head(place->context, berth_adam(0.01));
    berth_model *saved_frozen = reload(model);
    berth_model *recompiled = reload(model);
    berth_model_set_trainable(base_of(model), true);
    berth_model_set_trainable(saved_frozen, true);
    berth_model_set_trainable(recompiled, true);
    berth_model_set_optimizer(recompiled, berth_adam(0.01));
    float expected[INPUTS * WIDTH];
    train_base(recompiled, expected);
    berth_model_destroy(recompiled);
    berth_model *others[] = {reload(model), saved_frozen, model};
    assert_string_equal(place->warnings, "");
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        float kernel[INPUTS * WIDTH];
        train_base(others[i], kernel);
        EXPECT_CLOSE(kernel, expected, COUNT_OF(kernel), 0);
        assert_int_equal(steps_of(others[i]), 3);
        berth_model_destroy(others[i]);
    }
    assert_non_null(strstr(place->warnings, "dense was thawed, so Adam starts afresh"));
}

static void an_optimizer_goes_on_unless_a_weight_is_new_to_its_corrections(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_model *model = train_head(context, berth_adam(0.01));
    berth_model_set_trainable(base_of(model), true);
    assert_true(berth_model_optimizer_is_outdated(model));
    berth_model_set_trainable(base_of(model), false);
    EXPECT_OK(context, fit(model, 1));
    assert_int_equal(steps_of(model), 6);
    berth_model_destroy(model);

    model = train_head(context, berth_set_number(berth_sgd(0.01), "momentum", 0.9));
    berth_model_set_trainable(model, true);
    EXPECT_OK(context, fit(model, 1));
    assert_int_equal(steps_of(model), 6);
    berth_model_destroy(model);
}

static berth_status thaw(void *user, berth_model *model, const berth_progress *progress) {
    (void)model;
    (void)progress;
    return berth_model_set_trainable(user, true);
}

static void a_hook_cannot_thaw_a_nested_model(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_model *model = train_head(context, berth_adam(0.01));
    berth_callback callback = berth_callback_defaults();
    callback.user = base_of(model);
    callback.on_epoch_end = thaw;
    berth_model_add_callback(model, &callback);
    EXPECT_FAILURE(context, fit(model, 1), BERTH_ERROR_ARGUMENT, "or one nested in it");
    EXPECT_OK(context, berth_model_set_trainable(base_of(model), true));
    berth_model_destroy(model);
}

static void no_refusal_keeps_a_trained_model_from_being_saved(void **state) {
    berth_model *model = train_head(((workspace *)*state)->context, berth_adam(0.01));
    berth_model_add(model, berth_flatten());
    berth_model_add_metric(model, 0, berth_config_from_class("f1"));
    berth_model_compile(model, berth_sgd(1), berth_flatten(), NULL);
    berth_model_set_input_scale(model, 0, NAN);
    berth_model_set_device(model, "tpu");
    berth_model_pin(model, "nothing", "cpu");
    berth_model_add_callback(model, NULL);
    berth_model *loaded = reload(model);
    assert_int_equal(steps_of(loaded), 5);
    berth_model_destroy(loaded);
    berth_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(a_failed_load_is_what_fit_reports),
        FILE_TEST(thawing_gives_the_steps_of_a_fresh_adam_even_across_files),
        FILE_TEST(an_optimizer_goes_on_unless_a_weight_is_new_to_its_corrections),
        FILE_TEST(a_hook_cannot_thaw_a_nested_model),
        FILE_TEST(no_refusal_keeps_a_trained_model_from_being_saved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
