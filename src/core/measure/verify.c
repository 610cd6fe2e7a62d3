/* Steps through a program, copying out each op's operands before and after it runs. */
#include "core/measure/verify.h"

#include <math.h>

#include "core/runtime/snapshot.h"

typedef struct {
    device *reference;
    region *memory; /* For the result. */
    berth_verification *result;
    berth_op_check *checks;
    const berth_op_check **list;
} inspection;

/* Runs one op and looks at it. What it downloads goes in `operands`, which is then freed. */
typedef berth_status op_visitor(void *user, const action *step, stage *run, region *operands);

static berth_status download(const slot *from, region *memory, void **values) {
    berth_context *context = from->device->context;
    *values = bt_region_alloc(memory, (size_t)from->bytes, 1);
    if (*values == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    transfer move = {.from = {from->device, from->span}, .to = host_endpoint(*values, from->bytes)};
    TRY(bt_transfer_register(context, "operands to verify", &move));
    return bt_transfer_run(context, &move, 1);
}

/* The first input that holds a NaN or an infinity, or NULL. */
static const berth_tensor *spoiled_input(const graph_node *node, const operand_values *values) {
    for (int i = 0; i < node->op.input_count; i++) {
        if (!bt_values_are_finite(&node->op.inputs[i], values->inputs[i])) {
            return node->inputs[i]->storage;
        }
    }
    return NULL;
}

static bool has_finite_results(const graph_node *node, const operand_values *after) {
    bool finite = spoiled_input(node, after) == NULL;
    for (int i = 0; i < node->op.output_count; i++) {
        finite &= bt_values_are_finite(&node->op.outputs[i], after->outputs[i]);
    }
    return finite;
}

static berth_status run_for_results(const action *step, stage *run, region *operands,
                                    operand_values *after) {
    const operation *op = &step->node->op;
    TRY(bt_segment_run(&run->ops, 1));
    for (int i = 0; i < op->input_count; i++) {
        TRY(bt_operation_updates(op, i) ? download(step->inputs[i], operands, &after->inputs[i])
                                        : BERTH_OK);
    }
    for (int i = 0; i < op->output_count; i++) {
        TRY(download(step->outputs[i], operands, &after->outputs[i]));
    }
    return BERTH_OK;
}

static const char *layer_name(const inspection *self, const graph_node *node) {
    return bt_region_copy(self->memory, node->layer == NULL ? "" : node->layer->name);
}

/* A fused op is blamed by the name of the part in which the values went wrong. */
static berth_status blame(inspection *self, const action *step, const operand_values *before,
                          const berth_op_check *check) {
    self->result->first_nan = check;
    if (step->node->op.kind != OP_FUSED) {
        return BERTH_OK;
    }
    int part = 0;
    TRY(bt_find_spoiled_part(self->reference, &step->node->op, before, &part));
    berth_op_check *named = bt_region_alloc(self->memory, 1, sizeof *named);
    if (named == NULL) {
        return FAIL_MEMORY(&self->reference->context->error);
    }
    *named = *check;
    named->name = bt_region_copy(self->memory, step->parts[part]->name);
    named->layer = layer_name(self, step->parts[part]);
    self->result->first_nan = named;
    return BERTH_OK;
}

static berth_status judge(inspection *self, const action *step, const operand_values *before,
                          const operand_values *after, berth_op_check *check) {
    const graph_node *node = step->node;
    berth_verification *result = self->result;
    const berth_tensor *spoiled = spoiled_input(node, before);
    if (spoiled == NULL) {
        TRY(bt_check_op(self->reference, &node->op, before, after, check));
    } else {
        check->error = check->allowed = NAN;
        check->matches = true;
    }
    if (!check->matches && result->first_mismatch == NULL) {
        result->first_mismatch = check;
    }
    if (result->first_nan == NULL && !has_finite_results(node, after)) {
        TRY(blame(self, step, before, check));
        result->nan_input = spoiled == NULL ? NULL : bt_region_copy(self->memory, spoiled->name);
    }
    return BERTH_OK;
}

static berth_status inspect_op(void *user, const action *step, stage *run, region *operands) {
    inspection *self = user;
    const graph_node *node = step->node;
    const operation *op = &node->op;
    operand_values before = {0};
    operand_values after = {0};
    for (int i = 0; i < op->input_count; i++) {
        TRY(download(step->inputs[i], operands, &before.inputs[i]));
    }
    TRY(run_for_results(step, run, operands, &after));
    berth_verification *result = self->result;
    berth_op_check *check = &self->checks[result->op_count];
    *check = (berth_op_check){.name = bt_region_copy(self->memory, node->name),
                              .layer = layer_name(self, node),
                              .device = step->assignment->device->info.id,
                              .kernel = bt_region_copy(self->memory, step->kernel.name)};
    self->list[result->op_count++] = check;
    return judge(self, step, &before, &after, check);
}

static berth_status visit_ops(berth_program *program, op_visitor *visit, void *user) {
    TRY(bt_program_begin_run(program));
    for (size_t i = 0; i < program->stage_count; i++) {
        const action *step = &program->plan.actions.items[i];
        stage *run = &program->stages[i];
        region operands = {0};
        berth_status status = step->node == NULL
                                  ? bt_transfer_run(program->context, run->moves, run->move_count)
                                  : visit(user, step, run, &operands);
        bt_region_free(&operands);
        TRY(status);
    }
    return BERTH_OK;
}

static berth_status visit_and_undo(berth_program *program, op_visitor *visit, void *user) {
    variable_snapshot saved = {0};
    berth_status status = bt_snapshot_take(&saved, &program->plan);
    status = status != BERTH_OK ? status : visit_ops(program, visit, user);
    bt_snapshot_restore(&saved);
    return status;
}

berth_status bt_program_verify(berth_program *program, region *memory, berth_verification *result) {
    berth_context *context = program->context;
    assignment reference;
    TRY(bt_select_named(context, "reference", &reference));
    TRY(bt_device_open(reference.device));
    inspection state = {reference.device, memory, result,
                        bt_region_alloc(memory, program->stage_count, sizeof(berth_op_check)),
                        bt_region_alloc(memory, program->stage_count, sizeof(berth_op_check *))};
    if (state.checks == NULL || state.list == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    result->ops = state.list;
    TRY(visit_and_undo(program, inspect_op, &state));
    return bt_region_status(memory, &context->error);
}

/* Inputs can be whole data sets, so they are fetched only for the op that is to blame. */
static berth_status look_for_nan(void *user, const action *step, stage *run, region *operands) {
    nan_origin *found = user;
    const graph_node *node = step->node;
    operand_values values = {0};
    if (found->node != NULL) {
        return BERTH_OK;
    }
    TRY(run_for_results(step, run, operands, &values));
    if (has_finite_results(node, &values)) {
        return BERTH_OK;
    }
    for (int i = 0; i < node->op.input_count; i++) {
        values.inputs[i] = NULL;
        TRY(bt_operation_updates(&node->op, i)
                ? BERTH_OK
                : download(step->inputs[i], operands, &values.inputs[i]));
    }
    *found = (nan_origin){node, step->assignment->device, spoiled_input(node, &values)};
    return BERTH_OK;
}

berth_status bt_program_find_nan(berth_program *program, nan_origin *found) {
    *found = (nan_origin){0};
    return visit_and_undo(program, look_for_nan, found);
}
