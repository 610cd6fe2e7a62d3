/* The layers that make one output of several inputs. */
#include "base/numbers.h"
#include "core/graph/expression.h"
#include "model/layers/layer.h"

typedef berth_tensor *(*binary_op)(berth_graph *, berth_tensor *, berth_tensor *);

/* As in Keras, an input with fewer axes gains them just after the batch. */
static berth_tensor *with_rank(berth_graph *graph, berth_tensor *x, int64_t rank) {
    berth_shape sample = bt_shape_drop(&x->type.shape, 0, 1);
    while (sample.rank + 1 < rank) {
        sample = bt_shape_prepend(&sample, 1);
    }
    return berth_op_reshape(graph, x, bt_shape_prepend(&sample, x->type.shape.dims[0]));
}

/* Up to Keras 3.3, a place counts if it does in all the inputs that have a mask. */
static bool intersects_masks(const layer_call *call) {
    return option_flag(call->config, "intersects_masks");
}

/* A place counts if it does in any of the inputs, of which one without a mask counts everywhere. */
static berth_tensor *any_mask(layer_call *call) {
    berth_tensor *mask = call->inputs[0].mask;
    for (size_t i = 1; i < call->input_count; i++) {
        berth_tensor *next = call->inputs[i].mask;
        if (mask == NULL || next == NULL) {
            mask = intersects_masks(call) ? (mask != NULL ? mask : next) : NULL;
            continue;
        }
        if (!bt_shape_equal(&next->type.shape, &mask->type.shape)) {
            bt_graph_refuse(call->graph, "its inputs have masks of different shapes; give them "
                                         "the same sizes apart from the last");
        }
        mask = (intersects_masks(call) ? berth_op_logical_and : berth_op_logical_or)(call->graph,
                                                                                     mask, next);
    }
    return mask;
}

static int64_t highest_rank(const layer_call *call) {
    int64_t rank = 0;
    for (size_t i = 0; i < call->input_count; i++) {
        rank = max_of(rank, call->inputs[i].floats->type.shape.rank);
    }
    return rank;
}

/* An input's mask, for broadcasting against values of `rank` axes; or NULL. */
static berth_tensor *spread_over(layer_call *call, const layer_value *input, int64_t rank) {
    if (input->mask != NULL && input->floats->type.shape.rank < rank) {
        bt_graph_refuse(call->graph, "an input with a mask has fewer axes than another; reshape "
                                     "it, which drops the mask");
    }
    return input->mask == NULL ? NULL : bt_spread_mask(call->graph, input->mask);
}

/* With `skips_masked`, a masked place of an input is taken as 1. */
static berth_tensor *combine(layer_call *call, binary_op op, bool skips_masked) {
    berth_graph *graph = call->graph;
    int64_t rank = highest_rank(call);
    berth_tensor *result = NULL;
    for (size_t i = 0; i < call->input_count; i++) {
        const layer_value *input = &call->inputs[i];
        berth_tensor *term = with_rank(graph, input->floats, rank);
        if (skips_masked && input->mask != NULL && !intersects_masks(call)) {
            berth_tensor *mask = spread_over(call, input, rank);
            term = berth_op_select(graph, mask, term, berth_op_fill(graph, BERTH_SCALAR, 1));
        }
        result = i == 0 ? term : op(graph, result, term);
    }
    call->outputs->mask = any_mask(call);
    return result;
}

static berth_tensor *call_add(layer_call *call, berth_tensor *x) {
    (void)x;
    return combine(call, berth_op_add, false);
}

static berth_tensor *call_subtract(layer_call *call, berth_tensor *x) {
    (void)x;
    if (call->input_count != 2) {
        bt_graph_refuse(call->graph, "Subtract takes 2 inputs, but got %zu", call->input_count);
    }
    return combine(call, berth_op_subtract, false);
}

static berth_tensor *call_multiply(layer_call *call, berth_tensor *x) {
    (void)x;
    berth_tensor *product = combine(call, berth_op_multiply, true);
    berth_tensor *mask = call->outputs->mask;
    return mask == NULL || intersects_masks(call)
               ? product
               : bt_where_unmasked(call->graph, product, mask, 0);
}

static berth_tensor *call_average(layer_call *call, berth_tensor *x) {
    return berth_op_affine(call->graph, call_add(call, x), 1 / (double)call->input_count, 0);
}

/* Where one of a pair is masked, the other stands in for it. */
static berth_tensor *call_extreme(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    const char *formula = call->config->class->variant > 0 ? MAXIMUM_FORMULA : MINIMUM_FORMULA;
    int64_t rank = highest_rank(call);
    berth_tensor *result = with_rank(graph, x, rank);
    berth_tensor *mask = intersects_masks(call) ? NULL : spread_over(call, call->inputs, rank);
    for (size_t i = 1; i < call->input_count; i++) {
        berth_tensor *next = with_rank(graph, call->inputs[i].floats, rank);
        berth_tensor *next_mask =
            intersects_masks(call) ? NULL : spread_over(call, &call->inputs[i], rank);
        next = next_mask == NULL ? next : berth_op_select(graph, next_mask, next, result);
        result = mask == NULL ? result : berth_op_select(graph, mask, result, next);
        mask =
            mask == NULL || next_mask == NULL ? NULL : berth_op_logical_or(graph, mask, next_mask);
        result = bt_graph_formula(graph, formula, {"x1", tensor_term(result)},
                                  {"x2", tensor_term(next)});
    }
    call->outputs->mask = any_mask(call);
    return result;
}

/* The places of an input without a mask all count. */
static berth_tensor *concatenate_masks(layer_call *call, int axis, berth_tensor **parts) {
    berth_graph *graph = call->graph;
    int last = (int)call->inputs->floats->type.shape.rank - 1;
    binary_op join = intersects_masks(call) ? berth_op_logical_and : berth_op_logical_or;
    berth_tensor *any = NULL;
    for (size_t i = 0; i < call->input_count; i++) {
        const layer_value *input = &call->inputs[i];
        berth_shape places = bt_shape_drop(&input->floats->type.shape, last, last + 1);
        parts[i] = input->mask != NULL ? input->mask : berth_op_fill(graph, places, 1);
        any = i == 0 || axis < last ? parts[i] : join(graph, any, parts[i]);
    }
    return axis < last ? berth_op_concatenate(graph, parts, call->input_count, axis) : any;
}

static berth_tensor *call_concatenate(layer_call *call, berth_tensor *x) {
    int axis = bt_layer_axis(call, x, option_number(call->config, "axis"));
    berth_tensor **parts = tensor_list(call->graph, call->input_count);
    if (parts == NULL) {
        return NULL;
    }
    bool has_mask = false;
    for (size_t i = 0; i < call->input_count; i++) {
        parts[i] = call->inputs[i].floats;
        has_mask |= call->inputs[i].mask != NULL;
    }
    berth_tensor *joined = berth_op_concatenate(call->graph, parts, call->input_count, axis);
    if (has_mask && joined != NULL) {
        call->outputs->mask = concatenate_masks(call, axis, parts);
    }
    return joined;
}

static berth_tensor *call_identity(layer_call *call, berth_tensor *x) {
    (void)call;
    return x;
}

static const option merging_options[] = {{"intersects_masks", OPTION_FLAG, .tells_version = true},
                                         {0}};

const config_class bt_merging_classes[] = {
    {BERTH_CONFIG_LAYER,
     "Add",
     "add",
     {merging_options},
     METHODS(call_add, .merges = true, .may_pass_on = true)},
    {BERTH_CONFIG_LAYER,
     "Subtract",
     "subtract",
     {merging_options},
     METHODS(call_subtract, .merges = true)},
    {BERTH_CONFIG_LAYER,
     "Multiply",
     "multiply",
     {merging_options},
     METHODS(call_multiply, .merges = true, .keeps_probabilities = true, .may_pass_on = true)},
    {BERTH_CONFIG_LAYER,
     "Average",
     "average",
     {merging_options},
     METHODS(call_average, .merges = true, .keeps_probabilities = true)},
    {BERTH_CONFIG_LAYER,
     "Maximum",
     "maximum",
     {merging_options},
     METHODS(call_extreme, .merges = true, .keeps_probabilities = true, .may_pass_on = true),
     1},
    {BERTH_CONFIG_LAYER,
     "Minimum",
     "minimum",
     {merging_options},
     METHODS(call_extreme, .merges = true, .keeps_probabilities = true, .may_pass_on = true),
     -1},
    {BERTH_CONFIG_LAYER, "Identity", "identity",
     METHODS(call_identity, DATA_MOVED, MASK_KEPT, .may_pass_on = true)},
    {BERTH_CONFIG_LAYER,
     "Concatenate",
     "concatenate",
     {OPTIONS({"axis", OPTION_INTEGER, AXIS_RANGE, .initial = -1}), merging_options},
     METHODS(call_concatenate, DATA_MOVED, .merges = true)},
    {0},
};

berth_config *berth_add(void) {
    return berth_config_from_class("Add");
}

berth_config *berth_subtract(void) {
    return berth_config_from_class("Subtract");
}

berth_config *berth_multiply(void) {
    return berth_config_from_class("Multiply");
}

berth_config *berth_average(void) {
    return berth_config_from_class("Average");
}

berth_config *berth_maximum(void) {
    return berth_config_from_class("Maximum");
}

berth_config *berth_minimum(void) {
    return berth_config_from_class("Minimum");
}

berth_config *berth_concatenate(int axis) {
    return berth_set_number(berth_config_from_class("Concatenate"), "axis", axis);
}
