/* What the host and the tasks kernel agree on. It is compiled as interface.h is, and after it.
 *
 * A task works on a matrix, which is cut into bands of rows and strips of columns. Each group of
 * threads takes one box, where a band and a strip cross.
 */
#ifndef BERTH_SHADERS_TASKS_H
#define BERTH_SHADERS_TASKS_H

#include "formulas.h"

/* Kinds are bits, so that a constant can say which of them a dispatch has. These have a result for
 * each element, */
#define TASK_FORMULA 0x1u
#define TASK_GATHER 0x2u
#define TASK_NORMALIZE 0x4u
#define TASK_NORMALIZE_GRAD 0x8u
#define TASK_DROPOUT 0x10u
#define TASK_BATCH_INDICES 0x20u
#define TASK_ADVANCE 0x40u
#define TASK_SCHEDULE 0x80u
#define TASK_RATES 0x100u
#define TASK_ACCUMULATE 0x200u
#define ELEMENT_TASKS 0x3FFu
/* these reduce each column of a band, */
#define TASK_SUM 0x10000u
#define TASK_MAXIMUM 0x20000u
#define TASK_MOMENTS 0x40000u
#define TASK_NORMALIZE_SUMS 0x80000u
#define COLUMN_TASKS 0xF0000u
/* and these each row. */
#define TASK_SOFTMAX 0x100000u
#define TASK_SOFTMAX_GRAD 0x200000u
#define TASK_LOG_SOFTMAX 0x400000u
#define TASK_ARGMAX 0x800000u
#define TASK_CROSS_ENTROPY 0x1000000u
#define TASK_CROSS_ENTROPY_GRAD 0x2000000u
#define TASK_LABEL_MATCH 0x4000000u
#define TASK_LABEL_IN_TOP 0x8000000u
#define ROW_TASKS 0xFF00000u

#define TASK_OPERANDS 8 /* Its formula takes the numbers that it leaves, and more after them. */
#define TASK_SETTINGS 10
#define TASK_WORDS 32u

/* An operand that shares a binding is the number of that, and below it an offset in words. */
#define OPERAND_OFFSET_BITS 29u

STRUCT(task_record) {
    uint kind;
    uint options;      /* Each kind's are below. */
    uint formula_site; /* 0 if it has no formula. */
    uint formula;      /* The place of its block in the table. */
    uint rows;
    uint columns;
    uint band_rows;
    uint strip_columns;
    divisor strips;
    uint across_shift; /* log2 of the threads side by side in a box. The rest go down it. */
    uint first_group;
    uint continues; /* Whether the same groups go on to the next task in the table. */
    uint operands[TASK_OPERANDS];
    uint settings[TASK_SETTINGS]; /* A float is given by its bits, and a divisor takes three. */
};

/* The operands of most kinds. Where there is an epilogue, RESULT is left to that. */
#define RESULT 0
#define SOURCE 1

/* What decides which of an operand's elements go with one of the matrix: its row, its column, both,
 * or something else. */
#define REACH_OTHER 0u
#define REACH_ROW 1u
#define REACH_COLUMN 2u
#define REACH_ELEMENT 3u

/* From here on, each kind's own operands, settings and options. */

/* A table larger than one binding is read through windows, one a task. */
#define GATHER_INDICES 2
#define GATHER_SCALE 0
#define GATHER_TABLE_ROWS 1
#define GATHER_FIRST_ROW 2
#define GATHER_WINDOW_ROWS 3
#define GATHER_SKEW 4 /* The elements between the operand's aligned start and the first row. */
#define GATHER_IS_INDEXED 1u
#define GATHER_FROM_BYTES 2u
#define GATHER_FROM_FLOATS 4u
#define GATHER_TO_FLOATS 8u

#define NORMALIZE_MEAN 2
#define NORMALIZE_VARIANCE 3
#define NORMALIZE_GAMMA 4
#define NORMALIZE_BETA 5
#define NORMALIZE_DY 5
#define NORMALIZE_DGAMMA 6
#define NORMALIZE_DBETA 7
#define NORMALIZE_EPSILON 0
#define NORMALIZE_PER_ROW 1
#define NORMALIZE_BY_BATCH 1u

/* For the kinds that read a counter. */
#define COUNTER 2
#define SEED_LOW 0
#define SEED_HIGH 1

#define DROPOUT_COUNT 2
#define DROPOUT_THRESHOLD 3
#define DROPOUT_SCALE 4
#define DROPOUT_FIRST_BLOCK 5
#define DROPOUT_PER_SAMPLE 6
#define DROPOUT_SAMPLES_BEFORE 3

#define BATCH_SET_ROWS 2
#define BATCH_HALF_BITS 3 /* 0 for no shuffling. */

#define ADVANCE_AMOUNT 0
#define ADVANCE_PERIOD 1

#define TOTAL_REMAINDER 2
#define TOTAL_ZERO 0 /* A zero that no compiler can know of. */

#define CURVE_BOUNDARIES 3
#define CURVE_VALUES 4
#define CURVE_BOUNDARY_COUNT 0
#define CURVE_INITIAL_RATE 1
#define CURVE_PEAK_RATE 2 /* Where the warm-up ends, or without one the initial rate. */
#define CURVE_WARMUP_STEPS 3
#define CURVE_DECAY_STEPS 4
#define CURVE_LOG_DECAY_RATE 5
#define CURVE_ALPHA 6
#define CURVE_IS_EXPONENTIAL 1u
#define CURVE_IS_COSINE 2u
#define CURVE_HAS_STAIRS 4u

/* The twins of RATES_STEP, RATES_LEARNING and RATES_DUE in the core. */
#define STEP_RATE 0u
#define LEARNING_RATE 1u
#define STEP_IS_DUE 2u

#define RATES_ACCUMULATION_STEPS 0
#define RATES_LOG_BETA_1 1
#define RATES_LOG_BETA_2 2
#define RATES_CORRECT_BIAS 1u

/* A column task's source is outer x rows x inner, its columns are outer x inner, and its results
 * are bands x columns. Moments and the sums of a normalization have two results. */
#define SECOND_RESULT 4
#define COLUMNS_INNER 2

#define SUM_BIAS 2
#define SUM_SCALE 0
#define SUM_BIAS_LENGTH 5
#define SUM_HAS_BIAS 1u

/* Moments that merge are taken of the means and variances of bands, of which the last is short. */
#define MOMENTS_VARIANCES 2
#define MOMENTS_LAST_WEIGHT 0
#define MOMENTS_MERGE 1u

#define ROWS_LABELS 2
#define ROWS_DY 3
#define ROWS_TOP 0

#endif
