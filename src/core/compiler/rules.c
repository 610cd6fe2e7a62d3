/* Folds constants, cancels transposes, and gives GEMMs and convolutions their bias and padding. */
#include "core/compiler/rules.h"

#include <string.h>

#include "base/numbers.h"
#include "core/device/context.h"
#include "core/graph/descriptor.h"
#include "core/types/recurrence.h"

static const char *pin_of(const graph_node *node) {
    return node->layer != NULL && node->layer->pin != NULL ? node->layer->pin : "";
}

bool bt_same_place(const graph_node *a, const graph_node *b) {
    return a->replica == b->replica && a->closes == b->closes && a->on_owner == b->on_owner &&
           strcmp(pin_of(a), pin_of(b)) == 0;
}

bool bt_is_current(const graph_node *node) {
    bool is_current = true;
    for (int i = 0; i < node->op.input_count; i++) {
        const graph_node *update = node->inputs[i]->storage->last_update;
        is_current &= update == NULL || update->index < node->index;
    }
    return is_current;
}

/* The node that makes an input, if it is of that kind and could as well run now; or NULL. */
static const graph_node *maker_of(const rewrite *self, int input, op_kind kind) {
    const graph_node *maker = self->node.inputs[input]->storage->producer;
    return maker != NULL && maker->op.kind == kind && bt_same_place(maker, &self->node) &&
                   bt_is_current(maker)
               ? maker
               : NULL;
}

static void set_input(rewrite *self, int input, berth_tensor *tensor, berth_shape shape) {
    self->node.inputs[input] = berth_op_reshape(self->graph, tensor, shape);
    self->node.op.inputs[input].shape = shape;
    self->is_sole_reader[input] = false;
}

static void become(rewrite *self, const graph_node *other) {
    *self = (rewrite){self->graph, *other};
}

/* An outside backend may run an op in its plain form only: a product without a bias, padding or a
 * transposed factor, and a `fill` of floats. */
static bool keeps_ops_plain(const rewrite *self) {
    return self->graph->context->backend_count > BACKEND_COUNT;
}

/* The formula of the node with its constant inputs may come to a constant, or to an input. */
static bool fold_constants(rewrite *self) {
    operation *op = &self->node.op;
    if (!bt_operation_is_elementwise(op) || op->output_count == 0 || op->kind == OP_FILL) {
        return false;
    }
    fused_part parts[MAX_INPUTS + 1];
    fused_part own = {op};
    int count = 0;
    for (int i = 0; i < op->input_count; i++) {
        const graph_node *maker = self->node.inputs[i]->storage->producer;
        bool is_constant = maker != NULL && maker->op.kind == OP_FILL;
        own.sources[i] = (int8_t)(is_constant ? part_source(count) : i);
        if (is_constant) {
            parts[count++] = (fused_part){&maker->op, .output = NOT_AN_OUTPUT};
        }
    }
    parts[count++] = own;
    const operation whole = {OP_FUSED, {.fused = {.count = count, .parts = parts}}};
    formula code;
    if (!bt_operation_formula(&whole, &code) || code.length > 1) {
        return false;
    }
    const instruction *only = &code.code[0];
    if (only->code == DO_LOAD && broadcast_is_whole(&code.broadcasts[only->input], code.count)) {
        self->same_as = self->node.inputs[only->input];
    } else if (only->code == DO_CONSTANT && (only->type != VALUE_INT || !keeps_ops_plain(self))) {
        *op = (operation){OP_FILL,
                          {.fill = {op->outputs[0].shape, bt_word_value(only->bits, only->type),
                                    only->type == VALUE_INT}}};
    }
    return false;
}

static box_place contiguous(const berth_shape *shape) {
    box_place place = {0};
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        place.strides[axis] = bt_shape_product(shape, axis + 1, shape->rank);
    }
    return place;
}

/* Whether a copy does just what that layout would. */
static bool copies_as(const operation *copy, copy_layout layout) {
    operation other = *copy;
    other.attributes.copy.layout = layout;
    copy_layout a = bt_copy_layout(copy, 0);
    copy_layout b = bt_copy_layout(&other, 0);
    size_t bytes = (size_t)a.box.rank * sizeof(int64_t);
    return bt_shape_equal(&a.box, &b.box) && a.from.offset == b.from.offset &&
           a.to.offset == b.to.offset && memcmp(a.from.strides, b.from.strides, bytes) == 0 &&
           memcmp(a.to.strides, b.to.strides, bytes) == 0;
}

static bool is_identity(const operation *copy) {
    berth_shape all = BERTH_SHAPE(type_count(&copy->inputs[0]));
    return type_count(&copy->outputs[0]) == all.dims[0] &&
           copies_as(copy, (copy_layout){all, contiguous(&all), contiguous(&all)});
}

/* Makes `outer` read from what `inner` reads, if inner fills its result in order and each of
 * outer's axes moves along just one of its own. */
static bool compose(copy_layout *outer, const operation *inner) {
    const copy_layout first = bt_copy_layout(inner, 0);
    const box_place order = contiguous(&first.box);
    if (bt_copy_leaves_zeros(inner) || outer->from.offset != 0 ||
        !copies_as(inner, (copy_layout){first.box, first.from, order})) {
        return false;
    }
    int64_t reached[BERTH_MAX_RANK] = {0};
    for (int64_t axis = 0; axis < outer->box.rank; axis++) {
        int64_t *stride = &outer->from.strides[axis];
        int64_t along = 0;
        while (along + 1 < first.box.rank && order.strides[along] > *stride) {
            along++;
        }
        int64_t spacing = max_of(order.strides[along], 1);
        int64_t steps = *stride / spacing;
        reached[along] += (outer->box.dims[axis] - 1) * steps;
        if (outer->box.dims[axis] > 1 &&
            (*stride < 0 || *stride % spacing != 0 || reached[along] >= first.box.dims[along])) {
            return false;
        }
        *stride = steps * first.from.strides[along];
    }
    outer->from.offset = first.from.offset;
    return true;
}

static bool merge_copies(rewrite *self) {
    operation *op = &self->node.op;
    if (op->kind != OP_COPY) {
        return false;
    }
    if (is_identity(op)) {
        self->same_as = self->node.inputs[0];
        return false;
    }
    const graph_node *inner = maker_of(self, 0, OP_COPY);
    operation merged = *op;
    if (inner == NULL || !compose(&merged.attributes.copy.layout, &inner->op)) {
        return false;
    }
    merged.inputs[0] = inner->op.inputs[0];
    if (!self->is_sole_reader[0] && !is_identity(&merged)) {
        return false;
    }
    *op = merged;
    set_input(self, 0, inner->inputs[0], inner->op.inputs[0].shape);
    return true;
}

/* A stack of matrices, before they are transposed. */
typedef struct {
    int64_t rows; /* 0 if the copy does anything else. */
    int64_t columns;
} transposition;

/* A permutation fills its result in order, and its gradient reads in order. */
static transposition as_transposition(const operation *copy) {
    const copy_layout own = bt_copy_layout(copy, 0);
    int64_t count = type_count(&copy->inputs[0]);
    if (own.box.rank < 2 || type_count(&copy->outputs[0]) != count ||
        berth_shape_count(own.box) != count) {
        return (transposition){0};
    }
    int64_t a = own.box.dims[own.box.rank - 2];
    int64_t b = own.box.dims[own.box.rank - 1];
    berth_shape box = BERTH_SHAPE(count / (a * b), a, b);
    const box_place across = {0, {a * b, 1, a}};
    if (copies_as(copy, (copy_layout){box, across, contiguous(&box)})) {
        return (transposition){b, a};
    }
    return copies_as(copy, (copy_layout){box, contiguous(&box), across}) ? (transposition){a, b}
                                                                         : (transposition){0};
}

static bool cancel_transposes(rewrite *self) {
    const graph_node *inner = self->node.op.kind == OP_COPY ? maker_of(self, 0, OP_COPY) : NULL;
    transposition first = inner != NULL ? as_transposition(&inner->op) : (transposition){0};
    if (first.rows > 0) {
        transposition second = as_transposition(&self->node.op);
        if (first.rows == second.columns && first.columns == second.rows) {
            self->same_as = inner->inputs[0];
        }
    }
    return false;
}

/* A function of operands that were all transposed alike comes before the transpose instead. There
 * it can join the op that made them, and the transpose can meet the one that undoes it. */
static bool sink_transposes(rewrite *self) {
    const graph_node *node = &self->node;
    op_kind kind = node->op.kind;
    if ((kind != OP_UNARY && kind != OP_UNARY_GRAD && kind != OP_BINARY && kind != OP_SELECT) ||
        node->gradient_of != NULL) {
        return false;
    }
    const graph_node *copies[MAX_INPUTS] = {NULL};
    const graph_node *chosen = NULL;
    transposition common = {0};
    for (int i = 0; i < node->op.input_count; i++) {
        int64_t count = type_count(&node->op.inputs[i]);
        if (count == 1) {
            continue;
        }
        copies[i] = count == type_count(&node->op.outputs[0]) ? maker_of(self, i, OP_COPY) : NULL;
        transposition own =
            copies[i] != NULL ? as_transposition(&copies[i]->op) : (transposition){0};
        if (own.rows == 0 ||
            (chosen != NULL && (own.rows != common.rows || own.columns != common.columns))) {
            return false;
        }
        chosen = copies[i];
        common = own;
    }
    if (chosen == NULL) {
        return false;
    }
    berth_graph *graph = self->graph;
    WITHIN(graph, scope_of(node, "transpose"));
    berth_tensor *operands[MAX_INPUTS] = {NULL};
    for (int i = 0; i < node->op.input_count; i++) {
        berth_tensor *source = copies[i] != NULL ? copies[i]->inputs[0] : node->inputs[i];
        operands[i] = berth_op_reshape(graph, source, node->op.inputs[i].shape);
    }
    berth_tensor *result = node_output(bt_graph_add_like(graph, node, operands));
    result = berth_op_reshape(graph, result, chosen->op.inputs[0].shape);
    self->same_as = ADD_OP(graph, OP_COPY, &chosen->op.attributes, result);
    return false;
}

static bool fold_transposes(rewrite *self) {
    operation *op = &self->node.op;
    for (int i = 0; i < 2 && (op->kind == OP_MATMUL || op->kind == OP_BATCHED_MATMUL); i++) {
        const graph_node *copy = maker_of(self, i, OP_COPY);
        berth_shape shape = op->inputs[i].shape;
        int64_t rows = shape.dims[shape.rank - 2];
        int64_t columns = shape.dims[shape.rank - 1];
        int64_t count = type_count(&op->inputs[i]);
        berth_shape box = BERTH_SHAPE(count / (rows * columns), rows, columns);
        const copy_layout transpose = {box, {0, {rows * columns, 1, rows}}, contiguous(&box)};
        if (copy != NULL && type_count(&copy->op.inputs[0]) == count &&
            copies_as(&copy->op, transpose)) {
            bool *flag =
                i == 0 ? &op->attributes.matmul.transpose_a : &op->attributes.matmul.transpose_b;
            *flag = !*flag;
            shape.dims[shape.rank - 2] = columns;
            shape.dims[shape.rank - 1] = rows;
            set_input(self, i, copy->inputs[0], shape);
            return true;
        }
    }
    return false;
}

static bool fold_bias(rewrite *self) {
    const operation *op = &self->node.op;
    for (int i = 0; i < 2 && op->kind == OP_BINARY && op->attributes.binary.function == BINARY_ADD;
         i++) {
        const graph_node *product = maker_of(self, i, OP_MATMUL);
        product = product != NULL ? product : maker_of(self, i, OP_CONV);
        if (product == NULL || product->op.input_count > PRODUCT_BIAS || !self->is_sole_reader[i]) {
            continue;
        }
        berth_tensor *bias = self->node.inputs[1 - i];
        int64_t width = type_columns(&product->op.outputs[0]);
        broadcast spread = bt_broadcast(&bias->type.shape, &op->outputs[0].shape);
        if (type_count(&op->outputs[0]) == type_count(&product->op.outputs[0]) &&
            type_count(&bias->type) == width && broadcast_is_whole(&spread, width) &&
            (width == 1 || spread.runs[0].step == 1)) {
            become(self, product);
            self->node.op.inputs[self->node.op.input_count++] = bias->type;
            set_input(self, PRODUCT_BIAS, bias, BERTH_SHAPE(width));
            return true;
        }
    }
    return false;
}

/* Every kernel takes padding that leaves each window some of the image. */
static bool shrink_axis(window_axis *axis, int64_t size, int64_t before) {
    int64_t reach = window_span(axis, 1) - 1;
    bool is_inside = before + size <= axis->input;
    axis->input = size;
    axis->before += before;
    return is_inside && axis->before <= reach &&
           window_span(axis, axis->output) - axis->before - size <= reach;
}

/* Makes a window over padded images one over the images themselves, if that is what a copy does to
 * them: pads them, or for a gradient cuts the padding off. Sequences are images one pixel high. */
static bool absorb_padding(window_attributes *window, const operation *copy, bool cuts) {
    const berth_shape *plain = cuts ? &copy->outputs[0].shape : &copy->inputs[0].shape;
    if (plain->rank != 3 && plain->rank != 4) {
        return false;
    }
    berth_shape box = BERTH_SHAPE(window->images, plain->rank == 4 ? plain->dims[1] : 1,
                                  plain->dims[plain->rank - 2], window->channels);
    box_place padded = contiguous(
        &BERTH_SHAPE(window->images, window->y.input, window->x.input, window->channels));
    const copy_layout *given = &copy->attributes.copy.layout;
    padded.offset = cuts ? given->from.offset : given->to.offset;
    int64_t pixel = padded.offset / window->channels;
    copy_layout layout = {box, cuts ? padded : contiguous(&box), cuts ? contiguous(&box) : padded};
    window_attributes own = *window;
    if (berth_shape_count(box) != berth_shape_count(*plain) ||
        padded.offset % window->channels != 0 || !copies_as(copy, layout) ||
        !shrink_axis(&own.y, box.dims[1], pixel / window->x.input) ||
        !shrink_axis(&own.x, box.dims[2], pixel % window->x.input)) {
        return false;
    }
    *window = own;
    return true;
}

static bool fold_padding(rewrite *self) {
    operation *op = &self->node.op;
    window_attributes *window = &op->attributes.window;
    const graph_node *pad =
        op->kind == OP_CONV || op->kind == OP_CONV_KERNEL_GRAD ? maker_of(self, 0, OP_COPY) : NULL;
    if (pad == NULL || !absorb_padding(window, &pad->op, false)) {
        return false;
    }
    set_input(self, 0, pad->inputs[0],
              BERTH_SHAPE(window->images, window->y.input, window->x.input, window->channels));
    return true;
}

static bool fold_cropping(rewrite *self) {
    const operation *op = &self->node.op;
    const graph_node *gradient = op->kind == OP_COPY ? maker_of(self, 0, OP_CONV_INPUT_GRAD) : NULL;
    if (gradient == NULL || !self->is_sole_reader[0]) {
        return false;
    }
    window_attributes window = gradient->op.attributes.window;
    if (!absorb_padding(&window, op, true)) {
        return false;
    }
    become(self, gradient);
    self->node.op.attributes.window = window;
    return true;
}

/* A recurrence is built before it is known whether a gradient will follow. */
static bool drop_tape(rewrite *self) {
    operation *op = &self->node.op;
    if (op->kind == OP_RECURRENT && self->is_unread[RECURRENT_TAPE]) {
        op->attributes.recurrent.keeps_tape = false;
    }
    return false;
}

void bt_apply_rules(rewrite *self) {
    /* Each returns whether the node has changed in a way that another rule may take further. */
    static bool (*const rules[])(rewrite *) = {fold_constants,    merge_copies,    drop_tape,
                                               cancel_transposes, sink_transposes, fold_transposes,
                                               fold_bias,         fold_padding,    fold_cropping};
    size_t count = keeps_ops_plain(self) ? 3 : COUNT_OF(rules);
    for (size_t i = 0; i < count && self->same_as == NULL && bt_graph_usable(self->graph);) {
        i = rules[i](self) ? 0 : i + 1;
    }
}
