/* Finds the calls whose masks mean different things to different versions of Keras. */
#include "io/keras/config/masks.h"

typedef bool (*call_test)(const berth_call *call, const berth_config *config);

/* The first layer with a call that has a masked input and passes the test; or NULL. */
static const berth_layer *find_layer(const berth_model *model, call_test test) {
    const berth_layer *found = NULL;
    for (size_t i = 0; found == NULL && i < berth_model_layer_count(model); i++) {
        const berth_layer *layer = berth_model_layer(model, i);
        const berth_config *config = berth_layer_config(layer);
        const berth_call *call = NULL;
        for (size_t c = 0; (call = berth_layer_call(layer, c)) != NULL; c++) {
            for (size_t input = 0; input < call->input_count; input++) {
                if (berth_value_has_mask(call->inputs[input]) && test(call, config)) {
                    return layer;
                }
            }
        }
        found = find_layer(berth_config_model(config), test);
    }
    return found;
}

static bool is_set(const berth_config *config, const char *name) {
    const berth_option *option = berth_config_find(config, name);
    return option != NULL && option->number != 0;
}

/* Whether it is a recurrent layer or a TimeDistributed that gives a sequence. */
static bool keeps_steps(const berth_call *call, const berth_config *config) {
    return (berth_config_find(config, "state_batch_size") != NULL ||
            berth_config_find(config, "folds_steps") != NULL) &&
           berth_value_shape(call->outputs[0]).rank > 1;
}

static bool differs_in_keras(const berth_call *call, const berth_config *config) {
    static const char *const older_rules[] = {"intersects_masks", "input_masks", "masked_scores"};
    if (keeps_steps(call, config) ? berth_value_has_mask(call->outputs[0])
                                  : is_set(config, "output_mask") &&
                                        berth_config_find(config, "state_batch_size") == NULL) {
        return true;
    }
    bool differs = is_set(config, "masks_beside_states") && call->input_count > 1;
    for (size_t i = 0; i < COUNT_OF(older_rules); i++) {
        differs |= is_set(config, older_rules[i]);
    }
    return differs;
}

void bt_keras_warn_of_guessed_masks(loader *self) {
    bool is_unnamed = self->version_guessed && self->version >= KERAS_3;
    const berth_layer *layer = !self->is_own && (is_unnamed || self->version > KERAS_LOST_MASKS)
                                   ? find_layer(self->model, keeps_steps)
                                   : NULL;
    if (layer != NULL) {
        WARN(self, "%s, so layer \"%.100s\" %s; compare a padded sample's prediction with Keras's",
             is_unnamed ? "it names no version of Keras" : "its Keras is newer than Berth knows",
             berth_layer_name(layer),
             is_unnamed ? "passes its mask on, as in all but 3.16" : "drops its mask, as in 3.16");
    }
}

berth_status bt_keras_warn_of_saved_masks(berth_model *model) {
    static const char warned[] = ".warned_of_masks";
    const berth_layer *layer = berth_model_recall_state(model, warned, 1) == NULL
                                   ? find_layer(model, differs_in_keras)
                                   : NULL;
    if (layer == NULL) {
        return BERTH_OK;
    }
    berth_context_warn(
        berth_model_context(model),
        bt_io_format("Keras 3.16 has other rules for the mask of layer \"%.60s\", so for padded "
                     "samples it may predict otherwise from this file than Berth does",
                     berth_layer_name(layer))
            .text);
    return berth_model_keep_state(model, warned, "", 1);
}
