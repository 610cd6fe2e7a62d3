/* Data sets in NPZ archives and CIFAR-10 batches, and large or reordered NPY files. */
#include <stdio.h>
#ifdef __linux__
#include <sys/resource.h>
#endif
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

#include "base/mapping.h"
#include "base/os.h"
#include "io/files.h"

static void add_array(berth_context *context, const char *name, berth_array array) {
    EXPECT_OK(context, berth_array_save(context, "part.npy", &array));
    contents part = read_file("part.npy");
    write_entry("d.npz", name, part.bytes, part.size);
    free(part.bytes);
}

static void an_npz_archive_is_read_by_the_names_of_its_arrays(void **state) {
    workspace *place = *state;
    berth_context *context = place->context;
    const uint8_t bytes[] = {1, 2, 3, 4, 5, 6};
    berth_data_files *files = NULL;
    write_file("d.npz", "PK\5\6\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", 22);
    add_array(context, "x_test.npy", (berth_array){bytes + 4, BERTH_UINT8, BERTH_SHAPE(1, 2)});
    add_array(context, "y_test.npy", (berth_array){bytes + 5, BERTH_UINT8, BERTH_SHAPE(1)});
    add_array(context, "X_train.npy", (berth_array){bytes, BERTH_UINT8, BERTH_SHAPE(2, 2)});
    EXPECT_FAILURE(context, berth_data_files_load(context, "d.npz", NULL, &files), BERTH_ERROR_DATA,
                   "but only: x_test, y_test, X_train");
    add_array(context, "y_train.npy",
              (berth_array){(const int32_t[]){7, 8}, BERTH_INT32, BERTH_SHAPE(2)});
    add_array(context, "ids.npy", (berth_array){bytes, BERTH_UINT8, BERTH_SHAPE(2)});
    EXPECT_OK(context, berth_data_files_load(context, "d.npz", NULL, &files));
    assert_memory_equal(files->x->data, bytes, 4);
    assert_int_equal(((const int32_t *)files->y->data)[1], 8);
    assert_memory_equal(files->test_x->data, bytes + 4, 2);
    assert_memory_equal(files->test_y->data, bytes + 5, 1);
    EXPECT_TEXT(place->warnings, "these arrays are not used: ids");
    berth_data_files_destroy(files);

    berth_data_options options = berth_data_defaults();
    options.part = BERTH_DATA_SAMPLES;
    EXPECT_FAILURE(context, berth_data_files_load(context, "d.npz", &options, &files),
                   BERTH_ERROR_DATA, "name one of its arrays");
    assert_true(bt_path_rename("d.npz", "D.NPZ"));
    EXPECT_OK(context, berth_data_files_load(context, "D.NPZ:x_test", &options, &files));
    assert_true(bt_path_rename("D.NPZ", "d.npz"));
    assert_memory_equal(files->x->data, bytes + 4, 2);
    berth_data_files_destroy(files);

    static const char bomb[] = "\x93NUMPY\1\0\x48\0{'descr': '<f4', 'fortran_order': False, "
                               "'shape': (100000000000,), }    ";
    write_entry("d.npz", "X_train.npy", bomb, sizeof bomb - 1);
    EXPECT_FAILURE(context, berth_data_files_load(context, "d.npz", NULL, &files), BERTH_ERROR_DATA,
                   "d.npz:X_train: the file is truncated");
}

static void data_sets_are_loaded_whole_or_not_at_all(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    const float numbers[] = {1, 2, 3, 4};
    berth_dataset *training = NULL;
    berth_dataset *test = NULL;
    write_file("d.npz", "PK\5\6\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", 22);
    add_array(context, "x_train.npy", (berth_array){numbers, BERTH_FLOAT32, BERTH_SHAPE(2, 1)});
    add_array(context, "y_train.npy", (berth_array){numbers + 1, BERTH_FLOAT32, BERTH_SHAPE(2)});
    EXPECT_FAILURE(context, berth_dataset_load(context, "d.npz", NULL, &training, &test),
                   BERTH_ERROR_DATA, "d.npz: it has no test part");
    assert_true(training == NULL && test == NULL);
    add_array(context, "x_test.npy", (berth_array){numbers, BERTH_FLOAT32, BERTH_SHAPE(1, 1)});
    add_array(context, "y_test.npy", (berth_array){numbers + 3, BERTH_FLOAT32, BERTH_SHAPE(1)});
    EXPECT_OK(context, berth_dataset_load(context, "d.npz", NULL, &training, &test));

    berth_model *model = berth_sequential(context, BERTH_SHAPE(1));
    berth_model_add(model, berth_activation(BERTH_LINEAR));
    berth_model_compile(model, NULL, berth_mean_squared_error(), NULL);
    const berth_scores *scores = NULL;
    EXPECT_OK(context, berth_model_evaluate(model, training, 2, &scores));
    EXPECT_NEAR(berth_scores_value(scores, "loss"), 1, 0);
    berth_dataset_destroy(training);
    EXPECT_OK(context, berth_model_evaluate(model, test, 2, &scores));
    EXPECT_NEAR(berth_scores_value(scores, "loss"), 9, 0);
    assert_true(isnan(berth_scores_value(scores, "accuracy")));
    berth_dataset_destroy(test);
    berth_model_destroy(model);
}

#ifdef __linux__
static berth_status load_with_descriptors(berth_context *context, const char *path,
                                          const char *encoding, int spare) {
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    int first_free = dup(STDERR_FILENO);
    close(first_free);
    berth_data_options options = berth_data_defaults();
    options.part = BERTH_DATA_SAMPLES;
    options.encoding = encoding;
    berth_data_files *files = NULL;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)(first_free + spare), usual.rlim_max});
    berth_status status = berth_data_files_load(context, path, &options, &files);
    setrlimit(RLIMIT_NOFILE, &usual);
    berth_data_files_destroy(files);
    return status;
}

static void a_failure_of_the_system_is_not_blamed_on_the_file(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    write_file("d.npz", "PK\5\6\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", 22);
    add_array(context, "x.npy", (berth_array){"1", BERTH_UINT8, BERTH_SHAPE(1)});
    write_file("t.csv", "1\n", 2);
    const char *paths[] = {"d.npz", "d.npz:x", "part.npy", "t.csv"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        for (int spare = 0; spare < 2; spare++) {
            if (load_with_descriptors(context, paths[i], "koi8-r", spare) != BERTH_OK) {
                EXPECT_TEXT(berth_error_message(context), "Too many open files");
            }
        }
    }
    /* It opens as a file does, and then cannot be read. */
    assert_int_equal(mkdir("images", 0777) | symlink("/proc/self/mem", "images/1.png"), 0);
    EXPECT_FAILURE(context, load_with_descriptors(context, "images", NULL, 100), BERTH_ERROR_DATA,
                   "cannot read it: Input/output error");
}
#endif

static void count_release(void *count) {
    ++*(int *)count;
}

static void a_second_table_cannot_number_its_classes_otherwise(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const char both[] = "size,kind\n1,cat\n9,dog\n";
    static const char dogs[] = "size,kind\n8,dog\n";
    write_file("both.csv", both, strlen(both));
    write_file("dogs.csv", dogs, strlen(dogs));
    berth_data_options options = berth_data_defaults();
    options.targets = &(const char *){"kind"};
    options.target_count = 1;
    berth_dataset *sets[3];
    EXPECT_OK(context, berth_dataset_load(context, "both.csv", &options, &sets[0], NULL));
    EXPECT_OK(context, berth_dataset_load(context, "dogs.csv", &options, &sets[1], NULL));
    berth_model *model = berth_sequential(context, BERTH_SHAPE(1));
    berth_model_add(model, berth_dense(2, BERTH_SOFTMAX));
    berth_model_compile(model, berth_sgd(0.1), berth_sparse_categorical_crossentropy(), NULL);
    EXPECT_OK(context, berth_model_fit(model, sets[0], NULL));
    const berth_scores *scores = NULL;
    EXPECT_FAILURE(context, berth_model_evaluate(model, sets[1], 1, &scores), BERTH_ERROR_DATA,
                   "class 0 is \"dog\" in the data set, but \"cat\" in the model");
    options.names = berth_model_data_names(model);
    EXPECT_OK(context, berth_dataset_load(context, "dogs.csv", &options, &sets[2], NULL));
    EXPECT_OK(context, berth_model_evaluate(model, sets[2], 1, &scores));
    assert_string_equal(berth_dataset_data_names(sets[2])->classes[1], "dog");
    int releases = 0;
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        EXPECT_OK(context, berth_dataset_add_release(sets[i], count_release, &releases));
        berth_dataset_destroy(sets[i]);
    }
    assert_int_equal(releases, 3);
    berth_model_destroy(model);
}

enum { PLANE = 32 * 32, RECORD = 1 + 3 * PLANE };

static void write_batch(const char *path, uint8_t first_class, size_t bytes) {
    uint8_t *records = test_memory(2, RECORD);
    for (size_t r = 0; r < 2; r++) {
        records[r * RECORD] = (uint8_t)(first_class + r);
        records[r * RECORD + 1 + PLANE + 33] =
            (uint8_t)(100 + first_class + r); /* Green, at (1, 1). */
    }
    write_file(path, records, bytes);
    free(records);
}

static void cifar_batches_become_images_with_their_channels_last(void **state) {
    workspace *place = *state;
    berth_context *context = place->context;
    static const char names[] = "\uFEFFa\nb\nc\nd\ne\nf\ng\nh\ni\nbig truck\r\n\n";
    write_batch("data_batch_1.bin", 0, (size_t)2 * RECORD);
    write_batch("data_batch_2.bin", 2, (size_t)2 * RECORD);
    write_batch("test_batch.bin", 9, RECORD);
    write_file("batches.meta.txt", names, strlen(names));
    berth_data_files *files = NULL;
    EXPECT_OK(context, berth_data_files_load(context, ".", NULL, &files));
    assert_true(files->x->shape.dims[0] == 4 && files->x->shape.dims[3] == 3 &&
                files->test_x->shape.dims[0] == 1);
    assert_memory_equal(files->y->data, "\0\1\2\3", 4);
    assert_int_equal(((const uint8_t *)files->x->data)[(3 * PLANE + 33) * 3 + 1], 103);
    assert_string_equal(files->names->classes[9], "big truck");
    EXPECT_TEXT(place->warnings, "only 2 of CIFAR-10's 5 training batches");

    berth_data_names known = *files->names;
    berth_data_options options = berth_data_defaults();
    options.names = &known;
    berth_data_files *again = NULL;
    EXPECT_OK(context, berth_data_files_load(context, ".", &options, &again));
    berth_data_files_destroy(again);
    known.classes++;
    known.class_count--;
    EXPECT_FAILURE(context, berth_data_files_load(context, ".", &options, &again), BERTH_ERROR_DATA,
                   "its class 0 is \"a\", but the model's is not");
    berth_data_files_destroy(files);

    edit("batches.meta.txt", NULL, "big", "\xE9");
    EXPECT_FAILURE(context, berth_data_files_load(context, ".", NULL, &files), BERTH_ERROR_DATA,
                   "batches.meta.txt: line 10 is not UTF-8");
    write_batch("test_batch.bin", 9, (size_t)2 * RECORD);
    EXPECT_FAILURE(context, berth_data_files_load(context, ".", NULL, &files), BERTH_ERROR_DATA,
                   "record 2 has class 10");
    write_batch("test_batch.bin", 0, RECORD + 1);
    EXPECT_FAILURE(context, berth_data_files_load(context, ".", NULL, &files), BERTH_ERROR_DATA,
                   "records of 3073");
}

/* Leaves the file at its first element. */
static FILE *begin_npy(const char *path, const char *type, const char *order, const char *shape) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    char header[118];
    snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': %s, 'shape': %.40s}", type,
             order, shape);
    fprintf(file, "\x93NUMPY\1%c%c%c%-117s\n", 0, (int)sizeof header, 0, header);
    return file;
}

static void doubles_are_int32_only_if_all_are_whole_and_float32_would_confuse_one(void **state) {
    enum { ROWS = 5000, COUNT = 2 * ROWS };
    static const struct {
        double first;
        double last;
        berth_dtype dtype;
    } cases[] = {{16777217, 1, BERTH_INT32},
                 {1, 16777216, BERTH_INT32},
                 {16777215, 1, BERTH_FLOAT32},
                 {16777217, 0.5, BERTH_FLOAT32},
                 {16777217, 3e9, BERTH_FLOAT32}};
    berth_context *context = ((workspace *)*state)->context;
    static double values[COUNT];
    for (size_t c = 0; c < 2 * COUNT_OF(cases); c++) {
        bool is_fortran = c % 2 == 1;
        for (int i = 0; i < COUNT; i++) {
            values[i] = i == 0 ? cases[c / 2].first : (i == COUNT - 1 ? cases[c / 2].last : i);
        }
        FILE *file = begin_npy("x.npy", "f8", is_fortran ? "True" : "False", "(5000, 2)");
        fwrite(values, sizeof values, 1, file);
        fclose(file);
        berth_array *array = NULL;
        EXPECT_OK(context, berth_array_load(context, "x.npy", &array));
        assert_int_equal(array->dtype, cases[c / 2].dtype);
        for (int i = 0; i < COUNT; i++) {
            double value = values[is_fortran ? i / 2 + i % 2 * ROWS : i];
            assert_true(array->dtype == BERTH_INT32
                            ? ((const int32_t *)array->data)[i] == value
                            : ((const float *)array->data)[i] == (float)value);
        }
        berth_array_destroy(array);
    }
}

#ifdef __linux__
static bool is_mapped(const char *name) {
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    char line[1024];
    bool found = false;
    while (fgets(line, sizeof line, maps) != NULL) {
        found |= strstr(line, name) != NULL;
    }
    fclose(maps);
    return found;
}
#endif

static void a_large_file_may_be_rewritten_once_it_is_loaded(void **state) {
    enum { A = 1031, B = 67, C = 61, COUNT = A * B * C };
    berth_context *context = ((workspace *)*state)->context;
    int32_t *values = test_memory(COUNT, sizeof *values);
    for (int32_t i = 0; i < COUNT; i++) {
        values[i] = i;
    }
    EXPECT_OK(context, berth_array_save(context, "large.npy",
                                        &(berth_array){values, BERTH_INT32, BERTH_SHAPE(A, B, C)}));
    berth_array *array = NULL;
    EXPECT_OK(context, berth_array_load(context, "large.npy", &array));
    FILE *file = begin_npy("large.npy", "i4", "True", "(1031, 67, 61)");
    assert_true(memcmp(array->data, values, COUNT * sizeof *values) == 0);
    berth_array_destroy(array);

    fwrite(values, sizeof *values, COUNT, file);
    fclose(file);
    EXPECT_OK(context, berth_array_load(context, "large.npy", &array));
    for (int32_t i = 0; i < COUNT; i++) {
        EXPECT(((const int32_t *)array->data)[i] == i / (B * C) + A * (i / C % B + B * (i % C)),
               "element %d is misplaced", i);
    }
    berth_array_destroy(array);
    free(values);
}

/* It is all a hole, but for its last element. */
static int64_t write_huge_npy(const char *path) {
    int64_t count = (int64_t)bt_os_memory_bytes() + 1;
    char shape[32];
    snprintf(shape, sizeof shape, "(%lld,)", (long long)count);
    FILE *file = begin_npy(path, "|u1", "False", shape);
    int64_t last = ftell(file) + count - 1;
    assert_true(fflush(file) == 0 && bt_file_resize(fileno(file), last) &&
                bt_stream_seek(file, last));
    fputc(7, file);
    assert_int_equal(fclose(file), 0);
    return count;
}

static void a_file_larger_than_memory_is_mapped_where_nothing_can_change_it(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_array *array = NULL;
    int64_t count = write_huge_npy("huge.npy");
#ifndef _WIN32 /* Wine does not tell where the holes are, so the copy would take minutes. */
    EXPECT_OK(context, berth_array_load(context, "huge.npy", &array));
    write_file("huge.npy", "", 0);
    assert_int_equal(((const uint8_t *)array->data)[count - 1], 7);
    assert_int_equal(count_files(), 1);
    berth_array_destroy(array);
#ifdef __linux__
    assert_false(is_mapped("/.berth-"));
#endif
    write_huge_npy("huge.npy");
#endif
    assert_int_equal(chmod("huge.npy", 0444), 0);
    EXPECT_OK(context, berth_array_load(context, "huge.npy", &array));
#ifdef __linux__
    assert_true(is_mapped("huge.npy"));
#endif
    assert_int_equal(((const uint8_t *)array->data)[count - 1], 7);
    berth_array_destroy(array);
    chmod("huge.npy", 0644);
}

static void rewrite(void *user, const char *path, double share) {
    (void)user;
    (void)share;
    FILE *file = fopen(path, "r+b");
    fseek(file, -1, SEEK_END);
    fputc('2', file);
    fclose(file);
}

static void a_file_that_changes_while_it_is_read_is_refused(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_data_options options = berth_data_defaults();
    options.part = BERTH_DATA_SAMPLES;
    options.progress = rewrite;
    FILE *file = begin_npy("small.npy", "|u1", "False", "(1,)");
    fputc(1, file);
    fclose(file);
    write_huge_npy("huge.npy");
#ifdef _WIN32
    const char *paths[] = {"small.npy"};
#else
    const char *paths[] = {"small.npy", "huge.npy"};
#endif
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_int_equal(utime(paths[i], &(struct utimbuf){1000000000, 1000000000}), 0);
        berth_data_files *files = NULL;
        EXPECT_FAILURE(context, berth_data_files_load(context, paths[i], &options, &files),
                       BERTH_ERROR_DATA, "it was changed while it was being read");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(an_npz_archive_is_read_by_the_names_of_its_arrays),
        FILE_TEST(data_sets_are_loaded_whole_or_not_at_all),
#ifdef __linux__
        FILE_TEST(a_failure_of_the_system_is_not_blamed_on_the_file),
#endif
        FILE_TEST(a_second_table_cannot_number_its_classes_otherwise),
        FILE_TEST(cifar_batches_become_images_with_their_channels_last),
        FILE_TEST(doubles_are_int32_only_if_all_are_whole_and_float32_would_confuse_one),
        FILE_TEST(a_large_file_may_be_rewritten_once_it_is_loaded),
        FILE_TEST(a_file_larger_than_memory_is_mapped_where_nothing_can_change_it),
        FILE_TEST(a_file_that_changes_while_it_is_read_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
