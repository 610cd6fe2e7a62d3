/* Judges one op's results.
 *
 * Where an op's terms cancel, as in the gradient of a bias before batch normalization, any float
 * arithmetic leaves a result that is mostly rounding. So a result that misses the tolerance is
 * still right if the reference's own result moves as far when its inputs change by that tolerance.
 */
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "core/measure/verify.h"

const double bt_op_tolerance = 2e-5;

/* One change may happen to move a short result very little, so there are a few. */
enum { PERTURBATIONS = 3 };

static berth_status run_on_host(device *host, const operation *op, const operand_values *values) {
    bt_error *error = &host->context->error;
    bound_operation bound = {.op = op};
    for (int i = 0; i < op->input_count; i++) {
        bound.inputs[i] = (buffer_span){values->inputs[i], 0, type_bytes(&op->inputs[i])};
    }
    for (int i = 0; i < op->output_count; i++) {
        bound.outputs[i] = (buffer_span){values->outputs[i], 0, type_bytes(&op->outputs[i])};
    }
    void *recorded = NULL;
    int64_t dispatches = 0;
    berth_status status =
        host->backend->create_segment(host->handle, &bound, 1, &recorded, &dispatches, error);
    if (status == BERTH_OK) {
        status = host->backend->submit(host->handle, recorded, 1, false, 0, error);
    }
    if (recorded != NULL) {
        host->backend->destroy_segment(host->handle, recorded);
    }
    return status;
}

/* From -1 to 1. */
static double signed_draw(uint32_t key, uint32_t round) {
    return random_philox((random_block){{key, round}}, 0).word[0] * 0x1p-31 - 1;
}

/* Each value's change depends only on its bits, so that ties stay ties. */
static void perturb(float *values, int64_t count, uint32_t round) {
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        values[i] *= (float)(1 + bt_op_tolerance * signed_draw(bits, round));
    }
}

/* Adds noise of the tolerance, relative to the whole tensor. A value that passes between two parts
 * of a fused op may be that far off, as it might if they were checked apart. */
static void blur(float *values, int64_t count, uint32_t round) {
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        squares += (double)values[i] * values[i];
    }
    double size = bt_op_tolerance * sqrt(squares / (double)count);
    for (int64_t i = 0; i < count && isfinite(size); i++) {
        values[i] += (float)(size * signed_draw((uint32_t)i, round));
    }
}

/* Runs one part of a fused op, and keeps its result in `results`. */
static berth_status run_part(device *host, const operation *op, int index,
                             const operand_values *values, region *memory, void **results) {
    const fused_part *part = &op->attributes.fused.parts[index];
    operand_values own = {0};
    for (int i = 0; i < part->op->input_count; i++) {
        int8_t source = part->sources[i];
        own.inputs[i] = source < 0 ? results[source_part(source)] : values->inputs[source];
    }
    if (part->op->output_count > 0) {
        results[index] = own.outputs[0] =
            bt_region_alloc(memory, (size_t)type_bytes(&part->op->outputs[0]), 1);
        TRY(results[index] == NULL ? FAIL_MEMORY(&host->context->error) : BERTH_OK);
    }
    return run_on_host(host, part->op, &own);
}

/* An anchor's result is blurred. What a formula makes of it is rounded by each instruction, which
 * matters only where terms cancel, as it does when the inputs are perturbed. */
static berth_status run_parts(device *host, const operation *op, const operand_values *values,
                              uint32_t round, region *memory) {
    void *results[MAX_FUSED_PARTS] = {NULL};
    for (int p = 0; p < op->attributes.fused.count; p++) {
        const fused_part *part = &op->attributes.fused.parts[p];
        const tensor_type *type = &part->op->outputs[0];
        TRY(run_part(host, op, p, values, memory, results));
        if (results[p] != NULL && part->output != NOT_AN_OUTPUT) {
            memcpy(values->outputs[part->output], results[p], (size_t)type_bytes(type));
        }
        if (results[p] != NULL && round > 0 && part->op == bt_fused_anchor(op) &&
            type->dtype == BERTH_FLOAT32) {
            blur(results[p], type_count(type), round);
        }
    }
    return BERTH_OK;
}

static bool leaves_finite_values(const fused_part *part, const operand_values *values,
                                 const void *result) {
    bool finite = bt_values_are_finite(&part->op->outputs[0], result);
    for (int i = 0; i < part->op->input_count; i++) {
        finite &= !bt_operation_updates(part->op, i) ||
                  bt_values_are_finite(&part->op->inputs[i], values->inputs[part->sources[i]]);
    }
    return finite;
}

/* A constant that is infinite, such as a mask's, is not to blame. */
berth_status bt_find_spoiled_part(device *reference, const operation *op,
                                  const operand_values *before, int *part) {
    region memory = {0};
    berth_status status = BERTH_OK;
    void *results[MAX_FUSED_PARTS] = {NULL};
    for (*part = 0; *part + 1 < op->attributes.fused.count; ++*part) {
        const fused_part *next = &op->attributes.fused.parts[*part];
        status = run_part(reference, op, *part, before, &memory, results);
        if (status != BERTH_OK ||
            (next->op->kind != OP_FILL && !leaves_finite_values(next, before, results[*part]))) {
            break;
        }
    }
    bt_region_free(&memory);
    return status;
}

/* Runs the reference on `before`, changed a little unless `round` is 0. A variable that is updated
 * is never changed, since that would hide a small update. */
static berth_status compute(device *reference, const operation *op, const operand_values *before,
                            uint32_t round, region *memory, operand_values *result) {
    *result = *before;
    bool allocated = true;
    for (int i = 0; i < op->input_count && allocated; i++) {
        bool updated = bt_operation_updates(op, i);
        bool perturbed = round > 0 && !updated && op->inputs[i].dtype == BERTH_FLOAT32;
        size_t bytes = (size_t)type_bytes(&op->inputs[i]);
        void *copy = updated || perturbed ? bt_region_alloc(memory, bytes, 1) : NULL;
        allocated = copy != NULL || !(updated || perturbed);
        result->inputs[i] =
            copy == NULL ? before->inputs[i] : memcpy(copy, before->inputs[i], bytes);
        if (perturbed && allocated) {
            perturb(copy, type_count(&op->inputs[i]), round);
        }
    }
    for (int i = 0; i < op->output_count && allocated; i++) {
        result->outputs[i] = bt_region_alloc(memory, (size_t)type_bytes(&op->outputs[i]), 1);
        allocated = result->outputs[i] != NULL;
    }
    if (!allocated) {
        return FAIL_MEMORY(&reference->context->error);
    }
    return op->kind == OP_FUSED ? run_parts(reference, op, result, round, memory)
                                : run_on_host(reference, op, result);
}

/* The norm of a - b, where `b` may be NULL for zeros. Equal infinities and NaNs are no distance. */
static double distance(const tensor_type *type, const void *a, const void *b) {
    if (type->dtype != BERTH_FLOAT32) {
        return b == NULL || memcmp(a, b, (size_t)type_bytes(type)) == 0 ? 0 : INFINITY;
    }
    double squares = 0;
    int64_t count = type_count(type);
    for (int64_t i = 0; i < count; i++) {
        double left = ((const float *)a)[i];
        double right = b == NULL ? 0 : ((const float *)b)[i];
        if (isfinite(left) && isfinite(right)) {
            squares += (left - right) * (left - right);
        } else if (b != NULL && left != right && !(isnan(left) && isnan(right))) {
            return INFINITY;
        }
    }
    return sqrt(squares);
}

/* One result of the op: an updated input or, from MAX_INPUTS on, an output. */
typedef struct {
    int operand;
    const tensor_type *type;
    double size;  /* Of the reference's result, or of its change. */
    double error; /* These two are not yet divided by that. */
    double allowed;
} result_check;

static const void *value_of(const operand_values *values, int operand) {
    return operand < MAX_INPUTS ? values->inputs[operand] : values->outputs[operand - MAX_INPUTS];
}

static result_check measure(int operand, const tensor_type *type, const operand_values *before,
                            const operand_values *actual, const operand_values *expected) {
    const void *right = value_of(expected, operand);
    double whole = distance(type, right, NULL);
    double change = operand < MAX_INPUTS ? distance(type, right, before->inputs[operand]) : whole;
    double size = isfinite(change) ? change : whole;
    /* A sum is rounded to its own last bit, and devices flush denormals to zero. */
    double rounding = FLT_EPSILON * whole + FLT_MIN * sqrt((double)type_count(type));
    return (result_check){operand, type, size, distance(type, value_of(actual, operand), right),
                          fmax(bt_op_tolerance * size, rounding)};
}

static bool all_match(const result_check *results, int count) {
    bool match = true;
    for (int i = 0; i < count; i++) {
        match &= results[i].error <= results[i].allowed;
    }
    return match;
}

static berth_status widen(device *reference, const operation *op, const operand_values *before,
                          const operand_values *expected, result_check *results, int count) {
    berth_status status = BERTH_OK;
    for (uint32_t round = 1;
         round <= PERTURBATIONS && status == BERTH_OK && !all_match(results, count); round++) {
        region memory = {0};
        operand_values moved;
        status = compute(reference, op, before, round, &memory, &moved);
        for (int i = 0; i < count && status == BERTH_OK; i++) {
            result_check *result = &results[i];
            double reach = distance(result->type, value_of(&moved, result->operand),
                                    value_of(expected, result->operand));
            result->allowed = isfinite(reach) ? fmax(result->allowed, reach) : result->allowed;
        }
        bt_region_free(&memory);
    }
    return status;
}

static berth_status judge(device *reference, const operation *op, const operand_values *before,
                          const operand_values *after, region *memory, berth_op_check *check) {
    operand_values expected;
    TRY(compute(reference, op, before, 0, memory, &expected));
    result_check results[MAX_OPERANDS];
    int count = 0;
    for (int i = 0; i < op->input_count; i++) {
        if (bt_operation_updates(op, i)) {
            results[count++] = measure(i, &op->inputs[i], before, after, &expected);
        }
    }
    for (int i = 0; i < op->output_count; i++) {
        results[count++] = measure(MAX_INPUTS + i, &op->outputs[i], before, after, &expected);
    }
    TRY(widen(reference, op, before, &expected, results, count));
    check->matches = all_match(results, count);
    check->allowed = bt_op_tolerance;
    for (int i = 0; i < count; i++) {
        double size = results[i].size > 0 ? results[i].size : 1;
        double allowed = fmax(results[i].allowed, DBL_MIN) / size;
        if (results[i].error / size / allowed > check->error / check->allowed) {
            check->error = results[i].error / size;
            check->allowed = allowed;
        }
    }
    return BERTH_OK;
}

berth_status bt_check_op(device *reference, const operation *op, const operand_values *before,
                         const operand_values *after, berth_op_check *check) {
    region memory = {0};
    berth_status status = judge(reference, op, before, after, &memory, check);
    bt_region_free(&memory);
    return status;
}
