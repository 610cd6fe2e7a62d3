/* One step of a model as a graph and a program: input, layers, loss, metrics and updates. */
#ifndef BERTH_MODEL_STEP_H
#define BERTH_MODEL_STEP_H

#include "berth/training.h"
#include "core/program.h"

typedef enum { STEP_PREDICT, STEP_EVALUATE, STEP_TRAIN } step_mode;

typedef struct {
    step_mode mode;
    const char *name;
    int64_t batch_size;
    const site *home; /* NULL leaves it to the model's device setting. */

    /* The batch is gathered from a data set, at a cursor that the step advances; */
    const berth_dataset *data;
    berth_variable *cursor;
    bool shuffle;

    /* or, without a data set, it is written before each run in these types. */
    berth_dtype x_dtype;
    berth_dtype y_dtype;
} step_spec;

typedef struct {
    step_spec spec;
    berth_graph *graph;
    berth_tensor *x; /* These two are the inputs of a step without a data set. */
    berth_tensor *y;
    berth_tensor *output; /* Only when predicting. */
    berth_program *program;
} step;

/* Builds the graph, and says how to compile it. Call bt_step_free() whatever these return. */
berth_status bt_step_build(berth_model *model, step_spec spec, step *self, plan_request *request);

/* Builds the graph and compiles it. */
berth_status bt_step_create(berth_model *model, step_spec spec, step *self);

/* Leaves the step zeroed. */
void bt_step_free(step *self);

#endif
