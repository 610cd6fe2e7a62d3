/* Berth's reader and writer of HDF5, against the HDF5 library. */
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include "io/hdf5_oracle.h"

#include "io/hdf5/map.h"
#include "io/text.h"

static const char legacy_file[] = "keras2.15-chain-adamw.h5";

static void every_fixture_is_read_as_the_library_reads_it(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    glob_t found;
    assert_int_equal(glob(FIXTURES "/*.h5.gz", 0, NULL, &found), 0);
    assert_int_equal(glob(FIXTURES "/*.keras", GLOB_APPEND, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        bool is_zip = strcmp(strrchr(path, '.'), ".keras") == 0;
        contents file = is_zip ? read_entry(path, "model.weights.h5") : read_file(path);
        write_file("f.h5", file.bytes, file.size);
        free(file.bytes);
        assert_true(expect_read_as_by_library(context, "f.h5") > 0);
    }
    globfree(&found);
}

static float *random_floats(size_t count) {
    uint64_t seed = count;
    float *values = test_memory(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = random_between(&seed, -1000, 1000);
    }
    return values;
}

/* Only a corner of one is written, and nothing of the other. */
static void put_unfinished_arrays(hid_t file, const hdf5_form *form, const float *values) {
    H5Dclose(create_array(file, "unwritten", form, H5T_IEEE_F32LE, BERTH_SHAPE(5), &(float){4}));
    hid_t array = create_array(file, "corner", form, H5T_IEEE_F32BE, BERTH_SHAPE(70, 70),
                               form->filters == NULL ? &(float){-2.5F} : NULL);
    hid_t space = H5Dget_space(array);
    const hsize_t sizes[] = {3, 3};
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (const hsize_t[]){66, 67}, NULL, sizes, NULL);
    hid_t part = H5Screate_simple(2, sizes, NULL);
    assert_true(H5Dwrite(array, H5T_NATIVE_FLOAT, part, space, H5P_DEFAULT, values) >= 0);
    H5Sclose(part);
    H5Sclose(space);
    H5Dclose(array);
}

/* A writer may leave out a filter for one chunk, and then says so in the index. */
static void put_unfiltered_chunk(hid_t file, const hdf5_form *form) {
    const int32_t values[] = {1, -2, 3, -4};
    hid_t array = create_array(file, "plain", form, H5T_NATIVE_INT32, BERTH_SHAPE(2, 2), NULL);
    assert_true(H5Dwrite_chunk(array, H5P_DEFAULT, UINT32_MAX, (const hsize_t[2]){0}, sizeof values,
                               values) >= 0);
    H5Dclose(array);
}

static void each_form_is_read_as_the_library_reads_it(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    const berth_shape shapes[] = {BERTH_SCALAR, BERTH_SHAPE(1), BERTH_SHAPE(3, 0),
                                  BERTH_SHAPE(3, 5, 2, 7), BERTH_SHAPE(37, 29)};
    enum { LONG_BYTES = 5000 }; /* A fractal heap calls more than 4096 huge. */
    float *values = random_floats(LONG_BYTES);
    char *long_text = memset(test_memory(LONG_BYTES + 1, 1), 'x', LONG_BYTES);
    for (const hdf5_form *form = hdf5_forms; form < hdf5_forms + HDF5_FORM_COUNT; form++) {
        hid_t file = create_hdf5(form->name, form);
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            put_array(file, bt_io_format("tête\\%zu", i).text, form, H5T_IEEE_F32LE, shapes[i],
                      H5T_NATIVE_FLOAT, values);
        }
        put_unfinished_arrays(file, form, values);
        bool is_filtered = form->filters != NULL;
        if (is_filtered) {
            put_unfiltered_chunk(file, form);
        }
        put_texts(file, "list", form, (const char *[]){"one", "", long_text, "ü"}, 4);
        put_texts(file, "none", form, (const char *[]){""}, 0);
        put_texts(file, "short", form, (const char *[]){"text"}, 1);
        H5Fclose(file);
        assert_int_equal(expect_read_as_by_library(context, form->name),
                         COUNT_OF(shapes) + 2 + is_filtered);
    }
    free(long_text);
    free(values);
}

static hid_t half_type(H5T_order_t order) {
    hid_t type = H5Tcopy(H5T_IEEE_F32LE);
    H5Tset_fields(type, 15, 10, 5, 0, 10);
    H5Tset_size(type, 2);
    H5Tset_ebias(type, 15);
    H5Tset_order(type, order);
    return type;
}

typedef struct {
    hid_t type;
    double stored;
    float as_float;
    int32_t as_int32;
    int64_t as_int64;
} conversion;

static berth_status check_conversion(hdf5_file *file, void *user) {
    const conversion *expected = user;
    conversion found = {0};
    TRY(bt_hdf5_take(file, "0", HDF5_FLOAT32, &found.as_float));
    TRY(bt_hdf5_take(file, "1", HDF5_INT32, &found.as_int32));
    TRY(bt_hdf5_take(file, "2", HDF5_INT64, &found.as_int64));
    assert_memory_equal(&found.as_float, &expected->as_float, sizeof(float));
    assert_int_equal(found.as_int32, expected->as_int32);
    assert_int_equal(found.as_int64, expected->as_int64);
    return BERTH_OK;
}

static berth_status read_memory(berth_context *context, contents file, hdf5_task task, void *user) {
    storage bytes = {(const uint8_t *)file.bytes, .size = file.size};
    return bt_hdf5_read(context, "f.h5", &bytes, task, user);
}

/* The library is no judge here: 1.10.8 overruns a buffer when it makes an integer of a half. */
static void numbers_are_rounded_to_floats_and_clamped_to_integers(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    const hid_t halves[] = {half_type(H5T_ORDER_LE), half_type(H5T_ORDER_BE)};
    conversion cases[] = {
        {halves[0], -1.75, -1.75F, -1, -1},
        {halves[0], 0x3p-24, 0x3p-24F, 0, 0},
        {halves[0], -INFINITY, -INFINITY, INT32_MIN, INT64_MIN},
        {halves[1], 65504, 65504, 65504, 65504},
        {H5T_IEEE_F32BE, -0.0, -0.0F, 0, 0},
        {H5T_IEEE_F32LE, 0x1p63, 0x1p63F, INT32_MAX, INT64_MAX},
        {H5T_IEEE_F64LE, 16777219.5, 16777220.0F, 16777219, 16777219},
        {H5T_IEEE_F64BE, -7e9, -7e9F, INT32_MIN, -7000000000},
        {H5T_STD_I32LE, -3, -3, -3, -3},
        {H5T_STD_I32BE, -70000, -70000, -70000, -70000},
        {H5T_STD_U32BE, 4e9, 4e9F, INT32_MAX, 4000000000},
        {H5T_STD_I64LE, 5e9, 5e9F, INT32_MAX, 5000000000},
        {H5T_STD_I64BE, -5e9, -5e9F, INT32_MIN, -5000000000},
        {H5T_STD_U64LE, 1e19, 1e19F, INT32_MAX, INT64_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        hid_t written = create_hdf5("f.h5", hdf5_forms);
        for (int copy = 0; copy < 3; copy++) {
            put_array(written, bt_io_format("%d", copy).text, hdf5_forms, cases[i].type,
                      BERTH_SCALAR, H5T_NATIVE_DOUBLE, &cases[i].stored);
        }
        H5Fclose(written);
        contents file = read_file("f.h5");
        EXPECT_OK(context, read_memory(context, file, check_conversion, &cases[i]));
        free(file.bytes);
    }
    H5Tclose(halves[0]);
    H5Tclose(halves[1]);
}

/* Long names fill a fractal heap until its table has tables within it. */
static void large_groups_are_read_whole(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    enum { COUNT = 1300, NAME_BYTES = 450 };
    const hdf5_form forms[] = {{"old"}, {"new", H5F_LIBVER_LATEST}};
    for (size_t f = 0; f < COUNT_OF(forms); f++) {
        hid_t file = create_hdf5("f.h5", &forms[f]);
        for (int i = 0; i < COUNT; i++) {
            char name[NAME_BYTES + 1];
            snprintf(name, sizeof name, "%-*d", NAME_BYTES, i);
            put_array(file, name, &forms[f], H5T_STD_I32LE, BERTH_SCALAR, H5T_NATIVE_INT, &i);
            if (i < 40) {
                put_texts(file, name, &forms[f], &(const char *){name}, 1);
            }
        }
        H5Fclose(file);
        assert_int_equal(expect_read_as_by_library(context, "f.h5"), COUNT);
    }
}

static int height_of(const h5_entry *top) {
    int left = top->left == NULL ? 0 : height_of(top->left);
    int right = top->right == NULL ? 0 : height_of(top->right);
    return 1 + (left > right ? left : right);
}

static void a_map_stays_shallow_when_keys_come_in_order(void **state) {
    (void)state;
    enum { BITS = 12, COUNT = 1 << BITS };
    region arena = {0};
    h5_map rising = {0};
    h5_map falling = {0};
    for (uint64_t i = 0; i < COUNT; i++) {
        assert_true(bt_h5_map_add(&rising, &arena, range_key(i, 1), NULL));
        assert_true(bt_h5_map_add(&falling, &arena, range_key(COUNT - i, 1), NULL));
    }
    EXPECT_BETWEEN(height_of(rising.root), BITS, 2 * BITS);
    EXPECT_BETWEEN(height_of(falling.root), BITS, 2 * BITS);
    bt_region_free(&arena);
}

static void a_model_of_half_floats_is_loaded(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const char bias[] = "model_weights/dense/dense/bias:0";
    const float values[] = {0.5F, -1025};
    fetch(legacy_file);
    hid_t file = H5Fopen(legacy_file, H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t half = half_type(H5T_ORDER_LE);
    H5Ldelete(file, bias, H5P_DEFAULT);
    put_array(file, bias, hdf5_forms, half, BERTH_SHAPE(2), H5T_NATIVE_FLOAT, values);
    H5Tclose(half);
    H5Fclose(file);
    berth_model *model = NULL;
    berth_variable *weight = NULL;
    float loaded[2] = {NAN, NAN};
    EXPECT_OK(context, berth_model_load(context, legacy_file, NULL, &model));
    EXPECT_OK(context, berth_model_weight(model, berth_model_weight_count(model) - 1, &weight));
    EXPECT_OK(context, berth_variable_read(weight, loaded, sizeof loaded));
    assert_memory_equal(loaded, values, sizeof values);
    berth_model_destroy(model);
}

static berth_status write_hdf5(berth_context *context, hdf5_task task, void *user) {
    storage bytes = {.descriptor = open("f.h5", O_RDWR | O_CREAT | O_TRUNC, 0600)};
    berth_status status = bt_hdf5_write(context, "f.h5", &bytes, task, user);
    assert_true(status != BERTH_OK || lseek(bytes.descriptor, 0, SEEK_END) == (off_t)bytes.size);
    close(bytes.descriptor);
    return status;
}

enum { LARGE_COUNT = 20001 }; /* More floats than the writer buffers. */
static const int64_t big_integer = -(INT64_C(1) << 40);
static const int32_t integers[] = {-1, 2, INT32_MAX};

static berth_status add_samples(hdf5_file *file, void *floats) {
    TRY(bt_hdf5_add_group(file, "a/empty"));
    TRY(bt_hdf5_add_array(file, "a/b/scalar", HDF5_INT64, BERTH_SCALAR, &big_integer));
    TRY(bt_hdf5_add_array(file, "a/b/large", HDF5_FLOAT32, BERTH_SHAPE(3, LARGE_COUNT / 3),
                          floats));
    TRY(bt_hdf5_add_array(file, "nothing", HDF5_FLOAT32, BERTH_SHAPE(2, 0), NULL));
    return bt_hdf5_add_array(file, "tête", HDF5_INT32, BERTH_SHAPE(3), integers);
}

static void expect_array(hid_t file, const char *name, hid_t type, const void *values,
                         size_t size) {
    hid_t array = H5Dopen2(file, name, H5P_DEFAULT);
    hid_t stored = H5Dget_type(array);
    EXPECT(H5Tequal(stored, type) > 0, "%s is missing, or has another type", name);
    assert_int_equal(H5Dget_storage_size(array), size);
    void *found = test_memory(size, 1);
    assert_true(H5Dread(array, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, found) >= 0);
    assert_memory_equal(found, values, size);
    free(found);
    H5Tclose(stored);
    H5Dclose(array);
}

static void the_library_reads_what_berth_writes(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    float *floats = random_floats(LARGE_COUNT);
    EXPECT_OK(context, write_hdf5(context, add_samples, floats));
    hid_t file = H5Fopen("f.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    expect_array(file, "a/b/scalar", H5T_NATIVE_INT64, &big_integer, sizeof big_integer);
    expect_array(file, "a/b/large", H5T_NATIVE_FLOAT, floats, LARGE_COUNT * sizeof *floats);
    expect_array(file, "tête", H5T_NATIVE_INT32, integers, sizeof integers);
    H5G_info_t empty = {.nlinks = 1};
    H5Gget_info_by_name(file, "a/empty", &empty, H5P_DEFAULT);
    assert_int_equal(empty.nlinks, 0);
    H5Fclose(file);
    assert_int_equal(expect_read_as_by_library(context, "f.h5"), 4);
    free(floats);
}

static berth_status add_layers(hdf5_file *file, void *count) {
    for (int32_t i = 0; i < *(const int32_t *)count; i++) {
        TRY(bt_hdf5_add_array(file, bt_io_format("dense_%d", i).text, HDF5_INT32, BERTH_SCALAR,
                              &i));
    }
    return BERTH_OK;
}

/* The counts lie on both sides of each at which a group's tree gains a node or a level. */
static void the_library_searches_and_extends_the_groups_that_berth_writes(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    int32_t counts[] = {0, 8, 9, 256, 257, 8193};
    for (size_t c = 0; c < COUNT_OF(counts); c++) {
        EXPECT_OK(context, write_hdf5(context, add_layers, &counts[c]));
        hid_t file = H5Fopen("f.h5", H5F_ACC_RDWR, H5P_DEFAULT);
        int32_t added = 20;
        for (int32_t i = counts[c]; i < counts[c] + added; i++) {
            put_array(file, bt_io_format("dense_%d", i).text, hdf5_forms, H5T_NATIVE_INT32,
                      BERTH_SCALAR, H5T_NATIVE_INT32, &i);
        }
        H5G_info_t root = {0};
        H5Gget_info(file, &root);
        assert_int_equal(root.nlinks, counts[c] + added);
        for (int32_t i = 0; i < counts[c] + added; i++) {
            expect_array(file, bt_io_format("dense_%d", i).text, H5T_NATIVE_INT32, &i, sizeof i);
        }
        assert_true(H5Fclose(file) >= 0);
    }
}

static berth_status add_twice(hdf5_file *file, void *second) {
    TRY(bt_hdf5_add_array(file, "a/b", HDF5_INT64, BERTH_SCALAR, &big_integer));
    return bt_hdf5_add_array(file, second, HDF5_INT64, BERTH_SCALAR, &big_integer);
}

static void a_name_is_written_once(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    char names[][8] = {"a/b", "a", "a/b/c", ""};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        EXPECT_FAILURE(context, write_hdf5(context, add_twice, names[i]), BERTH_ERROR_DATA,
                       "the name is taken");
    }
}

static berth_status take_all(hdf5_file *file, void *user) {
    (void)user;
    json_t *texts = json_array();
    berth_status status = bt_hdf5_read_texts(file, "/", "list", texts);
    json_decref(texts);
    TRY(status);
    float values[5 * 5];
    return bt_hdf5_take(file, "group/array", HDF5_FLOAT32, values);
}

static contents small_file(const hdf5_form *form, hid_t type) {
    hid_t file = create_hdf5("f.h5", form);
    H5Gclose(create_group(file, "group", form));
    put_array(file, "group/array", form, type, BERTH_SHAPE(5, 5), H5T_NATIVE_FLOAT,
              (const float[5 * 5]){1});
    put_texts(file, "list", form, (const char *[]){"a", "b"}, 2);
    H5Fclose(file);
    return read_file("f.h5");
}

static void what_is_not_read_is_refused_by_name(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    const struct {
        hdf5_form form;
        hid_t type;
        const char *complaint;
    } cases[] = {
        {{.version = H5F_LIBVER_LATEST, .chunk_side = 2, .limit = H5S_UNLIMITED},
         H5T_IEEE_F32LE,
         "group/array has an unlimited size"},
        {{.chunk_side = 2100, .filters = "d", .limit = H5S_UNLIMITED},
         H5T_IEEE_F32LE,
         "far larger than itself"},
        {{.chunk_side = 2, .filters = "dd"}, H5T_IEEE_F32LE, "the same filter twice"},
        {{.address_size = 2}, H5T_IEEE_F32LE, "addresses of 2 bytes"},
        {{0}, H5T_STD_I8LE, "group/array holds neither IEEE floats"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        contents file = small_file(&cases[i].form, cases[i].type);
        EXPECT_FAILURE(context, read_memory(context, file, take_all, NULL), BERTH_ERROR_UNSUPPORTED,
                       cases[i].complaint);
        EXPECT_TEXT(berth_error_message(context), "save the model again");
        free(file.bytes);
    }
}

static void an_array_that_has_no_values_at_all_is_refused(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    const hdf5_form forms[] = {{0}, {.chunk_side = 2}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        hid_t written = create_hdf5("f.h5", &forms[i]);
        H5Gclose(create_group(written, "group", &forms[i]));
        H5Dclose(create_array(written, "group/array", &forms[i], H5T_IEEE_F32LE, BERTH_SHAPE(5, 5),
                              NULL));
        H5Fclose(written);
        contents file = read_file("f.h5");
        EXPECT_FAILURE(context, read_memory(context, file, take_all, NULL), BERTH_ERROR_DATA,
                       "group/array was never written");
        free(file.bytes);
    }
}

static void a_file_that_is_still_being_written_is_refused(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    hid_t written = create_hdf5("f.h5", &(hdf5_form){.version = H5F_LIBVER_LATEST});
    H5Fflush(written, H5F_SCOPE_GLOBAL);
    EXPECT_FAILURE(context, try_load(context, "f.h5"), BERTH_ERROR_DATA, "has not closed it");
    H5Fclose(written);
}

static void a_failure_of_the_system_is_not_called_damage(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    for (const hdf5_form *form = hdf5_forms; form < hdf5_forms + HDF5_FORM_COUNT; form++) {
        contents file = small_file(form, H5T_IEEE_F32LE);
        int64_t start = allocation_count;
        EXPECT_OK(context, read_memory(context, file, take_all, NULL));
        for (int64_t doomed = allocation_count - start; doomed > 0; doomed--) {
            failing_allocation = allocation_count + doomed;
            berth_status status = read_memory(context, file, take_all, NULL);
            failing_allocation = 0;
            EXPECT_FAILURE(context, status, BERTH_ERROR_MEMORY, "out of host memory");
        }
        /* The file shrinks after its size was taken. */
        storage bytes = {.descriptor = open("f.h5", O_RDWR), .size = file.size};
        assert_int_equal(ftruncate(bytes.descriptor, (off_t)file.size / 4), 0);
        EXPECT_FAILURE(context, bt_hdf5_read(context, "f.h5", &bytes, take_all, NULL),
                       BERTH_ERROR_DATA, "cannot read it: Input/output error");
        close(bytes.descriptor);
        free(file.bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(every_fixture_is_read_as_the_library_reads_it),
        FILE_TEST(each_form_is_read_as_the_library_reads_it),
        FILE_TEST(numbers_are_rounded_to_floats_and_clamped_to_integers),
        FILE_TEST(large_groups_are_read_whole),
        cmocka_unit_test(a_map_stays_shallow_when_keys_come_in_order),
        FILE_TEST(a_model_of_half_floats_is_loaded),
        FILE_TEST(the_library_reads_what_berth_writes),
        FILE_TEST(the_library_searches_and_extends_the_groups_that_berth_writes),
        FILE_TEST(a_name_is_written_once),
        FILE_TEST(what_is_not_read_is_refused_by_name),
        FILE_TEST(an_array_that_has_no_values_at_all_is_refused),
        FILE_TEST(a_file_that_is_still_being_written_is_refused),
        FILE_TEST(a_failure_of_the_system_is_not_called_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
