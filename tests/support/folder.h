/* Folders that last for one test, and the files in them. */
#ifndef BERTH_TESTS_SUPPORT_FOLDER_H
#define BERTH_TESTS_SUPPORT_FOLDER_H

#include "base/temporary_folder.h"
#include "support/support.h"

/* A test whose state is the path of a new folder, which is removed after it with all it holds. */
int set_up_cache_folder(void **state);
int tear_down_cache_folder(void **state);
#define CACHE_TEST(function) \
    cmocka_unit_test_setup_teardown(function, set_up_cache_folder, tear_down_cache_folder)

enum { MAX_LISTED_FILES = 64 };

typedef struct {
    size_t count;
    short_text paths[MAX_LISTED_FILES];
} file_listing;

short_text path_within(const char *folder, const char *name);

/* What a subfolder holds, which is nothing if it does not exist. */
file_listing list_subfolder(const char *folder, const char *name);

/* Makes those above a file that are missing. */
void make_folders_of(const char *path);

void flip_bit(const char *path, long byte, int bit);

#endif
