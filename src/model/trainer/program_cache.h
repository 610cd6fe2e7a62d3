/* The programs that a model keeps between calls, by mode and by the types and shapes of their data.
 */
#ifndef BERTH_MODEL_TRAINER_PROGRAM_CACHE_H
#define BERTH_MODEL_TRAINER_PROGRAM_CACHE_H

#include "core/types/shape.h"

typedef enum { STEP_PREDICT, STEP_EVALUATE, STEP_TRAIN } step_mode;

/* It always keeps a full and a short batch, for predicting and for training. It keeps those of
 * further sizes only while they are small, since each may hold memory that a new one needs. */
enum { LEAST_CACHED = 4, MOST_CACHED = 16, SPARE_CACHE_BYTES = 64 << 20 };

/* All that tells one of a model's programs from another. */
typedef struct {
    step_mode mode;
    size_t column_count;
    tensor_type *columns; /* Of a whole batch. */
} program_key;

typedef struct {
    program_key key;
    void *programs;
    void (*destroy)(void *programs);
    int64_t bytes; /* Of their temporaries. */
} cache_entry;

/* It begins zeroed. The most recently used entry is first. */
typedef struct {
    cache_entry entries[MOST_CACHED];
    size_t count;
} program_cache;

/* The programs with that key, which become the most recently used; or NULL. */
void *bt_program_cache_find(program_cache *self, const program_key *key);

/* Puts an entry first, in place of any with its key, and drops the least recently used if there
 * are too many. It takes the programs and the key's columns, which come from malloc(). */
void bt_program_cache_add(program_cache *self, cache_entry entry);

void bt_program_cache_remove(program_cache *self, size_t index);
void bt_program_cache_clear(program_cache *self);

#endif
