/* The operations that multiply matrices. */
#include <string.h>

#include "model/layers/operations/operation.h"

static berth_tensor *call_matmul(layer_call *call, berth_tensor *x) {
    layer_value pair[MOST_OPERANDS] = {{0}};
    if (bt_read_operands(call, pair) == 0) {
        return NULL;
    }
    int64_t rank = x->type.shape.rank;
    bool keeps_batch = rank >= (operand_is_constant(call, 1) ? 2 : 3);
    for (size_t i = 0; i < 2; i++) {
        const berth_shape *shape = &pair[i].floats->type.shape;
        keeps_batch &= operand_is_constant(call, i)
                           ? shape->rank <= 2 || shape->rank < rank ||
                                 (shape->rank == rank && shape->dims[0] == 1)
                           : shape->rank == rank;
    }
    if (!keeps_batch) {
        bt_graph_refuse(call->graph, "it would mix the samples of a batch; multiply by a constant, "
                                     "or give both operands a matrix for each sample");
    }
    return berth_op_batched_matmul(call->graph, pair[0].floats, pair[1].floats,
                                   BERTH_TRANSPOSE_NONE);
}

/* Whether a term of an equation, which has no spaces, has the batch first and nowhere else. An
 * ellipsis must stand for `*spread` axes, which the first term sets. */
static bool leads_with_batch(const char *term, size_t length, char batch, int64_t rank,
                             int64_t *spread) {
    if (length == 0 || term[0] != batch) {
        return false;
    }
    if (batch != '.') {
        return memchr(term + 1, batch, length - 1) == NULL;
    }
    int64_t covered = rank - ((int64_t)length - (int64_t)strlen("..."));
    *spread = *spread == 0 ? covered : *spread;
    return covered > 0 && covered == *spread;
}

static bool keeps_samples_apart(const layer_call *call, const char *equation) {
    const char *term = equation;
    int64_t spread = 0;
    for (size_t i = 0; i < call->input_count; i++) {
        size_t length = strcspn(term, ",-");
        int64_t rank = call->inputs[i].floats->type.shape.rank;
        if (!leads_with_batch(term, length, equation[0], rank, &spread)) {
            return false;
        }
        term += length + (term[length] == ',');
    }
    const char *arrow = strstr(equation, "->");
    return arrow != NULL && arrow[2] == equation[0];
}

static berth_tensor *call_einsum(layer_call *call, berth_tensor *x) {
    (void)x;
    berth_graph *graph = call->graph;
    const char *given = bt_option(call->config, "subscripts")->text;
    char *equation = bt_graph_alloc(graph, strlen(given) + 1, 1);
    berth_tensor **operands = tensor_list(graph, call->input_count);
    if (!bt_graph_usable(graph)) {
        return NULL;
    }
    for (char *end = equation; *given != '\0'; given++) {
        if (*given != ' ') {
            *end++ = *given;
        }
    }
    for (size_t i = 0; i < call->input_count; i++) {
        operands[i] = call->inputs[i].floats;
    }
    if (!keeps_samples_apart(call, equation)) {
        bt_graph_refuse(graph,
                        "\"%.100s\" would mix the samples of a batch; begin each operand and "
                        "the result with one letter, or with \"...\"",
                        equation);
    }
    return berth_op_einsum(graph, equation, operands, call->input_count);
}

const config_class bt_product_operation_classes[] = {
    OPERATION("Matmul", "matmul", OPTIONS(OPERAND("x1"), OPERAND("x2")), call_matmul),
    OPERATION("Einsum", "einsum", OPTIONS({"subscripts", OPTION_TEXT, .required = true}),
              call_einsum, .merges = true),
    {0},
};
