/* Spells a compensated sum as blends, and a coarse op as its descriptor says. */
#include "core/graph/expansion.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "core/graph/descriptor.h"

static berth_status expand_accumulation(const operation *op, expansion *result, bt_error *error) {
    const operand_place total = {.at = ACCUMULATE_TOTAL};
    const operand_place remainder = {.at = ACCUMULATE_REMAINDER};
    const operand_place term = {.at = ACCUMULATE_TERM};
    const operand_place spare = {.is_scratch = true};
    const struct {
        operand_place variable;
        operand_place value;
        float keep;
        float take;
    } blends[] = {
        {remainder, term, 1, 1},   /* What is due, */
        {spare, total, 0, 1},      /* the old total, */
        {total, remainder, 1, 1},  /* the new one, */
        {spare, total, -1, 1},     /* what it gained, */
        {remainder, spare, 1, -1}, /* and what is still due. */
    };
    result->scratch_bytes = round_up(type_bytes(&op->inputs[0]), TENSOR_ALIGNMENT);
    for (size_t i = 0; i < COUNT_OF(blends); i++) {
        expansion_part part = {{OP_BLEND,
                                {.blend = {blends[i].keep, blends[i].take}},
                                .input_count = 2,
                                .inputs = {op->inputs[0], op->inputs[0]}},
                               {blends[i].variable, blends[i].value}};
        if (!LIST_PUSH(result->parts, part)) {
            return FAIL_MEMORY(error);
        }
    }
    return BERTH_OK;
}

/* One for each tensor of a decomposition. */
typedef struct tensor_slot {
    operand_place place;
    int64_t bytes;
    size_t readers; /* Those that are still to come. */
    struct tensor_slot *next_vacant;
} tensor_slot;

/* A tensor in scratch memory takes over from one of its size that has been read for the last time.
 */
static void allocate(tensor_slot *self, tensor_slot **vacant, expansion *result) {
    while (*vacant != NULL && (*vacant)->bytes != self->bytes) {
        vacant = &(*vacant)->next_vacant;
    }
    if (*vacant != NULL) {
        self->place = (*vacant)->place;
        *vacant = (*vacant)->next_vacant;
    } else {
        self->place.at = result->scratch_bytes;
        result->scratch_bytes += round_up(self->bytes, TENSOR_ALIGNMENT);
    }
}

static bool add_part(const graph_node *node, tensor_slot *slots, tensor_slot **vacant,
                     expansion *result) {
    expansion_part part = {node->op};
    for (int i = 0; i < node->op.output_count; i++) {
        tensor_slot *slot = &slots[node->outputs[i]->index];
        if (slot->place.is_scratch) {
            allocate(slot, vacant, result);
        }
        part.places[node->op.input_count + i] = slot->place;
    }
    for (int i = 0; i < node->op.input_count; i++) {
        tensor_slot *slot = &slots[node->inputs[i]->storage->index];
        part.places[i] = slot->place;
        if (--slot->readers == 0 && slot->place.is_scratch) {
            slot->next_vacant = *vacant;
            *vacant = slot;
        }
    }
    return LIST_PUSH(result->parts, part);
}

/* `operands` are the tensors of the graph that stand for those of the whole op. */
static bool list_parts(berth_graph *graph, berth_tensor *const *operands, int count,
                       expansion *result) {
    tensor_slot *slots = bt_graph_alloc(graph, graph->tensors.count, sizeof *slots);
    if (slots == NULL) {
        return false;
    }
    for (size_t t = 0; t < graph->tensors.count; t++) {
        slots[t] = (tensor_slot){{.is_scratch = true}, type_bytes(&graph->tensors.items[t]->type)};
    }
    for (int i = 0; i < count; i++) {
        slots[operands[i]->storage->index].place = (operand_place){.at = i};
    }
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const graph_node *node = graph->nodes.items[n];
        for (int i = 0; i < node->op.input_count; i++) {
            slots[node->inputs[i]->storage->index].readers +=
                !bt_op_descriptor(node->op.kind)->is_view;
        }
    }
    tensor_slot *vacant = NULL;
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const graph_node *node = graph->nodes.items[n];
        if (!bt_op_descriptor(node->op.kind)->is_view && !add_part(node, slots, &vacant, result)) {
            return false;
        }
    }
    return true;
}

static berth_status decompose(berth_graph *graph, const operation *op, expansion *result,
                              bt_error *error) {
    berth_tensor *operands[MAX_OPERANDS] = {NULL};
    for (int i = 0; i < op->input_count; i++) {
        operands[i] = berth_graph_input(graph, NULL, op->inputs[i].dtype, op->inputs[i].shape);
    }
    bt_op_descriptor(op->kind)->decompose(graph, op, operands, operands + op->input_count);
    if (!bt_graph_usable(graph)) {
        /* The op itself is sound, so its parts can only be too many. */
        *error = graph->mistake;
        error->status =
            error->status == BERTH_ERROR_ARGUMENT ? BERTH_ERROR_UNSUPPORTED : error->status;
        return error->status;
    }
    return list_parts(graph, operands, operand_count(op), result) ? BERTH_OK : FAIL_MEMORY(error);
}

bool bt_can_expand(const operation *op) {
    return op->kind == OP_ACCUMULATE || bt_op_descriptor(op->kind)->decompose != NULL;
}

berth_status bt_expand(const operation *op, expansion *result, bt_error *error) {
    if (op->kind == OP_ACCUMULATE) {
        return expand_accumulation(op, result, error);
    }
    berth_graph *graph = bt_graph_create_detached();
    berth_status status = graph != NULL ? decompose(graph, op, result, error) : FAIL_MEMORY(error);
    berth_graph_destroy(graph);
    return status;
}

static buffer_span scratch_span(const bound_operation *whole, int64_t offset, int64_t bytes) {
    return (buffer_span){whole->scratch.buffer, whole->scratch.offset + offset, bytes};
}

bound_operation bt_bind_part(const expansion *self, size_t index, const bound_operation *whole) {
    const expansion_part *part = &self->parts.items[index];
    bound_operation bound = {&part->op};
    for (int i = 0; i < operand_count(&part->op); i++) {
        int64_t at = part->places[i].at;
        int inputs = whole->op->input_count;
        *(i < part->op.input_count ? &bound.inputs[i] : &bound.outputs[i - part->op.input_count]) =
            part->places[i].is_scratch
                ? scratch_span(whole, at, type_bytes(operand_type(&part->op, i)))
                : (at < inputs ? whole->inputs[at] : whole->outputs[at - inputs]);
    }
    if (whole->scratch.bytes > self->scratch_bytes) {
        bound.scratch =
            scratch_span(whole, self->scratch_bytes, whole->scratch.bytes - self->scratch_bytes);
    }
    return bound;
}
