/* A schedule's table, and what a backend does with a schedule besides recording it. */
#include <stdlib.h>
#include <string.h>

#include "backends/gpu/dispatch.h"
#include "base/numbers.h"

bool bt_gpu_extend_table(gpu_schedule *schedule, gpu_dispatch *dispatch, const void *words,
                         size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (LIST_ADD(schedule->table) == NULL) {
            return false;
        }
    }
    size_t bytes = count * sizeof(uint32_t);
    if (words != NULL) {
        memcpy(schedule->table.items + schedule->table.count - count, words, bytes);
    }
    dispatch->bindings[MAX_BINDINGS - 1].span.bytes += (int64_t)bytes;
    return true;
}

bool bt_gpu_begin_table(gpu_schedule *schedule, gpu_dispatch *dispatch) {
    int64_t used = (int64_t)(schedule->table.count * sizeof(uint32_t));
    int64_t start = round_up(used, TENSOR_ALIGNMENT);
    bool padded =
        bt_gpu_extend_table(schedule, dispatch, NULL, (size_t)(start - used) / sizeof(uint32_t));
    dispatch->bindings[MAX_BINDINGS - 1].span = (buffer_span){NULL, start, 0};
    dispatch->reads_table = true;
    return padded;
}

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
