/* CSV files as people save them, and the errors for those that cannot be read for sure. */
#ifdef _WIN32
#include <windows.h>
#else
#include <iconv.h>
#endif
#include <locale.h>
#include <stdio.h>

#include "io/csv/cell.h"
#include "io/files.h"

static berth_status load(berth_context *context, const char *text, size_t size,
                         berth_data_options options, berth_data_files **files) {
    write_file("t.csv", text, size);
    return berth_data_files_load(context, "t.csv", &options, files);
}

static berth_data_options predicting(const char *const *target) {
    berth_data_options options = berth_data_defaults();
    options.targets = target;
    options.target_count = 1;
    return options;
}

static void expect_the_table(berth_context *context, const char *text, size_t size, bool has_header,
                             const char *encoding) {
    static const float x[] = {1.5F, -2, 0.25F, 3000, 7, 0.125F};
    static const int32_t y[] = {1, 0, 1};
    berth_data_files *files = NULL;
    berth_data_options options = predicting(&(const char *){has_header ? "kind" : "3"});
    options.encoding = encoding;
    berth_status status = load(context, text, size, options, &files);
    EXPECT(status == BERTH_OK, "%s\n%s", text, berth_error_message(context));
    EXPECT(files->x->shape.dims[0] == 3 && files->x->shape.dims[1] == 2, "another shape from %s",
           text);
    EXPECT_CLOSE((const float *)files->x->data, x, COUNT_OF(x), 0);
    assert_memory_equal(files->y->data, y, sizeof y);
    const berth_data_names *names = files->names;
    assert_int_equal(names->class_count, 2);
    assert_string_equal(names->classes[0], "a, b");
    assert_string_equal(names->classes[1], "caf\u00E9 \u20AC");
    assert_int_equal(names->input_count, has_header ? 2 : 0);
    if (has_header) {
        assert_string_equal(names->inputs[0], "w");
        assert_string_equal(names->inputs[1], "h");
    }
    berth_data_files_destroy(files);
}

#define CAFE "caf\u00E9 \u20AC"
#define ROWS "1.5,-2," CAFE "\n0.25,3e3,\"a, b\"\n7,.125," CAFE "\n"
#define CLEAN "w,h,kind\n" ROWS

static void every_way_of_saving_a_table_gives_the_same_result(void **state) {
    static const char *const with_header[] = {
        CLEAN,
        "\xEF\xBB\xBF" CLEAN,
        "w;h;kind\r\n1,5;-2;" CAFE "\r\n0,25;3000;a, b\r\n7;0,125;" CAFE "\r\n",
        "w;h;kind\r1.5;-2;" CAFE "\r0.25;3000;a, b\r7;0.125;" CAFE,
        "w\th\tkind\n1,5\t-2\t" CAFE "\n0,25\t3,0E+03\ta, b\n+7\t0,125\t" CAFE "\n",
        "w,h,kind\n\"1,5\",-2," CAFE "\n\"0,25\",3000,\"a, b\"\n7,\"0,125\"," CAFE "\n",
        "w;h;kind\n1,5;-2;" CAFE "\n0,25;3000\u00A0;a, b\n7;0,125;" CAFE "\n",
        "\"w\",\"h\",\"kind\"\n\"1.5\",\"-2\",\"" CAFE
        "\"\n\" 0.25 \",\"3e3\",\"a, b\"\n\"7\",\".125\",\"" CAFE "\"\n",
        " w , h ,\tkind\n 1.5 , -2 , " CAFE " \n\u00A00.25,\t3000. , \"a, b\" \n7,0.125," CAFE
        "\u00A0\n",
        "\n\nw,h,kind\n\n1.5,-2," CAFE "\n,,\n  \n0.25,3e3,\"a, b\"\n7,.125," CAFE "\n\n,,\n",
        "Measurements\n" CLEAN,
        "Measurements, spring\nYear,2020\n\n" CLEAN,
        "One, two, three\n\n" CLEAN,
        "Measurements,,\n,,\n" CLEAN,
        "sep=;\nTitle;;\nw;h;kind;\n1,5;-2;" CAFE ";\n0,25;3000;a, b;\n7;0,125;" CAFE ";\n",
        "# " CLEAN,
        "One, two, three\n" CLEAN,
        "# a\n# b\n# c\n# d\n# e\n# f\n" CLEAN,
    };
    static const char *const without[] = {ROWS, "Measurements\n\n" ROWS,
                                          "1,5;-2;" CAFE "\n0,25;3000;a, b\n7;0,125;" CAFE};
    berth_context *context = ((workspace *)*state)->context;
    for (size_t i = 0; i < COUNT_OF(with_header); i++) {
        expect_the_table(context, with_header[i], strlen(with_header[i]), true, NULL);
    }
    for (size_t i = 0; i < COUNT_OF(without); i++) {
        expect_the_table(context, without[i], strlen(without[i]), false, NULL);
    }
    EXPECT_TEXT(((workspace *)*state)->warnings, "skipped 2 rows of title before line 4");
}

#ifdef _WIN32
/* The text has no character beyond 16 bits. */
static char *encode(const char *text, const char *encoding, char *bytes, size_t room) {
    wchar_t units[128];
    int count = MultiByteToWideChar(CP_UTF8, 0, text, (int)strlen(text), units, COUNT_OF(units));
    int number = atoi(encoding + strcspn(encoding, "0123456789"));
    if (number != 16 && number != 32) {
        UINT page = number == 8 ? CP_UTF8 : (UINT)number;
        return bytes + WideCharToMultiByte(page, 0, units, count, bytes, (int)room, NULL, NULL);
    }
    for (int i = 0; i < count; i++) {
        for (int bit = 0; bit < number; bit += 8) {
            *bytes++ =
                (char)((uint32_t)units[i] >> (strstr(encoding, "BE") ? number - 8 - bit : bit));
        }
    }
    return bytes;
}
#else
static char *encode(const char *text, const char *encoding, char *bytes, size_t room) {
    iconv_t converter = iconv_open(encoding, "UTF-8");
    assert_int_equal(
        iconv(converter, &(char *){(char *)text}, &(size_t){strlen(text)}, &bytes, &room), 0);
    iconv_close(converter);
    return bytes;
}
#endif

static void expect_encoded(berth_context *context, const char *text, const char *encoding,
                           const char *declared) {
    char bytes[512];
    char *end = encode(text, encoding, bytes, sizeof bytes - 1);
    *end = '\0';
    expect_the_table(context, bytes, (size_t)(end - bytes), true, declared);
}

static void a_file_is_what_its_mark_or_else_the_option_declares(void **state) {
    static const char *const unicode[] = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"};
    berth_context *context = ((workspace *)*state)->context;
    for (size_t i = 0; i < COUNT_OF(unicode); i++) {
        expect_encoded(context, "\uFEFF" CLEAN, unicode[i], NULL);
        expect_encoded(context, "\uFEFF" CLEAN, unicode[i], "windows-1251");
        expect_encoded(context, CLEAN, unicode[i], unicode[i]);
    }
    expect_encoded(context, CLEAN, "windows-1252", "windows-1252");
    expect_encoded(context, CLEAN, "CP936", "gbk");
#ifndef _WIN32 /* Wine lacks it. */
    expect_encoded(context, CLEAN, "GB18030", "gb18030");
#endif

    /* Its last letter comes only when the converter is told that no accent follows. */
    static const char vietnamese[] = "x,y\n1,ba";
    berth_data_options options = predicting(&(const char *){"y"});
    options.encoding = "windows-1258";
    berth_data_files *files = NULL;
    EXPECT_OK(context, load(context, vietnamese, strlen(vietnamese), options, &files));
    assert_string_equal(files->names->classes[0], "ba");
    berth_data_files_destroy(files);
    options.encoding = "windows-9";
    EXPECT_FAILURE(context, load(context, vietnamese, strlen(vietnamese), options, &files),
                   BERTH_ERROR_ARGUMENT, "cannot convert from \"windows-9\"");
}

#define TEXT_AND_SIZE(text) text, sizeof(text) - 1

static void bytes_that_do_not_decode_are_an_error_with_their_line(void **state) {
    static const struct {
        const char *text;
        size_t size;
        const char *message;
    } cases[] = {
        {TEXT_AND_SIZE("x,y\r\n1,a\r\n2,\xEA\xEE\xF2\r\n"), "line 3 is not UTF-8; name its"},
        {TEXT_AND_SIZE("x,y\r1,caf\xC3"), "line 2 is not UTF-8"},
        {TEXT_AND_SIZE("x,y\n1,\xED\xA0\x80\n"), "line 2 is not UTF-8"},
        {TEXT_AND_SIZE("x,y\n1,\xF4\x90\x80\x80\n2,a\n"), "line 2 is not UTF-8"},
        {TEXT_AND_SIZE("\xFF\xFEy\0\n\0\0\xDC"),
         "line 2 is not UTF-16LE, as the file's byte-order"},
        {TEXT_AND_SIZE("x\0,\0y\0\n\0\xE9\0"), "line 1 has a zero byte"},
    };
    berth_context *context = ((workspace *)*state)->context;
    berth_data_files *files = NULL;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_FAILURE(
            context,
            load(context, cases[i].text, cases[i].size, predicting(&(const char *){"y"}), &files),
            BERTH_ERROR_DATA, cases[i].message);
        EXPECT_TEXT(berth_error_message(context), "with the data option encoding");
    }
}

/* With rows of an odd length, the pieces end at every place in a character. */
static void a_long_text_is_decoded_and_its_lines_counted_across_pieces(void **state) {
    enum { MANY = 110000 };
    static const char row[] = "1,\u20AC\U0001F600\r\n";
    const size_t size = MANY * strlen(row);
    berth_context *context = ((workspace *)*state)->context;
    char *text = test_memory(size + 1, 1);
    for (size_t i = 0; i < size; i++) {
        text[i] = row[i % strlen(row)];
    }
    berth_data_options options = predicting(&(const char *){"2"});
    berth_data_files *files = NULL;
    EXPECT_OK(context, load(context, text, size, options, &files));
    assert_true(files->x->shape.dims[0] == MANY && files->names->class_count == 1);
    berth_data_files_destroy(files);
    text[size] = '\xE9';
    EXPECT_FAILURE(context, load(context, text, size + 1, options, &files), BERTH_ERROR_DATA,
                   "line 110001 is not UTF-8");
    free(text);
}

static void the_locale_of_the_process_changes_nothing(void **state) {
    static const char text[] =
        "w,h,kind\n1.50000000000000000000000,-2," CAFE "\n0.25,3e3,\"a, b\"\n7,.125," CAFE "\n";
    EXPECT(setlocale(LC_ALL, "de_DE.UTF-8") != NULL || setlocale(LC_ALL, "German") != NULL,
           "there is no German locale; install locales-all");
    expect_the_table(((workspace *)*state)->context, text, strlen(text), true, NULL);
    assert_string_equal(localeconv()->decimal_point, ",");
    setlocale(LC_ALL, "C");
}

static void what_cannot_be_read_for_sure_is_an_error_with_its_place(void **state) {
    static const char *const cases[][2] = {
        {"a,b,y\r\n1,2,3\r\n\r\n4,5\r\n7,8,9\r\n", "line 4, column 3 (\"y\"): the cell is missing"},
        {"a,b,y\n1,2,3\n4,5,6,7\n7,8,9\n",
         "line 3, column 4: \"7\" is beyond the table's 3 columns"},
        {"a,b,y\nNX,NX,NX\n1,2,3\n4,5,6\n7,8,9\n",
         "line 2, column 1 (\"a\"): \"NX\" is not a number"},
        {"a,b,y\n1,2,\"x\ny\"\n4,inf,z\n7,8,z\n",
         "line 4, column 2 (\"b\"): \"inf\" is not a number"},
        {"a,b,y\n1,2,3\n4,5,!\n7,8,9\n1,1,1\n", "line 3, column 3 (\"y\"): \"!\" is not a number"},
        {"a,b,y\n1,2,7\n4,5,u\n7,8,v\n", "line 2, column 3 (\"y\"): 7 is a number among the names"},
        {"a,b,y\n1,1e39,3\n", "line 2, column 2 (\"b\"): 1e39 is too large"},
        {"a,b,y\n1,2,3\n1,0x10,3\n4,5,6\n4,5,6\n", "\"0x10\" is not a number"},
        {"a;b;y\n1,5;2;3\n4;5.5;6\n",
         "line 3, column 2 (\"b\"): 5.5 has another decimal mark than 1,5 in line 2, column 1"},
        {"a,b,y\n1,\"1,234\",3\n4,950,6\n", "line 2, column 2 (\"b\"): the ',' in 1,234 may be a "
                                            "decimal mark, or may separate thousands"},
        {"a;b;y\n1;1.234;3\n4;950;6\n", "the '.' in 1.234 may be a decimal mark"},
        {"a\tb\ty\n1\t1.234\t3\n4\t950\t6\n", "the '.' in 1.234 may be a decimal mark"},
        {"a;b;y\n1;2.5;3\n1;1.234,5;3\n", "1.234,5 has another decimal mark than 2.5"},
        {"1,NX,3\n4,5,6\n7,8,9\n",
         "line 1, column 2: \"NX\" is not a number, though others in the row are"},
        {"1,2\n4,5,6\n7,8,9\n", "line 1, column 3: the cell is missing"},
        {"0,1,2\n0.5,0.5,0.5\n1.5,1.5,1.5\n", "line 1, column 1: the row is unlike those below it"},
        {"0,1,2,3\n5,1,1,9\n", "its numbers may be the names of columns"},
        {"id,2019,2020\nu,.5,.5\nv,.5,.5\nw,.5,.5\nx,.5,.5\n", "its numbers may be the names"},
        {"4,3,kind\n1,1,u\n1,1,v\n1,1,u\n1,1,v\n1,1,u\n1,1,v\n1,1,u\n1,1,v\n",
         "its numbers may be the names"},
        {"a,y\nr1,1,2\nr2,3,4\n",
         "line 1, column 3: this looks like a header of 2 columns, but the rows have 3"},
        {"NX,u\n1,v\n2,u\n", "line 1, column 1: \"NX\" is not a number"},
        {"price\n1,5\n2,25\n",
         "line 2, column 1: this is two columns under a title, or one with decimal commas"},
        {"a,,y\n0,1,2\n1,3,4\n", "line 1, column 2: the header gives it no name"},
        {"a,a,y\n0,1,2\n", "line 1, column 2 (\"a\"): column 1 has the same name"},
        {"a,b,y\n1,2,u\n1,2,u\n3,4,\"v\n5,6,w\n",
         "line 4, column 3: a quote is out of place or is never closed"},
        {"a,b,y\n", "it has a header, but no rows"},
        {"\n \n", "the file has no rows"},
    };
    berth_context *context = ((workspace *)*state)->context;
    berth_data_files *files = NULL;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        berth_status status = load(context, cases[i][0], strlen(cases[i][0]),
                                   predicting(&(const char *){"-1"}), &files);
        EXPECT(status == BERTH_ERROR_DATA && files == NULL, "this was read: %s", cases[i][0]);
        EXPECT_TEXT(berth_error_message(context), cases[i][1]);
    }
}

static void expect_row(berth_context *context, const char *text, berth_data_options options,
                       const char *expected) {
    berth_data_files *files = NULL;
    EXPECT_OK(context, load(context, text, strlen(text), options, &files));
    short_text row = {""};
    const berth_array *arrays[] = {files->x, files->y};
    for (size_t a = 0; a < COUNT_OF(arrays) && arrays[a] != NULL; a++) {
        for (int64_t i = 0; i < berth_shape_count(arrays[a]->shape) / arrays[a]->shape.dims[0];
             i++) {
            double value = arrays[a]->dtype == BERTH_INT32
                               ? ((const int32_t *)arrays[a]->data)[i]
                               : (double)((const float *)arrays[a]->data)[i];
            bt_text_append(row.text, sizeof row.text, "%s%g", i > 0 ? " " : (a > 0 ? " > " : ""),
                           value);
        }
    }
    berth_data_files_destroy(files);
    assert_string_equal(row.text, expected);
}

static void columns_are_chosen_by_name_or_number(void **state) {
    static const char table[] = "id,a,\"b,c\",d,e\nx,1,2,3,4\n,5,6,7,8\n";
    static const char *const choices[][2] = {
        {"e,a", "2 3 > 4 1"}, {"b,c", "1 3 4 > 2"}, {"3-4", "1 4 > 2 3"}, {"-1, #2", "2 3 > 4 1"}};
    berth_context *context = ((workspace *)*state)->context;
    berth_data_options options = predicting(NULL);
    options.ignored = &(const char *){"id"};
    options.ignored_count = 1;
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        options.targets = choices[i];
        expect_row(context, table, options, choices[i][1]);
    }
    static const char *const mistakes[][2] = {
        {"z", "no column \"z\"; its columns are \"id\", \"a\""},
        {"6", "numbered from 1 to 5"},
        {"1", "chosen twice"},
        {"2-5", "no column is left to be an input"}};
    berth_data_files *files = NULL;
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        options.targets = mistakes[i];
        assert_int_equal(load(context, table, strlen(table), options, &files),
                         BERTH_ERROR_ARGUMENT);
        EXPECT_TEXT(berth_error_message(context), mistakes[i][1]);
    }
}

static void options_settle_what_is_ambiguous(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_data_options options = predicting(&(const char *){"#3"});
    options.header = BERTH_HEADER_PRESENT;
    expect_row(context, "0,1,2\n0.5,0.5,1.5\n", options, "0.5 0.5 > 1.5");
    options.header = BERTH_HEADER_ABSENT;
    expect_row(context, "0,1,2\n0.5,0.5,1.5\n", options, "0 1 > 2");
    options.labels = true;
    expect_row(context, "0,1,9\n0,1,10\n0,1,A\n", options, "0 1 > 1");
    expect_row(context, "2019,2020,y\n1,2,3\n", predicting(&(const char *){"y"}), "1 2 > 3");
    expect_row(context, "Year,2024\na,y\n1,2\n", predicting(&(const char *){"y"}), "1 > 2");
    expect_row(context, "# a b y\n1.0e+00 2.0e+00 3.0e+00\n", predicting(&(const char *){"y"}),
               "1 2 > 3");
    options = predicting(&(const char *){"y"});
    options.ignored = &(const char *){"tags"};
    options.ignored_count = 1;
    expect_row(context, "a;tags;y\n1;1,2,3,4,5,6;2\n;;\n3;1,2,3,4,5,6;4\n;;\n", options, "1 > 2");
    EXPECT_TEXT(((workspace *)*state)->warnings, "skipped 1 row of empty cells, from line 3 on");
    options = berth_data_defaults();
    options.part = BERTH_DATA_SAMPLES;
    options.skipped_lines = 2;
    expect_row(context, "Title\n1,2,3\nx\n7\n", options, "7");
    options.skipped_lines = 0;
    options.decimal_mark = ',';
    expect_row(context, "price\n1,5\n2,25\n", options, "1.5");
    expect_row(context, "a\tb\n1,234\t5\n", options, "1.234 5");
}

static void a_models_names_pick_the_columns_and_number_the_classes(void **state) {
    workspace *place = *state;
    const char *const inputs[] = {"b", "a"};
    const char *const classes[] = {"z", "7", "m"};
    berth_data_options options = berth_data_defaults();
    options.names = &(berth_data_names){sizeof(berth_data_names), 2, inputs, 1,
                                        &(const char *){"y"},     3, classes};
    expect_row(place->context, "y,a,note,b\n7,1,hello,2\n", options, "2 1 > 1");
    EXPECT_TEXT(place->warnings, "the model does not use \"note\"");
    static const char *const wrong[][2] = {
        {"y,a,b\nq,1,2\n",
         "line 2, column 1 (\"y\"): \"q\" is not one of the classes \"z\", \"7\", \"m\""},
        {"y,a,c\nz,1,2\n", "it lacks the column \"b\""}};
    berth_data_files *files = NULL;
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_int_equal(load(place->context, wrong[i][0], strlen(wrong[i][0]), options, &files),
                         BERTH_ERROR_DATA);
        EXPECT_TEXT(berth_error_message(place->context), wrong[i][1]);
    }
    options.part = BERTH_DATA_SAMPLES;
    expect_row(place->context, "a,y,b\n1,,2\n", options, "2 1");
    static const char too_wide[] = "b,a,note\n1,0\n0,1\n";
    EXPECT_FAILURE(place->context,
                   load(place->context, too_wide, strlen(too_wide), options, &files),
                   BERTH_ERROR_DATA, "a header of 3 columns, but the rows have 2");
    options.names =
        &(berth_data_names){sizeof(berth_data_names), 2, (const char *[]){"400", "410"}};
    expect_row(place->context, "410,400\n1,2\n", options, "2 1");
}

static void whole_numbers_from_2_to_the_24_on_are_exact(void **state) {
    static const char ids[] = "a,b,y\n1,-2,16777216\n16777217.0,9.876543210000000000e+08,3\n";
    static const char *const measurements[] = {"a,y\n16777217,16777215\n0.5,1\n",
                                               "a,y\n16777217,16777215\n3000000000,1\n"};
    berth_context *context = ((workspace *)*state)->context;
    berth_data_options options = predicting(&(const char *){"y"});
    berth_data_files *files = NULL;
    EXPECT_OK(context, load(context, ids, strlen(ids), options, &files));
    assert_true(files->x->dtype == BERTH_INT32 && files->y->dtype == BERTH_INT32);
    assert_memory_equal(files->x->data, ((const int32_t[]){1, -2, 16777217, 987654321}), 16);
    assert_memory_equal(files->y->data, ((const int32_t[]){16777216, 3}), 8);
    berth_data_files_destroy(files);
    for (size_t i = 0; i < COUNT_OF(measurements); i++) {
        EXPECT_OK(context,
                  load(context, measurements[i], strlen(measurements[i]), options, &files));
        assert_true(files->x->dtype == BERTH_FLOAT32 && files->y->dtype == BERTH_FLOAT32);
        assert_memory_equal(files->x->data, ((const float[]){0x1p24F, i == 0 ? 0.5F : 3e9F}), 8);
        assert_memory_equal(files->y->data, ((const float[]){16777215, 1}), 8);
        berth_data_files_destroy(files);
    }
}

static void note_share(void *user, const char *path, double share) {
    (void)path;
    double *shares = user;
    assert_true(share > shares[0] && share <= 1);
    shares[0] = share;
    shares[1]++;
}

/* With rows of an odd length, the pieces in which it is read end at every place in a row. */
static void a_long_file_is_read_whole_and_shows_progress(void **state) {
    enum { MANY = 400000 };
    berth_context *context = ((workspace *)*state)->context;
    FILE *file = fopen("long.csv", "wb");
    fputs("\xFF\xFE", file);
    for (int row = 0; row < MANY; row++) {
        char line[32];
        snprintf(line, sizeof line, "%06d;@\r\n", row);
        for (const char *next = line; *next != '\0'; next++) {
            fwrite(*next == '@' ? "\x3D\xD8\x00\xDE" : (const char[]){*next, 0}, 2,
                   *next == '@' ? 2 : 1, file);
        }
    }
    fclose(file);
    double shares[2] = {0, 0};
    berth_data_options options = predicting(&(const char *){"2"});
    options.progress = note_share;
    options.progress_user = shares;
    berth_data_files *files = NULL;
    EXPECT_OK(context, berth_data_files_load(context, "long.csv", &options, &files));
    assert_int_equal(files->x->shape.dims[0], MANY);
    for (int row = 0; row < MANY; row++) {
        assert_true(((const float *)files->x->data)[row] == (float)row);
    }
    assert_int_equal(files->names->class_count, 1);
    assert_string_equal(files->names->classes[0], "\U0001F600");
    assert_true(shares[0] == 1 && shares[1] > 20);
    berth_data_files_destroy(files);
}

static void input_beyond_the_limits_is_refused(void **state) {
    enum { SIZE = 3 << 20 };
    berth_context *context = ((workspace *)*state)->context;
    char *text = test_memory(SIZE, 1);
    berth_data_files *files = NULL;
    memset(text, 'x', SIZE);
    EXPECT_FAILURE(context, load(context, text, SIZE, berth_data_defaults(), &files),
                   BERTH_ERROR_DATA, "longer than the limit of 1048576 bytes");
    memset(text, ',', SIZE);
    EXPECT_FAILURE(context, load(context, text, SIZE, berth_data_defaults(), &files),
                   BERTH_ERROR_DATA, "more than the limit of 1048576 columns");
    free(text);
}

static void numbers_are_those_of_strtod(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 1000000; i++) {
        /* Halfway between two floats, where the rounding is decided by the last digit. */
        float single = ldexpf(random_between(&seed, -1, 1), (int)(random_bits(&seed) % 90) - 45);
        double value = i % 2 == 0 ? single : ((double)single + nextafterf(single, 0)) / 2;
        char text[80];
        int length = snprintf(text, sizeof text, i % 3 == 0 ? "%.*f" : "%.*e",
                              (int)(random_bits(&seed) % 22), value);
        float expected = (float)strtod(text, NULL);
        csv_cell cell;
        bt_cell_read(&cell, text, (size_t)length);
        EXPECT(cell.kind == CELL_NUMBER && (float)cell.value == expected, "%s is read as %.9g",
               text, cell.value);
    }
}

static void saved_text_cannot_become_a_formula(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    const berth_column columns[] = {{"=a", (const char *[]){"@sum", "x,\"y\"", "-1+1", "-1"}},
                                    {"n", NULL, (const float[]){-1.5F, 9, 2, 9, 0.25F, 9, 3}, 2}};
    EXPECT_OK(context, berth_table_save(context, "out.csv", columns, 2, 4));
    expect_text("out.csv", "'=a,n\n'@sum,-1.5\n\"x,\"\"y\"\"\",2\n'-1+1,0.25\n-1,3\n");
}

static void expect_classes(const berth_data_files *files, const char *const *expected,
                           size_t rows) {
    assert_int_equal(files->y->shape.dims[0], rows);
    for (size_t row = 0; row < rows; row++) {
        assert_string_equal(files->names->classes[((const int32_t *)files->y->data)[row]],
                            expected[row]);
    }
}

static void a_saved_table_is_read_back_with_the_same_names(void **state) {
    static const char *const classes[] = {"-ve", "'-ve",  "''=x", "'tis",
                                          "'",   " lead", "@a,b", "trail "};
    static const float numbers[COUNT_OF(classes)];
    const berth_column columns[] = {{"# of rooms", NULL, numbers, 1},
                                    {"-a", NULL, numbers, 1},
                                    {"'-a", NULL, numbers, 1},
                                    {"+/-", classes}};
    berth_context *context = ((workspace *)*state)->context;
    berth_data_options options = predicting(&columns[3].name);
    berth_data_names known = {sizeof known, .class_count = COUNT_OF(classes), .classes = classes};
    for (size_t by_model = 0; by_model < 2; by_model++) {
        size_t rows =
            COUNT_OF(classes) - 1 + by_model; /* Only a model knows of the last one's space. */
        options.names = by_model ? &known : NULL;
        EXPECT_OK(context, berth_table_save(context, "t.csv", columns, 4, (int64_t)rows));
        berth_data_files *files = NULL;
        EXPECT_OK(context, berth_data_files_load(context, "t.csv", &options, &files));
        expect_classes(files, classes, rows);
        for (size_t c = 0; c < 3; c++) {
            assert_string_equal(files->names->inputs[c], columns[c].name);
        }
        berth_data_files_destroy(files);
    }
    EXPECT_OK(context,
              berth_table_save(context, "t.csv", &(berth_column){"caf\xE9", classes}, 1, 0));
    expect_text("t.csv", "caf\\xE9\n");
}

static void apostrophes_that_berth_cannot_have_written_are_kept(void **state) {
    static const char mixed[] = "x,'-y\n1,'-ve\n2,-ve\n";
    static const char *const classes[] = {"'-ve", "-ve"};
    berth_context *context = ((workspace *)*state)->context;
    berth_data_options options = predicting(&(const char *){"'-y"});
    berth_data_names known = {sizeof known, .class_count = 2, .classes = classes};
    for (size_t by_model = 0; by_model < 2; by_model++) {
        options.names = by_model ? &known : NULL;
        berth_data_files *files = NULL;
        EXPECT_OK(context, load(context, mixed, strlen(mixed), options, &files));
        expect_classes(files, classes, 2);
        berth_data_files_destroy(files);
    }
    known.class_count = 1;
    expect_row(context, "x,'-y\n1,'-ve\n", options, "1 > 0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(every_way_of_saving_a_table_gives_the_same_result),
        FILE_TEST(a_file_is_what_its_mark_or_else_the_option_declares),
        FILE_TEST(bytes_that_do_not_decode_are_an_error_with_their_line),
        FILE_TEST(a_long_text_is_decoded_and_its_lines_counted_across_pieces),
        FILE_TEST(the_locale_of_the_process_changes_nothing),
        FILE_TEST(what_cannot_be_read_for_sure_is_an_error_with_its_place),
        FILE_TEST(columns_are_chosen_by_name_or_number),
        FILE_TEST(options_settle_what_is_ambiguous),
        FILE_TEST(a_models_names_pick_the_columns_and_number_the_classes),
        FILE_TEST(whole_numbers_from_2_to_the_24_on_are_exact),
        FILE_TEST(a_long_file_is_read_whole_and_shows_progress),
        FILE_TEST(input_beyond_the_limits_is_refused),
        cmocka_unit_test(numbers_are_those_of_strtod),
        FILE_TEST(saved_text_cannot_become_a_formula),
        FILE_TEST(a_saved_table_is_read_back_with_the_same_names),
        FILE_TEST(apostrophes_that_berth_cannot_have_written_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
