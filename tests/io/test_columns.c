/* Tables with text, dates and gaps, and the encodings that a model keeps for them. */
#include <stdio.h>

#include "io/files.h"

static berth_data_options predicting_y(void) {
    static const char *const target = "y";
    berth_data_options options = berth_data_defaults();
    options.targets = &target;
    options.target_count = 1;
    return options;
}

static berth_status load(const workspace *place, const char *text, berth_data_options options,
                         berth_data_files **files) {
    write_file("t.csv", text, strlen(text));
    return berth_data_files_load(place->context, "t.csv", &options, files);
}

/* `expected` has the samples, with " / " between them. */
static void expect_samples(const workspace *place, const char *text, berth_data_options options,
                           const char *expected) {
    berth_data_files *files = NULL;
    EXPECT_OK(place->context, load(place, text, options, &files));
    char found[1024] = "";
    for (int64_t i = 0; i < berth_shape_count(files->x->shape); i++) {
        const char *gap = i == 0 ? "" : (i % files->x->shape.dims[1] == 0 ? " / " : " ");
        bt_text_append(found, sizeof found, "%s%.8g", gap,
                       (double)((const float *)files->x->data)[i]);
    }
    berth_data_files_destroy(files);
    assert_string_equal(found, expected);
}

static void expect_refusal(const workspace *place, const char *text, berth_data_options options,
                           const char *message) {
    berth_data_files *files = NULL;
    EXPECT_FAILURE(place->context, load(place, text, options, &files), BERTH_ERROR_DATA, message);
}

static void each_kind_of_column_becomes_its_numbers(void **state) {
    static const char *const cases[][2] = {
        {"a,y\nred,1\nblue,2\nred,3\n", "0 1 / 1 0 / 0 1"},
        {"a,y\nred,1\n,2\nblue,3\n", "0 1 0 / 0 0 1 / 1 0 0"},
        {"a,y\nTrue,1\nFALSE,2\n", "1 / 0"},
        {"a,b,y\n1,7,1\nNA,8,2\n4,9,3\n", "1 0 7 / 2.5 1 8 / 4 0 9"},
        {"a,y\nn/a,1\n?,1\n-,1\n2,1\nNone,1\n#N/A,1\n", "2 1 / 2 1 / 2 1 / 2 0 / 2 1 / 2 1"},
        {"a,y\n1970-01-02,1\n2000-03-01 12:00,2\n", "1 / 11017.5"},
        {"a,y\n01/02/1970,1\n13/01/1970,2\n", "31 / 12"},
        {"a,y\n1/2/1970,1\n1/13/1970 6:00 PM,2\n", "1 / 12.75"},
        {"a,y\n2 Jan 1970,1\n\"February 1, 1970\",2\n", "1 / 31"},
        {"a,y\n1970-01-02T02:00:00+02:00,1\n1970-01-03T00:00:00Z,2\n", "1 / 2"},
        {"a,y\n06:00,1\n6:00:00 PM,2\n", "0.25 / 0.75"},
        {"a,b,y\nu,0.5,1\n\"1,2\",1,1\nu,2,1\n", "0 1 0.5 / 1 0 1 / 0 1 2"},
        {",a,y\n0,5,1\n1,6,2\n", "5 / 6"},
        {"Unnamed: 0,A,Y\n0,5,1\n1,6,2\n", "5 / 6"},
        {"a,b,y\n1,,1\n2,,2\n", "1 / 2"},
        {"a,y\n1,u\n100,\n200,NA\n,v\n3,u\n", "1 0 / 2 1 / 3 0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_samples(*state, cases[i][0], predicting_y(), cases[i][1]);
    }
    EXPECT_TEXT(((workspace *)*state)->warnings, "left out 2 rows with no target, from line 3 on");
}

static void a_first_row_with_gaps_is_no_header(void **state) {
    berth_data_options options = predicting_y();
    options.targets = &(const char *){"-1"};
    expect_samples(*state, "1,NA,3\n4,5,6\n7,8,9\n", options, "1 6.5 1 / 4 5 0 / 7 8 0");
    expect_samples(*state, ",,u\n1,1,v\n2,2,u\n", options, "1.5 1 1.5 1 / 1 0 1 0 / 2 0 2 0");
}

static void numbers_are_read_as_a_spreadsheet_shows_them(void **state) {
    static const char *const cases[][2] = {
        {"a,b,y\n\"3,450\",1,1\n\"1,234,567\",2,1\n", "3450 1 / 1234567 2"},
        {"a,b,y\n\"3,450\",1.5,1\n950,2,1\n", "3450 1.5 / 950 2"},
        {"a;b;y\n3.450;1,5;1\n-1.200,25;2;1\n", "3450 1.5 / -1200.25 2"},
        {"a;b;y\n3\u00A0450,5 \u20AC;12,5 %;1\n", "3450.5 0.125"},
        {"a,b,y\n\"$1,200\",50%,1\n-$3.50,-25%,1\n", "1200 0.5 / -3.5 -0.25"},
        {"a,y\n($5.00),1\n $ -  ,1\n\u22122.5,1\n", "-5 / 0 / -2.5"},
        {"a;y\n1'234.5;1\n", "1234.5"},
        {"a,b,y\n192.168.100.200,0.5,1\n10.0.0.1,1,1\n", "0 1 0.5 / 1 0 1"},
    };
    berth_data_options options = predicting_y();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_samples(*state, cases[i][0], options, cases[i][1]);
    }
    berth_data_files *files = NULL;
    EXPECT_OK(((workspace *)*state)->context,
              load(*state, "a,y\n1,\"$1,200.50\"\n", options, &files));
    EXPECT_NEAR(*(const float *)files->y->data, 1200.5, 0);
    berth_data_files_destroy(files);
    options.decimal_mark = '.';
    expect_samples(*state, "a,y\n\"3,450\",1\n", options, "3450");
    char table[512] = "a,y\n";
    for (int i = 0; i < 30; i++) {
        bt_text_append(table, sizeof table, "%d mm,1\n", i);
    }
    expect_refusal(*state, table, options, "\"0 mm\" is not a number");
}

static void options_say_what_the_file_cannot(void **state) {
    static const char dates[] = "a,y\n01/02/1970,1\n03/01/1970,2\n";
    berth_data_options options = predicting_y();
    expect_refusal(*state, dates, options,
                   "line 2, column 1 (\"a\"): 01/02/1970 may have the day or the month first");
    options.date_order = BERTH_MONTH_FIRST;
    expect_samples(*state, dates, options, "1 / 59");
    options.missing = &(const char *){"unknown"};
    options.missing_count = 1;
    expect_samples(*state, "a,y\n1,1\nunknown,1\n3,1\n", options, "1 0 / 2 1 / 3 0");
    options.categories = &(const char *){"A"};
    options.category_count = 1;
    expect_samples(*state, "a,y\n100000002,1\n100000001,1\n007,1\n7,1\n", options,
                   "0 0 1 0 / 0 1 0 0 / 1 0 0 0 / 0 0 0 1");
}

static void what_could_be_misread_is_refused(void **state) {
    static const char *const cases[][2] = {
        {"a,y\n20-03-15,1\n21-04-02,1\n", "20-03-15 may begin with its year"},
        {"a,y\n15/03/55,1\n", "may be in 1955 or in 2055"},
        {"a;b;y\n0.5;8,100;1\n", "8,100 has another decimal mark"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_refusal(*state, cases[i][0], predicting_y(), cases[i][1]);
    }
    char table[512] = "a,y\n";
    for (int i = 0; i < 30; i++) {
        bt_text_append(table, sizeof table, i % 10 == 9 ? "oops,%d\n" : "%d,1\n", i % 4);
    }
    expect_refusal(*state, table, predicting_y(), "\"oops\" is not a number");
}

static void all_problems_come_in_one_message(void **state) {
    static const char table[] = "a,b,c,y\n1,1,1/2/2020,1\n2,2,2/3/2020,1\n3o,3,3/4/2020,1\n4,4 m,4/"
                                "5/2020,1\n5,5,5/6/2020,1\n6,6\n";
    expect_refusal(*state, table, predicting_y(), "4 problems");
    const char *message = berth_error_message(((workspace *)*state)->context);
    EXPECT_TEXT(message, "\n  line 2, column 3 (\"c\"): 1/2/2020 may have");
    EXPECT_TEXT(message, "\n  line 4, column 1 (\"a\"): \"3o\" is not a number; mend it");
    EXPECT_TEXT(message, "\n  line 5, column 2 (\"b\"): \"4 m\" is not a number");
    EXPECT_TEXT(message, "\n  line 7, column 3 (\"c\"): the cell is missing");
}

static void a_new_model_is_spared_ids_and_free_text(void **state) {
    const workspace *place = *state;
    char table[2048] = "CustomerId,name,age,y\n";
    for (int i = 0; i < 30; i++) {
        bt_text_append(table, sizeof table, "%d,Person %d,%d,%d\n", 900 - 7 * i, i, 20 + 2 * i,
                       i % 3 * 5);
    }
    berth_data_options options = predicting_y();
    options.for_new_model = true;
    berth_data_files *files = NULL;
    EXPECT_OK(place->context, load(place, table, options, &files));
    assert_int_equal(files->x->shape.dims[1], 1);
    EXPECT_NEAR(((const float *)files->x->data)[1], 22, 0);
    assert_int_equal(files->names->class_count, 3);
    assert_string_equal(files->names->classes[((const int32_t *)files->y->data)[2]], "10");
    EXPECT_TEXT(place->warnings, "(\"CustomerId\") is left out");
    EXPECT_TEXT(place->warnings, "(\"name\") is left out");
    berth_data_options later = berth_data_defaults();
    later.part = BERTH_DATA_SAMPLES;
    later.names = files->names;
    expect_samples(place, "age\n5\n", later, "5");
    berth_data_files_destroy(files);
}

static void a_saved_model_encodes_new_rows_as_it_did_the_old(void **state) {
    const workspace *place = *state;
    berth_context *context = place->context;
    berth_data_files *files = NULL;
    EXPECT_OK(context,
              load(place,
                   "n,kind,day,y\n1,red,13/01/1970,1\n,blue,15/01/1970,2\n5,red,17/01/1970,3\n",
                   predicting_y(), &files));
    berth_model *model = berth_sequential(context, BERTH_SHAPE(5));
    berth_model_add(model, berth_dense(1, BERTH_LINEAR));
    EXPECT_OK(context, berth_model_set_data_names(model, files->names));
    berth_data_files_destroy(files);
    EXPECT_OK(context, berth_model_save(model, "m.keras"));
    berth_model_destroy(model);
    EXPECT_OK(context, berth_model_load(context, "m.keras", NULL, &model));

    berth_data_options options = berth_data_defaults();
    options.part = BERTH_DATA_SAMPLES;
    options.names = berth_model_data_names(model);
    expect_samples(place, "DAY,Kind,n\n01/02/1970,RED,NA\n,green,9\n", options,
                   "3 1 0 1 31 / 9 0 0 0 14");
    EXPECT_TEXT(place->warnings, "1 cell counts as unknown, such as \"green\"");
    expect_refusal(place, "day,kind,n\n01/02/1970,red,many\n", options, "\"many\" is not a number");
    expect_refusal(place, "day,kind,n\n04/13/1970,red,1\n", options,
                   "is not a date like those of the training data");
    berth_model_destroy(model);
}

static void a_data_set_with_another_encoding_is_refused(void **state) {
    const workspace *place = *state;
    berth_context *context = place->context;
    berth_model *model = berth_sequential(context, BERTH_SHAPE(2));
    berth_model_add(model, berth_dense(1, BERTH_LINEAR));
    berth_model_compile(model, berth_sgd(0.1), berth_mean_squared_error(), NULL);
    const berth_data_options options = predicting_y();
    static const char *const tables[] = {"a,y\nu,1\nv,2\n", "a,y\nv,1\nw,2\n"};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        berth_dataset *data = NULL;
        write_file("t.csv", tables[i], strlen(tables[i]));
        EXPECT_OK(context, berth_dataset_load(context, "t.csv", &options, &data, NULL));
        assert_int_equal(berth_model_fit(model, data, NULL), i == 0 ? BERTH_OK : BERTH_ERROR_DATA);
        berth_dataset_destroy(data);
    }
    EXPECT_TEXT(berth_error_message(context), "category 0 is \"v\" in the data set, but \"u\"");
    berth_model_destroy(model);
}

static void kept_cells_stay_as_they_are_written(void **state) {
    const workspace *place = *state;
    berth_data_options options = predicting_y();
    options.kept = &(const char *){"a"};
    options.kept_count = 1;
    berth_data_files *files = NULL;
    EXPECT_OK(place->context, load(place, "a,y\n007,1\n8,\n1.50,2\n", options, &files));
    assert_string_equal(files->kept[0].texts[0], "007");
    assert_string_equal(files->kept[0].texts[1], "1.50");
    berth_data_files_destroy(files);
}

static void a_workbook_is_to_be_saved_as_csv(void **state) {
    expect_refusal(*state, "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1", predicting_y(),
                   "save the sheet as CSV");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(each_kind_of_column_becomes_its_numbers),
        FILE_TEST(a_first_row_with_gaps_is_no_header),
        FILE_TEST(numbers_are_read_as_a_spreadsheet_shows_them),
        FILE_TEST(options_say_what_the_file_cannot),
        FILE_TEST(what_could_be_misread_is_refused),
        FILE_TEST(all_problems_come_in_one_message),
        FILE_TEST(a_new_model_is_spared_ids_and_free_text),
        FILE_TEST(a_saved_model_encodes_new_rows_as_it_did_the_old),
        FILE_TEST(a_data_set_with_another_encoding_is_refused),
        FILE_TEST(kept_cells_stay_as_they_are_written),
        FILE_TEST(a_workbook_is_to_be_saved_as_csv),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
