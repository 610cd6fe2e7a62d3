/* MultiHeadAttention and GroupedQueryAttention: attention between projections of their inputs. */
#include <inttypes.h>
#include <math.h>

#include "model/layers/attention/heads.h"
#include "model/layers/graph_parts.h"

/* The choices of `input_masks`: whether an input's own mask counts, and whether it lasts. */
enum { MASKS_TAKEN, MASKS_KEPT, MASKS_IGNORED };

static const char *const input_masks[] = {
    [MASKS_TAKEN] = "taken", [MASKS_KEPT] = "kept", [MASKS_IGNORED] = "ignored", NULL};

typedef struct {
    layer_call *call;
    const layer_value *query;
    const layer_value *key;
    const layer_value *value;
    int64_t heads;
    int64_t key_heads;
    int64_t key_size;
    int64_t value_size;

    /* The axes of an input: those of the batch, those that it attends over, and the channels. */
    int order[BERTH_MAX_RANK];
    int rank;
    int batch_rank;
} attention;

static bool is_grouped(const layer_call *call) {
    return call->config->class->variant != 0;
}

static void read_sizes(attention *self) {
    const berth_config *config = self->call->config;
    bool groups = is_grouped(self->call);
    self->heads = option_integer(config, groups ? "num_query_heads" : "num_heads");
    self->key_heads = groups ? option_integer(config, "num_key_value_heads") : self->heads;
    self->key_size = option_integer(config, groups ? "head_dim" : "key_dim");
    self->value_size =
        option_is_set(config, "value_dim") ? option_integer(config, "value_dim") : self->key_size;
    if (self->heads % self->key_heads != 0) {
        bt_graph_refuse(self->call->graph, "num_query_heads must be a multiple of %" PRId64,
                        self->key_heads);
    }
}

static void order_axes(attention *self) {
    layer_call *call = self->call;
    const berth_tensor *x = self->query->floats;
    const berth_option *listed = bt_option(call->config, "attention_axes");
    unsigned channels = 1U << (self->rank - 1);
    unsigned axes = listed->count > 0 ? bt_layer_axes(call, x, listed->name) : channels - 2;
    if ((axes & channels) != 0) {
        bt_graph_refuse(call->graph, "attention_axes has the last axis, which is the channels'");
    }
    for (int axis = 0; axis < self->rank - 1; axis++) {
        if ((axes >> axis & 1) == 0) {
            self->order[self->batch_rank++] = axis;
        }
    }
    for (int i = self->batch_rank; bt_graph_usable(call->graph) && i < self->rank; i++) {
        size_t place = (size_t)(i - self->batch_rank);
        self->order[i] = place < listed->count ? bt_layer_axis(call, x, listed->numbers[place]) : i;
    }
}

/* The sizes of the axes of an input that have the places from `begin` up to `end` in the order. */
static berth_shape sizes_of(const attention *self, const layer_value *x, int begin, int end) {
    berth_shape shape = {0};
    for (int i = begin; i < end; i++) {
        shape.dims[shape.rank++] = x->floats->type.shape.dims[self->order[i]];
    }
    return shape;
}

static berth_shape batch_of(const attention *self, const layer_value *x) {
    return sizes_of(self, x, 0, self->batch_rank);
}

static berth_shape steps_of(const attention *self, const layer_value *x) {
    return sizes_of(self, x, self->batch_rank, self->rank - 1);
}

static bool accepts_inputs(attention *self) {
    layer_call *call = self->call;
    read_sizes(self);
    if (!bt_layer_expect_rank(call, self->query->floats, 2, is_grouped(call) ? 2 : 4,
                              is_grouped(call) ? "steps x channels"
                                               : "1 to 3 axes of steps, and then channels")) {
        return false;
    }
    order_axes(self);
    const berth_shape shapes[] = {batch_of(self, self->query), batch_of(self, self->value),
                                  sizes_of(self, self->key, 0, self->rank - 1),
                                  sizes_of(self, self->value, 0, self->rank - 1)};
    if (self->key->floats->type.shape.rank != self->rank ||
        self->value->floats->type.shape.rank != self->rank ||
        !bt_shape_equal(&shapes[0], &shapes[1]) || !bt_shape_equal(&shapes[2], &shapes[3])) {
        bt_graph_refuse(call->graph,
                        "its value and key may differ only in their channels, and its query also "
                        "along the attention axes, but they are %s, %s and %s",
                        bt_sample_text(self->value->floats).text,
                        bt_sample_text(self->key->floats).text,
                        bt_sample_text(self->query->floats).text);
    }
    return bt_graph_usable(call->graph);
}

static berth_shape joined(berth_shape first, berth_shape second) {
    for (int64_t axis = 0; axis < second.rank; axis++) {
        first.dims[first.rank++] = second.dims[axis];
    }
    return first;
}

/* One of Keras's EinsumDense sublayers, on rows. Its weights are filed as Keras saves them. */
static berth_tensor *project(layer_call *call, const char *name, berth_tensor *x,
                             berth_shape inputs, berth_shape outputs) {
    berth_graph *graph = call->graph;
    const char *folder = is_grouped(call) && name[0] != '_' ? "_" : "";
    short_text kernel_name = {""};
    short_text bias_name = {""};
    bt_text_append(kernel_name.text, sizeof kernel_name.text, "%s%s_dense/kernel", folder, name);
    bt_text_append(bias_name.text, sizeof bias_name.text, "%s%s_dense/bias", folder, name);
    berth_shape matrix = BERTH_SHAPE(berth_shape_count(inputs), berth_shape_count(outputs));
    berth_tensor *kernel = bt_layer_weight(
        call, (weight_spec){kernel_name.text, joined(inputs, outputs), .fans = matrix});
    if (!bt_graph_accepts(graph, x)) {
        return NULL;
    }
    berth_tensor *bias =
        option_flag(call->config, "use_bias")
            ? berth_op_reshape(graph, bt_layer_weight(call, (weight_spec){bias_name.text, outputs}),
                               BERTH_SHAPE(matrix.dims[1]))
            : NULL;
    berth_tensor *rows = berth_op_reshape(
        graph, x, BERTH_SHAPE(type_count(&x->type) / matrix.dims[0], matrix.dims[0]));
    return berth_op_matmul(graph, rows, berth_op_reshape(graph, kernel, matrix), bias,
                           BERTH_TRANSPOSE_NONE);
}

/* Keras gives its activity regularizer to each projection. */
static berth_tensor *penalized(layer_call *call, berth_tensor *y) {
    const berth_config *regularizer = bt_option(call->config, "activity_regularizer")->config;
    if (regularizer != NULL && bt_graph_usable(call->graph)) {
        call->activity =
            add_term(call->graph, call->activity, bt_penalty(call->graph, regularizer, y, 1));
    }
    return y;
}

static bool is_in_order(const attention *self) {
    bool in_order = true;
    for (int i = 0; i < self->rank; i++) {
        in_order &= self->order[i] == i;
    }
    return in_order;
}

static berth_tensor *to_heads(const attention *self, const char *name, const layer_value *x,
                              int64_t count, int64_t size) {
    berth_graph *graph = self->call->graph;
    berth_tensor *moved = is_in_order(self)
                              ? x->floats
                              : berth_op_permute(graph, x->floats, self->order, (size_t)self->rank);
    berth_tensor *rows =
        project(self->call, name, moved, BERTH_SHAPE(type_columns(&x->floats->type)),
                BERTH_SHAPE(count, size));
    return berth_op_reshape(graph, rows,
                            BERTH_SHAPE(berth_shape_count(batch_of(self, x)),
                                        berth_shape_count(steps_of(self, x)), count, size));
}

static berth_tensor *from_heads(const attention *self, berth_tensor *mixed) {
    layer_call *call = self->call;
    berth_graph *graph = call->graph;
    const berth_option *given = bt_option(call->config, "output_shape");
    berth_shape outputs = BERTH_SHAPE(type_columns(&self->query->floats->type));
    if ((size_t)self->rank - 1 + given->count > BERTH_MAX_RANK) {
        bt_graph_refuse(graph, "output_shape gives it more than %d axes", BERTH_MAX_RANK);
        return NULL;
    }
    for (size_t i = 0; i < given->count; i++) {
        outputs.dims[i] = (int64_t)given->numbers[i];
        outputs.rank = (int64_t)i + 1;
    }
    berth_tensor *rows = penalized(
        call, project(call, "output", mixed, BERTH_SHAPE(self->heads, self->value_size), outputs));
    berth_shape shape = joined(sizes_of(self, self->query, 0, self->rank - 1), outputs);
    int back[BERTH_MAX_RANK];
    for (int i = 0; i < shape.rank; i++) {
        back[i < self->rank ? self->order[i] : i] = i;
    }
    if (outputs.rank > 1) {
        call->outputs->mask = NULL;
    }
    berth_tensor *y = berth_op_reshape(graph, rows, shape);
    return is_in_order(self) ? y : berth_op_permute(graph, y, back, (size_t)shape.rank);
}

/* The axes that Keras's scores have for each of SAMPLES, HEADS, QUERIES and KEYS. */
static berth_shape score_axes(const attention *self, int kind) {
    if (kind == SAMPLES || kind == HEADS) {
        return kind == SAMPLES ? batch_of(self, self->query) : BERTH_SHAPE(self->heads);
    }
    return steps_of(self, kind == QUERIES ? self->query : self->key);
}

static berth_shape score_shape(const attention *self) {
    berth_shape shape = {0};
    for (int kind = 0; kind < SCORE_AXES; kind++) {
        shape = joined(shape, score_axes(self, kind));
    }
    return shape;
}

/* As in Keras, the axes that the mask lacks are those just before the queries'. */
static berth_tensor *read_attention_mask(const attention *self, berth_tensor *mask) {
    berth_graph *graph = self->call->graph;
    const berth_shape *given = &mask->type.shape;
    const berth_shape scores = score_shape(self);
    int64_t leading = given->rank - 2 * steps_of(self, self->query).rank;
    bool fits = leading >= 1 && given->rank <= scores.rank;
    berth_shape own = scores;
    for (int64_t axis = 0; fits && axis < scores.rank; axis++) {
        int64_t place = axis < leading ? axis : axis - (scores.rank - given->rank);
        own.dims[axis] = axis < leading || place >= leading ? given->dims[place] : 1;
        fits = own.dims[axis] == 1 || own.dims[axis] == scores.dims[axis];
    }
    if (!fits) {
        berth_shape sample = bt_shape_drop(&scores, 0, 1);
        bt_graph_refuse(graph,
                        "its attention_mask is %s, but needs an axis for the queries and one for "
                        "the keys, and must broadcast to its scores of %s",
                        bt_sample_text(mask).text, bt_shape_text(&sample).text);
        return NULL;
    }
    berth_shape spread = {0};
    berth_shape flat = {SCORE_AXES};
    for (int kind = 0; kind < SCORE_AXES; kind++) {
        berth_shape axes = score_axes(self, kind);
        bool is_shared = bt_shape_product(&own, spread.rank, spread.rank + axes.rank) == 1;
        flat.dims[kind] = is_shared ? 1 : berth_shape_count(axes);
        for (int64_t axis = 0; axis < axes.rank; axis++) {
            spread.dims[spread.rank++] = is_shared ? 1 : axes.dims[axis];
        }
    }
    mask = berth_op_not_equal(graph, berth_op_reshape(graph, mask, own),
                              berth_op_fill(graph, spread, 0));
    return berth_op_reshape(graph, mask, flat);
}

/* Where Keras takes its inputs' masks, it overrides any `query_mask` with the query's own. */
static berth_tensor *query_mask(const attention *self) {
    layer_call *call = self->call;
    const layer_value *given = call_value(call, "query_mask");
    if (given == NULL || takes_masks(call->config)) {
        return self->query->mask;
    }
    return bt_graph_formula(call->graph, "mask != 0", {"mask", tensor_term(given->floats)});
}

static berth_tensor *masks_of_inputs(const attention *self) {
    berth_graph *graph = self->call->graph;
    if (option_integer(self->call->config, "input_masks") == MASKS_IGNORED) {
        self->call->outputs->mask = NULL;
        return NULL;
    }
    berth_tensor *keys = self->key == self->value
                             ? self->value->mask
                             : both_masks(graph, self->value->mask, self->key->mask);
    berth_tensor *queries = bt_mask_along(graph, query_mask(self), QUERIES);
    return both_masks(graph, queries, bt_mask_along(graph, keys, KEYS));
}

static berth_tensor *mask_by_distance(const attention *self) {
    layer_call *call = self->call;
    bool causal = call_flag(call, "use_causal_mask");
    double window = option_number(call->config, "sliding_window");
    if (!causal && window == 0) {
        return NULL;
    }
    berth_tensor *distances = bt_key_distances(call->graph, steps_of(self, self->query).dims[0],
                                               steps_of(self, self->key).dims[0]);
    double reach = window > 0 ? window : FLT_MAX;
    return bt_mask_for_all(call->graph,
                           bt_graph_formula(call->graph, "(distance > least) * (distance < reach)",
                                            {"distance", tensor_term(distances)},
                                            {"least", number_term(causal ? -1 : -reach)},
                                            {"reach", number_term(reach)}));
}

static void add_masks(const attention *self, heads *found) {
    layer_call *call = self->call;
    const layer_value *given = call_value(call, "attention_mask");
    berth_tensor *of_inputs = masks_of_inputs(self);
    found->mask = both_masks(call->graph, of_inputs, mask_by_distance(self));
    if (found->mask != NULL && self->rank > 3) {
        bt_graph_refuse(call->graph, "inputs with masks, use_causal_mask and sliding_window need "
                                     "samples of steps x channels; give an attention_mask instead");
    }
    if (given != NULL) {
        found->mask =
            both_masks(call->graph, found->mask, read_attention_mask(self, given->floats));
    }
    found->may_empty_rows =
        of_inputs != NULL || given != NULL || option_is_set(call->config, "sliding_window");
}

/* The heads of a query that share one of the key's are an axis of their own, `g`. */
static berth_tensor *attend_in_steps(const attention *self, const heads *found) {
    layer_call *call = self->call;
    berth_graph *graph = call->graph;
    const berth_shape size = berth_tensor_shape(found->query);
    const int64_t batch = size.dims[0];
    const int64_t queries = size.dims[1];
    const int64_t keys = berth_tensor_shape(found->key).dims[1];
    const int64_t group = self->heads / self->key_heads;
    berth_tensor *query =
        berth_op_reshape(graph, scale_term(graph, found->query, found->scale),
                         BERTH_SHAPE(batch, queries, self->key_heads, group, self->key_size));
    berth_tensor *scores =
        berth_op_einsum(graph, "btngh,bsnh->bngts", (berth_tensor *[]){query, found->key}, 2);
    scores = berth_op_reshape(graph, scores, BERTH_SHAPE(batch, self->heads, queries, keys));
    berth_tensor *weights = bt_masked_softmax(call, scores, found->mask);
    bt_give_scores(call, berth_op_reshape(graph, weights, score_shape(self)));
    weights = berth_op_reshape(graph, bt_drop_weights(call, weights),
                               BERTH_SHAPE(batch, self->key_heads, group, queries, keys));
    berth_tensor *mixed =
        berth_op_einsum(graph, "bngts,bsnh->btngh", (berth_tensor *[]){weights, found->value}, 2);
    return berth_op_reshape(graph, mixed,
                            BERTH_SHAPE(batch, queries, self->heads, self->value_size));
}

static berth_tensor *call_multi_head(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    attention self = {call, call->inputs, call_value(call, "key"), call_value(call, "value"),
                      .rank = (int)x->type.shape.rank};
    self.key = self.key != NULL ? self.key : self.value;
    if (self.value == NULL || !accepts_inputs(&self)) {
        return NULL;
    }
    heads found = {.scale = 1 / sqrt((double)self.key_size),
                   .is_fused = self.rank == 3 && option_number(call->config, "dropout") == 0};
    found.query = penalized(call, to_heads(&self, "query", self.query, self.heads, self.key_size));
    found.key = penalized(call, to_heads(&self, "key", self.key, self.key_heads, self.key_size));
    berth_tensor *gate = NULL;
    if (option_flag(call->config, "use_gate")) {
        gate = to_heads(&self, "_gate", self.query, self.heads, self.value_size);
        gate = penalized(call, berth_op_sigmoid(graph, gate));
    }
    found.value =
        penalized(call, to_heads(&self, "value", self.value, self.key_heads, self.value_size));
    add_masks(&self, &found);
    const layer_value *const inputs[] = {self.query, self.key, self.value};
    for (size_t i = 0; takes_masks(call->config) && i < COUNT_OF(inputs); i++) {
        if (inputs[i]->mask_is_taken != NULL) {
            *inputs[i]->mask_is_taken = true;
        }
    }
    berth_tensor *mixed = bt_attend_at_once(call, &found);
    mixed = mixed != NULL ? mixed : attend_in_steps(&self, &found);
    return from_heads(&self, gate != NULL ? berth_op_multiply(graph, mixed, gate) : mixed);
}

static const layer_methods methods = {
    call_multi_head, .masks = MASK_KEPT,
    .parameters = PARAMETERS({"query", .required = true}, {"value", .required = true}, {"key"},
                             {"query_mask"}, {"value_mask", .mask_of = "value"},
                             {"key_mask", .mask_of = "key"}, {"attention_mask"}, ATTENTION_FLAGS),
    .penalizes_parts = true};

static const option shared_options[] = {
    DROPOUT_OPTIONS,
    {"use_bias", OPTION_FLAG, .initial = true},
    {"use_gate", OPTION_FLAG},
    {"sliding_window", OPTION_INTEGER, NONE_AT_FIRST, COUNT_RANGE},
    TRAINED_WEIGHT(kernel, "GlorotUniform"),
    TRAINED_WEIGHT(bias, "Zeros"),
    MASKED_SCORES_OPTION,
    {0},
};

const config_class bt_multi_head_classes[] = {
    {BERTH_CONFIG_LAYER,
     "MultiHeadAttention",
     "multi_head_attention",
     {OPTIONS({"num_heads", OPTION_INTEGER, COUNT_RANGE, .required = true},
              {"key_dim", OPTION_INTEGER, COUNT_RANGE, .required = true},
              {"value_dim", OPTION_INTEGER, NONE_AT_FIRST, COUNT_RANGE},
              {"output_shape", OPTION_INTEGERS, NONE_AT_FIRST, COUNT_RANGE},
              {"attention_axes", OPTION_INTEGERS, NONE_AT_FIRST, AXIS_RANGE},
              {"input_masks", OPTION_CHOICE, .choices = input_masks, .tells_version = true}),
      shared_options},
     &methods},
    {BERTH_CONFIG_LAYER,
     "GroupedQueryAttention",
     "grouped_query_attention",
     {OPTIONS({"head_dim", OPTION_INTEGER, COUNT_RANGE, .required = true},
              {"num_query_heads", OPTION_INTEGER, COUNT_RANGE, .required = true},
              {"num_key_value_heads", OPTION_INTEGER, COUNT_RANGE, .required = true}),
      shared_options},
     &methods,
     .variant = true,
     .alias = "GroupQueryAttention"},
    {0},
};

berth_config *berth_multi_head_attention(int64_t num_heads, int64_t key_dim) {
    berth_config *config = berth_config_from_class("MultiHeadAttention");
    berth_set_number(config, "num_heads", (double)num_heads);
    return berth_set_number(config, "key_dim", (double)key_dim);
}
