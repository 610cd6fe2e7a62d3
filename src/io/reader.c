/* Reads bytes from a file that may be gzipped. */
#include "io/reader.h"

#include <errno.h>

/* zlib's default of 8 KiB makes inflating about a tenth slower. */
enum { STREAM_BUFFER_BYTES = 128 * 1024 };

berth_status bt_io_open(reader *self) {
    errno = ENOMEM; /* zlib leaves it alone when its own allocation fails. */
    self->file = gzopen(self->path, "rbe");
    if (self->file == NULL) {
        return FAIL_ERRNO(self, "open");
    }
    gzbuffer(self->file, STREAM_BUFFER_BYTES);
    return BERTH_OK;
}

berth_status bt_io_read_some(const reader *self, void *data, size_t bytes, size_t *count) {
    int result = gzread(self->file, data, (unsigned)bytes);
    *count = result < 0 ? 0 : (size_t)result;
    int code = Z_OK;
    gzerror(self->file, &code);
    switch (code) {
    case Z_OK:
        return BERTH_OK;
    case Z_ERRNO:
        return FAIL_ERRNO(self, "read");
    case Z_MEM_ERROR:
        return FAIL_MEMORY(self);
    case Z_BUF_ERROR:
        return FAIL_FILE(self, "the file is truncated: its gzip stream ends early");
    default:
        return FAIL_FILE(self, "the file is damaged: its gzip stream fails its checks");
    }
}

berth_status bt_io_read_header(const reader *self, void *data, size_t bytes) {
    size_t count = 0;
    TRY(bt_io_read_some(self, data, bytes, &count));
    return count == bytes ? BERTH_OK
                          : FAIL_FILE(self, "the file is truncated: it ends in its header");
}
