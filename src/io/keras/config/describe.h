/* A model as the JSON that Keras 3 reads. */
#ifndef BERTH_IO_KERAS_CONFIG_DESCRIBE_H
#define BERTH_IO_KERAS_CONFIG_DESCRIBE_H

#include "io/keras/arrays/layout.h"

/* The whole of config.json, or NULL if a name is not UTF-8 or memory ran out. */
json_t *bt_keras_describe(const berth_model *model);

/* The same with the model's names as they are, and with Berth's own options. */
json_t *bt_keras_describe_exactly(const berth_model *model);

/* Keras's name for a layer's class. */
const char *bt_keras_layer_class(const berth_layer *layer);

/* If either is NULL, both are released and the result is NULL. So running out of memory anywhere in
 * a document leaves no document, and not a shorter one. */
static inline json_t *append(json_t *list, json_t *item) {
    if (json_array_append_new(list, item) != 0) {
        json_decref(list);
        return NULL;
    }
    return list;
}

/* The same for a dictionary. */
static inline json_t *put(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) != 0) {
        json_decref(object);
        return NULL;
    }
    return object;
}

/* One object, such as a regularizer. */
json_t *bt_keras_describe_config(const berth_config *config);

#endif
