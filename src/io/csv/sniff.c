/* Works out a CSV file's separator and width from its first rows. */
#include <stdlib.h>
#include <string.h>

#include "io/csv/sample.h"

/* It looks at so many lines, if they are within so many bytes. */
enum { SNIFFED_LINES = 64, MAX_SNIFFED_BYTES = 16 << 20 };

static berth_status read_start(text_source *source, int64_t skipped) {
    int64_t lines = 0;
    while (!source->has_ended && lines - SNIFFED_LINES < skipped &&
           source->decoded.length < MAX_SNIFFED_BYTES) {
        size_t first = source->decoded.length;
        TRY(bt_source_read_more(source));
        for (size_t i = first; i < source->decoded.length; i++) {
            lines +=
                source->decoded.text[i] == '\n' && i > 0 && source->decoded.text[i - 1] != '\n';
        }
    }
    return BERTH_OK;
}

/* Empties the lines that are to be skipped, and takes away the "# " that NumPy's savetxt() writes
 * before a header. Every line keeps its number. */
static berth_status clear_start(csv_table *self) {
    text_source *source = &self->source;
    int64_t skipped = self->load->options.skipped_lines;
    size_t end = bt_source_line_offset(source, skipped + 1);
    if (skipped > 0 && end == source->decoded.length) {
        return FAIL_FILE(self, "no row follows the %" PRId64 " lines that are skipped", skipped);
    }
    size_t kept = (size_t)skipped;
    end += source->decoded.length - end > 2 && memcmp(source->decoded.text + end, "# ", 2) == 0 &&
                   strchr(",;\t", source->decoded.text[end + 2]) == NULL
               ? 2
               : 0;
    memset(source->decoded.text, '\n', kept);
    memmove(source->decoded.text + kept, source->decoded.text + end, source->decoded.length - end);
    source->decoded.length -= end - kept;
    return BERTH_OK;
}

/* The right separator gives a header the names that are wanted, or else makes the most numbers.
 * Single spaces are one only between numbers alone. */
static berth_status score_separator(const csv_table *self, csv_sample *sample, char separator,
                                    size_t *score) {
    *score = 0;
    if (memchr(self->source.decoded.text, separator, self->source.decoded.length) == NULL) {
        return BERTH_OK;
    }
    const sampled_row *named = NULL;
    TRY(bt_sample_make(sample, self, separator));
    TRY(bt_find_named_row(self, sample, &named));
    const sampled_row *last = &sample->rows[sample->row_count > 0 ? sample->row_count - 1 : 0];
    if (separator != ' ' ||
        (sample->row_count > 0 && sample->width > 1 && last->numbers == last->count)) {
        bool is_named = named != NULL && sample->width > 1 && spans_table(sample, named);
        *score = (is_named ? SIZE_MAX / 2 : 1) + 2 * sample->numbers + (sample->width > 1);
    }
    return BERTH_OK;
}

/* A comma comes late, since it may be in the numbers. */
static berth_status choose_separator(csv_table *self, csv_sample *sample) {
    const berth_data_options *options = &self->load->options;
    char best = options->separator;
    size_t best_score = 0;
    for (const char *next = "\t;, "; options->separator == 0 && *next != '\0'; next++) {
        size_t score = 0;
        TRY(score_separator(self, sample, *next, &score));
        best = (char)(score > best_score ? *next : best);
        best_score = score > best_score ? score : best_score;
    }
    best = (char)(best != 0 ? best : ',');
    return sample->separator == best ? BERTH_OK : bt_sample_make(sample, self, best);
}

/* "1,5" on each line is two columns, or one with decimal commas. Only a header of one cell, or the
 * option, suggests the second. */
static berth_status check_single_column(csv_table *self, csv_sample *sample) {
    const berth_data_options *options = &self->load->options;
    bool fits = options->separator == 0 && sample->separator == ',' && sample->width == 2 &&
                options->decimal_mark != '.';
    const sampled_row *first = sample->rows;
    bool has_name = first->count == 1 && first->numbers == 0;
    for (size_t r = has_name; fits && r < sample->row_count; r++) {
        const sampled_row *row = &sample->rows[r];
        fits = row->count <= 2 && row->numbers == row->count && row->marked == 0;
    }
    if (fits && options->decimal_mark == ',') {
        return bt_sample_make(sample, self, ';');
    }
    return fits && has_name
               ? FAIL_AT(self, first->next_line, 0, ": %s",
                         "this is two columns under a title, or one with decimal commas; "
                         "say which with the data option decimal_mark")
               : BERTH_OK;
}

static void describe_column(const csv_table *self, const csv_sample *sample, size_t c) {
    int64_t lead = 0; /* Of the words over the numbers. */
    for (const sampled_row *row = sample->rows; row < sample->rows + sample->row_count; row++) {
        if (row->line >= self->first_line && c < row->count) {
            const sampled_cell *cell = &sample->cells[row->first + c];
            self->columns[c].mark = (char)(cell->mark != 0 ? cell->mark : self->columns[c].mark);
            lead += cell->is_word - (cell->kind == CELL_NUMBER);
        }
    }
    self->columns[c].has_words = lead > 0;
}

static berth_status sniff(csv_table *self, csv_sample *sample) {
    sample->cells = malloc((self->source.decoded.length + 1) * sizeof *sample->cells);
    if (sample->cells == NULL) {
        return FAIL_ALLOCATION(self);
    }
    TRY(choose_separator(self, sample));
    if (sample->row_count == 0) {
        return self->source.has_ended
                   ? FAIL_FILE(self, "the file has no rows")
                   : FAIL_FILE(self, "no row ends within the limit of %d bytes", MAX_SNIFFED_BYTES);
    }
    TRY(check_single_column(self, sample));
    self->separator = sample->separator;
    self->width = sample->width;
    self->columns = calloc(self->width, sizeof *self->columns);
    TRY(self->columns == NULL ? FAIL_ALLOCATION(self) : bt_find_header(self, sample));
    for (size_t c = 0; c < self->width; c++) {
        describe_column(self, sample, c);
    }
    return BERTH_OK;
}

berth_status bt_table_sniff(csv_table *self) {
    TRY(read_start(&self->source, self->load->options.skipped_lines));
    TRY(clear_start(self));
    csv_sample *sample = calloc(1, sizeof *sample);
    if (sample == NULL) {
        return FAIL_ALLOCATION(self);
    }
    berth_status status = sniff(self, sample);
    free(sample->cells);
    free(sample);
    return status;
}
