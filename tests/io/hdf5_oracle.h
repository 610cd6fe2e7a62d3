/* The HDF5 library as a second opinion: it writes files in each form, and says what they hold. */
#ifndef BERTH_TESTS_IO_HDF5_ORACLE_H
#define BERTH_TESTS_IO_HDF5_ORACLE_H

#include <hdf5.h>

#include "io/files.h"
#include "io/keras/arrays/hdf5_file.h"

/* The choices that a writer of HDF5 has. All zeros is what h5py chooses. */
typedef struct {
    const char *name;
    H5F_libver_t version;
    size_t address_size; /* And the next, if they are not 8. */
    size_t length_size;
    bool has_narrow_trees; /* For chunks, which needs a superblock of version 1. */
    bool is_dense;         /* However few the links and attributes. Their order is tracked too. */
    bool has_fixed_strings;
    bool has_wide_numbers; /* Floats are big-endian doubles. */
    bool is_compact;
    bool has_plain_edges; /* Chunks that cross an edge skip the filters. */
    bool allocates_early;
    hsize_t chunk_side;  /* Or 0 for no chunks. It is cut to the array's size. */
    const char *filters; /* In order: d for deflate, s for shuffle and f for Fletcher-32. */
    hsize_t limit;       /* To which each size may grow, if that is more. */
} hdf5_form;

/* Between them they have every structure that Berth reads. */
enum { HDF5_FORM_COUNT = 12 };
extern const hdf5_form hdf5_forms[HDF5_FORM_COUNT];

/* The caller closes what these make. `fill` is NULL, or a float for what is never written. */
hid_t create_hdf5(const char *path, const hdf5_form *form);
hid_t create_group(hid_t parent, const char *name, const hdf5_form *form);
hid_t create_array(hid_t parent, const char *name, const hdf5_form *form, hid_t type,
                   berth_shape shape, const float *fill);

/* `values` are of the type `memory`, and are stored as `type`. */
void put_array(hid_t parent, const char *name, const hdf5_form *form, hid_t type, berth_shape shape,
               hid_t memory, const void *values);

void put_texts(hid_t group, const char *name, const hdf5_form *form, const char *const *texts,
               size_t count);

/* Copies the groups, arrays and texts of a file into one that is open. */
void copy_hdf5(const char *path, hid_t target, const hdf5_form *form);

/* Berth must find the library's arrays and no others, with the same values as each of its types,
 * and the same texts. Returns how many arrays there are. */
size_t expect_read_as_by_library(berth_context *context, const char *path);

#endif
