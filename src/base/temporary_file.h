/* Writing a file so that it appears whole or not at all. Failures set errno. */
#ifndef BERTH_BASE_TEMPORARY_FILE_H
#define BERTH_BASE_TEMPORARY_FILE_H

#include "base/paths.h"

/* A new file in the folder of the one that it is to replace. */
typedef struct {
    int descriptor;
    FILE *stream;               /* Once there is one, it owns the descriptor. */
    bool is_durable;            /* Whether a commit waits for the disk. */
    char target[PATH_BYTES];    /* What it is to replace. */
    char temporary[PATH_BYTES]; /* "" unless such a file exists. */
    char previous[PATH_BYTES];  /* The name under which the old file is to be kept, or "". */
} temporary_file;

/* For a user's file. It follows links, keeps an old file's permissions, and is durable. It fails
 * for a file that may not be written, and with EISDIR for anything but a file. Close it even so. */
bool bt_temporary_open(temporary_file *self, const char *path);

/* For a cache's file, which is private and not worth a wait. */
bool bt_temporary_open_cached(temporary_file *self, const char *path);

/* A stream to write it through, or NULL. The commit sees whether any write to it failed. */
FILE *bt_temporary_stream(temporary_file *self);

/* Gives it the target's name. */
bool bt_temporary_commit(temporary_file *self);

/* Removes it unless it was committed, and leaves errno as it was. */
void bt_temporary_close(temporary_file *self);

/* Whether a name in a folder is that of such a file, as a killed process may leave. */
bool bt_is_temporary_name(const char *name);

/* Removes those beside `path` that have not changed for an hour. */
void bt_temporary_sweep(const char *path);

/* Makes a private file on a folder's disk, which is gone once it is closed; or gives NO_FILE. */
int bt_unnamed_file(const char *folder);

#endif
