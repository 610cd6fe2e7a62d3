/* Opens an image file, and has it decoded. */
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "io/images/image.h"

enum { SIGNATURE_BYTES = 18 };

bool bt_begins_like_image(const uint8_t *start) {
    return memcmp(start, "\x89PNG", 4) == 0 || memcmp(start, "\xFF\xD8\xFF", 3) == 0;
}

/* A table may begin with "BM", but has no zeros where a BMP gives the size of its header. */
static image_decoder find_decoder(const uint8_t start[SIGNATURE_BYTES]) {
    if (bt_begins_like_image(start)) {
        return start[0] == 0xFF ? bt_jpeg_decode : bt_png_decode;
    }
    if (memcmp(start, "RIFF", 4) == 0 && memcmp(start + 8, "WEBP", 4) == 0) {
        return bt_webp_decode;
    }
    if (memcmp(start, "GIF87a", 6) == 0 || memcmp(start, "GIF89a", 6) == 0) {
        return bt_gif_decode;
    }
    return memcmp(start, "BM", 2) == 0 && start[14] != 0 && memcmp(start + 15, "\0\0", 3) == 0
               ? bt_bmp_decode
               : NULL;
}

bool bt_file_is_image(const char *path) {
    uint8_t start[SIGNATURE_BYTES] = {0};
    FILE *file = open_stream(path, OPEN_READ);
    if (file == NULL) {
        return false;
    }
    size_t count = fread(start, 1, sizeof start, file);
    fclose(file);
    return count == sizeof start && find_decoder(start) != NULL;
}

berth_status bt_picture_check_memory(const picture *self, uint64_t bytes) {
    if (self->context == NULL) {
        return bytes <= self->allowance ? BERTH_OK : BERTH_ERROR_MEMORY;
    }
    return berth_context_check_memory(self->context, self->path, bytes);
}

berth_status bt_picture_allocate(picture *self, size_t pixel_bytes) {
    if (self->height > MAX_IMAGE_PIXELS / self->width) {
        return FAIL_FILE(self, "it has %zux%zu pixels, and the limit is %d in all", self->width,
                         self->height, MAX_IMAGE_PIXELS);
    }
    size_t bytes = self->height * self->width * pixel_bytes;
    TRY(bt_picture_check_memory(self, bytes));
    self->pixels = malloc(bytes);
    return self->pixels != NULL ? BERTH_OK : FAIL_ALLOCATION(self);
}

static berth_status read_open(picture *self, FILE *file, bool sizes_only) {
    uint8_t start[SIGNATURE_BYTES] = {0};
    size_t count = fread(start, 1, sizeof start, file);
    image_decoder decode = find_decoder(start);
    if (decode == NULL) {
        return FAIL_FILE(self, "%s; convert it or move it away",
                         count == 0 ? "the file is empty"
                                    : "its contents are not a " IMAGE_FORMATS " image");
    }
    return fseek(file, 0, SEEK_SET) != 0 ? FAIL_ERRNO(self, "read")
                                         : decode(self, file, sizes_only);
}

berth_status bt_picture_read(picture *self, bool sizes_only) {
    FILE *file = open_stream(self->path, OPEN_READ);
    if (file == NULL) {
        return FAIL_ERRNO(self, "open");
    }
    berth_status status = read_open(self, file, sizes_only);
    /* To a decoder, a read that fails looks like the end of the file. */
    status = ferror(file) ? FAIL_ERRNO(self, "read") : status;
    fclose(file);
    return status;
}
