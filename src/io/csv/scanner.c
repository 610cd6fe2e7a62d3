/* Drives libcsv, whose callbacks cannot stop it: after a failure they do nothing. */
#include "io/csv/scanner.h"

#include <stdlib.h>

/* libcsv gets one buffer, of which only the pages that a cell reaches take memory. */
static void *give_buffer(void *buffer, size_t bytes) {
    return buffer == NULL && bytes == MAX_CELL_BYTES ? malloc(bytes) : NULL;
}

void bt_scanner_open(csv_scanner *self, char separator, bool strict) {
    csv_init(&self->parser,
             CSV_REPALL_NL | CSV_APPEND_NULL | (strict ? CSV_STRICT | CSV_STRICT_FINI : 0));
    csv_set_delim(&self->parser, (unsigned char)separator);
    csv_set_realloc_func(&self->parser, give_buffer);
    csv_set_blk_size(&self->parser, MAX_CELL_BYTES);
    self->row_line = self->line;
}

static void on_cell(void *text, size_t length, void *user) {
    csv_scanner *self = user;
    if (self->status != BERTH_OK) {
        return;
    }
    csv_cell cell;
    bt_cell_read(&cell, text, length);
    self->status = self->column < MAX_COLUMNS
                       ? self->take_cell(self->user, self, &cell)
                       : FAIL_FILE(self, "line %" PRId64 " has more than the limit of %d columns",
                                   self->line, MAX_COLUMNS);
    self->line += (int64_t)cell.line_ends;
    self->column++;
}

static void on_row(int ending, void *user) {
    (void)ending;
    csv_scanner *self = user;
    if (self->status == BERTH_OK && self->column > 0) {
        self->status = self->end_row(self->user, self);
    }
    self->row_line = ++self->line;
    self->column = 0;
}

static berth_status find_outcome(csv_scanner *self) {
    TRY(self->status);
    switch (csv_error(&self->parser)) {
    case CSV_SUCCESS:
        return BERTH_OK;
    case CSV_EPARSE:
        return FAIL_AT(
            self, self->line, self->column, ": %s",
            "a quote is out of place or is never closed; a cell with a quote in it needs "
            "quotes around it, and its own doubled");
    default:
        return csv_get_buffer_size(&self->parser) < MAX_CELL_BYTES
                   ? FAIL_ALLOCATION(self)
                   : FAIL_AT(self, self->line, self->column,
                             ": the cell is longer than the limit of %d bytes; is a quote never "
                             "closed?",
                             MAX_CELL_BYTES);
    }
}

berth_status bt_scanner_feed(csv_scanner *self, const char *text, size_t length) {
    if (length > 0) {
        csv_parse(&self->parser, text, length, on_cell, on_row, self);
    }
    return find_outcome(self);
}

berth_status bt_scanner_finish(csv_scanner *self) {
    csv_fini(&self->parser, on_cell, on_row, self);
    return find_outcome(self);
}

void bt_scanner_close(csv_scanner *self) {
    csv_free(&self->parser);
}
