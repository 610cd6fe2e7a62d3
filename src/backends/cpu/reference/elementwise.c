/* Reference: ops that make, convert and combine single elements. */
#include <math.h>

#include "backends/cpu/reference/reference.h"
#include "base/random.h"

void bt_reference_fill(const cpu_task *task) {
    float *y = task->outputs[0];
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        y[i] = task->op->attributes.fill.value;
    }
}

static double load(const cpu_task *task, int64_t index) {
    switch (task->op->inputs[0].dtype) {
    case BERTH_UINT8:
        return ((const uint8_t *)task->inputs[0])[index];
    case BERTH_INT32:
        return ((const int32_t *)task->inputs[0])[index];
    default:
        return ((const float *)task->inputs[0])[index];
    }
}

static void store(const cpu_task *task, int64_t index, double value) {
    if (task->op->outputs[0].dtype == BERTH_FLOAT32) {
        ((float *)task->outputs[0])[index] = (float)(value * task->op->attributes.convert.scale);
    } else if (task->op->inputs[0].dtype == BERTH_FLOAT32) {
        ((int32_t *)task->outputs[0])[index] = saturate_to_int32((float)value);
    } else {
        ((int32_t *)task->outputs[0])[index] = (int32_t)value;
    }
}

void bt_reference_cast(const cpu_task *task) {
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        store(task, i, load(task, i));
    }
}

void bt_reference_gather(const cpu_task *task) {
    const int32_t *indices = task->inputs[1];
    int64_t rows = task->op->inputs[0].shape.dims[0];
    int64_t width = type_count(&task->op->inputs[0]) / rows;
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        int64_t row = indices[i / width];
        store(task, i, row >= 0 && row < rows ? load(task, row * width + i % width) : 0);
    }
}

static double apply(const unary_attributes *unary, double x) {
    switch (unary->function) {
    case UNARY_RELU:
        return x < 0 ? 0 : x;
    case UNARY_SIGMOID:
        return 1 / (1 + exp(-x));
    case UNARY_TANH:
        return tanh(x);
    case UNARY_EXP:
        return exp(x);
    case UNARY_LOG:
        return log(x);
    case UNARY_SQRT:
        return sqrt(x);
    case UNARY_SQUARE:
        return x * x;
    case UNARY_ABS:
        return fabs(x);
    case UNARY_AFFINE:
        return unary->alpha * x + unary->beta;
    case UNARY_CLIP:
        return isnan(x) ? x : fmin(fmax(x, unary->alpha), unary->beta);
    case UNARY_COUNT:
        break;
    }
    return NAN;
}

void bt_reference_unary(const cpu_task *task) {
    const float *x = task->inputs[0];
    float *y = task->outputs[0];
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        y[i] = (float)apply(&task->op->attributes.unary, x[i]);
    }
}

/* `at` is the function's output or its input, as UNARY_LIST says. */
static double derivative(const unary_attributes *unary, double at) {
    switch (unary->function) {
    case UNARY_RELU:
        return at > 0;
    case UNARY_SIGMOID:
        return at * (1 - at);
    case UNARY_TANH:
        return 1 - at * at;
    case UNARY_EXP:
        return at;
    case UNARY_LOG:
        return 1 / at;
    case UNARY_SQRT:
        return 0.5 / at;
    case UNARY_SQUARE:
        return 2 * at;
    case UNARY_ABS:
        return (at > 0) - (at < 0);
    case UNARY_AFFINE:
        return unary->alpha;
    case UNARY_CLIP:
        return at >= unary->alpha && at <= unary->beta;
    case UNARY_COUNT:
        break;
    }
    return NAN;
}

void bt_reference_unary_grad(const cpu_task *task) {
    const float *at = task->inputs[0];
    const float *dy = task->inputs[1];
    float *dx = task->outputs[0];
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        dx[i] = (float)(dy[i] * derivative(&task->op->attributes.unary, at[i]));
    }
}

/* The element of an input that is broadcast to element `index` of the output. */
static double broadcast_element(const cpu_task *task, int input, int64_t index) {
    const berth_shape *own = &task->op->inputs[input].shape;
    const berth_shape *full = &task->op->outputs[0].shape;
    int64_t place = 0;
    int64_t stride = 1;
    for (int64_t back = 1; back <= own->rank; back++) {
        int64_t coordinate = index % full->dims[full->rank - back];
        index /= full->dims[full->rank - back];
        place += coordinate % own->dims[own->rank - back] * stride;
        stride *= own->dims[own->rank - back];
    }
    return ((const float *)task->inputs[input])[place];
}

void bt_reference_binary(const cpu_task *task) {
    float *y = task->outputs[0];
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        double a = broadcast_element(task, 0, i);
        double b = broadcast_element(task, 1, i);
        const double results[BINARY_COUNT] = {[BINARY_ADD] = a + b,
                                              [BINARY_SUBTRACT] = a - b,
                                              [BINARY_MULTIPLY] = a * b,
                                              [BINARY_DIVIDE] = a / b};
        y[i] = (float)results[task->op->attributes.binary.function];
    }
}

void bt_reference_dropout(const cpu_task *task) {
    const dropout_attributes *dropout = &task->op->attributes.dropout;
    const float *x = task->inputs[0];
    float *y = task->outputs[0];
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits = random_draw(dropout->seed, task->inputs[1], i / 4).word[i % 4];
        y[i] = bits < dropout->threshold ? 0 : x[i] * dropout->scale;
    }
}
