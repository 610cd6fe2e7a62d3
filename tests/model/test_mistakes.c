/* What a refused call stands in the way of, and how it is put right. */
#include "support/samples.h"
#include "support/support.h"

enum { ROWS = 8, INPUTS = 3 };

typedef struct {
    berth_context *context;
    berth_model *model;
    samples table;
    float outputs[ROWS];
} trained;

static berth_status predict(const trained *self, float *outputs) {
    return berth_model_predict(self->model, &self->table.x, ROWS, outputs, sizeof self->outputs);
}

static berth_status fit(const trained *self) {
    return berth_model_fit(self->model, self->table.dataset, NULL);
}

static trained train(berth_context *context) {
    trained self = {context, berth_sequential(context, BERTH_SHAPE(INPUTS)),
                    .table = make_table(context, ROWS, INPUTS, 1)};
    berth_model_add(self.model, berth_dense(1, BERTH_LINEAR));
    berth_model_compile(self.model, berth_adam(0.1), berth_huber(1),
                        berth_config_from_class("mae"));
    EXPECT_OK(context, fit(&self));
    EXPECT_OK(context, predict(&self, self.outputs));
    return self;
}

static void expect_same_predictions(const trained *self) {
    float outputs[ROWS];
    EXPECT_OK(self->context, predict(self, outputs));
    EXPECT_CLOSE(outputs, self->outputs, ROWS, 0);
}

/* The model must go on with the optimizer and the loss that it had. */
static void resume_and_free(trained *self, size_t score_count) {
    int64_t steps = 0;
    EXPECT_OK(self->context, fit(self));
    EXPECT_OK(self->context,
              berth_optimizer_iterations(berth_model_optimizer(self->model), &steps));
    assert_int_equal(steps, 2);
    assert_int_equal(berth_model_history(self->model)->epochs[0]->count, score_count);
    assert_string_equal(berth_config_class(berth_model_objectives(self->model, 0)->loss), "Huber");
    berth_model_destroy(self->model);
    free_samples(&self->table);
}

static void a_finished_model_keeps_no_refusal_of_a_layer(void **state) {
    trained self = train(*state);
    berth_value *end = berth_model_output_value(self.model, 0);
    EXPECT_FAILURE(*state, berth_model_add(self.model, berth_flatten()), BERTH_ERROR_ARGUMENT,
                   "cannot change");
    assert_null(berth_model_apply(self.model, berth_flatten(), end));
    assert_null(berth_layer_apply(berth_model_layer(self.model, 0), &end, 1, BERTH_CALL_AS_MODEL));
    assert_int_equal(berth_model_set_outputs(self.model, &end, 1), BERTH_ERROR_ARGUMENT);
    expect_same_predictions(&self);
    resume_and_free(&self, 2);
}

static void borrowing_a_layer_is_the_mistake_of_the_borrower(void **state) {
    berth_model *base = berth_sequential(*state, BERTH_SHAPE(2));
    berth_model_add(base, berth_dense(1, BERTH_LINEAR));
    berth_model *model = berth_functional(*state);
    berth_value *x = berth_model_input(model, NULL, BERTH_SHAPE(2));
    x = berth_layer_apply(berth_model_layer(base, 0), &x, 1, BERTH_CALL_AS_MODEL);
    EXPECT_FAILURE(*state, berth_model_set_outputs(model, &x, 1), BERTH_ERROR_ARGUMENT,
                   "dense belongs to another model");
    EXPECT_OK(*state, berth_model_status(base));
    berth_model_destroy(model);
    berth_model_destroy(base);
}

static void weights_in_use_survive_a_call_for_the_other_form_of_model(void **state) {
    berth_model *model = berth_sequential(*state, BERTH_SHAPE(1));
    berth_model_add(model, berth_dense(1, BERTH_LINEAR));
    berth_layer_set_weight(berth_model_layer(model, 0), 0, &(float){3}, sizeof(float));
    berth_value *end = berth_model_output_value(model, 0);
    EXPECT_FAILURE(*state, berth_model_set_outputs(model, &end, 1), BERTH_ERROR_ARGUMENT,
                   "not for a Sequential model");
    EXPECT_OK(*state, berth_model_status(model));
    berth_model_destroy(model);
}

static void a_refused_metric_is_put_right_by_a_good_one(void **state) {
    trained self = train(*state);
    berth_model_add_metric(self.model, 0, berth_config_from_class("f1"));
    EXPECT_FAILURE(*state, fit(&self), BERTH_ERROR_ARGUMENT, "\"f1\" is not a metric");
    berth_model_add_metric(self.model, 0, berth_top_k_accuracy(2));
    EXPECT_FAILURE(*state, fit(&self), BERTH_ERROR_ARGUMENT, "2 or more classes");
    expect_same_predictions(&self);
    EXPECT_OK(*state, berth_model_add_metric(self.model, 0, berth_root_mean_squared_error()));
    resume_and_free(&self, 3);
}

static void refused_settings_change_nothing_and_can_be_forgotten(void **state) {
    trained self = train(*state);
    berth_model_add_callback(self.model, NULL);
    EXPECT_FAILURE(*state, fit(&self), BERTH_ERROR_ARGUMENT, "the callback is NULL");
    berth_model_set_optimizer(self.model, berth_sgd(-1));
    EXPECT_FAILURE(*state, fit(&self), BERTH_ERROR_ARGUMENT, "learning_rate is -1");
    const berth_scores *scores = NULL;
    EXPECT_OK(*state, berth_model_evaluate(self.model, self.table.dataset, ROWS, &scores));
    berth_model_set_loss(self.model, 0, berth_categorical_crossentropy(), 1);
    EXPECT_FAILURE(*state, berth_model_evaluate(self.model, self.table.dataset, ROWS, &scores),
                   BERTH_ERROR_ARGUMENT, "2 or more classes");
    berth_model_compile(self.model, berth_sgd(1), berth_mean_squared_error(), berth_flatten());
    EXPECT_FAILURE(*state, fit(&self), BERTH_ERROR_ARGUMENT, "Flatten is not a metric");
    expect_same_predictions(&self);
    berth_model_set_input_scale(self.model, 0, 0);
    berth_model_pin(self.model, "nothing", "cpu");
    EXPECT_FAILURE(*state, predict(&self, self.outputs), BERTH_ERROR_ARGUMENT, "not zero");
    EXPECT_OK(*state, berth_model_forget_mistakes(self.model));
    expect_same_predictions(&self);
    resume_and_free(&self, 2);
}

static void setting_one_output_hides_no_mistake_in_another(void **state) {
    berth_model *model = berth_functional(*state);
    berth_value *x = berth_model_input(model, NULL, BERTH_SHAPE(2));
    berth_value *ends[] = {x, berth_model_apply(model, berth_relu(), x)};
    berth_model_set_outputs(model, ends, 2);
    berth_model_set_loss(model, BERTH_EVERY_OUTPUT, berth_config_from_class("hubert"), 1);
    EXPECT_OK(*state, berth_model_set_loss(model, 0, berth_huber(1), 1));
    EXPECT_FAILURE(*state, berth_model_status(model), BERTH_ERROR_ARGUMENT, "hubert");
    berth_model_set_loss(model, 1, berth_huber(1), 1);
    EXPECT_OK(*state, berth_model_status(model));
    berth_model_add(model, berth_flatten());
    EXPECT_OK(*state, berth_model_status(model));
    berth_model_destroy(model);
}

static void a_mistake_in_building_cannot_be_forgotten(void **state) {
    berth_model *model = berth_sequential(*state, BERTH_SHAPE(2));
    berth_model_add(model, berth_dense(0, BERTH_LINEAR));
    EXPECT_FAILURE(*state, berth_model_forget_mistakes(model), BERTH_ERROR_ARGUMENT, "units is 0");
    berth_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_finished_model_keeps_no_refusal_of_a_layer),
        CONTEXT_TEST(borrowing_a_layer_is_the_mistake_of_the_borrower),
        CONTEXT_TEST(weights_in_use_survive_a_call_for_the_other_form_of_model),
        CONTEXT_TEST(a_refused_metric_is_put_right_by_a_good_one),
        CONTEXT_TEST(refused_settings_change_nothing_and_can_be_forgotten),
        CONTEXT_TEST(setting_one_output_hides_no_mistake_in_another),
        CONTEXT_TEST(a_mistake_in_building_cannot_be_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
