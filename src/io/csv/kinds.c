/* Judges what a column holds: numbers, dates, categories, or nothing to learn from. */
#include <stdlib.h>

#include "io/csv/inputs.h"
#include "io/csv/words.h"

/* A column with no more different values than this may be a list of levels, such as 2, 3 and 4+. */
enum { FEW_VALUES = 20 };

/* A column's cells, by what they could be. */
typedef struct {
    int64_t filled;
    int64_t numbers; /* With the truth values. */
    int64_t dates;
    int64_t words;
    int64_t different_words;
} census;

static census take_census(const input_columns *self, const input_column *own) {
    int64_t rows = self->cells->shape.dims[0];
    census found = {rows - own->empties, rows - own->empties};
    for (size_t i = 0; i < own->spellings.count; i++) {
        const char *text = own->spellings.items[i];
        int64_t count = own->notes.items[i].count;
        if (bt_truth_of(text) >= 0) {
            continue;
        }
        found.numbers -= count;
        date_reading date = bt_read_date(text);
        if (bt_marks_missing_input(&self->table->load->options, text)) {
            found.filled -= count;
        } else if (!isnan(fmax(date.day_first, date.month_first))) {
            found.dates += count;
        } else {
            found.words += count;
            found.different_words += count > 0;
        }
    }
    return found;
}

static bool has_few_numbers(const input_columns *self, size_t input) {
    double seen[FEW_VALUES];
    size_t count = 0;
    for (int64_t row = 0; row < self->cells->shape.dims[0]; row++) {
        double value = number_at(self->cells, row, input);
        size_t place = 0;
        while (place < count && seen[place] != value) {
            place++;
        }
        if (place == count && !isnan(value)) {
            if (count == FEW_VALUES) {
                return false;
            }
            seen[count++] = value;
        }
    }
    return true;
}

/* Whether there are many different words, and each is a number with the same unit. */
static bool are_measures(const input_columns *self, const input_column *own, const census *found) {
    const char *first = NULL;
    for (size_t i = 0; i < own->spellings.count; i++) {
        const char *unit = bt_unit_of(own->spellings.items[i]);
        if (bt_marks_missing_input(&self->table->load->options, own->spellings.items[i])) {
            continue;
        }
        first = first == NULL ? unit : first;
        if (unit == NULL || strcmp(unit, first) != 0) {
            return false;
        }
    }
    return found->different_words > FEW_VALUES;
}

static bool have_digits(const input_columns *self, const input_column *own) {
    bool all = true;
    for (size_t i = 0; all && i < own->spellings.count; i++) {
        const char *text = own->spellings.items[i];
        all = strpbrk(text, "0123456789") != NULL ||
              bt_marks_missing_input(&self->table->load->options, text);
    }
    return all;
}

/* Whether the words are slips among numbers. Otherwise the numbers are names, as a ticket's are, or
 * the words are levels, as 4+ is. */
static bool are_strays(const input_columns *self, size_t input, const census *found) {
    int64_t others = found->filled - found->numbers;
    if (has_few_numbers(self, input)) {
        bool are_rare = others < 3 || 100 * others < found->filled;
        return are_rare ? found->numbers >= others
                        : found->numbers >= 4 * others && !have_digits(self, &self->columns[input]);
    }
    return found->different_words <= FEW_VALUES || 20 * others < found->filled;
}

static int by_value(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* Whole numbers that count the rows, or that are nearly unique under a name such as "id". */
static berth_status find_id(const input_columns *self, size_t input, bool *is_id) {
    const csv_table *table = self->table;
    const berth_array *cells = self->cells;
    int64_t rows = cells->shape.dims[0];
    double first = number_at(cells, 0, input);
    *is_id = first == 0 || first == 1;
    for (int64_t row = 1; *is_id && row < rows; row++) {
        *is_id = number_at(cells, row, input) == first + (double)row;
    }
    size_t column = self->columns[input].column;
    if (*is_id || table->names.count == 0 || !bt_is_name_of_id(table->names.items[column])) {
        return BERTH_OK;
    }
    double *values = calloc((size_t)rows, sizeof *values);
    if (values == NULL) {
        return FAIL_ALLOCATION(table);
    }
    size_t wholes = 0;
    for (int64_t row = 0; row < rows; row++) {
        values[wholes] = number_at(cells, row, input);
        wholes += values[wholes] == floor(values[wholes]);
    }
    qsort(values, wholes, sizeof *values, by_value);
    int64_t different = 0;
    for (size_t i = 0; i < wholes; i++) {
        /* Float32 confuses large ids with their neighbours. */
        different += i == 0 || values[i] != values[i - 1] || values[i] >= 0x1p24;
    }
    free(values);
    *is_id = 10 * different >= 9 * rows;
    return BERTH_OK;
}

static berth_status find_use(input_columns *self, size_t input, const census *found,
                             berth_column_kind kind, const char **objection) {
    if (found->filled == 0) {
        *objection = "it is empty";
    } else if (!self->table->load->options.for_new_model || found->filled <= FEW_VALUES) {
        return BERTH_OK;
    } else if (kind == BERTH_COLUMN_CATEGORY) {
        TRY(bt_inputs_spell_numbers(self, input));
        bool is_unique = 2 * (int64_t)self->columns[input].spellings.count > found->filled;
        *objection = is_unique ? "most of its texts differ, as names or free text do" : NULL;
    } else if (kind == BERTH_COLUMN_NUMBER && self->table->input_count > 1) {
        bool is_id = false;
        TRY(find_id(self, input, &is_id));
        *objection = is_id ? "it only tells the rows apart" : NULL;
    }
    return BERTH_OK;
}

berth_status bt_inputs_judge(input_columns *self, size_t input, berth_column_kind *kind) {
    const csv_table *table = self->table;
    size_t column = self->columns[input].column;
    const census found = take_census(self, &self->columns[input]);
    if (table->columns[column].is_category || table->columns[column].is_number) {
        *kind = table->columns[column].is_category ? BERTH_COLUMN_CATEGORY : BERTH_COLUMN_NUMBER;
        return BERTH_OK;
    }
    if (found.dates > 0 && 10 * found.dates >= 9 * found.filled) {
        *kind = BERTH_COLUMN_DATE;
    } else {
        bool has_numbers = found.numbers == found.filled || are_strays(self, input, &found) ||
                           are_measures(self, &self->columns[input], &found);
        *kind = has_numbers ? BERTH_COLUMN_NUMBER : BERTH_COLUMN_CATEGORY;
    }
    const char *objection = NULL;
    TRY(find_use(self, input, &found, *kind, &objection));
    if (objection != NULL) {
        *kind = BERTH_COLUMN_UNUSED;
        WARN(table, "column %zu%s is left out: %s", column + 1,
             bt_table_column_name(table, column).text, objection);
    }
    return BERTH_OK;
}
