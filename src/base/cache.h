/* Small records that outlive the process. Each can be worked out again, so a folder that is missing,
 * damaged or read-only is never an error: a record is simply not found, or not kept. */
#ifndef BERTH_BASE_CACHE_H
#define BERTH_BASE_CACHE_H

#include "base/memory.h"

/* FNV-1a. Start from HASH_START. */
#define HASH_START UINT64_C(0xCBF29CE484222325)
uint64_t bt_hash(uint64_t hash, const void *data, size_t bytes);
uint64_t bt_hash_text(uint64_t hash, const char *text);

/* The folder that a setting, which may be NULL, stands for; or NULL for none. */
const char *bt_cache_folder(const char *setting, region *memory);

/* A record is plain data, in a file of its own. It is found only by this version of Berth, under
 * the same key and with the same size, and only for a month. `folder` may be NULL. */
bool bt_cache_read(const char *folder, const char *name, uint64_t key, void *data, size_t bytes);
void bt_cache_write(const char *folder, const char *name, uint64_t key, const void *data,
                    size_t bytes);

#endif
