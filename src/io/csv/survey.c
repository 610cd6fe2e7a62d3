/* Works out a CSV file's separator, width, header and titles from its first rows. Where two
 * readings are both likely it fails, and names the option that settles it. */
#include <stdlib.h>
#include <string.h>

#include "io/csv/sketch.h"

/* It looks at so many lines, if they are within so many bytes. */
enum { SURVEYED_LINES = 64, MAX_SURVEYED_BYTES = 16 << 20 };

#define HEADER_REMEDY "say whether it is a header with the data option header"

static berth_status read_start(csv_source *source) {
    size_t lines = 0;
    while (!source->has_ended && lines < SURVEYED_LINES && source->length < MAX_SURVEYED_BYTES) {
        size_t first = source->length;
        TRY(bt_csv_read_more(source));
        for (size_t i = first; i < source->length; i++) {
            lines += source->text[i] == '\n' && i > 0 && source->text[i - 1] != '\n';
        }
    }
    return BERTH_OK;
}

/* The right separator makes the most numbers. A comma comes last, since it may be in them. */
static berth_status choose_separator(csv_table *self, sketch *drawn) {
    const berth_data_options *options = &self->load->options;
    char best = options->separator;
    size_t best_score = 0;
    for (const char *next = "\t;,"; options->separator == 0 && *next != '\0'; next++) {
        if (memchr(self->source.text, *next, self->source.length) == NULL) {
            continue;
        }
        TRY(bt_sketch_make(drawn, self, *next));
        size_t score = 2 * drawn->numbers + (drawn->width > 1) + 1;
        best = (char)(score > best_score ? *next : best);
        best_score = score > best_score ? score : best_score;
    }
    best = (char)(best != 0 ? best : ',');
    return drawn->separator == best ? BERTH_OK : bt_sketch_make(drawn, self, best);
}

/* "1,5" on each line is two columns, or one with decimal commas. Only a header of one cell, or the
 * option, suggests the second. */
static berth_status check_single_column(csv_table *self, sketch *drawn) {
    const berth_data_options *options = &self->load->options;
    bool fits = options->separator == 0 && drawn->separator == ',' && drawn->width == 2 &&
                options->decimal_mark != '.';
    const sketched_row *first = drawn->rows;
    bool has_name = first->count == 1 && first->numbers == 0;
    for (size_t r = has_name; fits && r < drawn->row_count; r++) {
        const sketched_row *row = &drawn->rows[r];
        fits = row->count <= 2 && row->numbers == row->count && row->marked == 0;
    }
    if (fits && options->decimal_mark == ',') {
        return bt_sketch_make(drawn, self, ';');
    }
    return fits && has_name
               ? FAIL_AT(self, first->next_line, 0, ": %s",
                         "this is two columns under a title, or one with decimal commas; "
                         "say which with the data option decimal_mark")
               : BERTH_OK;
}

/* By the later half of the rows, which is past any titles and header. */
static size_t find_number_columns(csv_table *self, const sketch *drawn) {
    size_t found = 0;
    for (size_t c = 0; c < self->width; c++) {
        int64_t votes = 0;
        for (size_t r = drawn->row_count / 2; r < drawn->row_count; r++) {
            const sketched_row *row = &drawn->rows[r];
            cell_kind kind = c < row->count ? (cell_kind)drawn->kinds[row->first + c] : CELL_EMPTY;
            votes += kind == CELL_NUMBER ? 3 : (kind == CELL_TEXT ? -2 : 0);
        }
        self->columns[c].has_numbers = votes > 0;
        found += votes > 0;
    }
    return found;
}

static size_t numbers_in_place(const csv_table *self, const sketch *drawn,
                               const sketched_row *row) {
    size_t count = 0;
    for (size_t c = 0; c < self->width && c < row->count; c++) {
        count += self->columns[c].has_numbers && drawn->kinds[row->first + c] == CELL_NUMBER;
    }
    return count;
}

/* The first row that is a header or data: above the first row of numbers, the first of the fullest
 * rows that no blank line parts from a later one. A second header is then an error, and no title.
 */
static size_t find_top(const csv_table *self, const sketch *drawn, size_t number_columns) {
    const sketched_row *top = NULL;
    for (const sketched_row *row = drawn->rows; row < drawn->rows + drawn->row_count; row++) {
        bool spans = spans_table(drawn, row);
        if (spans && number_columns > 0 &&
            2 * numbers_in_place(self, drawn, row) > number_columns) {
            top = top != NULL ? top : row;
            break;
        }
        if (spans && row->extent == self->width && 2 * row->filled >= self->width &&
            (top == NULL ||
             (top->numbers == 0 && number_columns > 0 &&
              (row->filled > top->filled ||
               (row == top + 1 && row->line > top->next_line && row->numbers == 0))))) {
            top = row;
        }
    }
    return top == NULL ? 0 : (size_t)(top - drawn->rows);
}

static bool names_any(text_list *cells, const char *const *wanted, size_t count) {
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        found = wanted[i][strspn(wanted[i], "0123456789-")] != '\0' &&
                bt_texts_find(cells, wanted[i]) >= 0;
    }
    return found;
}

static bool has_wanted_name(csv_table *self) {
    const data_load *load = self->load;
    return names_any(&self->names, load->options.targets, load->options.target_count) ||
           names_any(&self->names, load->options.ignored, load->options.ignored_count) ||
           names_any(&self->names, load->known.inputs, load->known.input_count) ||
           names_any(&self->names, load->known.targets, load->known.target_count);
}

/* What pandas calls columns that have no names, above numbers that are not whole. */
static bool counts_columns(const csv_table *self, const sketch *drawn, size_t top) {
    bool counts = self->width > 2 && top + 1 < drawn->row_count &&
                  2 * drawn->rows[top + 1].marked > self->width;
    for (size_t c = 0; counts && c < self->width; c++) {
        counts = strcmp(self->names.items[c], bt_io_format("%zu", c).text) == 0;
    }
    return counts;
}

/* In a table of nothing but labels, a header is a row that does not come again. */
static berth_status is_unique(csv_table *self, const sketch *drawn, size_t top, bool *unique) {
    const data_load *load = self->load;
    *unique = !names_any(&self->names, load->known.classes, load->known.class_count);
    berth_status status = BERTH_OK;
    for (size_t r = top + 1; status == BERTH_OK && *unique && r < drawn->row_count; r++) {
        text_list cells = {0};
        status = bt_sketch_texts(drawn, self, &drawn->rows[r], &cells);
        *unique = cells.count == 0 || strcmp(cells.items[0], self->names.items[0]) != 0;
        bt_texts_free(&cells);
    }
    return status;
}

static berth_status judge_top(csv_table *self, const sketch *drawn, size_t top,
                              size_t number_columns, bool *is_header) {
    const sketched_row *row = &drawn->rows[top];
    berth_header told = self->load->options.header;
    *is_header =
        told == BERTH_HEADER_PRESENT || (told == BERTH_HEADER_AUTO && has_wanted_name(self));
    if (*is_header || told == BERTH_HEADER_ABSENT) {
        return BERTH_OK;
    }
    if (number_columns == 0) {
        return is_unique(self, drawn, top, is_header);
    }
    if (counts_columns(self, drawn, top)) {
        return FAIL_AT(self, row->line, 0, ": %s",
                       "the row counts from 0, as a header without names does; " HEADER_REMEDY);
    }
    *is_header = numbers_in_place(self, drawn, row) == 0;
    for (size_t c = 0; !*is_header && c < self->width && c < row->count; c++) {
        if (self->columns[c].has_numbers && drawn->kinds[row->first + c] == CELL_TEXT) {
            return FAIL_AT(self, row->line, c,
                           ": \"%.60s\" is not a number, though others in the row are; mend it, "
                           "or " HEADER_REMEDY,
                           self->names.items[c]);
        }
    }
    return BERTH_OK;
}

static berth_status find_rows(csv_table *self, const sketch *drawn) {
    size_t number_columns = find_number_columns(self, drawn);
    size_t top = find_top(self, drawn, number_columns);
    bool is_header = false;
    TRY(bt_sketch_texts(drawn, self, &drawn->rows[top], &self->names));
    if (self->names.count < self->width) {
        return FAIL_AT(self, drawn->rows[top].line, 0, ": %s",
                       "the row cannot be read as names or as data");
    }
    TRY(judge_top(self, drawn, top, number_columns, &is_header));
    /* With no header below it, a row that has a number is damaged data, and not a title. */
    for (size_t r = top; !is_header && r-- > 0;) {
        top = drawn->rows[r].numbers > 0 ? r : top;
    }
    self->first_line = is_header ? drawn->rows[top].next_line : drawn->rows[top].line;
    if (!is_header) {
        bt_texts_free(&self->names);
    }
    if (top > 0) {
        WARN(self, "skipped %zu row%s of title before line %" PRId64, top, top == 1 ? "" : "s",
             drawn->rows[top].line);
    }
    return BERTH_OK;
}

static berth_status survey(csv_table *self, sketch *drawn) {
    drawn->kinds = malloc(self->source.length + 1);
    if (drawn->kinds == NULL) {
        return FAIL_MEMORY(self);
    }
    TRY(choose_separator(self, drawn));
    if (drawn->row_count == 0) {
        return self->source.has_ended ? FAIL_FILE(self, "the file has no rows")
                                      : FAIL_FILE(self, "no row ends within the limit of %d bytes",
                                                  MAX_SURVEYED_BYTES);
    }
    TRY(check_single_column(self, drawn));
    self->separator = drawn->separator;
    self->width = drawn->width;
    self->columns = calloc(self->width, sizeof *self->columns);
    return self->columns == NULL ? FAIL_MEMORY(self) : find_rows(self, drawn);
}

berth_status bt_table_survey(csv_table *self) {
    TRY(read_start(&self->source));
    sketch *drawn = calloc(1, sizeof *drawn);
    if (drawn == NULL) {
        return FAIL_MEMORY(self);
    }
    berth_status status = survey(self, drawn);
    free(drawn->kinds);
    free(drawn);
    return status;
}
