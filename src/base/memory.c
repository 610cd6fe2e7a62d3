/* Lists, regions and text in host memory. */
#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct region_chunk {
    struct region_chunk *older;
    max_align_t payload[];
};

bool bt_list_reserve(void *items, size_t count, size_t *capacity, size_t item_size) {
    char *storage = NULL;
    memcpy(&storage, items, sizeof storage);
    if (count == *capacity) {
        size_t larger = count == 0 ? 8 : count * 2;
        storage = larger > SIZE_MAX / 2 / item_size ? NULL : realloc(storage, larger * item_size);
        if (storage == NULL) {
            return false;
        }
        memcpy(items, &storage, sizeof storage);
        *capacity = larger;
    }
    memset(storage + count * item_size, 0, item_size);
    return true;
}

bool bt_block_reserve(void *block, size_t *capacity, size_t bytes) {
    if (bytes <= *capacity) {
        return true;
    }
    void *storage = NULL;
    memcpy(&storage, block, sizeof storage);
    storage = bytes > SIZE_MAX / 4 ? NULL : realloc(storage, 2 * bytes);
    if (storage == NULL) {
        return false;
    }
    memcpy(block, &storage, sizeof storage);
    *capacity = 2 * bytes;
    return true;
}

/* Each is a block of its own, so that a sanitizer sees where it ends. */
void *bt_region_alloc(region *owner, size_t count, size_t item_size) {
    if (count > SIZE_MAX / 2 / item_size) {
        return NULL;
    }
    struct region_chunk *chunk = calloc(1, sizeof *chunk + count * item_size);
    if (chunk == NULL) {
        return NULL;
    }
    chunk->older = owner->newest;
    owner->newest = chunk;
    return chunk->payload;
}

const char *bt_region_format(region *owner, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *text = length < 0 ? NULL : bt_region_alloc(owner, (size_t)length + 1, 1);
    if (text == NULL) {
        owner->exhausted = true;
        return "";
    }
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

const char *bt_region_copy(region *owner, const char *text) {
    return bt_region_format(owner, "%s", text);
}

berth_status bt_region_status(region *owner, bt_error *error) {
    bool exhausted = owner->exhausted;
    owner->exhausted = false;
    return exhausted ? FAIL_MEMORY(error) : BERTH_OK;
}

void bt_region_free(region *owner) {
    struct region_chunk *chunk = owner->newest;
    *owner = (region){0};
    while (chunk != NULL) {
        struct region_chunk *older = chunk->older;
        free(chunk);
        chunk = older;
    }
}

char *bt_text_copy(const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = malloc(size);
    return copy == NULL ? NULL : memcpy(copy, text, size);
}

void bt_text_append(char *buffer, size_t size, const char *format, ...) {
    size_t length = strlen(buffer);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer + length, size - length, format, arguments);
    va_end(arguments);
}

short_text bt_bytes_text(uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    while (amount >= 1024 && unit + 1 < COUNT_OF(units)) {
        amount /= 1024;
        unit++;
    }
    short_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit == 0 ? 0 : 1, amount, units[unit]);
    return result;
}
