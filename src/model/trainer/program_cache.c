/* A bounded cache of programs, which drops the least recently used. */
#include "model/trainer/program_cache.h"

#include <stdlib.h>
#include <string.h>

static bool is_same_key(const program_key *key, const program_key *other) {
    bool same = key->mode == other->mode && key->column_count == other->column_count;
    for (size_t c = 0; same && c < key->column_count; c++) {
        same = key->columns[c].dtype == other->columns[c].dtype &&
               bt_shape_equal(&key->columns[c].shape, &other->columns[c].shape);
    }
    return same;
}

/* Moves the first `count` entries back by one. */
static void put_first(program_cache *self, size_t count, cache_entry entry) {
    memmove(&self->entries[1], &self->entries[0], count * sizeof entry);
    self->entries[0] = entry;
}

void *bt_program_cache_find(program_cache *self, const program_key *key) {
    for (size_t i = 0; i < self->count; i++) {
        if (is_same_key(&self->entries[i].key, key)) {
            put_first(self, i, self->entries[i]);
            return self->entries[0].programs;
        }
    }
    return NULL;
}

void bt_program_cache_add(program_cache *self, cache_entry entry) {
    if (bt_program_cache_find(self, &entry.key) != NULL) {
        bt_program_cache_remove(self, 0);
    } else if (self->count == MOST_CACHED) {
        bt_program_cache_remove(self, self->count - 1);
    }
    put_first(self, self->count++, entry);
    int64_t spare_bytes = 0;
    for (size_t i = LEAST_CACHED; i < self->count; i++) {
        spare_bytes += self->entries[i].bytes;
    }
    while (spare_bytes > SPARE_CACHE_BYTES) {
        spare_bytes -= self->entries[self->count - 1].bytes;
        bt_program_cache_remove(self, self->count - 1);
    }
}

void bt_program_cache_remove(program_cache *self, size_t index) {
    self->entries[index].destroy(self->entries[index].programs);
    free(self->entries[index].key.columns);
    self->entries[index].key.columns = NULL;
    for (size_t i = index + 1; i < self->count && i < MOST_CACHED; i++) {
        self->entries[i - 1] = self->entries[i];
    }
    self->count--;
}

void bt_program_cache_clear(program_cache *self) {
    while (self->count > 0) {
        bt_program_cache_remove(self, self->count - 1);
    }
}
