/* Host memory for bookkeeping: growing lists, regions that are freed at once, and text. */
#ifndef BERTH_BASE_MEMORY_H
#define BERTH_BASE_MEMORY_H

#include "base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A growing array. All zeros is an empty one, and free(list.items) releases it. */
#define LIST(type) \
    struct { \
        type *items; \
        size_t count; \
        size_t capacity; \
    }

/* Makes room for one more item, which is zeroed. `items` is the address of the list's pointer. */
bool bt_list_reserve(void *items, size_t count, size_t *capacity, size_t item_size);

/* Appends a zeroed item and yields its address, or NULL. Earlier items may move. */
#define LIST_ADD(list) \
    (bt_list_reserve(&(list).items, (list).count, &(list).capacity, sizeof *(list).items) \
         ? &(list).items[(list).count++] \
         : NULL)

/* Appends `value` and yields whether there was room. */
#define LIST_PUSH(list, value) \
    (bt_list_reserve(&(list).items, (list).count, &(list).capacity, sizeof *(list).items) \
         ? ((list).items[(list).count++] = (value), true) \
         : false)

/* Makes a block from malloc(), or NULL, at least `bytes` long. `block` is the address of its
 * pointer. It grows by doubling, and stays as it was if memory runs out. */
bool bt_block_reserve(void *block, size_t *capacity, size_t bytes);

/* Allocations that share one lifetime. All zeros is an empty region. */
typedef struct {
    struct region_chunk *newest;
    bool exhausted; /* Whether a string could not be stored. */
} region;

/* Zeroed memory for `count` items, or NULL. */
void *bt_region_alloc(region *owner, size_t count, size_t item_size);

/* A formatted string. If memory runs out it is "" and the region is marked as exhausted, so
 * that filling in a record of many strings needs one check, by bt_region_status(). */
PRINTF_LIKE(2) const char *bt_region_format(region *owner, const char *format, ...);
const char *bt_region_copy(region *owner, const char *text);
berth_status bt_region_status(region *owner, bt_error *error);

void bt_region_free(region *owner);

/* A copy of `text` for free(), or NULL. */
char *bt_text_copy(const char *text);

/* Appends to the string in `buffer`, cutting it short if need be. */
PRINTF_LIKE(3) void bt_text_append(char *buffer, size_t size, const char *format, ...);

/* Text that is small enough to return by value, for use as an argument of a format. */
typedef struct {
    char text[192];
} short_text;

/* A size for people to read, such as "44.9 MiB". */
short_text bt_bytes_text(uint64_t bytes);

#endif
