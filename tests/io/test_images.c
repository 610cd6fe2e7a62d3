/* Folders of PNG and JPEG images. */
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
    assert_int_equal(symlink("..", "d/val/dog/loop"), 0);
    EXPECT_FAILURE(context, berth_data_files_load(context, "d/val", NULL, &files), BERTH_ERROR_DATA,
                   "a link to a folder that it is in");
}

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
        FILE_TEST(subfolders_are_classes_and_strays_are_counted),
        FILE_TEST(a_damaged_or_huge_image_is_an_error_that_names_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
