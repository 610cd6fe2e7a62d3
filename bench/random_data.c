/* Makes the benchmark's data: byte images, ids or rows of floats, and targets that suit the loss.
 */
#include "random_data.h"

#include <stdlib.h>
#include <string.h>

/* Enough batches that the end of an epoch is rare and the data does not sit in a core's cache. */
enum { MAX_BATCHES = 256, MAX_BYTES = 32 << 20 };

enum { BYTE_VALUES = 256, IMAGE_RANK = 3 };

/* What a sample of one array holds: whole numbers below `limit` or, if that is 0, floats from `low`
 * to 1. */
typedef struct {
    berth_shape shape;
    int64_t limit;
    double low;
} contents;

/* The high bits of Knuth's 64-bit linear congruential generator. Timing needs nothing better. */
static uint32_t next_bits(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

static berth_dtype type_of(contents sample) {
    if (sample.limit == 0) {
        return BERTH_FLOAT32;
    }
    return sample.limit <= BYTE_VALUES ? BERTH_UINT8 : BERTH_INT32;
}

static void fill(void *data, int64_t count, contents sample) {
    uint64_t state = (uint64_t)count;
    berth_dtype type = type_of(sample);
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits = next_bits(&state);
        if (type == BERTH_UINT8) {
            ((uint8_t *)data)[i] = (uint8_t)(bits % (uint32_t)sample.limit);
        } else if (type == BERTH_INT32) {
            ((int32_t *)data)[i] = (int32_t)(bits % (uint32_t)sample.limit);
        } else {
            ((float *)data)[i] = (float)(sample.low + bits * 0x1p-32 * (1 - sample.low));
        }
    }
}

void fill_random_floats(float *values, int64_t count) {
    fill(values, count, (contents){.low = -1});
}

static outcome add_array(random_data *self, int64_t rows, contents sample) {
    berth_array array = {NULL, type_of(sample), {sample.shape.rank + 1, {rows}}};
    memcpy(array.shape.dims + 1, sample.shape.dims, (size_t)sample.shape.rank * sizeof(int64_t));
    int64_t count = berth_shape_count(array.shape);
    void *data = count < 1 ? NULL : calloc((size_t)count, berth_dtype_size(array.dtype));
    if (data == NULL) {
        return FAILED("out of memory for the random data");
    }
    fill(data, count, sample);
    array.data = data;
    self->arrays[self->array_count++] = array;
    return EXIT_DONE;
}

/* The size of the model's smallest vocabulary, whose ids suit all its Embeddings. */
static int64_t smallest_vocabulary(const berth_model *model) {
    int64_t smallest = INT32_MAX;
    for (size_t i = 0; i < berth_model_layer_count(model); i++) {
        const berth_layer *layer = berth_model_layer(model, i);
        int64_t size = INT32_MAX;
        if (berth_layer_model(layer) != NULL) {
            size = smallest_vocabulary(berth_layer_model(layer));
        } else if (berth_layer_weight_count(layer) > 0 &&
                   strstr(berth_layer_weight_info(layer, 0).name, "embeddings") != NULL) {
            size = berth_layer_weight_info(layer, 0).shape.dims[0];
        }
        smallest = size < smallest ? size : smallest;
    }
    return smallest;
}

/* An input that holds an Embedding's ids is told by its refusing a scale. */
static contents prepare_input(berth_model *model, size_t input, const workload *chosen) {
    berth_shape shape = berth_model_input_shape(model, input);
    if (berth_model_set_input_scale(model, input, 1.0 / (BYTE_VALUES - 1)) != BERTH_OK) {
        berth_model_forget_mistakes(model);
        return (contents){shape, .limit = smallest_vocabulary(model)};
    }
    if (chosen != NULL ? takes_images(chosen) : shape.rank == IMAGE_RANK) {
        return (contents){shape, .limit = BYTE_VALUES};
    }
    berth_model_set_input_scale(model, input, 1);
    return (contents){shape, .low = -1};
}

/* What decides the form of an output's targets, or NULL if it needs none. */
static const berth_config *first_objective(const berth_objectives *goals) {
    if (goals == NULL || goals->loss != NULL) {
        return goals == NULL ? NULL : goals->loss;
    }
    if (goals->metric_count > 0) {
        return goals->metrics[0];
    }
    return goals->weighted_metric_count > 0 ? goals->weighted_metrics[0] : NULL;
}

/* Class numbers for a sparse objective. Floats from 0 to 1 suit every other. */
static contents target_contents(berth_shape output, const berth_config *objective) {
    static const char sparse[] = "Sparse";
    contents target = {output};
    if (output.rank > 0 && strncmp(berth_config_class(objective), sparse, strlen(sparse)) == 0) {
        target.limit = output.dims[--target.shape.rank];
    }
    return target;
}

static int64_t count_batches(berth_model *model, const workload *chosen, int64_t batch_size) {
    double batch_bytes = 0;
    for (size_t i = 0; i < berth_model_input_count(model); i++) {
        contents sample = prepare_input(model, i, chosen);
        batch_bytes += (double)batch_size * (double)berth_shape_count(sample.shape) *
                       (double)berth_dtype_size(type_of(sample));
    }
    if (batch_bytes * MAX_BATCHES <= MAX_BYTES) {
        return MAX_BATCHES;
    }
    return batch_bytes >= MAX_BYTES ? 1 : (int64_t)(MAX_BYTES / batch_bytes);
}

outcome make_random_data(random_data *self, berth_context *context, const workload *chosen,
                         berth_model *model, int64_t batch_size) {
    size_t inputs = berth_model_input_count(model);
    size_t outputs = berth_model_output_count(model);
    self->arrays = calloc(inputs + outputs, sizeof *self->arrays);
    if (self->arrays == NULL) {
        return FAILED("out of memory for the random data");
    }
    self->batches = count_batches(model, chosen, batch_size);
    int64_t rows = self->batches * batch_size;
    for (size_t i = 0; i < inputs; i++) {
        STEP(add_array(self, rows, prepare_input(model, i, chosen)));
    }
    for (size_t o = 0; o < outputs; o++) {
        const berth_config *objective = first_objective(berth_model_objectives(model, o));
        if (objective != NULL) {
            berth_shape output = berth_model_output_shape(model, o);
            STEP(add_array(self, rows, target_contents(output, objective)));
        }
    }
    berth_samples samples = {sizeof samples, inputs, self->arrays, self->array_count - inputs,
                             self->arrays + inputs};
    return samples.target_count == 0
               ? EXIT_DONE
               : check(context,
                       berth_dataset_create_from_samples(context, NULL, &samples, &self->dataset));
}

void free_random_data(random_data *self) {
    berth_dataset_destroy(self->dataset);
    for (size_t i = 0; i < self->array_count; i++) {
        free((void *)self->arrays[i].data);
    }
    free(self->arrays);
    *self = (random_data){0};
}
