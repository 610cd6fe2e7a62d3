/* Decodes PNG files with libpng, to their stored values: gamma and colour profiles are not applied.
 */
#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "io/images/image.h"

static void fail(png_structp png, png_const_charp message) {
    const picture *self = png_get_error_ptr(png);
    (void)FAIL_FILE(self, "the file is truncated or damaged: %s", message);
    png_longjmp(png, 1);
}

/* libpng reports a lack of memory as it does damage, so that is noted here. */
static png_voidp allocate(png_structp png, png_alloc_size_t bytes) {
    void *memory = malloc(bytes);
    *(bool *)png_get_mem_ptr(png) |= memory == NULL;
    return memory;
}

/* These are about chunks that hold no pixels. */
static void ignore_warning(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

static berth_status read_image(picture *self, png_structp png, png_infop info, bool sizes_only) {
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(png, info);
    png_set_expand(png);
    png_set_scale_16(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    self->height = png_get_image_height(png, info);
    self->width = png_get_image_width(png, info);
    self->channels = png_get_channels(png, info);
    if (sizes_only) {
        return BERTH_OK;
    }
    TRY(bt_picture_allocate(self, self->channels));
    for (int pass = 0; pass < passes; pass++) {
        for (size_t row = 0; row < self->height; row++) {
            png_read_row(png, self->pixels + row * self->width * self->channels, NULL);
        }
    }
    return BERTH_OK;
}

static berth_status read_guarded(picture *self, png_structp png, png_infop info, bool sizes_only) {
    if (setjmp(png_jmpbuf(png)) != 0) {
        return BERTH_ERROR_DATA;
    }
    return read_image(self, png, info, sizes_only);
}

/* Some writers keep the prefix that the block has in a JPEG file. */
static berth_status read_exif_chunk(picture *self, FILE *file, size_t length) {
    const size_t prefix = sizeof EXIF_PREFIX;
    uint8_t *block = calloc(prefix + MAX_EXIF_BYTES, 1);
    if (block == NULL) {
        return FAIL_ALLOCATION(self);
    }
    memcpy(block, EXIF_PREFIX, prefix);
    size_t count =
        fread(block + prefix, 1, length < MAX_EXIF_BYTES ? length : MAX_EXIF_BYTES, file);
    size_t skipped = memcmp(block, block + prefix, prefix) == 0 && count > prefix ? prefix : 0;
    berth_status status = bt_picture_read_exif(self, block + skipped, prefix + count - skipped);
    free(block);
    return status;
}

/* The chunk may follow the pixels, which libpng would have to decode in order to reach it. */
static berth_status read_orientation(picture *self, FILE *file) {
    enum { SIGNATURE_BYTES = 8, CHECKSUM_BYTES = 4 };
    struct {
        png_byte length[4];
        char type[4];
    } chunk;
    int64_t place = SIGNATURE_BYTES;
    while (bt_stream_seek(file, place) && fread(&chunk, sizeof chunk, 1, file) == 1 &&
           memcmp(chunk.type, "IEND", sizeof chunk.type) != 0) {
        png_uint_32 length = png_get_uint_32(chunk.length);
        if (memcmp(chunk.type, "eXIf", sizeof chunk.type) == 0) {
            return read_exif_chunk(self, file, length);
        }
        place += (int64_t)sizeof chunk + length + CHECKSUM_BYTES;
    }
    return BERTH_OK;
}

berth_status bt_png_decode(picture *self, FILE *file, bool sizes_only) {
    bool ran_out = false;
    png_structp png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, self, fail, ignore_warning,
                                               &ran_out, allocate, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    berth_status status =
        info == NULL ? FAIL_ALLOCATION(self) : read_guarded(self, png, info, sizes_only);
    png_destroy_read_struct(&png, &info, NULL);
    TRY(ran_out ? FAIL_ALLOCATION(self) : status);
    return read_orientation(self, file);
}
