/* The type of a tensor, and arithmetic on shapes. */
#ifndef BERTH_CORE_TYPES_SHAPE_H
#define BERTH_CORE_TYPES_SHAPE_H

#include "base/memory.h"
#include "berth/tensor.h"

/* With no more elements than this in any tensor, sizes in bytes and their sums over a whole
 * graph stay far inside 64 bits. It is checked once, where a shape enters or is inferred. */
#define MAX_ELEMENTS ((int64_t)1 << 40)

typedef struct {
    berth_dtype dtype;
    berth_shape shape;
} tensor_type;

berth_status bt_shape_check(const berth_shape *shape, bt_error *error);
berth_status bt_type_check(const tensor_type *type, bt_error *error);

bool bt_shape_equal(const berth_shape *a, const berth_shape *b);

/* The product of the sizes of the axes from `begin` up to but not including `end`. */
int64_t bt_shape_product(const berth_shape *shape, int64_t begin, int64_t end);

/* `shape` without the axes from `begin` up to but not including `end`. */
berth_shape bt_shape_drop(const berth_shape *shape, int64_t begin, int64_t end);

/* `shape`, whose rank is below the limit, with a first axis of `size` before it. */
berth_shape bt_shape_prepend(const berth_shape *shape, int64_t size);

/* Such as "28x28x1", or "scalar". */
short_text bt_shape_text(const berth_shape *shape);

static inline int64_t type_count(const tensor_type *type) {
    return bt_shape_product(&type->shape, 0, type->shape.rank);
}

static inline int64_t type_bytes(const tensor_type *type) {
    return type_count(type) * (int64_t)berth_dtype_size(type->dtype);
}

/* A tensor of rank 1 or more, seen as a matrix whose columns are its last axis. */
static inline int64_t type_columns(const tensor_type *type) {
    return type->shape.dims[type->shape.rank - 1];
}

static inline int64_t type_rows(const tensor_type *type) {
    return bt_shape_product(&type->shape, 0, type->shape.rank - 1);
}

/* The ops that work along an axis have operands of rank 3, whose lines run along the middle one. */
typedef struct {
    int64_t outer;
    int64_t length;
    int64_t inner;
} line_sizes;

static inline line_sizes type_lines(const tensor_type *type) {
    return (line_sizes){type->shape.dims[0], type->shape.dims[1], type->shape.dims[2]};
}

/* An element of any type, counted through all rows. */
double bt_array_element(const berth_array *array, int64_t index);

/* Whether a tensor in host memory, which may be NULL, is free of NaN and infinity. */
bool bt_values_are_finite(const tensor_type *type, const void *values);

#endif
