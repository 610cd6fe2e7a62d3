/* Records that outlive the process. Each can be worked out again, so a folder that is
 * missing, damaged or read-only is never an error: a record is simply not found, or not kept. */
#ifndef BERTH_BASE_CACHE_H
#define BERTH_BASE_CACHE_H

#include "base/hash.h"
#include "base/memory.h"

/* The folder that a setting, which may be NULL, stands for; or NULL for none. */
const char *bt_cache_folder(const char *setting, region *memory);

/* A record is plain data, in a file of its own. It is found only by this version of Berth, under
 * the same key and with the same size, and only for a month. `folder` may be NULL. */
bool bt_cache_read(const char *folder, const char *name, uint64_t key, void *data, size_t bytes);
void bt_cache_write(const char *folder, const char *name, uint64_t key, const void *data,
                    size_t bytes);

/* A subfolder for entries of any number and size, each in a file that is named for its key. An
 * entry is found only by this version of Berth. It stays until it has gone unused for a month, or
 * until it is the least recently used and the shelf is full. */
typedef struct {
    const char *folder; /* The cache's, or NULL. */
    const char *name;
    int64_t max_bytes;
} cache_shelf;

/* The entry, for free(); or NULL and a length of 0. Its length and its checksum have been checked.
 */
void *bt_shelf_load(cache_shelf shelf, uint64_t key, size_t *bytes);

/* Whether it was kept. */
bool bt_shelf_store(cache_shelf shelf, uint64_t key, const void *data, size_t bytes);

/* Makes the folder, and says whether an entry could be kept in it. For those that are costly. */
bool bt_shelf_is_writable(cache_shelf shelf);

#endif
