/* Finds the first way in which two models differ, apart from their names and weights. */
#include <math.h>
#include <string.h>

#include "berth/custom.h"
#include "model/trainer/trainer.h"

#define DIFFER(error, ...) FAIL(error, BERTH_ERROR_DATA, __VA_ARGS__)

static short_text option_text(const berth_option *own) {
    short_text text = {""};
    if (own->type == BERTH_OPTION_NONE || own->type == BERTH_OPTION_CONFIG) {
        bt_text_append(text.text, sizeof text.text, "%s",
                       own->config != NULL ? berth_config_class(own->config) : "none");
    } else if (own->type == BERTH_OPTION_TEXT) {
        bt_text_append(text.text, sizeof text.text, "%s", own->text);
    } else if (own->type == BERTH_OPTION_FLAG) {
        bt_text_append(text.text, sizeof text.text, own->number != 0 ? "true" : "false");
    } else if (own->type == BERTH_OPTION_INTEGER || own->type == BERTH_OPTION_NUMBER) {
        bt_text_append(text.text, sizeof text.text, "%.10g", own->number);
    } else {
        for (size_t i = 0; i < own->count; i++) {
            bt_text_append(text.text, sizeof text.text, "%s%.10g", i > 0 ? ", " : "",
                           own->numbers[i]);
        }
    }
    return text;
}

/* Devices take a number as a float, and Keras writes a learning rate as one. */
static bool is_same_number(double number, double other) {
    bool is_whole = number == floor(number) && fabs(number) < 0x1p53; /* Such as a seed. */
    return (isnan(number) && isnan(other)) ||
           (is_whole ? number == other : (float)number == (float)other);
}

static bool is_same_value(const berth_option *own, const berth_option *other) {
    bool same = own->type == other->type && own->count == other->count &&
                (own->type != BERTH_OPTION_TEXT || strcmp(own->text, other->text) == 0) &&
                is_same_number(own->number, other->number);
    for (size_t i = 0; same && i < own->count; i++) {
        same = is_same_number(own->numbers[i], other->numbers[i]);
    }
    return same;
}

/* The usual value of an open size is no part of what an input takes. */
static bool take_same_shapes(const berth_config *input, const berth_config *other) {
    const berth_option *sizes = bt_option(input, "shape");
    const berth_option *others = bt_option(other, "shape");
    bool same = sizes->count == others->count;
    for (int64_t axis = 0; same && axis < (int64_t)sizes->count; axis++) {
        bool is_open = bt_input_is_open(input, axis);
        same = is_open == bt_input_is_open(other, axis) &&
               (is_open || sizes->numbers[axis] == others->numbers[axis]);
    }
    return same;
}

static berth_status compare_layers(const berth_model *model, const berth_model *other,
                                   bt_error *error);

/* A file adds what Keras's base classes have, so only the options that both have are compared. */
static berth_status compare_custom_options(const berth_config *config, const berth_config *other,
                                           bt_error *error) {
    const berth_option *own = NULL;
    for (size_t i = 0; (own = berth_custom_option_at(config, i)) != NULL; i++) {
        const berth_option *twin = berth_custom_option(other, own->name);
        if (twin != NULL && !is_same_value(own, twin)) {
            return DIFFER(error, "%.100s is %s, not %s", own->name, option_text(own).text,
                          option_text(twin).text);
        }
    }
    return BERTH_OK;
}

/* Either may be NULL. */
static berth_status compare_configs(const berth_config *config, const berth_config *other,
                                    bt_error *error) {
    if (config == NULL || other == NULL ||
        strcmp(berth_config_class(config), berth_config_class(other)) != 0 ||
        config->class->kind != other->class->kind) {
        return config == other ? BERTH_OK
                               : DIFFER(error, "%s, not %s",
                                        config != NULL ? berth_config_class(config) : "none",
                                        other != NULL ? berth_config_class(other) : "none");
    }
    const berth_option *own = NULL;
    for (size_t i = 0; (own = berth_config_option(config, i)) != NULL; i++) {
        const berth_option *twin = berth_config_option(other, i);
        /* A model that Keras or an earlier Berth saved again has lost its first version. */
        bool may_differ = config->values[i].spec->tells_version ||
                          (bt_is_input(config) && config->values[i].spec->type == OPTION_INTEGERS &&
                           take_same_shapes(config, other));
        if (!may_differ && !is_same_value(own, twin)) {
            return DIFFER(error, "%s is %s, not %s", own->name, option_text(own).text,
                          option_text(twin).text);
        }
        if (compare_configs(own->config, twin->config, error) != BERTH_OK) {
            bt_error_prefix(error, "%s", own->name);
            return error->status;
        }
    }
    TRY(compare_custom_options(config, other, error));
    return config->model != NULL ? compare_layers(config->model, other->model, error) : BERTH_OK;
}

/* A model numbers its values in the order in which it was built, which a file does not keep. */
static bool are_same_values(berth_value *const *values, berth_value *const *others, size_t count) {
    bool same = true;
    for (size_t i = 0; same && i < count; i++) {
        const berth_call *calls[] = {&values[i]->call->view, &others[i]->call->view};
        same = calls[0]->layer->place == calls[1]->layer->place &&
               calls[0]->index == calls[1]->index && values[i]->index == others[i]->index;
    }
    return same;
}

static bool have_same_arguments(const berth_call *call, const berth_call *twin) {
    bool same =
        call->input_count == twin->input_count && call->argument_count == twin->argument_count;
    for (size_t i = 0; same && i < call->argument_count; i++) {
        same = call->arguments[i].count == twin->arguments[i].count &&
               call->arguments[i].flag == twin->arguments[i].flag;
    }
    return same && are_same_values(call->inputs, twin->inputs, call->input_count);
}

static berth_status compare_layer(const berth_layer *layer, const berth_layer *other,
                                  bt_error *error) {
    TRY(compare_configs(layer->config, other->config, error));
    for (size_t i = 0;; i++) {
        const berth_call *call = berth_layer_call(layer, i);
        const berth_call *twin = berth_layer_call(other, i);
        if (call == NULL && twin == NULL) {
            return BERTH_OK;
        }
        if (call == NULL || twin == NULL || call->mode != twin->mode ||
            !have_same_arguments(call, twin)) {
            return DIFFER(error, "it is called in another way");
        }
    }
}

static berth_status compare_ends(const berth_model *model, const berth_model *other,
                                 bt_error *error) {
    bool same = model->inputs.count == other->inputs.count &&
                model->outputs.count == other->outputs.count &&
                are_same_values(model->outputs.items, other->outputs.items, model->outputs.count);
    for (size_t i = 0; same && i < model->inputs.count; i++) {
        berth_value *const *inputs[] = {&model->inputs.items[i].value,
                                        &other->inputs.items[i].value};
        same = are_same_values(inputs[0], inputs[1], 1) &&
               take_same_shapes((*inputs[0])->call->view.layer->config,
                                (*inputs[1])->call->view.layer->config);
    }
    return same ? BERTH_OK : DIFFER(error, "it has other inputs or outputs");
}

static berth_status compare_layers(const berth_model *model, const berth_model *other,
                                   bt_error *error) {
    if (model->layers.count != other->layers.count) {
        return DIFFER(error, "it has %zu layers, not %zu", model->layers.count,
                      other->layers.count);
    }
    for (size_t i = 0; i < model->layers.count; i++) {
        if (compare_layer(model->layers.items[i], other->layers.items[i], error) != BERTH_OK) {
            bt_error_prefix(error, "layer \"%.100s\"", model->layers.items[i]->name);
            return error->status;
        }
    }
    return compare_ends(model, other, error);
}

static berth_status compare_part(const char *part, const berth_config *config,
                                 const berth_config *other, bt_error *error) {
    if (compare_configs(config, other, error) != BERTH_OK) {
        bt_error_prefix(error, "%s", part);
        return error->status;
    }
    return BERTH_OK;
}

/* The scores have the class that "accuracy" stands for, as a saved file may. */
static berth_status compare_metrics(const score_set *scores, const score_set *others,
                                    bt_error *error) {
    for (size_t i = 0; i < scores->count || i < others->count; i++) {
        static const model_score none = {0};
        const model_score *score = i < scores->count ? &scores->items[i] : &none;
        const model_score *twin = i < others->count ? &others->items[i] : &none;
        TRY(compare_part("a metric", score->config, twin->config, error));
        if (score->role != twin->role || score->output != twin->output) {
            return DIFFER(error, "a metric has another output, or other weights");
        }
    }
    return BERTH_OK;
}

static berth_status compare_objectives(const berth_objectives *goals, const berth_objectives *other,
                                       bt_error *error) {
    static const berth_objectives none = {0};
    goals = goals != NULL ? goals : &none;
    other = other != NULL ? other : &none;
    TRY(compare_part("the loss", goals->loss, other->loss, error));
    if (goals->loss != NULL && !is_same_number(goals->loss_weight, other->loss_weight)) {
        return DIFFER(error, "a loss has the weight %g, not %g", goals->loss_weight,
                      other->loss_weight);
    }
    return BERTH_OK;
}

berth_status berth_model_check_alike(berth_model *model, berth_model *other) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_built(model));
    bt_error *error = &model->context->error;
    if (other == NULL || other->context != model->context) {
        return FAIL_ARGUMENT(error, "the other model is NULL or belongs to another context");
    }
    TRY(bt_model_check_built(other));
    TRY(compare_layers(model, other, error));
    for (size_t o = 0; o < model->outputs.count; o++) {
        TRY(compare_objectives(berth_model_objectives(model, o), berth_model_objectives(other, o),
                               error));
    }
    TRY(compare_metrics(&trainer_of(model)->scores, &trainer_of(other)->scores, error));
    return compare_part("the optimizer", berth_optimizer_config(trainer_of(model)->optimizer),
                        berth_optimizer_config(trainer_of(other)->optimizer), error);
}
