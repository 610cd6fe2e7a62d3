/* Loads a folder of IDX files that is laid out as MNIST's is. */
#include <stdio.h>

#include "base/paths.h"
#include "io/data/data.h"

/* Some mirrors write "images.idx3-ubyte", with a dot. */
static bool find_file(const char *folder, const char *part, bool images, char path[PATH_BYTES]) {
    for (int form = 0; form < 4; form++) {
        int length = snprintf(path, PATH_BYTES, "%s/%s-%s%cidx%d-ubyte%s", folder, part,
                              images ? "images" : "labels", form < 2 ? '-' : '.', images ? 3 : 1,
                              form % 2 == 0 ? "" : ".gz");
        if (length < PATH_BYTES && kind_of_path(path) == PATH_FILE) {
            return true;
        }
    }
    return false;
}

static berth_status load_part(const data_load *self, const char *part, bool *found, berth_array **x,
                              berth_array **y) {
    char images[PATH_BYTES];
    char labels[PATH_BYTES];
    bool has_images = find_file(self->path, part, true, images);
    bool has_labels = find_file(self->path, part, false, labels);
    if (!*found && !has_images && !has_labels) {
        return BERTH_OK;
    }
    *found = true;
    if (!has_images || !has_labels) {
        return FAIL_FILE(self, "the folder has no %s-%s-ubyte, with or without .gz", part,
                         has_images ? "labels-idx1" : "images-idx3");
    }
    TRY(bt_io_load_array(load_reader(self, images), x));
    return bt_io_load_array(load_reader(self, labels), y);
}

berth_status bt_load_mnist(data_load *self, bool *found) {
    berth_data_files *files = &self->result->view;
    TRY(load_part(self, "t10k", found, &files->test_x, &files->test_y));
    return load_part(self, "train", found, &files->x, &files->y);
}
