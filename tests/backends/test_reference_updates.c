/* The reference's schedules and update methods, against answers from Keras. */
#include "backends/answers.h"
#include "core/ops/state/update.h"

static berth_tensor *counter_at(berth_graph *graph, int32_t iterations) {
    return integers(graph, BERTH_SHAPE(2), (const int32_t[]){iterations, 0});
}

static berth_tensor *rate_at(berth_graph *graph, schedule_settings schedule, int32_t iterations) {
    bool piecewise = schedule.kind == SCHEDULE_PIECEWISE;
    return bt_op_scheduled_rate(graph, &schedule, counter_at(graph, iterations),
                                piecewise ? integers(graph, BERTH_SHAPE(2), (const int32_t[]){3, 9})
                                          : NULL,
                                piecewise ? constant(graph, BERTH_SHAPE(3), counting) : NULL);
}

static void schedules_follow_keras(void **state) {
    berth_graph *graph = make_graph(*state);
    schedule_settings halving = {SCHEDULE_EXPONENTIAL, 8, 10, .decay_rate = 0.5};
    EXPECT_RESULT(graph, rate_at(graph, halving, 15), 2.8284271F);
    EXPECT_RESULT(graph, rate_at(graph, halving, 20), 2);
    halving.staircase = true;
    EXPECT_RESULT(graph, rate_at(graph, halving, 19), 4);
    EXPECT_RESULT(graph, rate_at(graph, halving, 20), 2);

    schedule_settings cosine = {SCHEDULE_COSINE, 8, 30, .alpha = 0.5};
    EXPECT_RESULT(graph, rate_at(graph, cosine, 10), 7);
    EXPECT_RESULT(graph, rate_at(graph, cosine, 45), 4);
    cosine.warms_up = true;
    cosine.warmup_target = 16;
    cosine.warmup_steps = 4;
    EXPECT_RESULT(graph, rate_at(graph, cosine, 1), 10);
    EXPECT_RESULT(graph, rate_at(graph, cosine, 14), 14);

    schedule_settings pieces = {SCHEDULE_PIECEWISE};
    EXPECT_RESULT(graph, rate_at(graph, pieces, 3), 1);
    EXPECT_RESULT(graph, rate_at(graph, pieces, 4), 2);
    EXPECT_RESULT(graph, rate_at(graph, pieces, 10), 3);
    berth_graph_destroy(graph);
}

static void plain_sgd_needs_no_op_for_its_rates(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *rate = berth_op_fill(graph, BERTH_SCALAR, 1);
    update_settings sgd = {METHOD_SGD, .momentum = 0.9, .accumulation_steps = 1};
    assert_ptr_equal(bt_op_step_rates(graph, &sgd, rate, counter_at(graph, 0)), rate);
    berth_graph_destroy(graph);
}

/* Five iterations at a rate of 0.25 on a weight that starts at 1, with its square as the gradient.
 */
static void expect_weight(berth_context *context, update_settings settings, float expected) {
    berth_graph *graph = make_graph(context);
    berth_tensor *weight = constant(graph, BERTH_SCALAR, counting);
    berth_tensor *total = constant(graph, BERTH_SCALAR, NULL);
    berth_tensor *state[] = {constant(graph, BERTH_SCALAR, NULL),
                             constant(graph, BERTH_SCALAR, NULL),
                             constant(graph, BERTH_SCALAR, NULL)};
    berth_tensor *iterations = counter_at(graph, 0);
    berth_tensor *rates =
        bt_op_step_rates(graph, &settings, berth_op_fill(graph, BERTH_SCALAR, 0.25), iterations);
    berth_op_blend(graph, total, berth_op_square(graph, weight), 1,
                   1.0 / settings.accumulation_steps);
    bt_op_update_weight(graph, &settings, rates, weight, total, state,
                        bt_state_places(&settings).count);
    bt_op_reset_accumulator(graph, rates, total);
    berth_op_advance(graph, iterations, 1, INT32_MAX);
    berth_program *program = make_program(graph, &weight, 1, "reference");
    EXPECT_OK(context, berth_program_run(program, 5));
    float actual = 0;
    EXPECT_OK(context, berth_program_read(program, weight, &actual, sizeof actual));
    EXPECT_CLOSE(&actual, &expected, 1, 2e-6);
    berth_program_destroy(program);
    berth_graph_destroy(graph);
}

/* A large epsilon shows whether it is inside the root. */
#define METHOD(method, ...) \
    ((update_settings){METHOD_##method, .beta_1 = 0.5, .beta_2 = 0.75, .rho = 0.75, \
                       .epsilon = 0.5, __VA_ARGS__})
#define EVERY(steps) .accumulation_steps = (steps)

static void methods_follow_keras(void **state) {
    expect_weight(*state, METHOD(RMSPROP, EVERY(1)), 0.3523049F);
    expect_weight(*state, METHOD(RMSPROP, EVERY(1), .centered = true), 0.33596325F);
    expect_weight(*state, METHOD(RMSPROP, EVERY(1), .centered = true, .momentum = 0.25),
                  0.23150645F);
    expect_weight(*state, METHOD(ADAGRAD, EVERY(1)), 0.49311048F);
    expect_weight(*state, METHOD(ADADELTA, EVERY(1)), 0.41801763F);
}

static void decay_and_corrections_follow_only_the_iterations_that_update(void **state) {
    expect_weight(*state, METHOD(ADAM, EVERY(1), .weight_decay = 0.25), 0.29067186F);
    expect_weight(*state, METHOD(ADAM, EVERY(2), .weight_decay = 0.25), 0.63926935F);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(schedules_follow_keras),
        CONTEXT_TEST(plain_sgd_needs_no_op_for_its_rates),
        CONTEXT_TEST(methods_follow_keras),
        CONTEXT_TEST(decay_and_corrections_follow_only_the_iterations_that_update),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
