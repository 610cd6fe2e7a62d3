/* Counters, and the ops that differ from step to step because they read one. */
#include <math.h>

#include "core/graph/descriptor.h"

static berth_status infer_advance(operation *op, bt_error *error) {
    if (op->attributes.advance.amount < 0 || op->attributes.advance.period < 1) {
        return FAIL_ARGUMENT(error, "a counter cannot advance by %d with a period of %d",
                             op->attributes.advance.amount, op->attributes.advance.period);
    }
    return bt_expect_counter(op, 0, error);
}

const op_descriptor bt_op_advance = {
    .signature = "&counter",
    .attributes = SCHEMA(ATTRIBUTE("amount", advance.amount), ATTRIBUTE("period", advance.period)),
    .updated_inputs = INPUT_BIT(0),
    .int32_inputs = INPUT_BIT(0),
    .infer = infer_advance,
};

berth_status berth_op_advance(berth_graph *graph, berth_tensor *counter, int32_t amount,
                              int32_t period) {
    HOLD(CONTEXT_OF(graph));
    op_attributes attributes = {.advance = {amount, period}};
    ADD_NODE(graph, OP_ADVANCE, &attributes, counter);
    return berth_graph_status(graph);
}

static berth_status infer_batch_indices(operation *op, bt_error *error) {
    const batch_attributes *batch = &op->attributes.batch;
    if (batch->count < 1 || batch->count > batch->rows) {
        return FAIL_ARGUMENT(error, "cannot take a batch of %d from %d rows", batch->count,
                             batch->rows);
    }
    op->outputs[0] = (tensor_type){BERTH_INT32, BERTH_SHAPE(batch->count)};
    return bt_expect_counter(op, 0, error);
}

const op_descriptor bt_op_batch_indices = {
    .signature = "counter -> indices",
    .attributes = SCHEMA(ATTRIBUTE("rows", batch.rows), ATTRIBUTE("shuffle", batch.shuffle),
                         ATTRIBUTE("seed", batch.seed)),
    .output_count = 1,
    .int32_inputs = INPUT_BIT(0),
    .infer = infer_batch_indices,
};

berth_tensor *berth_op_batch_indices(berth_graph *graph, berth_tensor *counter, int32_t count,
                                     int32_t rows, bool shuffle, uint64_t seed) {
    HOLD(CONTEXT_OF(graph));
    op_attributes attributes = {.batch = {seed, count, rows, shuffle}};
    return ADD_OP(graph, OP_BATCH_INDICES, &attributes, counter);
}

static berth_status expect_counters(const operation *op, int first, bt_error *error) {
    for (int i = first; i < op->input_count; i++) {
        TRY(bt_expect_counter(op, i, error));
    }
    return BERTH_OK;
}

/* A sample may have several rows, as when a layer folds its steps into the batch. */
static draw_place place_in_batch(const berth_graph *graph, berth_shape shape) {
    bool is_part = graph != NULL && graph->share.samples_before != NULL;
    return (draw_place){
        .per_sample = is_part ? bt_shape_product(&shape, 0, shape.rank) / graph->share.count : 0};
}

static berth_status infer_dropout(operation *op, bt_error *error) {
    return expect_counters(op, 1, error);
}

static formula_term dropout_formula(const formula_call *call) {
    const dropout_attributes *dropout = &call->op->attributes.dropout;
    named_term names[] = {{"x", bt_formula_input(call, 0)},
                          {"is_kept", bt_formula_draw(call, dropout, 1)},
                          {"scale", number_term(dropout->scale)},
                          {NULL}};
    return bt_formula_text(call->code, "is_kept ? x * scale : 0", names);
}

/* Drawing the mask again is cheaper than keeping it. */
static berth_tensor *dropout_gradient(gradient_call *call, int input) {
    (void)input;
    const graph_node *node = call->node;
    berth_tensor *inputs[] = {call->output_gradients[0], node->inputs[1], node->inputs[2]};
    return node_output(bt_graph_add_node(call->graph, OP_DROPOUT, &node->op.attributes, inputs,
                                         node->op.input_count));
}

static void narrow_dropout(op_attributes *attributes, char letter, int64_t first, int64_t count) {
    (void)letter;
    (void)count;
    attributes->dropout.place.first += first;
}

static berth_tensor *add_dropout(berth_graph *graph, dropout_attributes dropout, berth_tensor *x,
                                 berth_tensor *counter) {
    dropout.place = place_in_batch(graph, berth_tensor_shape(x));
    op_attributes attributes = {.dropout = dropout};
    return dropout.place.per_sample == 0
               ? ADD_OP(graph, OP_DROPOUT, &attributes, x, counter)
               : ADD_OP(graph, OP_DROPOUT, &attributes, x, counter, graph->share.samples_before);
}

static void share_dropout(berth_graph *graph, const operation *op, berth_tensor *const *inputs,
                          berth_tensor **outputs) {
    outputs[0] = add_dropout(graph, op->attributes.dropout, inputs[0], inputs[1]);
}

const op_descriptor bt_op_dropout = {
    .signature = "x, counter, [samples before] -> y",
    .attributes = SCHEMA(ATTRIBUTE("seed", dropout.seed), ATTRIBUTE("threshold", dropout.threshold),
                         ATTRIBUTE("scale", dropout.scale),
                         ATTRIBUTE("per_sample", dropout.place.per_sample)),
    .axes = "e->e",
    .narrow = narrow_dropout,
    .share = share_dropout,
    .output_count = 1,
    .int32_inputs = INPUT_BIT(1) | INPUT_BIT(2),
    .formula = dropout_formula,
    .infer = infer_dropout,
    .gradient = dropout_gradient,
    .flops_per_element = 1,
};

berth_tensor *berth_op_dropout(berth_graph *graph, berth_tensor *x, berth_tensor *counter,
                               double rate, uint64_t seed) {
    HOLD(CONTEXT_OF(graph));
    if (!(rate >= 0 && rate < 1)) {
        bt_graph_refuse(graph, "a dropout rate is at least 0 and less than 1, but got %g", rate);
        return NULL;
    }
    return add_dropout(
        graph, (dropout_attributes){seed, (uint32_t)(rate * 0x1p32), (float)(1 / (1 - rate))}, x,
        counter);
}

static berth_status infer_random(operation *op, bt_error *error) {
    op->outputs[0].shape = op->attributes.random.shape;
    return expect_counters(op, 0, error);
}

static const char *random_name(const operation *op) {
    return op->attributes.random.normal ? "random_normal" : "random_uniform";
}

static void narrow_random(op_attributes *attributes, char letter, int64_t first, int64_t count) {
    (void)letter;
    (void)count;
    attributes->random.place.first += first;
}

const op_descriptor bt_op_random = {
    .signature = "counter, [samples before] -> y",
    .attributes = SCHEMA(ATTRIBUTE("seed", random.seed), ATTRIBUTE("normal", random.normal),
                         ATTRIBUTE("offset", random.offset), ATTRIBUTE("scale", random.scale),
                         ATTRIBUTE("per_sample", random.place.per_sample)),
    .axes = "->e",
    .narrow = narrow_random,
    .output_count = 1,
    .int32_inputs = INPUT_BIT(0) | INPUT_BIT(1),
    .infer = infer_random,
    .flops_per_element = 2,
    .function_name = random_name,
};

static berth_tensor *add_random(berth_graph *graph, random_attributes random,
                                berth_tensor *counter) {
    random.place = place_in_batch(graph, random.shape);
    op_attributes attributes = {.random = random};
    return random.place.per_sample == 0
               ? ADD_OP(graph, OP_RANDOM, &attributes, counter)
               : ADD_OP(graph, OP_RANDOM, &attributes, counter, graph->share.samples_before);
}

berth_tensor *berth_op_random_uniform(berth_graph *graph, berth_shape shape, berth_tensor *counter,
                                      double low, double high, uint64_t seed) {
    HOLD(CONTEXT_OF(graph));
    if (!(low <= high && isfinite(high - low))) {
        bt_graph_refuse(graph, "cannot draw from %g to %g; give finite bounds, the lower first",
                        low, high);
    }
    return add_random(
        graph, (random_attributes){shape, seed, false, (float)low, (float)(high - low)}, counter);
}

berth_tensor *berth_op_random_normal(berth_graph *graph, berth_shape shape, berth_tensor *counter,
                                     double mean, double deviation, uint64_t seed) {
    HOLD(CONTEXT_OF(graph));
    if (!(deviation >= 0)) {
        bt_graph_refuse(graph, "a standard deviation is 0 or more, but got %g", deviation);
    }
    return add_random(graph, (random_attributes){shape, seed, true, (float)mean, (float)deviation},
                      counter);
}
