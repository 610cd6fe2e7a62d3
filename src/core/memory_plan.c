/* Packs a plan's temporaries into arenas, so that tensors which are never alive together share
 * memory. Each goes, largest first, at the lowest offset that is free for all of its life. */
#include <stdlib.h>

#include "base/numbers.h"
#include "core/plan.h"
#include "core/variable.h"

/* Memory that two tensors share orders the ops that use them, and so can keep those from sharing a
 * dispatch. Up to this size, which covers losses and a layer's statistics, that is not worth it. */
enum { UNSHARED_BYTES = 16 << 10 };

/* The slots that have a place, in order of offset. */
typedef struct {
    slot **items;
    size_t count;
} placed_slots;

static int by_falling_size(const void *left, const void *right) {
    const slot *a = *(slot *const *)left;
    const slot *b = *(slot *const *)right;
    if (a->bytes != b->bytes) {
        return a->bytes > b->bytes ? -1 : 1;
    }
    return (a->first_action > b->first_action) - (a->first_action < b->first_action);
}

static int64_t lowest_free_offset(const placed_slots *placed, const slot *next,
                                  size_t arena_index) {
    int64_t offset = 0;
    for (size_t i = 0; i < placed->count; i++) {
        const slot *other = placed->items[i];
        if (other->arena != arena_index || other->last_action < next->first_action ||
            other->first_action > next->last_action) {
            continue;
        }
        if (offset + next->bytes <= other->offset) {
            break;
        }
        offset = max_of(offset, round_up(other->offset + other->bytes, TENSOR_ALIGNMENT));
    }
    return offset;
}

static berth_status place_slot(plan *self, placed_slots *placed, slot *next) {
    berth_context *context = self->graph->context;
    size_t index = context->settings.switches.separate_buffers ? self->arenas.count : 0;
    for (; index < self->arenas.count; index++) {
        next->offset = lowest_free_offset(placed, next, index);
        if (self->arenas.items[index].device == next->device &&
            next->offset + next->bytes <= next->device->capabilities.max_buffer_bytes) {
            break;
        }
    }
    if (index == self->arenas.count) {
        next->offset = 0;
        if (!LIST_PUSH(self->arenas, ((arena){next->device, 0}))) {
            return FAIL_MEMORY(&context->error);
        }
    }
    next->arena = index;
    arena *home = &self->arenas.items[index];
    home->bytes = max_of(home->bytes, next->offset + next->bytes);

    size_t position = placed->count++;
    for (; position > 0 && placed->items[position - 1]->offset > next->offset; position--) {
        placed->items[position] = placed->items[position - 1];
    }
    placed->items[position] = next;
    return BERTH_OK;
}

berth_status bt_plan_memory(plan *self) {
    slot **waiting = bt_region_alloc(&self->memory, self->slots.count, sizeof(slot *));
    placed_slots placed = {bt_region_alloc(&self->memory, self->slots.count, sizeof(slot *)), 0};
    if (waiting == NULL || placed.items == NULL) {
        return FAIL_MEMORY(&self->graph->context->error);
    }
    self->arenas.count = 0;
    self->memory_bytes = 0;
    size_t count = 0;
    for (size_t i = 0; i < self->slots.count; i++) {
        slot *next = self->slots.items[i];
        if (!next->persistent) {
            if (next->device->capabilities.shares_dispatches && next->bytes <= UNSHARED_BYTES) {
                next->first_action = 0;
                next->last_action = self->actions.count;
            }
            waiting[count++] = next;
        } else if (next->tensor->variable == NULL || !next->tensor->variable->borrowed) {
            self->memory_bytes += round_up(next->bytes, TENSOR_ALIGNMENT);
        }
    }
    qsort(waiting, count, sizeof(slot *), by_falling_size);
    for (size_t i = 0; i < count; i++) {
        TRY(place_slot(self, &placed, waiting[i]));
    }
    for (size_t i = 0; i < self->arenas.count; i++) {
        self->memory_bytes += self->arenas.items[i].bytes;
    }
    return BERTH_OK;
}
