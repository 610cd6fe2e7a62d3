/* Builds the learner, and compares two of them. */
#include "support/learner.h"

berth_model *make_learner(berth_context *context, const char *device_name, bool normalizes,
                          berth_config *optimizer) {
    berth_model *model = berth_sequential(context, BERTH_SHAPE(6, 6, 1));
    berth_model_add(model, berth_gaussian_noise(0.05));
    berth_model_add(model, berth_conv2d(4, 3, BERTH_TANH));
    if (normalizes) {
        berth_model_add(model, berth_batch_normalization());
    }
    berth_model_add(model, berth_flatten());
    berth_model_add(model, berth_dropout(0.25));
    berth_model_add(model, berth_set_config(berth_dense(LEARNER_OUTPUTS, BERTH_LINEAR),
                                            "kernel_regularizer", berth_l1_l2(0, 0.01)));
    berth_model_compile(model, optimizer, berth_mean_squared_error(),
                        berth_root_mean_squared_error());
    berth_model_set_device(model, device_name);
    return model;
}

berth_model *make_smooth_model(berth_context *context, const char *device_name, bool is_cnn,
                               uint64_t seed) {
    berth_model *model = berth_sequential(context, BERTH_SHAPE(6, 6, 1));
    if (is_cnn) {
        berth_model_add(model, berth_conv2d(4, 3, BERTH_TANH));
        berth_model_add(model, berth_set_flag(berth_batch_normalization(), "synchronized", true));
        berth_model_add(model, berth_average_pooling2d(2));
    }
    berth_model_add(model, berth_flatten());
    berth_model_add(model, berth_dense(15, BERTH_TANH));
    berth_model_add(model, berth_dropout(is_cnn ? 0 : 0.3));
    berth_model_add(model, berth_dense(LEARNER_OUTPUTS, BERTH_LINEAR));
    berth_model_compile(model, berth_sgd(0.05), berth_mean_squared_error(),
                        berth_root_mean_squared_error());
    berth_model_set_seed(model, seed);
    berth_model_set_device(model, device_name);
    return model;
}

static berth_status reset(void *user, berth_model *model, const berth_progress *progress) {
    (void)user;
    return progress->epoch == 2 && progress->step == progress->steps_per_epoch
               ? berth_model_reset_states(model)
               : BERTH_OK;
}

void add_reset(berth_model *model) {
    berth_model_add_callback(model,
                             &(berth_callback){sizeof(berth_callback), .on_epoch_end = reset});
}

berth_model *make_stateful_learner(berth_context *context, const char *device_name, int64_t batch) {
    berth_model *model = berth_sequential(context, BERTH_SHAPE(2, LEARNER_INPUTS / 2));
    berth_config *layer = berth_set_flag(berth_gru(LEARNER_OUTPUTS), "stateful", true);
    berth_model_add(model, berth_set_number(layer, "state_batch_size", (double)batch));
    berth_model_compile(model, berth_adam(0.01), berth_mean_squared_error(), NULL);
    berth_model_set_device(model, device_name);
    add_reset(model);
    return model;
}

static float *read_weight(berth_model *model, size_t index, size_t *count) {
    berth_variable *weight = NULL;
    EXPECT_OK(berth_model_context(model), berth_model_weight(model, index, &weight));
    *count = (size_t)berth_shape_count(berth_variable_shape(weight));
    float *values = test_memory(*count, sizeof *values);
    EXPECT_OK(berth_model_context(model),
              berth_variable_read(weight, values, *count * sizeof *values));
    return values;
}

double weights_apart(berth_model *model, berth_model *expected) {
    double most = 0;
    assert_int_equal(berth_model_weight_count(model), berth_model_weight_count(expected));
    for (size_t i = 0; i < berth_model_weight_count(model); i++) {
        size_t count = 0;
        float *ours = read_weight(model, i, &count);
        float *theirs = read_weight(expected, i, &count);
        most = fmax(most, relative_error(ours, theirs, count));
        free(ours);
        free(theirs);
    }
    return most;
}

static const berth_scores *last_scores(const berth_model *model) {
    const berth_history *history = berth_model_history(model);
    return history->epochs[history->epoch_count - 1];
}

double scores_apart(const berth_model *model, const berth_model *expected) {
    const berth_scores *ours = last_scores(model);
    const berth_scores *theirs = last_scores(expected);
    assert_int_equal(ours->count, theirs->count);
    double most = 0;
    for (size_t i = 0; i < ours->count; i++) {
        double error = fabs(ours->values[i] / theirs->values[i] - 1);
        most = isnan(error) ? INFINITY : fmax(most, error);
    }
    return most;
}
