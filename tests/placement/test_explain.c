/* berth_model_explain() on simulated machines, whose true times a fit can check. */
#include "support/machine.h"

static const berth_explanation *explain(const test_job *job, const char *device_name,
                                        berth_effort effort) {
    berth_explain_options options = berth_explain_defaults();
    options.batch_size = job->batch_size;
    options.effort = effort;
    const berth_explanation *result = NULL;
    EXPECT_OK(job->context, berth_model_set_device(job->model, device_name));
    EXPECT_OK(job->context, berth_model_explain(job->model, &options, &result));
    EXPECT_TEXT(result->text, result->verdict);
    return result;
}

static double sum_of_parts(const berth_route *route) {
    return route->compute.seconds + route->launch.seconds + route->transfers.seconds +
           route->waiting.seconds + route->input.seconds;
}

static void expect_true_figures(sim_profile gpu, const char *name) {
    test_machine *machine = machine_with(gpu);
    test_job job = job_start(machine, name, 0);
    EXPECT_OK(job.context, berth_model_set_fallback(job.model, true));
    const berth_explanation *result = explain(&job, NULL, BERTH_EFFORT_MEASURE);
    assert_true(result->route_count >= 2);
    for (size_t r = 0; r < result->route_count; r++) {
        const berth_route *route = result->routes[r];
        assert_int_equal(route->step.source, BERTH_SOURCE_MEASURED);
        if (!route->is_shared) {
            EXPECT_NEAR(sum_of_parts(route) / route->step.seconds, 1, 0.1);
            EXPECT(route->ops[0]->time.seconds >= route->ops[1]->time.seconds,
                   "the ops are out of order");
        }
        const char *device_name = route == result->chosen ? "auto" : route->device->id;
        EXPECT_NEAR(job_run(&job, device_name, 1000)->step_seconds / route->step.seconds, 1, 0.1);
    }
    job_stop(&job);
    machine_stop(machine);
}

static void the_parts_add_up_to_the_step_that_a_fit_takes(void **state) {
    (void)state;
    sim_profile partial = sim_external;
    partial.unsupported = OP_BIT(OP_MAX_POOL);
    const sim_profile gpus[] = {sim_discrete, sim_integrated, sim_external, partial};
    for (size_t g = 0; g < COUNT_OF(gpus); g++) {
        expect_true_figures(gpus[g], "tabular");
        expect_true_figures(gpus[g], "cnn-small");
    }
}

static double gpu_speed_up(const test_machine *machine, int64_t batch_size) {
    test_job job = job_start(machine, "mlp-small", batch_size);
    double cpu = job_run(&job, "cpu", 100)->step_seconds;
    double gpu = job_run(&job, "sim:0", 100)->step_seconds;
    job_stop(&job);
    return cpu / gpu;
}

static void the_verdict_names_the_cause_and_the_true_crossover(void **state) {
    (void)state;
    test_machine *machine = machine_with(sim_external);
    test_job job = job_start(machine, "mlp-small", 0);
    const berth_explanation *result = explain(&job, NULL, BERTH_EFFORT_MEASURE);
    EXPECT_TEXT(result->verdict, "x faster than sim:0 at batch 128 (measured): ");
    EXPECT_TEXT(result->verdict, "% of the sim:0 step is launch overhead. sim:0 wins from batch ");
    assert_string_equal(result->chosen->name, "cpu");
    int64_t crossover =
        strtoll(strstr(result->verdict, "from batch ") + strlen("from batch "), NULL, 10);
    assert_true(gpu_speed_up(machine, crossover) > 1);
    assert_true(gpu_speed_up(machine, crossover / 2) < 1.05);
    job_stop(&job);
    machine_stop(machine);
}

static void expect_note(sim_profile gpu, const char *device_name, const char *code,
                        const char *note) {
    test_machine *machine = machine_with(gpu);
    test_job job = job_start(machine, "cnn-small", 0);
    const berth_explanation *result = explain(&job, device_name, BERTH_EFFORT_MEASURE);
    assert_int_equal(result->note_count - result->sharing_count, note != NULL);
    EXPECT_TEXT(result->text, note != NULL ? note : "GFLOP/s, against");
    if (note != NULL) {
        assert_string_equal(result->notes[0]->code, code);
        assert_string_equal(result->notes[0]->route->devices[0], "sim:0");
        EXPECT_TEXT(result->text, result->notes[0]->text);
    }
    job_stop(&job);
    machine_stop(machine);
}

static void a_planted_slow_link_fallback_or_lack_of_memory_is_named(void **state) {
    (void)state;
    expect_note(sim_discrete, NULL, NULL, NULL);
    sim_profile gpu = sim_discrete;
    gpu.link_rate = 0.4e9;
    expect_note(gpu, NULL, "slow_link", "sim:0 has a slow link: 0.4 GB/s");
    gpu = sim_discrete;
    gpu.unsupported = OP_BIT(OP_MAX_POOL);
    expect_note(gpu, NULL, "fallback", "max_pooling2d/max_pool (");
    expect_note(gpu, "sim:0", "fallback", "fallback is not allowed");
    gpu = sim_discrete;
    gpu.memory_bytes = 16 << 20;
    expect_note(gpu, "sim:0", "no_memory", "The step cannot run on sim:0: the step needs");
}

static void routes_have_names_of_their_own_and_a_step_that_fits_is_never_said_not_to(void **state) {
    (void)state;
    test_machine *machine = machine_with(sim_discrete);
    test_job job = job_start(machine, "cnn-small", 0);
    EXPECT_OK(job.context, berth_model_pin(job.model, "dense", "cpu"));
    const berth_explanation *result = explain(&job, NULL, BERTH_EFFORT_MEASURE);
    assert_int_equal(result->route_count, 3);
    EXPECT_TEXT(result->text, "sim:0 split with cpu");
    EXPECT_TEXT(result->text, "sim:0 with cpu");
    assert_null(strstr(result->verdict, "does not fit"));
    for (size_t r = 0; r < result->route_count; r++) {
        const berth_route *route = result->routes[r];
        bool is_whole = strcmp(route->name, "cpu") == 0;
        assert_int_equal(route->is_cut, !is_whole);
        assert_int_equal(route->is_split, strstr(route->name, "split") != NULL);
        assert_int_equal(route->device_count, is_whole ? 1 : 2);
        assert_string_equal(route->devices[0], route->device->id);
        assert_string_equal(route->devices[route->device_count - 1], "cpu");
    }
    job_stop(&job);
    machine_stop(machine);
}

static void each_effort_says_where_its_figures_come_from(void **state) {
    (void)state;
    test_machine *machine = machine_with(sim_discrete);
    test_job job = job_start(machine, "cnn-small", 0);
    const berth_explanation *result = explain(&job, "cpu", BERTH_EFFORT_RECALL);
    assert_int_equal(result->route_count, 1);
    assert_int_equal(result->routes[0]->step.source, BERTH_SOURCE_UNKNOWN);

    double fitted = job_run(&job, "cpu", 20)->step_seconds;
    result = explain(&job, "cpu", BERTH_EFFORT_RECALL);
    assert_true(result->routes[0]->step.seconds == fitted);
    EXPECT_TEXT(result->verdict, "(measured), and no other device has been timed");
    assert_false(machine->context->drivers[VULKAN_BACKEND].loaded);

    result = explain(&job, "cpu", BERTH_EFFORT_PREDICT);
    assert_int_equal(result->routes[0]->step.source, BERTH_SOURCE_PREDICTED);
    assert_int_equal(result->routes[0]->ops[0]->time.source, BERTH_SOURCE_PREDICTED);
    EXPECT_TEXT(result->verdict, "faster than cpu at batch 128 (partly predicted)");
    assert_ptr_equal(result->chosen, result->routes[1]);
    job_stop(&job);
    machine_stop(machine);
}

static double loss_after(berth_context *context, bool explains) {
    test_job job = {context, create_workload(context, find_workload("tabular")),
                    make_table(context, 40, 120, 20), 16};
    job_run(&job, "cpu", 4);
    if (explains) {
        assert_int_equal(explain(&job, "cpu", BERTH_EFFORT_MEASURE)->chosen->compute.source,
                         BERTH_SOURCE_MEASURED);
    }
    double loss = job_run(&job, "cpu", 3)->epochs[0]->values[0];
    job_stop(&job);
    return loss;
}

static void explaining_changes_nothing_in_later_training(void **state) {
    berth_context *context = *state;
    context->visible_devices = "cpu";
    assert_true(loss_after(context, true) == loss_after(context, false));
}

static void a_model_that_is_not_compiled_is_explained_as_it_predicts(void **state) {
    (void)state;
    test_machine *machine = machine_with(sim_external);
    const workload *chosen = find_workload("mlp-small");
    test_job job = {machine->context, chosen->build(machine->context, chosen->input_shape),
                    .batch_size = 100};
    const berth_explanation *result = explain(&job, NULL, BERTH_EFFORT_MEASURE);
    EXPECT_TEXT(result->verdict, "% of the sim:0 step is waiting");
    EXPECT_NEAR(sum_of_parts(result->routes[1]) / result->routes[1]->step.seconds, 1, 0.1);

    berth_explain_options options = berth_explain_defaults();
    options.effort = BERTH_EFFORT_MEASURE + 1;
    EXPECT_FAILURE(job.context, berth_model_explain(job.model, &options, &result),
                   BERTH_ERROR_ARGUMENT, "3 is not a berth_effort");
    assert_null(result);
    berth_model_destroy(job.model);
    machine_stop(machine);
}

static bool has_op(const berth_route *route, const char *name) {
    bool found = false;
    for (size_t i = 0; i < route->op_count; i++) {
        found |= strcmp(route->ops[i]->name, name) == 0;
    }
    return found;
}

static void a_compiled_model_is_explained_as_it_predicts_on_request(void **state) {
    (void)state;
    test_machine *machine = machine_with(sim_external);
    test_job job = job_start(machine, "mlp-small", 0);
    berth_explain_options options = berth_explain_defaults();
    const berth_explanation *result = NULL;
    EXPECT_OK(job.context, berth_model_explain(job.model, &options, &result));
    assert_int_equal(result->subject, BERTH_SUBJECT_TRAINING);
    assert_true(has_op(result->chosen, "dense/kernel_update"));

    options.subject = BERTH_SUBJECT_PREDICTION;
    for (int with_data = 0; with_data < 2; with_data++) {
        options.data = with_data ? job.data.dataset : NULL;
        EXPECT_OK(job.context, berth_model_explain(job.model, &options, &result));
        assert_int_equal(result->subject, BERTH_SUBJECT_PREDICTION);
        assert_true(has_op(result->chosen, "dense/matmul"));
        assert_false(has_op(result->chosen, "dense/kernel_update"));
        EXPECT_TEXT(result->text, "steps of prediction would run on cpu");
    }
    job_stop(&job);
    machine_stop(machine);
}

static void the_sweep_and_the_drivers_can_be_left_out(void **state) {
    (void)state;
    test_machine *machine = machine_with(sim_discrete);
    test_job job = job_start(machine, "cnn-small", 0);
    berth_explain_options options = berth_explain_defaults();
    options.sweep = false;
    options.load_drivers = false;
    const berth_explanation *result = NULL;
    EXPECT_OK(job.context, berth_model_explain(job.model, &options, &result));
    assert_false(machine->context->drivers[VULKAN_BACKEND].loaded);
    assert_int_equal(result->route_count, 1);
    assert_int_equal(result->chosen->compute.source, BERTH_SOURCE_MEASURED);
    assert_int_equal(result->chosen->point_count, 1);
    assert_int_equal(result->note_count, 1);
    assert_string_equal(result->notes[0]->code, "drivers_not_loaded");
    assert_null(result->notes[0]->route);
    job_stop(&job);
    machine_stop(machine);
}

typedef struct {
    berth_tensor *output;
    int64_t largest; /* A larger batch is refused. */
} product_step;

static berth_status build_product(void *user, berth_graph *graph, int64_t batch_size,
                                  berth_tensor *const **outputs, size_t *count) {
    product_step *self = user;
    berth_graph_set_layer(graph, "wide");
    berth_tensor *x = berth_graph_input(graph, "x", BERTH_FLOAT32, BERTH_SHAPE(batch_size, 1024));
    berth_tensor *y = berth_op_matmul(graph, x, berth_op_fill(graph, BERTH_SHAPE(1024, 8192), 1),
                                      NULL, BERTH_TRANSPOSE_NONE);
    self->output = berth_op_mean(graph, y, 0, -1);
    *outputs = &self->output;
    *count = 1;
    return batch_size <= self->largest ? BERTH_OK : BERTH_ERROR_DATA;
}

static void a_graph_is_explained_at_each_size_that_it_can_be_built_for(void **state) {
    (void)state;
    test_machine *machine = machine_with(sim_discrete);
    berth_explain_options options = berth_explain_defaults();
    options.batch_size = 512;
    product_step step = {.largest = 1024};
    berth_explanation *result = NULL;
    EXPECT_OK(machine->context, berth_explanation_create(machine->context, NULL, build_product,
                                                         &step, &options, &result));
    assert_string_equal(result->chosen->name, "sim:0");
    assert_int_equal(result->chosen->step.source, BERTH_SOURCE_MEASURED);
    assert_string_equal(result->chosen->ops[0]->layer, "wide");
    for (size_t i = 0; i < result->chosen->point_count; i++) {
        const berth_sweep_point *point = &result->chosen->points[i];
        assert_int_equal(point->step.seconds > 0, point->batch_size <= step.largest);
    }
    berth_explanation_destroy(result);
    step.largest = 1;
    assert_int_equal(
        berth_explanation_create(machine->context, NULL, build_product, &step, &options, &result),
        BERTH_ERROR_DATA);
    assert_null(result);
    machine_stop(machine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_parts_add_up_to_the_step_that_a_fit_takes),
        cmocka_unit_test(the_verdict_names_the_cause_and_the_true_crossover),
        cmocka_unit_test(a_planted_slow_link_fallback_or_lack_of_memory_is_named),
        cmocka_unit_test(routes_have_names_of_their_own_and_a_step_that_fits_is_never_said_not_to),
        cmocka_unit_test(each_effort_says_where_its_figures_come_from),
        CONTEXT_TEST(explaining_changes_nothing_in_later_training),
        cmocka_unit_test(a_model_that_is_not_compiled_is_explained_as_it_predicts),
        cmocka_unit_test(a_compiled_model_is_explained_as_it_predicts_on_request),
        cmocka_unit_test(a_graph_is_explained_at_each_size_that_it_can_be_built_for),
        cmocka_unit_test(the_sweep_and_the_drivers_can_be_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
