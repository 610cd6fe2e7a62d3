/* Opens HDF5 files quietly, and moves arrays and text in and out of them. */
#include "io/keras/hdf5_file.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* HDF5 may have been built without a lock of its own. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static berth_status open_and_run(hdf5_file *self, hid_t access, bool writing, hdf5_task task,
                                 void *user) {
    self->id = writing ? H5Fcreate("berth", H5F_ACC_TRUNC, H5P_DEFAULT, access)
                       : H5Fopen("berth", H5F_ACC_RDONLY, access);
    if (self->id < 0) {
        return writing ? FAIL_MEMORY(self)
                       : FAIL_FILE(self, "the file is truncated or damaged: HDF5 cannot open it");
    }
    berth_status status = writing ? BERTH_OK : bt_hdf5_survey(self);
    status = status == BERTH_OK ? task(self, user) : status;
    bool closed = H5Fclose(self->id) >= 0;
    json_decref(self->arrays);
    return writing && !closed && status == BERTH_OK ? FAIL_MEMORY(self) : status;
}

static berth_status run(hdf5_file *self, bool writing, hdf5_task task, void *user) {
    berth_status status = BERTH_OK;
    pthread_mutex_lock(&library_lock);
    H5E_BEGIN_TRY {
        hid_t driver = bt_storage_register_driver();
        hid_t access = H5Pcreate(H5P_FILE_ACCESS);
        status = H5Pset_driver(access, driver, &self->bytes) < 0
                     ? FAIL_MEMORY(self)
                     : open_and_run(self, access, writing, task, user);
        H5Pclose(access);
        H5FDunregister(driver);
    }
    H5E_END_TRY
    pthread_mutex_unlock(&library_lock);
    errno = self->bytes->error;
    if (errno == ENOMEM) {
        return FAIL_MEMORY(self);
    }
    return errno != 0 ? FAIL_ERRNO(self, writing ? "write" : "read") : status;
}

berth_status bt_hdf5_read(berth_context *context, const char *path, storage *bytes, hdf5_task task,
                          void *user) {
    return run(&(hdf5_file){context, path, bytes}, false, task, user);
}

berth_status bt_hdf5_write(berth_context *context, const char *path, storage *bytes, hdf5_task task,
                           void *user) {
    return run(&(hdf5_file){context, path, bytes}, true, task, user);
}

hid_t bt_hdf5_type(berth_dtype dtype) {
    return dtype == BERTH_INT32 ? H5T_NATIVE_INT32 : H5T_NATIVE_FLOAT;
}

/* HDF5 trusts a type's bit fields when it converts, so only whole standard types may reach it. */
static bool holds_numbers(hid_t array) {
    const hid_t known[] = {H5T_IEEE_F32LE, H5T_IEEE_F32BE, H5T_IEEE_F64LE, H5T_IEEE_F64BE,
                           H5T_STD_I32LE,  H5T_STD_I32BE,  H5T_STD_I64LE,  H5T_STD_I64BE,
                           H5T_STD_U32LE,  H5T_STD_U32BE};
    hid_t type = H5Dget_type(array);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(known) && !found; i++) {
        found = H5Tequal(type, known[i]) > 0;
    }
    H5Tclose(type);
    return found;
}

berth_status bt_hdf5_take(hdf5_file *self, const char *name, hid_t type, void *data) {
    json_t *found = json_object_get(self->arrays, name);
    hid_t array = H5Dopen2(self->id, json_string_value(json_array_get(found, 0)), H5P_DEFAULT);
    bool done =
        holds_numbers(array) && H5Dread(array, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0;
    H5Dclose(array);
    if (!done) {
        return FAIL_DAMAGED(self, "%s cannot be read as numbers of 32 or 64 bits", name);
    }
    json_object_del(self->arrays, name);
    return BERTH_OK;
}

static bool read_padded_texts(storage *bytes, hid_t attribute, hid_t type, size_t count,
                              json_t *texts) {
    size_t size = H5Tget_size(type);
    char *padded = bt_storage_allocate(bytes, count, size);
    bool done = padded != NULL && H5Aread(attribute, type, padded) >= 0;
    for (size_t i = 0; done && i < count; i++) {
        const char *text = padded + i * size;
        done = json_array_append_new(texts, json_stringn_nocheck(text, strnlen(text, size))) == 0;
    }
    free(padded);
    return done;
}

static bool read_variable_texts(storage *bytes, hid_t attribute, hid_t type, size_t count,
                                json_t *texts) {
    char **pointers = bt_storage_allocate(bytes, count, sizeof *pointers);
    bool read = pointers != NULL && H5Aread(attribute, type, pointers) >= 0;
    bool done = read;
    for (size_t i = 0; read && i < count; i++) {
        done = done && json_array_append_new(texts, json_string_nocheck(pointers[i])) == 0;
        H5free_memory(pointers[i]);
    }
    free(pointers);
    return done;
}

/* An empty list has the type of NumPy's empty arrays, which is not text. */
static bool read_attribute(const hdf5_file *self, hid_t attribute, json_t *texts) {
    hid_t type = H5Aget_type(attribute);
    hid_t space = H5Aget_space(attribute);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    size_t size = H5Tget_size(type);
    bool done = count == 0;
    if (count > 0 && size > 0 && (uint64_t)count <= self->bytes->size / size &&
        H5Tget_class(type) == H5T_STRING) {
        done = H5Tis_variable_str(type) > 0
                   ? read_variable_texts(self->bytes, attribute, type, (size_t)count, texts)
                   : read_padded_texts(self->bytes, attribute, type, (size_t)count, texts);
    }
    H5Sclose(space);
    H5Tclose(type);
    return done;
}

berth_status bt_hdf5_read_texts(hdf5_file *self, const char *group, const char *attribute,
                                json_t *texts) {
    if (H5Aexists_by_name(self->id, group, attribute, H5P_DEFAULT) <= 0) {
        return BERTH_OK;
    }
    hid_t opened = H5Aopen_by_name(self->id, group, attribute, H5P_DEFAULT, H5P_DEFAULT);
    bool done = read_attribute(self, opened, texts);
    H5Aclose(opened);
    return done ? BERTH_OK
                : FAIL_DAMAGED(self, "the attribute %s of %s cannot be read", attribute, group);
}

/* Keras's files hold no times, and so one model always gives the same bytes. */
static berth_status add(hdf5_file *self, const char *name, hid_t type, hid_t space,
                        const void *data) {
    hid_t link = H5Pcreate(H5P_LINK_CREATE);
    hid_t creation = H5Pcreate(data == NULL ? H5P_GROUP_CREATE : H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(link, true);
    H5Pset_obj_track_times(creation, false);
    hid_t made = data == NULL
                     ? H5Gcreate2(self->id, name, link, creation, H5P_DEFAULT)
                     : H5Dcreate2(self->id, name, type, space, link, creation, H5P_DEFAULT);
    bool done = data == NULL || H5Dwrite(made, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0;
    done = H5Oclose(made) >= 0 && done;
    H5Pclose(creation);
    H5Pclose(link);
    return done && self->bytes->error == 0 ? BERTH_OK : FAIL_FILE(self, "cannot write %s", name);
}

berth_status bt_hdf5_add_group(hdf5_file *self, const char *name) {
    return add(self, name, H5I_INVALID_HID, H5I_INVALID_HID, NULL);
}

berth_status bt_hdf5_add_array(hdf5_file *self, const char *name, hid_t type, berth_shape shape,
                               const void *data) {
    hsize_t sizes[BERTH_MAX_RANK] = {0};
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        sizes[axis] = (hsize_t)shape.dims[axis];
    }
    hid_t space = H5Screate_simple((int)shape.rank, sizes, NULL);
    berth_status status = add(self, name, type, space, data);
    H5Sclose(space);
    return status;
}
