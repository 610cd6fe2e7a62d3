/* Shares attention out: by heads, and in the forward pass also by panels of queries. */
#include "core/types/attention.h"

#include "backends/cpu/products/products.h"

/* The gradients of a head's keys and values are sums over all its queries. */
static int64_t parts_of_head(const cpu_task *task) {
    return task->op->kind == OP_ATTENTION
               ? divide_up(attention_sizes_of(task->op).queries, task->cpu->vectors->panel)
               : 1;
}

static int64_t part_count(const cpu_task *task) {
    attention_sizes size = attention_sizes_of(task->op);
    return size.batch * size.heads * parts_of_head(task);
}

/* More items than threads even out a thread that is late. */
static int64_t item_count(const cpu_task *task) {
    enum { ITEMS_A_THREAD = 16 };
    int64_t threads = bt_useful_threads(task->cpu, bt_operation_flops(task->op) / 2);
    return min_of(part_count(task), threads > 1 ? threads * ITEMS_A_THREAD : 1);
}

static int64_t scratch_bytes(const cpu_task *task) {
    return scratch_places(task, item_count(task)) * task->cpu->vectors->attention_bytes(task->op);
}

static void run_item(const void *job, int64_t item, const team_member *member) {
    const cpu_task *task = job;
    const vector_set *vectors = task->cpu->vectors;
    int64_t items = item_count(task);
    char *room = (char *)task->scratch +
                 scratch_place(task, items, item, member) * vectors->attention_bytes(task->op);
    int64_t each = parts_of_head(task);
    interval parts = part_of(part_count(task), 1, items, item);
    for (int64_t part = parts.begin; part < parts.end; part++) {
        vectors->attend(
            task, part / each,
            part_of(attention_sizes_of(task->op).queries, vectors->panel, each, part % each), room);
    }
}

static void attend(const cpu_task *task) {
    bt_team_run(task->cpu->team, item_count(task), run_item, task);
}

const cpu_kernel bt_tiled_attention = {"tiled attention", attend, .scratch_bytes = scratch_bytes};
