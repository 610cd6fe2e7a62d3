/* The backward pass of a recurrence, as core/types/recurrence.h defines it. Its operands are each
 * gate's dq, and its weights the transposed kernel. */
CONSTANT(1, CELL);
CONSTANT(2, STEPWISE);
CONSTANT(3, OPERANDS);

#define GRADIENT true
#define LAST_BUFFER(INPUT) INPUT(7, float, dsequences)
#define READ_DSEQUENCE(s, i) (s.has_dsequence != 0u ? dsequences[(i)-s.skipped.dsequence] : 0.0f)

#include "recurrence.glsl"

/* Writes dx and dq for the gates whose products come in the next turn, and returns that dq. */
INLINED_FUNCTION float4 write_gradients(recurrence_parameters s, position me, uint turn,
                                        step_inputs given, float4 dx, float4 dq WITH_BUFFERS) {
    UNROLL
    for (uint gate = 0u; gate < GATES; gate++) {
        uint i = place_of(s, me, given.row, GATES, gate);
        if (has_product(turn + 1u, gate)) {
            result[i - s.skipped.result] = is_taken(given) ? component(dx, gate) : 0.0f;
        }
        if (CELL == CELL_GRU) {
            extra[i - s.skipped.extra] = is_taken(given) ? component(dq, gate) : 0.0f;
        }
    }
    return is_taken(given) ? dq : ZERO_QUAD;
}

#define TAPE(plane) given.runs[plane]

INLINED_FUNCTION unit_state take_turn(recurrence_parameters s, position me, uint turn,
                                      step_inputs given, float4 sums, unit_state own WITH_BUFFERS) {
    float4 passed = sums * own.dropout;
    if (!has_product(turn, 1u)) {
        float4 reset = FLOAT4(0.0f, passed.z * TAPE(1), 0.0f, 0.0f);
        own.h += passed.x + passed.z * TAPE(PLANE_RESET);
        own.operands = write_gradients(s, me, turn, given, reset, reset AND_BUFFERS);
        return own;
    }
    own.h += passed.x + passed.y + passed.z + passed.w;
    if (turn == s.last_turn) {
        return own;
    }
    own.h += given.dsequence;
    float4 dx = FLOAT4(own.h * TAPE(0), 0.0f, 0.0f, 0.0f);
    float dh = 0.0f;
    float dc = 0.0f;
    if (CELL == CELL_LSTM) {
        dc = own.c + own.h * TAPE(PLANE_CARRY);
        dx = FLOAT4(dc * TAPE(0), dc * TAPE(1), dc * TAPE(2), own.h * TAPE(3));
        dc *= TAPE(PLANE_FORGET);
    } else if (CELL != CELL_SIMPLE) {
        dx.z = own.h * TAPE(2);
        dx.y = dx.z * TAPE(1);
        dh = own.h * TAPE(PLANE_UPDATE);
    }
    float4 dq = FLOAT4(dx.x, dx.y, CELL == CELL_GRU ? dx.z * TAPE(PLANE_RESET) : dx.z, dx.w);
    own.operands = write_gradients(s, me, turn, given, dx, dq AND_BUFFERS);
    own.h = is_taken(given) ? dh : own.h;
    own.c = is_taken(given) ? dc : own.c;
    return own;
}
