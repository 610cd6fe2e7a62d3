/* Maps that are Andersson's balanced trees. */
#include "io/hdf5/map.h"

#include <string.h>

static int compare(h5_key a, h5_key b) {
    if (a.name == NULL || b.name == NULL) {
        return (a.start >= b.start + b.size) - (b.start >= a.start + a.size);
    }
    int order = memcmp(a.name, b.name, a.size < b.size ? a.size : b.size);
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

h5_entry *bt_h5_map_find(const h5_map *map, h5_key key) {
    h5_entry *entry = map->root;
    int order = 0;
    while (entry != NULL && (order = compare(key, entry->key)) != 0) {
        entry = order < 0 ? entry->left : entry->right;
    }
    return entry;
}

/* No left child may be on its parent's level. */
static h5_entry *skew(h5_entry *top) {
    h5_entry *left = top->left;
    if (left == NULL || left->level != top->level) {
        return top;
    }
    top->left = left->right;
    left->right = top;
    return left;
}

/* Nor may a right grandchild be. */
static h5_entry *split(h5_entry *top) {
    h5_entry *right = top->right;
    if (right == NULL || right->right == NULL || right->right->level != top->level) {
        return top;
    }
    top->right = right->left;
    right->left = top;
    right->level++;
    return right;
}

static h5_entry *insert(h5_entry *top, h5_entry *entry) {
    if (top == NULL) {
        return entry;
    }
    h5_entry **side = compare(entry->key, top->key) < 0 ? &top->left : &top->right;
    *side = insert(*side, entry);
    return split(skew(top));
}

bool bt_h5_map_add(h5_map *map, region *arena, h5_key key, void *value) {
    h5_entry *entry = bt_region_alloc(arena, 1, sizeof *entry);
    if (entry == NULL) {
        return false;
    }
    *entry = (h5_entry){key, value};
    map->root = insert(map->root, entry);
    map->count++;
    return true;
}

static berth_status visit_from(h5_entry *top, berth_status (*visit)(h5_entry *entry, void *user),
                               void *user) {
    for (; top != NULL; top = top->right) {
        TRY(visit_from(top->left, visit, user));
        TRY(visit(top, user));
    }
    return BERTH_OK;
}

berth_status bt_h5_map_visit(const h5_map *map, berth_status (*visit)(h5_entry *entry, void *user),
                             void *user) {
    return visit_from(map->root, visit, user);
}
