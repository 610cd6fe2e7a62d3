/* Files on POSIX systems. */
#include "base/files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os.h"

static FILE *as_stream(int descriptor, const char *mode) {
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, mode);
    if (file == NULL && descriptor >= 0) {
        close(descriptor);
    }
    return file;
}

FILE *bt_file_open(const char *path) {
    return as_stream(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), "rb");
}

FILE *bt_file_create_unique(char *path) {
    return as_stream(mkstemp(path), "wb");
}

bool bt_file_replace(const char *from, const char *to) {
    return rename(from, to) == 0;
}

bool bt_file_inspect(const char *path, file_facts *facts) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    *facts = exists ? (file_facts){status.st_size, status.st_mtime} : (file_facts){0};
    return exists;
}

void bt_file_touch(const char *path) {
    utimensat(AT_FDCWD, path, NULL, 0);
}

void bt_folder_create(const char *path) {
    mkdir(path, S_IRWXU);
}

bool bt_folder_is_writable(const char *path) {
    return access(path, W_OK | X_OK) == 0;
}

const char *bt_user_cache_folder(region *memory) {
    const char *chosen = os_variable("XDG_CACHE_HOME");
    const char *home = os_variable("HOME");
    return chosen != NULL || home == NULL ? chosen : bt_region_format(memory, "%s/.cache", home);
}
