/* Lowers layer normalization and its gradient. */
#include "backends/gpu/lowering.h"

/* A thread takes this many elements of a row, if the group has threads enough. A GPU's then has
 * several loads in flight, and a CPU's driver, for which a barrier is dear, seldom meets one. */
enum { THREAD_COLUMNS = 4, SERIAL_THREAD_COLUMNS = MAX_TRIPS / 16 };

berth_status bt_gpu_layer_norm(lowering *self) {
    const operation *op = self->op;
    bool gradient = op->kind == OP_LAYER_NORM_GRAD;
    int gamma = gradient ? LAYER_NORM_GRAD_GAMMA : LAYER_NORM_GAMMA;
    int64_t rows = type_rows(&op->inputs[0]);
    int64_t columns = type_columns(&op->inputs[0]);
    int64_t wanted =
        divide_up(columns, self->limits->is_serial ? SERIAL_THREAD_COLUMNS : THREAD_COLUMNS);
    int64_t lanes = min_of((int64_t)1 << ceil_log2(wanted), MIN_GROUP_THREADS);
    layer_norm_parameters parameters = {
        .rows = (uint)rows,
        .columns = (uint)columns,
        .lanes = bt_gpu_divisor(lanes),
        .is_gradient = gradient,
        .centers = op->attributes.layer_norm.centered,
        .has_gamma = op->input_count > gamma,
        .has_beta = !gradient && op->input_count > LAYER_NORM_BETA,
        .epsilon = op->attributes.layer_norm.epsilon,
    };
    launch request = {
        {.kernel = KERNEL_LAYER_NORM},
        PARAMETERS(parameters),
        .bindings = {READS(self->inputs[0]), bt_gpu_optional(self, gamma),
                     bt_gpu_optional(self, gradient ? LAYER_NORM_GRAD_DY : LAYER_NORM_BETA)},
        .result = self->outputs[0],
        .ends = true,
    };
    return bt_gpu_emit_items(self, rows * lanes, request);
}
