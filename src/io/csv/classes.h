/* The classes that a table's target column names. */
#ifndef BERTH_IO_CSV_CLASSES_H
#define BERTH_IO_CSV_CLASSES_H

#include "io/csv/table.h"

typedef struct {
    csv_table *table;
    text_list spellings; /* The cells, in the order in which they first come. */
    text_list saved;     /* Any known classes, as they are read from a file that Berth saved. */
} class_reader;

/* Close it even if this fails. */
berth_status bt_classes_open(class_reader *self, csv_table *table);
void bt_classes_close(class_reader *self);

/* Whether a cell only marks that its row has no class. */
bool bt_classes_lack(class_reader *self, const csv_cell *cell);

/* Gives a cell the number of its spelling. */
berth_status bt_classes_take(class_reader *self, const csv_scanner *place, const csv_cell *cell,
                             int32_t *number);

/* Turns those numbers in the result's targets into the classes', and names the classes. */
berth_status bt_classes_settle(class_reader *self);

/* Makes classes of the result's one column of targets, if it has only a few whole numbers. */
berth_status bt_classes_find_among_numbers(const csv_table *table);

#endif
