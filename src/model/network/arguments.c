/* Matches the arguments of a call with its layer's parameters, as Python would. */
#include <string.h>

#include "model/network/building.h"

size_t bt_deal_inputs(const berth_config *config, berth_value *const *inputs, size_t count,
                      berth_argument *dealt) {
    size_t used = 0;
    for (size_t taken = 0; taken < count || used == 0; taken += dealt[used++].count) {
        const berth_parameter *next = berth_config_parameter(config, used + 1);
        bool is_last = next == NULL || next->mask_of != NULL || next->kind == BERTH_PARAMETER_FLAG;
        bool takes_rest = is_last || inputs == NULL || count == 0 ||
                          berth_config_parameter(config, used)->kind == BERTH_PARAMETER_LIST;
        dealt[used] = (berth_argument){NULL, inputs == NULL ? NULL : inputs + taken,
                                       takes_rest ? count - taken : 1};
    }
    return used;
}

static berth_status fail_to_find(const berth_config *config, const char *name, bt_error *error) {
    bt_error_set(error, BERTH_ERROR_ARGUMENT, "it has no parameter \"%.100s\"", name);
    const berth_parameter *next = NULL;
    for (size_t i = 0; (next = berth_config_parameter(config, i)) != NULL; i++) {
        bt_text_append(error->message, sizeof error->message, "%s%s", i == 0 ? "; it has " : ", ",
                       next->name);
    }
    return BERTH_ERROR_ARGUMENT;
}

static berth_status place_arguments(const berth_config *config, const berth_argument *given,
                                    size_t count, berth_argument *matched, bt_error *error) {
    bool is_given[MAX_PARAMETERS] = {false};
    for (size_t i = 0; i < count; i++) {
        const char *name = given[i].name;
        size_t place = name != NULL ? bt_parameter_index(config, name) : i;
        const berth_parameter *parameter = berth_config_parameter(config, place);
        if (name != NULL && parameter == NULL) {
            return fail_to_find(config, name, error);
        }
        if (name == NULL && (parameter == NULL || parameter->kind == BERTH_PARAMETER_FLAG ||
                             (i > 0 && given[i - 1].name != NULL))) {
            return FAIL_ARGUMENT(error, "its argument %zu needs a name", i + 1);
        }
        if (is_given[place]) {
            return FAIL_ARGUMENT(error, "it is given %s twice", parameter->name);
        }
        is_given[place] = true;
        matched[place] = given[i];
        matched[place].name = name != NULL ? parameter->name : NULL;
    }
    return BERTH_OK;
}

static berth_status check_form(const berth_config *config, const berth_argument *matched,
                               size_t place, bt_error *error) {
    const berth_parameter *parameter = berth_config_parameter(config, place);
    const berth_argument *given = &matched[place];
    bool is_flag = parameter->kind == BERTH_PARAMETER_FLAG;
    if (is_flag ? given->count > 0 : given->flag) {
        return FAIL_ARGUMENT(error, "its %s is %sa flag", parameter->name, is_flag ? "" : "not ");
    }
    if (parameter->required && given->count == 0) {
        return FAIL_ARGUMENT(error, "it needs its argument %s", parameter->name);
    }
    size_t wanted = parameter->kind == BERTH_PARAMETER_VALUE ? 1 : given->count;
    if (parameter->mask_of != NULL) {
        wanted = matched[bt_parameter_index(config, parameter->mask_of)].count;
    }
    if (given->count > 0 && given->count != wanted) {
        return FAIL_ARGUMENT(error, "it takes %zu %s%s, but got %zu", wanted,
                             place == 0 ? "input" : "value for ", place == 0 ? "" : parameter->name,
                             given->count);
    }
    return BERTH_OK;
}

static berth_status check_values(const berth_layer *layer, const berth_argument *matched,
                                 size_t place, bt_error *error) {
    const berth_parameter *parameter = berth_config_parameter(layer->config, place);
    const berth_argument *given = &matched[place];
    for (size_t i = 0; i < given->count; i++) {
        const berth_value *value = given->values == NULL ? NULL : given->values[i];
        bool may_lack = given->values != NULL && parameter->mask_of != NULL;
        if (value == NULL ? !may_lack : value->call->view.layer->model != layer->model) {
            return FAIL_ARGUMENT(error, "its %s %zu is NULL or belongs to another model",
                                 place == 0 ? "input" : parameter->name, i + 1);
        }
    }
    return BERTH_OK;
}

berth_status bt_match_arguments(const berth_layer *layer, const berth_argument *given, size_t count,
                                argument_list *matched) {
    bt_error *error = &layer->model->context->error;
    if (given == NULL && count > 0) {
        return FAIL_ARGUMENT(error, "its arguments are NULL");
    }
    const berth_parameter *next = NULL;
    matched->count = 0;
    while ((next = berth_config_parameter(layer->config, matched->count)) != NULL) {
        matched->items[matched->count++] = (berth_argument){next->name};
    }
    TRY(place_arguments(layer->config, given, count, matched->items, error));
    for (size_t place = 0; place < matched->count; place++) {
        TRY(check_form(layer->config, matched->items, place, error));
        TRY(check_values(layer, matched->items, place, error));
    }
    return BERTH_OK;
}

static size_t append_values(berth_value **list, size_t count, const berth_argument *argument) {
    for (size_t i = 0; i < argument->count; i++) {
        if (argument->values[i] != NULL) {
            list[count++] = argument->values[i];
        }
    }
    return count;
}

/* Keras meets a call's inputs in this order, which decides that of its model's layers. */
static void list_as_keras(model_call *call) {
    const berth_argument *arguments = call->view.arguments;
    const berth_argument *sorted[MAX_PARAMETERS] = {NULL};
    for (size_t i = 0; i < call->view.argument_count; i++) {
        size_t place = i;
        for (; place > 0 && arguments[i].name != NULL && sorted[place - 1]->name != NULL &&
               strcmp(sorted[place - 1]->name, arguments[i].name) > 0;
             place--) {
            sorted[place] = sorted[place - 1];
        }
        sorted[place] = &arguments[i];
    }
    for (size_t i = 0, count = 0; i < call->view.argument_count; i++) {
        count = append_values(call->keras_inputs, count, sorted[i]);
    }
}

bool bt_keep_arguments(region *memory, const argument_list *matched, model_call *call) {
    size_t total = 0;
    for (size_t i = 0; i < matched->count; i++) {
        total += matched->items[i].count;
    }
    berth_argument *kept = bt_region_alloc(memory, matched->count, sizeof *kept);
    berth_value **lists = bt_region_alloc(memory, total + 1, 3 * sizeof(berth_value *));
    if (kept == NULL || lists == NULL) {
        return false;
    }
    berth_value **next = lists + 2 * total;
    for (size_t i = 0; i < matched->count; i++) {
        kept[i] = matched->items[i];
        kept[i].values = next;
        for (size_t k = 0; k < kept[i].count; k++) {
            *next++ = matched->items[i].values[k];
        }
        call->view.input_count = append_values(lists, call->view.input_count, &kept[i]);
    }
    call->view.inputs = lists;
    call->view.argument_count = matched->count;
    call->view.arguments = kept;
    call->keras_inputs = lists + total;
    list_as_keras(call);
    return true;
}
