/* Keeps the cells of some columns as they were written, to be put beside predictions. */
#include <stdlib.h>

#include "io/csv/table.h"

berth_status bt_table_keep_cell(const csv_table *self, size_t column, int64_t row,
                                const char *text) {
    text_list *cells = &self->load->result->kept_cells[self->columns[column].kept_place - 1];
    if (cells->count == (size_t)row) {
        return bt_texts_add(cells, text) ? BERTH_OK : FAIL_ALLOCATION(self);
    }
    char *copy = bt_text_copy(text); /* The row before was not kept. */
    if (copy == NULL) {
        return FAIL_ALLOCATION(self);
    }
    free(cells->items[row]);
    cells->items[row] = copy;
    return BERTH_OK;
}

berth_status bt_table_list_kept(const csv_table *self) {
    data_files *result = self->load->result;
    berth_column *kept = bt_region_alloc(&result->memory, result->view.kept_count, sizeof *kept);
    for (size_t c = 0; kept != NULL && c < self->width; c++) {
        size_t place = self->columns[c].kept_place;
        if (place > 0) {
            kept[place - 1] = (berth_column){
                self->names.count > 0 ? bt_region_copy(&result->memory, self->names.items[c])
                                      : bt_region_format(&result->memory, "column_%zu", c + 1),
                texts_of(&result->kept_cells[place - 1])};
        }
    }
    result->view.kept = kept;
    return kept != NULL && !result->memory.exhausted ? BERTH_OK : FAIL_ALLOCATION(self);
}
