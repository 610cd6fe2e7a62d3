/* Parses Keras's JSON, and looks into it. jansson's limit on depth bounds the recursion here. */
#include <stdlib.h>

#include "io/keras/config/custom.h"
#include "io/keras/config/nonfinite.h"
#include "io/keras/loader.h"

const char *bt_keras_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text == NULL ? "" : text;
}

/* Each class that only wraps a value, with the key of that value in its config or in itself. */
static const struct {
    const char *class_name;
    const char *key;
} wrappers[] = {
    {"__tuple__", "value"},       {"__tuple__", "items"},  {"__tuple__", "config"},
    {"__numpy__", "value"},       {"__tensor__", "value"}, {"TensorShape", "items"},
    {"function", "config"},       {"Policy", "name"},      {"DTypePolicy", "name"},
    {"FloatDTypePolicy", "name"}, {"PolicyV1", "name"},
};

static json_t *wrapped_value(json_t *object) {
    if (same(bt_keras_text(object, "type"), "ndarray")) {
        return json_object_get(object, "value");
    }
    const char *class_name = bt_keras_text(object, "class_name");
    for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
        if (same(class_name, wrappers[i].class_name)) {
            json_t *inner = json_object_get(json_object_get(object, "config"), wrappers[i].key);
            inner = inner != NULL ? inner : json_object_get(object, wrappers[i].key);
            if (inner != NULL) {
                return inner;
            }
        }
    }
    return NULL;
}

/* Returns the value itself or a part of it. The config of a custom object is first copied, unless
 * it lies in one that `is_copied`. */
static json_t *unwrap(loader *self, json_t *value, bool is_copied) {
    json_t *config = json_object_get(value, "config");
    bool copies = !is_copied && json_is_object(config) && bt_keras_may_be_custom(self, value);
    json_t *copy = copies ? json_deep_copy(config) : NULL;
    is_copied |= copies;
    for (size_t i = 0; i < json_array_size(value); i++) {
        json_array_set(value, i, unwrap(self, json_array_get(value, i), is_copied));
    }
    for (void *at = json_object_iter(value); at != NULL; at = json_object_iter_next(value, at)) {
        json_object_iter_set(value, at, unwrap(self, json_object_iter_value(at), is_copied));
    }
    self->exhausted |= copies && json_object_set_new(value, WRAPPED_CONFIG, copy) != 0;
    json_t *inner = wrapped_value(value);
    return inner != NULL ? inner : value;
}

berth_status bt_keras_parse(loader *self, const char *what, const char *text, size_t bytes,
                            json_t **value) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    size_t skipped = strlen(byte_order_mark);
    skipped = bytes >= skipped && memcmp(text, byte_order_mark, skipped) == 0 ? skipped : 0;
    json_error_t error;
    locale_switch entered = bt_enter_c_locale();
    /* An old Lambda's code has zeros in it, and should be refused as a Lambda. */
    *value = bt_keras_loadb(text + skipped, bytes - skipped, JSON_ALLOW_NUL, &error);
    bt_leave_c_locale(entered);
    if (*value == NULL && json_error_code(&error) == json_error_out_of_memory) {
        return FAIL_ALLOCATION(self);
    }
    if (*value == NULL) {
        return FAIL_FILE(self, "the file is truncated or damaged: %s is not JSON: %s, at byte %d",
                         what, error.text, error.position + (int)skipped);
    }
    if (bt_keras_own_json(self, *value) == NULL) {
        return FAIL_ALLOCATION(self);
    }
    *value = unwrap(self, *value, false);
    return self->exhausted ? FAIL_ALLOCATION(self) : BERTH_OK;
}

static int compare_keys(const void *first, const void *second) {
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

const char **bt_keras_sorted_keys(loader *self, json_t *dictionary) {
    const char **keys = bt_keras_allocate(self, json_object_size(dictionary), sizeof *keys);
    if (keys == NULL) {
        return NULL;
    }
    size_t count = 0;
    for (void *at = json_object_iter(dictionary); at; at = json_object_iter_next(dictionary, at)) {
        keys[count++] = json_object_iter_key(at);
    }
    qsort(keys, count, sizeof *keys, compare_keys);
    return keys;
}

static void gather(loader *self, json_t *value, bool references, json_t *leaves) {
    if (json_is_array(value) && !(references && json_is_string(json_array_get(value, 0)))) {
        for (size_t i = 0; i < json_array_size(value); i++) {
            gather(self, json_array_get(value, i), references, leaves);
        }
    } else if (json_is_object(value) && json_object_get(value, "class_name") == NULL) {
        const char **keys = bt_keras_sorted_keys(self, value);
        for (size_t i = 0; keys != NULL && i < json_object_size(value); i++) {
            gather(self, json_object_get(value, keys[i]), references, leaves);
        }
    } else if (value != NULL) {
        self->exhausted |= json_array_append(leaves, value) != 0;
    }
}

json_t *bt_keras_flatten(loader *self, json_t *value, bool references) {
    json_t *leaves = bt_keras_own_json(self, json_array());
    gather(self, value, references, leaves);
    return leaves;
}

short_text bt_keras_value_text(const json_t *value) {
    if (json_is_number(value)) {
        return bt_io_format("%.9g", bt_keras_number(value));
    }
    if (json_is_string(value)) {
        return bt_io_format("\"%.100s\"", json_string_value(value));
    }
    if (json_is_object(value)) {
        const char *class_name = bt_keras_text(value, "class_name");
        return bt_io_format("%.100s", class_name[0] == '\0' ? "a dictionary" : class_name);
    }
    if (json_is_array(value)) {
        return (short_text){"a list"};
    }
    return bt_io_format("%s", is_absent(value) ? "null" : json_is_true(value) ? "true" : "false");
}

bool bt_keras_has_key(json_t *value, const char *key) {
    bool found = json_object_get(value, key) != NULL;
    for (size_t i = 0; !found && i < json_array_size(value); i++) {
        found = bt_keras_has_key(json_array_get(value, i), key);
    }
    for (void *at = json_object_iter(value); !found && at; at = json_object_iter_next(value, at)) {
        found = bt_keras_has_key(json_object_iter_value(at), key);
    }
    return found;
}
