/* What the host and the kernels agree on about formulas, under the rules of interface.h.
 *
 * The code that is generated for a formula only computes: it takes a set of words, and returns it
 * with some replaced. The kernel around it loads and stores those words, as a block in the table
 * says. So neither a constant's value nor a broadcast's shape makes a new variant.
 */
#ifndef BERTH_SHADERS_FORMULAS_H
#define BERTH_SHADERS_FORMULAS_H

/* The words begin with one for each operand. */
#define FORMULA_OPERANDS 16u
#define WORD_VALUE 16u  /* It comes from an anchor, or goes to a reduction. */
#define WORD_NUMBER 17u /* Which of the variant's formulas to evaluate. */
#define WORD_CONSTANTS 18u
#define FORMULA_CONSTANTS 30u
#define FORMULA_WORDS 48u

/* The places in a kernel at which formulas are evaluated. Each gets the code of its own only. */
#define SITE_RESULT 1u /* The epilogue of a product, a pool or a column's reduction. */
#define SITE_ALONE 2u
#define SITE_GATHER 3u
#define SITE_NORMALIZE 4u
#define SITE_TERM 5u /* The prologue of a column's reduction. */
#define LAST_SITE 5u

/* A formula's block. Its sets of operands have a bit for each. */
#define BLOCK_NUMBER 0u
#define BLOCK_LOADS 1u   /* The operands that are read for each element, */
#define BLOCK_SCALARS 2u /* those of which one element serves all, */
#define BLOCK_STORES 3u  /* and those that are written. */
#define BLOCK_PLACES 4u  /* For each operand, where it begins, or where that one element is. */
#define BLOCK_RUNS 20u   /* For each, where in the block its runs are, or 0 if it is whole. */
#define BLOCK_CONSTANTS 36u
#define BLOCK_HEAD_WORDS 66u

/* A broadcast is its count of runs, and for each a divisor for the step, one for the size, and the
 * stride. */
#define RUN_WORDS 7u
#define MAX_RUNS 4u

/* The table is every kernel's last binding. */
#define TABLE_BINDING 7

/* The kernels with an epilogue have its operands from this binding up to the table's. Only the
 * first two can be written, since a validation layer takes all that can be for written. */
#define EPILOGUE_BINDING 3
#define EPILOGUE_OPERANDS 0xFu
#define EPILOGUE_RESULTS 0x3u

#endif
