/* Creates variables, places them on devices, and reads and writes their values. */
#include "core/device/variable.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "core/device/context.h"

berth_status bt_variable_create(berth_context *context, const char *name, tensor_type type,
                                berth_variable **variable) {
    *variable = NULL;
    berth_status status = bt_type_check(&type, &context->error);
    if (status != BERTH_OK) {
        bt_error_prefix(&context->error, "%s", name);
        return status;
    }
    berth_variable *made = calloc(1, sizeof *made);
    char *copy = bt_text_copy(name);
    if (made == NULL || copy == NULL) {
        free(made);
        free(copy);
        return FAIL_MEMORY(&context->error);
    }
    *made = (berth_variable){
        .context = bt_context_retain(context), .references = 1, .name = copy, .type = type};
    *variable = made;
    return BERTH_OK;
}

berth_status berth_variable_create(berth_context *context, const char *name,
                                   const berth_array *value, berth_variable **variable) {
    HOLD(context);
    REQUIRE(context, variable);
    *variable = NULL;
    REQUIRE(context, value);
    tensor_type type = {value->dtype, value->shape};
    TRY(bt_variable_create(context, name == NULL ? "variable" : name, type, variable));
    berth_status status = BERTH_OK;
    if (value->data != NULL) {
        status = berth_variable_write(*variable, value->data, (size_t)type_bytes(&type));
    }
    if (status != BERTH_OK) {
        berth_variable_destroy(*variable);
        *variable = NULL;
    }
    return status;
}

berth_status bt_variable_borrow(berth_context *context, const char *name, const berth_array *array,
                                berth_variable **variable) {
    TRY(bt_variable_create(context, name, (tensor_type){array->dtype, array->shape}, variable));
    (*variable)->host = (void *)array->data;
    (*variable)->borrowed = true;
    return BERTH_OK;
}

berth_variable *bt_variable_retain(berth_variable *variable) {
    variable->references++;
    return variable;
}

static void drop_host_copy(berth_variable *variable) {
    if (!variable->borrowed) {
        free(variable->host);
        variable->host = NULL;
    }
}

void berth_variable_destroy(berth_variable *variable) {
    HOLD(CONTEXT_OF(variable));
    if (variable == NULL || --variable->references > 0) {
        return;
    }
    for (size_t i = 0; i < variable->device_copies.count; i++) {
        bt_block_release(variable->device_copies.items[i].block);
    }
    drop_host_copy(variable);
    free(variable->device_copies.items);
    free(variable->name);
    bt_context_release(variable->context);
    free(variable);
}

const char *berth_variable_name(const berth_variable *variable) {
    return variable == NULL ? "" : variable->name;
}

berth_dtype berth_variable_dtype(const berth_variable *variable) {
    return variable == NULL ? BERTH_FLOAT32 : variable->type.dtype;
}

berth_shape berth_variable_shape(const berth_variable *variable) {
    return variable == NULL ? BERTH_SCALAR : variable->type.shape;
}

static device_copy *find_device_copy(const berth_variable *variable, const device *target) {
    for (size_t i = 0; i < variable->device_copies.count; i++) {
        if (variable->device_copies.items[i].place.device == target) {
            return &variable->device_copies.items[i];
        }
    }
    return NULL;
}

/* The host's own memory is the cheapest source, and a lost device is the last resort. */
static int source_rank(const device_copy *copy) {
    const device *owner = copy->place.device;
    return owner->lost.status != BERTH_OK ? 0 : 1 + owner->capabilities.host_memory;
}

static device_copy *current_device_copy(const berth_variable *variable) {
    device_copy *best = NULL;
    for (size_t i = 0; i < variable->device_copies.count; i++) {
        device_copy *next = &variable->device_copies.items[i];
        if (next->current && (best == NULL || source_rank(next) > source_rank(best))) {
            best = next;
        }
    }
    return best;
}

/* Places the variables that lack a device copy one after another in `block`. */
static berth_status fill_block(memory_block *block, berth_variable *const *variables,
                               size_t count) {
    int64_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        if (find_device_copy(variables[i], block->device) != NULL) {
            continue;
        }
        buffer_span span = {block->buffer, offset, type_bytes(&variables[i]->type)};
        device_copy added = {.place = {block->device, span}, .block = block};
        if (!LIST_PUSH(variables[i]->device_copies, added)) {
            return FAIL_MEMORY(&block->device->context->error);
        }
        block->references++;
        offset = round_up(offset + span.bytes, TENSOR_ALIGNMENT);
    }
    return BERTH_OK;
}

/* How many of the variables go in the next block, and its size. A data set gets a block to
 * itself, so that its memory is given back when it is destroyed. */
static size_t measure_block(const device *target, berth_variable *const *variables, size_t count,
                            int64_t *bytes) {
    bool separate =
        target->context->settings.switches.compiler.separate_buffers || variables[0]->borrowed;
    *bytes = type_bytes(&variables[0]->type);
    size_t taken = 1;
    for (; taken < count && !separate; taken++) {
        const berth_variable *next = variables[taken];
        if (find_device_copy(next, target) != NULL) {
            continue;
        }
        int64_t larger = round_up(*bytes, TENSOR_ALIGNMENT) + type_bytes(&next->type);
        if (next->borrowed || larger > target->capabilities.max_buffer_bytes) {
            break;
        }
        *bytes = larger;
    }
    return taken;
}

berth_status bt_variables_reserve(device *target, berth_variable *const *variables, size_t count) {
    for (size_t i = 0; i < count; i++) {
        berth_variable *first = variables[i];
        if (find_device_copy(first, target) != NULL) {
            continue;
        }
        if (first->borrowed && target->capabilities.host_memory) {
            buffer_span span = {first->host, 0, type_bytes(&first->type)};
            device_copy in_place = {.place = {target, span}, .current = true};
            if (!LIST_PUSH(first->device_copies, in_place)) {
                return FAIL_MEMORY(&target->context->error);
            }
            continue;
        }
        int64_t bytes = 0;
        size_t taken = measure_block(target, variables + i, count - i, &bytes);
        memory_block *block = NULL;
        TRY(bt_block_create(target, bytes, &block));
        berth_status status = fill_block(block, variables + i, taken);
        bt_block_release(block);
        TRY(status);
    }
    return BERTH_OK;
}

void bt_variable_drop_unwanted(berth_variable *variable) {
    size_t kept = 0;
    for (size_t i = 0; i < variable->device_copies.count; i++) {
        device_copy next = variable->device_copies.items[i];
        if (next.current || next.programs > 0) {
            variable->device_copies.items[kept++] = next;
        } else {
            bt_block_release(next.block);
        }
    }
    variable->device_copies.count = kept;
}

buffer_span bt_variable_bind(berth_variable *variable, const device *target) {
    device_copy *bound = find_device_copy(variable, target);
    bound->programs++;
    return bound->place.span;
}

void bt_variable_unbind(berth_variable *variable, const device *target) {
    find_device_copy(variable, target)->programs--;
    bt_variable_drop_unwanted(variable);
}

static berth_status move_value(berth_variable *variable, endpoint from, endpoint to) {
    berth_context *context = variable->context;
    transfer move = {.from = from, .to = to};
    TRY(bt_transfer_register(context, variable->name, &move));
    if (bt_transfer_needs_bounce(&move)) {
        move.bounce = malloc((size_t)from.span.bytes);
        if (move.bounce == NULL) {
            return FAIL_MEMORY(&context->error);
        }
    }
    berth_status status = bt_transfer_run(context, &move, 1);
    free(move.bounce);
    return status;
}

berth_status bt_variable_fetch(berth_variable *variable, device *target) {
    device_copy *wanted = find_device_copy(variable, target);
    if (wanted->current) {
        return BERTH_OK;
    }
    const device_copy *source = current_device_copy(variable);
    if (variable->host != NULL) {
        TRY(move_value(variable, host_endpoint(variable->host, type_bytes(&variable->type)),
                       wanted->place));
        drop_host_copy(variable);
    } else if (source != NULL) {
        TRY(move_value(variable, source->place, wanted->place));
    } else {
        TRY(bt_device_clear(target, wanted->place.span));
    }
    wanted->current = true;
    return BERTH_OK;
}

void bt_variable_changed_on(berth_variable *variable, const device *target) {
    drop_host_copy(variable);
    for (size_t i = 0; i < variable->device_copies.count; i++) {
        device_copy *copy = &variable->device_copies.items[i];
        copy->current = copy->place.device == target;
    }
    bt_variable_drop_unwanted(variable);
}

bool bt_variable_is_allocated_on(const berth_variable *variable, const device *target) {
    return find_device_copy(variable, target) != NULL;
}

bool bt_variable_is_current_on(const berth_variable *variable, const device *target) {
    const device_copy *found = find_device_copy(variable, target);
    return found != NULL && found->current;
}

bool bt_variable_is_away(const berth_variable *variable) {
    const device_copy *source = current_device_copy(variable);
    return variable->host == NULL && source != NULL &&
           !source->place.device->capabilities.host_memory;
}

void bt_variable_drop_copies(berth_variable *variable) {
    for (size_t i = 0; i < variable->device_copies.count; i++) {
        device_copy *copy = &variable->device_copies.items[i];
        copy->current &= copy->programs > 0;
    }
    bt_variable_drop_unwanted(variable);
}

bool bt_variable_is_zeros(const berth_variable *variable) {
    return variable->host == NULL && current_device_copy(variable) == NULL;
}

void bt_variable_clear(berth_variable *variable) {
    bt_variable_changed_on(variable, NULL);
}

void bt_variable_adopt(berth_variable *variable, void *data) {
    bt_variable_clear(variable);
    variable->host = data;
}

berth_status bt_variable_send(berth_variable *variable, const void *data, int64_t bytes,
                              upload_meter *meter, queue_mark *mark) {
    bt_variable_clear(variable);
    for (size_t i = 0; i < variable->device_copies.count; i++) {
        device_copy *target = &variable->device_copies.items[i];
        transfer move = {host_endpoint(data, bytes), target->place};
        move.to.span.bytes = bytes;
        TRY(bt_transfer_register(variable->context, variable->name, &move));
        TRY(bt_transfer_queue(variable->context, &move, meter, mark));
        target->current = true;
    }
    return BERTH_OK;
}

berth_status bt_variables_read(berth_variable *const *variables, size_t count, void *data) {
    berth_context *context = variables[0]->context;
    transfer moves[MAX_READ_TOGETHER];
    size_t move_count = 0;
    char *place = data;
    for (size_t i = 0; i < count; i++) {
        const berth_variable *variable = variables[i];
        const device_copy *source = current_device_copy(variable);
        int64_t bytes = type_bytes(&variable->type);
        if (variable->host != NULL) {
            memcpy(place, variable->host, (size_t)bytes);
        } else if (source == NULL) {
            memset(place, 0, (size_t)bytes);
        } else {
            moves[move_count] =
                (transfer){.from = source->place, .to = host_endpoint(place, bytes)};
            TRY(bt_transfer_register(context, variable->name, &moves[move_count++]));
        }
        place += bytes;
    }
    return bt_transfer_run(context, moves, move_count);
}

static berth_status check_access(const berth_variable *variable, const void *data, size_t bytes) {
    if (variable == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    bt_error *error = &variable->context->error;
    const tensor_type *type = &variable->type;
    if (data == NULL) {
        return FAIL_ARGUMENT(error, "the data for %s is NULL", variable->name);
    }
    if (bytes != (size_t)type_bytes(type)) {
        return FAIL_ARGUMENT(error, "%s is %s %s, which takes %" PRId64 " bytes, not %zu",
                             variable->name, bt_shape_text(&type->shape).text,
                             berth_dtype_name(type->dtype), type_bytes(type), bytes);
    }
    return BERTH_OK;
}

berth_status berth_variable_read(berth_variable *variable, void *data, size_t bytes) {
    HOLD(CONTEXT_OF(variable));
    TRY(check_access(variable, data, bytes));
    return bt_variables_read(&variable, 1, data);
}

berth_status bt_variable_copy_out(berth_variable *variable, void **data, size_t *bytes) {
    *bytes = (size_t)type_bytes(&variable->type);
    *data = malloc(*bytes);
    berth_status status = *data == NULL ? FAIL_MEMORY(&variable->context->error)
                                        : berth_variable_read(variable, *data, *bytes);
    if (status != BERTH_OK) {
        free(*data);
        *data = NULL;
    }
    return status;
}

berth_status berth_variable_write(berth_variable *variable, const void *data, size_t bytes) {
    HOLD(CONTEXT_OF(variable));
    TRY(check_access(variable, data, bytes));
    variable->writes++;
    device_copy *target = current_device_copy(variable);
    if (target == NULL && variable->device_copies.count == 1) {
        target = &variable->device_copies.items[0];
    }
    if (target != NULL && target->place.device->lost.status == BERTH_OK) {
        TRY(move_value(variable, host_endpoint(data, (int64_t)bytes), target->place));
        bt_variable_changed_on(variable, target->place.device);
        return BERTH_OK;
    }
    TRY(berth_context_check_memory(variable->context, variable->name, bytes));
    void *copy = malloc(bytes);
    if (copy == NULL) {
        return FAIL_MEMORY(&variable->context->error);
    }
    bt_variable_adopt(variable, memcpy(copy, data, bytes));
    return BERTH_OK;
}
