/* Going on from a saved bookmark, and the names that a model keeps. */
#include "io/files.h"
#include "support/learner.h"

enum { ROWS = 37, BATCH = 8, EPOCH_STEPS = 5, EPOCHS = 3 };

static berth_fit_options settings(const samples *table, int64_t steps) {
    berth_fit_options options = berth_fit_defaults();
    options.epochs = EPOCHS;
    options.max_steps = steps;
    options.batch_size = BATCH;
    options.validation = table->dataset;
    options.resume = true;
    return options;
}

static berth_model *train(berth_context *context, const char *device_name, const samples *table,
                          berth_fit_options options) {
    berth_model *model = make_learner(context, device_name, true, berth_adam(0.01));
    EXPECT_OK(context, berth_model_fit(model, table->dataset, &options));
    return model;
}

static berth_model *by_way_of_a_file(berth_model *model) {
    berth_context *context = berth_model_context(model);
    EXPECT_OK(context, berth_model_save(model, "m.keras"));
    berth_model_destroy(model);
    EXPECT_OK(context, berth_model_load(context, "m.keras", NULL, &model));
    return model;
}

/* The second fit is told neither the device nor the micro-batches of the first. */
static void a_fit_resumes_from_any_step_to_the_same_bits(void **state) {
    workspace *place = *state;
    berth_context *context = place->context;
    samples table = make_lessons(context, ROWS);
    for (const char *const *name = test_backends; *name != NULL; name++) {
        berth_fit_options first = settings(&table, 0);
        first.micro_batch_size = name == test_backends ? 3 : 0;
        berth_model *unbroken = train(context, *name, &table, first);
        for (first.max_steps = 1; first.max_steps < (int64_t)EPOCH_STEPS * EPOCHS;
             first.max_steps += name == test_backends ? 1 : 4) {
            berth_model *model = by_way_of_a_file(train(context, *name, &table, first));
            berth_fit_options second = settings(&table, 0);
            EXPECT_OK(context, berth_model_fit(model, table.dataset, &second));
            const berth_history *history = berth_model_history(model);
            assert_int_equal(history->steps, (int64_t)EPOCH_STEPS * EPOCHS - first.max_steps);
            assert_int_equal(history->first_epoch, first.max_steps / EPOCH_STEPS + 1);
            EXPECT(weights_apart(model, unbroken) == 0 && scores_apart(model, unbroken) == 0,
                   "%s differs after step %d", *name, (int)first.max_steps);
            berth_model_destroy(model);
        }
        berth_model_destroy(unbroken);
    }
    assert_string_equal(place->warnings, "");
    free_samples(&table);
}

/* The first fit ends with the averages in place of the weights. */
static void a_fit_with_averages_resumes_to_the_same_bits(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    samples table = make_lessons(context, ROWS);
    berth_model *models[2];
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        berth_config *optimizer = berth_set_flag(berth_nadam(0.01), "use_ema", true);
        berth_set_number(optimizer, "gradient_accumulation_steps", 2);
        models[i] = make_learner(context, "cpu", true, optimizer);
        berth_fit_options options = settings(&table, i == 0 ? 0 : EPOCH_STEPS + 2);
        EXPECT_OK(context, berth_model_fit(models[i], table.dataset, &options));
    }
    models[1] = by_way_of_a_file(models[1]);
    berth_fit_options options = settings(&table, 0);
    EXPECT_OK(context, berth_model_fit(models[1], table.dataset, &options));
    assert_true(weights_apart(models[1], models[0]) == 0 &&
                scores_apart(models[1], models[0]) == 0);
    berth_model_destroy(models[0]);
    berth_model_destroy(models[1]);
    free_samples(&table);
}

static void a_stateful_fit_resumes_from_any_step_to_the_same_bits(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    samples table = make_lessons(context, (int64_t)EPOCH_STEPS * BATCH);
    berth_fit_options whole = settings(&table, 0);
    berth_model *unbroken = make_stateful_learner(context, "cpu", BATCH);
    EXPECT_OK(context, berth_model_fit(unbroken, table.dataset, &whole));
    for (int64_t steps = 1; steps < (int64_t)EPOCH_STEPS * EPOCHS; steps++) {
        berth_fit_options first = settings(&table, steps);
        berth_model *model = make_stateful_learner(context, "cpu", BATCH);
        EXPECT_OK(context, berth_model_fit(model, table.dataset, &first));
        model = by_way_of_a_file(model);
        add_reset(model);
        EXPECT_OK(context, berth_model_fit(model, table.dataset, &whole));
        EXPECT(weights_apart(model, unbroken) == 0, "it differs after step %d", (int)steps);
        berth_model_destroy(model);
    }
    berth_model_destroy(unbroken);
    free_samples(&table);
}

static berth_status save_before_validation(void *user, berth_model *model,
                                           const berth_progress *progress) {
    (void)user;
    return progress->epoch == EPOCHS && progress->step == EPOCH_STEPS
               ? berth_model_save(model, "late.keras")
               : BERTH_OK;
}

static void an_epoch_that_lacks_only_its_validation_gets_it(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    samples table = make_lessons(context, ROWS);
    berth_fit_options options = settings(&table, 0);
    berth_model *unbroken = make_learner(context, "cpu", true, berth_adam(0.01));
    berth_model_add_callback(unbroken, &(berth_callback){sizeof(berth_callback),
                                                         .on_batch_end = save_before_validation});
    EXPECT_OK(context, berth_model_fit(unbroken, table.dataset, &options));
    berth_model *model = NULL;
    EXPECT_OK(context, berth_model_load(context, "late.keras", NULL, &model));
    EXPECT_OK(context, berth_model_fit(model, table.dataset, &options));
    assert_int_equal(berth_model_history(model)->steps, 0);
    assert_true(scores_apart(model, unbroken) == 0);
    EXPECT_OK(context, berth_model_fit(model, table.dataset, &options));
    assert_int_equal(berth_model_history(model)->epoch_count, 0);
    assert_true(weights_apart(model, unbroken) == 0);
    berth_model_destroy(model);
    berth_model_destroy(unbroken);
    free_samples(&table);
}

static void another_order_is_refused_and_another_device_is_warned_of(void **state) {
    workspace *place = *state;
    berth_context *context = place->context;
    samples table = make_lessons(context, ROWS);
    berth_model *model = by_way_of_a_file(train(context, "cpu", &table, settings(&table, 2)));
    berth_fit_options options = settings(&table, 0);
    options.batch_size = 9;
    EXPECT_FAILURE(context, berth_model_fit(model, table.dataset, &options), BERTH_ERROR_ARGUMENT,
                   "the earlier fit had 37 samples in batches of 8, shuffled, and this one has 37 "
                   "in batches of 9");
    options.batch_size = BATCH;
    berth_model_set_device(model, "reference");
    EXPECT_OK(context, berth_model_fit(model, table.dataset, &options));
    EXPECT_TEXT(place->warnings, "the earlier fit ran on cpu, and this one runs on reference, so "
                                 "the results will not be bit for bit");
    berth_model_destroy(model);

    edit("m.keras", "metadata.json", "\"epoch_steps\": 2", "\"epoch_steps\": 6");
    EXPECT_FAILURE(context, try_load(context, "m.keras"), BERTH_ERROR_DATA,
                   "no fit gives a bookmark at step 6");
    free_samples(&table);
}

static void a_saved_model_keeps_its_names(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_model *model = make_learner(context, "cpu", false, berth_sgd(0.1));
    const char *const texts[] = {"gr\u00F6\u00DFe", "a \"b\"", "=1+1"};
    EXPECT_OK(context,
              berth_model_set_data_names(model, &(berth_data_names){sizeof(berth_data_names), 2,
                                                                    texts, 0, NULL, 3, texts}));
    model = by_way_of_a_file(model);
    const berth_data_names *names = berth_model_data_names(model);
    assert_true(names->input_count == 2 && names->target_count == 0 && names->class_count == 3);
    assert_string_equal(names->inputs[0], texts[0]);
    assert_string_equal(names->classes[1], texts[1]);
    assert_null(berth_model_bookmark(model));
    berth_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(a_fit_with_averages_resumes_to_the_same_bits),
        FILE_TEST(a_fit_resumes_from_any_step_to_the_same_bits),
        FILE_TEST(a_stateful_fit_resumes_from_any_step_to_the_same_bits),
        FILE_TEST(an_epoch_that_lacks_only_its_validation_gets_it),
        FILE_TEST(another_order_is_refused_and_another_device_is_warned_of),
        FILE_TEST(a_saved_model_keeps_its_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
