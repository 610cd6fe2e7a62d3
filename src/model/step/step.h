/* One step of a model as a graph and a program: input, layers, loss, metrics and updates. */
#ifndef BERTH_MODEL_STEP_STEP_H
#define BERTH_MODEL_STEP_STEP_H

#include "berth/training.h"
#include "core/runtime/program.h"
#include "model/objectives/objective.h"
#include "model/step/sums.h"
#include "model/trainer/trainer.h"

/* What the pointers lead to is needed only while the step is built. */
typedef struct {
    step_mode mode;
    const char *name;
    int64_t batch_size;
    const device_group *device_group; /* May be NULL, and only training has one. */

    /* For a part of a batch of `whole_size`. With a `batch_size` of 0 it is the closing step. */
    part_sums *sums;
    int64_t whole_size;

    /* The types of the columns. NULL stands for floats, and no sample weights. */
    const berth_samples *samples;

    /* The batch is gathered from these tables, at a cursor that the step advances. Without them it
     * is written before each run. */
    berth_variable *const *tables;
    berth_variable *cursor;
    bool shuffle;

    const double *class_weights; /* May be NULL. */
    size_t class_count;

    const berth_layer *watched; /* If set, a prediction's only output is this layer's input. */
} step_spec;

typedef struct {
    step_spec spec;
    berth_graph *graph;
    size_t column_count;
    berth_tensor **columns; /* The inputs of a step without tables. */
    berth_tensor **outputs; /* The model's, which only a prediction keeps. */
    berth_program *program;
    bool divides_by_weights; /* Whether a loss divides by a sum over the batch, as of weights. */
    bool draws;              /* Whether a layer draws random numbers. */
} step;

/* Builds the graph. Call bt_step_free() whatever this returns. */
berth_status bt_step_build(berth_model *model, step_spec spec, step *self);

static inline computation step_computation(const berth_model *model, const step *self) {
    size_t count = self->spec.watched != NULL ? 1 : model->outputs.count;
    return (computation){self->graph, self->outputs, self->outputs != NULL ? count : 0};
}

/* Writes a batch of the samples, from row `first` on, to a step that has no tables. */
berth_status bt_step_write(const step *self, const berth_samples *samples, int64_t first);

/* Leaves the step zeroed. */
void bt_step_free(step *self);

/* Where to file ops that belong to no layer: under a name that none has, so that no pin moves them.
 */
graph_layer *bt_step_part(const berth_model *model, berth_graph *graph, const char *name);

/* The seed of the order of samples. */
uint64_t bt_shuffle_seed(const berth_model *model);

static inline int32_t next_epoch(int32_t epoch) {
    return epoch == INT32_MAX ? 0 : epoch + 1;
}

/* step_input.c */

/* Only the counts of the columns that a step reads. */
berth_samples bt_step_layout(const berth_model *model, const step_spec *spec);

/* Adds the ops that read the graph's share of the batch. It fills `inputs` and, unless the step
 * predicts, the targets and the weights of `batch`, which has an entry for each output. */
void bt_step_read_batch(const berth_model *model, const step *self, berth_graph *graph,
                        layer_value *inputs, comparison *batch);

/* scoring.c: adds the ops that update the totals. The graph's batch may be a part of one of
 * `whole_size`. Returns the sum of its samples' losses and of `penalty`, which may be NULL. */
berth_tensor *bt_scores_add(const berth_model *model, comparison *batch, int64_t whole_size,
                            berth_tensor *penalty);

#endif
