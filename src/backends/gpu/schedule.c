/* What a backend does with a schedule, besides recording it. */
#include <stdlib.h>

#include "backends/gpu/dispatch.h"

void bt_gpu_bind_table(gpu_schedule *schedule, void *buffer) {
    for (size_t i = 0; i < schedule->dispatches.count; i++) {
        gpu_dispatch *dispatch = &schedule->dispatches.items[i];
        if (dispatch->reads_table) {
            dispatch->bindings[MAX_BINDINGS - 1].span.buffer = buffer;
        }
    }
}

void bt_gpu_share_times(const gpu_schedule *schedule, const double *dispatch_seconds,
                        double *op_seconds) {
    for (size_t op = 0; op < schedule->op_count; op++) {
        op_seconds[op] = 0;
    }
    for (size_t i = 0; i < schedule->shares.count; i++) {
        const time_share *share = &schedule->shares.items[i];
        op_seconds[share->op] += share->fraction * dispatch_seconds[share->dispatch];
    }
}

void bt_gpu_free_schedule(gpu_schedule *schedule) {
    free(schedule->dispatches.items);
    free(schedule->table.items);
    free(schedule->shares.items);
}
