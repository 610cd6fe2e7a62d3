/* The schema of an op's attributes: the name, the type and the place of each. With the types of the
 * operands, the attributes in a schema say all that an op computes. */
#ifndef BERTH_CORE_GRAPH_SCHEMA_H
#define BERTH_CORE_GRAPH_SCHEMA_H

#include "core/types/operation.h"

/* How an outside backend reads an attribute, */
typedef enum { AS_INTEGER, AS_NUMBER, AS_WORD, AS_AXES } attribute_form;

/* and how it is stored. */
typedef enum {
    STORED_BOOL,
    STORED_INT32,
    STORED_UINT32,
    STORED_INT64,
    STORED_FLOAT,
    STORED_DOUBLE,
    STORED_ENUM,
    STORED_AXES,
    STORED_BYTES /* Only in an op that an outside backend never sees. */
} attribute_storage;

typedef struct {
    const char *name; /* NULL ends a schema. */
    attribute_storage storage;
    size_t offset;            /* In op_attributes. */
    size_t size;              /* In bytes; for axes, of each one. */
    size_t rank_offset;       /* For axes, that of the int64_t that counts them. */
    const char *const *words; /* For an enum, the name of each value. */
    size_t word_count;
} attribute;

#define MEMBER_OF(member) (((op_attributes *)NULL)->member)
#define PLACE_OF(member) offsetof(op_attributes, member), sizeof MEMBER_OF(member)
#define STORAGE_OF(member) \
    _Generic(MEMBER_OF(member), bool \
             : STORED_BOOL, int32_t \
             : STORED_INT32, uint32_t \
             : STORED_UINT32, int64_t \
             : STORED_INT64, uint64_t \
             : STORED_INT64, float \
             : STORED_FLOAT, double \
             : STORED_DOUBLE)

#define ATTRIBUTE(name, member) \
    { name, STORAGE_OF(member), PLACE_OF(member) }
#define WORD_ATTRIBUTE(name, member, names) \
    { name, STORED_ENUM, PLACE_OF(member), 0, names, COUNT_OF(names) }
#define OPAQUE_ATTRIBUTE(name, member) \
    { name, STORED_BYTES, PLACE_OF(member) }
#define AXES_ATTRIBUTE(name, member, rank) \
    { \
        name, STORED_AXES, offsetof(op_attributes, member), sizeof(int64_t), \
            offsetof(op_attributes, rank) \
    }
#define SCHEMA(...) ((const attribute[]){__VA_ARGS__, {NULL}})

/* It is empty, and not NULL, for an op that has no attributes. */
const attribute *bt_op_attributes(op_kind kind);

attribute_form bt_attribute_form(const attribute *field);

static inline const void *attribute_address(const operation *op, const attribute *field) {
    return (const char *)&op->attributes + field->offset;
}

/* How many values it has, which is 1 unless it is axes. */
int64_t bt_attribute_length(const operation *op, const attribute *field);

/* Whether two ops, neither of them fused, give the same results from the same operands. Numbers are
 * compared by their bits. */
bool bt_operations_equal(const operation *a, const operation *b);

/* Ops that are equal have the same hash. */
uint64_t bt_operation_hash(const operation *op);

#endif
