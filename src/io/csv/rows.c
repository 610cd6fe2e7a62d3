/* Reads a table's rows in one pass, straight into arrays that grow. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/csv/classes.h"

enum { FIRST_BYTES = 1 << 20 };

#define NO_COLUMN SIZE_MAX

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
    int64_t rows;
    int64_t capacity;
    size_t first_empty; /* Of the cells that are needed in the row that is being read. */
    bool is_blank;
    int64_t blank_rows;       /* Those with empty cells, and not just empty lines: */
    int64_t inner_blank_rows; /* and those of them before a row of data. */
    int64_t first_blank_line;
    marked_cell first_marked;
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
    self->first_empty = NO_COLUMN;
    self->is_blank = true;
    return BERTH_OK;
}

static berth_status note_mark(row_reader *self, const csv_scanner *place, const csv_cell *cell) {
    marked_cell *first = &self->first_marked;
    char told = self->table->load->options.decimal_mark;
    if (told != 0 && cell->mark != told) {
        return FAIL_CELL(
            self, place, place->column,
            "%.60s does not have the decimal mark '%c', and thousands cannot be separated",
            cell->text, told);
    }
    if (first->mark != 0) {
        return FAIL_CELL(self, place, place->column,
                         "%.60s has another decimal mark than %s in line %" PRId64
                         ", column %zu; thousands cannot be separated",
                         cell->text, first->text.text, first->line, first->column + 1);
    }
    *first =
        (marked_cell){place->line, place->column, bt_io_format("%.60s", cell->text), cell->mark};
    self->mark_is_sure = told != 0;
    return BERTH_OK;
}

static berth_status refuse_cell(const row_reader *self, const csv_scanner *place,
                                const csv_cell *cell) {
    const table_column *column = &self->table->columns[place->column];
    if (cell->kind == CELL_NUMBER) {
        return FAIL_CELL(self, place, place->column, "%.60s is too large for float32", cell->text);
    }
    const char *remedy = "";
    if (strspn(cell->text, "+-0123456789.,' \xC2\xA0") == cell->length &&
        strpbrk(cell->text, ".,") != NULL) {
        remedy = "; thousands cannot be separated";
    } else if (column->role == ROLE_INPUT && !column->has_numbers) {
        remedy = "; to leave the column out, use the data option ignored";
    } else if (column->role == ROLE_TARGET && self->table->target_count == 1) {
        remedy = "; if the column names classes, set the data option labels";
    }
    return FAIL_CELL(self, place, place->column, "\"%.60s\" is not a number%s", cell->text, remedy);
}

static void put_number(berth_array *array, int64_t row, size_t column, double value) {
    size_t width = (size_t)array->shape.dims[1];
    size_t index = (size_t)row * width + column;
    if (array->dtype == BERTH_INT32 && !is_int32(value)) {
        bt_io_make_floats(array, (size_t)(row + 1) * width);
    }
    if (array->dtype == BERTH_INT32) {
        ((int32_t *)array->data)[index] = (int32_t)value;
    } else {
        ((float *)array->data)[index] = (float)value;
    }
}

static berth_status take_cell(void *user, const csv_scanner *place, const csv_cell *cell) {
    row_reader *self = user;
    const csv_table *table = self->table;
    self->is_blank &= cell->kind == CELL_EMPTY;
    if (place->column >= table->width) {
        return cell->kind == CELL_EMPTY ? BERTH_OK
                                        : FAIL_CELL(self, place, place->column,
                                                    "\"%.60s\" is beyond the table's %zu columns",
                                                    cell->text, table->width);
    }
    const table_column *column = &table->columns[place->column];
    if (column->role < ROLE_INPUT) {
        return BERTH_OK;
    }
    if (cell->kind == CELL_EMPTY) {
        self->first_empty = self->first_empty == NO_COLUMN ? place->column : self->first_empty;
        return BERTH_OK;
    }
    if (column->role == ROLE_TARGET && table->has_labels) {
        return bt_classes_take(&self->classes, place, cell,
                               (int32_t *)self->files->y->data + self->rows);
    }
    if (cell->kind != CELL_NUMBER || isinf(cell->value)) {
        return refuse_cell(self, place, cell);
    }
    if (cell->mark != 0) {
        TRY(cell->mark != self->first_marked.mark ? note_mark(self, place, cell) : BERTH_OK);
        self->mark_is_sure |= !cell->may_be_grouped;
    }
    put_number(column->role == ROLE_INPUT ? self->files->x : self->files->y, self->rows,
               column->place, cell->value);
    return BERTH_OK;
}

static berth_status end_row(void *user, const csv_scanner *place) {
    row_reader *self = user;
    size_t width = self->table->width;
    if (self->is_blank) {
        self->first_blank_line = self->blank_rows++ == 0 ? place->line : self->first_blank_line;
        return begin_row(self);
    }
    if (self->first_empty != NO_COLUMN) {
        return FAIL_CELL(self, place, self->first_empty, "%s", "the cell is empty");
    }
    if (place->column < width) {
        return FAIL_CELL(self, place, place->column,
                         "the cell is missing: the row has %zu of the table's %zu columns",
                         place->column, width);
    }
    self->rows++;
    self->inner_blank_rows = self->blank_rows;
    return begin_row(self);
}

/* Semicolons go with decimal commas, and commas and spaces with points; spreadsheets write tabs in
 * every country. Without the usual mark, a file whose every marked number is like 1,234 may well be
 * separating thousands. */
static berth_status check_mark(const row_reader *self) {
    const marked_cell *first = &self->first_marked;
    char separator = self->table->separator;
    bool is_usual = separator != '\t' && (first->mark == ',') == (separator == ';');
    if (first->mark == 0 || self->mark_is_sure || is_usual) {
        return BERTH_OK;
    }
    return FAIL_AT(self->table, first->line, first->column,
                   "%s: the '%c' in %s may be a decimal mark, or may separate thousands. If it is "
                   "the first, say so "
                   "with the data option decimal_mark; if not, save the numbers without it",
                   bt_table_column_name(self->table, first->column).text, first->mark,
                   first->text.text);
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

static berth_status finish(row_reader *self) {
    const csv_table *table = self->table;
    if (self->rows == 0) {
        return FAIL_FILE(table, "it has a header, but no rows of data");
    }
    TRY(check_mark(self));
    if (self->inner_blank_rows > 0) {
        WARN(table, "skipped %" PRId64 " row%s of empty cells, from line %" PRId64 " on",
             self->inner_blank_rows, self->inner_blank_rows == 1 ? "" : "s",
             self->first_blank_line);
    }
    TRY(set_capacity(self, self->rows));
    bt_io_settle_type(self->files->x);
    if (table->has_labels) {
        return bt_classes_settle(&self->classes);
    }
    bt_io_settle_type(self->files->y);
    return BERTH_OK;
}

berth_status bt_table_read_rows(csv_table *self) {
    row_reader rows = {self, &self->load->result->view};
    csv_scanner scanner = {self->context, self->path, take_cell, end_row, &rows, self->first_line};
    bt_scanner_open(&scanner, self->separator, true);
    berth_status status = bt_classes_open(&rows.classes, self);
    status = status != BERTH_OK ? status : scan(&rows, &scanner);
    status = status != BERTH_OK ? status : finish(&rows);
    bt_classes_close(&rows.classes);
    bt_scanner_close(&scanner);
    return status;
}
