/* The factors by which a model's data is multiplied as it is read. */
#include <math.h>

#include "model/network/settings.h"

double bt_model_given_scale(const berth_model *model, size_t input) {
    double own = model->inputs.items[input].scale;
    return own != 0 ? own : model->common_scale;
}

double bt_model_scale(const berth_model *model, size_t input) {
    double given = bt_model_given_scale(model, input);
    return given == 0 || model->inputs.items[input].id_limit > 0 ? 1 : given;
}

double berth_model_input_scale(const berth_model *model, size_t input) {
    HOLD(CONTEXT_OF(model));
    if (input >= berth_model_input_count(model)) {
        return 0;
    }
    return bt_model_given_scale(model, input) != 0 ? bt_model_scale(model, input) : 0;
}

static berth_status set_scale(berth_model *model, size_t input, double scale) {
    bt_error *error = &model->context->error;
    if (!(fabs(scale) >= FLT_MIN && fabs(scale) <= FLT_MAX)) {
        return FAIL_ARGUMENT(error, "an input scale is finite and not zero, but got %g", scale);
    }
    if (input == BERTH_EVERY_INPUT) {
        model->common_scale = scale;
        for (size_t i = 0; i < model->inputs.count; i++) {
            model->inputs.items[i].scale = 0;
        }
        return BERTH_OK;
    }
    if (input >= model->inputs.count) {
        return FAIL_ARGUMENT(error, "there is no input %zu to scale: the model has %zu", input,
                             model->inputs.count);
    }
    if (model->inputs.items[input].id_limit > 0 && scale != 1) {
        return FAIL_ARGUMENT(error, "input %zu holds an Embedding's ids, which cannot be scaled",
                             input);
    }
    model->inputs.items[input].scale = scale;
    return BERTH_OK;
}

berth_status berth_model_set_input_scale(berth_model *model, size_t input, double scale) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_idle(model));
    return bt_model_record_at(model, SETUP_SCALE, input, model->inputs.count,
                              set_scale(model, input, scale));
}

/* The layer of `model` that is, or holds, a model with a scale other than 1; or NULL. */
static const berth_layer *find_scaled_layer(const berth_model *model) {
    for (size_t l = 0; model->nesting > 0 && l < model->layers.count; l++) {
        const berth_model *inner = berth_config_model(model->layers.items[l]->config);
        bool scaled = inner != NULL && find_scaled_layer(inner) != NULL;
        for (size_t i = 0; inner != NULL && i < inner->inputs.count; i++) {
            scaled |= bt_model_scale(inner, i) != 1;
        }
        if (scaled) {
            return model->layers.items[l];
        }
    }
    return NULL;
}

/* A nested model's scale cannot be applied in its place, since Keras would not apply it there. */
berth_status bt_model_check_scales(const berth_model *model) {
    const berth_layer *scaled = find_scaled_layer(model);
    for (size_t i = 0; scaled != NULL && i < model->inputs.count; i++) {
        if (model->inputs.items[i].id_limit == 0 && bt_model_given_scale(model, i) == 0) {
            return FAIL_ARGUMENT(&model->context->error,
                                 "%.100s has an input scale, which does not apply while it is "
                                 "nested; set one for input %zu of the outer model, or 1 for none",
                                 scaled->name, i);
        }
    }
    return BERTH_OK;
}
