/* The training and validation sets that a command line names. */
#ifndef BERTH_CLI_DATA_H
#define BERTH_CLI_DATA_H

#include <math.h>

#include "berth/io.h"
#include "cli/common/flags.h"

typedef struct {
    char *folder;
    char *x;
    char *y;
    char *val_x;
    char *val_y;
    double validation_split; /* NaN if it was not given. */
    double scale;            /* The same. */

    berth_data_files *from_folder;
    berth_data_files from_files;
    berth_dataset *training;
    berth_dataset *validation; /* May stay NULL. */
} data_source;

#define DATA_DEFAULTS \
    { .validation_split = NAN, .scale = NAN }

#define DATA_FLAGS(self) \
    {"--data", "FOLDER", "IDX files named as MNIST's are; the test part validates", \
     .text = &(self)->folder}, \
        {"--x", "FILE", "samples, as NPY or IDX, gzipped or not", .text = &(self)->x}, \
        {"--y", "FILE", "their targets", .text = &(self)->y}, \
        {"--val-x", "FILE", "validation samples", .text = &(self)->val_x}, \
        {"--val-y", "FILE", "their targets", .text = &(self)->val_y}, \
        {"--validation-split", "X", "validate on this share of the samples, from the end", \
         .number = &(self)->validation_split}, \
    { \
        "--scale", "X", "multiply the inputs, as in --scale 1/255", .number = &(self)->scale \
    }

/* Call close_data() whether or not it succeeds. */
outcome open_data(data_source *self, berth_context *context, berth_model *model);
void close_data(data_source *self);

#endif
