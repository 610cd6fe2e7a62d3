/* The names and keys of a model's inputs and outputs. */
#include "support/support.h"

static berth_model *make_model(berth_context *context) {
    berth_model *model = berth_functional(context);
    berth_value *x[] = {berth_model_input(model, "b", BERTH_SHAPE(1)),
                        berth_model_input(model, "a", BERTH_SHAPE(1))};
    berth_value *y[] = {berth_model_merge(model, berth_add(), x, 2),
                        berth_model_merge(model, berth_subtract(), x, 2)};
    EXPECT_OK(context, berth_model_set_outputs(model, y, 2));
    return model;
}

static const char *const keys[] = {"a", "b"};

static void a_name_is_the_key_or_else_the_layers(void **state) {
    berth_context *context = *state;
    berth_model *model = make_model(context);
    assert_false(berth_model_has_input_keys(model));
    assert_int_equal(berth_model_find_input(model, "a"), 1);
    assert_string_equal(berth_model_output_name(model, 1), "subtract");

    EXPECT_OK(context, berth_model_set_input_keys(model, keys, 2));
    assert_true(berth_model_has_input_keys(model));
    assert_false(berth_model_has_output_keys(model));
    assert_int_equal(berth_model_find_input(model, "a"), 0);
    EXPECT_OK(context, berth_model_set_output_keys(model, keys, 2));
    assert_int_equal(berth_model_find_output(model, "b"), 1);
    assert_true(berth_model_find_output(model, "subtract") == -1);
    assert_true(berth_model_find_input(model, NULL) == -1);
    berth_model_destroy(model);
}

static void what_is_not_there_has_no_name_and_no_valid_shape(void **state) {
    berth_model *model = make_model(*state);
    assert_null(berth_model_input_name(model, 2));
    assert_null(berth_model_output_name(NULL, 0));
    assert_true(berth_shape_count(berth_model_input_shape(model, 2)) == -1);
    assert_true(berth_shape_count(berth_model_output_shape(model, 2)) == -1);
    assert_true(berth_shape_count(berth_value_shape(NULL)) == -1);
    berth_model_destroy(model);
}

static void mistakes_in_keys_are_named_and_final(void **state) {
    berth_context *context = *state;
    static const struct {
        const char *keys[2];
        size_t count;
        const char *complaint;
    } cases[] = {
        {{"b", "a"}, 2, "sorted order"},
        {{"a", "a"}, 2, "none twice"},
        {{"a", NULL}, 2, "input 2 is NULL"},
        {{"a"}, 1, "has 2 inputs"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        berth_model *model = make_model(context);
        berth_model_set_input_keys(model, cases[i].keys, cases[i].count);
        berth_model_set_output_keys(model, keys, 2);
        EXPECT_FAILURE(context, berth_model_status(model), BERTH_ERROR_ARGUMENT,
                       cases[i].complaint);
        berth_model_destroy(model);
    }
    berth_model *model = make_model(context);
    berth_model_compile(model, NULL, berth_mean_squared_error(), NULL);
    EXPECT_FAILURE(context, berth_model_set_output_keys(model, keys, 2), BERTH_ERROR_ARGUMENT,
                   "before it is compiled");
    EXPECT_OK(context, berth_model_status(model));
    berth_model_destroy(model);
}

static void an_extracted_part_keeps_the_keys_of_its_inputs(void **state) {
    berth_context *context = *state;
    berth_model *model = make_model(context);
    berth_model_set_input_keys(model, keys, 2);
    berth_model_set_output_keys(model, keys, 2);
    berth_model *part = NULL;
    EXPECT_OK(context, berth_model_extract(model, (const char *[]){"subtract"}, 1, &part));
    assert_int_equal(berth_model_find_input(part, "a"), 0);
    assert_string_equal(berth_model_output_name(part, 0), "subtract");
    berth_model_destroy(part);
    berth_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_name_is_the_key_or_else_the_layers),
        CONTEXT_TEST(what_is_not_there_has_no_name_and_no_valid_shape),
        CONTEXT_TEST(mistakes_in_keys_are_named_and_final),
        CONTEXT_TEST(an_extracted_part_keeps_the_keys_of_its_inputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
