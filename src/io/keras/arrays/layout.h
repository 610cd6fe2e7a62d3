/* Where Keras keeps each array in model.weights.h5: the rules that reading and writing share. */
#ifndef BERTH_IO_KERAS_ARRAYS_LAYOUT_H
#define BERTH_IO_KERAS_ARRAYS_LAYOUT_H

#include <jansson.h>

#include "io/text.h"

#define OPTIMIZER_GROUP "optimizer/vars"

/* That of the layers in a whole-model .h5 file. */
#define LEGACY_WEIGHTS_GROUP "model_weights/"

/* Room for a path to the deepest layer. */
typedef struct {
    char text[2048];
} array_path;

PRINTF_LIKE(1) array_path bt_keras_path(const char *format, ...);

/* "Conv2DTranspose" gives "conv2d_transpose", and "PReLU" gives "p_re_lu". */
short_text bt_keras_snake_case(const char *name);

/* The group of a model's next layer, which is named for its class and the earlier ones of that
 * class: "dense", then "dense_1". `counts` is an object, empty for each model, in which this layer
 * counts `step` times. Returns false if memory ran out. */
bool bt_keras_name_group(json_t *counts, const char *class_name, json_int_t step, short_text *name);

/* Where a layer's weight is, within that layer's `group`. Each sublayer has a group of its own, in
 * which its weights are numbered: "layer/bias" is "layer/vars/1". */
array_path bt_keras_weight_path(const char *group, const berth_layer *layer, size_t index);

/* The order of an optimizer's arrays: the pieces of state that any optimizer may have, and then its
 * method's. Each piece has a run with all the weights in turn, except that the first two of either
 * group may share one, in which they alternate. */
typedef struct {
    size_t weights;
    size_t pieces;
    size_t common; /* The pieces in the first group. */
    bool pairs_common;
    bool pairs_own;
} state_order;

/* That of Keras 3.16. */
state_order bt_keras_state_order(const berth_optimizer *optimizer, size_t weights);

/* Counts from the first array after the scalars. */
size_t bt_keras_state_place(state_order order, size_t weight, size_t piece);

bool bt_keras_has_schedule(const berth_optimizer *optimizer);

#endif
