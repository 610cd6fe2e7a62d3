/* Putting paths together and taking them apart. */
#ifndef BERTH_BASE_PATHS_H
#define BERTH_BASE_PATHS_H

#include "base/files.h"

/* What may end a folder's name in a path. */
#ifdef _WIN32
#define PATH_SEPARATORS "/\\:"
#else
#define PATH_SEPARATORS "/"
#endif

/* False, with ENAMETOOLONG in errno, if the path would be too long. */
bool bt_path_join(const char *folder, const char *name, char path[PATH_BYTES]);

/* Joins, and says whether that is a file. */
bool bt_path_find_file(const char *folder, const char *name, char path[PATH_BYTES]);

/* The part after the last folder. */
const char *bt_path_name(const char *path);

/* The folder that has that name in it, as "data/." or ".". */
void bt_path_folder(const char *path, char folder[PATH_BYTES]);

/* The first character that the system allows in no name, or '\0'. */
char bt_path_forbidden(const char *path);

static inline path_kind kind_of_path(const char *path) {
    return bt_path_inspect(path).kind;
}

/* Whether it is a file, and not an empty one. */
static inline bool path_has_contents(const char *path) {
    file_facts facts = bt_path_inspect(path);
    return facts.kind == PATH_FILE && facts.bytes > 0;
}

static inline bool are_one_file(file_facts a, file_facts b) {
    return a.kind != PATH_MISSING && b.kind != PATH_MISSING && a.volume == b.volume &&
           a.number == b.number;
}

#endif
