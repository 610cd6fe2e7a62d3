/* A driver that computes wrongly is never trusted: what is at fault is turned off, or the device is
 * refused, before anything of the application's runs. */
#include "backends/gpu/products/tiling.h"
#include "backends/gpu/tasks/task.h"
#include "support/flawed_gpu.h"
#include "support/folder.h"
#include "support/learner.h"

static gpu_kernel bad_kernel;
static uint32_t bad_tiles;

static bool is_bad_kernel(const gpu_variant *variant) {
    return variant->kernel == bad_kernel;
}

static bool is_bad_tile(const gpu_variant *variant) {
    return variant->kernel == KERNEL_GEMM && (bad_tiles >> bt_gpu_variant_tile(variant) & 1) != 0;
}

static device *first_device(berth_context *context) {
    device *found = NULL;
    EXPECT_OK(context, bt_find_device(context, "flawed:0", &found));
    return found;
}

static self_test_verdict verdict_on(flawed_gpu gpu) {
    berth_context *context = flawed_gpu_context(&gpu, NULL);
    device *subject = first_device(context);
    berth_status status = bt_device_open(subject);
    self_test_verdict verdict = subject->verdict;
    assert_int_equal(status, verdict.refused ? BERTH_ERROR_DEVICE : BERTH_OK);
    berth_context_destroy(context);
    return verdict;
}

static void a_sound_device_passes_after_running_every_kernel_and_tile(void **state) {
    (void)state;
    flawed_gpu gpu = {0};
    berth_context *context = flawed_gpu_context(&gpu, NULL);
    device *subject = first_device(context);
    assert_string_equal(subject->info.self_test, "pending");
    EXPECT_OK(context, bt_device_open(subject));
    assert_string_equal(subject->info.self_test, "passed");
    assert_string_equal(subject->info.workarounds, "");
    for (gpu_kernel kernel = 0; kernel < KERNEL_COUNT; kernel++) {
        EXPECT(gpu.kernels_run[kernel] || kernel == KERNEL_GEMM_SERIAL, "%s was not tested",
               bt_gpu_kernel_name(kernel));
    }
    assert_int_equal(gpu.tiles_run, (1U << (bt_gpu_tile_count() - 1)) - 1);
    EXPECT_BETWEEN(gpu.compiled, KERNEL_COUNT, 32);
    assert_int_equal(context->ledger.ops.count + context->ledger.transfers.count, 0);
    berth_context_destroy(context);
}

static void each_wrong_kernel_is_turned_off_or_has_its_device_refused(void **state) {
    (void)state;
    static const uint32_t remedies[KERNEL_COUNT] = {
        [KERNEL_WINOGRAD_OPERANDS] = NO_WINOGRAD, [KERNEL_WINOGRAD_RESULT] = NO_WINOGRAD,
        [KERNEL_DIRECT] = NO_DIRECT_KERNELS,      [KERNEL_DIRECT_GRADIENT] = NO_DIRECT_KERNELS,
        [KERNEL_NARROW] = NO_DIRECT_KERNELS,      [KERNEL_TASKS_SUBGROUPS] = NO_SUBGROUPS};
    for (bad_kernel = 0; bad_kernel < KERNEL_COUNT; bad_kernel++) {
        self_test_verdict verdict = verdict_on((flawed_gpu){.is_wrong = is_bad_kernel});
        bool is_needed = remedies[bad_kernel] == 0 && bad_kernel != KERNEL_GEMM_SERIAL;
        EXPECT(verdict.refused == is_needed &&
                   (verdict.refused || verdict.workarounds == remedies[bad_kernel]),
               "with %s wrong, the verdict is \"%s\"", bt_gpu_kernel_name(bad_kernel),
               verdict.findings);
    }
}

static void wrong_tiles_are_turned_off_and_no_others(void **state) {
    (void)state;
    for (bad_tiles = 1; bad_tiles < 1U << 7; bad_tiles = bad_tiles * 3 + 1) {
        self_test_verdict verdict = verdict_on((flawed_gpu){.is_wrong = is_bad_tile});
        assert_false(verdict.refused);
        assert_int_equal(verdict.workarounds, bad_tiles << FIRST_TILE_BIT);
    }
    bad_tiles = 1;
    assert_string_equal(verdict_on((flawed_gpu){.is_wrong = is_bad_tile}).findings,
                        "results are wrong with the tile gemm 128x128, so that is off");
}

static bool is_input_gradient(const gpu_variant *variant) {
    return variant->kernel == KERNEL_GEMM && variant->constants[1] == PASS_INPUT_GRAD;
}

static void a_fault_that_all_tiles_share_is_not_put_down_to_those_that_met_it(void **state) {
    (void)state;
    assert_true(verdict_on((flawed_gpu){.is_wrong = is_input_gradient}).refused);
}

static bool reads_table(const gpu_variant *variant) {
    return is_tasks_kernel(variant->kernel) && variant->constants[3] > 0;
}

/* It trains as the reference does, which it would not with any flawed kernel in its step. */
static void expect_right_training(berth_context *context, const char *device_name) {
    samples data = make_lessons(context, 64);
    berth_model *models[2];
    for (int i = 0; i < 2; i++) {
        models[i] = make_smooth_model(context, i == 0 ? device_name : "reference", true, 1);
        EXPECT_OK(context, berth_model_fit(models[i], data.dataset, NULL));
    }
    assert_true(weights_apart(models[0], models[1]) < 1e-6);
    berth_model_destroy(models[0]);
    berth_model_destroy(models[1]);
    free_samples(&data);
}

static void a_limited_device_trains_without_what_is_wrong_and_says_so(void **state) {
    (void)state;
    flawed_gpu gpu = {.is_wrong = reads_table};
    berth_context *context = flawed_gpu_context(&gpu, NULL);
    expect_right_training(context, "flawed:0");
    const berth_device_info *info = &first_device(context)->info;
    assert_string_equal(info->self_test, "limited");
    assert_string_equal(info->workarounds,
                        "results are wrong with sharing dispatches, so that is off");
    berth_context_destroy(context);
}

static void a_refused_device_trains_nothing_and_is_passed_over(void **state) {
    (void)state;
    bad_kernel = KERNEL_MAX_POOL;
    flawed_gpu gpu = {.is_wrong = is_bad_kernel};
    berth_context *context = flawed_gpu_context(&gpu, NULL);
    const berth_device_info *chosen = NULL;
    EXPECT_OK(context, berth_context_find_device(context, "gpu", &chosen));
    assert_string_equal(chosen->id, "flawed:1");

    samples data = make_lessons(context, 64);
    berth_model *model = make_smooth_model(context, "flawed:0", false, 1);
    int submitted = gpu.submitted;
    EXPECT_FAILURE(context, berth_model_fit(model, data.dataset, NULL), BERTH_ERROR_DEVICE,
                   "flawed:0 is refused: results are wrong with max pooling");
    assert_int_equal(gpu.submitted, submitted);

    const berth_device_list *list = NULL;
    EXPECT_OK(context, berth_context_devices(context, &list));
    assert_int_equal(list->device_count, 2);
    assert_string_equal(list->devices[1]->id, "flawed:1");
    assert_string_equal(list->problems[list->problem_count - 1]->code, "failed_self_test");
    EXPECT_TEXT(list->problems[list->problem_count - 1]->cause, "max pooling");
    berth_model_destroy(model);
    free_samples(&data);
    berth_context_destroy(context);
}

/* Opens the first device in a new context, and returns its verdict before and after. */
static short_text open_anew(flawed_gpu *gpu, const char *folder, bool again) {
    berth_context_options options = berth_context_defaults();
    options.cache_folder = folder;
    gpu->submitted = 0;
    berth_context *context = flawed_gpu_context(gpu, &options);
    device *subject = first_device(context);
    short_text seen = {""};
    bt_text_append(seen.text, sizeof seen.text, "%s, ",
                   subject->verdict.refused ? "refused" : subject->info.self_test);
    EXPECT_OK(context, again ? berth_context_self_test(context) : BERTH_OK);
    bool opens = bt_device_open(subject) == BERTH_OK;
    bt_text_append(seen.text, sizeof seen.text, "%s", opens ? subject->info.self_test : "refused");
    assert_true(!opens || ((gpu_device *)subject->handle)->limits.workarounds ==
                              subject->verdict.workarounds);
    berth_context_destroy(context);
    return seen;
}

static void a_verdict_is_cached_until_the_driver_changes_or_it_is_asked_for_again(void **state) {
    bad_kernel = KERNEL_TASKS_SUBGROUPS;
    flawed_gpu gpu = {.is_wrong = is_bad_kernel};
    assert_string_equal(open_anew(&gpu, *state, false).text, "pending, limited");
    assert_string_equal(open_anew(&gpu, *state, false).text, "limited, limited");
    assert_int_equal(gpu.submitted, 0);
    gpu.driver_version++;
    bad_kernel = KERNEL_COPY;
    assert_string_equal(open_anew(&gpu, *state, false).text, "pending, refused");
    gpu.is_wrong = NULL;
    assert_string_equal(open_anew(&gpu, *state, false).text, "refused, refused");
    assert_string_equal(open_anew(&gpu, *state, true).text, "refused, passed");
    assert_string_equal(open_anew(&gpu, *state, false).text, "passed, passed");
}

static void what_does_not_compile_is_off_and_is_tried_once_more(void **state) {
    bad_kernel = KERNEL_WINOGRAD_RESULT;
    flawed_gpu gpu = {.fails_to_compile = is_bad_kernel};
    assert_string_equal(open_anew(&gpu, *state, false).text, "pending, limited");
    gpu.fails_to_compile = NULL;
    assert_string_equal(open_anew(&gpu, *state, false).text, "pending, passed");
    gpu.fails_to_compile = is_bad_kernel;
    assert_string_equal(open_anew(&gpu, *state, true).text, "passed, limited");
    assert_string_equal(open_anew(&gpu, *state, false).text, "pending, limited");
    assert_string_equal(open_anew(&gpu, *state, false).text, "limited, limited");
}

static void a_kernel_that_loses_the_device_has_it_refused(void **state) {
    bad_kernel = KERNEL_WINOGRAD_RESULT;
    flawed_gpu gpu = {.loses_device = is_bad_kernel};
    assert_string_equal(verdict_on(gpu).findings,
                        "the device was lost while it ran Winograd's method");
    assert_string_equal(open_anew(&gpu, *state, false).text, "pending, refused");
    assert_string_equal(open_anew(&gpu, *state, false).text, "pending, refused");
    assert_string_equal(open_anew(&gpu, *state, false).text, "refused, refused");
}

static bool is_shared_sum(const gpu_variant *variant) {
    return reads_table(variant) && is_reduction(variant->constants[1]);
}

static void a_probe_tries_its_remedies_in_turn(void **state) {
    (void)state;
    self_test_verdict verdict = verdict_on((flawed_gpu){.is_wrong = is_shared_sum});
    assert_false(verdict.refused);
    assert_int_equal(verdict.workarounds, NO_SUBGROUPS | NO_SHARED_DISPATCHES);
}

static void note_warning(void *user, berth_log_level level, const char *message) {
    *(int *)user += level == BERTH_LOG_WARNING && strstr(message, "flawed:0 is refused") != NULL;
}

static void a_cached_refusal_is_told_once_and_no_software_stands_in(void **state) {
    bad_kernel = KERNEL_COPY;
    flawed_gpu gpu = {.is_wrong = is_bad_kernel};
    open_anew(&gpu, *state, false);
    int warnings = 0;
    berth_context_options options = berth_context_defaults();
    options.cache_folder = *state;
    options.log = note_warning;
    options.log_user = &warnings;
    berth_context *context = flawed_gpu_context(&gpu, &options);
    device *found = NULL;
    for (int again = 0; again < 2; again++) {
        EXPECT_OK(context, bt_find_device(context, "flawed", &found));
        assert_string_equal(found->info.id, "flawed:1");
        assert_int_equal(warnings, 1);
    }
    found->info.kind = BERTH_DEVICE_SOFTWARE;
    EXPECT_FAILURE(context, bt_find_device(context, "flawed", &found), BERTH_ERROR_NO_DEVICE,
                   "results are wrong with copies");
    berth_context_destroy(context);
}

/* The allocations are many, so those that fail are a sample. */
static void running_out_of_memory_gives_no_verdict(void **state) {
    (void)state;
    enum { STRIDE = 37 };
    bool struck = true;
    for (int64_t place = 1; struck; place++) {
        if (!is_sampled((uint64_t)place, STRIDE)) {
            continue;
        }
        flawed_gpu gpu = {0};
        berth_context *context = flawed_gpu_context(&gpu, NULL);
        device *subject = first_device(context);
        allocation_count = 0;
        failing_allocation = place;
        berth_status status = bt_device_open(subject);
        struck = allocation_count >= place;
        failing_allocation = 0;
        EXPECT(status == BERTH_OK || (struck && status == BERTH_ERROR_MEMORY), "%d: %s", (int)place,
               berth_error_message(context));
        assert_string_equal(subject->info.self_test, status == BERTH_OK ? "passed" : "pending");
        berth_context_destroy(context);
    }
}

static bool has_large_group(const gpu_variant *variant) {
    return variant->constants[0] > MIN_GROUP_THREADS;
}

static void kernels_that_are_allowed_too_few_threads_give_way_to_lighter_ones(void **state) {
    (void)state;
    for (int tests = 0; tests < 2; tests++) {
        flawed_gpu gpu = {.is_too_heavy = has_large_group, .is_wrong = has_large_group};
        berth_context *context = flawed_gpu_context(&gpu, NULL);
        context->tests_devices = tests;
        expect_right_training(context, "flawed:0");
        assert_true(works_around(first_device(context)->handle, SMALL_GROUPS));
        berth_context_destroy(context);
    }
}

static void a_kernel_with_no_lighter_form_is_declined(void **state) {
    (void)state;
    bad_kernel = KERNEL_COPY;
    flawed_gpu gpu = {.is_too_heavy = is_bad_kernel};
    berth_context *context = flawed_gpu_context(&gpu, NULL);
    context->tests_devices = false;
    berth_graph *graph = make_graph(context);
    berth_tensor *reversed = berth_op_reverse(graph, berth_op_fill(graph, BERTH_SHAPE(3), 1), 0);
    berth_program_options options = berth_program_defaults();
    options.device = "flawed:0";
    berth_program *program = NULL;
    EXPECT_FAILURE(context, berth_program_create(graph, &reversed, 1, &options, &program),
                   BERTH_ERROR_UNSUPPORTED,
                   "needs groups of 128 threads, and the driver allows it 64");
    berth_graph_destroy(graph);
    berth_context_destroy(context);
}

static void after_a_driver_refuses_a_buffer_the_batch_is_cut(void **state) {
    (void)state;
    flawed_gpu gpu = {0};
    berth_context *context = flawed_gpu_context(&gpu, NULL);
    EXPECT_OK(context, bt_device_open(first_device(context)));
    gpu.largest_buffer = 100 << 10;
    samples data = make_lessons(context, 512);
    berth_fit_options options = berth_fit_defaults();
    options.batch_size = 512;
    berth_model *model = make_smooth_model(context, "flawed:0", false, 1);
    berth_model *whole = make_smooth_model(context, "flawed:1", false, 1);
    EXPECT_OK(context, berth_model_fit(model, data.dataset, &options));
    EXPECT_OK(context, berth_model_fit(whole, data.dataset, &options));
    EXPECT_BETWEEN(berth_model_history(model)->micro_batch_size, 32, 256);
    assert_true(weights_apart(model, whole) < 1e-5);
    gpu.largest_buffer = 4;
    EXPECT_OK(context, berth_model_set_device(whole, "flawed:0"));
    EXPECT_FAILURE(context, berth_model_fit(whole, data.dataset, &options), BERTH_ERROR_MEMORY,
                   "whose driver had no memory for a buffer");
    berth_model_destroy(model);
    berth_model_destroy(whole);
    free_samples(&data);
    berth_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_device_passes_after_running_every_kernel_and_tile),
        cmocka_unit_test(each_wrong_kernel_is_turned_off_or_has_its_device_refused),
        cmocka_unit_test(wrong_tiles_are_turned_off_and_no_others),
        cmocka_unit_test(a_fault_that_all_tiles_share_is_not_put_down_to_those_that_met_it),
        cmocka_unit_test(a_limited_device_trains_without_what_is_wrong_and_says_so),
        cmocka_unit_test(a_refused_device_trains_nothing_and_is_passed_over),
        CACHE_TEST(a_verdict_is_cached_until_the_driver_changes_or_it_is_asked_for_again),
        CACHE_TEST(what_does_not_compile_is_off_and_is_tried_once_more),
        CACHE_TEST(a_kernel_that_loses_the_device_has_it_refused),
        cmocka_unit_test(a_probe_tries_its_remedies_in_turn),
        CACHE_TEST(a_cached_refusal_is_told_once_and_no_software_stands_in),
        cmocka_unit_test(running_out_of_memory_gives_no_verdict),
        cmocka_unit_test(kernels_that_are_allowed_too_few_threads_give_way_to_lighter_ones),
        cmocka_unit_test(a_kernel_with_no_lighter_form_is_declined),
        cmocka_unit_test(after_a_driver_refuses_a_buffer_the_batch_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
