/* Reference: ops that move elements to other places. */
#include "backends/cpu/reference/reference.h"

/* The index in a tensor of element `i` of a box. */
static int64_t locate(const berth_shape *box, const box_place *place, int64_t i) {
    int64_t index = place->offset;
    for (int64_t axis = box->rank - 1; axis >= 0; axis--) {
        index += i % box->dims[axis] * place->strides[axis];
        i /= box->dims[axis];
    }
    return index;
}

void bt_reference_copy(const cpu_task *task) {
    const copy_layout *layout = &task->op->attributes.copy.layout;
    const float *x = task->inputs[0];
    float *y = task->outputs[0];
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        y[i] = 0;
    }
    int64_t copied = berth_shape_count(layout->box);
    for (int64_t i = 0; i < copied; i++) {
        y[locate(&layout->box, &layout->to, i)] = x[locate(&layout->box, &layout->from, i)];
    }
}

void bt_reference_concatenate(const cpu_task *task) {
    const operation *op = task->op;
    float *y = task->outputs[0];
    int64_t rows = bt_shape_product(&op->outputs[0].shape, 0, op->attributes.concatenate.axis);
    for (int64_t row = 0; row < rows; row++) {
        for (int part = 0; part < op->input_count; part++) {
            int64_t width = type_count(&op->inputs[part]) / rows;
            for (int64_t i = 0; i < width; i++) {
                *y++ = ((const float *)task->inputs[part])[row * width + i];
            }
        }
    }
}
