/* When a search for kernels is made, what it trusts, and what it keeps. Its times are made up. */
#include "core/runtime/program.h"
#include "support/folder.h"
#include "support/samples.h"
#include "support/tunable.h"

static const int64_t long_job = INT64_C(1) << 40;

/* Candidate 2 is the fastest, and 1 the next. */
static tunable usual_device(void) {
    return (tunable){.seconds = {4e-3, 3e-3, 1e-3, 9e-3}, .family = "kernel"};
}

static berth_context_options cached_in(const char *folder) {
    berth_context_options options = berth_context_defaults();
    options.cache_folder = folder;
    return options;
}

static berth_status compile_product(const tunable *gpu, int64_t runs, short_text *kernel) {
    berth_graph *graph = make_graph(gpu->context);
    berth_tensor *x = berth_graph_input(graph, "x", BERTH_FLOAT32, BERTH_SHAPE(6, 6));
    berth_tensor *y = berth_op_matmul(graph, x, x, NULL, BERTH_TRANSPOSE_NONE);
    berth_program_options options = berth_program_defaults();
    options.device = TUNABLE_DEVICE;
    options.expected_runs = runs;
    berth_program *program = NULL;
    berth_status status = berth_program_create(graph, &y, 1, &options, &program);
    *kernel = (short_text){""};
    for (size_t i = 0; status == BERTH_OK && i < program->plan.actions.count; i++) {
        bt_text_append(kernel->text, sizeof kernel->text, "%s",
                       program->plan.actions.items[i].kernel.name);
    }
    berth_program_destroy(program);
    berth_graph_destroy(graph);
    return status;
}

/* The kernel that a job gets in a new context. */
static short_text kernel_for(tunable *gpu, berth_context_options options, int64_t runs) {
    tunable_start(gpu, options);
    short_text kernel;
    EXPECT_OK(gpu->context, compile_product(gpu, runs, &kernel));
    berth_context_destroy(gpu->context);
    return kernel;
}

#define EXPECT_KERNEL(gpu, options, runs, name) \
    assert_string_equal(kernel_for(&(gpu), options, runs).text, name)

static void a_long_job_gets_the_fastest_kernel_and_a_short_one_no_search(void **state) {
    (void)state;
    tunable gpu = usual_device();
    EXPECT_KERNEL(gpu, cached_in("off"), 1000, "kernel 0");
    EXPECT_NEAR(gpu.now, 0, 0);
    EXPECT_KERNEL(gpu, cached_in("off"), long_job, "kernel 2, tuned");
    EXPECT_TEXT(gpu.log, "take 1 ms, against 4 ms by default");
}

static void a_gain_within_the_noise_leaves_the_default(void **state) {
    (void)state;
    tunable gpu = {.seconds = {1e-3, 0.99e-3, 1e-3, 2e-3}, .family = "kernel"};
    EXPECT_KERNEL(gpu, cached_in("off"), long_job, "kernel 0");
    assert_int_equal(gpu.compiled[3], 1);
}

static void a_faulty_candidate_is_passed_over(void **state) {
    (void)state;
    for (candidate_fault fault = CANDIDATE_WRONG; fault < CANDIDATE_FATAL; fault++) {
        tunable gpu = usual_device();
        gpu.faults[2] = fault;
        EXPECT_KERNEL(gpu, cached_in("off"), long_job, "kernel 1, tuned");
        EXPECT_TEXT(gpu.log, fault == CANDIDATE_UNCOMPILED ? "the compiler gave up"
                                                           : "\"kernel 2\" differs from");
    }
}

static void a_device_that_is_lost_in_a_search_is_an_error(void **state) {
    (void)state;
    tunable gpu = usual_device();
    gpu.faults[2] = CANDIDATE_FATAL;
    tunable_start(&gpu, cached_in("off"));
    short_text kernel;
    EXPECT_FAILURE(gpu.context, compile_product(&gpu, long_job, &kernel), BERTH_ERROR_DEVICE,
                   "the device hung");
    berth_context_destroy(gpu.context);
}

static void a_choice_serves_later_contexts_while_its_name_holds(void **state) {
    tunable gpu = usual_device();
    EXPECT_KERNEL(gpu, cached_in(*state), long_job, "kernel 2, tuned");
    gpu = usual_device();
    EXPECT_KERNEL(gpu, cached_in(*state), 1, "kernel 2, tuned");
    EXPECT_KERNEL(gpu, cached_in(*state), long_job, "kernel 2, tuned");
    EXPECT_NEAR(gpu.now, 0, 0);
    gpu.family = "renumbered";
    EXPECT_KERNEL(gpu, cached_in(*state), 1, "renumbered 0");

    gpu = usual_device();
    flip_bit(list_subfolder(*state, "choices").paths[0].text, 30, 0);
    EXPECT_KERNEL(gpu, cached_in(*state), 1, "kernel 0");
}

static void a_search_stops_on_time_and_the_next_goes_on_from_there(void **state) {
    berth_context_options hurried = cached_in(*state);
    hurried.tuning_seconds = 0.01;
    tunable gpu = usual_device();
    EXPECT_KERNEL(gpu, hurried, long_job, "kernel 1, tuned");
    assert_int_equal(gpu.compiled[2] + gpu.compiled[3], 0);
    EXPECT_KERNEL(gpu, hurried, long_job, "kernel 2, tuned");
    assert_int_equal(gpu.compiled[3], 0);
    hurried.tuning_seconds = 0;
    EXPECT_KERNEL(gpu, hurried, long_job, "kernel 2, tuned");
    assert_int_equal(gpu.compiled[3], 0);
}

static void a_deterministic_context_neither_searches_nor_recalls(void **state) {
    tunable gpu = usual_device();
    berth_context_options options = cached_in(*state);
    EXPECT_KERNEL(gpu, options, long_job, "kernel 2, tuned");
    gpu = usual_device();
    options.deterministic = true;
    EXPECT_KERNEL(gpu, options, long_job, "kernel 0");
    EXPECT_NEAR(gpu.now, 0, 0);
}

static berth_model *twin_layers(berth_context *context) {
    berth_model *model = berth_sequential(context, BERTH_SHAPE(5));
    berth_model_add(model, berth_dense(5, BERTH_TANH));
    berth_model_add(model, berth_dense(5, BERTH_TANH));
    EXPECT_OK(context, berth_model_set_device(model, TUNABLE_DEVICE));
    return model;
}

static void a_search_on_request_reports_each_problem_once(void **state) {
    (void)state;
    tunable gpu = usual_device();
    gpu.faults[3] = CANDIDATE_WRONG;
    tunable_start(&gpu, cached_in("off"));
    berth_model *model = twin_layers(gpu.context);
    const berth_tuning *found = NULL;
    EXPECT_FAILURE(gpu.context, berth_model_tune(model, 3, NAN, &found), BERTH_ERROR_ARGUMENT,
                   "more than 0 seconds");
    for (int round = 0; round < 2; round++) {
        EXPECT_OK(gpu.context, berth_model_tune(model, 3, 60, &found));
        assert_int_equal(found->op_count, 1);
        const berth_tuned_op *op = found->ops[0];
        assert_string_equal(op->default_kernel, "kernel 0");
        assert_string_equal(op->kernel, "kernel 2");
        EXPECT_NEAR(op->default_seconds, 4e-3, 1e-9);
        EXPECT_NEAR(op->seconds, 1e-3, 1e-9);
        assert_true(op->uses == 2 && op->alternatives == 3 && op->tried == 3 && op->rejected == 1);
    }
    EXPECT_TEXT(gpu.log, "later runs will not have");
    berth_ledger *record = NULL;
    EXPECT_OK(gpu.context, berth_ledger_create(gpu.context, &record));
    assert_true(record->dispatches == 0 && record->transfer_bytes == 0);
    berth_ledger_destroy(record);
    berth_model_destroy(model);
    berth_context_destroy(gpu.context);
}

/* A model keeps its compiled steps, which must not outlast a change of kernels. */
static void a_model_that_has_run_takes_up_what_a_search_finds(void **state) {
    (void)state;
    tunable gpu = usual_device();
    tunable_start(&gpu, cached_in("off"));
    berth_model *model = twin_layers(gpu.context);
    const float x[15] = {1, 2, 3};
    berth_array batch = {x, BERTH_FLOAT32, BERTH_SHAPE(3, 5)};
    float before[15];
    float after[15];
    EXPECT_OK(gpu.context, berth_model_predict(model, &batch, 3, before, sizeof before));
    const berth_tuning *found = NULL;
    EXPECT_OK(gpu.context, berth_model_tune(model, 3, 60, &found));
    double start = gpu.now;
    EXPECT_OK(gpu.context, berth_model_predict(model, &batch, 3, after, sizeof after));
    EXPECT_NEAR(gpu.now - start, 2 * 1e-3, 1e-9);
    assert_memory_equal(before, after, sizeof before);
    berth_model_destroy(model);
    berth_context_destroy(gpu.context);
}

static void a_short_search_reports_only_its_own_times_and_forgets_nothing(void **state) {
    (void)state;
    tunable gpu = usual_device();
    berth_context_options eager = cached_in("off");
    eager.tuning_seconds = 1e-5;
    tunable_start(&gpu, eager);
    berth_model *model = twin_layers(gpu.context);
    berth_model_add(model, berth_dense(2, BERTH_TANH));
    const berth_tuning *found = NULL;
    EXPECT_OK(gpu.context, berth_model_tune(model, 3, 60, &found));
    EXPECT_OK(gpu.context, berth_model_tune(model, 3, 1e-3, &found));
    assert_true(found->ops[0]->tried == 1 && found->ops[1]->tried == 0);
    assert_true(isnan(found->ops[1]->seconds) && isnan(found->ops[1]->default_seconds));
    assert_string_equal(found->ops[0]->kernel, "kernel 2");
    assert_string_equal(found->ops[1]->kernel, "kernel 2");
    gpu.log[0] = '\0';
    enum { ROWS = 30000 };
    samples data = make_table(gpu.context, ROWS, 5, 2);
    float *out = test_memory(ROWS, 2 * sizeof(float));
    EXPECT_OK(gpu.context, berth_model_predict(model, &data.x, 3, out, sizeof(float) * 2 * ROWS));
    assert_null(strstr(gpu.log, "searching"));
    free(out);
    free_samples(&data);
    berth_model_destroy(model);
    berth_context_destroy(gpu.context);
}

static int count_searches(const tunable *gpu) {
    int count = 0;
    for (const char *next = gpu->log; (next = strstr(next, "searching")) != NULL; next++) {
        count++;
    }
    return count;
}

/* The limit is so low that any few hundred runs would repay a search. */
static void only_a_step_that_will_itself_run_often_gets_a_search(void **state) {
    (void)state;
    enum { BATCH = 4, ROWS = 2000 * BATCH + 3 };
    tunable gpu = usual_device();
    berth_context_options options = cached_in("off");
    options.tuning_seconds = 1e-5;
    tunable_start(&gpu, options);
    berth_model *model = twin_layers(gpu.context);
    samples data = make_table(gpu.context, ROWS, 5, 5);
    float *out = test_memory(ROWS, 5 * sizeof(float));
    EXPECT_OK(gpu.context,
              berth_model_predict(model, &data.x, BATCH, out, sizeof(float) * 5 * ROWS));
    assert_int_equal(count_searches(&gpu), 1);
    berth_array few = {data.x.data, BERTH_FLOAT32, BERTH_SHAPE(2, 5)};
    EXPECT_OK(gpu.context, berth_model_predict(model, &few, BATCH, out, sizeof(float) * 5 * 2));
    assert_int_equal(count_searches(&gpu), 1);

    berth_model_compile(model, berth_sgd(0.1), berth_mean_squared_error(), NULL);
    berth_fit_options fit = berth_fit_defaults();
    fit.batch_size = BATCH;
    EXPECT_OK(gpu.context, berth_model_fit(model, data.dataset, &fit));
    assert_int_equal(count_searches(&gpu), 2);
    free(out);
    free_samples(&data);
    berth_model_destroy(model);
    berth_context_destroy(gpu.context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_job_gets_the_fastest_kernel_and_a_short_one_no_search),
        cmocka_unit_test(a_gain_within_the_noise_leaves_the_default),
        cmocka_unit_test(a_faulty_candidate_is_passed_over),
        cmocka_unit_test(a_device_that_is_lost_in_a_search_is_an_error),
        CACHE_TEST(a_choice_serves_later_contexts_while_its_name_holds),
        CACHE_TEST(a_search_stops_on_time_and_the_next_goes_on_from_there),
        CACHE_TEST(a_deterministic_context_neither_searches_nor_recalls),
        cmocka_unit_test(a_search_on_request_reports_each_problem_once),
        cmocka_unit_test(a_short_search_reports_only_its_own_times_and_forgets_nothing),
        cmocka_unit_test(only_a_step_that_will_itself_run_often_gets_a_search),
        cmocka_unit_test(a_model_that_has_run_takes_up_what_a_search_finds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
