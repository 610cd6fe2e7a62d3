/* The matrix product, a stack of them, and the convolutions that are one. */
#include "backends/cpu/products/products.h"

static matrix input_matrix(const cpu_task *task, int input, bool transposes) {
    matrix stored = {task->inputs[input], 0, plain_axis(type_columns(&task->op->inputs[input])),
                     plain_axis(1)};
    return transposes ? transposed(stored) : stored;
}

/* The rows of one of an operand's matrices. */
static int64_t stored_rows(const operation *op, const tensor_type *type) {
    return is_matmul(op) ? type->shape.dims[type->shape.rank - 2] : type_rows(type);
}

static void move_along_stack(const operation *op, int64_t index, product *first) {
    const stack_layout stack = bt_stack_layout(op);
    const matmul_sizes *size = &first->size;
    first->c.offset = index * size->m * size->n;
    for (int axis = MAX_STACK_AXES - 1; index > 0; index /= stack.dims[axis--]) {
        first->a.offset += index % stack.dims[axis] * stack.strides[0][axis] * size->m * size->k;
        first->b.offset += index % stack.dims[axis] * stack.strides[1][axis] * size->k * size->n;
    }
}

product bt_matmul_product(const cpu_task *task, int64_t index) {
    const operation *op = task->op;
    bool turns_a =
        is_matmul(op) ? op->attributes.matmul.transpose_a : op->kind == OP_CONV_KERNEL_GRAD;
    bool turns_b =
        is_matmul(op) ? op->attributes.matmul.transpose_b : op->kind == OP_CONV_INPUT_GRAD;
    int64_t columns = type_columns(&op->outputs[0]);
    int64_t depth = turns_a ? stored_rows(op, &op->inputs[0]) : type_columns(&op->inputs[0]);
    product found = {input_matrix(task, 0, turns_a),
                     input_matrix(task, 1, turns_b),
                     {.rows = plain_axis(columns), .columns = plain_axis(1)},
                     {stored_rows(op, &op->outputs[0]), columns, depth},
                     task->inputs[PRODUCT_BIAS]};
    if (index > 0) {
        move_along_stack(op, index, &found);
    }
    return found;
}

product_list bt_matmul_list(const cpu_task *task) {
    return (product_list){bt_matmul_product, bt_stack_layout(task->op).count,
                          bt_matmul_product(task, 0).size};
}

static int64_t scratch_bytes(const cpu_task *task) {
    product_list list = bt_matmul_list(task);
    return bt_staging_bytes(task, &list);
}

static void multiply(const cpu_task *task) {
    product_list list = bt_matmul_list(task);
    bt_share_products(task, &list, task->scratch);
}

const cpu_kernel bt_tiled_matmul = {"tiled product", multiply, .scratch_bytes = scratch_bytes,
                                    .takes_epilogue = true, .feeds_updates = true};
