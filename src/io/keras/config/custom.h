/* Custom objects in files: those that the application registered stand for what a file names. */
#ifndef BERTH_IO_KERAS_CONFIG_CUSTOM_H
#define BERTH_IO_KERAS_CONFIG_CUSTOM_H

#include "berth/custom.h"
#include "io/keras/loader.h"

#define CUSTOM_PREFIX "custom."

/* Where parsing leaves a copy of a custom object's config, with Python's wrappers still in it. */
#define WRAPPED_CONFIG "berth_wrapped_config"

static inline bool is_custom(const berth_config *config) {
    return begins_with(berth_config_class(config), CUSTOM_PREFIX);
}

/* Keras puts "Package>" before a name that was registered with it. */
const char *bt_keras_without_package(const char *name);

/* Whether an object may be read as a custom one. */
bool bt_keras_may_be_custom(const loader *self, const json_t *object);

/* The config that is registered for an object or a function's name, with the options of its own and
 * what is needed to save it; or NULL. The caller reads the options that its kind has. */
berth_config *bt_keras_read_custom(loader *self, json_t *object, berth_config_kind kind);

/* Whether an option of a custom config names the regularizer or the constraint of a weight. */
bool bt_keras_is_weight_rule(const berth_config *config, const char *name);

/* A custom config as Keras wants it, given the `options` of its kind, which it takes over. */
json_t *bt_keras_describe_custom(const berth_config *config, json_t *options);

/* Keras's name for a config's class. */
const char *bt_keras_config_class(const berth_config *config);

#endif
