/* Adds up what plans would allocate, and compares that with what there is. */
#include "core/compiler/budget.h"

#include "base/numbers.h"
#include "core/device/capacity.h"
#include "core/device/variable.h"

/* Programs never run at once, so the nth arena that each has on a device can be the same one. */
static bool merge_arenas(arena_list *merged, const plan *layout, device *place) {
    size_t next = 0;
    for (size_t i = 0; i < layout->arenas.count; i++) {
        if (layout->arenas.items[i].device != place) {
            continue;
        }
        while (next < merged->count && merged->items[next].device != place) {
            next++;
        }
        if (next == merged->count && !LIST_PUSH(*merged, ((arena){place, 0}))) {
            return false;
        }
        merged->items[next].bytes =
            max_of(merged->items[next].bytes, layout->arenas.items[i].bytes);
        next++;
    }
    return true;
}

/* What the device's present workspaces cannot serve. */
static int64_t new_workspace_bytes(const arena_list *wanted, device *place) {
    for (memory_block *block = place->workspaces; block != NULL; block = block->next_workspace) {
        block->is_counted = false;
    }
    int64_t bytes = 0;
    for (size_t i = 0; i < wanted->count; i++) {
        const arena *next = &wanted->items[i];
        memory_block *best = bt_block_find_workspace(place, next->bytes);
        if (next->device == place && best != NULL) {
            best->is_counted = true;
        } else if (next->device == place) {
            bytes += next->bytes;
        }
    }
    return bytes;
}

static berth_variable *variable_in(const slot *next) {
    return next->persistent ? next->tensor->variable : NULL;
}

static bool is_data(const slot *next) {
    return variable_in(next) != NULL && variable_in(next)->borrowed;
}

static bool takes_memory(const slot *next, const device *place) {
    return next->device == place && !(is_data(next) && place->capabilities.host_memory);
}

/* A variable that several plans use counts once, and not at all if it is there already. */
static void add_lasting(const plan *const *plans, size_t count, const device *place,
                        shortfall *sum) {
    for (size_t p = 0; p < count; p++) {
        for (size_t i = 0; i < plans[p]->slots.count; i++) {
            berth_variable *variable = variable_in(plans[p]->slots.items[i]);
            if (variable != NULL) {
                variable->is_counted = bt_variable_is_allocated_on(variable, place);
            }
        }
    }
    for (size_t p = 0; p < count; p++) {
        for (size_t i = 0; i < plans[p]->slots.count; i++) {
            const slot *next = plans[p]->slots.items[i];
            berth_variable *variable = variable_in(next);
            if (!next->persistent || !takes_memory(next, place) ||
                (variable != NULL && variable->is_counted)) {
                continue;
            }
            int64_t bytes = round_up(next->bytes, TENSOR_ALIGNMENT);
            sum->needed += bytes;
            sum->data_bytes += is_data(next) ? bytes : 0;
            if (variable != NULL) {
                sum->lasting += variable->streamed ? 0 : bytes;
                variable->is_counted = true;
            }
        }
    }
}

static bool find_oversized(const plan *layout, const device *place, shortfall *lack) {
    int64_t most = place->capabilities.max_buffer_bytes;
    for (size_t i = 0; i < layout->slots.count; i++) {
        const slot *next = layout->slots.items[i];
        if (takes_memory(next, place) && next->bytes > most) {
            bool lasts = variable_in(next) != NULL && !variable_in(next)->streamed;
            *lack = (shortfall){place, next->bytes, most, lasts ? next->bytes : 0,
                                is_data(next) ? next->bytes : 0};
            bt_text_append(lack->figures.text, sizeof lack->figures.text,
                           "%s for %.80s, and the largest buffer on %s is %s",
                           bt_bytes_text((uint64_t)next->bytes).text,
                           next->tensor != NULL ? next->tensor->name : "a kernel's scratch memory",
                           place->info.id, bt_bytes_text((uint64_t)most).text);
            return true;
        }
    }
    return false;
}

static bool find_shortfall(const plan *const *plans, size_t count, const arena_list *workspaces,
                           device *place, shortfall *lack) {
    shortfall sum = {place, new_workspace_bytes(workspaces, place)};
    add_lasting(plans, count, place, &sum);
    capacity budget = bt_device_capacity(place, sum.needed > UNASKED_BYTES);
    sum.available = max_of(budget.bytes - place->held_bytes, 0);
    if (sum.needed <= sum.available) {
        bool found = false;
        for (size_t p = 0; p < count && !found; p++) {
            found = find_oversized(plans[p], place, lack);
        }
        return found;
    }
    *lack = sum;
    bt_text_append(lack->figures.text, sizeof lack->figures.text,
                   "%s on %s, where %s is available (%d%% of %s %s%s)",
                   bt_bytes_text((uint64_t)sum.needed).text, place->info.id,
                   bt_bytes_text((uint64_t)sum.available).text, USABLE_PERCENT, budget.source,
                   bt_bytes_text((uint64_t)budget.whole).text,
                   sum.available < budget.whole / 100 * USABLE_PERCENT ? ", less what is in use"
                                                                       : "");
    return true;
}

/* Each device may be within the limit, and yet not all of them together. */
static bool exceeds_limit(const plan *const *plans, size_t count, const arena_list *workspaces,
                          shortfall *lack) {
    const berth_context *context = plans[0]->graph->context;
    shortfall sum = {default_device(plans[0])};
    for (size_t i = 0; i < context->devices.count; i++) {
        sum.needed += new_workspace_bytes(workspaces, context->devices.items[i]);
        add_lasting(plans, count, context->devices.items[i], &sum);
    }
    sum.available = bt_context_spare_bytes(context);
    if (sum.needed <= sum.available) {
        return false;
    }
    *lack = sum;
    bt_text_append(lack->figures.text, sizeof lack->figures.text,
                   "%s over its devices, where %s is available under the memory limit",
                   bt_bytes_text((uint64_t)sum.needed).text,
                   bt_bytes_text((uint64_t)sum.available).text);
    return true;
}

berth_status bt_check_budget(const plan *const *plans, size_t count, arena_list *workspaces,
                             shortfall *lack) {
    berth_context *context = plans[0]->graph->context;
    bool lacks = false;
    workspaces->count = 0;
    for (size_t i = 0; i < context->devices.count && !lacks; i++) {
        device *place = context->devices.items[i];
        for (size_t p = 0; p < count; p++) {
            if (!merge_arenas(workspaces, plans[p], place)) {
                return FAIL_MEMORY(&context->error);
            }
        }
        lacks = find_shortfall(plans, count, workspaces, place, lack);
    }
    if (lacks ||
        (context->options.memory_limit > 0 && exceeds_limit(plans, count, workspaces, lack))) {
        return FAIL(&context->error, BERTH_ERROR_MEMORY, "%s needs %s", plans[0]->graph->name,
                    lack->figures.text);
    }
    return BERTH_OK;
}

void bt_explain_refusal(const plan *const *plans, size_t count, const arena_list *workspaces,
                        shortfall *lack) {
    const berth_context *context = plans[0]->graph->context;
    for (size_t i = 0; i < context->devices.count; i++) {
        device *place = context->devices.items[i];
        if (place->refused_bytes > 0 && !place->capabilities.host_memory) {
            *lack = (shortfall){place, new_workspace_bytes(workspaces, place)};
            add_lasting(plans, count, place, lack);
            lack->available = lack->lasting + (lack->needed - lack->lasting) / 2;
            bt_text_append(lack->figures.text, sizeof lack->figures.text,
                           "%s on %s, whose driver had no memory for a buffer of %s",
                           bt_bytes_text((uint64_t)lack->needed).text, place->info.id,
                           bt_bytes_text((uint64_t)place->refused_bytes).text);
        }
    }
}
