/* Opens an HDF5 file for a task, and keeps account of the arrays that it has yet to take. */
#include "io/keras/arrays/hdf5_file.h"

#include <string.h>

static berth_status record(const char *name, berth_shape shape, void *user) {
    hdf5_file *self = user;
    char key[MAX_HDF5_PATH_BYTES];
    memcpy(key, name, strlen(name) + 1);
    for (char *slash = strchr(key, '\\'); slash != NULL; slash = strchr(slash, '\\')) {
        *slash = '/';
    }
    if (json_object_get(self->arrays, key) != NULL) {
        return FAIL_DAMAGED(self, "it has two arrays named %.200s; get another copy", key);
    }
    json_t *entry = json_array();
    bool done = json_object_set_new_nocheck(self->arrays, key, entry) == 0 &&
                json_array_append_new(entry, json_string_nocheck(name)) == 0;
    for (int64_t axis = 0; done && axis < shape.rank; axis++) {
        done = json_array_append_new(entry, json_integer(shape.dims[axis])) == 0;
    }
    return done ? BERTH_OK : FAIL_ALLOCATION(self);
}

static berth_status open_and_run(hdf5_file *self, hdf5_task task, void *user) {
    TRY(bt_h5_open(self->context, self->path, self->bytes, &self->reader));
    self->arrays = json_object();
    TRY(self->arrays == NULL ? FAIL_ALLOCATION(self)
                             : bt_h5_list_arrays(self->reader, record, self));
    return task(self, user);
}

berth_status bt_hdf5_read(berth_context *context, const char *path, storage *bytes, hdf5_task task,
                          void *user) {
    hdf5_file self = {context, path, bytes};
    berth_status status = open_and_run(&self, task, user);
    json_decref(self.arrays);
    bt_h5_close(self.reader);
    return status;
}

static berth_status create_and_run(hdf5_file *self, hdf5_task task, void *user) {
    TRY(bt_h5_create(self->context, self->path, self->bytes, &self->writer));
    TRY(task(self, user));
    return bt_h5_finish(self->writer);
}

berth_status bt_hdf5_write(berth_context *context, const char *path, storage *bytes, hdf5_task task,
                           void *user) {
    hdf5_file self = {context, path, bytes};
    berth_status status = create_and_run(&self, task, user);
    bt_h5_destroy(self.writer);
    return status;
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

berth_status bt_hdf5_take(hdf5_file *self, const char *name, hdf5_type type, void *data) {
    const json_t *entry = json_object_get(self->arrays, name);
    if (entry == NULL) {
        return FAIL_DAMAGED(self, "%.200s is missing, or is listed twice", name);
    }
    TRY(bt_h5_read_array(self->reader, json_string_value(json_array_get(entry, 0)), type, data));
    json_object_del(self->arrays, name);
    return BERTH_OK;
}

berth_status bt_hdf5_read_texts(hdf5_file *self, const char *group, const char *attribute,
                                json_t *texts) {
    return bt_h5_read_texts(self->reader, group, attribute, texts);
}

berth_status bt_hdf5_add_group(hdf5_file *self, const char *name) {
    return bt_h5_write_group(self->writer, name);
}

berth_status bt_hdf5_add_array(hdf5_file *self, const char *name, hdf5_type type, berth_shape shape,
                               const void *data) {
    return bt_h5_write_array(self->writer, name, type, shape, data);
}

hdf5_type bt_hdf5_type(berth_dtype dtype) {
    return dtype == BERTH_INT32 ? HDF5_INT32 : HDF5_FLOAT32;
}
