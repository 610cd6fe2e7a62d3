/* A segment tree over the actions, whose nodes list the bytes that are taken.
 *
 * In a training step nearly all activations are alive together, so listing the tensors that overlap
 * each one would take quadratic time. Here extents that touch are merged, and a lifetime's
 * neighbours are a few short lists, two for each level of the tree. */
#include "core/compiler/occupancy.h"

#include <limits.h>
#include <stdlib.h>

#include "base/numbers.h"

/* A link is one more than a place in `extents`, and 0 ends a list. Lists are in order of offset. */
typedef size_t extent_link;

typedef struct extent {
    int64_t begin;
    int64_t end;
    extent_link next;
} extent;

/* A run of actions. Its first half follows it in the array, and its second follows all of that. */
typedef struct period {
    extent_link throughout; /* Taken for all of it, and not for all of its parent. */
    extent_link sometime;   /* That of itself and of every period within it. */
} period;

/* A lifetime meets at most four periods of a level, unless they lie within one that it covers. */
enum { MAX_MET = 4 * sizeof(size_t) * CHAR_BIT };

typedef struct {
    size_t count;
    struct {
        period *period;
        bool is_covered;
    } items[MAX_MET];
} met_periods;

static void find_periods(period *node, lifetime span, lifetime life, met_periods *met) {
    if (life.last < span.first || life.first > span.last) {
        return;
    }
    bool is_covered = life.first <= span.first && span.last <= life.last;
    met->items[met->count].period = node;
    met->items[met->count++].is_covered = is_covered;
    if (!is_covered) {
        size_t half = (span.last - span.first) / 2 + 1;
        find_periods(node + 1, (lifetime){span.first, span.first + half - 1}, life, met);
        find_periods(node + 2 * half, (lifetime){span.first + half, span.last}, life, met);
    }
}

static void list_periods(const occupancy *self, lifetime life, met_periods *met) {
    met->count = 0;
    if (self->periods != NULL) {
        find_periods(self->periods, (lifetime){0, self->actions - 1}, life, met);
    }
}

static extent *extent_at(const occupancy *self, extent_link link) {
    return &self->extents.items[link - 1];
}

/* Moves `offset` past all that is in its way in one list, and drops what lies below it. */
static int64_t pass_list(occupancy *self, extent_link *list, int64_t offset, int64_t bytes) {
    for (; *list != 0 && extent_at(self, *list)->begin < offset + bytes; self->steps++) {
        offset = max_of(offset, extent_at(self, *list)->end);
        *list = extent_at(self, *list)->next;
    }
    return offset;
}

int64_t bt_occupancy_first_fit(occupancy *self, lifetime life, int64_t bytes) {
    met_periods met;
    list_periods(self, life, &met);
    extent_link lists[MAX_MET];
    for (size_t i = 0; i < met.count; i++) {
        const period *next = met.items[i].period;
        lists[i] = met.items[i].is_covered ? next->sometime : next->throughout;
    }
    int64_t offset = 0;
    for (int64_t tried = -1; tried != offset;) {
        tried = offset;
        for (size_t i = 0; i < met.count; i++) {
            offset = pass_list(self, &lists[i], offset, bytes);
        }
    }
    return offset;
}

/* Adds an extent to a list, merged with all that it touches. */
static bool add_extent(occupancy *self, extent_link *list, extent added) {
    extent_link before = 0;
    added.next = *list;
    for (; added.next != 0 && extent_at(self, added.next)->end < added.begin; self->steps++) {
        before = added.next;
        added.next = extent_at(self, before)->next;
    }
    extent_link reused = added.next;
    while (added.next != 0 && extent_at(self, added.next)->begin <= added.end) {
        const extent *met = extent_at(self, added.next);
        added = (extent){min_of(added.begin, met->begin), max_of(added.end, met->end), met->next};
    }
    if (reused != added.next) {
        *extent_at(self, reused) = added;
        return true;
    }
    if (!LIST_PUSH(self->extents, added)) {
        return false;
    }
    *(before == 0 ? list : &extent_at(self, before)->next) = self->extents.count;
    return true;
}

bool bt_occupancy_take(occupancy *self, lifetime life, int64_t offset, int64_t bytes) {
    if (self->periods == NULL) {
        self->periods = calloc(2 * self->actions, sizeof *self->periods);
    }
    met_periods met;
    list_periods(self, life, &met);
    const extent taken = {offset, offset + bytes};
    bool recorded = self->periods != NULL;
    for (size_t i = 0; i < met.count && recorded; i++) {
        period *next = met.items[i].period;
        recorded = add_extent(self, &next->sometime, taken) &&
                   (!met.items[i].is_covered || add_extent(self, &next->throughout, taken));
    }
    return recorded;
}

void bt_occupancy_free(occupancy *self) {
    free(self->periods);
    free(self->extents.items);
}
