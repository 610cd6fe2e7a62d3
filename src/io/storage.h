/* Bytes that can be read at any offset: memory, an open file, or a zip's uncompressed entry. */
#ifndef BERTH_IO_STORAGE_H
#define BERTH_IO_STORAGE_H

#include <zip.h>

#include "base/files.h"
#include "io/report.h"

typedef struct {
    const uint8_t *memory; /* If it is NULL, the bytes are in */
    zip_file_t *entry;     /* this, and if that is NULL too, in */
    int descriptor;        /* this, which alone can be written. */
    uint64_t size;
    int error; /* The errno of a read or write that failed. */
} storage;

/* Opens all of a file, or returns false with the cause in errno. A pipe or a device does not block,
 * and has no bytes. bt_file_close() takes the descriptor. */
bool bt_storage_open(storage *self, const char *path);

/* Reads bytes that lie within the storage, or returns false and sets `error` and errno. */
bool bt_storage_read(storage *self, uint64_t offset, void *data, size_t bytes);

#endif
