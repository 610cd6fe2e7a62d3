/* The matrix product, by oneDNN's sgemm on each thread's block. */
#include <string.h>

#include "backends/cpu/products/onednn.h"
#include "backends/cpu/products/onednn_shim.h"
#include "backends/cpu/products/products.h"

/* A block of a matrix, as BLAS has it. */
typedef struct {
    char order;
    float *data;
    int64_t stride;
} blas_matrix;

static blas_matrix block_of(const matrix *whole, interval rows, interval columns) {
    int64_t row_stride = whole->rows.strides[0];
    int64_t column_stride = whole->columns.strides[0];
    float *corner =
        whole->data + whole->offset + rows.begin * row_stride + columns.begin * column_stride;
    return column_stride == 1 && row_stride >= length_of(columns)
               ? (blas_matrix){'N', corner, row_stride}
               : (blas_matrix){'T', corner, column_stride};
}

static bool multiply_block(const product *whole, product_block block) {
    blas_matrix a = block_of(&whole->a, block.rows, block.depth);
    blas_matrix b = block_of(&whole->b, block.depth, block.columns);
    blas_matrix c = block_of(&whole->c, block.rows, block.columns);
    int64_t rows = length_of(block.rows);
    int64_t columns = length_of(block.columns);
    for (int64_t i = 0; whole->bias != NULL && i < rows; i++) {
        memcpy(c.data + i * c.stride, whole->bias + block.columns.begin,
               (size_t)columns * sizeof(float));
    }
    dnnl_status_t status =
        dnnl_sgemm(a.order, b.order, rows, columns, length_of(block.depth), 1, a.data, a.stride,
                   b.data, b.stride, whole->bias != NULL ? 1 : 0, c.data, c.stride);
    int64_t together = columns == c.stride ? divide_up(EPILOGUE_ELEMENTS, columns) : 1;
    for (int64_t i = 0; whole->epilogue_of != NULL && i < rows; i += together) {
        float *row = c.data + i * c.stride;
        bt_run_epilogue(whole->epilogue_of, row, row - whole->c.data,
                        min_of(together, rows - i) * columns);
    }
    return status == dnnl_success;
}

static product_list list_of(const cpu_task *task) {
    product_list list = bt_matmul_list(task);
    list.library = multiply_block;
    return list;
}

static int64_t scratch_bytes(const cpu_task *task) {
    product_list list = list_of(task);
    return bt_staging_bytes(task, &list);
}

/* With valid sizes, sgemm fails only if it cannot allocate its buffers. */
static berth_status run_matmul(const cpu_task *task, bt_error *error) {
    product_list list = list_of(task);
    bool done = bt_share_products(task, &list, task->scratch);
    return bt_onednn_check(done ? dnnl_success : dnnl_out_of_memory, "multiply matrices", error);
}

/* A product with a vector goes to oneDNN's gemv, which leaves the stack where it is. */
static bool takes_signals(const cpu_task *task) {
    product whole = bt_matmul_product(task, 0);
    return whole.size.m == 1 || whole.size.n == 1;
}

const cpu_kernel bt_onednn_matmul = {
    "oneDNN sgemm",         .run = run_matmul,     .scratch_bytes = scratch_bytes,
    .takes_epilogue = true, .feeds_updates = true, .takes_signals = takes_signals};
