/* Each test makes the machine's OpenCL driver misbehave as some real one does, by hooking the
 * backend's table of functions. */
#include "backends/opencl/internal.h"
#include "support/support.h"

static opencl_api real;

typedef struct {
    berth_context *context;
    opencl_driver *driver;
    device *device;
} hooked;

static hooked start(uint32_t workarounds) {
    hooked self = {0};
    EXPECT_OK(NULL, berth_context_create(NULL, &self.context));
    EXPECT_OK(self.context, bt_find_device(self.context, "opencl:0", &self.device));
    self.driver = self.context->drivers[OPENCL_BACKEND].driver;
    self.driver->adapters.items[0].limits.workarounds = workarounds;
    real = self.driver->cl;
    return self;
}

static void expect_right_sum(berth_context *context) {
    berth_graph *graph = make_graph(context);
    float value = 0;
    compute(graph, berth_op_sum(graph, berth_op_fill(graph, BERTH_SHAPE(1000), 1), 0, 0),
            "opencl:0", &value);
    assert_true(value == 1000);
    berth_graph_destroy(graph);
}

static cl_int late_failure;

static cl_int CL_API_CALL fail_to_fill(cl_command_queue queue, cl_mem buffer, const void *pattern,
                                       size_t pattern_bytes, size_t offset, size_t bytes,
                                       cl_uint count, const cl_event *awaited, cl_event *event) {
    return late_failure != CL_SUCCESS
               ? late_failure
               : real.EnqueueFillBuffer(queue, buffer, pattern, pattern_bytes, offset, bytes, count,
                                        awaited, event);
}

static void memory_that_runs_out_at_first_use_does_not_cost_the_device(void **state) {
    (void)state;
    const cl_int failures[] = {CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES};
    for (size_t i = 0; i < 2 * COUNT_OF(failures); i++) {
        bool mended = i % 2 == 1;
        hooked self = start(mended ? EAGER_BUFFERS : 0);
        self.driver->cl.EnqueueFillBuffer = fail_to_fill;
        EXPECT_OK(self.context, bt_device_open(self.device));
        late_failure = failures[i / 2];
        memory_block *block = NULL;
        assert_int_equal(bt_block_create(self.device, 4096, &block),
                         mended ? BERTH_ERROR_MEMORY : BERTH_OK);
        if (block != NULL) {
            bt_device_clear(self.device, (buffer_span){block->buffer, 0, 4096});
        }
        assert_int_equal(self.device->lost.status == BERTH_OK, mended);
        late_failure = CL_SUCCESS;
        if (mended) {
            expect_right_sum(self.context);
        }
        bt_block_release(block);
        berth_context_destroy(self.context);
    }
}

static cl_int CL_API_CALL give_no_time(cl_event event, cl_profiling_info name, size_t room,
                                       void *value, size_t *bytes) {
    cl_int result = real.GetEventProfilingInfo(event, name, room, value, bytes);
    memset(value, 0, room);
    return result;
}

static void ops_are_timed_by_the_host_where_the_drivers_times_are_wrong(void **state) {
    (void)state;
    for (int mended = 0; mended < 2; mended++) {
        hooked self = start(mended ? NO_TIMESTAMPS : 0);
        self.driver->cl.GetEventProfilingInfo = give_no_time;
        expect_right_sum(self.context);
        berth_ledger *book = NULL;
        EXPECT_OK(self.context, berth_ledger_create(self.context, &book));
        assert_int_equal(book->ops[0]->seconds > 0, mended);
        assert_string_equal(book->ops[0]->clock, mended ? "host clock" : "device timestamps");
        berth_ledger_destroy(book);
        berth_context_destroy(self.context);
    }
}

static cl_int CL_API_CALL allow_few_threads(cl_kernel kernel, cl_device_id handle,
                                            cl_kernel_work_group_info name, size_t room,
                                            void *value, size_t *bytes) {
    cl_int result = real.GetKernelWorkGroupInfo(kernel, handle, name, room, value, bytes);
    *(size_t *)value = MIN_GROUP_THREADS;
    return result;
}

static void a_kernel_that_is_allowed_fewer_threads_gets_a_smaller_group(void **state) {
    (void)state;
    hooked self = start(0);
    self.driver->cl.GetKernelWorkGroupInfo = allow_few_threads;
    expect_right_sum(self.context);
    assert_true(works_around(self.device->handle, SMALL_GROUPS));
    berth_context_destroy(self.context);
}

static void execution_units_are_counted_in_cores_and_a_bad_driver_is_never_listed(void **state) {
    (void)state;
    const uint32_t forced[] = {0, COUNTS_EUS, NEVER_USE};
    int64_t units[COUNT_OF(forced)];
    for (size_t i = 0; i < COUNT_OF(forced); i++) {
        berth_context *context = NULL;
        EXPECT_OK(NULL, berth_context_create(NULL, &context));
        context->settings.switches.limits.workarounds = forced[i];
        device *found = NULL;
        assert_int_equal(bt_find_device(context, "opencl:0", &found),
                         forced[i] == NEVER_USE ? BERTH_ERROR_NO_DEVICE : BERTH_OK);
        const opencl_driver *driver = context->drivers[OPENCL_BACKEND].driver;
        units[i] = driver->adapters.items[0].limits.compute_units;
        berth_context_destroy(context);
    }
    EXPECT_BETWEEN(units[1], 1, (units[0] + 7) / 8);
}

static berth_status note_activity(void *user, const berth_activity *activity) {
    *(bool *)user |= strstr(activity->description, "making machine code for opencl:0") != NULL;
    return BERTH_OK;
}

static void the_first_run_is_reported_where_it_compiles(void **state) {
    (void)state;
    hooked self = start(COMPILES_LATE);
    for (int again = 0; again < 2; again++) {
        bool reported = false;
        self.context->activities = bt_activities(note_activity, &reported);
        self.context->activities.unnoticed_seconds = 0;
        expect_right_sum(self.context);
        assert_int_equal(reported, !again);
        self.context->activities.callback = NULL;
    }
    berth_context_destroy(self.context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_that_runs_out_at_first_use_does_not_cost_the_device),
        cmocka_unit_test(ops_are_timed_by_the_host_where_the_drivers_times_are_wrong),
        cmocka_unit_test(a_kernel_that_is_allowed_fewer_threads_gets_a_smaller_group),
        cmocka_unit_test(execution_units_are_counted_in_cores_and_a_bad_driver_is_never_listed),
        cmocka_unit_test(the_first_run_is_reported_where_it_compiles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
