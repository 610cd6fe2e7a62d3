/* berth_op_recurrent(): checks the options, adds the op or its steps, and makes Keras's outputs. */
#include "base/options.h"
#include "core/graph/descriptor.h"
#include "core/graph/expression.h"
#include "core/ops/recurrent/tracing.h"
#include "core/ops/recurrent/unrolled.h"

/* The op that is being put together. */
typedef struct {
    berth_graph *graph;
    berth_recurrent_options options;
    operation op;
    berth_tensor *inputs[MAX_INPUTS];
    berth_tensor *outputs[MAX_OUTPUTS];
} recurrent_call;

static berth_tensor *apply_tanh(berth_graph *graph, berth_tensor *x, void *user) {
    (void)user;
    return berth_op_tanh(graph, x);
}

static berth_tensor *apply_sigmoid(berth_graph *graph, berth_tensor *x, void *user) {
    (void)user;
    return berth_op_sigmoid(graph, x);
}

static bool accepts_options(recurrent_call *self, const berth_recurrent_options *given) {
    berth_recurrent_options *options = &self->options;
    bt_error cause;
    if (bt_options_read(options, sizeof *options, given, &cause) != BERTH_OK) {
        bt_graph_fail(self->graph, &cause);
    } else if ((unsigned)options->cell > BERTH_CELL_GRU_RESET_BEFORE) {
        bt_graph_refuse(self->graph, "%d is not a berth_cell", (int)options->cell);
    } else if (options->bias != NULL && options->cell != BERTH_CELL_GRU) {
        bt_graph_refuse(self->graph,
                        "only BERTH_CELL_GRU has a recurrent bias; add it to the inputs");
    } else if (options->initial_states[1] != NULL && options->cell != BERTH_CELL_LSTM) {
        bt_graph_refuse(self->graph, "only an LSTM has a second state");
    }
    if (options->activation.apply == NULL) {
        options->activation.apply = apply_tanh;
    }
    if (options->recurrent_activation.apply == NULL) {
        options->recurrent_activation.apply = apply_sigmoid;
    }
    return bt_graph_usable(self->graph);
}

/* Returns whether there is one. */
static bool add_input(recurrent_call *self, berth_tensor *input) {
    if (input == NULL || !bt_graph_accepts(self->graph, input)) {
        return false;
    }
    self->inputs[self->op.input_count] = input;
    self->op.inputs[self->op.input_count++] = input->type;
    return true;
}

static berth_tensor *joined_states(const recurrent_call *self, const recurrence *size) {
    berth_tensor *const *given = self->options.initial_states;
    if (given[0] == NULL && given[1] == NULL) {
        return NULL;
    }
    berth_shape shape = BERTH_SHAPE(size->batch, size->units);
    berth_tensor *parts[MAX_STATES] = {NULL};
    for (int i = 0; i < MAX_STATES && i < size->states; i++) {
        parts[i] = given[i] != NULL ? given[i] : berth_op_fill(self->graph, shape, 0);
        if (bt_graph_accepts(self->graph, parts[i]) &&
            !bt_shape_equal(&parts[i]->type.shape, &shape)) {
            bt_graph_refuse(self->graph, "%s needs initial states of shape %s, but got %s",
                            bt_operation_name(&self->op), bt_shape_text(&shape).text,
                            bt_shape_text(&parts[i]->type.shape).text);
        }
    }
    return berth_op_concatenate(self->graph, parts, (size_t)size->states, 1);
}

static berth_tensor *float_mask(berth_graph *graph, berth_tensor *mask) {
    return berth_tensor_dtype(mask) == BERTH_FLOAT32 ? mask
                                                     : berth_op_cast(graph, mask, BERTH_FLOAT32, 1);
}

static bool accepts_inputs(recurrent_call *self, berth_tensor *x, berth_tensor *kernel) {
    berth_graph *graph = self->graph;
    const berth_recurrent_options *options = &self->options;
    if (x->type.shape.rank != 3 || kernel->type.shape.rank != 2) {
        bt_graph_refuse(graph,
                        "a recurrence needs inputs of batch x steps x (gates * units) and a kernel "
                        "of units x (gates * units), but got %s and %s",
                        bt_shape_text(&x->type.shape).text,
                        bt_shape_text(&kernel->type.shape).text);
        return false;
    }
    recurrent_attributes *own = &self->op.attributes.recurrent;
    *own = (recurrent_attributes){options->cell, options->go_backwards};
    add_input(self, x);
    add_input(self, kernel);
    recurrence size = bt_recurrence(&self->op);
    own->has_state = add_input(self, joined_states(self, &size));
    own->has_bias = add_input(self, options->bias);
    own->has_mask = add_input(self, float_mask(graph, options->mask));
    own->has_dropout = options->dropout != NULL &&
                       add_input(self, berth_op_stop_gradient(graph, options->dropout));
    bt_error cause;
    if (bt_graph_usable(graph) && bt_operation_infer(&self->op, &cause) != BERTH_OK) {
        bt_graph_fail(graph, &cause);
    }
    return bt_graph_usable(graph);
}

/* The nodes that this adds lead nowhere, and so never run. */
static bool trace(berth_graph *graph, const berth_cell_activation *activation, berth_shape shape,
                  traced_function *result) {
    berth_tensor *x = berth_op_fill(graph, shape, 0);
    berth_tensor *y = x != NULL ? activation->apply(graph, x, activation->user) : NULL;
    return x != NULL && bt_accepts_activated(graph, x, y) && bt_trace_function(x, y, result);
}

static void add_recurrence(recurrent_call *self, const recurrence *size) {
    berth_graph *graph = self->graph;
    recurrent_attributes *own = &self->op.attributes.recurrent;
    const berth_cell_activation activations[] = {self->options.activation,
                                                 self->options.recurrent_activation};
    berth_shape shape = BERTH_SHAPE(size->batch, size->units);
    if (!trace(graph, &activations[0], shape, &own->activation) ||
        (size->gates > 1 && !trace(graph, &activations[1], shape, &own->gate_activation))) {
        bt_unroll_recurrence(graph, &self->op, self->inputs, activations, self->outputs);
        return;
    }
    own->keeps_tape = true; /* Rewriting drops it if no gradient reads it. */
    const graph_node *node = bt_graph_add_node(graph, OP_RECURRENT, &self->op.attributes,
                                               self->inputs, self->op.input_count);
    for (int i = 0; node != NULL && i < node->op.output_count; i++) {
        self->outputs[i] = node->outputs[i];
    }
}

/* Batch x steps: whether a step's output is its state, and not zeros. NULL if every one is. */
static berth_tensor *shown_steps(const recurrent_call *self, const recurrence *size) {
    berth_graph *graph = self->graph;
    berth_tensor *mask = self->inputs[size->mask];
    if (mask == NULL || self->options.zero_output_for_mask) {
        return mask;
    }
    if (self->options.initial_states[0] == NULL) {
        return NULL;
    }
    berth_tensor *taken = bt_graph_formula(graph, "mask != 0", {"mask", tensor_term(mask)});
    return berth_op_cumsum(graph, taken, 1, false, size->backwards);
}

static berth_tensor *where_shown(berth_graph *graph, berth_tensor *shown, berth_tensor *x) {
    return bt_graph_formula(graph, "shown ? x : 0", {"shown", tensor_term(shown)},
                            {"x", tensor_term(x)});
}

static berth_tensor *output_sequence(const recurrent_call *self, const recurrence *size,
                                     berth_tensor *shown) {
    berth_graph *graph = self->graph;
    berth_tensor *sequence = self->outputs[RECURRENT_SEQUENCE];
    if (shown != NULL) {
        shown = berth_op_reshape(graph, shown, BERTH_SHAPE(size->batch, size->steps, 1));
        sequence = where_shown(graph, shown, sequence);
    }
    return size->backwards && !self->options.keep_time_order ? berth_op_reverse(graph, sequence, 1)
                                                             : sequence;
}

static void give_results(const recurrent_call *self, const recurrence *size,
                         berth_tensor **sequence, berth_tensor **last_output,
                         berth_tensor **states) {
    berth_graph *graph = self->graph;
    berth_tensor *state = self->outputs[RECURRENT_STATE];
    berth_tensor *h = bt_unit_runs(graph, state, size->units, 0, 1);
    berth_tensor *shown = shown_steps(self, size);
    if (sequence != NULL) {
        *sequence = output_sequence(self, size, shown);
    }
    if (last_output != NULL) {
        int64_t last = recurrence_time(size, size->steps - 1);
        *last_output =
            shown == NULL ? h : where_shown(graph, bt_unit_runs(graph, shown, 1, last, 1), h);
    }
    if (states != NULL) {
        states[0] = h;
        states[1] = size->states > 1 ? bt_unit_runs(graph, state, size->units, 1, 1) : NULL;
    }
}

berth_status berth_op_recurrent(berth_graph *graph, berth_tensor *x, berth_tensor *kernel,
                                const berth_recurrent_options *options, berth_tensor **sequence,
                                berth_tensor **last_output, berth_tensor *states[2]) {
    HOLD(CONTEXT_OF(graph));
    berth_tensor **const results[] = {sequence, last_output, states,
                                      states != NULL ? states + 1 : NULL};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        if (results[i] != NULL) {
            *results[i] = NULL;
        }
    }
    recurrent_call call = {graph, berth_recurrent_defaults(), {OP_RECURRENT}};
    if (bt_graph_accepts(graph, x) && bt_graph_accepts(graph, kernel) &&
        accepts_options(&call, options) && accepts_inputs(&call, x, kernel)) {
        recurrence size = bt_recurrence(&call.op);
        add_recurrence(&call, &size);
        give_results(&call, &size, sequence, last_output, states);
    }
    return berth_graph_status(graph);
}
