/* Kernels that broadcast: arithmetic on two tensors, and expanding one. */
#include "backends/cpu/kernels.h"
#include "base/numbers.h"

/* Inlined with constant steps of 0 or 1, which gives a vector loop for each case. */
static inline void combine(binary_function function, const float *a, int64_t a_step, const float *b,
                           int64_t b_step, float *restrict y, int64_t count) {
    switch (function) {
    case BINARY_ADD:
        EACH(y[i] = a[i * a_step] + b[i * b_step]);
    case BINARY_SUBTRACT:
        EACH(y[i] = a[i * a_step] - b[i * b_step]);
    case BINARY_MULTIPLY:
        EACH(y[i] = a[i * a_step] * b[i * b_step]);
    case BINARY_DIVIDE:
        EACH(y[i] = a[i * a_step] / b[i * b_step]);
    case BINARY_GREATER:
        EACH(y[i] = keep_if(a[i * a_step] > b[i * b_step], 1));
    case BINARY_EQUAL:
        EACH(y[i] = keep_if(a[i * a_step] == b[i * b_step], 1));
    case BINARY_COUNT:
        break;
    }
}

VECTORIZED static void binary_range(const cpu_task *task, int64_t begin, int64_t end) {
    binary_function function = task->op->attributes.binary.function;
    broadcast_layout layout = bt_broadcast_layout(task->op);
    int last = layout.rank - 1;
    while (begin < end) {
        const float *a = task->inputs[0];
        const float *b = task->inputs[1];
        int64_t rest = begin;
        for (int axis = last; axis >= 0; axis--) {
            a += rest % layout.dims[axis] * layout.strides[0][axis];
            b += rest % layout.dims[axis] * layout.strides[1][axis];
            rest /= layout.dims[axis];
        }
        float *y = (float *)task->outputs[0] + begin;
        int64_t length = min_of(end - begin, layout.dims[last] - begin % layout.dims[last]);
        if (layout.strides[0][last] == 0) {
            combine(function, a, 0, b, 1, y, length);
        } else if (layout.strides[1][last] == 0) {
            combine(function, a, 1, b, 0, y, length);
        } else {
            combine(function, a, 1, b, 1, y, length);
        }
        begin += length;
    }
}

void bt_cpu_binary(const cpu_task *task) {
    bt_parallel_produce(task, type_count(&task->op->outputs[0]), 1, binary_range);
}

VECTORIZED static void add_to(float *restrict values, const float *restrict other, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        values[i] += other[i];
    }
}

void bt_cpu_follow_add(const cpu_task *task, float *values, int64_t first, int64_t count) {
    add_to(values, (const float *)task->inputs[1 - task->fed_input] + first, count);
}

VECTORIZED static void expand_rows(const cpu_task *task, int64_t begin, int64_t end) {
    const reduce_attributes shape = task->op->attributes.reduce;
    const float *restrict x = (const float *)task->inputs[0] + begin / shape.length * shape.inner;
    float *restrict y = (float *)task->outputs[0] + begin * shape.inner;
    int64_t repeats_left = shape.length - begin % shape.length;
    for (int64_t row = begin; row < end; row++, y += shape.inner) {
        for (int64_t i = 0; i < shape.inner; i++) {
            y[i] = shape.scale * x[i];
        }
        if (--repeats_left == 0) {
            repeats_left = shape.length;
            x += shape.inner;
        }
    }
}

void bt_cpu_expand(const cpu_task *task) {
    const reduce_attributes *shape = &task->op->attributes.reduce;
    bt_parallel_produce(task, shape->outer * shape->length, shape->inner, expand_rows);
}
