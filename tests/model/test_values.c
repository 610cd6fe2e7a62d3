/* The types and masks of values, sublayers and operations. tests/keras has their arithmetic. */
#include "support/learner.h"
#include "support/support.h"

#define ARRAY(type, dtype, shape, ...) ((berth_array){(const type[]){__VA_ARGS__}, dtype, shape})

static berth_value *typed_input(berth_model *model, berth_shape shape, const char *dtype) {
    return berth_model_merge(model, berth_set_text(berth_input(shape), "dtype", dtype), NULL, 0);
}

static berth_config *whole(int32_t value) {
    return berth_operand(&ARRAY(int32_t, BERTH_INT32, BERTH_SCALAR, value));
}

#define LISTED(operation, option, count, ...) \
    berth_set_list(berth_operation(operation, NULL, NULL), option, (double[]){__VA_ARGS__}, count)

static void values_tell_their_types_and_masks(void **state) {
    berth_model *model = berth_functional(*state);
    berth_value *x = typed_input(model, BERTH_SHAPE(2, 2), "int64");
    berth_value *flat = berth_model_apply(model, berth_flatten(), x);
    berth_value *ids = berth_model_apply(model, berth_operation("add", NULL, whole(1)), flat);
    berth_value *halves = berth_model_apply(model, berth_operation("divide", NULL, whole(2)), ids);
    berth_value *words =
        berth_model_apply(model, berth_set_flag(berth_embedding(5, 2), "mask_zero", true), ids);
    berth_value *kept = berth_model_apply(model, berth_dense(4, BERTH_TANH), words);
    const berth_call *parts = berth_value_call(berth_model_apply(model, berth_split(2, -1), kept));
    EXPECT_OK(*state, berth_model_status(model));
    assert_true(berth_value_dtype(flat) == BERTH_INT32 && berth_value_dtype(ids) == BERTH_INT32);
    assert_true(berth_value_dtype(halves) == BERTH_FLOAT32);
    assert_true(berth_value_dtype(words) == BERTH_FLOAT32);
    assert_true(!berth_value_has_mask(ids) && berth_value_has_mask(kept));
    assert_true(parts->output_count == 2 && !berth_value_has_mask(parts->outputs[1]));
    assert_int_equal(berth_value_shape(parts->outputs[1]).dims[1], 2);
    berth_model_destroy(model);
}

static void expect_refusal(berth_context *context, const char *dtype, bool masks,
                           berth_config *layer, const char *complaint) {
    berth_model *model = berth_functional(context);
    berth_value *x = typed_input(model, BERTH_SHAPE(2, 2, 3), dtype);
    berth_model_apply(model, layer, masks ? berth_model_apply(model, berth_masking(0), x) : x);
    EXPECT_FAILURE(context, berth_model_status(model), BERTH_ERROR_ARGUMENT, complaint);
    berth_model_destroy(model);
}

static void what_would_differ_from_keras_is_refused(void **state) {
    berth_context *context = *state;
    berth_model *inner = berth_sequential(context, BERTH_SHAPE(2, 3));
    const berth_array by_sample = ARRAY(float, BERTH_FLOAT32, BERTH_SHAPE(2, 1, 1, 1), 1, 2);
    const struct {
        bool masks;
        berth_config *layer;
        const char *complaint;
    } cases[] = {
        {true, berth_softmax(-1), "Softmax cannot take an input with a mask"},
        {true, berth_random_flip("vertical"), "RandomFlip cannot take an input with a mask"},
        {true, berth_set_number(berth_batch_normalization(), "axis", 1), "only along its last"},
        {false, berth_time_distributed(berth_time_distributed(berth_nested(inner))),
         "is a whole model"},
        {false, berth_time_distributed(berth_add()), "is not a layer of one input"},
        {false, berth_time_distributed(berth_set_text(berth_relu(), "activity_regularizer", "l2")),
         "which Keras would ignore"},
        {false, berth_operation("add", NULL, berth_operand(&by_sample)), "would match the batch"},
        {false, berth_operation("add", NULL, NULL), "it takes 2 inputs, but got 1"},
        {false, berth_operation("kron", NULL, whole(2)), "there is no operation \"kron\""},
        {false, berth_operation("add", NULL, berth_operand(NULL)), "x2: an operand's array"},
        {false, berth_operation("add", berth_set_text(berth_scalar(0.5), "dtype", "int32"), NULL),
         "the values of x1 do not suit"},
        {false, berth_operation("sum", NULL, NULL), "with no axis it would mix the samples"},
        {false, berth_set_number(berth_operation("softmax", NULL, NULL), "axis", -4),
         "0 is the batch"},
        {false, berth_operation("stack", NULL, NULL), "axis 0 is not one of a result's 4"},
        {false, LISTED("reshape", "newshape", 2, -1, 6), "newshape would mix the samples"},
        {false, LISTED("reshape", "newshape", 2, 1, 12), "newshape would mix the samples"},
        {false, LISTED("transpose", "axes", 4, 1, 0, 2, 3), "with the batch's first"},
        {false, LISTED("tile", "repeats", 4, 2, 1, 1, 1), "repeats would copy the batch"},
        {false, LISTED("expand_dims", "axis", 2, 1, -5), "names an axis twice"},
        {false, LISTED("pad", "pad_width", 8, 1, 0, 0, 0, 0, 0, 0, 0), "zeros for the batch"},
        {false, berth_operation("matmul", NULL, berth_operand(&by_sample)),
         "would mix the samples"},
        {false, berth_set_number(berth_operation("take", NULL, whole(3)), "axis", 3),
         "index 3 is beyond"},
        {false, berth_set_text(berth_operation("einsum", NULL, NULL), "subscripts", "abcd->ba"),
         "would mix the samples"},
        {false, berth_get_item("0"), "[0] would mix the samples"},
        {false, berth_get_item("..., ::-1, :, :, :"), "would mix the samples"},
        {false, berth_get_item("None, ..."), "would mix the samples"},
        {false, berth_get_item(":, 2"), "the index 2 is beyond a size of 2"},
        {false, berth_get_item(":, x"), "is not a subscript"},
        {false, berth_split(2, -1), "a size of 3 cannot be split into 2 equal parts"},
        {false, berth_set_list(berth_split(1, 3), "indices_or_sections", (double[]){3}, 1),
         "part 2 of a size of 3 would be empty"},
    };
    berth_model_destroy(inner);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_refusal(context, "float32", cases[i].masks, cases[i].layer, cases[i].complaint);
    }
    expect_refusal(context, "uint8", false, berth_operation("subtract", NULL, whole(128)),
                   "wraps around at 256");
    berth_model *chain = berth_sequential(context, BERTH_SHAPE(2));
    EXPECT_FAILURE(context, berth_model_add(chain, berth_operation("add", NULL, whole(1))),
                   BERTH_ERROR_ARGUMENT, "needs a Functional model");
    berth_model_destroy(chain);
}

/* An input may hold other things beside ids, so those that are cut from it are not checked before.
 */
static void an_id_from_an_operation_gives_nan_if_it_is_out_of_range(void **state) {
    berth_context *context = *state;
    berth_model *model = berth_functional(context);
    berth_value *x = typed_input(model, BERTH_SHAPE(2), "int32");
    berth_layer *table = berth_model_new_layer(model, berth_embedding(3, 1));
    berth_value *ids[] = {berth_model_apply(model, berth_split(1, 1), x),
                          berth_model_apply(model, berth_operation("subtract", whole(3), NULL), x)};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        ids[i] = berth_layer_apply(table, &ids[i], 1, BERTH_CALL_AS_MODEL);
    }
    x = berth_model_merge(model, berth_concatenate(1), ids, 2);
    berth_model_set_outputs(model, &x, 1);
    berth_model_set_device(model, "cpu");
    float rows[4];
    EXPECT_OK(context,
              berth_model_predict(model, &ARRAY(int32_t, BERTH_INT32, BERTH_SHAPE(1, 2), 0, 3), 1,
                                  rows, sizeof rows));
    assert_true(isfinite(rows[0]) && !isfinite(rows[1]) && !isfinite(rows[2]) &&
                rows[3] == rows[0]);
    berth_model_destroy(model);
}

static void a_wrapper_has_the_weights_of_its_layer(void **state) {
    berth_context *context = *state;
    berth_model *model = berth_sequential(context, BERTH_SHAPE(2, 1));
    berth_config *inner = berth_set_text(berth_batch_normalization(), "beta_initializer", "ones");
    berth_model_add(model, berth_time_distributed(inner));
    berth_model_set_device(model, "cpu");
    berth_model_compile(model, berth_adam(0.1), berth_mean_squared_error(), NULL);
    berth_layer *layer = berth_model_layer(model, 0);
    assert_string_equal(berth_layer_weight_info(layer, 1).name, "layer/beta");
    assert_true(berth_layer_weight_count(layer) == 4 && berth_layer_weight_info(layer, 1).trained);
    const berth_array x = ARRAY(float, BERTH_FLOAT32, BERTH_SHAPE(1, 2, 1), 0, 0);
    berth_layer_set_trainable(layer, false);
    const berth_config *wrapped = berth_config_find(berth_layer_config(layer), "layer")->config;
    assert_true(berth_config_find(wrapped, "trainable")->number == 0);
    const berth_scores *scores = NULL;
    EXPECT_OK(context, berth_model_train_on_batch(model, &x, &x, &scores));
    EXPECT_NEAR(scores->values[0], 1, 0);
    berth_model_destroy(model);
}

enum { ROWS = 6, STEPS = 3, WIDTH = 2 };

static berth_model *fit_steps(berth_context *context, bool masks, const char *device_name,
                              int64_t micro_batch_size) {
    float values[ROWS * STEPS * WIDTH];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = i / WIDTH % 4 == 1 ? 0 : random_between(&seed, -1, 1);
    }
    berth_model *model = berth_sequential(context, BERTH_SHAPE(STEPS, WIDTH));
    berth_model_add(model, masks ? berth_masking(0) : berth_time_distributed(berth_dropout(0.5)));
    berth_model_add(model, berth_dense(WIDTH, BERTH_TANH));
    if (masks) {
        berth_model_add(model, berth_set_flag(berth_batch_normalization(), "synchronized", true));
    }
    berth_model_set_device(model, device_name);
    berth_model_compile(model, berth_config_from_class("sgd"), berth_mean_squared_error(),
                        berth_mean_absolute_error());
    const berth_array x = {values, BERTH_FLOAT32, BERTH_SHAPE(ROWS, STEPS, WIDTH)};
    berth_dataset *data = NULL;
    berth_fit_options options = berth_fit_defaults();
    options.epochs = 3;
    options.micro_batch_size = micro_batch_size;
    EXPECT_OK(context, berth_dataset_create(context, NULL, &x, &x, &data));
    EXPECT_OK(context, berth_model_fit(model, data, &options));
    berth_dataset_destroy(data);
    return model;
}

static void expect_alike(berth_model *model, berth_model *expected) {
    EXPECT_NEAR(weights_apart(model, expected), 0, 1e-5);
    EXPECT_NEAR(scores_apart(model, expected), 0, 1e-5);
    berth_model_destroy(model);
    berth_model_destroy(expected);
}

static void devices_that_share_a_batch_count_its_places_together(void **state) {
    expect_alike(fit_steps(*state, true, "cpu@1+reference@2", 0),
                 fit_steps(*state, true, "cpu", 0));
}

static void steps_draw_alike_however_the_batch_is_cut(void **state) {
    expect_alike(fit_steps(*state, false, "cpu", 2), fit_steps(*state, false, "cpu", 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(values_tell_their_types_and_masks),
        CONTEXT_TEST(what_would_differ_from_keras_is_refused),
        CONTEXT_TEST(an_id_from_an_operation_gives_nan_if_it_is_out_of_range),
        CONTEXT_TEST(a_wrapper_has_the_weights_of_its_layer),
        CONTEXT_TEST(devices_that_share_a_batch_count_its_places_together),
        CONTEXT_TEST(steps_draw_alike_however_the_batch_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
