/* Divides a batch into shares, and joins what they make. */
#include "model/layers/replicas.h"

#include <string.h>

#include "core/ops/state/exchange.h"
#include "model/layers/graph_parts.h"

typedef struct late_blend {
    berth_tensor *variable;
    berth_tensor *terms[MAX_REPLICAS];
    bool is_mean; /* If not, the first term is added to `sum`. */
    running_sum sum;
    double keep;
    graph_layer *layer;
    struct late_blend *next;
} late_blend;

replica_set bt_replicas_divide(berth_graph *graph, const device_group *sharers, int64_t samples,
                               int64_t least) {
    replica_set self = {graph, .samples = samples};
    if (!device_group_shares(sharers)) {
        self.shares[self.count++] = (batch_share){.count = samples, .weight = 1};
        return self;
    }
    self.ranks = sharers->ranks;
    size_t rank = self.ranks != NULL ? (size_t)self.ranks->rank : 0;
    division among_ranks = {sharers->rank_shares,
                            self.ranks != NULL ? (size_t)self.ranks->count : 1, samples, least};
    division own = {sharers->shares, sharers->count, samples_of(among_ranks, rank), least};
    int64_t first = bt_samples_before(among_ranks, rank);
    for (size_t replica = 0; replica < sharers->count; replica++) {
        int64_t count = samples_of(own, replica);
        if (count > 0) {
            self.shares[self.count++] =
                (batch_share){replica, first, count, (double)count / (double)samples};
        }
        first += count;
    }
    if (self.count == 0) {
        self.shares[self.count++] = (batch_share){.count = 1};
    }
    self.is_shared = true;
    return self;
}

void bt_replicas_enter(replica_set *self, size_t share) {
    self->entered = &self->shares[share];
    self->graph->scope.replica = self->entered->replica;
    self->graph->samples_before = self->entered->samples_before;
}

berth_tensor *bt_replicas_take(const replica_set *self, berth_tensor *rows, berth_dtype dtype,
                               double scale) {
    const batch_share *own = self->entered;
    double *numbers = bt_graph_room(self->graph, (size_t)own->count, sizeof *numbers);
    for (int64_t i = 0; numbers != NULL && i < own->count; i++) {
        numbers[i] = (double)(own->first + i);
    }
    berth_tensor *places =
        bt_constant(self->graph, "share", BERTH_INT32, BERTH_SHAPE(own->count), numbers);
    return berth_op_gather(self->graph, rows, places, dtype, scale);
}

static berth_tensor *add_own_terms(replica_set *self, berth_tensor *const *terms, bool is_mean) {
    berth_tensor *sum = NULL;
    self->graph->scope.replica = 0;
    for (size_t i = 0; i < self->count; i++) {
        double weight = self->shares[i].weight;
        sum = add_term(self->graph, sum,
                       scale_term(self->graph, terms[i], is_mean || weight == 0 ? weight : 1));
    }
    return sum;
}

static void add_other_ranks(const replica_set *self, berth_tensor **sums, size_t count) {
    if (self->ranks != NULL) {
        bt_op_exchange_all(self->graph, BERTH_COLLECTIVE_SUM_TO_ALL, self->ranks->rank == 0, sums,
                           count);
    }
}

berth_tensor *bt_replicas_sum(replica_set *self, berth_tensor *const *terms) {
    berth_tensor *sum = add_own_terms(self, terms, false);
    add_other_ranks(self, &sum, 1);
    return sum;
}

berth_tensor *bt_replicas_mean(replica_set *self, berth_tensor *const *terms) {
    berth_tensor *sum = add_own_terms(self, terms, true);
    add_other_ranks(self, &sum, 1);
    return sum;
}

static void put_off(replica_set *self, late_blend blend) {
    late_blend *kept = bt_graph_room(self->graph, 1, sizeof *kept);
    if (kept != NULL) {
        *kept = blend;
        kept->layer = self->graph->scope.layer;
        *(self->last_blend != NULL ? &self->last_blend->next : &self->first_blend) = kept;
        self->last_blend = kept;
    }
}

void bt_replicas_blend(replica_set *self, berth_tensor *variable, berth_tensor *const *terms,
                       double keep) {
    if (!self->is_shared) {
        berth_op_blend(self->graph, variable, terms[0], keep, 1 - keep);
        return;
    }
    late_blend blend = {variable, .is_mean = true, .keep = keep};
    memcpy(blend.terms, terms, self->count * sizeof(berth_tensor *));
    put_off(self, blend);
}

void bt_replicas_tally(replica_set *self, running_sum sum, berth_tensor *term) {
    if (self->entered->replica > 0) {
        put_off(self, (late_blend){.terms = {term}, .sum = sum});
    } else if (self->entered->weight > 0) {
        bt_sum_add(self->graph, sum, term);
    }
}

void bt_replicas_close(replica_set *self) {
    berth_graph *graph = self->graph;
    graph->scope.replica = 0;
    graph->scope.closes = self->is_shared;
    size_t count = 0;
    for (const late_blend *next = self->first_blend; next != NULL; next = next->next) {
        count += next->is_mean;
    }
    berth_tensor **means = tensor_list(graph, count);
    if (means == NULL) {
        return;
    }
    count = 0;
    for (const late_blend *next = self->first_blend; next != NULL; next = next->next) {
        graph->scope.layer = next->layer;
        if (next->is_mean) {
            means[count++] = add_own_terms(self, next->terms, true);
        } else {
            bt_sum_add(graph, next->sum, next->terms[0]);
        }
    }
    add_other_ranks(self, means, count);
    for (const late_blend *next = self->first_blend; next != NULL; next = next->next) {
        graph->scope.layer = next->layer;
        if (next->is_mean) {
            berth_op_blend(graph, next->variable, *means++, next->keep, 1 - next->keep);
        }
    }
}
