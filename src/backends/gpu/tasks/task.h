/* Tasks: the light ops, which one kernel runs, so that many can share a dispatch. */
#ifndef BERTH_BACKENDS_GPU_TASKS_TASK_H
#define BERTH_BACKENDS_GPU_TASKS_TASK_H

#include "backends/gpu/formula.h"
#include "shaders/tasks.h"

_Static_assert(sizeof(task_record) == MAX_PARAMETER_BYTES &&
                   sizeof(task_record) == TASK_WORDS * sizeof(uint) &&
                   TASK_OPERANDS == MAX_BINDINGS,
               "a task that is alone must fit a kernel's parameters and bindings");

/* With those of its formula. */
enum { MAX_TASK_OPERANDS = FORMULA_OPERANDS };

typedef struct {
    gpu_binding binding; /* With no bytes, or UNUSED, if the task has no such operand. */
    uint reach;          /* A REACH_ code. */
} task_operand;

#define FOR_ELEMENTS(binding) ((task_operand){binding, REACH_ELEMENT})
#define FOR_ROWS(binding) ((task_operand){binding, REACH_ROW})
#define FOR_COLUMNS(binding) ((task_operand){binding, REACH_COLUMN})
#define FOR_ALL(binding) ((task_operand){binding, REACH_OTHER})

typedef struct gpu_task {
    task_record record;
    task_operand operands[MAX_TASK_OPERANDS];
    bound_formula formula;
    buffer_span staged; /* If it has bytes, it holds copies of some of the operands. */
    bool is_flat;       /* Whether its one row could be folded into a matrix of any width. */
    size_t op_index;
} gpu_task;

static inline bool is_reduction(uint kinds) {
    return (kinds & (COLUMN_TASKS | ROW_TASKS)) != 0;
}

static inline bool has_operand(const gpu_task *task, int operand) {
    return task->operands[operand].binding.span.bytes > 0;
}

static inline bool has_formula(const gpu_task *task) {
    return task->record.formula_site != 0;
}

/* A way to share whole rows, or whole columns, among groups. */
typedef struct {
    uint axis;      /* REACH_ROW or REACH_COLUMN. With REACH_OTHER one group has everything. */
    int64_t extent; /* The rows, or the columns, in all, */
    int64_t share;  /* and in each group. */
} task_cut;

/* geometry.c: each of the first four begins a task, and cuts it as suits it when it is alone. */
gpu_task bt_flat_task(const gpu_limits *limits, uint kind, int64_t count);
gpu_task bt_matrix_task(const gpu_limits *limits, uint kind, int64_t rows, int64_t columns);
gpu_task bt_row_task(const gpu_limits *limits, uint kind, int64_t rows, int64_t columns);

/* It may have several bands, whose results the caller must then combine. */
gpu_task bt_column_task(const gpu_limits *limits, uint kind, int64_t rows, int64_t columns);

int64_t bt_task_threads(const gpu_limits *limits);
int64_t bt_task_bands(const task_record *record);
int64_t bt_task_groups(const task_record *record);

/* How many elements a thread visits. */
int64_t bt_task_trips(const gpu_limits *limits, const task_record *record);

/* The cut that a task would choose for a chain. */
task_cut bt_task_cut(const gpu_limits *limits, const gpu_task *task);

/* Gives a task's record under a cut, if it can take that. A sum keeps its order under any cut. */
bool bt_task_recut(const gpu_limits *limits, const gpu_task *task, task_cut cut,
                   task_record *record);

/* settings.c */
uint bt_float_setting(float value);
void bt_set_divisor(task_record *record, int first_setting, int64_t value);
void bt_set_seed(task_record *record, uint64_t seed);

/* formulas.c: each of these comes after the task's other operands are set. `reach` is that of a
 * whole operand. */
berth_status bt_set_formula(const lowering *self, gpu_task *task, const formula *source, uint site,
                            uint reach);

/* Gives the task the op's result, or its epilogue. */
berth_status bt_set_result(const lowering *self, gpu_task *task, uint site, uint reach);

/* In lowering.c. `name` is for the ledger, unless the op has one already. */
berth_status bt_gpu_emit_task(lowering *self, const char *name, const gpu_task *task);

#endif
