/* Bidirectional, which runs a recurrent layer each way and merges what they give. */
#include "base/hash.h"
#include "model/layers/sequences/recurrent.h"

enum { CONCATENATED, SUMMED, MULTIPLIED, AVERAGED };

static const char *const merge_modes[] = {
    [CONCATENATED] = "concat", [SUMMED] = "sum", [MULTIPLIED] = "mul", [AVERAGED] = "ave", NULL};

/* Without a `backward_layer`, both directions have the options of `layer`. */
static const berth_config *direction(const berth_config *config, bool is_backward) {
    const berth_config *own = is_backward ? bt_option(config, "backward_layer")->config : NULL;
    return own != NULL ? own : bt_option(config, "layer")->config;
}

static size_t count_states(const berth_config *config) {
    return bt_state_count(direction(config, false)) + bt_state_count(direction(config, true));
}

static size_t count_results(const berth_config *config) {
    return option_is_set(config, "merge_mode") ? 1 : 2;
}

static size_t count_outputs(const berth_config *config) {
    bool returns_states = option_flag(direction(config, false), "return_state");
    return count_results(config) + (returns_states ? count_states(config) : 0);
}

static bool check_directions(const layer_call *call) {
    static const char *const alike[] = {"return_sequences", "return_state", "stateful"};
    const berth_config *pair[] = {direction(call->config, false), direction(call->config, true)};
    for (size_t i = 0; i < COUNT_OF(pair); i++) {
        if (bt_state_count(pair[i]) == 0) {
            bt_graph_refuse(call->graph, "it takes an LSTM, a GRU or a SimpleRNN, but got %s",
                            pair[i]->class->name);
        } else if (option_is_set(pair[i], "activity_regularizer")) {
            bt_graph_refuse(call->graph,
                            "its %s has an activity_regularizer; give that to the "
                            "Bidirectional layer",
                            pair[i]->class->name);
        }
    }
    for (size_t i = 0; i < COUNT_OF(alike); i++) {
        if (option_flag(pair[0], alike[i]) != option_flag(pair[1], alike[i])) {
            bt_graph_refuse(call->graph, "its layer and its backward_layer differ in %s", alike[i]);
        }
    }
    if (pair[0] != pair[1] &&
        option_flag(pair[0], "go_backwards") == option_flag(pair[1], "go_backwards")) {
        bt_graph_refuse(call->graph,
                        "just one of its layer and its backward_layer must go_backwards");
    }
    return bt_graph_usable(call->graph);
}

/* The second direction's outputs are turned round, whichever way it has run. */
static berth_tensor *run_direction(layer_call *call, bool is_backward, const layer_value *initial,
                                   berth_tensor *states[2]) {
    short_text prefix = {""};
    bt_text_append(prefix.text, sizeof prefix.text, "%s%s_layer/", call->prefix,
                   is_backward ? "backward" : "forward");
    layer_call inner = *call;
    inner.config = direction(call->config, is_backward);
    inner.prefix = prefix.text;
    inner.seed = bt_hash_text(bt_call_seed(inner.config, call->seed, call->index), prefix.text);
    bool is_sequence = option_flag(inner.config, "return_sequences");
    bool go_backwards = option_flag(direction(call->config, false), "go_backwards") != is_backward;
    recurrent_use use = {go_backwards, is_backward,
                         is_sequence && !option_flag(call->config, "repeats_masked_outputs"),
                         initial, bt_step_mask(call)};
    berth_tensor *y = bt_recurrent_run(&inner, use, states);
    call->drew_random |= inner.drew_random;
    return is_backward && !go_backwards && is_sequence ? berth_op_reverse(call->graph, y, 1) : y;
}

static berth_tensor *merge(const layer_call *call, berth_tensor *const pair[2]) {
    berth_graph *graph = call->graph;
    int64_t mode = option_integer(call->config, "merge_mode");
    if (mode == CONCATENATED) {
        return berth_op_concatenate(graph, pair, 2, -1);
    }
    if (!bt_shape_equal(&pair[0]->type.shape, &pair[1]->type.shape)) {
        bt_graph_refuse(graph,
                        "its two layers differ in units, so merge_mode must be concat or none");
    }
    berth_tensor *y =
        (mode == MULTIPLIED ? berth_op_multiply : berth_op_add)(graph, pair[0], pair[1]);
    return mode == AVERAGED ? berth_op_affine(graph, y, 0.5, 0) : y;
}

static berth_tensor *call_bidirectional(layer_call *call, berth_tensor *x) {
    (void)x;
    if (!check_directions(call)) {
        return NULL;
    }
    const berth_config *forward = direction(call->config, false);
    const layer_value *initial = bt_initial_states(call, count_states(call->config));
    size_t second = bt_state_count(forward);
    berth_tensor *states[4] = {NULL};
    berth_tensor *pair[2];
    pair[0] = run_direction(call, false, initial, states);
    pair[1] = run_direction(call, true, initial == NULL ? NULL : initial + second, states + second);
    if (!bt_graph_usable(call->graph)) {
        return NULL;
    }
    size_t results = count_results(call->config);
    for (size_t i = 0; i < count_outputs(call->config); i++) {
        bool is_sequence = i < results && option_flag(forward, "return_sequences");
        call->outputs[i].floats = i < results ? pair[i] : states[i - results];
        call->outputs[i].mask = is_sequence ? call->inputs->mask : NULL;
    }
    return results == 1 ? merge(call, pair) : pair[0];
}

const config_class bt_bidirectional_classes[] = {
    {BERTH_CONFIG_LAYER,
     "Bidirectional",
     "bidirectional",
     {OPTIONS({"layer", OPTION_CONFIG, BERTH_CONFIG_LAYER, .required = true},
              {"backward_layer", OPTION_CONFIG, BERTH_CONFIG_LAYER, NONE_AT_FIRST},
              {"merge_mode", OPTION_CHOICE, .choices = merge_modes, .nullable = true},
              {"repeats_masked_outputs", OPTION_FLAG, .tells_version = true}, STATE_BATCH_SIZE,
              MASKS_BESIDE_STATES)},
     METHODS(call_bidirectional, .output_count = count_outputs,
             .parameters = bt_recurrent_parameters)},
    {0},
};

berth_config *berth_bidirectional(berth_config *layer) {
    return berth_set_config(berth_config_from_class("Bidirectional"), "layer", layer);
}
