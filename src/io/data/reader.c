/* Reads bytes from a file that may be gzipped, or from an entry of an archive. */
#include "io/data/reader.h"

#include "io/zip_file.h"

/* zlib's default of 8 KiB makes inflating about a tenth slower. */
enum { STREAM_BUFFER_BYTES = 128 * 1024 };

void bt_io_progress(meter *self, double share) {
    if (self->callback != NULL &&
        (share >= self->shown + 0.01 || (share == 1 && self->shown < 1))) {
        self->shown = share;
        self->callback(self->user, self->path, share);
    }
}

berth_status bt_io_open(reader *self) {
    self->descriptor = bt_file_open(self->path, OPEN_READ);
    if (self->descriptor == NO_FILE) {
        return FAIL_ERRNO(self, "open");
    }
    self->opened = bt_file_inspect(self->descriptor);
    self->stored_bytes = self->opened.kind == PATH_FILE ? (uint64_t)self->opened.bytes : 0;
    self->file = gzdopen(self->descriptor, "rb");
    if (self->file == NULL) {
        bt_file_close(self->descriptor);
        return FAIL_ALLOCATION(self);
    }
    gzbuffer(self->file, STREAM_BUFFER_BYTES);
    self->is_compressed = !gzdirect(self->file);
    return BERTH_OK;
}

void bt_io_close(reader *self) {
    gzclose(self->file);
    if (self->entry != NULL) {
        zip_fclose(self->entry);
    }
}

double bt_io_share_read(const reader *self) {
    return self->stored_bytes == 0 ? 0 : (double)gzoffset(self->file) / (double)self->stored_bytes;
}

berth_status bt_io_check_unchanged(const reader *self) {
    const file_facts then = self->opened;
    const file_facts now = bt_file_inspect(self->descriptor);
    if (now.kind == PATH_MISSING) {
        return FAIL_ERRNO(self, "read");
    }
    bool is_same = now.bytes == then.bytes && now.changed == then.changed &&
                   now.changed_nanoseconds == then.changed_nanoseconds;
    return is_same || then.kind != PATH_FILE
               ? BERTH_OK
               : FAIL_FILE(self,
                           "it was changed while it was being read; try again when it is whole");
}

static berth_status read_entry(const reader *self, char *data, size_t bytes, size_t *count) {
    zip_int64_t result = 1;
    for (*count = 0; *count < bytes && result > 0; *count += (size_t)result) {
        result = zip_fread(self->entry, data + *count, bytes - *count);
        if (result < 0) {
            return bt_zip_fail(NAMED_FILE(self), "its entry", zip_file_get_error(self->entry));
        }
    }
    return BERTH_OK;
}

berth_status bt_io_read_some(const reader *self, void *data, size_t bytes, size_t *count) {
    if (self->entry != NULL) {
        return read_entry(self, data, bytes, count);
    }
    int result = gzread(self->file, data, (unsigned)bytes);
    *count = result < 0 ? 0 : (size_t)result;
    int code = Z_OK;
    gzerror(self->file, &code);
    switch (code) {
    case Z_OK:
        return *count < bytes ? bt_io_check_unchanged(self) : BERTH_OK;
    case Z_ERRNO:
        return FAIL_ERRNO(self, "read");
    case Z_MEM_ERROR:
        return FAIL_ALLOCATION(self);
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
