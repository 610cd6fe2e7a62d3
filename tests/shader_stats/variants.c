/* Prints every kernel variant that a discrete GPU can be given for the conformance cases and the
 * built-in models' steps: under each op's every candidate, and under each matrix tile.
 *
 * A line is a kernel's name and its constants, and then after a tab where it was first needed.
 */
#include <stdio.h>

#include "cli/common/workloads.h"
#include "conformance/trial.h"
#include "support/paper_gpu.h"
#include "support/support.h"

typedef struct {
    LIST(gpu_variant) seen;
    const char *origin;
} census;

static void note_variant(census *self, const gpu_variant *variant) {
    for (size_t i = 0; i < self->seen.count; i++) {
        if (bt_gpu_same_variant(&self->seen.items[i], variant)) {
            return;
        }
    }
    EXPECT(LIST_PUSH(self->seen, *variant), "out of memory");
    printf("%s", bt_gpu_kernel_name(variant->kernel));
    for (int i = 0; i < MAX_CONSTANTS; i++) {
        printf(" %u", variant->constants[i]);
    }
    printf("\t%s\n", self->origin);
}

static void note_lowering(census *self, const gpu_limits *limits, const bound_operation *ops,
                          size_t count) {
    gpu_schedule schedule = {0};
    bt_error error = {0};
    EXPECT(bt_gpu_lower(limits, ops, count, &schedule, &error) == BERTH_OK, "%s: %s", self->origin,
           error.message);
    for (size_t i = 0; i < schedule.dispatches.count; i++) {
        note_variant(self, &schedule.dispatches.items[i].variant);
    }
    bt_gpu_free_schedule(&schedule);
}

/* A forced tile may not suit an op, which then has no candidates. */
static void note_candidates(census *self, const gpu_limits *limits, bound_operation op) {
    kernel_choice usual;
    bt_error error = {0};
    if (bt_gpu_choose_kernel(limits, op.op, 0, &usual, &error) != BERTH_OK) {
        EXPECT(limits->forced_tile > 0, "%s: %s", self->origin, error.message);
        return;
    }
    for (op.candidate = 0; op.candidate <= usual.alternatives; op.candidate++) {
        note_lowering(self, limits, &op, 1);
    }
}

/* Ops that share a dispatch may need a variant that none of them needs alone. The last tile is only
 * for CPUs. */
static void note_segment(const paper_gpu *gpu, const bound_operation *ops, size_t count) {
    gpu_limits limits = gpu->limits;
    note_lowering(gpu->watcher, &limits, ops, count);
    for (; limits.forced_tile < bt_gpu_tile_count(); limits.forced_tile++) {
        for (size_t i = 0; i < count; i++) {
            note_candidates(gpu->watcher, &limits, ops[i]);
        }
    }
}

static void plan_case(const paper_gpu *gpu, const test_case *spec) {
    trial built;
    open_trial(&built, gpu->context, spec);
    berth_program_destroy(
        make_program(built.graph, built.observed, built.observed_count, PAPER_DEVICE));
    close_trial(&built);
}

int main(void) {
    census found = {0};
    paper_gpu *gpu = paper_gpu_start(discrete_gpu_limits);
    gpu->watch = note_segment;
    gpu->watcher = &found;
    for (const workload *next = workloads; next->name != NULL; next++) {
        found.origin = next->name;
        paper_gpu_train(gpu, next->name);
    }
    for (const case_table *const *table = case_tables; *table != NULL; table++) {
        for (size_t i = 0; i < (*table)->count; i++) {
            found.origin = (*table)->cases[i].name;
            plan_case(gpu, &(*table)->cases[i]);
        }
    }
    paper_gpu_stop(gpu);
    free(found.seen.items);
    return exit_status(EXIT_DONE);
}
