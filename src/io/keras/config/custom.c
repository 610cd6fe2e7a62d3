/* Reads and writes custom objects. Each keeps the JSON that it was read from, since only its class
 * in Python knows what all of that means. */
#include "io/keras/config/custom.h"

#include <math.h>
#include <stdlib.h>

#include "io/keras/config/describe.h"
#include "io/keras/config/nonfinite.h"
#include "io/keras/config/portable.h"

const char *bt_keras_without_package(const char *name) {
    const char *mark = strrchr(name, '>');
    return mark != NULL ? mark + 1 : name;
}

static bool is_lambda(const json_t *object) {
    return same(bt_keras_text(object, "class_name"), "Lambda");
}

bool bt_keras_may_be_custom(const loader *self, const json_t *object) {
    const char *name = bt_keras_without_package(bt_keras_text(object, "class_name"));
    return name[0] != '\0' && (is_lambda(object) ||
                               berth_registered_kind(self->context, name) != BERTH_CONFIG_UNKNOWN);
}

/* A user's class may have the name of one of Keras's, which Keras 3 tells apart by its module. */
static bool is_built_in(const json_t *object) {
    const char *module = bt_keras_text(object, "module");
    if (!begins_with(module, "keras.") && !begins_with(module, "tf_keras.")) {
        return false;
    }
    berth_config *own = berth_config_from_class(bt_keras_text(object, "class_name"));
    bool exists = berth_config_kind_of(own) != BERTH_CONFIG_UNKNOWN;
    berth_config_destroy(own);
    return exists || strstr(module, ".ops.") != NULL;
}

static bool is_registered(const loader *self, const char *name, berth_config_kind wanted) {
    berth_config_kind kind = berth_registered_kind(self->context, bt_keras_without_package(name));
    return kind == (wanted == BERTH_CONFIG_UNKNOWN ? BERTH_CONFIG_LAYER : wanted) ||
           (kind == BERTH_CONFIG_LOSS && wanted == BERTH_CONFIG_METRIC);
}

/* As the file has it, or NULL. */
static const char *find_name(const loader *self, const json_t *object, berth_config_kind kind) {
    const json_t *config = json_object_get(object, "config");
    const char *name =
        json_is_string(object) ? json_string_value(object) : bt_keras_text(object, "class_name");
    if (is_lambda(object)) {
        name = bt_keras_text(config, "name");
        name = is_registered(self, name, kind) ? name : bt_keras_text(config, "function");
    }
    return is_registered(self, name, kind) && !is_built_in(object) ? name : NULL;
}

static json_t *function_object(const char *name) {
    return json_pack("{s:n, s:s, s:s, s:s}", "module", "class_name", "function", "config", name,
                     "registered_name", name);
}

static json_t *class_object(const char *name, json_t *config) {
    return json_pack("{s:n, s:s, s:o, s:s}", "module", "class_name", bt_keras_without_package(name),
                     "config", config, "registered_name", name);
}

/* Keras 3 cannot read the code in a Lambda of Keras 2, so it is to be given a function by name. */
static json_t *kept_object(const loader *self, json_t *object, const char *name) {
    json_t *config = json_object_get(object, WRAPPED_CONFIG);
    if (json_is_string(object)) {
        return function_object(name);
    }
    config = config != NULL ? json_incref(config) : json_object();
    json_object_del(config, "batch_input_shape");
    if (is_lambda(object) && self->version < KERAS_3) {
        json_t *renewed =
            json_pack("{s:n, s:n, s:n, s:o, s:O*}", "name", "trainable", "dtype", "function",
                      function_object(name), "arguments", json_object_get(config, "arguments"));
        json_decref(config);
        config = renewed;
    }
    if (is_lambda(object)) {
        return put(put(class_object("Lambda", config), "module", json_string("keras.layers")),
                   "registered_name", json_null());
    }
    json_t *kept = class_object(name, config);
    static const char *const keys[] = {"module", "registered_name"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *own = json_object_get(object, keys[i]);
        kept = json_is_string(own) ? put(kept, keys[i], json_incref(own)) : kept;
    }
    return kept;
}

static void keep_object(loader *self, berth_config *config, json_t *kept) {
    locale_switch entered = bt_enter_c_locale();
    char *text = kept == NULL ? NULL : bt_keras_dumps(kept, JSON_COMPACT);
    bt_leave_c_locale(entered);
    self->exhausted |= text == NULL;
    berth_set_text(config, "keras_object", text);
    berth_set_text(config, "keras_class", bt_keras_text(kept, "class_name"));
    free(text);
}

/* A list of anything but numbers and None is left out. */
static void read_list(loader *self, berth_config *config, const char *name, json_t *list) {
    const json_t *leaves = bt_keras_flatten(self, list, false);
    double *numbers = bt_keras_allocate(self, json_array_size(leaves), sizeof *numbers);
    for (size_t i = 0; numbers != NULL && i < json_array_size(leaves); i++) {
        const json_t *leaf = json_array_get(leaves, i);
        if (!json_is_number(leaf) && !json_is_null(leaf)) {
            return;
        }
        numbers[i] = json_is_null(leaf) ? BERTH_OPEN_SIZE : bt_keras_number(leaf);
    }
    berth_set_list(config, name, numbers, json_array_size(leaves));
}

static void read_own_options(loader *self, berth_config *config, json_t *options) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(options, name, value) {
        if (same(name, "name") || same(name, "dtype") || berth_config_find(config, name) != NULL) {
            continue;
        }
        if (json_is_array(value)) {
            read_list(self, config, name, value);
        } else if (json_is_string(value)) {
            berth_set_text(config, name, json_string_value(value));
        } else if (json_is_number(value)) {
            berth_set_number(config, name, bt_keras_number(value));
        } else if (json_is_boolean(value)) {
            berth_set_flag(config, name, json_is_true(value));
        } else if (json_is_null(value)) {
            berth_set_none(config, name);
        }
    }
}

berth_config *bt_keras_read_custom(loader *self, json_t *object, berth_config_kind kind) {
    const char *name = find_name(self, object, kind);
    if (name == NULL) {
        return NULL;
    }
    berth_config *config = berth_custom(self->context, bt_keras_without_package(name));
    json_t *options = json_object_get(object, "config");
    keep_object(self, config, bt_keras_own_json(self, kept_object(self, object, name)));
    read_own_options(self, config,
                     is_lambda(object) ? json_object_get(options, "arguments") : options);
    if (berth_config_mistake(config) != NULL) {
        bt_keras_refuse(self, "%s", berth_config_mistake(config));
    }
    return config;
}

bool bt_keras_is_weight_rule(const berth_config *config, const char *name) {
    const char *ending = strrchr(name, '_');
    return berth_config_kind_of(config) == BERTH_CONFIG_LAYER && ending != NULL &&
           berth_config_find(config, name) == NULL &&
           (same(ending, "_regularizer") || same(ending, "_constraint"));
}

const char *bt_keras_config_class(const berth_config *config) {
    if (!is_custom(config)) {
        return berth_config_class(config);
    }
    const char *kept = berth_config_find(config, "keras_class")->text;
    return kept != NULL ? kept : berth_config_class(config) + strlen(CUSTOM_PREFIX);
}

/* Python may need a whole number as an int, and takes one for a float. */
static json_t *describe_number(double number) {
    bool is_whole = number == floor(number) && fabs(number) < 0x1p53;
    return is_whole ? json_integer((json_int_t)number) : bt_keras_real(number);
}

static json_t *describe_own_option(const berth_option *option) {
    if (option->type == BERTH_OPTION_CONFIG) {
        return bt_keras_describe_config(option->config);
    }
    if (option->type == BERTH_OPTION_NUMBER) {
        return describe_number(option->number);
    }
    if (option->type != BERTH_OPTION_NUMBERS) {
        return option->type == BERTH_OPTION_TEXT   ? json_string(option->text)
               : option->type == BERTH_OPTION_FLAG ? json_boolean(option->number != 0)
                                                   : json_null();
    }
    json_t *list = json_array();
    for (size_t i = 0; i < option->count; i++) {
        list = append(list, describe_number(option->numbers[i]));
    }
    return list;
}

static json_t *describe_afresh(const berth_config *config, json_t *options) {
    const char *name = bt_keras_config_class(config);
    const berth_option *reduction = berth_config_find(config, "reduction");
    if (berth_config_kind_of(config) != BERTH_CONFIG_LAYER &&
        berth_custom_option_at(config, 0) == NULL &&
        (reduction == NULL || reduction->number == 0)) {
        json_decref(options);
        return function_object(name);
    }
    const berth_option *own = NULL;
    for (size_t i = 0; (own = berth_custom_option_at(config, i)) != NULL; i++) {
        options = put(options, own->name, describe_own_option(own));
    }
    return class_object(name, options);
}

/* A class may take only the options that it wrote. */
json_t *bt_keras_describe_custom(const berth_config *config, json_t *options) {
    const char *text = berth_config_find(config, "keras_object")->text;
    if (text == NULL || options == NULL) {
        return options == NULL ? NULL : describe_afresh(config, options);
    }
    json_error_t error;
    locale_switch entered = bt_enter_c_locale();
    json_t *object = bt_keras_loadb(text, strlen(text), JSON_ALLOW_NUL, &error);
    bt_leave_c_locale(entered);
    json_t *kept = json_object_get(object, "config");
    bool done = true;
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(options, name, value) {
        if (json_object_get(kept, name) != NULL ||
            (json_is_object(kept) && bt_keras_is_own_option(name))) {
            done &= json_object_set(kept, name, value) == 0;
        }
    }
    json_decref(options);
    if (!done) {
        json_decref(object);
    }
    return done ? object : NULL;
}
