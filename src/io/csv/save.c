/* Writes a table as CSV. */
#include <errno.h>
#include <float.h>
#include <string.h>

#include "io/saving.h"
#include "io/text.h"

typedef struct {
    const berth_column *columns;
    size_t count;
    int64_t rows;
} table;

static void print_table(FILE *stream, void *subject) {
    const table *self = subject;
    for (int64_t row = -1; row < self->rows; row++) {
        for (size_t c = 0; c < self->count; c++) {
            const berth_column *column = &self->columns[c];
            if (row < 0 || column->texts != NULL) {
                bt_io_write_cell(stream, "", row < 0 ? column->name : column->texts[row]);
            } else {
                fprintf(stream, "%.*g", FLT_DECIMAL_DIG,
                        (double)column->numbers[(size_t)row * column->stride]);
            }
            fputc(c + 1 < self->count ? ',' : '\n', stream);
        }
    }
}

static bool is_whole(const berth_column *column, int64_t rows) {
    bool whole = column->name != NULL && (column->texts != NULL || column->numbers != NULL);
    for (int64_t row = 0; whole && column->texts != NULL && row < rows; row++) {
        whole = column->texts[row] != NULL;
    }
    return whole;
}

berth_status berth_table_save(berth_context *context, const char *path, const berth_column *columns,
                              size_t column_count, int64_t rows) {
    HOLD(context);
    bool valid = path != NULL && columns != NULL && column_count > 0 && rows >= 0;
    for (size_t c = 0; valid && c < column_count; c++) {
        valid = is_whole(&columns[c], rows);
    }
    if (!valid) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "a table to save needs a path, and columns that each have a name "
                                  "and a cell for each row");
    }
    table subject = {columns, column_count, rows};
    if (strcmp(path, "-") != 0) {
        return bt_io_save_stream(context, path, print_table, &subject);
    }
    locale_switch entered = bt_enter_c_locale();
    print_table(stdout, &subject);
    bt_leave_c_locale(entered);
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
                   bt_pipe_was_closed() /* The reader wants no more. */
               ? BERTH_OK
               : FAIL_ERRNO(&((named_file){context, "the standard output"}), "write");
}
