/* The pieces of graphs that several losses and metrics share. */
#include "model/layers/graph_parts.h"
#include "model/objectives/objective.h"

berth_tensor *bt_formula_terms(comparison *self, const berth_config *config) {
    return bt_config_formula(self->graph, config, objective_of(config)->formula,
                             {"y", tensor_term(self->targets)}, {"p", tensor_term(self->output)},
                             {"epsilon", number_term(KERAS_EPSILON)});
}

unsigned bt_objective_axes(const berth_config *config, int64_t rank) {
    const berth_option *axes = berth_config_find(config, "axis");
    if (axes == NULL || (rank == 1 && axes->number == -1)) {
        return rank > 1 ? 1U << (rank - 1) : 0;
    }
    unsigned bits = axes->type == BERTH_OPTION_NONE ? (1U << rank) - 1 : 0;
    for (size_t i = 0; i < axes->count; i++) {
        int64_t axis = (int64_t)axes->numbers[i] + (axes->numbers[i] < 0 ? rank : 0);
        bits |= 1U << (axis >= 0 && axis < rank ? axis : rank);
    }
    return bits;
}

bool bt_loss_joins_samples(const berth_config *loss, int64_t rank) {
    return (bt_objective_axes(loss, rank) & BATCH_AXIS) != 0 ||
           option_is_set(loss, "ignore_class") || objective_of(loss)->compares_samples ||
           objective_of(loss)->joins_samples;
}

berth_tensor *bt_one_hot(berth_graph *graph, berth_tensor *classes, int64_t count) {
    if (!bt_graph_accepts(graph, classes)) {
        return NULL;
    }
    double *numbers = bt_graph_alloc(graph, (size_t)count, sizeof *numbers);
    if (numbers == NULL) {
        return NULL;
    }
    for (int64_t i = 0; i < count; i++) {
        numbers[i] = (double)i;
    }
    berth_tensor *floats = as_floats(graph, classes);
    berth_tensor *column =
        berth_op_reshape(graph, floats, BERTH_SHAPE(type_count(&classes->type), 1));
    return berth_op_equal(
        graph, column, bt_constant(graph, "classes", BERTH_FLOAT32, BERTH_SHAPE(count), numbers));
}

berth_tensor *bt_column_totals(const comparison *self, berth_tensor **parts, size_t count,
                               berth_tensor *weights) {
    berth_graph *graph = self->graph;
    int64_t samples = self->output->type.shape.dims[0];
    int64_t places = weights != NULL ? weights->type.shape.dims[1] : 1;
    for (size_t i = 0; i < count && bt_graph_accepts(graph, parts[i]); i++) {
        int64_t elements = type_count(&parts[i]->type);
        int64_t columns = parts[i]->type.shape.rank > 1 ? type_columns(&parts[i]->type) : 1;
        berth_tensor *part = parts[i];
        if (weights != NULL) {
            berth_shape grid = BERTH_SHAPE(samples, places, elements / samples / places);
            part = berth_op_multiply(graph, berth_op_reshape(graph, part, grid), weights);
        }
        part = berth_op_reshape(graph, part, BERTH_SHAPE(elements / columns, columns));
        parts[i] = berth_op_sum(graph, part, 0, 0);
    }
    return berth_op_concatenate(graph, parts, count, 0);
}
