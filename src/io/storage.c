/* Reads from memory, a file or a zip's entry alike. */
#include "io/storage.h"

#include <errno.h>
#include <string.h>

bool bt_storage_open(storage *self, const char *path) {
    *self = (storage){.descriptor = bt_file_open(path, OPEN_READ_AT_ONCE)};
    if (self->descriptor == NO_FILE) {
        return false;
    }
    self->size = (uint64_t)bt_file_inspect(self->descriptor).bytes;
    return true;
}

static int64_t read_some(const storage *self, uint64_t offset, void *data, size_t bytes) {
    if (self->memory != NULL) {
        memcpy(data, self->memory + offset, bytes);
        return (int64_t)bytes;
    }
    if (self->entry == NULL) {
        return bt_file_read_at(self->descriptor, data, bytes, offset);
    }
    bool found = zip_fseek(self->entry, (zip_int64_t)offset, SEEK_SET) == 0;
    return found ? zip_fread(self->entry, data, bytes) : -1;
}

bool bt_storage_read(storage *self, uint64_t offset, void *data, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        errno = EIO;
        int64_t count = read_some(self, offset + done, (char *)data + done, bytes - done);
        if (count <= 0) {
            self->error = errno;
            return false;
        }
        done += (size_t)count;
    }
    return true;
}
