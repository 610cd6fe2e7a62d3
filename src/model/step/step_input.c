/* Adds the ops that read a batch: gathered from a data set, or written by the host. */
#include "base/random.h"
#include "core/ops/state/shares.h"
#include "model/data/samples.h"
#include "model/layers/graph_parts.h"
#include "model/step/step.h"

typedef struct {
    const berth_model *model;
    const step *step;
    berth_graph *graph;
    berth_samples layout;  /* Only its counts. */
    berth_tensor *indices; /* The share's rows in the data set, if there is one. */
} batch_reader;

static berth_tensor *gather_rows(const batch_reader *self, const char *name, berth_variable *table,
                                 berth_dtype wanted, double scale) {
    berth_graph *graph = self->graph;
    WITH_STEM(graph, name);
    return berth_op_gather(graph, berth_graph_variable(graph, table), self->indices, wanted, scale);
}

static berth_tensor *read_column(const batch_reader *self, size_t column, berth_shape sample,
                                 berth_dtype wanted, double scale) {
    const step_spec *spec = &self->step->spec;
    berth_graph *graph = self->graph;
    berth_shape shape = bt_shape_prepend(&sample, graph->share.count);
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
    return bt_share_rows(graph, *input, wanted, scale);
}

static layer_value read_input(const batch_reader *self, size_t index) {
    const model_input *input = &self->model->inputs.items[index];
    const berth_value *value = input->value;
    double scale = bt_model_scale(self->model, index);
    if (input->id_limit == 0 && value->dtype == BERTH_FLOAT32) {
        return (layer_value){read_column(self, index, value->sized, BERTH_FLOAT32, scale),
                             BERTH_FLOAT32};
    }
    berth_tensor *whole = read_column(self, index, value->sized, BERTH_INT32, 1);
    berth_dtype dtype = scale == 1 ? value->dtype : BERTH_FLOAT32;
    return (layer_value){berth_op_cast(self->graph, whole, BERTH_FLOAT32, scale), dtype,
                         dtype != BERTH_FLOAT32 ? whole : NULL};
}

static berth_tensor *weigh_classes(const batch_reader *self, berth_tensor *targets) {
    const step_spec *spec = &self->step->spec;
    berth_graph *graph = self->graph;
    if (!bt_graph_accepts(graph, targets)) {
        return NULL;
    }
    int64_t places = bt_output_places(self->model, 0);
    int64_t samples = graph->share.count;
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

/* The rows of the data set that the share takes. It moves the cursor past the batch. */
static berth_tensor *take_indices(const batch_reader *self, int32_t rows) {
    const step_spec *spec = &self->step->spec;
    berth_graph *graph = self->graph;
    int32_t size = (int32_t)spec->batch_size;
    berth_tensor *cursor = berth_graph_variable(graph, spec->cursor);
    berth_tensor *indices = berth_op_batch_indices(graph, cursor, size, rows, spec->shuffle,
                                                   bt_shuffle_seed(self->model));
    berth_op_advance(graph, cursor, size, rows);
    return bt_share_rows(graph, indices, BERTH_INT32, 1);
}

berth_samples bt_step_layout(const berth_model *model, const step_spec *spec) {
    berth_samples layout = {.input_count = model->inputs.count};
    if (spec->mode != STEP_PREDICT) {
        layout.target_count = trainer_of(model)->scores.target_count;
        layout.weight_count = spec->samples == NULL ? 0 : spec->samples->weight_count;
    }
    return layout;
}

void bt_step_read_batch(const berth_model *model, const step *self, berth_graph *graph,
                        layer_value *inputs, comparison *batch) {
    const step_spec *spec = &self->spec;
    batch_reader reader = {model, self, graph, bt_step_layout(model, spec)};
    graph_layer *part = bt_step_part(model, graph, "input");
    if (part == NULL) {
        return;
    }
    part->reads_batch = true;
    IN_LAYER(graph, part);
    int64_t rows = spec->tables != NULL && spec->samples != NULL ? sample_count(spec->samples) : 0;
    reader.indices = rows > 0 ? take_indices(&reader, (int32_t)rows) : NULL;
    for (size_t i = 0; i < model->inputs.count; i++) {
        inputs[i] = read_input(&reader, i);
    }
    size_t target = 0;
    for (size_t o = 0; spec->mode != STEP_PREDICT && o < model->outputs.count; o++) {
        if (trainer_of(model)->scores.outputs[o].scored) {
            read_targets(&reader, o, target++, &batch[o]);
        }
    }
    bt_share_place_draws(graph, spec->sums != NULL ? spec->sums->samples_before : NULL,
                         spec->whole_size);
}
