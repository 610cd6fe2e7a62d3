/* Predicts the time and the memory of a mapping. Devices take turns, since the host waits for
 * each copy between them, so a step's time is a plain sum. */
#include <math.h>

#include "core/auto/placement/problem.h"
#include "core/device/variable.h"

double bt_task_seconds(const placement_problem *self, const task *next, size_t where) {
    const cost_model *costs = &self->places[where].costs;
    if (next->answers[where].refusal != NULL) {
        return INFINITY;
    }
    return bt_work_seconds(costs, &next->answers[where].work) +
           costs->launch * next->answers[where].launches;
}

/* The host first waits for the work that makes the tensor, and then for the copy. */
static void add_download(const cost_model *from, double bytes, estimate *parts) {
    parts->transfers += from->download * bytes;
    parts->waiting += 2 * from->wait;
}

static void add_upload(const cost_model *to, double bytes, estimate *parts) {
    parts->transfers += to->upload * bytes;
    parts->waiting += to->wait;
}

static void add_first_upload(const placement_problem *self, const flow *next, size_t where,
                             estimate *parts) {
    if ((next->resident & PLACE_BIT(where)) != 0) {
        return;
    }
    const cost_model *to = &self->places[where].costs;
    parts->startup += to->wait + to->upload * next->bytes;
    for (size_t p = 0; next->is_away && p < self->place_count; p++) {
        if ((next->resident & PLACE_BIT(p)) != 0) {
            const cost_model *from = &self->places[p].costs;
            parts->startup += from->wait + from->download * next->bytes;
            return;
        }
    }
}

void bt_add_copies(const placement_problem *self, const flow *next, size_t source, unsigned users,
                   estimate *parts) {
    bool is_variable = next->tensor->variable != NULL;
    bool is_owned = next->owner != NO_GROUP;
    const cost_model *from = &self->places[source].costs;
    if (is_owned) {
        users &= ~PLACE_BIT(source);
        if (is_variable) {
            add_first_upload(self, next, source, parts);
        }
        if (self->layout->is_output[next->tensor->index]) {
            add_download(from, next->bytes, parts);
        }
    }
    for (size_t p = 0; p < self->place_count; p++) {
        const cost_model *to = &self->places[p].costs;
        if ((users & PLACE_BIT(p)) == 0) {
            continue;
        }
        if (!is_owned && is_variable) {
            add_first_upload(self, next, p, parts);
            continue;
        }
        bool downloads = is_owned && !from->is_host;
        if (downloads) {
            add_download(from, next->bytes, parts);
        }
        if (!downloads || !to->is_host) {
            add_upload(to, next->bytes, parts);
        }
    }
}

/* The places of a flow's readers. */
static unsigned flow_users(const flow *next, const uint8_t *mapping) {
    unsigned users = 0;
    for (size_t i = 0; i < next->readers.count; i++) {
        users |= PLACE_BIT(mapping[next->readers.items[i]]);
    }
    return users;
}

unsigned bt_places_used(const placement_problem *self, const uint8_t *mapping) {
    unsigned used = 0;
    for (size_t g = 0; g < self->group_count; g++) {
        used |= PLACE_BIT(mapping[g]);
    }
    return used;
}

estimate bt_estimate(const placement_problem *self, const uint8_t *mapping) {
    estimate parts = {0};
    for (size_t t = 0; t < self->task_count; t++) {
        const task *next = &self->tasks[t];
        size_t where = mapping[next->group];
        const cost_model *costs = &self->places[where].costs;
        *(node_reads_batch(next->node) ? &parts.input : &parts.compute) +=
            bt_work_seconds(costs, &next->answers[where].work);
        parts.launch += costs->launch * next->answers[where].launches;
    }
    for (size_t f = 0; f < self->flow_count; f++) {
        const flow *next = &self->flows[f];
        bt_add_copies(self, next, next->owner == NO_GROUP ? 0 : mapping[next->owner],
                      flow_users(next, mapping), &parts);
    }
    unsigned used = bt_places_used(self, mapping);
    for (size_t p = 0; p < self->place_count; p++) {
        parts.startup += (used & PLACE_BIT(p)) != 0 ? self->places[p].startup : 0;
    }
    return parts;
}

/* A temporary is counted for all of its life at each place that uses it, which errs on the safe
 * side for one that crosses. */
memory_use bt_memory_use(const placement_problem *self, const uint8_t *mapping, size_t where) {
    double lasting = 0;
    double data = 0;
    for (size_t t = 0; t <= self->task_count; t++) {
        self->live[t] = 0;
    }
    for (size_t f = 0; f < self->flow_count; f++) {
        const flow *next = &self->flows[f];
        const berth_tensor *tensor = next->tensor;
        bool owned = next->owner != NO_GROUP && mapping[next->owner] == where;
        bool is_data = tensor->variable != NULL && tensor->variable->borrowed;
        if (!owned && (flow_users(next, mapping) & PLACE_BIT(where)) == 0) {
            continue;
        }
        if (is_data) {
            data += self->places[where].costs.is_host ? 0 : next->bytes;
        } else if (tensor->producer == NULL || self->layout->is_output[tensor->index]) {
            lasting += next->bytes;
        } else {
            self->live[next->first_task] += next->bytes;
            self->live[next->last_task + 1] -= next->bytes;
        }
    }
    double now = 0;
    double peak = 0;
    for (size_t t = 0; t < self->task_count; t++) {
        now += self->live[t];
        const task *next = &self->tasks[t];
        double scratch = mapping[next->group] == where ? next->answers[where].scratch_bytes : 0;
        peak = fmax(peak, now + scratch);
    }
    return (memory_use){lasting + peak, lasting, data};
}

double bt_overflow(const placement_problem *self, const uint8_t *mapping) {
    double overflow = 0;
    for (size_t p = 0; p < self->place_count; p++) {
        double capacity = self->places[p].capacity;
        if (self->traffic + self->most_scratch > capacity) {
            overflow += fmax(bt_memory_use(self, mapping, p).peak - capacity, 0);
        }
    }
    return overflow;
}
