/* Fits by all the ranks of an MPI job, each of which compares them with its own fit alone. */
#include <pthread.h>

#include "berth/mpi.h"
#include "support/learner.h"

/* Each epoch has two batches that the ranks cannot share evenly, and a last one of 1. */
enum { ROWS = 23, BATCH = 11, STEPS = 20, SEEDS = 5 };

static int own_rank(void) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

static berth_fit_options usual_options(berth_dataset *validation) {
    berth_fit_options options = berth_fit_defaults();
    options.epochs = options.max_steps = STEPS;
    options.batch_size = BATCH;
    options.validation = validation;
    return options;
}

static berth_model *joined(berth_model *model) {
    EXPECT_OK(berth_model_context(model), berth_model_set_communicator(model, MPI_COMM_WORLD));
    return model;
}

static berth_model *fitted(berth_model *model, berth_dataset *data, berth_fit_options options) {
    EXPECT_OK(berth_model_context(model), berth_model_fit(model, data, &options));
    return model;
}

static void expect_alike(berth_model *model, berth_model *expected, double tolerance) {
    EXPECT_NEAR(weights_apart(model, expected), 0, tolerance);
    EXPECT_NEAR(scores_apart(model, expected), 0, fmax(tolerance, 1e-6));
    berth_model_destroy(model);
    berth_model_destroy(expected);
}

static void ranks_train_as_one_process_does(void **state) {
    berth_context *context = *state;
    samples table = make_lessons(context, ROWS);
    berth_fit_options options = usual_options(table.dataset);
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        for (int is_cnn = 0; is_cnn < 2; is_cnn++) {
            berth_model *shared = fitted(joined(make_smooth_model(context, "auto", is_cnn, seed)),
                                         table.dataset, options);
            berth_model *alone =
                fitted(make_smooth_model(context, "cpu", is_cnn, seed), table.dataset, options);
            EXPECT_BETWEEN(berth_model_history(shared)->shares[0], 3, 6);
            if (own_rank() == 0) {
                print_message("%s, seed %d: %.1e\n", is_cnn ? "CNN" : "MLP", (int)seed,
                              weights_apart(shared, alone));
            }
            expect_alike(shared, alone, 1e-4);
        }
    }
    free_samples(&table);
}

static void ranks_with_other_devices_get_the_same_weights_to_the_bit(void **state) {
    berth_context *context = *state;
    context->options.deterministic = true;
    samples table = make_lessons(context, ROWS);
    const char *const *last = test_backends;
    while (last[1] != NULL) {
        last++;
    }
    const char *const names[] = {"reference@1+cpu@2", *last, "cpu"};
    berth_fit_options options = usual_options(NULL);
    berth_model *shared = fitted(joined(make_smooth_model(context, names[own_rank()], true, 1)),
                                 table.dataset, options);
    berth_variable *kernel = NULL;
    float own[3 * 3 * 4];
    float first[3 * 3 * 4];
    EXPECT_OK(context, berth_model_weight(shared, 0, &kernel));
    EXPECT_OK(context, berth_variable_read(kernel, own, sizeof own));
    MPI_Bcast(memcpy(first, own, sizeof own), sizeof first, MPI_BYTE, 0, MPI_COMM_WORLD);
    assert_memory_equal(own, first, sizeof own);
    assert_true(find_transfer(context, "conv2d/kernel", own_rank() == 0 ? "reference" : "ranks",
                              own_rank() == 0 ? "ranks" : names[own_rank()])
                    .bytes == STEPS * sizeof own);
    expect_alike(shared, fitted(make_smooth_model(context, "cpu", true, 1), table.dataset, options),
                 1e-4);
    free_samples(&table);
}

static void all_take_the_micro_batches_of_the_rank_with_the_least_room(void **state) {
    enum { MANY_ROWS = 4099 };
    berth_context *context = *state;
    samples table = make_lessons(context, MANY_ROWS);
    berth_fit_options options = berth_fit_defaults();
    options.epochs = 3;
    options.batch_size = MANY_ROWS;
    berth_model *alone =
        fitted(make_learner(context, "cpu", false, berth_adam(0.01)), table.dataset, options);
    context->options.memory_limit = own_rank() == 1 ? 400 << 10 : 0;
    berth_model *shared = fitted(joined(make_learner(context, "cpu", false, berth_adam(0.01))),
                                 table.dataset, options);
    EXPECT_BETWEEN(berth_model_history(shared)->micro_batch_size, 2, MANY_ROWS / 2);
    expect_alike(shared, alone, 1e-4);
    free_samples(&table);
}

static void a_resumed_fit_ends_on_the_same_bits(void **state) {
    berth_context *context = *state;
    samples table = make_lessons(context, ROWS);
    berth_fit_options options = usual_options(NULL);
    berth_model *whole =
        fitted(joined(make_smooth_model(context, "cpu", true, 1)), table.dataset, options);
    options.max_steps = STEPS - 1;
    berth_model *broken =
        fitted(joined(make_smooth_model(context, "cpu", true, 1)), table.dataset, options);
    options.max_steps = STEPS;
    options.resume = true;
    expect_alike(fitted(broken, table.dataset, options), whole, 0);
    free_samples(&table);
}

static berth_model *make_uncertain(berth_context *context) {
    berth_model *model = berth_functional(context);
    berth_value *x = berth_model_input(model, "x", BERTH_SHAPE(LEARNER_INPUTS));
    berth_layer *noise = berth_model_new_layer(model, berth_dropout(0.5));
    x = berth_layer_apply(noise, &x, 1, BERTH_CALL_TRAINING);
    x = berth_model_apply(model, berth_dense(LEARNER_OUTPUTS, BERTH_LINEAR), x);
    berth_model_set_outputs(model, &x, 1);
    berth_model_compile(model, berth_sgd(0.05), berth_mean_squared_error(), NULL);
    return model;
}

static void a_validation_that_draws_random_numbers_draws_those_of_one_process(void **state) {
    berth_context *context = *state;
    samples table = make_lessons(context, 2 * (int64_t)BATCH);
    berth_fit_options options = usual_options(table.dataset);
    expect_alike(fitted(joined(make_uncertain(context)), table.dataset, options),
                 fitted(make_uncertain(context), table.dataset, options), 1e-5);
    free_samples(&table);
}

static void all_start_from_the_moving_statistics_of_rank_0(void **state) {
    berth_context *context = *state;
    samples table = make_lessons(context, ROWS);
    berth_model *model = joined(make_smooth_model(context, "cpu", true, 1));
    berth_variable *mean = NULL;
    EXPECT_OK(context, berth_model_weight(model, 4, &mean));
    const float values[4] = {(float)(50 * own_rank())};
    EXPECT_OK(context, berth_variable_write(mean, values, sizeof values));
    berth_fit_options options = usual_options(table.dataset);
    expect_alike(fitted(model, table.dataset, options),
                 fitted(make_smooth_model(context, "cpu", true, 1), table.dataset, options), 1e-4);
    free_samples(&table);
}

static void ranks_that_disagree_are_all_refused_before_a_step(void **state) {
    berth_context *context = *state;
    static const char *const subjects[] = {"the model's layers", "optimizer",
                                           "the data",           "the seed",
                                           "batch size",         "the model's weights"};
    for (int subject = 0; subject < (int)COUNT_OF(subjects); subject++) {
        int odd = own_rank() == 1 ? subject : -1;
        samples table = make_lessons(context, ROWS);
        berth_model *model = joined(make_smooth_model(context, "cpu", odd == 0, odd == 3));
        berth_optimizer_set_learning_rate(berth_model_optimizer(model), odd == 1 ? 0.2 : 0.1);
        ((float *)table.y.data)[ROWS] += odd == 2 ? 1e-3F : 0;
        berth_fit_options options = usual_options(NULL);
        options.batch_size += odd == 4;
        berth_variable *bias = NULL;
        if (odd == 5) {
            EXPECT_OK(context,
                      berth_model_weight(model, berth_model_weight_count(model) - 1, &bias));
            EXPECT_OK(context, berth_variable_write(bias, (float[]){0, 1, 0}, 3 * sizeof(float)));
        }
        EXPECT_FAILURE(context, berth_model_fit(model, table.dataset, &options),
                       BERTH_ERROR_ARGUMENT, "ranks 0 and 1 disagree about");
        EXPECT_TEXT(berth_error_message(context), subjects[subject]);
        assert_null(berth_model_history(model));
        berth_model_destroy(model);
        free_samples(&table);
    }
}

typedef struct {
    enum { ENDS_BY_STOPPING, ENDS_BY_CANCELLING, ENDS_BY_FAILING, ENDINGS } way;
    berth_cancellation *flag;
} ending;

static berth_status end_at_step_5(void *user, berth_model *model, const berth_progress *progress) {
    (void)progress;
    const ending *self = user;
    if (berth_model_history(model)->steps < 5) {
        return BERTH_OK;
    }
    if (self->way == ENDS_BY_FAILING) {
        return berth_context_fail(berth_model_context(model), BERTH_ERROR_DATA, "the disk is full");
    }
    berth_cancellation_request(self->way == ENDS_BY_CANCELLING ? self->flag : NULL);
    return self->way == ENDS_BY_STOPPING ? berth_model_stop(model, NULL) : BERTH_OK;
}

static void what_ends_a_fit_on_one_rank_ends_it_on_all(void **state) {
    berth_context *context = *state;
    const berth_status expected[] = {BERTH_OK, BERTH_ERROR_CANCELLED, BERTH_ERROR_DATA};
    samples table = make_lessons(context, ROWS);
    for (ending end = {0}; end.way < ENDINGS; end.way++) {
        berth_model *model = joined(make_smooth_model(context, "cpu", false, 1));
        berth_fit_options options = usual_options(table.dataset);
        EXPECT_OK(NULL, berth_cancellation_create(&end.flag));
        if (own_rank() == 1) {
            options.cancellation = end.flag;
            berth_model_add_callback(model, &(berth_callback){sizeof(berth_callback), &end,
                                                              .on_batch_end = end_at_step_5});
        }
        assert_int_equal(berth_model_fit(model, table.dataset, &options), expected[end.way]);
        assert_int_equal(berth_model_history(model)->steps, 5);
        berth_cancellation_destroy(end.flag);
        berth_model_destroy(model);
    }
    EXPECT_TEXT(berth_error_message(context),
                own_rank() == 1 ? "the disk" : "rank 1: the disk is full");

    berth_model *model =
        joined(make_smooth_model(context, own_rank() == 1 ? "abacus" : "cpu", false, 1));
    EXPECT_FAILURE(context, berth_model_fit(model, table.dataset, NULL), BERTH_ERROR_NO_DEVICE,
                   "unknown device \"abacus\"");
    berth_model_destroy(model);
    free_samples(&table);
}

typedef struct {
    berth_model *model;
    berth_dataset *data;
    berth_status status;
    short_text message;
} worker_fit;

static void *fit_on_worker(void *user) {
    worker_fit *self = user;
    self->status = berth_model_fit(self->model, self->data, NULL);
    bt_text_append(self->message.text, sizeof self->message.text, "%s",
                   berth_error_message(berth_model_context(self->model)));
    return NULL;
}

static void a_worker_thread_fits_only_if_mpi_allows_it(void **state) {
    berth_context *context = *state;
    samples table = make_lessons(context, ROWS);
    worker_fit work = {joined(make_smooth_model(context, "cpu", false, 1)), table.dataset};
    pthread_t worker;
    assert_int_equal(pthread_create(&worker, NULL, fit_on_worker, &work), 0);
    pthread_join(worker, NULL);
    int level = 0;
    MPI_Query_thread(&level);
    assert_int_equal(work.status, level < MPI_THREAD_SERIALIZED ? BERTH_ERROR_ARGUMENT : BERTH_OK);
    if (work.status != BERTH_OK) {
        EXPECT_TEXT(work.message.text, "MPI_THREAD_SERIALIZED");
    }
    berth_model_destroy(fitted(work.model, table.dataset, usual_options(NULL)));
    free_samples(&table);
}

int main(int argc, char **argv) {
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    setenv("CMOCKA_TEST_ABORT", "1", 1); /* The other ranks would wait for one that went on. */
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(ranks_train_as_one_process_does),
        CONTEXT_TEST(ranks_with_other_devices_get_the_same_weights_to_the_bit),
        CONTEXT_TEST(all_take_the_micro_batches_of_the_rank_with_the_least_room),
        CONTEXT_TEST(a_resumed_fit_ends_on_the_same_bits),
        CONTEXT_TEST(a_validation_that_draws_random_numbers_draws_those_of_one_process),
        CONTEXT_TEST(all_start_from_the_moving_statistics_of_rank_0),
        CONTEXT_TEST(ranks_that_disagree_are_all_refused_before_a_step),
        CONTEXT_TEST(what_ends_a_fit_on_one_rank_ends_it_on_all),
        CONTEXT_TEST(a_worker_thread_fits_only_if_mpi_allows_it),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    return failures;
}
