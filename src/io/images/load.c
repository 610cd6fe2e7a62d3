/* Settles the size of a catalog's images, and makes the arrays of their bytes and classes. */
#include <stdlib.h>
#include <string.h>

#include "io/images/catalog.h"
#include "io/images/image.h"

/* Enough to tell most things apart, and few enough pixels to train on from nothing on a CPU. */
enum { NEW_MODELS_SIDE = 64 };

static berth_status widen_to(const catalog *self, const char *path, berth_shape *shape) {
    picture next = {self->context, path};
    TRY(bt_picture_read(&next, true));
    int64_t height = (int64_t)upright_height(&next);
    int64_t width = (int64_t)upright_width(&next);
    if (shape->rank == 0) {
        *shape = BERTH_SHAPE(height, width, 1);
    }
    bool differs = shape->dims[0] != height || shape->dims[1] != width;
    int64_t side = max_of(max_of(height, width), max_of(shape->dims[0], shape->dims[1]));
    if (self->load->options.for_new_model && (differs || side > NEW_MODELS_SIDE)) {
        shape->dims[0] = shape->dims[1] = min_of(side, NEW_MODELS_SIDE);
    } else if (differs) {
        return FAIL_FILE(&next,
                         "it is %dx%d, and the images before it are %dx%d; choose one size with "
                         "the data option image_shape",
                         (int)height, (int)width, (int)shape->dims[0], (int)shape->dims[1]);
    }
    shape->dims[2] = next.channels >= 3 ? 3 : shape->dims[2];
    return BERTH_OK;
}

static berth_status settle_shape(const catalog *self, berth_shape *shape) {
    *shape = self->load->options.image_shape;
    if (shape->rank != 0) {
        *shape = shape->rank == 2 ? BERTH_SHAPE(shape->dims[0], shape->dims[1], 1) : *shape;
        bool valid = shape->rank == 3 && berth_shape_count(*shape) > 0 && shape->dims[2] <= 4 &&
                     shape->dims[2] != 2;
        return valid ? BERTH_OK
                     : FAIL_AS(self, BERTH_ERROR_ARGUMENT,
                               "an image is a height, a width and 1, 3 or 4 channels, and cannot "
                               "be brought to that shape");
    }
    for (size_t p = 0; p < COUNT_OF(self->parts); p++) {
        for (size_t i = 0; i < self->parts[p].paths.count; i++) {
            TRY(widen_to(self, self->parts[p].paths.items[i], shape));
        }
    }
    return BERTH_OK;
}

/* Images that are decoded later have their headers read now, so that most bad ones stop no fit. */
static berth_status leave_samples(const catalog *self, const text_list *paths, berth_shape whole,
                                  berth_array **x) {
    for (size_t i = 0; self->load->options.image_shape.rank != 0 && i < paths->count; i++) {
        TRY(bt_picture_read(&(picture){self->context, paths->items[i]}, true));
    }
    TRY(bt_io_new_array(self->context, self->path, BERTH_UINT8, BERTH_SHAPE(1), x));
    free((void *)(*x)->data);
    **x = (berth_array){NULL, BERTH_UINT8, whole};
    return BERTH_OK;
}

static berth_status load_part(const catalog *self, size_t part, berth_shape shape, bool streams) {
    const image_list *list = &self->parts[part];
    data_files *result = self->load->result;
    text_list *paths = &result->sample_files[part];
    berth_array **x = part == 0 ? &result->view.x : &result->view.test_x;
    berth_array **y = part == 0 ? &result->view.y : &result->view.test_y;
    int64_t rows = (int64_t)list->paths.count;
    TRY(self->load->options.part == BERTH_DATA_BOTH
            ? bt_io_new_array(self->context, self->path, BERTH_INT32, BERTH_SHAPE(rows), y)
            : BERTH_OK);
    for (int64_t i = 0; i < rows; i++) {
        if (!bt_texts_add(paths, list->entries[i].path)) {
            return FAIL_ALLOCATION(self);
        }
        if (*y != NULL) {
            ((int32_t *)(*y)->data)[i] = list->entries[i].class_number;
        }
    }
    berth_shape whole = BERTH_SHAPE(rows, shape.dims[0], shape.dims[1], shape.dims[2]);
    if (streams) {
        return leave_samples(self, paths, whole, x);
    }
    TRY(bt_io_new_array(self->context, self->path, BERTH_UINT8, whole, x));
    return bt_decode_images(self->context, paths, NULL, rows, shape,
                            load_meter(self->load, self->path), (uint8_t *)(*x)->data);
}

static berth_status load(catalog *self, bool is_folder) {
    berth_shape shape;
    TRY(bt_catalog_make(self, is_folder));
    TRY(settle_shape(self, &shape));
    double bytes = (double)(self->parts[0].paths.count + self->parts[1].paths.count) *
                   (double)berth_shape_count(shape);
    uint64_t most = self->load->options.most_image_bytes;
    bool streams = most > 0 && bytes > (double)most;
    TRY(load_part(self, 0, shape, streams));
    return self->parts[1].paths.count > 0 ? load_part(self, 1, shape, streams) : BERTH_OK;
}

berth_status bt_load_images(data_load *self, bool is_folder) {
    catalog found = {self->context, self->path, self};
    berth_status status = load(&found, is_folder);
    bt_catalog_free(&found);
    return status;
}
