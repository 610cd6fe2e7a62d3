/* Encodes the tests' images. */
#include "io/pictures.h"

#include <png.h>
#include <stdio.h>

#include <jpeglib.h>

#include "support/folder.h"

static FILE *create(const char *path) {
    make_folders_of(path);
    FILE *file = fopen(path, "wb");
    EXPECT(file != NULL, "cannot write %s", path);
    return file;
}

void write_png(const char *path, png_sample image) {
    enum { ENTRIES = 4 };
    FILE *file = create(path);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    png_set_IHDR(png, info, (png_uint_32)image.width, (png_uint_32)image.height, image.bits,
                 image.type, image.interlaced, 0, 0);
    if (image.type == PNG_COLOR_TYPE_PALETTE) {
        png_set_PLTE(png, info,
                     (const png_color[ENTRIES]){{0, 0, 0}, {1, 2, 3}, {2, 4, 6}, {3, 6, 9}},
                     ENTRIES);
        png_set_tRNS(png, info, (const png_byte[ENTRIES]){0, 4, 8, 12}, ENTRIES, NULL);
    }
    png_write_info(png, info);
    int passes = png_set_interlace_handling(png);
    for (int row = 0; row < passes * image.height; row++) {
        png_write_row(png, (png_const_bytep)image.rows +
                               (size_t)(row % image.height) * png_get_rowbytes(png, info));
    }
    png_write_end(png, NULL);
    png_destroy_write_struct(&png, &info);
    fclose(file);
}

void write_jpeg(const char *path, const uint8_t *colour, int channels, bool progressive) {
    enum { SIDE = 16 };
    FILE *file = create(path);
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&jpeg);
    jpeg_stdio_dest(&jpeg, file);
    jpeg.image_width = jpeg.image_height = SIDE;
    jpeg.input_components = channels;
    jpeg.in_color_space = channels == 1 ? JCS_GRAYSCALE : (channels == 3 ? JCS_RGB : JCS_CMYK);
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 100, TRUE);
    if (progressive) {
        jpeg_simple_progression(&jpeg);
    }
    jpeg_start_compress(&jpeg, TRUE);
    uint8_t row[SIDE * 4];
    for (int i = 0; i < SIDE * channels; i++) {
        row[i] = colour[i % channels];
    }
    for (int line = 0; line < SIDE; line++) {
        jpeg_write_scanlines(&jpeg, &(JSAMPROW){row}, 1);
    }
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    fclose(file);
}
