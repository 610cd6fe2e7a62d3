/* Adds a batch's losses and metrics to a step. Each is kept as its value times the size of the
 * batch, so that totals over batches of any size need only be divided by the number of samples. */
#include "core/ops/descriptor.h"
#include "model/graph_parts.h"
#include "model/model.h"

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

static berth_tensor *reduce_loss(const berth_model *model, comparison *batch, size_t output,
                                 int64_t whole_size) {
    berth_graph *graph = batch->graph;
    const berth_config *loss = model->scores.outputs[output].view.loss;
    loss_reduction reduction = (loss_reduction)option_integer(loss, "reduction");
    bool by_weights = reduction == REDUCE_OVER_WEIGHTS && batch->weights != NULL;
    if (reduction != REDUCE_SUM && !by_weights) {
        return sum_terms(batch, loss, batch->weights, 1);
    }
    double count =
        (double)((by_weights ? batch_size(batch) : whole_size) * bt_output_places(model, output));
    berth_tensor *sum = sum_terms(batch, loss, batch->weights, count);
    if (!by_weights) {
        return sum;
    }
    /* Weights that sum to zero give a loss of zero. */
    berth_tensor *weight = berth_op_sum(graph, batch->weights, 0, -1);
    berth_tensor *empty = berth_op_equal(graph, weight, berth_op_fill(graph, BERTH_SCALAR, 0));
    return berth_op_divide(graph, sum, berth_op_add(graph, weight, empty));
}

static void accumulate(berth_graph *graph, berth_variable *total, berth_tensor *part) {
    berth_op_blend(graph, berth_graph_variable(graph, total), part, 1, 1);
}

static void add_metric(const model_score *score, comparison *batch) {
    berth_graph *graph = batch->graph;
    const objective_methods *methods = objective_of(score->config);
    berth_tensor *weights = score->role == SCORE_WEIGHTED_METRIC ? batch->weights : NULL;
    accumulate(graph, score->total,
               methods->tally != NULL ? methods->tally(batch, score->config, weights)
                                      : sum_terms(batch, score->config, weights, 1));
    if (score->weight != NULL) {
        accumulate(graph, score->weight,
                   weights == NULL ? berth_op_fill(graph, BERTH_SCALAR, (double)batch_size(batch))
                                   : bt_scaled_sum(graph, weights, 0, weights->type.shape.rank,
                                                   1 / (double)weights->type.shape.dims[1]));
    }
}

berth_tensor *bt_scores_add(const berth_model *model, comparison *batch, int64_t whole_size,
                            berth_tensor *penalty) {
    const score_set *scores = &model->scores;
    berth_graph *graph = batch->graph;
    berth_tensor *total = NULL;
    size_t next = 1;
    for (size_t o = 0; o < model->outputs.count && bt_graph_usable(graph); o++) {
        if (scores->outputs[o].view.loss == NULL) {
            continue;
        }
        bool own_score = next < scores->count && scores->items[next].role == SCORE_LOSS;
        bt_step_enter_part(model, graph, scores->names[own_score ? next : 0]);
        berth_tensor *loss = reduce_loss(model, &batch[o], o, whole_size);
        if (own_score) {
            accumulate(graph, scores->items[next++].total, loss);
        }
        total =
            add_term(graph, total, scale_term(graph, loss, scores->outputs[o].view.loss_weight));
    }
    bt_step_enter_part(model, graph, scores->names[0]);
    total = add_term(graph, total, penalty);
    accumulate(graph, scores->items[0].total, total);
    for (; next < scores->count && bt_graph_usable(graph); next++) {
        bt_step_enter_part(model, graph, scores->names[next]);
        add_metric(&scores->items[next], &batch[scores->items[next].output]);
    }
    return total;
}
