/* Chooses the cases of the quick check, by a greedy set cover.
 *
 * A case's cost on a software driver is the kernel variants that it compiles. Lowering is a pure
 * function of a device's limits, so what each case reaches and costs is worked out on paper, and a
 * new kernel or case needs no change here.
 */
#include <stdio.h>

#include "conformance/cover.h"

#include "backends/gpu/device.h"
#include "backends/gpu/products/tiling.h"
#include "backends/gpu/tasks/task.h"
#include "conformance/trial.h"
#include "support/paper_gpu.h"
#include "support/support.h"

/* Running a large case takes about as long as compiling this many variants. */
static const double large_case_cost = 3;

/* A kernel's constants that are no more than this choose between its modes or passes. */
enum { LARGEST_MODE = 4 };

/* Their places in tasks.glsl and resample.glsl. */
enum {
    TASK_KINDS_CONSTANT = 1,
    TASK_SITES_CONSTANT = 2,
    TASK_OPERANDS_CONSTANT = 6,
    MAP_CONSTANT = 1,
    BILINEAR_CONSTANT = 3
};

typedef enum {
    REACHES_KERNEL,
    REACHES_KERNEL_WITH_OP,
    REACHES_TILE,
    REACHES_TASK,
    REACHES_MODE,
    REACHES_MAP,
    REACHES_SITE,
    REACHES_INSTRUCTION,
    REACHES_OPERAND,
    REACHES_RUNS
} feature_kind;

typedef LIST(uint64_t) number_set;

/* A case in a group. */
typedef struct {
    number_set features;
    number_set variants; /* A group has its own context, so it shares none with another. */
    bool is_small;
} option;

typedef struct {
    kernel_set set;
    gpu_limits limits;
    option *options;
    bool *chosen;
} planned_group;

typedef struct {
    planned_group *groups; /* The device as it is, and then each set of kernels. */
    int group_count;
    size_t current; /* The case that is being planned. */
    number_set reached;
    number_set compiled;
} cover;

static uint64_t feature(feature_kind kind, uint32_t first, uint32_t second) {
    return (uint64_t)kind << 56 | (uint64_t)first << 28 | second;
}

static bool holds(const number_set *set, uint64_t number) {
    for (size_t i = 0; i < set->count; i++) {
        if (set->items[i] == number) {
            return true;
        }
    }
    return false;
}

static void add(number_set *set, uint64_t number) {
    EXPECT(holds(set, number) || LIST_PUSH(*set, number), "out of memory");
}

static double count_new(const number_set *some, const number_set *known) {
    double count = 0;
    for (size_t i = 0; i < some->count; i++) {
        count += !holds(known, some->items[i]);
    }
    return count;
}

static void note_variant(option *self, const gpu_variant *variant, const operation *op) {
    const uint32_t *constants = variant->constants;
    bool is_tasks = is_tasks_kernel(variant->kernel);
    gpu_kernel source = is_tasks ? KERNEL_TASKS : variant->kernel;
    add(&self->features, feature(REACHES_KERNEL, variant->kernel, 0));
    add(&self->features, feature(REACHES_KERNEL_WITH_OP, source, op->kind));
    for (uint32_t i = 1; i < CONSTANT_COUNT; i++) {
        bool is_of_formulas = is_tasks && (i == TASK_SITES_CONSTANT || i == TASK_OPERANDS_CONSTANT);
        if (constants[i] <= LARGEST_MODE && !is_of_formulas) {
            add(&self->features, feature(REACHES_MODE, source * MAX_CONSTANTS + i, constants[i]));
        }
    }
    /* Each map of this kernel has its own code for each interpolation. */
    if (variant->kernel == KERNEL_RESAMPLE) {
        add(&self->features,
            feature(REACHES_MAP, constants[MAP_CONSTANT], constants[BILINEAR_CONSTANT]));
    }
    for (uint32_t bit = 0; is_tasks && bit < 32; bit++) {
        if ((constants[TASK_KINDS_CONSTANT] >> bit & 1) != 0) {
            add(&self->features, feature(REACHES_TASK, bit, 0));
        }
    }
    if (variant->kernel == KERNEL_GEMM) {
        add(&self->features, feature(REACHES_TILE, (uint32_t)bt_gpu_variant_tile(variant), 0));
    }
}

/* The instructions are the same in every kernel. Each kernel finds its formulas' places in its own
 * way, and the tasks reach their operands in one way and the epilogues in another. */
static void note_formulas(option *self, const gpu_variant *variant) {
    bool is_tasks = is_tasks_kernel(variant->kernel);
    for (uint32_t i = 0; i < variant->formulas.length; i++) {
        const formula_step *step = &variant->formulas.steps[i];
        add(&self->features, step->code == STEP_BEGIN
                                 ? feature(REACHES_SITE, is_tasks ? KERNEL_TASKS : variant->kernel,
                                           step->operands[0])
                                 : feature(REACHES_INSTRUCTION, step->code, 0));
    }
    for (uint32_t use = ANY_LOADS; use <= ANY_BROADCASTS; use++) {
        /* Every formula has a first result, so only a further one tells. */
        if (variant->constants[use] > 1) {
            add(&self->features, feature(REACHES_OPERAND, is_tasks, use));
        }
    }
    if (variant->constants[ANY_BROADCASTS] >> FORMULA_OPERANDS != 0) {
        add(&self->features, feature(REACHES_RUNS, is_tasks, 0));
    }
}

static void note_segment(const paper_gpu *gpu, const bound_operation *ops, size_t count) {
    const cover *self = gpu->watcher;
    for (int g = 0; g < self->group_count; g++) {
        option *noted = &self->groups[g].options[self->current];
        gpu_schedule schedule = {0};
        bt_error error = {0};
        EXPECT(bt_gpu_lower(&self->groups[g].limits, ops, count, &schedule, &error) == BERTH_OK,
               "%s: %s", case_at(self->current)->name, error.message);
        for (size_t i = 0; i < schedule.shares.count; i++) {
            const time_share *share = &schedule.shares.items[i];
            const gpu_variant *variant = &schedule.dispatches.items[share->dispatch].variant;
            const operation *op = bt_leading_op(ops[share->op].op);
            note_variant(noted, variant, op);
            note_formulas(noted, variant);
            add(&noted->variants, bt_gpu_hash_variant((uint64_t)g, variant));
        }
        bt_gpu_free_schedule(&schedule);
    }
}

static gpu_limits read_limits(const char *device_name, const test_switches *switches) {
    berth_context *context = NULL;
    device *found = NULL;
    EXPECT_OK(NULL, berth_context_create(NULL, &context));
    context->settings.switches = *switches;
    EXPECT_OK(context, bt_find_device(context, device_name, &found));
    EXPECT(found->backend == bt_backends[VULKAN_BACKEND].functions ||
               found->backend == bt_backends[OPENCL_BACKEND].functions,
           "--cover is for Vulkan and OpenCL");
    EXPECT_OK(context, bt_device_open(found));
    gpu_limits limits = ((const gpu_device *)found->handle)->limits;
    berth_context_destroy(context);
    return limits;
}

/* Without subgroups the tasks kernel sums in another way, which is a group too. */
static cover plan_groups(const char *device_name) {
    cover self = {.group_count = kernel_set_count() + 2};
    self.groups = test_memory((size_t)self.group_count, sizeof *self.groups);
    self.groups[0].set = (kernel_set){"its own limits"};
    self.groups[1].set =
        (kernel_set){"no subgroups", {.limits.workarounds = NO_SUBGROUPS, .kernels.as_gpu = true}};
    for (int g = 0; g < self.group_count; g++) {
        planned_group *group = &self.groups[g];
        group->set = g >= 2 ? kernel_set_at(g - 2) : group->set;
        group->limits = read_limits(device_name, &group->set.switches);
        group->options = test_memory(case_count(), sizeof *group->options);
        group->chosen = test_memory(case_count(), sizeof *group->chosen);
    }
    return self;
}

static void plan_cases(cover *self) {
    paper_gpu *gpu = paper_gpu_start(self->groups[0].limits);
    gpu->watch = note_segment;
    gpu->watcher = self;
    for (self->current = 0; self->current < case_count(); self->current++) {
        trial built;
        open_trial(&built, gpu->context, case_at(self->current));
        for (int g = 0; g < self->group_count; g++) {
            self->groups[g].options[self->current].is_small = is_small_trial(&built);
        }
        berth_program_destroy(
            make_program(built.graph, built.observed, built.observed_count, PAPER_DEVICE));
        close_trial(&built);
    }
    paper_gpu_stop(gpu);
}

/* Takes the case that reaches the most for its cost, unless none reaches anything new. */
static bool choose_next(cover *self) {
    double best = 0;
    planned_group *best_group = NULL;
    size_t best_case = 0;
    for (planned_group *group = self->groups; group < self->groups + self->group_count; group++) {
        for (size_t i = 0; i < case_count(); i++) {
            const option *next = &group->options[i];
            double gain = count_new(&next->features, &self->reached);
            double cost = 1 + (next->is_small ? 0 : large_case_cost);
            cost += gain / cost > best ? count_new(&next->variants, &self->compiled) : 0;
            if (gain / cost > best) {
                best = gain / cost;
                best_group = group;
                best_case = i;
            }
        }
    }
    if (best_group == NULL) {
        return false;
    }
    const option *taken = &best_group->options[best_case];
    best_group->chosen[best_case] = true;
    for (size_t i = 0; i < taken->features.count; i++) {
        add(&self->reached, taken->features.items[i]);
    }
    for (size_t i = 0; i < taken->variants.count; i++) {
        add(&self->compiled, taken->variants.items[i]);
    }
    return true;
}

static int count_unreached_instructions(const cover *self) {
    int missing = 0;
    for (opcode code = 0; code < DO_CONSTANT; code++) {
        if (!holds(&self->reached, feature(REACHES_INSTRUCTION, code, 0))) {
            print_error("no case reaches the instruction %s\n", bt_opcode_name(code));
            missing++;
        }
    }
    return missing;
}

static int count_unreached(const cover *self) {
    const gpu_limits *own = &self->groups[0].limits;
    int missing = 0;
    for (gpu_kernel kernel = 0; kernel < KERNEL_COUNT; kernel++) {
        bool is_usable = (kernel != KERNEL_GEMM_SERIAL || own->is_serial) &&
                         (kernel != KERNEL_TASKS_SUBGROUPS || uses_subgroups(own));
        if (is_usable && !holds(&self->reached, feature(REACHES_KERNEL, kernel, 0))) {
            print_error("no case reaches the kernel %s\n", bt_gpu_kernel_name(kernel));
            missing++;
        }
    }
    for (int tile = 0; tile + 1 < bt_gpu_tile_count(); tile++) {
        if (!holds(&self->reached, feature(REACHES_TILE, (uint32_t)tile, 0))) {
            print_error("no case reaches %s\n", bt_gpu_tile_name(tile).text);
            missing++;
        }
    }
    const uint32_t kinds = ELEMENT_TASKS | COLUMN_TASKS | ROW_TASKS;
    for (uint32_t bit = 0; bit < 32; bit++) {
        if ((kinds >> bit & 1) != 0 && !holds(&self->reached, feature(REACHES_TASK, bit, 0))) {
            print_error("no case reaches the kind of task 0x%x\n", 1U << bit);
            missing++;
        }
    }
    return missing + count_unreached_instructions(self);
}

/* A small case that needs no further variant is almost free, so it runs too. */
static int run_planned(const cover *self, planned_group *planned, case_group group) {
    bool has_cases = false;
    for (size_t i = 0; i < case_count(); i++) {
        const option *next = &planned->options[i];
        has_cases |= planned->chosen[i];
        planned->chosen[i] |= next->is_small && count_new(&next->variants, &self->compiled) == 0;
        free(next->features.items);
        free(next->variants.items);
    }
    group.title = planned->set.name;
    group.switches = planned->set.switches;
    group.chosen = planned->chosen;
    int failures = has_cases ? run_group(group) : 0;
    free(planned->options);
    free(planned->chosen);
    return failures;
}

int run_cover(case_group group) {
    cover self = plan_groups(group.device);
    plan_cases(&self);
    while (choose_next(&self)) {
    }
    printf("== %zu variants reach %zu features\n", self.compiled.count, self.reached.count);
    int failures = count_unreached(&self);
    for (int g = 0; g < self.group_count; g++) {
        failures += run_planned(&self, &self.groups[g], group);
    }
    free(self.groups);
    free(self.reached.items);
    free(self.compiled.items);
    return failures;
}
