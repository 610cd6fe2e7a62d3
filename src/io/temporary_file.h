/* Writing a file so that it appears whole or not at all. */
#ifndef BERTH_IO_TEMPORARY_FILE_H
#define BERTH_IO_TEMPORARY_FILE_H

#include <stdio.h>

#include "io/paths.h"

/* A temporary file in the folder of the one that it is to replace. */
typedef struct {
    berth_context *context;
    const char *path;
    int descriptor;
    char target[PATH_BYTES];    /* `path`, with symbolic links followed. */
    char temporary[PATH_BYTES]; /* "" unless such a file exists. */
    char previous[PATH_BYTES];  /* The name under which the old file is to be kept, or "". */
} temporary_file;

/* Makes an empty one, with the permissions of any old file. Close it even if this fails. */
berth_status bt_temporary_open(temporary_file *self, berth_context *context, const char *path);

/* Writes all the bytes at `offset`, or returns false with the cause in errno. */
bool bt_io_write_at(int descriptor, const void *data, size_t bytes, uint64_t offset);

/* Gets whatever file is now named `temporary` to the disk, and then gives it the target's name. */
berth_status bt_temporary_commit(temporary_file *self);

/* Removes the temporary file unless it was committed. */
void bt_temporary_close(temporary_file *self);

/* Removes the temporary files beside a file that have not changed for an hour, which a killed
 * process left.
 */
void bt_temporary_sweep(berth_context *context, const char *path);

/* Replaces a file with what `print` writes, in the C locale. It need not check for errors. */
berth_status bt_io_save_text(berth_context *context, const char *path,
                             void (*print)(FILE *stream, void *subject), void *subject);

#endif
