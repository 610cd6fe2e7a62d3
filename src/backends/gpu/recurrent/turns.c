/* Deals a recurrence's turns out to dispatches: as many to each as its limits allow if a sample is
 * resident in a group, and otherwise one. */
#include <math.h>

#include "backends/gpu/packer.h"
#include "backends/gpu/recurrent/plan.h"

_Static_assert(sizeof(recurrence_parameters) <= MAX_PARAMETER_BYTES, "too many push constants");

/* Estimates. A turn loads an operand for every few multiplications, so it is this much slower than
 * a matrix product; and however small it is, it waits for barriers or a launch. */
static const double turn_slowdown = 4;
static const double turn_latency_seconds = 3e-6;

/* An LSTM's turn evaluates this many activations. */
enum { MOST_ACTIVATIONS = 5 };

typedef struct {
    int64_t first;
    int64_t end;
} range;

/* What one dispatch does. Steps are counted in the order in which the pass takes them. */
typedef struct {
    range run;   /* The steps whose turns are numbered together, from 0. */
    range turns; /* Those of the dispatch. */
    range tiles;
} portion;

static int64_t step_turns(const recurrence_plan *self) {
    return self->size.cell == BERTH_CELL_GRU_RESET_BEFORE ? 2 : 1;
}

static int64_t last_turn(const recurrence_plan *self, range run) {
    return (run.end - run.first) * step_turns(self);
}

static bool runs_backwards(const recurrence_plan *self) {
    return self->size.backwards != self->is_gradient;
}

static int64_t time_of_step(const recurrence_plan *self, int64_t step) {
    return runs_backwards(self) ? self->size.steps - 1 - step : step;
}

/* As the kernel's read_step() finds it. */
static int64_t time_of_turn(const recurrence_plan *self, range run, int64_t turn) {
    int64_t done = min_of(self->is_gradient ? turn : max_of(turn - 1, 0), last_turn(self, run) - 1);
    return time_of_step(self, run.first + done / step_turns(self));
}

/* Narrows a span that is too large for a binding to some of its `count` equal parts. */
static buffer_span open_window(const recurrence_plan *self, buffer_span span, int64_t count,
                               range parts, uint *skipped) {
    if (span.bytes <= self->owner->limits->max_binding_bytes) {
        return span;
    }
    int64_t each = span.bytes / count;
    int64_t start = parts.first * each / TENSOR_ALIGNMENT * TENSOR_ALIGNMENT;
    *skipped = (uint)(start / (int64_t)sizeof(float));
    return (buffer_span){span.buffer, span.offset + start, parts.end * each - start};
}

/* For an operand that has a row for each step. Slicing has left one sample of any that is large. */
static buffer_span step_window(const recurrence_plan *self, const portion *part, buffer_span span,
                               uint *skipped) {
    int64_t first = time_of_turn(self, part->run, part->turns.first);
    int64_t last = time_of_turn(self, part->run, part->turns.end - 1);
    range times = {min_of(first, last), max_of(first, last) + 1};
    return open_window(self, span, self->size.steps, times, skipped);
}

static gpu_binding step_input(const recurrence_plan *self, const portion *part, int input,
                              uint *skipped) {
    const lowering *owner = self->owner;
    return has_input(owner->op, input)
               ? READS(step_window(self, part, owner->inputs[input], skipped))
               : UNUSED;
}

/* The state stands in for what is missing and could be written. */
static void bind_operands(const recurrence_plan *self, const portion *part,
                          recurrence_windows *skipped, gpu_binding *next) {
    const buffer_span *outputs = self->owner->outputs;
    const buffer_span state = outputs[RECURRENT_STATE];
    *next++ = step_input(self, part, RECURRENT_X, &skipped->source);
    *next++ = READS(open_window(self, self->weights, self->tiles, part->tiles, &skipped->weights));
    *next++ = step_input(self, part, self->size.mask, &skipped->mask);
    *next++ = WRITES(self->workspace.bytes > 0 ? self->workspace : state);
    *next++ = WRITES(step_window(self, part, outputs[RECURRENT_SEQUENCE], &skipped->result));
    *next++ = WRITES(state);
    *next++ = WRITES(self->owner->op->output_count > RECURRENT_TAPE
                         ? step_window(self, part, outputs[RECURRENT_TAPE], &skipped->extra)
                         : state);
    *next = step_input(self, part, self->size.dsequence, &skipped->dsequence);
}

static int64_t count_sample_groups(const recurrence_plan *self) {
    return divide_up(self->size.batch, self->is_stepwise ? STEPWISE_SAMPLES : 1);
}

static recurrence_parameters describe(const recurrence_plan *self, const portion *part) {
    const operation *op = self->owner->op;
    const recurrence *size = &self->size;
    return (recurrence_parameters){
        .samples = (uint)size->batch,
        .steps = (uint)size->steps,
        .units = (uint)size->units,
        .width = bt_gpu_divisor(self->width),
        .sample_groups = bt_gpu_divisor(count_sample_groups(self)),
        .first_tile = (uint)part->tiles.first,
        .end_tile = (uint)part->tiles.end,
        .first_turn = (uint)part->turns.first,
        .end_turn = (uint)part->turns.end,
        .last_turn = (uint)last_turn(self, part->run),
        .first_time = (uint)time_of_step(self, part->run.first),
        .direction = runs_backwards(self) ? UINT32_MAX : 1,
        .has_state = has_input(op, size->state) || part->run.first > 0 || part->turns.first > 0,
        .has_mask = has_input(op, size->mask),
        .has_tape = op->attributes.recurrent.keeps_tape,
        .has_dsequence = has_input(op, size->dsequence),
        .bias_end = (uint)self->layout.bias_end,
        .dropout_end = (uint)self->layout.dropout_end,
        .operands_start = (uint)self->layout.operands_start,
    };
}

/* Or 0, on a device that has no time limit. A few groups take as long as one for each unit. */
static double turn_seconds(const recurrence_plan *self) {
    const gpu_limits *limits = self->owner->limits;
    double groups = (double)count_sample_groups(self) * (double)self->tiles;
    double step = bt_gpu_planned_seconds(limits, self->owner->op) * turn_slowdown *
                  fmax(1, (double)limits->compute_units / groups);
    return step > 0 ? step / (double)step_turns(self) + turn_latency_seconds : 0;
}

static berth_status emit_portion(const recurrence_plan *self, const portion *part) {
    lowering *owner = self->owner;
    int64_t tiles = part->tiles.end - part->tiles.first;
    if (owner->packer != NULL) {
        double turns = (double)(part->turns.end - part->turns.first);
        double share = (double)tiles / (double)self->tiles;
        TRY(bt_pack_reserve(owner->packer, turns * share * turn_seconds(self)));
    }
    recurrence_parameters parameters = describe(self, part);
    launch request = {self->variant, PARAMETERS(parameters),
                      .groups = tiles * count_sample_groups(self)};
    bind_operands(self, part, &parameters.skipped, request.bindings);
    return bt_gpu_emit_with_formula(owner, &request, &self->activations);
}

/* How many of a span's `count` equal parts one binding holds. */
static int64_t parts_in_window(const recurrence_plan *self, buffer_span span, int64_t count) {
    const gpu_limits *limits = self->owner->limits;
    int64_t floats = span.bytes / count / (int64_t)sizeof(float);
    return span.bytes <= limits->max_binding_bytes ? count
                                                   : max_of(window_floats(limits) / floats, 1);
}

/* The most steps that a resident dispatch can take, for its loops, its time and its bindings. */
static int64_t longest_run(const recurrence_plan *self) {
    const lowering *owner = self->owner;
    int64_t steps = self->size.steps;
    int64_t lanes = self->threads / self->width;
    int64_t streamed = divide_up(self->quads, lanes) - HELD_QUADS / self->size.gates;
    int64_t trips =
        2 + max_of(streamed, 0) + MOST_ACTIVATIONS * max_of(self->activations.trips - 1, 0);
    double turns = (double)MAX_TRIPS / (double)trips;
    double seconds = turn_seconds(self);
    turns = seconds > 0 ? fmin(turns, SUBMISSION_SECONDS / seconds) : turns;
    int64_t most = min_of(((int64_t)turns - 1) / step_turns(self),
                          parts_in_window(self, owner->inputs[RECURRENT_X], steps));
    for (int i = 0; i < owner->op->output_count; i++) {
        most = i == RECURRENT_STATE ? most
                                    : min_of(most, parts_in_window(self, owner->outputs[i], steps));
    }
    return max_of(most, 1);
}

/* Each run goes on from the state that the last one left. */
static berth_status emit_resident(const recurrence_plan *self) {
    int64_t length = longest_run(self);
    for (int64_t first = 0; first < self->size.steps; first += length) {
        range run = {first, min_of(first + length, self->size.steps)};
        TRY(emit_portion(self, &(portion){run, {0, last_turn(self, run) + 1}, {0, 1}}));
    }
    return BERTH_OK;
}

static berth_status emit_stepwise(const recurrence_plan *self) {
    range run = {0, self->size.steps};
    int64_t length = parts_in_window(self, self->weights, self->tiles);
    for (int64_t turn = 0; turn <= last_turn(self, run); turn++) {
        for (int64_t first = 0; first < self->tiles; first += length) {
            range tiles = {first, min_of(first + length, self->tiles)};
            TRY(emit_portion(self, &(portion){run, {turn, turn + 1}, tiles}));
        }
    }
    return BERTH_OK;
}

berth_status bt_gpu_recurrent(lowering *self) {
    recurrence_plan plan;
    TRY(bt_gpu_plan_recurrence(self, &plan));
    bt_text_append(self->choice.name, sizeof self->choice.name, "%s recurrence",
                   plan.is_stepwise ? "stepwise" : "resident");
    TRY(bt_gpu_pack_recurrence(&plan));
    return plan.is_stepwise ? emit_stepwise(&plan) : emit_resident(&plan);
}
