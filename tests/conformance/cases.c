/* The list of tables, and the builders that they share. */
#include "conformance/cases.h"

static const case_table *const tables[] = {
    &data_cases,   &axis_cases,      &elementwise_cases, &statistics_cases, &product_cases,
    &method_cases, &epilogue_cases,  &operand_cases,     &chain_cases,      &formula_cases,
    &image_cases,  &attention_cases, &recurrent_cases,   &state_cases,      &optimizer_cases};

size_t case_count(void) {
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        count += tables[i]->count;
    }
    return count;
}

const test_case *case_at(size_t place) {
    const case_table *const *table = tables;
    for (; place >= (*table)->count; table++) {
        place -= (*table)->count;
    }
    return &(*table)->cases[place];
}

berth_tensor *passed_on(berth_graph *graph, berth_tensor *x) {
    return berth_op_reverse(graph, x, (int)x->type.shape.rank - 1);
}

int count_inputs(berth_tensor *const *in) {
    int count = 0;
    while (in[count] != NULL) {
        count++;
    }
    return count;
}

void one_op(const test_case *self, berth_graph *graph, berth_tensor **in, berth_tensor **out) {
    const graph_node *node =
        bt_graph_add_node(graph, self->op, &self->attributes, in, count_inputs(in));
    for (int i = 0; node != NULL && i < node->op.output_count; i++) {
        out[i] = node->outputs[i];
    }
}

berth_window_options window_options(const test_case *self) {
    berth_window_options options = berth_window_defaults();
    options.padding = self->padding;
    for (int axis = 0; axis < 2; axis++) {
        options.strides[axis] = self->strides[axis];
        options.dilation[axis] = self->dilation[axis] > 0 ? self->dilation[axis] : 1;
    }
    return options;
}

void sliding(const test_case *self, berth_graph *graph, berth_tensor **in, berth_tensor **out) {
    berth_window_options options = window_options(self);
    out[0] = in[1] != NULL
                 ? berth_op_conv2d(graph, in[0], in[1], in[2], &options)
                 : berth_op_max_pool2d(graph, in[0], self->pool[0], self->pool[1], &options);
}
