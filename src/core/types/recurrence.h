/* What the recurrent op and its gradient compute. Every operand is float32.
 *
 *     recurrent       x, kernel, [state], [bias], [mask], [dropout] -> sequence, state, [tape]
 *     recurrent_grad  tape, kernel, [dstate], [dsequence], [mask], [dropout] -> dx, dstate, [dq]
 *
 *     x, dx, dq       batch x steps x (gates * units)     kernel   units x (gates * units)
 *     sequence        batch x steps x units               bias     gates * units
 *     tape            batch x steps x (planes * units)    mask     batch x steps
 *     state           batch x (states * units): h, c      dropout  batch x (gates * units)
 *
 * A missing state, bias or gradient is zeros, and a missing mask or dropout is ones. Steps lie in
 * the order of time in every operand; `backwards` only makes the last of them run first. Samples
 * never meet, and no sum runs over them.
 *
 * A step turns h and c into h' and c', and the sequence holds h'. With the units of gate g written
 * as a suffix, q_g = (h * dropout_g) kernel_g + bias_g and s_g = x_g + q_g. A is `activation`,
 * G is `gate_activation`, and a dot marks the slope at the same argument. The tape holds the step's
 * partial derivatives, so the gradient is linear, and knows no activation.
 *
 * The gradient takes the steps in the opposite order. Each begins with dh += dsequence, and ends by
 * adding to dh the sum over the gates of p_g = dropout_g * (dq_g transposed(kernel_g)). There dq_g
 * is dx_g unless it is given below, and only BERTH_CELL_GRU has dq as an output.
 *
 *     SimpleRNN  h' = A(s_0)
 *       tape     A.(s_0)
 *       gradient dx_0 = dh t_0;  dh = 0
 *
 *     LSTM       i, f, g, o = G(s_0), G(s_1), A(s_2), G(s_3);  c' = f c + i g;  h' = o A(c')
 *       tape     g G.(s_0),  c G.(s_1),  i A.(s_2),  A(c') G.(s_3),  f,  o A.(c')
 *       gradient dc += dh t_5;  dx = dc t_0, dc t_1, dc t_2, dh t_3;  dc = dc t_4;  dh = 0
 *
 *     GRU        z, r = G(s_0), G(s_1);  s_2 = x_2 + r q_2;  h' = z h + (1 - z) A(s_2)
 *       tape     (h - A(s_2)) G.(s_0),  q_2 G.(s_1),  (1 - z) A.(s_2),  z,  r
 *       gradient dx_0 = dh t_0;  dx_2 = dh t_2;  dx_1 = dx_2 t_1;  dq_2 = dx_2 t_4;  dh = dh t_3
 *
 *     GRU, reset before: the same, but s_2 = x_2 + (r * h * dropout_2) kernel_2
 *       tape     the same, but t_1 = h G.(s_1)
 *       gradient dx_0 = dh t_0;  dx_2 = dh t_2;  dx_1 = p_2 t_1;  dh = dh t_3, and p_2 is
 *                multiplied by t_4 before it is added. So each pass has two products in a row.
 *
 * Where the mask is 0, h' = h and c' = c, the tape, dx and dq are zeros, and dh and dc pass on as
 * they are once dsequence is added. That is a selection: a NaN in x there changes nothing. What
 * Keras gives as outputs under a mask is made from the sequence by other ops.
 */
#ifndef BERTH_CORE_TYPES_RECURRENCE_H
#define BERTH_CORE_TYPES_RECURRENCE_H

#include "core/types/operation.h"

/* The places of the first two inputs, and of the outputs. A gradient's are in the same order. */
enum { RECURRENT_X, RECURRENT_KERNEL };
enum { RECURRENT_SEQUENCE, RECURRENT_STATE, RECURRENT_TAPE };
enum { RECURRENT_GRAD_TAPE = RECURRENT_X };
enum { RECURRENT_GRAD_DX, RECURRENT_GRAD_DSTATE, RECURRENT_GRAD_DQ };

enum { MAX_GATES = 4, MAX_PLANES = 6, MAX_STATES = 2 };

/* The tape's planes that follow the one for each gate. */
enum { TAPE_UPDATE = 3, TAPE_RESET };
enum { TAPE_FORGET = 4, TAPE_CARRY };

/* The place of an input that the op lacks: one past its last. */
enum { NO_RECURRENT_INPUT = MAX_INPUTS - 1 };

/* The sizes of either op, and the places of its optional inputs. */
typedef struct {
    berth_cell cell;
    bool backwards;
    int64_t batch;
    int64_t steps;
    int64_t units;
    int64_t gates;
    int64_t planes;
    int64_t states;
    int state; /* For a gradient, dstate. */
    int bias;
    int dsequence;
    int mask;
    int dropout;
} recurrence;

recurrence bt_recurrence(const operation *op);

/* The time of the step that the forward pass takes `turn`th. */
static inline int64_t recurrence_time(const recurrence *self, int64_t turn) {
    return self->backwards ? self->steps - 1 - turn : turn;
}

#endif
