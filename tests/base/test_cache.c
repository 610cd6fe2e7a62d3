/* A shelf gives back exactly what was stored or nothing, and stays within its bounds. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/cache.h"
#include "support/folder.h"

enum { BLOCK = 4096, DAY = 24 * 3600 };

static const char entry[] = "what a driver has compiled";

static cache_shelf shelf_in(const char *folder) {
    return (cache_shelf){folder, "shelf", 3 * (int64_t)BLOCK};
}

static void store(const char *folder, uint64_t key) {
    assert_true(bt_shelf_store(shelf_in(folder), key, entry, sizeof entry));
}

static bool holds(const char *folder, uint64_t key) {
    size_t bytes = 1;
    char *data = bt_shelf_load(shelf_in(folder), key, &bytes);
    bool found = data != NULL;
    assert_int_equal(bytes, found ? sizeof entry : 0);
    assert_true(!found || memcmp(data, entry, sizeof entry) == 0);
    free(data);
    return found;
}

static void age(const char *folder, const char *name, int days) {
    struct timespec then = {.tv_sec = time(NULL) - (time_t)days * DAY};
    const struct timespec times[] = {then, then};
    assert_int_equal(utimensat(AT_FDCWD, path_within(folder, name).text, times, 0), 0);
}

static void create_file(const char *folder, const char *name) {
    assert_int_equal(close(creat(path_within(folder, name).text, S_IRUSR)), 0);
}

static void no_changed_bit_or_length_goes_unseen(void **state) {
    store(*state, 1);
    short_text path = path_within(*state, "shelf/0000000000000001");
    struct stat facts;
    assert_int_equal(stat(path.text, &facts), 0);
    for (long bit = 0; bit < facts.st_size * 8; bit++) {
        flip_bit(path.text, bit / 8, (int)(bit % 8));
        EXPECT(!holds(*state, 1), "bit %ld may change", bit);
        flip_bit(path.text, bit / 8, (int)(bit % 8));
    }
    for (off_t length = 0; length < 2 * facts.st_size; length++) {
        store(*state, 1);
        assert_int_equal(truncate(path.text, length), 0);
        assert_int_equal(holds(*state, 1), length == facts.st_size);
    }
    assert_int_equal(truncate(path.text, (off_t)1 << 36), 0);
    assert_false(holds(*state, 1));
}

static void what_is_not_its_entry_is_not_read(void **state) {
    store(*state, 1);
    short_text other = path_within(*state, "shelf/0000000000000002");
    assert_int_equal(rename(path_within(*state, "shelf/0000000000000001").text, other.text), 0);
    assert_false(holds(*state, 2));
    assert_int_equal(remove(other.text) | mkfifo(other.text, S_IRWXU), 0);
    assert_false(holds(*state, 2));
    assert_int_equal(remove(other.text) | mkdir(other.text, S_IRWXU), 0);
    assert_false(holds(*state, 2));
    assert_false(bt_shelf_store(shelf_in(*state), 2, entry, sizeof entry));
    assert_int_equal(list_subfolder(*state, "shelf").count, 1);
}

static void a_folder_that_cannot_be_made_keeps_nothing(void **state) {
    create_file(*state, "file");
    short_text blocked = path_within(*state, "file/cache");
    const char *const folders[] = {blocked.text, NULL};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        assert_false(bt_shelf_is_writable(shelf_in(folders[i])));
        assert_false(bt_shelf_store(shelf_in(folders[i]), 1, entry, sizeof entry));
        assert_false(holds(folders[i], 1));
    }
    assert_true(bt_shelf_is_writable(shelf_in(*state)));
}

static void a_full_shelf_drops_what_was_used_longest_ago(void **state) {
    const char *const names[] = {"shelf/0000000000000001", "shelf/0000000000000002",
                                 "shelf/0000000000000003"};
    for (int i = 0; i < 3; i++) {
        store(*state, (uint64_t)i + 1);
        age(*state, names[i], 3 - i);
    }
    assert_true(holds(*state, 1));
    store(*state, 4);
    assert_false(holds(*state, 2));
    assert_true(holds(*state, 1) && holds(*state, 3) && holds(*state, 4));
    static const char large[3 * BLOCK];
    assert_false(bt_shelf_store(shelf_in(*state), 5, large, sizeof large));
    assert_int_equal(list_subfolder(*state, "shelf").count, 3);
}

static void stale_entries_and_temporary_files_go_and_other_files_stay(void **state) {
    const char *const names[] = {"shelf/0000000000000001", "shelf/.berth-123-4", "shelf/notes.txt",
                                 "shelf/0000000000000001.txt"};
    assert_true(bt_shelf_is_writable(shelf_in(*state)));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        create_file(*state, names[i]);
        age(*state, names[i], 31);
    }
    store(*state, 2);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_int_equal(access(path_within(*state, names[i]).text, F_OK) == 0, i >= 2);
    }
}

static void a_reader_finds_a_whole_entry_while_other_processes_write(void **state) {
    enum { WRITERS = 3, WRITES = 200 };
    cache_shelf roomy = {*state, "shelf", 1 << 20};
    store(*state, 1);
    for (int w = 0; w < WRITERS; w++) {
        if (fork() == 0) {
            bool kept = true;
            for (int i = 0; i < WRITES; i++) {
                kept &= bt_shelf_store(roomy, 1, entry, sizeof entry);
            }
            _exit(!kept);
        }
    }
    for (int ended = 0; ended < WRITERS;) {
        assert_true(holds(*state, 1));
        int status = 0;
        ended += waitpid(-1, &status, WNOHANG) != 0;
        assert_int_equal(status, 0);
    }
    assert_int_equal(list_subfolder(*state, "shelf").count, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(no_changed_bit_or_length_goes_unseen),
        CACHE_TEST(what_is_not_its_entry_is_not_read),
        CACHE_TEST(a_folder_that_cannot_be_made_keeps_nothing),
        CACHE_TEST(a_full_shelf_drops_what_was_used_longest_ago),
        CACHE_TEST(stale_entries_and_temporary_files_go_and_other_files_stay),
        CACHE_TEST(a_reader_finds_a_whole_entry_while_other_processes_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
