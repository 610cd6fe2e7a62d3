/* The file system and text, as every library and program reaches them. */
#include <errno.h>

#include "base/locales.h"
#include "base/mapping.h"
#include "base/temporary_file.h"
#include "base/text.h"
#include "support/folder.h"

#define NAME "mod\u00E8le \u6A21\u578B.keras"

static bool holds(const char *path, const char *text) {
    char found[16] = "";
    int file = bt_file_open(path, OPEN_READ);
    int64_t count = bt_file_read_at(file, found, sizeof found - 1, 0);
    bt_file_close(file);
    return count == (int64_t)strlen(text) && strcmp(found, text) == 0;
}

static void save(const char *path, const char *text, bool commits) {
    temporary_file file;
    assert_true(bt_temporary_open(&file, path));
    fputs(text, bt_temporary_stream(&file));
    assert_true(!commits || bt_temporary_commit(&file));
    bt_temporary_close(&file);
}

static void a_file_is_replaced_only_by_a_commit(void **state) {
    char path[PATH_BYTES];
    assert_true(bt_path_join(*state, NAME, path));
    save(path, "first\n", true);
    file_facts first = bt_path_inspect(path);
    save(path, "dropped", false);
    assert_true(holds(path, "first\n") && are_one_file(first, bt_path_inspect(path)));
    save(path, "second", true);
    assert_true(holds(path, "second") && !are_one_file(first, bt_path_inspect(path)));

    text_list names = {0};
    assert_true(bt_folder_list(*state, &names));
    assert_true(names.count == 1 && bt_texts_find(&names, NAME) == 0);
    bt_texts_free(&names);
    bt_path_remove(path);
    assert_true(kind_of_path(path) == PATH_MISSING && errno == ENOENT);

    temporary_file file;
    assert_true(!bt_temporary_open(&file, *state) && errno == EISDIR);
    bt_temporary_close(&file);
}

static void a_mapping_outlasts_its_unnamed_file(void **state) {
    enum { BYTES = 1 << 20 };
    int file = bt_unnamed_file(*state);
    assert_true(bt_file_resize(file, BYTES) && bt_file_write_at(file, "z", 1, BYTES - 1));
    int64_t data = bt_file_skip_hole(file, 0);
    assert_true(data >= 0 && data < BYTES);
    char *mapping = bt_file_map(file, BYTES);
    bt_file_close(file);
    assert_true(mapping != NULL && mapping[0] == 0 && mapping[BYTES - 1] == 'z');
    bt_file_unmap(mapping, BYTES);
    text_list names = {0};
    assert_true(bt_folder_list(*state, &names) && names.count == 0);
}

static void only_whole_shortest_characters_of_unicode_are_utf8(void **state) {
    (void)state;
    static const struct {
        const char *text;
        size_t length;
    } cases[] = {{"a", 1},
                 {"\xC2\x80", 2},
                 {"\xEF\xBF\xBF", 3},
                 {"\xF4\x8F\xBF\xBF", 4},
                 {"\x80", 0},
                 {"\xC1\xBF", 0},
                 {"\xE0\x9F\xBF", 0},
                 {"\xE6\xA8", 0},
                 {"\xED\xA0\x80", 0},
                 {"\xF0\x8F\xBF\xBF", 0},
                 {"\xF4\x90\x80\x80", 0},
                 {"\xF8\x88\x80\x80\x80", 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(bt_utf8_length(cases[i].text), cases[i].length);
    }
}

static void a_converter_says_what_stopped_it(void **state) {
    (void)state;
    static const struct {
        const char *encoding;
        const char *bytes;
        size_t count;
        const char *text;
        int cause;
    } cases[] = {{"windows-1251", "\xE4\xE0", 2, "\u0434\u0430", 0},
                 {"iso-8859-2", "\xB1", 1, "\u0105", 0},
                 {"GBK", "a\xC4\xA3\xD0", 4, "a\u6A21", EINVAL},
                 {"UTF-16LE", "a\0\x3D\xD8\0\xDE", 6, "a\U0001F600", 0},
                 {"UTF-32BE", "\0\1\xF6\0", 4, "\U0001F600", 0},
                 {"UTF-8", "a\xFFxyz", 5, "a", EILSEQ}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        os_converter *converter = bt_converter_open(cases[i].encoding);
        char text[32] = "";
        int cause =
            bt_converter_run(converter, &(char *){(char *)cases[i].bytes},
                             &(size_t){cases[i].count}, &(char *){text}, &(size_t){sizeof text});
        bt_converter_close(converter);
        assert_int_equal(cause, cases[i].cause);
        assert_string_equal(text, cases[i].text);
    }
    assert_true(bt_converter_open("no such encoding") == NULL && errno == EINVAL);
}

static void a_path_may_be_longer_than_windows_usually_allows(void **state) {
    char folder[PATH_BYTES];
    char path[PATH_BYTES];
    snprintf(folder, sizeof folder, "%s", (const char *)*state);
    while (strlen(folder) < 400) {
        assert_true(bt_temporary_folder(folder, "a folder with a name of some length", path));
        memcpy(folder, path, sizeof folder);
    }
    assert_true(bt_path_join(folder, NAME, path));
    save(path, "first", true);
    save(path, "second", true);
    assert_true(holds(path, "second"));
}

static void each_temporary_folder_is_new(void **state) {
    char first[PATH_BYTES];
    char second[PATH_BYTES];
    assert_true(bt_temporary_folder(*state, "t", first) &&
                bt_temporary_folder(*state, "t", second));
    assert_string_not_equal(first, second);
    assert_true(bt_remove_tree(first) && kind_of_path(second) == PATH_FOLDER);
    assert_true(!bt_temporary_folder(first, "t", second) && errno == ENOENT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(a_file_is_replaced_only_by_a_commit),
        CACHE_TEST(a_path_may_be_longer_than_windows_usually_allows),
        CACHE_TEST(each_temporary_folder_is_new),
        CACHE_TEST(a_mapping_outlasts_its_unnamed_file),
        cmocka_unit_test(only_whole_shortest_characters_of_unicode_are_utf8),
        cmocka_unit_test(a_converter_says_what_stopped_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
