/* The rules of the recurrent op and of its gradient, which core/types/recurrence.h defines. */
#include "core/graph/descriptor.h"
#include "core/ops/recurrent/unrolled.h"

static const struct {
    const char *name;
    const char *gradient_name;
    int64_t gates;
    int64_t planes;
    int64_t states;
} cells[] = {
    [BERTH_CELL_SIMPLE] = {"simple_rnn", "simple_rnn_grad", 1, 1, 1},
    [BERTH_CELL_LSTM] = {"lstm", "lstm_grad", 4, 6, 2},
    [BERTH_CELL_GRU] = {"gru", "gru_grad", 3, 5, 1},
    [BERTH_CELL_GRU_RESET_BEFORE] = {"gru", "gru_grad", 3, 5, 1},
};

static int place_if(bool is_there, int *next) {
    return is_there ? (*next)++ : NO_RECURRENT_INPUT;
}

recurrence bt_recurrence(const operation *op) {
    const recurrent_attributes *own = &op->attributes.recurrent;
    recurrence self = {own->cell,
                       own->backwards,
                       .batch = op->inputs[0].shape.dims[0],
                       .steps = op->inputs[0].shape.dims[1],
                       .units = op->inputs[RECURRENT_KERNEL].shape.dims[0],
                       .gates = cells[own->cell].gates,
                       .planes = cells[own->cell].planes,
                       .states = cells[own->cell].states};
    int next = RECURRENT_KERNEL + 1;
    self.state = place_if(own->has_state, &next);
    self.bias = place_if(own->has_bias, &next);
    self.dsequence = place_if(own->has_dsequence, &next);
    self.mask = place_if(own->has_mask, &next);
    self.dropout = place_if(own->has_dropout, &next);
    return self;
}

static berth_shape state_shape(const recurrence *size) {
    return BERTH_SHAPE(size->batch, size->states * size->units);
}

static berth_shape sequence_shape(const recurrence *size, int64_t runs) {
    return BERTH_SHAPE(size->batch, size->steps, runs * size->units);
}

static void set_outputs(operation *op, const recurrence *size, int64_t first_runs, bool has_third,
                        int64_t third_runs) {
    op->output_count = has_third ? 3 : 2;
    op->outputs[0].shape = sequence_shape(size, first_runs);
    op->outputs[1].shape = state_shape(size);
    op->outputs[2] = (tensor_type){BERTH_FLOAT32, sequence_shape(size, third_runs)};
}

/* Its builder has checked the ranks of x and of the kernel. */
static berth_status infer_recurrent(operation *op, bt_error *error) {
    recurrence size = bt_recurrence(op);
    int64_t width = size.gates * size.units;
    const struct {
        int input;
        const char *role;
        berth_shape shape;
    } expected[] = {
        {RECURRENT_KERNEL, "a recurrent kernel", BERTH_SHAPE(size.units, width)},
        {RECURRENT_X, "inputs", sequence_shape(&size, size.gates)},
        {size.state, "states", state_shape(&size)},
        {size.bias, "a recurrent bias", BERTH_SHAPE(width)},
        {size.mask, "a mask", BERTH_SHAPE(size.batch, size.steps)},
        {size.dropout, "a dropout mask", BERTH_SHAPE(size.batch, width)},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        if (expected[i].input < op->input_count) {
            TRY(bt_expect_shape(op, expected[i].input, expected[i].role, expected[i].shape, error));
        }
    }
    set_outputs(op, &size, 1, op->attributes.recurrent.keeps_tape, size.planes);
    return BERTH_OK;
}

static berth_status infer_gradient(operation *op, bt_error *error) {
    (void)error;
    recurrence size = bt_recurrence(op);
    set_outputs(op, &size, size.gates, size.cell == BERTH_CELL_GRU, size.gates);
    return BERTH_OK;
}

static const graph_node *add_gradient_op(const gradient_call *call, const recurrence *size) {
    const graph_node *node = call->node;
    berth_tensor *dstate = call->output_gradients[RECURRENT_STATE];
    berth_tensor *dsequence = call->output_gradients[RECURRENT_SEQUENCE];
    berth_tensor *mask = node->inputs[size->mask];
    berth_tensor *dropout = node->inputs[size->dropout];
    const op_attributes attributes = {
        .recurrent = {size->cell, size->backwards, .has_state = dstate != NULL,
                      .has_dsequence = dsequence != NULL, .has_mask = mask != NULL,
                      .has_dropout = dropout != NULL}};
    berth_tensor *const optional[] = {dstate, dsequence, mask, dropout};
    berth_tensor *inputs[MAX_INPUTS] = {node->outputs[RECURRENT_TAPE],
                                        node->inputs[RECURRENT_KERNEL]};
    int count = RECURRENT_KERNEL + 1;
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        inputs[count] = optional[i];
        count += optional[i] != NULL;
    }
    WITH_STEM(call->graph, cells[size->cell].gradient_name);
    return bt_graph_add_node(call->graph, OP_RECURRENT_GRAD, &attributes, inputs, count);
}

/* The h that each step begins with: the sequence, moved on by one. */
static berth_tensor *previous_states(berth_graph *graph, const graph_node *node,
                                     const recurrence *size) {
    berth_tensor *sequence = node->outputs[RECURRENT_SEQUENCE];
    berth_tensor *state = node->inputs[size->state];
    int64_t shift = size->backwards ? -1 : 1;
    berth_tensor *moved = size->steps > 1 ? berth_op_pad(graph, sequence, 1, shift, -shift)
                                          : berth_op_fill(graph, sequence->type.shape, 0);
    if (state == NULL) {
        return moved;
    }
    berth_tensor *first = berth_op_reshape(graph, bt_unit_runs(graph, state, size->units, 0, 1),
                                           BERTH_SHAPE(size->batch, 1, size->units));
    int64_t time = recurrence_time(size, 0);
    return berth_op_slice_update(graph, moved, first, (const int64_t[]){0, time},
                                 (const int64_t[]){size->batch, time + 1}, NULL, 2);
}

static berth_tensor *as_rows(berth_graph *graph, berth_tensor *x) {
    return x == NULL ? NULL
                     : berth_op_reshape(graph, x,
                                        BERTH_SHAPE(type_rows(&x->type), type_columns(&x->type)));
}

static berth_tensor *sum_of_outer_products(berth_graph *graph, berth_tensor *h, berth_tensor *dq) {
    berth_tensor *left = as_rows(graph, h);
    return berth_op_matmul(graph, left, as_rows(graph, dq), NULL, BERTH_TRANSPOSE_A);
}

/* One product over all samples and steps; or one for each gate, if they see different states. */
static berth_tensor *kernel_gradient(berth_graph *graph, const graph_node *node,
                                     const recurrence *size, berth_tensor *dq) {
    berth_tensor *previous = previous_states(graph, node, size);
    berth_tensor *dropout = node->inputs[size->dropout];
    bool resets_before = size->cell == BERTH_CELL_GRU_RESET_BEFORE;
    if (dropout == NULL && !resets_before) {
        return sum_of_outer_products(graph, previous, dq);
    }
    berth_tensor *parts[MAX_GATES] = {NULL};
    for (int gate = 0; gate < size->gates; gate++) {
        berth_tensor *h = previous;
        if (dropout != NULL) {
            berth_tensor *own = bt_unit_runs(graph, dropout, size->units, gate, 1);
            h = berth_op_multiply(
                graph, h, berth_op_reshape(graph, own, BERTH_SHAPE(size->batch, 1, size->units)));
        }
        if (resets_before && gate == 2) {
            berth_tensor *tape = node->outputs[RECURRENT_TAPE];
            h = berth_op_multiply(graph, bt_unit_runs(graph, tape, size->units, TAPE_RESET, 1), h);
        }
        parts[gate] =
            sum_of_outer_products(graph, h, bt_unit_runs(graph, dq, size->units, gate, 1));
    }
    return berth_op_concatenate(graph, parts, (size_t)size->gates, 1);
}

static berth_tensor *recurrent_gradient(gradient_call *call, int input) {
    recurrence size = bt_recurrence(&call->node->op);
    if (input == size.mask || input == size.dropout) {
        return NULL;
    }
    call->shared = call->shared != NULL ? call->shared : add_gradient_op(call, &size);
    if (call->shared == NULL) {
        return NULL;
    }
    berth_tensor *const *results = call->shared->outputs;
    berth_tensor *dq = results[size.cell == BERTH_CELL_GRU ? RECURRENT_GRAD_DQ : RECURRENT_GRAD_DX];
    if (input == RECURRENT_KERNEL) {
        return kernel_gradient(call->graph, call->node, &size, dq);
    }
    if (input == size.bias) {
        return berth_op_sum(call->graph, dq, 0, 1);
    }
    return results[input == size.state ? RECURRENT_GRAD_DSTATE : RECURRENT_GRAD_DX];
}

/* Everything but the kernel and the bias is cut by its samples. */
static void letter_recurrent(lettered_op *self) {
    const operation *op = &self->op;
    int bias = bt_recurrence(op).bias;
    short_text notation = {""};
    for (int i = 0; i < operand_count(op); i++) {
        bool is_whole = i == RECURRENT_KERNEL || (i == bias && i < op->input_count);
        bt_text_append(notation.text, sizeof notation.text, "%s%.*s",
                       i == 0 ? "" : (i == op->input_count ? "->" : ","),
                       is_whole ? 0 : (int)operand_type(op, i)->shape.rank, "n..");
    }
    bt_spell_axes(self, notation.text);
}

static double recurrent_flops(const operation *op) {
    const double gate_flops = op->kind == OP_RECURRENT ? 20 : 2;
    recurrence size = bt_recurrence(op);
    return (double)(size.batch * size.steps * size.gates * size.units) *
           (2 * (double)size.units + gate_flops);
}

static int64_t count_steps(const operation *op) {
    return bt_recurrence(op).steps;
}

static const char *cell_name(const operation *op) {
    berth_cell cell = op->attributes.recurrent.cell;
    return op->kind == OP_RECURRENT ? cells[cell].name : cells[cell].gradient_name;
}

static const char *const cell_words[] = {"simple", "lstm", "gru", "gru_reset_before"};

static const attribute recurrent_schema[] = {
    WORD_ATTRIBUTE("cell", recurrent.cell, cell_words),
    ATTRIBUTE("backwards", recurrent.backwards),
    ATTRIBUTE("keeps_tape", recurrent.keeps_tape),
    ATTRIBUTE("has_state", recurrent.has_state),
    ATTRIBUTE("has_bias", recurrent.has_bias),
    ATTRIBUTE("has_dsequence", recurrent.has_dsequence),
    ATTRIBUTE("has_mask", recurrent.has_mask),
    ATTRIBUTE("has_dropout", recurrent.has_dropout),
    OPAQUE_ATTRIBUTE("activation", recurrent.activation),
    OPAQUE_ATTRIBUTE("gate_activation", recurrent.gate_activation),
    {NULL},
};

/* Neither has a signature, since berth/node.h has no way to show an activation. */
const op_descriptor bt_op_recurrent = {
    .attributes = recurrent_schema,
    .letter = letter_recurrent,
    .output_count = 2,
    .infer = infer_recurrent,
    .gradient = recurrent_gradient,
    .decompose = bt_decompose_recurrence,
    .flops = recurrent_flops,
    .rated_as = OP_MATMUL,
    .serial_products = count_steps,
    .function_name = cell_name,
};

const op_descriptor bt_op_recurrent_grad = {
    .attributes = recurrent_schema,
    .letter = letter_recurrent,
    .output_count = 2,
    .infer = infer_gradient,
    .decompose = bt_decompose_recurrence,
    .flops = recurrent_flops,
    .rated_as = OP_MATMUL,
    .serial_products = count_steps,
    .function_name = cell_name,
};
