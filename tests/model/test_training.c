/* What fit, evaluate, predict and train_on_batch compute, on models small enough to work out. */
#include "support/samples.h"
#include "support/support.h"

#define FLOATS(shape, ...) (&(berth_array){(const float[]){__VA_ARGS__}, BERTH_FLOAT32, shape})

static berth_variable *weight_of(berth_context *context, berth_model *model, size_t index) {
    berth_variable *weight = NULL;
    EXPECT_OK(context, berth_model_weight(model, index, &weight));
    return weight;
}

static float scalar_weight(berth_context *context, berth_model *model, size_t index) {
    float value = NAN;
    EXPECT_OK(context, berth_variable_read(weight_of(context, model, index), &value, sizeof value));
    return value;
}

/* y = 2 x + b, with b starting at 0. */
static berth_model *make_line(berth_context *context, double learning_rate) {
    berth_model *model = berth_sequential(context, BERTH_SHAPE(1));
    berth_model_add(model, berth_dense(1, BERTH_LINEAR));
    berth_model_compile(model, berth_sgd(learning_rate), berth_mean_squared_error(),
                        berth_root_mean_squared_error());
    EXPECT_OK(context,
              berth_variable_write(weight_of(context, model, 0), &(float){2}, sizeof(float)));
    return model;
}

static void a_step_descends_the_mean_loss_and_weights_follow_the_device(void **state) {
    berth_context *context = *state;
    berth_model *model = make_line(context, 0.1);
    double slope = 2;
    double offset = 0;
    for (const char *const *name = test_backends; *name != NULL; name++) {
        const berth_scores *scores = NULL;
        berth_model_set_device(model, *name);
        EXPECT_OK(context, berth_model_train_on_batch(model, FLOATS(BERTH_SHAPE(2), 1, 3),
                                                      FLOATS(BERTH_SHAPE(2, 1), 0, 2), &scores));
        double errors[] = {slope + offset, 3 * slope + offset - 2};
        double loss = (errors[0] * errors[0] + errors[1] * errors[1]) / 2;
        slope -= 0.1 * (errors[0] + 3 * errors[1]);
        offset -= 0.1 * (errors[0] + errors[1]);
        assert_string_equal(scores->names[1], "root_mean_squared_error");
        EXPECT_NEAR(scores->values[0], loss, 1e-5);
        EXPECT_NEAR(scores->values[1], sqrt(loss), 1e-5);
        EXPECT_NEAR(scalar_weight(context, model, 0), slope, 1e-5);
        EXPECT_NEAR(scalar_weight(context, model, 1), offset, 1e-5);
    }
    berth_model_destroy(model);
}

static void every_sample_counts_once_whatever_the_batch_size(void **state) {
    berth_context *context = *state;
    berth_model *model = make_line(context, 0);
    berth_dataset *data = NULL;
    const berth_array *x = FLOATS(BERTH_SHAPE(5), 1, 2, 4, 8, 16);
    const berth_array *y = FLOATS(BERTH_SHAPE(5), 0, 0, 0, 0, 0);
    EXPECT_OK(context, berth_dataset_create(context, NULL, x, y, &data));
    const double loss = 4.0 * (1 + 4 + 16 + 64 + 256) / 5;
    for (int64_t batch_size = 1; batch_size <= 6; batch_size++) {
        berth_fit_options options = berth_fit_defaults();
        options.epochs = 3;
        options.batch_size = batch_size;
        options.validation = data;
        EXPECT_OK(context, berth_model_fit(model, data, &options));
        const berth_history *history = berth_model_history(model);
        assert_int_equal(history->steps, 3 * ((5 + batch_size - 1) / batch_size));
        for (size_t epoch = 0; epoch < 3; epoch++) {
            assert_string_equal(history->epochs[epoch]->names[2], "val_loss");
            EXPECT_NEAR(history->epochs[epoch]->values[0], loss, 1e-4);
            EXPECT_NEAR(history->epochs[epoch]->values[2], loss, 1e-4);
        }
        const berth_scores *scores = NULL;
        EXPECT_OK(context, berth_model_evaluate(model, data, batch_size, &scores));
        EXPECT_NEAR(scores->values[1], sqrt(loss), 1e-5);
        float outputs[5];
        EXPECT_OK(context, berth_model_predict(model, x, batch_size, outputs, sizeof outputs));
        EXPECT_CLOSE(outputs, ((const float[]){2, 4, 8, 16, 32}), 5, 0);
    }
    berth_dataset_destroy(data);
    berth_model_destroy(model);
}

/* With a learning rate of 0, the loss of a fit's only step tells which samples it took. */
static double loss_of_one_step(berth_context *context, berth_model *model, berth_dataset *data,
                               bool shuffle) {
    berth_fit_options options = berth_fit_defaults();
    options.batch_size = 4;
    options.max_steps = 1;
    options.shuffle = shuffle;
    EXPECT_OK(context, berth_model_fit(model, data, &options));
    return berth_model_history(model)->epochs[0]->values[0];
}

static void each_epoch_has_its_own_order_unless_shuffling_is_off(void **state) {
    berth_context *context = *state;
    samples data = make_table(context, 100, 1, 1);
    berth_model *model = make_line(context, 0);
    double first = loss_of_one_step(context, model, data.dataset, true);
    assert_true(loss_of_one_step(context, model, data.dataset, true) != first);
    double in_order = loss_of_one_step(context, model, data.dataset, false);
    data.x.shape.dims[0] = data.y.shape.dims[0] = 4;
    const berth_scores *scores = NULL;
    EXPECT_OK(context, berth_model_train_on_batch(model, &data.x, &data.y, &scores));
    assert_true(scores->values[0] == in_order && in_order != first);
    berth_model_destroy(model);
    free_samples(&data);
}

static void batch_normalization_moves_its_statistics_only_in_training(void **state) {
    berth_context *context = *state;
    berth_model *model = berth_sequential(context, BERTH_SHAPE(1));
    berth_model_add(model, berth_batch_normalization());
    berth_model_compile(model, berth_sgd(0), berth_mean_squared_error(), NULL);
    const berth_array *x = FLOATS(BERTH_SHAPE(2), 1, 7);
    const berth_scores *scores = NULL;
    EXPECT_OK(context, berth_model_train_on_batch(model, x, FLOATS(BERTH_SHAPE(2), 0, 0), &scores));
    EXPECT_NEAR(scores->values[0], 9 / 9.001, 1e-6);
    float outputs[2];
    EXPECT_OK(context, berth_model_predict(model, x, 2, outputs, sizeof outputs));
    EXPECT_NEAR(scalar_weight(context, model, 2), 0.01 * 4, 1e-7);
    EXPECT_NEAR(scalar_weight(context, model, 3), 0.99 + 0.01 * 9, 1e-6);
    EXPECT_NEAR(outputs[1], (7 - 0.04) / sqrt(1.08 + 0.001), 1e-5);
    berth_model_destroy(model);
}

static void dropout_draws_a_new_mask_each_training_step_and_none_otherwise(void **state) {
    enum { WIDTH = 40000 };
    berth_context *context = *state;
    berth_model *model = berth_sequential(context, BERTH_SHAPE(WIDTH));
    berth_model_add(model, berth_dropout(0.2));
    berth_model_compile(model, berth_sgd(0), berth_mean_squared_error(), NULL);
    static float ones[WIDTH];
    static float outputs[WIDTH];
    for (size_t i = 0; i < WIDTH; i++) {
        ones[i] = 1;
    }
    berth_array x = {ones, BERTH_FLOAT32, BERTH_SHAPE(1, WIDTH)};
    const berth_scores *scores = NULL;
    EXPECT_OK(context, berth_model_train_on_batch(model, &x, &x, &scores));
    double first = scores->values[0];
    EXPECT_OK(context, berth_model_train_on_batch(model, &x, &x, &scores));
    /* A fifth are off by 1 and the rest by 0.25. The tolerance is 4 standard deviations. */
    EXPECT_NEAR(first, 0.2 + 0.8 * 0.0625, 0.0075);
    assert_true(scores->values[0] != first);
    EXPECT_OK(context, berth_model_predict(model, &x, 1, outputs, sizeof outputs));
    assert_memory_equal(outputs, ones, sizeof ones);
    berth_model_destroy(model);
}

static double crossentropy(berth_context *context, berth_activation_function last, bool from_logits,
                           float first, float second) {
    berth_model *model = berth_sequential(context, BERTH_SHAPE(2));
    berth_model_add(model, berth_activation(last));
    berth_config *loss =
        berth_set_flag(berth_sparse_categorical_crossentropy(), "from_logits", from_logits);
    berth_model_compile(model, berth_sgd(0), loss, berth_accuracy());
    const berth_scores *scores = NULL;
    EXPECT_OK(context, berth_model_train_on_batch(model, FLOATS(BERTH_SHAPE(1, 2), first, second),
                                                  FLOATS(BERTH_SHAPE(1), 0), &scores));
    assert_true(scores->values[1] == (first > second));
    double value = scores->values[0];
    berth_model_destroy(model);
    return value;
}

static void crossentropy_takes_softmax_logits_or_probabilities(void **state) {
    EXPECT_NEAR(crossentropy(*state, BERTH_SOFTMAX, false, 0, 500), 500, 1e-4);
    EXPECT_NEAR(crossentropy(*state, BERTH_LINEAR, true, logf(3), 0), -log(0.75), 1e-6);
    EXPECT_NEAR(crossentropy(*state, BERTH_LINEAR, false, 0.25F, 0.75F), -log(0.25), 1e-6);
    EXPECT_NEAR(crossentropy(*state, BERTH_LINEAR, false, 0, 1), -log(1e-7), 1e-5);
}

static void data_that_does_not_fit_is_refused_before_any_step(void **state) {
    berth_context *context = *state;
    berth_model *model = berth_sequential(context, BERTH_SHAPE(2, 3, 1));
    berth_model_add(model, berth_flatten());
    berth_model_compile(model, berth_sgd(0), berth_sparse_categorical_crossentropy(), NULL);
    const float zeros[12] = {0};
    berth_array x = {zeros, BERTH_FLOAT32, BERTH_SHAPE(2, 3, 2)};
    const berth_array *labels = FLOATS(BERTH_SHAPE(2), 5, 0);
    EXPECT_FAILURE(context, berth_model_train_on_batch(model, &x, labels, NULL), BERTH_ERROR_DATA,
                   "each sample of x is 3x2, but the model takes 2x3x1");
    x.shape = BERTH_SHAPE(2, 6);
    EXPECT_FAILURE(context, berth_model_train_on_batch(model, &x, FLOATS(BERTH_SHAPE(1), 0), NULL),
                   BERTH_ERROR_DATA, "x has 2 samples, but y has 1");
    EXPECT_FAILURE(context, berth_model_train_on_batch(model, &x, &x, NULL), BERTH_ERROR_DATA,
                   "not one-hot rows");
    const float bad_labels[] = {6, -1, 0.5F, NAN};
    for (size_t i = 0; i < COUNT_OF(bad_labels); i++) {
        EXPECT_FAILURE(
            context,
            berth_model_train_on_batch(model, &x, FLOATS(BERTH_SHAPE(2), 0, bad_labels[i]), NULL),
            BERTH_ERROR_DATA, "sample 1 of y has the label");
    }
    float outputs[12];
    EXPECT_FAILURE(context, berth_model_predict(model, &x, 1, outputs, 44), BERTH_ERROR_ARGUMENT,
                   "take 48 bytes, not 44");
    EXPECT_FAILURE(context, berth_model_predict(model, &x, 0, outputs, 48), BERTH_ERROR_ARGUMENT,
                   "the batch size is 0");
    assert_int_equal(context->ledger.dispatches, 0);
    EXPECT_OK(context, berth_model_train_on_batch(model, &x, labels, NULL));
    berth_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_step_descends_the_mean_loss_and_weights_follow_the_device),
        CONTEXT_TEST(every_sample_counts_once_whatever_the_batch_size),
        CONTEXT_TEST(each_epoch_has_its_own_order_unless_shuffling_is_off),
        CONTEXT_TEST(batch_normalization_moves_its_statistics_only_in_training),
        CONTEXT_TEST(dropout_draws_a_new_mask_each_training_step_and_none_otherwise),
        CONTEXT_TEST(crossentropy_takes_softmax_logits_or_probabilities),
        CONTEXT_TEST(data_that_does_not_fit_is_refused_before_any_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
