/* What no comparison with Keras shows of the recurrent layers: first values, dropout, states
 * between batches, and masks in a model that is built from C. */
#include "support/support.h"

enum { ROWS = 4, STEPS = 6, FEATURES = 2, UNITS = 3, OUTPUTS = ROWS * UNITS };

static float values[ROWS * STEPS * FEATURES];

static berth_config *with(berth_config *layer, const char *flag) {
    return berth_set_flag(layer, flag, true);
}

static berth_model *make_model(berth_context *context, berth_config *first, berth_config *second) {
    berth_model *model = berth_sequential(context, BERTH_SHAPE(BERTH_OPEN_SIZE, FEATURES));
    berth_model_add(model, first);
    if (second != NULL) {
        berth_model_add(model, second);
    }
    berth_model_set_device(model, "cpu");
    berth_model_set_seed(model, 1);
    return model;
}

/* Predicts from some of the steps of each sample. */
static berth_status predict(berth_model *model, int64_t first, int64_t steps, float *outputs) {
    float part[COUNT_OF(values)];
    for (int64_t row = 0; row < ROWS; row++) {
        memcpy(part + row * steps * FEATURES, values + (row * STEPS + first) * FEATURES,
               (size_t)steps * FEATURES * sizeof *part);
    }
    const berth_array x = {part, BERTH_FLOAT32, BERTH_SHAPE(ROWS, steps, FEATURES)};
    return berth_model_predict(model, &x, ROWS, outputs, OUTPUTS * sizeof *outputs);
}

static berth_status fit(berth_model *model, int64_t batch_size, int64_t micro_batch_size) {
    berth_context *context = berth_model_context(model);
    const berth_array x = {values, BERTH_FLOAT32, BERTH_SHAPE(ROWS, STEPS, FEATURES)};
    const berth_array y = {values, BERTH_FLOAT32, BERTH_SHAPE(ROWS, UNITS)};
    berth_dataset *data = NULL;
    EXPECT_OK(context, berth_dataset_create(context, NULL, &x, &y, &data));
    berth_model_compile(model, berth_adam(0.05), berth_mean_squared_error(), NULL);
    berth_fit_options options = berth_fit_defaults();
    options.epochs = 3;
    options.shuffle = false;
    options.batch_size = batch_size;
    options.micro_batch_size = micro_batch_size;
    berth_status status = berth_model_fit(model, data, &options);
    berth_dataset_destroy(data);
    return status;
}

static void only_the_forget_gates_bias_starts_at_one(void **state) {
    berth_model *model = make_model(*state, berth_lstm(UNITS), NULL);
    berth_variable *bias = NULL;
    float found[4 * UNITS];
    EXPECT_OK(*state, berth_model_weight(model, 2, &bias));
    EXPECT_OK(*state, berth_variable_read(bias, found, sizeof found));
    assert_memory_equal(found, ((float[4 *UNITS]){[UNITS] = 1, 1, 1}), sizeof found);
    berth_model_destroy(model);
}

static berth_config *stateful_lstm(void) {
    return berth_set_number(with(berth_lstm(UNITS), "stateful"), "state_batch_size", ROWS);
}

static void a_stateful_layer_goes_on_until_it_is_reset(void **state) {
    berth_model *model = make_model(*state, stateful_lstm(), NULL);
    assert_int_equal(berth_model_state_batch_size(model), ROWS);
    assert_int_equal(berth_model_weight_count(model), 3);
    float whole[OUTPUTS];
    float in_parts[OUTPUTS];
    EXPECT_OK(*state, predict(model, 0, STEPS, whole));
    EXPECT_OK(*state, berth_model_reset_states(model));
    EXPECT_OK(*state, predict(model, 0, 2, in_parts));
    const berth_summary *summary = NULL;
    EXPECT_OK(*state, berth_model_summary(model, 32, &summary));
    EXPECT_OK(*state, predict(model, 2, STEPS - 2, in_parts));
    EXPECT_CLOSE(in_parts, whole, OUTPUTS, 1e-6);
    EXPECT_FAILURE(*state, fit(model, 2, 0), BERTH_ERROR_ARGUMENT,
                   "is stateful, and takes only whole batches of 4");
    EXPECT_OK(*state, fit(model, ROWS, 1));
    assert_int_equal(berth_model_history(model)->micro_batch_size, ROWS);
    berth_model_destroy(model);
}

static void mistakes_are_named(void **state) {
    berth_config *const layers[] = {
        with(berth_gru(UNITS), "stateful"), berth_bidirectional(berth_dense(1, BERTH_LINEAR)),
        berth_set_config(berth_bidirectional(berth_gru(1)), "backward_layer", berth_gru(1))};
    const char *const messages[] = {"set state_batch_size", "a SimpleRNN, but got Dense",
                                    "must go_backwards"};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        berth_model *model = make_model(*state, layers[i], NULL);
        EXPECT_FAILURE(*state, berth_model_status(model), BERTH_ERROR_ARGUMENT, messages[i]);
        berth_model_destroy(model);
    }
}

static void padding_changes_nothing_after_two_layers(void **state) {
    berth_model *model = make_model(*state, berth_masking(0),
                                    berth_bidirectional(with(berth_gru(2), "return_sequences")));
    berth_model_add(model, berth_time_distributed(berth_dense(2, BERTH_SIGMOID)));
    berth_model_add(model, with(berth_lstm(2), "return_sequences"));
    berth_model_add(model, berth_simple_rnn(UNITS));
    for (int64_t row = 0; row < ROWS; row++) {
        memset(values + (row * STEPS + STEPS - 2) * FEATURES, 0, sizeof *values * 2 * FEATURES);
    }
    float padded[OUTPUTS];
    float bare[OUTPUTS];
    EXPECT_OK(*state, predict(model, 0, STEPS, padded));
    EXPECT_OK(*state, predict(model, 0, STEPS - 2, bare));
    EXPECT_CLOSE(padded, bare, OUTPUTS, 1e-6);
    berth_model_destroy(model);
}

static void train_with_dropout(berth_context *context, const double rates[2], int64_t part,
                               float *outputs) {
    berth_config *layer = berth_set_number(berth_lstm(UNITS), "dropout", rates[0]);
    berth_model *model =
        make_model(context, berth_set_number(layer, "recurrent_dropout", rates[1]), NULL);
    EXPECT_OK(context, fit(model, ROWS, part));
    EXPECT_OK(context, predict(model, 0, STEPS, outputs));
    berth_model_destroy(model);
}

/* Rates too small to drop anything still take the path with a product for each gate. */
static void each_dropout_acts_and_draws_the_same_in_micro_batches(void **state) {
    const double rates[][2] = {{0, 0}, {1e-9, 1e-9}, {0.5, 0}, {0, 0.5}, {0.5, 0.5}};
    float whole[COUNT_OF(rates)][OUTPUTS];
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        float in_parts[OUTPUTS];
        train_with_dropout(*state, rates[i], 0, whole[i]);
        train_with_dropout(*state, rates[i], 1, in_parts);
        EXPECT_CLOSE(in_parts, whole[i], OUTPUTS, 1e-4);
        double distance = 0;
        for (size_t k = 0; k < OUTPUTS; k++) {
            distance += fabsf(whole[i][k] - whole[0][k]);
        }
        assert_true(i < 2 ? distance < 1e-5 : distance > 1e-3);
    }
}

int main(void) {
    uint64_t random = 1;
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = random_between(&random, -1, 1);
    }
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(only_the_forget_gates_bias_starts_at_one),
        CONTEXT_TEST(a_stateful_layer_goes_on_until_it_is_reset),
        CONTEXT_TEST(mistakes_are_named),
        CONTEXT_TEST(padding_changes_nothing_after_two_layers),
        CONTEXT_TEST(each_dropout_acts_and_draws_the_same_in_micro_batches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
