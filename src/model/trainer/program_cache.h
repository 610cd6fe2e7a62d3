/* The programs that a model keeps between calls, by mode and by the types and shapes of their data.
 */
#ifndef BERTH_MODEL_TRAINER_PROGRAM_CACHE_H
#define BERTH_MODEL_TRAINER_PROGRAM_CACHE_H

#include "core/types/shape.h"

typedef enum { STEP_PREDICT, STEP_EVALUATE, STEP_TRAIN } step_mode;

/* A full and a short batch, for predicting and for training, of each of four sizes of sample. */
enum { CACHED_PROGRAMS = 16 };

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
} cache_entry;

/* It begins zeroed. The most recently used entry is first. */
typedef struct {
    cache_entry entries[CACHED_PROGRAMS];
    size_t count;
} program_cache;

/* The programs with that key, which become the most recently used; or NULL. */
void *bt_program_cache_find(program_cache *self, const program_key *key);

/* Puts an entry first, in place of any with its key, or else of the least recently used if the
 * cache is full. It takes the programs and the key's columns, which come from malloc(). */
void bt_program_cache_add(program_cache *self, cache_entry entry);

void bt_program_cache_remove(program_cache *self, size_t index);
void bt_program_cache_clear(program_cache *self);

#endif
