/* Watching and steering a fit: hooks, the built-in callbacks, and cancelling. */
#include <pthread.h>
#include <stdatomic.h>

#include "base/threads.h"
#include "support/support.h"

enum { ROWS = 40, BATCH = 10 };

/* y = w x with w from 0, on ones, toward ones. Validation wants 0.5, and so first gains, then
 * loses. */
typedef struct {
    berth_context *context;
    berth_model *model;
    berth_dataset *data;
    berth_dataset *held_out;
    berth_fit_options options;
    float ones[ROWS];
    float halves[ROWS];
    char calls[64];
    atomic_bool started;
    berth_cancellation *cancellation;
} line_fit;

static int set_up(void **state) {
    line_fit *self = *state = test_memory(1, sizeof *self);
    EXPECT_OK(NULL, berth_context_create(NULL, &self->context));
    self->model = berth_sequential(self->context, BERTH_SHAPE(1));
    berth_config *layer = berth_set_flag(berth_dense(1, BERTH_LINEAR), "use_bias", false);
    berth_model_add(self->model, berth_set_text(layer, "kernel_initializer", "zeros"));
    berth_model_compile(self->model, berth_sgd(0.025), berth_mean_squared_error(), NULL);
    for (size_t i = 0; i < ROWS; i++) {
        self->ones[i] = 1;
        self->halves[i] = 0.5F;
    }
    berth_array ones = {self->ones, BERTH_FLOAT32, BERTH_SHAPE(ROWS)};
    berth_array halves = {self->halves, BERTH_FLOAT32, BERTH_SHAPE(ROWS)};
    EXPECT_OK(self->context, berth_dataset_create(self->context, NULL, &ones, &ones, &self->data));
    EXPECT_OK(self->context,
              berth_dataset_create(self->context, "val_", &ones, &halves, &self->held_out));
    self->options = berth_fit_defaults();
    self->options.batch_size = BATCH;
    self->options.epochs = 20;
    self->options.validation = self->held_out;
    return 0;
}

static int tear_down(void **state) {
    line_fit *self = *state;
    berth_model_destroy(self->model);
    berth_dataset_destroy(self->data);
    berth_dataset_destroy(self->held_out);
    berth_context_destroy(self->context);
    free(self);
    return 0;
}

static berth_status fit(line_fit *self) {
    return berth_model_fit(self->model, self->data, &self->options);
}

static void expect_weight_after(const line_fit *self, int64_t steps) {
    const float one = 1;
    float weight = NAN;
    EXPECT_OK(self->context,
              berth_model_predict(self->model, &(berth_array){&one, BERTH_FLOAT32, BERTH_SHAPE(1)},
                                  1, &weight, sizeof weight));
    EXPECT_NEAR(weight, 1 - pow(0.95, (double)steps), 1e-5);
}

static void note(void *user, char letter) {
    line_fit *self = user;
    bt_text_append(self->calls, sizeof self->calls, "%c", letter);
}

static berth_status at_begin(void *user, berth_model *model, const berth_progress *progress) {
    note(user, '(');
    assert_int_equal(berth_scores_find(progress->scores, "val_loss"), 1);
    assert_int_equal(berth_model_compile(model, berth_sgd(1), NULL, NULL), BERTH_ERROR_ARGUMENT);
    return BERTH_OK;
}

static berth_status at_batch(void *user, berth_model *model, const berth_progress *progress) {
    line_fit *self = user;
    const berth_scores *scores = NULL;
    note(user, (char)('0' + progress->step));
    expect_weight_after(self, (progress->epoch - 1) * progress->steps_per_epoch + progress->step);
    assert_int_equal(berth_model_evaluate(model, self->held_out, ROWS, &scores),
                     BERTH_ERROR_ARGUMENT);
    return progress->epoch == 2 && progress->step == 2 ? berth_model_stop(model, "enough")
                                                       : BERTH_OK;
}

static berth_status at_epoch(void *user, berth_model *model, const berth_progress *progress) {
    line_fit *self = user;
    const berth_scores *scores = NULL;
    note(user, 'E');
    EXPECT_OK(self->context, berth_model_evaluate(model, self->held_out, ROWS, &scores));
    EXPECT_NEAR(progress->scores->values[1], scores->values[0], 1e-6);
    return BERTH_OK;
}

static berth_status at_end(void *user, berth_model *model, const berth_progress *progress) {
    (void)model;
    (void)progress;
    note(user, ')');
    return BERTH_OK;
}

static void release(void *user) {
    note(user, '~');
}

static void hooks_run_in_order_and_can_stop_in_an_epoch(void **state) {
    line_fit *self = *state;
    berth_callback hooks = {sizeof hooks, self,     at_begin, NULL,
                            at_batch,     at_epoch, at_end,   release};
    berth_model_add_callback(self->model, &hooks);
    EXPECT_OK(self->context, fit(self));
    berth_model_clear_callbacks(self->model);
    assert_string_equal(self->calls, "(1234E12E)~");
    const berth_history *history = berth_model_history(self->model);
    assert_true(history->steps == 6 && history->epoch_count == 2);
    assert_string_equal(history->stop_reason, "enough");
    EXPECT_FAILURE(self->context, berth_model_stop(self->model, NULL), BERTH_ERROR_ARGUMENT,
                   "only a fit's callback");
}

static berth_status halt_then_fail(void *user, berth_model *model, const berth_progress *progress) {
    (void)user;
    return progress->epoch == 3
               ? BERTH_ERROR_DATA
               : berth_optimizer_set_learning_rate(berth_model_optimizer(model), 0);
}

static void a_hook_can_set_the_learning_rate_and_fail_the_fit(void **state) {
    line_fit *self = *state;
    berth_callback hooks = {sizeof hooks, self, .on_epoch_end = halt_then_fail, at_end};
    berth_model_add_callback(self->model, &hooks);
    EXPECT_FAILURE(self->context, fit(self), BERTH_ERROR_DATA, "a callback failed: bad data");
    assert_string_equal(self->calls, "");
    assert_int_equal(berth_model_history(self->model)->steps, 12);
    expect_weight_after(self, 4);
}

static void early_stopping_goes_back_to_the_best_epoch(void **state) {
    line_fit *self = *state;
    berth_early_stopping_options options = berth_early_stopping_defaults();
    options.patience = 2;
    options.restore_best_weights = true;
    berth_model_add_early_stopping(self->model, &options);
    EXPECT_OK(self->context, fit(self));
    assert_int_equal(berth_model_history(self->model)->epoch_count, 5);
    assert_string_equal(berth_model_history(self->model)->stop_reason,
                        "val_loss has not improved for 2 epochs");
    expect_weight_after(self, 12);
    self->options.validation = NULL;
    EXPECT_FAILURE(self->context, fit(self), BERTH_ERROR_ARGUMENT,
                   "monitors \"val_loss\", but this fit has only loss");
    expect_weight_after(self, 12);
}

static void a_plateau_lowers_the_rate_down_to_its_least(void **state) {
    line_fit *self = *state;
    berth_plateau_options options = berth_plateau_defaults();
    options.patience = 1;
    options.factor = 0.5;
    options.cooldown = 2;
    options.min_lr = 0.004;
    berth_model_add_reduce_lr_on_plateau(self->model, &options);
    self->options.epochs = 6;
    double rate = 0;
    EXPECT_OK(self->context, fit(self));
    berth_optimizer_learning_rate(berth_model_optimizer(self->model), &rate);
    assert_true(rate == 0.025 / 4);
    EXPECT_OK(self->context, fit(self));
    berth_optimizer_learning_rate(berth_model_optimizer(self->model), &rate);
    assert_true(rate == 0.004);
    berth_model_set_optimizer(
        self->model, berth_set_config(berth_sgd(1), "learning_rate", berth_cosine_decay(1, 5)));
    EXPECT_FAILURE(self->context, fit(self), BERTH_ERROR_ARGUMENT, "follows a schedule");
}

static void only_a_hook_for_every_batch_costs_a_wait_each_step(void **state) {
    line_fit *self = *state;
    self->options.batch_size = 1;
    self->options.epochs = 3;
    EXPECT_OK(NULL, berth_cancellation_create(&self->cancellation));
    self->options.cancellation = self->cancellation;
    for (const char *const *name = test_backends + 1; *name != NULL; name++) {
        berth_model_clear_callbacks(self->model);
        berth_model_set_device(self->model, *name);
        berth_model_add_terminate_on_nan(self->model);
        berth_model_add_reduce_lr_on_plateau(self->model, NULL);
        EXPECT_OK(self->context, fit(self));
        assert_true(berth_model_history(self->model)->host_waits_per_step < 0.5);
        berth_callback hooks = {sizeof hooks, self, .on_batch_end = at_end};
        berth_model_add_callback(self->model, &hooks);
        EXPECT_OK(self->context, fit(self));
        assert_true(berth_model_history(self->model)->host_waits_per_step >= 1);
    }
    berth_cancellation_destroy(self->cancellation);
}

static void a_nan_ends_the_fit_in_its_epoch(void **state) {
    line_fit *self = *state;
    self->ones[ROWS - 1] = 1e30F; /* Its error, squared, overflows. */
    berth_model_add_terminate_on_nan(self->model);
    EXPECT_OK(self->context, fit(self));
    assert_int_equal(berth_model_history(self->model)->epoch_count, 1);
    assert_non_null(strstr(berth_model_history(self->model)->stop_reason, "NaN"));
}

static berth_status signal_start(void *user, berth_model *model, const berth_progress *progress) {
    (void)model;
    if (progress->epoch == 1) {
        ((line_fit *)user)->started = true;
    }
    return BERTH_OK;
}

static void *cancel_once_started(void *user) {
    line_fit *self = user;
    while (!self->started) {
        bt_thread_yield();
    }
    berth_cancellation_request(self->cancellation);
    return NULL;
}

static void another_thread_can_cancel_and_the_model_trains_on(void **state) {
    line_fit *self = *state;
    berth_callback hooks = {sizeof hooks, self, .on_epoch_end = signal_start, at_end};
    berth_model_add_callback(self->model, &hooks);
    self->options.epochs = INT64_MAX;
    EXPECT_OK(NULL, berth_cancellation_create(&self->cancellation));
    self->options.cancellation = self->cancellation;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, cancel_once_started, self), 0);
    EXPECT_FAILURE(self->context, fit(self), BERTH_ERROR_CANCELLED, "cancelled");
    pthread_join(thread, NULL);
    assert_string_equal(self->calls, "");
    int64_t steps = berth_model_history(self->model)->steps;
    EXPECT_FAILURE(self->context, fit(self), BERTH_ERROR_CANCELLED, "cancelled");
    expect_weight_after(self, steps);
    berth_cancellation_destroy(self->cancellation);
    self->options.cancellation = NULL;
    self->options.epochs = 1;
    EXPECT_OK(self->context, fit(self));
    expect_weight_after(self, steps + 4);
}

#define FIT_TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        FIT_TEST(hooks_run_in_order_and_can_stop_in_an_epoch),
        FIT_TEST(a_hook_can_set_the_learning_rate_and_fail_the_fit),
        FIT_TEST(early_stopping_goes_back_to_the_best_epoch),
        FIT_TEST(a_plateau_lowers_the_rate_down_to_its_least),
        FIT_TEST(only_a_hook_for_every_batch_costs_a_wait_each_step),
        FIT_TEST(a_nan_ends_the_fit_in_its_epoch),
        FIT_TEST(another_thread_can_cancel_and_the_model_trains_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
