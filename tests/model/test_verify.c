/* Verifying a step: a sound device passes, a planted fault is named, and nothing changes. */
#include "cli/common/workloads.h"
#include "support/samples.h"
#include "support/support.h"

static const berth_verification *verify(berth_context *context, berth_model *model,
                                        const berth_samples *batch) {
    const berth_verification *result = NULL;
    EXPECT_OK(context, berth_model_verify(model, batch, 8, &result));
    return result;
}

static bool has_check(const berth_verification *result, const char *layer,
                      const char *device_name) {
    bool found = false;
    for (size_t i = 0; i < result->op_count; i++) {
        const berth_op_check *op = result->ops[i];
        found |= strcmp(op->layer, layer) == 0 &&
                 strncmp(op->device, device_name, strlen(device_name)) == 0;
    }
    return found;
}

static double last_loss(berth_context *context, const char *device_name, bool verifying) {
    samples table = make_table(context, 8, 120, 20);
    berth_model *model = create_workload(context, find_workload("tabular"));
    berth_model_set_device(model, device_name);
    berth_model_pin(model, "dense_1", "cpu");
    const berth_scores *scores = NULL;
    for (int step = 0; step < 3; step++) {
        if (verifying) {
            const berth_verification *result = verify(context, model, NULL);
            assert_null(result->first_nan);
            assert_true(has_check(result, "dense", device_name));
            assert_true(has_check(result, "dense_1", "cpu"));
            EXPECT(result->first_mismatch == NULL, "%s differs", result->first_mismatch->name);
        }
        EXPECT_OK(context, berth_model_train_on_batch(model, &table.x, &table.y, &scores));
    }
    double loss = scores->values[0];
    berth_model_destroy(model);
    free_samples(&table);
    return loss;
}

/* The model has biases before BatchNormalization, whose gradients are nothing but rounding. */
static void every_backend_passes_and_training_goes_on_as_if_nothing_had_run(void **state) {
    for (const char *const *name = test_backends; *name != NULL; name++) {
        assert_true(last_loss(*state, *name, true) == last_loss(*state, *name, false));
    }
}

/* A driver whose ops of one name leave a result, or a change, a thousandth too large. */
static struct {
    const backend *real;
    const char *op_name;
    void *segment;
    buffer_span result;
} fault;

static berth_status note_segment(void *handle, const bound_operation *ops, size_t count,
                                 void **recorded, int64_t *dispatches, bt_error *error) {
    TRY(fault.real->create_segment(handle, ops, count, recorded, dispatches, error));
    if (fault.segment == NULL && strcmp(bt_operation_name(ops->op), fault.op_name) == 0) {
        fault.segment = *recorded;
        /* A wrong gradient that is fused away shows in the state, which begins as zeros. */
        int updated = ops->op->kind == OP_FUSED ? ops->op->input_count - 1 : 0;
        fault.result = ops->op->output_count > 0 ? ops->outputs[0] : ops->inputs[updated];
    }
    return BERTH_OK;
}

static berth_status submit_badly(void *handle, void *recorded, int repeats, bool timed,
                                 ticket number, bt_error *error) {
    if (recorded != fault.segment) {
        return fault.real->submit(handle, recorded, repeats, timed, number, error);
    }
    float *values = (float *)((char *)fault.result.buffer + fault.result.offset);
    size_t count = (size_t)fault.result.bytes / sizeof(float);
    float *before = test_memory(count, sizeof(float));
    if (strcmp(fault.op_name, "adam") == 0) {
        memcpy(before, values, count * sizeof(float));
    }
    berth_status status = fault.real->submit(handle, recorded, repeats, timed, number, error);
    for (size_t i = 0; i < count; i++) {
        values[i] += (values[i] - before[i]) / 1000;
    }
    free(before);
    return status;
}

static void a_planted_wrong_kernel_is_the_only_one_named(void **state) {
    berth_context *context = *state;
    const char *const cases[][2] = {
        {"conv2d+relu", "conv2d/conv2d+relu"},
        {"max_pool_grad+unary_grad", "max_pooling2d_1/max_pool_gradient+conv2d_1/relu_gradient"},
        {"matmul+adam", "dense_1/kernel_gradient+kernel_update"},
        {"adam", "dense_1/bias_update"}};
    assignment cpu;
    EXPECT_OK(context, bt_select_named(context, "cpu", &cpu));
    fault.real = cpu.device->backend;
    static backend faulty;
    faulty = *fault.real;
    faulty.create_segment = note_segment;
    faulty.submit = submit_badly;
    cpu.device->backend = &faulty;
    berth_model *model = create_workload(context, find_workload("cnn-small"));
    berth_model_set_device(model, "cpu");
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        fault.op_name = cases[c][0];
        fault.segment = NULL;
        const berth_verification *result = verify(context, model, NULL);
        EXPECT(result->first_mismatch != NULL, "a wrong %s passed", fault.op_name);
        assert_string_equal(result->first_mismatch->name, cases[c][1]);
        EXPECT_NEAR(result->first_mismatch->error, 1e-3, 1e-4);
        for (size_t i = 0; i < result->op_count; i++) {
            assert_true(result->ops[i]->matches || result->ops[i] == result->first_mismatch);
        }
    }
    berth_model_destroy(model);
}

/* Adam magnifies the rounding of a gradient's smallest elements, and Winograd's method leaves some
 * where a plain sum has exact zeros. */
static void an_update_that_magnifies_the_rounding_of_its_gradient_passes(void **state) {
    enum { BATCH = 8, PIXELS = 64, CHANNELS = 32 };
    berth_context *context = *state;
    context->settings.switches.kernels.method = CPU_METHOD_WINOGRAD;
    berth_model *model = berth_sequential(context, BERTH_SHAPE(8, 8, CHANNELS));
    berth_model_add(model, berth_conv2d(64, 3, BERTH_RELU));
    berth_model_add(model, berth_flatten());
    berth_model_add(model, berth_dense(1, BERTH_LINEAR));
    berth_model_compile(model, berth_adam(1e-3), berth_mean_squared_error(), NULL);
    berth_model_set_device(model, "cpu");
    static float one_hot[BATCH * PIXELS][CHANNELS];
    for (int pixel = 0; pixel < BATCH * PIXELS; pixel++) {
        one_hot[pixel][pixel * 7 % CHANNELS] = 1;
    }
    const float targets[BATCH] = {900, 100, 500, 700, 300, 800, 200, 600};
    berth_array x = {one_hot, BERTH_FLOAT32, BERTH_SHAPE(BATCH, 8, 8, CHANNELS)};
    berth_array y = {targets, BERTH_FLOAT32, BERTH_SHAPE(BATCH, 1)};
    const berth_verification *result =
        verify(context, model, &(berth_samples){sizeof(berth_samples), 1, &x, 1, &y});
    EXPECT(result->first_mismatch == NULL, "%s differs", result->first_mismatch->name);
    berth_model_destroy(model);
}

static void the_first_op_to_give_a_nan_is_named_with_its_source(void **state) {
    berth_model *model = berth_sequential(*state, BERTH_SHAPE(1));
    berth_model_add(model, berth_relu());
    berth_model_add(model, berth_rescaling(1e30, 0));
    berth_model_add(model, berth_relu());
    float value = 1e30F;
    berth_array x = {&value, BERTH_FLOAT32, BERTH_SHAPE(1)};
    berth_samples batch = {sizeof batch, 1, &x};
    const berth_verification *result = verify(*state, model, &batch);
    assert_true(result->first_mismatch == NULL && result->nan_input == NULL);
    assert_string_equal(result->first_nan->layer, "rescaling");
    value = NAN;
    result = verify(*state, model, &batch);
    assert_string_equal(result->first_nan->layer, "re_lu");
    assert_string_equal(result->nan_input, "x");
    berth_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(every_backend_passes_and_training_goes_on_as_if_nothing_had_run),
        CONTEXT_TEST(a_planted_wrong_kernel_is_the_only_one_named),
        CONTEXT_TEST(an_update_that_magnifies_the_rounding_of_its_gradient_passes),
        CONTEXT_TEST(the_first_op_to_give_a_nan_is_named_with_its_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
