/* Splits a formula into the steps that a variant compiles and the block that it reads at run time.
 */
#include "backends/gpu/formula.h"

#include <stddef.h>
#include <string.h>

#define IS_AT(field, place) (offsetof(formula_block, field) == (place) * sizeof(uint))

_Static_assert(IS_AT(loads, BLOCK_LOADS) && IS_AT(scalars, BLOCK_SCALARS) &&
                   IS_AT(stores, BLOCK_STORES) && IS_AT(places, BLOCK_PLACES) &&
                   IS_AT(runs, BLOCK_RUNS) && IS_AT(constants, BLOCK_CONSTANTS) &&
                   IS_AT(run_words, BLOCK_HEAD_WORDS) && ANY_BROADCASTS + 1 == MAX_CONSTANTS &&
                   MAX_RUNS == BERTH_MAX_RANK / 2,
               "the kernels and the host disagree on formulas");

/* Those of the instructions that have a loop, at the most. */
enum { LOOP_TRIPS = 32 };

typedef struct {
    const lowering *owner;
    const formula *source;
    free_operands numbers;
    bound_formula *bound;
    formula_operand *operands;
    uint result_words[MAX_RESULTS];
} binder;

static berth_status decline(const binder *self, const char *what) {
    return FAIL(self->owner->error, BERTH_ERROR_UNSUPPORTED,
                "its formula has more %s than its kernel has room for", what);
}

/* Takes the lowest of some free numbers. */
static berth_status take_operand(binder *self, uint choices, gpu_binding binding, uint *number) {
    if (choices == 0) {
        return decline(self, "operands");
    }
    for (*number = 0; (choices >> *number & 1) == 0; ++*number) {
    }
    self->numbers.readable &= ~(1U << *number);
    self->numbers.writable &= ~(1U << *number);
    self->operands[*number].binding = binding;
    return BERTH_OK;
}

static berth_status take_input(binder *self, int input, uint *number) {
    uint only_readable = self->numbers.readable & ~self->numbers.writable;
    return take_operand(self, only_readable != 0 ? only_readable : self->numbers.readable,
                        READS(self->owner->inputs[input]), number);
}

static berth_status bind_result(binder *self, const formula_result *result, uint *word) {
    if (result->to == TO_REDUCTION) {
        *word = WORD_VALUE;
        return BERTH_OK;
    }
    const buffer_span *spans = result->to == TO_INPUT ? self->owner->inputs : self->owner->outputs;
    TRY(take_operand(self, self->numbers.writable, WRITES(spans[result->operand]), word));
    self->bound->block.stores |= 1U << *word;
    return BERTH_OK;
}

static berth_status bind_scalar(binder *self, int input, uint element, uint *word) {
    static const broadcast single_number = {0};
    TRY(take_input(self, input, word));
    self->operands[*word].pattern = &single_number;
    self->bound->block.scalars |= 1U << *word;
    self->bound->block.places[*word] = element;
    return BERTH_OK;
}

static berth_status add_runs(binder *self, const broadcast *pattern, uint operand) {
    bound_formula *bound = self->bound;
    uint *next = bound->block.run_words + bound->run_word_count;
    bound->block.runs[operand] = (uint)block_words(bound);
    bound->run_word_count += 1 + (uint)pattern->run_count * RUN_WORDS;
    if (bound->run_word_count > MAX_RUN_WORDS) {
        return decline(self, "broadcasts");
    }
    *next++ = (uint)pattern->run_count;
    for (int i = 0; i < pattern->run_count; i++, next += RUN_WORDS) {
        const divisor pair[] = {bt_gpu_divisor(min_of(pattern->runs[i].step, INT32_MAX)),
                                bt_gpu_divisor(min_of(pattern->runs[i].size, INT32_MAX))};
        memcpy(next, pair, sizeof pair);
        next[RUN_WORDS - 1] = (uint)pattern->runs[i].stride;
    }
    bound->broadcasts |= (1U | (uint)(pattern->run_count > 1) << FORMULA_OPERANDS) << operand;
    self->operands[operand].pattern = pattern;
    return BERTH_OK;
}

/* A variable that is updated is read from the operand that it is written to. */
static berth_status bind_load(binder *self, int input, uint *word) {
    const formula *source = self->source;
    const broadcast *pattern = &source->broadcasts[input];
    bool is_whole = broadcast_is_whole(pattern, source->count);
    if (!is_whole && pattern->run_count == 0) {
        return bind_scalar(self, input, 0, word);
    }
    int result = 0;
    while (result < source->result_count &&
           (source->results[result].to != TO_INPUT || source->results[result].operand != input)) {
        result++;
    }
    if (result < source->result_count) {
        *word = self->result_words[result];
    } else {
        TRY(take_input(self, input, word));
    }
    self->bound->block.loads |= 1U << *word;
    return is_whole ? BERTH_OK : add_runs(self, pattern, *word);
}

/* For an instruction that has no operands. */
static berth_status bind_word(binder *self, const instruction *next, uint *word) {
    bound_formula *bound = self->bound;
    switch (next->code) {
    case DO_CONSTANT:
        if (bound->constant_count == FORMULA_CONSTANTS) {
            return decline(self, "constants");
        }
        *word = WORD_CONSTANTS + bound->constant_count;
        bound->block.constants[bound->constant_count++] = next->bits;
        return BERTH_OK;
    case DO_LOAD:
        return bind_load(self, next->input, word);
    case DO_LOAD_AT:
        return bind_scalar(self, next->input, next->bits, word);
    case DO_ANCHOR:
        *word = WORD_VALUE;
        return BERTH_OK;
    default:
        return FAIL(self->owner->error, BERTH_ERROR_UNSUPPORTED,
                    "dropout is faster alone, where one draw serves four elements");
    }
}

/* A comparison gives no -0, so its bits can be tested as they are. A driver then sees through the
 * 1 or 0, and saves a third of the instructions of ReLU's gradient. */
static opcode choose_code(const formula *source, const instruction *next) {
    opcode first = source->code[next->operands[0]].code;
    bool compares =
        first == DO_LESS || first == DO_LESS_EQUAL || first == DO_EQUAL || first == DO_NOT_EQUAL;
    return next->code == DO_SELECT && compares ? DO_INT_SELECT : next->code;
}

static berth_status add_step(binder *self, const instruction *next) {
    bound_formula *bound = self->bound;
    formula_step *step = &bound->steps[bound->length++];
    int count = bt_operand_count(next->code);
    if (count == 0) {
        uint word = 0;
        TRY(bind_word(self, next, &word));
        *step = (formula_step){STEP_READ, {(uint8_t)word}};
        return BERTH_OK;
    }
    step->code = (uint8_t)choose_code(self->source, next);
    for (int i = 0; i < (int)COUNT_OF(step->operands); i++) {
        step->operands[i] = next->operands[i < count ? i : 0];
    }
    bound->trips += next->code == DO_MODULO || next->code == DO_INT_POWER ? LOOP_TRIPS : 0;
    return BERTH_OK;
}

berth_status bt_gpu_bind_formula(const lowering *self, const formula *source, uint site,
                                 free_operands numbers, bound_formula *bound,
                                 formula_operand operands[FORMULA_OPERANDS]) {
    uint8_t length = (uint8_t)(source->length + source->result_count);
    *bound = (bound_formula){site, 1, {{STEP_BEGIN, {(uint8_t)site, length}}}, .trips = 1};
    memset(operands, 0, FORMULA_OPERANDS * sizeof *operands);
    binder state = {self, source, numbers, bound, operands};
    for (int i = 0; i < source->result_count; i++) {
        TRY(bind_result(&state, &source->results[i], &state.result_words[i]));
    }
    for (int i = 0; i < source->length; i++) {
        TRY(add_step(&state, &source->code[i]));
    }
    for (int i = 0; i < source->result_count; i++) {
        bound->steps[bound->length++] = (formula_step){
            STEP_WRITE, {(uint8_t)state.result_words[i], (uint8_t)source->results[i].value}};
    }
    return BERTH_OK;
}

bool bt_gpu_add_formula(gpu_variant *variant, bound_formula *added) {
    formula_code *code = &variant->formulas;
    size_t bytes = added->length * sizeof *added->steps;
    uint number = 0;
    while (number < code->length && (next_formula(code, number) != number + added->length ||
                                     memcmp(&code->steps[number], added->steps, bytes) != 0)) {
        number = next_formula(code, number);
    }
    if (number + added->length > MAX_STEPS) {
        return false;
    }
    if (number == code->length) {
        memcpy(&code->steps[number], added->steps, bytes);
        code->length += added->length;
    }
    added->block.number = number;
    uint32_t *constants = variant->constants;
    constants[CONSTANT_COUNT] = (uint)max_of(constants[CONSTANT_COUNT], added->constant_count);
    constants[ANY_LOADS] |= added->block.loads;
    constants[ANY_SCALARS] |= added->block.scalars;
    constants[ANY_STORES] |= added->block.stores;
    constants[ANY_BROADCASTS] |= added->broadcasts;
    return true;
}
