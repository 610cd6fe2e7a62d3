/* Reads bytes from a file that may be gzipped, and reports what goes wrong by its path. */
#include "io/reader.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* zlib's default of 8 KiB makes inflating about a tenth slower. */
enum { STREAM_BUFFER_BYTES = 128 * 1024 };

void bt_io_report(const reader *self, const char *format, ...) {
    char message[1024];
    int length = snprintf(message, sizeof message, "%.600s: ", self->path);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, sizeof message - (size_t)length, format, arguments);
    va_end(arguments);
    berth_context_fail(self->context, BERTH_ERROR_DATA, message);
}

static berth_status fail_with_errno(const reader *self, const char *action) {
    char cause[128] = "unknown error";
    strerror_r(errno, cause, sizeof cause);
    return FAIL_FILE(self, "cannot %s it: %s", action, cause);
}

berth_status bt_io_open(reader *self) {
    errno = ENOMEM; /* zlib leaves it alone when its own allocation fails. */
    self->file = gzopen(self->path, "rbe");
    if (self->file == NULL) {
        return fail_with_errno(self, "open");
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
        return fail_with_errno(self, "read");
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
