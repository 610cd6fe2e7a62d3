/* Reads the arguments of Keras's compile(), and gives them to the model. What Berth lacks of them
 * stops only the calls that need it, unless the model is refused anyway. */
#include "io/keras/config/custom.h"
#include "io/keras/config/meanings.h"
#include "io/keras/config/nonfinite.h"

static size_t output_count(const blueprint *model) {
    return is_class(model, "Sequential") ? 1 : model->outputs.count;
}

static const char *output_name(const blueprint *model, size_t output) {
    return is_class(model, "Sequential") ? model->layers[model->layer_count - 1].name
                                         : model->outputs.items[output].layer->name;
}

/* The output's key if the outputs are a dictionary, or "". */
static const char *output_key(const blueprint *model, size_t output) {
    return model->outputs.keys != NULL ? model->outputs.keys[output] : "";
}

/* Keys are those of the outputs' dictionary, or else the names of their layers. */
static void share_by_key(loader *self, const json_t *dictionary, json_t **shares) {
    for (int by_name = 0; by_name < 2; by_name++) {
        size_t used = 0;
        for (size_t i = 0; i < output_count(&self->plan); i++) {
            const char *key = by_name ? output_name(&self->plan, i) : output_key(&self->plan, i);
            shares[i] = json_object_get(dictionary, key);
            used += shares[i] != NULL;
        }
        if (used >= json_object_size(dictionary)) {
            return;
        }
    }
    bt_keras_refuse(self, "it has a key that names no output");
}

/* To Keras 2, a list of metrics that holds no lists is for every output. */
static bool is_for_every_output(const loader *self, const json_t *metrics) {
    bool flat = self->version < KERAS_3;
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        flat = flat && !json_is_array(json_array_get(metrics, i));
    }
    return flat || json_array_size(metrics) == 0 || output_count(&self->plan) == 1;
}

/* Each output's part of an argument, which may be one value, a list or a dictionary. */
static json_t **share_out(loader *self, const json_t *config, const char *argument) {
    size_t count = output_count(&self->plan);
    json_t *value = json_object_get(config, argument);
    json_t **shares = bt_keras_allocate(self, count, sizeof *shares);
    if (shares == NULL) {
        return NULL;
    }
    self->subject = bt_io_format("compile()'s %s", argument);
    bool is_metrics = strstr(argument, "metrics") != NULL;
    bool is_list = json_is_array(value) && !(is_metrics && is_for_every_output(self, value));
    if (json_is_object(value) && json_object_get(value, "class_name") == NULL) {
        share_by_key(self, value, shares);
    } else if (is_list && json_array_size(value) != count) {
        bt_keras_refuse(self, "it lists %zu for %zu outputs", json_array_size(value), count);
    } else {
        for (size_t i = 0; i < count; i++) {
            shares[i] = is_list ? json_array_get(value, i) : value;
        }
    }
    return shares;
}

#define OPTIMIZER_REMEDY "to train without it, give the load option optimizer = false"
#define LOSS_REMEDY "to train or evaluate without it, give the load option losses = false"
#define METRIC_REMEDY "that metric is left out"

static void begin_part(loader *self) {
    self->lenient = self->refusal_count == 0;
}

static void read_loss(loader *self, json_t *given, const json_t *weight,
                      planned_objectives *output) {
    begin_part(self);
    self->subject = bt_io_format("the loss %s", bt_keras_value_text(given).text);
    berth_config *loss = bt_keras_read_config(self, given, BERTH_CONFIG_LOSS);
    loss = bt_keras_adapt_objective(self, loss, NULL);
    output->loss_weight = is_absent(weight) ? 1 : bt_keras_number(weight);
    if (!is_absent(weight) && !json_is_number(weight)) {
        bt_keras_refuse(self, "its weight is %s", bt_keras_value_text(weight).text);
    }
    output->loss_is_refused = bt_keras_put_off(self, &self->lacks_to_evaluate, LOSS_REMEDY);
    output->loss = output->loss_is_refused ? NULL : loss;
}

static void read_losses(loader *self, const json_t *config) {
    begin_part(self);
    json_t **losses = share_out(self, config, "loss");
    json_t **weights = share_out(self, config, "loss_weights");
    bool is_refused = bt_keras_put_off(self, &self->lacks_to_evaluate, LOSS_REMEDY);
    for (size_t i = 0; losses != NULL && weights != NULL && i < output_count(&self->plan); i++) {
        self->objectives[i].loss_is_refused = is_refused;
        if (!is_refused && !is_absent(losses[i])) {
            read_loss(self, losses[i], weights[i], &self->objectives[i]);
        }
    }
}

/* Keras 3 names a metric that is given as text with that very text. With several outputs, Keras 2
 * wrote into a metric's name the prefix that its score gets. */
static const char *metric_name(const loader *self, const json_t *metric, size_t output) {
    if (json_is_string(metric) && self->version >= KERAS_3) {
        return bt_keras_without_package(json_string_value(metric));
    }
    const char *name = bt_keras_text(json_object_get(metric, "config"), "name");
    short_text prefix = bt_io_format("%s_", output_name(&self->plan, output));
    bool has_prefix =
        self->version < KERAS_3 && output_count(&self->plan) > 1 && begins_with(name, prefix.text);
    return name + (has_prefix ? strlen(prefix.text) : 0);
}

/* NULL if it is left out. */
static berth_config *read_metric(loader *self, json_t *given, size_t output) {
    const char *name = metric_name(self, given, output);
    if (same(bt_keras_text(given, "class_name"), "MeanMetricWrapper")) {
        given = json_object_get(json_object_get(given, "config"), "fn");
    }
    begin_part(self);
    self->subject = bt_io_format("the metric %s", bt_keras_value_text(given).text);
    berth_config *metric = bt_keras_read_config(self, given, BERTH_CONFIG_METRIC);
    if (same(berth_config_class(metric), "CosineSimilarity") &&
        json_object_get(json_object_get(given, "config"), "reduction") != NULL) {
        bt_keras_refuse(self, "it is the loss of that name, whose sign is not the metric's");
    }
    if (name[0] != '\0') {
        berth_set_text(metric, "name", name);
    }
    metric = bt_keras_adapt_objective(self, metric, self->objectives[output].loss);
    return bt_keras_put_off(self, NULL, METRIC_REMEDY) ? NULL : metric;
}

static config_list read_metrics(loader *self, json_t *share, size_t output) {
    json_t *leaves = bt_keras_flatten(self, share, false);
    config_list metrics = {0, bt_keras_allocate(self, json_array_size(leaves), sizeof(void *))};
    for (size_t i = 0; metrics.items != NULL && i < json_array_size(leaves); i++) {
        json_t *leaf = json_array_get(leaves, i);
        metrics.items[metrics.count] = json_is_null(leaf) ? NULL : read_metric(self, leaf, output);
        metrics.count += metrics.items[metrics.count] != NULL;
    }
    return metrics;
}

static void read_all_metrics(loader *self, const json_t *config) {
    begin_part(self);
    json_t **plain = share_out(self, config, "metrics");
    json_t **weighted = share_out(self, config, "weighted_metrics");
    if (bt_keras_put_off(self, NULL, "the metrics are left out")) {
        return;
    }
    for (size_t i = 0; plain != NULL && weighted != NULL && i < output_count(&self->plan); i++) {
        self->objectives[i].metrics = read_metrics(self, plain[i], i);
        self->objectives[i].weighted_metrics = read_metrics(self, weighted[i], i);
    }
}

/* Scaling the loss serves only half precision, so the optimizer that is wrapped for it will do. */
static json_t *unwrap_optimizer(json_t *optimizer) {
    json_t *inner = json_object_get(json_object_get(optimizer, "config"), "inner_optimizer");
    bool scales_loss = inner != NULL &&
                       strstr(bt_keras_text(optimizer, "class_name"), "LossScaleOptimizer") != NULL;
    return scales_loss ? inner : optimizer;
}

static void read_optimizer(loader *self, const json_t *config) {
    json_t *given = json_object_get(config, "optimizer_config"); /* Its name in a .h5 file. */
    given = unwrap_optimizer(given != NULL ? given : json_object_get(config, "optimizer"));
    if (is_absent(given)) {
        return;
    }
    begin_part(self);
    self->subject = bt_io_format("the optimizer %s", bt_keras_value_text(given).text);
    self->optimizer = bt_keras_read_config(self, given, BERTH_CONFIG_OPTIMIZER);
    bt_keras_adapt_optimizer(self, self->optimizer, json_object_get(given, "config"));
    bt_keras_put_off(self, &self->lacks_to_train, OPTIMIZER_REMEDY);
}

berth_status bt_keras_read_compile(loader *self, json_t *config) {
    self->objectives = bt_keras_allocate(self, output_count(&self->plan), sizeof *self->objectives);
    if (self->exhausted) {
        return FAIL_ALLOCATION(self);
    }
    for (size_t i = 0; i < output_count(&self->plan); i++) {
        self->objectives[i].loss_is_refused = self->lacks_to_evaluate.text[0] != '\0';
    }
    if (self->options.optimizer) {
        read_optimizer(self, config);
    }
    if (self->options.losses && self->lacks_to_evaluate.text[0] == '\0') {
        read_losses(self, config);
    }
    if (self->options.metrics) {
        read_all_metrics(self, config);
    }
    return BERTH_OK;
}

/* Keras finds out only in training that a loss or a metric does not suit its output. */
static berth_status tolerate(loader *self, berth_status status, refusal_line *lack,
                             const char *remedy) {
    if (status != BERTH_ERROR_ARGUMENT) {
        return status;
    }
    self->lenient = true;
    self->subject = bt_io_format("compile()");
    bt_keras_refuse(self, "%s", berth_error_message(self->context));
    bt_keras_put_off(self, lack, remedy);
    return berth_model_forget_mistakes(self->model);
}

static berth_status set_objectives(loader *self, size_t output, planned_objectives *plan) {
    berth_model *model = self->model;
    if (plan->loss != NULL) {
        berth_status status =
            berth_model_set_loss(model, output, berth_config_copy(plan->loss), plan->loss_weight);
        plan->loss_is_refused = status != BERTH_OK;
        TRY(tolerate(self, status, &self->lacks_to_evaluate, LOSS_REMEDY));
    }
    for (size_t i = 0; i < plan->metrics.count; i++) {
        berth_config *metric = berth_config_copy(plan->metrics.items[i]);
        TRY(tolerate(self, berth_model_add_metric(model, output, metric), NULL, METRIC_REMEDY));
    }
    for (size_t i = 0; i < plan->weighted_metrics.count; i++) {
        berth_config *metric = berth_config_copy(plan->weighted_metrics.items[i]);
        TRY(tolerate(self, berth_model_add_weighted_metric(model, output, metric), NULL,
                     METRIC_REMEDY));
    }
    return BERTH_OK;
}

static berth_status expect_refusal(berth_status status) {
    return status == BERTH_ERROR_UNSUPPORTED ? BERTH_OK : status;
}

/* The model remembers a refused config until another takes its place. */
static berth_status record_lacks(loader *self) {
    for (size_t i = 0; i < output_count(&self->plan); i++) {
        if (self->objectives[i].loss_is_refused) {
            berth_config *loss =
                berth_set_mistake(berth_mean_squared_error(), self->lacks_to_evaluate.text);
            TRY(expect_refusal(berth_model_set_loss(self->model, i, loss, 1)));
        }
    }
    if (self->lacks_to_train.text[0] == '\0') {
        return BERTH_OK;
    }
    self->options.optimizer = false; /* Its state is passed over. */
    berth_config *optimizer = berth_set_mistake(berth_sgd(0), self->lacks_to_train.text);
    return expect_refusal(berth_model_set_optimizer(self->model, optimizer));
}

static berth_status compile(loader *self) {
    if (self->optimizer != NULL && self->lacks_to_train.text[0] == '\0') {
        berth_status status =
            berth_model_set_optimizer(self->model, berth_config_copy(self->optimizer));
        TRY(tolerate(self, status, &self->lacks_to_train, OPTIMIZER_REMEDY));
    }
    for (size_t i = 0; i < output_count(&self->plan); i++) {
        TRY(set_objectives(self, i, &self->objectives[i]));
    }
    return record_lacks(self);
}

berth_status bt_keras_compile(loader *self) {
    return bt_keras_blame_file(self, compile(self));
}
