/* The application's arrays as columns, and the checks that they pass before a model sees them. */
#ifndef BERTH_MODEL_DATA_SAMPLES_H
#define BERTH_MODEL_DATA_SAMPLES_H

#include "base/memory.h"
#include "berth/training.h"
#include "core/types/shape.h"

/* Columns are numbered through the inputs, the targets and the weights. */
static inline size_t column_count(const berth_samples *samples) {
    return samples->input_count + samples->target_count + samples->weight_count;
}

const berth_array *bt_column(const berth_samples *samples, size_t column);

/* Such as "x", "y_1" or "sample_weight", after `prefix`. */
short_text bt_column_name(const berth_samples *samples, size_t column, const char *prefix);

static inline int64_t sample_count(const berth_samples *samples) {
    return samples->inputs[0].shape.dims[0];
}

static inline size_t row_bytes(const berth_array *array) {
    return (size_t)bt_shape_product(&array->shape, 1, array->shape.rank) *
           berth_dtype_size(array->dtype);
}

/* `array` from its row `first` on, with `rows` rows. */
berth_array bt_array_rows(const berth_array *array, int64_t first, int64_t rows);

/* Copies the application's struct, and checks that its arrays are well formed and of one length. */
berth_status bt_samples_read(berth_samples *samples, const berth_samples *given, bt_error *error);

/* The same for arrays that only give types and shapes. */
berth_status bt_samples_read_layout(berth_samples *samples, const berth_samples *given,
                                    bt_error *error);

/* A struct with the counts of `like`, whose columns are `arrays`. */
berth_samples bt_samples_over(const berth_samples *like, const berth_array *arrays);

/* The struct for one input and one target. */
berth_samples bt_samples_of(const berth_array *x, const berth_array *y);

/* The types and shapes of samples that fit the model, with no data. Open sizes are the latest. */
berth_status bt_samples_outline(const berth_model *model, int64_t rows, bool with_targets,
                                region *memory, berth_samples *samples);

/* Random samples that fit the model, whose arrays come from `memory`. */
berth_status bt_samples_make_up(const berth_model *model, int64_t rows, bool with_targets,
                                region *memory, berth_samples *samples);

berth_status bt_check_batch_size(const berth_model *model, int64_t batch_size);

/* Checks shapes and, of arrays that have data, that ids and other whole numbers are in range.
 * `prefix` begins their names.
 */
berth_status bt_check_inputs(berth_model *model, const berth_samples *samples, const char *prefix);

/* The same for the targets too, and for class weights, of which there may be none. */
berth_status bt_check_samples(berth_model *model, const berth_samples *samples, const char *prefix,
                              const double *class_weights, size_t class_count);

/* The same for a batch, whose samples have the numbers in `rows`. */
berth_status bt_check_batch(berth_model *model, const berth_samples *samples, const char *prefix,
                            const int32_t *rows, const double *class_weights, size_t class_count);

#endif
