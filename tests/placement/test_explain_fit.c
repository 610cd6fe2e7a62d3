/* Explanations that count a data set, and those of a fit that ran, on simulated machines. */
#include "support/machine.h"

enum { LONG_JOB = 2000, BATCH = 128 };

static berth_status try_explain(const test_job *job, berth_subject subject, berth_effort effort,
                                berth_dataset *data, const berth_explanation **result) {
    berth_explain_options options = berth_explain_defaults();
    options.batch_size = job->batch_size;
    options.steps = LONG_JOB;
    options.subject = subject;
    options.effort = effort;
    options.data = data;
    return berth_model_explain(job->model, &options, result);
}

static const berth_explanation *explain(const test_job *job, berth_subject subject,
                                        berth_effort effort, berth_dataset *data) {
    const berth_explanation *result = NULL;
    EXPECT_OK(job->context, try_explain(job, subject, effort, data, &result));
    return result;
}

/* cnn-small on so many images, of 784 bytes each. */
static test_job job_on(const test_machine *machine, int64_t rows) {
    test_job job = job_start(machine, "cnn-small", rows);
    job.batch_size = BATCH;
    return job;
}

static void expect_as_in_ledger(const berth_route *route, const berth_ledger *book) {
    size_t found = 0;
    for (size_t i = 0; i < book->op_count; i++) {
        const berth_op_record *ran = book->ops[i];
        for (size_t o = 0; strcmp(ran->program, "train") == 0 && o < route->op_count; o++) {
            if (strcmp(route->ops[o]->name, ran->name) == 0) {
                assert_string_equal(route->ops[o]->device, ran->device);
                assert_string_equal(route->ops[o]->reason, ran->reason);
                found++;
            }
        }
    }
    assert_true(found >= route->op_count);
}

/* At each effort, the chosen route is the latest fit's op by op, and the verdict is about it. */
static const berth_explanation *expect_what_ran(const test_job *job) {
    const berth_history *history = berth_model_history(job->model);
    berth_ledger *book = NULL;
    EXPECT_OK(job->context, berth_ledger_create(job->context, &book));
    const berth_explanation *result = NULL;
    for (int effort = BERTH_EFFORT_RECALL; effort <= BERTH_EFFORT_MEASURE; effort++) {
        result = explain(job, BERTH_SUBJECT_FIT, (berth_effort)effort, job->data.dataset);
        const berth_route *route = result->chosen;
        assert_null(route->problem);
        assert_string_equal(result->reason, history->reason);
        assert_string_equal(route->devices[0], history->devices[0]);
        assert_int_equal(route->device_count, history->device_count);
        expect_as_in_ledger(route, book);
        assert_int_equal(route->step.source, BERTH_SOURCE_MEASURED);
        EXPECT_NEAR(route->step.seconds / history->step_seconds, 1, 0.1);
        EXPECT_TEXT(result->verdict, route->name);
        EXPECT_TEXT(result->text, "steps of training ran on");
    }
    berth_ledger_destroy(book);
    return result;
}

static void data_that_overflows_the_gpu_is_said_to_be_streamed(void **state) {
    (void)state;
    sim_profile small = sim_discrete;
    small.memory_bytes = 80 << 20;
    test_machine *machine = machine_with(small);
    test_job job = job_on(machine, 1000 * (int64_t)BATCH);
    const berth_explanation *result =
        explain(&job, BERTH_SUBJECT_USUAL, BERTH_EFFORT_MEASURE, NULL);
    assert_string_equal(result->chosen->name, "sim:0");
    result = explain(&job, BERTH_SUBJECT_USUAL, BERTH_EFFORT_MEASURE, job.data.dataset);
    assert_string_equal(result->chosen->name, "sim:0");
    assert_string_equal(result->notes[0]->code, "streamed");

    assert_true(job_run(&job, "auto", LONG_JOB)->streamed);
    assert_string_equal(expect_what_ran(&job)->notes[0]->code, "streamed");
    job_stop(&job);
    machine_stop(machine);
}

static void a_batch_that_overflows_the_gpu_is_said_to_run_in_parts(void **state) {
    (void)state;
    sim_profile small = sim_discrete;
    small.memory_bytes = 96 << 20;
    test_machine *machine = machine_with(small);
    test_job job = job_start(machine, "cnn-small", 512);
    const berth_explanation *result =
        explain(&job, BERTH_SUBJECT_USUAL, BERTH_EFFORT_PREDICT, NULL);
    EXPECT_TEXT(result->reason,
                "on sim:0, which can give 86.4 MiB, so a batch would run there as micro-batches");
    int64_t part = job_run(&job, "auto", LONG_JOB)->micro_batch_size;
    result = explain(&job, BERTH_SUBJECT_FIT, BERTH_EFFORT_MEASURE, job.data.dataset);
    assert_int_equal(result->batch_size, part);
    assert_string_equal(result->chosen->name, "sim:0");
    job_stop(&job);
    machine_stop(machine);
}

static void a_slow_upload_of_the_data_counts_as_start_up(void **state) {
    (void)state;
    sim_profile riser = sim_discrete;
    riser.link_rate = 0.01e9;
    test_machine *machine = machine_with(riser);
    test_job job = job_on(machine, 200 * (int64_t)BATCH);
    job_run(&job, "auto", 50);
    const berth_explanation *result = expect_what_ran(&job);
    assert_string_equal(result->chosen->name, "cpu");
    EXPECT_TEXT(result->reason, "too short to repay");
    assert_string_equal(result->routes[0]->name, "sim:0");
    assert_true(result->routes[0]->startup.seconds > 200.0 * BATCH * 784 / riser.link_rate);
    job_stop(&job);
    machine_stop(machine);
}

static void a_fit_that_filled_its_gpu_is_not_said_to_overflow_it(void **state) {
    (void)state;
    test_machine *machine = machine_with(sim_discrete);
    test_job job = job_on(machine, 1000 * (int64_t)BATCH);
    job_run(&job, "sim:0", 100);
    uint64_t bytes = expect_what_ran(&job)->chosen->memory_bytes;
    assert_true(bytes > UINT64_C(1000) * BATCH * 784);
    job_stop(&job);
    machine_stop(machine);

    sim_profile tight = sim_discrete;
    tight.memory_bytes = bytes + bytes / 8;
    machine = machine_with(tight);
    job = job_on(machine, 1000 * (int64_t)BATCH);
    assert_false(job_run(&job, "sim:0", 100)->streamed);
    const berth_explanation *result = expect_what_ran(&job);
    assert_int_equal(result->note_count, result->sharing_count);
    job_stop(&job);
    machine_stop(machine);
}

static void pins_fallbacks_class_weights_and_a_split_are_those_of_the_fit(void **state) {
    (void)state;
    sim_profile partial = sim_discrete;
    partial.unsupported = OP_BIT(OP_MAX_POOL);
    test_machine *machine = machine_with(partial);
    test_job job = job_on(machine, 100 * (int64_t)BATCH);
    berth_model_set_device(job.model, "sim:0");
    berth_model_set_fallback(job.model, true);
    berth_model_pin(job.model, "dense_1", "cpu");
    const double weights[10] = {1, 2, 1, 1, 1, 1, 1, 1, 1, 1};
    berth_fit_options options = berth_fit_defaults();
    options.batch_size = BATCH / 2;
    options.shuffle = false;
    options.validation_split = 0.5;
    options.class_weights = weights;
    options.class_count = COUNT_OF(weights);
    EXPECT_OK(job.context, berth_model_fit(job.model, job.data.dataset, &options));
    EXPECT_OK(job.context, berth_model_set_device(job.model, "cpu"));
    const berth_explanation *result = expect_what_ran(&job);
    assert_int_equal(result->batch_size, BATCH / 2);
    assert_true(result->chosen->is_cut && !result->chosen->is_split);
    job_stop(&job);
    machine_stop(machine);
}

static void the_verdict_on_a_fit_that_was_not_timed_is_not_about_another_route(void **state) {
    (void)state;
    test_machine *machine = machine_with(sim_discrete);
    test_job job = job_on(machine, BATCH);
    job_run(&job, "cpu", 20);
    explain(&job, BERTH_SUBJECT_FIT, BERTH_EFFORT_RECALL, job.data.dataset);
    job_run(&job, "sim:0", 1);
    assert_string_equal(
        explain(&job, BERTH_SUBJECT_FIT, BERTH_EFFORT_RECALL, job.data.dataset)->verdict,
        "The step has not been timed on sim:0.");
    job_stop(&job);
    machine_stop(machine);
}

static void a_fit_whose_device_was_lost_is_still_explained(void **state) {
    (void)state;
    sim_profile failing = sim_discrete;
    failing.fail_after = 40;
    test_machine *machine = machine_with(failing);
    test_job job = job_on(machine, BATCH);
    assert_int_equal(job_try(&job, "sim:0", LONG_JOB), BERTH_ERROR_DEVICE);
    const berth_explanation *result =
        explain(&job, BERTH_SUBJECT_FIT, BERTH_EFFORT_RECALL, job.data.dataset);
    assert_string_equal(result->chosen->name, "sim:0");
    assert_int_equal(result->note_count, 1);
    assert_string_equal(result->notes[0]->code, "cannot_run");
    job_stop(&job);
    machine_stop(machine);
}

static void expect_refusal(const test_job *job, berth_subject subject, berth_dataset *data,
                           berth_status status, const char *message) {
    const berth_explanation *result = NULL;
    EXPECT_FAILURE(job->context, try_explain(job, subject, BERTH_EFFORT_RECALL, data, &result),
                   status, message);
    assert_null(result);
}

static void a_fit_that_cannot_be_rebuilt_is_refused(void **state) {
    (void)state;
    test_machine *machine = machine_with(sim_discrete);
    test_job job = job_on(machine, BATCH);
    test_job other = job_start(machine, "tabular", 0);
    berth_dataset *data = job.data.dataset;
    expect_refusal(&job, BERTH_SUBJECT_FIT + 1, data, BERTH_ERROR_ARGUMENT,
                   "4 is not a berth_subject");
    expect_refusal(&job, BERTH_SUBJECT_FIT, data, BERTH_ERROR_ARGUMENT, "no fit");
    expect_refusal(&job, BERTH_SUBJECT_USUAL, other.data.dataset, BERTH_ERROR_DATA, "120");
    job_run(&job, "cpu", 1);
    expect_refusal(&job, BERTH_SUBJECT_FIT, NULL, BERTH_ERROR_ARGUMENT, "its data set");
    berth_model_set_optimizer(job.model, berth_config_from_class("sgd"));
    expect_refusal(&job, BERTH_SUBJECT_FIT, data, BERTH_ERROR_ARGUMENT, "has changed");
    job_stop(&other);
    job_stop(&job);
    machine_stop(machine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_that_overflows_the_gpu_is_said_to_be_streamed),
        cmocka_unit_test(a_batch_that_overflows_the_gpu_is_said_to_run_in_parts),
        cmocka_unit_test(a_slow_upload_of_the_data_counts_as_start_up),
        cmocka_unit_test(a_fit_that_filled_its_gpu_is_not_said_to_overflow_it),
        cmocka_unit_test(pins_fallbacks_class_weights_and_a_split_are_those_of_the_fit),
        cmocka_unit_test(the_verdict_on_a_fit_that_was_not_timed_is_not_about_another_route),
        cmocka_unit_test(a_fit_whose_device_was_lost_is_still_explained),
        cmocka_unit_test(a_fit_that_cannot_be_rebuilt_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
