/* Prints every kernel variant that a discrete GPU can be given for the conformance cases and the
 * built-in models' steps: under each op's every candidate, in each set of kernels.
 *
 * A line is a kernel's name, its constants and its formulas, and then after a tab where it was
 * first needed. Small cases come first, then models, and then large cases.
 */
#include <stdio.h>

#include "cli/common/workloads.h"
#include "conformance/kernel_sets.h"
#include "conformance/trial.h"
#include "shader_stats/steps.h"
#include "support/paper_gpu.h"
#include "support/support.h"

typedef struct {
    LIST(gpu_variant) seen;
    short_text origin;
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
    print_steps(&variant->formulas);
    printf("\t%s\n", self->origin.text);
}

static void note_lowering(census *self, const gpu_limits *limits, const bound_operation *ops,
                          size_t count) {
    gpu_schedule schedule = {0};
    bt_error error = {0};
    EXPECT(bt_gpu_lower(limits, ops, count, &schedule, &error) == BERTH_OK, "%s: %s",
           self->origin.text, error.message);
    for (size_t i = 0; i < schedule.dispatches.count; i++) {
        note_variant(self, &schedule.dispatches.items[i].variant);
    }
    bt_gpu_free_schedule(&schedule);
}

/* As conformance --kernels tries them. `set` may be NULL. */
static void note_candidates(census *self, const gpu_limits *limits, const kernel_set *set,
                            bound_operation op) {
    kernel_choice usual;
    bt_error error = {0};
    EXPECT(bt_gpu_choose_kernel(limits, op.op, 0, &usual, &error) == BERTH_OK, "%s: %s",
           self->origin.text, error.message);
    int last = set == NULL || kernel_set_holds(set, usual.name) ? usual.alternatives : 0;
    for (op.candidate = 0; op.candidate <= last; op.candidate++) {
        note_lowering(self, limits, &op, 1);
    }
}

/* Ops that share a dispatch may need a variant that none of them needs alone. */
static void note_segment(const paper_gpu *gpu, const bound_operation *ops, size_t count) {
    note_lowering(gpu->watcher, &gpu->limits, ops, count);
    for (size_t i = 0; i < count; i++) {
        note_candidates(gpu->watcher, &gpu->limits, NULL, ops[i]);
        for (int number = 0; number < kernel_set_count(); number++) {
            kernel_set set = kernel_set_at(number);
            gpu_limits limits =
                bt_gpu_limits(gpu->limits, BERTH_DEVICE_DISCRETE_GPU, &set.switches);
            note_candidates(gpu->watcher, &limits, &set, ops[i]);
        }
    }
}

static void set_origin(census *self, const char *kind, const char *name) {
    snprintf(self->origin.text, sizeof self->origin.text, "the %s \"%s\"", kind, name);
}

static void plan_cases(const paper_gpu *gpu, bool small) {
    for (size_t i = 0; i < case_count(); i++) {
        const test_case *spec = case_at(i);
        trial built;
        open_trial(&built, gpu->context, spec);
        if (is_small_trial(&built) == small) {
            set_origin(gpu->watcher, small ? "small case" : "large case", spec->name);
            berth_program_destroy(
                make_program(built.graph, built.observed, built.observed_count, PAPER_DEVICE));
        }
        close_trial(&built);
    }
}

int main(void) {
    census found = {0};
    paper_gpu *gpu = paper_gpu_start(discrete_gpu_limits);
    gpu->watch = note_segment;
    gpu->watcher = &found;
    plan_cases(gpu, true);
    for (const workload *next = workloads; next->name != NULL; next++) {
        set_origin(&found, "model", next->name);
        paper_gpu_train(gpu, next->name);
    }
    plan_cases(gpu, false);
    paper_gpu_stop(gpu);
    free(found.seen.items);
    return exit_status(EXIT_DONE);
}
