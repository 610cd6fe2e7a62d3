/* Gives tasks their formulas, and lowers the ops that are nothing but one. */
#include "backends/gpu/tasks/task.h"

/* Which of a matrix's axes decide the element of an operand. */
static uint find_reach(const broadcast *pattern, int64_t rows, int64_t columns) {
    if (pattern == NULL || pattern->run_count == 0) {
        return pattern == NULL ? REACH_ELEMENT : REACH_OTHER;
    }
    int last = pattern->run_count - 1;
    bool has_rows = pattern->runs[last].step == columns && pattern->runs[last].size == rows;
    bool has_columns = pattern->runs[0].step == 1 && pattern->runs[0].size == columns;
    return (has_rows ? REACH_ROW : 0) | (has_columns ? REACH_COLUMN : 0);
}

berth_status bt_set_formula(const lowering *self, gpu_task *task, const formula *source, uint site,
                            uint reach) {
    uint unused = 0;
    for (int i = 0; i < MAX_TASK_OPERANDS; i++) {
        unused |= (uint)!has_operand(task, i) << i;
    }
    formula_operand operands[FORMULA_OPERANDS];
    TRY(bt_gpu_bind_formula(self, source, site, (free_operands){unused, unused}, &task->formula,
                            operands));
    task->record.formula_site = site;
    int64_t columns = task->record.columns;
    for (int i = 0; i < MAX_TASK_OPERANDS; i++) {
        if (operands[i].binding.span.bytes > 0) {
            uint own = find_reach(operands[i].pattern, source->count / columns, columns);
            task->operands[i] = (task_operand){operands[i].binding, own & reach};
        }
    }
    return BERTH_OK;
}

berth_status bt_set_result(const lowering *self, gpu_task *task, uint site, uint reach) {
    if (self->epilogue != NULL) {
        return bt_set_formula(self, task, self->epilogue, site, reach);
    }
    task->operands[RESULT] = (task_operand){WRITES(self->outputs[0]), reach};
    return BERTH_OK;
}

/* The width of the matrix whose rows or columns its first broadcast follows, so that it can be
 * chained to the task that makes that operand; or 0. */
static int64_t choose_columns(const formula *source) {
    for (int i = 0; i < source->length; i++) {
        const broadcast *pattern = &source->broadcasts[source->code[i].input];
        if (source->code[i].code != DO_LOAD || pattern->run_count == 0 ||
            broadcast_is_whole(pattern, source->count)) {
            continue;
        }
        int last = pattern->run_count - 1;
        if (pattern->runs[last].step * pattern->runs[last].size == source->count) {
            return pattern->runs[last].step;
        }
        if (pattern->runs[0].step == 1) {
            return pattern->runs[0].size;
        }
    }
    return 0;
}

berth_status bt_gpu_formula(lowering *self) {
    formula own;
    if (!bt_operation_formula(self->op, &own)) {
        return bt_gpu_lacks_kernel(self->op, self->error);
    }
    int64_t columns = choose_columns(&own);
    gpu_task task = columns == 0
                        ? bt_flat_task(self->limits, TASK_FORMULA, own.count)
                        : bt_matrix_task(self->limits, TASK_FORMULA, own.count / columns, columns);
    TRY(bt_set_formula(self, &task, &own, SITE_ALONE, REACH_ELEMENT));
    return bt_gpu_emit_task(self, "elements", &task);
}

/* A span of any size is filled through windows. */
static berth_status fill_words(lowering *self, buffer_span all, uint bits) {
    int64_t most = self->limits->max_binding_bytes / TENSOR_ALIGNMENT * TENSOR_ALIGNMENT;
    formula constant = {.length = 1, .code = {{DO_CONSTANT, .bits = bits}}, .result_count = 1};
    for (int64_t done = 0; done < all.bytes; done += most) {
        buffer_span window = {all.buffer, all.offset + done, min_of(most, all.bytes - done)};
        constant.count = window.bytes / (int64_t)sizeof bits;
        gpu_task task = bt_flat_task(self->limits, TASK_FORMULA, constant.count);
        TRY(bt_set_formula(self, &task, &constant, SITE_ALONE, REACH_ELEMENT));
        task.operands[RESULT].binding.span = window;
        TRY(bt_gpu_emit_task(self, "elements", &task));
    }
    return BERTH_OK;
}

berth_status bt_gpu_fill_output(lowering *self, float value) {
    return fill_words(self, self->outputs[0], bt_float_setting(value));
}

berth_status bt_gpu_clear(lowering *self, buffer_span span) {
    return fill_words(self, span, 0);
}

berth_status bt_gpu_fill(lowering *self) {
    formula own;
    bt_operation_formula(self->op, &own);
    return fill_words(self, self->outputs[0], own.code[0].bits);
}
