/* Claims and reads the bytes of a file, and words what is wrong with them. */
#include "io/hdf5/source.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "io/hdf5/checksum.h"

typedef struct {
    char text[512];
} sentence;

static sentence describe(const h5_reader *self, const char *what, va_list arguments) {
    sentence result;
    size_t length = (size_t)snprintf(result.text, sizeof result.text, "%.200s ",
                                     self->subject[0] == '\0' ? "its root group" : self->subject);
    vsnprintf(result.text + length, sizeof result.text - length, what, arguments);
    return result;
}

void bt_h5_report_damage(const h5_reader *self, const char *what, ...) {
    va_list arguments;
    va_start(arguments, what);
    (void)FAIL_DAMAGED(self, "%s; get another copy", describe(self, what, arguments).text);
    va_end(arguments);
}

void bt_h5_report_refusal(const h5_reader *self, const char *what, ...) {
    va_list arguments;
    va_start(arguments, what);
    bt_io_report(self->context, self->path, BERTH_ERROR_UNSUPPORTED,
                 "%s, which Keras never writes and Berth refuses; save the model again with Keras",
                 describe(self, what, arguments).text);
    va_end(arguments);
}

uint64_t bt_h5_take_address(const h5_reader *self, h5_cursor *from) {
    uint64_t address = take_number(from, self->address_size);
    return address == UINT64_MAX >> (64 - 8 * self->address_size) ? UNDEFINED_ADDRESS : address;
}

uint64_t bt_h5_take_length(const h5_reader *self, h5_cursor *from) {
    return take_number(from, self->length_size);
}

berth_status bt_h5_add_unique(h5_reader *self, const char *part, h5_map *map, h5_key key,
                              void *value) {
    REQUIRE(self, key.size > 0 && key.size <= UINT64_MAX - key.start, part);
    if (bt_h5_map_find(map, key) != NULL) {
        return DAMAGED(self, "has a bad %s, which repeats or overlaps another part", part);
    }
    return bt_h5_map_add(map, &self->arena, key, value) ? BERTH_OK : FAIL_ALLOCATION(self);
}

berth_status bt_h5_claim(h5_reader *self, const char *part, uint64_t address, uint64_t size) {
    if (address > self->end || size > self->end - address) {
        return DAMAGED(self, "has a bad %s, which claims more than the file holds", part);
    }
    return bt_h5_add_unique(self, part, &self->claimed, range_key(address, size), NULL);
}

berth_status bt_h5_fetch(h5_reader *self, uint64_t address, void *data, size_t size) {
    if (bt_storage_read(self->bytes, address, data, size)) {
        return BERTH_OK;
    }
    return errno == ENOMEM ? FAIL_ALLOCATION(self) : FAIL_ERRNO(self, "read");
}

berth_status bt_h5_load(h5_reader *self, const char *part, uint64_t address, uint64_t size,
                        h5_cursor *block) {
    TRY(bt_h5_claim(self, part, address, size));
    uint8_t *bytes = bt_region_alloc(&self->arena, size, 1);
    if (bytes == NULL) {
        return FAIL_ALLOCATION(self);
    }
    *block = (h5_cursor){bytes, (size_t)size};
    return bt_h5_fetch(self, address, bytes, (size_t)size);
}

berth_status bt_h5_load_sealed(h5_reader *self, const char *part, const char *signature,
                               uint64_t address, uint64_t size, h5_cursor *fields) {
    REQUIRE(self, size <= self->end, part);
    TRY(bt_h5_load(self, part, address, SEAL_BYTES + size, fields));
    REQUIRE(self, bt_h5_strip_lookup3(fields), part);
    REQUIRE(self, take_signature(fields, signature) && take_number(fields, 1) == 0, part);
    return BERTH_OK;
}

berth_status bt_h5_peek(h5_reader *self, uint64_t address, h5_prefix *prefix) {
    uint64_t left = address < self->end ? self->end - address : 0;
    size_t size = left < sizeof prefix->bytes ? (size_t)left : sizeof prefix->bytes;
    prefix->fields = (h5_cursor){prefix->bytes, size};
    return bt_h5_fetch(self, address, prefix->bytes, size);
}
