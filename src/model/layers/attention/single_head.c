/* Attention and AdditiveAttention, which weigh their inputs as they come. */
#include <math.h>

#include "model/layers/attention/heads.h"
#include "model/layers/graph_parts.h"

enum { SCORE_DOT, SCORE_CONCAT };

static const char *const score_modes[] = {[SCORE_DOT] = "dot", [SCORE_CONCAT] = "concat", NULL};

static bool is_additive(const layer_call *call) {
    return call->config->class->variant != 0;
}

static berth_shape without_last(const berth_tensor *x, int64_t count) {
    return bt_shape_drop(&x->type.shape, x->type.shape.rank - count, x->type.shape.rank);
}

static bool accepts_inputs(layer_call *call) {
    if (call->input_count != 2 && call->input_count != 3) {
        bt_graph_refuse(call->graph,
                        "it takes a query, a value and perhaps a key, but got %zu inputs",
                        call->input_count);
        return false;
    }
    for (size_t i = 0; i < call->input_count; i++) {
        bool has_mask = i < 2 && call->inputs[i].mask != NULL;
        if (!bt_layer_expect_rank(call, call->inputs[i].floats, 2, has_mask ? 2 : BERTH_MAX_RANK,
                                  "steps x channels")) {
            return false;
        }
    }
    const berth_tensor *query = call->inputs[0].floats;
    const berth_tensor *value = call->inputs[1].floats;
    const berth_tensor *key = call->inputs[call->input_count - 1].floats;
    const berth_shape shapes[] = {without_last(query, 2), without_last(value, 2),
                                  without_last(key, 1), without_last(value, 1)};
    if (!bt_shape_equal(&shapes[0], &shapes[1]) || !bt_shape_equal(&shapes[2], &shapes[3]) ||
        type_columns(&query->type) != type_columns(&key->type)) {
        bt_graph_refuse(call->graph,
                        "its key must have the query's channels and the value's steps, and all "
                        "three the same axes before those, but they are %s, %s and %s",
                        bt_sample_text(query).text, bt_sample_text(value).text,
                        bt_sample_text(key).text);
    }
    return bt_graph_usable(call->graph);
}

static berth_tensor *as_head(berth_graph *graph, berth_tensor *x) {
    const berth_shape *shape = &x->type.shape;
    return berth_op_reshape(graph, x,
                            BERTH_SHAPE(bt_shape_product(shape, 0, shape->rank - 2),
                                        shape->dims[shape->rank - 2], 1, type_columns(&x->type)));
}

static heads read_heads(layer_call *call) {
    berth_graph *graph = call->graph;
    heads self = {.scale = 1, .may_empty_rows = call->inputs[1].mask != NULL};
    self.query = as_head(graph, call->inputs[0].floats);
    self.value = as_head(graph, call->inputs[1].floats);
    self.key = call->input_count > 2 ? as_head(graph, call->inputs[2].floats) : self.value;
    self.mask = bt_mask_along(graph, call->inputs[1].mask, KEYS);
    if (call_flag(call, "use_causal_mask")) {
        berth_tensor *causal = bt_causal_mask(graph, berth_tensor_shape(self.query).dims[1],
                                              berth_tensor_shape(self.key).dims[1]);
        self.mask = both_masks(graph, self.mask, bt_mask_for_all(graph, causal));
    }
    return self;
}

/* The weight `scale`, or the number 1. AdditiveAttention's starts as GlorotUniform would have it.
 */
static formula_term scale_of(layer_call *call, int64_t channels) {
    const weight_spec each = {"scale", BERTH_SHAPE(channels), .spread = sqrt(3 / (double)channels)};
    if (!option_flag(call->config, "use_scale")) {
        return number_term(1);
    }
    return tensor_term(
        bt_layer_weight(call, is_additive(call) ? each : (weight_spec){"scale", .start = 1}));
}

/* Batch x queries x keys, from the sum of each query and each key. */
static berth_tensor *score_sums(layer_call *call, const heads *self, formula_term scale) {
    berth_graph *graph = call->graph;
    berth_shape keys = berth_tensor_shape(self->key);
    berth_tensor *key = berth_op_reshape(graph, self->key,
                                         BERTH_SHAPE(keys.dims[0], 1, keys.dims[1], keys.dims[3]));
    berth_tensor *terms = bt_graph_formula(
        graph, is_additive(call) ? "scale * tanh(query + key)" : "tanh(scale * (query + key))",
        {"scale", scale}, {"query", tensor_term(self->query)}, {"key", tensor_term(key)});
    berth_tensor *sums = berth_op_sum(graph, terms, -1, -1);
    return is_additive(call)
               ? sums
               : berth_op_multiply(
                     graph, sums,
                     bt_layer_weight(call, (weight_spec){"concat_score_weight", .start = 1}));
}

/* `places` is the shape of the query without its last axis. */
static berth_tensor *attend_by(layer_call *call, const heads *self, berth_tensor *scores,
                               berth_shape places) {
    berth_graph *graph = call->graph;
    berth_shape size = berth_tensor_shape(scores);
    scores =
        berth_op_reshape(graph, scores, BERTH_SHAPE(size.dims[0], 1, size.dims[1], size.dims[2]));
    berth_tensor *weights = bt_drop_weights(call, bt_masked_softmax(call, scores, self->mask));
    places.dims[places.rank++] = size.dims[2];
    bt_give_scores(call, berth_op_reshape(graph, weights, places));
    return berth_op_einsum(graph, "bnts,bsnh->btnh", (berth_tensor *[]){weights, self->value}, 2);
}

static berth_tensor *call_attention(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    if (!accepts_inputs(call)) {
        return NULL;
    }
    heads self = read_heads(call);
    formula_term scale = scale_of(call, type_columns(&x->type));
    berth_shape shape = without_last(x, 1);
    berth_tensor *y = NULL;
    if (is_additive(call) || option_integer(call->config, "score_mode") == SCORE_CONCAT) {
        y = attend_by(call, &self, score_sums(call, &self, scale), shape);
    } else {
        self.query = bt_graph_formula(graph, "query * scale", {"query", tensor_term(self.query)},
                                      {"scale", scale});
        y = bt_attend_at_once(call, &self);
    }
    if (y == NULL) {
        berth_tensor *const factors[] = {self.query, self.key};
        y = attend_by(call, &self, berth_op_einsum(graph, "btnh,bsnh->bts", factors, 2), shape);
    }
    shape.dims[shape.rank++] = type_columns(&call->inputs[1].floats->type);
    y = berth_op_reshape(graph, y, shape);
    return call->inputs->mask == NULL ? y : bt_where_unmasked(graph, y, call->inputs->mask, 0);
}

static const layer_methods methods = {
    call_attention, .masks = MASK_KEPT,
    .parameters = PARAMETERS({"inputs", BERTH_PARAMETER_LIST, .required = true},
                             {"mask", BERTH_PARAMETER_LIST, .mask_of = "inputs"}, ATTENTION_FLAGS),
    .merges = true};

static const option shared_options[] = {DROPOUT_OPTIONS, MASKED_SCORES_OPTION, {0}};

const config_class bt_single_head_classes[] = {
    {BERTH_CONFIG_LAYER,
     "Attention",
     "attention",
     {OPTIONS({"use_scale", OPTION_FLAG}, {"score_mode", OPTION_CHOICE, .choices = score_modes}),
      shared_options},
     &methods},
    {BERTH_CONFIG_LAYER,
     "AdditiveAttention",
     "additive_attention",
     {OPTIONS({"use_scale", OPTION_FLAG, .initial = true}), shared_options},
     &methods,
     .variant = true},
    {0},
};

berth_config *berth_attention(void) {
    return berth_config_from_class("Attention");
}

berth_config *berth_additive_attention(void) {
    return berth_config_from_class("AdditiveAttention");
}
