/* Reference: scaled dot-product attention. */
#include "core/types/attention.h"

#include <math.h>
#include <string.h>

#include "backends/cpu/reference/reference.h"

/* One query of one head. */
typedef struct {
    const cpu_task *task;
    attention_sizes size;
    int64_t sample;
    int64_t head;
    int64_t step;
} query;

static query query_at(const cpu_task *task, int64_t index) {
    attention_sizes size = attention_sizes_of(task->op);
    return (query){task, size, index / size.heads / size.queries, index % size.heads,
                   index / size.heads % size.queries};
}

/* Where this head's vector for a step begins, in a tensor of that shape. */
static int64_t place_in(const query *self, const tensor_type *type, int64_t step) {
    const int64_t *dims = type->shape.dims;
    return ((self->sample * dims[1] + step) * dims[2] + self->head) * dims[3];
}

static const float *row_of(const query *self, int input, int64_t step) {
    return (const float *)self->task->inputs[input] +
           place_in(self, &self->task->op->inputs[input], step);
}

static double dot(const float *a, const float *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += (double)a[i] * b[i];
    }
    return sum;
}

static bool is_kept(const query *self, int64_t key) {
    const operation *op = self->task->op;
    const float *mask = self->task->inputs[attention_mask_input(op)];
    const int64_t *dims = op->inputs[attention_mask_input(op)].shape.dims;
    if (mask == NULL) {
        return true;
    }
    int64_t matrix = self->sample % dims[0] * dims[1] + self->head % dims[1];
    return mask[(matrix * dims[2] + self->step % dims[2]) * dims[3] + key] != 0;
}

static void weigh(const query *self, double *weights) {
    double peak = -INFINITY;
    for (int64_t key = 0; key < self->size.keys; key++) {
        double score = dot(row_of(self, ATTENTION_QUERY, self->step),
                           row_of(self, ATTENTION_KEY, key), self->size.key_size);
        weights[key] =
            is_kept(self, key) ? score * self->task->op->attributes.attention.scale : MASKED_SCORE;
        peak = fmax(peak, weights[key]);
    }
    double total = 0;
    for (int64_t key = 0; key < self->size.keys; key++) {
        weights[key] = exp(weights[key] - peak);
        total += weights[key];
    }
    for (int64_t key = 0; key < self->size.keys; key++) {
        weights[key] /= total;
    }
}

/* Writes the sum of the keys, or of the values, each times its factor. */
static void mix(const query *self, const double *factors, int input) {
    const tensor_type *type = &self->task->op->outputs[0];
    float *result = (float *)self->task->outputs[0] + place_in(self, type, self->step);
    for (int64_t i = 0; i < type_columns(type); i++) {
        double sum = 0;
        for (int64_t key = 0; key < self->size.keys; key++) {
            sum += factors[key] * row_of(self, input, key)[i];
        }
        result[i] = (float)sum;
    }
}

/* A weight for each key, and then the sums of the gradient's last two results. */
int64_t bt_reference_attention_scratch(const cpu_task *task) {
    int64_t count = attention_sizes_of(task->op).keys;
    for (int i = 1; i < task->op->output_count; i++) {
        count += type_count(&task->op->outputs[i]);
    }
    return count * (int64_t)sizeof(double);
}

void bt_reference_attention(const cpu_task *task) {
    for (int64_t index = 0; index < type_rows(&task->op->outputs[0]); index++) {
        query own = query_at(task, index);
        weigh(&own, task->scratch);
        mix(&own, task->scratch, ATTENTION_VALUE);
    }
}

/* Adds the query's row of an input, times each key's factor, to that key's row of `sums`. */
static void spread(const query *self, const double *factors, int input, int output, double *sums) {
    const tensor_type *type = &self->task->op->outputs[output];
    for (int64_t key = 0; key < self->size.keys; key++) {
        for (int64_t i = 0; i < type_columns(type); i++) {
            sums[place_in(self, type, key) + i] +=
                factors[key] * row_of(self, input, self->step)[i];
        }
    }
}

/* Turns the weights into the gradients of the dot products of the query and each key. */
static void differentiate(const query *self, double *weights) {
    const float *dy = row_of(self, ATTENTION_DY, self->step);
    double mean = 0;
    for (int64_t key = 0; key < self->size.keys; key++) {
        mean += weights[key] * dot(dy, row_of(self, ATTENTION_VALUE, key), self->size.value_size);
    }
    for (int64_t key = 0; key < self->size.keys; key++) {
        double excess = dot(dy, row_of(self, ATTENTION_VALUE, key), self->size.value_size) - mean;
        weights[key] = is_kept(self, key)
                           ? weights[key] * excess * self->task->op->attributes.attention.scale
                           : 0;
    }
}

void bt_reference_attention_grad(const cpu_task *task) {
    const operation *op = task->op;
    memset(task->scratch, 0, (size_t)bt_reference_attention_scratch(task));
    double *weights = task->scratch;
    double *dkeys = weights + attention_sizes_of(op).keys;
    double *dvalues = dkeys + type_count(&op->outputs[ATTENTION_KEY]);
    for (int64_t index = 0; index < type_rows(&op->outputs[ATTENTION_QUERY]); index++) {
        query own = query_at(task, index);
        weigh(&own, weights);
        spread(&own, weights, ATTENTION_DY, ATTENTION_VALUE, dvalues);
        differentiate(&own, weights);
        spread(&own, weights, ATTENTION_QUERY, ATTENTION_KEY, dkeys);
        mix(&own, weights, ATTENTION_KEY);
    }
    for (int output = ATTENTION_KEY; output <= ATTENTION_VALUE; output++) {
        for (int64_t i = 0; i < type_count(&op->outputs[output]); i++) {
            ((float *)task->outputs[output])[i] =
                (float)(output == ATTENTION_KEY ? dkeys : dvalues)[i];
        }
    }
}
