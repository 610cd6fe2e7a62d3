/* Making a model out of part of another. */
#include "support/support.h"

static const berth_array one = {(const float[]){1}, BERTH_FLOAT32, {2, {1, 1}}};

/* y = factor * x, for one number. */
static berth_config *times(const char *name, double factor) {
    berth_config *layer = berth_set_flag(berth_dense(1, BERTH_LINEAR), "use_bias", false);
    berth_set_config(layer, "kernel_initializer", berth_constant(factor));
    return berth_set_text(layer, "name", name);
}

static float predict(berth_model *model) {
    float output = NAN;
    EXPECT_OK(berth_model_context(model),
              berth_model_predict(model, &one, 1, &output, sizeof output));
    return output;
}

static bool is_trained(const berth_model *model, const char *path) {
    return berth_layer_weight_info(berth_model_find_layer(model, path), 0).trained;
}

/* "base", which is frozen apart from its second layer, and then "head". */
static berth_model *make_chain(berth_context *context) {
    berth_model *base = berth_sequential(context, BERTH_SHAPE(1));
    berth_model_add(base, times("a", 2));
    berth_model_add(base, times("b", 1));
    berth_model *model = berth_sequential(context, BERTH_SHAPE(1));
    berth_model_add(model, berth_set_text(berth_nested(base), "name", "base"));
    berth_model_add(model, times("head", 5));
    berth_layer_set_trainable(berth_model_layer(model, 0), false);
    berth_layer_set_trainable(berth_model_layer(base, 1), true);
    berth_layer_set_weight(berth_model_layer(base, 1), 0, &(float){3}, sizeof(float));
    berth_model_destroy(base);
    return model;
}

static void a_part_takes_a_new_head_and_trains_apart_from_its_source(void **state) {
    berth_model *model = make_chain(*state);
    berth_model *part = NULL;
    EXPECT_OK(*state, berth_model_extract(model, (const char *[]){"base"}, 1, &part));
    EXPECT_NEAR(predict(part), 6, 0);
    assert_false(is_trained(part, "base/a"));
    assert_true(is_trained(part, "base/b"));
    berth_model_add(part, berth_set_flag(times("head", 1), "trainable", false));
    berth_model_compile(part, berth_sgd(0.25), berth_mean_absolute_error(), NULL);
    EXPECT_OK(*state, berth_model_train_on_batch(part, &one, &one, NULL));
    EXPECT_NEAR(predict(model), 30, 0);
    berth_model_destroy(model);
    EXPECT_NEAR(predict(part), 2 * (3 - 0.25 * 2), 0);
    berth_model_destroy(part);
}

static void taps_keep_sharing_and_scales_and_drop_what_they_do_not_need(void **state) {
    berth_model *model = berth_functional(*state);
    berth_value *sides[2];
    sides[0] = berth_model_input(model, "facts", BERTH_SHAPE(1));
    berth_value *x = berth_model_input(model, "x", BERTH_SHAPE(1));
    berth_layer *shared = berth_model_new_layer(model, times("shared", 2));
    x = berth_layer_apply(shared, &x, 1, BERTH_CALL_AS_MODEL);
    x = berth_layer_apply(shared, &x, 1, BERTH_CALL_INFERENCE);
    sides[1] = berth_model_apply(model, times("late", 3), x);
    x = berth_model_merge(model, berth_add(), sides, 2);
    berth_model_set_outputs(model, &x, 1);
    berth_model_set_input_scale(model, 1, 10);

    berth_model *part = NULL;
    EXPECT_OK(*state, berth_model_extract(model, (const char *[]){"late", "shared"}, 2, &part));
    berth_model_destroy(model);
    assert_int_equal(berth_model_layer_count(part), 3);
    assert_int_equal(berth_model_weight_count(part), 2);
    assert_int_equal(berth_layer_call(berth_model_find_layer(part, "shared"), 1)->mode,
                     BERTH_CALL_INFERENCE);
    float outputs[2];
    const berth_predictions room[] = {{&outputs[0], sizeof(float)}, {&outputs[1], sizeof(float)}};
    const berth_samples samples = {sizeof samples, 1, .inputs = &one};
    EXPECT_OK(*state, berth_model_predict_on_samples(part, &samples, 1, room, 2));
    EXPECT_CLOSE(outputs, ((const float[]){120, 20}), 2, 0);
    berth_model_destroy(part);
}

static void bad_names_are_refused_and_leave_the_source_alone(void **state) {
    berth_model *model = make_chain(*state);
    berth_model *part = model;
    EXPECT_FAILURE(*state, berth_model_extract(model, (const char *[]){"top"}, 1, &part),
                   BERTH_ERROR_ARGUMENT, "no such layer; the model has base, head");
    assert_null(part);
    EXPECT_FAILURE(*state, berth_model_extract(model, (const char *[]){"base/a"}, 1, &part),
                   BERTH_ERROR_ARGUMENT, "inside a nested model");
    EXPECT_FAILURE(*state, berth_model_extract(model, NULL, 0, &part), BERTH_ERROR_ARGUMENT,
                   "at least one");
    EXPECT_NEAR(predict(model), 30, 0);
    berth_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_part_takes_a_new_head_and_trains_apart_from_its_source),
        CONTEXT_TEST(taps_keep_sharing_and_scales_and_drop_what_they_do_not_need),
        CONTEXT_TEST(bad_names_are_refused_and_leave_the_source_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
