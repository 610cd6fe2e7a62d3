/* Loads a folder of IDX files that is laid out as MNIST's is. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "io/draft.h"
#include "io/reader.h"

/* Some mirrors write "images.idx3-ubyte", with a dot. */
static bool find_file(const char *folder, const char *part, bool images, char path[PATH_BYTES]) {
    for (int form = 0; form < 4; form++) {
        int length = snprintf(path, PATH_BYTES, "%s/%s-%s%cidx%d-ubyte%s", folder, part,
                              images ? "images" : "labels", form < 2 ? '-' : '.', images ? 3 : 1,
                              form % 2 == 0 ? "" : ".gz");
        struct stat found;
        if (length < PATH_BYTES && stat(path, &found) == 0 && !S_ISDIR(found.st_mode)) {
            return true;
        }
    }
    return false;
}

static berth_status load_part(const reader *folder, const char *part, bool required,
                              berth_array **x, berth_array **y) {
    char images[PATH_BYTES];
    char labels[PATH_BYTES];
    bool has_images = find_file(folder->path, part, true, images);
    bool has_labels = find_file(folder->path, part, false, labels);
    if (!required && !has_images && !has_labels) {
        return BERTH_OK;
    }
    if (!has_images || !has_labels) {
        return FAIL_FILE(folder, "the folder has no %s-%s-ubyte, with or without .gz", part,
                         has_images ? "labels-idx1" : "images-idx3");
    }
    TRY(berth_array_load(folder->context, images, x));
    return berth_array_load(folder->context, labels, y);
}

static berth_status load_folder(const reader *folder, berth_data_files *files) {
    struct stat found;
    if (stat(folder->path, &found) != 0) {
        return FAIL_FILE(folder, "there is no such folder, or it cannot be reached");
    }
    if (!S_ISDIR(found.st_mode)) {
        return FAIL_FILE(folder, "it is a file, not a folder of IDX files");
    }
    TRY(load_part(folder, "train", true, &files->x, &files->y));
    return load_part(folder, "t10k", false, &files->test_x, &files->test_y);
}

berth_status berth_data_files_load(berth_context *context, const char *path,
                                   berth_data_files **files) {
    if (path == NULL || files == NULL) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "berth_data_files_load: an argument is NULL");
    }
    *files = calloc(1, sizeof **files);
    if (*files == NULL) {
        return berth_context_fail(context, BERTH_ERROR_MEMORY, NULL);
    }
    berth_status status = load_folder(&(reader){context, path, NULL}, *files);
    if (status != BERTH_OK) {
        berth_data_files_destroy(*files);
        *files = NULL;
    }
    return status;
}

void berth_data_files_destroy(berth_data_files *files) {
    if (files != NULL) {
        berth_array_destroy(files->x);
        berth_array_destroy(files->y);
        berth_array_destroy(files->test_x);
        berth_array_destroy(files->test_y);
        free(files);
    }
}
