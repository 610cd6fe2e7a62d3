/* Files on Windows. Paths are in the process's code page. */
#include "base/files.h"

#include <direct.h>
#include <io.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utime.h>
#include <windows.h>

#include "base/os.h"

FILE *bt_file_open(const char *path) {
    return fopen(path, "rb");
}

/* MinGW's mkstemp() opens the file for bytes. */
FILE *bt_file_create_unique(char *path) {
    int descriptor = mkstemp(path);
    FILE *file = descriptor < 0 ? NULL : _fdopen(descriptor, "wb");
    if (file == NULL && descriptor >= 0) {
        _close(descriptor);
    }
    return file;
}

bool bt_file_replace(const char *from, const char *to) {
    return MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING);
}

bool bt_file_inspect(const char *path, file_facts *facts) {
    struct _stat64 status;
    bool exists = _stat64(path, &status) == 0;
    *facts = exists ? (file_facts){status.st_size, status.st_mtime} : (file_facts){0};
    return exists;
}

void bt_file_touch(const char *path) {
    _utime(path, NULL);
}

void bt_folder_create(const char *path) {
    _mkdir(path);
}

/* Only an attempt tells what its access list allows. */
bool bt_folder_is_writable(const char *path) {
    char probe[MAX_PATH];
    return GetTempFileNameA(path, "bt", 0, probe) != 0 && DeleteFileA(probe);
}

const char *bt_user_cache_folder(region *memory) {
    (void)memory;
    return os_variable("LOCALAPPDATA");
}
