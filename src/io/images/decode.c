/* Decodes a list of image files to samples, on all of a context's threads. */
#include <stdatomic.h>
#include <stdlib.h>

#include "io/data/data.h"
#include "io/images/image.h"

typedef struct {
    const text_list *paths;
    const int32_t *samples;
    int64_t count;
    berth_shape shape;
    uint8_t *result;
    uint64_t allowance; /* For one picture on a helper. */
    atomic_int_fast64_t next;
    meter progress;
    bool *is_done;
    atomic_bool is_stopped;
} batch;

static berth_status decode(batch *self, berth_context *context, int64_t place) {
    picture next = {context,
                    self->paths->items[self->samples != NULL ? self->samples[place] : place],
                    .allowance = self->allowance};
    berth_status status = bt_picture_read(&next, false);
    if (status == BERTH_OK) {
        bt_picture_resize(&next, self->shape,
                          self->result + place * berth_shape_count(self->shape));
    }
    free(next.pixels);
    self->is_done[place] = status == BERTH_OK;
    return status;
}

/* Without a context, a failure says nothing. The caller does such a picture again, alone. */
static bool take_next(batch *self) {
    int64_t place = atomic_fetch_add(&self->next, 1);
    if (place >= self->count || atomic_load(&self->is_stopped)) {
        return false;
    }
    if (decode(self, NULL, place) == BERTH_ERROR_DATA) {
        atomic_store(&self->is_stopped, true);
    }
    return true;
}

static void take_all(void *user, int64_t thread) {
    batch *self = user;
    while (take_next(self)) {
        if (thread == 0) {
            bt_io_progress(&self->progress,
                           (double)min_of(atomic_load(&self->next), self->count - 1) /
                               (double)self->count);
        }
    }
}

berth_status bt_decode_images(berth_context *context, const text_list *paths,
                              const int32_t *samples, int64_t count, berth_shape shape,
                              meter progress, uint8_t *result) {
    int64_t threads = max_of(min_of(berth_context_threads(context), count), 1);
    batch self = {paths,
                  samples,
                  count,
                  shape,
                  .allowance = berth_context_free_memory(context) / (uint64_t)threads / 2,
                  .progress = progress,
                  .is_done = calloc((size_t)count + 1, sizeof(bool))};
    self.result = result;
    if (self.is_done == NULL) {
        return FAIL_ALLOCATION(&(named_file){context});
    }
    berth_context_run_threads(context, threads, take_all, &self);
    berth_status status = BERTH_OK;
    for (int64_t place = 0; status == BERTH_OK && place < count; place++) {
        status = self.is_done[place] ? BERTH_OK : decode(&self, context, place);
    }
    bt_io_progress(&self.progress, 1);
    free(self.is_done);
    return status;
}
