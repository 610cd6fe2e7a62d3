/* Checks a program's ops against the reference, each on the inputs that its device gave it. */
#ifndef BERTH_CORE_MEASURE_VERIFY_H
#define BERTH_CORE_MEASURE_VERIFY_H

#include "berth/verify.h"
#include "core/runtime/program.h"

/* Runs a program that was made `stepwise` once, and undoes its updates. All that `result` points
 * at comes from `memory`. */
berth_status bt_program_verify(berth_program *program, region *memory, berth_verification *result);

typedef struct {
    const graph_node *node; /* NULL if all results were finite. */
    const device *device;
    const berth_tensor *input; /* One that already held a NaN or an infinity, or NULL. */
} nan_origin;

/* The same, but it only looks for the first op with a result that is not finite. */
berth_status bt_program_find_nan(berth_program *program, nan_origin *found);

/* check_op.c */

/* How far a result may be from the right one, relative to that, as in the conformance suite. */
extern const double bt_op_tolerance;

/* An op's operands in host memory. Its results are its outputs, and the inputs that it updates. */
typedef struct {
    void *inputs[MAX_INPUTS];
    void *outputs[MAX_OUTPUTS];
} operand_values;

/* Compares what a device made of `before` with what the reference makes of it. `after` holds only
 * the results. It sets the check's error, allowance and verdict. */
berth_status bt_check_op(device *reference, const operation *op, const operand_values *before,
                         const operand_values *after, berth_op_check *check);

/* Which part of a fused op the reference finds to be the first whose result is not finite. If that
 * is none of the others, it is the last. */
berth_status bt_find_spoiled_part(device *reference, const operation *op,
                                  const operand_values *before, int *part);

#endif
