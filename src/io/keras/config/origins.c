/* Maps the names of Berth's classes to Keras's private modules, and back. */
#include "io/keras/config/origins.h"

#include "io/keras/loader.h"

/* A prefix of Berth's names, with the longer ones first. */
static const struct {
    const char *prefix;
    const char *module;
} operations[] = {
    {"ops.nn.", "keras.src.ops.nn"},
    {"ops.core.", "keras.src.ops.core"},
    {"ops.math.", "keras.src.ops.math"},
    {"ops.linalg.", "keras.src.ops.linalg"},
    {"ops.activations.", "keras.src.activations.activations"},
    {"ops.", "keras.src.ops.numpy"},
};

static const class_origin applications[] = {
    {"keras.src.applications.convnext", "LayerScale"},
    {"keras.src.applications.convnext", "StochasticDepth"},
    {"keras.src.applications.inception_resnet_v2", "CustomScaleLayer"},
};

class_origin bt_keras_origin(const char *class_name) {
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        if (begins_with(class_name, operations[i].prefix)) {
            return (class_origin){operations[i].module, class_name + strlen(operations[i].prefix)};
        }
    }
    for (size_t i = 0; i < COUNT_OF(applications); i++) {
        if (same(class_name, applications[i].name)) {
            return applications[i];
        }
    }
    return (class_origin){NULL, class_name};
}

short_text bt_keras_class_name(const char *module, const char *name) {
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        if (same(module, operations[i].module)) {
            return bt_io_format("%s%s", operations[i].prefix, name);
        }
    }
    if (begins_with(module, "keras.src.ops") || begins_with(module, "keras.ops")) {
        return bt_io_format(OPERATION_PREFIX "%s.%s", strrchr(module, '.') + 1, name);
    }
    /* TensorFlow registers this one as if it were a user's. */
    return bt_io_format("%s", same(name, "Custom>CustomScaleLayer") ? "CustomScaleLayer" : name);
}

const char *bt_keras_operation_module(const char *name) {
    const char *module = NULL;
    for (size_t i = 0; module == NULL && i < COUNT_OF(operations); i++) {
        berth_config *config =
            berth_config_from_class(bt_io_format("%s%s", operations[i].prefix, name).text);
        module = berth_config_kind_of(config) == BERTH_CONFIG_LAYER ? operations[i].module : NULL;
        berth_config_destroy(config);
    }
    return module;
}
