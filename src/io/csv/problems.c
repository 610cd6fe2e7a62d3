/* Gathers what is wrong with a table, so that one message can give all of it. */
#include <stdarg.h>
#include <stdlib.h>

#include "io/csv/table.h"

void bt_table_note_problem(csv_table *self, int64_t line, size_t column, const char *format, ...) {
    problem_list *list = &self->problems;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].format == format && list->items[i].column == column &&
            column != NO_COLUMN) {
            list->items[i].repeats++;
            return;
        }
    }
    if (list->count == MAX_PROBLEMS) {
        list->has_more = true;
        return;
    }
    table_problem *added = &list->items[list->count];
    *added = (table_problem){format, line, column, .order = list->count++};
    int length =
        column == NO_COLUMN
            ? 0
            : snprintf(added->text, sizeof added->text, "line %" PRId64 ", column %zu%s: ", line,
                       column + 1, bt_table_column_name(self, column).text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(added->text + length, sizeof added->text - (size_t)length, format, arguments);
    va_end(arguments);
    bt_io_make_printable(added->text);
}

static int by_place(const void *left, const void *right) {
    const table_problem *a = left;
    const table_problem *b = right;
    if (a->line != b->line) {
        return a->line < b->line ? -1 : 1;
    }
    return a->column != b->column ? (a->column < b->column ? -1 : 1)
                                  : (a->order < b->order ? -1 : 1);
}

berth_status bt_table_report_problems(csv_table *self, berth_status status) {
    problem_list *list = &self->problems;
    if (list->count == 0) {
        return BERTH_OK;
    }
    qsort(list->items, list->count, sizeof *list->items, by_place);
    char message[(MAX_PROBLEMS + 2) * (PROBLEM_BYTES + 32)] = "";
    bt_text_append(message, sizeof message, "%.500s:", self->path);
    bt_io_make_printable(message);
    if (list->count > 1) {
        bt_text_append(message, sizeof message,
                       " %s%zu problems:", list->has_more ? "more than " : "", list->count);
    }
    for (size_t i = 0; i < list->count; i++) {
        const table_problem *next = &list->items[i];
        bt_text_append(message, sizeof message, "%s%s", list->count > 1 ? "\n  " : " ", next->text);
        if (next->repeats > 0) {
            bt_text_append(message, sizeof message, " (and %" PRId64 " more like it)",
                           next->repeats);
        }
    }
    return berth_context_fail(self->context, status, message);
}
