/* Keeps the names of a model's columns and classes. */
#include "model/model.h"

const berth_data_names *berth_model_data_names(const berth_model *model) {
    return model == NULL ? NULL : model->data_names;
}

static berth_status copy_list(const char *const **list, size_t count, region *memory,
                              bt_error *error) {
    const char **copy = bt_region_alloc(memory, count, sizeof(const char *));
    if (copy == NULL) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        if (*list == NULL || (*list)[i] == NULL) {
            return FAIL_ARGUMENT(error, "a list of %zu names, or one of the names, is NULL", count);
        }
        copy[i] = bt_region_copy(memory, (*list)[i]);
    }
    *list = copy;
    return bt_region_status(memory, error);
}

static berth_status copy_names(const berth_data_names *given, region *memory,
                               berth_data_names **copy, bt_error *error) {
    berth_data_names *names = *copy = bt_region_alloc(memory, 1, sizeof **copy);
    if (names == NULL) {
        return FAIL_MEMORY(error);
    }
    TRY(bt_options_read(names, sizeof *names, given, error));
    names->size = sizeof *names;
    TRY(copy_list(&names->inputs, names->input_count, memory, error));
    TRY(copy_list(&names->targets, names->target_count, memory, error));
    return copy_list(&names->classes, names->class_count, memory, error);
}

berth_status berth_model_set_data_names(berth_model *model, const berth_data_names *names) {
    if (model == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    region memory = {0};
    berth_data_names *copy = NULL;
    berth_status status =
        names == NULL ? BERTH_OK : copy_names(names, &memory, &copy, &model->context->error);
    if (status != BERTH_OK) {
        bt_region_free(&memory);
        return status;
    }
    bt_region_free(&model->names_memory);
    model->names_memory = memory;
    model->data_names = copy;
    return BERTH_OK;
}
