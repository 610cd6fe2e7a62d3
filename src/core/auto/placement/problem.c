/* Works out a step's tasks, groups and flows from its graph. */
#include "core/auto/placement/problem.h"

#include <math.h>
#include <stdlib.h>

#include "core/device/variable.h"

/* What is known of each tensor while the tasks are walked. */
typedef struct {
    size_t flow;    /* From 1, or 0 before it has one. */
    size_t holder;  /* The same for the first task that must stay with it. */
    double touched; /* The bytes that the step had touched when it last used this one. */
} tensor_note;

static void *allocate(placement_problem *self, size_t count, size_t item_size) {
    return bt_region_alloc(&self->memory, count, item_size);
}

/* Until the groups are numbered, a task's `group` leads to an earlier task of the same one. */
static size_t find_root(task *tasks, size_t index) {
    while (tasks[index].group != index) {
        index = tasks[index].group = tasks[tasks[index].group].group;
    }
    return index;
}

static void stay_with(placement_problem *self, tensor_note *note, size_t index) {
    if (note->holder == 0) {
        note->holder = index + 1;
    }
    size_t a = find_root(self->tasks, note->holder - 1);
    size_t b = find_root(self->tasks, index);
    self->tasks[a > b ? a : b].group = a > b ? b : a;
}

/* A counter is copied to its readers. A weight, or a sum, is too large or too busy for that. */
static bool binds(const graph_node *node, int input) {
    const berth_tensor *storage = node->inputs[input]->storage;
    bool is_weight = storage->type.dtype == BERTH_FLOAT32 && storage->last_update != NULL;
    return is_weight || bt_operation_updates(&node->op, input);
}

static void join_tasks(placement_problem *self, tensor_note *notes) {
    for (size_t t = 0; t < self->task_count; t++) {
        const graph_node *node = self->tasks[t].node;
        if (pin_of(self, node->index) != NULL) {
            continue;
        }
        for (int i = 0; i < node->op.input_count; i++) {
            if (binds(node, i)) {
                stay_with(self, &notes[node->inputs[i]->storage->index], t);
            }
        }
        if (node->gradient_of != NULL) {
            stay_with(self, &notes[node->gradient_of->index], t);
        }
    }
}

static void number_groups(placement_problem *self) {
    for (size_t t = 0; t < self->task_count; t++) {
        task *next = &self->tasks[t];
        /* An earlier task has its number by now, which is also its root's. */
        next->group = next->group == t ? self->group_count++ : self->tasks[next->group].group;
        task_group *group = &self->groups[next->group];
        group->pin = pin_of(self, next->node->index);
        group->weight = group->weight != NULL ? group->weight : next->node->gradient_of;
        group->heavy |= is_product(&next->answers[0].work) || group->weight != NULL;
    }
    for (size_t t = self->task_count; t-- > 0;) {
        task_group *group = &self->groups[self->tasks[t].group];
        self->tasks[t].next_member = group->first_member;
        group->first_member = &self->tasks[t];
    }
}

static unsigned resident_places(const placement_problem *self, const berth_variable *variable) {
    unsigned places = 0;
    for (size_t p = 0; variable != NULL && p < self->place_count; p++) {
        const place *next = &self->places[p];
        if (bt_variable_is_current_on(variable, next->device) ||
            (variable->borrowed && next->costs.is_host)) {
            places |= PLACE_BIT(p);
        }
    }
    return places;
}

static flow *flow_of(placement_problem *self, tensor_note *notes, const berth_tensor *tensor,
                     size_t t) {
    tensor_note *note = &notes[tensor->index];
    if (note->flow == 0) {
        flow *added = &self->flows[self->flow_count];
        *added =
            (flow){tensor,
                   (double)type_bytes(&tensor->type),
                   NO_GROUP,
                   .first_task = t,
                   .resident = resident_places(self, tensor->variable),
                   .is_away = tensor->variable != NULL && bt_variable_is_away(tensor->variable)};
        self->traffic += added->bytes;
        note->flow = ++self->flow_count;
    }
    self->flows[note->flow - 1].last_task = t;
    return &self->flows[note->flow - 1];
}

/* `touches` has the place of each flow in the list of each group that uses it. */
static bool touch(placement_problem *self, hash_table *touches, flow *next, size_t group,
                  bool owns) {
    task_group *user = &self->groups[group];
    size_t number = (size_t)(next - self->flows);
    uint64_t hash = hash_address(hash_address(HASH_START, next), user);
    next->owner = owns ? group : next->owner;
    for (hash_search search = bt_table_search(touches, hash); bt_table_next(&search);) {
        if (*search.place < user->flows.count && user->flows.items[*search.place] == number) {
            return true;
        }
    }
    return LIST_PUSH(user->flows, number) && bt_table_add(touches, hash, user->flows.count - 1) &&
           (owns || LIST_PUSH(next->readers, group));
}

static int tensor_count_of(const graph_node *node) {
    return node->op.input_count + node->op.output_count;
}

static const berth_tensor *operand(const graph_node *node, int index) {
    int inputs = node->op.input_count;
    return index < inputs ? node->inputs[index]->storage : node->outputs[index - inputs];
}

static bool trace_flows(placement_problem *self, tensor_note *notes) {
    hash_table touches = {0};
    bool traced = true;
    for (size_t t = 0; t < self->task_count; t++) {
        const graph_node *node = self->tasks[t].node;
        for (int i = 0; traced && i < tensor_count_of(node); i++) {
            bool owns = i >= node->op.input_count || bt_operation_updates(&node->op, i);
            traced = touch(self, &touches, flow_of(self, notes, operand(node, i), t),
                           self->tasks[t].group, owns);
        }
    }
    bt_table_free(&touches);
    return traced;
}

/* Walks two steps, so that what was last used in the step before has its distance too. */
static void measure_distances(placement_problem *self, tensor_note *notes) {
    double touched = 0;
    for (size_t turn = 0; self->task_count > 0 && turn < 2 * self->task_count; turn++) {
        task *next = &self->tasks[turn % self->task_count];
        const graph_node *node = next->node;
        touched += bt_operation_bytes(&node->op);
        for (int i = 0; i < tensor_count_of(node); i++) {
            tensor_note *note = &notes[operand(node, i)->index];
            if (i < node->op.input_count) {
                next->distances[i] = touched - note->touched;
            }
            note->touched = touched;
        }
    }
    for (size_t t = 0; t < self->task_count; t++) {
        op_work work = bt_task_work(self, &self->tasks[t], 0, NULL);
        for (size_t p = 0; p < self->place_count; p++) {
            self->tasks[t].answers[p].work = work;
        }
    }
}

/* A result goes to memory that was lately freed, and so is as near as its own op is large. An
 * update writes where it has just read, and so fetches only once. */
op_work bt_task_work(const placement_problem *self, const task *next, double saving,
                     const fused_part *part) {
    const graph_node *node = next->node;
    op_work work = bt_op_work(&node->op, saving);
    for (int i = 0; i < tensor_count_of(node); i++) {
        bool is_input = i < node->op.input_count;
        double distance = is_input ? next->distances[i] : bt_operation_bytes(&node->op);
        if (part != NULL && is_input && part->sources[i] < 0) {
            work.amounts[AMOUNT_BYTES] -= (double)type_bytes(&node->op.inputs[i]);
        } else if (part == NULL || is_input) {
            bt_work_add_distance(&work, (double)type_bytes(&operand(node, i)->type),
                                 fmin(distance, self->traffic));
        }
    }
    if (part != NULL) {
        work.amounts[AMOUNT_FIXED] = 0;
        work.amounts[AMOUNT_BYTES] *= node->op.input_count > 0; /* A constant has no memory. */
    }
    return work;
}

static bool list_tasks(placement_problem *self) {
    const berth_graph *graph = self->layout->graph;
    answer *answers = allocate(self, graph->nodes.count * self->place_count, sizeof *answers);
    bool kinds[WORK_KINDS] = {false};
    double kind_count = 0;
    for (size_t n = 0; answers != NULL && n < graph->nodes.count; n++) {
        if (!self->layout->is_live[n]) {
            continue;
        }
        const graph_node *node = graph->nodes.items[n];
        task *added = &self->tasks[self->task_count];
        *added = (task){node, self->task_count++, .answers = answers};
        self->task_of_node[n] = added;
        op_work work = bt_op_work(&node->op, 0);
        for (size_t p = 0; p < self->place_count; p++) {
            *answers++ = (answer){1, "", NULL, work};
        }
        kind_count += !kinds[work.kind];
        kinds[work.kind] = true;
    }
    for (size_t p = 0; p < self->place_count; p++) {
        place *next = &self->places[p];
        next->startup = (next->device->handle == NULL ? next->costs.open : 0) +
                        next->costs.compile * kind_count;
    }
    return answers != NULL;
}

/* What a device holds for anything but this step is not the step's to use. */
static void deduct_held_memory(placement_problem *self) {
    for (size_t p = 0; p < self->place_count; p++) {
        place *next = &self->places[p];
        double held = (double)next->device->held_bytes;
        for (size_t f = 0; f < self->flow_count; f++) {
            held -= (self->flows[f].resident & PLACE_BIT(p)) != 0 ? self->flows[f].bytes : 0;
        }
        next->capacity = fmax(next->capacity - fmax(held, 0), 0);
    }
}

berth_status bt_problem_build(placement_problem *self) {
    const berth_graph *graph = self->layout->graph;
    size_t nodes = graph->nodes.count;
    tensor_note *notes = allocate(self, self->layout->tensor_count, sizeof *notes);
    self->tasks = allocate(self, nodes, sizeof *self->tasks);
    self->task_of_node = allocate(self, nodes, sizeof(task *));
    self->groups = allocate(self, nodes, sizeof *self->groups);
    self->flows = allocate(self, self->layout->tensor_count, sizeof *self->flows);
    self->live = allocate(self, nodes + 1, sizeof *self->live);
    if (notes == NULL || self->tasks == NULL || self->groups == NULL || self->flows == NULL ||
        self->live == NULL || self->task_of_node == NULL || !list_tasks(self)) {
        return FAIL_MEMORY(&graph->context->error);
    }
    join_tasks(self, notes);
    number_groups(self);
    if (!trace_flows(self, notes)) {
        return FAIL_MEMORY(&graph->context->error);
    }
    measure_distances(self, notes);
    deduct_held_memory(self);
    return BERTH_OK;
}

void bt_problem_free(placement_problem *self) {
    for (size_t g = 0; g < self->group_count; g++) {
        free(self->groups[g].flows.items);
    }
    for (size_t f = 0; f < self->flow_count; f++) {
        free(self->flows[f].readers.items);
    }
    bt_region_free(&self->memory);
}
