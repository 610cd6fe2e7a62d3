/* Cases of schedules and of the optimizers' steps. */
#include "conformance/notation.h"
#include "core/ops/state/update.h"

/* The inputs are the learning rate, the counter, a weight, its gradient and its state. */
static void step(const test_case *self, berth_graph *graph, berth_tensor **in, berth_tensor **out) {
    (void)out;
    const update_settings *settings = &self->attributes.update;
    berth_tensor *rates = bt_op_step_rates(graph, settings, in[0], in[1]);
    bt_op_update_weight(graph, settings, rates, in[2], in[3], in + 4, count_inputs(in) - 4);
}

static void reset(const test_case *self, berth_graph *graph, berth_tensor **in,
                  berth_tensor **out) {
    (void)out;
    bt_op_reset_accumulator(graph, bt_op_step_rates(graph, &self->attributes.update, in[0], in[1]),
                            in[2]);
}

#define SETTINGS(method, steps, ...) \
    FORWARD, .attributes.update = {METHOD_##method, .accumulation_steps = steps, __VA_ARGS__}
#define METHOD(method, ...) SETTINGS(method, 1, .rho = 0.875, .epsilon = 1e-2, __VA_ARGS__)
#define BETAS(first, second) .beta_1 = (first), .beta_2 = (second)
#define RATES(steps, beta_1, beta_2) .op = OP_RATES, SETTINGS(ADAM, steps, BETAS(beta_1, beta_2))
#define SCHEDULE(kind, ...) \
    FORWARD, .op = OP_SCHEDULE, .attributes.schedule = {SCHEDULE_##kind, 0.1, __VA_ARGS__}
#define WARM_UP .warms_up = true, .warmup_target = 0.7, .warmup_steps = 30

/* The inputs of a step before its state. */
#define STEP(iterations, ...) \
    SCALAR, COUNTER(iterations, 0), FLOATS(__VA_ARGS__), FLOATS(__VA_ARGS__)

// clang-format off
#define BOUNDARIES(first, count) {BERTH_INT32, SHAPE(count), FILL_TENS, first}
// clang-format on

static const test_case cases[] = {
    {"sgd", step, {STEP(0, 7, 37)}, METHOD(SGD, .momentum = 0)},
    {"sgd with momentum", step, {STEP(0, 131), FLOATS(131)}, METHOD(SGD, .momentum = 0.9)},
    {"sgd with nesterov",
     step,
     {STEP(0, 1), FLOATS(1)},
     METHOD(SGD, .momentum = 0.9, .nesterov = true)},
    {"sgd with weight decay", step, {STEP(0, 131)}, METHOD(SGD, .weight_decay = 0.25)},
    {"adam", step, {STEP(3, LONG), FLOATS(LONG), POSITIVE(LONG)}, METHOD(ADAM, BETAS(0.9, 0.75))},
    {"adam of one", step, {STEP(3, 1), FLOATS(1), POSITIVE(1)}, METHOD(ADAM, BETAS(0.9, 0.75))},
    {"adam with amsgrad",
     step,
     {STEP(3, 131), FLOATS(131), POSITIVE(131), POSITIVE(131)},
     METHOD(ADAM, BETAS(0.5, 0.75), .amsgrad = true)},
    {"adam with weight decay",
     step,
     {STEP(3, 131), FLOATS(131), POSITIVE(131)},
     METHOD(ADAM, BETAS(0.9, 0.75), .weight_decay = 0.25)},
    {"rmsprop", step, {STEP(0, 131), POSITIVE(131)}, METHOD(RMSPROP, .momentum = 0)},
    {"rmsprop with momentum",
     step,
     {STEP(0, 131), POSITIVE(131), FLOATS(131)},
     METHOD(RMSPROP, .momentum = 0.9)},
    {"rmsprop, centered",
     step,
     {STEP(0, 131), BETWEEN(2, 3, 131), FLOATS(131)},
     METHOD(RMSPROP, .centered = true)},
    {"rmsprop, centered with momentum",
     step,
     {STEP(0, 131), BETWEEN(2, 3, 131), FLOATS(131), FLOATS(131)},
     METHOD(RMSPROP, .momentum = 0.9, .centered = true)},
    {"adagrad", step, {STEP(0, 131), POSITIVE(131)}, METHOD(ADAGRAD, .momentum = 0)},
    {"adadelta",
     step,
     {STEP(0, 131), POSITIVE(131), POSITIVE(131)},
     METHOD(ADADELTA, .momentum = 0)},

    {"an update that is due",
     step,
     {STEP(8, 131), FLOATS(131)},
     SETTINGS(SGD, 3, .momentum = 0.9, .weight_decay = 0.25)},
    {"an update that is not due",
     step,
     {STEP(9, 131), FLOATS(131)},
     SETTINGS(SGD, 3, .momentum = 0.9, .weight_decay = 0.25)},
    {"a reset that is due",
     reset,
     {SCALAR, COUNTER(8, 0), FILLED(WITH_NAN, 131)},
     SETTINGS(SGD, 3, .momentum = 0)},
    {"a reset that is not due",
     reset,
     {SCALAR, COUNTER(7, 0), FLOATS(131)},
     SETTINGS(SGD, 3, .momentum = 0)},
    {"a reset in every step",
     reset,
     {SCALAR, COUNTER(7, 0), FLOATS(1)},
     SETTINGS(SGD, 1, .momentum = 0)},

    {"rates, first step", one_op, {SCALAR, COUNTER(0, 0)}, RATES(1, 0.9, 0.999)},
    {"rates, later", one_op, {SCALAR, COUNTER(600, 0)}, RATES(1, 0.9, 0.999)},
    {"rates, after 2^31 steps", one_op, {SCALAR, COUNTER(0, 1)}, RATES(1, 0.9, 0.999)},
    {"rates, betas near 1", one_op, {SCALAR, COUNTER(6, 0)}, RATES(1, 0.99987, 0.9999985)},
    {"rates, betas of 0", one_op, {SCALAR, COUNTER(2, 0)}, RATES(1, 0, 0)},
    {"rates, accumulating", one_op, {SCALAR, COUNTER(11, 0)}, RATES(4, 0.9, 0.999)},
    {"rates, due after 2^33 steps",
     one_op,
     {SCALAR, COUNTER(262581764, 5)},
     RATES(1000000000, 0.9, 0.999)},

    {"exponential decay",
     one_op,
     {COUNTER(1234, 0)},
     SCHEDULE(EXPONENTIAL, 100, .decay_rate = 0.5)},
    {"exponential decay, slow",
     one_op,
     {COUNTER(5, 1)},
     SCHEDULE(EXPONENTIAL, 100, .decay_rate = 0.9999999)},
    {"exponential decay to 0",
     one_op,
     {COUNTER(1, 0)},
     SCHEDULE(EXPONENTIAL, 1e6, .decay_rate = 0)},
    {"exponential decay before a stair",
     one_op,
     {COUNTER(122, 0)},
     SCHEDULE(EXPONENTIAL, 41, .decay_rate = 0.5, .staircase = true)},
    {"exponential decay on a stair",
     one_op,
     {COUNTER(41, 0)},
     SCHEDULE(EXPONENTIAL, 41, .decay_rate = 0.5, .staircase = true)},
    {"cosine decay", one_op, {COUNTER(37, 0)}, SCHEDULE(COSINE, 100, .alpha = 0.25)},
    {"cosine decay near its end", one_op, {COUNTER(9999, 0)}, SCHEDULE(COSINE, 10000)},
    {"cosine decay past its end", one_op, {COUNTER(170, 0)}, SCHEDULE(COSINE, 100, .alpha = 0.25)},
    {"cosine decay, warming up", one_op, {COUNTER(17, 0)}, SCHEDULE(COSINE, 100, WARM_UP)},
    {"cosine decay, warmed up", one_op, {COUNTER(117, 0)}, SCHEDULE(COSINE, 100, WARM_UP)},
    {"piecewise, first",
     one_op,
     {COUNTER(0, 0), BOUNDARIES(0, 1), FLOATS(2)},
     SCHEDULE(PIECEWISE, 0)},
    {"piecewise, on a boundary",
     one_op,
     {COUNTER(20, 0), BOUNDARIES(-10, 7), FLOATS(8)},
     SCHEDULE(PIECEWISE, 0)},
    {"piecewise, past a boundary",
     one_op,
     {COUNTER(21, 0), BOUNDARIES(-10, 7), FLOATS(8)},
     SCHEDULE(PIECEWISE, 0)},
    {"piecewise, after 2^32 steps",
     one_op,
     {COUNTER(2, 2), BOUNDARIES(10, LONG), FLOATS(LONG + 1)},
     SCHEDULE(PIECEWISE, 0)},
};

const case_table optimizer_cases = {cases, COUNT_OF(cases)};
