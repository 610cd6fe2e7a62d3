/* Reads, compares and hashes ops by their schemas, which leave out padding and unused members. */
#include "core/graph/schema.h"

#include <string.h>

#include "base/hash.h"
#include "core/graph/descriptor.h"

const attribute *bt_op_attributes(op_kind kind) {
    static const attribute none = {NULL};
    const attribute *schema = bt_op_descriptor(kind)->attributes;
    return schema != NULL ? schema : &none;
}

attribute_form bt_attribute_form(const attribute *field) {
    static const attribute_form forms[] = {
        [STORED_BOOL] = AS_INTEGER,  [STORED_INT32] = AS_INTEGER, [STORED_UINT32] = AS_INTEGER,
        [STORED_INT64] = AS_INTEGER, [STORED_FLOAT] = AS_NUMBER,  [STORED_DOUBLE] = AS_NUMBER,
        [STORED_ENUM] = AS_WORD,     [STORED_AXES] = AS_AXES,     [STORED_BYTES] = AS_INTEGER};
    return forms[field->storage];
}

int64_t bt_attribute_length(const operation *op, const attribute *field) {
    const void *rank = (const char *)&op->attributes + field->rank_offset;
    return field->storage == STORED_AXES ? *(const int64_t *)rank : 1;
}

static size_t attribute_bytes(const operation *op, const attribute *field) {
    return (size_t)bt_attribute_length(op, field) * field->size;
}

bool bt_operations_equal(const operation *a, const operation *b) {
    bool equal = a->kind == b->kind && a->input_count == b->input_count &&
                 a->output_count == b->output_count;
    for (int i = 0; equal && i < operand_count(a); i++) {
        equal = operand_type(a, i)->dtype == operand_type(b, i)->dtype &&
                bt_shape_equal(&operand_type(a, i)->shape, &operand_type(b, i)->shape);
    }
    for (const attribute *field = bt_op_attributes(a->kind); equal && field->name; field++) {
        size_t bytes = attribute_bytes(a, field);
        equal = bytes == attribute_bytes(b, field) &&
                memcmp(attribute_address(a, field), attribute_address(b, field), bytes) == 0;
    }
    return equal;
}

uint64_t bt_operation_hash(const operation *op) {
    uint64_t hash = bt_hash(HASH_START, &op->kind, sizeof op->kind);
    for (int i = 0; i < operand_count(op); i++) {
        const tensor_type *type = operand_type(op, i);
        hash = bt_hash(hash, &type->dtype, sizeof type->dtype);
        hash = bt_hash(hash, type->shape.dims, (size_t)type->shape.rank * sizeof(int64_t));
    }
    for (const attribute *field = bt_op_attributes(op->kind); field->name != NULL; field++) {
        hash = bt_hash(hash, attribute_address(op, field), attribute_bytes(op, field));
    }
    return hash;
}
