/* Builds a model's step out of ordinary nodes, so that all of it is placed, planned and timed. */
#include "model/step/step.h"

#include "model/data/samples.h"
#include "model/layers/graph_parts.h"
#include "model/network/forward.h"
#include "model/step/batch.h"
#include "model/step/updates.h"

void bt_step_enter_part(const berth_model *model, berth_graph *graph, const char *name) {
    bool taken = berth_model_find_layer(model, name) != NULL;
    berth_graph_set_layer(graph, taken ? bt_region_format(&graph->memory, "%s/", name) : name);
}

/* What the regularizers of the weights add to the loss, times this rank's samples. They are
 * worked out once, in the first share. */
static berth_tensor *weight_penalties(const berth_model *model, replica_set *replicas) {
    berth_graph *graph = replicas->graph;
    int64_t samples = 0;
    for (size_t i = 0; i < replicas->count; i++) {
        samples += replicas->shares[i].count;
    }
    bt_replicas_enter(replicas, 0);
    berth_tensor *sum = NULL;
    for (size_t i = 0; i < model->weights.count; i++) {
        const layer_weight *weight = model->weights.items[i];
        const berth_config *regularizer = bt_weight_option(weight, "regularizer");
        berth_tensor *tensor = regularizer != NULL && weight_is_penalized(weight)
                                   ? berth_graph_variable(graph, weight->variable)
                                   : NULL;
        if (tensor != NULL) {
            graph->scope.layer = tensor->layer;
            berth_tensor *penalty = bt_penalty(graph, regularizer, tensor, (double)samples);
            sum = add_term(graph, sum, penalty);
        }
    }
    return sum;
}

static int64_t whole_size(const step *self) {
    return self->spec.sums != NULL ? self->spec.whole_size : self->spec.batch_size;
}

static void add_training(const berth_model *model, const step *self, replica_set *replicas,
                         berth_tensor *const *loss_sums) {
    gradient_list list = bt_add_gradients(model, replicas, loss_sums, whole_size(self));
    if (self->spec.sums != NULL) {
        bt_sums_add(self->spec.sums, self->graph, list);
    } else {
        bt_step_enter_part(model, self->graph, "optimizer");
        bt_add_updates(self->graph, trainer_of(model)->optimizer, replicas->ranks, list);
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
        bt_sums_apply(self->spec.sums, self->graph, trainer_of(model)->optimizer,
                      self->spec.device_group != NULL ? self->spec.device_group->ranks : NULL);
    }
    if (self->spec.sums->drew_random) {
        advance_random_steps(model, self);
    }
}

static void add_scoring(const berth_model *model, const step *self, forward_pass *pass,
                        comparison *batch) {
    replica_set *replicas = pass->replicas;
    for (size_t i = 0; i < replicas->count * model->outputs.count; i++) {
        batch[i].graph = self->graph;
        batch[i].output = self->outputs[i];
    }
    berth_tensor **losses = pass->activity;
    berth_tensor *penalties = weight_penalties(model, replicas);
    losses[0] = add_term(self->graph, losses[0], penalties);
    bt_scores_add(model, replicas, batch, whole_size(self), losses);
    if (self->spec.mode == STEP_TRAIN) {
        add_training(model, self, replicas, losses);
    }
}

static void add_nodes(const berth_model *model, step *self) {
    berth_graph *graph = self->graph;
    replica_set replicas = bt_replicas_divide(graph, self->spec.device_group, self->spec.batch_size,
                                              bt_least_part(model, self->spec.mode));
    berth_tensor **inputs = tensor_list(graph, replicas.count * model->inputs.count);
    comparison *batch = bt_graph_room(graph, replicas.count * model->outputs.count, sizeof *batch);
    self->outputs = tensor_list(graph, replicas.count * model->outputs.count);
    if (inputs == NULL || batch == NULL || self->outputs == NULL) {
        return;
    }
    bt_step_read_batch(model, self, &replicas, inputs, batch);
    part_sums *sums = self->spec.sums;
    forward_pass pass = {.replicas = &replicas,
                         .root = model,
                         .share = (double)self->spec.batch_size / (double)whole_size(self)};
    forward_scope scope = {.training = self->spec.mode == STEP_TRAIN, .seed = model->seed};
    bt_forward_model(&pass, model, scope, inputs, self->outputs);
    if (self->spec.mode != STEP_PREDICT && bt_graph_usable(graph)) {
        add_scoring(model, self, &pass, batch);
        for (size_t o = 0; o < model->outputs.count; o++) {
            self->divides_by_weights |= batch[o].weight_sum != NULL;
        }
    }
    self->draws = pass.drew_random;
    if (pass.drew_random && sums == NULL) {
        advance_random_steps(model, self);
    } else if (pass.drew_random) {
        sums->drew_random = true;
        bt_step_enter_part(model, graph, "input");
        berth_op_advance(graph, berth_graph_variable(graph, sums->samples_before),
                         (int32_t)self->spec.batch_size, (int32_t)self->spec.whole_size);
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
                              .home = spec.home,
                              .device_group = spec.device_group};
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
