/* The matrix product, and the convolutions that are one. */
#include "backends/cpu/products/products.h"

static matrix input_matrix(const cpu_task *task, int input, bool transposes) {
    matrix stored = {task->inputs[input], 0, plain_axis(type_columns(&task->op->inputs[input])),
                     plain_axis(1)};
    return transposes ? transposed(stored) : stored;
}

product bt_matmul_product(const cpu_task *task, int64_t index) {
    (void)index;
    const operation *op = task->op;
    bool is_matmul = op->kind == OP_MATMUL;
    bool turns_a = is_matmul ? op->attributes.matmul.transpose_a : op->kind == OP_CONV_KERNEL_GRAD;
    bool turns_b = is_matmul ? op->attributes.matmul.transpose_b : op->kind == OP_CONV_INPUT_GRAD;
    int64_t columns = type_columns(&op->outputs[0]);
    int64_t depth = turns_a ? type_rows(&op->inputs[0]) : type_columns(&op->inputs[0]);
    return (product){input_matrix(task, 0, turns_a),
                     input_matrix(task, 1, turns_b),
                     {.rows = plain_axis(columns), .columns = plain_axis(1)},
                     {type_rows(&op->outputs[0]), columns, depth},
                     task->inputs[PRODUCT_BIAS]};
}

static product_list list_of(const cpu_task *task) {
    return (product_list){bt_matmul_product, 1, bt_matmul_product(task, 0).size};
}

static int64_t scratch_bytes(const cpu_task *task) {
    product_list list = list_of(task);
    return bt_staging_bytes(task, &list);
}

static void multiply(const cpu_task *task) {
    product_list list = list_of(task);
    bt_share_products(task, &list, task->scratch);
}

const cpu_kernel bt_tiled_matmul = {"tiled product", multiply, .scratch_bytes = scratch_bytes,
                                    .leads = true, .feeds_updates = true};
