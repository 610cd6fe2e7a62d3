/* The schedules of the learning rate. A class's `methods` is a formula of the `step` and its
 * options; or else its variant is a schedule_kind, which an outside backend knows by name. */
#include "model/layers/graph_parts.h"
#include "model/optimizers/optimizer.h"

berth_status bt_schedule_check(const berth_config *schedule, bt_error *error) {
    if (!option_is_set(schedule, "boundaries")) {
        return BERTH_OK;
    }
    const berth_option *boundaries = bt_option(schedule, "boundaries");
    size_t values = bt_option(schedule, "values")->count;
    if (boundaries->count == 0 || values != boundaries->count + 1) {
        return FAIL_ARGUMENT(error,
                             "a piecewise schedule needs boundaries and one more value, but has "
                             "%zu boundaries and %zu values",
                             boundaries->count, values);
    }
    for (size_t i = 1; i < boundaries->count; i++) {
        if (boundaries->numbers[i] < boundaries->numbers[i - 1]) {
            return FAIL_ARGUMENT(error, "a schedule's boundaries must ascend, but %g follows %g",
                                 boundaries->numbers[i], boundaries->numbers[i - 1]);
        }
    }
    return BERTH_OK;
}

static berth_tensor *listed(berth_graph *graph, const berth_config *schedule, const char *name,
                            berth_dtype dtype) {
    const berth_option *list = bt_option(schedule, name);
    if (list->count == 0) {
        return NULL;
    }
    return bt_constant(graph, name, dtype, BERTH_SHAPE((int64_t)list->count), list->numbers);
}

berth_tensor *bt_counter_value(berth_graph *graph, berth_tensor *counter) {
    const double units[] = {1, COUNTER_PERIOD};
    berth_tensor *parts = berth_op_multiply(
        graph, berth_op_cast(graph, counter, BERTH_FLOAT32, 1),
        bt_constant(graph, "counter_units", BERTH_FLOAT32, BERTH_SHAPE(2), units));
    return berth_op_sum(graph, parts, 0, 0);
}

berth_tensor *bt_schedule_rate(berth_graph *graph, const berth_config *schedule,
                               berth_tensor *iterations) {
    if (schedule->class->methods != NULL) {
        WITH_STEM(graph, schedule->class->short_name);
        return bt_config_formula(graph, schedule, schedule->class->methods,
                                 {"step", tensor_term(bt_counter_value(graph, iterations))});
    }
    schedule_settings settings = {
        .kind = (schedule_kind)schedule->class->variant,
        .initial_rate = option_number(schedule, "initial_learning_rate"),
        .decay_steps = option_number(schedule, "decay_steps"),
        .decay_rate = option_number(schedule, "decay_rate"),
        .staircase = option_flag(schedule, "staircase"),
        .alpha = option_number(schedule, "alpha"),
        .warms_up = option_is_set(schedule, "warmup_target"),
        .warmup_target = option_number(schedule, "warmup_target"),
        .warmup_steps = option_number(schedule, "warmup_steps"),
    };
    berth_tensor *boundaries = listed(graph, schedule, "boundaries", BERTH_INT32);
    berth_tensor *values = listed(graph, schedule, "values", BERTH_FLOAT32);
    return bt_op_scheduled_rate(graph, &settings, iterations, boundaries, values);
}

/* Keras takes steps that are not whole, as a count of samples over a batch size gives. */
static const option decay_options[] = {
    {"initial_learning_rate", OPTION_NUMBER, POSITIVE_RANGE, .required = true},
    {"decay_steps", OPTION_NUMBER, .low = 1, .limit = 0x1p62, .required = true},
    {0},
};

static const option rate_options[] = {
    {"decay_rate", OPTION_NUMBER, POSITIVE_RANGE, .required = true},
    {"staircase", OPTION_FLAG},
    {0},
};

static const char polynomial_decay[] =
    "span = cycle ? decay_steps * maximum(-floor_divide(-step, decay_steps), 1) : decay_steps;"
    "(initial_learning_rate - end_learning_rate) * power(relu(span - step) / span, power)"
    "+ end_learning_rate";

static const char inverse_time_decay[] =
    "initial_learning_rate /"
    "(1 + decay_rate * (staircase ? floor_divide(step, decay_steps) : step / decay_steps))";

/* The logarithms are nudged up, so that no rounding of theirs delays a restart by a step. */
static const char cosine_decay_restarts[] =
    "done = step / first_decay_steps;"
    "restarts = t_mul == 1 ? floor_divide(step, first_decay_steps)"
    ": floor(log1p(done * (t_mul - 1)) / log(t_mul) * 1.000002);"
    "length = power(t_mul, restarts);"
    "part = t_mul == 1 ? done - restarts : (done - (length - 1) / (t_mul - 1)) / length;"
    "height = 0.5 * power(m_mul, restarts) * (1 + cos(pi * part));"
    "initial_learning_rate * ((1 - alpha) * height + alpha)";

const config_class bt_schedule_classes[] = {
    {BERTH_CONFIG_SCHEDULE,
     "ExponentialDecay",
     "exponential_decay",
     {decay_options, rate_options},
     .variant = SCHEDULE_EXPONENTIAL},
    {BERTH_CONFIG_SCHEDULE,
     "CosineDecay",
     "cosine_decay",
     {decay_options, OPTIONS({"alpha", OPTION_NUMBER, POSITIVE_RANGE},
                             {"warmup_target", OPTION_NUMBER, NONE_AT_FIRST, POSITIVE_RANGE},
                             {"warmup_steps", OPTION_NUMBER, .low = 0, .limit = 0x1p62})},
     .variant = SCHEDULE_COSINE},
    {BERTH_CONFIG_SCHEDULE,
     "PiecewiseConstantDecay",
     "piecewise_constant_decay",
     {OPTIONS({"boundaries", OPTION_INTEGERS, SIZE_RANGE, .required = true},
              {"values", OPTION_NUMBERS, POSITIVE_RANGE, .required = true})},
     .variant = SCHEDULE_PIECEWISE},
    {BERTH_CONFIG_SCHEDULE,
     "PolynomialDecay",
     "polynomial_decay",
     {decay_options,
      OPTIONS({"end_learning_rate", OPTION_NUMBER, POSITIVE_RANGE, .initial = 0.0001},
              {"power", OPTION_NUMBER, POSITIVE_RANGE, .initial = 1}, {"cycle", OPTION_FLAG})},
     polynomial_decay},
    {BERTH_CONFIG_SCHEDULE,
     "InverseTimeDecay",
     "inverse_time_decay",
     {decay_options, rate_options},
     inverse_time_decay},
    {BERTH_CONFIG_SCHEDULE,
     "CosineDecayRestarts",
     "cosine_decay_restarts",
     {OPTIONS({"initial_learning_rate", OPTION_NUMBER, POSITIVE_RANGE, .required = true},
              {"first_decay_steps", OPTION_NUMBER, .low = 1, .limit = 0x1p62, .required = true},
              {"t_mul", OPTION_NUMBER, POSITIVE_RANGE, .initial = 2},
              {"m_mul", OPTION_NUMBER, POSITIVE_RANGE, .initial = 1},
              {"alpha", OPTION_NUMBER, POSITIVE_RANGE})},
     cosine_decay_restarts},
    {0},
};

static berth_config *create(const char *class_name, double initial_rate, int64_t decay_steps) {
    berth_config *config = berth_config_from_class(class_name);
    berth_set_number(config, "initial_learning_rate", initial_rate);
    return berth_set_number(config, "decay_steps", (double)decay_steps);
}

berth_config *berth_exponential_decay(double initial_learning_rate, int64_t decay_steps,
                                      double decay_rate) {
    return berth_set_number(create("ExponentialDecay", initial_learning_rate, decay_steps),
                            "decay_rate", decay_rate);
}

berth_config *berth_cosine_decay(double initial_learning_rate, int64_t decay_steps) {
    return create("CosineDecay", initial_learning_rate, decay_steps);
}

berth_config *berth_polynomial_decay(double initial_learning_rate, int64_t decay_steps) {
    return create("PolynomialDecay", initial_learning_rate, decay_steps);
}

berth_config *berth_piecewise_constant_decay(const double *boundaries, const double *values,
                                             size_t count) {
    berth_config *config = berth_config_from_class("PiecewiseConstantDecay");
    berth_set_list(config, "boundaries", boundaries, count);
    return berth_set_list(config, "values", values, count + 1);
}
