/* A softmax over the places that a mask leaves. */
#ifndef BERTH_MODEL_LAYERS_SOFTMAX_H
#define BERTH_MODEL_LAYERS_SOFTMAX_H

#include "model/layers/layer.h"

/* The choices of the option `masked_scores`. They differ only in a row that is all masked. */
enum {
    SCORES_REPLACED,            /* Its weights are zeros. */
    SCORES_LOWERED,             /* A large number is taken off each score, which evens them out. */
    SCORES_LOWERED_UNLESS_FUSED /* The same, except where Keras has `dot_product_attention`. */
};
extern const char *const bt_masked_score_names[];

// clang-format off
#define MASKED_SCORES_OPTION \
    {"masked_scores", OPTION_CHOICE, .choices = bt_masked_score_names, .tells_version = true}
// clang-format on

/* Over the last axis, by that option. The mask is NULL, or 1s and 0s that broadcast to `x`. */
berth_tensor *bt_masked_softmax(layer_call *call, berth_tensor *x, berth_tensor *mask);

#endif
