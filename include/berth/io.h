/** @file
 * Reading arrays from files. Link libberth-io as well as libberth.
 */
#ifndef BERTH_IO_H
#define BERTH_IO_H

#include "berth/tensor.h"

BERTH_BEGIN_DECLARATIONS

/** Reads an NPY or IDX file, gzipped or not; its contents tell which, not its name.
 *
 * Unsigned bytes and booleans become uint8, other integers int32, and floats float32. A value
 * that does not fit is an error. `context` only receives the error message. Release the result
 * with berth_array_destroy(). */
BERTH_API berth_status berth_array_load(berth_context *context, const char *path,
                                        berth_array **array);

/** Releases an array that berth_array_load() made, with its elements. */
BERTH_API void berth_array_destroy(berth_array *array);

/** The arrays of a data set on disk. */
typedef struct berth_data_files {
    berth_array *x;
    berth_array *y;
    berth_array *test_x; /**< NULL if there is no test part. */
    berth_array *test_y;
} berth_data_files;

/** Reads a folder laid out as MNIST is: `train-images-idx3-ubyte`, `train-labels-idx1-ubyte` and,
 * if they are there, the two `t10k-` files, each with or without `.gz`. */
BERTH_API berth_status berth_data_files_load(berth_context *context, const char *path,
                                             berth_data_files **files);

/** Releases the result of berth_data_files_load(), with its arrays. */
BERTH_API void berth_data_files_destroy(berth_data_files *files);

BERTH_END_DECLARATIONS

#endif
