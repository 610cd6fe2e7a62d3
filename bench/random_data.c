/* Makes the benchmark's data: byte images with class numbers, or float rows with float targets. */
#include "random_data.h"

#include <stdlib.h>

/* Enough batches that the end of an epoch is rare and the data does not sit in a core's cache. */
enum { MAX_BATCHES = 256, MAX_BYTES = 32 << 20 };

/* The high bits of Knuth's 64-bit linear congruential generator. Timing needs nothing better. */
static uint32_t next_bits(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

/* Bytes below `limit` or, if that is 0, floats from -1 to 1. */
static void *fill_array(berth_array *array, int64_t rows, berth_shape sample, uint32_t limit) {
    *array =
        (berth_array){NULL, limit > 0 ? BERTH_UINT8 : BERTH_FLOAT32, {sample.rank + 1, {rows}}};
    for (int64_t axis = 0; axis < sample.rank; axis++) {
        array->shape.dims[axis + 1] = sample.dims[axis];
    }
    int64_t count = berth_shape_count(array->shape);
    void *data = count < 0 ? NULL : malloc((size_t)count * berth_dtype_size(array->dtype));
    uint64_t state = (uint64_t)count;
    for (int64_t i = 0; data != NULL && i < count; i++) {
        if (limit > 0) {
            ((uint8_t *)data)[i] = (uint8_t)(next_bits(&state) % limit);
        } else {
            ((float *)data)[i] = (float)(next_bits(&state) * 0x1p-31 - 1);
        }
    }
    array->data = data;
    return data;
}

outcome make_random_data(random_data *self, berth_context *context, const workload *chosen,
                         const berth_model *model, int64_t batch_size) {
    berth_shape output = berth_model_output_shape(model, 0);
    int64_t sample_bytes =
        berth_shape_count(chosen->input_shape) * (chosen->classifies ? 1 : (int64_t)sizeof(float));
    int64_t batches = MAX_BYTES / sample_bytes / batch_size;
    batches = batches < 1 ? 1 : batches;
    int64_t rows = batch_size * (batches > MAX_BATCHES ? MAX_BATCHES : batches);
    berth_array x;
    berth_array y;
    self->x = fill_array(&x, rows, chosen->input_shape, chosen->classifies ? 256 : 0);
    self->y = chosen->classifies ? fill_array(&y, rows, BERTH_SCALAR, (uint32_t)output.dims[0])
                                 : fill_array(&y, rows, output, 0);
    if (self->x == NULL || self->y == NULL) {
        return FAILED("out of memory for the random data");
    }
    return check(context, berth_dataset_create(context, NULL, &x, &y, &self->dataset));
}

void free_random_data(random_data *self) {
    berth_dataset_destroy(self->dataset);
    free(self->x);
    free(self->y);
}
