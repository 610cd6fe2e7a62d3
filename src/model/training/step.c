/* Builds a model's step out of ordinary nodes, so that all of it is placed, planned and timed. */
#include "model/training/step.h"

#include "model/forward.h"
#include "model/graph_parts.h"
#include "model/training/samples.h"

void bt_step_enter_part(const berth_model *model, berth_graph *graph, const char *name) {
    bool taken = berth_model_find_layer(model, name) != NULL;
    berth_graph_set_layer(graph, taken ? bt_region_format(&graph->memory, "%s/", name) : name);
}

/* What the regularizers of the trained weights add to the loss, times the size of the batch. */
static berth_tensor *weight_penalties(const berth_model *model, const step *self) {
    berth_graph *graph = self->graph;
    berth_tensor *sum = NULL;
    for (size_t i = 0; i < model->weights.count; i++) {
        const layer_weight *weight = model->weights.items[i];
        const berth_config *regularizer = bt_weight_option(weight, "regularizer");
        berth_tensor *tensor = regularizer != NULL && weight_is_trained(weight)
                                   ? berth_graph_variable(graph, weight->variable)
                                   : NULL;
        if (tensor != NULL) {
            graph->layer = tensor->layer;
            berth_tensor *penalty =
                bt_penalty(graph, regularizer, tensor, (double)self->spec.batch_size);
            sum = add_term(graph, sum, penalty);
        }
    }
    return sum;
}

/* As in Keras, a weight that the loss does not depend on is left alone, even by weight decay. */
static size_t drop_unreached(berth_tensor **weights, berth_tensor **gradients, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const graph_node *source = gradients[i]->producer;
        if (source == NULL || source->op.kind != OP_FILL) {
            weights[kept] = weights[i];
            gradients[kept++] = gradients[i];
        }
    }
    return kept;
}

static int64_t whole_size(const step *self) {
    return self->spec.sums != NULL ? self->spec.whole_size : self->spec.batch_size;
}

static void add_training(const berth_model *model, const step *self, berth_tensor *loss_sum) {
    berth_graph *graph = self->graph;
    berth_tensor **weights = tensor_list(graph, 2 * model->weights.count);
    if (weights == NULL) {
        return;
    }
    berth_tensor **gradients = weights + model->weights.count;
    size_t count = 0;
    for (size_t i = 0; i < model->weights.count; i++) {
        if (weight_is_trained(model->weights.items[i])) {
            weights[count++] = berth_graph_variable(graph, model->weights.items[i]->variable);
        }
    }
    /* The loss that is minimized is the batch's mean, so its sum starts with this gradient. */
    bt_step_enter_part(model, graph, "loss");
    berth_tensor *seed = berth_op_fill(graph, BERTH_SCALAR, 1 / (double)whole_size(self));
    if (bt_graph_backpropagate(graph, &loss_sum, &seed, 1, weights, count, gradients) != BERTH_OK) {
        return;
    }
    count = drop_unreached(weights, gradients, count);
    if (self->spec.sums != NULL) {
        bt_sums_add(self->spec.sums, graph, weights, gradients, count);
    } else {
        bt_step_enter_part(model, graph, "optimizer");
        berth_optimizer_apply(model->optimizer, graph, weights, gradients, count);
    }
}

static void advance_random_steps(const berth_model *model, const step *self) {
    bt_step_enter_part(model, self->graph, self->spec.mode == STEP_TRAIN ? "optimizer" : "input");
    berth_op_advance(self->graph, berth_graph_variable(self->graph, model->step_counter), 1,
                     COUNTER_PERIOD);
}

static void add_closing(const berth_model *model, const step *self) {
    if (self->spec.mode == STEP_TRAIN) {
        bt_step_enter_part(model, self->graph, "optimizer");
        bt_sums_apply(self->spec.sums, self->graph, model->optimizer);
    }
    if (self->spec.sums->drew_random) {
        advance_random_steps(model, self);
    }
}

static void add_nodes(const berth_model *model, step *self) {
    berth_graph *graph = self->graph;
    berth_tensor **inputs = tensor_list(graph, model->inputs.count);
    comparison *batch = bt_graph_room(graph, model->outputs.count, sizeof *batch);
    self->outputs = tensor_list(graph, model->outputs.count);
    if (inputs == NULL || batch == NULL || self->outputs == NULL) {
        return;
    }
    bt_step_read_batch(model, self, inputs, batch);
    bool training = self->spec.mode == STEP_TRAIN;
    part_sums *sums = self->spec.sums;
    graph->samples_before = sums != NULL ? berth_graph_variable(graph, sums->samples_before) : NULL;
    forward_pass pass = {.graph = graph,
                         .root = model,
                         .share = (double)self->spec.batch_size / (double)whole_size(self)};
    bt_forward_model(&pass, model, (forward_scope){.training = training, .seed = model->seed},
                     inputs, self->outputs);
    if (self->spec.mode != STEP_PREDICT && bt_graph_usable(graph)) {
        for (size_t o = 0; o < model->outputs.count; o++) {
            batch[o].graph = graph;
            batch[o].output = self->outputs[o];
        }
        berth_tensor *penalty = add_term(graph, pass.activity, weight_penalties(model, self));
        berth_tensor *loss_sum = bt_scores_add(model, batch, whole_size(self), penalty);
        if (training) {
            add_training(model, self, loss_sum);
        }
    }
    if (pass.drew_random && sums == NULL) {
        advance_random_steps(model, self);
    } else if (pass.drew_random) {
        sums->drew_random = true;
        bt_step_enter_part(model, graph, "input");
        berth_op_advance(graph, graph->samples_before, (int32_t)self->spec.batch_size,
                         (int32_t)self->spec.whole_size);
    }
}

berth_status bt_step_build(berth_model *model, step_spec spec, step *self, plan_request *request) {
    *self = (step){.spec = spec};
    TRY(berth_graph_create(model->context, spec.name, &self->graph));
    bool closes = spec.batch_size == 0;
    if (closes) {
        add_closing(model, self);
    } else {
        add_nodes(model, self);
    }
    *request = (plan_request){self->graph,
                              self->outputs,
                              spec.mode == STEP_PREDICT && !closes ? model->outputs.count : 0,
                              model->device,
                              .steps = spec.steps,
                              .runs = spec.runs,
                              .allow_fallback = model->allows_fallback || spec.home != NULL,
                              .stepwise = spec.stepwise,
                              .dry = spec.dry,
                              .shrinks = spec.shrinks,
                              .leader = spec.leader,
                              .home = spec.home};
    return berth_graph_status(self->graph);
}

berth_status bt_step_plan(berth_model *model, step_spec spec, step *self) {
    plan_request request;
    TRY(bt_step_build(model, spec, self, &request));
    return bt_program_plan(&request, &self->program);
}

berth_status bt_step_write(const step *self, const berth_samples *samples, int64_t first) {
    for (size_t c = 0; c < self->column_count; c++) {
        berth_array rows = bt_array_rows(bt_column(samples, c), first, self->spec.batch_size);
        TRY(berth_program_write(self->program, self->columns[c], rows.data,
                                (size_t)type_bytes(&self->columns[c]->type)));
    }
    return BERTH_OK;
}

void bt_step_free(step *self) {
    berth_program_destroy(self->program);
    berth_graph_destroy(self->graph);
    *self = (step){0};
}
