/* Keeps count of what a table's input columns hold, while the rows are read. */
#include "io/csv/inputs.h"

#include <stdlib.h>

#include "io/csv/words.h"

berth_status bt_inputs_open(input_columns *self, csv_table *table) {
    *self = (input_columns){table, calloc(table->input_count + 1, sizeof *self->columns),
                            calloc(table->input_count + 1, sizeof *self->sums)};
    if (self->columns == NULL || self->sums == NULL) {
        return FAIL_ALLOCATION(table);
    }
    for (size_t i = 0; i < table->input_count; i++) {
        self->columns[i].column = NO_COLUMN;
    }
    for (size_t c = 0; c < table->width; c++) {
        if (table->columns[c].role == ROLE_INPUT) {
            self->columns[table->columns[c].place].column = c;
        }
    }
    return BERTH_OK;
}

void bt_inputs_close(input_columns *self) {
    for (size_t i = 0; self->columns != NULL && i < self->table->input_count; i++) {
        bt_texts_free(&self->columns[i].spellings);
        free(self->columns[i].notes.items);
    }
    free(self->columns);
    free(self->sums);
}

berth_status bt_inputs_tag(input_columns *self, size_t input, const char *text, int64_t line,
                           float *cell) {
    input_column *own = &self->columns[input];
    int64_t found = *text == '\0' ? TEXT_MISSING : bt_texts_find(&own->spellings, text);
    if (found == TEXT_MISSING && *text != '\0') {
        found = (int64_t)own->spellings.count;
        if (found == MAX_TAG) {
            return FAIL_AT(self->table, line, own->column,
                           "%s: there are more than the limit of %d different texts; " LEAVE_OUT,
                           bt_table_column_name(self->table, own->column).text, MAX_TAG);
        }
        if (!LIST_PUSH(own->notes, (spelling_note){line}) || !bt_texts_add(&own->spellings, text)) {
            found = TEXT_NO_MEMORY;
        }
    }
    self->has_tags = true;
    *cell = tagged_cell((uint32_t)(found + 1));
    return found != TEXT_NO_MEMORY ? BERTH_OK : FAIL_ALLOCATION(self->table);
}

void bt_inputs_tally(input_columns *self, const berth_array *cells, int64_t row, int64_t line) {
    size_t width = self->table->input_count;
    if (!self->has_tags) {
        for (size_t i = 0; i < width; i++) {
            self->sums[i] += number_at(cells, row, i);
        }
        return;
    }
    const float *cell = (const float *)cells->data + (size_t)row * width;
    for (size_t i = 0; i < width; i++, cell++) {
        input_column *own = &self->columns[i];
        if (!isnan(*cell)) {
            self->sums[i] += *cell;
        } else if (tag_of(cell) > 0) {
            own->notes.items[tag_of(cell) - 1].count++;
        } else if (own->empties++ == 0) {
            own->first_empty_line = line;
        }
    }
}

berth_status bt_inputs_spell_numbers(input_columns *self, size_t input) {
    berth_array *cells = self->cells;
    if (cells->dtype == BERTH_INT32) {
        bt_io_make_floats(cells, (size_t)berth_shape_count(cells->shape));
    }
    float *cell = (float *)cells->data + input;
    for (int64_t row = 0; row < cells->shape.dims[0]; row++, cell += cells->shape.dims[1]) {
        if (!isnan(*cell)) {
            TRY(bt_inputs_tag(self, input, bt_name_of_number(*cell).text, self->table->first_line,
                              cell));
            self->columns[input].notes.items[tag_of(cell) - 1].count++;
        }
    }
    return BERTH_OK;
}
