/* The matrix product, by oneDNN's sgemm. */
#include <string.h>

#include "backends/cpu/onednn.h"
#include "backends/cpu/onednn_shim.h"
#include "backends/cpu/parallel.h"

static void fill_with_bias(const cpu_task *task, int64_t begin, int64_t end) {
    int64_t columns = type_columns(&task->op->outputs[0]);
    for (int64_t row = begin; row < end; row++) {
        memcpy((float *)task->outputs[0] + row * columns, task->inputs[PRODUCT_BIAS],
               (size_t)columns * sizeof(float));
    }
}

static berth_status run_matmul(const cpu_task *task, bt_error *error) {
    const operation *op = task->op;
    matmul_sizes sizes = bt_matmul_sizes(op);
    bool has_bias = task->inputs[PRODUCT_BIAS] != NULL;
    if (has_bias) {
        bt_parallel_for(task, sizes.m, sizes.n, fill_with_bias);
    }
    dnnl_status_t status =
        dnnl_sgemm(op->attributes.matmul.transpose_a ? 'T' : 'N',
                   op->attributes.matmul.transpose_b ? 'T' : 'N', sizes.m, sizes.n, sizes.k, 1,
                   task->inputs[0], type_columns(&op->inputs[0]), task->inputs[1],
                   type_columns(&op->inputs[1]), has_bias ? 1 : 0, task->outputs[0], sizes.n);
    return bt_onednn_check(status, "multiply matrices", error);
}

const cpu_kernel bt_onednn_matmul = {.name = "oneDNN sgemm", .run = run_matmul};
