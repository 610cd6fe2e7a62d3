/* Tells whether two paths lead to one file. */
#include "cli/data/paths.h"

#include <string.h>

#include "base/paths.h"

static file_facts inspect_folder(const char *path) {
    char folder[PATH_BYTES];
    bt_path_folder(path, folder);
    return bt_path_inspect(folder);
}

bool is_same_file(const char *a, const char *b) {
    if (a == NULL || b == NULL) {
        return false;
    }
    return are_one_file(bt_path_inspect(a), bt_path_inspect(b)) ||
           (strcmp(bt_path_name(a), bt_path_name(b)) == 0 &&
            are_one_file(inspect_folder(a), inspect_folder(b)));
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
