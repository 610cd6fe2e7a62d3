/* A growing list of texts that it owns, and an index by which to find texts. */
#ifndef BERTH_BASE_TEXT_LIST_H
#define BERTH_BASE_TEXT_LIST_H

#include "base/hash_table.h"
#include "base/memory.h"

/* All zeros is an empty one. */
typedef struct {
    char **items;
    size_t count;
    size_t capacity;
    hash_table index; /* Of the first `indexed` items. */
    size_t indexed;
} text_list;

/* Each appends a copy, and returns false if memory ran out. */
bool bt_texts_add_bytes(text_list *self, const char *text, size_t length);
bool bt_texts_add(text_list *self, const char *text);
bool bt_texts_add_all(text_list *self, const char *const *texts, size_t count);

enum { TEXT_MISSING = -1, TEXT_NO_MEMORY = -2 };

/* The place of the first item that is `text`, or one of those two. */
int64_t bt_texts_find(text_list *self, const char *text);

/* By their bytes, which for UTF-8 is Python's order. */
void bt_texts_sort(text_list *self);

/* Leaves it empty. */
void bt_texts_free(text_list *self);

static inline const char *const *texts_of(const text_list *self) {
    return (const char *const *)self->items;
}

#endif
