/* What the application has said of a model's inputs and of its layers' devices. */
#ifndef BERTH_MODEL_NETWORK_SETTINGS_H
#define BERTH_MODEL_NETWORK_SETTINGS_H

#include "model/network/model.h"

/* input_scale.c */

/* The scale that was set for an input, or 0; and that by which its data is multiplied. */
double bt_model_given_scale(const berth_model *model, size_t input);
double bt_model_scale(const berth_model *model, size_t input);

/* Fails if a nested model has a scale, and the model does not say what takes its place. */
berth_status bt_model_check_scales(const berth_model *model);

/* settings.c */

/* The device to which a layer, or a model that it is nested in, is pinned; or NULL. */
const char *bt_model_pin_of(const berth_model *model, const char *path);
void bt_model_drop_pins(berth_model *model);

/* Whether `path` is the layer `name`, or is inside it. */
bool bt_path_within(const char *path, const char *name);

#endif
