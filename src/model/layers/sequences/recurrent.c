/* SimpleRNN, LSTM and GRU: one GEMM for the inputs of all steps, and one op for the recurrence. A
 * class's variant is its number of gates. */
#include "model/layers/sequences/recurrent.h"

#include <inttypes.h>

#include "base/random.h"

enum { SIMPLE_GATES = 1, GRU_GATES = 3, LSTM_GATES = 4 };

/* Each draws its own numbers. */
enum { INPUT_DROPOUT, RECURRENT_DROPOUT };

static int64_t gate_count(const layer_call *call) {
    return call->config->class->variant;
}

static berth_cell cell_of(const layer_call *call) {
    if (gate_count(call) == GRU_GATES) {
        return option_flag(call->config, "reset_after") ? BERTH_CELL_GRU
                                                        : BERTH_CELL_GRU_RESET_BEFORE;
    }
    return gate_count(call) == LSTM_GATES ? BERTH_CELL_LSTM : BERTH_CELL_SIMPLE;
}

/* `count` columns of a tensor, from `first`. */
static berth_tensor *columns_of(berth_graph *graph, berth_tensor *x, int64_t first, int64_t count) {
    return x == NULL ? NULL
                     : berth_op_pad(graph, x, -1, -first, first + count - type_columns(&x->type));
}

/* The factors by which dropout scales `width` values of a sample at every step; or NULL. */
static berth_tensor *draw_dropout(layer_call *call, int kind, int64_t width) {
    double rate =
        option_number(call->config, kind == INPUT_DROPOUT ? "dropout" : "recurrent_dropout");
    if (!call->training || rate == 0) {
        return NULL;
    }
    berth_shape shape = BERTH_SHAPE(call->inputs->floats->type.shape.dims[0], width);
    return berth_op_dropout(call->graph, berth_op_fill(call->graph, shape, 1),
                            bt_layer_counter(call), rate,
                            bt_random_derive(call->seed, SEED_LAYERS, (uint32_t)kind));
}

/* As in Keras, the gates share one dropout of the inputs, unless the state has a dropout too. */
static berth_tensor *project(layer_call *call, berth_tensor *kernel, berth_tensor *bias) {
    berth_graph *graph = call->graph;
    berth_tensor *x = call->inputs->floats;
    const int64_t *sizes = x->type.shape.dims;
    int64_t parts = option_number(call->config, "recurrent_dropout") > 0 ? gate_count(call) : 1;
    berth_tensor *factors = draw_dropout(call, INPUT_DROPOUT, parts * sizes[2]);
    parts = factors != NULL ? parts : 1;
    int64_t width = gate_count(call) * option_integer(call->config, "units") / parts;
    berth_tensor *products[LSTM_GATES] = {NULL};
    for (int64_t i = 0; i < parts; i++) {
        berth_tensor *rows = x;
        if (factors != NULL) {
            berth_tensor *own = columns_of(graph, factors, i * sizes[2], sizes[2]);
            rows = berth_op_multiply(
                graph, x, berth_op_reshape(graph, own, BERTH_SHAPE(sizes[0], 1, sizes[2])));
        }
        rows = berth_op_reshape(graph, rows, BERTH_SHAPE(sizes[0] * sizes[1], sizes[2]));
        products[i] =
            berth_op_matmul(graph, rows, columns_of(graph, kernel, i * width, width),
                            columns_of(graph, bias, i * width, width), BERTH_TRANSPOSE_NONE);
    }
    berth_tensor *all =
        parts == 1 ? products[0] : berth_op_concatenate(graph, products, (size_t)parts, 1);
    return berth_op_reshape(graph, all, BERTH_SHAPE(sizes[0], sizes[1], parts * width));
}

/* Gives the inputs' bias, or NULL. A GRU that resets afterwards has the state's as a second row. */
static berth_tensor *find_biases(layer_call *call, berth_recurrent_options *options) {
    if (!option_flag(call->config, "use_bias")) {
        return NULL;
    }
    int64_t units = option_integer(call->config, "units");
    int64_t width = gate_count(call) * units;
    weight_spec spec = {"cell/bias", .shape = BERTH_SHAPE(width)};
    if (option_flag(call->config, "unit_forget_bias")) {
        spec.first_one = spec.ones = units;
    }
    if (options->cell != BERTH_CELL_GRU) {
        return bt_layer_weight(call, spec);
    }
    spec.shape = BERTH_SHAPE(2, width);
    berth_tensor *both =
        berth_op_reshape(call->graph, bt_layer_weight(call, spec), BERTH_SHAPE(2 * width));
    options->bias = columns_of(call->graph, both, width, width);
    return columns_of(call->graph, both, 0, width);
}

/* The state that a stateful layer keeps between batches, or NULL. Runs are held to its batch size,
 * so a graph for another is only traced or priced, and does without. */
static berth_tensor *kept_state(layer_call *call, size_t index) {
    static const char *const names[] = {"output_state", "carry_state"};
    if (!option_flag(call->config, "stateful")) {
        return NULL;
    }
    int64_t samples = option_integer(call->config, "state_batch_size");
    samples = samples > 0 ? samples : option_integer(call->layer->config, "state_batch_size");
    int64_t rows = call->inputs->floats->type.shape.dims[0];
    if (rows > 1 && rows != call->graph->share.count) {
        bt_graph_refuse(call->graph, "a stateful layer cannot run within TimeDistributed");
    } else if (samples == 0) {
        bt_graph_refuse(call->graph, "it is stateful, so it needs one size for all batches; set "
                                     "state_batch_size or, in Keras, the input's batch_size");
    }
    berth_shape shape = BERTH_SHAPE(samples, option_integer(call->config, "units"));
    berth_tensor *state =
        bt_layer_weight(call, (weight_spec){names[index], shape, .is_state = true});
    return rows == samples ? state : NULL;
}

const layer_value *bt_initial_states(const layer_call *call, size_t count) {
    layer_argument given = bt_call_argument(call, "initial_state");
    if (given.count != 0 && given.count != count) {
        bt_graph_refuse(call->graph, "its initial_state must be %zu value%s, but is %zu", count,
                        count == 1 ? "" : "s", given.count);
    }
    return given.count == count ? given.values : NULL;
}

/* Keras 3 hands on an input's mask only to a call that has no other tensors. */
berth_tensor *bt_step_mask(const layer_call *call) {
    bool is_heeded = bt_call_argument(call, "initial_state").count == 0 ||
                     call_flag(call, "mask") || option_flag(call->config, "masks_beside_states");
    return is_heeded ? call->inputs->mask : NULL;
}

static berth_tensor *initial_state(layer_call *call, berth_tensor *given) {
    berth_shape sample = bt_shape_drop(&given->type.shape, 0, 1);
    int64_t units = option_integer(call->config, "units");
    if (!bt_shape_equal(&sample, &BERTH_SHAPE(units))) {
        bt_graph_refuse(call->graph,
                        "an initial state must be a vector of its %" PRId64 " units, but is %s",
                        units, bt_shape_text(&sample).text);
    }
    return given;
}

static berth_tensor *activate_by(const layer_call *call, const char *option_name, berth_tensor *x) {
    layer_call step = *call;
    step.drew_random = false;
    size_t weights = call->layer->weights.count;
    berth_tensor *y = bt_activate_by(&step, option_name, x);
    if (step.drew_random || call->layer->weights.count != weights) {
        bt_graph_refuse(call->graph, "its %s can have no weights and no random numbers",
                        option_name);
    }
    return y;
}

static berth_tensor *activate(berth_graph *graph, berth_tensor *x, void *call) {
    (void)graph;
    return activate_by(call, "activation", x);
}

static berth_tensor *activate_gate(berth_graph *graph, berth_tensor *x, void *call) {
    (void)graph;
    return activate_by(call, "recurrent_activation", x);
}

static berth_recurrent_options describe_cell(layer_call *call, recurrent_use use) {
    berth_recurrent_options options = berth_recurrent_defaults();
    options.cell = cell_of(call);
    options.activation = (berth_cell_activation){activate, call};
    if (options.cell != BERTH_CELL_SIMPLE) {
        options.recurrent_activation = (berth_cell_activation){activate_gate, call};
    }
    options.mask = use.mask;
    options.dropout = draw_dropout(call, RECURRENT_DROPOUT,
                                   gate_count(call) * option_integer(call->config, "units"));
    options.zero_output_for_mask = use.zero_output_for_mask;
    options.go_backwards = use.go_backwards;
    options.keep_time_order = use.keep_time_order;
    return options;
}

berth_tensor *bt_recurrent_run(layer_call *call, recurrent_use use, berth_tensor *states[2]) {
    berth_graph *graph = call->graph;
    const berth_tensor *x = call->inputs->floats;
    if (!bt_layer_expect_rank(call, x, 2, 2,
                              "a sequence of steps x features, which a recurrent layer gives only "
                              "with return_sequences")) {
        return NULL;
    }
    int64_t units = option_integer(call->config, "units");
    int64_t width = gate_count(call) * units;
    berth_tensor *kernel = bt_layer_weight(
        call, (weight_spec){"cell/kernel", .shape = BERTH_SHAPE(type_columns(&x->type), width)});
    berth_tensor *recurrent =
        bt_layer_weight(call, (weight_spec){"cell/recurrent", .shape = BERTH_SHAPE(units, width)});
    berth_recurrent_options options = describe_cell(call, use);
    berth_tensor *projected = project(call, kernel, find_biases(call, &options));
    berth_tensor *kept[2] = {NULL};
    for (size_t i = 0; i < bt_state_count(call->config); i++) {
        kept[i] = kept_state(call, i);
        if (use.initial_states != NULL) {
            options.initial_states[i] = initial_state(call, use.initial_states[i].floats);
        } else if (kept[i] != NULL) {
            /* A copy, since the gradient reads it after it has changed. */
            options.initial_states[i] = berth_op_affine(graph, kept[i], 1, 0);
        }
    }
    bool is_sequence = option_flag(call->config, "return_sequences");
    berth_tensor *y = NULL;
    berth_op_recurrent(graph, projected, recurrent, &options, is_sequence ? &y : NULL,
                       is_sequence ? NULL : &y, states);
    for (size_t i = 0; i < COUNT_OF(kept) && kept[i] != NULL; i++) {
        berth_op_blend(graph, kept[i], states[i], 0, 1);
    }
    return y;
}

static berth_tensor *call_recurrent(layer_call *call, berth_tensor *x) {
    (void)x;
    const berth_config *config = call->config;
    recurrent_use use = {option_flag(config, "go_backwards"),
                         .zero_output_for_mask = option_flag(config, "zero_output_for_mask"),
                         .initial_states = bt_initial_states(call, bt_state_count(config)),
                         .mask = bt_step_mask(call)};
    berth_tensor *states[2] = {NULL};
    berth_tensor *y = bt_recurrent_run(call, use, states);
    call->outputs->mask = option_flag(config, "return_sequences") ? call->inputs->mask : NULL;
    for (size_t i = 0; option_flag(config, "return_state") && i < bt_state_count(config); i++) {
        call->outputs[1 + i].floats = states[i];
    }
    return y;
}

size_t bt_state_count(const berth_config *config) {
    const layer_methods *methods = layer_methods_of(config);
    if (methods == NULL || methods->call != call_recurrent) {
        return 0;
    }
    return config->class->variant == LSTM_GATES ? 2 : 1;
}

static size_t count_outputs(const berth_config *config) {
    return 1 + (option_flag(config, "return_state") ? bt_state_count(config) : 0);
}

const berth_parameter bt_recurrent_parameters[] = {{"sequences", .required = true},
                                                   {"initial_state", BERTH_PARAMETER_LIST},
                                                   {"mask", .mask_of = "sequences"},
                                                   {0}};

/* `unroll` changes no result, and is only kept for Keras. */
static const option recurrent_options[] = {
    {"units", OPTION_INTEGER, .low = 1, .limit = 0x1p28, .required = true},
    {"activation", OPTION_CHOICE, BERTH_CONFIG_LAYER, .choices = bt_activation_names,
     .initial = BERTH_TANH},
    {"use_bias", OPTION_FLAG, .initial = true},
    TRAINED_WEIGHT(kernel, "GlorotUniform"),
    TRAINED_WEIGHT(recurrent, "Orthogonal"),
    TRAINED_WEIGHT(bias, "Zeros"),
    {"dropout", OPTION_NUMBER, .low = 0, .limit = 1},
    {"recurrent_dropout", OPTION_NUMBER, .low = 0, .limit = 1},
    SEED_OPTION,
    {"return_sequences", OPTION_FLAG},
    {"return_state", OPTION_FLAG},
    {"go_backwards", OPTION_FLAG},
    {"zero_output_for_mask", OPTION_FLAG},
    {"unroll", OPTION_FLAG},
    {"stateful", OPTION_FLAG},
    STATE_BATCH_SIZE,
    MASKS_BESIDE_STATES,
    {0},
};

// clang-format off
#define GATED(flag) OPTIONS({flag, OPTION_FLAG, .initial = true}, \
    {"recurrent_activation", OPTION_CHOICE, BERTH_CONFIG_LAYER, .choices = bt_activation_names, \
     .initial = BERTH_SIGMOID})
#define RECURRENT(name, short_name, own_options, gates) \
    {BERTH_CONFIG_LAYER, name, short_name, {recurrent_options, own_options}, \
     METHODS(call_recurrent, .output_count = count_outputs, .parameters = bt_recurrent_parameters), gates}
// clang-format on

const config_class bt_recurrent_classes[] = {
    RECURRENT("SimpleRNN", "simple_rnn", NULL, SIMPLE_GATES),
    RECURRENT("LSTM", "lstm", GATED("unit_forget_bias"), LSTM_GATES),
    RECURRENT("GRU", "gru", GATED("reset_after"), GRU_GATES),
    {0},
};

static berth_config *create(const char *class_name, int64_t units) {
    return berth_set_number(berth_config_from_class(class_name), "units", (double)units);
}

berth_config *berth_simple_rnn(int64_t units) {
    return create("SimpleRNN", units);
}

berth_config *berth_lstm(int64_t units) {
    return create("LSTM", units);
}

berth_config *berth_gru(int64_t units) {
    return create("GRU", units);
}
