/* Makes, copies, checks and reads configs. */
#include "model/config/config.h"

#include <stdlib.h>
#include <string.h>

#include "berth/custom.h"
#include "core/device/context.h"

/* What a constructor returns if it cannot allocate, so that NULL can mean "none". Like any config
 * that holds a mistake, it is never written to. */
static const berth_config out_of_memory = {.mistake = {BERTH_ERROR_MEMORY, "out of host memory"}};

static const char *const activity_reductions[] = {"sum_over_batch_size", "sum", NULL};

static const char *const output_masks[] = {"usual", "none", "incoming", NULL};

static const option layer_options[] = {
    {"trainable", OPTION_FLAG, .initial = true},
    {"activity_regularizer", OPTION_CONFIG, BERTH_CONFIG_REGULARIZER, NONE_AT_FIRST},
    {"activity_reduction", OPTION_CHOICE, .choices = activity_reductions, .tells_version = true},
    {"output_mask", OPTION_CHOICE, .choices = output_masks, .tells_version = true},
    {"penalized_if_frozen", OPTION_FLAG, .tells_version = true},
    {0},
};

/* One of a class's options, in turn, or NULL after the last. */
static const option *class_option(const config_class *class, size_t index) {
    for (size_t t = 0; class != NULL && t <= MAX_OPTION_TABLES; t++) {
        const option *shared = class->kind == BERTH_CONFIG_LAYER ? layer_options : NULL;
        const option *entry = t < MAX_OPTION_TABLES ? class->tables[t] : shared;
        for (; entry != NULL && entry->name != NULL; entry++) {
            if (index-- == 0) {
                return entry;
            }
        }
    }
    return NULL;
}

static void release_value(option_value *value) {
    if (value->view.numbers != &value->view.number) {
        free((void *)value->view.numbers);
    }
    if (value->spec->type == OPTION_TEXT) {
        free((void *)value->view.text);
    }
    berth_config_destroy((berth_config *)value->view.config);
}

void bt_config_store(berth_config *config, option_value *value, berth_option view) {
    bool listed = view.type >= BERTH_OPTION_INTEGERS && view.type <= BERTH_OPTION_EDGES;
    double *numbers = listed ? calloc(view.count + 1, sizeof *numbers) : NULL;
    bool owns_text = value->spec->type == OPTION_TEXT && view.text != NULL;
    char *text = owns_text ? bt_text_copy(view.text) : NULL;
    if ((listed && numbers == NULL) || (owns_text && text == NULL) ||
        (view.config != NULL && view.config->mistake.status == BERTH_ERROR_MEMORY)) {
        berth_config_destroy((berth_config *)view.config);
        free(numbers);
        free(text);
        (void)FAIL_MEMORY(&config->mistake);
        return;
    }
    for (size_t i = 0; listed && i < view.count; i++) {
        numbers[i] = view.numbers[i];
    }
    release_value(value);
    value->view = view;
    value->view.name = value->spec->name;
    value->view.text = owns_text ? text : view.text;
    value->view.takes_open_size = value->spec->takes_open_size;
    if (listed) {
        value->view.numbers = numbers;
    } else {
        bool single = view.type != BERTH_OPTION_NONE && view.type != BERTH_OPTION_CONFIG;
        value->view.count = single ? 1 : 0;
        value->view.numbers = &value->view.number;
    }
}

static berth_config *allocate(const config_class *class) {
    size_t count = 0;
    while (class_option(class, count) != NULL) {
        count++;
    }
    berth_config *config = calloc(1, sizeof *config + count * sizeof(option_value));
    if (config == NULL) {
        return (berth_config *)&out_of_memory;
    }
    config->class = class;
    if (class != NULL && class->context != NULL) {
        bt_context_retain(class->context);
    }
    config->count = count;
    for (size_t i = 0; i < count; i++) {
        config->values[i].spec = class_option(class, i);
        config->values[i].view.name = config->values[i].spec->name;
    }
    return config;
}

berth_config *bt_config_create(const config_class *class) {
    berth_config *config = allocate(class);
    for (size_t i = 0; i < config->count && config->mistake.status == BERTH_OK; i++) {
        bt_config_reset(config, &config->values[i]);
    }
    return config;
}

static option_value *find_custom_value(const berth_config *config, const char *name) {
    for (size_t i = 0; i < config->custom_values.count; i++) {
        if (strcmp(config->custom_values.items[i]->spec->name, name) == 0) {
            return config->custom_values.items[i];
        }
    }
    return NULL;
}

/* One allocation, which begins with the value. */
typedef struct {
    option_value value;
    option spec;
    char name[];
} custom_value;

option_value *bt_config_open_option(berth_config *config, const char *name, option_type type) {
    custom_value *own = (custom_value *)find_custom_value(config, name);
    if (own != NULL) {
        release_value(&own->value);
    } else if (config->custom_values.count == MAX_CUSTOM_OPTIONS) {
        bt_error_set(&config->mistake, BERTH_ERROR_ARGUMENT, "it has more than %d options",
                     MAX_CUSTOM_OPTIONS);
        return NULL;
    } else {
        own = malloc(sizeof *own + strlen(name) + 1);
        if (own == NULL || !LIST_PUSH(config->custom_values, &own->value)) {
            free(own);
            (void)FAIL_MEMORY(&config->mistake);
            return NULL;
        }
        memcpy(own->name, name, strlen(name) + 1);
    }
    own->spec = (option){own->name, type, .nullable = true, DATA_RANGE};
    own->value = (option_value){{own->name}, &own->spec, true};
    return &own->value;
}

const berth_option *berth_custom_option(const berth_config *config, const char *name) {
    const option_value *found =
        config == NULL || name == NULL ? NULL : find_custom_value(config, name);
    return found == NULL ? NULL : &found->view;
}

const berth_option *berth_custom_option_at(const berth_config *config, size_t index) {
    bool exists = config != NULL && index < config->custom_values.count;
    return exists ? &config->custom_values.items[index]->view : NULL;
}

berth_config *berth_config_from_class(const char *class_name) {
    class_name = class_name == NULL ? "" : class_name;
    const config_class *class = bt_config_class_named(class_name);
    berth_config *config = bt_config_create(class);
    if (class == NULL && config != &out_of_memory) {
        bt_error_set(&config->mistake, BERTH_ERROR_ARGUMENT, "\"%.100s\"", class_name);
    }
    bool scores =
        class != NULL && (class->kind == BERTH_CONFIG_LOSS || class->kind == BERTH_CONFIG_METRIC);
    if (scores && strcmp(class_name, class->name) != 0) {
        berth_set_text(config, "name", class_name);
    }
    return config;
}

void bt_config_hold_model(berth_config *config, berth_model *model, reference_counter count) {
    if (model != NULL) {
        count(model, 1);
    }
    if (config->model != NULL) {
        config->count_reference(config->model, -1);
    }
    config->model = model;
    config->count_reference = count;
}

berth_config *berth_config_copy(const berth_config *config) {
    if (config == NULL || config == &out_of_memory) {
        return (berth_config *)config;
    }
    berth_config *copy = allocate(config->class);
    if (copy == &out_of_memory) {
        return copy;
    }
    for (size_t i = 0; i < copy->count; i++) {
        berth_option view = config->values[i].view;
        view.config = berth_config_copy(view.config);
        bt_config_store(copy, &copy->values[i], view);
        copy->values[i].given = config->values[i].given;
    }
    for (size_t i = 0; i < config->custom_values.count; i++) {
        const option_value *own = config->custom_values.items[i];
        option_value *twin = bt_config_open_option(copy, own->spec->name, own->spec->type);
        if (twin != NULL) {
            berth_option view = own->view;
            view.config = berth_config_copy(view.config);
            bt_config_store(copy, twin, view);
        }
    }
    bt_config_hold_model(copy, config->model, config->count_reference);
    if (config->name != NULL) {
        berth_set_text(copy, "name", config->name);
    }
    if (config->mistake.status != BERTH_OK) {
        copy->mistake = config->mistake;
    }
    return copy;
}

void berth_config_destroy(berth_config *config) {
    if (config == NULL || config == &out_of_memory) {
        return;
    }
    for (size_t i = 0; i < config->count; i++) {
        release_value(&config->values[i]);
    }
    for (size_t i = 0; i < config->custom_values.count; i++) {
        release_value(config->custom_values.items[i]);
        free(config->custom_values.items[i]);
    }
    free(config->custom_values.items);
    bt_config_hold_model(config, NULL, NULL);
    if (config->class != NULL && config->class->context != NULL) {
        bt_context_release(config->class->context);
    }
    free(config->name);
    free(config);
}

berth_config_kind berth_config_kind_of(const berth_config *config) {
    return config == NULL || config->class == NULL ? BERTH_CONFIG_UNKNOWN : config->class->kind;
}

const char *berth_config_class(const berth_config *config) {
    return config == NULL || config->class == NULL ? "" : config->class->name;
}

const char *berth_config_name(const berth_config *config) {
    return config == NULL ? NULL : config->name;
}

const char *berth_config_mistake(const berth_config *config) {
    if (config == NULL || config->mistake.status == BERTH_OK) {
        return NULL;
    }
    bool unknown = config->class == NULL && config != &out_of_memory;
    return unknown ? "Berth has no such class" : config->mistake.message;
}

size_t bt_config_index(const berth_config *config, const char *name) {
    size_t index = 0;
    while (index < config->count && strcmp(config->values[index].spec->name, name) != 0) {
        index++;
    }
    return index;
}

const berth_option *berth_config_option(const berth_config *config, size_t index) {
    return config == NULL || index >= config->count ? NULL : &config->values[index].view;
}

size_t berth_config_operand_count(const berth_config *config) {
    size_t count = 0;
    while (config != NULL && count < config->count &&
           config->values[count].spec->kind == BERTH_CONFIG_OPERAND) {
        count++;
    }
    return count;
}

const berth_option *berth_config_find(const berth_config *config, const char *name) {
    if (config == NULL || name == NULL) {
        return NULL;
    }
    return berth_config_option(config, bt_config_index(config, name));
}

const berth_option *bt_option(const berth_config *config, const char *name) {
    static const berth_option none = {0};
    const berth_option *found = berth_config_find(config, name);
    return found != NULL ? found : &none;
}

berth_status bt_config_check(const berth_config *config, berth_config_kind kind, bt_error *error) {
    static const char *const kinds[] = {[BERTH_CONFIG_MODEL] = "a model",
                                        [BERTH_CONFIG_LAYER] = "a layer",
                                        [BERTH_CONFIG_INITIALIZER] = "an initializer",
                                        [BERTH_CONFIG_REGULARIZER] = "a regularizer",
                                        [BERTH_CONFIG_OPTIMIZER] = "an optimizer",
                                        [BERTH_CONFIG_SCHEDULE] = "a schedule",
                                        [BERTH_CONFIG_LOSS] = "a loss",
                                        [BERTH_CONFIG_METRIC] = "a metric",
                                        [BERTH_CONFIG_OPERAND] = "an operand",
                                        [BERTH_CONFIG_CONSTRAINT] = "a constraint"};
    if (config == NULL) {
        return FAIL_ARGUMENT(error, "the config for %s is NULL", kinds[kind]);
    }
    if (config == &out_of_memory) {
        return FAIL_MEMORY(error);
    }
    /* Only now is it known which kind was meant, and so which classes to suggest. */
    berth_config_kind actual = berth_config_kind_of(config);
    if (actual != kind && !(actual == BERTH_CONFIG_LOSS && kind == BERTH_CONFIG_METRIC)) {
        bt_error_set(error, BERTH_ERROR_ARGUMENT, "%s is not %s that Berth has",
                     config->class != NULL ? config->class->name : config->mistake.message,
                     kinds[kind]);
        bt_config_list_classes(kind, error);
        return BERTH_ERROR_ARGUMENT;
    }
    if (config->mistake.status != BERTH_OK) {
        *error = config->mistake;
        return error->status;
    }
    for (size_t i = 0; i < config->count; i++) {
        if (config->values[i].spec->required && !config->values[i].given) {
            return FAIL_ARGUMENT(error, "%s needs its option %s", config->class->name,
                                 config->values[i].spec->name);
        }
    }
    return BERTH_OK;
}
