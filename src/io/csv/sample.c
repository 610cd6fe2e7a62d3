/* Samples the first rows of a CSV file. */
#include "io/csv/sample.h"

#include <string.h>

#include "io/csv/words.h"

static berth_status note_cell(void *user, const csv_scanner *place, const csv_cell *given) {
    csv_sample *self = user;
    csv_cell plain = *given;
    const csv_cell *cell = &plain;
    bt_cell_unformat(&plain, self->separator);
    sampled_row *row = &self->rows[self->row_count];
    if (place->column == 0) {
        *row = (sampled_row){place->row_line, .first = self->cell_count};
    }
    /* A mark for a missing value says nothing of its column, as an empty cell does not. */
    cell_kind kind = cell->kind == CELL_TEXT && bt_marks_gap(cell->text) ? CELL_EMPTY : cell->kind;
    uLong digest =
        cell->kind == CELL_TEXT ? crc32_z(0, (const Bytef *)cell->text, cell->length) : 0;
    self->cells[self->cell_count++] =
        (sampled_cell){(uint32_t)digest, (uint8_t)kind,
                       kind == CELL_TEXT && bt_truth_of(cell->text) < 0 &&
                           !bt_marks_missing_input(self->options, cell->text),
                       (char)(kind == CELL_NUMBER && !cell->may_be_grouped ? cell->mark : 0)};
    row->count++;
    row->extent = cell->kind != CELL_EMPTY ? row->count : row->extent;
    row->filled += cell->kind != CELL_EMPTY;
    row->numbers += cell->kind == CELL_NUMBER;
    row->marked += cell->kind == CELL_NUMBER && cell->mark != 0;
    return BERTH_OK;
}

static berth_status note_row(void *user, const csv_scanner *place) {
    csv_sample *self = user;
    sampled_row *row = &self->rows[self->row_count];
    row->next_line = place->line + 1;
    self->row_count += row->filled > 0 && self->row_count < MAX_SAMPLED_ROWS;
    return BERTH_OK;
}

/* Only rows with numbers count, if there are any. Titles are short, so of two counts that are as
 * common the larger is taken. */
static size_t commonest_count(const csv_sample *self) {
    bool has_numbers = false;
    for (size_t r = 0; r < self->row_count; r++) {
        has_numbers |= self->rows[r].numbers > 0;
    }
    size_t best = 0;
    size_t best_votes = 0;
    for (size_t r = 0; r < self->row_count; r++) {
        size_t votes = 0;
        for (size_t other = 0; other <= r; other++) {
            votes += self->rows[other].count == self->rows[r].count &&
                     (self->rows[other].numbers > 0 || !has_numbers);
        }
        bool is_better = votes > best_votes || (votes == best_votes && self->rows[r].count > best);
        best = is_better ? self->rows[r].count : best;
        best_votes = is_better ? votes : best_votes;
    }
    return best;
}

static void measure(csv_sample *self) {
    size_t count = commonest_count(self);
    for (size_t r = 0; r < self->row_count; r++) {
        const sampled_row *row = &self->rows[r];
        self->width = row->count == count && row->extent > self->width ? row->extent : self->width;
    }
    for (size_t r = 0; r < self->row_count; r++) {
        self->numbers += spans_table(self, &self->rows[r]) ? self->rows[r].numbers : 0;
    }
}

static berth_status scan(csv_scanner *scanner, char separator, const char *text, size_t length,
                         bool is_all) {
    bt_scanner_open(scanner, separator, false);
    berth_status status = bt_scanner_feed(scanner, text, length);
    status = status == BERTH_OK && is_all ? bt_scanner_finish(scanner) : status;
    bt_scanner_close(scanner);
    return status;
}

berth_status bt_sample_make(csv_sample *self, const csv_table *table, char separator) {
    const text_source *source = &table->source;
    self->options = &table->load->options;
    self->separator = separator;
    self->cell_count = self->row_count = self->width = self->numbers = 0;
    TRY(scan(&(csv_scanner){table->context, table->path, note_cell, note_row, self, 1}, separator,
             source->decoded.text, source->decoded.length, source->has_ended));
    measure(self);
    return BERTH_OK;
}

typedef struct {
    text_list *texts;
    size_t width;
} collector;

static berth_status collect_cell(void *user, const csv_scanner *place, const csv_cell *cell) {
    const collector *self = user;
    return self->texts->count >= self->width ||
                   bt_texts_add_bytes(self->texts, cell->text, cell->length)
               ? BERTH_OK
               : FAIL_ALLOCATION(place);
}

static berth_status pass_row(void *user, const csv_scanner *place) {
    (void)user;
    (void)place;
    return BERTH_OK;
}

static bool has_text(const char *const *texts, size_t count, const char *text) {
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        found = strcmp(texts[i], text) == 0;
    }
    return found;
}

static bool is_asked_for(const data_load *load, const char *name) {
    return has_text(load->options.targets, load->options.target_count, name) ||
           has_text(load->options.ignored, load->options.ignored_count, name) ||
           has_text(load->known.inputs, load->known.input_count, name) ||
           has_text(load->known.targets, load->known.target_count, name);
}

/* Takes away the apostrophes that Berth writes, unless the names are asked for with them. */
static void unescape_names(const data_load *load, text_list *names) {
    bool is_escaped = bt_io_are_escaped(names);
    for (size_t i = 0; is_escaped && i < names->count; i++) {
        const char *name = bt_io_unescape(names->items[i]);
        is_escaped = name == names->items[i] || !is_asked_for(load, names->items[i]) ||
                     is_asked_for(load, name);
    }
    for (size_t i = 0; is_escaped && i < names->count; i++) {
        const char *name = bt_io_unescape(names->items[i]);
        memmove(names->items[i], name, strlen(name) + 1);
    }
}

berth_status bt_sample_texts(const csv_sample *self, const csv_table *table, const sampled_row *row,
                             size_t count, text_list *texts) {
    const char *text =
        table->source.decoded.text + bt_source_line_offset(&table->source, row->line);
    const char *end =
        table->source.decoded.text + bt_source_line_offset(&table->source, row->next_line);
    TRY(scan(&(csv_scanner){table->context, table->path, collect_cell, pass_row,
                            &(collector){texts, count}, row->line},
             self->separator, text, (size_t)(end - text), true));
    unescape_names(table->load, texts);
    while (texts->count < count) {
        if (!bt_texts_add(texts, "")) {
            return FAIL_ALLOCATION(table);
        }
    }
    /* Once it has its index, finding a text cannot fail. */
    return bt_texts_find(texts, "") != TEXT_NO_MEMORY ? BERTH_OK : FAIL_ALLOCATION(table);
}
