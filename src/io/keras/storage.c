/* Reads storage, and lets HDF5 use it as a file, so that weights need no second copy in memory. */
#include "io/keras/storage.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if H5_VERSION_GE(1, 14, 0)
#include <H5FDdevelop.h>
#endif

#include "io/draft.h"

static int64_t read_some(const storage *self, uint64_t offset, void *data, size_t bytes) {
    if (self->memory != NULL) {
        memcpy(data, self->memory + offset, bytes);
        return (int64_t)bytes;
    }
    if (self->entry == NULL) {
        return pread(self->descriptor, data, bytes, (off_t)offset);
    }
    bool found = zip_fseek(self->entry, (zip_int64_t)offset, SEEK_SET) == 0;
    return found ? zip_fread(self->entry, data, bytes) : -1;
}

bool bt_storage_read(storage *self, uint64_t offset, void *data, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        errno = EIO;
        int64_t count = read_some(self, offset + done, (char *)data + done, bytes - done);
        if (count <= 0 && errno != EINTR) {
            self->error = errno;
            return false;
        }
        done += count < 0 ? 0 : (size_t)count;
    }
    return true;
}

void *bt_storage_allocate(storage *self, size_t count, size_t size) {
    void *memory = calloc(count, size);
    self->error = memory == NULL ? ENOMEM : self->error;
    return memory;
}

typedef struct {
    H5FD_t base;
    storage *bytes;
    haddr_t end; /* Of the addresses that HDF5 has taken. */
} driver_file;

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access, haddr_t limit) {
    (void)name;
    (void)flags;
    (void)limit;
    storage *const *bytes = H5Pget_driver_info(access);
    if (bytes == NULL) {
        return NULL;
    }
    driver_file *file = bt_storage_allocate(*bytes, 1, sizeof *file);
    if (file != NULL) {
        file->bytes = *bytes;
    }
    return (H5FD_t *)file;
}

static herr_t close_file(H5FD_t *file) {
    free(file);
    return 0;
}

static haddr_t get_end(const H5FD_t *file, H5FD_mem_t type) {
    (void)type;
    return ((const driver_file *)file)->end;
}

static herr_t set_end(H5FD_t *file, H5FD_mem_t type, haddr_t end) {
    (void)type;
    ((driver_file *)file)->end = end;
    return 0;
}

static haddr_t get_size(const H5FD_t *file, H5FD_mem_t type) {
    (void)type;
    return ((const driver_file *)file)->bytes->size;
}

/* HDF5 expects zeros beyond the end. */
static herr_t read_file(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t offset, size_t bytes,
                        void *data) {
    (void)type;
    (void)transfer;
    storage *source = ((driver_file *)file)->bytes;
    uint64_t left = offset < source->size ? source->size - offset : 0;
    size_t present = left < bytes ? (size_t)left : bytes;
    memset((char *)data + present, 0, bytes - present);
    return bt_storage_read(source, offset, data, present) ? 0 : -1;
}

/* A failure is kept from HDF5, which could then never close the file, and would crash at exit. */
static herr_t write_file(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t offset,
                         size_t bytes, const void *data) {
    (void)type;
    (void)transfer;
    storage *target = ((driver_file *)file)->bytes;
    if (target->error == 0 && !bt_io_write_at(target->descriptor, data, bytes, offset)) {
        target->error = errno;
    }
    if (target->error == 0 && offset + bytes > target->size) {
        target->size = offset + bytes;
    }
    return 0;
}

static herr_t fit_file(H5FD_t *file, hid_t transfer, hbool_t closing) {
    (void)transfer;
    (void)closing;
    driver_file *self = (driver_file *)file;
    if (self->bytes->error == 0 && ftruncate(self->bytes->descriptor, (off_t)self->end) != 0) {
        self->bytes->error = errno;
    }
    self->bytes->size = self->bytes->error == 0 ? self->end : self->bytes->size;
    return 0;
}

hid_t bt_storage_register_driver(void) {
    static const H5FD_class_t driver = {
#if H5_VERSION_GE(1, 14, 0)
        .version = H5FD_CLASS_VERSION,
        .value = H5_VFD_RESERVED, /* The first that is not HDF5's own. It is never stored. */
#endif
        .name = "berth",
        .maxaddr = INT64_MAX,
        .fc_degree = H5F_CLOSE_STRONG,
        .fapl_size = sizeof(storage *),
        .open = open_file,
        .close = close_file,
        .get_eoa = get_end,
        .set_eoa = set_end,
        .get_eof = get_size,
        .read = read_file,
        .write = write_file,
        .truncate = fit_file,
        .fl_map = H5FD_FLMAP_DICHOTOMY,
    };
    return H5FDregister(&driver);
}
