/* The header of an IDX file: two zeros, a type, a rank, and a big-endian size for each axis. */
#include "io/data/reader.h"

static const struct {
    uint8_t code;
    stored_kind kind;
    size_t size;
} types[] = {
    {0x08, STORED_UNSIGNED, 1}, {0x09, STORED_SIGNED, 1}, {0x0B, STORED_SIGNED, 2},
    {0x0C, STORED_SIGNED, 4},   {0x0D, STORED_FLOAT, 4},  {0x0E, STORED_FLOAT, 8},
};

berth_status bt_io_parse_idx(const reader *self, const uint8_t *magic, stored_layout *layout) {
    *layout = (stored_layout){.shape.rank = magic[3], .big_endian = true};
    for (size_t i = 0; i < sizeof types / sizeof types[0]; i++) {
        if (types[i].code == magic[2]) {
            layout->kind = types[i].kind;
            layout->size = types[i].size;
        }
    }
    if (layout->size == 0) {
        return FAIL_FILE(self, "0x%02X is not a type of element in an IDX file", magic[2]);
    }
    if (layout->shape.rank > BERTH_MAX_RANK) {
        return FAIL_FILE(self, "the array has %d axes, and the limit is %d", magic[3],
                         BERTH_MAX_RANK);
    }
    for (int64_t axis = 0; axis < layout->shape.rank; axis++) {
        uint8_t size[4];
        TRY(bt_io_read_header(self, size, sizeof size));
        for (size_t i = 0; i < sizeof size; i++) {
            layout->shape.dims[axis] = layout->shape.dims[axis] << 8 | size[i];
        }
    }
    return BERTH_OK;
}
