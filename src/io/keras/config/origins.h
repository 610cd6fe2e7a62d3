/* Where in Keras the classes are that its public modules lack: the operations, and the layers of
 * keras.applications. */
#ifndef BERTH_IO_KERAS_CONFIG_ORIGINS_H
#define BERTH_IO_KERAS_CONFIG_ORIGINS_H

#include "io/text.h"

typedef struct {
    const char *module; /* NULL for a public class. */
    const char *name;
} class_origin;

/* Of one of Berth's classes: "ops.nn.Relu" is Relu, in keras.src.ops.nn. */
class_origin bt_keras_origin(const char *class_name);

/* Berth's name for a class of a module, which may be "". */
short_text bt_keras_class_name(const char *module, const char *name);

/* The module of the operation of that name that Berth has, or NULL. */
const char *bt_keras_operation_module(const char *name);

#endif
