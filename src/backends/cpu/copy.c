/* Copies boxes of elements between tensors, a run along the last axis at a time. */
#include <string.h>

#include "backends/cpu/kernels.h"
#include "base/numbers.h"

typedef struct {
    copy_layout layout;
    const float *source;
} box_copy;

static void clear_range(const cpu_task *task, int64_t begin, int64_t end) {
    memset((float *)task->outputs[0] + begin, 0, (size_t)(end - begin) * sizeof(float));
}

static inline void copy_run(const float *restrict from, int64_t from_step, float *restrict to,
                            int64_t to_step, int64_t length) {
    if (from_step == 1 && to_step == 1) {
        memcpy(to, from, (size_t)length * sizeof(float));
        return;
    }
    for (int64_t i = 0; i < length; i++) {
        memcpy(&to[i * to_step], &from[i * from_step], sizeof(float)); /* It may be an int32. */
    }
}

static void copy_range(const cpu_task *task, int64_t begin, int64_t end) {
    const box_copy *copy = task->state;
    const copy_layout layout = copy->layout;
    const int64_t *dims = layout.box.dims;
    int64_t last = layout.box.rank - 1;
    int64_t place[BERTH_MAX_RANK] = {0};
    for (int64_t axis = last, rest = begin; axis >= 0; rest /= dims[axis--]) {
        place[axis] = rest % dims[axis];
    }
    while (begin < end) {
        int64_t from = layout.from.offset;
        int64_t to = layout.to.offset;
        for (int64_t axis = 0; axis <= last; axis++) {
            from += place[axis] * layout.from.strides[axis];
            to += place[axis] * layout.to.strides[axis];
        }
        int64_t length = min_of(end - begin, dims[last] - place[last]);
        copy_run(copy->source + from, layout.from.strides[last], (float *)task->outputs[0] + to,
                 layout.to.strides[last], length);
        begin += length;
        place[last] = 0;
        for (int64_t axis = last - 1; axis >= 0 && ++place[axis] == dims[axis]; axis--) {
            place[axis] = 0;
        }
    }
}

static void finish_range(const cpu_task *task, int64_t begin, int64_t end) {
    bt_run_epilogue(task, (float *)task->outputs[0] + begin, begin, end - begin);
}

/* Whether a box is written in order, and so to the whole of a result that has no zeros. */
static bool is_in_order(const copy_layout *layout) {
    int64_t stride = 1;
    for (int64_t axis = layout->box.rank; axis-- > 0; stride *= layout->box.dims[axis]) {
        if (layout->to.strides[axis] != stride) {
            return false;
        }
    }
    return true;
}

void bt_cpu_copy(const cpu_task *task) {
    int64_t count = type_count(&task->op->outputs[0]);
    bool has_zeros = bt_copy_leaves_zeros(task->op);
    if (has_zeros) {
        bt_parallel_for(task, count, 1, clear_range);
    }
    for (int input = 0; input < task->op->input_count; input++) {
        box_copy copy = {bt_copy_layout(task->op, input), task->inputs[input]};
        cpu_task pass = *task;
        pass.state = &copy;
        if (task->op->input_count == 1 && !has_zeros && is_in_order(&copy.layout)) {
            bt_parallel_produce(&pass, count, 1, copy_range);
            return;
        }
        bt_parallel_for(&pass, berth_shape_count(copy.layout.box), 1, copy_range);
    }
    if (task->formula != NULL) {
        bt_parallel_for(task, count, formula_cost(task), finish_range);
    }
}
