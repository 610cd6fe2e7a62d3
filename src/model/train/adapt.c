/* Adapts Normalization layers to a data set. The device works out what reaches a layer, batch by
 * batch, and the host takes its statistics in double precision. */
#include <string.h>

#include "base/numbers.h"
#include "model/network/weights.h"
#include "model/train/compiled_job.h"

enum { MEAN_WEIGHT, VARIANCE_WEIGHT, COUNT_WEIGHT };

/* Welford's running statistics of one feature. */
typedef struct {
    double count;
    double mean;
    double squares; /* Of the distances from the mean. */
} moments;

typedef struct {
    berth_model *model;
    const berth_dataset *data;
    berth_layer *layer;
    region memory;
    compiled_job compiled;
    berth_array *columns; /* One batch of the data set. */
    void **places;        /* Their elements. */
    int32_t *rows;        /* The numbers of its samples. */
    float *values;        /* What reaches the layer in one part of it. */
    moments *features;
} adaptation;

static bool is_kept(const berth_option *axes, int64_t axis, int64_t rank) {
    bool found = false;
    for (size_t i = 0; i < axes->count; i++) {
        found |= ((int64_t)axes->numbers[i] + rank) % rank == axis;
    }
    return found;
}

/* Adds the values from an axis inward, which begin at `*next`, and belong to `features` onward. */
static void accumulate(const berth_shape *shape, const int64_t *strides, int64_t axis,
                       const float **next, moments *features) {
    for (int64_t i = 0; i < shape->dims[axis]; i++) {
        moments *own = features + i * strides[axis];
        if (axis + 1 < min_of(shape->rank, BERTH_MAX_RANK)) {
            accumulate(shape, strides, axis + 1, next, own);
            continue;
        }
        double value = *(*next)++;
        double distance = value - own->mean;
        own->count++;
        own->mean += distance / own->count;
        own->squares += distance * (value - own->mean);
    }
}

static berth_status take_in(adaptation *self, const step *part) {
    const berth_tensor *seen = part->outputs[0];
    const berth_shape *shape = &seen->type.shape;
    TRY(berth_program_read(part->program, seen, self->values, (size_t)type_bytes(&seen->type)));
    int64_t strides[BERTH_MAX_RANK] = {0};
    int64_t stride = 1;
    for (int64_t axis = shape->rank; axis-- > 0;) {
        if (is_kept(bt_option(self->layer->config, "axis"), axis, shape->rank)) {
            strides[axis] = stride;
            stride *= shape->dims[axis];
        }
    }
    accumulate(shape, strides, 0, &(const float *){self->values}, self->features);
    return BERTH_OK;
}

/* A graph asks for a weight before it makes anything that depends on it. */
static berth_status check_earlier_weights(const adaptation *self, const step *built) {
    for (size_t i = 0; i < self->model->weights.count; i++) {
        const layer_weight *weight = self->model->weights.items[i];
        const berth_tensor *tensor =
            weight_is_awaited(weight) ? berth_graph_variable(built->graph, weight->variable) : NULL;
        if (tensor != NULL && tensor->index < built->outputs[0]->index) {
            return FAIL_ARGUMENT(&self->model->context->error,
                                 "layer \"%.100s\" comes before \"%.100s\", and has no weights "
                                 "yet; load them or train it first",
                                 weight->layer->name, self->layer->name);
        }
    }
    return BERTH_OK;
}

static berth_status compile(adaptation *self, const berth_samples *inputs, int64_t steps) {
    bt_compiled_job_free(&self->compiled);
    const model_job job = {
        self->model,
        {STEP_PREDICT, "adapt", sample_count(inputs), .samples = inputs, .watched = self->layer},
        .steps = steps};
    TRY(bt_job_compile(&job, &self->compiled));
    const step *largest = &self->compiled.batches[FULL_BATCH].steps[LARGER_PART];
    size_t count = (size_t)type_count(&largest->outputs[0]->type);
    self->values = bt_region_alloc(&self->memory, count, sizeof *self->values);
    TRY(bt_region_status(&self->memory, &self->model->context->error));
    return check_earlier_weights(self, largest);
}

static berth_status take_batch(adaptation *self, int64_t first, int64_t count) {
    const berth_samples *all = &self->data->samples;
    const batch_source *source = &self->data->source;
    for (int64_t i = 0; i < count; i++) {
        self->rows[i] = (int32_t)(first + i + (source->read != NULL ? source->first_row : 0));
    }
    for (size_t c = 0; c < all->input_count; c++) {
        self->columns[c].shape.dims[0] = count;
    }
    TRY(bt_dataset_read(self->data, (berth_batch_request){count, self->rows}, self->places));
    const berth_samples inputs = {sizeof inputs, all->input_count, .inputs = self->columns};
    TRY(bt_check_inputs(self->model, &inputs, self->data->name));
    const batch_steps *steps = &self->compiled.batches[FULL_BATCH];
    if (steps->size != count) {
        TRY(compile(self, &inputs, (sample_count(all) - first) / count));
    }
    batch_part part;
    for (int64_t i = 0; (part = bt_batch_part(steps, i)).step != NULL; i++) {
        TRY(bt_step_write(part.step, &inputs, part.first));
        TRY(berth_program_run(part.step->program, 1));
        TRY(part.count > 0 ? take_in(self, part.step) : BERTH_OK);
    }
    return BERTH_OK;
}

static size_t feature_count(const berth_layer *layer) {
    return (size_t)berth_shape_count(layer->weights.items[MEAN_WEIGHT]->spec.shape);
}

static berth_status make_room(adaptation *self, int64_t batch_size) {
    region *memory = &self->memory;
    size_t count = column_count(&self->data->samples);
    self->columns = bt_region_alloc(memory, count, sizeof *self->columns);
    self->places = bt_region_alloc(memory, count, sizeof *self->places);
    self->rows = bt_region_alloc(memory, (size_t)batch_size, sizeof *self->rows);
    self->features = bt_region_alloc(memory, feature_count(self->layer), sizeof *self->features);
    for (size_t c = 0; self->columns != NULL && self->places != NULL && c < count; c++) {
        self->columns[c] = *bt_column(&self->data->samples, c);
        self->places[c] = bt_region_alloc(memory, (size_t)batch_size, row_bytes(&self->columns[c]));
        self->columns[c].data = self->places[c];
    }
    return bt_region_status(memory, &self->model->context->error);
}

/* As in Keras 3, the count is not kept. */
static berth_status store(adaptation *self) {
    size_t count = feature_count(self->layer);
    float *means = bt_region_alloc(&self->memory, count, sizeof *means);
    float *variances = bt_region_alloc(&self->memory, count, sizeof *variances);
    TRY(bt_region_status(&self->memory, &self->model->context->error));
    for (size_t i = 0; i < count; i++) {
        means[i] = (float)self->features[i].mean;
        variances[i] = (float)(self->features[i].squares / self->features[i].count);
        if (!isfinite(variances[i])) {
            return FAIL_ARGUMENT(&self->model->context->error,
                                 "the variance of feature %zu at layer \"%.100s\" is not finite; "
                                 "look for NaNs and infinities in the data",
                                 i, self->layer->name);
        }
    }
    TRY(berth_layer_set_weight(self->layer, MEAN_WEIGHT, means, count * sizeof *means));
    TRY(berth_layer_set_weight(self->layer, VARIANCE_WEIGHT, variances, count * sizeof *means));
    return berth_layer_set_weight(self->layer, COUNT_WEIGHT, &(int32_t){0}, sizeof(int32_t));
}

static berth_status measure(adaptation *self, int64_t batch_size) {
    int64_t rows = sample_count(&self->data->samples);
    TRY(make_room(self, min_of(batch_size, rows)));
    for (int64_t first = 0; first < rows; first += batch_size) {
        TRY(take_batch(self, first, min_of(batch_size, rows - first)));
    }
    return store(self);
}

static bool is_normalization(const berth_config *config) {
    return strcmp(config->class->name, "Normalization") == 0;
}

static berth_status adapt_layer(berth_model *model, berth_layer *layer, const berth_dataset *data,
                                int64_t batch_size) {
    if (!is_normalization(layer->config) || layer->weights.count == 0) {
        return FAIL_ARGUMENT(&model->context->error,
                             "cannot adapt \"%.100s\": only a Normalization layer adapts, if it is "
                             "not wrapped and was given no mean and variance",
                             layer->name);
    }
    adaptation state = {model, data, layer};
    berth_status status = measure(&state, batch_size);
    bt_compiled_job_free(&state.compiled);
    bt_region_free(&state.memory);
    return status;
}

/* In the order of the weights, a layer comes after those that feed it. */
static berth_status adapt_all(berth_model *model, const berth_dataset *data, int64_t batch_size) {
    const berth_layer *latest = NULL;
    for (size_t i = 0; i < model->weights.count; i++) {
        const layer_weight *weight = model->weights.items[i];
        if (is_normalization(weight->config) && weight->layer != latest) {
            latest = weight->layer;
            TRY(adapt_layer(model, (berth_layer *)latest, data, batch_size));
        }
    }
    return latest != NULL
               ? BERTH_OK
               : FAIL_ARGUMENT(&model->context->error,
                               "the model has no Normalization layer whose statistics are weights");
}

berth_status berth_model_adapt(berth_model *model, const char *layer, berth_dataset *data,
                               int64_t batch_size) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check(model, STEP_PREDICT));
    TRY(bt_model_check_idle(model));
    if (data == NULL || data->context != model->context) {
        return FAIL_ARGUMENT(&model->context->error,
                             "the data set is NULL, or belongs to another context");
    }
    TRY(bt_check_batch_size(model, batch_size));
    TRY(bt_match_names(model, data, false));
    if (layer == NULL) {
        return adapt_all(model, data, batch_size);
    }
    berth_layer *found = berth_model_find_layer(model, layer);
    return found != NULL ? adapt_layer(model, found, data, batch_size)
                         : bt_model_fail_to_find(model, "adapt", layer);
}
