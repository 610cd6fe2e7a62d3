/* Loads a plan as a program: allocates its memory, records its segments, registers its rows. */
#include "core/runtime/program.h"

#include <stdlib.h>

#include "core/runtime/staging.h"

static void *allocate(berth_program *self, size_t count, size_t item_size) {
    return bt_region_alloc(&self->plan.memory, count, item_size);
}

static berth_status create_ports(berth_program *self) {
    const plan *layout = &self->plan;
    self->ports = allocate(self, layout->tensor_count, sizeof *self->ports);
    if (self->ports == NULL) {
        return FAIL_MEMORY(&self->context->error);
    }
    for (size_t i = 0; i < layout->tensor_count; i++) {
        const berth_tensor *tensor = layout->graph->tensors.items[i];
        if (tensor->variable == NULL && (tensor->producer == NULL || layout->is_output[i])) {
            TRY(bt_variable_create(self->context, tensor->name, tensor->type,
                                   &self->ports[i].variable));
        }
    }
    return BERTH_OK;
}

/* A buffer is freed with the last variable in it, so only those with one fate are put together:
 * ports go with the program, and what it updates goes stale once another device takes over. */
typedef enum { GROUP_PORTS, GROUP_UPDATED, GROUP_READ, GROUP_COUNT } variable_group;

static variable_group group_of(const slot *persistent) {
    if (persistent->tensor->variable == NULL) {
        return GROUP_PORTS;
    }
    return persistent->written ? GROUP_UPDATED : GROUP_READ;
}

static berth_status reserve_variables(berth_program *self, device *target, variable_group group,
                                      berth_variable **list) {
    size_t count = 0;
    for (size_t i = 0; i < self->plan.slots.count; i++) {
        const slot *next = self->plan.slots.items[i];
        if (next->persistent && next->device == target && group_of(next) == group) {
            list[count++] = program_variable(self, next->tensor);
        }
    }
    return bt_variables_reserve(target, list, count);
}

static berth_status take_buffers(berth_program *self) {
    const plan *layout = &self->plan;
    berth_variable **list = allocate(self, layout->slots.count, sizeof(berth_variable *));
    self->arenas = allocate(self, layout->arenas.count, sizeof(memory_block *));
    if (list == NULL || self->arenas == NULL) {
        return FAIL_MEMORY(&self->context->error);
    }
    for (size_t i = 0; i < self->context->devices.count; i++) {
        for (variable_group group = 0; group < GROUP_COUNT; group++) {
            TRY(reserve_variables(self, self->context->devices.items[i], group, list));
        }
    }
    for (size_t i = 0; i < layout->arenas.count; i++) {
        const arena *wanted = &layout->arenas.items[i];
        TRY(bt_block_workspace(wanted->device, wanted->bytes, self->arenas, i, &self->arenas[i]));
    }
    return BERTH_OK;
}

/* After a failure, the variables give back the memory that was reserved for them. */
static berth_status allocate_memory(berth_program *self) {
    berth_status status = take_buffers(self);
    for (size_t i = 0; i < self->plan.slots.count; i++) {
        slot *next = self->plan.slots.items[i];
        berth_variable *variable = next->persistent ? program_variable(self, next->tensor) : NULL;
        if (status == BERTH_OK) {
            next->span = variable != NULL ? bt_variable_bind(variable, next->device)
                                          : (buffer_span){self->arenas[next->arena]->buffer,
                                                          next->offset, next->bytes};
        } else if (variable != NULL) {
            bt_variable_drop_unwanted(variable);
        }
    }
    return status;
}

static berth_op_record describe_op(const berth_program *self, const action *step) {
    const graph_node *node = step->node;
    const device *place = step->assignment->device;
    return (berth_op_record){
        .program = self->plan.graph->name,
        .name = node->name,
        .layer = node->layer == NULL ? "" : node->layer->name,
        .op = bt_operation_name(&node->op),
        .device = place->info.id,
        .reason = step->assignment->reason.text,
        .kernel = step->kernel.name,
        .clock = place->capabilities.device_timestamps ? "device timestamps" : "host clock",
        .flops = bt_operation_flops(&node->op),
        .bytes = bt_operation_bytes(&node->op),
    };
}

static berth_status register_ops(berth_program *self, size_t *first_row) {
    berth_op_record *records = allocate(self, self->plan.actions.count, sizeof *records);
    if (records == NULL) {
        return FAIL_MEMORY(&self->context->error);
    }
    size_t count = 0;
    for (size_t i = 0; i < self->plan.actions.count; i++) {
        if (self->plan.actions.items[i].node != NULL) {
            records[count++] = describe_op(self, &self->plan.actions.items[i]);
        }
    }
    return bt_ledger_program_rows(&self->context->ledger, records, count, first_row,
                                  &self->context->error);
}

static bound_operation bind_action(const action *step) {
    bound_operation bound = {.op = &step->node->op, .candidate = step->candidate};
    for (int i = 0; i < bound.op->input_count; i++) {
        bound.inputs[i] = step->inputs[i]->span;
    }
    for (int i = 0; i < bound.op->output_count; i++) {
        bound.outputs[i] = step->outputs[i]->span;
    }
    if (step->scratch != NULL) {
        bound.scratch = step->scratch->span;
    }
    return bound;
}

static berth_status record_ops(berth_program *self, segment *ops, const action *steps,
                               size_t count) {
    bt_error *error = &self->context->error;
    device *place = ops->device;
    ops->op_count = count;
    ops->seconds = allocate(self, count, sizeof(double));
    bound_operation *bound = allocate(self, count, sizeof *bound);
    if (ops->seconds == NULL || bound == NULL) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        bound[i] = bind_action(&steps[i]);
        bound[i].stays_apart = self->plan.unfused;
    }
    berth_status status = place->backend->create_segment(place->handle, bound, count, &ops->handle,
                                                         &ops->dispatches, error);
    if (status != BERTH_OK) {
        bt_error_prefix(error, "cannot compile %s for %s", self->plan.graph->name, place->info.id);
    }
    return status;
}

static berth_status record_transfers(berth_program *self, stage *next, const action *steps,
                                     size_t count) {
    next->moves = allocate(self, count, sizeof *next->moves);
    if (next->moves == NULL) {
        return FAIL_MEMORY(&self->context->error);
    }
    next->move_count = count;
    for (size_t i = 0; i < count; i++) {
        const slot *from = steps[i].inputs[0];
        const slot *to = steps[i].outputs[0];
        transfer *move = &next->moves[i];
        *move = (transfer){.from = {from->device, from->span}, .to = {to->device, to->span}};
        TRY(bt_transfer_register(self->context, from->tensor->name, move));
        if (bt_transfer_needs_bounce(move)) {
            move->bounce = allocate(self, (size_t)from->bytes, 1);
            if (move->bounce == NULL) {
                return FAIL_MEMORY(&self->context->error);
            }
        }
    }
    return BERTH_OK;
}

/* NULL for a transfer. */
static device *action_device(const action *step) {
    return step->node == NULL ? NULL : step->assignment->device;
}

static const device *receiver_of(const action *step) {
    return step->outputs[0] == NULL ? NULL : step->outputs[0]->device;
}

static bool share_stage(const action *a, const action *b) {
    return action_device(a) == action_device(b) && a->bucket == b->bucket &&
           (a->bucket == NULL || receiver_of(a) == receiver_of(b));
}

static berth_status record_stage(berth_program *self, stage *next, const action *steps,
                                 size_t count) {
    if (next->ops.device != NULL) {
        return record_ops(self, &next->ops, steps, count);
    }
    return steps->bucket != NULL ? bt_record_bucket(self, next, steps, count)
                                 : record_transfers(self, next, steps, count);
}

static berth_status record_stages(berth_program *self) {
    const action *steps = self->plan.actions.items;
    size_t count = self->plan.actions.count;
    self->stages = allocate(self, count, sizeof *self->stages);
    if (self->stages == NULL) {
        return FAIL_MEMORY(&self->context->error);
    }
    size_t row = 0;
    TRY(register_ops(self, &row));
    size_t begin = 0;
    for (size_t end = 1; end <= count; end++) {
        if (!self->plan.stepwise && end < count && share_stage(&steps[begin], &steps[end])) {
            continue;
        }
        stage *next = &self->stages[self->stage_count++];
        next->ops = (segment){.device = action_device(&steps[begin]),
                              .first_row = row,
                              .overlaps = self->plan.bucket_count > 0};
        TRY(record_stage(self, next, steps + begin, end - begin));
        row += next->ops.op_count;
        begin = end;
    }
    return BERTH_OK;
}

static berth_status load(berth_program *self) {
    const plan *layout = &self->plan;
    TRY(create_ports(self));
    TRY(allocate_memory(self));
    bt_records_trim(self->context);
    TRY(record_stages(self));
    bt_records_hold(self);
    if (!self->context->ledger.is_scratch) {
        bt_context_log(self->context, BERTH_LOG_INFO, "%s runs on %s in %s: %s",
                       layout->graph->name,
                       device_group_shares(&layout->placement.device_group)
                           ? bt_device_group_name(&layout->placement.device_group).text
                           : default_device(layout)->info.id,
                       bt_bytes_text((uint64_t)layout->memory_bytes).text,
                       layout->placement.by_default.reason.text);
    }
    return BERTH_OK;
}

/* The workspaces are held meanwhile at their largest, so that each program finds them. */
static berth_status load_in(berth_program *const *programs, size_t count,
                            const arena_list *workspaces) {
    bool shares = count > 1 && !programs[0]->context->settings.switches.compiler.separate_buffers;
    memory_block **held = allocate(programs[0], workspaces->count, sizeof(memory_block *));
    berth_status status = held != NULL ? BERTH_OK : FAIL_MEMORY(&programs[0]->context->error);
    size_t taken = 0;
    for (; status == BERTH_OK && shares && taken < workspaces->count; taken++) {
        const arena *wanted = &workspaces->items[taken];
        status = bt_block_workspace(wanted->device, wanted->bytes, held, taken, &held[taken]);
    }
    for (size_t i = 0; status == BERTH_OK && i < count; i++) {
        status = load(programs[i]);
    }
    while (taken > 0) {
        bt_block_release(held[--taken]);
    }
    return status;
}

/* Leaves it with only its plan. */
static void unload(berth_program *program) {
    bt_records_release(program);
    for (size_t replica = 0;
         program->staging_buffers != NULL && replica < program->plan.placement.device_group.count;
         replica++) {
        bt_device_settle(program->plan.placement.device_group.devices[replica]);
    }
    bt_free_buckets(program);
    for (size_t i = 0; i < program->stage_count; i++) {
        const segment *ops = &program->stages[i].ops;
        if (ops->handle != NULL) {
            bt_device_settle(ops->device);
            ops->device->backend->destroy_segment(ops->device->handle, ops->handle);
        }
    }
    for (size_t i = 0; i < program->plan.slots.count; i++) {
        slot *next = program->plan.slots.items[i];
        if (next->persistent && next->span.buffer != NULL) {
            bt_variable_unbind(program_variable(program, next->tensor), next->device);
            next->span = (buffer_span){0};
        }
    }
    for (size_t i = 0; program->arenas != NULL && i < program->plan.arenas.count; i++) {
        bt_block_release(program->arenas[i]);
    }
    for (size_t i = 0; program->ports != NULL && i < program->plan.tensor_count; i++) {
        berth_variable_destroy(program->ports[i].variable);
    }
    *program = (berth_program){program->context, program->plan, program->planned_at};
}

static void list_plans(berth_program *const *programs, size_t count, const plan **plans) {
    for (size_t i = 0; i < count; i++) {
        plans[i] = &programs[i]->plan;
    }
}

berth_status bt_programs_check_budget(berth_program *const *programs, size_t count,
                                      shortfall *lack) {
    const plan *plans[MAX_LOADED_TOGETHER] = {NULL};
    list_plans(programs, count, plans);
    arena_list workspaces = {0};
    berth_status status = bt_check_budget(plans, count, &workspaces, lack);
    free(workspaces.items);
    return status;
}

static berth_status load_within_budget(berth_program *const *programs, size_t count,
                                       arena_list *workspaces, shortfall *lack) {
    berth_context *context = programs[0]->context;
    const plan *plans[MAX_LOADED_TOGETHER] = {NULL};
    list_plans(programs, count, plans);
    TRY(bt_check_budget(plans, count, workspaces, lack));
    for (size_t i = 0; i < context->devices.count; i++) {
        context->devices.items[i]->refused_bytes = 0;
    }
    berth_status status = load_in(programs, count, workspaces);
    if (status == BERTH_ERROR_MEMORY) {
        bt_explain_refusal(plans, count, workspaces, lack);
    }
    return status;
}

/* A driver tells how many threads a kernel may have only once it has compiled it. A backend that
 * learns of too few goes over to lighter kernels, and has a finite number of such steps. */
berth_status bt_programs_load(berth_program *const *programs, size_t count, shortfall *lack) {
    berth_context *context = programs[0]->context;
    context->choices_changed = false;
    arena_list workspaces = {0};
    berth_status status = load_within_budget(programs, count, &workspaces, lack);
    free(workspaces.items);
    if (status != BERTH_ERROR_UNSUPPORTED || !context->choices_changed) {
        bt_trace_phase(context, programs[0]->planned_at, "compile %s",
                       programs[0]->plan.graph->name);
        return status;
    }
    bt_context_log(context, BERTH_LOG_INFO, "%s; so lighter kernels are chosen",
                   context->error.message);
    for (size_t i = 0; i < count; i++) {
        unload(programs[i]);
        TRY(bt_recompile(&programs[i]->plan));
    }
    return bt_programs_load(programs, count, lack);
}

berth_status bt_program_compile(computation source, const placement *where, compile_options options,
                                berth_program **program) {
    berth_context *context = source.graph->context;
    *program = calloc(1, sizeof **program);
    if (*program == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    (*program)->context = context;
    (*program)->planned_at = bt_context_now(context);
    return bt_compile(&(*program)->plan, source, where, options);
}

void berth_program_destroy(berth_program *program) {
    HOLD(CONTEXT_OF(program));
    if (program != NULL) {
        unload(program);
        bt_plan_free(&program->plan);
        free(program);
    }
}
