/* Batches that are cut into parts, on request or to fit in memory, and models that cannot fit. */
#include "support/learner.h"
#include "support/machine.h"

static berth_model *train(berth_context *context, const char *device_name, berth_dataset *data,
                          int64_t batch_size, int64_t part) {
    berth_config *optimizer = berth_set_number(berth_sgd(0.05), "momentum", 0.9);
    berth_model *model = make_learner(context, device_name, false,
                                      berth_set_number(optimizer, "global_clipnorm", 0.5));
    berth_fit_options options = berth_fit_defaults();
    options.epochs = 2;
    options.batch_size = batch_size;
    options.micro_batch_size = part;
    options.validation = data;
    EXPECT_OK(context, berth_model_fit(model, data, &options));
    return model;
}

static void parts_give_the_step_of_a_whole_batch_with_its_dropout_and_clipping(void **state) {
    berth_context *context = *state;
    samples table = make_lessons(context, 29);
    for (const char *const *name = test_backends; *name != NULL; name++) {
        berth_model *whole = train(context, *name, table.dataset, 11, 0);
        for (int64_t part = 1; part <= 7; part += 3) {
            berth_model *cut = train(context, *name, table.dataset, 11, part);
            EXPECT_BETWEEN(berth_model_history(cut)->micro_batch_size, 1, part);
            EXPECT_NEAR(weights_apart(cut, whole), 0, 1e-5);
            EXPECT_NEAR(scores_apart(cut, whole), 0, 1e-5);
            int64_t iterations = 0;
            EXPECT_OK(context, berth_optimizer_iterations(berth_model_optimizer(cut), &iterations));
            assert_int_equal(iterations, 6);
            berth_model_destroy(cut);
        }
        berth_model_destroy(whole);
    }
    free_samples(&table);
}

static test_machine *limited_to(uint64_t bytes) {
    berth_context_options options = berth_context_defaults();
    options.memory_limit = bytes;
    return machine_start((sim_machine){0}, &options);
}

static uint64_t peak_of(berth_context *context) {
    berth_ledger *book = NULL;
    EXPECT_OK(context, berth_ledger_create(context, &book));
    uint64_t peak = (uint64_t)book->peak_memory_bytes;
    berth_ledger_destroy(book);
    return peak;
}

static void every_use_of_a_model_keeps_to_the_limit_with_the_same_results(void **state) {
    enum { ROWS = 4099, LIMIT = 700 << 10 };
    test_machine *tight = limited_to(LIMIT);
    berth_context *contexts[] = {*state, tight->context};
    berth_model *models[2];
    float *outputs[2];
    for (size_t i = 0; i < 2; i++) {
        samples table = make_lessons(contexts[i], ROWS);
        models[i] = train(contexts[i], "cpu", table.dataset, ROWS, 0);
        EXPECT_OK(contexts[i], berth_model_train_on_batch(models[i], &table.x, &table.y, NULL));
        outputs[i] = test_memory(ROWS, LEARNER_OUTPUTS * sizeof(float));
        EXPECT_OK(contexts[i], berth_model_predict(models[i], &table.x, ROWS, outputs[i],
                                                   (size_t)ROWS * LEARNER_OUTPUTS * sizeof(float)));
        free_samples(&table);
    }
    assert_true(peak_of(contexts[0]) > 4 * (uint64_t)LIMIT && peak_of(contexts[1]) <= LIMIT);
    EXPECT_TEXT(tight->log,
                "(90% of the memory limit of 700.0 KiB). So each batch of 4099 runs as ");
    EXPECT_TEXT(tight->log, "Results are the same but for rounding");
    EXPECT_NEAR(weights_apart(models[1], models[0]), 0, 1e-5);
    EXPECT_CLOSE(outputs[1], outputs[0], (size_t)ROWS * LEARNER_OUTPUTS, 1e-5);
    for (size_t i = 0; i < 2; i++) {
        berth_model_destroy(models[i]);
        free(outputs[i]);
    }
    machine_stop(tight);
}

static void it_says_what_parts_mean_for_batch_normalization(void **state) {
    (void)state;
    test_machine *tight = limited_to(700 << 10);
    samples table = make_lessons(tight->context, 4096);
    berth_model *model = make_learner(tight->context, "cpu", true, berth_sgd(0));
    berth_fit_options options = berth_fit_defaults();
    options.batch_size = 4096;
    EXPECT_OK(tight->context, berth_model_fit(model, table.dataset, &options));
    EXPECT_TEXT(tight->log, "BatchNormalization takes its statistics from each micro-batch alone");

    /* The moving statistics move as far in one step as they would have with a whole batch. */
    samples same = make_lessons(*state, 4096);
    berth_model *whole = make_learner(*state, "cpu", true, berth_sgd(0));
    EXPECT_OK(*state, berth_model_fit(whole, same.dataset, &options));
    EXPECT_NEAR(weights_apart(model, whole), 0, 0.01);
    berth_model_destroy(whole);
    berth_model_destroy(model);
    free_samples(&same);
    free_samples(&table);
    machine_stop(tight);
}

static void a_loss_that_parts_would_change_is_cut_only_on_request(void **state) {
    (void)state;
    test_machine *tight = limited_to(700 << 10);
    samples table = make_table(tight->context, 4096, LEARNER_INPUTS, 1);
    berth_model *model = berth_sequential(tight->context, BERTH_SHAPE(LEARNER_INPUTS));
    berth_model_add(model, berth_dense(64, BERTH_TANH));
    berth_model_add(model, berth_dense(1, BERTH_SIGMOID));
    berth_config *loss =
        berth_set_text(berth_mean_squared_error(), "reduction", "mean_with_sample_weight");
    berth_model_compile(model, berth_sgd(0), loss, NULL);
    memset((void *)table.y.data, 0, 4096 * sizeof(float));
    berth_fit_options options = berth_fit_defaults();
    options.batch_size = 4096;
    EXPECT_OK(tight->context, berth_model_fit(model, table.dataset, &options));
    options.class_weights = (const double[]){1, 9};
    options.class_count = 2;
    EXPECT_FAILURE(tight->context, berth_model_fit(model, table.dataset, &options),
                   BERTH_ERROR_MEMORY, "micro-batches would change the loss");
    options.micro_batch_size = 64;
    EXPECT_OK(tight->context, berth_model_fit(model, table.dataset, &options));
    berth_model_destroy(model);
    free_samples(&table);
    machine_stop(tight);
}

static void a_model_that_cannot_fit_is_refused_before_anything_is_allocated(void **state) {
    (void)state;
    sim_profile busy = sim_discrete;
    busy.free_bytes = 100 << 20;
    test_machine *machine = machine_with(busy);
    test_job job = job_start(machine, "resnet50", 0);
    EXPECT_FAILURE(
        job.context, job_try(&job, "sim:0", 1), BERTH_ERROR_MEMORY,
        "MiB on sim:0, where 90.0 MiB is available (90% of its free memory of 100.0 MiB)");
    EXPECT_TEXT(berth_error_message(job.context),
                "the model does not fit: even for 2 samples at a time, train needs ");
    assert_int_equal(peak_of(job.context), 0);
    job_stop(&job);
    machine_stop(machine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(parts_give_the_step_of_a_whole_batch_with_its_dropout_and_clipping),
        CONTEXT_TEST(every_use_of_a_model_keeps_to_the_limit_with_the_same_results),
        CONTEXT_TEST(it_says_what_parts_mean_for_batch_normalization),
        cmocka_unit_test(a_loss_that_parts_would_change_is_cut_only_on_request),
        cmocka_unit_test(a_model_that_cannot_fit_is_refused_before_anything_is_allocated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
