/* Feeds steps from a data set that stays on the host, or that a callback supplies.
 *
 * The steps gather from a window of a few batches on the device, as they would from a whole data
 * set, and so give the same bits. The host fills one of two buffers while the device works on what
 * came from the other. */
#ifndef BERTH_MODEL_TRAIN_STREAM_H
#define BERTH_MODEL_TRAIN_STREAM_H

#include "model/data/dataset.h"
#include "model/step/step.h"

typedef struct {
    void **columns;
    queue_mark sent;
} stream_buffer;

typedef struct {
    berth_model *model;
    const berth_dataset *data;
    step_spec reader; /* For its mode, its order and its class weights. */
    region memory;
    berth_samples window; /* Its types and shapes. */
    berth_variable **tables;
    berth_variable *cursor;
    upload_meter *meters; /* By column. */
    int32_t *rows;
    berth_array *views; /* Room for a batch's arrays, and for where a callback writes them. */
    void **places;
    stream_buffer buffers[2];
    size_t turn;
} stream;

/* Makes a window for one or more batches of `spec`, and points `spec` at it. Call bt_stream_close()
 * whether or not this succeeds. */
berth_status bt_stream_open(stream *self, berth_model *model, const berth_dataset *data,
                            int64_t batch_size, bool several, step_spec *spec);

/* Takes the host's buffers, once it is known that the steps fit. */
berth_status bt_stream_start(stream *self);

/* Leaves it zeroed. */
void bt_stream_close(stream *self);

/* Where some batches are in the order of the samples. */
typedef struct {
    int32_t epoch;
    int64_t first;
    int64_t batch_size;
    int64_t batches;
} stream_span;

/* Queues the upload of as many batches as the window holds at most, for the next runs to take. */
berth_status bt_stream_load(stream *self, stream_span span);

#endif
