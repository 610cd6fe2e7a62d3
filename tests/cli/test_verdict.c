/* What berth train says of a named device, on simulated machines, whose times are exact. */
#include <stdarg.h>
#include <stdio.h>

#include "cli/training/verdict.h"
#include "support/machine.h"

static char last_warning[1024];
static int warning_count;

/* In place of the program's, which prints. */
void warn(const session *self, const char *format, ...) {
    (void)self;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_warning, sizeof last_warning, format, arguments);
    va_end(arguments);
    warning_count++;
}

typedef struct {
    int before; /* The warnings before training, and after it. */
    int after;
} warnings;

/* Does what berth train does, with a new model. */
static warnings train(const test_machine *machine, const char *name, const char *device_name,
                      int64_t steps, bool reports) {
    test_job job = job_start(machine, name, 0);
    session shared = {.device = (char *)device_name,
                      .batch_size = job.batch_size,
                      .context = job.context,
                      .model = job.model};
    device_review review = {&shared, job.data.dataset};
    EXPECT_OK(job.context, berth_model_set_device(job.model, device_name));
    warning_count = 0;
    assert_int_equal(warn_of_slow_device(&review), EXIT_DONE);
    int before = warning_count;
    job_run(&job, device_name, steps);
    if (reports) {
        compare_for_report(&review, false);
        assert_non_null(review.reported);
    }
    const char *verdict = NULL;
    assert_int_equal(find_verdict(&review, &verdict), EXIT_DONE);
    EXPECT_TEXT(verdict, berth_model_history(job.model)->devices[0]);
    job_stop(&job);
    return (warnings){before, warning_count - before};
}

static void expect_warnings(warnings given, int before, int after) {
    assert_int_equal(given.before, before);
    assert_int_equal(given.after, after);
}

static void a_much_slower_device_draws_one_warning_as_soon_as_that_is_known(void **state) {
    (void)state;
    test_machine *machine = machine_with(sim_external);
    expect_warnings(train(machine, "mlp-small", "cpu", 100, false), 0, 0);
    expect_warnings(train(machine, "mlp-small", "sim:0", 100, false), 0, 1);
    EXPECT_TEXT(last_warning, "x faster than sim:0 at batch 128 (measured)");
    expect_warnings(train(machine, "mlp-small", "sim:0", 100, false), 1, 0);
    EXPECT_TEXT(last_warning, "x faster than sim:0 at batch 128 (measured)");
    expect_warnings(train(machine, "mlp-small", "cpu", 100, false), 0, 0);
    machine_stop(machine);
}

static void a_slightly_slower_device_draws_none(void **state) {
    (void)state;
    sim_profile twin = sim_discrete;
    twin.launch_seconds *= 1.3;
    test_machine *machine = machine_start((sim_machine){&sim_cpu, {twin, sim_discrete}, 2}, NULL);
    expect_warnings(train(machine, "cnn-small", "sim:0", 100, true), 0, 0);
    expect_warnings(train(machine, "cnn-small", "sim:0", 100, false), 0, 0);
    expect_warnings(train(machine, "cnn-small", "cpu", 100, false), 1, 0);
    machine_stop(machine);
}

static void only_a_long_job_on_a_gpu_looks_for_something_to_compare_with(void **state) {
    (void)state;
    test_machine *machine = machine_with(sim_external);
    expect_warnings(train(machine, "mlp-small", "sim:0", 100, false), 0, 0);
    expect_warnings(train(machine, "mlp-small", "sim:0", 20000, false), 0, 1);
    EXPECT_TEXT(last_warning, "(partly predicted)");
    machine_stop(machine);
}

static void naming_the_cpu_loads_no_driver_even_for_a_long_job_or_a_report(void **state) {
    (void)state;
    test_machine *machine = machine_with(sim_discrete);
    expect_warnings(train(machine, "cnn-small", "cpu", 4000, false), 0, 0);
    expect_warnings(train(machine, "cnn-small", "cpu", 100, true), 0, 0);
    assert_false(machine->context->drivers[VULKAN_BACKEND].loaded);
    machine_stop(machine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_much_slower_device_draws_one_warning_as_soon_as_that_is_known),
        cmocka_unit_test(a_slightly_slower_device_draws_none),
        cmocka_unit_test(only_a_long_job_on_a_gpu_looks_for_something_to_compare_with),
        cmocka_unit_test(naming_the_cpu_loads_no_driver_even_for_a_long_job_or_a_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
