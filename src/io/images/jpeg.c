/* Decodes JPEG files with libjpeg. */
#include "io/images/image.h"

/* jpeglib.h needs stdio.h before it, and jerror.h needs jpeglib.h. */
#include <jpeglib.h>
#include <setjmp.h>
#include <string.h>

#include <jerror.h>

/* A progressive image has about ten. Each is a pass over all of it, however few bytes it has. */
enum { MAX_SCANS = 100 };

enum { INKS = 4, EXIF_MARKER = JPEG_APP0 + 1 };

typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    picture *result;
    berth_status failure;
    jmp_buf escape;
} decoding;

static void fail(j_common_ptr jpeg) {
    decoding *self = (decoding *)jpeg;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    self->failure = jpeg->err->msg_code == JERR_OUT_OF_MEMORY
                        ? FAIL_ALLOCATION(self->result)
                        : FAIL_FILE(self->result, "the file is truncated or damaged: %s", message);
    longjmp(self->escape, 1);
}

/* After these warnings libjpeg would make up the pixels that it lacks. */
static void judge_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER ||
                      code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC)) {
        fail(jpeg);
    }
}

static void count_scans(j_common_ptr jpeg) {
    decoding *self = (decoding *)jpeg;
    if (self->jpeg.input_scan_number > MAX_SCANS) {
        self->failure =
            FAIL_FILE(self->result, "it has more than the limit of %d scans", MAX_SCANS);
        longjmp(self->escape, 1);
    }
}

/* Adobe's files store each ink inverted. */
static void inks_to_rgb(const picture *self, bool inverted) {
    int flip = inverted ? 0 : UINT8_MAX;
    for (size_t i = 0; i < self->height * self->width; i++) {
        const uint8_t *inks = self->pixels + i * INKS;
        int light = inks[3] ^ flip;
        for (size_t c = 0; c < 3; c++) {
            self->pixels[i * 3 + c] =
                (uint8_t)(((inks[c] ^ flip) * light + UINT8_MAX / 2) / UINT8_MAX);
        }
    }
}

/* XMP has the same marker. */
static berth_status read_orientation(picture *self, jpeg_saved_marker_ptr marker) {
    for (; marker != NULL; marker = marker->next) {
        if (marker->data_length > sizeof EXIF_PREFIX &&
            memcmp(marker->data, EXIF_PREFIX, sizeof EXIF_PREFIX) == 0) {
            return bt_picture_read_exif(self, marker->data, marker->data_length);
        }
    }
    return BERTH_OK;
}

static berth_status read_image(decoding *self, FILE *file, bool sizes_only) {
    struct jpeg_decompress_struct *jpeg = &self->jpeg;
    picture *result = self->result;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &self->progress;
    jpeg_stdio_src(jpeg, file);
    jpeg_save_markers(jpeg, EXIF_MARKER, MAX_EXIF_BYTES);
    jpeg_read_header(jpeg, TRUE);
    TRY(read_orientation(result, jpeg->marker_list));
    size_t stored = (size_t)jpeg->num_components;
    if (stored != 1 && stored != 3 && stored != INKS) {
        return FAIL_FILE(result, "it has %zu channels, and so is not grey, RGB or CMYK", stored);
    }
    result->height = jpeg->image_height;
    result->width = jpeg->image_width;
    result->channels = stored == 1 ? 1 : 3;
    if (sizes_only) {
        return BERTH_OK;
    }
    TRY(bt_picture_allocate(result, stored));
    /* For a progressive image libjpeg keeps two bytes for each sample. */
    TRY(bt_picture_check_memory(
        result, jpeg_has_multiple_scans(jpeg) ? 3 * stored * result->height * result->width : 0));
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = result->pixels + jpeg->output_scanline * result->width * stored;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    if (stored == INKS) {
        inks_to_rgb(result, jpeg->saw_Adobe_marker);
    }
    return BERTH_OK;
}

static berth_status read_guarded(decoding *self, FILE *file, bool sizes_only) {
    if (setjmp(self->escape) != 0) {
        return self->failure;
    }
    return read_image(self, file, sizes_only);
}

berth_status bt_jpeg_decode(picture *self, FILE *file, bool sizes_only) {
    decoding state = {.progress.progress_monitor = count_scans, .result = self};
    state.jpeg.err = jpeg_std_error(&state.errors);
    state.errors.error_exit = fail;
    state.errors.emit_message = judge_message;
    berth_status status = read_guarded(&state, file, sizes_only);
    jpeg_destroy_decompress(&state.jpeg);
    return status;
}
