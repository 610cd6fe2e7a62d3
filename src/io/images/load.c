/* Decodes the images of a catalog into arrays of bytes, one at a time. */
#include <stdlib.h>
#include <string.h>

#include "io/images/catalog.h"
#include "io/images/image.h"

static berth_status widen_to(const catalog *self, const char *path, berth_shape *shape) {
    picture next = {self->context, path};
    TRY(bt_picture_read(&next, true));
    int64_t height = (int64_t)upright_height(&next);
    int64_t width = (int64_t)upright_width(&next);
    if (shape->rank == 0) {
        *shape = BERTH_SHAPE(height, width, 1);
    }
    if (shape->dims[0] != height || shape->dims[1] != width) {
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

static berth_status decode(const catalog *self, const char *path, berth_shape shape,
                           uint8_t *place) {
    picture next = {self->context, path};
    berth_status status = bt_picture_read(&next, false);
    if (status == BERTH_OK) {
        bt_picture_resize(&next, shape, place);
    }
    free(next.pixels);
    return status;
}

static berth_status load_part(const catalog *self, const image_list *list, berth_shape shape,
                              berth_array **x, berth_array **y) {
    int64_t rows = (int64_t)list->paths.count;
    TRY(bt_io_new_array(self->context, self->path, BERTH_UINT8,
                        BERTH_SHAPE(rows, shape.dims[0], shape.dims[1], shape.dims[2]), x));
    TRY(y != NULL ? bt_io_new_array(self->context, self->path, BERTH_INT32, BERTH_SHAPE(rows), y)
                  : BERTH_OK);
    meter progress = load_meter(self->load, self->path);
    for (int64_t i = 0; i < rows; i++) {
        TRY(decode(self, list->entries[i].path, shape,
                   (uint8_t *)(*x)->data + i * berth_shape_count(shape)));
        if (y != NULL) {
            ((int32_t *)(*y)->data)[i] = list->entries[i].class_number;
        }
        bt_io_progress(&progress, (double)(i + 1) / (double)rows);
    }
    return BERTH_OK;
}

static berth_status load(catalog *self, bool is_folder) {
    data_files *result = self->load->result;
    berth_data_files *files = &result->view;
    berth_shape shape;
    TRY(bt_catalog_make(self, is_folder));
    TRY(settle_shape(self, &shape));
    for (size_t i = 0; i < self->parts[0].paths.count; i++) {
        if (!bt_texts_add(&result->sample_files, self->parts[0].entries[i].path)) {
            return FAIL_ALLOCATION(self);
        }
    }
    TRY(load_part(self, &self->parts[0], shape, &files->x,
                  self->load->options.part == BERTH_DATA_BOTH ? &files->y : NULL));
    return self->parts[1].paths.count > 0
               ? load_part(self, &self->parts[1], shape, &files->test_x, &files->test_y)
               : BERTH_OK;
}

berth_status bt_load_images(data_load *self, bool is_folder) {
    catalog found = {self->context, self->path, self};
    berth_status status = load(&found, is_folder);
    bt_catalog_free(&found);
    return status;
}
