/** @file
 * Element types, shapes, arrays in the caller's memory, and variables, which live on devices.
 */
#ifndef BERTH_TENSOR_H
#define BERTH_TENSOR_H

#include "berth/context.h"

/** The most axes that a tensor can have. */
#define BERTH_MAX_RANK 8

/** The type of an element. Arithmetic is done in float32; the others hold data and labels. */
typedef enum berth_dtype { BERTH_FLOAT32 = 1, BERTH_INT32 = 2, BERTH_UINT8 = 3 } berth_dtype;

/** The sizes of a tensor's axes, each 1 or more. The last axis is contiguous, and images are
 * batch x height x width x channels. Rank 0 is a scalar. This struct never grows. */
typedef struct berth_shape {
    int64_t rank;                 /**< The number of axes. */
    int64_t dims[BERTH_MAX_RANK]; /**< The size of each. */
} berth_shape;

#ifdef __cplusplus
/** What BERTH_SHAPE() calls in C++, which has no compound literals. */
template <class... Sizes> constexpr berth_shape berth_make_shape(Sizes... sizes) {
    return {sizeof...(Sizes), {static_cast<int64_t>(sizes)...}};
}
#define BERTH_SHAPE(...) berth_make_shape(__VA_ARGS__)
#define BERTH_SCALAR berth_make_shape()
#else
/** A shape from its sizes, as in `BERTH_SHAPE(28, 28, 1)`. */
#define BERTH_SHAPE(...) \
    ((berth_shape){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})
/** The shape of a single number. */
#define BERTH_SCALAR ((berth_shape){0, {0}})
#endif

BERTH_BEGIN_DECLARATIONS

/** A view of dense elements in host memory. It owns nothing. This struct never grows. */
typedef struct berth_array {
    const void *data;  /**< The first element. */
    berth_dtype dtype; /**< The type of each. */
    berth_shape shape; /**< How they are arranged. */
} berth_array;

/** The bytes in one element, or 0 if `dtype` is not a type. */
BERTH_API size_t berth_dtype_size(berth_dtype dtype);

/** "float32", "int32" or "uint8". The string is static. */
BERTH_API const char *berth_dtype_name(berth_dtype dtype);

/** The number of elements in a shape, or -1 if it is not a valid shape. */
BERTH_API int64_t berth_shape_count(berth_shape shape);

/** A tensor that keeps its value from one run to the next, such as a weight. Any graph of its
 * context may use it. It stays on the device that last used it, and every move is in the ledger. */
typedef struct berth_variable berth_variable;

/** Makes a variable that holds a copy of `value`, or zeros if `value->data` is NULL. */
BERTH_API berth_status berth_variable_create(berth_context *context, const char *name,
                                             const berth_array *value, berth_variable **variable);

/** Gives up the variable. Graphs and programs that use it keep it alive. */
BERTH_API void berth_variable_destroy(berth_variable *variable);

/** The variable's name, which it owns. */
BERTH_API const char *berth_variable_name(const berth_variable *variable);

/** The variable's element type. */
BERTH_API berth_dtype berth_variable_dtype(const berth_variable *variable);

/** The variable's shape. */
BERTH_API berth_shape berth_variable_shape(const berth_variable *variable);

/** Waits for queued work, then copies the value out. `bytes` must be the variable's size. */
BERTH_API berth_status berth_variable_read(berth_variable *variable, void *data, size_t bytes);

/** Replaces the value, after queued work. `bytes` must be the variable's size. */
BERTH_API berth_status berth_variable_write(berth_variable *variable, const void *data,
                                            size_t bytes);

BERTH_END_DECLARATIONS

#endif
