/* What macOS does in its own way with files. */
#include "base/posix/disks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/mapping.h"
#include "base/os.h"

bool bt_folder_is_in_memory(const char *folder) {
    struct statfs disk;
    return statfs(folder, &disk) == 0 && strcmp(disk.f_fstypename, "tmpfs") == 0;
}

/* APFS clones only to a new name, and not into a file that is open. */
bool bt_file_clone(int original, int copy) {
    (void)original;
    (void)copy;
    errno = ENOTSUP;
    return false;
}

/* fsync() leaves the data in the drive's cache here, but it is all that a network's disk has. */
bool bt_file_sync(int file) {
    return fcntl(file, F_FULLFSYNC) != -1 || fsync(file) == 0;
}

const char *bt_user_cache_folder(region *memory) {
    const char *chosen = bt_os_variable("XDG_CACHE_HOME");
    const char *home = bt_os_variable("HOME");
    return chosen != NULL || home == NULL ? chosen
                                          : bt_region_format(memory, "%s/Library/Caches", home);
}
