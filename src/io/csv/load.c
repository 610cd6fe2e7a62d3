/* Loads a CSV file: sniffs its layout, chooses its columns, and reads its rows. */
#include <stdlib.h>

#include "io/csv/table.h"

static berth_status load(csv_table *self, reader *file, const uint8_t *start, size_t count) {
    TRY(bt_source_open(&self->source, file, start, count, self->load->options.encoding));
    TRY(bt_table_sniff(self));
    TRY(bt_table_choose_columns(self));
    return bt_table_read_rows(self);
}

berth_status bt_load_csv(data_load *self, reader *file, const uint8_t *start, size_t count) {
    csv_table table = {self->context, self->path, self};
    locale_switch entered = bt_enter_c_locale();
    berth_status status = load(&table, file, start, count);
    bt_leave_c_locale(entered);
    bt_source_close(&table.source);
    bt_texts_free(&table.names);
    free(table.columns);
    return status;
}
