/* Saves and restores the variables of a plan. */
#include "core/runtime/snapshot.h"

#include <stdlib.h>

berth_status bt_snapshot_add(variable_snapshot *self, berth_variable *variable) {
    uint64_t hash = hash_address(HASH_START, variable);
    for (hash_search search = bt_table_search(&self->by_variable, hash); bt_table_next(&search);) {
        if (self->items[*search.place].variable == variable) {
            return BERTH_OK;
        }
    }
    saved_value saved = {variable, NULL, variable->writes};
    berth_status status = BERTH_OK;
    if (!variable->borrowed && !variable->streamed && !bt_variable_is_zeros(variable)) {
        TRY(berth_context_check_memory(variable->context, variable->name,
                                       (uint64_t)type_bytes(&variable->type)));
        saved.value = malloc((size_t)type_bytes(&variable->type));
        status = saved.value == NULL ? FAIL_MEMORY(&variable->context->error)
                                     : bt_variables_read(&variable, 1, saved.value);
    }
    if (status == BERTH_OK && !LIST_PUSH(*self, saved)) {
        status = FAIL_MEMORY(&variable->context->error);
    }
    if (status != BERTH_OK) {
        free(saved.value);
        return status;
    }
    bt_variable_retain(variable);
    return bt_table_add(&self->by_variable, hash, self->count - 1)
               ? BERTH_OK
               : FAIL_MEMORY(&variable->context->error);
}

berth_status bt_snapshot_take(variable_snapshot *self, const plan *layout) {
    for (size_t i = 0; i < layout->tensor_count; i++) {
        const berth_tensor *tensor = layout->graph->tensors.items[i];
        if (tensor->variable != NULL) {
            TRY(bt_snapshot_add(self, tensor->variable));
        }
    }
    return BERTH_OK;
}

bool bt_snapshot_is_finite(const variable_snapshot *self) {
    bool finite = true;
    for (size_t i = 0; i < self->count; i++) {
        finite &= bt_values_are_finite(&self->items[i].variable->type, self->items[i].value);
    }
    return finite;
}

bool bt_snapshot_misses_writes(const variable_snapshot *self, const berth_variable *excepted) {
    bool misses = false;
    for (size_t i = 0; i < self->count; i++) {
        const saved_value *saved = &self->items[i];
        misses |= saved->variable != excepted && saved->variable->writes != saved->writes;
    }
    return misses;
}

void bt_snapshot_discard(variable_snapshot *self) {
    for (size_t i = 0; i < self->count; i++) {
        free(self->items[i].value);
        berth_variable_destroy(self->items[i].variable);
    }
    free(self->items);
    bt_table_free(&self->by_variable);
    *self = (variable_snapshot){0};
}

berth_status bt_snapshot_apply(const variable_snapshot *self) {
    for (size_t i = 0; i < self->count; i++) {
        const saved_value *saved = &self->items[i];
        bt_variable_clear(saved->variable);
        size_t bytes = (size_t)type_bytes(&saved->variable->type);
        TRY(saved->value != NULL ? berth_variable_write(saved->variable, saved->value, bytes)
                                 : BERTH_OK);
        saved->variable->writes = saved->writes;
    }
    return BERTH_OK;
}

void bt_snapshot_restore(variable_snapshot *self) {
    for (size_t i = 0; i < self->count; i++) {
        saved_value *saved = &self->items[i];
        if (saved->variable->borrowed) {
            bt_variable_drop_copies(saved->variable);
        } else {
            bt_variable_adopt(saved->variable, saved->value);
            saved->value = NULL;
        }
    }
    bt_snapshot_discard(self);
}
