/* Data sets: the application's arrays, each behind a read-only variable; or its callback. */
#ifndef BERTH_MODEL_DATA_DATASET_H
#define BERTH_MODEL_DATA_DATASET_H

#include "core/device/variable.h"
#include "model/data/samples.h"

typedef struct {
    berth_batch_callback read;
    void *user;
    int64_t first_row; /* The callback's number for the data set's first sample. */
} batch_source;

typedef struct {
    void (*function)(void *user);
    void *user;
} dataset_release;

struct berth_dataset {
    berth_context *context;
    region memory;
    const char *name;
    berth_samples samples;
    berth_variable **tables; /* By column. With a callback it is NULL, as is each array's data. */
    batch_source source;
    const berth_data_names *names; /* May be NULL. A slice borrows the whole's. */
    region names_memory;
    LIST(dataset_release) releases;
    uint64_t fingerprint; /* 0 until a fit has needed it. */
};

/* A data set of `rows` of another's rows, from `first` on, over the same memory. */
berth_status bt_dataset_slice(const berth_dataset *whole, const char *name, int64_t first,
                              int64_t rows, berth_dataset **part);

/* A data set of the `count` rows of another's that `rows` lists, which are read as they are needed.
 */
berth_status bt_dataset_select(const berth_dataset *whole, const char *name, const int32_t *rows,
                               int64_t count, berth_dataset **part);

/* Gathers the samples of `request`, or has the callback supply them, into a place for each column.
 * With a callback, their numbers are the callback's own. */
berth_status bt_dataset_read(const berth_dataset *self, berth_batch_request request,
                             void *const *places);

/* Refuses a data set whose names are not the model's. With `adopts`, a model that has none takes
 * them. */
berth_status bt_match_names(berth_model *model, const berth_dataset *data, bool adopts);

/* Frees its copies on devices that no program is using. */
void bt_dataset_drop_copies(const berth_dataset *self);

/* fingerprint.c: what a bookmark knows the data by. It is never 0. */
uint64_t bt_fit_fingerprint(const berth_model *model, berth_dataset *data,
                            const berth_fit_options *options);

#endif
