/* Packs a plan's temporaries into arenas, so that tensors which are never alive together share
 * memory. Each goes, largest first, at the lowest offset that is free for all of its life. */
#include <stdlib.h>

#include "base/numbers.h"
#include "core/compiler/occupancy.h"
#include "core/compiler/plan.h"
#include "core/device/variable.h"

/* Memory that two tensors share orders the ops that use them, and so can keep those from sharing a
 * dispatch. Up to this size, which covers losses and a layer's statistics, that is not worth it. */
enum { UNSHARED_BYTES = 16 << 10 };

static int by_falling_size(const void *left, const void *right) {
    const slot *a = *(slot *const *)left;
    const slot *b = *(slot *const *)right;
    if (a->bytes != b->bytes) {
        return a->bytes > b->bytes ? -1 : 1;
    }
    return (a->first_action > b->first_action) - (a->first_action < b->first_action);
}

/* `taken` has an item for each arena that there could be. */
static berth_status place_slot(plan *self, occupancy *taken, slot *next) {
    berth_context *context = self->graph->context;
    bool is_alone = context->settings.switches.compiler.separate_buffers;
    lifetime life = {next->first_action, next->last_action};
    int64_t bytes = round_up(next->bytes, TENSOR_ALIGNMENT);
    size_t index = is_alone ? self->arenas.count : 0;
    for (; index < self->arenas.count; index++) {
        next->offset = bt_occupancy_first_fit(&taken[index], life, bytes);
        if (self->arenas.items[index].device == next->device &&
            next->offset + next->bytes <= next->device->capabilities.max_buffer_bytes) {
            break;
        }
    }
    if (index == self->arenas.count) {
        next->offset = 0;
        taken[index].actions = self->actions.count + 1;
        if (!LIST_PUSH(self->arenas, ((arena){next->device, 0}))) {
            return FAIL_MEMORY(&context->error);
        }
    }
    next->arena = index;
    arena *chosen = &self->arenas.items[index];
    chosen->bytes = max_of(chosen->bytes, next->offset + next->bytes);
    return is_alone || bt_occupancy_take(&taken[index], life, next->offset, bytes)
               ? BERTH_OK
               : FAIL_MEMORY(&context->error);
}

static berth_status place_slots(plan *self, slot *const *slots, size_t count) {
    occupancy *taken = calloc(count + 1, sizeof *taken);
    if (taken == NULL) {
        return FAIL_MEMORY(&self->graph->context->error);
    }
    berth_status status = BERTH_OK;
    for (size_t i = 0; i < count && status == BERTH_OK; i++) {
        status = place_slot(self, taken, slots[i]);
    }
    for (size_t i = 0; i < self->arenas.count; i++) {
        bt_occupancy_free(&taken[i]);
    }
    free(taken);
    return status;
}

berth_status bt_plan_memory(plan *self) {
    slot **waiting = bt_region_alloc(&self->memory, self->slots.count, sizeof(slot *));
    if (waiting == NULL) {
        return FAIL_MEMORY(&self->graph->context->error);
    }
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
    TRY(place_slots(self, waiting, count));
    for (size_t i = 0; i < self->arenas.count; i++) {
        self->memory_bytes += self->arenas.items[i].bytes;
    }
    return BERTH_OK;
}
