/* Keeps, sorts and finds texts. */
#include "base/text_list.h"

#include <stdlib.h>
#include <string.h>

bool bt_texts_add_bytes(text_list *self, const char *text, size_t length) {
    char *copy = malloc(length + 1);
    if (copy == NULL || !LIST_PUSH(*self, copy)) {
        free(copy);
        return false;
    }
    memcpy(copy, text, length);
    copy[length] = '\0';
    return true;
}

bool bt_texts_add(text_list *self, const char *text) {
    return bt_texts_add_bytes(self, text, strlen(text));
}

bool bt_texts_add_all(text_list *self, const char *const *texts, size_t count) {
    bool added = true;
    for (size_t i = 0; added && i < count; i++) {
        added = bt_texts_add(self, texts[i]);
    }
    return added;
}

/* The texts come from files. Starting from an address, which differs from run to run, keeps a file
 * from being made of texts that collide. */
static uint64_t hash_of(const char *text) {
    static const char anchor;
    return bt_hash_text(hash_address(HASH_START, &anchor), text);
}

static int64_t find_indexed(const text_list *self, const char *text) {
    for (hash_search search = bt_table_search(&self->index, hash_of(text));
         bt_table_next(&search);) {
        if (strcmp(self->items[*search.place], text) == 0) {
            return (int64_t)*search.place;
        }
    }
    return TEXT_MISSING;
}

int64_t bt_texts_find(text_list *self, const char *text) {
    for (; self->indexed < self->count; self->indexed++) {
        const char *key = self->items[self->indexed];
        if (find_indexed(self, key) == TEXT_MISSING &&
            !bt_table_add(&self->index, hash_of(key), self->indexed)) {
            return TEXT_NO_MEMORY;
        }
    }
    return find_indexed(self, text);
}

static int by_bytes(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void bt_texts_sort(text_list *self) {
    if (self->count > 0) {
        qsort(self->items, self->count, sizeof *self->items, by_bytes);
    }
    bt_table_free(&self->index);
    self->indexed = 0;
}

void bt_texts_free(text_list *self) {
    for (size_t i = 0; i < self->count; i++) {
        free(self->items[i]);
    }
    free(self->items);
    bt_table_free(&self->index);
    *self = (text_list){0};
}
