/* What Linux does in its own way with files. */
#include "base/posix/disks.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/mapping.h"
#include "base/os.h"

bool bt_folder_is_in_memory(const char *folder) {
    struct statfs disk;
    return statfs(folder, &disk) == 0 && disk.f_type == TMPFS_MAGIC;
}

/* Btrfs, XFS and ZFS can. */
bool bt_file_clone(int original, int copy) {
    return ioctl(copy, FICLONE, original) == 0;
}

bool bt_file_sync(int file) {
    return fsync(file) == 0;
}

const char *bt_user_cache_folder(region *memory) {
    const char *chosen = bt_os_variable("XDG_CACHE_HOME");
    const char *home = bt_os_variable("HOME");
    return chosen != NULL || home == NULL ? chosen : bt_region_format(memory, "%s/.cache", home);
}
