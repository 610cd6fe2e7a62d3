/* Folders as people keep their photos: in several formats, in named parts, and larger than memory.
 */
#include <png.h>
#include <stdio.h>

#include "io/pictures.h"
#include "io/text.h"

static void put(const char *path, uint8_t shade) {
    write_png(path, (png_sample){1, 1, PNG_COLOR_TYPE_GRAY, 8, &shade});
}

static berth_status load_one(berth_context *context, const char *path, berth_data_files **files) {
    berth_data_options options = berth_data_defaults();
    options.part = BERTH_DATA_SAMPLES;
    options.image_shape = BERTH_SHAPE(2, 3, 3);
    return berth_data_files_load(context, path, &options, files);
}

/* Pillow saved each from the same picture, as make_pictures.py shows. */
static const char *const pictures[] = {"rgb.bmp",    "rgba.bmp",      "palette.bmp", "still.gif",
                                       "moving.gif", "lossless.webp", "moving.webp"};

static void each_format_is_told_by_its_contents_and_gives_the_same_pixels(void **state) {
    static const uint8_t expected[] = {255, 0,  0,  0,   255, 0,   0, 0, 255,
                                       10,  20, 30, 255, 255, 255, 0, 0, 0};
    berth_context *context = ((workspace *)*state)->context;
    for (size_t i = 0; i < COUNT_OF(pictures); i++) {
        berth_data_files *files = NULL;
        fetch(pictures[i]);
        assert_true(bt_path_rename(pictures[i], "misnamed.jpg"));
        EXPECT_OK(context, load_one(context, "misnamed.jpg", &files));
        EXPECT(memcmp(files->x->data, expected, sizeof expected) == 0, "%s differs", pictures[i]);
        berth_data_files_destroy(files);
    }
}

static void a_picture_that_is_cut_short_is_an_error(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    put("d/1.png", 0);
    for (size_t i = 0; i < COUNT_OF(pictures); i++) {
        fetch(pictures[i]);
        contents whole = read_file(pictures[i]);
        for (size_t size = 0; size < whole.size / 3; size++) {
            berth_data_files *files = NULL;
            write_file("d/1.png", whole.bytes, size);
            EXPECT(load_one(context, "d", &files) == BERTH_ERROR_DATA, "%zu bytes of %s were read",
                   size, pictures[i]);
        }
        free(whole.bytes);
    }
}

static void folders_that_are_named_as_parts_are_no_classes(void **state) {
    static const char *const names[][2] = {{"training_set", "test_set"},
                                           {"seg_train", "seg_test"},
                                           {"Train", "Validation"},
                                           {"zip/chest_train/all", "zip/chest_test"}};
    berth_context *context = ((workspace *)*state)->context;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        for (uint8_t k = 0; k < 4; k++) {
            put(bt_io_format("%zu/%s/%s/1.png", i, names[i][k / 2], k % 2 == 0 ? "bus" : "train")
                    .text,
                k);
        }
        berth_data_files *files = NULL;
        EXPECT_OK(context,
                  berth_data_files_load(context, bt_io_format("%zu", i).text, NULL, &files));
        assert_string_equal(files->names->classes[1], "train");
        assert_memory_equal(files->test_x->data, "\2\3", 2);
        assert_int_equal(files->is_validation, i == 2);
        berth_data_files_destroy(files);
    }
}

static void of_three_parts_the_test_is_taken_when_it_is_preferred(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    put("d/train/a/1.png", 1);
    put("d/val/a/1.png", 2);
    put("d/test/a/1.png", 3);
    berth_data_options options = berth_data_defaults();
    for (int prefers = 0; prefers < 2; prefers++) {
        berth_data_files *files = NULL;
        options.prefers_test = prefers;
        EXPECT_OK(context, berth_data_files_load(context, "d", &options, &files));
        assert_int_equal(*(const uint8_t *)files->test_x->data, 2 + prefers);
        berth_data_files_destroy(files);
    }
}

static double train_on_folder(berth_context *context, uint64_t most_bytes) {
    berth_data_options options = berth_data_defaults();
    options.most_image_bytes = most_bytes;
    berth_dataset *data = NULL;
    EXPECT_OK(context, berth_dataset_load(context, "d", &options, &data, NULL));
    berth_model *model = berth_sequential(context, BERTH_SHAPE(1));
    berth_model_add(model, berth_dense(2, BERTH_SOFTMAX));
    berth_model_compile(model, berth_sgd(0.001), berth_sparse_categorical_crossentropy(), NULL);
    berth_fit_options fit = berth_fit_defaults();
    fit.batch_size = 7;
    EXPECT_OK(context, berth_model_fit(model, data, &fit));
    assert_int_equal(berth_model_history(model)->streamed, most_bytes > 0);
    double loss = berth_model_history(model)->epochs[0]->values[0];
    berth_model_destroy(model);
    berth_dataset_destroy(data);
    return loss;
}

static void a_folder_that_is_streamed_trains_as_one_that_is_loaded(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    for (uint8_t i = 0; i < 40; i++) {
        put(bt_io_format("d/%d/%d.png", i / 20, i).text, i);
    }
    EXPECT_NEAR(train_on_folder(context, 4), train_on_folder(context, 0), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(each_format_is_told_by_its_contents_and_gives_the_same_pixels),
        FILE_TEST(a_picture_that_is_cut_short_is_an_error),
        FILE_TEST(folders_that_are_named_as_parts_are_no_classes),
        FILE_TEST(of_three_parts_the_test_is_taken_when_it_is_preferred),
        FILE_TEST(a_folder_that_is_streamed_trains_as_one_that_is_loaded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
