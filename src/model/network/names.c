/* The names of a model's inputs and outputs, and the keys that make dictionaries of them. */
#include <string.h>

#include "model/network/model.h"

static berth_status check_keys(berth_model *model, const char *const *keys, size_t count,
                               size_t wanted, const char *noun) {
    bt_error *error = &model->context->error;
    TRY(bt_model_report(model, SETUP_LAYERS));
    if (bt_model_is_sequential(model) || model->outputs.count == 0 || model->keys_sealed) {
        return FAIL_ARGUMENT(error, "keys are for a Functional model, after "
                                    "berth_model_set_outputs() and before it is compiled");
    }
    if (keys == NULL || count != wanted) {
        return FAIL_ARGUMENT(error, "the model has %zu %s%s, and needs a key for each", wanted,
                             noun, wanted == 1 ? "" : "s");
    }
    for (size_t i = 0; i < count; i++) {
        if (keys[i] == NULL) {
            return FAIL_ARGUMENT(error, "the key of %s %zu is NULL", noun, i + 1);
        }
        /* A file names its weights by the order of the layers, which follows from this one. */
        if (i > 0 && strcmp(keys[i - 1], keys[i]) >= 0) {
            return FAIL_ARGUMENT(error,
                                 "the key \"%.100s\" follows \"%.100s\"; as in Keras, %ss must be "
                                 "in the sorted order of their keys, with none twice",
                                 keys[i], keys[i - 1], noun);
        }
    }
    return BERTH_OK;
}

static berth_status set_keys(berth_model *model, const char *const *keys, size_t count,
                             bool of_inputs) {
    TRY(check_keys(model, keys, count, of_inputs ? model->inputs.count : model->outputs.count,
                   of_inputs ? "input" : "output"));
    const char **copies = bt_region_alloc(&model->memory, count, sizeof(const char *));
    if (copies == NULL) {
        return FAIL_MEMORY(&model->context->error);
    }
    for (size_t i = 0; i < count; i++) {
        copies[i] = bt_region_copy(&model->memory, keys[i]);
    }
    TRY(bt_region_status(&model->memory, &model->context->error));
    *(of_inputs ? &model->input_keys : &model->output_keys) = copies;
    return BERTH_OK;
}

/* A compiled model may have been trained, so a refusal must not spoil it. */
static berth_status record(berth_model *model, berth_status status) {
    return model->keys_sealed ? status : bt_model_record(model, SETUP_LAYERS, status);
}

berth_status berth_model_set_input_keys(berth_model *model, const char *const *keys, size_t count) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_idle(model));
    return record(model, set_keys(model, keys, count, true));
}

berth_status berth_model_set_output_keys(berth_model *model, const char *const *keys,
                                         size_t count) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_idle(model));
    return record(model, set_keys(model, keys, count, false));
}

bool berth_model_has_input_keys(const berth_model *model) {
    HOLD(CONTEXT_OF(model));
    return model != NULL && model->input_keys != NULL;
}

bool berth_model_has_output_keys(const berth_model *model) {
    HOLD(CONTEXT_OF(model));
    return model != NULL && model->output_keys != NULL;
}

static const char *name_of(const berth_value *value, const char *const *keys, size_t index) {
    return keys != NULL ? keys[index] : value->call->view.layer->name;
}

const char *berth_model_input_name(const berth_model *model, size_t input) {
    HOLD(CONTEXT_OF(model));
    const berth_value *value = berth_model_input_value(model, input);
    return value == NULL ? NULL : name_of(value, model->input_keys, input);
}

const char *berth_model_output_name(const berth_model *model, size_t output) {
    HOLD(CONTEXT_OF(model));
    const berth_value *value = berth_model_output_value(model, output);
    return value == NULL ? NULL : name_of(value, model->output_keys, output);
}

static int64_t find(const berth_model *model, const char *name,
                    const char *(*name_at)(const berth_model *, size_t)) {
    const char *next = NULL;
    for (size_t i = 0; name != NULL && (next = name_at(model, i)) != NULL; i++) {
        if (strcmp(next, name) == 0) {
            return (int64_t)i;
        }
    }
    return -1;
}

int64_t berth_model_find_input(const berth_model *model, const char *name) {
    HOLD(CONTEXT_OF(model));
    return find(model, name, berth_model_input_name);
}

int64_t berth_model_find_output(const berth_model *model, const char *name) {
    HOLD(CONTEXT_OF(model));
    return find(model, name, berth_model_output_name);
}
