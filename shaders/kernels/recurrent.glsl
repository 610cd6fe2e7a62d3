/* The forward pass of a recurrence, as core/types/recurrence.h defines it. Its operand is h, or
 * one for each gate where dropout or the reset gate makes them differ. */
CONSTANT(1, CELL);
CONSTANT(2, STEPWISE);
CONSTANT(3, OPERANDS);

#define GRADIENT false
#define LAST_BUFFER(INPUT) INPUT(7, uint, table)
#define READ_DSEQUENCE(s, i) 0.0f

#include "recurrence.glsl"

CONSTANT_VIEW(7, uint, table)
#define TABLE AS_CONSTANT(table)

#include "formula.glsl"

STRUCT(activated) {
    float value;
    float slope;
};

/* The formula has both activations, and the compiler drops the one that is not asked for. */
INLINED_FUNCTION activated activate(uint word, float x WITH_BUFFERS) {
    formula_words words;
    READ_CONSTANTS(words, 0u)
    words.word[WORD_VALUE] = BITS_OF_FLOAT(x);
    formula_words results = EVALUATE(SITE_ALONE, words);
    activated y = {FLOAT_FROM_BITS(results.word[word]), FLOAT_FROM_BITS(results.word[word + 1u])};
    return y;
}

#define ACTIVATION(x) activate(WORD_ACTIVATION, (x)AND_BUFFERS)
#define GATE(x) activate(WORD_GATE_ACTIVATION, (x)AND_BUFFERS)
#define RECORD(plane, value) \
    if (s.has_tape != 0u) { \
        extra[place_of(s, me, given.row, PLANES, plane) - s.skipped.extra] = \
            is_taken(given) ? (value) : 0.0f; \
    }

INLINED_FUNCTION unit_state take_turn(recurrence_parameters s, position me, uint turn,
                                      step_inputs given, float4 sums, unit_state own WITH_BUFFERS) {
    if (turn == 0u) {
        own.operands = own.h * own.dropout;
        return own;
    }
    float4 q = sums + own.bias;
    float h;
    float c = 0.0f;
    if (CELL == CELL_SIMPLE) {
        activated next = ACTIVATION(given.runs[0] + q.x);
        RECORD(0u, next.slope)
        h = next.value;
    } else if (CELL == CELL_LSTM) {
        activated i = GATE(given.runs[0] + q.x);
        activated f = GATE(given.runs[1] + q.y);
        activated g = ACTIVATION(given.runs[2] + q.z);
        activated o = GATE(given.runs[3] + q.w);
        c = f.value * own.c + i.value * g.value;
        activated shown = ACTIVATION(c);
        RECORD(0u, g.value * i.slope)
        RECORD(1u, own.c * f.slope)
        RECORD(2u, i.value * g.slope)
        RECORD(3u, shown.value * o.slope)
        RECORD(PLANE_FORGET, f.value)
        RECORD(PLANE_CARRY, o.value * shown.slope)
        h = o.value * shown.value;
    } else {
        float term = q.z;
        if (has_product(turn, 1u)) {
            activated r = GATE(given.runs[1] + q.y);
            float to_reset = CELL == CELL_GRU ? q.z : own.h;
            RECORD(1u, to_reset * r.slope)
            RECORD(PLANE_RESET, r.value)
            term = r.value * to_reset;
        }
        if (!has_product(turn, 2u)) {
            own.operands = FLOAT4(own.h, 0.0f, term, 0.0f) * own.dropout;
            return own;
        }
        activated z = GATE(given.runs[0] + q.x);
        activated candidate = ACTIVATION(given.runs[2] + term);
        RECORD(0u, (own.h - candidate.value) * z.slope)
        RECORD(2u, (1.0f - z.value) * candidate.slope)
        RECORD(PLANE_UPDATE, z.value)
        h = z.value * own.h + (1.0f - z.value) * candidate.value;
    }
    own.h = is_taken(given) ? h : own.h;
    own.c = is_taken(given) ? c : own.c;
    own.operands = own.h * own.dropout;
    result[place_of(s, me, given.row, 1u, 0u) - s.skipped.result] = own.h;
    return own;
}
