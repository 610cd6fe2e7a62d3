/* The settings that say where a model runs, and with which seed and input scale. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/model.h"

berth_status berth_model_set_seed(berth_model *model, uint64_t seed) {
    TRY(bt_model_check_idle(model));
    model->seed = seed;
    bt_model_drop_steps(model);
    return BERTH_OK;
}

berth_status berth_model_set_input_scale(berth_model *model, double scale) {
    TRY(bt_model_check_idle(model));
    if (!(fabs(scale) >= FLT_MIN && fabs(scale) <= FLT_MAX)) {
        return bt_model_record(model, SETUP_SCALE,
                               FAIL_ARGUMENT(&model->context->error,
                                             "an input scale is finite and not zero, but got %g",
                                             scale));
    }
    model->input_scale = scale;
    model->has_input_scale = true;
    return bt_model_record(model, SETUP_SCALE, BERTH_OK);
}

/* Checks a device's name, and keeps a copy of it in place of the old one. */
static berth_status replace_device(berth_context *context, const char *name, char **kept) {
    char *copy = NULL;
    if (name != NULL) {
        site found;
        TRY(bt_select_named(context, name, &found));
        copy = bt_text_copy(name);
        if (copy == NULL) {
            return FAIL_MEMORY(&context->error);
        }
    }
    free(*kept);
    *kept = copy;
    return BERTH_OK;
}

berth_status berth_model_set_device(berth_model *model, const char *device_name) {
    TRY(bt_model_check_idle(model));
    return bt_model_record(model, SETUP_DEVICE,
                           replace_device(model->context, device_name, &model->device));
}

static berth_status pin_layer(berth_model *model, const char *name, const char *device_name) {
    bt_error *error = &model->context->error;
    model_layer *layer = bt_model_find_layer(model, name);
    if (layer == NULL) {
        bt_error_set(error, BERTH_ERROR_ARGUMENT, "cannot pin \"%.100s\": there is no such layer",
                     name);
        for (size_t i = 0; i < model->layers.count; i++) {
            bt_text_append(error->message, sizeof error->message, "%s%s",
                           i == 0 ? "; the model has " : ", ", model->layers.items[i].name);
        }
        return BERTH_ERROR_ARGUMENT;
    }
    berth_status status = replace_device(model->context, device_name, &layer->pin);
    if (status != BERTH_OK) {
        bt_error_prefix(error, "cannot pin %s", name);
    }
    return status;
}

/* A failed pin is kept under its layer's name, so that pinning another layer does not hide it. */
berth_status berth_model_pin(berth_model *model, const char *layer, const char *device_name) {
    TRY(bt_model_check_idle(model));
    TRY(bt_context_report(model->context, &model->mistakes[SETUP_LAYERS]));
    layer = layer == NULL ? "" : layer;
    bt_error *earlier = &model->mistakes[SETUP_PIN];
    if (earlier->status != BERTH_OK &&
        strncmp(model->failed_pin.text, layer, sizeof(short_text) - 1) == 0) {
        earlier->status = BERTH_OK;
        if (device_name == NULL && bt_model_find_layer(model, layer) == NULL) {
            return BERTH_OK;
        }
    }
    bt_model_drop_steps(model);
    berth_status status = pin_layer(model, layer, device_name);
    if (status != BERTH_OK && earlier->status == BERTH_OK) {
        snprintf(model->failed_pin.text, sizeof model->failed_pin.text, "%s", layer);
        bt_model_record(model, SETUP_PIN, status);
    }
    return status;
}
