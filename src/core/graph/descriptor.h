/* The rules of each op. Passes read these and never switch on the op. */
#ifndef BERTH_CORE_GRAPH_DESCRIPTOR_H
#define BERTH_CORE_GRAPH_DESCRIPTOR_H

#include "core/graph/axes.h"
#include "core/graph/elementwise.h"
#include "core/graph/graph.h"
#include "core/graph/schema.h"

/* What a gradient rule works from. It lasts for all the inputs of one node. */
typedef struct {
    berth_graph *graph;
    const graph_node *node;
    berth_tensor *output_gradients[MAX_OUTPUTS]; /* At least one is not NULL. */
    bool asked_for[MAX_INPUTS]; /* Whether the caller wants that input's own gradient. */
    const graph_node *shared;   /* For work that several inputs need. */
} gradient_call;

#define INPUT_BIT(index) (1U << (index))

typedef struct {
    /* These two are what an outside backend sees, and once released they never change. In the
     * signature, [x] is optional and &x is updated in place. An op that it never sees has none. */
    const char *signature;
    const attribute *attributes;

    /* How it can be cut into slices, in the notation of axes.h; or `letter`, where that depends on
     * the op. If its attributes hold sizes or places, `narrow` makes them those of a slice. */
    const char *axes;
    void (*letter)(lettered_op *self);
    void (*narrow)(op_attributes *attributes, char letter, int64_t first, int64_t count);

    /* For sharing a batch out. `letter_samples` letters an op that has no other need to be cut.
     * With `adds_up`, a result that lacks the letter is the sum of the slices'. `share` adds what a
     * slice along the first axis needs, where the op alone would not give the whole's results. */
    void (*letter_samples)(lettered_op *self);
    bool adds_up;
    void (*share)(berth_graph *graph, const operation *op, berth_tensor *const *inputs,
                  berth_tensor **outputs);

    int output_count;
    unsigned updated_inputs; /* INPUT_BITs of the variables that it changes in place. */
    unsigned int32_inputs;   /* INPUT_BITs of the inputs that are int32, */
    unsigned untyped_inputs; /* and of those of any type. The rest are float32. */
    bool takes_integers;     /* Whether those may all be int32 instead, and then its results are. */
    bool is_view;
    bool is_exchange; /* Whether the core runs it, with the other ranks, and so must never drop it.
                       */
    bool runs_early;  /* Whether it runs as soon as it can, and not in the graph's order. */

    /* In place of `updated_inputs`, where that depends on the attributes. */
    bool (*updates)(const operation *op, int input);

    /* For an op that works element by element, and so needs no kernel: its result's element. */
    formula_term (*formula)(const formula_call *call);
    /* For any other: whether such ops may be fused after its one result, or before its input. */
    bool takes_epilogue;
    bool takes_prologue;

    /* Checks the inputs' shapes and the attributes, and sets the outputs. They come to it as
     * float32 in the first input's shape, so an op for which that is right can leave it NULL. */
    berth_status (*infer)(operation *op, bt_error *error);

    /* Adds the ops for one input's gradient and returns it, or NULL if it has no part to add.
     * That of an input that was broadcast may have the larger shape, and is then summed. */
    berth_tensor *(*gradient)(gradient_call *call, int input);

    /* For a coarse op: adds simpler ops that give the same outputs, from the first release if they
     * can. A GPU with no rule for the op runs those, as may an outside backend that declines it. */
    void (*decompose)(berth_graph *graph, const operation *op, berth_tensor *const *inputs,
                      berth_tensor **outputs);

    /* Arithmetic in one run: `flops` if it is set, or else so much for each element of the
     * largest operand. */
    double (*flops)(const operation *op);
    double flops_per_element;

    /* Memory traffic in one run, if that is not every operand once. */
    double (*bytes)(const operation *op);

    /* If it is set, the op whose rates the cost model uses, so that this one needs no probe. */
    op_kind rated_as;

    /* For an op that is rated as a matrix product: how many of them it runs, one after another. */
    int64_t (*serial_products)(const operation *op);

    /* For an op that is a matrix product, or a stack of them: the sizes of one. A convolution and
     * its two gradients all give those of the convolution, and zeros if it is depthwise. */
    matmul_sizes (*product)(const operation *op);

    /* For an op whose second input holds indices: the first value that is out of range. */
    int64_t (*index_limit)(const operation *op);

    /* For an op that stands for a family of functions: the name of this one. */
    const char *(*function_name)(const operation *op);
} op_descriptor;

#define OP_DECLARATION(NAME, name) extern const op_descriptor bt_op_##name;
OP_LIST(OP_DECLARATION)

const op_descriptor *bt_op_descriptor(op_kind kind);

/* Checks an op whose kind, attributes and inputs are set, and fills in its outputs. */
berth_status bt_operation_infer(operation *op, bt_error *error);

/* Fails unless an input has the `expected` shape. `role` is what the message calls the input. */
berth_status bt_expect_shape(const operation *op, int input, const char *role, berth_shape expected,
                             bt_error *error);

/* Fails if the first input is a scalar, for ops that work along its last axis. */
berth_status bt_expect_last_axis(const operation *op, bt_error *error);

berth_status bt_expect_counter(const operation *op, int input, bt_error *error);

/* Whether the graph accepts `x`, and it is a batch of images. `subject` is what needs them. */
bool bt_accepts_images(berth_graph *graph, const berth_tensor *x, const char *subject);

/* Sets the result's shape to that of all the inputs, broadcast as NumPy does. `verb` is for the
 * message, as in "cannot add shapes". */
berth_status bt_infer_broadcast(operation *op, const char *verb, bt_error *error);

/* Fails if a function is not defined on the type of the op's first input. */
berth_status bt_expect_domain(const operation *op, const scalar_function *function,
                              bt_error *error);

/* Sums away the axes along which `shape` was broadcast to give the shape of `x`. */
berth_tensor *bt_sum_to_shape(berth_graph *graph, berth_tensor *x, berth_shape shape);

/* Multiplies the sum over a run of axes by `scale`. `end` is one past the last of them. */
berth_tensor *bt_scaled_sum(berth_graph *graph, berth_tensor *x, int64_t begin, int64_t end,
                            double scale);

#endif
