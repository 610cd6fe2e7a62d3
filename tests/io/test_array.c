/* Reading NPY and IDX files, whole and damaged. */
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "berth/io.h"
#include "support/support.h"

typedef struct {
    unsigned char bytes[512];
    size_t size;
} file_image;

static void append(file_image *file, const void *data, size_t size) {
    memcpy(file->bytes + file->size, data, size);
    file->size += size;
}

#define TEXT_AND_SIZE(text) text, sizeof(text) - 1

static file_image npy(const char *type, const char *order, const char *shape, const char *data,
                      size_t size) {
    char header[200];
    int length =
        snprintf(header, sizeof header, "{'descr': %s, 'fortran_order': %s, 'shape': %s, }  \n",
                 type, order, shape);
    file_image file = {0};
    append(&file, TEXT_AND_SIZE("\x93NUMPY\x01\x00"));
    append(&file, (const unsigned char[]){(unsigned char)length, 0}, 2);
    append(&file, header, (size_t)length);
    append(&file, data, size);
    return file;
}

static file_image raw(const char *data, size_t size) {
    file_image file = {0};
    append(&file, data, size);
    return file;
}

static file_image gzipped(file_image plain) {
    enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS };
    file_image packed = {0};
    z_stream stream = {.next_in = plain.bytes,
                       .avail_in = (uInt)plain.size,
                       .next_out = packed.bytes,
                       .avail_out = sizeof packed.bytes};
    assert_int_equal(deflateInit2(&stream, 6, Z_DEFLATED, GZIP_WINDOW_BITS, 8, Z_DEFAULT_STRATEGY),
                     Z_OK);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    packed.size = stream.total_out;
    deflateEnd(&stream);
    return packed;
}

static berth_status load(berth_context *context, file_image file, berth_array **array) {
    char path[] = "berth-test-XXXXXX";
    int descriptor = mkstemp(path);
    assert_int_equal(write(descriptor, file.bytes, (unsigned)file.size), file.size);
    close(descriptor);
    berth_status status = berth_array_load(context, path, array);
    unlink(path);
    assert_true(status == BERTH_OK ||
                (*array == NULL && strstr(berth_error_message(context), path) != NULL));
    return status;
}

static void expect_array(berth_context *context, file_image file, berth_dtype dtype,
                         const char *shape, const void *values) {
    for (int packed = 0; packed < 2; packed++) {
        berth_array *array = NULL;
        EXPECT_OK(context, load(context, packed ? gzipped(file) : file, &array));
        assert_int_equal(array->dtype, dtype);
        assert_string_equal(bt_shape_text(&array->shape).text, shape);
        assert_memory_equal(array->data, values,
                            (size_t)berth_shape_count(array->shape) * berth_dtype_size(dtype));
        berth_array_destroy(array);
    }
}

static void expect_refused(berth_context *context, file_image file, const char *text) {
    berth_array *array = NULL;
    EXPECT_FAILURE(context, load(context, file, &array), BERTH_ERROR_DATA, text);
}

static void npy_elements_of_every_kind_are_read(void **state) {
    expect_array(*state, npy("'|u1'", "False", "(2, 3)", TEXT_AND_SIZE("\1\2\3\4\5\xFF")),
                 BERTH_UINT8, "2x3", "\1\2\3\4\5\xFF");
    expect_array(*state, npy("'|u1'", "True", "(2, 3)", TEXT_AND_SIZE("\1\4\2\5\3\6")), BERTH_UINT8,
                 "2x3", "\1\2\3\4\5\6");
    expect_array(*state, npy("'|b1'", "False", "(2,)", TEXT_AND_SIZE("\1\0")), BERTH_UINT8, "2",
                 "\1\0");
    expect_array(*state, npy("'|i1'", "False", "(2L,)", TEXT_AND_SIZE("\x80\x7F")), BERTH_INT32,
                 "2", (const int32_t[]){-128, 127});
    expect_array(*state, npy("'>u2'", "False", "(1,)", TEXT_AND_SIZE("\xFF\1")), BERTH_INT32, "1",
                 (const int32_t[]){65281});
    expect_array(*state,
                 npy("'<i8'", "False", "()", TEXT_AND_SIZE("\xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF")),
                 BERTH_INT32, "scalar", (const int32_t[]){-2});
    expect_array(*state, npy("'<f2'", "False", "(3,)", TEXT_AND_SIZE("\0\xC1\1\0\0\x7C")),
                 BERTH_FLOAT32, "3", (const float[]){-2.5F, 0x1p-24F, INFINITY});
    expect_array(*state, npy("'<f4'", "False", "(1,)", TEXT_AND_SIZE("\0\0\xC0\x3F")),
                 BERTH_FLOAT32, "1", (const float[]){1.5F});
    expect_array(*state, npy("'>f8'", "False", "(1,)", TEXT_AND_SIZE("\xBF\xF8\0\0\0\0\0\0")),
                 BERTH_FLOAT32, "1", (const float[]){-1.5F});
}

static void a_type_may_be_spelled_in_any_of_numpys_ways(void **state) {
    static const char *const singles[] = {"'f4'", "'=f4'",     "'|f4'",
                                          "'f'",  "'float32'", "u'single'"};
    const float single = 1.5F;
    for (size_t i = 0; i < COUNT_OF(singles); i++) {
        expect_array(*state, npy(singles[i], "False", "(1,)", (const char *)&single, sizeof single),
                     BERTH_FLOAT32, "1", &single);
    }
    expect_array(*state, npy("'>d'", "False", "(1,)", TEXT_AND_SIZE("\x3F\xF8\0\0\0\0\0\0")),
                 BERTH_FLOAT32, "1", &single);
    expect_array(*state, npy("'?'", "False", "(1,)", TEXT_AND_SIZE("\1")), BERTH_UINT8, "1", "\1");
    expect_array(*state, npy("'b'", "False", "(1,)", TEXT_AND_SIZE("\xFF")), BERTH_INT32, "1",
                 (const int32_t[]){-1});
    expect_refused(*state, npy("'c8'", "False", "(1,)", TEXT_AND_SIZE("")), "not a real number");
}

static void idx_is_big_endian(void **state) {
    expect_array(*state, raw(TEXT_AND_SIZE("\0\0\x08\2\0\0\0\2\0\0\0\1\7\x09")), BERTH_UINT8, "2x1",
                 "\7\x09");
    expect_array(*state, raw(TEXT_AND_SIZE("\0\0\x0B\1\0\0\0\1\xFF\xFE")), BERTH_INT32, "1",
                 (const int32_t[]){-2});
    expect_array(*state, raw(TEXT_AND_SIZE("\0\0\x0D\1\0\0\0\1\x3F\xC0\0\0")), BERTH_FLOAT32, "1",
                 (const float[]){1.5F});
}

static void a_file_cut_at_any_byte_is_refused(void **state) {
    const file_image whole[] = {npy("'<i2'", "False", "(2, 2)", TEXT_AND_SIZE("abcdefgh")),
                                raw(TEXT_AND_SIZE("\0\0\x08\1\0\0\0\3abc"))};
    for (size_t i = 0; i < 2 * COUNT_OF(whole); i++) {
        file_image file = i % 2 == 0 ? whole[i / 2] : gzipped(whole[i / 2]);
        while (--file.size > 0) {
            expect_refused(*state, file, "truncated");
        }
        expect_refused(*state, file, "empty");
    }
}

static void a_bad_file_is_refused_with_its_cause(void **state) {
    expect_refused(*state, raw(TEXT_AND_SIZE("1,2,3\n")), "neither an NPY nor an IDX");
    expect_refused(*state, raw(TEXT_AND_SIZE("PK\3\4....")), "NPZ archive");
    expect_refused(*state, raw(TEXT_AND_SIZE("\0\0\x07\1")), "0x07 is not a type");
    expect_refused(*state, raw(TEXT_AND_SIZE("\0\0\x08\x09")), "9 axes");
    expect_refused(*state, raw(TEXT_AND_SIZE("\0\0\x08\1\0\0\0\1ab")), "more than the 1 elements");
    expect_refused(*state, npy("'|u1'", "False", "(1000000, 1000000)", TEXT_AND_SIZE("a")),
                   "promises 1000000000000 elements, but it holds 1");
    expect_refused(*state, npy("'|u1'", "False", "(9999999999, 9999999999)", TEXT_AND_SIZE("")),
                   "more than 2^40");
    expect_refused(*state, npy("'|u1'", "False", "(0, 3)", TEXT_AND_SIZE("")), "no elements");
    expect_refused(*state, npy("'|u1'", "False", "(-1,)", TEXT_AND_SIZE("")),
                   "header cannot be read");
    expect_refused(*state, npy("'|O'", "False", "(1,)", TEXT_AND_SIZE("")),
                   "'|O', which is not a real number");
    expect_refused(*state, npy("[('a', '<f4')]", "False", "(1,)", TEXT_AND_SIZE("")),
                   "named fields");
    expect_refused(*state, npy("'<u4'", "False", "(1,)", TEXT_AND_SIZE("\0\0\0\x80")),
                   "2147483648, which does not fit in int32");
    expect_refused(*state, npy("'>f8'", "False", "(1,)", TEXT_AND_SIZE("\x7F\0\0\0\0\0\0\0")),
                   "does not fit in float32");
    file_image damaged = gzipped(raw(TEXT_AND_SIZE("\0\0\x08\1\0\0\0\1a")));
    damaged.bytes[damaged.size - 8] ^= 1;
    expect_refused(*state, damaged, "damaged");
    berth_array *array = NULL;
    EXPECT_FAILURE(*state, berth_array_load(*state, "/no/such/file", &array), BERTH_ERROR_DATA,
                   "No such file");
    EXPECT_FAILURE(*state, berth_array_load(*state, "/", &array), BERTH_ERROR_DATA,
                   "Is a directory");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(npy_elements_of_every_kind_are_read),
        CONTEXT_TEST(a_type_may_be_spelled_in_any_of_numpys_ways),
        CONTEXT_TEST(idx_is_big_endian),
        CONTEXT_TEST(a_file_cut_at_any_byte_is_refused),
        CONTEXT_TEST(a_bad_file_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
