/* Folders of images. */
#include <png.h>
#include <unistd.h>

#include "io/pictures.h"

static berth_status load(berth_context *context, const char *path, berth_data_part part,
                         berth_shape shape, berth_data_files **files) {
    berth_data_options options = berth_data_defaults();
    options.part = part;
    options.image_shape = shape;
    return berth_data_files_load(context, path, &options, files);
}

static void expect_pixels(berth_context *context, const char *path, berth_shape shape,
                          const uint8_t *expected, int slack) {
    berth_data_files *files = NULL;
    EXPECT_OK(context, load(context, path, BERTH_DATA_SAMPLES, shape, &files));
    for (int64_t i = 0; i < berth_shape_count(shape); i++) {
        EXPECT_NEAR(((const uint8_t *)files->x->data)[i], expected[i], slack);
    }
    berth_data_files_destroy(files);
}

static void every_kind_of_pixel_becomes_the_channels_that_are_wanted(void **state) {
    static const struct {
        png_sample image;
        uint8_t rgba[4];
        uint8_t grey;
    } cases[] = {
        {{1, 1, PNG_COLOR_TYPE_GRAY, 8, "\x40"}, {64, 64, 64, 255}, 64},
        {{1, 1, PNG_COLOR_TYPE_GRAY, 1, "\x80"}, {255, 255, 255, 255}, 255},
        {{1, 1, PNG_COLOR_TYPE_GRAY, 16, "\x40\x40"}, {64, 64, 64, 255}, 64},
        {{1, 1, PNG_COLOR_TYPE_GRAY_ALPHA, 8, "\x40\x10"}, {64, 64, 64, 16}, 64},
        {{1, 1, PNG_COLOR_TYPE_PALETTE, 2, "\xC0"}, {3, 6, 9, 12}, 5},
        {{1, 1, PNG_COLOR_TYPE_RGB, 8, "\xC8\x64\x0A"}, {200, 100, 10, 255}, 120},
        {{1, 1, PNG_COLOR_TYPE_RGBA, 8, "\xC8\x64\x0A\x00"}, {200, 100, 10, 0}, 120},
    };
    berth_context *context = ((workspace *)*state)->context;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_png("p.png", cases[i].image);
        expect_pixels(context, "p.png", BERTH_SHAPE(1, 1, 4), cases[i].rgba, 0);
        expect_pixels(context, "p.png", BERTH_SHAPE(1, 1, 3), cases[i].rgba, 0);
        expect_pixels(context, "p.png", BERTH_SHAPE(1, 1, 1), &cases[i].grey, 0);
    }
    const uint8_t colour[] = {200, 100, 10, 255};
    for (int channels = 3; channels <= 4; channels++) {
        write_jpeg("p.jpg", colour, channels, channels == 3);
        expect_pixels(context, "p.jpg", BERTH_SHAPE(1, 1, 4), colour, 1);
    }
    write_jpeg("p.jpg", colour, 1, false);
    expect_pixels(context, "p.jpg", BERTH_SHAPE(1, 1, 3), (const uint8_t[]){200, 200, 200}, 0);
}

static void resizing_aligns_the_centres_of_pixels(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    write_png("p.png", (png_sample){2, 4, PNG_COLOR_TYPE_GRAY, 8,
                                    (const uint8_t[]){0, 40, 80, 120, 100, 140, 180, 220}, true});
    expect_pixels(context, "p.png", BERTH_SHAPE(4, 2, 1),
                  (const uint8_t[]){20, 100, 45, 125, 95, 175, 120, 200}, 0);
}

/* One directory of one entry, in each byte order. */
enum { EXIF_BYTES = 26, ORIENTATION_PLACE = 18 };
static const char exif_blocks[2][EXIF_BYTES] = {"II*\0\x08\0\0\0\1\0\x12\1\3\0\1",
                                                "MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1"};

/* The upright pixels are those of Pillow's ImageOps.exif_transpose(). */
static void images_are_stood_upright_by_their_exif_orientation(void **state) {
    static const uint8_t strips[8][6] = {{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                         {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3},
                                         {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
    static const uint8_t squares[8][4] = {{0, 20, 40, 60}, {20, 0, 60, 40}, {60, 40, 20, 0},
                                          {40, 60, 0, 20}, {0, 40, 20, 60}, {40, 0, 60, 20},
                                          {60, 20, 40, 0}, {20, 60, 0, 40}};
    berth_context *context = ((workspace *)*state)->context;
    for (size_t i = 0; i < COUNT_OF(strips); i++) {
        char exif[EXIF_BYTES];
        memcpy(exif, exif_blocks[i % 2], sizeof exif);
        exif[ORIENTATION_PLACE + i % 2] = (char)(i + 1);
        write_quartered_jpeg("p.jpg", squares[0]);
        add_exif("p.jpg", exif, sizeof exif);
        expect_pixels(context, "p.jpg", BERTH_SHAPE(2, 2, 1), squares[i], 1);

        write_png("p.png", (png_sample){2, 3, PNG_COLOR_TYPE_GRAY, 8, strips[0]});
        add_exif("p.png", exif, sizeof exif);
        berth_data_files *files = NULL;
        EXPECT_OK(context, load(context, "p.png", BERTH_DATA_SAMPLES, BERTH_SCALAR, &files));
        assert_string_equal(bt_shape_text(&files->x->shape).text, i < 4 ? "1x2x3x1" : "1x3x2x1");
        assert_memory_equal(files->x->data, strips[i], sizeof strips[i]);
        berth_data_files_destroy(files);
    }
}

static void damaged_exif_leaves_an_image_as_it_is_stored(void **state) {
    static const uint8_t shades[] = {0, 20, 40, 60};
    const char *paths[] = {"d/1.jpg", "d/2.png"};
    berth_context *context = ((workspace *)*state)->context;
    for (size_t i = 0; i < (size_t)2 * EXIF_BYTES; i++) {
        char exif[EXIF_BYTES];
        memcpy(exif, exif_blocks[0], sizeof exif);
        exif[ORIENTATION_PLACE] = 9;
        exif[i % EXIF_BYTES] = '\xFF';
        write_quartered_jpeg(paths[0], shades);
        write_png(paths[1], (png_sample){2, 2, PNG_COLOR_TYPE_GRAY, 8, shades});
        for (size_t p = 0; p < COUNT_OF(paths); p++) {
            add_exif(paths[p], exif, i < EXIF_BYTES ? i : EXIF_BYTES);
            expect_pixels(context, paths[p], BERTH_SHAPE(2, 2, 1), shades, 1);
        }
    }
}

static void put(const char *path, uint8_t shade) {
    write_png(path, (png_sample){1, 1, PNG_COLOR_TYPE_GRAY, 8, &shade});
}

static void subfolders_are_classes_and_strays_are_counted(void **state) {
    workspace *place = *state;
    berth_context *context = place->context;
    put("d/Train/dog/1.png", 1);
    put("d/Train/dog/2.PNG", 2);
    put("d/Train/dog/more/3.jpg", 3); /* The contents tell its kind. */
    put("d/Train/dog/more/4.png", 4);
    put("d/Train/cat/1.png", 5);
    put("d/Train/cat/2.png", 6);
    put("d/Train/.thumbnails/1.png", 7);
    put("d/val/dog/1.png", 8);
    write_file("d/Train/cat/._1.png", "x", 1);
    write_file("d/Train/notes.txt", "x", 1);
    write_file("d/README", "x", 1);
    berth_data_files *files = NULL;
    EXPECT_OK(context, berth_data_files_load(context, "d", NULL, &files));
    assert_true(files->x->shape.dims[0] == 6 && files->x->shape.dims[3] == 1);
    assert_memory_equal(files->x->data, "\1\5\2\3\6\4", 6);
    assert_memory_equal(files->y->data, ((const int32_t[]){1, 0, 1, 1, 0, 1}), 6 * sizeof(int32_t));
    assert_int_equal(*(const int32_t *)files->test_y->data, 1);
    assert_string_equal(files->names->classes[0], "cat");
    assert_string_equal(files->sample_files[1], "d/Train/cat/1.png");
    EXPECT_TEXT(place->warnings,
                "d: skipped 4 stray files or folders, such as \"Train/.thumbnails\"");
    berth_data_files_destroy(files);

    put("d/val/bird/1.png", 9);
    EXPECT_FAILURE(context, berth_data_files_load(context, "d", NULL, &files), BERTH_ERROR_DATA,
                   "d/val/bird: the training part has no such class");
    write_jpeg("d/val/dog/2.jpeg", (const uint8_t[]){1}, 1, false);
    EXPECT_FAILURE(context, berth_data_files_load(context, "d/val", NULL, &files), BERTH_ERROR_DATA,
                   "it is 16x16, and the images before it are 1x1");
#ifndef _WIN32
    assert_int_equal(symlink("..", "d/val/dog/loop"), 0);
    EXPECT_FAILURE(context, berth_data_files_load(context, "d/val", NULL, &files), BERTH_ERROR_DATA,
                   "a link to a folder that it is in");
#endif
}

static void no_image_is_skipped_as_a_stray(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_data_files *files = NULL;
    put("d/a/1.png", 1);
    put("d/a/2.jfif", 2);
    EXPECT_OK(context, berth_data_files_load(context, "d", NULL, &files));
    assert_int_equal(files->x->shape.dims[0], 2);
    berth_data_files_destroy(files);
    write_file("d/a/3.HEIC", "....ftypheic", 12);
    EXPECT_FAILURE(context, berth_data_files_load(context, "d", NULL, &files), BERTH_ERROR_DATA,
                   "d/a/3.HEIC: its contents are not a PNG, JPEG, WebP, GIF or BMP image");
#ifndef _WIN32
    assert_int_equal(symlink("unmounted", "d/b"), 0);
    EXPECT_FAILURE(context, berth_data_files_load(context, "d", NULL, &files), BERTH_ERROR_DATA,
                   "d/b: cannot open it");
#endif
}

#ifdef __linux__ /* Other systems allow no such name. */
static void the_name_of_a_class_folder_is_utf8_unless_declared(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    put("d/\xEA\xEE\xF2/1.png", 1);
    berth_data_options options = berth_data_defaults();
    berth_data_files *files = NULL;
    EXPECT_FAILURE(context, berth_data_files_load(context, "d", &options, &files), BERTH_ERROR_DATA,
                   "the folder's name is not UTF-8");
    options.encoding = "windows-1251";
    EXPECT_OK(context, berth_data_files_load(context, "d", &options, &files));
    assert_string_equal(files->names->classes[0], "\u043A\u043E\u0442");
    berth_data_files_destroy(files);
}
#endif

static void a_damaged_or_huge_image_is_an_error_that_names_it(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_data_files *files = NULL;
    const char *paths[] = {"d/a/1.jpg", "e/a/1.png"};
    write_jpeg(paths[0], (const uint8_t[]){9, 9, 9}, 3, false);
    put(paths[1], 1);
    contents jpeg = read_file(paths[0]);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        contents whole = read_file(paths[i]);
        for (size_t size = 0; size < whole.size - (i == 0 ? 2 : 12);
             size++) { /* Each has an empty ending. */
            write_file(paths[i], whole.bytes, size);
            EXPECT_FAILURE(
                context,
                load(context, i == 0 ? "d" : "e", BERTH_DATA_BOTH, BERTH_SHAPE(4, 4, 3), &files),
                BERTH_ERROR_DATA, paths[i]);
        }
        free(whole.bytes);
    }
    size_t frame = 0;
    while (memcmp(jpeg.bytes + frame, "\xFF\xC0", 2) != 0) {
        frame++;
    }
    memset(jpeg.bytes + frame + 5, 0xF0, 4);
    write_file(paths[0], jpeg.bytes, jpeg.size);
    EXPECT_FAILURE(context, load(context, "d", BERTH_DATA_BOTH, BERTH_SHAPE(4, 4, 3), &files),
                   BERTH_ERROR_DATA, "61680x61680 pixels, and the limit is");
    free(jpeg.bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(every_kind_of_pixel_becomes_the_channels_that_are_wanted),
        FILE_TEST(resizing_aligns_the_centres_of_pixels),
        FILE_TEST(images_are_stood_upright_by_their_exif_orientation),
        FILE_TEST(damaged_exif_leaves_an_image_as_it_is_stored),
        FILE_TEST(subfolders_are_classes_and_strays_are_counted),
        FILE_TEST(no_image_is_skipped_as_a_stray),
#ifdef __linux__
        FILE_TEST(the_name_of_a_class_folder_is_utf8_unless_declared),
#endif
        FILE_TEST(a_damaged_or_huge_image_is_an_error_that_names_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
