/* Reference: ops that move elements to other places. */
#include <string.h>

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

/* Both types of element have four bytes. */
static void move(const cpu_task *task, int input, int64_t from, int64_t to) {
    memcpy((float *)task->outputs[0] + to, (const float *)task->inputs[input] + from,
           sizeof(float));
}

static void move_box(const cpu_task *task, int input) {
    const copy_layout *layout = &task->op->attributes.copy.layout;
    int64_t count = berth_shape_count(layout->box);
    for (int64_t i = 0; i < count; i++) {
        move(task, input, locate(&layout->box, &layout->from, i),
             locate(&layout->box, &layout->to, i));
    }
}

void bt_reference_copy(const cpu_task *task) {
    memset(task->outputs[0], 0, (size_t)type_bytes(&task->op->outputs[0]));
    move_box(task, 0);
}

void bt_reference_slice_update(const cpu_task *task) {
    memcpy(task->outputs[0], task->inputs[0], (size_t)type_bytes(&task->op->outputs[0]));
    move_box(task, 1);
}

void bt_reference_concatenate(const cpu_task *task) {
    const operation *op = task->op;
    int64_t next = 0;
    int64_t rows = bt_shape_product(&op->outputs[0].shape, 0, op->attributes.concatenate.axis);
    for (int64_t row = 0; row < rows; row++) {
        for (int part = 0; part < op->input_count; part++) {
            int64_t width = type_count(&op->inputs[part]) / rows;
            for (int64_t i = 0; i < width; i++) {
                move(task, part, row * width + i, next++);
            }
        }
    }
}
