/* Reference: a recurrence and its gradient, one sample and one unit at a time. */
#include <string.h>

#include "backends/cpu/reference/reference.h"
#include "core/formula/traced.h"
#include "core/types/recurrence.h"

/* One step of one sample. */
typedef struct {
    const cpu_task *task;
    recurrence size;
    const formula *activation;
    const formula *gate_activation;
    int64_t sample;
    int64_t row;  /* Among all samples' steps. */
    float *state; /* The sample's part of the output. */
} cell_step;

typedef struct {
    double value;
    double slope;
} activated;

static activated activate(const formula *code, double x) {
    double values[MAX_TRACED_INSTRUCTIONS] = {0};
    for (int i = 0; i < code->length; i++) {
        const instruction *next = &code->code[i];
        const double operands[] = {values[next->operands[0]], values[next->operands[1]],
                                   values[next->operands[2]]};
        values[i] = next->code == DO_LOAD       ? x
                    : next->code == DO_CONSTANT ? bt_word_value(next->bits, next->type)
                                                : bt_evaluate_instruction(next->code, operands);
    }
    return (activated){values[code->results[0].value], values[code->results[1].value]};
}

static double input_or(const cell_step *self, int input, int64_t index, double otherwise) {
    const float *values = self->task->inputs[input];
    return values != NULL ? values[index] : otherwise;
}

/* The step's part of an operand that has `runs` runs of units for each step. */
static float *row_of(const cell_step *self, void *operand, int64_t runs) {
    return (float *)operand + self->row * runs * self->size.units;
}

static double dropout_at(const cell_step *self, int64_t gate, int64_t unit) {
    const recurrence *size = &self->size;
    return input_or(self, size->dropout, (self->sample * size->gates + gate) * size->units + unit,
                    1);
}

static double kernel_at(const cell_step *self, int64_t from, int64_t gate, int64_t to) {
    const float *kernel = self->task->inputs[RECURRENT_KERNEL];
    return kernel[(from * self->size.gates + gate) * self->size.units + to];
}

static double product_at(const cell_step *self, const float *h, int64_t gate, int64_t unit) {
    double sum = input_or(self, self->size.bias, gate * self->size.units + unit, 0);
    for (int64_t from = 0; from < self->size.units; from++) {
        sum += h[from] * dropout_at(self, gate, from) * kernel_at(self, from, gate, unit);
    }
    return sum;
}

static double x_at(const cell_step *self, int64_t gate, int64_t unit) {
    return row_of(self, self->task->inputs[RECURRENT_X],
                  self->size.gates)[gate * self->size.units + unit];
}

static activated gate_at(const cell_step *self, const formula *code, int64_t gate, int64_t unit) {
    return activate(code, x_at(self, gate, unit) + product_at(self, self->state, gate, unit));
}

static void record(const cell_step *self, int64_t unit, const double *planes, int count) {
    void *tape = self->task->outputs[RECURRENT_TAPE];
    for (int plane = 0; tape != NULL && plane < count; plane++) {
        row_of(self, tape, count)[plane * self->size.units + unit] = (float)planes[plane];
    }
}

/* Each of these reads h from the state, and leaves the next one in `next`. */

static void simple_step(const cell_step *self, float *next) {
    for (int64_t unit = 0; unit < self->size.units; unit++) {
        activated h = gate_at(self, self->activation, 0, unit);
        record(self, unit, &h.slope, 1);
        next[unit] = (float)h.value;
    }
}

static void lstm_step(const cell_step *self, float *next) {
    float *c = self->state + self->size.units;
    for (int64_t unit = 0; unit < self->size.units; unit++) {
        activated i = gate_at(self, self->gate_activation, 0, unit);
        activated f = gate_at(self, self->gate_activation, 1, unit);
        activated g = gate_at(self, self->activation, 2, unit);
        activated o = gate_at(self, self->gate_activation, 3, unit);
        double carry = f.value * c[unit] + i.value * g.value;
        activated shown = activate(self->activation, carry);
        const double planes[] = {g.value * i.slope,     c[unit] * f.slope, i.value * g.slope,
                                 shown.value * o.slope, f.value,           o.value * shown.slope};
        record(self, unit, planes, (int)COUNT_OF(planes));
        c[unit] = (float)carry;
        next[unit] = (float)(o.value * shown.value);
    }
}

/* The reference has no scratch memory, so each block of units finds every reset gate again. */
enum { UNIT_BLOCK = 1024 };

/* The candidate's products for a block of units, where the reset gate comes before them. */
static void find_reset_products(const cell_step *self, int64_t first, double sums[UNIT_BLOCK]) {
    memset(sums, 0, UNIT_BLOCK * sizeof *sums);
    for (int64_t from = 0; from < self->size.units; from++) {
        double factor = gate_at(self, self->gate_activation, 1, from).value * self->state[from] *
                        dropout_at(self, 2, from);
        for (int64_t i = 0; i < UNIT_BLOCK && first + i < self->size.units; i++) {
            sums[i] += factor * kernel_at(self, from, 2, first + i);
        }
    }
}

static void gru_step(const cell_step *self, float *next) {
    bool resets_after = self->size.cell == BERTH_CELL_GRU;
    double sums[UNIT_BLOCK] = {0};
    for (int64_t unit = 0; unit < self->size.units; unit++) {
        if (!resets_after && unit % UNIT_BLOCK == 0) {
            find_reset_products(self, unit, sums);
        }
        double h = self->state[unit];
        activated z = gate_at(self, self->gate_activation, 0, unit);
        activated r = gate_at(self, self->gate_activation, 1, unit);
        double to_reset = resets_after ? product_at(self, self->state, 2, unit) : h;
        double term = resets_after ? r.value * to_reset : sums[unit % UNIT_BLOCK];
        activated candidate = activate(self->activation, x_at(self, 2, unit) + term);
        const double planes[] = {(h - candidate.value) * z.slope, to_reset * r.slope,
                                 (1 - z.value) * candidate.slope, z.value, r.value};
        record(self, unit, planes, (int)COUNT_OF(planes));
        next[unit] = (float)(z.value * h + (1 - z.value) * candidate.value);
    }
}

static void begin_sample(cell_step *self) {
    int64_t length = self->size.states * self->size.units;
    self->state = (float *)self->task->outputs[RECURRENT_STATE] + self->sample * length;
    for (int64_t i = 0; i < length; i++) {
        self->state[i] = (float)input_or(self, self->size.state, self->sample * length + i, 0);
    }
}

/* Returns whether the step is taken, and not masked. */
static bool begin_step(cell_step *self, int64_t turn) {
    self->row = self->sample * self->size.steps + recurrence_time(&self->size, turn);
    return input_or(self, self->size.mask, self->row, 1) != 0;
}

static void clear_row(const cell_step *self, int output, int64_t runs) {
    void *operand = self->task->outputs[output];
    if (operand != NULL) {
        memset(row_of(self, operand, runs), 0, (size_t)(runs * self->size.units) * sizeof(float));
    }
}

void bt_reference_recurrent(const cpu_task *task) {
    static void (*const cells[])(const cell_step *, float *) = {simple_step, lstm_step, gru_step,
                                                                gru_step};
    formula codes[2];
    bt_traced_formula(&task->op->attributes.recurrent.activation, true, 1, &codes[0]);
    bt_traced_formula(&task->op->attributes.recurrent.gate_activation, true, 1, &codes[1]);
    cell_step step = {task, bt_recurrence(task->op), &codes[0], &codes[1]};
    size_t bytes = (size_t)step.size.units * sizeof(float);
    for (; step.sample < step.size.batch; step.sample++) {
        begin_sample(&step);
        for (int64_t turn = 0; turn < step.size.steps; turn++) {
            bool is_taken = begin_step(&step, turn);
            float *next = row_of(&step, task->outputs[RECURRENT_SEQUENCE], 1);
            if (is_taken) {
                cells[step.size.cell](&step, next);
                memcpy(step.state, next, bytes);
            } else {
                clear_row(&step, RECURRENT_TAPE, step.size.planes);
                memcpy(next, step.state, bytes);
            }
        }
    }
}

/* What one gate's `dq`, which has all the gates, passes back to a unit of h. */
static double passed_back(const cell_step *self, const float *dq, int64_t gate, int64_t unit) {
    double sum = 0;
    for (int64_t to = 0; to < self->size.units; to++) {
        sum += dq[gate * self->size.units + to] * kernel_at(self, unit, gate, to);
    }
    return sum * dropout_at(self, gate, unit);
}

/* Sets a unit of dx and of dq, and leaves in dh what does not pass through a product. */
static void unit_gradient(const cell_step *self, int64_t unit, const float *tape, float *dx,
                          float *dq) {
    int64_t units = self->size.units;
    float *dh = self->state + unit;
    tape += unit;
    dx += unit;
    if (self->size.cell == BERTH_CELL_LSTM) {
        double dc = dh[units] + (double)*dh * tape[TAPE_CARRY * units];
        for (int64_t gate = 0; gate < MAX_GATES; gate++) {
            dx[gate * units] = (float)((gate == 3 ? *dh : dc) * tape[gate * units]);
        }
        dh[units] = (float)(dc * tape[TAPE_FORGET * units]);
        *dh = 0;
        return;
    }
    dx[0] = *dh * tape[0];
    if (self->size.cell == BERTH_CELL_SIMPLE) {
        *dh = 0;
        return;
    }
    dx[2 * units] = *dh * tape[2 * units];
    *dh *= tape[TAPE_UPDATE * units];
    if (self->size.cell == BERTH_CELL_GRU) {
        dq[unit] = dx[0];
        dq[units + unit] = dx[units] = dx[2 * units] * tape[units];
        dq[2 * units + unit] = dx[2 * units] * tape[TAPE_RESET * units];
    }
}

static void step_gradient(const cell_step *self) {
    const recurrence *size = &self->size;
    void *const *outputs = self->task->outputs;
    const float *tape = row_of(self, self->task->inputs[RECURRENT_GRAD_TAPE], size->planes);
    float *dx = row_of(self, outputs[RECURRENT_GRAD_DX], size->gates);
    float *dq =
        size->cell == BERTH_CELL_GRU ? row_of(self, outputs[RECURRENT_GRAD_DQ], size->gates) : dx;
    bool resets_before = size->cell == BERTH_CELL_GRU_RESET_BEFORE;
    for (int64_t unit = 0; unit < size->units; unit++) {
        unit_gradient(self, unit, tape, dx, dq);
    }
    for (int64_t unit = 0; resets_before && unit < size->units; unit++) {
        double dterm = passed_back(self, dx, 2, unit);
        dx[size->units + unit] = (float)(dterm * tape[size->units + unit]);
        self->state[unit] += (float)(dterm * tape[TAPE_RESET * size->units + unit]);
    }
    for (int64_t unit = 0; unit < size->units; unit++) {
        double sum = self->state[unit];
        for (int64_t gate = 0; gate < size->gates - resets_before; gate++) {
            sum += passed_back(self, dq, gate, unit);
        }
        self->state[unit] = (float)sum;
    }
}

void bt_reference_recurrent_grad(const cpu_task *task) {
    cell_step step = {task, bt_recurrence(task->op)};
    const recurrence *size = &step.size;
    for (; step.sample < size->batch; step.sample++) {
        begin_sample(&step);
        for (int64_t turn = size->steps; turn-- > 0;) {
            bool is_taken = begin_step(&step, turn);
            for (int64_t unit = 0; unit < size->units; unit++) {
                step.state[unit] +=
                    (float)input_or(&step, size->dsequence, step.row * size->units + unit, 0);
            }
            if (is_taken) {
                step_gradient(&step);
            } else {
                clear_row(&step, RECURRENT_GRAD_DX, size->gates);
                clear_row(&step, RECURRENT_GRAD_DQ, size->gates);
            }
        }
    }
}
