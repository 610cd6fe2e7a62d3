/* The arrays that a command line names, and the data sets made of them. */
#ifndef BERTH_CLI_DATA_H
#define BERTH_CLI_DATA_H

#include "berth/io.h"
#include "cli/session.h"

/* The files that one flag names, and their contents. */
typedef struct {
    word_list paths;
    word_list names; /* Those of NAME=FILE, or none. */
    berth_array *loaded[MAX_WORDS];
    berth_array arrays[MAX_WORDS]; /* Views of those or of a folder's, in the model's order. */
    size_t count;
} array_list;

typedef struct {
    char *folder;
    array_list x;
    array_list y;
    array_list val_x;
    array_list val_y;
    double validation_split; /* NaN if it was not given. */
    double scale;            /* The same. */

    berth_data_files *from_folder;
    berth_dataset *training;
    berth_dataset *validation; /* May stay NULL. */
} data_source;

#define DATA_DEFAULTS \
    { .validation_split = NAN, .scale = NAN }

// clang-format off
#define INPUT_FLAGS(self) \
    {"--x", "FILE", "samples, as NPY or IDX; for each input, in order or as NAME=FILE", \
     .words = &(self)->x.paths}, \
    {"--scale", "X", "multiply the inputs, as in --scale 1/255", .number = &(self)->scale}

#define DATA_FLAGS(self) \
    {"--data", "FOLDER", "IDX files named as MNIST's are, with any test part", \
     .text = &(self)->folder}, \
    INPUT_FLAGS(self), \
    {"--y", "FILE", "the targets; for each output, in order or as NAME=FILE", .words = &(self)->y.paths}

#define VALIDATION_FLAGS(self) \
    {"--val-x", "FILE", "validation samples", .words = &(self)->val_x.paths}, \
    {"--val-y", "FILE", "their targets", .words = &(self)->val_y.paths}, \
    {"--validation-split", "X", "validate on this share of the samples, from the end", \
     .number = &(self)->validation_split}
// clang-format on

/* Opens the session, loads the data and then opens the model, whose open sizes the data settles.
 * Call close_data() whether or not it succeeds. */
outcome open_with_data(data_source *self, session *shared, model_use use);
void close_data(data_source *self);

berth_samples samples_of(const array_list *x, const array_list *y);

#endif
