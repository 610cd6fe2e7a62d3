/* The settings that say where a model runs, and with which random numbers. */
#include "model/network/settings.h"

#include <stdlib.h>
#include <string.h>

#include "core/device/device_group.h"

berth_status berth_model_set_seed(berth_model *model, uint64_t seed) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_idle(model));
    model->seed = seed;
    model->has_seed = true;
    bt_model_drop_programs(model);
    return BERTH_OK;
}

/* Checks a device's name, and keeps a copy of it in place of the old one. */
static berth_status replace_device(berth_context *context, const char *name, char **kept) {
    char *copy = NULL;
    if (name != NULL) {
        assignment found;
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
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_idle(model));
    return bt_model_record(model, SETUP_DEVICE,
                           replace_device(model->context, device_name, &model->device));
}

berth_status berth_model_set_fallback(berth_model *model, bool allowed) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_idle(model));
    model->allows_fallback = allowed;
    bt_model_drop_programs(model);
    return BERTH_OK;
}

bool bt_path_within(const char *path, const char *name) {
    size_t length = strlen(name);
    return strncmp(path, name, length) == 0 &&
           (path[length] == '\0' || (path[length] == '/' && path[length + 1] != '\0'));
}

const char *bt_model_pin_of(const berth_model *model, const char *path) {
    const model_pin *closest = NULL;
    for (size_t i = 0; i < model->pins.count; i++) {
        const model_pin *pin = &model->pins.items[i];
        if (pin->device != NULL && bt_path_within(path, pin->layer) &&
            (closest == NULL || strlen(pin->layer) > strlen(closest->layer))) {
            closest = pin;
        }
    }
    return closest == NULL ? NULL : closest->device;
}

void bt_model_drop_pins(berth_model *model) {
    for (size_t i = 0; i < model->pins.count; i++) {
        free(model->pins.items[i].layer);
        free(model->pins.items[i].device);
    }
    free(model->pins.items);
}

static berth_status set_pin(berth_model *model, model_pin *pin, const char *device_name) {
    bt_error *error = &model->context->error;
    if (berth_model_find_layer(model, pin->layer) == NULL) {
        return bt_model_fail_to_find(model, "pin", pin->layer);
    }
    berth_status status = bt_expect_one_device(model->context, device_name, "a layer");
    status =
        status != BERTH_OK ? status : replace_device(model->context, device_name, &pin->device);
    if (status != BERTH_OK) {
        bt_error_prefix(error, "cannot pin %s", pin->layer);
    }
    return status;
}

static berth_status find_or_add_pin(berth_model *model, const char *layer, model_pin **found) {
    for (size_t i = 0; i < model->pins.count; i++) {
        *found = &model->pins.items[i];
        if (strcmp((*found)->layer, layer) == 0) {
            return BERTH_OK;
        }
    }
    char *copy = bt_text_copy(layer);
    *found = copy == NULL ? NULL : LIST_ADD(model->pins);
    if (*found == NULL) {
        free(copy);
        return FAIL_MEMORY(&model->context->error);
    }
    (*found)->layer = copy;
    return BERTH_OK;
}

/* Each failed pin is kept under its layer's name, so that pinning another layer does not hide it.
 */
berth_status berth_model_pin(berth_model *model, const char *layer, const char *device_name) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_idle(model));
    TRY(bt_model_report(model, SETUP_LAYERS));
    model_pin *pin = NULL;
    berth_status found = find_or_add_pin(model, layer == NULL ? "" : layer, &pin);
    bt_model_record(model, SETUP_PIN, found);
    TRY(found);
    bool withdrawn = device_name == NULL && pin->mistake.status != BERTH_OK &&
                     berth_model_find_layer(model, pin->layer) == NULL;
    berth_status status = withdrawn ? BERTH_OK : set_pin(model, pin, device_name);
    pin->mistake = model->context->error;
    pin->mistake.status = status;
    return status;
}
