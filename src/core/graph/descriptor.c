/* The table of descriptors, and the rules that hold for every op. */
#include "core/graph/descriptor.h"

#include "base/numbers.h"

#define OP_ENTRY(NAME, name) [OP_##NAME] = {#name, "int32_" #name, &bt_op_##name},

static const struct {
    const char *name;
    const char *integer_name;
    const op_descriptor *descriptor;
} ops[OP_COUNT] = {OP_LIST(OP_ENTRY)};

const op_descriptor *bt_op_descriptor(op_kind kind) {
    return ops[kind].descriptor;
}

const char *bt_op_name(op_kind kind) {
    return ops[kind].name;
}

const char *bt_op_public_name(op_kind kind, bool on_integers) {
    return on_integers ? ops[kind].integer_name : ops[kind].name;
}

/* The type of the inputs that hold the op's data, by the first of them. */
static berth_dtype data_type(const operation *op) {
    const op_descriptor *descriptor = bt_op_descriptor(op->kind);
    for (int i = 0; descriptor->takes_integers && i < op->input_count; i++) {
        if (((descriptor->int32_inputs | descriptor->untyped_inputs) & INPUT_BIT(i)) == 0) {
            return op->inputs[i].dtype == BERTH_INT32 ? BERTH_INT32 : BERTH_FLOAT32;
        }
    }
    return BERTH_FLOAT32;
}

bool bt_operation_is_on_integers(const operation *op) {
    return (op->input_count > 0 ? data_type(op) : op->outputs[0].dtype) == BERTH_INT32;
}

const char *bt_operation_name(const operation *op) {
    const op_descriptor *descriptor = bt_op_descriptor(op->kind);
    return descriptor->function_name != NULL ? descriptor->function_name(op) : bt_op_name(op->kind);
}

bool bt_operation_updates(const operation *op, int input) {
    const op_descriptor *descriptor = bt_op_descriptor(op->kind);
    return descriptor->updates != NULL ? descriptor->updates(op, input)
                                       : (descriptor->updated_inputs & INPUT_BIT(input)) != 0;
}

double bt_operation_flops(const operation *op) {
    const op_descriptor *descriptor = bt_op_descriptor(op->kind);
    if (descriptor->flops != NULL) {
        return descriptor->flops(op);
    }
    int64_t input = op->input_count > 0 ? type_count(&op->inputs[0]) : 0;
    int64_t output = op->output_count > 0 ? type_count(&op->outputs[0]) : 0;
    return descriptor->flops_per_element * (double)max_of(input, output);
}

bool bt_operation_is_product(const operation *op) {
    return bt_op_descriptor(op->kind)->product != NULL;
}

double bt_operation_bytes(const operation *op) {
    const op_descriptor *descriptor = bt_op_descriptor(op->kind);
    if (descriptor->bytes != NULL) {
        return descriptor->bytes(op);
    }
    int64_t bytes = 0;
    for (int i = 0; i < op->input_count; i++) {
        bytes += type_bytes(&op->inputs[i]) * (bt_operation_updates(op, i) ? 2 : 1);
    }
    for (int i = 0; i < op->output_count; i++) {
        bytes += type_bytes(&op->outputs[i]);
    }
    return (double)bytes;
}

berth_status bt_operation_infer(operation *op, bt_error *error) {
    const op_descriptor *descriptor = bt_op_descriptor(op->kind);
    for (int i = 0; i < op->input_count; i++) {
        berth_dtype wanted = descriptor->int32_inputs & INPUT_BIT(i) ? BERTH_INT32 : data_type(op);
        if (op->inputs[i].dtype != wanted && !(descriptor->untyped_inputs & INPUT_BIT(i))) {
            return FAIL_ARGUMENT(error, "input %d of %s is %s, but must be %s; cast it first",
                                 i + 1, bt_operation_name(op),
                                 berth_dtype_name(op->inputs[i].dtype), berth_dtype_name(wanted));
        }
    }
    op->output_count = descriptor->output_count;
    for (int i = 0; i < op->output_count; i++) {
        op->outputs[i] = (tensor_type){data_type(op), op->inputs[0].shape};
    }
    if (descriptor->infer != NULL) {
        TRY(descriptor->infer(op, error));
    }
    for (int i = 0; i < op->output_count; i++) {
        TRY(bt_type_check(&op->outputs[i], error));
    }
    return BERTH_OK;
}

berth_status bt_expect_shape(const operation *op, int input, const char *role, berth_shape expected,
                             bt_error *error) {
    const berth_shape *shape = &op->inputs[input].shape;
    if (bt_shape_equal(shape, &expected)) {
        return BERTH_OK;
    }
    return FAIL_ARGUMENT(error, "%s needs %s of shape %s, but got %s", bt_operation_name(op), role,
                         bt_shape_text(&expected).text, bt_shape_text(shape).text);
}

berth_status bt_expect_domain(const operation *op, const scalar_function *function,
                              bt_error *error) {
    bool is_integer = op->inputs[0].dtype == BERTH_INT32;
    if ((function->domain & (is_integer ? ON_INTEGERS : ON_FLOATS)) != 0) {
        return BERTH_OK;
    }
    return FAIL_ARGUMENT(error, "input 1 of %s is %s, but must be %s; cast it first",
                         function->name, berth_dtype_name(op->inputs[0].dtype),
                         is_integer ? "float32" : "int32");
}

berth_status bt_expect_last_axis(const operation *op, bt_error *error) {
    if (op->inputs[0].shape.rank > 0) {
        return BERTH_OK;
    }
    return FAIL_ARGUMENT(error, "%s needs a tensor with at least one axis, but got a scalar",
                         bt_operation_name(op));
}

berth_status bt_expect_counter(const operation *op, int input, bt_error *error) {
    return bt_expect_shape(op, input, "a counter", BERTH_SHAPE(2), error);
}

bool bt_accepts_images(berth_graph *graph, const berth_tensor *x, const char *subject) {
    if (!bt_graph_accepts(graph, x)) {
        return false;
    }
    if (x->type.shape.rank != 4) {
        bt_graph_refuse(graph, "%s needs images of batch x height x width x channels, but got %s",
                        subject, bt_shape_text(&x->type.shape).text);
    }
    return bt_graph_usable(graph);
}
