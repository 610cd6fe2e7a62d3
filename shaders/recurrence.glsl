/* The turns of either pass of a recurrence, which recurrence.h describes. The kernel that includes
 * this defines GRADIENT, LAST_BUFFER and READ_DSEQUENCE first, and take_turn() afterwards. */
#include "recurrence.h"

#define GATES (CELL == CELL_SIMPLE ? 1u : (CELL == CELL_LSTM ? 4u : 3u))
#define PLANES (CELL == CELL_SIMPLE ? 1u : GATES + 2u)
#define STATES (CELL == CELL_LSTM ? 2u : 1u)
#define STEP_TURNS (CELL == CELL_GRU_RESET_BEFORE ? 2u : 1u)
#define SOURCE_RUNS (GRADIENT ? PLANES : GATES)

#define IS_RESIDENT (STEPWISE == 0u)
#define SAMPLES (IS_RESIDENT ? 1u : STEPWISE_SAMPLES)
#define MAX_LANES (IS_RESIDENT ? MAX_RESIDENT_LANES : STEPWISE_LANES)
#define HELD_TRIPS (IS_RESIDENT ? HELD_QUADS / GATES : 0u)

/* The source is x or the tape, the result the sequence or dx, and the extra the tape or dq. */
#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, source) \
    INPUT(1, float, weights) \
    INPUT(2, uint, mask) \
    OUTPUT(3, float, workspace) \
    OUTPUT(4, float, result) \
    OUTPUT(5, float, state) \
    OUTPUT(6, float, extra) \
    LAST_BUFFER(INPUT)

/* Each thread's partial sums, and then a resident group's operands. */
#define PARTIAL_SUMS (SAMPLES * GATES * GROUP_SIZE)
#define SHARED(ARRAY) \
    ARRAY(float, exchange, (PARTIAL_SUMS + (IS_RESIDENT ? OPERANDS * GROUP_SIZE : 0u)))

RESOURCES(recurrence_parameters, BUFFERS, SHARED)
INPUT_QUADS(1, weights)
OUTPUT_QUADS(3, workspace)

/* A thread's place in the work. The first lanes each own a unit of one of the group's samples. */
STRUCT(position) {
    uint lane;
    uint lanes;
    uint column;
    uint tile;
    uint unit;
    uint quads;
    uint first_sample;
    uint own_sample;
    bool multiplies;
    bool has_operand; /* An owner has, and so have those that fill up the last quad with zeros. */
    bool owns;
};

/* What an owner reads for one step. */
STRUCT(step_inputs) {
    float runs[6];
    float dsequence;
    uint mask_bits;
    uint row; /* Among all samples' steps. */
};

/* What an owner keeps between turns. A float4 has a component for each gate. */
STRUCT(unit_state) {
    float h; /* Or its gradient, like c. */
    float c;
    float4 bias;
    float4 dropout;
    float4 operands;
};

INLINED_FUNCTION unit_state take_turn(recurrence_parameters s, position me, uint turn,
                                      step_inputs given, float4 sums, unit_state own WITH_BUFFERS);

FUNCTION position find_position(recurrence_parameters s) {
    position me;
    me.lane = quotient(THREAD, s.width);
    me.lanes = quotient(GROUP_SIZE, s.width);
    me.column = THREAD - me.lane * s.width.value;
    uint tiles_before = quotient(GROUP, s.sample_groups);
    me.tile = s.first_tile + tiles_before;
    me.unit = me.tile * s.width.value + me.column;
    me.quads = (s.units + 3u) / 4u;
    me.first_sample = (GROUP - tiles_before * s.sample_groups.value) * SAMPLES;
    me.own_sample = me.first_sample + me.lane;
    me.multiplies = me.tile < s.end_tile && me.unit < s.units;
    me.has_operand = me.tile < s.end_tile && me.unit < 4u * me.quads && me.lane < SAMPLES &&
                     me.own_sample < s.samples;
    me.owns = me.has_operand && me.multiplies;
    return me;
}

/* The owner's element in one of the `runs` runs of units that a tensor has in each row. */
FUNCTION uint place_of(recurrence_parameters s, position me, uint row, uint runs, uint run) {
    return (row * runs + run) * s.units + me.unit;
}

FUNCTION bool is_taken(step_inputs given) {
    return (given.mask_bits & MAGNITUDE_BITS) != 0u;
}

/* The turn that has no step reads that of its neighbour. */
INLINED_FUNCTION step_inputs read_step(recurrence_parameters s, position me,
                                       uint turn WITH_BUFFERS) {
    uint done = min(GRADIENT ? turn : max(turn, 1u) - 1u, s.last_turn - 1u) / STEP_TURNS;
    uint row = me.own_sample * s.steps + s.first_time + done * s.direction;
    step_inputs given = {{0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f}, 0.0f, 1u, row};
    if (me.owns) {
        UNROLL
        for (uint run = 0u; run < SOURCE_RUNS; run++) {
            given.runs[run] = source[place_of(s, me, row, SOURCE_RUNS, run) - s.skipped.source];
        }
        if (s.has_mask != 0u) {
            given.mask_bits = mask[row - s.skipped.mask];
        }
        given.dsequence = READ_DSEQUENCE(s, place_of(s, me, row, 1u, 0u));
    }
    return given;
}

/* A unit's element for each gate, from a part of the workspace that may be empty. */
INLINED_FUNCTION float4 read_gates(recurrence_parameters s, position me, uint start, uint end,
                                   uint row, float otherwise WITH_BUFFERS) {
    float values[4] = {otherwise, otherwise, otherwise, otherwise};
    UNROLL
    for (uint gate = 0u; gate < GATES; gate++) {
        if (me.owns && start < end) {
            values[gate] = workspace[start + place_of(s, me, row, GATES, gate)];
        }
    }
    return FLOAT4(values[0], values[1], values[2], values[3]);
}

INLINED_FUNCTION unit_state read_state(recurrence_parameters s, position me WITH_BUFFERS) {
    unit_state own = {0.0f, 0.0f, ZERO_QUAD, ZERO_QUAD, ZERO_QUAD};
    own.bias = read_gates(s, me, 0u, s.bias_end, 0u, 0.0f AND_BUFFERS);
    own.dropout = read_gates(s, me, s.bias_end, s.dropout_end, me.own_sample, 1.0f AND_BUFFERS);
    if (me.owns && s.has_state != 0u) {
        own.h = state[place_of(s, me, me.own_sample, STATES, 0u)];
        own.c = state[place_of(s, me, me.own_sample, STATES, STATES - 1u)];
    }
    return own;
}

/* Where an operand that a turn multiplies begins. Stepwise turns alternate between two sets. */
FUNCTION uint operand_start(recurrence_parameters s, position me, uint turn, uint member,
                            uint operand) {
    uint set = (turn & 1u) * s.samples + min(me.first_sample + member, s.samples - 1u);
    return IS_RESIDENT ? PARTIAL_SUMS + operand * GROUP_SIZE
                       : s.operands_start + (set * OPERANDS + operand) * 4u * me.quads;
}

SHARED_FUNCTION float4 read_operand(uint i WITH_BUFFERS WITH_SHARED) {
    if (IS_RESIDENT) {
        return FLOAT4(exchange[i], exchange[i + 1u], exchange[i + 2u], exchange[i + 3u]);
    }
    return QUAD(workspace, i);
}

SHARED_FUNCTION void write_operands(recurrence_parameters s, position me, uint turn,
                                    float4 values WITH_BUFFERS WITH_SHARED) {
    UNROLL
    for (uint operand = 0u; operand < OPERANDS; operand++) {
        uint i = operand_start(s, me, turn, me.lane, operand) + me.unit;
        if (IS_RESIDENT) {
            exchange[i] = component(values, operand);
        } else {
            workspace[i] = component(values, operand);
        }
    }
}

FUNCTION float4 read_weights(recurrence_parameters s, position me, uint gate,
                             uint quad WITH_BUFFERS) {
    uint line = (me.tile * GATES + gate) * me.quads + quad;
    return QUAD(weights, (line * s.width.value + me.column) * 4u - s.skipped.weights);
}

/* Where a step has two turns, the reset gate's product has one to itself. */
FUNCTION bool has_product(uint turn, uint gate) {
    return STEP_TURNS == 1u || (gate == 1u) == ((turn & 1u) == (GRADIENT ? 0u : 1u));
}

/* Adds a quad of terms to each of `sums`. WEIGHTS may use `gate`. */
#define ADD_TERMS(quad, WEIGHTS) \
    UNROLL \
    for (uint gate = 0u; gate < GATES; gate++) { \
        if (has_product(turn, gate)) { \
            float4 w = WEIGHTS; \
            UNROLL \
            for (uint member = 0u; member < SAMPLES; member++) { \
                uint start = operand_start(p, me, turn, member, OPERANDS > 1u ? gate : 0u); \
                float4 v = read_operand(start + 4u * (quad)AND_BUFFERS AND_SHARED); \
                uint i = member * GATES + gate; \
                sums[i] = sums[i] + v.x * w.x + v.y * w.y + v.z * w.z + v.w * w.w; \
            } \
        } \
    }

SHARED_FUNCTION float4 add_lanes(recurrence_parameters s, position me WITH_SHARED) {
    float totals[4] = {0.0f, 0.0f, 0.0f, 0.0f};
    UNROLL
    for (uint i = 0u; i < MAX_LANES * GATES; i++) {
        uint lane = i / GATES;
        uint gate = i % GATES;
        if (!IS_RESIDENT || lane < me.lanes) {
            totals[gate] +=
                exchange[(me.lane * GATES + gate) * GROUP_SIZE + lane * s.width.value + me.column];
        }
    }
    return FLOAT4(totals[0], totals[1], totals[2], totals[3]);
}

MAIN(recurrence_parameters, BUFFERS, SHARED) {
    position me = find_position(p);
    float4 held[HELD_QUADS];
    UNROLL
    for (uint i = 0u; i < HELD_TRIPS * GATES; i++) {
        uint quad = me.lane + i / GATES * me.lanes;
        held[i] = ZERO_QUAD;
        if (me.multiplies && quad < me.quads) {
            held[i] = read_weights(p, me, i % GATES, quad AND_BUFFERS);
        }
    }
    unit_state own = read_state(p, me AND_BUFFERS);
    step_inputs ahead = read_step(p, me, p.first_turn AND_BUFFERS);
    uint turn = p.first_turn;
    do {
        /* A step's inputs are asked for a turn early, so that no turn waits for memory. */
        step_inputs given = ahead;
        if (IS_RESIDENT) {
            ahead = read_step(p, me, turn + 1u AND_BUFFERS);
        }
        float sums[STEPWISE_SAMPLES * 4u];
        UNROLL
        for (uint i = 0u; i < SAMPLES * GATES; i++) {
            sums[i] = 0.0f;
        }
        uint end = me.multiplies && turn > 0u ? me.quads : 0u;
        UNROLL
        for (uint trip = 0u; trip < HELD_TRIPS; trip++) {
            if (me.lane + trip * me.lanes < end) {
                ADD_TERMS(me.lane + trip * me.lanes, held[trip * GATES + gate])
            }
        }
        for (uint quad = me.lane + HELD_TRIPS * me.lanes; quad < end; quad += me.lanes) {
            ADD_TERMS(quad, read_weights(p, me, gate, quad AND_BUFFERS))
        }
        UNROLL
        for (uint i = 0u; i < SAMPLES * GATES; i++) {
            exchange[i * GROUP_SIZE + THREAD] = sums[i];
        }
        BARRIER();
        if (me.owns) {
            own = take_turn(p, me, turn, given, add_lanes(p, me AND_SHARED), own AND_BUFFERS);
        }
        turn++;
        if (me.has_operand) {
            write_operands(p, me, turn, own.operands AND_BUFFERS AND_SHARED);
        }
        if (IS_RESIDENT) {
            BARRIER();
        }
    } while (IS_RESIDENT && turn < p.end_turn);
    if (me.owns) {
        UNROLL
        for (uint i = 0u; i < STATES; i++) {
            state[place_of(p, me, me.own_sample, STATES, i)] = i == 0u ? own.h : own.c;
        }
    }
}
