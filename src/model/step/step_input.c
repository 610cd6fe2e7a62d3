/* Adds the ops that read a batch: gathered from a data set, or written by the host. */
#include "base/random.h"
#include "model/data/samples.h"
#include "model/layers/graph_parts.h"
#include "model/step/step.h"

typedef struct {
    const berth_model *model;
    step *step;
    replica_set *replicas;
    berth_samples layout;  /* Only its counts. */
    berth_tensor *indices; /* The share's rows in the data set, if there is one. */
} batch_reader;

static berth_tensor *gather_rows(const batch_reader *self, const char *name, berth_variable *table,
                                 berth_dtype wanted, double scale) {
    berth_graph *graph = self->step->graph;
    WITH_STEM(graph, name);
    return berth_op_gather(graph, berth_graph_variable(graph, table), self->indices, wanted, scale);
}

static berth_tensor *read_column(const batch_reader *self, size_t column, berth_shape sample,
                                 berth_dtype wanted, double scale) {
    const step_spec *spec = &self->step->spec;
    berth_graph *graph = self->step->graph;
    berth_shape shape = bt_shape_prepend(&sample, self->replicas->entered->count);
    const char *name =
        bt_region_copy(&graph->memory, bt_column_name(&self->layout, column, "").text);
    if (spec->tables != NULL) {
        berth_tensor *rows = gather_rows(self, name, spec->tables[column], wanted, scale);
        return berth_op_reshape(graph, rows, shape);
    }
    berth_tensor **input = &self->step->columns[column];
    berth_dtype stored =
        spec->samples == NULL ? BERTH_FLOAT32 : bt_column(spec->samples, column)->dtype;
    if (*input == NULL) {
        *input =
            berth_graph_input(graph, name, stored, bt_shape_prepend(&sample, spec->batch_size));
    }
    if (self->replicas->is_shared) {
        return berth_op_reshape(graph, bt_replicas_take(self->replicas, *input, wanted, scale),
                                shape);
    }
    berth_tensor *shaped = berth_op_reshape(graph, *input, shape);
    return stored == wanted && scale == 1 ? shaped : berth_op_cast(graph, shaped, wanted, scale);
}

static berth_tensor *read_input(const batch_reader *self, size_t index) {
    const model_input *input = &self->model->inputs.items[index];
    const berth_value *value = input->value;
    double scale = bt_model_scale(self->model, index);
    if (input->id_limit == 0 && !bt_input_is_whole(value->call->view.layer->config)) {
        return read_column(self, index, value->shape, BERTH_FLOAT32, scale);
    }
    berth_tensor *whole = read_column(self, index, value->shape, BERTH_INT32, 1);
    return berth_op_cast(self->step->graph, whole, BERTH_FLOAT32, scale);
}

static berth_tensor *weigh_classes(const batch_reader *self, berth_tensor *targets) {
    const step_spec *spec = &self->step->spec;
    berth_graph *graph = self->step->graph;
    if (!bt_graph_accepts(graph, targets)) {
        return NULL;
    }
    int64_t places = bt_output_places(self->model, 0);
    int64_t samples = self->replicas->entered->count;
    berth_tensor *labels = targets;
    if (type_count(&targets->type) > samples * places) {
        labels = berth_op_argmax(graph, targets);
    } else if (targets->type.dtype == BERTH_FLOAT32) {
        labels = berth_op_cast(graph, targets, BERTH_INT32, 1);
    }
    labels = berth_op_reshape(graph, labels, BERTH_SHAPE(samples * places));
    berth_tensor *table = bt_constant(graph, "class_weights", BERTH_FLOAT32,
                                      BERTH_SHAPE((int64_t)spec->class_count), spec->class_weights);
    berth_tensor *weights = berth_op_gather(graph, table, labels, BERTH_FLOAT32, 1);
    return berth_op_reshape(graph, weights, BERTH_SHAPE(samples, places, 1));
}

static void read_targets(const batch_reader *self, size_t output, size_t target,
                         comparison *batch) {
    const berth_samples *layout = &self->layout;
    bool classes = trainer_of(self->model)->scores.outputs[output].targets == TARGET_CLASSES;
    batch->targets =
        read_column(self, layout->input_count + target, bt_target_shape(self->model, output),
                    classes ? BERTH_INT32 : BERTH_FLOAT32, 1);
    if (self->step->spec.class_weights != NULL) {
        batch->weights = weigh_classes(self, batch->targets);
    } else if (layout->weight_count > 0) {
        size_t column = layout->input_count + layout->target_count + target % layout->weight_count;
        const berth_shape *stored = &bt_column(self->step->spec.samples, column)->shape;
        berth_shape sample = BERTH_SHAPE(bt_shape_product(stored, 1, stored->rank), 1);
        batch->weights = read_column(self, column, sample, BERTH_FLOAT32, 1);
    }
}

uint64_t bt_shuffle_seed(const berth_model *model) {
    return bt_random_derive(model->seed, SEED_SHUFFLE, 0);
}

/* The numbers that follow a counter's, for the samples of the share that was entered. */
static berth_tensor *count_on(const batch_reader *self, berth_variable *counter, int64_t period,
                              bool shuffle) {
    berth_graph *graph = self->step->graph;
    berth_tensor *numbers = berth_op_batch_indices(
        graph, berth_graph_variable(graph, counter), (int32_t)self->step->spec.batch_size,
        (int32_t)period, shuffle, bt_shuffle_seed(self->model));
    return self->replicas->is_shared ? bt_replicas_take(self->replicas, numbers, BERTH_INT32, 1)
                                     : numbers;
}

/* A counter of the samples of the whole batch that come before the share, or NULL if none can. */
static berth_tensor *find_samples_before(const batch_reader *self) {
    const step_spec *spec = &self->step->spec;
    berth_graph *graph = self->step->graph;
    double first = (double)self->replicas->entered->first;
    if (first == 0) {
        return spec->sums != NULL ? berth_graph_variable(graph, spec->sums->samples_before) : NULL;
    }
    if (spec->sums == NULL) {
        return bt_constant(graph, "samples_before", BERTH_INT32, BERTH_SHAPE(2),
                           (double[]){first, 0});
    }
    berth_tensor *places = count_on(self, spec->sums->samples_before, spec->whole_size, false);
    berth_tensor *firsts =
        bt_constant(graph, "first", BERTH_INT32, BERTH_SHAPE(2), (double[]){0, 0});
    return berth_op_gather(graph, places, firsts, BERTH_INT32, 1);
}

static void read_share(batch_reader *self, berth_tensor **inputs, comparison *batch) {
    const berth_model *model = self->model;
    for (size_t i = 0; i < model->inputs.count; i++) {
        inputs[i] = read_input(self, i);
    }
    size_t target = 0;
    for (size_t o = 0; self->step->spec.mode != STEP_PREDICT && o < model->outputs.count; o++) {
        if (trainer_of(model)->scores.outputs[o].scored) {
            read_targets(self, o, target++, &batch[o]);
        }
    }
}

void bt_step_read_batch(const berth_model *model, step *self, replica_set *replicas,
                        berth_tensor **inputs, comparison *batch) {
    const step_spec *spec = &self->spec;
    batch_reader reader = {model, self, replicas, .layout.input_count = model->inputs.count};
    if (spec->mode != STEP_PREDICT) {
        reader.layout.target_count = trainer_of(model)->scores.target_count;
        reader.layout.weight_count = spec->samples == NULL ? 0 : spec->samples->weight_count;
    }
    self->column_count = column_count(&reader.layout);
    self->columns = tensor_list(self->graph, self->column_count);
    if (self->columns == NULL) {
        return;
    }
    bt_step_enter_part(model, self->graph, "input");
    if (bt_graph_usable(self->graph)) {
        self->graph->scope.layer->reads_batch = true;
    }
    int64_t rows = spec->tables != NULL && spec->samples != NULL ? sample_count(spec->samples) : 0;
    berth_tensor *indices[MAX_REPLICAS] = {NULL};
    for (size_t i = 0; rows > 0 && i < replicas->count; i++) {
        bt_replicas_enter(replicas, i);
        indices[i] = count_on(&reader, spec->cursor, rows, spec->shuffle);
    }
    if (rows > 0) {
        self->graph->scope.replica = 0;
        berth_op_advance(self->graph, berth_graph_variable(self->graph, spec->cursor),
                         (int32_t)spec->batch_size, (int32_t)rows);
    }
    for (size_t i = 0; i < replicas->count; i++) {
        bt_replicas_enter(replicas, i);
        reader.indices = indices[i];
        read_share(&reader, inputs + i * model->inputs.count, batch + i * model->outputs.count);
        replicas->shares[i].samples_before = find_samples_before(&reader);
    }
}
