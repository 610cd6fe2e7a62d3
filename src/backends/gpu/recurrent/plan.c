/* Chooses the form of a recurrence's kernel, its scratch memory and its variant. */
#include "backends/gpu/recurrent/plan.h"

#include "core/formula/traced.h"

_Static_assert(CELL_SIMPLE == BERTH_CELL_SIMPLE && CELL_LSTM == BERTH_CELL_LSTM &&
                   CELL_GRU == BERTH_CELL_GRU &&
                   CELL_GRU_RESET_BEFORE == BERTH_CELL_GRU_RESET_BEFORE &&
                   PLANE_UPDATE == TAPE_UPDATE && PLANE_RESET == TAPE_RESET &&
                   PLANE_FORGET == TAPE_FORGET && PLANE_CARRY == TAPE_CARRY,
               "the kernels and the host disagree on cells");

/* A resident thread has about 100 registers, and a compute unit has room for two or more groups of
 * this many. The smallest group is one wavefront on AMD. */
enum { MOST_THREADS = 256, LEAST_THREADS = 64 };

static int64_t count_operands(const operation *op, const recurrence *size) {
    bool differ = op->kind == OP_RECURRENT_GRAD || has_input(op, size->dropout) ||
                  size->cell == BERTH_CELL_GRU_RESET_BEFORE;
    return differ ? size->gates : 1;
}

static workspace_layout lay_out_workspace(const operation *op, bool is_stepwise) {
    recurrence size = bt_recurrence(op);
    int64_t row = size.gates * size.units;
    int64_t set = size.batch * count_operands(op, &size) * round_up(size.units, QUAD_FLOATS);
    workspace_layout layout = {has_input(op, size.bias) ? row : 0};
    layout.dropout_end = layout.bias_end + (has_input(op, size.dropout) ? size.batch * row : 0);
    layout.operands_start = round_up(layout.dropout_end, QUAD_FLOATS);
    layout.operands_end = layout.operands_start + (is_stepwise ? 2 * set : 0);
    return layout;
}

int64_t bt_gpu_recurrent_workspace(const operation *op) {
    return lay_out_workspace(op, true).operands_end * (int64_t)sizeof(float);
}

/* A sample is resident if a group has a thread for each unit, and a binding holds the weights. */
static void choose_form(recurrence_plan *self) {
    const gpu_limits *limits = self->owner->limits;
    int64_t most = group_limit(limits) < MOST_THREADS ? MIN_GROUP_THREADS : MOST_THREADS;
    self->width =
        max_of((int64_t)1 << ceil_log2(self->size.units), LEAST_THREADS / MAX_RESIDENT_LANES);
    self->threads = min_of(self->width * MAX_RESIDENT_LANES, most);
    self->is_stepwise = self->width > most || tile_floats(self) > window_floats(limits);
    if (self->is_stepwise) {
        self->width = most / STEPWISE_LANES;
        while (self->width > QUAD_FLOATS && tile_floats(self) > window_floats(limits)) {
            self->width /= 2;
        }
        self->threads = self->width * STEPWISE_LANES;
    }
    self->tiles = divide_up(self->size.units, self->width);
}

/* Its results are in the order of the WORD_ places. */
static bool build_activations(const recurrent_attributes *attributes, formula *code) {
    *code = (formula){.count = 1, .result_count = ACTIVATION_WORDS};
    formula_term x = bt_formula_add(code, (instruction){DO_ANCHOR, VALUE_FLOAT});
    formula_term words[ACTIVATION_WORDS] = {{TERM_FAILED}};
    words[WORD_ACTIVATION] =
        bt_traced_apply(code, &attributes->activation, x, &words[WORD_ACTIVATION + 1]);
    words[WORD_GATE_ACTIVATION] =
        bt_traced_apply(code, &attributes->gate_activation, x, &words[WORD_GATE_ACTIVATION + 1]);
    for (int i = 0; i < code->result_count; i++) {
        if (words[i].kind == TERM_FAILED) {
            return false;
        }
        code->results[i] = (formula_result){TO_OUTPUT, 0, (int)words[i].value};
    }
    bt_formula_prune(code);
    return true;
}

static berth_status add_activations(recurrence_plan *self) {
    const lowering *owner = self->owner;
    formula code;
    if (!build_activations(&owner->op->attributes.recurrent, &code)) {
        return bt_gpu_lacks_kernel(owner->op, owner->error);
    }
    formula_operand operands[FORMULA_OPERANDS];
    const free_operands results = {.writable = (1U << ACTIVATION_WORDS) - 1};
    TRY(bt_gpu_bind_formula(owner, &code, SITE_ALONE, results, &self->activations, operands));
    self->activations.block.stores = 0; /* The results stay in the kernel's registers. */
    return bt_gpu_add_formula(&self->variant, &self->activations)
               ? BERTH_OK
               : bt_gpu_lacks_kernel(owner->op, owner->error);
}

berth_status bt_gpu_plan_recurrence(lowering *owner, recurrence_plan *plan) {
    const operation *op = owner->op;
    *plan = (recurrence_plan){owner, bt_recurrence(op), op->kind == OP_RECURRENT_GRAD};
    plan->quads = divide_up(plan->size.units, QUAD_FLOATS);
    plan->operands = count_operands(op, &plan->size);
    choose_form(plan);
    plan->layout = lay_out_workspace(op, plan->is_stepwise);
    plan->weights = bt_gpu_scratch(owner, plan->tiles * tile_floats(plan));
    plan->workspace = bt_gpu_scratch(owner, plan->layout.operands_end);
    plan->variant = (gpu_variant){
        plan->is_gradient ? KERNEL_RECURRENT_GRADIENT : KERNEL_RECURRENT,
        {(uint)plan->threads, plan->size.cell, plan->is_stepwise, (uint)plan->operands}};
    return plan->is_gradient ? BERTH_OK : add_activations(plan);
}
