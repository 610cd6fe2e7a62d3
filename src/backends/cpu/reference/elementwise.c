/* Reference: ops that convert, gather and draw elements. */
#include <math.h>

#include "backends/cpu/reference/reference.h"
#include "base/random.h"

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

void bt_reference_gather_grad(const cpu_task *task) {
    const float *dy = task->inputs[0];
    const int32_t *indices = task->inputs[1];
    float *dtable = task->outputs[0];
    int64_t rows = task->op->attributes.gather_grad.rows;
    int64_t width = type_count(&task->op->outputs[0]) / rows;
    int64_t count = type_count(&task->op->inputs[1]);
    for (int64_t row = 0; row < rows; row++) {
        int64_t first = 0;
        while (first < count && indices[first] != row) {
            first++;
        }
        for (int64_t column = 0; column < width; column++) {
            double sum = 0;
            for (int64_t i = first; i < count; i++) {
                sum += indices[i] == row ? dy[i * width + column] : 0;
            }
            dtable[row * width + column] = (float)(sum * task->op->attributes.gather_grad.scale);
        }
    }
}

/* A multiple of 2^-24 from 0 up to but not including 1. */
static double uniform(const cpu_task *task, int64_t i) {
    uint64_t seed = task->op->attributes.random.seed;
    return (random_draw(seed, task->inputs[0], i / 4).word[i % 4] >> 8) * 0x1p-24;
}

/* Box and Muller's method, in which two neighbours share a radius and an angle. */
static double normal(const cpu_task *task, int64_t i) {
    double radius = sqrt(-2 * log(1 - uniform(task, i / 2 * 2)));
    double angle = 2 * PI * uniform(task, i / 2 * 2 + 1);
    return radius * (i % 2 == 0 ? cos(angle) : sin(angle));
}

void bt_reference_random(const cpu_task *task) {
    const random_attributes *random = &task->op->attributes.random;
    float *y = task->outputs[0];
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        int64_t place = first_drawn(task, random->place) + i;
        double drawn = random->normal ? normal(task, place) : uniform(task, place);
        y[i] = (float)(random->offset + random->scale * drawn);
    }
}
