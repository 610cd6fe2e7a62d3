/* What the attention layers share. */
#ifndef BERTH_MODEL_LAYERS_ATTENTION_HEADS_H
#define BERTH_MODEL_LAYERS_ATTENTION_HEADS_H

#include "core/ops/nn/attention.h"
#include "model/layers/softmax.h"

/* The axes of scores and of their masks. */
enum { SAMPLES, HEADS, QUERIES, KEYS, SCORE_AXES };

/* The first three are batch x steps x heads x size. */
typedef struct {
    berth_tensor *query;
    berth_tensor *key;
    berth_tensor *value;
    berth_tensor *mask; /* NULL, or four axes that broadcast to batch x heads x queries x keys. */
    double scale;
    bool may_empty_rows; /* Whether the mask can leave a query no key. */
    bool is_fused;       /* Whether Keras has `dot_product_attention` for it. */
} heads;

// clang-format off
#define DROPOUT_OPTIONS {"dropout", OPTION_NUMBER, .limit = 1}, SEED_OPTION
#define ATTENTION_FLAGS \
    {"return_attention_scores", BERTH_PARAMETER_FLAG, .adds_output = true}, \
    {"use_causal_mask", BERTH_PARAMETER_FLAG}
// clang-format on

/* Each query's mixture of the values, as one op; or NULL if the call needs the weights too. */
berth_tensor *bt_attend_at_once(layer_call *call, const heads *self);

/* Those weights after the layer's dropout. */
berth_tensor *bt_drop_weights(layer_call *call, berth_tensor *weights);

/* Makes the weights the last output, if the call asks for that. */
void bt_give_scores(layer_call *call, berth_tensor *weights);

/* The mask of batch x steps as one of batch x 1 x queries x keys, whose steps are along `axis`. */
berth_tensor *bt_mask_along(berth_graph *graph, berth_tensor *mask, int axis);

/* A mask of queries x keys with two axes of 1 before those. */
berth_tensor *bt_mask_for_all(berth_graph *graph, berth_tensor *mask);

#endif
