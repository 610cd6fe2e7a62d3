/* Maps a file that is too large to read into memory.
 *
 * A mapping shows every change to its file, and raises SIGBUS where that has been shortened, as
 * np.save() does first of all. A library cannot own that signal. So what is mapped is a copy
 * without a name, which nothing can change, unless the file is read-only itself. */
#include <math.h>
#include <stdlib.h>

#include "base/mapping.h"
#include "base/temporary_file.h"
#include "io/data/reader.h"

enum { PIECE_BYTES = 1 << 20 };

/* The rest of a disk's free space is left for checkpoints. */
static const double usable_share = 0.9;

/* Holes stay holes. Sets `is_written` to false, with the cause in errno, if the copy fails. */
static berth_status copy_data(reader *self, int copy, char *piece, bool *is_written) {
    *is_written = bt_file_resize(copy, self->opened.bytes);
    int64_t count = 1;
    for (int64_t place = 0; *is_written && count > 0; place += count) {
        place = bt_file_skip_hole(self->descriptor, place);
        if (place < 0) {
            break;
        }
        count = bt_file_read_at(self->descriptor, piece, PIECE_BYTES, (uint64_t)place);
        if (count < 0) {
            return FAIL_ERRNO(self, "read");
        }
        *is_written = bt_file_write_at(copy, piece, (size_t)count, (uint64_t)place);
        bt_io_progress(&self->progress, fmin((double)place / (double)self->opened.bytes, 0.999));
    }
    return BERTH_OK;
}

/* Gives NO_FILE, with the cause in errno, if the folder does not take the copy. */
static berth_status copy_into(reader *self, const char *folder, char *piece, int *copy) {
    *copy = bt_unnamed_file(folder);
    if (*copy == NO_FILE || bt_file_clone(self->descriptor, *copy)) {
        return BERTH_OK;
    }
    bool is_written = bt_folder_has_room(folder, self->descriptor, usable_share);
    if (is_written) {
        WARN(self,
             "it is too large for memory, so a private copy of it is kept on the disk of %s while "
             "it is in use; a read-only file needs none",
             folder);
        TRY(copy_data(self, *copy, piece, &is_written));
    }
    if (!is_written) {
        bt_file_close(*copy);
        *copy = NO_FILE;
    }
    return BERTH_OK;
}

static berth_status make_copy(reader *self, region *memory, int *copy) {
    char *piece = bt_region_alloc(memory, PIECE_BYTES, 1);
    const char *spare = bt_scratch_folder(memory);
    if (piece == NULL || memory->exhausted) {
        return FAIL_ALLOCATION(self);
    }
    char beside[PATH_BYTES];
    bt_path_folder(self->path, beside);
    TRY(copy_into(self, beside, piece, copy));
    TRY(*copy == NO_FILE ? copy_into(self, spare, piece, copy) : BERTH_OK);
    if (*copy == NO_FILE) {
        return FAIL_AS(
            self, BERTH_ERROR_MEMORY,
            "it is too large for memory, and no private copy can be made beside it or in "
            "%s (%s); set TMPDIR to a folder on a disk with room, or make the file "
            "read-only with chmod a-w, so that it needs no copy",
            spare, bt_errno_text().text);
    }
    bt_io_progress(&self->progress, 1);
    return bt_io_check_unchanged(self);
}

static berth_status map(const reader *self, int descriptor, void **mapping) {
    *mapping = bt_file_map(descriptor, (size_t)self->stored_bytes);
    return *mapping != NULL ? BERTH_OK : FAIL_ERRNO(self, "map");
}

berth_status bt_io_map(reader *self, void **mapping) {
    if (bt_file_is_read_only(self->descriptor)) {
        return map(self, self->descriptor, mapping);
    }
    int copy = NO_FILE;
    region memory = {0};
    berth_status status = make_copy(self, &memory, &copy);
    status = status != BERTH_OK ? status : map(self, copy, mapping);
    bt_region_free(&memory);
    bt_file_close(copy);
    return status;
}
