/* The regularizers. */
#include "core/graph/descriptor.h"
#include "model/layers/graph_parts.h"
#include "model/layers/layer.h"

enum { OF_ROWS, OF_COLUMNS };

static const char *const modes[] = {[OF_ROWS] = "rows", [OF_COLUMNS] = "columns", NULL};

/* The mean size of the cosine between two rows, or two columns. */
static berth_tensor *penalize_overlap(berth_graph *graph, const berth_config *regularizer,
                                      berth_tensor *x, double scale) {
    if (x == NULL || x->variable == NULL || x->type.shape.rank != 2) {
        bt_graph_refuse(graph, "OrthogonalRegularizer takes only a weight that is a matrix");
        return NULL;
    }
    bool of_rows = option_integer(regularizer, "mode") == OF_ROWS;
    const berth_option axis = {
        .type = BERTH_OPTION_INTEGER, .count = 1, .numbers = &(double){of_rows}};
    berth_tensor *units = bt_normalize_along(graph, x, &axis);
    berth_tensor *cosines =
        berth_op_matmul(graph, units, units, NULL, of_rows ? BERTH_TRANSPOSE_B : BERTH_TRANSPOSE_A);
    int64_t count = x->type.shape.dims[!of_rows];
    berth_tensor *ones = berth_op_fill(graph, BERTH_SHAPE(count), 1);
    berth_tensor *column = berth_op_cumsum(graph, ones, 0, false, false);
    berth_tensor *row = berth_op_reshape(graph, column, BERTH_SHAPE(count, 1));
    berth_tensor *sizes =
        bt_graph_formula(graph, "row == column ? 0 : abs(cosine)", {"row", tensor_term(row)},
                         {"column", tensor_term(column)}, {"cosine", tensor_term(cosines)});
    double pairs = fmax((double)count * (double)(count - 1), 1);
    return bt_scaled_sum(graph, sizes, 0, 2, option_number(regularizer, "factor") * scale / pairs);
}

berth_tensor *bt_penalty(berth_graph *graph, const berth_config *regularizer, berth_tensor *x,
                         double scale) {
    if (option_is_set(regularizer, "mode")) {
        return penalize_overlap(graph, regularizer, x, scale);
    }
    int64_t rank = berth_tensor_shape(x).rank;
    double l1 = option_number(regularizer, "l1");
    double l2 = option_number(regularizer, "l2");
    berth_tensor *sizes =
        l1 == 0 ? NULL : bt_scaled_sum(graph, berth_op_abs(graph, x), 0, rank, l1 * scale);
    berth_tensor *squares =
        l2 == 0 ? NULL : bt_scaled_sum(graph, berth_op_square(graph, x), 0, rank, l2 * scale);
    return add_term(graph, sizes, squares);
}

static berth_tensor *call_activity_regularization(layer_call *call, berth_tensor *x) {
    if (option_is_set(call->config, "activity_regularizer")) {
        bt_graph_refuse(call->graph, "ActivityRegularization has l1 and l2 for its regularizer");
    }
    return x;
}

const berth_config *bt_activity_regularizer(const berth_config *layer) {
    const layer_methods *methods = layer_methods_of(layer);
    return methods != NULL && methods->call == call_activity_regularization
               ? layer
               : bt_option(layer, "activity_regularizer")->config;
}

const config_class bt_regularizer_classes[] = {
    {BERTH_CONFIG_LAYER,
     "ActivityRegularization",
     "activity_regularization",
     {OPTIONS({"l1", OPTION_NUMBER, POSITIVE_RANGE}, {"l2", OPTION_NUMBER, POSITIVE_RANGE})},
     METHODS(call_activity_regularization, DATA_MOVED, MASK_KEPT, .may_pass_on = true)},
    {BERTH_CONFIG_REGULARIZER,
     "L1",
     "l1",
     {OPTIONS({"l1", OPTION_NUMBER, POSITIVE_RANGE, .initial = 0.01})}},
    {BERTH_CONFIG_REGULARIZER,
     "L2",
     "l2",
     {OPTIONS({"l2", OPTION_NUMBER, POSITIVE_RANGE, .initial = 0.01})}},
    {BERTH_CONFIG_REGULARIZER,
     "L1L2",
     "l1_l2",
     {OPTIONS({"l1", OPTION_NUMBER, POSITIVE_RANGE}, {"l2", OPTION_NUMBER, POSITIVE_RANGE})}},
    {BERTH_CONFIG_REGULARIZER,
     "OrthogonalRegularizer",
     "orthogonal_regularizer",
     {OPTIONS({"factor", OPTION_NUMBER, POSITIVE_RANGE, .initial = 0.01},
              {"mode", OPTION_CHOICE, .choices = modes})}},
    {0},
};

berth_config *berth_l1_l2(double l1, double l2) {
    return berth_set_number(berth_set_number(berth_config_from_class("L1L2"), "l1", l1), "l2", l2);
}
