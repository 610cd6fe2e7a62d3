/* Numbers the classes of a table: as the model does, or else in the order of their names. */
#include "io/csv/classes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/csv/words.h"

enum { MAX_CLASSES = 1 << 20, MOST_NUMBERED_CLASSES = 20 };

static bool add_as_saved(text_list *saved, const char *name) {
    size_t size = strlen(name) + sizeof "'";
    char *text = malloc(size);
    if (text == NULL) {
        return false;
    }
    int length = snprintf(text, size, "%s%s", bt_io_needs_escape(name) ? "'" : "", name);
    csv_cell cell;
    bt_cell_read(&cell, text, (size_t)length);
    bool added = bt_texts_add(saved, cell.text);
    free(text);
    return added;
}

berth_status bt_classes_open(class_reader *self, csv_table *table) {
    const berth_data_names *known = &table->load->known;
    text_list *classes = &table->load->result->classes;
    *self = (class_reader){table};
    bool added = true;
    for (size_t i = 0; added && table->has_labels && i < known->class_count; i++) {
        added = bt_texts_add(classes, known->classes[i]) &&
                add_as_saved(&self->saved, known->classes[i]);
    }
    return added ? BERTH_OK : FAIL_ALLOCATION(table);
}

void bt_classes_close(class_reader *self) {
    bt_texts_free(&self->spellings);
    bt_texts_free(&self->saved);
}

/* A model may have both -ve and '-ve, and then it matters whether the file escapes its cells. */
static int64_t find_known(class_reader *self, const char *spelling, bool is_escaped) {
    text_list *lists[] = {&self->table->load->result->classes, &self->saved};
    bool saved_first = is_escaped && spelling[0] == '\'';
    int64_t number = bt_texts_find(lists[saved_first], spelling);
    number = number != TEXT_MISSING ? number : bt_texts_find(lists[!saved_first], spelling);
    return number != TEXT_MISSING ? number : bt_find_name(lists[0], spelling);
}

/* Where the classes are known, any mark that is none of them is one for a gap. */
bool bt_classes_lack(class_reader *self, const csv_cell *cell) {
    const berth_data_options *options = &self->table->load->options;
    if (options->missing_count > 0 && bt_is_own_mark(options, cell->text)) {
        return true;
    }
    if (cell->kind != CELL_TEXT || options->labels) {
        return false;
    }
    return self->saved.count == 0
               ? bt_marks_gap(cell->text)
               : bt_marks_missing_input(options, cell->text) &&
                     bt_find_in_any_case(&self->table->load->result->classes, cell->text) < 0;
}

static berth_status check_known(class_reader *self, const csv_scanner *place,
                                const csv_cell *cell) {
    int64_t number = find_known(self, cell->text, false);
    if (number == TEXT_MISSING) {
        NOTE_CELL(self, place, "\"%.60s\" is not one of the classes %s", cell->text,
                  bt_io_list_text(&self->table->load->result->classes).text);
    }
    return number != TEXT_NO_MEMORY ? BERTH_OK : FAIL_ALLOCATION(place);
}

static void check_new(const class_reader *self, const csv_scanner *place, const csv_cell *cell) {
    if (!self->table->load->options.labels && cell->kind == CELL_NUMBER) {
        NOTE_CELL(self, place,
                  "%.60s is a number among the names of classes; if it is a name too, set the data "
                  "option labels",
                  cell->text);
    }
}

berth_status bt_classes_take(class_reader *self, const csv_scanner *place, const csv_cell *cell,
                             int32_t *number) {
    text_list *spellings = &self->spellings;
    int64_t found = bt_texts_find(spellings, cell->text);
    if (found == TEXT_MISSING) {
        if (spellings->count == MAX_CLASSES) {
            return FAIL_AT(place, place->line, place->column,
                           "%s: there are more than the limit of %d classes",
                           bt_table_column_name(self->table, place->column).text, MAX_CLASSES);
        }
        if (self->saved.count > 0) {
            TRY(check_known(self, place, cell));
        } else {
            check_new(self, place, cell);
        }
        found =
            bt_texts_add(spellings, cell->text) ? (int64_t)spellings->count - 1 : TEXT_NO_MEMORY;
    }
    *number = (int32_t)found;
    return found >= 0 ? BERTH_OK : FAIL_ALLOCATION(place);
}

/* They are sorted, so that their numbers do not depend on the order of the rows. */
static bool number_new(const class_reader *self, bool is_escaped, int32_t *numbers) {
    const text_list *spellings = &self->spellings;
    text_list *classes = &self->table->load->result->classes;
    bool done = true;
    for (size_t i = 0; done && i < spellings->count; i++) {
        const char *cell = spellings->items[i];
        done = bt_texts_add(classes, is_escaped ? bt_io_unescape(cell) : cell);
    }
    bt_texts_sort(classes);
    for (size_t i = 0; done && i < spellings->count; i++) {
        const char *cell = spellings->items[i];
        numbers[i] = (int32_t)bt_texts_find(classes, is_escaped ? bt_io_unescape(cell) : cell);
        done = numbers[i] >= 0;
    }
    return done;
}

static bool number_known(class_reader *self, bool is_escaped, int32_t *numbers) {
    bool done = true;
    for (size_t i = 0; done && i < self->spellings.count; i++) {
        numbers[i] = (int32_t)find_known(self, self->spellings.items[i], is_escaped);
        done = numbers[i] >= 0;
    }
    return done;
}

berth_status bt_classes_settle(class_reader *self) {
    bool is_escaped = bt_io_are_escaped(&self->spellings);
    int32_t *numbers = calloc(self->spellings.count, sizeof *numbers);
    bool done = numbers != NULL && (self->saved.count > 0 ? number_known(self, is_escaped, numbers)
                                                          : number_new(self, is_escaped, numbers));
    const berth_array *targets = self->table->load->result->view.y;
    int32_t *labels = (int32_t *)targets->data;
    for (int64_t row = 0; done && row < targets->shape.dims[0]; row++) {
        labels[row] = numbers[labels[row]];
    }
    free(numbers);
    return done ? BERTH_OK : FAIL_ALLOCATION(self->table);
}

/* Lists the different targets in rising order. It gives 0 unless they are a few whole numbers. */
static size_t list_few_wholes(const berth_array *targets, float found[MOST_NUMBERED_CLASSES]) {
    size_t count = 0;
    for (int64_t row = 0; row < targets->shape.dims[0]; row++) {
        float value = ((const float *)targets->data)[row];
        size_t place = 0;
        while (place < count && found[place] < value) {
            place++;
        }
        if (place < count && found[place] == value) {
            continue;
        }
        if (count == MOST_NUMBERED_CLASSES || value != floorf(value)) {
            return 0;
        }
        memmove(found + place + 1, found + place, (count++ - place) * sizeof *found);
        found[place] = value;
    }
    return count;
}

berth_status bt_classes_find_among_numbers(const csv_table *table) {
    enum { FEWEST_ROWS_FOR_EACH = 3 };
    berth_array *targets = table->load->result->view.y;
    int64_t rows = targets->shape.dims[0];
    float found[MOST_NUMBERED_CLASSES];
    size_t count = targets->dtype == BERTH_FLOAT32 ? list_few_wholes(targets, found) : 0;
    if (count < 2 || rows < FEWEST_ROWS_FOR_EACH * (int64_t)count) {
        return BERTH_OK;
    }
    for (size_t i = 0; i < count; i++) {
        if (!bt_texts_add(&table->load->result->classes, bt_name_of_number(found[i]).text)) {
            return FAIL_ALLOCATION(table);
        }
    }
    for (float *cell = (float *)targets->data; cell < (const float *)targets->data + rows; cell++) {
        int32_t number = 0;
        while ((size_t)number + 1 < count && found[number] != *cell) {
            number++;
        }
        memcpy(cell, &number, sizeof number);
    }
    *targets = (berth_array){targets->data, BERTH_INT32, BERTH_SHAPE(rows)};
    return BERTH_OK;
}
