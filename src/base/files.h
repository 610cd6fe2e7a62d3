/* What the cache asks of the file system, beyond standard C. */
#ifndef BERTH_BASE_FILES_H
#define BERTH_BASE_FILES_H

#include <stdio.h>

#include "base/memory.h"

/* Opens a file for reading bytes, without blocking if it is a pipe; or returns NULL. */
FILE *bt_file_open(const char *path);

/* Makes a new file for writing bytes, or returns NULL. The last 6 letters of `path` are replaced so
 * that it is unique. */
FILE *bt_file_create_unique(char *path);

/* Renames a file over any other of that name, in one step. */
bool bt_file_replace(const char *from, const char *to);

typedef struct {
    int64_t bytes;
    int64_t changed; /* Seconds since 1970. */
} file_facts;

bool bt_file_inspect(const char *path, file_facts *facts);

/* Makes it look as if it was changed just now. */
void bt_file_touch(const char *path);

/* Makes a folder that is private to the user, if it can. */
void bt_folder_create(const char *path);

bool bt_folder_is_writable(const char *path);

/* Where the user's programs keep caches, or NULL. */
const char *bt_user_cache_folder(region *memory);

#endif
