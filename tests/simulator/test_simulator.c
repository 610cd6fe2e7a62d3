/* The simulator: its results are the reference's, its times follow its profiles, and each of its
 * faults shows. */
#include "cli/common/workloads.h"
#include "simulator/simulator.h"
#include "support/samples.h"
#include "support/support.h"

/* A context on a simulated machine, and perhaps a program that squares a matrix on it. */
typedef struct {
    berth_context *context;
    simulation *simulator;
    berth_graph *graph;
    berth_tensor *input;
    berth_tensor *square;
    berth_program *program;
} rig;

static rig start_machine(sim_machine machine) {
    rig self = {0};
    assert_int_equal(berth_context_create(NULL, &self.context), BERTH_OK);
    self.simulator = sim_attach(self.context, &machine);
    assert_non_null(self.simulator);
    return self;
}

static rig start(sim_profile gpu, bool computes) {
    return start_machine((sim_machine){&sim_cpu, {gpu}, 1, computes});
}

static void finish(rig *self) {
    berth_program_destroy(self->program);
    berth_graph_destroy(self->graph);
    berth_context_destroy(self->context);
    sim_destroy(self->simulator);
}

static berth_status compile_square(rig *self, const char *device_name, int64_t side) {
    self->graph = make_graph(self->context);
    self->input = berth_graph_input(self->graph, "x", BERTH_FLOAT32, BERTH_SHAPE(side, side));
    self->square = berth_op_matmul(self->graph, self->input, self->input, NULL, 0);
    berth_program_options options = berth_program_defaults();
    options.device = device_name;
    return berth_program_create(self->graph, &self->square, 1, &options, &self->program);
}

static void expect_square(sim_profile gpu, bool computes, float factor) {
    rig self = start(gpu, computes);
    float values[] = {1, 2, 3, 4};
    const float expected[] = {7 * factor, 10 * factor, 15 * factor, 22 * factor};
    EXPECT_OK(self.context, compile_square(&self, "sim:0", 2));
    EXPECT_OK(self.context, berth_program_write(self.program, self.input, values, sizeof values));
    EXPECT_OK(self.context, berth_program_run(self.program, 1));
    EXPECT_OK(self.context, berth_program_read(self.program, self.square, values, sizeof values));
    EXPECT_CLOSE(values, expected, 4, 1e-7);
    finish(&self);
}

/* The virtual seconds that `steps` runs take, with the wait for them. */
static double time_runs(rig *self, int64_t steps) {
    EXPECT_OK(self->context, berth_program_wait(self->program));
    double begin = bt_context_now(self->context);
    EXPECT_OK(self->context, berth_program_run(self->program, steps));
    EXPECT_OK(self->context, berth_program_wait(self->program));
    return bt_context_now(self->context) - begin;
}

static double op_seconds(const rig *self) {
    berth_ledger *book = NULL;
    EXPECT_OK(self->context, berth_ledger_create(self->context, &book));
    double seconds = book->ops[0]->seconds;
    berth_ledger_destroy(book);
    return seconds;
}

static rig start_square(sim_profile gpu, const char *device_name, int64_t side) {
    rig self = start(gpu, false);
    EXPECT_OK(self.context, compile_square(&self, device_name, side));
    size_t bytes = (size_t)(side * side) * sizeof(float);
    void *zeros = test_memory(bytes, 1);
    EXPECT_OK(self.context, berth_program_write(self.program, self.input, zeros, bytes));
    free(zeros);
    return self;
}

static double train(const char *device_name) {
    rig self = start(sim_discrete, true);
    samples data = make_table(self.context, 40, 120, 20);
    berth_model *model = create_workload(self.context, find_workload("tabular"));
    berth_model_set_seed(model, 42);
    EXPECT_OK(self.context, berth_model_set_device(model, device_name));
    berth_fit_options options = berth_fit_defaults();
    options.epochs = 3;
    options.batch_size = 4;
    EXPECT_OK(self.context, berth_model_fit(model, data.dataset, &options));
    double loss = berth_model_history(model)->epochs[2]->values[0];
    berth_model_destroy(model);
    free_samples(&data);
    finish(&self);
    return loss;
}

static void training_gives_the_bits_of_the_reference(void **state) {
    (void)state;
    double expected = train("reference");
    assert_true(expected > 0);
    EXPECT_NEAR(train("sim:0"), expected, 0);
    EXPECT_NEAR(train("cpu"), expected, 0);
}

static void the_machine_has_the_devices_of_its_profiles_and_no_others(void **state) {
    (void)state;
    rig self = start_machine((sim_machine){&sim_cpu, {sim_integrated, sim_external}, 2, false});
    const berth_device_list *list = NULL;
    EXPECT_OK(self.context, berth_context_devices(self.context, &list));
    assert_int_equal(list->device_count, 3);
    assert_string_equal(list->devices[0]->name, sim_cpu.name);
    assert_int_equal(list->devices[1]->kind, BERTH_DEVICE_INTEGRATED_GPU);
    assert_string_equal(list->devices[2]->id, "sim:1");
    assert_int_equal(list->problem_count, 0);
    finish(&self);
}

static void a_gpu_queues_at_once_and_pays_a_launch_an_op_and_one_wait(void **state) {
    (void)state;
    rig self = start_square(sim_external, "sim:0", 256);
    double copy = sim_external.launch_seconds + 256 * 256 * 4 / sim_external.link_rate;
    EXPECT_NEAR(find_transfer(self.context, "x", "host", "sim:0").seconds,
                2e-6 + copy + sim_external.wait_seconds, 1e-12);
    assert_true(bt_context_now(self.context) > sim_external.open_seconds);

    double seconds = time_runs(&self, 20);
    double run = sim_external.launch_seconds + op_seconds(&self);
    EXPECT_NEAR(seconds, 2e-6 + 20 * run + sim_external.wait_seconds, 1e-12);

    double begin = bt_context_now(self.context);
    EXPECT_OK(self.context, berth_program_run(self.program, 1));
    EXPECT_NEAR(bt_context_now(self.context) - begin, 2e-6, 1e-12);
    finish(&self);
}

static void the_cpu_works_inside_the_call(void **state) {
    (void)state;
    rig self = start_square(sim_discrete, "cpu", 256);
    double begin = bt_context_now(self.context);
    EXPECT_OK(self.context, berth_program_run(self.program, 5));
    EXPECT_NEAR(bt_context_now(self.context) - begin,
                5 * (sim_cpu.launch_seconds + op_seconds(&self)), 1e-12);
    finish(&self);
}

static double share_of_peak(int64_t side) {
    rig self = start_square(sim_discrete, "sim:0", side);
    time_runs(&self, 1);
    double share = 2 * pow((double)side, 3) / op_seconds(&self) / sim_discrete.flops;
    finish(&self);
    return share;
}

static void no_op_reaches_the_peak_and_small_ones_fall_far_short(void **state) {
    (void)state;
    EXPECT_NEAR(share_of_peak(2048), 0.7, 0.02);
    EXPECT_NEAR(share_of_peak(128), 0.26, 0.02);
}

static void beside_the_real_cpu_a_wait_skips_ahead(void **state) {
    (void)state;
    sim_profile sleepy = sim_discrete;
    sleepy.wait_seconds = 1e6;
    rig self = start_machine((sim_machine){NULL, {sleepy}, 1, false});
    const berth_device_info *cpu = NULL;
    EXPECT_OK(self.context, berth_context_find_device(self.context, "cpu", &cpu));
    assert_string_not_equal(cpu->name, sim_cpu.name);
    const float one = 1;
    EXPECT_OK(self.context, compile_square(&self, "sim:0", 1));
    EXPECT_OK(self.context, berth_program_write(self.program, self.input, &one, sizeof one));
    assert_true(time_runs(&self, 1) >= sleepy.wait_seconds);
    finish(&self);
}

static void a_machine_that_only_keeps_time_gives_zeros(void **state) {
    (void)state;
    expect_square(sim_discrete, false, 0);
}

static void only_a_wrong_op_is_off_by_a_hundredth(void **state) {
    (void)state;
    sim_profile faulty = sim_discrete;
    faulty.wrong = UINT64_C(1) << OP_MATMUL;
    expect_square(faulty, true, 1.01F);
    faulty.wrong = ~faulty.wrong;
    expect_square(faulty, true, 1);
}

static void expect_refusal(sim_profile gpu, berth_status status, const char *text) {
    rig self = start(gpu, false);
    EXPECT_FAILURE(self.context, compile_square(&self, "sim:0", 1024), status, text);
    finish(&self);
}

static void a_device_can_decline_an_op_or_refuse_to_open(void **state) {
    (void)state;
    sim_profile faulty = sim_discrete;
    faulty.unsupported = UINT64_C(1) << OP_MATMUL;
    expect_refusal(faulty, BERTH_ERROR_UNSUPPORTED, "no kernel for matmul");
    faulty.fails_to_open = true;
    expect_refusal(faulty, BERTH_ERROR_DEVICE, "cannot open sim:0");
}

static void memory_runs_out_and_is_given_back(void **state) {
    (void)state;
    rig self = start(sim_discrete, false);
    assignment found;
    EXPECT_OK(self.context, bt_select_named(self.context, "sim:0", &found));
    EXPECT_OK(self.context, bt_device_open(found.device));
    int64_t all = (int64_t)sim_discrete.memory_bytes;
    assert_int_equal(found.device->capabilities.max_buffer_bytes, all);
    for (int round = 0; round < 2; round++) {
        memory_block *whole = NULL;
        memory_block *more = NULL;
        EXPECT_OK(self.context, bt_block_create(found.device, all, &whole));
        EXPECT_FAILURE(self.context, bt_block_create(found.device, 4, &more), BERTH_ERROR_MEMORY,
                       "free");
        bt_block_release(whole);
    }
    finish(&self);
}

static void the_chosen_submission_loses_the_device(void **state) {
    (void)state;
    sim_profile faulty = sim_discrete;
    faulty.fail_after = 3;
    rig self = start_square(faulty, "sim:0", 2);
    time_runs(&self, 1);
    time_runs(&self, 1);
    EXPECT_FAILURE(self.context, berth_program_run(self.program, 1), BERTH_ERROR_DEVICE, "lost");
    finish(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(training_gives_the_bits_of_the_reference),
        cmocka_unit_test(the_machine_has_the_devices_of_its_profiles_and_no_others),
        cmocka_unit_test(a_gpu_queues_at_once_and_pays_a_launch_an_op_and_one_wait),
        cmocka_unit_test(the_cpu_works_inside_the_call),
        cmocka_unit_test(no_op_reaches_the_peak_and_small_ones_fall_far_short),
        cmocka_unit_test(beside_the_real_cpu_a_wait_skips_ahead),
        cmocka_unit_test(a_machine_that_only_keeps_time_gives_zeros),
        cmocka_unit_test(only_a_wrong_op_is_off_by_a_hundredth),
        cmocka_unit_test(a_device_can_decline_an_op_or_refuse_to_open),
        cmocka_unit_test(memory_runs_out_and_is_given_back),
        cmocka_unit_test(the_chosen_submission_loses_the_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
