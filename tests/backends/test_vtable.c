/* What the vtable promises beyond results: waiting, timing, and leaving the host as it was. */
#include <fenv.h>
#include <float.h>

#include "backends/cpu/step.h"
#include "backends/gpu/quirks.h"
#include "built_parts.h"
#include "core/runtime/program.h"
#include "support/support.h"

#if BERTH_WITH_OPENCL && TESTS_GPUS
#include "backends/opencl/internal.h"
#include "base/os.h"
#endif
#ifdef _OPENMP
#include <omp.h>
#endif

static berth_program *make_product(berth_context *context, const char *device_name) {
    berth_graph *graph = make_graph(context);
    berth_tensor *ones = berth_op_fill(graph, BERTH_SHAPE(64, 64), 1);
    berth_tensor *product = berth_op_matmul(graph, ones, ones, NULL, BERTH_TRANSPOSE_NONE);
    berth_program *program = make_program(graph, &product, 1, device_name);
    berth_graph_destroy(graph);
    return program;
}

static void a_wait_with_a_time_out_can_be_repeated_until_the_work_ends(void **state) {
    berth_context *context = *state;
    for (const char *const *name = test_backends; *name != NULL; name++) {
        berth_program *program = make_product(context, *name);
        device *place = default_device(&program->plan);
        EXPECT_OK(context, berth_program_run(program, 40));
        bool done = false;
        for (int attempt = 0; !done; attempt++) {
            double timeout = attempt == 0 ? 0 : 1e-3;
            EXPECT_OK(context, place->backend->wait(place->handle, place->submitted, timeout, &done,
                                                    &context->error));
        }
        const berth_tensor *output = program->plan.graph->nodes.items[1]->outputs[0];
        float values[64 * 64];
        EXPECT_OK(context, berth_program_read(program, output, values, sizeof values));
        assert_true(values[0] == 64 && values[COUNT_OF(values) - 1] == 64);
        berth_program_destroy(program);
    }
}

static void expect_times_by(berth_context *context, const char *device_name, const char *clock) {
    EXPECT_OK(context, berth_context_reset_ledger(context));
    berth_program *program = make_product(context, device_name);
    EXPECT_OK(context, berth_program_run(program, 300));
    berth_ledger *book = NULL;
    EXPECT_OK(context, berth_ledger_create(context, &book));
    assert_int_equal(book->op_count, 2);
    const berth_op_record *product = book->ops[1];
    assert_string_equal(product->clock, clock);
    assert_int_equal(product->runs, 300);
    EXPECT_BETWEEN(product->samples, 1, 9);
    assert_true(product->seconds > 0);
    assert_true(product->flops == 2 * 64 * 64 * 64);
    berth_ledger_destroy(book);
    berth_program_destroy(program);
}

static void a_few_runs_are_timed_and_the_clock_is_named(void **state) {
    for (const char *const *name = test_backends; *name != NULL; name++) {
        expect_times_by(*state, *name, name == test_backends ? "host clock" : "device timestamps");
    }
}

#if BERTH_WITH_VULKAN && TESTS_GPUS
static void without_timestamps_the_host_clock_stands_in(void **state) {
    berth_context *context = *state;
    context->settings.switches.limits.workarounds = NO_TIMESTAMPS;
    expect_times_by(context, "vulkan", "host clock");
}
#endif

#if BERTH_WITH_OPENCL && TESTS_GPUS
/* On PoCL every buffer, program, queue and event holds a reference to its context. */
static void every_opencl_object_is_released(void **state) {
    berth_context *context = *state;
    __typeof__(clRetainContext) *retain = NULL;
    __typeof__(clGetContextInfo) *query = NULL;
    void *loader = bt_os_open_library((const char *const[]){"libOpenCL.so.1", NULL});
    EXPECT(bt_os_find_function(loader, "clRetainContext", &retain) &&
               bt_os_find_function(loader, "clGetContextInfo", &query),
           "there is no OpenCL loader");
    berth_program *program = make_product(context, "opencl");
    device *place = default_device(&program->plan);
    const opencl_device opened = *(const opencl_device *)place->handle;
    retain(opened.context);
    EXPECT_OK(context, berth_program_run(program, 100));
    cl_uint references = 0;
    query(opened.context, CL_CONTEXT_REFERENCE_COUNT, sizeof references, &references, NULL);
    assert_true(references > 1);
    berth_program_destroy(program);
    bt_device_close(place);
    /* The driver's own threads let go of a finished command a little after it ends. */
    for (int attempt = 0; attempt < 1000 && references > 1; attempt++) {
        bt_os_sleep(0.01);
        query(opened.context, CL_CONTEXT_REFERENCE_COUNT, sizeof references, &references, NULL);
    }
    assert_int_equal(references, 1);
    opened.cl->ReleaseContext(opened.context);
}
#endif

static int count_threads_that_flush(void) {
    int flushing = 0;
#ifdef _OPENMP
#pragma omp parallel num_threads(3) reduction(+ : flushing)
#endif
    {
        volatile float tiny = FLT_MIN;
        flushing += tiny / 4 == 0;
    }
    return flushing;
}

static void the_cpu_flushes_denormals_and_then_restores_every_thread(void **state) {
    berth_context *context = *state;
    context->settings.threads = 3;
#ifdef _OPENMP
    omp_set_num_threads(5);
#endif
    enum { COUNT = 100000 };
    float *values = test_memory(COUNT, sizeof(float));
    berth_graph *graph = make_graph(context);
    for (int i = 0; i < COUNT; i++) {
        values[i] = FLT_MIN;
    }
    berth_tensor *tiny = constant(graph, BERTH_SHAPE(COUNT), values);
    fesetround(FE_UPWARD);
    compute(graph, berth_op_affine(graph, tiny, 0.25, 0), "cpu", values);
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    assert_true(values[0] == 0 && values[COUNT - 1] == 0);
    assert_int_equal(count_threads_that_flush(), 0);
#ifdef _OPENMP
    assert_int_equal(omp_get_max_threads(), 5);
#endif
    berth_graph_destroy(graph);
    free(values);
}

#ifdef _OPENMP
static void the_cpu_runs_on_the_threads_that_it_was_listed_with(void **state) {
    berth_context *context = *state;
    device *cpu = NULL;
    omp_set_num_threads(3);
    EXPECT_OK(context, bt_find_device(context, "cpu", &cpu));
    omp_set_num_threads(2);
    berth_program_destroy(make_product(context, "cpu"));
    assert_int_equal(cpu->info.threads, 3);
    assert_int_equal(((const processor *)cpu->handle)->threads, 3);
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_wait_with_a_time_out_can_be_repeated_until_the_work_ends),
        CONTEXT_TEST(a_few_runs_are_timed_and_the_clock_is_named),
#if BERTH_WITH_VULKAN && TESTS_GPUS
        CONTEXT_TEST(without_timestamps_the_host_clock_stands_in),
#endif
#if BERTH_WITH_OPENCL && TESTS_GPUS
        CONTEXT_TEST(every_opencl_object_is_released),
#endif
        CONTEXT_TEST(the_cpu_flushes_denormals_and_then_restores_every_thread),
#ifdef _OPENMP
        CONTEXT_TEST(the_cpu_runs_on_the_threads_that_it_was_listed_with),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
