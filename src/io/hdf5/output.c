/* Buffers the small fields of a file, and lets large arrays pass straight to it. */
#include "io/hdf5/output.h"

#include <errno.h>
#include <string.h>

enum { MESSAGE_PREFIX_BYTES = 8 };

/* Writes the bytes that come just before the end. */
static void write_last(h5_output *self, const void *data, size_t size) {
    if (self->bytes->error == 0 &&
        !bt_file_write_at(self->bytes->descriptor, data, size, self->end - size)) {
        self->bytes->error = errno;
    }
}

void bt_h5_flush(h5_output *self) {
    write_last(self, self->buffer, self->buffered);
    self->buffered = 0;
}

void bt_h5_put_bytes(h5_output *self, const void *data, size_t size) {
    if (size > sizeof self->buffer - self->buffered) {
        bt_h5_flush(self);
    }
    self->end += size;
    if (size > sizeof self->buffer) {
        write_last(self, data, size);
    } else if (size > 0) {
        memcpy(self->buffer + self->buffered, data, size);
        self->buffered += size;
    }
}

void bt_h5_put_number(h5_output *self, uint64_t value, size_t size) {
    uint8_t bytes[sizeof value];
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (uint8_t)(value >> 8 * i);
    }
    bt_h5_put_bytes(self, bytes, size);
}

void bt_h5_pad_to(h5_output *self, uint64_t address) {
    while (self->end < address) {
        bt_h5_put_number(self, 0, address - self->end < 8 ? address - self->end : 8);
    }
}

uint64_t bt_h5_begin_header(h5_output *self, uint64_t messages, uint64_t size) {
    uint64_t address = self->end;
    bt_h5_put_number(self, 1, 2); /* The version. */
    bt_h5_put_number(self, messages, 2);
    bt_h5_put_number(self, 1, 4); /* The links to it. */
    bt_h5_put_number(self, messages * MESSAGE_PREFIX_BYTES + size, 8);
    return address;
}

uint64_t bt_h5_begin_message(h5_output *self, uint64_t type, uint64_t size) {
    bt_h5_put_number(self, type, 2);
    bt_h5_put_number(self, size, 6); /* With no flags. */
    return self->end + size;
}
