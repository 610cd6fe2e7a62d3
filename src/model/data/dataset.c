/* Wraps the application's arrays, or its callback, as a data set. */
#include "model/data/dataset.h"

#include <stdlib.h>
#include <string.h>

#include "core/device/context.h"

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
    HOLD(context);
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
    HOLD(context);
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
    HOLD(context);
    berth_samples samples = bt_samples_of(x, y);
    return berth_dataset_create_from_samples(context, name, &samples, dataset);
}

berth_status bt_dataset_slice(const berth_dataset *whole, const char *name, int64_t first,
                              int64_t rows, berth_dataset **part) {
    TRY(create(whole->context, name, &whole->samples, whole->source, first, rows, part));
    (*part)->names = whole->names;
    return BERTH_OK;
}

berth_status bt_dataset_read(const berth_dataset *self, berth_batch_request request,
                             void *const *places) {
    const berth_samples *samples = &self->samples;
    if (self->source.read != NULL) {
        request.inputs = places;
        request.targets = request.inputs + samples->input_count;
        request.weights = request.targets + samples->target_count;
        self->context->error.status = BERTH_OK;
        return bt_context_outcome(self->context, self->source.read(self->source.user, &request),
                                  "a callback");
    }
    for (size_t c = 0; c < column_count(samples); c++) {
        const berth_array *table = bt_column(samples, c);
        size_t bytes = row_bytes(table);
        for (size_t i = 0; i < (size_t)request.count; i++) {
            memcpy((char *)places[c] + i * bytes,
                   (const char *)table->data + (size_t)request.samples[i] * bytes, bytes);
        }
    }
    return BERTH_OK;
}

typedef struct {
    const berth_dataset *whole;
    int32_t *rows;
    int32_t *asked; /* Room for the whole's numbers of one request's samples. */
} row_selection;

/* The places of a request are one list, which begins with the inputs'. */
static berth_status read_selected(void *user, const berth_batch_request *request) {
    const row_selection *self = user;
    for (int64_t i = 0; i < request->count; i++) {
        self->asked[i] = self->rows[request->samples[i]];
    }
    berth_batch_request passed = *request;
    passed.samples = self->asked;
    return bt_dataset_read(self->whole, passed, request->inputs);
}

berth_status bt_dataset_select(const berth_dataset *whole, const char *name, const int32_t *rows,
                               int64_t count, berth_dataset **part) {
    TRY(create(whole->context, name, &whole->samples, (batch_source){read_selected}, 0, count,
               part));
    (*part)->names = whole->names;
    row_selection *selection = bt_region_alloc(&(*part)->memory, 1, sizeof *selection);
    int32_t *lists = bt_region_alloc(&(*part)->memory, (size_t)count, 2 * sizeof *lists);
    if (selection == NULL || lists == NULL) {
        return FAIL_MEMORY(&whole->context->error);
    }
    memcpy(lists, rows, (size_t)count * sizeof *rows);
    *selection = (row_selection){whole, lists, lists + count};
    (*part)->source.user = selection;
    return BERTH_OK;
}

void bt_dataset_drop_copies(const berth_dataset *self) {
    for (size_t c = 0; self->tables != NULL && c < column_count(&self->samples); c++) {
        bt_variable_drop_copies(self->tables[c]);
    }
}

int64_t berth_dataset_size(const berth_dataset *dataset) {
    HOLD(CONTEXT_OF(dataset));
    return dataset == NULL ? 0 : sample_count(&dataset->samples);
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
    HOLD(CONTEXT_OF(dataset));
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
