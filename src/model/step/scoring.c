/* Adds a batch's losses and metrics to a step. Each is kept as its value times the size of the
 * batch, so that totals over batches of any size need only be divided by the number of samples. */
#include "core/graph/descriptor.h"
#include "core/ops/state/shares.h"
#include "model/layers/graph_parts.h"
#include "model/step/step.h"

static int64_t batch_size(const comparison *batch) {
    return batch->output->type.shape.dims[0];
}

/* The sum over the samples of each one's mean term, times `scale`. */
static berth_tensor *sum_terms(comparison *batch, const berth_config *config, berth_tensor *weights,
                               double scale) {
    berth_graph *graph = batch->graph;
    berth_tensor *terms = objective_of(config)->terms(batch, config);
    if (!bt_graph_accepts(graph, terms)) {
        return NULL;
    }
    int64_t each = type_count(&terms->type) / batch_size(batch);
    if (weights != NULL) {
        int64_t places = weights->type.shape.dims[1];
        int64_t rank = batch->output->type.shape.rank;
        if (places > 1 && bt_objective_axes(config, rank) != 1U << (rank - 1)) {
            bt_graph_refuse(graph,
                            "%s works along other axes than the last, so it takes no mask and only "
                            "one weight for a sample",
                            config->class->short_name);
        }
        berth_shape grid = BERTH_SHAPE(batch_size(batch), places, each / places);
        terms = berth_op_multiply(graph, berth_op_reshape(graph, terms, grid), weights);
    }
    return bt_scaled_sum(graph, terms, 0, berth_tensor_shape(terms).rank, scale / (double)each);
}

/* `weights`, which may be NULL, with 0 for each place that a mask, which may be too, leaves out. */
static berth_tensor *masked(const comparison *batch, berth_tensor *mask, berth_tensor *weights) {
    if (mask == NULL) {
        return weights;
    }
    int64_t places = type_count(&mask->type) / batch_size(batch);
    mask = berth_op_reshape(batch->graph, mask, BERTH_SHAPE(batch_size(batch), places, 1));
    return weights == NULL ? mask : berth_op_multiply(batch->graph, mask, weights);
}

static berth_tensor *own_mask(comparison *batch, const berth_config *config) {
    return objective_of(config)->mask != NULL ? objective_of(config)->mask(batch, config) : NULL;
}

/* A mean is over the places that count, or else over their weights. If those sum to zero, so does
 * the loss. */
static void sum_weights(const berth_model *model, comparison *batch, size_t output) {
    berth_graph *graph = batch->graph;
    const score_set *scores = &trainer_of(model)->scores;
    const berth_config *loss = scores->outputs[output].view.loss;
    if (loss == NULL) {
        return;
    }
    IN_LAYER(graph, bt_step_part(model, graph, scores->names[0]));
    batch->loss_mask = masked(batch, batch->mask, masked(batch, own_mask(batch, loss), NULL));
    int64_t reduction = option_integer(loss, "reduction");
    berth_tensor *weights = reduction == REDUCE_OVER_WEIGHTS ? batch->weights : NULL;
    if (reduction == REDUCE_SUM || (weights == NULL && batch->loss_mask == NULL)) {
        return;
    }
    berth_tensor *sum =
        bt_shares_sum(graph, berth_op_sum(graph, masked(batch, batch->loss_mask, weights), 0, -1));
    batch->weight_sum =
        berth_op_add(graph, sum, berth_op_equal(graph, sum, berth_op_fill(graph, BERTH_SCALAR, 0)));
}

/* The terms that Keras has for `samples` samples. Weights repeat those of a whole batch. */
static int64_t count_terms(const comparison *batch, const berth_config *loss, int64_t samples) {
    const berth_shape *shape = &batch->output->type.shape;
    unsigned axes = bt_objective_axes(loss, shape->rank);
    int64_t count = (axes & BATCH_AXIS) != 0 && batch->weights == NULL ? 1 : samples;
    for (int64_t axis = 1; axis < shape->rank; axis++) {
        count *= (axes & 1U << axis) != 0 ? 1 : shape->dims[axis];
    }
    return count;
}

static berth_tensor *reduce_loss(const berth_model *model, comparison *batch, size_t output,
                                 int64_t whole_size) {
    const berth_config *loss = trainer_of(model)->scores.outputs[output].view.loss;
    berth_tensor *weights = masked(batch, batch->loss_mask, batch->weights);
    bool by_weights = batch->weight_sum != NULL;
    if (option_integer(loss, "reduction") != REDUCE_SUM && !by_weights) {
        return sum_terms(batch, loss, weights, 1);
    }
    int64_t samples = by_weights ? batch->graph->share.batch : whole_size;
    berth_tensor *sum = sum_terms(batch, loss, weights, (double)count_terms(batch, loss, samples));
    return by_weights ? berth_op_divide(batch->graph, sum, batch->weight_sum) : sum;
}

static void tally(berth_graph *graph, running_sum total, berth_tensor *term) {
    bt_sum_add(graph, total, bt_shares_subtotal(graph, term));
}

static void add_metric(const model_score *score, comparison *batch) {
    berth_graph *graph = batch->graph;
    const objective_methods *methods = objective_of(score->config);
    berth_tensor *weights = score->role == SCORE_WEIGHTED_METRIC ? batch->weights : NULL;
    weights = objective_heeds_masks(score->config) ? masked(batch, batch->mask, weights) : weights;
    /* Keras's plain mean counts the places of an ignored class, as zeros. */
    if (weights != NULL) {
        weights = masked(batch, own_mask(batch, score->config), weights);
    }
    tally(graph, score->sum,
          methods->tally != NULL ? methods->tally(batch, score->config, weights)
                                 : sum_terms(batch, score->config, weights, 1));
    if (score->weight.total != NULL) {
        tally(graph, score->weight,
              weights == NULL ? berth_op_fill(graph, BERTH_SCALAR, (double)batch_size(batch))
                              : bt_scaled_sum(graph, weights, 0, weights->type.shape.rank,
                                              1 / (double)weights->type.shape.dims[1]));
    }
}

berth_tensor *bt_scores_add(const berth_model *model, comparison *batch, int64_t whole_size,
                            berth_tensor *penalty) {
    const score_set *scores = &trainer_of(model)->scores;
    berth_graph *graph = batch->graph;
    for (size_t o = 0; o < model->outputs.count; o++) {
        sum_weights(model, &batch[o], o);
    }
    berth_tensor *total = NULL;
    size_t next = 1;
    for (size_t o = 0; o < model->outputs.count && bt_graph_usable(graph); o++) {
        if (scores->outputs[o].view.loss == NULL) {
            continue;
        }
        bool own_score = next < scores->count && scores->items[next].role == SCORE_LOSS;
        IN_LAYER(graph, bt_step_part(model, graph, scores->names[own_score ? next : 0]));
        berth_tensor *loss = reduce_loss(model, &batch[o], o, whole_size);
        if (own_score) {
            tally(graph, scores->items[next++].sum, loss);
        }
        total =
            add_term(graph, total, scale_term(graph, loss, scores->outputs[o].view.loss_weight));
    }
    IN_LAYER(graph, bt_step_part(model, graph, scores->names[0]));
    total = add_term(graph, total, penalty);
    tally(graph, scores->items[0].sum, total);
    for (; next < scores->count && bt_graph_usable(graph); next++) {
        IN_LAYER(graph, bt_step_part(model, graph, scores->names[next]));
        add_metric(&scores->items[next], &batch[scores->items[next].output]);
    }
    return total;
}
