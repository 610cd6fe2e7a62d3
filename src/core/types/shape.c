/* Checks, compares and prints element types and shapes. */
#include "core/types/shape.h"

#include <inttypes.h>
#include <math.h>

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    {"unknown", 0},
    [BERTH_FLOAT32] = {"float32", sizeof(float)},
    [BERTH_INT32] = {"int32", sizeof(int32_t)},
    [BERTH_UINT8] = {"uint8", sizeof(uint8_t)},
};

static size_t dtype_index(berth_dtype dtype) {
    return (size_t)dtype < COUNT_OF(dtypes) ? (size_t)dtype : 0;
}

size_t berth_dtype_size(berth_dtype dtype) {
    return dtypes[dtype_index(dtype)].size;
}

const char *berth_dtype_name(berth_dtype dtype) {
    return dtypes[dtype_index(dtype)].name;
}

int64_t berth_shape_count(berth_shape shape) {
    bt_error ignored;
    if (bt_shape_check(&shape, &ignored) != BERTH_OK) {
        return -1;
    }
    return bt_shape_product(&shape, 0, shape.rank);
}

berth_status bt_shape_check(const berth_shape *shape, bt_error *error) {
    if (shape->rank < 0 || shape->rank > BERTH_MAX_RANK) {
        return FAIL_ARGUMENT(error, "a shape has 0 to %d axes, not %" PRId64, BERTH_MAX_RANK,
                             shape->rank);
    }
    int64_t count = 1;
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] < 1) {
            return FAIL_ARGUMENT(error, "the shape %s has an axis of size less than 1",
                                 bt_shape_text(shape).text);
        }
        if (shape->dims[axis] > MAX_ELEMENTS / count) {
            return FAIL_ARGUMENT(error, "the shape %s has more than 2^40 elements",
                                 bt_shape_text(shape).text);
        }
        count *= shape->dims[axis];
    }
    return BERTH_OK;
}

berth_status bt_type_check(const tensor_type *type, bt_error *error) {
    if (berth_dtype_size(type->dtype) == 0) {
        return FAIL_ARGUMENT(error, "%d is not an element type", (int)type->dtype);
    }
    return bt_shape_check(&type->shape, error);
}

bool bt_shape_equal(const berth_shape *a, const berth_shape *b) {
    bool equal = a->rank == b->rank;
    for (int64_t axis = 0; equal && axis < a->rank; axis++) {
        equal = a->dims[axis] == b->dims[axis];
    }
    return equal;
}

int64_t bt_shape_product(const berth_shape *shape, int64_t begin, int64_t end) {
    int64_t product = 1;
    for (int64_t axis = begin; axis < end; axis++) {
        product *= shape->dims[axis];
    }
    return product;
}

berth_shape bt_shape_drop(const berth_shape *shape, int64_t begin, int64_t end) {
    berth_shape result = {0};
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        if (axis < begin || axis >= end) {
            result.dims[result.rank++] = shape->dims[axis];
        }
    }
    return result;
}

berth_shape bt_shape_prepend(const berth_shape *shape, int64_t size) {
    berth_shape result = {shape->rank + 1, {size}};
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        result.dims[axis + 1] = shape->dims[axis];
    }
    return result;
}

short_text bt_shape_text(const berth_shape *shape) {
    if (shape->rank == 0) {
        return (short_text){"scalar"};
    }
    short_text result = {""};
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        bt_text_append(result.text, sizeof result.text, "%s%" PRId64, axis == 0 ? "" : "x",
                       shape->dims[axis]);
    }
    return result;
}

double bt_array_element(const berth_array *array, int64_t index) {
    if (array->dtype == BERTH_UINT8) {
        return ((const uint8_t *)array->data)[index];
    }
    if (array->dtype == BERTH_INT32) {
        return ((const int32_t *)array->data)[index];
    }
    return ((const float *)array->data)[index];
}

bool bt_values_are_finite(const tensor_type *type, const void *values) {
    int64_t count = values == NULL || type->dtype != BERTH_FLOAT32 ? 0 : type_count(type);
    bool finite = true;
    for (int64_t i = 0; i < count; i++) {
        finite &= isfinite(((const float *)values)[i]) != 0;
    }
    return finite;
}
