/* Kernels in which each output depends on one element of each input. */
#include <math.h>

#include "backends/cpu/kernels.h"
#include "base/numbers.h"
#include "base/random.h"

/* The choice of function stays outside the loop, so that each loop can be vectorized. */
#define EACH(statement) \
    for (int64_t i = begin; i < end; i++) { \
        statement; \
    } \
    break

/* Every comparison is written so that a NaN passes through. */
VECTORIZED static void unary_range(const cpu_task *task, int64_t begin, int64_t end) {
    const float *restrict x = task->inputs[0];
    float *restrict y = task->outputs[0];
    float alpha = task->op->attributes.unary.alpha;
    float beta = task->op->attributes.unary.beta;
    switch (task->op->attributes.unary.function) {
    case UNARY_RELU:
        EACH(y[i] = x[i] < 0 ? 0 : x[i]);
    case UNARY_SIGMOID:
        EACH(y[i] = 1 / (1 + expf(-x[i])));
    case UNARY_TANH:
        EACH(y[i] = tanhf(x[i]));
    case UNARY_EXP:
        EACH(y[i] = expf(x[i]));
    case UNARY_LOG:
        EACH(y[i] = logf(x[i]));
    case UNARY_SQRT:
        EACH(y[i] = sqrtf(x[i]));
    case UNARY_SQUARE:
        EACH(y[i] = x[i] * x[i]);
    case UNARY_ABS:
        EACH(y[i] = fabsf(x[i]));
    case UNARY_AFFINE:
        EACH(y[i] = alpha * x[i] + beta);
    case UNARY_CLIP:
        EACH(y[i] = x[i] < alpha ? alpha : (x[i] > beta ? beta : x[i]));
    case UNARY_COUNT:
        break;
    }
}

void bt_cpu_unary(const cpu_task *task) {
    unary_function function = task->op->attributes.unary.function;
    bool slow = function == UNARY_SIGMOID || function == UNARY_TANH || function == UNARY_EXP ||
                function == UNARY_LOG;
    bt_parallel_for(task, type_count(&task->op->outputs[0]), slow ? SLOW_ELEMENT_COST : 1,
                    unary_range);
}

static inline float keep_if(bool condition, float value) {
    return condition ? value : 0;
}

VECTORIZED static void unary_grad_range(const cpu_task *task, int64_t begin, int64_t end) {
    const float *restrict at = task->inputs[0];
    const float *restrict dy = task->inputs[1];
    float *restrict dx = task->outputs[0];
    float alpha = task->op->attributes.unary.alpha;
    float beta = task->op->attributes.unary.beta;
    switch (task->op->attributes.unary.function) {
    case UNARY_RELU:
        EACH(dx[i] = keep_if(at[i] > 0, dy[i]));
    case UNARY_SIGMOID:
        EACH(dx[i] = dy[i] * at[i] * (1 - at[i]));
    case UNARY_TANH:
        EACH(dx[i] = dy[i] * (1 - at[i] * at[i]));
    case UNARY_EXP:
        EACH(dx[i] = dy[i] * at[i]);
    case UNARY_LOG:
        EACH(dx[i] = dy[i] / at[i]);
    case UNARY_SQRT:
        EACH(dx[i] = 0.5F * dy[i] / at[i]);
    case UNARY_SQUARE:
        EACH(dx[i] = 2 * dy[i] * at[i]);
    case UNARY_ABS:
        EACH(dx[i] = keep_if(at[i] > 0, dy[i]) - keep_if(at[i] < 0, dy[i]));
    case UNARY_AFFINE:
        EACH(dx[i] = alpha * dy[i]);
    case UNARY_CLIP:
        EACH(dx[i] = keep_if(at[i] >= alpha && at[i] <= beta, dy[i]));
    case UNARY_COUNT:
        break;
    }
}

void bt_cpu_unary_grad(const cpu_task *task) {
    bt_parallel_for(task, type_count(&task->op->outputs[0]), 1, unary_grad_range);
}

/* Inlined with constant steps of 0 or 1, which gives a vector loop for each case. */
static inline void combine(binary_function function, const float *a, int64_t a_step, const float *b,
                           int64_t b_step, float *restrict y, int64_t end) {
    const int64_t begin = 0;
    switch (function) {
    case BINARY_ADD:
        EACH(y[i] = a[i * a_step] + b[i * b_step]);
    case BINARY_SUBTRACT:
        EACH(y[i] = a[i * a_step] - b[i * b_step]);
    case BINARY_MULTIPLY:
        EACH(y[i] = a[i * a_step] * b[i * b_step]);
    case BINARY_DIVIDE:
        EACH(y[i] = a[i * a_step] / b[i * b_step]);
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
    bt_parallel_for(task, type_count(&task->op->outputs[0]), 1, binary_range);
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
    bt_parallel_for(task, shape->outer * shape->length, shape->inner, expand_rows);
}

/* The elements whose bits are drawn at a time: enough blocks of 4 to fill a few vectors. */
enum { DROPOUT_RUN = 256 };

VECTORIZED static void dropout_runs(const cpu_task *task, int64_t begin, int64_t end) {
    const dropout_attributes dropout = task->op->attributes.dropout;
    const int32_t *stored = task->inputs[1];
    const int32_t counter[2] = {stored[0], stored[1]};
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t first = begin * DROPOUT_RUN; first < end * DROPOUT_RUN; first += DROPOUT_RUN) {
        uint32_t bits[DROPOUT_RUN];
        for (int64_t block = 0; block < DROPOUT_RUN / 4; block++) {
            random_block drawn = random_draw(dropout.seed, counter, first / 4 + block);
            for (int i = 0; i < 4; i++) {
                bits[block * 4 + i] = drawn.word[i];
            }
        }
        const float *restrict x = (const float *)task->inputs[0] + first;
        float *restrict y = (float *)task->outputs[0] + first;
        int64_t length = min_of(DROPOUT_RUN, count - first);
        for (int64_t i = 0; i < length; i++) {
            y[i] = keep_if(bits[i] >= dropout.threshold, x[i] * dropout.scale);
        }
    }
}

void bt_cpu_dropout(const cpu_task *task) {
    bt_parallel_for(task, divide_up(type_count(&task->op->outputs[0]), DROPOUT_RUN),
                    (int64_t)DROPOUT_RUN * SLOW_ELEMENT_COST / 4, dropout_runs);
}
