/* Files and folders. posix/ and windows/ each answer all of it.
 *
 * Paths are UTF-8 on every system, and a failure leaves its cause in errno. An open file is one of
 * the C library's descriptors: it holds plain bytes, and no child process inherits it. */
#ifndef BERTH_BASE_FILES_H
#define BERTH_BASE_FILES_H

#include <stdio.h>

#include "base/text_list.h"

enum { PATH_BYTES = 4096, NO_FILE = -1 };

/* A pipe or a device is PATH_OTHER. */
typedef enum { PATH_MISSING, PATH_FILE, PATH_FOLDER, PATH_OTHER } path_kind;

typedef struct {
    path_kind kind; /* PATH_MISSING if it cannot be inspected, and the rest are then zeros. */
    int64_t bytes;
    int64_t changed; /* Seconds since 1970, */
    int64_t changed_nanoseconds;
    uint64_t volume; /* These two tell it from every other file. */
    uint64_t number;
    unsigned permissions;
} file_facts;

/* The first follows a symbolic link, and to the second that is a PATH_OTHER. */
file_facts bt_path_inspect(const char *path);
file_facts bt_path_inspect_link(const char *path);

/* The absolute path of something that exists, with all links followed. */
bool bt_path_resolve(const char *path, char resolved[PATH_BYTES]);

/* Whether a file may be written, or files may be made in a folder. */
bool bt_path_is_writable(const char *path);

/* Renames a file over any other of that name, in one step. */
bool bt_path_rename(const char *from, const char *to);

/* A file that is open loses its name, and lasts until it is closed. */
void bt_path_remove(const char *path);

/* Makes it look as if it was changed just now. */
void bt_path_touch(const char *path);

typedef enum {
    OPEN_READ,
    OPEN_READ_AT_ONCE, /* Without waiting, as a pipe would for its writer. */
    OPEN_OVERWRITE,
    OPEN_APPEND,
    OPEN_NEW,        /* To write and read. It fails with EEXIST if the name is taken. */
    OPEN_NEW_PRIVATE /* The same, for no other user's eyes. */
} open_mode;

/* Returns a descriptor, or NO_FILE. */
int bt_file_open(const char *path, open_mode mode);

/* Accepts NO_FILE, and leaves errno as it was. */
void bt_file_close(int file);

file_facts bt_file_inspect(int file);

/* macOS and Windows refuse 2 GiB in one call. */
static inline size_t one_transfer(size_t bytes) {
    return bytes < 1 << 30 ? bytes : 1 << 30;
}

/* Returns how many bytes it read, which is 0 only at the end; or -1. */
int64_t bt_file_read_at(int file, void *data, size_t bytes, uint64_t offset);

/* Writes all the bytes. Both this and reading may move the file's own position. */
bool bt_file_write_at(int file, const void *data, size_t bytes, uint64_t offset);

/* Returns once the file's contents are on the disk. */
bool bt_file_sync(int file);

/* Gives a file the permissions of another, if its file system has any. */
void bt_file_copy_permissions(int file, const file_facts *other);

/* Takes over a file that was opened with `mode`, even if it fails. NO_FILE gives NULL. */
FILE *bt_file_stream(int file, open_mode mode);

static inline FILE *open_stream(const char *path, open_mode mode) {
    return bt_file_stream(bt_file_open(path, mode), mode);
}

/* fseek() from the start, also where a long has 32 bits. */
bool bt_stream_seek(FILE *stream, int64_t offset);

/* Whether a write has just failed because its pipe has no reader. */
bool bt_pipe_was_closed(void);

/* Makes a folder that is private to the user. It fails with EEXIST if the name is taken. */
bool bt_folder_create(const char *path);

/* Removes one that is empty. */
bool bt_folder_remove(const char *path);

/* Appends the names in a folder but "." and "..", in no order. */
bool bt_folder_list(const char *path, text_list *names);

/* Gets a folder's names to the disk, where the system has a way. */
void bt_folder_sync(const char *path);

/* An environment variable that holds a path, or NULL if it is unset or empty. If this or the next
 * three need memory, it is the region's. */
const char *bt_path_variable(const char *name, region *memory);

/* Where the user's programs keep caches, or NULL. */
const char *bt_user_cache_folder(region *memory);

/* Where temporary files go; and large ones. */
const char *bt_temporary_files_folder(region *memory);
const char *bt_scratch_folder(region *memory);

#endif
