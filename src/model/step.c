/* Builds a model's step out of ordinary nodes, so that all of it is placed, planned and timed. */
#include "model/step.h"

#include "base/random.h"
#include "core/ops/descriptor.h"
#include "model/dataset.h"
#include "model/model.h"

typedef struct {
    berth_model *model;
    step *step;
    berth_graph *graph;
    berth_tensor *indices; /* The batch's rows in the data set, if there is one. */
} builder;

/* Files ops that belong to no layer under a name that no layer has, so that no pin moves them. */
static void enter_part(const builder *self, const char *name) {
    short_text unique = {""};
    bt_text_append(unique.text, sizeof unique.text, "%s", name);
    if (bt_model_find_layer(self->model, name) != NULL) {
        bt_text_append(unique.text, sizeof unique.text, "/");
    }
    berth_graph_set_layer(self->graph, unique.text);
}

/* One side of the batch: gathered from `table` or, if that is NULL, made an input. */
typedef struct {
    const char *name;
    berth_variable *table;
    berth_dtype stored;
    berth_dtype wanted;
    double scale;
    berth_shape sample;
} batch_side;

static berth_tensor *read_side(const builder *self, batch_side side, berth_tensor **input) {
    berth_graph *graph = self->graph;
    berth_shape shape = bt_shape_prepend(&side.sample, self->step->spec.batch_size);
    if (side.table != NULL) {
        graph->stem = side.name;
        berth_tensor *rows = berth_op_gather(graph, berth_graph_variable(graph, side.table),
                                             self->indices, side.wanted, side.scale);
        graph->stem = NULL;
        return berth_op_reshape(graph, rows, shape);
    }
    *input = berth_graph_input(graph, side.name, side.stored, shape);
    bool as_stored = side.stored == side.wanted && side.scale == 1;
    return as_stored ? *input : berth_op_cast(graph, *input, side.wanted, side.scale);
}

static berth_tensor *read_samples(builder *self) {
    const berth_model *model = self->model;
    const step_spec *spec = &self->step->spec;
    enter_part(self, "input");
    if (spec->data != NULL) {
        int32_t rows = (int32_t)spec->data->x.shape.dims[0];
        berth_tensor *cursor = berth_graph_variable(self->graph, spec->cursor);
        self->indices =
            berth_op_batch_indices(self->graph, cursor, (int32_t)spec->batch_size, rows,
                                   spec->shuffle, bt_random_derive(model->seed, SEED_SHUFFLE, 0));
        berth_op_advance(self->graph, cursor, (int32_t)spec->batch_size, rows);
    }
    batch_side side = {"x",
                       spec->data != NULL ? spec->data->x_variable : NULL,
                       spec->x_dtype,
                       BERTH_FLOAT32,
                       model->input_scale,
                       model->input_shape};
    return read_side(self, side, &self->step->x);
}

static berth_tensor *read_targets(const builder *self) {
    const step_spec *spec = &self->step->spec;
    bool classes = objective_of(self->model->scores.items[0].config)->targets == TARGET_CLASSES;
    batch_side side = {"y",
                       spec->data != NULL ? spec->data->y_variable : NULL,
                       spec->y_dtype,
                       classes ? BERTH_INT32 : BERTH_FLOAT32,
                       1,
                       bt_model_target_shape(self->model)};
    return read_side(self, side, &self->step->y);
}

/* Adds each score's sum over the batch to its running total. Returns the loss's sum. */
static berth_tensor *add_scores(const builder *self, berth_tensor *output, berth_tensor *targets) {
    berth_graph *graph = self->graph;
    berth_tensor *loss = NULL;
    for (size_t i = 0; i < self->model->scores.count && bt_graph_accepts(graph, output); i++) {
        const model_score *score = &self->model->scores.items[i];
        enter_part(self, score->name);
        berth_tensor *terms = objective_of(score->config)
                                  ->terms(graph, config_settings(score->config), output, targets);
        berth_shape shape = berth_tensor_shape(terms);
        double per_sample = (double)bt_shape_product(&shape, 1, shape.rank);
        berth_tensor *sum = bt_scaled_sum(graph, terms, 0, shape.rank, 1 / per_sample);
        berth_op_blend(graph, berth_graph_variable(graph, score->total), sum, 1, 1);
        loss = i == 0 ? sum : loss;
    }
    return loss;
}

static void add_training(const builder *self, berth_tensor *loss_sum, bool used_step_counter) {
    berth_model *model = self->model;
    berth_graph *graph = self->graph;
    size_t room = berth_model_weight_count(model);
    berth_tensor **weights = bt_region_alloc(&graph->memory, 2 * room, sizeof(berth_tensor *));
    if (weights == NULL) {
        (void)FAIL_MEMORY(&graph->mistake);
        return;
    }
    berth_tensor **gradients = weights + room;
    size_t count = 0;
    for (size_t l = 0; l < model->layers.count; l++) {
        const model_layer *layer = &model->layers.items[l];
        for (size_t w = 0; w < layer->weights.count; w++) {
            if (layer->weights.items[w].spec.trainable) {
                weights[count++] = berth_graph_variable(graph, layer->weights.items[w].variable);
            }
        }
    }
    /* The loss that is minimized is the batch's mean, so its sum starts with this gradient. */
    enter_part(self, model->scores.items[0].name);
    berth_tensor *seed =
        berth_op_fill(graph, BERTH_SCALAR, 1 / (double)self->step->spec.batch_size);
    bt_graph_backpropagate(graph, &loss_sum, &seed, 1, weights, count, gradients);
    enter_part(self, "optimizer");
    berth_optimizer_apply(model->optimizer, graph, weights, gradients, count);
    if (used_step_counter) {
        berth_op_advance(graph, berth_graph_variable(graph, model->step_counter), 1, INT32_MAX);
    }
}

berth_status bt_step_build(berth_model *model, step_spec spec, step *self, plan_request *request) {
    *self = (step){.spec = spec};
    TRY(berth_graph_create(model->context, spec.name, &self->graph));
    builder state = {model, self, self->graph, NULL};
    berth_tensor *value = read_samples(&state);
    berth_tensor *targets = spec.mode == STEP_PREDICT ? NULL : read_targets(&state);
    layer_call call = {.graph = self->graph,
                       .training = spec.mode == STEP_TRAIN,
                       .seed = model->seed,
                       .step_counter = model->step_counter};
    for (size_t i = 0; i < model->layers.count; i++) {
        call.layer = &model->layers.items[i];
        value = bt_layer_apply(&call, value);
        berth_graph_pin(self->graph, call.layer->name, call.layer->pin);
    }
    if (spec.mode == STEP_PREDICT) {
        self->output = value;
    } else {
        berth_tensor *loss_sum = add_scores(&state, value, targets);
        if (spec.mode == STEP_TRAIN) {
            add_training(&state, loss_sum, call.used_step_counter);
        }
    }
    *request = (plan_request){self->graph, &self->output, spec.mode == STEP_PREDICT ? 1 : 0,
                              model->device, spec.home};
    return berth_graph_status(self->graph);
}

berth_status bt_step_create(berth_model *model, step_spec spec, step *self) {
    plan_request request;
    TRY(bt_step_build(model, spec, self, &request));
    TRY(bt_program_create(&request, &self->program));
    /* After the program, so that a model too large for the device is refused before it is filled.
     */
    return bt_model_initialize(model);
}

void bt_step_free(step *self) {
    berth_program_destroy(self->program);
    berth_graph_destroy(self->graph);
    *self = (step){0};
}
