/* Decoding one image, and bringing it to a model's size. */
#ifndef BERTH_IO_IMAGES_IMAGE_H
#define BERTH_IO_IMAGES_IMAGE_H

#include <stdio.h>

#include "io/report.h"

/* Above the largest cameras' 200 million. */
enum { MAX_IMAGE_PIXELS = 1 << 28 };

/* What stands the stored pixels upright, in this order. All false leaves them as they are. */
typedef struct {
    bool mirrored;   /* Left and right change places, */
    bool flipped;    /* then top and bottom, */
    bool transposed; /* and then rows and columns. */
} orientation;

typedef struct {
    berth_context *context;
    const char *path;
    size_t height; /* This and `width` are as stored. */
    size_t width;
    orientation orientation;
    size_t channels;    /* Bytes of a pixel: grey, grey and alpha, RGB, or RGB and alpha. */
    uint8_t *pixels;    /* For free(), even after a failure. */
    uint64_t allowance; /* The bytes that it may take, if it has no context to ask. */
} picture;

static inline size_t upright_height(const picture *self) {
    return self->orientation.transposed ? self->width : self->height;
}

static inline size_t upright_width(const picture *self) {
    return self->orientation.transposed ? self->height : self->width;
}

/* Reads a file from its start. If `sizes_only`, it stops before the pixels. */
typedef berth_status (*image_decoder)(picture *self, FILE *file, bool sizes_only);

berth_status bt_png_decode(picture *self, FILE *file, bool sizes_only);
berth_status bt_jpeg_decode(picture *self, FILE *file, bool sizes_only);
berth_status bt_bmp_decode(picture *self, FILE *file, bool sizes_only);
berth_status bt_gif_decode(picture *self, FILE *file, bool sizes_only);
berth_status bt_webp_decode(picture *self, FILE *file, bool sizes_only);

#define IMAGE_FORMATS "PNG, JPEG, WebP, GIF or BMP"

/* Whether these four bytes are those of a PNG or a JPEG, which no text begins with. */
bool bt_begins_like_image(const uint8_t *start);

/* Whether a file can be opened, and begins as one of the formats does. */
bool bt_file_is_image(const char *path);

berth_status bt_picture_check_memory(const picture *self, uint64_t bytes);

/* For decoders: takes memory for pixels of `pixel_bytes`, once the sizes are set. */
berth_status bt_picture_allocate(picture *self, size_t pixel_bytes);

/* An Exif block begins with this, and libexif reads no more of one than a JPEG marker can hold. */
#define EXIF_PREFIX "Exif\0"
enum { MAX_EXIF_BYTES = 0xFFFF };

/* For decoders: sets the orientation from such a block. A damaged one leaves the picture as it is
 * stored, as it does in a viewer. */
berth_status bt_picture_read_exif(picture *self, const uint8_t *block, size_t bytes);

/* Reads the file at the picture's path. */
berth_status bt_picture_read(picture *self, bool sizes_only);

/* Writes it upright with that height, width and channels, as Keras's bilinear resizing would. */
void bt_picture_resize(const picture *self, berth_shape shape, uint8_t *result);

#endif
