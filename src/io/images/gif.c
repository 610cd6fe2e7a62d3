/* Decodes the first frame of a GIF, with giflib. */
#include <gif_lib.h>
#include <stdlib.h>
#include <string.h>

#include "io/images/image.h"

enum { RGBA = 4 };

static int read_bytes(GifFileType *gif, GifByteType *bytes, int count) {
    return (int)fread(bytes, 1, (size_t)count, gif->UserData);
}

static berth_status fail(const picture *self, int code) {
    const char *cause = GifErrorString(code);
    return code == D_GIF_ERR_NOT_ENOUGH_MEM
               ? FAIL_ALLOCATION(self)
               : FAIL_DAMAGED(self, "%s", cause != NULL ? cause : "it has no picture");
}

/* Passes over the extensions before the frame, of which one may name a transparent colour. */
static bool find_frame(GifFileType *gif, int *transparent) {
    GifRecordType type = UNDEFINED_RECORD_TYPE;
    while (DGifGetRecordType(gif, &type) == GIF_OK && type == EXTENSION_RECORD_TYPE) {
        int code = 0;
        GifByteType *block = NULL;
        GraphicsControlBlock control;
        int result = DGifGetExtension(gif, &code, &block);
        if (result == GIF_OK && block != NULL && code == GRAPHICS_EXT_FUNC_CODE &&
            DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
            *transparent = control.TransparentColor;
        }
        while (result == GIF_OK && block != NULL) {
            result = DGifGetExtensionNext(gif, &block);
        }
        type = UNDEFINED_RECORD_TYPE;
    }
    return type == IMAGE_DESC_RECORD_TYPE && DGifGetImageDesc(gif) == GIF_OK;
}

static void put_row(const picture *self, const GifImageDesc *frame, int row,
                    const GifPixelType *line, uint8_t palette[][RGBA]) {
    size_t first = (size_t)(frame->Top + row) * self->width + (size_t)frame->Left;
    for (size_t x = 0; x < (size_t)frame->Width; x++) {
        memcpy(self->pixels + (first + x) * self->channels, palette[line[x]], self->channels);
    }
}

static berth_status read_rows(const picture *self, GifFileType *gif, uint8_t palette[][RGBA]) {
    static const int firsts[] = {0, 4, 2, 1};
    static const int steps[] = {8, 8, 4, 2};
    const GifImageDesc *frame = &gif->Image;
    GifPixelType *line = malloc((size_t)frame->Width);
    berth_status status = line == NULL ? FAIL_ALLOCATION(self) : BERTH_OK;
    for (size_t pass = 0; pass < (frame->Interlace ? COUNT_OF(steps) : 1); pass++) {
        for (int row = firsts[pass]; status == BERTH_OK && row < frame->Height;
             row += frame->Interlace ? steps[pass] : 1) {
            if (DGifGetLine(gif, line, frame->Width) == GIF_OK) {
                put_row(self, frame, row, line, palette);
            } else {
                status = fail(self, gif->Error);
            }
        }
    }
    free(line);
    return status;
}

static berth_status read_frame(picture *self, GifFileType *gif, bool sizes_only) {
    int transparent = NO_TRANSPARENT_COLOR;
    const GifImageDesc *frame = &gif->Image;
    if (!find_frame(gif, &transparent) || frame->Width <= 0 || frame->Height <= 0) {
        return fail(self, gif->Error);
    }
    const ColorMapObject *colours = frame->ColorMap != NULL ? frame->ColorMap : gif->SColorMap;
    if (colours == NULL) {
        return fail(self, D_GIF_ERR_NO_COLOR_MAP);
    }
    uint8_t palette[UINT8_MAX + 1][RGBA] = {{0}};
    bool is_grey = transparent == NO_TRANSPARENT_COLOR;
    for (int i = 0; i < colours->ColorCount && i <= UINT8_MAX; i++) {
        const GifColorType *own = &colours->Colors[i];
        memcpy(palette[i],
               (uint8_t[]){own->Red, own->Green, own->Blue, i == transparent ? 0 : UINT8_MAX},
               RGBA);
        is_grey &= own->Red == own->Green && own->Green == own->Blue;
    }
    self->width = (size_t)max_of(gif->SWidth, frame->Left + frame->Width);
    self->height = (size_t)max_of(gif->SHeight, frame->Top + frame->Height);
    self->channels = is_grey ? 1 : RGBA;
    if (sizes_only) {
        return BERTH_OK;
    }
    TRY(bt_picture_allocate(self, self->channels));
    memset(self->pixels, 0, self->height * self->width * self->channels);
    return read_rows(self, gif, palette);
}

berth_status bt_gif_decode(picture *self, FILE *file, bool sizes_only) {
    int code = 0;
    GifFileType *gif = DGifOpen(file, read_bytes, &code);
    if (gif == NULL) {
        return fail(self, code);
    }
    berth_status status = read_frame(self, gif, sizes_only);
    DGifCloseFile(gif, &code);
    return status;
}
