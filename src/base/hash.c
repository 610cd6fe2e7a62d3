/* FNV-1a with 64 bits. */
#include "base/hash.h"

#include <string.h>

uint64_t bt_hash(uint64_t hash, const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) {
        hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001B3);
    }
    return hash;
}

uint64_t bt_hash_text(uint64_t hash, const char *text) {
    return bt_hash(hash, text, strlen(text) + 1);
}
