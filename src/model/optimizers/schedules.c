/* The schedules of the learning rate. A class's variant is its schedule_kind. */
#include "model/layers/graph_parts.h"
#include "model/optimizers/optimizer.h"

berth_status bt_schedule_check(const berth_config *schedule, bt_error *error) {
    if (schedule->class->variant != SCHEDULE_PIECEWISE) {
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

berth_tensor *bt_schedule_rate(berth_graph *graph, const berth_config *schedule,
                               berth_tensor *iterations) {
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

const config_class bt_schedule_classes[] = {
    {BERTH_CONFIG_SCHEDULE,
     "ExponentialDecay",
     "exponential_decay",
     {decay_options, OPTIONS({"decay_rate", OPTION_NUMBER, POSITIVE_RANGE, .required = true},
                             {"staircase", OPTION_FLAG})},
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

berth_config *berth_piecewise_constant_decay(const double *boundaries, const double *values,
                                             size_t count) {
    berth_config *config = berth_config_from_class("PiecewiseConstantDecay");
    berth_set_list(config, "boundaries", boundaries, count);
    return berth_set_list(config, "values", values, count + 1);
}
