/* Lowers the ops that advance counters, draw from them, or blend into variables. */
#include "backends/gpu/lowering.h"
#include "base/random.h"

berth_status bt_gpu_advance(lowering *self) {
    advance_parameters parameters = {(uint)self->op->attributes.advance.amount,
                                     (uint)self->op->attributes.advance.period};
    launch request = {
        {.kernel = KERNEL_ADVANCE}, PARAMETERS(parameters), .bindings = {WRITES(self->inputs[0])}};
    return bt_gpu_emit_items(self, 1, request);
}

berth_status bt_gpu_batch_indices(lowering *self) {
    const batch_attributes *batch = &self->op->attributes.batch;
    batch_indices_parameters parameters = {
        .count = (uint)batch->count,
        .rows = (uint)batch->rows,
        .half_bits = batch->shuffle ? bt_random_shuffle_bits((uint32_t)batch->rows) : 0,
        .seed_low = (uint)batch->seed,
        .seed_high = (uint)(batch->seed >> 32),
    };
    launch request = {{.kernel = KERNEL_BATCH_INDICES},
                      PARAMETERS(parameters),
                      .bindings = {READS(self->inputs[0]), WRITES(self->outputs[0])}};
    return bt_gpu_emit_items(self, batch->count, request);
}

berth_status bt_gpu_dropout(lowering *self) {
    const dropout_attributes *dropout = &self->op->attributes.dropout;
    int64_t count = type_count(&self->op->outputs[0]);
    dropout_parameters parameters = {(uint)count, (uint)dropout->seed, (uint)(dropout->seed >> 32),
                                     dropout->threshold, dropout->scale};
    launch request = {
        {.kernel = KERNEL_DROPOUT},
        PARAMETERS(parameters),
        .bindings = {READS(self->inputs[0]), READS(self->inputs[1]), WRITES(self->outputs[0])},
    };
    return bt_gpu_emit_items(self, divide_up(count, 4), request);
}

berth_status bt_gpu_random(lowering *self) {
    const random_attributes *random = &self->op->attributes.random;
    draw_parameters parameters = {(uint)output_count(self), (uint)random->seed,
                                  (uint)(random->seed >> 32), random->offset, random->scale};
    launch request = {{KERNEL_DRAW, {0, random->normal}},
                      PARAMETERS(parameters),
                      .bindings = {READS(self->inputs[0]), WRITES(self->outputs[0])}};
    return bt_gpu_emit_items(self, divide_up(output_count(self), 4), request);
}

berth_status bt_gpu_blend(lowering *self) {
    int64_t count = type_count(&self->op->inputs[0]);
    blend_parameters parameters = {(uint)count, self->op->attributes.blend.keep,
                                   self->op->attributes.blend.take};
    launch request = {{.kernel = KERNEL_BLEND},
                      PARAMETERS(parameters),
                      .bindings = {WRITES(self->inputs[0]), READS(self->inputs[1])}};
    return bt_gpu_emit_items(self, count, request);
}
