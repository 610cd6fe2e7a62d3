/* FNV-1a, for keys and checksums. Start from HASH_START. */
#ifndef BERTH_BASE_HASH_H
#define BERTH_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

#define HASH_START UINT64_C(0xCBF29CE484222325)

uint64_t bt_hash(uint64_t hash, const void *data, size_t bytes);

/* With its terminator, so that "ab", "c" and "a", "bc" differ. */
uint64_t bt_hash_text(uint64_t hash, const char *text);

#endif
