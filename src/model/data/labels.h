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

/* Reads the classes of the samples 0, `stride`, 2 * `stride` and so on. A callback is asked for at
 * most `batch_size` at a time. */
berth_status bt_read_classes(class_column source, int64_t stride, int64_t batch_size,
                             int32_t *classes);

#endif
