/* What Keras's cases cannot show of losses, metrics, constraints and averages: that they hold when
 * a batch is shared or cut, which way is better, and what is refused. */
#include "support/learner.h"

enum { ROWS = 12, BATCH = 6, INPUTS = 2, CLASSES = 3 };

static berth_config *named(const char *name) {
    return berth_config_from_class(name);
}

static berth_model *classifier(berth_context *context, berth_activation_function last) {
    berth_model *model = berth_sequential(context, BERTH_SHAPE(INPUTS));
    berth_config *dense = berth_dense(CLASSES, last);
    berth_model_add(model, berth_set_config(dense, "kernel_constraint", berth_max_norm(0.8)));
    berth_model_set_seed(model, 1);
    return model;
}

/* Takes over the loss and, unless it is NULL, the metric. */
static berth_model *trained(berth_context *context, const char *device_name, int64_t part,
                            bool numbered, berth_config *loss, berth_config *metric) {
    static const int32_t labels[ROWS] = {0, 1, 2, 2, 0, 1, 1, 1, 0, 2, 0, 2};
    float inputs[ROWS][INPUTS];
    float marks[ROWS][CLASSES] = {{0}};
    for (int i = 0; i < ROWS; i++) {
        inputs[i][0] = sinf((float)i);
        inputs[i][1] = cosf(2.0F * (float)i);
        marks[i][labels[i]] = 1;
    }
    berth_array x = {inputs, BERTH_FLOAT32, BERTH_SHAPE(ROWS, INPUTS)};
    berth_array y = numbered ? (berth_array){labels, BERTH_INT32, BERTH_SHAPE(ROWS)}
                             : (berth_array){marks, BERTH_FLOAT32, BERTH_SHAPE(ROWS, CLASSES)};
    berth_dataset *data = NULL;
    EXPECT_OK(context, berth_dataset_create(context, NULL, &x, &y, &data));
    berth_model *model = classifier(context, BERTH_SOFTMAX);
    berth_config *optimizer =
        berth_set_flag(berth_set_number(berth_lamb(0.05), "epsilon", 0.01), "use_ema", true);
    berth_set_number(berth_set_number(optimizer, "ema_momentum", 0.5), "ema_overwrite_frequency",
                     3);
    berth_model_compile(model, optimizer, loss, metric);
    berth_model_set_device(model, device_name);
    berth_fit_options options = berth_fit_defaults();
    options.epochs = 2;
    options.batch_size = BATCH;
    options.micro_batch_size = part;
    EXPECT_OK(context, berth_model_fit(model, data, &options));
    berth_dataset_destroy(data);
    return model;
}

static void expect_as_whole(berth_context *context, const char *device_name, int64_t part,
                            bool numbered, berth_config *loss, berth_config *metric) {
    berth_model *whole =
        trained(context, "cpu", 0, numbered, berth_config_copy(loss), berth_config_copy(metric));
    berth_model *split = trained(context, device_name, part, numbered, loss, metric);
    EXPECT_NEAR(weights_apart(split, whole), 0, 1e-5);
    EXPECT_NEAR(scores_apart(split, whole), 0, 1e-5);
    berth_model_destroy(split);
    berth_model_destroy(whole);
}

static void a_loss_over_the_whole_batch_is_the_same_when_that_is_shared(void **state) {
    const char *pair = "cpu@2+reference@1";
    expect_as_whole(*state, pair, 0, false, named("dice"), berth_r2_score());
    expect_as_whole(*state, pair, 0, false, named("hinge"), berth_f1_score());
    expect_as_whole(*state, pair, 0, true, berth_set_number(named("circle"), "gamma", 3), NULL);
    expect_as_whole(*state, pair, 0, true,
                    berth_set_number(berth_sparse_categorical_crossentropy(), "ignore_class", 1),
                    named("mean_iou"));
}

static void totals_constraints_and_averages_are_the_same_in_micro_batches(void **state) {
    static const char *const metrics[] = {"r2_score", "f1_score", "true_negatives",
                                          "one_hot_mean_iou"};
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        expect_as_whole(*state, "cpu", 4, false, named("kld"), named(metrics[i]));
    }
}

static void each_score_knows_which_way_is_better(void **state) {
    static const struct {
        const char *name;
        bool rises;
    } metrics[] = {{"cosine_similarity", true}, {"r2_score", true},       {"fbeta_score", true},
                   {"one_hot_mean_iou", true},  {"true_positives", true}, {"true_negatives", true},
                   {"false_positives", false},  {"mape", false}};
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        berth_model *model =
            trained(*state, "cpu", 0, false, named("cosine_similarity"), named(metrics[i].name));
        const berth_scores *scores = berth_model_history(model)->epochs[0];
        EXPECT(!scores->higher_is_better[0] && scores->higher_is_better[1] == metrics[i].rises,
               "%s", metrics[i].name);
        berth_model_destroy(model);
    }
}

static void what_does_not_suit_the_output_is_refused(void **state) {
    const struct {
        berth_config *loss;
        berth_config *metric;
        const char *complaint;
    } cases[] = {
        {berth_set_number(named("cosine_similarity"), "axis", 0), NULL, "its axis"},
        {berth_set_number(named("dice"), "axis", 2), NULL, "its axis"},
        {named("mse"), berth_set_number(named("one_hot_iou"), "target_class_ids", CLASSES),
         "has 3 classes"},
        {named("bce"), berth_set_number(named("precision_at_recall"), "recall", 0.5),
         "needs probabilities"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        berth_model *model = classifier(*state, BERTH_LINEAR);
        EXPECT_FAILURE(*state, berth_model_compile(model, NULL, cases[i].loss, cases[i].metric),
                       BERTH_ERROR_ARGUMENT, cases[i].complaint);
        berth_model_destroy(model);
    }
}

/* Were its average to start at zero, the fit would end by giving the weight about that. */
static void a_thawed_weight_starts_its_own_average(void **state) {
    samples table = make_lessons(*state, ROWS);
    berth_model *models[2];
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        models[i] =
            make_learner(*state, "cpu", false, berth_set_flag(berth_sgd(0), "use_ema", true));
    }
    for (int thawed = 0; thawed < 2; thawed++) {
        EXPECT_OK(*state, berth_layer_set_trainable(berth_model_layer(models[0], 1), thawed));
        EXPECT_OK(*state, berth_model_fit(models[0], table.dataset, NULL));
    }
    assert_true(berth_layer_weight_count(berth_model_layer(models[0], 1)) > 0);
    EXPECT_NEAR(weights_apart(models[0], models[1]), 0, 1e-6);
    berth_model_destroy(models[0]);
    berth_model_destroy(models[1]);
    free_samples(&table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_loss_over_the_whole_batch_is_the_same_when_that_is_shared),
        CONTEXT_TEST(totals_constraints_and_averages_are_the_same_in_micro_batches),
        CONTEXT_TEST(each_score_knows_which_way_is_better),
        CONTEXT_TEST(what_does_not_suit_the_output_is_refused),
        CONTEXT_TEST(a_thawed_weight_starts_its_own_average),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
