/* Turns the flags that steer a fit into its options and callbacks. */
#include "cli/training/course.h"

#include <stdlib.h>

#include "base/numbers.h"

/* A fifth, but more samples than this would tell the best epoch no better. */
static const double held_share = 0.2;
enum { MOST_HELD = 20000 };

enum { MOST_EPOCHS = 1000 };

/* A model of Berth's own waits for about this many steps, within these epochs. */
enum { PATIENT_STEPS = 1500, LEAST_PATIENCE = 6, CNN_PATIENCE = 20, MLP_PATIENCE = 40 };

/* Gentler than Keras's tenth, after which little more is learned. */
static const double rate_factor = 0.3;

static bool shuffles(const course *self, const session *shared) {
    return !self->no_shuffle && berth_model_state_batch_size(shared->model) == 0;
}

/* An epoch that was chosen by the test part would score too well on it. */
static outcome choose_validation(course *self, const session *shared, const data_source *data) {
    const berth_data_files *whole = data->whole[0];
    if (whole != NULL && data->val_x.origin == whole && !whole->is_validation) {
        self->test = self->validation;
        self->validation = NULL;
    }
    if (self->validation != NULL || self->validation_split > 0) {
        return EXIT_DONE;
    }
    double share = fmin(held_share, MOST_HELD / (double)berth_dataset_size(data->training));
    if (!shuffles(self, shared)) {
        self->validation_split = share;
        return EXIT_DONE;
    }
    STEP(check_in_flags(shared->context, berth_model_hold_out(shared->model, data->training, share,
                                                              &self->parts[0], &self->parts[1])));
    self->training = self->parts[0];
    self->validation = self->parts[1];
    return EXIT_DONE;
}

static outcome add_monitors(const course *self, const session *shared, bool keeps_best) {
    berth_plateau_options plateau = berth_plateau_defaults();
    plateau.patience = self->plateau;
    plateau.factor = rate_factor;
    plateau.min_delta = 0; /* Keras's would hide every gain of a small loss. */
    STEP(check(shared->context, self->plateau > 0
                                    ? berth_model_add_reduce_lr_on_plateau(shared->model, &plateau)
                                    : BERTH_OK));
    berth_early_stopping_options stopping = berth_early_stopping_defaults();
    stopping.patience = self->patience > 0 ? self->patience : INT32_MAX;
    stopping.restore_best_weights = true;
    /* The losses of mlp and cnn begin near 1, and may shrink for ever on easy data. */
    stopping.min_delta = shared->sized != NOT_SIZED && shared->loss == NULL ? 1e-5 : 0;
    return check(shared->context, self->patience > 0 || keeps_best
                                      ? berth_model_add_early_stopping(shared->model, &stopping)
                                      : BERTH_OK);
}

outcome plan_course(course *self, const session *shared, const data_source *data, bool keeps_best) {
    self->training = data->training;
    self->validation = data->validation;
    self->validation_split = isnan(data->validation_split) ? 0 : data->validation_split;
    self->is_open_ended =
        self->epochs + self->steps == 0 && (shared->sized != NOT_SIZED || self->patience > 0);
    if (self->is_open_ended && self->patience == 0) {
        int64_t steps = divide_up(berth_dataset_size(data->training), shared->batch_size);
        self->patience = clamp_to(PATIENT_STEPS / steps, LEAST_PATIENCE,
                                  shared->sized == SIZED_CNN ? CNN_PATIENCE : MLP_PATIENCE);
        self->plateau = self->plateau > 0 ? self->plateau : self->patience / 3;
    }
    STEP(weigh_classes(self, shared, data));
    STEP(self->patience + self->plateau > 0 || keeps_best ? choose_validation(self, shared, data)
                                                          : EXIT_DONE);
    return add_monitors(self, shared, keeps_best);
}

berth_fit_options course_options(const course *self, const session *shared) {
    berth_fit_options options = berth_fit_defaults();
    /* With only --steps, there are as many epochs as those steps take. */
    options.epochs = self->steps > 0 ? INT64_MAX : (self->is_open_ended ? MOST_EPOCHS : 1);
    options.epochs = self->epochs > 0 ? self->epochs : options.epochs;
    options.max_steps = self->steps;
    options.batch_size = shared->batch_size;
    options.shuffle = shuffles(self, shared);
    options.validation = self->validation;
    options.validation_split = self->validation_split;
    options.class_weights = self->class_weights;
    options.class_count = self->class_weights != NULL ? self->class_count : 0;
    options.resume = shared->resumed != NULL;
    return options;
}

void close_course(course *self) {
    berth_dataset_destroy(self->parts[0]);
    berth_dataset_destroy(self->parts[1]);
    free(self->class_sizes);
    free(self->class_weights);
}
