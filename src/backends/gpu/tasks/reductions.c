/* Lowers the ops that reduce columns or rows. */
#include "backends/gpu/tasks/task.h"

/* Where a pass writes: to the op's own result if that is the last, and otherwise to scratch. */
static buffer_span pass_result(lowering *self, const gpu_task *pass, buffer_span result) {
    int64_t bands = bt_task_bands(&pass->record);
    return bands == 1 ? result : bt_gpu_scratch(self, bands * pass->record.columns);
}

static gpu_task begin_pass(const lowering *self, uint kind, int64_t rows, int64_t columns,
                           buffer_span source) {
    gpu_task pass = bt_column_task(self->limits, kind, rows, columns);
    bt_set_divisor(&pass.record, COLUMNS_INNER, columns);
    pass.operands[SOURCE] = FOR_COLUMNS(READS(source));
    return pass;
}

static void set_last_pass(const column_sum *sum, gpu_task *pass) {
    pass->record.settings[SUM_SCALE] = bt_float_setting(sum->scale);
    if (sum->bias.bytes > 0) {
        pass->record.options = SUM_HAS_BIAS;
        pass->operands[SUM_BIAS] = FOR_ALL(READS(sum->bias));
        bt_set_divisor(&pass->record, SUM_BIAS_LENGTH, sum->bias.bytes / (int64_t)sizeof(float));
    }
}

static berth_status set_prologue(const lowering *self, gpu_task *pass) {
    TRY(bt_set_formula(self, pass, self->prologue, SITE_TERM, pass->operands[SOURCE].reach));
    return bt_task_trips(self->limits, &pass->record) * pass->formula.trips <= MAX_TRIPS
               ? BERTH_OK
               : FAIL(self->error, BERTH_ERROR_UNSUPPORTED,
                      "its formula loops too long for so many terms");
}

static berth_status reduce_columns(lowering *self, uint kind, column_sum sum) {
    int64_t columns = sum.outer * sum.inner;
    do {
        gpu_task pass = begin_pass(self, kind, sum.rows, columns, sum.x);
        if (sum.outer > 1) {
            bt_set_divisor(&pass.record, COLUMNS_INNER, sum.inner);
            pass.operands[SOURCE].reach = REACH_OTHER;
        }
        sum.outer = 1;
        sum.rows = bt_task_bands(&pass.record);
        sum.x = pass_result(self, &pass, sum.result);
        pass.record.settings[SUM_SCALE] = bt_float_setting(1);
        if (sum.rows == 1) {
            set_last_pass(&sum, &pass);
        }
        if (sum.rows == 1 && sum.ends) {
            TRY(bt_set_result(self, &pass, SITE_RESULT, REACH_COLUMN));
        } else {
            pass.operands[RESULT] = FOR_COLUMNS(WRITES(sum.x));
        }
        TRY(has_operand(&pass, SOURCE) ? BERTH_OK : set_prologue(self, &pass));
        TRY(bt_gpu_emit_task(self, kind == TASK_SUM ? "column sums" : "column maxima", &pass));
    } while (sum.rows > 1);
    return BERTH_OK;
}

berth_status bt_gpu_sum_columns(lowering *self, column_sum sum) {
    return reduce_columns(self, TASK_SUM, sum);
}

berth_status bt_gpu_reduce(lowering *self) {
    const reduce_attributes *shape = &self->op->attributes.reduce;
    return reduce_columns(
        self, self->op->kind == OP_REDUCE_MAX ? TASK_MAXIMUM : TASK_SUM,
        (column_sum){.outer = shape->outer,
                     .rows = shape->length,
                     .inner = shape->inner,
                     .scale = shape->scale,
                     .x = self->prologue != NULL ? (buffer_span){0} : self->inputs[0],
                     .result = self->outputs[0],
                     .ends = true});
}

/* Without `variances`, the first pass takes the moments of each band. Any others merge those. */
static berth_status reduce_moments(lowering *self, buffer_span means, buffer_span variances,
                                   const buffer_span results[2], double last_weight) {
    int64_t columns = results[0].bytes / (int64_t)sizeof(float);
    int64_t rows = means.bytes / results[0].bytes;
    do {
        gpu_task pass = begin_pass(self, TASK_MOMENTS, rows, columns, means);
        pass.record.options = variances.bytes > 0 ? MOMENTS_MERGE : 0;
        pass.record.settings[MOMENTS_LAST_WEIGHT] = bt_float_setting((float)last_weight);
        pass.operands[MOMENTS_VARIANCES] = FOR_COLUMNS(READS(variances));
        means = pass_result(self, &pass, results[0]);
        variances = pass_result(self, &pass, results[1]);
        pass.operands[RESULT] = FOR_COLUMNS(WRITES(means));
        pass.operands[SECOND_RESULT] = FOR_COLUMNS(WRITES(variances));
        TRY(bt_gpu_emit_task(self, "column moments", &pass));
        int64_t band_rows = pass.record.band_rows;
        last_weight = ((double)((rows - 1) % band_rows) + last_weight) / (double)band_rows;
        rows = bt_task_bands(&pass.record);
    } while (rows > 1);
    return BERTH_OK;
}

berth_status bt_gpu_moments(lowering *self) {
    return reduce_moments(self, self->inputs[0], (buffer_span){0}, self->outputs, 1);
}

berth_status bt_gpu_merge_moments(lowering *self, const buffer_span pairs[2],
                                  const buffer_span results[2], double second_weight) {
    return reduce_moments(self, pairs[0], pairs[1], results, second_weight);
}

berth_status bt_gpu_batch_norm_sums(lowering *self) {
    const buffer_span *in = self->inputs;
    int64_t columns = type_columns(&self->op->inputs[NORM_X]);
    gpu_task pass = begin_pass(self, TASK_NORMALIZE_SUMS, type_rows(&self->op->inputs[NORM_X]),
                               columns, in[NORM_X]);
    buffer_span sums[] = {pass_result(self, &pass, self->outputs[0]),
                          pass_result(self, &pass, self->outputs[1])};
    pass.record.settings[NORMALIZE_EPSILON] =
        bt_float_setting(self->op->attributes.batch_norm.epsilon);
    pass.operands[NORMALIZE_MEAN] = FOR_COLUMNS(READS(in[NORM_MEAN]));
    pass.operands[NORMALIZE_VARIANCE] = FOR_COLUMNS(READS(in[NORM_VARIANCE]));
    pass.operands[NORMALIZE_DY] = FOR_COLUMNS(READS(in[NORM_GRAD_DY]));
    pass.operands[RESULT] = FOR_COLUMNS(WRITES(sums[0]));
    pass.operands[SECOND_RESULT] = FOR_COLUMNS(WRITES(sums[1]));
    TRY(bt_gpu_emit_task(self, "column sums", &pass));
    int64_t bands = bt_task_bands(&pass.record);
    for (size_t i = 0; bands > 1 && i < COUNT_OF(sums); i++) {
        TRY(bt_gpu_sum_columns(self, (column_sum){.outer = 1,
                                                  .rows = bands,
                                                  .inner = columns,
                                                  .scale = 1,
                                                  .x = sums[i],
                                                  .result = self->outputs[i]}));
    }
    return BERTH_OK;
}

berth_status bt_gpu_rows(lowering *self) {
    /* The inputs that each op has for the task's labels and dy. */
    enum { NONE = MAX_INPUTS, PASSES = 3 };
    static const struct {
        uint kind;
        int labels;
        int dy;
    } uses[OP_COUNT] = {
        [OP_SOFTMAX] = {TASK_SOFTMAX, NONE, NONE},
        [OP_SOFTMAX_GRAD] = {TASK_SOFTMAX_GRAD, NONE, 1},
        [OP_LOG_SOFTMAX] = {TASK_LOG_SOFTMAX, NONE, NONE},
        [OP_ARGMAX] = {TASK_ARGMAX, NONE, NONE},
        [OP_CROSS_ENTROPY] = {TASK_CROSS_ENTROPY, 1, NONE},
        [OP_CROSS_ENTROPY_GRAD] = {TASK_CROSS_ENTROPY_GRAD, 1, 2},
        [OP_LABEL_MATCH] = {TASK_LABEL_MATCH, 1, NONE},
        [OP_LABEL_IN_TOP] = {TASK_LABEL_IN_TOP, 1, NONE},
    };
    op_kind kind = self->op->kind;
    const tensor_type *x = &self->op->inputs[0];
    gpu_task task = bt_row_task(self->limits, uses[kind].kind, type_rows(x), type_columns(x));
    if (PASSES * bt_task_trips(self->limits, &task.record) > MAX_TRIPS) {
        return FAIL(self->error, BERTH_ERROR_UNSUPPORTED,
                    "it has more than %d classes; pin its layer to the CPU",
                    (int)(MAX_TRIPS / PASSES * bt_task_threads(self->limits)));
    }
    if (kind == OP_LABEL_IN_TOP) {
        task.record.settings[ROWS_TOP] = (uint)self->op->attributes.top.k;
    }
    task.operands[RESULT] = FOR_ROWS(WRITES(self->outputs[0]));
    task.operands[SOURCE] = FOR_ROWS(READS(self->inputs[0]));
    task.operands[ROWS_LABELS] = FOR_ROWS(bt_gpu_optional(self, uses[kind].labels));
    task.operands[ROWS_DY] = FOR_ROWS(bt_gpu_optional(self, uses[kind].dy));
    return bt_gpu_emit_task(self, "rows", &task);
}
