/* Loads the files that the flags name, and makes data sets of them. */
#include "cli/data.h"

#include <inttypes.h>

static outcome check_flags(const data_source *self) {
    if (self->folder != NULL && (self->x != NULL || self->y != NULL)) {
        return BAD_INPUT("give either --data, or --x and --y, but not both");
    }
    if (self->folder == NULL && (self->x == NULL || self->y == NULL)) {
        return BAD_INPUT("name the data: --data FOLDER, or both --x FILE and --y FILE");
    }
    if ((self->val_x == NULL) != (self->val_y == NULL)) {
        return BAD_INPUT("--val-x and --val-y go together");
    }
    if (self->validation_split <= 0 || self->validation_split >= 1) {
        return BAD_INPUT("--validation-split must be between 0 and 1, not %g",
                         self->validation_split);
    }
    return EXIT_DONE;
}

static outcome load_file(berth_context *context, const char *path, berth_array **array) {
    return path == NULL ? EXIT_DONE : check(context, berth_array_load(context, path, array));
}

/* Leaves the first `kept` samples in `array`, and returns the rest. Nothing is copied. */
static berth_array cut_tail(berth_array *array, int64_t kept) {
    berth_array tail = *array;
    int64_t sample_elements = berth_shape_count(array->shape) / array->shape.dims[0];
    tail.data = (const char *)array->data +
                (size_t)(kept * sample_elements) * berth_dtype_size(array->dtype);
    tail.shape.dims[0] -= kept;
    array->shape.dims[0] = kept;
    return tail;
}

static outcome split_off_validation(data_source *self, berth_context *context, berth_array x,
                                    berth_array y) {
    int64_t rows = x.shape.dims[0];
    int64_t kept = (int64_t)floor((double)rows * (1 - self->validation_split));
    if (kept < 1 || kept == rows) {
        return BAD_INPUT("--validation-split %g of %" PRId64 " samples leaves one part empty",
                         self->validation_split, rows);
    }
    berth_array val_x = cut_tail(&x, kept);
    berth_array val_y = cut_tail(&y, kept);
    berth_dataset_destroy(self->training);
    STEP(check(context, berth_dataset_create(context, NULL, &x, &y, &self->training)));
    return check(context, berth_dataset_create(context, "val_", &val_x, &val_y, &self->validation));
}

outcome open_data(data_source *self, berth_context *context, berth_model *model) {
    STEP(check_flags(self));
    if (!isnan(self->scale)) {
        STEP(check(context, berth_model_set_input_scale(model, self->scale)));
    }
    if (self->folder != NULL) {
        STEP(check(context, berth_data_files_load(context, self->folder, &self->from_folder)));
    }
    STEP(load_file(context, self->x, &self->from_files.x));
    STEP(load_file(context, self->y, &self->from_files.y));
    STEP(load_file(context, self->val_x, &self->from_files.test_x));
    STEP(load_file(context, self->val_y, &self->from_files.test_y));

    const berth_data_files *train = self->folder != NULL ? self->from_folder : &self->from_files;
    const berth_data_files *test = self->val_x != NULL ? &self->from_files : train;
    STEP(check(context, berth_dataset_create(context, NULL, train->x, train->y, &self->training)));
    if (test->test_x == NULL) {
        return isnan(self->validation_split)
                   ? EXIT_DONE
                   : split_off_validation(self, context, *train->x, *train->y);
    }
    if (!isnan(self->validation_split)) {
        return BAD_INPUT(
            "--validation-split cannot be used with data that has its own validation set");
    }
    return check(context, berth_dataset_create(context, "val_", test->test_x, test->test_y,
                                               &self->validation));
}

void close_data(data_source *self) {
    berth_dataset_destroy(self->training);
    berth_dataset_destroy(self->validation);
    berth_data_files_destroy(self->from_folder);
    berth_array_destroy(self->from_files.x);
    berth_array_destroy(self->from_files.y);
    berth_array_destroy(self->from_files.test_x);
    berth_array_destroy(self->from_files.test_y);
}
