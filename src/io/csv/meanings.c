/* Settles each input column's encoding, which is the model's if it has one, and gives each spelling
 * its value under that. */
#include <stdlib.h>

#include "io/csv/inputs.h"
#include "io/csv/words.h"

/* Each takes a float in every row. */
enum { MAX_CATEGORIES = 256 };

typedef struct {
    input_columns *inputs;
    csv_table *table;
    size_t input;
    input_column *own;
    berth_column_encoding *encoding;
    bool is_known;
} column_job;

#define NOTE_SPELLING(self, i, ...) \
    bt_table_note_problem((self)->table, (self)->own->notes.items[i].line, (self)->own->column, \
                          __VA_ARGS__)

static bool is_gap(const column_job *self, size_t spelling) {
    return bt_marks_missing_input(&self->table->load->options,
                                  self->own->spellings.items[spelling]);
}

static bool needs_value(const column_job *self, size_t spelling) {
    self->own->notes.items[spelling].value = GAP;
    return self->own->notes.items[spelling].count > 0 && !is_gap(self, spelling);
}

static void read_numbers(const column_job *self) {
    for (size_t i = 0; i < self->own->spellings.count; i++) {
        const char *text = self->own->spellings.items[i];
        if (!needs_value(self, i)) {
            continue;
        }
        self->own->notes.items[i].value = (float)bt_truth_of(text);
        if (bt_truth_of(text) < 0) {
            NOTE_SPELLING(
                self, i,
                "\"%.60s\" is not a number; mend it, or if it marks a missing value, give "
                "it in the data option missing%s",
                text,
                self->is_known
                    ? ""
                    : ". If the column holds names, give it in the data option categories");
        }
    }
}

/* The options say the order, or else the model, or else a date that is valid in one order alone. */
static berth_date_order find_order(const column_job *self) {
    berth_date_order told = self->table->load->options.date_order;
    if (told != BERTH_DATE_ORDER_AUTO || self->encoding->date_order != BERTH_DATE_ORDER_AUTO) {
        return told != BERTH_DATE_ORDER_AUTO ? told : self->encoding->date_order;
    }
    int64_t votes = 0;
    size_t doubtful = SIZE_MAX;
    size_t year_first = SIZE_MAX;
    bool all_year_first = true;
    for (size_t i = self->own->spellings.count; i-- > 0;) {
        date_reading date = bt_read_date(self->own->spellings.items[i]);
        votes += (isnan(date.month_first) != 0) - (isnan(date.day_first) != 0);
        doubtful = fabs(date.day_first - date.month_first) > 0 ? i : doubtful;
        year_first = date.may_begin_with_year ? i : year_first;
        all_year_first &= date.may_begin_with_year || is_gap(self, i);
    }
    if (all_year_first && year_first != SIZE_MAX) {
        NOTE_SPELLING(self, year_first,
                      "%.60s may begin with its year; if so, save years with four digits, and if "
                      "not, give the data option date_order",
                      self->own->spellings.items[year_first]);
    } else if (votes == 0 && doubtful != SIZE_MAX) {
        NOTE_SPELLING(self, doubtful,
                      "%.60s may have the day or the month first, and no other date settles it; "
                      "say which with the data option date_order, or if it is no date, name the "
                      "column in the data option categories",
                      self->own->spellings.items[doubtful]);
    }
    return votes == 0 ? BERTH_DATE_ORDER_AUTO : (votes > 0 ? BERTH_DAY_FIRST : BERTH_MONTH_FIRST);
}

/* Such a year is likelier one of birth than one to come. */
static void check_century(const column_job *self) {
    enum { FIRST_DOUBTFUL = 45, LAST_DOUBTFUL = 68 };
    for (size_t i = 0; i < self->own->spellings.count; i++) {
        int year = bt_read_date(self->own->spellings.items[i]).short_year;
        if (year >= FIRST_DOUBTFUL && year <= LAST_DOUBTFUL) {
            NOTE_SPELLING(self, i, "%.60s may be in 19%d or in 20%d; save years with four digits",
                          self->own->spellings.items[i], year, year);
            return;
        }
    }
}

static void read_dates(const column_job *self) {
    berth_date_order order = find_order(self);
    check_century(self);
    self->encoding->date_order = self->is_known ? self->encoding->date_order : order;
    int64_t numbers = self->inputs->cells->shape.dims[0] - self->own->empties;
    for (size_t i = 0; i < self->own->spellings.count; i++) {
        const char *text = self->own->spellings.items[i];
        date_reading date = bt_read_date(text);
        double days = order == BERTH_MONTH_FIRST ? date.month_first : date.day_first;
        numbers -= self->own->notes.items[i].count;
        if (needs_value(self, i) && isnan(self->own->notes.items[i].value = (float)days)) {
            NOTE_SPELLING(self, i, "\"%.60s\" is not a date like %s", text,
                          self->is_known ? "those of the training data; mend it, or give this "
                                           "file's order with the data option date_order"
                                         : "the column's others; mend it");
        }
    }
    if (numbers > 0) {
        bt_table_note_problem(self->table, self->table->first_line, self->own->column,
                              "the column is one of dates, but %" PRId64
                              " of its cells from here on are plain numbers; save them as dates",
                              numbers);
    }
}

typedef struct {
    const char *text;
    int64_t count;
} tally;

static int by_text(const void *left, const void *right) {
    return strcmp(((const tally *)left)->text, ((const tally *)right)->text);
}

static int by_falling_count(const void *left, const void *right) {
    int64_t lead = ((const tally *)left)->count - ((const tally *)right)->count;
    return lead != 0 ? (lead > 0 ? -1 : 1) : by_text(left, right);
}

/* They may be one category, or two such as the genotypes Aa and aa. */
static void warn_of_twins(const column_job *self, const tally *found, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (bt_same_in_any_case(found[earlier].text, found[i].text)) {
                WARN(self->table,
                     "column %zu%s: \"%.60s\" and \"%.60s\" count as two categories; if they are "
                     "one, spell them alike",
                     self->own->column + 1,
                     bt_table_column_name(self->table, self->own->column).text, found[earlier].text,
                     found[i].text);
                return;
            }
        }
    }
}

static berth_status choose_categories(const column_job *self) {
    region *memory = &self->table->load->result->memory;
    const text_list *spellings = &self->own->spellings;
    tally *found = calloc(spellings->count + 1, sizeof *found);
    if (found == NULL) {
        return FAIL_ALLOCATION(self->table);
    }
    size_t count = 0;
    for (size_t i = 0; i < spellings->count; i++) {
        found[count] = (tally){spellings->items[i], self->own->notes.items[i].count};
        count += needs_value(self, i);
    }
    qsort(found, count, sizeof *found, by_falling_count);
    count = count < MAX_CATEGORIES ? count : MAX_CATEGORIES;
    qsort(found, count, sizeof *found, by_text);
    warn_of_twins(self, found, count);
    const char **names = bt_region_alloc(memory, count, sizeof *names);
    for (size_t i = 0; names != NULL && i < count; i++) {
        names[i] = bt_region_copy(memory, found[i].text);
    }
    free(found);
    self->encoding->categories = names;
    self->encoding->category_count = count;
    return names != NULL && !memory->exhausted ? BERTH_OK : FAIL_ALLOCATION(self->table);
}

static berth_status read_categories(const column_job *self) {
    TRY(bt_inputs_spell_numbers(self->inputs, self->input));
    TRY(self->is_known ? BERTH_OK : choose_categories(self));
    text_list known = {0};
    bool done =
        bt_texts_add_all(&known, self->encoding->categories, self->encoding->category_count);
    int64_t unknown = 0;
    const char *example = NULL;
    for (size_t i = 0; done && i < self->own->spellings.count; i++) {
        if (needs_value(self, i)) {
            int64_t place = bt_find_name(&known, self->own->spellings.items[i]);
            done = place != TEXT_NO_MEMORY;
            self->own->notes.items[i].value = place >= 0 ? (float)place : UNKNOWN_CATEGORY;
            unknown += place >= 0 ? 0 : self->own->notes.items[i].count;
            example = place < 0 && example == NULL ? self->own->spellings.items[i] : example;
        }
    }
    bt_texts_free(&known);
    if (done && unknown > 0) {
        WARN(self->table, "column %zu%s: %" PRId64 " cell%s as unknown, such as \"%.60s\", %s",
             self->own->column + 1, bt_table_column_name(self->table, self->own->column).text,
             unknown, unknown == 1 ? " counts" : "s count", example,
             self->is_known
                 ? "which the training data did not have"
                 : bt_io_format("since only the %d commonest categories are kept", MAX_CATEGORIES)
                       .text);
    }
    return done ? BERTH_OK : FAIL_ALLOCATION(self->table);
}

static void settle_gaps(const column_job *self) {
    input_column *own = self->own;
    double sum = self->inputs->sums[self->input];
    int64_t first_line = own->empties > 0 ? own->first_empty_line : INT64_MAX;
    own->gaps = own->empties;
    for (size_t i = 0; i < own->notes.count; i++) {
        const spelling_note *note = &own->notes.items[i];
        bool is_missing = note->count > 0 && is_gap(self, i);
        own->gaps += is_missing ? note->count : 0;
        first_line = is_missing ? min_of(first_line, note->line) : first_line;
        sum += isnan(note->value) ? 0 : note->value * (double)note->count;
    }
    int64_t filled = self->inputs->cells->shape.dims[0] - own->gaps;
    if (!self->is_known) {
        self->encoding->has_indicator = own->gaps > 0;
        bool has_mean = self->encoding->kind != BERTH_COLUMN_CATEGORY && filled > 0;
        self->encoding->fill = has_mean ? (float)(sum / (double)filled) : 0;
    } else if (own->gaps > 0 && isnan(self->encoding->fill)) {
        bt_table_note_problem(self->table, first_line, own->column, "%s",
                              "the cell is empty or marks a missing value, and the model has "
                              "nothing to fill it with; give it a number");
    }
}

static berth_status interpret(const column_job *self) {
    berth_column_encoding *encoding = self->encoding;
    TRY(self->is_known ? BERTH_OK : bt_inputs_judge(self->inputs, self->input, &encoding->kind));
    if (encoding->kind == BERTH_COLUMN_UNUSED) {
        return BERTH_OK;
    }
    if (encoding->kind == BERTH_COLUMN_CATEGORY) {
        TRY(read_categories(self));
    } else {
        (encoding->kind == BERTH_COLUMN_DATE ? read_dates : read_numbers)(self);
    }
    settle_gaps(self);
    return BERTH_OK;
}

/* A model that has names but no encodings took plain numbers. */
static berth_status copy_known(const column_job *self) {
    const berth_data_names *known = &self->table->load->known;
    region *memory = &self->table->load->result->memory;
    if (known->encoding_count == 0) {
        *self->encoding = (berth_column_encoding){BERTH_COLUMN_NUMBER, .fill = NAN};
        return BERTH_OK;
    }
    *self->encoding = known->encodings[self->input];
    const char **names = bt_region_alloc(memory, self->encoding->category_count, sizeof *names);
    for (size_t i = 0; names != NULL && i < self->encoding->category_count; i++) {
        names[i] = bt_region_copy(memory, self->encoding->categories[i]);
    }
    self->encoding->categories = names;
    return names != NULL && !memory->exhausted ? BERTH_OK : FAIL_ALLOCATION(self->table);
}

static void warn_of_gaps(const input_columns *self) {
    int64_t gaps = 0;
    size_t columns = 0;
    const input_column *worst = self->columns;
    for (const input_column *own = self->columns; own < self->columns + self->table->input_count;
         own++) {
        gaps += own->gaps;
        columns += own->gaps > 0;
        worst = own->gaps > worst->gaps ? own : worst;
    }
    if (gaps > 0 && self->table->problems.count == 0) {
        WARN(self->table, "filled %" PRId64 " missing cell%s, %sin column %zu%s", gaps,
             gaps == 1 ? "" : "s",
             columns > 1 ? bt_io_format("in %zu columns and most of all ", columns).text : "",
             worst->column + 1, bt_table_column_name(self->table, worst->column).text);
    }
}

berth_status bt_inputs_interpret(input_columns *self) {
    csv_table *table = self->table;
    data_files *result = table->load->result;
    const berth_data_names *known = &table->load->known;
    result->encodings =
        bt_region_alloc(&result->memory, table->input_count, sizeof *result->encodings);
    if (result->encodings == NULL) {
        return FAIL_ALLOCATION(table);
    }
    result->encoding_count = table->input_count;
    for (size_t i = 0; i < table->input_count; i++) {
        const column_job job = {self,
                                table,
                                i,
                                &self->columns[i],
                                &result->encodings[i],
                                known->input_count + known->encoding_count > 0};
        TRY(job.is_known ? copy_known(&job) : BERTH_OK);
        TRY(interpret(&job));
    }
    warn_of_gaps(self);
    return BERTH_OK;
}
