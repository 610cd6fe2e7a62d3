/* Tells whether two paths lead to one file. */
#include "cli/data/paths.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static bool is_same_entry(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* Returns the name within that folder. */
static const char *find_folder(const char *path, char folder[PATH_MAX]) {
    const char *slash = strrchr(path, '/');
    const char *name = slash == NULL ? path : slash + 1;
    snprintf(folder, PATH_MAX, "%.*s.", (int)(name - path), path);
    return name;
}

bool is_same_file(const char *a, const char *b) {
    if (a == NULL || b == NULL) {
        return false;
    }
    char folders[2][PATH_MAX];
    bool has_one_name = strcmp(find_folder(a, folders[0]), find_folder(b, folders[1])) == 0;
    return is_same_entry(a, b) || (has_one_name && is_same_entry(folders[0], folders[1]));
}

bool lists_file(const word_list *paths, const char *path) {
    bool found = false;
    for (size_t i = 0; i < paths->count; i++) {
        found |= is_same_file(paths->items[i], path);
    }
    return found;
}

outcome spare_data(const data_source *data, const char *option, const char *path) {
    bool is_data = is_same_file(data->path, path) || is_same_file(data->validation_path, path) ||
                   lists_file(&data->x.paths, path) || lists_file(&data->y.paths, path) ||
                   lists_file(&data->val_x.paths, path) || lists_file(&data->val_y.paths, path);
    return is_data ? BAD_INPUT("%s would replace the samples in %s", option, path) : EXIT_DONE;
}
