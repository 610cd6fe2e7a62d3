/* Lays out and prints tables. */
#include "cli/common/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CELL_BYTES = 512 };

/* The widest table, the benchmark's, has 14. */
enum { MAX_COLUMNS = 32 };

void table_add(table *self, const char *format, ...) {
    char text[MAX_CELL_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    char **cells = realloc(self->cells, (self->count + 1) * sizeof(char *));
    self->cells = cells != NULL ? cells : self->cells;
    char *copy = cells != NULL ? strdup(text) : NULL;
    if (copy == NULL) {
        self->exhausted = true;
    } else {
        self->cells[self->count++] = copy;
    }
}

void table_add_all(table *self, const char *const *texts) {
    for (; *texts != NULL; texts++) {
        table_add(self, "%s", *texts);
    }
}

outcome table_print(table *self) {
    size_t columns = strlen(self->alignment);
    int widths[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < self->count; i++) {
        int width = (int)strlen(self->cells[i]);
        widths[i % columns] = width > widths[i % columns] ? width : widths[i % columns];
    }
    for (size_t i = 0; i < self->count; i++) {
        size_t column = i % columns;
        bool last = column + 1 == columns;
        int left_width = last ? 0 : -widths[column];
        if (!self->exhausted) {
            printf("%*s%s", self->alignment[column] == 'r' ? widths[column] : left_width,
                   self->cells[i], last ? "\n" : "  ");
        }
        free(self->cells[i]);
    }
    free(self->cells);
    return self->exhausted ? FAILED("out of memory") : EXIT_DONE;
}

size_text format_bytes(double bytes) {
    const char *prefix = " KMGTP";
    for (; bytes >= 1024 && prefix[1] != '\0'; prefix++) {
        bytes /= 1024;
    }
    size_text result;
    if (*prefix == ' ') {
        snprintf(result.text, sizeof result.text, "%.4g B", bytes);
    } else {
        snprintf(result.text, sizeof result.text, "%.1f %ciB", bytes, *prefix);
    }
    return result;
}
