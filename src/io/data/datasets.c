/* berth_dataset_load(): data sets that own the arrays of a data set on disk. */
#include <stdlib.h>

#include "io/data/data.h"

/* Both data sets use the files, which go with the last. */
typedef struct {
    berth_context *context;
    berth_data_files *files;
    int references;
} shared_files;

static void release(void *user) {
    shared_files *self = user;
    if (--self->references == 0) {
        berth_data_files_destroy(self->files);
        free(self);
    }
}

static berth_status read_batch(const shared_files *self, bool of_test,
                               const berth_batch_request *request) {
    const int32_t *classes = (of_test ? self->files->test_y : self->files->y)->data;
    for (int64_t i = 0; i < request->count; i++) {
        ((int32_t *)request->targets[0])[i] = classes[request->samples[i]];
    }
    return berth_data_files_read(self->context, self->files, of_test, request->samples,
                                 request->count, request->inputs[0]);
}

static berth_status read_training(void *user, const berth_batch_request *request) {
    return read_batch(user, false, request);
}

static berth_status read_test(void *user, const berth_batch_request *request) {
    return read_batch(user, true, request);
}

static berth_status take_part(shared_files *self, bool of_test, berth_dataset **dataset) {
    const berth_data_files *files = self->files;
    const char *name = of_test ? "test_" : NULL;
    const berth_samples samples = {sizeof samples, 1, of_test ? files->test_x : files->x, 1,
                                   of_test ? files->test_y : files->y};
    TRY(samples.inputs->data != NULL
            ? berth_dataset_create_from_samples(self->context, name, &samples, dataset)
            : berth_dataset_create_from_callback(self->context, name, &samples,
                                                 of_test ? read_test : read_training, self,
                                                 dataset));
    self->references++;
    TRY(berth_dataset_add_release(*dataset, release, self));
    const berth_data_names *names = files->names;
    bool has_names =
        names->input_count + names->target_count + names->class_count + names->encoding_count > 0;
    return has_names ? berth_dataset_set_data_names(*dataset, names) : BERTH_OK;
}

static berth_status take_parts(shared_files *self, const char *path,
                               const berth_data_options *given, berth_dataset **training,
                               berth_dataset **test) {
    enum { COMFORTABLE_COPIES = 4 };
    const named_file place = {self->context, path};
    berth_data_options options = berth_data_defaults();
    TRY(bt_io_read_options(self->context, &options, sizeof options, given));
    options.size = sizeof options;
    if (options.most_image_bytes == 0) {
        options.most_image_bytes =
            berth_context_free_memory(self->context) / COMFORTABLE_COPIES + 1;
    }
    TRY(berth_data_files_load(self->context, path, &options, &self->files));
    if (self->files->x == NULL || self->files->y == NULL) {
        return FAIL_FILE(&place, "a data set needs both samples and targets from it; for a table, "
                                 "name the targets in the options");
    }
    if (test != NULL && (self->files->test_x == NULL || self->files->test_y == NULL)) {
        return FAIL_FILE(&place,
                         "it has no test part; hold some back with validation_split instead");
    }
    TRY(take_part(self, false, training));
    return test == NULL ? BERTH_OK : take_part(self, true, test);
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
    shared_files *files = malloc(sizeof *files);
    if (files == NULL) {
        return FAIL_ALLOCATION(&(named_file){context});
    }
    *files = (shared_files){context, .references = 1};
    berth_status status = take_parts(files, path, options, training, test);
    if (status != BERTH_OK) {
        discard(training);
        discard(test);
    }
    release(files);
    return status;
}
