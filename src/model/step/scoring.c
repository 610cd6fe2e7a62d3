/* Adds a batch's losses and metrics to a step. Each is kept as its value times the size of the
 * batch, so that totals over batches of any size need only be divided by the number of samples. */
#include "core/graph/descriptor.h"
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
        berth_shape grid = BERTH_SHAPE(batch_size(batch), places, each / places);
        terms = berth_op_multiply(graph, berth_op_reshape(graph, terms, grid), weights);
    }
    return bt_scaled_sum(graph, terms, 0, berth_tensor_shape(terms).rank, scale / (double)each);
}

/* Weights that sum to zero give a loss of zero. */
static void sum_weights(const berth_model *model, replica_set *replicas, comparison *batch,
                        size_t output) {
    berth_graph *graph = replicas->graph;
    const berth_config *loss = trainer_of(model)->scores.outputs[output].view.loss;
    if (loss == NULL || option_integer(loss, "reduction") != REDUCE_OVER_WEIGHTS ||
        batch[output].weights == NULL) {
        return;
    }
    bt_step_enter_part(model, graph, trainer_of(model)->scores.names[0]);
    berth_tensor *terms[MAX_REPLICAS];
    for (size_t i = 0; i < replicas->count; i++) {
        bt_replicas_enter(replicas, i);
        terms[i] = berth_op_sum(graph, batch[i * model->outputs.count + output].weights, 0, -1);
    }
    berth_tensor *sum = bt_replicas_sum(replicas, terms);
    sum =
        berth_op_add(graph, sum, berth_op_equal(graph, sum, berth_op_fill(graph, BERTH_SCALAR, 0)));
    for (size_t i = 0; i < replicas->count; i++) {
        batch[i * model->outputs.count + output].weight_sum = sum;
    }
}

static berth_tensor *reduce_loss(const berth_model *model, const replica_set *replicas,
                                 comparison *batch, size_t output, int64_t whole_size) {
    const berth_config *loss = trainer_of(model)->scores.outputs[output].view.loss;
    bool by_weights = batch->weight_sum != NULL;
    if (option_integer(loss, "reduction") != REDUCE_SUM && !by_weights) {
        return sum_terms(batch, loss, batch->weights, 1);
    }
    double count =
        (double)((by_weights ? replicas->samples : whole_size) * bt_output_places(model, output));
    berth_tensor *sum = sum_terms(batch, loss, batch->weights, count);
    return by_weights ? berth_op_divide(batch->graph, sum, batch->weight_sum) : sum;
}

static void add_metric(const model_score *score, replica_set *replicas, comparison *batch) {
    berth_graph *graph = batch->graph;
    const objective_methods *methods = objective_of(score->config);
    berth_tensor *weights = score->role == SCORE_WEIGHTED_METRIC ? batch->weights : NULL;
    bt_replicas_tally(replicas, score->sum,
                      methods->tally != NULL ? methods->tally(batch, score->config, weights)
                                             : sum_terms(batch, score->config, weights, 1));
    if (score->weight.total != NULL) {
        bt_replicas_tally(replicas, score->weight,
                          weights == NULL
                              ? berth_op_fill(graph, BERTH_SCALAR, (double)batch_size(batch))
                              : bt_scaled_sum(graph, weights, 0, weights->type.shape.rank,
                                              1 / (double)weights->type.shape.dims[1]));
    }
}

static berth_tensor *score_share(const berth_model *model, replica_set *replicas, comparison *batch,
                                 int64_t whole_size, berth_tensor *penalty) {
    const score_set *scores = &trainer_of(model)->scores;
    berth_graph *graph = batch->graph;
    berth_tensor *total = NULL;
    size_t next = 1;
    for (size_t o = 0; o < model->outputs.count && bt_graph_usable(graph); o++) {
        if (scores->outputs[o].view.loss == NULL) {
            continue;
        }
        bool own_score = next < scores->count && scores->items[next].role == SCORE_LOSS;
        bt_step_enter_part(model, graph, scores->names[own_score ? next : 0]);
        berth_tensor *loss = reduce_loss(model, replicas, &batch[o], o, whole_size);
        if (own_score) {
            bt_replicas_tally(replicas, scores->items[next++].sum, loss);
        }
        total =
            add_term(graph, total, scale_term(graph, loss, scores->outputs[o].view.loss_weight));
    }
    bt_step_enter_part(model, graph, scores->names[0]);
    total = add_term(graph, total, penalty);
    bt_replicas_tally(replicas, scores->items[0].sum, total);
    for (; next < scores->count && bt_graph_usable(graph); next++) {
        bt_step_enter_part(model, graph, scores->names[next]);
        add_metric(&scores->items[next], replicas, &batch[scores->items[next].output]);
    }
    return total;
}

void bt_scores_add(const berth_model *model, replica_set *replicas, comparison *batch,
                   int64_t whole_size, berth_tensor **losses) {
    for (size_t o = 0; o < model->outputs.count; o++) {
        sum_weights(model, replicas, batch, o);
    }
    for (size_t i = 0; i < replicas->count; i++) {
        bt_replicas_enter(replicas, i);
        losses[i] =
            score_share(model, replicas, batch + i * model->outputs.count, whole_size, losses[i]);
    }
}
