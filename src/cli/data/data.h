/* The arrays that a command line names, and the data sets made of them. */
#ifndef BERTH_CLI_DATA_DATA_H
#define BERTH_CLI_DATA_DATA_H

#include "berth/io.h"
#include "cli/model/session.h"
#include "cli/progress.h"

/* The files that one flag names, and their contents. */
typedef struct {
    word_list paths;
    word_list names; /* Those of NAME=FILE, or none. */
    berth_data_files *loaded[MAX_WORDS];
    berth_array arrays[MAX_WORDS]; /* Views of those or of a data set's, in the model's order. */
    size_t count;
    /* Where the first array is from, which is needed if it has no data. */
    const berth_data_files *origin;
    bool of_test;
    uint8_t *one_hot; /* What the first array is a view of, if it was expanded. */
} array_list;

/* How to read a CSV file. */
typedef struct {
    word_list targets;
    word_list ignored;
    word_list categories;
    word_list numbers;
    word_list missing;
    word_list kept;
    char *date_order;
    bool header;
    bool no_header;
    int64_t skipped_lines;
    char *separator;
    char *decimal_mark;
    char *encoding;
    bool labels;
    bool new_names;
} table_flags;

static inline bool has_table_flags(const table_flags *self) {
    return self->targets.count > 0 || self->ignored.count > 0 || self->header || self->no_header ||
           self->skipped_lines > 0 || self->separator != NULL || self->decimal_mark != NULL ||
           self->encoding != NULL || self->labels || self->new_names ||
           self->categories.count > 0 || self->numbers.count > 0 || self->missing.count > 0 ||
           self->date_order != NULL;
}

typedef struct {
    char *path;
    char *validation_path;
    array_list x;
    array_list y;
    array_list val_x;
    array_list val_y;
    table_flags table;
    double validation_split; /* NaN if it was not given. */
    double scale;            /* The same. */

    bool needs_arrays; /* Whether images must be loaded, however many they are. */
    bool is_series;    /* Whether the files of `x` are to be predicted in turn, by one input. */
    berth_data_files *whole[2]; /* From the two paths. */
    berth_data_names names;     /* The model's, and then the data's. */
    progress_display display;
    float *target_weights; /* For each target of each sample, or NULL. */
    berth_context *context;
    berth_dataset *training;
    berth_dataset *validation; /* May stay NULL. */
} data_source;

#define DATA_DEFAULTS \
    { .validation_split = NAN, .scale = NAN }

// clang-format off
#define INPUT_FLAGS(self) \
    {"--x", "FILE", "samples: NPY, IDX, CSV or images; for each input, or NAME=FILE", \
     .words = &(self)->x.paths}, \
    {"--scale", "X", "multiply the inputs, as in --scale 1/255", .number = &(self)->scale}, \
    {"--ignore", "COLUMNS", "a CSV's columns to leave out: names, or numbers from 1", \
     .words = &(self)->table.ignored}, \
    {"--categories", "COLUMNS", "those that hold categories, though they look like numbers", \
     .words = &(self)->table.categories}, \
    {"--numbers", "COLUMNS", "those that are to be inputs, though they look like ids", \
     .words = &(self)->table.numbers}, \
    {"--missing", "WORD", "a mark for missing values, beside NA and the like; may repeat", \
     .words = &(self)->table.missing}, \
    {"--date-order", "ORDER", "day-first or month-first (default: find out)", \
     .text = &(self)->table.date_order}, \
    {"--header", NULL, "a CSV's first row names its columns (default: find out)", \
     .on = &(self)->table.header}, \
    {"--no-header", NULL, "it is data", .on = &(self)->table.no_header}, \
    {"--skip-lines", "N", "lines of title to pass over (default: find out)", \
     .count = &(self)->table.skipped_lines}, \
    {"--separator", "MARK", "a CSV's comma, semicolon, tab or space (default: find out)", \
     .text = &(self)->table.separator}, \
    {"--decimal", "MARK", "its numbers' point or comma (default: find out)", \
     .text = &(self)->table.decimal_mark}, \
    {"--encoding", "NAME", "of text with no byte-order mark, as windows-1252 (default: UTF-8)", \
     .text = &(self)->table.encoding}, \
    {"--new-names", NULL, "do not go by the column and class names that the model has", \
     .on = &(self)->table.new_names}

#define DATA_FLAGS(self) \
    {"--data", "PATH", "CSV, NPZ, or a folder of IDX, CIFAR-10 or images by class", \
     .text = &(self)->path}, \
    {"--target", "COLUMNS", "a CSV's columns to predict, such as price, 3 or 121-140", \
     .words = &(self)->table.targets}, \
    {"--labels", NULL, "the target names classes, even where it is a number", \
     .on = &(self)->table.labels}, \
    INPUT_FLAGS(self), \
    {"--y", "FILE", "the targets; for each output, in order or as NAME=FILE", .words = &(self)->y.paths}

#define VALIDATION_FLAGS(self) \
    {"--val-data", "PATH", "validation samples with their targets", .text = &(self)->validation_path}, \
    {"--val-x", "FILE", "validation samples", .words = &(self)->val_x.paths}, \
    {"--val-y", "FILE", "their targets", .words = &(self)->val_y.paths}, \
    {"--validation-split", "X", "validate on this share of the samples, from the end", \
     .number = &(self)->validation_split}
// clang-format on

/* Opens the session, unless it is open, and the model, and loads the data, which settles any sizes
 * that the model leaves open. Call close_data() whether or not it succeeds. */
outcome open_with_data(data_source *self, session *shared, model_use use);
void close_data(data_source *self);

berth_samples samples_of(const array_list *x, const array_list *y);

/* data_files.c: loads what the flags name, as the session's model needs it if that is open. */
outcome load_data_files(data_source *self, const session *shared, model_use use);

/* outline.c: gives the session what its mlp or cnn is to be made from. */
outcome outline_data(const data_source *self, session *shared);

/* Sets `target_weights`, so that each of a regression's targets counts the same, whatever its unit.
 */
outcome weigh_targets(data_source *self, const session *shared);

/* Whether --loss asks for numbers, and not for classes. */
bool asks_for_regression(const session *shared);

/* table_inputs.c: fails unless the model can take the table's columns as they were encoded. */
outcome check_table_inputs(const data_source *self, const session *shared, model_use use);

/* adapt.c: adapts each of the model's own Normalization layers that has not been. */
outcome adapt_normalizations(const session *shared, berth_dataset *data);

static inline double element_at(const berth_array *array, int64_t index) {
    if (array->dtype == BERTH_FLOAT32) {
        return ((const float *)array->data)[index];
    }
    return array->dtype == BERTH_UINT8 ? ((const uint8_t *)array->data)[index]
                                       : ((const int32_t *)array->data)[index];
}

/* The elements of one sample. */
static inline int64_t sample_width(const berth_array *array) {
    return array->shape.rank == 0 ? 1 : berth_shape_count(array->shape) / array->shape.dims[0];
}

/* The array of a file that was loaded for one part. */
static inline const berth_array *array_of(const berth_data_files *files) {
    return files->x != NULL ? files->x : files->y;
}

#endif
