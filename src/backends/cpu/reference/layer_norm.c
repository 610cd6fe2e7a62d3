/* Reference: layer normalization. */
#include <math.h>

#include "backends/cpu/reference/reference.h"

typedef struct {
    const float *x;
    int64_t count;
    double mean; /* 0 for the RMS form. */
    double deviation;
} measured_row;

static measured_row measure(const cpu_task *task, int64_t row) {
    measured_row self = {.count = type_columns(&task->op->inputs[0])};
    self.x = (const float *)task->inputs[0] + row * self.count;
    for (int64_t i = 0; task->op->attributes.layer_norm.centered && i < self.count; i++) {
        self.mean += self.x[i];
    }
    self.mean /= (double)self.count;
    double squares = 0;
    for (int64_t i = 0; i < self.count; i++) {
        squares += (self.x[i] - self.mean) * (self.x[i] - self.mean);
    }
    self.deviation = sqrt(squares / (double)self.count + task->op->attributes.layer_norm.epsilon);
    return self;
}

static double normalized(const measured_row *self, int64_t i) {
    return (self->x[i] - self->mean) / self->deviation;
}

static double input_or(const cpu_task *task, int input, int64_t i, double otherwise) {
    return task->inputs[input] != NULL ? ((const float *)task->inputs[input])[i] : otherwise;
}

void bt_reference_layer_norm(const cpu_task *task) {
    float *y = task->outputs[0];
    for (int64_t row = 0; row < type_rows(&task->op->inputs[0]); row++) {
        measured_row own = measure(task, row);
        for (int64_t i = 0; i < own.count; i++) {
            *y++ = (float)(normalized(&own, i) * input_or(task, LAYER_NORM_GAMMA, i, 1) +
                           input_or(task, LAYER_NORM_BETA, i, 0));
        }
    }
}

void bt_reference_layer_norm_grad(const cpu_task *task) {
    float *dx = task->outputs[0];
    for (int64_t row = 0; row < type_rows(&task->op->inputs[0]); row++) {
        measured_row own = measure(task, row);
        const float *dy = (const float *)task->inputs[LAYER_NORM_GRAD_DY] + row * own.count;
        double sum = 0;
        double along = 0;
        for (int64_t i = 0; i < own.count; i++) {
            double g = dy[i] * input_or(task, LAYER_NORM_GRAD_GAMMA, i, 1);
            sum += task->op->attributes.layer_norm.centered ? g : 0;
            along += g * normalized(&own, i);
        }
        for (int64_t i = 0; i < own.count; i++) {
            double g = dy[i] * input_or(task, LAYER_NORM_GRAD_GAMMA, i, 1);
            g -= (sum + along * normalized(&own, i)) / (double)own.count;
            *dx++ = (float)(g / own.deviation);
        }
    }
}
