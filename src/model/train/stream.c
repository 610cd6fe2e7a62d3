/* Gathers batches on the host, and sends them to the window. */
#include "model/train/stream.h"

#include <string.h>

#include "base/numbers.h"
#include "base/random.h"
#include "model/layers/graph_parts.h"
#include "model/trainer/trainer.h"

/* Enough that a copy's launch does not count, and a quarter of Vulkan's staging ring. */
enum { WINDOW_BYTES = 2 << 20 };

static size_t sample_bytes(const berth_samples *samples) {
    size_t bytes = 0;
    for (size_t c = 0; c < column_count(samples); c++) {
        bytes += row_bytes(bt_column(samples, c));
    }
    return bytes;
}

static int64_t window_rows(const berth_samples *samples, int64_t batch_size, bool several) {
    int64_t most = WINDOW_BYTES / (int64_t)max_of((int64_t)sample_bytes(samples), 1) / batch_size;
    return batch_size * (several ? clamp_to(most, 1, sample_count(samples) / batch_size) : 1);
}

berth_status bt_stream_open(stream *self, berth_model *model, const berth_dataset *data,
                            int64_t batch_size, bool several, step_spec *spec) {
    berth_context *context = model->context;
    size_t count = column_count(&data->samples);
    *self = (stream){model, data, *spec};
    berth_array *arrays = bt_region_alloc(&self->memory, 2 * count, sizeof *arrays);
    self->meters = bt_region_alloc(&self->memory, count, sizeof *self->meters);
    self->places = bt_region_alloc(&self->memory, count, sizeof(void *));
    self->tables = bt_region_alloc(&self->memory, count, sizeof(berth_variable *));
    if (arrays == NULL || self->meters == NULL || self->places == NULL || self->tables == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    self->views = arrays + count;
    self->window = bt_samples_over(&data->samples, arrays);
    for (size_t c = 0; c < count; c++) {
        arrays[c] = *bt_column(&data->samples, c);
        arrays[c].data = NULL;
        arrays[c].shape.dims[0] = window_rows(&data->samples, batch_size, several);
        TRY(bt_variable_create(context, bt_column_name(&data->samples, c, data->name).text,
                               (tensor_type){arrays[c].dtype, arrays[c].shape}, &self->tables[c]));
        self->tables[c]->streamed = true;
    }
    TRY(bt_counter_create(context, "input/cursor", &self->cursor));
    spec->samples = &self->window;
    spec->tables = self->tables;
    spec->cursor = self->cursor;
    spec->shuffle = false;
    return BERTH_OK;
}

berth_status bt_stream_start(stream *self) {
    size_t count = column_count(&self->window);
    size_t rows = (size_t)sample_count(&self->window);
    TRY(berth_context_check_memory(self->model->context, "streaming the data",
                                   COUNT_OF(self->buffers) * rows * sample_bytes(&self->window)));
    self->rows = bt_region_alloc(&self->memory, rows, sizeof *self->rows);
    bool made = self->rows != NULL;
    for (size_t b = 0; made && b < COUNT_OF(self->buffers); b++) {
        void **columns = self->buffers[b].columns =
            bt_region_alloc(&self->memory, count, sizeof(void *));
        made = columns != NULL;
        for (size_t c = 0; made && c < count; c++) {
            columns[c] =
                bt_region_alloc(&self->memory, rows, row_bytes(bt_column(&self->window, c)));
            made = columns[c] != NULL;
        }
    }
    return made ? BERTH_OK : FAIL_MEMORY(&self->model->context->error);
}

void bt_stream_close(stream *self) {
    for (size_t b = 0; b < COUNT_OF(self->buffers); b++) {
        if (self->buffers[b].sent.device != NULL) {
            bt_device_settle(self->buffers[b].sent.device);
        }
    }
    for (size_t c = 0; self->tables != NULL && c < column_count(&self->window); c++) {
        berth_variable_destroy(self->tables[c]);
    }
    berth_variable_destroy(self->cursor);
    bt_region_free(&self->memory);
    *self = (stream){0};
}

static void choose_rows(const stream *self, stream_span span) {
    uint32_t count = (uint32_t)(span.batch_size * span.batches);
    uint32_t *rows = (uint32_t *)self->rows;
    for (uint32_t i = 0; i < count; i++) {
        rows[i] = (uint32_t)span.first + i;
    }
    if (self->reader.shuffle) {
        bt_random_shuffle_all(bt_shuffle_seed(self->model), (uint32_t)span.epoch,
                              (uint32_t)sample_count(&self->data->samples), rows, count);
    }
    for (uint32_t i = 0; self->data->source.read != NULL && i < count; i++) {
        rows[i] += (uint32_t)self->data->source.first_row;
    }
}

/* A callback's samples can be checked only as they come. */
static berth_status check_batch(const stream *self, const int32_t *rows) {
    berth_samples batch = bt_samples_over(&self->window, self->views);
    berth_status status = bt_check_batch(self->model, &batch, self->data->name, rows,
                                         self->reader.class_weights, self->reader.class_count);
    if (status != BERTH_OK) {
        bt_error_prefix(&self->model->context->error, "in a batch from the callback");
    }
    return status;
}

static berth_status ask_for_batch(const stream *self, void *const *columns, stream_span span,
                                  int64_t batch) {
    const berth_samples *window = &self->window;
    size_t first = (size_t)(batch * span.batch_size);
    for (size_t c = 0; c < column_count(window); c++) {
        self->views[c] = *bt_column(window, c);
        self->places[c] = (char *)columns[c] + first * row_bytes(&self->views[c]);
        self->views[c].data = self->places[c];
        self->views[c].shape.dims[0] = span.batch_size;
    }
    bool training = self->reader.mode == STEP_TRAIN;
    berth_batch_request request = {span.batch_size, self->rows + first,
                                   .epoch = training ? span.epoch : 0, .training = training};
    TRY(bt_dataset_read(self->data, request, self->places));
    return check_batch(self, self->rows + first);
}

berth_status bt_stream_load(stream *self, stream_span span) {
    stream_buffer *buffer = &self->buffers[self->turn++ % COUNT_OF(self->buffers)];
    size_t count = (size_t)(span.batch_size * span.batches);
    TRY(bt_mark_wait(&buffer->sent));
    choose_rows(self, span);
    if (self->data->source.read == NULL) {
        TRY(bt_dataset_read(self->data, (berth_batch_request){(int64_t)count, self->rows},
                            buffer->columns));
    }
    for (int64_t b = 0; self->data->source.read != NULL && b < span.batches; b++) {
        TRY(ask_for_batch(self, buffer->columns, span, b));
    }
    for (size_t c = 0; c < column_count(&self->window); c++) {
        TRY(bt_variable_send(self->tables[c], buffer->columns[c],
                             (int64_t)(count * row_bytes(bt_column(&self->window, c))),
                             &self->meters[c], &buffer->sent));
    }
    bt_variable_clear(self->cursor);
    return BERTH_OK;
}
