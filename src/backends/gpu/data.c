/* Lowers the ops that make, select or move elements. */
#include "backends/gpu/lowering.h"

_Static_assert(sizeof(copy_parameters) <= MAX_PARAMETER_BYTES, "too many push constants");

/* The indices that are sorted together. Sorting them costs the square of this, a thread may have to
 * sum as many rows, and each chunk is a dispatch. */
enum { SORTED_CHUNK = MAX_TRIPS / 4 };

static berth_status fill_output(lowering *self, float value) {
    fill_parameters parameters = {(uint)output_count(self), value};
    launch request = {
        {.kernel = KERNEL_FILL}, PARAMETERS(parameters), .bindings = {WRITES(self->outputs[0])}};
    return bt_gpu_emit_items(self, output_count(self), request);
}

berth_status bt_gpu_fill(lowering *self) {
    return fill_output(self, self->op->attributes.fill.value);
}

berth_status bt_gpu_gather(lowering *self) {
    static const uint codes[] = {[BERTH_FLOAT32] = ELEMENT_FLOAT32,
                                 [BERTH_INT32] = ELEMENT_INT32,
                                 [BERTH_UINT8] = ELEMENT_UINT8};
    const tensor_type *table = &self->op->inputs[0];
    bool indexed = self->op->kind == OP_GATHER;
    int64_t rows = indexed ? table->shape.dims[0] : 1;
    int64_t row_bytes = type_bytes(table) / rows;
    int64_t window_rows =
        max_of((self->limits->max_binding_bytes - TENSOR_ALIGNMENT) / row_bytes, 1);
    /* An int32 index reaches no further. */
    rows = min_of(rows, (int64_t)INT32_MAX + 1);
    for (int64_t first = 0; first < rows; first += window_rows) {
        int64_t taken = min_of(window_rows, rows - first);
        int64_t skew_bytes = first * row_bytes % TENSOR_ALIGNMENT;
        buffer_span window = {self->inputs[0].buffer,
                              self->inputs[0].offset + first * row_bytes - skew_bytes,
                              skew_bytes + taken * row_bytes};
        gather_parameters parameters = {
            .count = (uint)output_count(self),
            .width = bt_gpu_divisor(row_bytes / (int64_t)berth_dtype_size(table->dtype)),
            .table_rows = (uint)rows,
            .first_row = (uint)first,
            .window_rows = (uint)taken,
            .skew = (uint)((uint64_t)skew_bytes / berth_dtype_size(table->dtype)),
            .scale = self->op->attributes.convert.scale,
        };
        launch request = {
            {KERNEL_GATHER, {0, codes[table->dtype], codes[self->op->outputs[0].dtype], indexed}},
            PARAMETERS(parameters),
            .bindings = {READS(window), bt_gpu_optional(self, 1), WRITES(self->outputs[0])},
        };
        TRY(bt_gpu_emit_items(self, output_count(self), request));
    }
    return BERTH_OK;
}

/* Sorting brings equal indices together, so that one thread can add their rows in a fixed order. */
berth_status bt_gpu_gather_grad(lowering *self) {
    int64_t count = type_count(&self->op->inputs[1]);
    int64_t width = type_count(&self->op->inputs[0]) / count;
    buffer_span order = bt_gpu_scratch(self, count);
    bt_text_append(self->choice.name, sizeof self->choice.name, "sorted scatter");
    TRY(fill_output(self, 0));
    sort_parameters chunks = {(uint)count, SORTED_CHUNK};
    launch sort = {{.kernel = KERNEL_SORT},
                   PARAMETERS(chunks),
                   .bindings = {READS(self->inputs[1]), WRITES(order)}};
    TRY(bt_gpu_emit_items(self, count, sort));
    for (int64_t begin = 0; begin < count; begin += SORTED_CHUNK) {
        int64_t end = min_of(begin + SORTED_CHUNK, count);
        scatter_parameters parameters = {
            .count = (uint)((end - begin) * width),
            .width = bt_gpu_divisor(width),
            .begin = (uint)begin,
            .end = (uint)end,
            .table_rows = (uint)self->op->attributes.gather_grad.rows,
            .scale = self->op->attributes.gather_grad.scale,
        };
        launch scatter = {
            {.kernel = KERNEL_SCATTER},
            PARAMETERS(parameters),
            .bindings = {READS(self->inputs[0]), READS(self->inputs[1]), READS(order),
                         WRITES(self->outputs[0])},
        };
        TRY(bt_gpu_emit_items(self, (end - begin) * width, scatter));
    }
    return BERTH_OK;
}

static berth_status copy_input(lowering *self, int input) {
    copy_layout layout = bt_copy_layout(self->op, input);
    int64_t count = berth_shape_count(layout.box);
    copy_parameters parameters = {(uint)count, (uint)layout.from.offset, (uint)layout.to.offset};
    for (int64_t axis = 0; axis < layout.box.rank; axis++) {
        parameters.dims[axis] = (uint)layout.box.dims[axis];
        parameters.from_strides[axis] = (uint)layout.from.strides[axis];
        parameters.to_strides[axis] = (uint)layout.to.strides[axis];
    }
    launch request = {{KERNEL_COPY, {0, (uint)layout.box.rank}},
                      PARAMETERS(parameters),
                      .bindings = {READS(self->inputs[input]), WRITES(self->outputs[0])}};
    return bt_gpu_emit_items(self, count, request);
}

berth_status bt_gpu_copy(lowering *self) {
    if (bt_copy_leaves_zeros(self->op)) {
        bt_text_append(self->choice.name, sizeof self->choice.name, "fill and copy");
        TRY(fill_output(self, 0));
    }
    for (int input = 0; input < self->op->input_count; input++) {
        TRY(copy_input(self, input));
    }
    return BERTH_OK;
}
