/* Keras takes every output for probabilities unless it is told otherwise, and then trains badly in
 * silence. Berth goes by how the model ends, and keeps to Keras only in what was set explicitly. */
#include "model/trainer/logits.h"

/* The probability at which Keras's metrics divide two classes, and its logit. */
static const double even_probability = 0.5;
static const double even_logit = 0;

/* The goals own their configs, and are const only to the application. NULL if there is none. */
static option_value *find_value(const berth_config *config, const char *name) {
    size_t index = config == NULL ? 0 : bt_config_index(config, name);
    return config == NULL || index == config->count ? NULL : (option_value *)&config->values[index];
}

static option_value *find_threshold(const berth_config *metric) {
    option_value *single = find_value(metric, "threshold");
    return single != NULL ? single : find_value(metric, "thresholds");
}

/* The option by which a metric takes logits, or NULL. */
static option_value *find_switch(const berth_config *metric) {
    option_value *flag = find_value(metric, "from_logits");
    return flag != NULL ? flag : find_threshold(metric);
}

static bool expects_probabilities(const option_value *value) {
    return value->view.type == BERTH_OPTION_NONE ||
           value->view.number == (value->spec->type == OPTION_FLAG ? 0 : even_probability);
}

/* The option stays open, so that it follows a later loss too. */
static void decide(const berth_config *config, option_value *value, bool logits) {
    const berth_option flag = {.type = BERTH_OPTION_FLAG, .number = true};
    const berth_option threshold = {.type = BERTH_OPTION_NUMBER, .number = even_logit};
    value->given = false;
    if (logits) {
        bt_config_store((berth_config *)config, value,
                        value->spec->type == OPTION_FLAG ? flag : threshold);
    } else {
        bt_config_reset((berth_config *)config, value);
    }
}

static const berth_config *loss_of(const berth_model *model, size_t output) {
    return trainer_of(model)->scores.outputs[output].view.loss;
}

static bool is_crossentropy(const berth_config *config) {
    return berth_config_kind_of(config) == BERTH_CONFIG_LOSS &&
           find_value(config, "from_logits") != NULL;
}

/* Its threshold is never 0, and without one it picks the largest. */
static bool is_f_score(const berth_config *metric) {
    return find_value(metric, "average") != NULL;
}

static bool needs_probabilities(const berth_config *config) {
    return objective_of(config) != NULL &&
           (objective_of(config)->needs_probabilities ||
            (is_f_score(config) && option_is_set(config, "threshold")));
}

/* Whether a metric is given logits. Without a cross-entropy to say so, no output has any. */
static bool sees_logits(const berth_model *model, size_t output, const berth_config *metric) {
    const berth_config *loss = loss_of(model, output);
    return !berth_model_gives_probabilities(model, output) &&
           (is_crossentropy(loss) ? option_flag(loss, "from_logits") : is_crossentropy(metric));
}

/* The option by which a metric takes logits; or NULL if it has none, or only ranks the classes. */
static option_value *switch_in_use(const berth_model *model, size_t output,
                                   const berth_config *metric) {
    bool ranks = objective_of(metric) == NULL
                     ? !bt_accuracy_is_binary(model->outputs.items[output]->shape)
                     : is_f_score(metric) && !option_is_set(metric, "threshold");
    return ranks ? NULL : find_switch(metric);
}

/* No threshold on one class's logit stands for a probability, which depends on the others too. */
static bool needs_softmax(const berth_model *model, size_t output, const berth_config *metric) {
    return sees_logits(model, output, metric) && !is_crossentropy(metric) &&
           objective_of(loss_of(model, output))->compares_classes;
}

static berth_status settle_metric(berth_model *model, size_t output, const berth_config *metric) {
    option_value *value = switch_in_use(model, output, metric);
    const berth_config *loss = loss_of(model, output);
    bool logits = sees_logits(model, output, metric);
    /* A file spells out its metrics' defaults, which were not meant for a loss that it lacks. */
    bool decided = logits && is_crossentropy(loss) && !find_value(loss, "from_logits")->given;
    if (decided && needs_probabilities(metric)) {
        return FAIL_ARGUMENT(&model->context->error,
                             "the metric %s needs probabilities, but the output %.100s gives "
                             "logits; end it in a sigmoid or a softmax",
                             metric->class->short_name, berth_model_output_name(model, output));
    }
    if (value == NULL || (value->given && !(decided && expects_probabilities(value)))) {
        return BERTH_OK;
    }
    bool unsuited = needs_softmax(model, output, metric);
    if (unsuited && decided) {
        return FAIL_ARGUMENT(&model->context->error,
                             "the metric %s needs probabilities, but the output %.100s gives the "
                             "logits of several classes; end it in a softmax, or use accuracy",
                             metric->class->short_name, berth_model_output_name(model, output));
    }
    decide(metric, value, logits && !unsuited);
    return BERTH_OK;
}

berth_status bt_logits_settle(berth_model *model, size_t output) {
    const output_goals *goals = &trainer_of(model)->scores.outputs[output];
    option_value *flag = find_value(goals->view.loss, "from_logits");
    if (flag != NULL && !flag->given) {
        decide(goals->view.loss, flag, !berth_model_gives_probabilities(model, output));
    }
    for (int weighted = 0; weighted < 2; weighted++) {
        for (size_t i = 0; i < goals->metrics[weighted].count; i++) {
            TRY(settle_metric(model, output, goals->metrics[weighted].items[i]));
        }
    }
    return BERTH_OK;
}

void bt_logits_review_loss(const berth_model *model, size_t output) {
    const berth_config *loss = loss_of(model, output);
    if (!is_crossentropy(loss)) {
        return;
    }
    const char *name = berth_model_output_name(model, output);
    bool probabilities = berth_model_gives_probabilities(model, output);
    bool logits = option_flag(loss, "from_logits");
    if (logits && !find_value(loss, "from_logits")->given) {
        bt_context_log(model->context, BERTH_LOG_INFO,
                       "the output %.100s has no softmax or sigmoid, so %s takes it as logits",
                       name, loss->class->short_name);
    } else if (logits == probabilities) {
        bt_context_log(model->context, BERTH_LOG_WARNING,
                       "the output %.100s has %s softmax or sigmoid, but its %s has "
                       "from_logits=%s, which is obeyed as in Keras; a loss that is named again "
                       "without that option takes %s",
                       name, probabilities ? "a" : "no", loss->class->short_name,
                       logits ? "True" : "False", probabilities ? "probabilities" : "logits");
    }
}

void bt_logits_review_metric(const berth_model *model, size_t output, const berth_config *metric) {
    const option_value *value = switch_in_use(model, output, metric);
    if (value == NULL && is_f_score(metric) &&
        bt_accuracy_is_binary(model->outputs.items[output]->shape)) {
        bt_context_log(
            model->context, BERTH_LOG_WARNING,
            "the metric %s has no threshold, so as in Keras it takes every sample of the "
            "output %.100s for a positive; set one, such as 0.5",
            metric->class->short_name, berth_model_output_name(model, output));
    }
    bool is_stuck = needs_probabilities(metric);
    const char *remedy = is_stuck ? "end the model in a sigmoid"
                                  : "a metric that is named again without options takes logits";
    if (sees_logits(model, output, metric) &&
        (is_stuck || (value != NULL && expects_probabilities(value)))) {
        bt_context_log(model->context, BERTH_LOG_WARNING,
                       "the metric %s takes the logits of the output %.100s for probabilities, as "
                       "in Keras; %s",
                       metric->class->short_name, berth_model_output_name(model, output),
                       needs_softmax(model, output, metric) ? "end the model in a softmax"
                                                            : remedy);
    }
}
