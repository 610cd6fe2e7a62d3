/* Adds the step of an optimizer that is written as formulas. Fusion makes one kernel of each
 * weight's ops. The five methods of the op `update` are formulas too, but stay one op, since
 * outside backends implement it. */
#include "core/graph/expression.h"
#include "model/layers/graph_parts.h"
#include "model/optimizers/optimizer.h"

/* The names that change come first, and then the options. */
enum {
    WEIGHT,
    GRADIENT,
    STATE,
    SCALAR = STATE + MAX_METHOD_STATE,
    STEP,
    STEP_NORM,
    WEIGHT_NORM,
    OLD,
    NEW,
    FIRST_FIXED
};

struct rule_step {
    berth_graph *graph;
    const update_rule *rule;
    named_term *names;
};

berth_tensor *bt_update_number(const berth_optimizer *self, berth_graph *graph) {
    berth_tensor *done = bt_counter_value(graph, berth_graph_variable(graph, self->iterations));
    return bt_graph_formula(graph, "(steps > 1 ? floor_divide(done, steps) : done) + 1",
                            {"done", tensor_term(done)},
                            {"steps", number_term(self->settings.accumulation_steps)});
}

static formula_term is_due(const berth_optimizer *self, berth_graph *graph, berth_tensor *rates) {
    if (self->settings.accumulation_steps == 1) {
        return number_term(1);
    }
    berth_tensor *last = berth_op_pad(graph, rates, 0, -RATES_DUE, 0);
    return tensor_term(berth_op_reshape(graph, last, BERTH_SCALAR));
}

static void assign(const rule_step *step, berth_tensor *variable, formula_term value) {
    step->names[OLD].is = tensor_term(variable);
    step->names[NEW].is = value;
    berth_op_blend(step->graph, variable,
                   bt_graph_evaluate(step->graph, UPDATE_IF_DUE, step->names), 0, 1);
}

static const char *or_unnamed(const char *name) {
    return name != NULL ? name : "";
}

rule_step *bt_rule_begin(const berth_optimizer *self, berth_graph *graph, berth_tensor *rate,
                         berth_tensor *rates) {
    const update_rule *rule = optimizer_rule(self);
    berth_tensor *scalar = rule->scalar != NULL ? berth_graph_variable(graph, self->scalar) : NULL;
    formula_term t = tensor_term(bt_update_number(self, graph));
    named_term own[] = {[WEIGHT] = {"w"},
                        [GRADIENT] = {"g"},
                        [SCALAR] = {or_unnamed(rule->scalar), tensor_term(scalar)},
                        [STEP] = {"step"},
                        [STEP_NORM] = {"step_norm"},
                        [WEIGHT_NORM] = {"w_norm"},
                        [OLD] = {"old"},
                        [NEW] = {"new"},
                        [FIRST_FIXED] = {"t", t},
                        {"rate", tensor_term(rate)},
                        {"due", is_due(self, graph, rates)},
                        {"a"},
                        {"b"},
                        {"c"}};
    for (int i = STATE; i < SCALAR; i++) {
        own[i].name = or_unnamed(rule->state[i - STATE]);
    }
    rule_step *step = bt_graph_alloc(graph, 1, sizeof *step);
    named_term *names = bt_option_terms(graph, self->config, own, COUNT_OF(own));
    if (step == NULL || names == NULL) {
        return NULL;
    }
    *step = (rule_step){graph, rule, names};
    if (rule->each_step != NULL) {
        bt_graph_evaluate(graph, rule->each_step, names);
    }
    if (scalar != NULL) {
        assign(step, scalar, names[SCALAR].is);
    }
    return step;
}

static formula_term norm_of(berth_graph *graph, formula_term x) {
    berth_tensor *squares = berth_op_square(graph, bt_term_tensor(graph, x));
    return tensor_term(berth_op_sqrt(graph, berth_op_sum(graph, squares, 0, -1)));
}

void bt_rule_update(rule_step *step, berth_tensor *weight, berth_tensor *gradient,
                    berth_tensor *const *state) {
    named_term *names = step->names;
    WITH_STEM(step->graph,
              bt_region_format(&step->graph->memory, "%s_update", bt_name_leaf(weight->name)));
    names[WEIGHT].is = tensor_term(weight);
    names[GRADIENT].is = tensor_term(gradient);
    for (int i = 0; i < MAX_METHOD_STATE; i++) {
        names[STATE + i].is = tensor_term(state[i]);
    }
    bt_graph_evaluate(step->graph, UPDATE_DECAY("rate"), names);
    bt_graph_evaluate(step->graph, step->rule->each_weight, names);
    if (step->rule->by_norms != NULL) {
        names[STEP_NORM].is = norm_of(step->graph, names[STEP].is);
        names[WEIGHT_NORM].is = norm_of(step->graph, names[WEIGHT].is);
        bt_graph_evaluate(step->graph, step->rule->by_norms, names);
    }
    for (int i = 0; i < MAX_METHOD_STATE && state[i] != NULL; i++) {
        assign(step, state[i], names[STATE + i].is);
    }
    assign(step, weight, names[WEIGHT].is);
}
