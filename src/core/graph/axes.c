/* Letters an op's axes as its descriptor says, and makes the op of a slice. */
#include "core/graph/axes.h"

#include <string.h>

#include "core/graph/descriptor.h"

static berth_shape *shape_of(operation *op, int operand) {
    return operand < op->input_count ? &op->inputs[operand].shape
                                     : &op->outputs[operand - op->input_count].shape;
}

static void add_axis(lettered_op *self, int operand, char letter, int64_t size) {
    berth_shape *shape = shape_of(&self->op, operand);
    self->letters[operand][shape->rank] = letter;
    shape->dims[shape->rank++] = size;
    if (letter != UNCUT) {
        self->extents[letter - 'a'] = size;
    }
}

static void spell_operand(lettered_op *self, int operand, const char *text, size_t length) {
    const berth_shape given = *shape_of(&self->op, operand);
    const char *star = memchr(text, '*', length);
    const char *wide = star != NULL ? star - 1 : text;
    int64_t left_over = given.rank - (int64_t)length + (star != NULL);
    shape_of(&self->op, operand)->rank = 0;
    int64_t axis = 0;
    for (const char *letter = text; letter < text + length; letter++) {
        if (letter != star) {
            int64_t end = axis + 1 + (letter == wide ? left_over : 0);
            add_axis(self, operand, *letter, bt_shape_product(&given, axis, end));
            axis = end;
        }
    }
}

static void spell_operands(lettered_op *self, int first, int count, const char *text) {
    for (int operand = first; operand < first + count; operand++) {
        size_t length = strcspn(text, ",-");
        if (length > 0) {
            spell_operand(self, operand, text, length);
        }
        text += length + (text[length] == ',');
    }
}

void bt_spell_axes(lettered_op *self, const char *notation) {
    spell_operands(self, 0, self->op.input_count, notation);
    spell_operands(self, self->op.input_count, self->op.output_count, strchr(notation, '>') + 1);
}

/* One bit for each operand that has an axis of the result, which is counted from the end. */
static unsigned operands_along(const operation *op, int64_t from_end) {
    unsigned operands = 0;
    for (int i = 0; i < operand_count(op); i++) {
        const berth_shape *shape = &operand_type(op, i)->shape;
        operands |= (unsigned)(from_end <= shape->rank && shape->dims[shape->rank - from_end] > 1)
                    << i;
    }
    return operands;
}

/* Axes that adjoin, and that the same operands have, become one. */
void bt_letter_broadcast(lettered_op *self) {
    const operation given = self->op;
    const berth_shape *result = &given.outputs[0].shape;
    for (int i = 0; i < operand_count(&given); i++) {
        shape_of(&self->op, i)->rank = 0;
    }
    char letter = 'a';
    for (int64_t axis = 0; axis < result->rank; letter++) {
        unsigned operands = 0;
        int64_t size = 1;
        for (; axis < result->rank; axis++) {
            unsigned next = operands_along(&given, result->rank - axis);
            if (next != 0 && operands != 0 && next != operands) {
                break;
            }
            operands |= next;
            size *= result->dims[axis];
        }
        for (int i = 0; i < operand_count(&given); i++) {
            bool has_it = (operands >> i & 1U) != 0;
            add_axis(self, i, (char)(has_it ? letter : UNCUT), has_it ? size : 1);
        }
    }
}

void bt_letter_first_axes(lettered_op *self) {
    int64_t length = self->op.outputs[0].shape.dims[0];
    self->extents[0] = length;
    for (int i = 0; i < operand_count(&self->op); i++) {
        const berth_shape *shape = shape_of(&self->op, i);
        memset(self->letters[i], UNCUT, (size_t)shape->rank);
        self->letters[i][0] = shape->dims[0] == length ? 'a' : UNCUT;
    }
}

lettered_op bt_letter_op(const operation *op) {
    const op_descriptor *descriptor = bt_op_descriptor(op->kind);
    lettered_op self = {*op};
    if (descriptor->letter != NULL) {
        descriptor->letter(&self);
    } else if (descriptor->axes != NULL) {
        bt_spell_axes(&self, descriptor->axes);
    }
    return self;
}

int bt_find_letter(const lettered_op *self, int operand, char letter) {
    const char *found = strchr(self->letters[operand], letter);
    return found == NULL ? -1 : (int)(found - self->letters[operand]);
}

operation bt_slice_op(const lettered_op *self, char letter, int64_t first, int64_t count) {
    operation slice = self->op;
    for (int operand = 0; operand < operand_count(&slice); operand++) {
        int axis = bt_find_letter(self, operand, letter);
        if (axis >= 0) {
            int64_t *size = &shape_of(&slice, operand)->dims[axis];
            *size = *size / letter_extent(self, letter) * count;
        }
    }
    const op_descriptor *descriptor = bt_op_descriptor(slice.kind);
    if (descriptor->narrow != NULL) {
        descriptor->narrow(&slice.attributes, letter, first, count);
    }
    return slice;
}
