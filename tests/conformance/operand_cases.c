/* Formulas at each place where a GPU evaluates them, with operands that are broadcast, many, or
 * results themselves. */
#include "conformance/notation.h"
#include "support/instructions.h"

/* Integers must match exactly, so their sum tells as much as they do. */
static void every_instruction(const test_case *self, berth_graph *graph, berth_tensor **in,
                              berth_tensor **out) {
    (void)self;
    berth_tensor *results[DO_CONSTANT];
    add_every_instruction(graph, in, in + 2, results);
    berth_tensor *floats[DO_CONSTANT];
    size_t count = 0;
    out[1] = in[2];
    for (opcode code = 0; code < DO_CONSTANT; code++) {
        if (bt_result_type(code) == VALUE_INT) {
            out[1] = berth_op_add(graph, out[1], results[code]);
        } else {
            floats[count++] = results[code];
        }
    }
    out[0] = berth_op_concatenate(graph, floats, count, 0);
}

/* It has two results, and a factor and a shift that may be broadcast. */
static void end_with_formula(berth_graph *graph, berth_tensor *x, berth_tensor *const *in,
                             berth_tensor **out) {
    out[0] = berth_op_add(graph, berth_op_multiply(graph, x, in[0]), in[1]);
    out[1] = berth_op_leaky_relu(graph, out[0], 0.25);
}

static void after_matmul(const test_case *self, berth_graph *graph, berth_tensor **in,
                         berth_tensor **out) {
    (void)self;
    berth_tensor *y = berth_op_matmul(graph, in[0], in[1], NULL, BERTH_TRANSPOSE_NONE);
    end_with_formula(graph, y, in + 2, out);
}

static void after_convolution(const test_case *self, berth_graph *graph, berth_tensor **in,
                              berth_tensor **out) {
    berth_window_options options = window_options(self);
    end_with_formula(graph, berth_op_conv2d(graph, in[0], in[1], NULL, &options), in + 2, out);
}

static void after_pool(const test_case *self, berth_graph *graph, berth_tensor **in,
                       berth_tensor **out) {
    (void)self;
    end_with_formula(graph, berth_op_max_pool2d(graph, in[0], 2, 2, NULL), in + 1, out);
}

static void after_gather(const test_case *self, berth_graph *graph, berth_tensor **in,
                         berth_tensor **out) {
    (void)self;
    end_with_formula(graph, berth_op_gather(graph, in[0], in[1], BERTH_FLOAT32, 1), in + 2, out);
}

static void after_sum(const test_case *self, berth_graph *graph, berth_tensor **in,
                      berth_tensor **out) {
    (void)self;
    end_with_formula(graph, berth_op_sum(graph, in[0], 0, 0), in + 1, out);
}

/* With its own five inputs it has more operands than there are bindings. */
static void after_normalization(const test_case *self, berth_graph *graph, berth_tensor **in,
                                berth_tensor **out) {
    (void)self;
    berth_tensor *y = berth_op_batch_norm(graph, in[0], in[1], in[2], in[3], in[4], 1e-3);
    end_with_formula(graph, y, in + 5, out);
}

static void before_mean(const test_case *self, berth_graph *graph, berth_tensor **in,
                        berth_tensor **out) {
    end_with_formula(graph, in[0], in + 1, out);
    out[1] = berth_op_mean(graph, out[1], self->axes[0], self->axes[1]);
}

static void polynomial(const test_case *self, berth_graph *graph, berth_tensor **in,
                       berth_tensor **out) {
    (void)self;
    out[0] = in[1];
    for (int i = 2; i < count_inputs(in); i++) {
        out[0] = berth_op_add(graph, berth_op_multiply(graph, out[0], in[0]), in[i]);
    }
}

static const test_case cases[] = {
    {"formula of every instruction",
     every_instruction,
     {POSITIVE(9), FLOATS(9), INTS(-40, 40, 9), INTS(-3, 9, 9)},
     FORWARD},
    {"formula after a matmul, by rows and columns",
     after_matmul,
     {FLOATS(19, 12), FLOATS(12, 8), FLOATS(19, 1), FLOATS(8)},
     FORWARD},
    {"formula after a matmul of odd width",
     after_matmul,
     {FLOATS(19, 12), FLOATS(12, 7), SCALAR, FLOATS(7)},
     FORWARD},
    {"formula after a split matmul",
     after_matmul,
     {FLOATS(3, 20001), FLOATS(20001, 4), FLOATS(3, 1), FLOATS(4)},
     FORWARD},
    {"formula after a convolution, by images and channels",
     after_convolution,
     {FLOATS(2, 6, 5, 8), FLOATS(3, 3, 8, 8), FLOATS(2, 1, 1, 8), SCALAR},
     SAME,
     FORWARD},
    {"formula after a pool",
     after_pool,
     {FILLED(DISTINCT, 2, 5, 6, 4), FLOATS(2, 1, 3, 1), FLOATS(4)},
     FORWARD},
    {"formula after a gather",
     after_gather,
     {FLOATS(11, 6), INTS(0, 11, 9), FLOATS(9, 1), FLOATS(9, 6)},
     FORWARD},
    {"formula after a sum", after_sum, {FLOATS(37, 3, 5), FLOATS(3, 1), SCALAR}, FORWARD},
    {"formula after a normalization",
     after_normalization,
     {FLOATS(9, 5), FLOATS(5), POSITIVE(5), FLOATS(5), FLOATS(5), FLOATS(9, 1), FLOATS(9, 5)},
     FORWARD},
    {"formula before a mean of a middle axis",
     before_mean,
     {FLOATS(3, 37, 5), FLOATS(37, 1), FLOATS(3, 1, 5)},
     .axes = {1, 1},
     FORWARD},
    {"formula of many operands",
     polynomial,
     {FLOATS(7, 5), FLOATS(7, 5), FLOATS(5), SCALAR, FLOATS(7, 1), FLOATS(7, 5), FLOATS(7, 5),
      SCALAR, FLOATS(7, 5), FLOATS(5)},
     FORWARD},
};

const case_table operand_cases = {cases, COUNT_OF(cases)};
