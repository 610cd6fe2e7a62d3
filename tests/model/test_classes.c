/* Holding samples out, and counting what a classifier takes each class for. */
#include "support/support.h"

enum { ROWS = 100 };

typedef struct {
    float x[ROWS];
    int32_t y[ROWS];
    berth_model *model;
    berth_dataset *data;
} problem;

/* The samples are their own numbers, sorted by class: 70 of the first and 30 of the second. The
 * model takes those from 60 on for the second. */
static void make_problem(berth_context *context, int64_t units, berth_config *loss, problem *self) {
    for (int32_t i = 0; i < ROWS; i++) {
        self->x[i] = (float)i;
        self->y[i] = i >= 70;
    }
    self->model = berth_sequential(context, BERTH_SHAPE(1));
    berth_model_add(self->model, berth_dense(units, BERTH_LINEAR));
    berth_model_compile(self->model, berth_sgd(0), loss, NULL);
    static const float weights[2][2] = {{0, 0.25F}, {0, -14.9F}};
    for (size_t i = 0; i < 2; i++) {
        EXPECT_OK(context,
                  berth_layer_set_weight(berth_model_layer(self->model, 0), i,
                                         weights[i] + 2 - units, (size_t)units * sizeof(float)));
    }
    EXPECT_OK(context,
              berth_dataset_create(
                  context, NULL, &(berth_array){self->x, BERTH_FLOAT32, BERTH_SHAPE(ROWS, 1)},
                  &(berth_array){self->y, BERTH_INT32, BERTH_SHAPE(ROWS)}, &self->data));
}

static void drop_problem(problem *self) {
    berth_dataset_destroy(self->data);
    berth_model_destroy(self->model);
}

static void the_matrix_counts_each_outcome_of_one_logit_or_two(void **state) {
    static const int64_t counts[] = {60, 10, 0, 30};
    for (int64_t units = 1; units <= 2; units++) {
        problem own;
        make_problem(*state, units,
                     units == 1 ? berth_binary_crossentropy()
                                : berth_sparse_categorical_crossentropy(),
                     &own);
        const berth_confusion *found = NULL;
        EXPECT_OK(*state, berth_model_confusion(own.model, own.data, 32, &found));
        assert_memory_equal(found->counts, counts, sizeof counts);
        EXPECT_NEAR(found->precision[1], 0.75, 0);
        EXPECT_NEAR(found->recall[0], 6.0 / 7, 1e-15);
        drop_problem(&own);
    }
}

static void a_regression_has_no_matrix(void **state) {
    problem own;
    make_problem(*state, 1, berth_mean_squared_error(), &own);
    const berth_confusion *found = NULL;
    EXPECT_FAILURE(*state, berth_model_confusion(own.model, own.data, 32, &found),
                   BERTH_ERROR_UNSUPPORTED, "one output");
    drop_problem(&own);
}

static void each_class_gives_its_share_and_no_sample_is_lost(void **state) {
    problem own;
    make_problem(*state, 2, berth_sparse_categorical_crossentropy(), &own);
    berth_dataset *parts[2];
    EXPECT_OK(*state, berth_model_hold_out(own.model, own.data, 0.2, &parts[0], &parts[1]));
    static const int64_t sizes[2][2] = {{56, 24}, {14, 6}};
    int64_t mistakes = 0;
    for (size_t i = 0; i < 2; i++) {
        const berth_confusion *found = NULL;
        EXPECT_OK(*state, berth_model_confusion(own.model, parts[i], 32, &found));
        assert_memory_equal(found->support, sizes[i], sizeof sizes[i]);
        assert_true(found->counts[1] < 10); /* The tail of the class has them all. */
        mistakes += found->counts[1];
        berth_dataset_destroy(parts[i]);
    }
    assert_int_equal(mistakes, 10);
    EXPECT_FAILURE(*state, berth_model_hold_out(own.model, own.data, 1, &parts[0], &parts[1]),
                   BERTH_ERROR_ARGUMENT, "between 0 and 1");
    drop_problem(&own);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(the_matrix_counts_each_outcome_of_one_logit_or_two),
        CONTEXT_TEST(a_regression_has_no_matrix),
        CONTEXT_TEST(each_class_gives_its_share_and_no_sample_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
