/* Device names, on made-up machines. */
#include "support/support.h"

/* Stands in for loading a GPU backend, as if it had found one device of each of `kinds`. */
static void pretend(berth_context *context, size_t backend_index, const char *kinds) {
    context->drivers[backend_index].loaded = true;
    for (int index = 0; kinds[index] != '\0'; index++) {
        device *added = bt_region_alloc(&context->memory, 1, sizeof *added);
        EXPECT(added != NULL && LIST_PUSH(context->devices, added), "out of memory");
        *added = (device){.context = context, .backend_index = backend_index, .index = index};
        added->info.id =
            bt_region_format(&context->memory, "%s:%d", bt_backends[backend_index].name, index);
        added->info.kind = kinds[index] == 'd' ? BERTH_DEVICE_DISCRETE_GPU : BERTH_DEVICE_SOFTWARE;
        added->info.kind = kinds[index] == 'i' ? BERTH_DEVICE_INTEGRATED_GPU : added->info.kind;
    }
}

static void each_name_selects_what_the_manual_says(void **state) {
    (void)state;
    /* The devices are d for discrete, i for integrated and s for software. */
    static const struct {
        const char *vulkan;
        const char *opencl;
        const char *name;
        const char *expected;
    } cases[] = {
        {"si", "", "gpu", "vulkan:1"},      {"i", "d", "gpu", "opencl:0"},
        {"sid", "d", "vulkan", "vulkan:2"}, {"sd", "", "vulkan:0", "vulkan:0"},
        {"d", "s", "opencl", "opencl:0"},   {"d", "d", "cpu", "cpu"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        berth_context *context = NULL;
        assert_int_equal(berth_context_create(NULL, &context), BERTH_OK);
        pretend(context, VULKAN_BACKEND, cases[i].vulkan);
        pretend(context, OPENCL_BACKEND, cases[i].opencl);
        assignment found;
        EXPECT_OK(context, bt_select_named(context, cases[i].name, &found));
        assert_string_equal(found.device->info.id, cases[i].expected);
        berth_context_destroy(context);
    }
}

static void a_missing_device_is_an_error_that_says_what_there_is(void **state) {
    berth_context *context = *state;
    pretend(context, VULKAN_BACKEND, "s");
    pretend(context, OPENCL_BACKEND, "");
    const berth_device_info *info = NULL;
    EXPECT_FAILURE(context, berth_context_find_device(context, "gpu", &info), BERTH_ERROR_NO_DEVICE,
                   "there is vulkan:0 (software)");
    EXPECT_FAILURE(context, berth_context_find_device(context, "vulkan:7", &info),
                   BERTH_ERROR_NO_DEVICE, "\"vulkan:7\" is not available");
    EXPECT_FAILURE(context, berth_context_find_device(context, "cuda", &info),
                   BERTH_ERROR_NO_DEVICE, "unknown device \"cuda\"; use auto");
    EXPECT_FAILURE(context, berth_context_find_device(context, "cpu+cuda", &info),
                   BERTH_ERROR_NO_DEVICE, "cpu+cuda: unknown device \"cuda\"");
}

static void the_cpu_and_tiny_jobs_load_no_gpu_driver(void **state) {
    berth_context *context = *state;
    berth_graph *graph = make_graph(context);
    berth_tensor *x = constant(graph, BERTH_SHAPE(1), (const float[]){-1});
    float result = 0;
    compute(graph, berth_op_abs(graph, x), "cpu", &result);
    compute(graph, berth_op_abs(graph, x), "auto", &result);
    berth_graph_destroy(graph);
    assert_false(context->drivers[VULKAN_BACKEND].loaded ||
                 context->drivers[OPENCL_BACKEND].loaded);
}

static void the_environment_names_a_device_unless_the_caller_does(void **state) {
    berth_context *context = *state;
    context->default_device = "reference";
    assignment found;
    EXPECT_OK(context, bt_select_named(context, NULL, &found));
    assert_string_equal(found.device->info.id, "reference");
    assert_string_equal(found.reason.text, "named by BERTH_DEVICE");
    EXPECT_OK(context, bt_select_named(context, "cpu", &found));
    assert_string_equal(found.device->info.id, "cpu");
    context->default_device = "tpu";
    EXPECT_FAILURE(context, bt_select_named(context, NULL, &found), BERTH_ERROR_NO_DEVICE,
                   "BERTH_DEVICE: unknown device");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_name_selects_what_the_manual_says),
        CONTEXT_TEST(a_missing_device_is_an_error_that_says_what_there_is),
        CONTEXT_TEST(the_cpu_and_tiny_jobs_load_no_gpu_driver),
        CONTEXT_TEST(the_environment_names_a_device_unless_the_caller_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
