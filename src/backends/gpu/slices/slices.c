/* Cuts an op in two, and its halves again, until each slice suits the device. A half that is not
 * one aligned run of its tensor goes through scratch memory. */
#include "backends/gpu/slices/slices.h"

#include <string.h>

#include "core/graph/axes.h"
#include "core/types/recurrence.h"

/* An op, or a slice of one, with its memory. */
typedef struct {
    operation op;
    buffer_span operands[MAX_OPERANDS];
    int64_t scratch_used; /* By the larger slices that it is part of. */
    bool is_merge;        /* Whether it merges the results of two slices. */
} bound_slice;

typedef struct {
    lowering *whole;
    int slice_count;
} slicer;

/* The part of an operand that one half has: `runs` runs of `length` elements, `pitch` apart. */
typedef struct {
    buffer_span tensor;
    int64_t first;
    int64_t runs;
    int64_t length;
    int64_t pitch;
} operand_part;

/* The first letter of an operand along which there is something to cut, or 0. */
static char first_letter(const lettered_op *self, int operand) {
    for (const char *letter = self->letters[operand]; *letter != '\0'; letter++) {
        if (*letter != UNCUT && letter_extent(self, *letter) > 1) {
            return *letter;
        }
    }
    return 0;
}

/* A recurrence's state stands for its workspace too, which is cut with it. */
static int64_t bound_bytes(const operation *op, int operand) {
    int64_t bytes = type_bytes(operand_type(op, operand));
    bool is_state = is_recurrence(op) && operand == op->input_count + RECURRENT_STATE;
    return is_state ? max_of(bytes, bt_gpu_recurrent_workspace(op)) : bytes;
}

/* Results that are too large go first, so that what has to be merged is small. */
static char choose_letter(const gpu_limits *limits, const lettered_op *self) {
    bool is_slow = bt_gpu_planned_seconds(limits, &self->op) > SUBMISSION_SECONDS;
    char chosen = 0;
    int64_t most = 0;
    for (int operand = 0; operand < operand_count(&self->op); operand++) {
        int64_t bytes = bound_bytes(&self->op, operand);
        bool is_large = bytes > limits->max_binding_bytes;
        char letter = first_letter(self, operand);
        if (letter != 0 && is_large && operand >= self->op.input_count) {
            return letter;
        }
        if (letter != 0 && (is_large || is_slow) && bytes > most) {
            chosen = letter;
            most = bytes;
        }
    }
    return chosen;
}

bool bt_gpu_needs_slices(const gpu_limits *limits, const operation *op) {
    bool is_large = false;
    for (int operand = 0; operand < operand_count(op); operand++) {
        is_large |= bound_bytes(op, operand) > limits->max_binding_bytes;
    }
    if (!is_large && bt_gpu_planned_seconds(limits, op) <= SUBMISSION_SECONDS) {
        return false;
    }
    lettered_op lettered = bt_letter_op(op);
    return choose_letter(limits, &lettered) != 0;
}

static buffer_span take_scratch(const slicer *self, bound_slice *slice, int64_t bytes) {
    lowering *whole = self->whole;
    buffer_span span = {whole->scratch.buffer, whole->scratch.offset + slice->scratch_used, bytes};
    slice->scratch_used += round_up(bytes, TENSOR_ALIGNMENT);
    whole->choice.scratch_bytes = max_of(whole->choice.scratch_bytes, slice->scratch_used);
    return span;
}

/* The op has as many candidates as every slice has, and the name of its first slice's kernel. */
static void add_choice(slicer *self, const kernel_choice *own) {
    kernel_choice *choice = &self->whole->choice;
    if (self->slice_count++ == 0) {
        memcpy(choice->name, own->name, sizeof choice->name);
        choice->alternatives = own->alternatives;
        choice->saving = own->saving;
    }
    choice->alternatives = (int)min_of(choice->alternatives, own->alternatives);
    choice->problem = bt_hash(choice->problem, &own->problem, sizeof own->problem);
}

static berth_status lower_one(slicer *self, bound_slice slice) {
    lowering *whole = self->whole;
    lowering own = {.limits = whole->limits,
                    .op = &slice.op,
                    .whole = whole->op,
                    .candidate = slice.is_merge ? 0 : whole->candidate,
                    .inputs = slice.operands,
                    .outputs = slice.operands + slice.op.input_count,
                    .scratch = take_scratch(self, &slice, 0),
                    .packer = whole->packer,
                    .error = whole->error};
    TRY(bt_gpu_apply_rule(&own));
    take_scratch(self, &slice, own.choice.scratch_bytes);
    whole->choice.dispatches += own.choice.dispatches;
    whole->choice.light_dispatches += own.choice.light_dispatches;
    if (!slice.is_merge) {
        add_choice(self, &own.choice);
    }
    return BERTH_OK;
}

/* The elements of one operand for each part along a letter, within each of its runs. */
static int64_t part_elements(const lettered_op *op, int operand, char letter) {
    const berth_shape *shape = &operand_type(&op->op, operand)->shape;
    return bt_shape_product(shape, bt_find_letter(op, operand, letter), shape->rank) /
           letter_extent(op, letter);
}

/* At least half of the parts, and if it can be, so many that the rest begin aligned. */
static int64_t first_half(const lettered_op *op, char letter) {
    int64_t grain = 1;
    for (int operand = 0; operand < operand_count(&op->op); operand++) {
        int64_t size = (int64_t)berth_dtype_size(operand_type(&op->op, operand)->dtype);
        while (bt_find_letter(op, operand, letter) >= 0 &&
               grain * part_elements(op, operand, letter) * size % TENSOR_ALIGNMENT != 0) {
            grain *= 2;
        }
    }
    int64_t extent = letter_extent(op, letter);
    int64_t half = divide_up(extent, 2);
    return round_up(half, grain) < extent ? round_up(half, grain) : half;
}

static bool is_merged(const lettered_op *op, int operand, char letter) {
    return operand >= op->op.input_count && bt_find_letter(op, operand, letter) < 0;
}

/* The two halves' results to merge lie one after the other. */
static operand_part find_part(const lettered_op *op, int operand, buffer_span tensor, char letter,
                              int64_t first, int64_t count) {
    int64_t all = type_count(operand_type(&op->op, operand));
    if (bt_find_letter(op, operand, letter) < 0) {
        return (operand_part){tensor, is_merged(op, operand, letter) && first > 0 ? all : 0, 1,
                              all};
    }
    int64_t each = part_elements(op, operand, letter);
    int64_t pitch = each * letter_extent(op, letter);
    return (operand_part){tensor, first * each, all / pitch, count * each, pitch};
}

static berth_status move_part(const slicer *self, const operand_part *part, buffer_span staged,
                              bool to_tensor) {
    box_place in_tensor = {part->first, {part->pitch, 1}};
    box_place in_scratch = {0, {part->length, 1}};
    copy_layout layout = {BERTH_SHAPE(part->runs, part->length), to_tensor ? in_scratch : in_tensor,
                          to_tensor ? in_tensor : in_scratch};
    return to_tensor ? bt_gpu_copy_box(self->whole, layout, staged, part->tensor)
                     : bt_gpu_copy_box(self->whole, layout, part->tensor, staged);
}

static berth_status lower_slice(slicer *self, bound_slice slice);

/* What is updated in place is cut by elements, and so is always aligned. */
static berth_status lower_half(slicer *self, const lettered_op *op, const bound_slice *parent,
                               char letter, int64_t first, int64_t count) {
    bound_slice half = {bt_slice_op(op, letter, first, count), .scratch_used = parent->scratch_used,
                        .is_merge = parent->is_merge};
    operand_part parts[MAX_OPERANDS];
    bool staged[MAX_OPERANDS] = {false};
    int inputs = op->op.input_count;
    for (int i = 0; i < operand_count(&op->op); i++) {
        const tensor_type *type = operand_type(&half.op, i);
        parts[i] = find_part(op, i, parent->operands[i], letter, first, count);
        int64_t offset = parts[i].first * (int64_t)berth_dtype_size(type->dtype);
        staged[i] = parts[i].runs > 1 || offset % TENSOR_ALIGNMENT != 0;
        half.operands[i] = staged[i]
                               ? take_scratch(self, &half, type_bytes(type))
                               : (buffer_span){parts[i].tensor.buffer,
                                               parts[i].tensor.offset + offset, type_bytes(type)};
        TRY(staged[i] && i < inputs ? move_part(self, &parts[i], half.operands[i], false)
                                    : BERTH_OK);
    }
    bound_slice computed = half;
    bool has_bias = bt_operation_is_product(&op->op) && inputs > PRODUCT_BIAS;
    if (has_bias && first > 0 && is_merged(op, inputs, letter)) {
        computed.op.input_count = PRODUCT_BIAS; /* The first half has added the bias. */
        computed.operands[PRODUCT_BIAS] = half.operands[inputs];
    }
    TRY(lower_slice(self, computed));
    for (int i = inputs; i < operand_count(&op->op); i++) {
        TRY(staged[i] ? move_part(self, &parts[i], half.operands[i], true) : BERTH_OK);
    }
    return BERTH_OK;
}

static berth_status merge(slicer *self, const bound_slice *pairs, const bound_slice *slice,
                          int operand) {
    int64_t count = type_count(operand_type(&slice->op, operand));
    operation sum = {slice->op.kind == OP_REDUCE_MAX ? OP_REDUCE_MAX : OP_REDUCE,
                     {.reduce = {.outer = 1, .length = 2, .inner = count, .scale = 1}},
                     .input_count = 1,
                     .output_count = 1,
                     .inputs = {{BERTH_FLOAT32, BERTH_SHAPE(2, count)}},
                     .outputs = {{BERTH_FLOAT32, BERTH_SHAPE(count)}}};
    if (slice->op.kind == OP_FOLD) {
        sum = slice->op;
        sum.inputs[0].shape = BERTH_SHAPE(1, 2, count);
        sum.outputs[0].shape = BERTH_SHAPE(1, 1, count);
    }
    return lower_slice(self, (bound_slice){sum,
                                           {pairs->operands[operand], slice->operands[operand]},
                                           pairs->scratch_used,
                                           .is_merge = true});
}

static berth_status lower_slice(slicer *self, bound_slice slice) {
    lettered_op op = bt_letter_op(&slice.op);
    if (slice.is_merge) {
        op.letters[0][1] = UNCUT; /* Or it would need merging itself. */
    }
    char letter = choose_letter(self->whole->limits, &op);
    if (letter == 0) {
        return lower_one(self, slice);
    }
    int inputs = slice.op.input_count;
    bound_slice pairs = slice;
    for (int i = inputs; i < operand_count(&op.op) && is_merged(&op, i, letter); i++) {
        pairs.operands[i] = take_scratch(self, &pairs, 2 * slice.operands[i].bytes);
    }
    int64_t half = first_half(&op, letter);
    int64_t rest = letter_extent(&op, letter) - half;
    TRY(lower_half(self, &op, &pairs, letter, 0, half));
    TRY(lower_half(self, &op, &pairs, letter, half, rest));
    if (slice.op.kind == OP_MOMENTS && is_merged(&op, inputs, letter)) {
        return bt_gpu_merge_moments(self->whole, pairs.operands + inputs, slice.operands + inputs,
                                    (double)rest / (double)half);
    }
    for (int i = inputs; i < operand_count(&op.op) && is_merged(&op, i, letter); i++) {
        TRY(merge(self, &pairs, &slice, i));
    }
    return BERTH_OK;
}

berth_status bt_gpu_lower_slices(lowering *whole) {
    const operation *op = whole->op;
    bound_slice all = {*op};
    for (int i = 0; i < operand_count(op); i++) {
        all.operands[i] =
            i < op->input_count ? whole->inputs[i] : whole->outputs[i - op->input_count];
    }
    slicer self = {whole};
    TRY(lower_slice(&self, all));
    bt_text_append(whole->choice.name, sizeof whole->choice.name, ", in %d slices",
                   self.slice_count);
    return BERTH_OK;
}
