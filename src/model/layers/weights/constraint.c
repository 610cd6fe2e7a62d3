/* The constraints. A class's `methods` is a formula of the weight `w`, its options and, if it has
 * an `axis`, the `norm` along that. */
#include "model/layers/graph_parts.h"
#include "model/layers/layer.h"

berth_tensor *bt_constrain(berth_graph *graph, const berth_config *constraint, berth_tensor *w) {
    WITH_STEM(graph, constraint->class->short_name);
    berth_tensor *norm = NULL;
    if (berth_config_find(constraint, "axis") != NULL) {
        berth_tensor *squares = berth_op_square(graph, w);
        norm = berth_op_sqrt(graph, bt_sum_along(graph, squares, bt_option(constraint, "axis")));
    }
    return bt_config_formula(graph, constraint, constraint->class->methods, {"w", tensor_term(w)},
                             {"norm", tensor_term(norm)}, {"epsilon", number_term(KERAS_EPSILON)});
}

static const option axis_options[] = {
    {"axis", OPTION_NUMBERS, .is_whole = true, .nullable = true, AXIS_RANGE}, {0}};

const config_class bt_constraint_classes[] = {
    {BERTH_CONFIG_CONSTRAINT,
     "MaxNorm",
     "max_norm",
     {OPTIONS({"max_value", OPTION_NUMBER, BOUND_RANGE, .initial = 2}), axis_options},
     "w * (clip(norm, 0, max_value) / (epsilon + norm))"},
    {BERTH_CONFIG_CONSTRAINT,
     "MinMaxNorm",
     "min_max_norm",
     {OPTIONS({"min_value", OPTION_NUMBER, FLOAT_RANGE},
              {"max_value", OPTION_NUMBER, BOUND_RANGE, .initial = 1},
              {"rate", OPTION_NUMBER, FLOAT_RANGE, .initial = 1}),
      axis_options},
     "w * ((rate * clip(norm, min_value, max_value) + (1 - rate) * norm) / (epsilon + norm))"},
    {BERTH_CONFIG_CONSTRAINT, "NonNeg", "non_neg", .methods = "relu(w)"},
    {BERTH_CONFIG_CONSTRAINT, "UnitNorm", "unit_norm", {axis_options}, "w / (epsilon + norm)"},
    {0},
};

berth_config *berth_max_norm(double max_value) {
    return berth_set_number(berth_config_from_class("MaxNorm"), "max_value", max_value);
}
