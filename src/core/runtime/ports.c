/* Writes a program's inputs and reads its outputs, and brings what a run reads to its devices. */
#include <inttypes.h>
#include <string.h>

#include "core/graph/descriptor.h"
#include "core/runtime/program.h"

berth_status bt_program_prepare(berth_program *program) {
    for (size_t i = 0; i < program->plan.slots.count; i++) {
        const slot *next = program->plan.slots.items[i];
        if (!next->read) {
            continue;
        }
        const berth_tensor *tensor = next->tensor;
        if (tensor->variable == NULL && !program->ports[tensor->index].has_value) {
            return FAIL_ARGUMENT(&program->context->error,
                                 "the input %s has no value; write it before running",
                                 tensor->name);
        }
        TRY(bt_variable_fetch(program_variable(program, tensor), next->device));
    }
    return BERTH_OK;
}

berth_status bt_program_begin_run(berth_program *program) {
    TRY(bt_program_prepare(program));
    for (size_t i = 0; i < program->plan.slots.count; i++) {
        const slot *next = program->plan.slots.items[i];
        if (next->persistent && next->written) {
            bt_variable_changed_on(program_variable(program, next->tensor), next->device);
            program->ports[next->tensor->index].has_value = true;
        }
    }
    return BERTH_OK;
}

/* Finds the plan's own tensor for the storage of one of the application's, which is NULL if
 * rewriting has done away with it. */
static berth_status find_storage(const berth_program *program, const berth_tensor *tensor,
                                 const berth_tensor **found) {
    if (program == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    const plan *layout = &program->plan;
    const graph_origin own = {layout->graph, layout->graph->tensors.items, layout->tensor_count};
    const graph_origin *origin =
        tensor != NULL && tensor->graph == own.graph ? &own : &layout->graph->origin;
    if (tensor == NULL || tensor->graph != origin->graph || tensor->index >= origin->tensor_count) {
        return FAIL_ARGUMENT(&program->context->error,
                             "the tensor is NULL, or was not in the graph when it was compiled");
    }
    *found = origin->tensors[tensor->storage->index];
    *found = *found != NULL ? (*found)->storage : NULL;
    return BERTH_OK;
}

/* A kernel cannot report a bad index, so those that come straight from the host are checked. */
static berth_status check_indices(const berth_program *program, const berth_tensor *input,
                                  const char *data) {
    for (size_t a = 0; a < program->plan.order.count; a++) {
        /* An op with indices never follows another, so it is the first part of any fused one. */
        const graph_node *node = program->plan.order.items[a].parts[0];
        const op_descriptor *descriptor = bt_op_descriptor(node->op.kind);
        if (descriptor->index_limit == NULL || node->inputs[1]->storage != input) {
            continue;
        }
        int64_t limit = descriptor->index_limit(&node->op);
        int64_t count = type_count(&input->type);
        for (int64_t i = 0; i < count; i++) {
            int32_t value = 0;
            memcpy(&value, data + i * (int64_t)sizeof value, sizeof value);
            if (value < 0 || value >= limit) {
                return FAIL(&program->context->error, BERTH_ERROR_DATA,
                            "%s[%" PRId64 "] is %d, but %s needs a value from 0 to %" PRId64,
                            input->name, i, value, node->name, limit - 1);
            }
        }
    }
    return BERTH_OK;
}

berth_status berth_program_write(berth_program *program, const berth_tensor *input,
                                 const void *data, size_t bytes) {
    HOLD(CONTEXT_OF(program));
    const berth_tensor *storage = NULL;
    TRY(find_storage(program, input, &storage));
    if (input->producer != NULL || input->variable != NULL) {
        return FAIL_ARGUMENT(&program->context->error, "%s is not an input", input->name);
    }
    if (storage == NULL) {
        return BERTH_OK; /* No op reads it. */
    }
    if (data != NULL && bytes == (size_t)type_bytes(&input->type)) {
        TRY(check_indices(program, storage, data));
    }
    port *target = &program->ports[storage->index];
    TRY(berth_variable_write(target->variable, data, bytes));
    target->has_value = true;
    return BERTH_OK;
}

berth_status berth_program_read(berth_program *program, const berth_tensor *output, void *data,
                                size_t bytes) {
    HOLD(CONTEXT_OF(program));
    const berth_tensor *storage = NULL;
    TRY(find_storage(program, output, &storage));
    if (storage == NULL || !program->plan.is_output[storage->index]) {
        return FAIL_ARGUMENT(&program->context->error,
                             "%s is not an output; list it when the program is created",
                             output->name);
    }
    if (storage->variable == NULL && !program->ports[storage->index].has_value) {
        return FAIL_ARGUMENT(&program->context->error, "%s has no value until the program has run",
                             output->name);
    }
    return berth_variable_read(program_variable(program, storage), data, bytes);
}
