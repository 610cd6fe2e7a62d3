/* Ops that change float variables in place: blending, summing, and the optimizers' steps. */
#include "core/ops/state/update.h"

#include "core/graph/descriptor.h"

static berth_status infer_blend(operation *op, bt_error *error) {
    return bt_expect_shape(op, 1, "a value", op->inputs[0].shape, error);
}

static formula_term blend_formula(const formula_call *call) {
    named_term names[] = {{"variable", bt_formula_input(call, 0)},
                          {"value", bt_formula_input(call, 1)},
                          {"keep", number_term(call->op->attributes.blend.keep)},
                          {"take", number_term(call->op->attributes.blend.take)},
                          {NULL}};
    formula_term result = bt_formula_text(
        call->code, "new = take == 1 ? value : take * value; keep ? keep * variable + new : new",
        names);
    bt_formula_assign(call, 0, result);
    return result;
}

const op_descriptor bt_op_blend = {
    .signature = "&variable, value",
    .attributes = SCHEMA(ATTRIBUTE("keep", blend.keep), ATTRIBUTE("take", blend.take)),
    .axes = "e,e->",
    .updated_inputs = INPUT_BIT(0),
    .runs_early = true,
    .takes_integers = true,
    .formula = blend_formula,
    .infer = infer_blend,
    .flops_per_element = 3,
};

berth_status berth_op_blend(berth_graph *graph, berth_tensor *variable, berth_tensor *value,
                            double keep, double take) {
    HOLD(CONTEXT_OF(graph));
    if (berth_tensor_dtype(variable) == BERTH_INT32 && (keep != 0 || take != 1)) {
        bt_graph_refuse(graph, "%s is int32, and so can only be assigned: keep 0 and take 1",
                        variable->name);
    }
    op_attributes attributes = {.blend = {(float)keep, (float)take}};
    ADD_NODE(graph, OP_BLEND, &attributes, variable, value);
    return berth_graph_status(graph);
}

static berth_status infer_accumulate(operation *op, bt_error *error) {
    berth_shape total = op->inputs[ACCUMULATE_TOTAL].shape;
    TRY(bt_expect_shape(op, ACCUMULATE_REMAINDER, "a remainder", total, error));
    return bt_expect_shape(op, ACCUMULATE_TERM, "a term", total, error);
}

/* A compensated sum, of &total, &remainder and term. Outside backends are given it as blends. */
const op_descriptor bt_op_accumulate = {
    .axes = "e,e,e->",
    .updated_inputs = INPUT_BIT(ACCUMULATE_TOTAL) | INPUT_BIT(ACCUMULATE_REMAINDER),
    .runs_early = true,
    .infer = infer_accumulate,
    .flops_per_element = 4,
};

static const char *const method_names[METHOD_COUNT] = {[METHOD_SGD] = "sgd",
                                                       [METHOD_ADAM] = "adam",
                                                       [METHOD_RMSPROP] = "rmsprop",
                                                       [METHOD_ADAGRAD] = "adagrad",
                                                       [METHOD_ADADELTA] = "adadelta"};

static const double method_flops[METHOD_COUNT] = {[METHOD_SGD] = 2,
                                                  [METHOD_ADAM] = 12,
                                                  [METHOD_RMSPROP] = 9,
                                                  [METHOD_ADAGRAD] = 7,
                                                  [METHOD_ADADELTA] = 16};

/* In the order of Keras's arithmetic. State that the settings do without is 0. */
static const char *const method_formulas[METHOD_COUNT] = {
    [METHOD_SGD] = "step = g * rate; m = momentum ? m * momentum - step : m;"
                   "w = momentum ? w + (nesterov ? m * momentum - step : m) : w - step",
    [METHOD_ADAM] = "m += (g - m) * (1 - beta_1); step = m * rate; v += (g * g - v) * (1 - beta_2);"
                    "extra = amsgrad ? maximum(extra, v) : v; w -= step / (sqrt(extra) + epsilon)",
    [METHOD_RMSPROP] = "v = rho * v + (1 - rho) * (g * g);"
                       "extra = centered ? rho * extra + (1 - rho) * g : extra;"
                       "step = rate * g / sqrt((centered ? v - extra * extra : v) + epsilon);"
                       "m = momentum ? step + momentum * m : step; w -= m",
    [METHOD_ADAGRAD] = "v += g * g; w -= rate * g / sqrt(v + epsilon)",
    [METHOD_ADADELTA] = "v = rho * v + (1 - rho) * (g * g);"
                        "step = sqrt(extra + epsilon) * g / sqrt(v + epsilon);"
                        "extra = rho * extra + (1 - rho) * (step * step); w -= rate * step",
};

static const attribute update_schema[] = {
    WORD_ATTRIBUTE("method", update.method, method_names),
    ATTRIBUTE("momentum", update.momentum),
    ATTRIBUTE("beta_1", update.beta_1),
    ATTRIBUTE("beta_2", update.beta_2),
    ATTRIBUTE("rho", update.rho),
    ATTRIBUTE("epsilon", update.epsilon),
    ATTRIBUTE("weight_decay", update.weight_decay),
    ATTRIBUTE("nesterov", update.nesterov),
    ATTRIBUTE("amsgrad", update.amsgrad),
    ATTRIBUTE("centered", update.centered),
    ATTRIBUTE("accumulation_steps", update.accumulation_steps),
    {NULL},
};

state_places bt_state_places(const update_settings *settings) {
    enum { ABSENT = MAX_INPUTS - 1, FIRST = UPDATE_STATE, SECOND, THIRD };
    bool moves = settings->momentum != 0;
    switch (settings->method) {
    case METHOD_SGD:
        return (state_places){moves ? FIRST : ABSENT, ABSENT, ABSENT, moves};
    case METHOD_ADAM:
        return (state_places){FIRST, SECOND, settings->amsgrad ? THIRD : ABSENT,
                              2 + settings->amsgrad};
    case METHOD_RMSPROP:
        return (state_places){moves ? SECOND : ABSENT, FIRST,
                              settings->centered ? SECOND + moves : ABSENT,
                              1 + moves + settings->centered};
    case METHOD_ADAGRAD:
        return (state_places){ABSENT, FIRST, ABSENT, 1};
    default:
        return (state_places){ABSENT, FIRST, SECOND, 2};
    }
}

/* If not, the learning rate itself serves, and a step has one op fewer. */
static bool needs_step_rates(const update_settings *settings) {
    return settings->method == METHOD_ADAM || settings->weight_decay != 0 ||
           settings->accumulation_steps != 1;
}

static berth_status infer_step_rates(operation *op, bt_error *error) {
    op->outputs[0].shape = BERTH_SHAPE(RATES_COUNT);
    if (op->attributes.update.accumulation_steps < 1) {
        return FAIL_ARGUMENT(error, "gradients accumulate over 1 step or more, but got %d",
                             op->attributes.update.accumulation_steps);
    }
    TRY(bt_expect_shape(op, 0, "a learning rate", BERTH_SCALAR, error));
    return bt_expect_counter(op, 1, error);
}

const op_descriptor bt_op_rates = {
    .signature = "learning rate, counter -> rates",
    .attributes = update_schema,
    .output_count = 1,
    .int32_inputs = INPUT_BIT(1),
    .runs_early = true,
    .infer = infer_step_rates,
};

berth_tensor *bt_op_step_rates(berth_graph *graph, const update_settings *settings,
                               berth_tensor *learning_rate, berth_tensor *iterations) {
    if (!needs_step_rates(settings)) {
        return learning_rate;
    }
    return ADD_OP(graph, OP_RATES, &(op_attributes){.update = *settings}, learning_rate,
                  iterations);
}

static berth_status expect_rates(const operation *op, int input, bt_error *error) {
    return bt_expect_shape(op, input, "the step's rates", BERTH_SHAPE(RATES_COUNT), error);
}

static berth_status infer_update(operation *op, bt_error *error) {
    berth_shape weight = op->inputs[UPDATE_WEIGHT].shape;
    TRY(bt_expect_shape(op, UPDATE_GRADIENT, "a gradient", weight, error));
    for (int input = UPDATE_STATE; input < op->input_count; input++) {
        TRY(bt_expect_shape(op, input, "state", weight, error));
    }
    bool bare = op->inputs[UPDATE_RATES].shape.rank == 0;
    return bare && !needs_step_rates(&op->attributes.update)
               ? BERTH_OK
               : expect_rates(op, UPDATE_RATES, error);
}

static void assign_if_due(const formula_call *call, int input, formula_term due,
                          formula_term value) {
    named_term names[] = {
        {"due", due}, {"new", value}, {"old", bt_formula_input(call, input)}, {NULL}};
    bt_formula_assign(call, input, bt_formula_text(call->code, UPDATE_IF_DUE, names));
}

static formula_term update_formula(const formula_call *call) {
    const update_settings *settings = &call->op->attributes.update;
    state_places places = bt_state_places(settings);
    const int variables[] = {UPDATE_WEIGHT, places.momentum, places.squares, places.extra};
    named_term names[] = {{"w"},
                          {"m"},
                          {"v"},
                          {"extra"},
                          {"g", bt_formula_input(call, UPDATE_GRADIENT)},
                          {"rate", bt_formula_element(call, UPDATE_RATES, RATES_STEP)},
                          {"plain_rate", bt_formula_element(call, UPDATE_RATES, RATES_LEARNING)},
                          {"momentum", number_term(settings->momentum)},
                          {"beta_1", number_term(settings->beta_1)},
                          {"beta_2", number_term(settings->beta_2)},
                          {"rho", number_term(settings->rho)},
                          {"epsilon", number_term(settings->epsilon)},
                          {"weight_decay", number_term(settings->weight_decay)},
                          {"nesterov", number_term(settings->nesterov)},
                          {"amsgrad", number_term(settings->amsgrad)},
                          {"centered", number_term(settings->centered)},
                          {NULL}};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        bool is_kept = variables[i] < call->op->input_count;
        names[i].is = is_kept ? bt_formula_input(call, variables[i]) : number_term(0);
    }
    bt_formula_text(call->code, UPDATE_DECAY("plain_rate"), names);
    formula_term result = bt_formula_text(call->code, method_formulas[settings->method], names);
    formula_term due = settings->accumulation_steps > 1
                           ? bt_formula_element(call, UPDATE_RATES, RATES_DUE)
                           : number_term(1);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        if (variables[i] < call->op->input_count) {
            assign_if_due(call, variables[i], due, names[i].is);
        }
    }
    return result;
}

static const char *method_name(const operation *op) {
    return method_names[op->attributes.update.method];
}

static double update_flops(const operation *op) {
    return method_flops[op->attributes.update.method] *
           (double)type_count(&op->inputs[UPDATE_WEIGHT]);
}

const op_descriptor bt_op_update = {
    .signature = "&weight, gradient, rates, [&state, up to 3]",
    .attributes = update_schema,
    .axes = "e,e,,e,e,e->",
    .updated_inputs = ~(INPUT_BIT(UPDATE_GRADIENT) | INPUT_BIT(UPDATE_RATES)),
    .runs_early = true,
    .formula = update_formula,
    .infer = infer_update,
    .flops = update_flops,
    .function_name = method_name,
};

/* Files an update under the layer that uses the variable, so that it runs where the variable is. */
static void add_in_own_layer(berth_graph *graph, op_kind kind, const op_attributes *attributes,
                             berth_tensor *const *inputs, int count) {
    if (!bt_graph_accepts(graph, inputs[0])) {
        return;
    }
    graph_layer *own_layer = inputs[0]->storage->layer;
    IN_LAYER(graph, own_layer != NULL ? own_layer : graph->scope.layer);
    bt_graph_add_node(graph, kind, attributes, inputs, count);
}

void bt_op_update_weight(berth_graph *graph, const update_settings *settings, berth_tensor *rates,
                         berth_tensor *weight, berth_tensor *gradient, berth_tensor *const *state,
                         int state_count) {
    int kept = bt_state_places(settings).count;
    if (state_count != kept) {
        bt_graph_refuse(graph, "%s keeps %d variables for each weight, but got %d",
                        method_names[settings->method], kept, state_count);
        return;
    }
    berth_tensor *inputs[MAX_INPUTS] = {weight, gradient, rates};
    for (int i = 0; i < state_count; i++) {
        inputs[UPDATE_STATE + i] = state[i];
    }
    add_in_own_layer(graph, OP_UPDATE, &(op_attributes){.update = *settings}, inputs,
                     UPDATE_STATE + state_count);
}

static berth_status infer_reset(operation *op, bt_error *error) {
    return expect_rates(op, 1, error);
}

static formula_term reset_formula(const formula_call *call) {
    formula_term due = bt_formula_element(call, 1, RATES_DUE);
    assign_if_due(call, 0, due, number_term(0));
    return due;
}

const op_descriptor bt_op_reset = {
    .signature = "&accumulator, rates",
    .axes = "e->",
    .updated_inputs = INPUT_BIT(0),
    .formula = reset_formula,
    .infer = infer_reset,
};

void bt_op_reset_accumulator(berth_graph *graph, berth_tensor *rates, berth_tensor *accumulator) {
    /* A bare learning rate means that every iteration updates. */
    if (bt_graph_accepts(graph, rates) && rates->type.shape.rank == 0) {
        rates = berth_op_fill(graph, BERTH_SHAPE(RATES_COUNT), 1);
    }
    add_in_own_layer(graph, OP_RESET, NULL, (berth_tensor *const[]){accumulator, rates}, 2);
}
