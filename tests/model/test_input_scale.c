/* The scales of a model's inputs. */
#include "support/support.h"

static const float eight = 8;
static const berth_array eights[] = {{&eight, BERTH_FLOAT32, {2, {1, 1}}},
                                     {&eight, BERTH_FLOAT32, {2, {1, 1}}}};

static void expect_pair(berth_model *model, float first, float second) {
    float outputs[2];
    const berth_samples samples = {sizeof samples, 2, .inputs = eights};
    EXPECT_OK(berth_model_context(model),
              berth_model_predict_on_samples(model, &samples, 1,
                                             &(berth_predictions){outputs, sizeof outputs}, 1));
    EXPECT_CLOSE(outputs, ((const float[]){first, second}), 2, 0);
}

static void each_input_has_its_own_scale(void **state) {
    berth_model *model = berth_functional(*state);
    berth_value *parts[2];
    parts[0] = berth_model_input(model, NULL, BERTH_SHAPE(1));
    parts[1] = berth_model_input(model, NULL, BERTH_SHAPE(1));
    berth_value *joined = berth_model_merge(model, berth_concatenate(-1), parts, 2);
    berth_model_set_outputs(model, &joined, 1);
    berth_model_set_input_scale(model, 0, 0.5);
    expect_pair(model, 4, 8);
    berth_model_set_input_scale(model, BERTH_EVERY_INPUT, 2);
    expect_pair(model, 16, 16);
    EXPECT_FAILURE(*state, berth_model_set_input_scale(model, 2, 3), BERTH_ERROR_ARGUMENT,
                   "no input 2");
    berth_model_set_input_scale(model, 1, 3);
    expect_pair(model, 16, 24);
    berth_model_destroy(model);
}

static void ids_cannot_be_given_a_scale(void **state) {
    berth_model *model = berth_sequential(*state, BERTH_SHAPE(1));
    berth_model_add(model, berth_embedding(3, 1));
    EXPECT_FAILURE(*state, berth_model_set_input_scale(model, 0, 0.5), BERTH_ERROR_ARGUMENT, "ids");
    berth_model_destroy(model);
}

static void a_nested_scale_is_refused_until_the_outer_model_has_its_own(void **state) {
    berth_model *model = berth_sequential(*state, BERTH_SHAPE(1));
    berth_model_add(model, berth_relu());
    berth_model_set_input_scale(model, 0, 0.5);
    float output = 0;
    for (int depth = 0; depth < 2; depth++) {
        berth_model *outer = berth_sequential(*state, BERTH_SHAPE(1));
        berth_model_add(outer, berth_nested(model));
        berth_model_destroy(model);
        model = outer;
        EXPECT_FAILURE(*state, berth_model_predict(model, eights, 1, &output, sizeof output),
                       BERTH_ERROR_ARGUMENT, "sequential has an input scale");
    }
    berth_model_set_input_scale(model, 0, 0.5);
    EXPECT_OK(*state, berth_model_predict(model, eights, 1, &output, sizeof output));
    EXPECT_NEAR(output, 4, 0);
    berth_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(each_input_has_its_own_scale),
        CONTEXT_TEST(ids_cannot_be_given_a_scale),
        CONTEXT_TEST(a_nested_scale_is_refused_until_the_outer_model_has_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
