/* Resizes as Keras's image_dataset_from_directory() does: between the four nearest pixels, with
 * their centres aligned, no smoothing and no cropping. The results are rounded to bytes. */
#include <math.h>

#include "io/images/image.h"

/* Where a new pixel falls between two old ones. */
typedef struct {
    size_t before;
    size_t after;
    float share; /* Of the one after. */
} between;

static between locate(size_t index, size_t count, size_t old_count) {
    double place = fmax(((double)index + 0.5) * (double)old_count / (double)count - 0.5, 0);
    size_t before = (size_t)place;
    return (between){before, before + 1 < old_count ? before + 1 : before,
                     (float)(place - (double)before)};
}

/* Alpha is dropped unless it is wanted, as in TensorFlow. The weights are those of ITU-R BT.601. */
static float channel_of(const picture *self, size_t row, size_t column, size_t channel,
                        size_t channels) {
    const uint8_t *pixel = self->pixels + (row * self->width + column) * self->channels;
    if (channel == 3) {
        return self->channels % 2 == 0 ? (float)pixel[self->channels - 1] : UINT8_MAX;
    }
    if (self->channels < 3) {
        return pixel[0];
    }
    return channels > 1
               ? (float)pixel[channel]
               : 0.299F * (float)pixel[0] + 0.587F * (float)pixel[1] + 0.114F * (float)pixel[2];
}

static float mix(float before, float after, float share) {
    return before + (after - before) * share;
}

void bt_picture_resize(const picture *self, berth_shape shape, uint8_t *result) {
    size_t channels = (size_t)shape.dims[2];
    for (size_t y = 0; y < (size_t)shape.dims[0]; y++) {
        between rows = locate(y, (size_t)shape.dims[0], self->height);
        for (size_t x = 0; x < (size_t)shape.dims[1]; x++) {
            between columns = locate(x, (size_t)shape.dims[1], self->width);
            for (size_t c = 0; c < channels; c++) {
                float upper =
                    mix(channel_of(self, rows.before, columns.before, c, channels),
                        channel_of(self, rows.before, columns.after, c, channels), columns.share);
                float lower =
                    mix(channel_of(self, rows.after, columns.before, c, channels),
                        channel_of(self, rows.after, columns.after, c, channels), columns.share);
                *result++ = (uint8_t)lrintf(mix(upper, lower, rows.share));
            }
        }
    }
}
