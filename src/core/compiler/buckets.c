/* Rewrites the actions of a plan whose devices work at once.
 *
 * A transfer would hold up both of its ends. So it is cut in two: its source sends the tensor to
 * the host as soon as that is made, and its target takes it as late as it can. Those that are ready
 * at about the same time go in one bucket, with one wait. Each device's actions then stand
 * together.
 *
 * Nothing is received before the place where it is sent, in the order that the actions first had.
 * That order is one way to run them all, so no devices can come to wait for each other.
 */
#include <stdlib.h>

#include "core/compiler/buckets.h"
#include "core/compiler/plan.h"

/* Only tensors of one kind share a bucket, so that none is held up by another that can wait. */
typedef enum { CARGO_VARIABLES, CARGO_MIDWAY, CARGO_CLOSING, CARGO_KINDS } cargo_kind;

/* What happens at one position of the old order. */
typedef enum { PHASE_SEND, PHASE_RECEIVE, PHASE_OP } phase;

typedef struct {
    action step;
    size_t replica;
    phase phase;
    size_t origin; /* The action that it comes from. */
} entry;

typedef struct {
    plan *plan;
    size_t closing; /* The first of the closing actions. */
    bucket *open[MAX_REPLICAS][CARGO_KINDS];
    bucket *last_exchange;
    entry *entries;
    size_t count;
} packer;

static size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

static bucket *add_bucket(packer *self, device *from, berth_collective collective) {
    plan *layout = self->plan;
    bucket *made = bt_region_alloc(&layout->memory, 1, sizeof *made);
    if (made != NULL) {
        *made = (bucket){layout->bucket_count++, from, collective};
        for (size_t replica = 0; replica < MAX_REPLICAS; replica++) {
            made->receive_at[replica] = NEVER;
        }
    }
    return made;
}

static bool can_join(const bucket *open, const slot *source) {
    bool can = open != NULL && !open->is_sealed &&
               bucket_has_room(open->bytes, open->items, source->bytes);
    for (size_t replica = 0; can && replica < MAX_REPLICAS; replica++) {
        can = source->ready_at <= open->receive_at[replica];
    }
    return can;
}

static const action *send(packer *self, bucket *box, size_t origin, bool has_value) {
    const action *whole = &self->plan->actions.items[origin];
    slot *source = whole->inputs[0];
    entry *added = &self->entries[self->count++];
    *added = (entry){{.inputs = {has_value ? source : NULL},
                      .bucket = box,
                      .offset = box->bytes,
                      .cargo = source->tensor,
                      .far = whole->exchange == NULL ? whole->outputs[0]->device : NULL},
                     plan_replica(self->plan, source->device),
                     PHASE_SEND,
                     origin};
    box->bytes += source->bytes;
    box->items++;
    box->send_at = larger(box->send_at, has_value ? source->ready_at : 0);
    return &added->step;
}

static void receive(packer *self, const action *sent, size_t origin, size_t at) {
    slot *target = self->plan->actions.items[origin].outputs[0];
    bucket *box = sent->bucket;
    size_t replica = plan_replica(self->plan, target->device);
    box->receive_at[replica] = at < box->receive_at[replica] ? at : box->receive_at[replica];
    target->ready_at = origin + 1;
    action step = {.outputs = {target},
                   .bucket = box,
                   .offset = sent->offset,
                   .cargo = sent->cargo,
                   .far = box->collective == WITHIN_PROCESS ? box->from : NULL};
    self->entries[self->count++] = (entry){step, replica, PHASE_RECEIVE, origin};
}

/* What the closing ops need is taken before all of them, so that they stay one segment. */
static bool pack_transfer(packer *self, size_t origin) {
    const action *step = &self->plan->actions.items[origin];
    slot *source = step->inputs[0];
    bool closes = origin >= self->closing && source->ready_at <= self->closing;
    if (source->sent == NULL) {
        cargo_kind kind =
            source->ready_at == 0 ? CARGO_VARIABLES : (closes ? CARGO_CLOSING : CARGO_MIDWAY);
        bucket **open = &self->open[plan_replica(self->plan, source->device)][kind];
        *open = can_join(*open, source) ? *open : add_bucket(self, source->device, WITHIN_PROCESS);
        if (*open == NULL) {
            return false;
        }
        source->sent = send(self, *open, origin, true);
    }
    bool is_early = closes && source->sent->bucket->send_at <= self->closing;
    receive(self, source->sent, origin, is_early ? self->closing : origin);
    return true;
}

static bool pack_exchange(packer *self, size_t origin) {
    const action *step = &self->plan->actions.items[origin];
    const exchange_attributes *exchange = step->exchange;
    if (!exchange->joins) {
        self->last_exchange = add_bucket(self, step->inputs[0]->device, exchange->kind);
    }
    if (self->last_exchange == NULL) {
        return false;
    }
    const action *sent = send(self, self->last_exchange, origin, exchange->sends);
    if (exchange->receives) {
        receive(self, sent, origin, origin);
    }
    return true;
}

/* A bucket that holds a variable's old value cannot be put off any further. */
static void keep_op(packer *self, size_t origin) {
    const action *step = &self->plan->actions.items[origin];
    const operation *op = &step->node->op;
    for (int i = 0; i < op->input_count; i++) {
        slot *changed = step->inputs[i];
        if (bt_operation_updates(op, i)) {
            if (changed->sent != NULL && changed->ready_at > 0) {
                changed->sent->bucket->is_sealed = true;
            }
            changed->sent = NULL;
            changed->ready_at = origin + 1;
        }
    }
    for (int i = 0; i < op->output_count; i++) {
        step->outputs[i]->ready_at = origin + 1;
    }
    self->entries[self->count++] =
        (entry){*step, plan_replica(self->plan, step->assignment->device), PHASE_OP, origin};
}

enum { KEY_LENGTH = 6 };

static void sort_key(const entry *next, size_t key[KEY_LENGTH]) {
    const bucket *box = next->step.bucket;
    key[0] = next->replica;
    key[1] = box == NULL
                 ? next->origin
                 : (next->phase == PHASE_SEND ? box->send_at : box->receive_at[next->replica]);
    key[2] = next->phase;
    key[3] = box == NULL ? 0 : box->send_at;
    key[4] = box == NULL ? 0 : box->number;
    key[5] = next->origin;
}

static int by_key(const void *left, const void *right) {
    size_t a[KEY_LENGTH];
    size_t b[KEY_LENGTH];
    sort_key(left, a);
    sort_key(right, b);
    size_t i = 0;
    while (i + 1 < KEY_LENGTH && a[i] == b[i]) {
        i++;
    }
    return (a[i] > b[i]) - (a[i] < b[i]);
}

static void note_use(slot *used, size_t index, bool is_made) {
    if (used != NULL) {
        used->first_action = is_made ? index : used->first_action;
        used->last_action = index;
    }
}

static bool replace_actions(packer *self) {
    plan *layout = self->plan;
    qsort(self->entries, self->count, sizeof *self->entries, by_key);
    layout->actions.count = 0;
    for (size_t a = 0; a < self->count; a++) {
        const action *step = &self->entries[a].step;
        for (int i = 0; i < MAX_INPUTS; i++) {
            note_use(step->inputs[i], a, false);
        }
        for (int i = 0; i < MAX_OUTPUTS; i++) {
            note_use(step->outputs[i], a, true);
        }
        note_use(step->scratch, a, true);
        if (!LIST_PUSH(layout->actions, *step)) {
            return false;
        }
    }
    return true;
}

/* The transfers for the first closing op stand just before it. */
static size_t find_closing(const plan *layout) {
    size_t end_of_replicas = 0;
    for (size_t a = 0; a < layout->actions.count; a++) {
        const graph_node *node = layout->actions.items[a].node;
        end_of_replicas = node != NULL && !node->closes ? a + 1 : end_of_replicas;
    }
    return end_of_replicas;
}

berth_status bt_plan_buckets(plan *self) {
    size_t count = self->actions.count;
    packer state = {self, find_closing(self),
                    .entries = bt_region_alloc(&self->memory, 2 * count, sizeof(entry))};
    self->bucket_count = 0;
    bool packed = state.entries != NULL;
    for (size_t a = 0; packed && a < count; a++) {
        const action *step = &self->actions.items[a];
        if (step->node != NULL) {
            keep_op(&state, a);
        } else {
            packed = step->exchange != NULL ? pack_exchange(&state, a) : pack_transfer(&state, a);
        }
    }
    return packed && replace_actions(&state) ? BERTH_OK : FAIL_MEMORY(&self->graph->context->error);
}
