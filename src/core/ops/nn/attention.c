/* Scaled dot-product attention as one op, so that a kernel can keep each head's scores in cache.
 * They are the largest tensors of a transformer, so the gradient works them out again. */
#include "core/ops/nn/attention.h"

#include "core/graph/descriptor.h"
#include "core/types/attention.h"

/* A kernel has a query in each lane of its vectors. With fewer, plain products waste less. */
enum { FEWEST_QUERIES = 4 };

/* Exchanges the steps and the heads. Doing it again undoes it. */
static berth_tensor *swap_heads(berth_graph *graph, berth_tensor *x) {
    return berth_op_permute(graph, x, (const int[]){0, 2, 1, 3}, 4);
}

static berth_tensor *where_kept(berth_graph *graph, berth_tensor *mask, berth_tensor *x,
                                double otherwise) {
    return mask == NULL
               ? x
               : berth_op_select(graph, mask, x, berth_op_fill(graph, BERTH_SCALAR, otherwise));
}

/* What both passes have, each with its heads before its steps. */
typedef struct {
    berth_tensor *query; /* It is scaled. */
    berth_tensor *key;
    berth_tensor *value;
    berth_tensor *weights;
} plain_heads;

static plain_heads weigh(berth_graph *graph, berth_tensor *const *in, berth_tensor *bias,
                         berth_tensor *mask, double scale) {
    plain_heads heads;
    heads.query = berth_op_affine(graph, swap_heads(graph, in[ATTENTION_QUERY]), scale, 0);
    heads.key = swap_heads(graph, in[ATTENTION_KEY]);
    heads.value = swap_heads(graph, in[ATTENTION_VALUE]);
    berth_tensor *scores =
        berth_op_batched_matmul(graph, heads.query, heads.key, BERTH_TRANSPOSE_B);
    scores = bias == NULL ? scores : berth_op_add(graph, scores, bias);
    heads.weights = berth_op_softmax(graph, where_kept(graph, mask, scores, MASKED_SCORE));
    return heads;
}

static berth_tensor *combine(berth_graph *graph, plain_heads heads) {
    return swap_heads(
        graph, berth_op_batched_matmul(graph, heads.weights, heads.value, BERTH_TRANSPOSE_NONE));
}

static berth_tensor *mask_among(const operation *op, berth_tensor *const *in) {
    return attention_has_mask(op) ? in[attention_mask_input(op)] : NULL;
}

static void decompose(berth_graph *graph, const operation *op, berth_tensor *const *in,
                      berth_tensor **out) {
    out[0] =
        combine(graph, weigh(graph, in, NULL, mask_among(op, in), op->attributes.attention.scale));
}

static void decompose_gradient(berth_graph *graph, const operation *op, berth_tensor *const *in,
                               berth_tensor **out) {
    double scale = op->attributes.attention.scale;
    plain_heads heads = weigh(graph, in, NULL, mask_among(op, in), scale);
    berth_tensor *dy = swap_heads(graph, in[ATTENTION_DY]);
    out[ATTENTION_VALUE] =
        swap_heads(graph, berth_op_batched_matmul(graph, heads.weights, dy, BERTH_TRANSPOSE_A));
    berth_tensor *dweights = berth_op_batched_matmul(graph, dy, heads.value, BERTH_TRANSPOSE_B);
    berth_tensor *dscores =
        where_kept(graph, mask_among(op, in),
                   ADD_OP(graph, OP_SOFTMAX_GRAD, NULL, heads.weights, dweights), 0);
    out[ATTENTION_KEY] =
        swap_heads(graph, berth_op_batched_matmul(graph, dscores, heads.query, BERTH_TRANSPOSE_A));
    berth_tensor *dquery = berth_op_batched_matmul(graph, dscores, heads.key, BERTH_TRANSPOSE_NONE);
    out[ATTENTION_QUERY] = swap_heads(graph, berth_op_affine(graph, dquery, scale, 0));
}

/* The builder has checked the operands. */
static berth_status infer_attention(operation *op, bt_error *error) {
    (void)error;
    op->outputs[0].shape.dims[3] = attention_sizes_of(op).value_size;
    return BERTH_OK;
}

static berth_status infer_gradient(operation *op, bt_error *error) {
    (void)error;
    op->outputs[ATTENTION_KEY] = op->inputs[ATTENTION_KEY];
    op->outputs[ATTENTION_VALUE] = op->inputs[ATTENTION_VALUE];
    return BERTH_OK;
}

static berth_tensor *attention_gradient(gradient_call *call, int input) {
    const graph_node *node = call->node;
    if (input > ATTENTION_VALUE) {
        return NULL;
    }
    if (call->shared == NULL) {
        berth_tensor *const inputs[] = {node->inputs[ATTENTION_QUERY], node->inputs[ATTENTION_KEY],
                                        node->inputs[ATTENTION_VALUE], call->output_gradients[0],
                                        mask_among(&node->op, node->inputs)};
        call->shared = bt_graph_add_node(call->graph, OP_ATTENTION_GRAD, &node->op.attributes,
                                         inputs, node->op.input_count + 1);
    }
    return call->shared == NULL ? NULL : call->shared->outputs[input];
}

/* The gradient has three products with keys or queries, and two with values. */
static double attention_flops(const operation *op) {
    attention_sizes size = attention_sizes_of(op);
    int64_t terms = op->kind == OP_ATTENTION ? size.key_size + size.value_size
                                             : 3 * size.key_size + 2 * size.value_size;
    return 2 * (double)(size.batch * size.heads * size.queries) * (double)size.keys * (double)terms;
}

static int64_t count_products(const operation *op) {
    return op->kind == OP_ATTENTION ? 2 : 5;
}

static const attribute attention_schema[] = {ATTRIBUTE("scale", attention.scale), {NULL}};

const op_descriptor bt_op_attention = {
    .signature = "query, key, value, [mask] -> y",
    .attributes = attention_schema,
    .letter_samples = bt_letter_first_axes,
    .output_count = 1,
    .infer = infer_attention,
    .gradient = attention_gradient,
    .decompose = decompose,
    .flops = attention_flops,
    .rated_as = OP_MATMUL,
    .serial_products = count_products,
};

const op_descriptor bt_op_attention_grad = {
    .signature = "query, key, value, dy, [mask] -> dquery, dkey, dvalue",
    .attributes = attention_schema,
    .letter_samples = bt_letter_first_axes,
    .output_count = 3,
    .infer = infer_gradient,
    .decompose = decompose_gradient,
    .flops = attention_flops,
    .rated_as = OP_MATMUL,
    .serial_products = count_products,
};

static berth_tensor *count_along(berth_graph *graph, berth_shape shape, int axis) {
    return berth_op_cumsum(graph, berth_op_fill(graph, shape, 1), axis, true, false);
}

berth_tensor *bt_key_distances(berth_graph *graph, int64_t queries, int64_t keys) {
    berth_tensor *rows = count_along(graph, BERTH_SHAPE(queries, 1), 0);
    return berth_op_subtract(graph, rows, count_along(graph, BERTH_SHAPE(1, keys), 1));
}

berth_tensor *bt_causal_mask(berth_graph *graph, int64_t queries, int64_t keys) {
    berth_tensor *distances = bt_key_distances(graph, queries, keys);
    return berth_op_greater_equal(graph, distances, berth_op_fill(graph, BERTH_SCALAR, 0));
}

static bool accepts_heads(berth_graph *graph, berth_tensor *const in[3]) {
    for (int i = 0; i <= ATTENTION_VALUE; i++) {
        if (!bt_graph_accepts(graph, in[i])) {
            return false;
        }
    }
    const berth_shape *q = &in[ATTENTION_QUERY]->type.shape;
    const berth_shape *k = &in[ATTENTION_KEY]->type.shape;
    const berth_shape *v = &in[ATTENTION_VALUE]->type.shape;
    if (q->rank != 4 || v->rank != 4 || q->dims[0] != v->dims[0] || q->dims[2] % v->dims[2] != 0 ||
        !bt_shape_equal(k, &BERTH_SHAPE(v->dims[0], v->dims[1], v->dims[2], q->dims[3]))) {
        bt_graph_refuse(graph,
                        "attention needs a query of BxTxNxD, a key of BxSxKxD and a value of "
                        "BxSxKxE, where K divides N, but got %s, %s and %s",
                        bt_shape_text(q).text, bt_shape_text(k).text, bt_shape_text(v).text);
    }
    return bt_graph_usable(graph);
}

/* Whether a bias or a mask, which may be NULL, broadcasts to the scores. */
static bool accepts_overlay(berth_graph *graph, const berth_tensor *x, const char *role,
                            const berth_shape *scores) {
    if (x == NULL || !bt_graph_accepts(graph, x)) {
        return bt_graph_usable(graph);
    }
    const berth_shape *shape = &x->type.shape;
    bool fits = shape->rank <= scores->rank;
    for (int64_t back = 1; fits && back <= shape->rank; back++) {
        int64_t size = shape->dims[shape->rank - back];
        fits = size == 1 || size == scores->dims[scores->rank - back];
    }
    if (!fits) {
        bt_graph_refuse(graph,
                        "attention needs a %s that broadcasts to %s, which is batch x heads x "
                        "queries x keys, but got %s",
                        role, bt_shape_text(scores).text, bt_shape_text(shape).text);
    }
    return fits;
}

static berth_tensor *repeat_heads(berth_graph *graph, berth_tensor *x, int64_t heads) {
    const int64_t *dims = x->type.shape.dims;
    if (dims[2] == heads) {
        return x;
    }
    berth_shape rows = BERTH_SHAPE(dims[0] * dims[1] * dims[2], 1, dims[3]);
    berth_tensor *spread = berth_op_reshape(graph, x, rows);
    rows.dims[1] = heads / dims[2];
    return berth_op_reshape(graph, berth_op_broadcast_to(graph, spread, rows),
                            BERTH_SHAPE(dims[0], dims[1], heads, dims[3]));
}

/* A mask in the form that the op takes: of floats, with four axes, and with every key. */
static berth_tensor *spread_mask(berth_graph *graph, berth_tensor *mask, int64_t keys) {
    berth_shape shape = berth_tensor_shape(mask);
    while (shape.rank < 4) {
        shape = bt_shape_prepend(&shape, 1);
    }
    mask = berth_op_reshape(graph, mask, shape);
    bool has_keys = shape.dims[3] == keys;
    shape.dims[3] = keys;
    return has_keys ? mask : berth_op_broadcast_to(graph, mask, shape);
}

berth_tensor *berth_op_attention(berth_graph *graph, berth_tensor *query, berth_tensor *key,
                                 berth_tensor *value, berth_tensor *bias, berth_tensor *mask,
                                 double scale, bool causal) {
    HOLD(CONTEXT_OF(graph));
    berth_tensor *in[] = {query, key, value, NULL};
    if (!accepts_heads(graph, in)) {
        return NULL;
    }
    const int64_t *dims = query->type.shape.dims;
    int64_t keys = key->type.shape.dims[1];
    const berth_shape scores = BERTH_SHAPE(dims[0], dims[2], dims[1], keys);
    if (!accepts_overlay(graph, bias, "bias", &scores) ||
        !accepts_overlay(graph, mask, "mask", &scores)) {
        return NULL;
    }
    if (mask != NULL && mask->type.dtype != BERTH_FLOAT32) {
        mask = berth_op_cast(graph, mask, BERTH_FLOAT32, 1);
    }
    mask = both_masks(graph, mask, causal ? bt_causal_mask(graph, dims[1], keys) : NULL);
    in[ATTENTION_KEY] = repeat_heads(graph, key, dims[2]);
    in[ATTENTION_VALUE] = repeat_heads(graph, value, dims[2]);
    if (bias != NULL || dims[1] < FEWEST_QUERIES) {
        return combine(graph, weigh(graph, in, bias, mask, scale));
    }
    int count = ATTENTION_VALUE + 1;
    if (mask != NULL) {
        in[count++] = spread_mask(graph, mask, keys);
    }
    const op_attributes attributes = {.attention = {(float)scale}};
    return node_output(bt_graph_add_node(graph, OP_ATTENTION, &attributes, in, count));
}
