/* The class of each of a data set's samples. */
#ifndef BERTH_MODEL_DATA_LABELS_H
#define BERTH_MODEL_DATA_LABELS_H

#include "model/data/dataset.h"

/* Targets that give each sample one class, by a number or by a one-hot row. */
typedef struct {
    const berth_dataset *data;
    size_t column;
    int32_t class_count; /* 0 if they are not such targets. */
} class_column;

/* The targets of a scored output, which are the data set's `target`th. */
class_column bt_find_classes(const berth_model *model, const berth_dataset *data, size_t output,
                             size_t target);

/* The class of a row of targets or of scores: its one number, or the place of its largest. It is -1
 * for a number that is no class. */
int32_t bt_class_of(const berth_array *rows, int64_t row, int32_t class_count);

/* Each class's part of `total` held-out samples, in proportion to its `members`, with roundings
 * carried on. Each keeps a sample to train on. It returns their sum. */
int64_t bt_apportion(const int64_t *members, int32_t class_count, int64_t total, int64_t *held);

/* Reads the classes of the samples 0, `stride`, 2 * `stride` and so on. A callback is asked for at
 * most `batch_size` at a time. */
berth_status bt_read_classes(class_column source, int64_t stride, int64_t batch_size,
                             int32_t *classes);

#endif
