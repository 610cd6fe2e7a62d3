/* Serves libzip from a storage, and words its failures. */
#include "io/zip_file.h"

#include <errno.h>
#include <zlib.h>

static zip_int64_t fail(zip_cursor *self, int code) {
    zip_error_set(&self->error, code, errno);
    return -1;
}

static zip_int64_t read_next(zip_cursor *self, void *data, uint64_t bytes) {
    int64_t count = min_of((int64_t)bytes, (int64_t)(self->bytes.size - self->reading_at));
    if (!bt_storage_read(&self->bytes, self->reading_at, data, (size_t)count)) {
        return fail(self, ZIP_ER_READ);
    }
    self->reading_at += (uint64_t)count;
    return count;
}

static zip_int64_t write_next(zip_cursor *self, const void *data, uint64_t bytes) {
    if (!bt_file_write_at(self->bytes.descriptor, data, bytes, self->writing_at)) {
        return fail(self, ZIP_ER_WRITE);
    }
    self->writing_at += bytes;
    self->bytes.size = (uint64_t)max_of((int64_t)self->bytes.size, (int64_t)self->writing_at);
    return (zip_int64_t)bytes;
}

static zip_int64_t seek(zip_cursor *self, uint64_t *place, void *request, uint64_t bytes) {
    zip_int64_t offset =
        zip_source_seek_compute_offset(*place, self->bytes.size, request, bytes, &self->error);
    *place = offset < 0 ? *place : (uint64_t)offset;
    return offset < 0 ? -1 : 0;
}

static zip_int64_t describe(const zip_cursor *self, zip_stat_t *facts) {
    facts->size = self->bytes.size;
    facts->valid |= ZIP_STAT_SIZE;
    return sizeof *facts;
}

static zip_int64_t serve(void *user, void *data, zip_uint64_t bytes, zip_source_cmd_t command) {
    zip_cursor *self = user;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE |
               ZIP_SOURCE_MAKE_COMMAND_BITMASK(ZIP_SOURCE_ACCEPT_EMPTY);
    case ZIP_SOURCE_OPEN:
        self->reading_at = 0;
        return 0;
    case ZIP_SOURCE_STAT:
        return describe(self, data);
    case ZIP_SOURCE_READ:
        return read_next(self, data, bytes);
    case ZIP_SOURCE_WRITE:
        return write_next(self, data, bytes);
    case ZIP_SOURCE_SEEK:
        return seek(self, &self->reading_at, data, bytes);
    case ZIP_SOURCE_SEEK_WRITE:
        return seek(self, &self->writing_at, data, bytes);
    case ZIP_SOURCE_TELL:
        return (zip_int64_t)self->reading_at;
    case ZIP_SOURCE_TELL_WRITE:
        return (zip_int64_t)self->writing_at;
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&self->error, data, bytes);
    default: /* An empty file is no archive, and the file's owner commits, removes and closes it. */
        return 0;
    }
}

zip_source_t *bt_zip_source(zip_cursor *cursor, zip_error_t *error) {
    zip_error_init(&cursor->error);
    return zip_source_function_create(serve, cursor, error);
}

zip_t *bt_zip_open(zip_cursor *cursor, int flags, zip_error_t *error) {
    zip_source_t *source = bt_zip_source(cursor, error);
    zip_t *zip = source == NULL ? NULL : zip_open_from_source(source, flags, error);
    if (zip == NULL) {
        zip_source_free(source);
    }
    return zip;
}

berth_status bt_zip_read(named_file file, zip_cursor *cursor, zip_t **zip) {
    zip_error_t error;
    zip_error_init(&error);
    *zip = bt_zip_open(cursor, ZIP_RDONLY, &error);
    berth_status status = *zip != NULL ? BERTH_OK : bt_zip_fail(file, "its zip directory", &error);
    zip_error_fini(&error);
    return status;
}

berth_status bt_zip_open_entry(named_file file, zip_t *zip, uint64_t index, const char *what,
                               zip_stat_t *facts, zip_file_t **entry) {
    if (zip_stat_index(zip, index, 0, facts) != 0) {
        return bt_zip_fail(file, what, zip_get_error(zip));
    }
    if (facts->comp_method != ZIP_CM_STORE && facts->comp_method != ZIP_CM_DEFLATE) {
        return FAIL_FILE(&file, "%s is compressed by method %d; zip it again with deflate", what,
                         facts->comp_method);
    }
    *entry = zip_fopen_index(zip, index, 0);
    return *entry != NULL ? BERTH_OK : bt_zip_fail(file, what, zip_get_error(zip));
}

berth_status bt_zip_fail(named_file file, const char *what, zip_error_t *error) {
    int code = zip_error_code_zip(error);
    int detail = zip_error_code_system(error);
    if (code == ZIP_ER_MEMORY || (code == ZIP_ER_ZLIB && detail == Z_MEM_ERROR)) {
        return FAIL_ALLOCATION(&file);
    }
    if (code == ZIP_ER_NOPASSWD) {
        return FAIL_FILE(&file, "it has a password; zip it again without one");
    }
    /* EINVAL is from seeking to where a damaged offset leads. */
    if (zip_error_system_type(error) == ZIP_ET_SYS && detail != 0 && detail != EINVAL) {
        errno = detail;
        return FAIL_ERRNO(&file, "read");
    }
    return FAIL_FILE(&file, "the file is truncated or damaged: %s cannot be read (%s)", what,
                     zip_error_strerror(error));
}
