/* Opens an image file, and has it decoded. */
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "io/images/image.h"

image_decoder bt_image_decoder(const uint8_t *start) {
    if (memcmp(start, "\x89PNG", 4) == 0) {
        return bt_png_decode;
    }
    return memcmp(start, "\xFF\xD8\xFF", 3) == 0 ? bt_jpeg_decode : NULL;
}

berth_status bt_picture_allocate(picture *self, size_t pixel_bytes) {
    if (self->height > MAX_IMAGE_PIXELS / self->width) {
        return FAIL_FILE(self, "it has %zux%zu pixels, and the limit is %d in all", self->width,
                         self->height, MAX_IMAGE_PIXELS);
    }
    size_t bytes = self->height * self->width * pixel_bytes;
    TRY(berth_context_check_memory(self->context, self->path, bytes));
    self->pixels = malloc(bytes);
    return self->pixels != NULL ? BERTH_OK : FAIL_ALLOCATION(self);
}

static berth_status read_open(picture *self, FILE *file, bool sizes_only) {
    uint8_t start[4] = {0};
    size_t count = fread(start, 1, sizeof start, file);
    image_decoder decode = bt_image_decoder(start);
    if (decode == NULL) {
        return FAIL_FILE(self, "%s; convert it or move it away",
                         count == 0 ? "the file is empty"
                                    : "its contents are neither a PNG nor a JPEG image");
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
