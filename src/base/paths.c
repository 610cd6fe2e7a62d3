/* Joins and splits paths. */
#include "base/paths.h"

#include <errno.h>
#include <string.h>

bool bt_path_join(const char *folder, const char *name, char path[PATH_BYTES]) {
    bool has_separator = folder[0] != '\0' && bt_path_name(folder)[0] == '\0';
    bool has_backslashes = strchr(PATH_SEPARATORS, '\\') != NULL && strchr(folder, '\\') != NULL;
    const char *separator = has_backslashes ? "\\" : "/";
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_BYTES, "%s%s%s", folder, has_separator ? "" : separator, name) <
           PATH_BYTES;
}

bool bt_path_find_file(const char *folder, const char *name, char path[PATH_BYTES]) {
    return bt_path_join(folder, name, path) && kind_of_path(path) == PATH_FILE;
}

const char *bt_path_name(const char *path) {
    const char *name = path + strlen(path);
    while (name > path && strchr(PATH_SEPARATORS, name[-1]) == NULL) {
        name--;
    }
    return name;
}

void bt_path_folder(const char *path, char folder[PATH_BYTES]) {
    snprintf(folder, PATH_BYTES, "%.*s.", (int)(bt_path_name(path) - path), path);
}

char bt_path_forbidden(const char *path) {
#ifdef _WIN32
    path += strncmp(path, "\\\\?\\", 4) == 0 ? 4 : 0;
    path += path[0] != '\0' && path[1] == ':' ? 2 : 0;
    return path[strcspn(path, "<>:\"|?*")];
#else
    (void)path;
    return '\0';
#endif
}
