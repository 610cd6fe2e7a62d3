/* Reads a table's rows in one pass, straight into arrays that grow. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/csv/classes.h"
#include "io/csv/inputs.h"
#include "io/csv/words.h"

enum { FIRST_BYTES = 1 << 20 };

/* The first number with a decimal mark. */
typedef struct {
    int64_t line;
    size_t column;
    short_text text;
    char mark;
} marked_cell;

typedef struct {
    csv_table *table;
    berth_data_files *files;
    class_reader classes;
    input_columns inputs;
    int64_t rows;
    int64_t capacity;
    size_t missing_target; /* Its column, in the row that is being read. */
    int64_t untargeted_rows;
    int64_t first_untargeted_line;
    bool is_blank;
    size_t waiting_cells;     /* The empty ones with which it begins. */
    int64_t blank_rows;       /* Those with empty cells, and not just empty lines: */
    int64_t inner_blank_rows; /* and those of them before a row of data. */
    int64_t first_blank_line;
    marked_cell first_marked;
    char settled_mark; /* The decimal mark, once the options or some number leave no doubt. */
    bool mark_is_sure; /* Whether some number had it where it cannot separate thousands. */
} row_reader;

static berth_status resize(const row_reader *self, berth_array **array, berth_shape shape) {
    const csv_table *table = self->table;
    return *array == NULL ? bt_io_new_array(table->context, table->path, BERTH_INT32, shape, array)
                          : bt_io_resize_array(table->context, table->path, *array, shape.dims[0]);
}

static berth_status set_capacity(row_reader *self, int64_t rows) {
    const csv_table *table = self->table;
    int64_t inputs = (int64_t)table->input_count;
    int64_t targets = (int64_t)table->target_count;
    self->capacity = rows;
    TRY(inputs > 0 ? resize(self, &self->files->x, BERTH_SHAPE(rows, inputs)) : BERTH_OK);
    if (table->has_labels) {
        return resize(self, &self->files->y, BERTH_SHAPE(rows));
    }
    return targets > 0 ? resize(self, &self->files->y, BERTH_SHAPE(rows, targets)) : BERTH_OK;
}

/* The C library moves a large block by its pages, and pages that are never touched take no memory.
 * So growing neither copies nor costs, and a small step keeps the check of free memory close. */
static berth_status begin_row(row_reader *self) {
    const csv_table *table = self->table;
    if (self->rows == INT32_MAX) {
        return FAIL_FILE(table, "it has more than the limit of %d rows", INT32_MAX - 1);
    }
    if (self->rows == self->capacity) {
        size_t row_bytes = (table->input_count + table->target_count) * sizeof(float);
        TRY(set_capacity(self,
                         self->rows + self->rows / 8 + (int64_t)(FIRST_BYTES / row_bytes) + 1));
    }
    if (table->lacks_unused) { /* No cell will be put there. */
        memset((float *)self->files->x->data + (size_t)self->rows * table->input_count, 0,
               table->input_count * sizeof(float));
    }
    self->missing_target = NO_COLUMN;
    self->is_blank = true;
    self->waiting_cells = 0;
    return BERTH_OK;
}

static void note_mark(row_reader *self, const csv_scanner *place, const csv_cell *cell) {
    marked_cell *first = &self->first_marked;
    char told = self->table->load->options.decimal_mark;
    if (told != 0 && cell->mark != told) {
        NOTE_CELL(self, place, "%.60s does not have the decimal mark '%c'", cell->text, told);
    } else if (first->mark != 0) {
        NOTE_CELL(self, place,
                  "%.60s has another decimal mark than %s in line %" PRId64 ", column %zu",
                  cell->text, first->text.text, first->line, first->column + 1);
    } else {
        *first = (marked_cell){place->line, place->column, bt_io_format("%.60s", cell->text),
                               cell->mark};
        self->mark_is_sure = told != 0;
    }
}

/* Where a cell of the row goes, once the array is one of floats. */
static float *float_cell(berth_array *array, int64_t row, size_t column) {
    size_t width = (size_t)array->shape.dims[1];
    if (array->dtype == BERTH_INT32) {
        bt_io_make_floats(array, (size_t)(row + 1) * width);
    }
    return (float *)array->data + (size_t)row * width + column;
}

static void put_number(berth_array *array, int64_t row, size_t column, double value) {
    if (array->dtype == BERTH_INT32 && is_int32(value)) {
        ((int32_t *)array->data)[(size_t)(row * array->shape.dims[1]) + column] = (int32_t)value;
    } else {
        *float_cell(array, row, column) = (float)value;
    }
}

/* Semicolons go with decimal commas, and commas and spaces with points; spreadsheets write tabs in
 * every country. */
static bool is_usual_mark(const csv_table *table, char mark) {
    return table->separator != '\t' && (mark == ',') == (table->separator == ';');
}

/* A usual mark is not overruled unasked, since a file of fewer rows would be read in another way.
 */
static bool separates_thousands(const row_reader *self, const csv_cell *cell) {
    return cell->may_be_grouped && self->settled_mark != 0 && cell->mark != self->settled_mark &&
           (self->table->load->options.decimal_mark != 0 ||
            !is_usual_mark(self->table, cell->mark));
}

static void take_number(row_reader *self, const csv_scanner *place, csv_cell *cell) {
    if (separates_thousands(self, cell)) {
        bt_cell_ungroup(cell);
        cell->may_be_grouped = false;
    }
    const table_column *column = &self->table->columns[place->column];
    if (isinf(cell->value)) {
        NOTE_CELL(self, place, "%.60s is too large for float32", cell->text);
    }
    if (cell->mark != 0) {
        if (cell->mark != self->first_marked.mark) {
            note_mark(self, place, cell);
        }
        if (!cell->may_be_grouped && !self->mark_is_sure) {
            self->mark_is_sure = true;
            self->settled_mark = self->first_marked.mark;
        }
    }
    put_number(column->role == ROLE_INPUT ? self->files->x : self->files->y, self->rows,
               column->place, cell->value);
}

/* One that is no plain number, or that names a class. */
static berth_status take_target(row_reader *self, const csv_scanner *place, const csv_cell *cell) {
    const csv_table *table = self->table;
    if (cell->kind == CELL_EMPTY ||
        (table->has_labels ? bt_classes_lack(&self->classes, cell)
                           : bt_marks_missing_input(&table->load->options, cell->text))) {
        self->missing_target =
            self->missing_target == NO_COLUMN ? place->column : self->missing_target;
    } else if (table->has_labels) {
        return bt_classes_take(&self->classes, place, cell,
                               (int32_t *)self->files->y->data + self->rows);
    } else if (bt_truth_of(cell->text) >= 0) {
        put_number(self->files->y, self->rows, table->columns[place->column].place,
                   bt_truth_of(cell->text));
    } else {
        const char *remedy = table->target_count == 1
                                 ? "; if the column names classes, set the data option labels"
                                 : "";
        NOTE_CELL(self, place, "\"%.60s\" is not a number%s", cell->text, remedy);
    }
    return BERTH_OK;
}

static bool is_missing_number(const csv_table *table, double value) {
    bool found = false;
    for (size_t i = 0; i < table->load->options.missing_count; i++) {
        const char *mark = table->load->options.missing[i];
        char *end = NULL;
        found |= (float)strtod(mark, &end) == (float)value && end != mark && *end == '\0';
    }
    return found;
}

static berth_status take_cell(void *user, const csv_scanner *place, const csv_cell *cell) {
    row_reader *self = user;
    csv_table *table = self->table;
    self->is_blank &= cell->kind == CELL_EMPTY;
    if (place->column >= table->width) {
        if (cell->kind != CELL_EMPTY) {
            NOTE_CELL(self, place, "\"%.60s\" is beyond the table's %zu columns", cell->text,
                      table->width);
        }
        return BERTH_OK;
    }
    const table_column *column = &table->columns[place->column];
    TRY(column->kept_place > 0 ? bt_table_keep_cell(table, place->column, self->rows, cell->text)
                               : BERTH_OK);
    if (column->role < ROLE_INPUT) {
        return BERTH_OK;
    }
    csv_cell number = *cell;
    if (!column->has_words &&
        (cell->kind == CELL_NUMBER || bt_cell_unformat(&number, table->separator))) {
        if (!is_missing_number(table, number.value)) {
            take_number(self, place, &number);
            return BERTH_OK;
        }
        number = (csv_cell){CELL_EMPTY, cell->text + cell->length};
    }
    if (column->role == ROLE_TARGET) {
        return take_target(self, place, &number);
    }
    /* A blank row must not cost large ids their type, so its empty cells wait for its end. */
    if (self->is_blank) {
        self->waiting_cells = place->column + 1;
        return BERTH_OK;
    }
    return bt_inputs_tag(&self->inputs, column->place, number.text, place->line,
                         float_cell(self->files->x, self->rows, column->place));
}

static berth_status keep_row(row_reader *self, int64_t line) {
    const csv_table *table = self->table;
    for (size_t c = 0; c < self->waiting_cells; c++) {
        size_t input = table->columns[c].place;
        TRY(table->columns[c].role != ROLE_INPUT
                ? BERTH_OK
                : bt_inputs_tag(&self->inputs, input, "", line,
                                float_cell(self->files->x, self->rows, input)));
    }
    if (table->input_count > 0) {
        bt_inputs_tally(&self->inputs, self->files->x, self->rows, line);
    }
    self->rows++;
    self->inner_blank_rows = self->blank_rows;
    return BERTH_OK;
}

static berth_status end_row(void *user, const csv_scanner *place) {
    row_reader *self = user;
    csv_table *table = self->table;
    if (self->is_blank) {
        self->first_blank_line = self->blank_rows++ == 0 ? place->line : self->first_blank_line;
    } else if (place->column < table->width) {
        NOTE_CELL(self, place, "the cell is missing: the row has %zu of the table's %zu columns",
                  place->column, table->width);
    } else if (self->missing_target == NO_COLUMN) {
        TRY(keep_row(self, place->line));
    } else if (table->input_count == 0) {
        bt_table_note_problem(
            table, place->line, self->missing_target, "%s",
            "the target is missing, and its sample is in another file; take the row out of both");
    } else if (self->untargeted_rows++ == 0) {
        self->first_untargeted_line = place->line;
    }
    return begin_row(self);
}

/* Without the usual mark, a file whose every marked number is like 1,234 may well be separating
 * thousands. */
static void check_mark(const row_reader *self) {
    const marked_cell *first = &self->first_marked;
    if (first->mark != 0 && !self->mark_is_sure && !is_usual_mark(self->table, first->mark)) {
        bt_table_note_problem(self->table, first->line, first->column,
                              "the '%c' in %s may be a decimal mark, or may separate thousands; "
                              "give the decimal mark with the data option decimal_mark",
                              first->mark, first->text.text);
    }
}

static berth_status scan(row_reader *self, csv_scanner *scanner) {
    text_source *source = &self->table->source;
    size_t skipped = bt_source_line_offset(source, self->table->first_line);
    TRY(begin_row(self));
    TRY(bt_scanner_feed(scanner, source->decoded.text + skipped, source->decoded.length - skipped));
    while (!source->has_ended) {
        bt_io_progress(&source->file->progress, fmin(bt_io_share_read(source->file), 0.999));
        source->decoded.length = 0;
        TRY(bt_source_read_more(source));
        TRY(bt_scanner_feed(scanner, source->decoded.text, source->decoded.length));
    }
    bt_io_progress(&source->file->progress, 1);
    return bt_scanner_finish(scanner);
}

static void warn_of_skipped(const row_reader *self) {
    if (self->inner_blank_rows > 0) {
        WARN(self->table, "skipped %" PRId64 " row%s of empty cells, from line %" PRId64 " on",
             self->inner_blank_rows, self->inner_blank_rows == 1 ? "" : "s",
             self->first_blank_line);
    }
    if (self->untargeted_rows > 0) {
        WARN(self->table, "left out %" PRId64 " row%s with no target, from line %" PRId64 " on",
             self->untargeted_rows, self->untargeted_rows == 1 ? "" : "s",
             self->first_untargeted_line);
    }
}

static berth_status finish_targets(row_reader *self) {
    const csv_table *table = self->table;
    const data_load *load = table->load;
    if (table->has_labels) {
        return bt_classes_settle(&self->classes);
    }
    bt_io_settle_type(self->files->y);
    bool may_be_classes = load->options.for_new_model && !load->options.regresses &&
                          load->known.encoding_count == 0 && table->target_count == 1;
    return may_be_classes ? bt_classes_find_among_numbers(table) : BERTH_OK;
}

static berth_status finish(row_reader *self) {
    csv_table *table = self->table;
    if (self->rows == 0) {
        TRY(bt_table_report_problems(table, BERTH_ERROR_DATA));
        return FAIL_FILE(table, self->untargeted_rows > 0 ? "no row has a target"
                                                          : "it has a header, but no rows of data");
    }
    check_mark(self);
    TRY(set_capacity(self, self->rows));
    self->inputs.cells = self->files->x;
    TRY(table->input_count > 0 ? bt_inputs_interpret(&self->inputs) : BERTH_OK);
    TRY(bt_table_report_problems(table, BERTH_ERROR_DATA));
    warn_of_skipped(self);
    TRY(table->input_count > 0 ? bt_inputs_encode(&self->inputs) : BERTH_OK);
    TRY(bt_table_list_kept(table));
    return finish_targets(self);
}

static char find_settled_mark(const csv_table *self) {
    char mark = self->load->options.decimal_mark;
    for (size_t c = 0; mark == 0 && c < self->width; c++) {
        bool is_read = self->columns[c].role >= ROLE_INPUT && !self->columns[c].has_words;
        mark = (char)(is_read ? self->columns[c].mark : 0);
    }
    return mark;
}

berth_status bt_table_read_rows(csv_table *self) {
    row_reader rows = {self, &self->load->result->view, .settled_mark = find_settled_mark(self)};
    csv_scanner scanner = {self->context, self->path, take_cell, end_row, &rows, self->first_line};
    bt_scanner_open(&scanner, self->separator, true);
    berth_status status = bt_classes_open(&rows.classes, self);
    status = status != BERTH_OK ? status : bt_inputs_open(&rows.inputs, self);
    status = status != BERTH_OK ? status : scan(&rows, &scanner);
    status = status != BERTH_OK ? status : finish(&rows);
    bt_inputs_close(&rows.inputs);
    bt_classes_close(&rows.classes);
    bt_scanner_close(&scanner);
    return status;
}
