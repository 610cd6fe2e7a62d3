/* Decodes WebP, or the first frame of an animated one, with libwebp. */
#include <stdlib.h>
#include <string.h>
#include <webp/demux.h>

#include "io/images/image.h"

enum { RGBA = 4 };

static berth_status read_whole(const picture *self, FILE *file, uint8_t **bytes, size_t *count) {
    long length = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    if (length <= 0 || fseek(file, 0, SEEK_SET) != 0) {
        return FAIL_ERRNO(self, "read");
    }
    TRY(bt_picture_check_memory(self, (uint64_t)length));
    *bytes = malloc((size_t)length);
    *count = *bytes == NULL ? 0 : fread(*bytes, 1, (size_t)length, file);
    return *bytes != NULL ? BERTH_OK : FAIL_ALLOCATION(self);
}

/* Some writers put before the block what a JPEG has, and some do not. */
static berth_status read_exif(picture *self, const WebPData *chunk) {
    size_t prefix = sizeof EXIF_PREFIX;
    size_t skipped =
        chunk->size >= prefix && memcmp(chunk->bytes, EXIF_PREFIX, prefix) == 0 ? prefix : 0;
    size_t count =
        (size_t)min_of((int64_t)(chunk->size - skipped), MAX_EXIF_BYTES - (int64_t)prefix);
    uint8_t *block = malloc(prefix + count);
    if (block == NULL) {
        return FAIL_ALLOCATION(self);
    }
    memcpy(block, EXIF_PREFIX, prefix);
    memcpy(block + prefix, chunk->bytes + skipped, count);
    berth_status status = bt_picture_read_exif(self, block, prefix + count);
    free(block);
    return status;
}

static berth_status read_pixels(picture *self, const WebPIterator *frame) {
    TRY(bt_picture_allocate(self, RGBA));
    size_t stride = self->width * RGBA;
    size_t first = (size_t)frame->y_offset * stride + (size_t)frame->x_offset * RGBA;
    memset(self->pixels, 0, self->height * stride);
    return WebPDecodeRGBAInto(frame->fragment.bytes, frame->fragment.size, self->pixels + first,
                              self->height * stride - first, (int)stride) != NULL
               ? BERTH_OK
               : FAIL_DAMAGED(self, "its pixels cannot be decoded");
}

static berth_status read_parts(picture *self, const WebPDemuxer *parts, bool sizes_only) {
    WebPIterator frame;
    WebPChunkIterator exif;
    if (parts == NULL || !WebPDemuxGetFrame(parts, 1, &frame)) {
        return FAIL_DAMAGED(self, "it is not a whole WebP image");
    }
    self->width = WebPDemuxGetI(parts, WEBP_FF_CANVAS_WIDTH);
    self->height = WebPDemuxGetI(parts, WEBP_FF_CANVAS_HEIGHT);
    self->channels = RGBA;
    TRY(WebPDemuxGetChunk(parts, "EXIF", 1, &exif) ? read_exif(self, &exif.chunk) : BERTH_OK);
    return sizes_only ? BERTH_OK : read_pixels(self, &frame);
}

berth_status bt_webp_decode(picture *self, FILE *file, bool sizes_only) {
    uint8_t *bytes = NULL;
    size_t count = 0;
    berth_status status = read_whole(self, file, &bytes, &count);
    if (status == BERTH_OK) {
        WebPDemuxer *parts = WebPDemux(&(WebPData){bytes, count});
        status = read_parts(self, parts, sizes_only);
        WebPDemuxDelete(parts);
    }
    free(bytes);
    return status;
}
