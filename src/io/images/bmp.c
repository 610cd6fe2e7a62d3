/* Decodes BMP: palettes, run lengths, and pixels of 16 to 32 bits with or without masks. */
#include <stdlib.h>
#include <string.h>

#include "io/images/image.h"

enum { FILE_HEADER = 14, CORE_HEADER = 12, INFO_HEADER = 40, LONGEST_HEADER = 124, RGBA = 4 };
enum { PLAIN = 0, RUNS_OF_8 = 1, RUNS_OF_4 = 2, MASKED = 3 };

typedef struct {
    picture *result;
    FILE *file;
    uint32_t bits;
    uint32_t method;
    uint32_t masks[RGBA];
    uint8_t palette[256][RGBA];
} bitmap;

static uint32_t little(const uint8_t *bytes, size_t count) {
    uint32_t value = 0;
    while (count-- > 0) {
        value = value << 8 | bytes[count];
    }
    return value;
}

static berth_status read_bytes(const bitmap *self, void *bytes, size_t count) {
    return fread(bytes, 1, count, self->file) == count
               ? BERTH_OK
               : FAIL_DAMAGED(self->result, "it ends too soon");
}

static berth_status read_palette(bitmap *self, size_t entry_bytes, uint32_t used) {
    uint32_t most = self->bits <= 8 ? 1U << self->bits : 0;
    bool is_grey = most > 0;
    for (uint32_t i = 0; i < most && (used == 0 || i < used); i++) {
        uint8_t entry[RGBA];
        TRY(read_bytes(self, entry, entry_bytes));
        memcpy(self->palette[i], (uint8_t[]){entry[2], entry[1], entry[0], UINT8_MAX}, RGBA);
        is_grey &= entry[0] == entry[1] && entry[1] == entry[2];
    }
    self->result->channels = is_grey ? 1 : (self->masks[3] != 0 ? 4 : 3);
    return BERTH_OK;
}

static berth_status read_header(bitmap *self, uint32_t *start) {
    picture *result = self->result;
    uint8_t bytes[FILE_HEADER + LONGEST_HEADER] = {0};
    uint8_t *info = bytes + FILE_HEADER;
    TRY(read_bytes(self, bytes, FILE_HEADER + 4));
    uint32_t size = little(info, 4);
    if (size != CORE_HEADER && (size < INFO_HEADER || size > LONGEST_HEADER)) {
        return FAIL_DAMAGED(result, "its header is not one that BMP has");
    }
    TRY(read_bytes(self, info + 4, size - 4));
    size_t field = size == CORE_HEADER ? 2 : 4;
    int64_t width = (int32_t)little(info + 4, field);
    int64_t height = (int32_t)little(info + 4 + field, field);
    self->bits = little(info + 6 + 2 * field, 2);
    self->method = little(info + 16, 4);
    TRY(self->method == MASKED && size == INFO_HEADER ? read_bytes(self, info + INFO_HEADER, 12)
                                                      : BERTH_OK);
    for (size_t c = 0; c < RGBA; c++) {
        uint32_t usual = c == 3 ? 0 : (self->bits == 16 ? 0x7C00U >> 5 * c : 0xFF0000U >> 8 * c);
        self->masks[c] = self->method == MASKED ? little(info + INFO_HEADER + 4 * c, 4) : usual;
    }
    bool has_palette = self->bits == 1 || self->bits == 4 || self->bits == 8;
    bool is_direct = self->bits == 16 || self->bits == 24 || self->bits == 32;
    const bool suits[] = {has_palette || is_direct, self->bits == 8, self->bits == 4, is_direct};
    if (width <= 0 || height == 0 || self->method > MASKED || !suits[self->method]) {
        return FAIL_FILE(result, "it is a kind of BMP that Berth cannot read; convert it to PNG");
    }
    result->width = (size_t)width;
    result->height = (size_t)llabs(height);
    result->orientation.flipped = height > 0;
    *start = little(bytes + 10, 4);
    return read_palette(self, size == CORE_HEADER ? 3 : 4, little(info + 32, 4));
}

static void put_pixel(const bitmap *self, size_t row, size_t column, uint32_t value) {
    const picture *result = self->result;
    if (row >= result->height || column >= result->width) {
        return;
    }
    uint8_t *pixel = result->pixels + (row * result->width + column) * result->channels;
    for (size_t c = 0; c < result->channels; c++) {
        uint64_t mask = self->masks[c];
        uint64_t scaled = mask == 0 ? 0 : (value & mask) * UINT8_MAX / mask;
        pixel[c] = (uint8_t)(self->bits <= 8 ? self->palette[value][c] : scaled);
    }
}

static uint32_t value_at(const bitmap *self, const uint8_t *bytes, size_t place) {
    size_t bit = place * self->bits;
    return self->bits >= 8
               ? little(bytes + bit / 8, self->bits / 8)
               : (uint32_t)bytes[bit / 8] >> (8 - self->bits - bit % 8) & ((1U << self->bits) - 1);
}

static berth_status read_rows(const bitmap *self) {
    const picture *result = self->result;
    size_t stride = (result->width * self->bits + 31) / 32 * 4;
    uint8_t *line = malloc(stride);
    berth_status status = line == NULL ? FAIL_ALLOCATION(result) : BERTH_OK;
    for (size_t row = 0; status == BERTH_OK && row < result->height; row++) {
        status = read_bytes(self, line, stride);
        for (size_t column = 0; status == BERTH_OK && column < result->width; column++) {
            put_pixel(self, row, column, value_at(self, line, column));
        }
    }
    free(line);
    return status;
}

/* A pair is a count and a value to repeat; or 0, and then a command or a count of plain values. */
static berth_status read_runs(const bitmap *self) {
    enum { END_OF_ROW, END_OF_PICTURE, JUMP };
    const picture *result = self->result;
    memset(result->pixels, 0, result->height * result->width * result->channels);
    size_t row = 0;
    size_t column = 0;
    while (row < result->height) {
        uint8_t pair[2];
        uint8_t plain[UINT8_MAX + 1];
        TRY(read_bytes(self, pair, sizeof pair));
        for (size_t i = 0; i < pair[0]; i++) {
            put_pixel(self, row, column++, value_at(self, &pair[1], i % (8 / self->bits)));
        }
        if (pair[0] > 0) {
            continue;
        }
        if (pair[1] <= END_OF_PICTURE) {
            row = pair[1] == END_OF_ROW ? row + 1 : result->height;
            column = 0;
        } else if (pair[1] == JUMP) {
            TRY(read_bytes(self, pair, sizeof pair));
            column += pair[0];
            row += pair[1];
        } else {
            TRY(read_bytes(self, plain, ((size_t)pair[1] * self->bits + 15) / 16 * 2));
            for (size_t i = 0; i < pair[1]; i++) {
                put_pixel(self, row, column++, value_at(self, plain, i));
            }
        }
    }
    return BERTH_OK;
}

berth_status bt_bmp_decode(picture *self, FILE *file, bool sizes_only) {
    bitmap source = {self, file};
    uint32_t start = 0;
    TRY(read_header(&source, &start));
    if (sizes_only) {
        return BERTH_OK;
    }
    TRY(bt_picture_allocate(self, self->channels));
    if (start > INT32_MAX || fseek(file, (long)start, SEEK_SET) != 0) {
        return FAIL_DAMAGED(self, "its pixels are not where it says");
    }
    return source.method == RUNS_OF_8 || source.method == RUNS_OF_4 ? read_runs(&source)
                                                                    : read_rows(&source);
}
