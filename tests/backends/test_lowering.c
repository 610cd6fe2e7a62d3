/* The GPU layer against made-up limits, with no driver. Validation layers miss some hazards, so
 * the barrier logic is tested here directly. */
#include "backends/gpu/products/products.h"
#include "core/graph/descriptor.h"
#include "support/support.h"

static const gpu_limits discrete = {1024, 65536, 65535, INT32_MAX - 3, 40};
static const gpu_limits least = {MIN_GROUP_THREADS, MIN_SHARED_BYTES, 65535, 128 << 20, 1};

enum { CONSTANT_TILE_M = 3, CONSTANT_TILE_N };

static char buffers[2];

#define SPAN(buffer, offset, bytes) ((buffer_span){&buffers[buffer], offset, bytes})

static bool needs_barrier(gpu_binding first, gpu_binding second) {
    gpu_dispatch pair[] = {{.bindings = {first}, .binding_count = 1},
                           {.bindings = {second}, .binding_count = 1}};
    bt_gpu_place_barriers(pair, 2);
    assert_false(pair[0].needs_barrier);
    return pair[1].needs_barrier;
}

static void barriers_stand_exactly_where_bytes_conflict(void **state) {
    (void)state;
    assert_true(needs_barrier(WRITES(SPAN(0, 0, 8)), READS(SPAN(0, 4, 8))));
    assert_true(needs_barrier(READS(SPAN(0, 4, 8)), WRITES(SPAN(0, 0, 8))));
    assert_true(needs_barrier(WRITES(SPAN(0, 0, 8)), WRITES(SPAN(0, 0, 8))));
    assert_false(needs_barrier(READS(SPAN(0, 0, 8)), READS(SPAN(0, 0, 8))));
    assert_false(needs_barrier(WRITES(SPAN(0, 0, 8)), WRITES(SPAN(0, 8, 8))));
    assert_false(needs_barrier(WRITES(SPAN(0, 0, 8)), WRITES(SPAN(1, 0, 8))));
}

static void a_barrier_covers_all_before_it_and_nothing_after(void **state) {
    (void)state;
    const gpu_binding uses[] = {WRITES(SPAN(0, 0, 4)), WRITES(SPAN(0, 4, 4)),
                                WRITES(SPAN(0, 8, 4)), READS(SPAN(0, 0, 4)),
                                READS(SPAN(0, 4, 4)),  WRITES(SPAN(0, 0, 4))};
    const bool expected[] = {false, false, false, true, false, true};
    gpu_dispatch run[COUNT_OF(uses)];
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        run[i] = (gpu_dispatch){.bindings = {uses[i]}, .binding_count = 1};
    }
    bt_gpu_place_barriers(run, COUNT_OF(run));
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        assert_int_equal(run[i].needs_barrier, expected[i]);
    }
}

static void a_divisor_divides_every_index_exactly(void **state) {
    (void)state;
    uint64_t random = 1;
    for (int trial = 0; trial < 200000; trial++) {
        uint32_t value = (random_bits(&random) >> (1 + trial % 31)) + 1;
        uint32_t n = trial % 5 == 0 ? INT32_MAX : random_bits(&random) >> 1;
        n -= trial % 3 == 0 ? n % value : 0;
        n -= trial % 6 == 0 && n > 0;
        divisor by = bt_gpu_divisor(value);
        uint32_t high = (uint32_t)((uint64_t)n * by.multiplier >> 32);
        assert_int_equal((high + n) >> by.shift, n / value);
    }
}

static operation matmul(int64_t m, int64_t n, int64_t k) {
    operation op = {
        OP_MATMUL, .input_count = 2,
        .inputs = {{BERTH_FLOAT32, BERTH_SHAPE(m, k)}, {BERTH_FLOAT32, BERTH_SHAPE(k, n)}}};
    bt_error error;
    assert_int_equal(bt_operation_infer(&op, &error), BERTH_OK);
    return op;
}

static gpu_dispatch first_dispatch(const gpu_limits *limits, operation op) {
    bound_operation bound = {&op, .outputs = {SPAN(1, 0, type_bytes(&op.outputs[0]))}};
    for (int i = 0; i < op.input_count; i++) {
        bound.inputs[i] = SPAN(0, 0, type_bytes(&op.inputs[i]));
    }
    gpu_schedule list = {0};
    bt_error error;
    EXPECT(bt_gpu_lower(limits, &bound, 1, &list, &error) == BERTH_OK, "%s", error.message);
    gpu_dispatch first = list.dispatches.items[0];
    bt_gpu_free_schedule(&list);
    return first;
}

static void a_large_product_gets_the_large_tile_and_no_split(void **state) {
    (void)state;
    operation op = matmul(4096, 4096, 4096);
    kernel_choice choice;
    bt_error error;
    assert_int_equal(bt_gpu_choose_kernel(&discrete, &op, 0, &choice, &error), BERTH_OK);
    assert_string_equal(choice.name, "gemm 128x128");
    assert_int_equal(choice.scratch_bytes, 0);
}

static void a_stack_of_small_products_is_one_dispatch(void **state) {
    (void)state;
    operation op = {OP_BATCHED_MATMUL, .input_count = 2,
                    .inputs = {{BERTH_FLOAT32, BERTH_SHAPE(32, 4, 128, 16)},
                               {BERTH_FLOAT32, BERTH_SHAPE(1, 4, 16, 128)}}};
    kernel_choice choice;
    bt_error error;
    assert_int_equal(bt_operation_infer(&op, &error), BERTH_OK);
    assert_int_equal(bt_gpu_choose_kernel(&discrete, &op, 0, &choice, &error), BERTH_OK);
    assert_int_equal(choice.dispatches, 1);
}

static void a_small_product_is_split_to_fill_the_device(void **state) {
    (void)state;
    gpu_dispatch dispatch = first_dispatch(&discrete, matmul(128, 128, 784));
    assert_true(dispatch.groups[0] >= discrete.compute_units);
}

static void every_product_stays_within_the_least_limits(void **state) {
    (void)state;
    const int64_t sizes[][3] = {{1, 1, 1}, {4096, 4096, 4096}, {9, 32, 1000000}, {8000000, 2, 2}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        gpu_dispatch dispatch =
            first_dispatch(&least, matmul(sizes[i][0], sizes[i][1], sizes[i][2]));
        product_parameters parameters;
        memcpy(&parameters, dispatch.parameters, sizeof parameters);
        const uint32_t *constants = dispatch.variant.constants;
        assert_true(constants[0] <= least.max_threads);
        assert_true(divide_up(parameters.k, parameters.splits) <= MAX_TRIPS);
        assert_true(dispatch.groups[0] <= least.max_groups &&
                    dispatch.groups[1] <= least.max_groups);
        assert_true((int64_t)dispatch.groups[0] * dispatch.groups[1] * dispatch.groups[2] >=
                    parameters.splits * divide_up(parameters.m, constants[CONSTANT_TILE_M]) *
                        divide_up(parameters.n, constants[CONSTANT_TILE_N]));
    }
}

static kernel_choice choose(const gpu_limits *limits, operation op) {
    kernel_choice choice;
    bt_error error;
    EXPECT(bt_gpu_choose_kernel(limits, &op, 0, &choice, &error) == BERTH_OK, "%s", error.message);
    return choice;
}

static void a_tensor_beyond_one_binding_is_taken_in_slices(void **state) {
    (void)state;
    kernel_choice choice = choose(&least, matmul(16384, 64, 8192));
    EXPECT_TEXT(choice.name, ", in 4 slices");
    assert_true(choice.scratch_bytes < least.max_binding_bytes / 8);
}

/* Every operand fits a binding, but not the two sets of dq that its turns pass on. */
static void a_recurrence_is_sliced_until_its_workspace_fits(void **state) {
    (void)state;
    operation op = {OP_RECURRENT_GRAD,
                    {.recurrent = {BERTH_CELL_LSTM}},
                    .input_count = 2,
                    .inputs = {{BERTH_FLOAT32, BERTH_SHAPE(10000, 1, 3072)},
                               {BERTH_FLOAT32, BERTH_SHAPE(512, 2048)}}};
    bt_error error;
    assert_int_equal(bt_operation_infer(&op, &error), BERTH_OK);
    assert_true(type_bytes(&op.inputs[0]) < least.max_binding_bytes);
    kernel_choice choice = choose(&least, op);
    assert_string_equal(choice.name, "stepwise recurrence, in 2 slices");
}

static void an_embeddings_gradient_takes_few_dispatches_for_any_number_of_ids(void **state) {
    (void)state;
    static const int64_t most[][2] = {{4096, 3}, {8192, 4}, {25600, 5}, {1000000, 12}};
    for (size_t i = 0; i < COUNT_OF(most); i++) {
        operation op = {OP_GATHER_GRAD,
                        {.gather_grad = {20000, 1}},
                        .input_count = 2,
                        .inputs = {{BERTH_FLOAT32, BERTH_SHAPE(most[i][0], 16)},
                                   {BERTH_INT32, BERTH_SHAPE(most[i][0])}}};
        bt_error error;
        assert_int_equal(bt_operation_infer(&op, &error), BERTH_OK);
        EXPECT_BETWEEN(choose(&discrete, op).dispatches, 1, most[i][1]);
    }
}

static void a_long_product_is_sliced_into_submissions_of_its_planned_time(void **state) {
    (void)state;
    gpu_limits slow = bt_gpu_limits(discrete, BERTH_DEVICE_INTEGRATED_GPU, &(test_switches){0});
    operation op = matmul(4096, 4096, 4096);
    bound_operation bound = {&op,
                             {SPAN(0, 0, 64 << 20), SPAN(0, 0, 64 << 20)},
                             {SPAN(1, 0, 64 << 20)},
                             SPAN(1, 64 << 20, choose(&slow, op).scratch_bytes)};
    gpu_schedule list = {0};
    bt_error error;
    EXPECT(bt_gpu_lower(&slow, &bound, 1, &list, &error) == BERTH_OK, "%s", error.message);
    int submissions = 0;
    double flops = 0;
    for (size_t i = 0; i < list.dispatches.count; i++) {
        const gpu_dispatch *next = &list.dispatches.items[i];
        product_parameters sizes;
        memcpy(&sizes, next->parameters, sizeof sizes);
        submissions += next->begins_submission;
        flops = next->begins_submission ? 0 : flops;
        flops += next->variant.kernel == KERNEL_GEMM ? 2.0 * sizes.m * sizes.n * sizes.k : 0;
        assert_true(flops / slow.planned_flops <= SUBMISSION_SECONDS);
    }
    EXPECT_BETWEEN(submissions, 10, 20);
    bt_gpu_free_schedule(&list);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(barriers_stand_exactly_where_bytes_conflict),
        cmocka_unit_test(a_barrier_covers_all_before_it_and_nothing_after),
        cmocka_unit_test(a_divisor_divides_every_index_exactly),
        cmocka_unit_test(a_large_product_gets_the_large_tile_and_no_split),
        cmocka_unit_test(a_stack_of_small_products_is_one_dispatch),
        cmocka_unit_test(a_small_product_is_split_to_fill_the_device),
        cmocka_unit_test(every_product_stays_within_the_least_limits),
        cmocka_unit_test(a_tensor_beyond_one_binding_is_taken_in_slices),
        cmocka_unit_test(a_recurrence_is_sliced_until_its_workspace_fits),
        cmocka_unit_test(an_embeddings_gradient_takes_few_dispatches_for_any_number_of_ids),
        cmocka_unit_test(a_long_product_is_sliced_into_submissions_of_its_planned_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
