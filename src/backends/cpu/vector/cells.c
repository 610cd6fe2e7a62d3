/* A cell's arithmetic, as core/types/recurrence.h defines it. It goes in stages over a few samples
 * at a time. Between two stages an activation runs over a slot, which stays in the nearest cache.
 */
#include "backends/cpu/vector/cells.h"

enum { SLOT_FLOATS = STRIP_ROWS * UNIT_BLOCK };

typedef struct {
    _Alignas(vector) float argument[SLOT_FLOATS];
    float value[SLOT_FLOATS];
    float slope[SLOT_FLOATS];
} slot;

/* There is a slot for each gate, and this one. */
enum { CARRY = MAX_GATES, SLOT_COUNT };

/* One vector of a sample's units. Each pointer is to the sample's row, or is NULL. */
typedef struct {
    int64_t units;
    int64_t unit;
    int64_t lanes; /* Those that are units. */
    int64_t gates;
    const float *input; /* x, or a gradient's tape. */
    const float *initial;
    const float *bias;
    const float *dsequence;
    const float *dropout;
    float *first_output; /* The sequence, or dx. */
    float *state;
    float *third_output; /* The tape, or dq. */
    float *factors;
    float *next_factors;
    const float *sums; /* These two are at the vector, and not at the row. */
    int64_t place;
    int64_t width;
    slot *slots;
} site;

INLINE float *row_in(void *operand, int64_t row, int64_t length) {
    return operand == NULL ? NULL : (float *)operand + row * length;
}

INLINE site site_of(const cell_block *block, int64_t index, slot *slots, bool is_gradient) {
    const recurrent_job *job = block->job;
    const recurrence *size = &job->size;
    void *const *in = job->task->inputs;
    void *const *out = job->task->outputs;
    int64_t sample = block->samples[index];
    int64_t row = sample * size->steps + block->time;
    int64_t gates = size->gates * size->units;
    int64_t planes = size->planes * size->units;
    return (site){.units = size->units,
                  .unit = block->units.begin,
                  .lanes = LANES,
                  .gates = size->gates,
                  .input = (const float *)in[0] + row * (is_gradient ? planes : gates),
                  .initial = row_in(in[size->state], sample, size->states * size->units),
                  .bias = in[size->bias],
                  .dsequence = row_in(in[size->dsequence], row, size->units),
                  .dropout = row_in(in[size->dropout], sample, gates),
                  .first_output = (float *)out[0] + row * (is_gradient ? gates : size->units),
                  .state = (float *)out[1] + sample * size->states * size->units,
                  .third_output = row_in(out[2], row, is_gradient ? gates : planes),
                  .factors = is_gradient ? NULL : factors_of(job, block->turn, sample),
                  .next_factors = is_gradient ? NULL : factors_of(job, block->turn + 1, sample),
                  .sums = block->sums + index * SUM_ROW,
                  .place = index * block->width,
                  .width = block->width,
                  .slots = slots};
}

/* Runs a statement on the site `at` for each vector. The last is compiled apart if it is partial.
 */
#define EACH_SITE(block, slots, is_gradient, statement) \
    for (int64_t index = 0, end = (block)->units.end; index < (block)->count; index++) { \
        site at = site_of(block, index, slots, is_gradient); \
        for (; at.unit + LANES <= end; at.unit += LANES, at.sums += LANES, at.place += LANES) { \
            statement; \
        } \
        if (at.unit < end) { \
            at.lanes = end - at.unit; \
            statement; \
        } \
    }

INLINE vector get(const site *at, const float *row, int64_t run) {
    const float *from = row + run * at->units + at->unit;
    return at->lanes == LANES ? load(from) : load_first(from, at->lanes);
}

INLINE vector get_or_zero(const site *at, const float *row, int64_t run) {
    return row != NULL ? get(at, row, run) : (vector){0};
}

INLINE void put(const site *at, float *row, int64_t run, vector value) {
    float *to = row + run * at->units + at->unit;
    if (at->lanes == LANES) {
        store(to, value);
    } else {
        store_first(to, value, at->lanes);
    }
}

INLINE vector dropped(const site *at, int64_t gate, vector value) {
    return at->dropout != NULL ? value * get(at, at->dropout, gate) : value;
}

#define SUM(run) load(at->sums + (run)*at->width)
#define INPUT(run) get(at, at->input, run)
#define SET_ARGUMENT(which, ...) store(at->slots[which].argument + at->place, __VA_ARGS__)
#define VALUE(which) load(at->slots[which].value + at->place)
#define SLOPE(which) load(at->slots[which].slope + at->place)
#define RECORD(plane, ...) \
    (at->third_output != NULL ? put(at, at->third_output, plane, __VA_ARGS__) : (void)0)

typedef uint32_t words __attribute__((vector_size(sizeof(vector))));

/* exp(x) = power * (1 + excess). */
typedef struct {
    vector power;
    vector excess;
} exponential;

/* As in transcendental.h, but x is held to where one power of two will do. A sigmoid or a tanh has
 * no use for the rest of the range, and then takes half as long. */
INLINE exponential bounded_exp(vector x) {
    const float rounder = 0x1.8p23F + 127; /* It leaves the biased exponent in the low bits. */
    x = at_most(at_least(x, -87), 88);
    vector shifted = x * 1.44269504F + rounder;
    vector whole = shifted - rounder;
    vector r = x - whole * 0.693147181F;
    /* A minimax fit, within 2e-8 of the excess. */
    vector square = r * r;
    vector rest = (0.5F + r * 0.166665436F) +
                  square * ((0.0416671998F + r * 0.00836651925F) + square * 0.00138825219F);
    return (exponential){(vector)((words)shifted << 23), r + square * rest};
}

INLINE vector sigmoid(vector x) {
    exponential e = bounded_exp(-x);
    return 1 / (e.power * e.excess + (e.power + 1));
}

INLINE vector hyperbolic_tangent(vector x) {
    exponential e = bounded_exp(x + x);
    vector rise = e.power * e.excess + (e.power - 1);
    return rise / (rise + 2);
}

static void activate(const cell_block *block, const cpu_activation *activation, slot *self) {
    int64_t count = block->count * block->width;
    if (activation->function == UNARY_SIGMOID) {
        for (int64_t i = 0; i < count; i += LANES) {
            vector y = sigmoid(load(self->argument + i));
            store(self->value + i, y);
            store(self->slope + i, y * (1 - y));
        }
    } else if (activation->function == UNARY_TANH) {
        for (int64_t i = 0; i < count; i += LANES) {
            vector y = hyperbolic_tangent(load(self->argument + i));
            store(self->value + i, y);
            store(self->slope + i, 1 - y * y);
        }
    } else {
        float *areas[AREA_COUNT];
        areas[STREAM_OF_INPUT] = self->argument;
        areas[STREAM_OF_OUTPUT] = self->value;
        areas[STREAM_OF_OUTPUT + 1] = self->slope;
        IN_SET(bt_interpret)(&activation->formula, areas, count);
    }
}

INLINE void set_factors(const site *at, float *factors, vector h) {
    put(at, factors, 0, dropped(at, 0, h));
    for (int64_t gate = 1; at->dropout != NULL && gate < at->gates; gate++) {
        put(at, factors, gate, dropped(at, gate, h));
    }
}

INLINE void give_output(const site *at, vector h) {
    put(at, at->first_output, 0, h);
    put(at, at->state, 0, h);
    set_factors(at, at->next_factors, h);
}

INLINE void add_inputs(const site *at, int gates) {
    UNROLLED for (int gate = 0; gate < gates; gate++) {
        SET_ARGUMENT(gate, INPUT(gate) + SUM(gate));
    }
}

INLINE void end_simple(const site *at) {
    RECORD(0, SLOPE(0));
    give_output(at, VALUE(0));
}

static void simple_step(const cell_block *block, slot *slots) {
    EACH_SITE(block, slots, false, add_inputs(&at, 1))
    activate(block, block->job->activation, &slots[0]);
    EACH_SITE(block, slots, false, end_simple(&at))
}

INLINE void find_carry(const site *at) {
    vector before = get(at, at->state, 1);
    vector carry = VALUE(1) * before + VALUE(0) * VALUE(2);
    SET_ARGUMENT(CARRY, carry);
    put(at, at->state, 1, carry);
    RECORD(0, VALUE(2) * SLOPE(0));
    RECORD(1, before * SLOPE(1));
    RECORD(2, VALUE(0) * SLOPE(2));
}

INLINE void end_lstm(const site *at) {
    RECORD(3, VALUE(CARRY) * SLOPE(3));
    RECORD(TAPE_FORGET, VALUE(1));
    RECORD(TAPE_CARRY, VALUE(3) * SLOPE(CARRY));
    give_output(at, VALUE(3) * VALUE(CARRY));
}

static void lstm_step(const cell_block *block, slot *slots) {
    const recurrent_job *job = block->job;
    EACH_SITE(block, slots, false, add_inputs(&at, MAX_GATES))
    for (int gate = 0; gate < MAX_GATES; gate++) {
        activate(block, gate == 2 ? job->activation : job->gate_activation, &slots[gate]);
    }
    EACH_SITE(block, slots, false, find_carry(&at))
    activate(block, job->activation, &slots[CARRY]);
    EACH_SITE(block, slots, false, end_lstm(&at))
}

INLINE vector biased_sum(const site *at, int gate) {
    return SUM(gate) + get_or_zero(at, at->bias, gate);
}

INLINE void begin_gru(const site *at) {
    SET_ARGUMENT(0, INPUT(0) + biased_sum(at, 0));
    SET_ARGUMENT(1, INPUT(1) + biased_sum(at, 1));
}

/* Returns what the reset gate leaves of its operand. */
INLINE vector reset(const site *at, vector operand) {
    RECORD(1, operand * SLOPE(1));
    RECORD(TAPE_RESET, VALUE(1));
    return VALUE(1) * operand;
}

INLINE void reset_after(const site *at) {
    SET_ARGUMENT(2, INPUT(2) + reset(at, biased_sum(at, 2)));
}

INLINE void reset_before(const site *at) {
    put(at, at->factors, 2, dropped(at, 2, reset(at, get(at, at->state, 0))));
    put(at, at->factors, FACTOR_UPDATE, VALUE(0));
    if (at->third_output != NULL) {
        put(at, at->factors, FACTOR_UPDATE_SLOPE, SLOPE(0));
    }
}

INLINE void resume_gru(const site *at) {
    SET_ARGUMENT(2, INPUT(2) + SUM(0));
    store(at->slots[0].value + at->place, get(at, at->factors, FACTOR_UPDATE));
    if (at->third_output != NULL) {
        store(at->slots[0].slope + at->place, get(at, at->factors, FACTOR_UPDATE_SLOPE));
    }
}

INLINE void end_gru(const site *at) {
    vector h = get(at, at->state, 0);
    vector update = VALUE(0);
    RECORD(0, (h - VALUE(2)) * SLOPE(0));
    RECORD(2, (1 - update) * SLOPE(2));
    RECORD(TAPE_UPDATE, update);
    give_output(at, update * h + (1 - update) * VALUE(2));
}

static void gru_step(const cell_block *block, slot *slots) {
    const recurrent_job *job = block->job;
    if (block->is_second) {
        EACH_SITE(block, slots, false, resume_gru(&at))
    } else {
        EACH_SITE(block, slots, false, begin_gru(&at))
        activate(block, job->gate_activation, &slots[0]);
        activate(block, job->gate_activation, &slots[1]);
        if (job->size.cell == BERTH_CELL_GRU_RESET_BEFORE) {
            EACH_SITE(block, slots, false, reset_before(&at))
            return;
        }
        EACH_SITE(block, slots, false, reset_after(&at))
    }
    activate(block, job->activation, &slots[2]);
    EACH_SITE(block, slots, false, end_gru(&at))
}

/* With the default activations a cell needs two stages, and mostly stays in registers. One stage
 * would be slower, since the next vector could not begin while this one waits for its divisions. */

INLINE void default_lstm_gates(const site *at) {
    vector i = sigmoid(INPUT(0) + SUM(0));
    vector f = sigmoid(INPUT(1) + SUM(1));
    vector g = hyperbolic_tangent(INPUT(2) + SUM(2));
    vector o = sigmoid(INPUT(3) + SUM(3));
    vector kept = f * get(at, at->state, 1);
    vector added = i * g;
    put(at, at->state, 1, kept + added);
    store(at->slots[3].value + at->place, o);
    RECORD(0, added - added * i);
    RECORD(1, kept - kept * f);
    RECORD(2, i - added * g);
    RECORD(TAPE_FORGET, f);
}

INLINE void default_lstm_output(const site *at) {
    vector o = VALUE(3);
    vector shown = hyperbolic_tangent(get(at, at->state, 1));
    vector h = o * shown;
    RECORD(3, h - h * o);
    RECORD(TAPE_CARRY, o - h * shown);
    give_output(at, h);
}

static void default_lstm_step(const cell_block *block, slot *slots){
    EACH_SITE(block, slots, false, default_lstm_gates(&at))
        EACH_SITE(block, slots, false, default_lstm_output(&at))}

INLINE void default_gru_gates(const site *at) {
    vector z = sigmoid(INPUT(0) + biased_sum(at, 0));
    vector r = sigmoid(INPUT(1) + biased_sum(at, 1));
    vector term = r * biased_sum(at, 2);
    SET_ARGUMENT(2, INPUT(2) + term);
    store(at->slots[0].value + at->place, z);
    RECORD(1, term - term * r);
    RECORD(TAPE_UPDATE, z);
    RECORD(TAPE_RESET, r);
}

INLINE void default_gru_output(const site *at) {
    vector z = VALUE(0);
    vector h = get(at, at->state, 0);
    vector candidate = hyperbolic_tangent(load(at->slots[2].argument + at->place));
    RECORD(0, (h - candidate) * z * (1 - z));
    RECORD(2, (1 - z) * (1 - candidate * candidate));
    give_output(at, z * h + (1 - z) * candidate);
}

static void default_gru_step(const cell_block *block, slot *slots){
    EACH_SITE(block, slots, false, default_gru_gates(&at))
        EACH_SITE(block, slots, false, default_gru_output(&at))}

INLINE vector output_gradient(const site *at) {
    return get(at, at->state, 0) + get_or_zero(at, at->dsequence, 0);
}

INLINE void simple_back(const site *at) {
    put(at, at->first_output, 0, output_gradient(at) * INPUT(0));
    put(at, at->state, 0, (vector){0});
}

INLINE void lstm_back(const site *at) {
    vector dh = output_gradient(at);
    vector dc = get(at, at->state, 1) + dh * INPUT(TAPE_CARRY);
    UNROLLED for (int gate = 0; gate < MAX_GATES; gate++) {
        put(at, at->first_output, gate, (gate == 3 ? dh : dc) * INPUT(gate));
    }
    put(at, at->state, 0, (vector){0});
    put(at, at->state, 1, dc * INPUT(TAPE_FORGET));
}

INLINE void gru_back(const site *at) {
    vector dh = output_gradient(at);
    vector update = dh * INPUT(0);
    vector candidate = dh * INPUT(2);
    put(at, at->first_output, 0, update);
    put(at, at->first_output, 2, candidate);
    put(at, at->state, 0, dh * INPUT(TAPE_UPDATE));
    if (at->third_output != NULL) {
        vector gate = candidate * INPUT(1);
        put(at, at->first_output, 1, gate);
        put(at, at->third_output, 0, update);
        put(at, at->third_output, 1, gate);
        put(at, at->third_output, 2, candidate * INPUT(TAPE_RESET));
    }
}

INLINE void reset_back(const site *at) {
    vector passed = dropped(at, 2, SUM(0));
    put(at, at->first_output, 1, passed * INPUT(1));
    put(at, at->state, 0, get(at, at->state, 0) + passed * INPUT(TAPE_RESET));
}

static void step_back(const cell_block *block) {
    berth_cell cell = block->job->size.cell;
    if (cell == BERTH_CELL_SIMPLE) {
        EACH_SITE(block, NULL, true, simple_back(&at))
    } else if (cell == BERTH_CELL_LSTM) {
        EACH_SITE(block, NULL, true, lstm_back(&at))
    } else if (block->is_second) {
        EACH_SITE(block, NULL, true, reset_back(&at))
    } else {
        EACH_SITE(block, NULL, true, gru_back(&at))
    }
}

void IN_SET(bt_cells_step)(const cell_block *block) {
    static void (*const cells[][2])(const cell_block *, slot *) = {
        [BERTH_CELL_SIMPLE] = {simple_step, simple_step},
        [BERTH_CELL_LSTM] = {lstm_step, default_lstm_step},
        [BERTH_CELL_GRU] = {gru_step, default_gru_step},
        [BERTH_CELL_GRU_RESET_BEFORE] = {gru_step, gru_step}};
    if (block->job->is_gradient) {
        step_back(block);
        return;
    }
    bool has_defaults = block->job->activation->function == UNARY_TANH &&
                        block->job->gate_activation->function == UNARY_SIGMOID;
    slot slots[SLOT_COUNT];
    for (int64_t done = 0; done < block->count; done += STRIP_ROWS) {
        const cell_block few = {block->job,
                                block->turn,
                                block->time,
                                block->is_second,
                                block->samples + done,
                                min_of(STRIP_ROWS, block->count - done),
                                block->sums + done * SUM_ROW,
                                block->units,
                                block->width};
        cells[block->job->size.cell][has_defaults](&few, slots);
    }
}

INLINE void collect(const site *at, int64_t products) {
    vector dh = get(at, at->state, 0);
    for (int64_t gate = 0; gate < products; gate++) {
        dh += dropped(at, gate, SUM(gate));
    }
    put(at, at->state, 0, dh);
}

void IN_SET(bt_cells_collect)(const cell_block *block, int64_t products){
    EACH_SITE(block, NULL, true, collect(&at, products))}

INLINE void clear(const site *at, float *row, int64_t runs) {
    for (int64_t run = 0; row != NULL && run < runs; run++) {
        put(at, row, run, (vector){0});
    }
}

INLINE void skip(const site *at, int64_t planes) {
    clear(at, at->third_output, planes);
    give_output(at, get(at, at->state, 0));
}

INLINE void skip_back(const site *at) {
    clear(at, at->first_output, at->gates);
    clear(at, at->third_output, at->gates);
    put(at, at->state, 0, output_gradient(at));
}

void IN_SET(bt_cells_skip)(const cell_block *block) {
    if (block->job->is_gradient) {
        EACH_SITE(block, NULL, true, skip_back(&at))
    } else {
        EACH_SITE(block, NULL, false, skip(&at, block->job->size.planes))
    }
}

INLINE void begin(const site *at, int64_t states) {
    for (int64_t state = 0; state < states; state++) {
        put(at, at->state, state, get_or_zero(at, at->initial, state));
    }
    if (at->factors != NULL) {
        set_factors(at, at->factors, get(at, at->state, 0));
    }
}

void IN_SET(bt_cells_begin)(const cell_block *block) {
    EACH_SITE(block, NULL, block->job->is_gradient, begin(&at, block->job->size.states))
}
