/* Reads the arguments of Keras's compile(), and gives them to the model. */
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

static void read_losses(loader *self, const json_t *config) {
    json_t **losses = share_out(self, config, "loss");
    json_t **weights = share_out(self, config, "loss_weights");
    for (size_t i = 0; losses != NULL && weights != NULL && i < output_count(&self->plan); i++) {
        if (is_absent(losses[i])) {
            continue;
        }
        self->subject = bt_io_format("the loss %s", bt_keras_value_text(losses[i]).text);
        planned_objectives *output = &self->objectives[i];
        berth_config *loss = bt_keras_read_config(self, losses[i], BERTH_CONFIG_LOSS);
        output->loss = bt_keras_adapt_objective(self, loss, NULL);
        output->loss_weight = is_absent(weights[i]) ? 1 : bt_keras_number(weights[i]);
        if (!is_absent(weights[i]) && !json_is_number(weights[i])) {
            bt_keras_refuse(self, "its weight is %s", bt_keras_value_text(weights[i]).text);
        }
    }
}

/* Keras 3 names a metric that is given as text with that very text. With several outputs, Keras 2
 * wrote into a metric's name the prefix that its score gets. */
static const char *metric_name(const loader *self, const json_t *metric, size_t output) {
    if (json_is_string(metric) && self->version >= KERAS_3) {
        return json_string_value(metric);
    }
    const char *name = bt_keras_text(json_object_get(metric, "config"), "name");
    short_text prefix = bt_io_format("%s_", output_name(&self->plan, output));
    bool has_prefix =
        self->version < KERAS_3 && output_count(&self->plan) > 1 && begins_with(name, prefix.text);
    return name + (has_prefix ? strlen(prefix.text) : 0);
}

static config_list read_metrics(loader *self, json_t *share, size_t output) {
    json_t *leaves = bt_keras_flatten(self, share, false);
    config_list metrics = {0, bt_keras_allocate(self, json_array_size(leaves), sizeof(void *))};
    for (size_t i = 0; metrics.items != NULL && i < json_array_size(leaves); i++) {
        json_t *leaf = json_array_get(leaves, i);
        if (json_is_null(leaf)) {
            continue;
        }
        const char *name = metric_name(self, leaf, output);
        self->subject = bt_io_format("the metric %s", bt_keras_value_text(leaf).text);
        if (same(bt_keras_text(leaf, "class_name"), "MeanMetricWrapper")) {
            leaf = json_object_get(json_object_get(leaf, "config"), "fn");
            self->subject = bt_io_format("the metric %s", bt_keras_value_text(leaf).text);
        }
        berth_config *metric = bt_keras_read_config(self, leaf, BERTH_CONFIG_METRIC);
        if (name[0] != '\0') {
            berth_set_text(metric, "name", name);
        }
        metrics.items[metrics.count++] =
            bt_keras_adapt_objective(self, metric, self->objectives[output].loss);
    }
    return metrics;
}

static void read_all_metrics(loader *self, const json_t *config) {
    json_t **plain = share_out(self, config, "metrics");
    json_t **weighted = share_out(self, config, "weighted_metrics");
    for (size_t i = 0; plain != NULL && weighted != NULL && i < output_count(&self->plan); i++) {
        self->objectives[i].metrics = read_metrics(self, plain[i], i);
        self->objectives[i].weighted_metrics = read_metrics(self, weighted[i], i);
    }
}

static void read_optimizer(loader *self, const json_t *config) {
    json_t *optimizer = json_object_get(config, "optimizer_config"); /* Its name in a .h5 file. */
    optimizer = optimizer != NULL ? optimizer : json_object_get(config, "optimizer");
    if (is_absent(optimizer)) {
        return;
    }
    self->subject = bt_io_format("the optimizer %s", bt_keras_value_text(optimizer).text);
    self->optimizer = bt_keras_read_config(self, optimizer, BERTH_CONFIG_OPTIMIZER);
    self->paired_state = json_object_get(json_object_get(optimizer, "config"), "decay") == NULL;
}

berth_status bt_keras_read_compile(loader *self, json_t *config) {
    self->objectives = bt_keras_allocate(self, output_count(&self->plan), sizeof *self->objectives);
    if (self->exhausted) {
        return FAIL_ALLOCATION(self);
    }
    const struct {
        const char *option;
        bool wanted;
        void (*read)(loader *self, const json_t *config);
    } parts[] = {
        {"optimizer", self->options.optimizer, read_optimizer},
        {"losses", self->options.losses, read_losses},
        {"metrics", self->options.metrics, read_all_metrics},
    };
    bool layers_supported = self->refusal_count == 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        size_t earlier = self->refusal_count;
        if (parts[i].wanted) {
            parts[i].read(self, config);
        }
        if (layers_supported && self->refusal_count > earlier) {
            self->subject = bt_io_format("to do without the file's %s", parts[i].option);
            bt_keras_refuse(self, "give the load option %s = false", parts[i].option);
        }
    }
    return BERTH_OK;
}

static berth_status set_objectives(berth_model *model, size_t output,
                                   const planned_objectives *plan) {
    if (plan->loss != NULL) {
        TRY(berth_model_set_loss(model, output, berth_config_copy(plan->loss), plan->loss_weight));
    }
    for (size_t i = 0; i < plan->metrics.count; i++) {
        TRY(berth_model_add_metric(model, output, berth_config_copy(plan->metrics.items[i])));
    }
    for (size_t i = 0; i < plan->weighted_metrics.count; i++) {
        berth_config *metric = berth_config_copy(plan->weighted_metrics.items[i]);
        TRY(berth_model_add_weighted_metric(model, output, metric));
    }
    return BERTH_OK;
}

berth_status bt_keras_compile(loader *self) {
    berth_status status = BERTH_OK;
    if (self->optimizer != NULL) {
        status = berth_model_set_optimizer(self->model, berth_config_copy(self->optimizer));
    }
    for (size_t i = 0; status == BERTH_OK && i < output_count(&self->plan); i++) {
        status = set_objectives(self->model, i, &self->objectives[i]);
    }
    return bt_keras_blame_file(self, status);
}
