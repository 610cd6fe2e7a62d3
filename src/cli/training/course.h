/* How long berth train goes on, what it validates on, and what it does when that stalls. */
#ifndef BERTH_CLI_TRAINING_COURSE_H
#define BERTH_CLI_TRAINING_COURSE_H

#include "cli/data/data.h"

typedef struct {
    int64_t epochs;
    int64_t steps;
    int64_t patience;
    int64_t plateau;
    char *class_weight;
    bool no_shuffle;

    bool is_open_ended; /* Whether it is early stopping that ends it. */
    berth_dataset *training;
    berth_dataset *validation; /* May be NULL. */
    berth_dataset *test;       /* The data's own part, if that is kept until the end; or NULL. */
    double validation_split;
    berth_dataset *parts[2]; /* Those that were made by holding samples out. */
    size_t class_count;      /* 0 unless each sample has one class. */
    int64_t *class_sizes;
    double *class_weights; /* May be NULL. */
} course;

// clang-format off
#define COURSE_FLAGS(self) \
    {"--epochs", "N", "passes over the data (default: 1; mlp and cnn stop early)", \
     .count = &(self)->epochs}, \
    {"--steps", "N", "end after this many steps in all", .count = &(self)->steps}, \
    {"--early-stopping", "N", "end after N epochs with no gain in val_loss, and keep the best", \
     .count = &(self)->patience}, \
    {"--reduce-lr", "N", "lower the learning rate after N such epochs", .count = &(self)->plateau}, \
    {"--class-weight", "LIST", "balanced, or a weight for each class: 1,5 or cat=1,dog=5", \
     .text = &(self)->class_weight}, \
    {"--no-shuffle", NULL, "take the samples in their stored order", .on = &(self)->no_shuffle}
// clang-format on

/* Settles the data sets and the weights, and adds the callbacks. Call close_course() before the
 * data is closed, whether or not it succeeds. */
outcome plan_course(course *self, const session *shared, const data_source *data, bool keeps_best);
void close_course(course *self);

berth_fit_options course_options(const course *self, const session *shared);

/* classes.c: counts the samples of each class, and reads --class-weight. */
outcome weigh_classes(course *self, const session *shared, const data_source *data);

#endif
