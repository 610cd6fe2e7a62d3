/* Turns a table's cells into the numbers that a model takes, in the array that holds the cells. */
#include <stdlib.h>

#include "io/csv/inputs.h"

static void encode_row(const input_columns *self, const float *cells, float *sample) {
    const berth_column_encoding *encoding = self->table->load->result->encodings;
    for (size_t i = 0; i < self->table->input_count; i++, encoding++) {
        if (encoding->kind == BERTH_COLUMN_UNUSED) {
            continue;
        }
        uint32_t tag = isnan(cells[i]) ? tag_of(&cells[i]) : 0;
        float value = tag > 0 ? self->columns[i].notes.items[tag - 1].value : cells[i];
        if (encoding->kind != BERTH_COLUMN_CATEGORY) {
            *sample++ = isnan(value) ? (float)encoding->fill : value;
        }
        for (size_t k = 0; k < encoding->category_count; k++) {
            *sample++ = value == (float)k ? 1.0F : 0.0F;
        }
        if (encoding->has_indicator) {
            *sample++ = isnan(value) ? 1.0F : 0.0F;
        }
    }
}

static berth_status set_count(const input_columns *self, int64_t count) {
    self->cells->shape = BERTH_SHAPE(berth_shape_count(self->cells->shape));
    return bt_io_resize_array(self->table->context, self->table->path, self->cells, count);
}

/* Wider rows are written from the last, and narrower ones from the first, so none is overwritten
 * before it is read. */
static berth_status encode_rows(const input_columns *self, int64_t width, float *spare) {
    int64_t rows = self->cells->shape.dims[0];
    int64_t cells = self->cells->shape.dims[1];
    TRY(width > cells ? set_count(self, rows * width) : BERTH_OK);
    float *values = (float *)self->cells->data;
    for (int64_t i = 0; i < rows; i++) {
        int64_t row = width > cells ? rows - 1 - i : i;
        memcpy(spare, values + row * cells, (size_t)cells * sizeof *spare);
        encode_row(self, spare, values + row * width);
    }
    TRY(set_count(self, rows * width));
    self->cells->shape = BERTH_SHAPE(rows, width);
    return BERTH_OK;
}

berth_status bt_inputs_encode(const input_columns *self) {
    const data_files *result = self->table->load->result;
    int64_t width = 0;
    bool is_plain = !self->has_tags;
    for (size_t i = 0; i < result->encoding_count; i++) {
        width += (int64_t)berth_column_width(&result->encodings[i]);
        is_plain &= berth_column_width(&result->encodings[i]) == 1;
    }
    if (is_plain) {
        bt_io_settle_type(self->cells);
        return BERTH_OK;
    }
    if (width == 0) {
        return FAIL_FILE(self->table, "no column is left to be an input");
    }
    if (self->cells->dtype == BERTH_INT32) {
        bt_io_make_floats(self->cells, (size_t)berth_shape_count(self->cells->shape));
    }
    float *spare = calloc(self->table->input_count, sizeof *spare);
    berth_status status =
        spare == NULL ? FAIL_ALLOCATION(self->table) : encode_rows(self, width, spare);
    free(spare);
    return status;
}
