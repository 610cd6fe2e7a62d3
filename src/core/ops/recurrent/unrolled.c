/* Unrolls a recurrence, for an activation that is not elementwise and for outside backends. */
#include "core/ops/recurrent/unrolled.h"

#include <string.h>

#include "core/ops/recurrent/tracing.h"

/* Either pass, with its operands cut into runs of units. */
typedef struct {
    berth_graph *graph;
    recurrence size;
    const recurrent_attributes *attributes;
    const berth_cell_activation *activations;
    berth_tensor *kernels[MAX_GATES];
    berth_tensor *biases[MAX_GATES];
    berth_tensor *dropouts[MAX_GATES];
    berth_tensor **masks; /* By time, or NULL. */
    berth_tensor *zeros;
    berth_tensor *states[MAX_STATES]; /* Or their gradients. */
} unroller;

/* What a step gives. For a gradient, the runs are those of dx and then those of dq. */
typedef struct {
    berth_tensor *states[MAX_STATES];
    berth_tensor *runs[MAX_PLANES];
} step_result;

#define TIMES(a, b) berth_op_multiply(self->graph, a, b)
#define PLUS(a, b) berth_op_add(self->graph, a, b)

berth_tensor *bt_unit_runs(berth_graph *graph, berth_tensor *x, int64_t units, int64_t first,
                           int64_t count) {
    int64_t after = x == NULL ? 0 : type_columns(&x->type) - (first + count) * units;
    return first == 0 && after == 0 ? x : berth_op_pad(graph, x, -1, -first * units, -after);
}

/* By halves, since the gradient of each cut is as large as what it was cut from. */
static void cut_steps(berth_graph *graph, berth_tensor *x, berth_tensor **steps) {
    if (x == NULL) {
        return;
    }
    const berth_shape *shape = &x->type.shape;
    int64_t count = shape->dims[1];
    if (count == 1) {
        steps[0] = berth_op_reshape(
            graph, x, BERTH_SHAPE(shape->dims[0], bt_shape_product(shape, 1, shape->rank)));
        return;
    }
    cut_steps(graph, berth_op_pad(graph, x, 1, 0, count / 2 - count), steps);
    cut_steps(graph, berth_op_pad(graph, x, 1, -(count / 2), 0), steps + count / 2);
}

/* A matrix for each time; or NULL if there is no `x`, or after a mistake. */
static berth_tensor **split_steps(const unroller *self, berth_tensor *x) {
    berth_tensor **steps = x == NULL ? NULL : tensor_list(self->graph, (size_t)self->size.steps);
    if (steps != NULL) {
        cut_steps(self->graph, x, steps);
    }
    return steps;
}

static berth_tensor *join_steps(const unroller *self, berth_tensor *const *steps, int64_t runs) {
    const recurrence *size = &self->size;
    return berth_op_reshape(self->graph,
                            berth_op_concatenate(self->graph, steps, (size_t)size->steps, 1),
                            BERTH_SHAPE(size->batch, size->steps, runs * size->units));
}

static void split_runs(const unroller *self, berth_tensor *x, int64_t count, berth_tensor **runs) {
    for (int64_t i = 0; i < count && x != NULL; i++) {
        runs[i] = bt_unit_runs(self->graph, x, self->size.units, i, 1);
    }
}

static berth_tensor *join_runs(const unroller *self, berth_tensor *const *runs, int64_t count) {
    return berth_op_concatenate(self->graph, runs, (size_t)count, 1);
}

static unroller begin(berth_graph *graph, const operation *op, berth_tensor *const *inputs) {
    unroller self = {graph, bt_recurrence(op), &op->attributes.recurrent};
    const recurrence *size = &self.size;
    split_runs(&self, inputs[RECURRENT_KERNEL], size->gates, self.kernels);
    split_runs(&self, inputs[size->bias], size->gates, self.biases);
    split_runs(&self, inputs[size->dropout], size->gates, self.dropouts);
    self.masks = split_steps(&self, inputs[size->mask]);
    self.zeros = berth_op_fill(graph, BERTH_SHAPE(size->batch, size->units), 0);
    self.states[0] = self.states[1] = self.zeros;
    split_runs(&self, inputs[size->state], size->states, self.states);
    return self;
}

/* Takes on the step's states, and clears its first `runs` runs, as the mask says. */
static void end_step(unroller *self, int64_t time, step_result *step, int64_t runs) {
    berth_tensor *mask = self->masks != NULL ? self->masks[time] : NULL;
    for (int i = 0; i < self->size.states; i++) {
        self->states[i] =
            mask == NULL ? step->states[i]
                         : berth_op_select(self->graph, mask, step->states[i], self->states[i]);
    }
    for (int i = 0; i < runs && mask != NULL; i++) {
        step->runs[i] = berth_op_select(self->graph, mask, step->runs[i], self->zeros);
    }
}

static berth_tensor *dropped(const unroller *self, berth_tensor *x, int gate) {
    return self->dropouts[gate] != NULL ? TIMES(x, self->dropouts[gate]) : x;
}

static berth_tensor *product(const unroller *self, berth_tensor *h, int gate) {
    return berth_op_matmul(self->graph, dropped(self, h, gate), self->kernels[gate],
                           self->biases[gate], BERTH_TRANSPOSE_NONE);
}

bool bt_accepts_activated(berth_graph *graph, const berth_tensor *x, const berth_tensor *y) {
    if (y == NULL) {
        bt_graph_refuse(graph, "a cell's activation returned no tensor");
    } else if (bt_graph_accepts(graph, y) && (y->type.dtype != BERTH_FLOAT32 ||
                                              !bt_shape_equal(&y->type.shape, &x->type.shape))) {
        bt_graph_refuse(graph,
                        "a cell's activation must give float32 of shape %s, but gave %s of %s",
                        bt_shape_text(&x->type.shape).text, berth_dtype_name(y->type.dtype),
                        bt_shape_text(&y->type.shape).text);
    }
    return bt_graph_usable(graph);
}

typedef struct {
    berth_tensor *value;
    berth_tensor *slope; /* NULL without a tape. */
} activated;

static activated activate(const unroller *self, bool is_gate, berth_tensor *x) {
    const recurrent_attributes *own = self->attributes;
    activated result = {NULL};
    if (self->activations == NULL) {
        result.value =
            bt_replay_function(self->graph, is_gate ? &own->gate_activation : &own->activation, x,
                               own->keeps_tape ? &result.slope : NULL);
    } else if (bt_graph_usable(self->graph)) {
        const berth_cell_activation *given = &self->activations[is_gate];
        berth_tensor *y = given->apply(self->graph, x, given->user);
        result.value = bt_accepts_activated(self->graph, x, y) ? y : NULL;
    }
    return result;
}

static activated gate_of(const unroller *self, bool is_gate, berth_tensor *const *x, int gate) {
    return activate(self, is_gate, PLUS(x[gate], product(self, self->states[0], gate)));
}

static step_result simple_step(const unroller *self, berth_tensor *const *x) {
    activated h = gate_of(self, false, x, 0);
    return (step_result){{h.value}, {h.slope}};
}

static step_result lstm_step(const unroller *self, berth_tensor *const *x) {
    activated input = gate_of(self, true, x, 0);
    activated forget = gate_of(self, true, x, 1);
    activated candidate = gate_of(self, false, x, 2);
    activated output = gate_of(self, true, x, 3);
    berth_tensor *kept = TIMES(forget.value, self->states[1]);
    berth_tensor *carry = PLUS(kept, TIMES(input.value, candidate.value));
    activated shown = activate(self, false, carry);
    step_result step = {{TIMES(output.value, shown.value), carry}};
    if (self->attributes->keeps_tape) {
        step.runs[0] = TIMES(candidate.value, input.slope);
        step.runs[1] = TIMES(self->states[1], forget.slope);
        step.runs[2] = TIMES(input.value, candidate.slope);
        step.runs[3] = TIMES(shown.value, output.slope);
        step.runs[TAPE_FORGET] = forget.value;
        step.runs[TAPE_CARRY] = TIMES(output.value, shown.slope);
    }
    return step;
}

static step_result gru_step(const unroller *self, berth_tensor *const *x) {
    bool resets_after = self->size.cell == BERTH_CELL_GRU;
    berth_tensor *h = self->states[0];
    activated update = gate_of(self, true, x, 0);
    activated reset = gate_of(self, true, x, 1);
    berth_tensor *to_reset = resets_after ? product(self, h, 2) : h;
    berth_tensor *term = TIMES(reset.value, to_reset);
    activated candidate =
        activate(self, false, PLUS(x[2], resets_after ? term : product(self, term, 2)));
    berth_tensor *rest = berth_op_affine(self->graph, update.value, -1, 1);
    berth_tensor *kept = TIMES(update.value, h);
    step_result step = {{PLUS(kept, TIMES(rest, candidate.value))}};
    if (self->attributes->keeps_tape) {
        step.runs[0] = TIMES(berth_op_subtract(self->graph, h, candidate.value), update.slope);
        step.runs[1] = TIMES(to_reset, reset.slope);
        step.runs[2] = TIMES(rest, candidate.slope);
        step.runs[TAPE_UPDATE] = update.value;
        step.runs[TAPE_RESET] = reset.value;
    }
    return step;
}

void bt_unroll_recurrence(berth_graph *graph, const operation *op, berth_tensor *const *inputs,
                          const berth_cell_activation *activations, berth_tensor **outputs) {
    static step_result (*const cells[])(const unroller *, berth_tensor *const *) = {
        simple_step, lstm_step, gru_step, gru_step};
    unroller self = begin(graph, op, inputs);
    self.activations = activations;
    const recurrence *size = &self.size;
    int64_t planes = self.attributes->keeps_tape ? size->planes : 0;
    berth_tensor **xs = split_steps(&self, inputs[RECURRENT_X]);
    berth_tensor **sequence = tensor_list(graph, (size_t)size->steps);
    berth_tensor **tape = tensor_list(graph, (size_t)size->steps);
    if (xs == NULL || sequence == NULL || tape == NULL) {
        return;
    }
    for (int64_t turn = 0; turn < size->steps && bt_graph_usable(graph); turn++) {
        int64_t time = recurrence_time(size, turn);
        berth_tensor *x[MAX_GATES] = {NULL};
        split_runs(&self, xs[time], size->gates, x);
        step_result step = cells[size->cell](&self, x);
        end_step(&self, time, &step, planes);
        sequence[time] = self.states[0];
        tape[time] = planes > 0 ? join_runs(&self, step.runs, planes) : NULL;
    }
    outputs[RECURRENT_SEQUENCE] = join_steps(&self, sequence, 1);
    outputs[RECURRENT_STATE] = join_runs(&self, self.states, size->states);
    outputs[RECURRENT_TAPE] = planes > 0 ? join_steps(&self, tape, planes) : NULL;
}

static berth_tensor *passed_back(const unroller *self, berth_tensor *dq, int gate) {
    return dropped(
        self, berth_op_matmul(self->graph, dq, self->kernels[gate], NULL, BERTH_TRANSPOSE_B), gate);
}

/* `sum`, which may be NULL, plus what the first `gates` gates pass back. */
static berth_tensor *add_passed_back(const unroller *self, berth_tensor *sum,
                                     berth_tensor *const *dq, int64_t gates) {
    for (int gate = 0; gate < gates; gate++) {
        berth_tensor *part = passed_back(self, dq[gate], gate);
        sum = sum == NULL ? part : PLUS(sum, part);
    }
    return sum;
}

static step_result simple_step_back(const unroller *self, berth_tensor *const *tape) {
    berth_tensor *dx = TIMES(self->states[0], tape[0]);
    return (step_result){{passed_back(self, dx, 0)}, {dx}};
}

static step_result lstm_step_back(const unroller *self, berth_tensor *const *tape) {
    berth_tensor *dh = self->states[0];
    berth_tensor *dc = PLUS(self->states[1], TIMES(dh, tape[TAPE_CARRY]));
    step_result step = {{NULL, TIMES(dc, tape[TAPE_FORGET])}};
    for (int gate = 0; gate < MAX_GATES; gate++) {
        step.runs[gate] = TIMES(gate == 3 ? dh : dc, tape[gate]);
    }
    step.states[0] = add_passed_back(self, NULL, step.runs, MAX_GATES);
    return step;
}

static step_result gru_step_back(const unroller *self, berth_tensor *const *tape) {
    berth_tensor *dh = self->states[0];
    berth_tensor *kept = TIMES(dh, tape[TAPE_UPDATE]);
    step_result step = {{NULL}};
    berth_tensor **dx = step.runs;
    berth_tensor **dq = step.runs + self->size.gates;
    dq[0] = dx[0] = TIMES(dh, tape[0]);
    dx[2] = TIMES(dh, tape[2]);
    if (self->size.cell == BERTH_CELL_GRU) {
        dq[1] = dx[1] = TIMES(dx[2], tape[1]);
        dq[2] = TIMES(dx[2], tape[TAPE_RESET]);
        step.states[0] = add_passed_back(self, kept, dq, 3);
    } else {
        berth_tensor *dterm = passed_back(self, dx[2], 2);
        dx[1] = TIMES(dterm, tape[1]);
        step.states[0] = add_passed_back(self, PLUS(kept, TIMES(dterm, tape[TAPE_RESET])), dx, 2);
    }
    return step;
}

static void unroll_gradient(berth_graph *graph, const operation *op, berth_tensor *const *inputs,
                            berth_tensor **outputs) {
    static step_result (*const cells[])(const unroller *, berth_tensor *const *) = {
        simple_step_back, lstm_step_back, gru_step_back, gru_step_back};
    unroller self = begin(graph, op, inputs);
    const recurrence *size = &self.size;
    bool has_dq = op->output_count > RECURRENT_GRAD_DQ;
    berth_tensor **tapes = split_steps(&self, inputs[RECURRENT_GRAD_TAPE]);
    berth_tensor **dsequence = split_steps(&self, inputs[size->dsequence]);
    berth_tensor **dx = tensor_list(graph, (size_t)size->steps);
    berth_tensor **dq = tensor_list(graph, (size_t)size->steps);
    if (tapes == NULL || dx == NULL || dq == NULL) {
        return;
    }
    for (int64_t turn = size->steps; turn-- > 0 && bt_graph_usable(graph);) {
        int64_t time = recurrence_time(size, turn);
        if (dsequence != NULL) {
            self.states[0] = berth_op_add(graph, self.states[0], dsequence[time]);
        }
        berth_tensor *tape[MAX_PLANES] = {NULL};
        split_runs(&self, tapes[time], size->planes, tape);
        step_result step = cells[size->cell](&self, tape);
        end_step(&self, time, &step, size->gates * (has_dq ? 2 : 1));
        dx[time] = join_runs(&self, step.runs, size->gates);
        dq[time] = has_dq ? join_runs(&self, step.runs + size->gates, size->gates) : NULL;
    }
    outputs[RECURRENT_GRAD_DX] = join_steps(&self, dx, size->gates);
    outputs[RECURRENT_GRAD_DSTATE] = join_runs(&self, self.states, size->states);
    outputs[RECURRENT_GRAD_DQ] = has_dq ? join_steps(&self, dq, size->gates) : NULL;
}

void bt_decompose_recurrence(berth_graph *graph, const operation *op, berth_tensor *const *inputs,
                             berth_tensor **outputs) {
    berth_tensor *given[MAX_INPUTS] = {NULL};
    memcpy((void *)given, (const void *)inputs, (size_t)op->input_count * sizeof(berth_tensor *));
    if (op->kind == OP_RECURRENT) {
        bt_unroll_recurrence(graph, op, given, NULL, outputs);
    } else {
        unroll_gradient(graph, op, given, outputs);
    }
    /* Each output needs memory of its own, and nothing was joined if there is only one step. */
    for (int i = 0; i < op->output_count && bt_recurrence(op).steps == 1; i++) {
        outputs[i] = berth_op_pad(graph, outputs[i], 0, 0, 0);
    }
}
