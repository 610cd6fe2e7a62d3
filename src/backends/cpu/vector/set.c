/* The table of one instruction set's functions. */
#include "backends/cpu/vector/vector.h"

const vector_set IN_SET(bt_vectors) = {
    .name = VECTOR_SET_NAME,
    .lanes = LANES,
#ifdef __AVX2__
    .is_avx = true,
#endif
    .panel = PANEL,
    .multiply = IN_SET(bt_multiply),
    .sum_groups = IN_SET(bt_sum_groups),
    .attention_bytes = IN_SET(bt_attention_bytes),
    .attend = IN_SET(bt_attend),
    .interpret = IN_SET(bt_interpret),
    .draw_bits = IN_SET(bt_draw_bits),
    .pool_row = IN_SET(bt_pool_row),
    .unpool_row = IN_SET(bt_unpool_row),
    .pack_recurrence = IN_SET(bt_pack_recurrence),
    .recur = IN_SET(bt_recur),
    .winograd_kernel = IN_SET(bt_winograd_kernel),
    .winograd_convolve = IN_SET(bt_winograd_convolve),
    .winograd_gradient = IN_SET(bt_winograd_gradient),
};
