/* Adds an optimizer's step to a graph: accumulating, clipping, updating and averaging, as Keras
 * orders them. The ops for a weight join its layer, so that they run where it lives. */
#include "core/device/context.h"
#include "model/layers/graph_parts.h"
#include "model/optimizers/optimizer.h"

/* One weight's part in the step. */
typedef struct {
    berth_tensor *weight;
    berth_tensor *gradient;
    berth_tensor *average;     /* NULL unless a moving average is kept. */
    berth_tensor *accumulator; /* NULL unless gradients are accumulated. */
    berth_tensor *state[MAX_METHOD_STATE];
    int state_count;
} weight_step;

static void gather_state(berth_optimizer *self, berth_graph *graph, weight_step *part) {
    if (!bt_graph_accepts(graph, part->weight) || !bt_graph_accepts(graph, part->gradient)) {
        return;
    }
    if (part->weight->variable == NULL) {
        bt_graph_refuse(graph, "%s is not a variable, so an optimizer cannot update it",
                        part->weight->name);
        return;
    }
    weight_state *found = NULL;
    if (bt_optimizer_find_state(self, part->weight->variable, &found) != BERTH_OK) {
        bt_graph_fail(graph, &self->context->error);
        return;
    }
    size_t next = 0;
    if (optimizer_averages(self)) {
        part->average = berth_graph_variable(graph, found->state[next++]);
    }
    if (self->settings.accumulation_steps > 1) {
        part->accumulator = berth_graph_variable(graph, found->state[next++]);
    }
    while (self->state_names[next] != NULL) {
        part->state[part->state_count++] = berth_graph_variable(graph, found->state[next++]);
    }
}

static berth_tensor *sum_of_squares(berth_graph *graph, berth_tensor *x) {
    return berth_op_sum(graph, berth_op_square(graph, x), 0, -1);
}

/* What to divide by to bring a norm, given as its square, down to `limit`. */
static berth_tensor *excess(berth_graph *graph, berth_tensor *squares, double limit) {
    berth_tensor *ratio = scale_term(graph, berth_op_sqrt(graph, squares), 1 / limit);
    return berth_op_clip(graph, ratio, 1, FLT_MAX);
}

/* Does what needs no other weight's gradient. A limit of 0 is none, as in Keras. */
static void prepare_gradient(const berth_optimizer *self, berth_graph *graph, weight_step *part) {
    if (part->accumulator != NULL) {
        berth_op_blend(graph, part->accumulator, part->gradient, 1, 1);
        part->gradient =
            berth_op_affine(graph, part->accumulator, 1.0 / self->settings.accumulation_steps, 0);
    }
    double largest = option_number(self->config, "clipvalue");
    double norm = option_number(self->config, "clipnorm");
    if (largest > 0) {
        part->gradient = berth_op_clip(graph, part->gradient, -largest, largest);
    } else if (norm > 0) {
        berth_tensor *divisor = excess(graph, sum_of_squares(graph, part->gradient), norm);
        part->gradient = berth_op_divide(graph, part->gradient, divisor);
    }
}

static berth_tensor *add_rate(const berth_optimizer *self, berth_graph *graph,
                              berth_tensor *iterations) {
    berth_tensor *rate = berth_graph_variable(graph, self->learning_rate);
    const berth_config *schedule = optimizer_schedule(self);
    if (schedule != NULL) {
        berth_tensor *now = bt_schedule_rate(graph, schedule, iterations);
        berth_op_blend(graph, rate, now, 0, 1);
        rate = now;
    }
    return rate;
}

static void add_updates(berth_optimizer *self, berth_graph *graph, weight_step *parts, size_t count,
                        berth_tensor *iterations) {
    berth_tensor *rate = add_rate(self, graph, iterations);
    berth_tensor *rates = bt_op_step_rates(graph, &self->settings, rate, iterations);
    rule_step *by_rule =
        optimizer_rule(self) != NULL ? bt_rule_begin(self, graph, rate, rates) : NULL;
    double global_norm = option_number(self->config, "global_clipnorm");
    berth_tensor *squares = NULL;
    for (size_t i = 0; i < count && bt_graph_usable(graph); i++) {
        IN_LAYER(graph, parts[i].weight->layer);
        prepare_gradient(self, graph, &parts[i]);
        if (global_norm > 0) {
            squares = add_term(graph, squares, sum_of_squares(graph, parts[i].gradient));
        }
    }
    berth_tensor *divisor = squares == NULL ? NULL : excess(graph, squares, global_norm);
    for (size_t i = 0; i < count && bt_graph_usable(graph); i++) {
        weight_step *part = &parts[i];
        IN_LAYER(graph, part->weight->layer);
        if (divisor != NULL) {
            part->gradient = berth_op_divide(graph, part->gradient, divisor);
        }
        if (by_rule != NULL) {
            bt_rule_update(by_rule, part->weight, part->gradient, part->state);
        } else {
            bt_op_update_weight(graph, &self->settings, rates, part->weight, part->gradient,
                                part->state, part->state_count);
        }
        if (part->accumulator != NULL) {
            bt_op_reset_accumulator(graph, rates, part->accumulator);
        }
    }
}

/* As in Keras, the averages move in every step, even one that only accumulates. */
static void add_averages(const berth_optimizer *self, berth_graph *graph, const weight_step *parts,
                         size_t count) {
    formula_term t = tensor_term(bt_update_number(self, graph));
    berth_tensor *keep =
        bt_config_formula(graph, self->config, "t == 1 ? 0 : ema_momentum", {"t", t});
    berth_tensor *overwrites = NULL;
    if (option_flag(self->config, "ema_overwrite_frequency")) {
        overwrites = bt_config_formula(graph, self->config,
                                       "modulo(t, ema_overwrite_frequency) == 0", {"t", t});
    }
    for (size_t i = 0; i < count && bt_graph_usable(graph); i++) {
        berth_tensor *weight = parts[i].weight;
        IN_LAYER(graph, weight->layer);
        WITH_STEM(graph,
                  bt_region_format(&graph->memory, "%s_average", bt_name_leaf(weight->name)));
        berth_tensor *average = bt_graph_formula(
            graph, "keep * average + (1 - keep) * w", {"keep", tensor_term(keep)},
            {"average", tensor_term(parts[i].average)}, {"w", tensor_term(weight)});
        berth_op_blend(graph, parts[i].average, average, 0, 1);
        if (overwrites != NULL) {
            berth_op_blend(graph, weight, berth_op_select(graph, overwrites, average, weight), 0,
                           1);
        }
    }
}

berth_status berth_optimizer_apply(berth_optimizer *optimizer, berth_graph *graph,
                                   berth_tensor *const *variables, berth_tensor *const *gradients,
                                   size_t count) {
    HOLD(CONTEXT_OF(optimizer));
    if (optimizer == NULL || (count > 0 && (variables == NULL || gradients == NULL))) {
        bt_graph_refuse(graph, "the optimizer, its variables or its gradients are NULL");
        return berth_graph_status(graph);
    }
    weight_step *parts = bt_graph_alloc(graph, count, sizeof *parts);
    if (parts == NULL) {
        return berth_graph_status(graph);
    }
    for (size_t i = 0; i < count; i++) {
        parts[i] = (weight_step){.weight = variables[i], .gradient = gradients[i]};
        gather_state(optimizer, graph, &parts[i]);
    }
    berth_tensor *iterations = berth_graph_variable(graph, optimizer->iterations);
    if (bt_graph_usable(graph)) {
        add_updates(optimizer, graph, parts, count, iterations);
    }
    if (optimizer_averages(optimizer)) {
        add_averages(optimizer, graph, parts, count);
    }
    return berth_op_advance(graph, iterations, 1, COUNTER_PERIOD);
}
