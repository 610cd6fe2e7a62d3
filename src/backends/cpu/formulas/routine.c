/* Compiles a formula into the steps of a routine. */
#include "backends/cpu/formulas/routine.h"

#include <string.h>

#include "base/executable.h"
#include "base/numbers.h"
#include "base/os.h"

/* Each instruction may be fetched, run and spilled, and each result fetched and stored. */
enum { MAX_STEPS = 3 * MAX_INSTRUCTIONS + 2 * MAX_RESULTS, NONE = -1 };

/* The additions that take as long as streaming one element. */
enum { ADDITIONS_A_STREAM = 4 };

/* What a core's own caches hold. An epilogue's streams are its anchor's to fetch. */
enum { NEAR_ELEMENTS = 1 << 19 };

typedef struct {
    const formula *source;
    routine made;
    routine_step steps[MAX_STEPS];
    routine_stream streams[STREAM_COUNT];
    uint32_t constants[MAX_INSTRUCTIONS];
    int constant_count;

    operand_place places[MAX_INSTRUCTIONS];
    int last_read[MAX_INSTRUCTIONS];
    int spilled[MAX_SPILLS]; /* The instruction until which each tile is taken. */
    int held;                /* The value in the accumulator. */
    bool is_stored[MAX_RESULTS];
    bool is_too_large;
} compiler;

static bool is_computed(const instruction *value) {
    return bt_operand_count(value->code) > 0;
}

static operand_place use_stream(compiler *self, int stream, bool writes) {
    int place = 0;
    while (place < self->made.stream_count && self->streams[place].stream != stream) {
        place++;
    }
    routine_stream *used = &self->streams[place];
    if (place == self->made.stream_count) {
        *used = (routine_stream){(uint8_t)stream};
        self->made.stream_count++;
    }
    used->is_written |= writes;
    used->is_read |= !writes;
    if (stream < STREAM_OF_OUTPUT && !writes) {
        used->layout = self->source->broadcasts[stream];
        used->is_gathered = !broadcast_is_whole(&used->layout, self->source->count);
    }
    self->made.needs_staging |= used->is_gathered || stream == STREAM_OF_DRAWS;
    return (operand_place){(uint8_t)stream, .stride = 1, .mask = -1};
}

static operand_place use_uniform(compiler *self, uint8_t input, uint32_t index) {
    self->is_too_large |= self->made.uniform_count == MAX_UNIFORMS;
    int place = self->is_too_large ? 0 : self->made.uniform_count++;
    self->made.uniforms[place].input = input;
    self->made.uniforms[place].index = index;
    return (operand_place){AREA_OF_UNIFORMS, .offset = (uint16_t)(place * WIDEST_VECTOR)};
}

static operand_place place_of_source(compiler *self, const instruction *value) {
    switch (value->code) {
    case DO_CONSTANT:
        self->constants[self->constant_count] = value->bits;
        return (operand_place){AREA_OF_CONSTANTS,
                               .offset = (uint16_t)(self->constant_count++ * WIDEST_VECTOR)};
    case DO_ANCHOR:
        return use_stream(self, STREAM_OF_ANCHOR, false);
    case DO_DRAW:
        return use_stream(self, STREAM_OF_DRAWS, false);
    case DO_LOAD_AT:
        return use_uniform(self, value->input, value->bits);
    default:
        return self->source->broadcasts[value->input].run_count == 0
                   ? use_uniform(self, value->input, 0)
                   : use_stream(self, STREAM_OF_INPUT + value->input, false);
    }
}

static void emit(compiler *self, int code, operand_place second, operand_place third) {
    self->steps[self->made.step_count++] =
        (routine_step){(uint16_t)STEP_FORM(code, second.stride == 0), second, third};
}

static void fetch(compiler *self, int value) {
    if (self->held != value) {
        emit(self, STEP_FETCH, self->places[value], self->places[value]);
        self->held = value;
    }
}

/* The step that takes an instruction's two operands the other way round, or NONE. */
static int reversed(opcode code) {
    switch (code) {
    case DO_ADD:
    case DO_MULTIPLY:
    case DO_MINIMUM:
    case DO_MAXIMUM:
    case DO_EQUAL:
    case DO_NOT_EQUAL:
        return (int)code;
    case DO_SUBTRACT:
        return STEP_SUBTRACT_FROM;
    case DO_DIVIDE:
        return STEP_DIVIDE_INTO;
    case DO_LESS:
        return STEP_GREATER;
    case DO_LESS_EQUAL:
        return STEP_GREATER_EQUAL;
    default:
        return NONE;
    }
}

static bool is_reversed(const instruction *next, int held) {
    return next->operands[0] != held && reversed(next->code) != NONE && next->operands[1] == held;
}

static void compute(compiler *self, int value) {
    const instruction *next = &self->source->code[value];
    const uint8_t *operands = next->operands;
    int count = bt_operand_count(next->code);
    if (is_reversed(next, self->held)) {
        emit(self, reversed(next->code), self->places[operands[0]], self->places[operands[0]]);
    } else {
        const operand_place unused = {AREA_OF_SPILLS};
        fetch(self, operands[0]);
        const instruction *third = &self->source->code[operands[2]];
        bool keeps = next->code == DO_SELECT && third->code == DO_CONSTANT && third->bits == 0;
        emit(self, keeps ? STEP_KEEP_IF : (int)next->code,
             count > 1 ? self->places[operands[1]] : unused,
             count > 2 ? self->places[operands[2]] : unused);
    }
    self->held = value;
}

static int stream_of(const formula_result *result) {
    if (result->to == TO_REDUCTION) {
        return STREAM_TO_REDUCE;
    }
    return (result->to == TO_INPUT ? STREAM_OF_INPUT : STREAM_OF_OUTPUT) + result->operand;
}

/* The first output is where the anchor has left its result. */
static bool overwrites(const formula_result *result, const instruction *value) {
    return value->code == DO_ANCHOR ? stream_of(result) == STREAM_OF_OUTPUT
                                    : value->code == DO_LOAD && stream_of(result) == value->input;
}

/* Whether a result can be stored as soon as it is known. */
static bool can_store(const compiler *self, const formula_result *result) {
    for (int value = 0; value < self->source->length; value++) {
        if (overwrites(result, &self->source->code[value]) &&
            self->last_read[value] > result->value) {
            return false;
        }
    }
    return true;
}

/* Whether nothing but the very next step needs a value, and that one takes the accumulator. */
static bool is_only_passed_on(const compiler *self, int value) {
    const formula *source = self->source;
    int next = value + 1;
    for (; next < self->last_read[value] && !is_computed(&source->code[next]); next++) {
        for (int r = 0; r < source->result_count; r++) {
            if (source->results[r].value == next) {
                return false;
            }
        }
    }
    if (next != self->last_read[value]) {
        return self->last_read[value] <= value;
    }
    const instruction *user = &source->code[next];
    int in_memory = 0;
    for (int i = 0; i < bt_operand_count(user->code); i++) {
        in_memory += user->operands[i] == value && i != is_reversed(user, value);
    }
    return in_memory == 0;
}

static void spill(compiler *self, int value, int until) {
    int tile = 0;
    while (tile < MAX_SPILLS - 1 && self->spilled[tile] > value) {
        tile++;
    }
    self->is_too_large |= self->spilled[tile] > value;
    self->spilled[tile] = until;
    fetch(self, value);
    self->places[value] =
        (operand_place){AREA_OF_SPILLS, .stride = 1, .offset = (uint16_t)(tile * WIDEST_TILE)};
    emit(self, STEP_STORE, self->places[value], self->places[value]);
}

static operand_place store(compiler *self, int index) {
    const formula_result *result = &self->source->results[index];
    operand_place place = use_stream(self, stream_of(result), true);
    fetch(self, result->value);
    emit(self, STEP_STORE, place, place);
    self->is_stored[index] = true;
    return place;
}

/* A value that has been stored as a result is read back from there. */
static void keep(compiler *self, int value) {
    const formula *source = self->source;
    bool is_in_memory = !is_computed(&source->code[value]);
    bool must_wait = false;
    for (int r = 0; r < source->result_count; r++) {
        if (source->results[r].value != value) {
            continue;
        }
        if (overwrites(&source->results[r], &source->code[value])) {
            self->is_stored[r] = true;
        } else if (can_store(self, &source->results[r])) {
            operand_place place = store(self, r);
            self->places[value] = is_in_memory ? self->places[value] : place;
            is_in_memory = true;
        } else {
            must_wait = true;
        }
    }
    if (must_wait || !(is_in_memory || is_only_passed_on(self, value))) {
        spill(self, value, must_wait ? source->length : self->last_read[value]);
    }
}

static void compile(compiler *self) {
    const formula *source = self->source;
    for (int value = 0; value < source->length; value++) {
        const instruction *next = &source->code[value];
        self->last_read[value] = value;
        for (int i = 0; i < bt_operand_count(next->code); i++) {
            self->last_read[next->operands[i]] = value;
        }
    }
    for (int value = 0; value < source->length; value++) {
        if (is_computed(&source->code[value])) {
            compute(self, value);
        } else {
            self->places[value] = place_of_source(self, &source->code[value]);
        }
        keep(self, value);
    }
    for (int r = 0; r < source->result_count; r++) {
        if (!self->is_stored[r]) {
            store(self, r);
        }
    }
}

/* An update that waits for gradients to accumulate selects each variable's old value by one number.
 */
static void find_switch(const formula *source, routine *made) {
    int condition = source->code[source->results[0].value].operands[0];
    const instruction *number = &source->code[condition];
    bool is_switch = number->code == DO_LOAD_AT ||
                     (number->code == DO_LOAD && source->broadcasts[number->input].run_count == 0);
    for (int r = 0; r < source->result_count; r++) {
        const formula_result *result = &source->results[r];
        const instruction *last = &source->code[result->value];
        is_switch &= result->to == TO_INPUT && last->code == DO_SELECT &&
                     last->operands[0] == condition &&
                     overwrites(result, &source->code[last->operands[2]]);
    }
    made->switch_input = is_switch ? number->input : -1;
    made->switch_index = number->bits;
}

/* One block holds the constants, which need its alignment, and then all the rest. */
static routine *pack(const compiler *self) {
    size_t constants = (size_t)self->constant_count * WIDEST_VECTOR * sizeof(float);
    size_t streams = (size_t)self->made.stream_count * sizeof(routine_stream);
    size_t steps = (size_t)self->made.step_count * sizeof(routine_step);
    char *block = bt_os_alloc_aligned(constants + sizeof(routine) + streams + steps);
    if (block == NULL) {
        return NULL;
    }
    for (size_t lane = 0; lane < constants / sizeof(float); lane++) {
        memcpy(block + lane * sizeof(float), &self->constants[lane / WIDEST_VECTOR], sizeof(float));
    }
    routine *made = memcpy(block + constants, &self->made, sizeof *made);
    made->constants = (void *)block;
    made->streams = memcpy(made + 1, self->streams, streams);
    made->steps = memcpy((char *)(made + 1) + streams, self->steps, steps);
    return made;
}

berth_status bt_routine_create(const formula *source, routine **made, bt_error *error) {
    compiler self = {source,
                     {source->count,
                      max_of(divide_up(bt_formula_cost(source), ADDITIONS_A_STREAM), 1),
                      .draw = source->draw},
                     .held = NONE};
    compile(&self);
    find_switch(source, &self.made);
    self.made.is_far = source->count * self.made.stream_count > NEAR_ELEMENTS &&
                       !bt_formula_has(source, DO_ANCHOR);
    if (self.is_too_large) {
        return FAIL(error, BERTH_ERROR_UNSUPPORTED, "the formula has too many values at once");
    }
    *made = pack(&self);
    return *made != NULL ? BERTH_OK : FAIL_MEMORY(error);
}

void bt_routine_destroy(routine *self) {
    if (self != NULL) {
        bt_executable_destroy(self->loop, self->loop_bytes);
        bt_os_free_aligned((void *)self->constants);
    }
}
