/* Lowers the ops that read counters or update variables. */
#include <math.h>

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

berth_status bt_gpu_blend(lowering *self) {
    int64_t count = type_count(&self->op->inputs[0]);
    blend_parameters parameters = {(uint)count, self->op->attributes.blend.keep,
                                   self->op->attributes.blend.take};
    launch request = {{.kernel = KERNEL_BLEND},
                      PARAMETERS(parameters),
                      .bindings = {WRITES(self->inputs[0]), READS(self->inputs[1])}};
    return bt_gpu_emit_items(self, count, request);
}

berth_status bt_gpu_update(lowering *self) {
    const operation *op = self->op;
    int64_t count = type_count(&op->inputs[UPDATE_WEIGHT]);
    update_parameters parameters = {.count = (uint)count};
    uint rule = RULE_SGD;
    if (op->kind == OP_ADAM) {
        rule = op->input_count > UPDATE_PEAK ? RULE_AMSGRAD : RULE_ADAM;
        parameters.mean_gain = (float)(1 - op->attributes.adam.beta_1);
        parameters.squares_gain = (float)(1 - op->attributes.adam.beta_2);
        parameters.epsilon = op->attributes.adam.epsilon;
    } else if (op->input_count > UPDATE_MOMENTUM) {
        rule = op->attributes.sgd.nesterov ? RULE_NESTEROV : RULE_MOMENTUM;
        parameters.momentum = op->attributes.sgd.momentum;
    }
    launch request = {{KERNEL_UPDATE, {0, rule}}, PARAMETERS(parameters)};
    for (int input = UPDATE_WEIGHT; input <= UPDATE_PEAK; input++) {
        request.bindings[input] = bt_gpu_optional(self, input);
    }
    return bt_gpu_emit_items(self, count, request);
}

/* Of beta as a float, as Keras has it. A beta of 0 gets a finite stand-in whose exp is 0. */
static float log_of_beta(double beta) {
    return (float)fmax(log((double)(float)beta), -200);
}

berth_status bt_gpu_adam_rate(lowering *self) {
    const adam_attributes *adam = &self->op->attributes.adam;
    adam_rate_parameters parameters = {log_of_beta(adam->beta_1), log_of_beta(adam->beta_2)};
    launch request = {
        {.kernel = KERNEL_ADAM_RATE},
        PARAMETERS(parameters),
        .bindings = {READS(self->inputs[0]), READS(self->inputs[1]), WRITES(self->outputs[0])},
    };
    return bt_gpu_emit_items(self, 1, request);
}
