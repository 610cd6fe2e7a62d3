/* A fit whose GPU is lost. Each simulated device computes by the reference kernels, so that a fit
 * which moves between them must end on the very bits of an unbroken one. */
#include "support/learner.h"
#include "support/machine.h"

enum { ROWS = 44, BATCH = 8, EPOCHS = 4, STEPS = 6 * EPOCHS };

typedef struct {
    test_machine *machine;
    samples table;
    berth_model *model;
    int64_t steps_seen;
    int64_t epochs_seen;
} trial;

static berth_status change_rate(void *user, berth_model *model, const berth_progress *progress) {
    trial *self = user;
    self->steps_seen++;
    assert_int_equal((progress->epoch - 1) * progress->steps_per_epoch + progress->step,
                     self->steps_seen);
    return self->steps_seen % 5 != 0
               ? BERTH_OK
               : berth_optimizer_set_learning_rate(berth_model_optimizer(model),
                                                   0.1 / (double)self->steps_seen);
}

/* As a checkpoint would. It also prunes one, which no step could repeat. */
static berth_status read_weights(void *user, berth_model *model, const berth_progress *progress) {
    trial *self = user;
    berth_variable *bias = NULL;
    float values[4];
    TRY(berth_model_weight(model, 1, &bias));
    TRY(berth_variable_read(bias, values, sizeof values));
    values[0] = 0;
    TRY(berth_variable_write(bias, values, sizeof values));
    assert_int_equal(++self->epochs_seen, progress->epoch);
    return progress->epoch == EPOCHS ? berth_model_stop(model, NULL) : BERTH_OK;
}

/* The GPUs are slow enough for several safe points. */
static berth_context *start(trial *self, int64_t first_fails, int64_t second_fails) {
    sim_machine parts = {&sim_cpu, {sim_discrete, sim_discrete, sim_discrete}, 3, .computes = true};
    for (size_t i = 0; i < parts.gpu_count; i++) {
        parts.gpus[i].launch_seconds = 0.01;
        parts.gpus[i].card = (const char *[]){"first", "second", "third"}[i];
    }
    parts.gpus[0].fail_after = first_fails;
    parts.gpus[1].fail_after = second_fails;
    berth_context_options settings = berth_context_defaults();
    settings.deterministic = true; /* It then goes by the kind of device, and times nothing. */
    *self = (trial){machine_start(parts, &settings)};
    berth_context *context = self->machine->context;
    context->visible_devices = "sim";
    return context;
}

static berth_status run(trial *self, const char *device_name, int64_t first_fails,
                        int64_t second_fails) {
    berth_context *context = start(self, first_fails, second_fails);
    self->table = make_lessons(context, ROWS);
    self->model = make_learner(context, device_name, true, berth_adam(0.01));
    berth_model_add_callback(self->model, &(berth_callback){sizeof(berth_callback), self,
                                                            .on_batch_end = change_rate,
                                                            .on_epoch_end = read_weights});
    berth_fit_options options = berth_fit_defaults();
    options.epochs = 1000;
    options.batch_size = BATCH;
    options.validation = self->table.dataset;
    return berth_model_fit(self->model, self->table.dataset, &options);
}

static void finish(trial *self) {
    berth_model_destroy(self->model);
    free_samples(&self->table);
    machine_stop(self->machine);
}

static void expect_recoveries(trial *unbroken, int64_t first_fails, int64_t second_fails,
                              size_t *count) {
    trial broken;
    berth_status status = run(&broken, "auto", first_fails, second_fails);
    EXPECT_OK(broken.machine->context, status);
    const berth_history *history = berth_model_history(broken.model);
    *count = history->recovery_count;
    assert_int_equal(history->steps, STEPS);
    assert_true(broken.steps_seen == STEPS && broken.epochs_seen == EPOCHS);
    EXPECT(weights_apart(broken.model, unbroken->model) == 0 &&
               scores_apart(broken.model, unbroken->model) == 0,
           "a loss at %d and %d changes the result", (int)first_fails, (int)second_fails);
    if (*count > 0) {
        assert_string_equal(history->devices[0], second_fails == 0 ? "sim:1" : "sim:2");
        EXPECT_TEXT(history->recoveries[*count - 1], second_fails == 0 ? "sim:0: " : "sim:1: ");
        EXPECT_TEXT(history->recoveries[*count - 1], "the fit went on, on ");
        EXPECT_TEXT(broken.machine->log, history->recoveries[0]);
    }
    finish(&broken);
}

static void under_auto_a_fit_goes_on_whenever_its_gpu_is_lost(void **state) {
    (void)state;
    trial unbroken;
    assert_int_equal(run(&unbroken, "auto", 0, 0), BERTH_OK);
    assert_string_equal(berth_model_history(unbroken.model)->devices[0], "sim:0");
    size_t count = 1;
    int64_t fails = 0;
    while (count == 1) {
        expect_recoveries(&unbroken, ++fails, 0, &count);
    }
    assert_true(fails > STEPS);
    /* The second is lost while it catches up, or later. */
    for (int64_t second = 1; second < 30; second += 24) {
        expect_recoveries(&unbroken, STEPS / 2, second, &count);
        assert_int_equal(count, 1 + (second > 10));
    }
    finish(&unbroken);
}

static void run_stateful(trial *self, int64_t fails) {
    berth_context *context = start(self, fails, 0);
    self->table = make_lessons(context, (int64_t)3 * BATCH);
    self->model = make_stateful_learner(context, "auto", BATCH);
    berth_fit_options options = berth_fit_defaults();
    options.epochs = EPOCHS;
    options.batch_size = BATCH;
    options.validation = self->table.dataset;
    EXPECT_OK(context, berth_model_fit(self->model, self->table.dataset, &options));
}

/* Validation moves the states, and a callback resets them. */
static void a_stateful_fit_goes_on_from_the_same_states(void **state) {
    (void)state;
    trial unbroken;
    run_stateful(&unbroken, 0);
    int64_t fails = 0;
    for (size_t count = 1; count == 1;) {
        trial broken;
        run_stateful(&broken, ++fails);
        count = berth_model_history(broken.model)->recovery_count;
        EXPECT(weights_apart(broken.model, unbroken.model) == 0 &&
                   scores_apart(broken.model, unbroken.model) == 0,
               "a loss at %d changes the result", (int)fails);
        finish(&broken);
    }
    assert_true(fails > (int64_t)2 * EPOCHS);
    finish(&unbroken);
}

static berth_status lose_device(void *user, berth_model *model, const berth_progress *progress) {
    (void)model;
    device *gpu = user;
    if (progress->epoch == 2 && progress->step == 3) {
        bt_error_set(&gpu->lost, BERTH_ERROR_DEVICE, "%s was unplugged", gpu->info.id);
    }
    return BERTH_OK;
}

/* A bookmark is the one way to have "auto" take a software driver while there is a CPU. */
static void a_fit_moves_from_a_real_driver_to_the_cpu(void **state) {
    berth_context *context = *state;
    samples table = make_lessons(context, ROWS);
    berth_fit_options options = berth_fit_defaults();
    options.epochs = 3;
    options.batch_size = BATCH;
    options.resume = true;
    berth_model *unbroken = make_learner(context, "cpu", true, berth_sgd(0.05));
    EXPECT_OK(context, berth_model_fit(unbroken, table.dataset, &options));
    for (const char *const *name = test_backends + 1; *name != NULL; name++) {
        assignment found;
        EXPECT_OK(context, bt_select_named(context, *name, &found));
        berth_model *model = make_learner(context, "auto", true, berth_sgd(0.05));
        berth_model_add_callback(model, &(berth_callback){sizeof(berth_callback), found.device,
                                                          .on_batch_end = lose_device});
        EXPECT_OK(context, berth_model_set_bookmark(model, &(berth_bookmark){sizeof(berth_bookmark),
                                                                             0, 0, ROWS, BATCH,
                                                                             true, BATCH, *name}));
        EXPECT_OK(context, berth_model_fit(model, table.dataset, &options));
        const berth_history *history = berth_model_history(model);
        assert_int_equal(history->recovery_count, 1);
        EXPECT_TEXT(history->recoveries[0], "was unplugged; the fit went on, on cpu");
        EXPECT_NEAR(weights_apart(model, unbroken), 0, 1e-4);
        berth_model_destroy(model);
    }
    berth_model_destroy(unbroken);
    free_samples(&table);
}

static void a_named_device_is_not_replaced(void **state) {
    (void)state;
    trial named;
    assert_int_equal(run(&named, "sim:0", STEPS / 2, 0), BERTH_ERROR_DEVICE);
    EXPECT_TEXT(berth_error_message(named.machine->context), "sim:0");
    finish(&named);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(under_auto_a_fit_goes_on_whenever_its_gpu_is_lost),
        cmocka_unit_test(a_stateful_fit_goes_on_from_the_same_states),
        CONTEXT_TEST(a_fit_moves_from_a_real_driver_to_the_cpu),
        cmocka_unit_test(a_named_device_is_not_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
