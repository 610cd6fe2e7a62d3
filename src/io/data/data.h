/* The state of one call to berth_data_files_load(), and the loader of each format. */
#ifndef BERTH_IO_DATA_DATA_H
#define BERTH_IO_DATA_DATA_H

#include "base/text_list.h"
#include "io/data/reader.h"

/* What the application's berth_data_files is the first member of. */
typedef struct {
    berth_data_files view;
    berth_data_names names;
    text_list inputs;
    text_list targets;
    text_list classes;
    text_list missing;
    text_list sample_files[2]; /* For training and for testing. */
    berth_column_encoding *encodings;
    size_t encoding_count;
    text_list *kept_cells; /* For each of the view's kept columns. */
    region memory;
} data_files;

typedef struct {
    berth_context *context;
    const char *path;
    berth_data_options options;
    berth_data_names known; /* The options' names, or none. */
    data_files *result;
} data_load;

static inline meter load_meter(const data_load *self, const char *path) {
    return (meter){self->options.progress, self->options.progress_user, path};
}

static inline reader load_reader(const data_load *self, const char *path) {
    return (reader){self->context, path, load_meter(self, path)};
}

/* Where the array goes if only one part is wanted. */
static inline berth_array **single_array(const data_load *self) {
    return self->options.part == BERTH_DATA_TARGETS ? &self->result->view.y : &self->result->view.x;
}

/* `entry` names the one array to take, or is NULL. */
berth_status bt_load_npz(data_load *self, const char *entry);

/* Each sets `found` if the folder is of its kind, and otherwise does nothing. */
berth_status bt_load_mnist(data_load *self, bool *found);
berth_status bt_load_cifar(data_load *self, bool *found);

/* A folder of images, or one image. */
berth_status bt_load_images(data_load *self, bool is_folder);

/* Decodes the files that `samples` number, or if that is NULL the first, to samples of `shape`. */
berth_status bt_decode_images(berth_context *context, const text_list *paths,
                              const int32_t *samples, int64_t count, berth_shape shape,
                              meter progress, uint8_t *result);

/* Of the file, `count` bytes have been read into `start`. */
berth_status bt_load_csv(data_load *self, reader *file, const uint8_t *start, size_t count);

#endif
