/* EinsumDense and Dot, the layers that are one einsum. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "core/ops/math/equation.h"
#include "model/layers/layer.h"

/* The three terms of an equation, without any ellipsis. */
typedef struct {
    subscripts input;
    subscripts kernel;
    subscripts output;
    bool elides_first;
    bool elides_last;
} dense_terms;

static bool skip(const char **next, const char *word) {
    bool is_next = strncmp(*next, word, strlen(word)) == 0;
    *next += is_next ? strlen(word) : 0;
    return is_next;
}

static bool read_letters(const char **next, subscripts *found) {
    size_t count = strcspn(*next, ".,-");
    if (count == 0 || count > BERTH_MAX_RANK) {
        return false;
    }
    memcpy(found->text, *next, count);
    *next += count;
    return true;
}

/* Keras's forms are X,Y->Z and ...X,Y->...Z and X...,Y->Z... */
static bool read_terms(const char *text, dense_terms *terms) {
    terms->elides_first = skip(&text, "...");
    if (!read_letters(&text, &terms->input)) {
        return false;
    }
    terms->elides_last = !terms->elides_first && skip(&text, "...");
    return skip(&text, ",") && read_letters(&text, &terms->kernel) && skip(&text, "->") &&
           skip(&text, "...") == terms->elides_first && read_letters(&text, &terms->output) &&
           skip(&text, "...") == terms->elides_last && *text == '\0';
}

/* Finds the size of each letter, from the input or else from `output_shape`, which leaves out the
 * batch and any ellipsis. */
static bool accepts_sizes(layer_call *call, const dense_terms *terms, const berth_shape *shape,
                          int64_t sizes[UCHAR_MAX + 1]) {
    const berth_option *given = bt_option(call->config, "output_shape");
    const char *input = terms->input.text;
    int64_t elided = shape->rank - (int64_t)strlen(input);
    int64_t first = terms->elides_first ? elided : 0;
    const char *output = terms->output.text + (first == 0);
    if (elided < 0 || strlen(output) != given->count) {
        bt_graph_refuse(call->graph,
                        "its equation does not suit an input of %" PRId64 " axes, and an "
                        "output_shape of %zu besides the batch and any ellipsis",
                        shape->rank, given->count);
        return false;
    }
    if (first == 0 && (input[0] != terms->output.text[0] || strchr(terms->kernel.text, input[0]))) {
        bt_graph_refuse(call->graph,
                        "its equation must keep the batch first, and out of the kernel");
    }
    for (size_t i = 0; input[i] != '\0'; i++) {
        sizes[(unsigned char)input[i]] = shape->dims[first + (int64_t)i];
    }
    for (size_t i = 0; i < given->count; i++) {
        int64_t *size = &sizes[(unsigned char)output[i]];
        int64_t wanted = (int64_t)given->numbers[i];
        if (wanted == BERTH_OPEN_SIZE ? *size == 0 : *size != 0 && *size != wanted) {
            bt_graph_refuse(call->graph, "output_shape must give %c %s", output[i],
                            *size == 0 ? "a size" : "the size that it has in the input, or none");
        }
        *size = *size != 0 ? *size : wanted;
    }
    return bt_graph_usable(call->graph);
}

static berth_tensor *kernel_for(layer_call *call, const dense_terms *terms, const int64_t *sizes) {
    weight_spec spec = {"kernel", .fans = BERTH_SHAPE(1, 1)};
    for (const char *letter = terms->kernel.text; *letter != '\0'; letter++) {
        spec.shape.dims[spec.shape.rank++] = sizes[(unsigned char)*letter];
        if (sizes[(unsigned char)*letter] == 0) {
            bt_graph_refuse(call->graph, "its kernel's %c is in neither its input nor its output",
                            *letter);
        }
    }
    bool fits = bt_shape_check(&spec.shape, &(bt_error){0}) == BERTH_OK;
    for (int64_t axis = 0; fits && axis < spec.shape.rank; axis++) {
        bool is_output = strchr(terms->output.text, terms->kernel.text[axis]) != NULL;
        spec.fans.dims[is_output] *= spec.shape.dims[axis];
    }
    return bt_layer_weight(call, spec);
}

/* The bias has the output's axes from its first letter on, with a size of 1 for those it lacks. */
static berth_tensor *add_bias(layer_call *call, const dense_terms *terms, berth_tensor *y) {
    const char *axes = bt_option(call->config, "bias_axes")->text;
    if (axes == NULL || !bt_graph_accepts(call->graph, y)) {
        return y;
    }
    const char *output = terms->output.text;
    int64_t offset = terms->elides_first ? y->type.shape.rank - (int64_t)strlen(output) : 0;
    int64_t first = offset + (int64_t)strcspn(output, axes);
    if (axes[0] == '\0' || axes[strspn(axes, output)] != '\0' || first == 0) {
        bt_graph_refuse(call->graph,
                        "bias_axes must be letters of the output, other than the batch's");
        return NULL;
    }
    unsigned kept = 0;
    for (int64_t i = 0; output[i] != '\0'; i++) {
        kept |= (unsigned)(strchr(axes, output[i]) != NULL) << (offset + i);
    }
    berth_shape shape = bt_shape_keeping(y, kept);
    berth_tensor *bias =
        bt_layer_weight(call, (weight_spec){"bias", bt_shape_drop(&shape, 0, first)});
    return berth_op_add(call->graph, y, bias);
}

static berth_tensor *call_einsum_dense(layer_call *call, berth_tensor *x) {
    const char *equation = bt_option(call->config, "equation")->text;
    dense_terms terms = {0};
    int64_t sizes[UCHAR_MAX + 1] = {0};
    if (!read_terms(equation, &terms)) {
        bt_graph_refuse(call->graph,
                        "its equation is \"%.80s\", but must be like ab,bc->ac or ...b,bc->...c or "
                        "ab...,bc->ac...",
                        equation);
        return NULL;
    }
    if (!accepts_sizes(call, &terms, &x->type.shape, sizes)) {
        return NULL;
    }
    berth_tensor *const factors[] = {x, kernel_for(call, &terms, sizes)};
    berth_tensor *y = berth_op_einsum(call->graph, equation, factors, 2);
    return bt_activate(call, add_bias(call, &terms, y));
}

/* Names the axes of a factor of Dot: `a` for the batch, `z` for the one that is summed, and the
 * next letters of the result for the others. */
static subscripts name_axes(const berth_tensor *x, int summed, char *result) {
    subscripts own = {"a"};
    for (int axis = 1; axis < x->type.shape.rank; axis++) {
        size_t count = strlen(result);
        own.text[axis] = (char)(axis == summed ? 'z' : 'a' + count);
        if (axis != summed) {
            result[count] = own.text[axis];
        }
    }
    return own;
}

static berth_tensor *call_dot(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    const berth_option *axes = bt_option(call->config, "axes");
    if (call->input_count != 2 || axes->count < 1 || axes->count > 2) {
        bt_graph_refuse(graph, "Dot takes 2 inputs and 1 or 2 axes, but got %zu and %zu",
                        call->input_count, axes->count);
        return NULL;
    }
    berth_tensor *factors[] = {x, call->inputs[1].floats};
    const int summed[] = {bt_layer_axis(call, factors[0], axes->numbers[0]),
                          bt_layer_axis(call, factors[1], axes->numbers[axes->count - 1])};
    if (factors[0]->type.shape.dims[summed[0]] != factors[1]->type.shape.dims[summed[1]]) {
        bt_graph_refuse(graph, "its inputs of %s and %s differ along the axes %d and %d",
                        bt_sample_text(factors[0]).text, bt_sample_text(factors[1]).text, summed[0],
                        summed[1]);
    }
    char result[2 * BERTH_MAX_RANK] = "a";
    short_text equation = {""};
    for (int i = 0; i < 2; i++) {
        bt_text_append(equation.text, sizeof equation.text, "%s%s",
                       name_axes(factors[i], summed[i], result).text, i == 0 ? "," : "->");
        if (option_flag(call->config, "normalize")) {
            factors[i] = bt_unit_length(call, factors[i], 1U << summed[i]);
        }
    }
    bt_text_append(equation.text, sizeof equation.text, "%s", result);
    berth_tensor *y = berth_op_einsum(graph, equation.text, factors, 2);
    return strlen(result) > 1 ? y
                              : berth_op_reshape(graph, y, BERTH_SHAPE(x->type.shape.dims[0], 1));
}

const config_class bt_contraction_classes[] = {
    {BERTH_CONFIG_LAYER,
     "EinsumDense",
     "einsum_dense",
     {OPTIONS(
         {"equation", OPTION_TEXT, .required = true},
         {"output_shape", OPTION_INTEGERS, COUNT_RANGE, .required = true, .takes_open_size = true},
         {"bias_axes", OPTION_TEXT, NONE_AT_FIRST},
         {"activation", OPTION_CHOICE, BERTH_CONFIG_LAYER, .choices = bt_activation_names},
         TRAINED_WEIGHT(kernel, "GlorotUniform"), TRAINED_WEIGHT(bias, "Zeros"))},
     METHODS(call_einsum_dense)},
    {BERTH_CONFIG_LAYER,
     "Dot",
     "dot",
     {OPTIONS({"axes", OPTION_NUMBERS, AXIS_RANGE, .is_whole = true, .required = true},
              {"normalize", OPTION_FLAG}, LEAST_NORM_OPTION(1e-7))},
     METHODS(call_dot, .merges = true)},
    {0},
};

berth_config *berth_einsum_dense(const char *equation, berth_shape output_shape) {
    berth_config *config = berth_config_from_class("EinsumDense");
    return bt_set_sizes(berth_set_text(config, "equation", equation), "output_shape", output_shape);
}

berth_config *berth_dot(int axes) {
    return berth_set_number(berth_config_from_class("Dot"), "axes", axes);
}
