/* Lowers the ops that sum down columns or along rows. */
#include "backends/gpu/lowering.h"

enum {
    PREFERRED_THREADS = 256,
    /* 32 floats side by side are one whole transaction of memory. */
    COALESCED_COLUMNS = 32,
    /* A lane should have a few terms of its own before the tree adds one more level. */
    MIN_LANE_TERMS = 4,
    /* A second pass is worth its launch only if it leaves each lane this many terms, */
    SPLIT_LANE_TERMS = 32,
    /* and is made in any case beyond this many, which keeps a float sum within about 2e-6. */
    MAX_LANE_TERMS = 1024,
    GROUPS_TO_FILL_A_UNIT = 4
};

static int64_t group_threads(const lowering *self) {
    return self->limits->max_threads >= PREFERRED_THREADS ? PREFERRED_THREADS : MIN_GROUP_THREADS;
}

static int64_t power_of_two_above(int64_t value) {
    return (int64_t)1 << ceil_log2(value);
}

/* Emits one pass, and leaves in `sum` what remains to be added: no rows if that is nothing. */
static berth_status emit_pass(lowering *self, column_sum *sum) {
    int64_t threads = group_threads(self);
    int64_t lanes = min_of(threads / min_of(power_of_two_above(sum->inner), COALESCED_COLUMNS),
                           power_of_two_above(divide_up(sum->rows, MIN_LANE_TERMS)));
    int64_t columns = sum->outer * sum->inner;
    int64_t column_tiles = divide_up(columns, threads / lanes);
    int64_t splits = min_of(self->limits->compute_units * GROUPS_TO_FILL_A_UNIT / column_tiles,
                            sum->rows / (lanes * SPLIT_LANE_TERMS));
    splits = max_of(splits, divide_up(sum->rows, lanes * MAX_LANE_TERMS));
    int64_t split_length = divide_up(sum->rows, splits);
    splits = divide_up(sum->rows, split_length);

    bool last = splits == 1;
    bool product = sum->term == TERM_NORMALIZED_PRODUCT;
    buffer_span result = last ? sum->result : bt_gpu_scratch(self, columns * splits);
    op_ending ending = last && sum->ends ? self->ending : NO_ENDING;
    columns_parameters parameters = {
        .columns = (uint)columns,
        .rows = (uint)sum->rows,
        .inner = (uint)sum->inner,
        .split_length = (uint)split_length,
        .column_tiles = (uint)column_tiles,
        .lane_shift = (uint)ceil_log2(threads / lanes),
        .bias_length = last ? (uint)((uint64_t)sum->bias.bytes / sizeof(float)) : 0,
        .scale = last ? sum->scale : 1,
        .ending = ending.parameters,
        .epsilon = product ? self->op->attributes.batch_norm.epsilon : 0,
    };
    launch request = {
        {KERNEL_COLUMNS, {(uint)threads, sum->term, ending.code}},
        PARAMETERS(parameters),
        .groups = column_tiles * splits,
        .bindings = {READS(sum->x), sum->term >= TERM_DEVIATION ? READS(sum->mean) : UNUSED,
                     product ? READS(self->inputs[NORM_VARIANCE]) : UNUSED,
                     product ? READS(self->inputs[NORM_GRAD_DY]) : UNUSED,
                     parameters.bias_length > 0 ? READS(sum->bias) : UNUSED, WRITES(result),
                     ending.addend, ending.at},
    };
    sum->term = sum->term == TERM_MAXIMUM ? TERM_MAXIMUM : TERM_VALUE;
    sum->x = result;
    sum->rows = last ? 0 : splits;
    return bt_gpu_emit(self, &request);
}

berth_status bt_gpu_sum_columns(lowering *self, column_sum sum) {
    while (sum.rows > 0) {
        TRY(emit_pass(self, &sum));
    }
    return BERTH_OK;
}

berth_status bt_gpu_reduce(lowering *self) {
    const reduce_attributes *shape = &self->op->attributes.reduce;
    uint term = self->op->kind == OP_REDUCE_MAX ? TERM_MAXIMUM : TERM_VALUE;
    return bt_gpu_sum_columns(self, (column_sum){.outer = shape->outer,
                                                 .rows = shape->length,
                                                 .inner = shape->inner,
                                                 .term = term,
                                                 .scale = shape->scale,
                                                 .x = self->inputs[0],
                                                 .result = self->outputs[0]});
}

/* A sum over every axis of the first input but the last. */
static column_sum channel_sum(const lowering *self, buffer_span x, buffer_span result) {
    const tensor_type *type = &self->op->inputs[0];
    return (column_sum){.outer = 1,
                        .rows = type_rows(type),
                        .inner = type_columns(type),
                        .scale = 1,
                        .x = x,
                        .result = result};
}

berth_status bt_gpu_moments(lowering *self) {
    column_sum sum = channel_sum(self, self->inputs[0], self->outputs[0]);
    sum.scale = (float)(1 / (double)sum.rows);
    TRY(bt_gpu_sum_columns(self, sum));
    sum.term = TERM_DEVIATION;
    sum.mean = self->outputs[0];
    sum.result = self->outputs[1];
    return bt_gpu_sum_columns(self, sum);
}

berth_status bt_gpu_batch_norm_sums(lowering *self) {
    column_sum dgamma = channel_sum(self, self->inputs[NORM_X], self->outputs[0]);
    dgamma.term = TERM_NORMALIZED_PRODUCT;
    dgamma.mean = self->inputs[NORM_MEAN];
    TRY(bt_gpu_sum_columns(self, dgamma));
    return bt_gpu_sum_columns(self,
                              channel_sum(self, self->inputs[NORM_GRAD_DY], self->outputs[1]));
}

berth_status bt_gpu_rows(lowering *self) {
    /* The inputs that each op has for the kernel's labels and dy. */
    enum { NONE = MAX_INPUTS, PASSES = 3 };
    static const struct {
        uint mode;
        int labels;
        int dy;
    } uses[OP_COUNT] = {
        [OP_SOFTMAX] = {ROWS_SOFTMAX, NONE, NONE},
        [OP_SOFTMAX_GRAD] = {ROWS_SOFTMAX_GRAD, NONE, 1},
        [OP_LOG_SOFTMAX] = {ROWS_LOG_SOFTMAX, NONE, NONE},
        [OP_ARGMAX] = {ROWS_ARGMAX, NONE, NONE},
        [OP_CROSS_ENTROPY] = {ROWS_CROSS_ENTROPY, 1, NONE},
        [OP_CROSS_ENTROPY_GRAD] = {ROWS_CROSS_ENTROPY_GRAD, 1, 2},
        [OP_LABEL_MATCH] = {ROWS_LABEL_MATCH, 1, NONE},
        [OP_LABEL_IN_TOP] = {ROWS_LABEL_IN_TOP, 1, NONE},
    };
    op_kind kind = self->op->kind;
    int64_t rows = type_rows(&self->op->inputs[0]);
    int64_t classes = type_columns(&self->op->inputs[0]);
    int64_t threads = group_threads(self);
    int64_t lanes = min_of(threads, power_of_two_above(divide_up(classes, MIN_LANE_TERMS)));
    if (PASSES * divide_up(classes, lanes) > MAX_TRIPS) {
        return FAIL(self->error, BERTH_ERROR_UNSUPPORTED,
                    "it has more than %d classes; pin its layer to the CPU",
                    (int)(MAX_TRIPS / PASSES * lanes));
    }
    rows_parameters parameters = {(uint)rows, (uint)classes, (uint)ceil_log2(lanes),
                                  kind == OP_LABEL_IN_TOP ? (uint)self->op->attributes.top.k : 0};
    launch request = {
        {KERNEL_ROWS, {(uint)threads, uses[kind].mode}},
        PARAMETERS(parameters),
        .groups = divide_up(rows, threads / lanes),
        .bindings = {READS(self->inputs[0]), bt_gpu_optional(self, uses[kind].labels),
                     bt_gpu_optional(self, uses[kind].dy), WRITES(self->outputs[0])},
    };
    return bt_gpu_emit(self, &request);
}
