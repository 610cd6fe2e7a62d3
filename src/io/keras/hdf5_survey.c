/* Lists an HDF5 file's arrays before any is read, and refuses whatever could lead HDF5 to open
 * another file, load a plugin, follow a loop, or fill more memory than the file accounts for. */
#include <stdlib.h>
#include <string.h>

#include "io/keras/hdf5_file.h"

enum {
    MAX_PATH_BYTES = 2000, /* It bounds the depth of HDF5's recursion too. */
    MAX_DEPTH = 100
};

typedef struct {
    hdf5_file *file;
    uint64_t unclaimed; /* Bytes of the file. Many arrays cannot each claim the same ones. */
    berth_status status;
} survey;

static berth_status refuse(const hdf5_file *self, const char *name, const char *what) {
    return FAIL_AS(self, BERTH_ERROR_UNSUPPORTED,
                   "%.200s %s, which Keras never writes and Berth refuses; save the model again "
                   "with Keras",
                   name, what);
}

static berth_status check_layout(const hdf5_file *self, const char *name, hid_t creation) {
    if (H5Pget_external_count(creation) > 0) {
        return refuse(self, name, "has external storage");
    }
    if (H5Pget_layout(creation) == H5D_VIRTUAL) {
        return refuse(self, name, "is a virtual dataset");
    }
    int filters = H5Pget_nfilters(creation);
    for (int i = 0; i < filters; i++) {
        H5Z_filter_t id = H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, 0, NULL, NULL);
        if (id != H5Z_FILTER_DEFLATE && id != H5Z_FILTER_SHUFFLE && id != H5Z_FILTER_FLETCHER32) {
            return refuse(self, name, "needs a filter plugin");
        }
    }
    return filters < 0 ? FAIL_DAMAGED(self, "%s has no layout", name) : BERTH_OK;
}

static berth_status record(hdf5_file *self, const char *name, const hsize_t *sizes, int rank) {
    char key[MAX_PATH_BYTES];
    memcpy(key, name, strlen(name) + 1);
    for (char *slash = strchr(key, '\\'); slash != NULL; slash = strchr(slash, '\\')) {
        *slash = '/';
    }
    json_t *entry = json_array();
    bool done = json_object_set_new_nocheck(self->arrays, key, entry) == 0 &&
                json_array_append_new(entry, json_string_nocheck(name)) == 0;
    for (int axis = 0; done && axis < rank; axis++) {
        done = json_array_append_new(entry, json_integer((json_int_t)sizes[axis])) == 0;
    }
    return done ? BERTH_OK : FAIL_MEMORY(self);
}

/* The layout is checked first because asking for a virtual dataset's size opens its sources. */
static berth_status survey_array(survey *self, const char *name, hid_t array) {
    hid_t creation = H5Dget_create_plist(array);
    berth_status status = check_layout(self->file, name, creation);
    double ratio = H5Pget_nfilters(creation) > 0 ? MAX_INFLATION : 1;
    H5Pclose(creation);
    TRY(status);
    hid_t space = H5Dget_space(array);
    hid_t type = H5Dget_type(array);
    hsize_t sizes[H5S_MAX_RANK];
    int rank = H5Sget_simple_extent_dims(space, sizes, NULL);
    double bytes = (double)H5Tget_size(type);
    H5Tclose(type);
    H5Sclose(space);
    for (int axis = 0; axis < rank; axis++) {
        bytes *= (double)sizes[axis];
    }
    hsize_t stored = H5Dget_storage_size(array);
    if (rank < 0 || rank > BERTH_MAX_RANK || stored > self->unclaimed ||
        bytes > ratio * (double)stored) {
        return FAIL_DAMAGED(self->file, "%s claims more than the file holds", name);
    }
    self->unclaimed -= stored;
    return record(self->file, name, sizes, rank);
}

static berth_status survey_link(survey *self, hid_t root, const char *name, H5L_type_t type) {
    if (type != H5L_TYPE_HARD) {
        return refuse(self->file, name,
                      type == H5L_TYPE_SOFT ? "is a soft link" : "is an external link");
    }
    size_t depth = 0;
    for (const char *rest = name; *rest != '\0'; rest++) {
        depth += *rest == '/';
    }
    if (depth >= MAX_DEPTH || strlen(name) >= MAX_PATH_BYTES) {
        return refuse(self->file, name, "is nested too deeply");
    }
    hid_t object = H5Oopen(root, name, H5P_DEFAULT);
    if (object < 0) {
        return FAIL_DAMAGED(self->file, "%s cannot be opened", name);
    }
    berth_status status =
        H5Iget_type(object) == H5I_DATASET ? survey_array(self, name, object) : BERTH_OK;
    H5Oclose(object);
    return status;
}

static herr_t visit(hid_t root, const char *name, const H5L_info_t *link, void *user) {
    survey *self = user;
    self->status = survey_link(self, root, name, link->type);
    return self->status != BERTH_OK;
}

berth_status bt_hdf5_survey(hdf5_file *self) {
    self->arrays = json_object();
    survey walk = {self, self->bytes->size, BERTH_OK};
    if (H5Lvisit(self->id, H5_INDEX_NAME, H5_ITER_NATIVE, visit, &walk) < 0) {
        return FAIL_DAMAGED(self, "its HDF5 groups cannot be listed");
    }
    return walk.status;
}

bool bt_hdf5_find(const hdf5_file *self, const char *name, berth_shape *shape) {
    const json_t *entry = json_object_get(self->arrays, name);
    *shape = (berth_shape){0};
    for (size_t i = 1; i < json_array_size(entry); i++) {
        shape->dims[shape->rank++] = json_integer_value(json_array_get(entry, i));
    }
    return entry != NULL;
}

const char *bt_hdf5_leftover(const hdf5_file *self, const char *prefix) {
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach(self->arrays, name, entry) {
        if (strncmp(name, prefix, strlen(prefix)) == 0) {
            return name;
        }
    }
    return NULL;
}
