/* HDF5 files as Keras uses them: arrays of numbers by path, and attributes that hold text. */
#ifndef BERTH_IO_KERAS_ARRAYS_HDF5_FILE_H
#define BERTH_IO_KERAS_ARRAYS_HDF5_FILE_H

#include <jansson.h>

#include "io/hdf5/reader.h"
#include "io/hdf5/writer.h"

typedef struct {
    berth_context *context;
    const char *path;
    storage *bytes;
    h5_reader *reader; /* One of these two is NULL. */
    h5_writer *writer;
    /* In a file that is read, the arrays that are not yet taken. Each key is a path with "/" for
     * Windows's "\", and each value is the true path followed by the sizes. */
    json_t *arrays;
} hdf5_file;

typedef berth_status (*hdf5_task)(hdf5_file *file, void *user);

/* Opens `bytes`, checks their structure, runs the task, and closes them. */
berth_status bt_hdf5_read(berth_context *context, const char *path, storage *bytes, hdf5_task task,
                          void *user);

/* The same for a new file. */
berth_status bt_hdf5_write(berth_context *context, const char *path, storage *bytes, hdf5_task task,
                           void *user);

/* Gives an array's shape, or false if there is no such array. */
bool bt_hdf5_find(const hdf5_file *self, const char *name, berth_shape *shape);

/* The path of any array that is not yet taken and begins with `prefix`, or NULL. */
const char *bt_hdf5_leftover(const hdf5_file *self, const char *prefix);

/* Reads all of an array that was found, as elements of an HDF5 type, and forgets it. */
berth_status bt_hdf5_take(hdf5_file *self, const char *name, hdf5_type type, void *data);

/* Appends the strings of a group's attribute to a JSON array. There are none if it is missing. */
berth_status bt_hdf5_read_texts(hdf5_file *self, const char *group, const char *attribute,
                                json_t *texts);

/* Each makes the groups on the way to `name` too. */
berth_status bt_hdf5_add_group(hdf5_file *self, const char *name);
berth_status bt_hdf5_add_array(hdf5_file *self, const char *name, hdf5_type type, berth_shape shape,
                               const void *data);

/* The HDF5 type of Berth's elements. */
hdf5_type bt_hdf5_type(berth_dtype dtype);

#endif
