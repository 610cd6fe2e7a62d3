/* Sets each input's scale so that its data is scaled once. */
#include "cli/data/scale.h"

#include <string.h>

/* The input that a value comes from with no weights on the way, or NULL. */
static const berth_value *raw_source(const berth_value *value) {
    const berth_call *call = berth_value_call(value);
    while (call->input_count > 0 && berth_layer_weight_count(call->layer) == 0 &&
           berth_model_weight_count(berth_layer_model(call->layer)) == 0) {
        value = call->inputs[0];
        call = berth_value_call(value);
    }
    return call->input_count == 0 ? value : NULL;
}

/* A Rescaling layer that takes an input's data, or NULL. */
static const berth_layer *find_rescaling(const berth_model *model, size_t input) {
    for (size_t i = 0; i < berth_model_layer_count(model); i++) {
        const berth_layer *layer = berth_model_layer(model, i);
        bool rescales = strcmp(berth_config_class(berth_layer_config(layer)), "Rescaling") == 0;
        const berth_call *call = berth_layer_call(layer, 0);
        for (size_t k = 0; k < call->input_count; k++) {
            const berth_layer *found =
                rescales ? layer : find_rescaling(berth_layer_model(layer), k);
            if (found != NULL &&
                raw_source(call->inputs[k]) == berth_model_input_value(model, input)) {
                return found;
            }
        }
    }
    return NULL;
}

/* People write 1/255 as 0.0039. */
static bool is_same_factor(double factor, double other) {
    return fabs(factor - other) <= 0.01 * fabs(other);
}

static bool rescales_by(const berth_layer *rescaling, double scale) {
    const berth_option *own = berth_config_find(berth_layer_config(rescaling), "scale");
    return own->count <= 1 &&
           is_same_factor(scale, own->count == 1 ? own->numbers[0] : own->number);
}

/* Whether Berth trained the model, and its file is of format 1, which has no scales. */
static bool has_lost_scale(berth_model *model) {
    berth_position position = berth_position_defaults();
    bool is_lost = berth_model_position(model, &position) == BERTH_OK && position.epochs > 0;
    for (size_t i = 0; i < berth_model_input_count(model); i++) {
        is_lost &= berth_model_input_scale(model, i) == 0;
    }
    return is_lost;
}

/* Gives an input that has a Rescaling layer the scale that leaves its data scaled once. */
static outcome defer_to_layer(const session *shared, size_t input, const berth_array *data,
                              const berth_layer *rescaling, double scale) {
    const char *name = berth_layer_name(rescaling);
    if (rescales_by(rescaling, scale)) {
        warn(shared,
             "the Rescaling layer \"%s\" applies that scale already, so --scale is left out for "
             "its input",
             name);
        return check(shared->context, berth_model_set_input_scale(shared->model, input, 1));
    }
    if (data != NULL && data->dtype == BERTH_UINT8) {
        return BAD_INPUT(
            "the Rescaling layer \"%s\" takes the bytes as they are, so leave out --scale", name);
    }
    warn(shared, "the inputs are scaled twice: by --scale, and by the Rescaling layer \"%s\"",
         name);
    return EXIT_DONE;
}

outcome apply_scale(const session *shared, const array_list *x, double scale) {
    berth_model *model = shared->model;
    bool is_lost = has_lost_scale(model);
    if (isnan(scale)) {
        if (is_lost) {
            warn(shared, "the model's file is of format 1, which does not keep --scale; give the "
                         "one that it was trained with, or --scale 1");
        }
        return EXIT_DONE;
    }
    double saved[MAX_WORDS];
    size_t count =
        berth_model_input_count(model) < MAX_WORDS ? berth_model_input_count(model) : MAX_WORDS;
    for (size_t i = 0; i < count; i++) {
        saved[i] = berth_model_input_scale(model, i);
    }
    STEP(check(shared->context, berth_model_set_input_scale(model, BERTH_EVERY_INPUT, scale)));
    for (size_t i = 0; i < count && !is_lost; i++) {
        const berth_layer *rescaling = scale != 1 ? find_rescaling(model, i) : NULL;
        if (saved[i] != 0 && is_same_factor(scale, saved[i])) {
            STEP(check(shared->context, berth_model_set_input_scale(model, i, saved[i])));
        } else if (rescaling != NULL) {
            STEP(defer_to_layer(shared, i, i < x->count ? &x->arrays[i] : NULL, rescaling, scale));
        } else if (saved[i] != 0) {
            warn(shared, "the model was trained with --scale %g, and %g takes its place", saved[i],
                 scale);
        }
    }
    return EXIT_DONE;
}
