/* Wraps the application's arrays, or its callback, as a data set. */
#include "model/training/dataset.h"

#include <stdlib.h>

#include "core/context.h"

static berth_status fill(berth_dataset *self, const char *name, const berth_samples *samples,
                         int64_t first, int64_t rows) {
    size_t count = column_count(samples);
    berth_array *arrays = bt_region_alloc(&self->memory, count, sizeof *arrays);
    berth_variable **tables = bt_region_alloc(&self->memory, count, sizeof(berth_variable *));
    self->name = bt_region_copy(&self->memory, name == NULL ? "" : name);
    if (arrays == NULL || tables == NULL || self->memory.exhausted) {
        return FAIL_MEMORY(&self->context->error);
    }
    self->samples = bt_samples_over(samples, arrays);
    self->tables = self->source.read == NULL ? tables : NULL;
    self->source.first_row += first;
    for (size_t c = 0; c < count; c++) {
        arrays[c] = bt_array_rows(bt_column(samples, c), first, rows);
        if (self->tables == NULL) {
            arrays[c].data = NULL;
            continue;
        }
        TRY(bt_variable_borrow(self->context, bt_column_name(samples, c, self->name).text,
                               &arrays[c], &self->tables[c]));
    }
    return BERTH_OK;
}

static berth_status create(berth_context *context, const char *name, const berth_samples *samples,
                           batch_source source, int64_t first, int64_t rows,
                           berth_dataset **dataset) {
    *dataset = calloc(1, sizeof **dataset);
    if (*dataset == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    (*dataset)->context = bt_context_retain(context);
    (*dataset)->source = source;
    berth_status status = fill(*dataset, name, samples, first, rows);
    if (status != BERTH_OK) {
        berth_dataset_destroy(*dataset);
        *dataset = NULL;
    }
    return status;
}

berth_status berth_dataset_create_from_samples(berth_context *context, const char *name,
                                               const berth_samples *samples,
                                               berth_dataset **dataset) {
    REQUIRE(context, dataset);
    *dataset = NULL;
    berth_samples checked;
    TRY(bt_samples_read(&checked, samples, &context->error));
    return create(context, name, &checked, (batch_source){0}, 0, sample_count(&checked), dataset);
}

berth_status berth_dataset_create_from_callback(berth_context *context, const char *name,
                                                const berth_samples *layout,
                                                berth_batch_callback read, void *user,
                                                berth_dataset **dataset) {
    REQUIRE(context, dataset);
    *dataset = NULL;
    REQUIRE(context, read);
    berth_samples checked;
    TRY(bt_samples_read_layout(&checked, layout, &context->error));
    return create(context, name, &checked, (batch_source){read, user}, 0, sample_count(&checked),
                  dataset);
}

berth_status berth_dataset_create(berth_context *context, const char *name, const berth_array *x,
                                  const berth_array *y, berth_dataset **dataset) {
    berth_samples samples = bt_samples_of(x, y);
    return berth_dataset_create_from_samples(context, name, &samples, dataset);
}

berth_status bt_dataset_slice(const berth_dataset *whole, const char *name, int64_t first,
                              int64_t rows, berth_dataset **part) {
    TRY(create(whole->context, name, &whole->samples, whole->source, first, rows, part));
    (*part)->names = whole->names;
    return BERTH_OK;
}

void bt_dataset_drop_copies(const berth_dataset *self) {
    for (size_t c = 0; self->tables != NULL && c < column_count(&self->samples); c++) {
        bt_variable_drop_copies(self->tables[c]);
    }
}

berth_status berth_dataset_add_release(berth_dataset *dataset, void (*release)(void *user),
                                       void *user) {
    if (release == NULL ||
        (dataset != NULL && LIST_PUSH(dataset->releases, ((dataset_release){release, user})))) {
        return BERTH_OK;
    }
    release(user);
    return dataset == NULL ? BERTH_ERROR_ARGUMENT : FAIL_MEMORY(&dataset->context->error);
}

void berth_dataset_destroy(berth_dataset *dataset) {
    if (dataset == NULL) {
        return;
    }
    for (size_t c = 0; dataset->tables != NULL && c < column_count(&dataset->samples); c++) {
        berth_variable_destroy(dataset->tables[c]);
    }
    for (size_t i = dataset->releases.count; i-- > 0;) {
        dataset->releases.items[i].function(dataset->releases.items[i].user);
    }
    free(dataset->releases.items);
    bt_region_free(&dataset->names_memory);
    bt_region_free(&dataset->memory);
    bt_context_release(dataset->context);
    free(dataset);
}
