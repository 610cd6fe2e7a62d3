/* Cases of recurrences. */
#include <math.h>

#include "conformance/notation.h"
#include "core/graph/expression.h"

/* After x and the kernel come the inputs that the first four name, in this order. */
enum {
    STATES = 1 << 0,
    BIAS = 1 << 1,
    MASK = 1 << 2,
    DROPOUT = 1 << 3,
    ZEROS = 1 << 4,
    BACKWARDS = 1 << 5,
    TIME_ORDER = 1 << 6,
    HARD_GATES = 1 << 7,
    SOFTMAX = 1 << 8,
    ONLY_LAST = 1 << 9,
    ONLY_SEQUENCE = 1 << 10
};

static berth_tensor *apply_text(berth_graph *graph, berth_tensor *x, void *text) {
    return bt_graph_formula(graph, text, {"x", tensor_term(x)});
}

static berth_tensor *apply_softmax(berth_graph *graph, berth_tensor *x, void *user) {
    (void)user;
    return berth_op_softmax(graph, x);
}

static berth_recurrent_options options_of(const test_case *self, berth_graph *graph,
                                          berth_tensor **next) {
    berth_recurrent_options options = berth_recurrent_defaults();
    options.cell = self->cell;
    for (int i = 0; (self->features & STATES) && i < 1 + (self->cell == BERTH_CELL_LSTM); i++) {
        options.initial_states[i] = *next++;
    }
    options.bias = self->features & BIAS ? *next++ : NULL;
    options.mask = self->features & MASK ? *next++ : NULL;
    /* It is made of integers, since it has no gradient for differences to check. */
    options.dropout =
        self->features & DROPOUT ? berth_op_cast(graph, *next, BERTH_FLOAT32, 0.75) : NULL;
    options.zero_output_for_mask = (self->features & ZEROS) != 0;
    options.go_backwards = (self->features & BACKWARDS) != 0;
    options.keep_time_order = (self->features & TIME_ORDER) != 0;
    if (self->text != NULL) {
        options.activation = (berth_cell_activation){apply_text, (void *)self->text};
    }
    if (self->features & SOFTMAX) {
        options.activation.apply = apply_softmax;
    }
    if (self->features & HARD_GATES) {
        options.recurrent_activation =
            (berth_cell_activation){apply_text, (void *)"hard_sigmoid(x)"};
    }
    return options;
}

/* The kernel is scaled, or the steps would magnify each other's rounding. */
static void recur(const test_case *self, berth_graph *graph, berth_tensor **in,
                  berth_tensor **out) {
    berth_recurrent_options options = options_of(self, graph, in + 2);
    double units = (double)in[1]->type.shape.dims[0];
    berth_tensor *kernel = berth_op_affine(graph, in[1], 1 / sqrt(units), 0);
    if (self->features & ONLY_LAST) {
        berth_op_recurrent(graph, in[0], kernel, &options, NULL, out, NULL);
    } else if (self->features & ONLY_SEQUENCE) {
        berth_op_recurrent(graph, in[0], kernel, &options, out, NULL, NULL);
    } else {
        berth_op_recurrent(graph, in[0], kernel, &options, out, out + 1, out + 2);
    }
}

#define CELL(gates, batch, steps, units) \
    FLOATS(batch, steps, (int64_t)(gates) * (units)), FLOATS(units, (int64_t)(gates) * (units))
#define SIMPLE .cell = BERTH_CELL_SIMPLE
#define LSTM .cell = BERTH_CELL_LSTM
#define GRU .cell = BERTH_CELL_GRU
#define GRU_BEFORE .cell = BERTH_CELL_GRU_RESET_BEFORE

/* The kernel is a product of two thin matrices, so that a case of many units is still small. */
static void recur_with_factors(const test_case *self, berth_graph *graph, berth_tensor **in,
                               berth_tensor **out) {
    berth_tensor *kernel = berth_op_matmul(graph, in[1], in[2], NULL, BERTH_TRANSPOSE_NONE);
    recur(self, graph, (berth_tensor *[7]){in[0], kernel}, out);
}

static const test_case cases[] = {
    {"recurrent simple", recur, {CELL(1, 3, 5, 7)}, SIMPLE},
    {"recurrent simple of one",
     recur,
     {CELL(1, 1, 1, 1), FLOATS(1, 1)},
     SIMPLE,
     .features = STATES},
    {"recurrent simple with everything",
     recur,
     {CELL(1, 7, 4, 19), FLOATS(7, 19), INTS(0, 2, 7, 4), INTS(0, 3, 7, 19)},
     SIMPLE,
     .features = STATES | MASK | DROPOUT | BACKWARDS,
     .text = "x"},
    {"recurrent simple with ReLU", recur, {CELL(1, 5, 6, 70)}, KINKED, SIMPLE, .text = "relu(x)"},
    /* Its steps times its units are more than lavapipe's loops may run. */
    {"recurrent simple of many steps",
     recur,
     {CELL(1, 1, 1100, 61)},
     KINKED,
     SIMPLE,
     .features = ONLY_SEQUENCE},

    {"recurrent LSTM", recur, {CELL(4, 3, 5, 7)}, LSTM},
    {"recurrent LSTM of one", recur, {CELL(4, 1, 1, 1)}, LSTM},
    {"recurrent LSTM, last output", recur, {CELL(4, 13, 9, 64)}, LSTM, .features = ONLY_LAST},
    {"recurrent LSTM, prediction", recur, {CELL(4, 2, 7, 37)}, FORWARD, LSTM},
    {"recurrent LSTM with everything",
     recur,
     {CELL(4, 7, 4, 19), FLOATS(7, 19), FLOATS(7, 19), INTS(0, 2, 7, 4), INTS(0, 3, 7, 76)},
     LSTM,
     .features = STATES | MASK | DROPOUT | BACKWARDS | TIME_ORDER},
    {"recurrent LSTM with zeros for its mask",
     recur,
     {CELL(4, 5, 6, 3), INTS(0, 2, 5, 6)},
     LSTM,
     .features = MASK | ZEROS | BACKWARDS},
    {"recurrent LSTM with ReLU", recur, {CELL(4, 5, 6, 17)}, KINKED, LSTM, .text = "relu(x)"},
    {"recurrent LSTM with hard gates",
     recur,
     {FILLED(WIDE, 4, 5, 36), FLOATS(9, 36)},
     KINKED,
     LSTM,
     .features = HARD_GATES},
    {"recurrent LSTM with a formula",
     recur,
     {CELL(4, 3, 4, 21)},
     LSTM,
     .text = "x > 0 ? x * tanh(softplus(x)) : 0.6 * sin(x)"},
    {"recurrent LSTM with a softmax",
     recur,
     {CELL(4, 3, 3, 5), INTS(0, 2, 3, 3)},
     LSTM,
     .features = MASK | SOFTMAX},
    {"recurrent LSTM saturated", recur, {FILLED(HUGE, 3, 5, 68), FLOATS(17, 68)}, KINKED, LSTM},
    {"recurrent LSTM keeps NaN",
     recur,
     {FILLED(WITH_NAN, 13, 2, 4), FLOATS(1, 4), INTS(0, 2, 13, 2)},
     FORWARD,
     LSTM,
     .features = MASK},
    {"recurrent LSTM with a whole group of threads",
     recur_with_factors,
     {FLOATS(2, 2, 132), FLOATS(33, 2), FLOATS(2, 132)},
     LSTM},
    {"recurrent LSTM of many samples", recur, {CELL(4, 67, 3, 5)}, KINKED, LSTM},
    /* Its operands are too large for a core's cache, and its rows for one block of units. */
    {"recurrent LSTM of long sequences", recur, {CELL(4, 7, 60, 70)}, KINKED, LSTM},
    {"recurrent LSTM that fills a group", recur, {CELL(4, 6, 3, 250)}, KINKED, LSTM},
    {"recurrent LSTM of many units",
     recur,
     {CELL(4, 3, 3, 300), INTS(0, 3, 3, 3)},
     KINKED,
     LSTM,
     .features = MASK},

    {"recurrent GRU", recur, {CELL(3, 3, 5, 7), FLOATS(21)}, GRU, .features = BIAS},
    {"recurrent GRU without a bias", recur, {CELL(3, 1, 9, 64)}, GRU, .features = ONLY_SEQUENCE},
    {"recurrent GRU with everything",
     recur,
     {CELL(3, 7, 4, 19), FLOATS(7, 19), FLOATS(57), INTS(0, 2, 7, 4), INTS(0, 3, 7, 57)},
     GRU,
     .features = STATES | BIAS | MASK | DROPOUT},
    {"recurrent GRU of many units",
     recur,
     {CELL(3, 2, 3, 333), FLOATS(999), INTS(0, 3, 2, 999)},
     KINKED,
     GRU,
     .features = BIAS | DROPOUT | BACKWARDS,
     .text = "relu(x)"},

    {"recurrent GRU, reset before", recur, {CELL(3, 3, 5, 7)}, GRU_BEFORE},
    {"recurrent GRU, reset before, with everything",
     recur,
     {CELL(3, 7, 4, 19), FLOATS(7, 19), INTS(0, 2, 7, 4), INTS(0, 3, 7, 57)},
     GRU_BEFORE,
     .features = STATES | MASK | DROPOUT | BACKWARDS | ZEROS},
    {"recurrent GRU, reset before, of many units",
     recur,
     {CELL(3, 1, 3, 333), FLOATS(1, 333)},
     KINKED,
     GRU_BEFORE,
     .features = STATES | HARD_GATES},
    {"recurrent GRU, reset before, prediction",
     recur,
     {CELL(3, 9, 4, 33), FLOATS(9, 33), INTS(0, 2, 9, 4)},
     FORWARD,
     GRU_BEFORE,
     .features = STATES | MASK},
};

const case_table recurrent_cases = {cases, COUNT_OF(cases)};
