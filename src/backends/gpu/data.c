/* Lowers the ops that draw or copy elements. */
#include <stdlib.h>

#include "backends/gpu/lowering.h"

_Static_assert(sizeof(copy_parameters) <= MAX_PARAMETER_BYTES, "too many push constants");

berth_status bt_gpu_random(lowering *self) {
    const random_attributes *random = &self->op->attributes.random;
    draw_parameters parameters = {(uint)output_count(self),
                                  (uint)random->seed,
                                  (uint)(random->seed >> 32),
                                  random->offset,
                                  random->scale,
                                  (uint)(random->place.first / 4),
                                  (uint)random->place.per_sample};
    launch request = {{KERNEL_DRAW, {0, random->normal}},
                      PARAMETERS(parameters),
                      .bindings = {READS(self->inputs[0]),
                                   READS(self->inputs[self->op->input_count - 1]),
                                   WRITES(self->outputs[0])}};
    return bt_gpu_emit_items(self, drawn_blocks(self, random->place), request);
}

/* Narrows a span that is too large to the box's own elements, and says whether it now fits. */
static bool open_window(const lowering *self, const berth_shape *box, box_place *place,
                        buffer_span *span) {
    const int64_t word = sizeof(float);
    if (span->bytes <= self->limits->max_binding_bytes) {
        return true;
    }
    int64_t low = place->offset;
    int64_t high = place->offset;
    for (int64_t axis = 0; axis < box->rank; axis++) {
        *(place->strides[axis] < 0 ? &low : &high) += place->strides[axis] * (box->dims[axis] - 1);
    }
    low -= low % (TENSOR_ALIGNMENT / word);
    place->offset -= low;
    *span = (buffer_span){span->buffer, span->offset + low * word, (high + 1 - low) * word};
    return span->bytes <= self->limits->max_binding_bytes;
}

/* Halves the box along the axis on which it reaches furthest at one end. */
static berth_status copy_halves(lowering *self, copy_layout layout, const box_place *end,
                                buffer_span from, buffer_span to) {
    const int64_t *dims = layout.box.dims;
    int64_t longest = 0;
    for (int64_t axis = 1; axis < layout.box.rank; axis++) {
        if (llabs(end->strides[axis]) * (dims[axis] - 1) >
            llabs(end->strides[longest]) * (dims[longest] - 1)) {
            longest = axis;
        }
    }
    copy_layout rest = layout;
    int64_t half = layout.box.dims[longest] /= 2;
    rest.box.dims[longest] -= half;
    rest.from.offset += half * layout.from.strides[longest];
    rest.to.offset += half * layout.to.strides[longest];
    TRY(bt_gpu_copy_box(self, layout, from, to));
    return bt_gpu_copy_box(self, rest, from, to);
}

berth_status bt_gpu_copy_box(lowering *self, copy_layout layout, buffer_span from, buffer_span to) {
    if (!open_window(self, &layout.box, &layout.from, &from)) {
        return copy_halves(self, layout, &layout.from, from, to);
    }
    if (!open_window(self, &layout.box, &layout.to, &to)) {
        return copy_halves(self, layout, &layout.to, from, to);
    }
    int64_t count = berth_shape_count(layout.box);
    copy_parameters parameters = {(uint)count, (uint)layout.from.offset, (uint)layout.to.offset};
    for (int64_t axis = 0; axis < layout.box.rank; axis++) {
        parameters.dims[axis] = (uint)layout.box.dims[axis];
        parameters.from_strides[axis] = (uint)layout.from.strides[axis];
        parameters.to_strides[axis] = (uint)layout.to.strides[axis];
    }
    launch request = {{KERNEL_COPY, {0, (uint)layout.box.rank}},
                      PARAMETERS(parameters),
                      .bindings = {READS(from), WRITES(to)}};
    return bt_gpu_emit_items(self, count, request);
}

berth_status bt_gpu_copy(lowering *self) {
    if (bt_copy_leaves_zeros(self->op)) {
        bt_text_append(self->choice.name, sizeof self->choice.name, "fill and copy");
        TRY(bt_gpu_fill_output(self, 0));
    }
    for (int input = 0; input < self->op->input_count; input++) {
        TRY(bt_gpu_copy_box(self, bt_copy_layout(self->op, input), self->inputs[input],
                            self->outputs[0]));
    }
    return BERTH_OK;
}
