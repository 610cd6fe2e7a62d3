/* Keeps, sorts and finds texts. */
#include "io/text_list.h"

#include <stdlib.h>
#include <string.h>

bool bt_texts_add_bytes(text_list *self, const char *text, size_t length) {
    if (self->count == self->capacity) {
        size_t capacity = 2 * self->capacity + 16;
        char **larger = realloc(self->items, capacity * sizeof *larger);
        if (larger == NULL) {
            return false;
        }
        self->items = larger;
        self->capacity = capacity;
    }
    char *copy = malloc(length + 1);
    if (copy == NULL) {
        return false;
    }
    memcpy(copy, text, length);
    copy[length] = '\0';
    self->items[self->count++] = copy;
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

int64_t bt_texts_find(text_list *self, const char *text) {
    self->index = self->index != NULL ? self->index : json_object();
    for (; self->indexed < self->count; self->indexed++) {
        const char *key = self->items[self->indexed];
        if (json_object_get(self->index, key) == NULL &&
            json_object_set_new_nocheck(self->index, key,
                                        json_integer((json_int_t)self->indexed)) != 0) {
            return TEXT_NO_MEMORY;
        }
    }
    const json_t *place = json_object_get(self->index, text);
    return place == NULL ? TEXT_MISSING : json_integer_value(place);
}

static int by_bytes(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void bt_texts_sort(text_list *self) {
    if (self->count > 0) {
        qsort(self->items, self->count, sizeof *self->items, by_bytes);
    }
    json_object_clear(self->index);
    self->indexed = 0;
}

void bt_texts_free(text_list *self) {
    for (size_t i = 0; i < self->count; i++) {
        free(self->items[i]);
    }
    free(self->items);
    json_decref(self->index);
    *self = (text_list){0};
}
