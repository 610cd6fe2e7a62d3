/* Finds where a table's titles end, and whether its first row is a header. Where two readings are
 * both likely it fails, and names the option that settles it. */
#include <stdlib.h>
#include <string.h>

#include "io/csv/sample.h"

#define HEADER_REMEDY "say whether it is a header with the data option header"

/* A header that is known by its names is looked for in so many rows. */
enum { SEARCHED_ROWS = 64 };

/* Fewer rows than this say too little about what a column is like. */
enum { TELLING_ROWS = 4 };

typedef struct {
    csv_table *table;
    const csv_sample *sample;
    size_t number_columns;
    const sampled_row *top; /* The header, or the first row of data. */
} top_search;

static cell_kind kind_at(const csv_sample *sample, const sampled_row *row, size_t column) {
    return column < row->count ? (cell_kind)sample->cells[row->first + column].kind : CELL_EMPTY;
}

/* Names that are numbers could be data, unless all of them are there. */
static bool has_names(text_list *cells, const char *const *wanted, size_t count,
                      bool may_be_numbers) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_there = bt_find_in_any_case(cells, wanted[i]) >= 0;
        if (is_there && wanted[i][strspn(wanted[i], "0123456789-.,")] != '\0') {
            return true;
        }
        found += is_there;
    }
    return may_be_numbers && count > 0 && found == count;
}

berth_status bt_find_named_row(const csv_table *table, const csv_sample *sample,
                               const sampled_row **found) {
    const berth_data_options *options = &table->load->options;
    const berth_data_names *known = &table->load->known;
    *found = NULL;
    for (size_t r = 0;
         options->header != BERTH_HEADER_ABSENT && r < sample->row_count && r < SEARCHED_ROWS;
         r++) {
        const sampled_row *row = &sample->rows[r];
        text_list cells = {0};
        berth_status status = bt_sample_texts(sample, table, row, row->count, &cells);
        bool is_named = has_names(&cells, options->targets, options->target_count, false) ||
                        has_names(&cells, options->ignored, options->ignored_count, false) ||
                        has_names(&cells, known->inputs, known->input_count, true) ||
                        has_names(&cells, known->targets, known->target_count,
                                  options->part == BERTH_DATA_TARGETS);
        bt_texts_free(&cells);
        TRY(status);
        *found = is_named && (*found == NULL || row->filled > (*found)->filled) ? row : *found;
        /* A title such as "Year,2024" has a number too, but no row of data may be passed. */
        if (spans_table(sample, row) &&
            (is_named ||
             (row->numbers > 0 && (r > 0 || row->filled > 2 || row->numbers == row->filled)))) {
            break;
        }
    }
    return BERTH_OK;
}

/* By the later half of the table's rows, which is past its header. */
static void find_number_columns(top_search *self) {
    const csv_sample *sample = self->sample;
    size_t spanning[MAX_SAMPLED_ROWS];
    size_t count = 0;
    for (size_t r = 0; r < sample->row_count; r++) {
        spanning[count] = r;
        count += spans_table(sample, &sample->rows[r]);
    }
    for (size_t c = 0; c < sample->width; c++) {
        int64_t votes = 0;
        for (size_t i = count / 2; i < count; i++) {
            cell_kind kind = kind_at(sample, &sample->rows[spanning[i]], c);
            votes += kind == CELL_NUMBER ? 3 : (kind == CELL_TEXT ? -2 : 0);
        }
        self->table->columns[c].has_numbers = votes > 0;
        self->number_columns += votes > 0;
    }
}

static size_t numbers_in_place(const top_search *self, const sampled_row *row) {
    size_t count = 0;
    for (size_t c = 0; c < self->sample->width; c++) {
        count +=
            self->table->columns[c].has_numbers && kind_at(self->sample, row, c) == CELL_NUMBER;
    }
    return count;
}

/* A second row of text is an error and no header, unless it is fuller or a blank line comes
 * between. */
static bool replaces_top(const top_search *self, const sampled_row *row) {
    const sampled_row *top = self->top;
    if (top == NULL) {
        return true;
    }
    bool is_apart = row == top + 1 && row->line > top->next_line && row->numbers == 0;
    return top->numbers == 0 && self->number_columns > 0 && (row->filled > top->filled || is_apart);
}

static void find_top(top_search *self) {
    const csv_sample *sample = self->sample;
    for (const sampled_row *row = sample->rows; row < sample->rows + sample->row_count; row++) {
        if (!spans_table(sample, row)) {
            continue;
        }
        if (2 * numbers_in_place(self, row) > self->number_columns) {
            self->top = self->top != NULL ? self->top : row;
            return;
        }
        if (row->extent == sample->width && 2 * row->filled >= sample->width &&
            replaces_top(self, row)) {
            self->top = row;
        }
    }
    self->top = self->top != NULL ? self->top : sample->rows;
}

static bool comes_again(const csv_sample *sample, const sampled_row *row, size_t column) {
    bool found = false;
    for (const sampled_row *other = row + 1;
         kind_at(sample, row, column) == CELL_TEXT && other < sample->rows + sample->row_count;
         other++) {
        found |= kind_at(sample, other, column) == CELL_TEXT &&
                 sample->cells[other->first + column].digest ==
                     sample->cells[row->first + column].digest;
    }
    return found;
}

static size_t rows_below(const top_search *self) {
    return self->sample->row_count - (size_t)(self->top - self->sample->rows) - 1;
}

/* Whether it has a label that a later row or the model has. */
static bool has_label(const top_search *self) {
    const berth_data_names *known = &self->table->load->known;
    bool found = has_names(&self->table->names, known->classes, known->class_count, false);
    for (size_t c = 0; c < self->sample->width && !found; c++) {
        found = !self->table->columns[c].has_numbers && comes_again(self->sample, self->top, c);
    }
    return found;
}

/* Whether it has text of its own, above labels that all come again. */
static bool names_labels(const top_search *self) {
    bool found = false;
    for (size_t c = 0;
         c < self->sample->width && !found && rows_below(self) >= (size_t)2 * TELLING_ROWS; c++) {
        found = !self->table->columns[c].has_numbers &&
                kind_at(self->sample, self->top, c) == CELL_TEXT;
        for (size_t r = 1; found && r <= TELLING_ROWS / 2; r++) {
            found = comes_again(self->sample, self->top + r, c);
        }
    }
    return found && !has_label(self);
}

/* Whether its numbers could be names: 0, 1, 2 as pandas writes them, or whole numbers that rise,
 * such as years, above rows of fractions. */
static bool has_numbered_names(const top_search *self) {
    const sampled_row *top = self->top;
    bool rises = top->marked == 0;
    bool counts = true;
    size_t count = 0;
    double last = -1;
    for (size_t c = 0; rises && c < self->sample->width; c++) {
        if (kind_at(self->sample, top, c) == CELL_NUMBER) {
            double value = strtod(self->table->names.items[c], NULL);
            rises = value > last;
            counts &= value == (double)count++;
            last = value;
        }
    }
    size_t fractional = 0;
    for (size_t r = 1; r <= rows_below(self); r++) {
        fractional += 2 * top[r].marked > top[r].numbers;
    }
    bool is_above_fractions = 10 * fractional >= 9 * rows_below(self) &&
                              rows_below(self) >= (counts && count > 2 ? 1 : TELLING_ROWS);
    return rises && (is_above_fractions || (counts && count > 3));
}

static berth_status judge_top(const top_search *self, bool *is_header) {
    const csv_table *table = self->table;
    const sampled_row *top = self->top;
    size_t numbers = numbers_in_place(self, top);
    *is_header = numbers == 0 && !has_label(self);
    for (size_t c = 0; numbers > 0 && c < table->width; c++) {
        if (table->columns[c].has_numbers && kind_at(self->sample, top, c) == CELL_TEXT) {
            return FAIL_AT(table, top->line, c,
                           ": \"%.60s\" is not a number, though others in the row are; mend it, "
                           "or " HEADER_REMEDY,
                           table->names.items[c]);
        }
    }
    if (numbers > 0 && (has_numbered_names(self) || names_labels(self))) {
        return FAIL_AT(table, top->line, 0, ": %s",
                       "the row is unlike those below it, and its numbers may be the names of "
                       "columns; " HEADER_REMEDY);
    }
    return BERTH_OK;
}

static berth_status fail_width(const csv_table *table, const sampled_row *row) {
    return FAIL_AT(
        table, row->line, row->extent < table->width ? row->extent : table->width,
        ": this looks like a header of %zu columns, but the rows have %zu; mend it or, if it is a "
        "title, pass over it with the data option skipped_lines",
        row->extent, table->width);
}

/* With no header below it, a row that has a number or a last cell is damaged data, and not a title.
 */
static berth_status take_in_damaged_rows(top_search *self) {
    size_t width = self->sample->width;
    for (size_t r = (size_t)(self->top - self->sample->rows); r-- > 0;) {
        const sampled_row *row = &self->sample->rows[r];
        self->top = row->numbers > 0 || (row->extent == width && width > 1) ? row : self->top;
    }
    const sampled_row *above = self->top > self->sample->rows ? self->top - 1 : NULL;
    bool is_near = above != NULL && above->next_line == self->top->line && above->filled > 1 &&
                   2 * above->filled >= width;
    return is_near ? fail_width(self->table, above) : BERTH_OK;
}

static berth_status settle_top(top_search *self, bool *is_header) {
    csv_table *table = self->table;
    berth_header told = table->load->options.header;
    TRY(bt_find_named_row(table, self->sample, &self->top));
    *is_header = self->top != NULL || told == BERTH_HEADER_PRESENT;
    if (self->top == NULL) {
        find_top(self);
    }
    if (*is_header && !spans_table(self->sample, self->top)) {
        return fail_width(table, self->top);
    }
    TRY(bt_sample_texts(self->sample, table, self->top, table->width, &table->names));
    TRY(*is_header || told == BERTH_HEADER_ABSENT ? BERTH_OK : judge_top(self, is_header));
    return *is_header ? BERTH_OK : take_in_damaged_rows(self);
}

berth_status bt_find_header(csv_table *table, const csv_sample *sample) {
    top_search self = {table, sample};
    bool is_header = false;
    find_number_columns(&self);
    TRY(settle_top(&self, &is_header));
    table->first_line = is_header ? self.top->next_line : self.top->line;
    if (!is_header) {
        bt_texts_free(&table->names);
    }
    size_t titles = (size_t)(self.top - sample->rows);
    if (titles > 0) {
        WARN(table, "skipped %zu row%s of title before line %" PRId64, titles,
             titles == 1 ? "" : "s", self.top->line);
    }
    return BERTH_OK;
}
