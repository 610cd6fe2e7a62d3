/* Maps a file that is too large to read into memory.
 *
 * A mapping shows every change to its file, and raises SIGBUS where that has been shortened, as
 * np.save() does first of all. A library cannot own that signal. So what is mapped is a copy
 * without a name, which nothing can change, unless the file is read-only itself. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for mkostemp() and SEEK_DATA. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>
#ifdef __linux__
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#endif

#include "io/data/reader.h"
#include "io/temporary_file.h"
#include "io/text.h"

enum { PIECE_BYTES = 1 << 20, BLOCK_BYTES = 512 };

/* The rest of a disk's free space is left for checkpoints. */
static const double usable_share = 0.9;

static bool is_read_only(const reader *self) {
    struct statvfs disk;
    return (self->opened.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0 ||
           (fstatvfs(self->descriptor, &disk) == 0 && (disk.f_flag & ST_RDONLY) != 0);
}

#ifdef __linux__
static bool is_in_memory(int descriptor) {
    struct statfs disk;
    return fstatfs(descriptor, &disk) == 0 && disk.f_type == TMPFS_MAGIC;
}

/* On Btrfs, XFS and ZFS a copy takes neither time nor space. */
static bool share_blocks(int original, int copy) {
    return ioctl(copy, FICLONE, original) == 0;
}
#else
#define is_in_memory(descriptor) false
#define share_blocks(original, copy) false
#endif

/* Writing beyond the limit on a file's size raises a signal too. */
static bool has_room(const reader *self, int copy) {
    struct statvfs disk;
    struct rlimit limit;
    double needed = (double)self->opened.st_blocks * BLOCK_BYTES;
    bool fits = fstatvfs(copy, &disk) == 0 && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
                needed <= usable_share * (double)disk.f_bavail * (double)disk.f_frsize &&
                self->stored_bytes <= limit.rlim_cur && !is_in_memory(copy);
    errno = ENOSPC;
    return fits;
}

/* Holes stay holes. Sets `is_written` to false, with the cause in errno, if the copy fails. */
static berth_status copy_data(reader *self, int copy, char *piece, bool *is_written) {
    *is_written = ftruncate(copy, self->opened.st_size) == 0;
    ssize_t count = 1;
    for (off_t place = 0; *is_written && count > 0; place += count) {
        off_t data = lseek(self->descriptor, place, SEEK_DATA);
        if (data < 0 && errno == ENXIO) {
            break;
        }
        place = data > place ? data : place;
        count = pread(self->descriptor, piece, PIECE_BYTES, place);
        if (count < 0) {
            return FAIL_ERRNO(self, "read");
        }
        *is_written = bt_io_write_at(copy, piece, (size_t)count, (uint64_t)place);
        bt_io_progress(&self->progress, fmin((double)place / (double)self->opened.st_size, 0.999));
    }
    return BERTH_OK;
}

/* Gives a negative descriptor, with the cause in errno, if the folder does not take the copy. */
static berth_status copy_into(reader *self, const char *folder, char *piece, int *copy) {
    char path[PATH_BYTES];
    errno = ENAMETOOLONG;
    *copy = bt_io_join(folder, ".berth-XXXXXX", path) ? mkostemp(path, O_CLOEXEC) : -1;
    if (*copy < 0) {
        return BERTH_OK;
    }
    unlink(path);
    if (share_blocks(self->descriptor, *copy)) {
        return BERTH_OK;
    }
    bool is_written = has_room(self, *copy);
    if (is_written) {
        WARN(self,
             "it is too large for memory, so a private copy of it is kept on the disk of %s while "
             "it is in use; a read-only file needs none",
             folder);
        TRY(copy_data(self, *copy, piece, &is_written));
    }
    if (!is_written) {
        int cause = errno;
        close(*copy);
        *copy = -1;
        errno = cause;
    }
    return BERTH_OK;
}

static berth_status make_copy(reader *self, char *piece, int *copy) {
    char beside[PATH_BYTES];
    const char *slash = strrchr(self->path, '/');
    snprintf(beside, sizeof beside, "%.*s.", slash == NULL ? 0 : (int)(slash - self->path) + 1,
             self->path);
    const char *spare = getenv("TMPDIR");
    spare = spare != NULL && spare[0] != '\0' ? spare : "/var/tmp";
    TRY(copy_into(self, beside, piece, copy));
    TRY(*copy < 0 ? copy_into(self, spare, piece, copy) : BERTH_OK);
    if (*copy < 0) {
        return FAIL_AS(
            self, BERTH_ERROR_MEMORY,
            "it is too large for memory, and no private copy can be made beside it or in "
            "%s (%s); set TMPDIR to a folder on a disk with room, or make the file "
            "read-only with chmod a-w, so that it needs no copy",
            spare, bt_io_errno_text().text);
    }
    bt_io_progress(&self->progress, 1);
    return bt_io_check_unchanged(self);
}

static berth_status map(const reader *self, int descriptor, void **mapping) {
    void *made = mmap(NULL, (size_t)self->stored_bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
    *mapping = made != MAP_FAILED ? made : NULL;
    return made != MAP_FAILED ? BERTH_OK : FAIL_ERRNO(self, "map");
}

berth_status bt_io_map(reader *self, void **mapping) {
    if (is_read_only(self)) {
        return map(self, self->descriptor, mapping);
    }
    int copy = -1;
    char *piece = malloc(PIECE_BYTES);
    berth_status status = piece == NULL ? FAIL_MEMORY(self) : make_copy(self, piece, &copy);
    status = status != BERTH_OK ? status : map(self, copy, mapping);
    free(piece);
    if (copy >= 0) {
        close(copy);
    }
    return status;
}
