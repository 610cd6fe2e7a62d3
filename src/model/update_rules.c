/* Each optimizer's options, with Keras's defaults, and the update that they describe. */
#include <float.h>

#include "model/optimizer.h"

typedef struct {
    double learning_rate;
    double momentum;
    bool nesterov;
} sgd_settings;

static const option sgd_options[] = {
    {OPTION(sgd_settings, learning_rate, OPTION_NUMBER), POSITIVE_RANGE, .initial = 0.01},
    {OPTION(sgd_settings, momentum, OPTION_NUMBER), .low = 0, .limit = 1 + DBL_EPSILON},
    {OPTION(sgd_settings, nesterov, OPTION_FLAG)},
    {0},
};

static update_rule sgd_rule(const void *settings) {
    const sgd_settings *sgd = settings;
    return (update_rule){.learning_rate = sgd->learning_rate,
                         .settings = {METHOD_SGD, .momentum = sgd->momentum,
                                      .nesterov = sgd->nesterov, .accumulation_steps = 1},
                         .state = {sgd->momentum != 0 ? "momentum" : NULL}};
}

const optimizer_class bt_optimizer_sgd = {
    {CONFIG_OPTIMIZER, "SGD", "sgd", NULL, sgd_options, sizeof(sgd_settings)},
    sgd_rule,
};

berth_config *berth_sgd(double learning_rate) {
    return berth_set_number(bt_config_create(&bt_optimizer_sgd.base), "learning_rate",
                            learning_rate);
}

typedef struct {
    double learning_rate;
    double beta_1;
    double beta_2;
    double epsilon;
    bool amsgrad;
} adam_settings;

/* A beta from here on is 1 as a float, and its bias correction would divide by zero. */
#define BETA_RANGE .low = 0, .limit = 1 - 0x1p-25

static const option adam_options[] = {
    {OPTION(adam_settings, learning_rate, OPTION_NUMBER), POSITIVE_RANGE, .initial = 0.001},
    {OPTION(adam_settings, beta_1, OPTION_NUMBER), BETA_RANGE, .initial = 0.9},
    {OPTION(adam_settings, beta_2, OPTION_NUMBER), BETA_RANGE, .initial = 0.999},
    {OPTION(adam_settings, epsilon, OPTION_NUMBER), POSITIVE_RANGE, .initial = 1e-7},
    {OPTION(adam_settings, amsgrad, OPTION_FLAG)},
    {0},
};

static update_rule adam_rule(const void *settings) {
    const adam_settings *adam = settings;
    return (update_rule){.learning_rate = adam->learning_rate,
                         .settings = {METHOD_ADAM, .beta_1 = adam->beta_1, .beta_2 = adam->beta_2,
                                      .epsilon = adam->epsilon, .amsgrad = adam->amsgrad,
                                      .accumulation_steps = 1},
                         .state = {"momentum", "velocity", adam->amsgrad ? "velocity_hat" : NULL}};
}

const optimizer_class bt_optimizer_adam = {
    {CONFIG_OPTIMIZER, "Adam", "adam", NULL, adam_options, sizeof(adam_settings)},
    adam_rule,
};

berth_config *berth_adam(double learning_rate) {
    return berth_set_number(bt_config_create(&bt_optimizer_adam.base), "learning_rate",
                            learning_rate);
}
