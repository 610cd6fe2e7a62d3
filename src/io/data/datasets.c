/* berth_dataset_load(): data sets that own the arrays of a data set on disk. */
#include <stdlib.h>

#include "io/data/data.h"

typedef struct {
    berth_array *x;
    berth_array *y;
} owned_arrays;

static void release_arrays(void *user) {
    owned_arrays *arrays = user;
    berth_array_destroy(arrays->x);
    berth_array_destroy(arrays->y);
    free(arrays);
}

/* Moves two arrays into a new data set. */
static berth_status take_arrays(const data_load *self, const char *name,
                                const berth_data_names *names, berth_array **x, berth_array **y,
                                berth_dataset **dataset) {
    TRY(berth_dataset_create(self->context, name, *x, *y, dataset));
    owned_arrays *arrays = malloc(sizeof *arrays);
    if (arrays == NULL) {
        return FAIL_ALLOCATION(self);
    }
    *arrays = (owned_arrays){*x, *y};
    *x = NULL;
    *y = NULL;
    TRY(berth_dataset_add_release(*dataset, release_arrays, arrays));
    bool has_names = names->input_count + names->target_count + names->class_count > 0;
    return has_names ? berth_dataset_set_data_names(*dataset, names) : BERTH_OK;
}

static berth_status take_parts(const data_load *self, berth_data_files *files,
                               berth_dataset **training, berth_dataset **test) {
    if (files->x == NULL || files->y == NULL) {
        return FAIL_FILE(self, "a data set needs both samples and targets from it; for a table, "
                               "name the targets in the options");
    }
    if (test != NULL && (files->test_x == NULL || files->test_y == NULL)) {
        return FAIL_FILE(self, "it has no test part; hold some back with validation_split instead");
    }
    TRY(take_arrays(self, NULL, files->names, &files->x, &files->y, training));
    return test == NULL
               ? BERTH_OK
               : take_arrays(self, "test_", files->names, &files->test_x, &files->test_y, test);
}

static void discard(berth_dataset **dataset) {
    if (dataset != NULL) {
        berth_dataset_destroy(*dataset);
        *dataset = NULL;
    }
}

berth_status berth_dataset_load(berth_context *context, const char *path,
                                const berth_data_options *options, berth_dataset **training,
                                berth_dataset **test) {
    HOLD(context);
    if (training != NULL) {
        *training = NULL;
    }
    if (test != NULL) {
        *test = NULL;
    }
    if (path == NULL || training == NULL) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "berth_dataset_load: an argument is NULL");
    }
    berth_data_files *files = NULL;
    TRY(berth_data_files_load(context, path, options, &files));
    berth_status status = take_parts(&(data_load){context, path}, files, training, test);
    if (status != BERTH_OK) {
        discard(training);
        discard(test);
    }
    berth_data_files_destroy(files);
    return status;
}
