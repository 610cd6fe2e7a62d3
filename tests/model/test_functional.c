/* Functional models: their order, sharing, nesting, freezing, and several inputs and outputs. */
#include "model/trainer/trainer.h"
#include "support/support.h"

#define FLOATS(shape, ...) ((berth_array){(const float[]){__VA_ARGS__}, BERTH_FLOAT32, shape})

/* y = factor * x, for one number. */
static berth_config *times(const char *name, double factor) {
    berth_config *layer = berth_set_flag(berth_dense(1, BERTH_LINEAR), "use_bias", false);
    berth_set_config(layer, "kernel_initializer", berth_constant(factor));
    return berth_set_text(layer, "name", name);
}

static float factor_of(berth_context *context, const berth_model *model, const char *path) {
    berth_variable *kernel = NULL;
    float value = NAN;
    EXPECT_OK(context, berth_layer_weight(berth_model_find_layer(model, path), 0, &kernel));
    EXPECT_OK(context, berth_variable_read(kernel, &value, sizeof value));
    return value;
}

static void step_toward_zero(berth_context *context, berth_model *model) {
    EXPECT_OK(context, berth_model_train_on_batch(model, &FLOATS(BERTH_SHAPE(1), 1),
                                                  &FLOATS(BERTH_SHAPE(1), 0), NULL));
}

static bool ran(berth_context *context, const char *op_name, const char *device_name) {
    berth_ledger *book = NULL;
    EXPECT_OK(context, berth_ledger_create(context, &book));
    bool found = false;
    for (size_t i = 0; i < book->op_count; i++) {
        found |= strcmp(book->ops[i]->name, op_name) == 0 &&
                 strcmp(book->ops[i]->device, device_name) == 0;
    }
    berth_ledger_destroy(book);
    return found;
}

static void layers_are_listed_by_depth_and_dead_ends_are_dropped(void **state) {
    berth_model *model = berth_functional(*state);
    berth_value *x = berth_model_input(model, "x", BERTH_SHAPE(1));
    berth_value *sides[2];
    sides[1] = berth_model_apply(model, times("short", 1), x);
    berth_model_apply(model, times("dead", 1), x);
    sides[0] =
        berth_model_apply(model, times("long", 1), berth_model_apply(model, times("first", 1), x));
    berth_value *y = berth_model_merge(model, berth_add(), sides, 2);
    EXPECT_OK(*state, berth_model_set_outputs(model, &y, 1));
    const char *const expected[] = {"x", "first", "long", "short", "add"};
    assert_int_equal(berth_model_layer_count(model), COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_string_equal(berth_layer_name(berth_model_layer(model, i)), expected[i]);
    }
    assert_int_equal(berth_model_weight_count(model), 3);
    berth_model_destroy(model);
}

static void a_shared_layer_gets_the_gradients_of_all_its_calls(void **state) {
    berth_model *model = berth_functional(*state);
    berth_layer *shared = berth_model_new_layer(model, times("shared", 2));
    berth_value *x = berth_model_input(model, NULL, BERTH_SHAPE(1));
    x = berth_layer_apply(shared, &x, 1, BERTH_CALL_AS_MODEL);
    x = berth_layer_apply(shared, &x, 1, BERTH_CALL_AS_MODEL);
    berth_model_set_outputs(model, &x, 1);
    berth_model_compile(model, berth_sgd(0.01), berth_mean_squared_error(), NULL);
    step_toward_zero(*state, model);
    /* The loss is w^4. */
    EXPECT_NEAR(factor_of(*state, model, "shared"), 2 - 0.01 * 4 * 8, 1e-6);
    berth_model_destroy(model);
}

static berth_model *make_base(berth_context *context) {
    berth_model *base = berth_model_from_config(
        context, berth_set_text(berth_config_from_class("Sequential"), "name", "base"));
    berth_model_add(base, berth_input(BERTH_SHAPE(1)));
    berth_model_add(base, times("inner", 2));
    return base;
}

static void a_frozen_base_costs_no_gradient_and_trains_once_it_is_thawed(void **state) {
    berth_context *context = *state;
    berth_model *base = make_base(context);
    berth_model *model = berth_sequential(context, BERTH_SHAPE(1));
    berth_model_add(model, berth_set_flag(berth_nested(base), "trainable", false));
    berth_model_add(model, times("head", 1));
    berth_model_compile(model, berth_sgd(0.1), berth_mean_squared_error(), NULL);
    berth_model_set_device(model, "cpu");
    berth_model_pin(model, "base", "reference");
    step_toward_zero(context, model);
    assert_true(factor_of(context, model, "base/inner") == 2);
    assert_true(ran(context, "base/inner/matmul", "reference"));
    assert_true(ran(context, "head/kernel_gradient+kernel_update", "cpu"));
    assert_false(ran(context, "head/matmul_gradient", "cpu"));

    EXPECT_OK(context, berth_layer_set_trainable(berth_model_find_layer(base, "inner"), true));
    step_toward_zero(context, model);
    assert_true(ran(context, "head/matmul_gradient", "cpu"));
    berth_model_destroy(model);
    float output = 0;
    EXPECT_OK(context,
              berth_model_predict(base, &FLOATS(BERTH_SHAPE(1), 1), 1, &output, sizeof output));
    EXPECT_NEAR(output, 2 - 0.1 * 2 * 2 * 0.2 * 0.2, 1e-6);
    berth_model_destroy(base);
}

static void one_normalization_can_be_called_in_both_modes(void **state) {
    berth_model *model = berth_functional(*state);
    berth_layer *norm = berth_model_new_layer(model, berth_batch_normalization());
    berth_value *x = berth_model_input(model, NULL, BERTH_SHAPE(1));
    x = berth_layer_apply(norm, &x, 1, BERTH_CALL_INFERENCE);
    x = berth_layer_apply(norm, &x, 1, BERTH_CALL_AS_MODEL);
    berth_model_set_outputs(model, &x, 1);
    berth_model_compile(model, berth_sgd(0), berth_mean_squared_error(), NULL);
    step_toward_zero(*state, model);
    berth_variable *moving_mean = NULL;
    float value = 0;
    EXPECT_OK(*state, berth_layer_weight(norm, 2, &moving_mean));
    EXPECT_OK(*state, berth_variable_read(moving_mean, &value, sizeof value));
    EXPECT_NEAR(value, 0.01 / sqrt(1.001), 1e-8);
    berth_model_destroy(model);
}

static berth_model *make_two_heads(berth_context *context) {
    berth_model *model = berth_functional(context);
    berth_value *ends[2];
    ends[0] =
        berth_model_apply(model, times("a", 2), berth_model_input(model, NULL, BERTH_SHAPE(1)));
    ends[1] =
        berth_model_apply(model, times("b", 3), berth_model_input(model, NULL, BERTH_SHAPE(1)));
    berth_model_set_outputs(model, ends, 2);
    return model;
}

static void an_output_without_a_loss_needs_no_targets_and_is_not_decayed(void **state) {
    berth_context *context = *state;
    berth_model *model = make_two_heads(context);
    berth_model_compile(model, berth_set_number(berth_sgd(0.5), "weight_decay", 0.5), NULL, NULL);
    berth_model_set_loss(model, 1, berth_mean_absolute_error(), 10);
    berth_model_add_metric(model, 1, berth_config_from_class("mse"));
    const berth_array x[] = {FLOATS(BERTH_SHAPE(1), 1), FLOATS(BERTH_SHAPE(1), 2)};
    berth_samples batch = {sizeof batch, 2, x, 2, x, 0, NULL};
    const berth_scores *scores = NULL;
    EXPECT_FAILURE(context, berth_model_train_on_samples(model, &batch, &scores), BERTH_ERROR_DATA,
                   "the model scores 1 output, but the data has targets for 2");
    batch.target_count = 1;
    EXPECT_OK(context, berth_model_train_on_samples(model, &batch, &scores));
    assert_int_equal(berth_scores_find(scores, "b_mse"), 1);
    assert_true(scores->values[0] == 50 && scores->values[1] == 25);
    float outputs[2];
    const berth_predictions room[] = {{&outputs[0], sizeof(float)}, {&outputs[1], sizeof(float)}};
    const berth_samples samples = {sizeof samples, 2, .inputs = x};
    EXPECT_OK(context, berth_model_predict_on_samples(model, &samples, 1, room, 2));
    EXPECT_CLOSE(outputs, ((const float[]){2, 2 * (3 * 0.75F - 10)}), 2, 1e-6);
    EXPECT_FAILURE(context, berth_model_predict(model, x, 1, outputs, sizeof(float)),
                   BERTH_ERROR_DATA, "the model has 2 inputs, but the data has 1");
    berth_model_destroy(model);
}

static void more_scores_than_one_wait_reads_all_come_back(void **state) {
    berth_model *model = make_base(*state);
    berth_model_compile(model, berth_sgd(0), berth_mean_squared_error(), NULL);
    for (int i = 1; i <= 2 * MAX_READ_TOGETHER; i++) {
        berth_model_add_weighted_metric(model, 0, berth_huber(1.0 / i));
    }
    const berth_scores *scores = NULL;
    EXPECT_OK(*state, berth_model_train_on_batch(model, &FLOATS(BERTH_SHAPE(1), 1),
                                                 &FLOATS(BERTH_SHAPE(1), 0), &scores));
    assert_string_equal(scores->names[2], "weighted_huber");
    assert_string_equal(scores->names[3], "weighted_huber_1");
    for (int i = 1; i <= 2 * MAX_READ_TOGETHER; i++) {
        EXPECT_NEAR(scores->values[i], (2 - 0.5 / i) / i, 1e-6);
    }
    berth_model_destroy(model);
}

static void ids_are_checked_through_reshapes_and_nesting_and_are_never_scaled(void **state) {
    berth_context *context = *state;
    berth_model *inner = berth_sequential(context, BERTH_SHAPE(2));
    berth_model_add(inner, berth_embedding(3, 1));
    berth_layer_set_weight(berth_model_layer(inner, 0), 0, (const float[]){5, 6, 7},
                           3 * sizeof(float));
    berth_model *model = berth_sequential(context, BERTH_SHAPE(1, 2));
    berth_model_add(model, berth_flatten());
    berth_model_add(model, berth_nested(inner));
    berth_model_destroy(inner);
    berth_model_set_input_scale(model, BERTH_EVERY_INPUT, 0.5);
    float outputs[2];
    EXPECT_OK(context, berth_model_predict(model, &FLOATS(BERTH_SHAPE(1, 2), 2, 1), 1, outputs,
                                           sizeof outputs));
    EXPECT_CLOSE(outputs, ((const float[]){7, 6}), 2, 0);
    EXPECT_FAILURE(
        context,
        berth_model_predict(model, &FLOATS(BERTH_SHAPE(1, 2), 0, 3), 1, outputs, sizeof outputs),
        BERTH_ERROR_DATA, "sample 0 of x has the id 3, but the model has 3 embeddings");
    berth_model_destroy(model);
}

static void expect_mistake(berth_model *model, const char *text) {
    EXPECT_FAILURE(model->context, bt_model_check(model, STEP_PREDICT), BERTH_ERROR_ARGUMENT, text);
    berth_model_destroy(model);
}

static void mistakes_in_connecting_layers_are_named(void **state) {
    berth_context *context = *state;
    berth_model *model = berth_functional(context);
    berth_model_input(model, NULL, BERTH_SHAPE(1));
    expect_mistake(model, "call berth_model_set_outputs()");

    model = berth_functional(context);
    berth_layer *shared = berth_model_new_layer(model, times("shared", 1));
    for (int64_t width = 2; width <= 3; width++) {
        berth_value *x = berth_model_input(model, NULL, BERTH_SHAPE(width));
        berth_layer_apply(shared, &x, 1, BERTH_CALL_AS_MODEL);
    }
    expect_mistake(model, "shared: its kernel is 2x1, from its first input, but an input of 3");

    berth_model *other = make_two_heads(context);
    model = berth_functional(context);
    berth_model_apply(model, berth_flatten(), berth_model_output_value(other, 0));
    expect_mistake(model, "flatten: its input 1 is NULL or belongs to another model");

    model = berth_sequential(context, BERTH_SHAPE(1));
    berth_model_add(model, berth_nested(other));
    expect_mistake(model, "functional: it takes 2 inputs, but got 1");
    berth_model_destroy(other);

    other = make_base(context);
    model = berth_sequential(context, BERTH_SHAPE(1));
    berth_model_add(model, berth_nested(other));
    berth_model_add(model, berth_set_text(berth_nested(other), "name", "again"));
    expect_mistake(model, "again: a model can be nested only once");
    EXPECT_FAILURE(context, berth_model_add(other, berth_nested(other)), BERTH_ERROR_ARGUMENT,
                   "cannot change once the model is compiled, is nested");
    berth_model_destroy(other);
}

/* Each level calls the one below twice, so that a few lines describe billions of calls. */
static void nesting_that_multiplies_calls_is_refused(void **state) {
    berth_model *model = berth_sequential(*state, BERTH_SHAPE(1));
    while (berth_model_status(model) == BERTH_OK) {
        berth_model *outer = berth_functional(*state);
        berth_layer *layer = berth_model_new_layer(outer, berth_nested(model));
        berth_model_destroy(model);
        berth_value *x = berth_model_input(outer, NULL, BERTH_SHAPE(1));
        x = berth_layer_apply(layer, &x, 1, BERTH_CALL_AS_MODEL);
        x = berth_layer_apply(layer, &x, 1, BERTH_CALL_AS_MODEL);
        berth_model_set_outputs(outer, &x, 1);
        model = outer;
    }
    EXPECT_FAILURE(*state, berth_model_status(model), BERTH_ERROR_UNSUPPORTED,
                   "more than 100000 calls");
    berth_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(layers_are_listed_by_depth_and_dead_ends_are_dropped),
        CONTEXT_TEST(a_shared_layer_gets_the_gradients_of_all_its_calls),
        CONTEXT_TEST(a_frozen_base_costs_no_gradient_and_trains_once_it_is_thawed),
        CONTEXT_TEST(one_normalization_can_be_called_in_both_modes),
        CONTEXT_TEST(an_output_without_a_loss_needs_no_targets_and_is_not_decayed),
        CONTEXT_TEST(more_scores_than_one_wait_reads_all_come_back),
        CONTEXT_TEST(ids_are_checked_through_reshapes_and_nesting_and_are_never_scaled),
        CONTEXT_TEST(mistakes_in_connecting_layers_are_named),
        CONTEXT_TEST(nesting_that_multiplies_calls_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
