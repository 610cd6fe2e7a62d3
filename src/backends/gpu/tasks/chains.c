/* Decides whether a task can join a bundle.
 *
 * Groups cannot wait for one another. So tasks that touch the same bytes can share a dispatch only
 * under one cut, in which each of those bytes belongs to a single group: by columns for a batch
 * normalization, by rows for gathering a batch, or with one group for a loss and its mean.
 */
#include "backends/gpu/tasks/bundle.h"

enum {
    /* A chain may cost each thread this many more trips than its tasks would apart. It is an
     * estimate: a launch takes some microseconds, and a trip to the cache a tenth of one. */
    MAX_EXTRA_TRIPS = 48,
    /* These keep a chain far inside MAX_TRIPS, whatever loops its kinds have. */
    MAX_CHAIN_TASKS = 32,
    TRIPS_AN_ELEMENT = 8,
    MAX_CHAIN_TRIPS = MAX_TRIPS / TRIPS_AN_ELEMENT,
    /* Each task is compared with all the members. ResNet50's updates are about 300, and beside so
     * many tasks one more launch is little. */
    MAX_BUNDLE_TASKS = 512,
    /* A table has a word for each group. A task with more is too long for its launch to matter. */
    MAX_TABLED_GROUPS = 16384,
    /* On PoCL a launch takes about as long as this many elements lose by having many threads. */
    SERIAL_LAUNCH_ELEMENTS = 4096
};

/* The members of the chains that a new task depends on, and then that task. */
typedef struct {
    bundle_member *members[MAX_CHAIN_TASKS];
    size_t count;
} chain;

static bool same_bytes(buffer_span a, buffer_span b) {
    return a.offset == b.offset && a.bytes == b.bytes;
}

/* Whether two tasks conflict in bytes that a cut along `axis` does not leave with one group. For an
 * axis of REACH_OTHER, that is any conflict. */
static bool conflict_across(const gpu_task *a, const gpu_task *b, uint axis) {
    for (int i = 0; i < MAX_TASK_OPERANDS; i++) {
        for (int j = 0; has_operand(a, i) && j < MAX_TASK_OPERANDS; j++) {
            const task_operand *first = &a->operands[i];
            const task_operand *second = &b->operands[j];
            if (has_operand(b, j) && bt_gpu_bindings_conflict(&first->binding, &second->binding) &&
                !((first->reach & second->reach & axis) != 0 &&
                  same_bytes(first->binding.span, second->binding.span))) {
                return true;
            }
        }
    }
    return false;
}

/* Returns false if they are too many. */
static bool find_chain(const task_bundle *self, bundle_member *added, chain *found) {
    size_t heads[MAX_CHAIN_TASKS];
    size_t head_count = 0;
    for (size_t i = 0; i < self->members.count; i++) {
        if (conflict_across(&self->members.items[i].task, &added->task, REACH_OTHER)) {
            if (head_count == MAX_CHAIN_TASKS) {
                return false;
            }
            heads[head_count++] = self->members.items[i].chain;
        }
    }
    for (size_t i = 0; i < self->members.count; i++) {
        bool belongs = false;
        for (size_t h = 0; h < head_count; h++) {
            belongs |= self->members.items[i].chain == heads[h];
        }
        if (belongs && found->count == MAX_CHAIN_TASKS - 1) {
            return false;
        }
        if (belongs) {
            found->members[found->count++] = &self->members.items[i];
        }
    }
    found->members[found->count++] = added;
    return true;
}

/* A formula with long loops counts several times. */
static int64_t weighted_trips(const gpu_limits *limits, const gpu_task *task,
                              const task_record *record) {
    return bt_task_trips(limits, record) * (1 + task->formula.trips / TRIPS_AN_ELEMENT);
}

/* The trips that a thread makes through a chain under a cut, or INT64_MAX if that cannot be. */
static int64_t trips_under(const gpu_limits *limits, const chain *tasks, task_cut cut) {
    int64_t trips = 0;
    for (size_t i = 0; i < tasks->count; i++) {
        const gpu_task *task = &tasks->members[i]->task;
        task_record record;
        if (!bt_task_recut(limits, task, cut, &record) ||
            bt_task_groups(&record) > MAX_TABLED_GROUPS) {
            return INT64_MAX;
        }
        for (size_t earlier = 0; cut.axis != REACH_OTHER && earlier < i; earlier++) {
            if (conflict_across(&tasks->members[earlier]->task, task, cut.axis)) {
                return INT64_MAX;
            }
        }
        trips += weighted_trips(limits, task, &record);
    }
    return trips;
}

/* Tries one group, and each member's own cut. Changes nothing unless one of them will do. */
static bool tie_chain(const gpu_limits *limits, const chain *tasks) {
    task_cut best = {.axis = REACH_OTHER};
    int64_t fewest = trips_under(limits, tasks, best);
    int64_t apart = 0;
    for (size_t i = 0; i < tasks->count; i++) {
        const gpu_task *task = &tasks->members[i]->task;
        task_cut cut = bt_task_cut(limits, task);
        int64_t trips = trips_under(limits, tasks, cut);
        if (trips < fewest) {
            best = cut;
            fewest = trips;
        }
        apart += weighted_trips(limits, task, &task->record);
    }
    if (fewest > min_of(apart + MAX_EXTRA_TRIPS, MAX_CHAIN_TRIPS)) {
        return false;
    }
    for (size_t i = 0; i < tasks->count; i++) {
        bundle_member *member = tasks->members[i];
        bt_task_recut(limits, &member->task, best, &member->record);
        member->chain = tasks->members[0]->chain;
    }
    return true;
}

/* On a CPU's driver, a dispatch with no reductions is faster, since it has one thread a group. */
static bool slows(const gpu_task *reduction, const gpu_task *other) {
    return is_reduction(reduction->record.kind) && !is_reduction(other->record.kind) &&
           (int64_t)other->record.rows * other->record.columns > SERIAL_LAUNCH_ELEMENTS;
}

static bool suits_members(const task_bundle *self, const gpu_limits *limits, const gpu_task *task) {
    for (size_t i = 0; limits->is_serial && i < self->members.count; i++) {
        const gpu_task *member = &self->members.items[i].task;
        if (slows(member, task) || slows(task, member)) {
            return false;
        }
    }
    return true;
}

static bool can_launch(const gpu_limits *limits, int64_t groups) {
    uint32_t folded[3];
    bt_error unheeded;
    return bt_gpu_fold_groups(limits, groups, folded, &unheeded) == BERTH_OK;
}

berth_status bt_bundle_add(task_bundle *self, const gpu_limits *limits, const gpu_task *task,
                           bool *joined, bt_error *error) {
    bundle_member added = {*task, task->record, self->members.count};
    slot_set slots = self->slots;
    gpu_variant variant = self->variant;
    bool fits = !self->is_full && bt_add_to_slots(&slots, limits, task);
    fits &= !has_formula(task) || bt_gpu_add_formula(&variant, &added.task.formula);
    int64_t groups = bt_task_groups(&task->record);
    fits = fits && groups <= MAX_TABLED_GROUPS && can_launch(limits, self->groups + groups) &&
           suits_members(self, limits, task);
    chain tasks = {0};
    *joined = self->members.count == 0 || (fits && find_chain(self, &added, &tasks) &&
                                           (tasks.count == 1 || tie_chain(limits, &tasks)));
    if (!*joined) {
        return BERTH_OK;
    }
    self->slots = slots;
    self->groups += groups;
    self->variant = variant;
    self->is_full = !fits || self->members.count + 1 == MAX_BUNDLE_TASKS ||
                    (limits->workarounds & NO_SHARED_DISPATCHES) != 0;
    return LIST_PUSH(self->members, added) ? BERTH_OK : FAIL_MEMORY(error);
}

bool bt_bundle_precedes(const task_bundle *self, const gpu_dispatch *dispatch) {
    for (size_t m = 0; m < self->members.count; m++) {
        const gpu_task *task = &self->members.items[m].task;
        for (int i = 0; i < MAX_TASK_OPERANDS; i++) {
            for (int b = 0; has_operand(task, i) && b < dispatch->binding_count; b++) {
                if (bt_gpu_bindings_conflict(&task->operands[i].binding, &dispatch->bindings[b])) {
                    return true;
                }
            }
        }
    }
    return false;
}
