/* Names the columns of samples, and checks that they are well formed. */
#include "model/data/samples.h"

#include <inttypes.h>

#include "base/options.h"

/* Far above real use, and low enough that the three counts cannot overflow their sum. */
enum { MAX_COLUMNS = 1 << 20 };

const berth_array *bt_column(const berth_samples *samples, size_t column) {
    if (column < samples->input_count) {
        return &samples->inputs[column];
    }
    column -= samples->input_count;
    return column < samples->target_count ? &samples->targets[column]
                                          : &samples->weights[column - samples->target_count];
}

short_text bt_column_name(const berth_samples *samples, size_t column, const char *prefix) {
    static const char *const stems[] = {"x", "y", "sample_weight"};
    const size_t counts[] = {samples->input_count, samples->target_count};
    size_t group = 0;
    while (group < COUNT_OF(counts) && column >= counts[group]) {
        column -= counts[group++];
    }
    short_text name = {""};
    bt_text_append(name.text, sizeof name.text, column == 0 ? "%.150s%s" : "%.150s%s_%zu", prefix,
                   stems[group], column);
    return name;
}

berth_array bt_array_rows(const berth_array *array, int64_t first, int64_t rows) {
    berth_array part = *array;
    if (array->data != NULL) {
        part.data = (const char *)array->data + (size_t)first * row_bytes(array);
    }
    part.shape.dims[0] = rows;
    return part;
}

berth_samples bt_samples_over(const berth_samples *like, const berth_array *arrays) {
    berth_samples samples = *like;
    samples.inputs = arrays;
    samples.targets = arrays + like->input_count;
    samples.weights = samples.targets + like->target_count;
    return samples;
}

berth_samples bt_samples_of(const berth_array *x, const berth_array *y) {
    return (berth_samples){sizeof(berth_samples), 1, x, 1, y, 0, NULL};
}

static berth_status check_array(const berth_array *array, bt_error *error) {
    TRY(bt_type_check(&(tensor_type){array->dtype, array->shape}, error));
    if (array->shape.rank == 0 || array->shape.dims[0] > INT32_MAX) {
        return FAIL_ARGUMENT(error, "it is %s, but needs a first axis of 1 to %d samples",
                             bt_shape_text(&array->shape).text, INT32_MAX);
    }
    if ((uintptr_t)array->data % berth_dtype_size(array->dtype) != 0) {
        return FAIL_ARGUMENT(error, "it is not aligned for %s", berth_dtype_name(array->dtype));
    }
    return BERTH_OK;
}

static bool is_list(const berth_array *arrays, size_t count) {
    return count <= MAX_COLUMNS && (arrays != NULL || count == 0);
}

berth_status bt_samples_read_layout(berth_samples *samples, const berth_samples *given,
                                    bt_error *error) {
    *samples = berth_samples_defaults();
    TRY(bt_options_read(samples, sizeof *samples, given, error));
    if (samples->input_count == 0 || !is_list(samples->inputs, samples->input_count)) {
        return FAIL_ARGUMENT(error, "x is NULL, or there are no inputs");
    }
    if (!is_list(samples->targets, samples->target_count) ||
        !is_list(samples->weights, samples->weight_count)) {
        return FAIL_ARGUMENT(error, "y or the list of sample weights is NULL");
    }
    for (size_t c = 0; c < column_count(samples); c++) {
        const berth_array *array = bt_column(samples, c);
        if (check_array(array, error) != BERTH_OK) {
            bt_error_prefix(error, "%s", bt_column_name(samples, c, "").text);
            return error->status;
        }
        if (array->shape.dims[0] != sample_count(samples)) {
            return FAIL(error, BERTH_ERROR_DATA, "x has %" PRId64 " samples, but %s has %" PRId64,
                        sample_count(samples), bt_column_name(samples, c, "").text,
                        array->shape.dims[0]);
        }
    }
    return BERTH_OK;
}

berth_status bt_samples_read(berth_samples *samples, const berth_samples *given, bt_error *error) {
    TRY(bt_samples_read_layout(samples, given, error));
    for (size_t c = 0; c < column_count(samples); c++) {
        if (bt_column(samples, c)->data == NULL) {
            return FAIL_ARGUMENT(error, "%s: it has no data", bt_column_name(samples, c, "").text);
        }
    }
    return BERTH_OK;
}
