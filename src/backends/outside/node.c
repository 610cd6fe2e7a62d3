/* The accessors of berth/node.h. */
#include "backends/outside/node.h"

#include <string.h>

#include "base/numbers.h"
#include "core/graph/schema.h"

static size_t part_count(const operation *op) {
    return op->kind == OP_FUSED ? (size_t)op->attributes.fused.count : 0;
}

/* Whether a part takes the result of the one before, once, and otherwise the whole's next inputs.
 * Those are of its result's shape, or are not floats, or are an update's. */
static bool continues_chain(const fused_part *part, int index, int *next_input) {
    int fed = 0;
    bool is_in_order = true;
    for (int i = 0; i < part->op->input_count; i++) {
        const tensor_type *type = &part->op->inputs[i];
        fed += part->sources[i] < 0;
        is_in_order &=
            part->sources[i] == (part->sources[i] < 0 ? part_source(index - 1) : (*next_input)++);
        is_in_order &= index == 0 || part->op->output_count == 0 || type->dtype != BERTH_FLOAT32 ||
                       bt_shape_equal(&type->shape, &part->op->outputs[0].shape);
    }
    return is_in_order && fed == (index > 0);
}

bool bt_node_can_show(const operation *op) {
    size_t count = part_count(op);
    bool is_chain = count <= MAX_CHAIN;
    int next_input = 0;
    for (size_t p = 0; p < count && is_chain; p++) {
        const fused_part *part = &op->attributes.fused.parts[p];
        is_chain =
            continues_chain(part, (int)p, &next_input) &&
            (p + 1 == count || (part->output == NOT_AN_OUTPUT && part->op->output_count == 1));
    }
    return is_chain && bt_fused_reduction(op) == NULL;
}

void bt_node_view_init(node_view *view, const operation *op, bt_error *misuse) {
    view->whole = (berth_node){op, view->parts, misuse};
    for (size_t i = 0; i < part_count(op); i++) {
        view->parts[i] = (berth_node){op->attributes.fused.parts[i].op, NULL, misuse};
    }
}

static bool has_index(const berth_node *node, const char *what, size_t index, size_t count) {
    if (index >= count && node->misuse->status == BERTH_OK) {
        bt_error_set(node->misuse, BERTH_ERROR_ARGUMENT, "it asked a %s op for %s %zu, of %zu",
                     berth_node_op(node), what, index, count);
    }
    return index < count;
}

const char *berth_node_op(const berth_node *node) {
    return bt_op_public_name(node->op->kind, bt_operation_is_on_integers(node->op));
}

size_t berth_node_input_count(const berth_node *node) {
    return (size_t)node->op->input_count;
}

size_t berth_node_output_count(const berth_node *node) {
    return (size_t)node->op->output_count;
}

static berth_array array_of(const tensor_type *type) {
    return (berth_array){NULL, type->dtype, type->shape};
}

berth_array berth_node_input(const berth_node *node, size_t input) {
    return has_index(node, "input", input, berth_node_input_count(node))
               ? array_of(&node->op->inputs[input])
               : (berth_array){0};
}

berth_array berth_node_output(const berth_node *node, size_t output) {
    return has_index(node, "output", output, berth_node_output_count(node))
               ? array_of(&node->op->outputs[output])
               : (berth_array){0};
}

bool berth_node_updates(const berth_node *node, size_t input) {
    return has_index(node, "input", input, berth_node_input_count(node)) &&
           bt_operation_updates(node->op, (int)input);
}

const char *berth_node_attribute(const berth_node *node, size_t index) {
    const attribute *field = bt_op_attributes(node->op->kind);
    for (; field->name != NULL && index > 0; index--) {
        field++;
    }
    return field->name;
}

static const attribute *find(const berth_node *node, const char *name, attribute_form form) {
    static const char *const forms[] = {
        [AS_INTEGER] = "integer", [AS_NUMBER] = "number", [AS_WORD] = "word", [AS_AXES] = "axes"};
    const attribute *field = bt_op_attributes(node->op->kind);
    name = name != NULL ? name : "";
    while (field->name != NULL && strcmp(field->name, name) != 0) {
        field++;
    }
    if (field->name != NULL && bt_attribute_form(field) == form) {
        return field;
    }
    if (node->misuse->status == BERTH_OK && field->name == NULL) {
        bt_error_set(node->misuse, BERTH_ERROR_ARGUMENT,
                     "it asked a %s op for \"%.100s\", which is not one of its attributes",
                     berth_node_op(node), name);
    } else if (node->misuse->status == BERTH_OK) {
        bt_error_set(node->misuse, BERTH_ERROR_ARGUMENT,
                     "it must read the \"%s\" of a %s op with berth_node_%s()", name,
                     berth_node_op(node), forms[bt_attribute_form(field)]);
    }
    return NULL;
}

int64_t berth_node_integer(const berth_node *node, const char *name) {
    const attribute *field = find(node, name, AS_INTEGER);
    if (field == NULL) {
        return 0;
    }
    switch (field->storage) {
    case STORED_BOOL:
        return *(const bool *)attribute_address(node->op, field);
    case STORED_INT32:
        return *(const int32_t *)attribute_address(node->op, field);
    case STORED_UINT32:
        return *(const uint32_t *)attribute_address(node->op, field);
    default:
        return *(const int64_t *)attribute_address(node->op, field);
    }
}

double berth_node_number(const berth_node *node, const char *name) {
    const attribute *field = find(node, name, AS_NUMBER);
    if (field == NULL) {
        return 0;
    }
    return field->storage == STORED_FLOAT ? *(const float *)attribute_address(node->op, field)
                                          : *(const double *)attribute_address(node->op, field);
}

const char *berth_node_word(const berth_node *node, const char *name) {
    _Static_assert(sizeof(unary_function) == sizeof(int), "an enum is read as an int");
    const attribute *field = find(node, name, AS_WORD);
    return field == NULL ? "" : field->words[*(const int *)attribute_address(node->op, field)];
}

berth_shape berth_node_axes(const berth_node *node, const char *name) {
    const attribute *field = find(node, name, AS_AXES);
    berth_shape axes = {0};
    if (field != NULL) {
        axes.rank = bt_attribute_length(node->op, field);
        memcpy(axes.dims, attribute_address(node->op, field),
               (size_t)axes.rank * sizeof axes.dims[0]);
    }
    return axes;
}

const berth_node *berth_node_part(const berth_node *node, size_t part) {
    return part < part_count(node->op) ? &node->parts[part] : NULL;
}

int64_t berth_node_part_input(const berth_node *node, size_t part, size_t input) {
    bool exists =
        has_index(node, "part", part, part_count(node->op)) &&
        has_index(&node->parts[part], "input", input, berth_node_input_count(&node->parts[part]));
    return exists ? max_of(node->op->attributes.fused.parts[part].sources[input], -1) : 0;
}
