/* Ordered maps that live in a region. */
#ifndef BERTH_IO_HDF5_MAP_H
#define BERTH_IO_HDF5_MAP_H

#include <string.h>

#include "io/report.h"

/* A name, ordered as by strcmp(), or a range of numbers, which equals any that it overlaps. The
 * keys of one map are all of one kind. */
typedef struct {
    const char *name; /* NULL for a range. It is not copied, and need not end with a zero. */
    uint64_t start;
    uint64_t size; /* Of either. A range is not empty, and does not wrap around. */
} h5_key;

static inline h5_key name_key(const void *name, size_t size) {
    return (h5_key){name, 0, size};
}

/* Takes the next name from a path, if it has one. Spare slashes mean nothing. */
static inline bool take_path_name(const char **path, h5_key *name) {
    *path += strspn(*path, "/");
    *name = name_key(*path, strcspn(*path, "/"));
    *path += name->size;
    return name->size > 0;
}

static inline h5_key range_key(uint64_t start, uint64_t size) {
    return (h5_key){NULL, start, size};
}

typedef struct h5_entry {
    h5_key key;
    void *value;
    struct h5_entry *left;
    struct h5_entry *right;
    int level;
} h5_entry;

/* All zeros is an empty one. Each operation takes logarithmic time, whatever the keys. */
typedef struct {
    h5_entry *root;
    size_t count;
} h5_map;

/* The entry whose key equals `key`, or NULL. */
h5_entry *bt_h5_map_find(const h5_map *map, h5_key key);

/* Adds a key that is not there yet, or returns false if memory ran out. */
bool bt_h5_map_add(h5_map *map, region *arena, h5_key key, void *value);

/* Visits the entries in order, until a visit fails. */
berth_status bt_h5_map_visit(const h5_map *map, berth_status (*visit)(h5_entry *entry, void *user),
                             void *user);

#endif
