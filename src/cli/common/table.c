/* Lays out and prints tables. */
#include "cli/common/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_CELL_BYTES = 512 };

/* The widest table, a confusion matrix, has 25. */
enum { MAX_COLUMNS = 32 };

void table_add(table *self, const char *format, ...) {
    char text[MAX_CELL_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    make_printable(text);
    self->exhausted |= !bt_texts_add(&self->cells, text);
}

void table_add_all(table *self, const char *const *texts) {
    for (; *texts != NULL; texts++) {
        table_add(self, "%s", *texts);
    }
}

/* In UTF-8, each has one byte that does not begin with the bits 10. */
static int count_letters(const char *text) {
    int count = 0;
    for (; *text != '\0'; text++) {
        count += ((unsigned char)*text & 0xC0) != 0x80;
    }
    return count;
}

outcome table_print(table *self) {
    size_t columns = strlen(self->alignment);
    int widths[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < self->cells.count; i++) {
        int width = count_letters(self->cells.items[i]);
        widths[i % columns] = width > widths[i % columns] ? width : widths[i % columns];
    }
    for (size_t i = 0; i < self->cells.count; i++) {
        size_t column = i % columns;
        bool last = column + 1 == columns;
        int width = widths[column] + (int)strlen(self->cells.items[i]) -
                    count_letters(self->cells.items[i]);
        int left_width = last ? 0 : -width;
        if (!self->exhausted) {
            printf("%*s%s", self->alignment[column] == 'r' ? width : left_width,
                   self->cells.items[i], last ? "\n" : "  ");
        }
    }
    bt_texts_free(&self->cells);
    return self->exhausted ? FAILED("out of memory") : EXIT_DONE;
}

/* An amount for each step need not be whole. */
short_text format_bytes(double bytes) {
    short_text result = {""};
    bt_text_append(result.text, sizeof result.text, "%.4g B", bytes);
    return bytes >= 1024 ? bt_bytes_text((uint64_t)bytes) : result;
}
