/* What "auto" chooses on simulated machines. Their clock is virtual, so the times are exact. */
#include <stdio.h>

#include "model/train/history.h"
#include "support/machine.h"

enum { LONG_JOB = 2000, FEW_STEPS = 200 };

static void expect_near_the_best(const test_machine *machine, const char *name, const char *gpu) {
    test_job job = job_start(machine, name, 0);
    const berth_history *history = job_begin(&job, "auto", LONG_JOB, FEW_STEPS);
    double chosen = history->step_seconds;
    print_message("%-10s beside the %s GPU: %s%s, %s\n", name, gpu, history->devices[0],
                  history->device_count > 1 ? " and more" : "", history->reason);
    double best = job_run(&job, "cpu", FEW_STEPS)->step_seconds;
    berth_status status = job_try(&job, "sim:0", FEW_STEPS);
    EXPECT(status == BERTH_OK || status == BERTH_ERROR_MEMORY, "%s",
           berth_error_message(job.context));
    if (status == BERTH_OK) {
        best = fmin(best, berth_model_history(job.model)->step_seconds);
    }
    EXPECT(chosen <= 1.1 * best, "%s takes %g s a step, where %g was possible", name, chosen, best);
    job_stop(&job);
}

static void it_is_within_a_tenth_of_the_best_device_on_every_workload(void **state) {
    (void)state;
    const sim_profile gpus[] = {sim_discrete, sim_integrated, sim_external};
    const char *const kinds[] = {"discrete", "integrated", "external"};
    for (size_t g = 0; g < COUNT_OF(gpus); g++) {
        test_machine *machine = machine_with(gpus[g]);
        for (const workload *next = workloads; next->name != NULL; next++) {
            expect_near_the_best(machine, next->name, kinds[g]);
        }
        machine_stop(machine);
    }
}

static void expect_choice(test_machine *machine, const char *name, int64_t steps,
                          const char *device_name, const char *reason) {
    test_job job = job_start(machine, name, 0);
    const berth_history *history = job_run(&job, "auto", steps);
    assert_string_equal(history->devices[0], device_name);
    assert_int_equal(history->device_count, 1);
    EXPECT_TEXT(history->reason, reason);
    job_stop(&job);
}

static void a_small_model_stays_on_the_cpu_beside_an_external_gpu(void **state) {
    (void)state;
    test_machine *machine = machine_with(sim_external);
    expect_choice(machine, "tabular", LONG_JOB, "cpu", "on sim:0 (predicted)");
    expect_choice(machine, "cnn-medium", LONG_JOB, "sim:0", "on cpu (predicted)");
    machine_stop(machine);
}

static void close_routes_are_timed_once(void **state) {
    (void)state;
    sim_profile twin = sim_discrete;
    twin.launch_seconds *= 1.3;
    test_machine *machine = machine_start((sim_machine){&sim_cpu, {twin, sim_discrete}, 2}, NULL);
    expect_choice(machine, "cnn-small", LONG_JOB, "sim:1", "on sim:0 (measured)");
    test_job job = job_start(machine, "cnn-small", 0);
    double each = job_run(&job, "auto", LONG_JOB)->step_seconds;
    EXPECT(berth_model_history(job.model)->startup_seconds < 10 * each, "it was timed again");
    job_stop(&job);
    machine_stop(machine);
}

static void a_short_job_does_not_pay_for_a_slow_upload(void **state) {
    (void)state;
    sim_profile riser = sim_discrete;
    riser.link_rate = 0.01e9;
    test_machine *machine = machine_with(riser);
    expect_choice(machine, "cnn-small", 10, "cpu", "too short to repay");
    expect_choice(machine, "cnn-small", LONG_JOB, "sim:0", "a step takes");
    machine_stop(machine);
}

static void software_is_a_candidate_only_without_the_cpu(void **state) {
    (void)state;
    sim_profile software = sim_discrete;
    software.kind = BERTH_DEVICE_SOFTWARE;
    test_machine *machine = machine_with(software);
    expect_choice(machine, "cnn-small", LONG_JOB, "cpu", "there is no hardware GPU");
    machine_stop(machine);
    machine = machine_with(software);
    machine->context->visible_devices = "sim";
    expect_choice(machine, "cnn-small", LONG_JOB, "sim:0", "there is no other device");
    machine_stop(machine);
}

static void a_gpu_that_fails_is_left_out_with_a_warning(void **state) {
    (void)state;
    sim_profile broken[] = {sim_discrete, sim_discrete};
    broken[0].fails_to_open = true;
    broken[1].fail_after = 5;
    for (size_t i = 0; i < COUNT_OF(broken); i++) {
        test_machine *machine = machine_with(broken[i]);
        expect_choice(machine, "cnn-small", LONG_JOB, "cpu", "auto");
        EXPECT_TEXT(machine->log, "warning: sim:0 is left out");
        machine_stop(machine);
    }
}

static void a_batch_that_overflows_a_much_faster_gpu_runs_there_in_parts(void **state) {
    (void)state;
    sim_profile small = sim_discrete;
    small.memory_bytes = 96 << 20;
    test_machine *machine = machine_with(small);
    test_job job = job_start(machine, "cnn-small", 512);
    const berth_history *history = job_run(&job, "auto", LONG_JOB);
    assert_int_equal(history->device_count, 1);
    assert_string_equal(history->devices[0], "sim:0");
    EXPECT_BETWEEN(history->micro_batch_size, 128, 256);
    EXPECT_TEXT(machine->log, "micro-batches");
    double in_parts = history->step_seconds;
    assert_true(2 * in_parts < job_run(&job, "cpu", FEW_STEPS)->step_seconds);
    job_stop(&job);
    machine_stop(machine);
}

static void a_model_that_overflows_the_gpu_is_cut_and_still_beats_the_cpu(void **state) {
    (void)state;
    sim_profile small = sim_discrete;
    small.memory_bytes = 640 << 20; /* Less than the weights and their state. */
    test_machine *machine = machine_with(small);
    test_job job = job_start(machine, "mlp-wide", 0);
    assert_int_equal(job_try(&job, "sim:0", 1), BERTH_ERROR_MEMORY);
    const berth_history *history = job_run(&job, "auto", LONG_JOB);
    assert_int_equal(history->device_count, 2);
    double cut = history->step_seconds;
    berth_ledger *book = NULL;
    EXPECT_OK(job.context, berth_ledger_create(job.context, &book));
    size_t explained = 0;
    for (size_t i = 0; i < book->op_count; i++) {
        explained += strstr(book->ops[i]->reason, "sim:0 lacks the memory") != NULL;
    }
    berth_ledger_destroy(book);
    assert_true(explained > 0);
    assert_true(cut < job_run(&job, "cpu", FEW_STEPS)->step_seconds);
    job_stop(&job);
    machine_stop(machine);
}

static const char *predicting_device(const test_job *job, int64_t rows, int calls) {
    berth_array x = job->data.x;
    x.shape.dims[0] = rows;
    size_t bytes = (size_t)rows * 10 * sizeof(float);
    float *outputs = test_memory(bytes, 1);
    for (int call = 0; call < calls; call++) {
        EXPECT_OK(job->context, berth_model_predict(job->model, &x, rows, outputs, bytes));
    }
    free(outputs);
    return default_device(job_plan(trainer_of(job->model)->programs.entries[0].programs))->info.id;
}

static void a_prediction_leaves_the_weights_only_when_many_would_repay_it(void **state) {
    (void)state;
    test_machine *machine = machine_with(sim_external);
    test_job job = job_start(machine, "cnn-small", 0);
    assert_string_equal(predicting_device(&job, 1, 1), "cpu");
    for (int round = 0; round < 2; round++) {
        assert_string_equal(job_run(&job, "auto", LONG_JOB)->devices[0], "sim:0");
        assert_string_equal(predicting_device(&job, 1, 1), "sim:0");
        assert_string_equal(predicting_device(&job, 1024, 1), "sim:0");
        assert_string_equal(predicting_device(&job, 1, 300), "cpu");
    }
    job_stop(&job);
    machine_stop(machine);
}

/* Trains on the GPU of 80 MiB, with a short last batch, and validates on so many images. */
static void expect_validation(int64_t rows, bool streams) {
    sim_profile small = sim_discrete;
    small.memory_bytes = 80 << 20;
    test_machine *machine = machine_with(small);
    test_job job = job_start(machine, "cnn-small", 0);
    test_job other = job_start(machine, "cnn-small", rows);
    berth_fit_options options = berth_fit_defaults();
    options.epochs = 2;
    options.batch_size = job.batch_size - 1;
    options.validation = other.data.dataset;
    EXPECT_OK(job.context, berth_model_fit(job.model, job.data.dataset, &options));
    berth_ledger *book = NULL;
    EXPECT_OK(job.context, berth_ledger_create(job.context, &book));
    size_t checked[2] = {0, 0};
    for (size_t i = 0; i < book->op_count; i++) {
        const berth_op_record *op = book->ops[i];
        bool trains = strncmp(op->program, "train", strlen("train")) == 0;
        if (trains || strcmp(op->name, "input/x") == 0) {
            assert_string_equal(op->device, "sim:0");
            checked[trains]++;
        }
    }
    assert_true(checked[0] > 0 && checked[1] > 0);
    berth_ledger_destroy(book);
    assert_int_equal(strstr(machine->log, "evaluate streams its data") != NULL, streams);
    job_stop(&other);
    job_stop(&job);
    machine_stop(machine);
}

static void validation_data_that_does_not_fit_beside_the_training_step_is_streamed(void **state) {
    (void)state;
    expect_validation(1000, false);
    expect_validation(60000, true);
}

static void one_disturbed_fit_does_not_rule_a_device_out(void **state) {
    (void)state;
    test_machine *machine = machine_with(sim_discrete);
    test_job job = job_start(machine, "cnn-small", 0);
    job_run(&job, "auto", LONG_JOB);
    trainer_of(job.model)->history->view.step_seconds *= 100;
    berth_explain_options options = berth_explain_defaults();
    options.batch_size = job.batch_size;
    options.effort = BERTH_EFFORT_RECALL;
    const berth_explanation *result = NULL;
    EXPECT_OK(job.context, berth_model_explain(job.model, &options, &result));
    assert_string_equal(result->routes[0]->name, "cpu");
    assert_string_equal(job_run(&job, "auto", LONG_JOB)->devices[0], "sim:0");
    job_stop(&job);
    machine_stop(machine);
}

static void a_deterministic_choice_measures_nothing(void **state) {
    (void)state;
    berth_context_options options = berth_context_defaults();
    options.deterministic = true;
    test_machine *machine = machine_start((sim_machine){&sim_cpu, {sim_discrete}, 1}, &options);
    expect_choice(machine, "cnn-small", LONG_JOB, "sim:0", "by typical figures");
    assert_null(strstr(machine->log, "calibrated"));
    machine_stop(machine);
}

/* Trains with dropout and Adam, before and after a choice, on devices that give the same bits. */
static double loss_after(const char *device_name, char reason[static 200], int64_t *runs) {
    sim_profile twin = sim_discrete;
    twin.launch_seconds *= 1.3;
    sim_machine parts = {&sim_cpu, {twin, sim_discrete}, 2, .computes = true};
    /* The reference kernels are slow, and a calibration sizes its probes by the device's speed. */
    parts.gpus[0].flops = parts.gpus[1].flops = 1e9;
    parts.gpus[0].memory_rate = parts.gpus[1].memory_rate = 1e9;
    parts.gpus[0].card = parts.gpus[1].card = "one, so that they share no batch";
    test_machine *machine = machine_start(parts, NULL);
    machine->context->visible_devices = "sim";
    test_job job = {machine->context, create_workload(machine->context, find_workload("tabular")),
                    make_table(machine->context, 40, 120, 20), 16};
    job_run(&job, "sim:0", 4);
    EXPECT_OK(job.context, berth_context_reset_ledger(job.context));
    const berth_history *history = job_run(&job, device_name, 150);
    double loss = history->epochs[history->epoch_count - 1]->values[0];
    snprintf(reason, 200, "%s", history->reason);
    berth_ledger *book = NULL;
    EXPECT_OK(job.context, berth_ledger_create(job.context, &book));
    *runs = 0;
    for (size_t i = 0; i < book->op_count; i++) {
        *runs += book->ops[i]->runs;
    }
    berth_ledger_destroy(book);
    job_stop(&job);
    machine_stop(machine);
    return loss;
}

static void trials_leave_no_mark_on_training_or_on_the_ledger(void **state) {
    (void)state;
    char reason[200];
    int64_t runs[2];
    double named = loss_after("sim:1", reason, &runs[0]);
    double chosen = loss_after("auto", reason, &runs[1]);
    EXPECT_TEXT(reason, "(measured)");
    EXPECT(named > 0 && chosen == named, "the loss is %.9g after trials, and %.9g without", chosen,
           named);
    assert_int_equal(runs[0], runs[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_within_a_tenth_of_the_best_device_on_every_workload),
        cmocka_unit_test(a_small_model_stays_on_the_cpu_beside_an_external_gpu),
        cmocka_unit_test(close_routes_are_timed_once),
        cmocka_unit_test(a_short_job_does_not_pay_for_a_slow_upload),
        cmocka_unit_test(software_is_a_candidate_only_without_the_cpu),
        cmocka_unit_test(a_gpu_that_fails_is_left_out_with_a_warning),
        cmocka_unit_test(a_batch_that_overflows_a_much_faster_gpu_runs_there_in_parts),
        cmocka_unit_test(a_model_that_overflows_the_gpu_is_cut_and_still_beats_the_cpu),
        cmocka_unit_test(a_prediction_leaves_the_weights_only_when_many_would_repay_it),
        cmocka_unit_test(validation_data_that_does_not_fit_beside_the_training_step_is_streamed),
        cmocka_unit_test(one_disturbed_fit_does_not_rule_a_device_out),
        cmocka_unit_test(a_deterministic_choice_measures_nothing),
        cmocka_unit_test(trials_leave_no_mark_on_training_or_on_the_ledger),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
