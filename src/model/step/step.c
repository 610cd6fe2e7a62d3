/* Builds a model's step out of ordinary nodes, so that all of it is placed, planned and timed. */
#include "model/step/step.h"

#include "core/compiler/replication.h"
#include "model/data/samples.h"
#include "model/layers/graph_parts.h"
#include "model/network/forward.h"
#include "model/step/batch.h"
#include "model/step/updates.h"

typedef struct {
    const berth_model *model;
    step *step;
} step_builder;

graph_layer *bt_step_part(const berth_model *model, berth_graph *graph, const char *name) {
    bool taken = berth_model_find_layer(model, name) != NULL;
    return bt_graph_layer(graph, taken ? bt_region_format(&graph->memory, "%s/", name) : name);
}

/* What the regularizers add to the loss, times the graph's samples; or NULL. */
static berth_tensor *add_penalties(const berth_model *model, berth_graph *graph,
                                   berth_tensor *activity) {
    berth_tensor *sum = NULL;
    graph_layer *last = NULL;
    for (size_t i = 0; i < model->weights.count; i++) {
        const layer_weight *weight = model->weights.items[i];
        const berth_config *regularizer = bt_weight_option(weight, "regularizer");
        berth_tensor *tensor = regularizer != NULL && weight_is_penalized(weight)
                                   ? berth_graph_variable(graph, weight->variable)
                                   : NULL;
        if (tensor != NULL) {
            last = tensor->layer;
            IN_LAYER(graph, last);
            berth_tensor *penalty =
                bt_penalty(graph, regularizer, tensor, (double)graph->share.count);
            sum = add_term(graph, sum, penalty);
        }
    }
    IN_LAYER(graph, last);
    return add_term(graph, activity, sum);
}

static int64_t whole_size(const step_spec *spec) {
    return spec->sums != NULL ? spec->whole_size : spec->batch_size;
}

static void add_training(const berth_model *model, const step_spec *spec, berth_graph *graph,
                         berth_tensor *loss_sum) {
    gradient_list list = bt_add_gradients(model, graph, loss_sum, whole_size(spec));
    if (spec->sums != NULL) {
        bt_sums_add(spec->sums, graph, list);
    } else {
        IN_LAYER(graph, bt_step_part(model, graph, "optimizer"));
        bt_add_updates(model, graph, list);
    }
}

static void add_scoring(const berth_model *model, step *self, const forward_pass *pass,
                        comparison *batch) {
    berth_tensor *penalty = add_penalties(model, pass->graph, pass->activity);
    berth_tensor *loss_sum = bt_scores_add(model, batch, whole_size(&self->spec), penalty);
    if (self->spec.mode == STEP_TRAIN) {
        add_training(model, &self->spec, pass->graph, loss_sum);
    }
    for (size_t o = 0; o < model->outputs.count; o++) {
        self->divides_by_weights |=
            batch[o].weight_sum != NULL || bt_output_joins_samples(model, o);
    }
}

/* The next batch draws other numbers. */
static void advance_random_steps(const berth_model *model, step_mode mode, berth_graph *graph) {
    IN_LAYER(graph, bt_step_part(model, graph, mode == STEP_TRAIN ? "optimizer" : "input"));
    berth_op_advance(graph, berth_graph_variable(graph, model->step_counter), 1, COUNTER_PERIOD);
}

/* The next part draws those of the samples after this one's. */
static void advance_random_samples(const berth_model *model, const step_spec *spec,
                                   berth_graph *graph) {
    IN_LAYER(graph, bt_step_part(model, graph, "input"));
    berth_op_advance(graph, berth_graph_variable(graph, spec->sums->samples_before),
                     (int32_t)spec->batch_size, (int32_t)spec->whole_size);
    spec->sums->drew_random = true;
}

static void build_closing(void *user, berth_graph *graph) {
    const step_builder *builder = user;
    const berth_model *model = builder->model;
    const step_spec *spec = &builder->step->spec;
    if (spec->mode == STEP_TRAIN) {
        IN_LAYER(graph, bt_step_part(model, graph, "optimizer"));
        bt_sums_apply(spec->sums, model, graph);
    }
    if (spec->sums->drew_random) {
        advance_random_steps(model, spec->mode, graph);
    }
}

/* Outside training a RandomCrop may keep a size that the model's shapes know nothing of. */
static void check_output(const berth_value *value, const berth_tensor *output, berth_graph *graph) {
    if (!bt_graph_usable(graph)) {
        return;
    }
    berth_shape sample = bt_shape_drop(&output->type.shape, 0, 1);
    if (!bt_shape_equal(&sample, &value->sized)) {
        bt_graph_refuse(graph,
                        "an output is %s and not %s, since a RandomCrop does nothing outside "
                        "training, as in Keras; put a CenterCrop after it",
                        bt_shape_text(&sample).text, bt_shape_text(&value->sized).text);
    }
}

static void build_step(void *user, berth_graph *graph) {
    const step_builder *builder = user;
    const berth_model *model = builder->model;
    step *self = builder->step;
    const step_spec *spec = &self->spec;
    layer_value *inputs = value_list(graph, model->inputs.count);
    layer_value *results = value_list(graph, model->outputs.count);
    berth_tensor **outputs = tensor_list(graph, model->outputs.count);
    comparison *batch = bt_graph_alloc(graph, model->outputs.count, sizeof *batch);
    if (inputs == NULL || results == NULL || outputs == NULL || batch == NULL) {
        return;
    }
    bt_step_read_batch(model, self, graph, inputs, batch);
    forward_pass pass = {graph, model, .share = (double)spec->batch_size / (double)whole_size(spec),
                         .watched = spec->watched};
    forward_scope scope = {.training = spec->mode == STEP_TRAIN, .seed = model->seed};
    bt_forward_model(&pass, model, scope, inputs, results);
    for (size_t o = 0; o < model->outputs.count; o++) {
        check_output(model->outputs.items[o], results[o].floats, graph);
        batch[o].graph = graph;
        batch[o].output = outputs[o] = results[o].floats;
        batch[o].mask = results[o].mask;
    }
    if (spec->mode == STEP_PREDICT) {
        outputs[0] = spec->watched != NULL ? pass.seen : outputs[0];
        self->outputs = outputs;
    } else if (bt_graph_usable(graph)) {
        add_scoring(model, self, &pass, batch);
    }
    self->draws = pass.drew_random;
    if (self->draws && spec->sums == NULL) {
        advance_random_steps(model, spec->mode, graph);
    } else if (self->draws) {
        advance_random_samples(model, spec, graph);
    }
}

static void add_nodes(const berth_model *model, step *self) {
    const step_spec *spec = &self->spec;
    bool closes = spec->batch_size == 0;
    berth_samples layout = bt_step_layout(model, spec);
    self->column_count = closes ? 0 : column_count(&layout);
    self->columns = tensor_list(self->graph, self->column_count);
    replication_request request = {spec->device_group,
                                   spec->batch_size,
                                   bt_least_part(model, spec->mode),
                                   closes ? build_closing : build_step,
                                   &(step_builder){model, self},
                                   self->columns,
                                   self->column_count};
    if (self->columns != NULL) {
        bt_replicate(self->graph, &request);
    }
}

berth_status bt_step_build(berth_model *model, step_spec spec, step *self) {
    *self = (step){.spec = spec};
    TRY(spec.samples != NULL ? bt_model_set_sizes(model, spec.samples->inputs)
                             : bt_model_check_sizes(model));
    TRY(berth_graph_create(model->context, spec.name, &self->graph));
    add_nodes(model, self);
    return berth_graph_status(self->graph);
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
