/* Ops that make, view, convert or select data without doing arithmetic on it. */
#include <math.h>

#include "core/graph/descriptor.h"

static berth_status infer_reshape(operation *op, bt_error *error) {
    op->outputs[0] = (tensor_type){op->inputs[0].dtype, op->attributes.reshape.shape};
    TRY(bt_type_check(&op->outputs[0], error));
    if (type_count(&op->outputs[0]) != type_count(&op->inputs[0])) {
        return FAIL_ARGUMENT(error, "cannot reshape %s to %s: the numbers of elements differ",
                             bt_shape_text(&op->inputs[0].shape).text,
                             bt_shape_text(&op->outputs[0].shape).text);
    }
    return BERTH_OK;
}

static berth_tensor *reshape_gradient(gradient_call *call, int input) {
    return berth_op_reshape(call->graph, call->output_gradients[0],
                            call->node->op.inputs[input].shape);
}

/* It never reaches a backend. */
const op_descriptor bt_op_reshape = {
    .output_count = 1,
    .untyped_inputs = INPUT_BIT(0),
    .is_view = true,
    .infer = infer_reshape,
    .gradient = reshape_gradient,
};

berth_tensor *berth_op_reshape(berth_graph *graph, berth_tensor *x, berth_shape shape) {
    HOLD(CONTEXT_OF(graph));
    if (bt_graph_accepts(graph, x) && bt_shape_equal(&x->type.shape, &shape)) {
        return x;
    }
    return ADD_OP(graph, OP_RESHAPE, &(op_attributes){.reshape = {shape}}, x);
}

/* As a product with ones, it fuses with what reads it. */
berth_tensor *berth_op_broadcast_to(berth_graph *graph, berth_tensor *x, berth_shape shape) {
    HOLD(CONTEXT_OF(graph));
    if (!bt_graph_accepts(graph, x)) {
        return NULL;
    }
    bt_error cause;
    if (bt_shape_check(&shape, &cause) != BERTH_OK) {
        bt_graph_fail(graph, &cause);
        return NULL;
    }
    const berth_shape *own = &x->type.shape;
    bool fits = own->rank <= shape.rank;
    for (int64_t back = 1; fits && back <= own->rank; back++) {
        int64_t size = own->dims[own->rank - back];
        fits = size == 1 || size == shape.dims[shape.rank - back];
    }
    if (!fits) {
        bt_graph_refuse(
            graph,
            "cannot broadcast %s to %s; counted from the end, each of its sizes must be "
            "the same there or 1",
            bt_shape_text(own).text, bt_shape_text(&shape).text);
    }
    if (type_count(&x->type) == berth_shape_count(shape)) {
        return berth_op_reshape(graph, x, shape);
    }
    return berth_op_multiply(graph, x, berth_op_constant(graph, x->type.dtype, shape, 1));
}

static berth_status infer_stop_gradient(operation *op, bt_error *error) {
    (void)error;
    op->outputs[0] = op->inputs[0];
    return BERTH_OK;
}

static berth_tensor *no_gradient(gradient_call *call, int input) {
    (void)call;
    (void)input;
    return NULL;
}

const op_descriptor bt_op_stop_gradient = {
    .output_count = 1,
    .untyped_inputs = INPUT_BIT(0),
    .is_view = true,
    .infer = infer_stop_gradient,
    .gradient = no_gradient,
};

berth_tensor *berth_op_stop_gradient(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return ADD_OP(graph, OP_STOP_GRADIENT, NULL, x);
}

static formula_term fill_formula(const formula_call *call) {
    return number_term(call->op->attributes.fill.value);
}

static berth_status infer_fill(operation *op, bt_error *error) {
    op->outputs[0].dtype = op->attributes.fill.is_integer ? BERTH_INT32 : BERTH_FLOAT32;
    op->outputs[0].shape = op->attributes.fill.shape;
    return bt_shape_check(&op->outputs[0].shape, error);
}

const op_descriptor bt_op_fill = {
    .signature = "-> y",
    .attributes = SCHEMA(ATTRIBUTE("value", fill.value)),
    .output_count = 1,
    .takes_integers = true,
    .formula = fill_formula,
    .infer = infer_fill,
};

berth_tensor *berth_op_fill(berth_graph *graph, berth_shape shape, double value) {
    HOLD(CONTEXT_OF(graph));
    op_attributes attributes = {.fill = {shape, (float)value}};
    return node_output(bt_graph_add_node(graph, OP_FILL, &attributes, NULL, 0));
}

berth_tensor *berth_op_constant(berth_graph *graph, berth_dtype dtype, berth_shape shape,
                                double value) {
    HOLD(CONTEXT_OF(graph));
    if (dtype == BERTH_FLOAT32) {
        return berth_op_fill(graph, shape, value);
    }
    if (dtype != BERTH_INT32) {
        bt_graph_refuse(graph, "a constant is float32 or int32, not %s", berth_dtype_name(dtype));
    } else if (!(value >= INT32_MIN && value <= INT32_MAX && value == trunc(value))) {
        bt_graph_refuse(graph, "an int32 cannot hold %.17g", value);
    }
    op_attributes attributes = {.fill = {shape, value, true}};
    return node_output(bt_graph_add_node(graph, OP_FILL, &attributes, NULL, 0));
}

static berth_status infer_conversion(operation *op, bt_error *error) {
    berth_dtype dtype = op->attributes.convert.dtype;
    if (dtype != BERTH_FLOAT32 && dtype != BERTH_INT32) {
        return FAIL_ARGUMENT(error, "%s gives float32 or int32, not %s", bt_op_name(op->kind),
                             berth_dtype_name(dtype));
    }
    if (dtype == BERTH_INT32 && op->attributes.convert.scale != 1) {
        return FAIL_ARGUMENT(error, "%s cannot scale an int32 result", bt_op_name(op->kind));
    }
    op->outputs[0].dtype = dtype;
    return BERTH_OK;
}

static berth_tensor *cast_gradient(gradient_call *call, int input) {
    (void)input;
    return berth_op_affine(call->graph, call->output_gradients[0],
                           call->node->op.attributes.convert.scale, 0);
}

/* A cast of bytes has a kernel instead, since a formula's elements are words. */
static formula_term cast_formula(const formula_call *call) {
    const char *texts[2][2] = {{"x * scale", "to_int(x)"}, {"to_float(x) * scale", "x"}};
    const operation *op = call->op;
    named_term names[] = {{"x", bt_formula_input(call, 0)},
                          {"scale", number_term(op->attributes.convert.scale)},
                          {NULL}};
    return bt_formula_text(
        call->code, texts[op->inputs[0].dtype == BERTH_INT32][op->outputs[0].dtype == BERTH_INT32],
        names);
}

const op_descriptor bt_op_cast = {
    .signature = "x -> y",
    .attributes = SCHEMA(ATTRIBUTE("scale", convert.scale)),
    .axes = "e->e",
    .output_count = 1,
    .untyped_inputs = INPUT_BIT(0),
    .infer = infer_conversion,
    .formula = cast_formula,
    .takes_epilogue = true,
    .gradient = cast_gradient,
};

berth_tensor *berth_op_cast(berth_graph *graph, berth_tensor *x, berth_dtype dtype, double scale) {
    HOLD(CONTEXT_OF(graph));
    op_attributes attributes = {.convert = {dtype, (float)scale}};
    return ADD_OP(graph, OP_CAST, &attributes, x);
}

static berth_status infer_gather(operation *op, bt_error *error) {
    TRY(bt_expect_last_axis(op, error));
    TRY(bt_expect_shape(op, 1, "indices", BERTH_SHAPE(type_count(&op->inputs[1])), error));
    op->outputs[0].shape.dims[0] = type_count(&op->inputs[1]);
    return infer_conversion(op, error);
}

static double gather_bytes(const operation *op) {
    size_t each = berth_dtype_size(op->inputs[0].dtype) + berth_dtype_size(op->outputs[0].dtype);
    return (double)type_count(&op->outputs[0]) * (double)each + (double)type_bytes(&op->inputs[1]);
}

static int64_t table_rows(const operation *op) {
    return op->inputs[0].shape.dims[0];
}

static berth_tensor *gather_gradient(gradient_call *call, int input) {
    (void)input;
    const operation *op = &call->node->op;
    op_attributes attributes = {.gather_grad = {table_rows(op), op->attributes.convert.scale}};
    return ADD_OP(call->graph, OP_GATHER_GRAD, &attributes, call->output_gradients[0],
                  call->node->inputs[1]);
}

const op_descriptor bt_op_gather = {
    .signature = "table, indices -> y",
    .attributes = SCHEMA(ATTRIBUTE("scale", convert.scale)),
    .axes = ",n->n.*",
    .output_count = 1,
    .untyped_inputs = INPUT_BIT(0),
    .int32_inputs = INPUT_BIT(1),
    .infer = infer_gather,
    .takes_epilogue = true,
    .gradient = gather_gradient,
    .bytes = gather_bytes,
    .index_limit = table_rows,
};

static berth_status infer_gather_grad(operation *op, bt_error *error) {
    op->outputs[0].shape.dims[0] = op->attributes.gather_grad.rows;
    return bt_shape_check(&op->outputs[0].shape, error);
}

const op_descriptor bt_op_gather_grad = {
    .signature = "dy, indices -> dtable",
    .attributes = SCHEMA(ATTRIBUTE("scale", gather_grad.scale)),
    .axes = "nw*,n->.w*",
    .adds_up = true,
    .output_count = 1,
    .int32_inputs = INPUT_BIT(1),
    .infer = infer_gather_grad,
    .flops_per_element = 1,
};

berth_tensor *berth_op_gather(berth_graph *graph, berth_tensor *table, berth_tensor *indices,
                              berth_dtype dtype, double scale) {
    HOLD(CONTEXT_OF(graph));
    op_attributes attributes = {.convert = {dtype, (float)scale}};
    return ADD_OP(graph, OP_GATHER, &attributes, table, indices);
}
