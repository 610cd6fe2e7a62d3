/* Each optimizer's options, with Keras's defaults. A class has an update_rule, or else its variant
 * is its update_method. */
#include "core/device/context.h"
#include "core/formula/text.h"
#include "model/optimizers/optimizer.h"

static void name_state(berth_optimizer *self) {
    const update_settings *settings = &self->settings;
    const char *momentum = settings->momentum != 0 ? "momentum" : NULL;
    const char *const kept[][MAX_METHOD_STATE] = {
        [METHOD_SGD] = {momentum},
        [METHOD_ADAM] = {"momentum", "velocity", settings->amsgrad ? "velocity_hat" : NULL},
        [METHOD_RMSPROP] = {"velocity", momentum, settings->centered ? "average_gradient" : NULL},
        [METHOD_ADAGRAD] = {"accumulator"},
        [METHOD_ADADELTA] = {"accumulated_grad", "accumulated_delta_var"},
    };
    const update_rule *rule = optimizer_rule(self);
    size_t count = 0;
    if (optimizer_averages(self)) {
        self->state_names[count++] = "average";
    }
    if (settings->accumulation_steps > 1) {
        self->state_names[count++] = "gradient_accumulator";
    }
    for (size_t i = 0; i < MAX_METHOD_STATE; i++) {
        self->state_names[count] = rule != NULL ? rule->state[i] : kept[settings->method][i];
        count += self->state_names[count] != NULL;
    }
}

bool bt_optimizer_corrects(const berth_optimizer *self) {
    const update_rule *rule = optimizer_rule(self);
    return rule == NULL ? self->settings.method == METHOD_ADAM
                        : rule->each_step != NULL && bt_text_mentions(rule->each_step, "t");
}

berth_status bt_optimizer_configure(berth_optimizer *self) {
    const berth_config *config = self->config;
    bt_error *error = &self->context->error;
    TRY(bt_config_check(config, BERTH_CONFIG_OPTIMIZER, error));
    if (option_is_set(config, "clipnorm") + option_is_set(config, "global_clipnorm") +
            option_is_set(config, "clipvalue") >
        1) {
        return FAIL_ARGUMENT(error, "set only one of clipnorm, global_clipnorm and clipvalue");
    }
    if (optimizer_schedule(self) != NULL) {
        TRY(bt_schedule_check(optimizer_schedule(self), error));
    }
    int32_t steps = (int32_t)option_integer(config, "gradient_accumulation_steps");
    self->settings = (update_settings){
        .method = (update_method)config->class->variant,
        .momentum = option_number(config, "momentum"),
        .beta_1 = option_number(config, "beta_1"),
        .beta_2 = option_number(config, "beta_2"),
        .rho = option_number(config, "rho"),
        .epsilon = option_number(config, "epsilon"),
        .weight_decay = option_number(config, "weight_decay"),
        .nesterov = option_flag(config, "nesterov"),
        .amsgrad = option_flag(config, "amsgrad"),
        .centered = option_flag(config, "centered"),
        .accumulation_steps = steps > 0 ? steps : 1,
    };
    name_state(self);
    return BERTH_OK;
}

static const option shared_options[] = {
    {"clipnorm", OPTION_NUMBER, NONE_AT_FIRST, POSITIVE_RANGE},
    {"global_clipnorm", OPTION_NUMBER, NONE_AT_FIRST, POSITIVE_RANGE},
    {"clipvalue", OPTION_NUMBER, NONE_AT_FIRST, BOUND_RANGE},
    {"gradient_accumulation_steps", OPTION_INTEGER, NONE_AT_FIRST, .low = 2, .limit = 0x1p15},
    {"use_ema", OPTION_FLAG},
    {"ema_momentum", OPTION_NUMBER, SHARE_RANGE, .initial = 0.99},
    {"ema_overwrite_frequency", OPTION_INTEGER, NONE_AT_FIRST, SIZE_RANGE},
    {0},
};

// clang-format off
#define RATE(value) \
    {"learning_rate", OPTION_RATE, BERTH_CONFIG_SCHEDULE, POSITIVE_RANGE, .initial = (value)}
#define DECAY {"weight_decay", OPTION_NUMBER, NONE_AT_FIRST, POSITIVE_RANGE}
#define EPSILON {"epsilon", OPTION_NUMBER, POSITIVE_RANGE, .initial = 1e-7}
#define AMSGRAD {"amsgrad", OPTION_FLAG}
#define MOMENTUM {"momentum", OPTION_NUMBER, SHARE_RANGE}
#define RHO(value) {"rho", OPTION_NUMBER, SHARE_RANGE, .initial = (value)}
// clang-format on

/* A beta from here on is 1 as a float, and its bias correction would divide by zero. */
#define BETA_RANGE .low = 0, .limit = 1 - 0x1p-25

static const option adam_options[] = {
    RATE(0.001),
    {"beta_1", OPTION_NUMBER, BETA_RANGE, .initial = 0.9},
    {"beta_2", OPTION_NUMBER, BETA_RANGE, .initial = 0.999},
    EPSILON,
    {0},
};

static const update_rule nadam = {
    {"momentum", "velocity"},
    "u_product",
    "u = beta_1 * (1 - 0.5 * power(0.96, t * schedule_decay));"
    "u_next = beta_1 * (1 - 0.5 * power(0.96, (t + 1) * schedule_decay));"
    "u_product = u_product * u; a = rate * u_next / (1 - u_product * u_next);"
    "b = rate * (1 - u) / (1 - u_product); c = 1 / (1 - power(beta_2, t))",
    "momentum += (g - momentum) * (1 - beta_1); velocity += (g * g - velocity) * (1 - beta_2);"
    "w -= (a * momentum + b * g) / (sqrt(c * velocity) + epsilon)",
};

static const update_rule adamax = {
    {"momentum", "norm"},
    .each_step = "a = rate / (1 - power(beta_1, t))",
    .each_weight =
        "momentum += (g - momentum) * (1 - beta_1); norm = maximum(beta_2 * norm, abs(g));"
        "w -= a * momentum / (norm + epsilon)",
};

static const update_rule lion = {
    {"momentum"},
    .each_weight = "w -= rate * sign(momentum * beta_1 + g * (1 - beta_1));"
                   "momentum = momentum * beta_2 + g * (1 - beta_2)",
};

static const update_rule lamb = {
    {"momentum", "velocity"},
    .each_step = "a = 1 / (1 - power(beta_1, t)); b = 1 / (1 - power(beta_2, t))",
    .each_weight =
        "momentum += (g - momentum) * (1 - beta_1); velocity += (g * g - velocity) * (1 - beta_2);"
        "step = a * momentum / (sqrt(b * velocity) + epsilon)",
    .by_norms = "w -= (w_norm > 0 ? (step_norm > 0 ? w_norm / step_norm : 1) : 1) * rate * step",
};

static const update_rule ftrl = {
    {"accumulator", "linear"},
    .each_step = "a = 2 * l2_regularization_strength + beta / rate",
    .each_weight =
        "k = -learning_rate_power; l1 = l1_regularization_strength;"
        "before = k == 0.5 ? sqrt(accumulator) : power(accumulator, k); accumulator += g * g;"
        "after = k == 0.5 ? sqrt(accumulator) : power(accumulator, k);"
        "linear += g + (2 * l2_shrinkage_regularization_strength - (after - before) / rate) * w;"
        "w = (clip(linear, -l1, l1) - linear) / (after / rate + a)",
};

static const option ftrl_options[] = {
    RATE(0.001),
    {"learning_rate_power", OPTION_NUMBER, .low = -1e38, .limit = DBL_MIN, .initial = -0.5},
    {"initial_accumulator_value", OPTION_NUMBER, POSITIVE_RANGE, .initial = 0.1},
    {"l1_regularization_strength", OPTION_NUMBER, POSITIVE_RANGE},
    {"l2_regularization_strength", OPTION_NUMBER, POSITIVE_RANGE},
    {"l2_shrinkage_regularization_strength", OPTION_NUMBER, POSITIVE_RANGE},
    {"beta", OPTION_NUMBER, POSITIVE_RANGE},
    DECAY,
    {0},
};

const config_class bt_optimizer_classes[] = {
    {BERTH_CONFIG_OPTIMIZER,
     "SGD",
     "sgd",
     {OPTIONS(RATE(0.01), MOMENTUM, {"nesterov", OPTION_FLAG}, DECAY), shared_options},
     .variant = METHOD_SGD},
    {BERTH_CONFIG_OPTIMIZER,
     "Adam",
     "adam",
     {adam_options, OPTIONS(AMSGRAD, DECAY), shared_options},
     .variant = METHOD_ADAM},
    {BERTH_CONFIG_OPTIMIZER,
     "AdamW",
     "adamw",
     {adam_options,
      OPTIONS(AMSGRAD, {"weight_decay", OPTION_NUMBER, POSITIVE_RANGE, .initial = 0.004}),
      shared_options},
     .variant = METHOD_ADAM},
    {BERTH_CONFIG_OPTIMIZER,
     "RMSprop",
     "rmsprop",
     {OPTIONS(RATE(0.001), RHO(0.9), MOMENTUM, EPSILON, {"centered", OPTION_FLAG}, DECAY),
      shared_options},
     .variant = METHOD_RMSPROP},
    {BERTH_CONFIG_OPTIMIZER,
     "Adagrad",
     "adagrad",
     {OPTIONS(RATE(0.001),
              {"initial_accumulator_value", OPTION_NUMBER, POSITIVE_RANGE, .initial = 0.1}, EPSILON,
              DECAY),
      shared_options},
     .variant = METHOD_ADAGRAD},
    {BERTH_CONFIG_OPTIMIZER,
     "Adadelta",
     "adadelta",
     {OPTIONS(RATE(0.001), RHO(0.95), EPSILON, DECAY), shared_options},
     .variant = METHOD_ADADELTA},
    {BERTH_CONFIG_OPTIMIZER,
     "Nadam",
     "nadam",
     {adam_options,
      OPTIONS(DECAY, {"schedule_decay", OPTION_NUMBER, POSITIVE_RANGE, .initial = 1,
                      .tells_version = true}),
      shared_options},
     &nadam},
    {BERTH_CONFIG_OPTIMIZER,
     "Adamax",
     "adamax",
     {adam_options, OPTIONS(DECAY), shared_options},
     &adamax},
    {BERTH_CONFIG_OPTIMIZER,
     "Lion",
     "lion",
     {OPTIONS(RATE(0.001), {"beta_1", OPTION_NUMBER, SHARE_RANGE, .initial = 0.9},
              {"beta_2", OPTION_NUMBER, SHARE_RANGE, .initial = 0.99}, DECAY),
      shared_options},
     &lion},
    {BERTH_CONFIG_OPTIMIZER, "Lamb", "lamb", {adam_options, OPTIONS(DECAY), shared_options}, &lamb},
    {BERTH_CONFIG_OPTIMIZER, "Ftrl", "ftrl", {ftrl_options, shared_options}, &ftrl},
    {0},
};

static berth_config *create(const char *class_name, double learning_rate) {
    return berth_set_number(berth_config_from_class(class_name), "learning_rate", learning_rate);
}

berth_config *berth_sgd(double learning_rate) {
    return create("SGD", learning_rate);
}

berth_config *berth_adam(double learning_rate) {
    return create("Adam", learning_rate);
}

berth_config *berth_adamw(double learning_rate, double weight_decay) {
    return berth_set_number(create("AdamW", learning_rate), "weight_decay", weight_decay);
}

berth_config *berth_rmsprop(double learning_rate) {
    return create("RMSprop", learning_rate);
}

berth_config *berth_adagrad(double learning_rate) {
    return create("Adagrad", learning_rate);
}

berth_config *berth_adadelta(double learning_rate) {
    return create("Adadelta", learning_rate);
}

berth_config *berth_nadam(double learning_rate) {
    return create("Nadam", learning_rate);
}

berth_config *berth_adamax(double learning_rate) {
    return create("Adamax", learning_rate);
}

berth_config *berth_lion(double learning_rate) {
    return create("Lion", learning_rate);
}

berth_config *berth_lamb(double learning_rate) {
    return create("Lamb", learning_rate);
}

berth_config *berth_ftrl(double learning_rate) {
    return create("Ftrl", learning_rate);
}
