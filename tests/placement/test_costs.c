/* Calibration: it finds a device's figures, and its cache can be in any state. */
#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/graph/graph.h"
#include "core/measure/knowledge.h"
#include "support/machine.h"

static void it_finds_the_figures_of_each_simulated_gpu(void **state) {
    (void)state;
    const sim_profile gpus[] = {sim_discrete, sim_integrated, sim_external};
    for (size_t g = 0; g < COUNT_OF(gpus); g++) {
        test_machine *machine = machine_with(gpus[g]);
        assignment found;
        EXPECT_OK(machine->context, bt_select_named(machine->context, "sim:0", &found));
        EXPECT_OK(machine->context, bt_costs_calibrate(found.device));
        const cost_model *costs = bt_costs_recall(found.device);
        EXPECT_NEAR(costs->launch / gpus[g].launch_seconds, 1, 0.02);
        EXPECT_NEAR(costs->wait / (gpus[g].launch_seconds + gpus[g].wait_seconds), 1, 0.1);
        EXPECT_NEAR(costs->upload * gpus[g].link_rate, 1, 0.1);
        EXPECT_NEAR(costs->download * gpus[g].link_rate, 1, 0.1);
        EXPECT(bt_context_now(machine->context) < 1, "it took %g s",
               bt_context_now(machine->context));
        machine_stop(machine);
    }
}

static double predict_step(sim_profile gpu) {
    test_machine *machine = machine_with(gpu);
    test_job job = job_start(machine, "cnn-small", 0);
    berth_explain_options options = berth_explain_defaults();
    options.batch_size = job.batch_size;
    options.max_seconds = 0;
    const berth_explanation *result = NULL;
    EXPECT_OK(job.context, berth_model_set_device(job.model, "sim:0"));
    EXPECT_OK(job.context, berth_model_explain(job.model, &options, &result));
    assert_int_equal(result->chosen->step.source, BERTH_SOURCE_PREDICTED);
    double seconds = result->chosen->step.seconds;
    job_stop(&job);
    machine_stop(machine);
    return seconds;
}

/* A probe of some microseconds, if it were believed, would make the GPU 400 times slower. */
static void a_moment_of_other_work_changes_no_prediction(void **state) {
    (void)state;
    enum { CALIBRATION_SUBMISSIONS = 180 };
    sim_profile gpu = sim_discrete;
    double quiet = predict_step(gpu);
    for (int64_t first = 1; first <= CALIBRATION_SUBMISSIONS; first++) {
        gpu.stall = (sim_stall){first, .count = 4, .seconds = 4e-3};
        double ratio = predict_step(gpu) / quiet;
        EXPECT(fabs(ratio - 1) < 0.01, "a stall from submission %d changed it %g times", (int)first,
               ratio);
    }
}

static void a_cpu_with_no_room_to_be_calibrated_is_taken_to_be_typical(void **state) {
    (void)state;
    sim_profile cpu = sim_cpu;
    cpu.memory_bytes = 8 << 20;
    test_machine *machine = machine_start((sim_machine){&cpu, {sim_discrete}, 1}, NULL);
    test_job job = job_start(machine, "cnn-small", 0);
    assert_string_equal(job_run(&job, "auto", 500)->devices[0], "sim:0");
    EXPECT_TEXT(machine->log, "cpu is taken to be typical");
    job_stop(&job);
    machine_stop(machine);
}

/* The work of the op that takes a gradient back through an activation. */
static int gradient_work(berth_context *context,
                         berth_tensor *(*activation)(berth_graph *, berth_tensor *)) {
    berth_graph *graph = make_graph(context);
    berth_tensor *x = constant(graph, BERTH_SHAPE(8), NULL);
    berth_tensor *loss = berth_op_sum(graph, activation(graph, x), 0, 0);
    berth_tensor *gradient = NULL;
    EXPECT_OK(context, berth_graph_gradients(graph, loss, &x, 1, &gradient));
    int kind = bt_op_work(&gradient->producer->op, 0).kind;
    berth_graph_destroy(graph);
    return kind;
}

static void a_gradient_costs_more_only_if_it_takes_an_exponential(void **state) {
    assert_int_equal(gradient_work(*state, berth_op_gelu), WORK_TRANSCENDENTAL);
    assert_int_equal(gradient_work(*state, berth_op_tanh), OP_UNARY_GRAD);
}

/* Trains on "auto" in a new context, and says whether that calibrated the GPU. */
static bool calibrates(const char *folder, sim_profile gpu) {
    berth_context_options options = berth_context_defaults();
    options.cache_folder = folder;
    test_machine *machine = machine_start((sim_machine){&sim_cpu, {gpu}, 1}, &options);
    test_job job = job_start(machine, "cnn-small", 0);
    assert_string_equal(job_run(&job, "auto", 500)->devices[0], "sim:0");
    assert_null(strstr(machine->log, "warning: sim"));
    bool calibrated = strstr(machine->log, "calibrated sim:0") != NULL;
    job_stop(&job);
    machine_stop(machine);
    return calibrated;
}

static int for_each_file(const char *folder, void (*act)(const char *path)) {
    DIR *listing = opendir(folder);
    EXPECT(listing != NULL, "cannot list %s", folder);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        char path[512];
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
        if (entry->d_name[0] != '.') {
            act(path);
            count++;
        }
    }
    closedir(listing);
    return count;
}

static void change_a_byte(const char *path) {
    FILE *file = fopen(path, "r+b");
    EXPECT(file != NULL && fseek(file, 40, SEEK_SET) == 0, "cannot open %s", path);
    int byte = fgetc(file);
    EXPECT(fseek(file, 40, SEEK_SET) == 0 && fputc(byte ^ 1, file) != EOF, "cannot change %s",
           path);
    fclose(file);
}

static void cut_short(const char *path) {
    assert_int_equal(truncate(path, 20), 0);
}

static void erase(const char *path) {
    assert_int_equal(remove(path), 0);
}

/* Even root cannot rename a file over a folder. */
static void make_unwritable(const char *path) {
    erase(path);
    assert_int_equal(mkdir(path, S_IRWXU), 0);
}

static void the_cache_saves_a_calibration_and_is_never_an_error(void **state) {
    (void)state;
    char parent[] = "cache-XXXXXX";
    assert_non_null(mkdtemp(parent));
    char folder[32];
    snprintf(folder, sizeof folder, "%s/missing", parent);
    assert_true(calibrates(folder, sim_discrete));
    assert_false(calibrates(folder, sim_discrete));
    void (*const damages[])(const char *) = {change_a_byte, cut_short};
    for (size_t i = 0; i < COUNT_OF(damages); i++) {
        assert_true(for_each_file(folder, damages[i]) > 0);
        assert_true(calibrates(folder, sim_discrete));
        assert_false(calibrates(folder, sim_discrete));
    }
    int files = for_each_file(folder, make_unwritable);
    assert_true(calibrates(folder, sim_discrete));
    assert_int_equal(for_each_file(folder, erase), files);

    assert_true(calibrates(folder, sim_discrete));
    sim_profile upgraded = sim_discrete; /* Its rates are part of its driver's name. */
    upgraded.launch_seconds /= 2;
    assert_true(calibrates(folder, upgraded));
    for_each_file(folder, erase);
    erase(folder);
    erase(parent);

    assert_true(calibrates("/dev/null/berth", sim_discrete));
    assert_true(calibrates("off", sim_discrete));
    assert_int_not_equal(access("off", F_OK), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_finds_the_figures_of_each_simulated_gpu),
        cmocka_unit_test(a_moment_of_other_work_changes_no_prediction),
        cmocka_unit_test(a_cpu_with_no_room_to_be_calibrated_is_taken_to_be_typical),
        CONTEXT_TEST(a_gradient_costs_more_only_if_it_takes_an_exponential),
        cmocka_unit_test(the_cache_saves_a_calibration_and_is_never_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
