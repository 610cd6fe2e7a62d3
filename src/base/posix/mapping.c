/* Mappings and copies on POSIX systems. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for SEEK_DATA. */

#include "base/mapping.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/posix/disks.h"

enum { STAT_BLOCK_BYTES = 512 };

void *bt_file_map(int file, size_t bytes) {
    void *mapping = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0);
    return mapping != MAP_FAILED ? mapping : NULL;
}

void bt_file_unmap(void *mapping, size_t bytes) {
    munmap(mapping, bytes);
}

bool bt_file_is_read_only(int file) {
    struct stat status;
    struct statvfs disk;
    return (fstat(file, &status) == 0 && (status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0) ||
           (fstatvfs(file, &disk) == 0 && (disk.f_flag & ST_RDONLY) != 0);
}

/* Writing beyond the process's limit on a file's size would raise a signal. */
bool bt_folder_has_room(const char *folder, int original, double share) {
    struct stat status;
    struct statvfs disk;
    struct rlimit limit;
    if (fstat(original, &status) != 0 || statvfs(folder, &disk) != 0 ||
        getrlimit(RLIMIT_FSIZE, &limit) != 0) {
        return false;
    }
    double room = share * (double)disk.f_bavail * (double)disk.f_frsize;
    bool fits = (double)status.st_blocks * STAT_BLOCK_BYTES <= room &&
                (rlim_t)status.st_size <= limit.rlim_cur && !bt_folder_is_in_memory(folder);
    errno = ENOSPC;
    return fits;
}

bool bt_file_resize(int file, int64_t bytes) {
    return ftruncate(file, (off_t)bytes) == 0;
}

int64_t bt_file_skip_hole(int file, int64_t offset) {
    off_t data = lseek(file, (off_t)offset, SEEK_DATA);
    return data >= 0 || errno == ENXIO ? data : offset;
}
