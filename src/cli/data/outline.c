/* Works out from the data what mlp or cnn is to take, to give, and to scale by. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "cli/data/data.h"

/* Whole numbers from 0 are those of classes if there are no more than this; as floats, than the
 * second. */
enum { MOST_NUMBERED_CLASSES = 1000, MOST_FLOAT_CLASSES = 20 };

static bool loss_mentions(const session *shared, const char *word) {
    berth_config *loss = shared->loss != NULL ? berth_config_from_class(shared->loss) : NULL;
    bool found = loss != NULL && berth_config_mistake(loss) == NULL &&
                 strstr(berth_config_class(loss), word) != NULL;
    berth_config_destroy(loss);
    return found;
}

bool asks_for_regression(const session *shared) {
    return shared->loss != NULL && !loss_mentions(shared, "Crossentropy") &&
           !loss_mentions(shared, "Categorical");
}

/* What never varies gets the variance `constant`. */
static outcome measure(const berth_array *array, const char *what, int64_t count, float constant,
                       statistics *found) {
    double *means = calloc(2 * (size_t)count, sizeof *means);
    if (means == NULL) {
        return FAILED("out of memory");
    }
    *found = (statistics){(size_t)count, means, means + count};
    int64_t rows = berth_shape_count(array->shape) / count;
    for (int64_t row = 0; row < rows; row++) {
        double share = 1 / (double)(row + 1);
        for (int64_t i = 0; i < count; i++) { /* Welford's method. */
            double value = element_at(array, row * count + i);
            double distance = value - means[i];
            means[i] += distance * share;
            found->variances[i] += distance * (value - means[i]);
        }
    }
    for (int64_t i = 0; i < count; i++) {
        float variance = (float)(found->variances[i] / (double)rows);
        if (!isfinite(variance)) {
            return BAD_INPUT("number %d of the %s is NaN, infinite or beyond 1e19 in some sample, "
                             "so it cannot be scaled",
                             (int)i + 1, what);
        }
        means[i] = (float)means[i];
        found->variances[i] = variance > 0 ? variance : constant;
    }
    return EXIT_DONE;
}

/* Scaled, the 1 of a rare category would outweigh every other input. */
static void spare_flags(const berth_data_names *names, const statistics *inputs) {
    size_t place = 0;
    for (size_t c = 0; c < names->encoding_count; c++) {
        const berth_column_encoding *column = &names->encodings[c];
        for (size_t i = 0; i < berth_column_width(column); i++, place++) {
            if ((i > 0 || column->kind == BERTH_COLUMN_CATEGORY) &&
                inputs->variances[place] != BOUNDLESS_VARIANCE) {
                inputs->means[place] = 0;
                inputs->variances[place] = 1;
            }
        }
    }
}

static outcome outline_inputs(const data_source *self, session *shared) {
    const berth_array *x = self->x.arrays;
    berth_shape *input = &shared->outline.input;
    *input = x->shape.rank > 1 ? (berth_shape){x->shape.rank - 1} : BERTH_SHAPE(1);
    memcpy(input->dims, x->shape.dims + 1,
           (size_t)max_of(x->shape.rank - 1, 0) * sizeof *input->dims);
    *input = shared->input_shape_count > 0 ? shared->input_shapes[0] : *input;
    if (berth_shape_count(*input) != sample_width(x)) {
        return BAD_INPUT("--input-shape does not have the %lld numbers of a sample",
                         (long long)sample_width(x));
    }
    if (shared->sized == SIZED_CNN && input->rank == 2) {
        input->dims[input->rank++] = 1;
    }
    if (shared->sized == SIZED_CNN && input->rank != 3) {
        return BAD_INPUT("cnn takes images; use mlp, or if each sample is an image's pixels, give "
                         "their --input-shape, such as 28x28x1");
    }
    if (x->dtype == BERTH_UINT8 && (input->rank > 1 || x->shape.rank > 2)) {
        return EXIT_DONE;
    }
    /* Nothing can be learned of an input that never varies, so no other value of it must count. */
    STEP(measure(x, "inputs", input->dims[input->rank - 1], BOUNDLESS_VARIANCE,
                 &shared->outline.inputs));
    if (input->rank == 1) {
        spare_flags(&self->names, &shared->outline.inputs);
    }
    return EXIT_DONE;
}

/* The largest target if all are whole and not negative, and otherwise infinity. */
static double find_largest(const berth_array *y, bool *is_one_hot) {
    int64_t width = sample_width(y);
    double largest = 0;
    *is_one_hot = width > 1;
    for (int64_t row = 0; row < y->shape.dims[0]; row++) {
        double sum = 0;
        for (int64_t i = 0; i < width; i++) {
            double value = element_at(y, row * width + i);
            largest = value >= 0 && value == floor(value) ? fmax(largest, value) : (double)INFINITY;
            sum += value;
        }
        *is_one_hot &= sum == 1;
    }
    return largest;
}

/* A table's reader has made classes of its one target, if that could be done. */
static void find_task(const data_source *self, session *shared) {
    data_outline *found = &shared->outline;
    const berth_array *y = self->y.arrays;
    bool is_one_hot = false;
    double largest = find_largest(y, &is_one_hot);
    bool is_table = self->y.origin->names->encoding_count + self->y.origin->names->target_count > 0;
    int64_t classes = (int64_t)self->names.class_count;
    found->outputs = sample_width(y);
    if (classes == 0 && asks_for_regression(shared)) {
        return;
    }
    if (classes == 0 && found->outputs == 1 && !is_table &&
        largest < (y->dtype == BERTH_FLOAT32 ? MOST_FLOAT_CLASSES : MOST_NUMBERED_CLASSES)) {
        classes = max_of((int64_t)largest + 1, 2);
    }
    if (classes > 0) {
        bool is_binary = classes == 2 && loss_mentions(shared, "Binary");
        found->task = is_binary ? TASK_YES_OR_NO : TASK_CLASS_NUMBERS;
        found->outputs = is_binary ? 1 : classes;
    } else if (found->outputs > 1 && largest == 1) {
        found->task = is_one_hot ? TASK_ONE_HOT : TASK_YES_OR_NO;
    }
}

static void warn_of_numbered_classes(const data_source *self, const session *shared) {
    bool are_numbers = self->names.class_count > 2 && self->y.origin->names->target_count > 0 &&
                       !self->table.labels && shared->loss == NULL;
    for (size_t c = 0; are_numbers && c < self->names.class_count; c++) {
        are_numbers = self->names.classes[c][strspn(self->names.classes[c], "-0123456789")] == '\0';
    }
    if (are_numbers) {
        warn(shared,
             "the target's %zu different whole numbers are taken for classes; if they are amounts, "
             "give --loss mse",
             self->names.class_count);
    }
}

outcome weigh_targets(data_source *self, const session *shared) {
    const statistics *targets = &shared->outline.targets;
    if (targets->count < 2 || self->y.arrays->shape.dims[0] < 1) {
        return EXIT_DONE;
    }
    int64_t rows = max_of(self->y.arrays->shape.dims[0],
                          self->val_y.count > 0 ? self->val_y.arrays->shape.dims[0] : 0);
    size_t count = (size_t)rows * targets->count;
    STEP(check(shared->context, berth_context_check_memory(shared->context, "the targets' weights",
                                                           count * sizeof(float))));
    self->target_weights = calloc(count, sizeof(float));
    if (self->target_weights == NULL) {
        return FAILED("out of memory");
    }
    double mean = 0;
    for (size_t i = 0; i < targets->count; i++) {
        mean += targets->variances[i] / (double)targets->count;
    }
    bool is_squared = shared->loss == NULL || loss_mentions(shared, "MeanSquaredError");
    for (size_t i = 0; i < count; i++) {
        double ratio = mean / targets->variances[i % targets->count];
        self->target_weights[i] = (float)(is_squared ? ratio : sqrt(ratio));
    }
    return EXIT_DONE;
}

outcome outline_data(const data_source *self, session *shared) {
    const char *name = shared->arguments.items[0];
    data_outline *found = &shared->outline;
    if (self->x.count != 1 || self->y.count != 1) {
        return BAD_INPUT("%s has one input and one output, so give --x and --y once each", name);
    }
    if (self->x.arrays->shape.rank == 0 || self->y.arrays->shape.rank == 0) {
        return BAD_INPUT("%s needs arrays whose first axis counts the samples", name);
    }
    if (self->names.class_count == 1) {
        return BAD_INPUT("every sample is of the class \"%s\", so there is nothing to tell apart",
                         self->names.classes[0]);
    }
    if (self->names.class_count > MOST_FLOAT_CLASSES &&
        2 * (int64_t)self->names.class_count > self->y.arrays->shape.dims[0]) {
        return BAD_INPUT(
            "the target has %zu different texts, such as \"%s\", which is too few samples for each "
            "to be a class; if they are measures, save them as plain numbers",
            self->names.class_count, self->names.classes[0]);
    }
    found->rows = self->x.arrays->shape.dims[0];
    STEP(outline_inputs(self, shared));
    find_task(self, shared);
    warn_of_numbered_classes(self, shared);
    return found->task == TASK_REGRESSION
               ? measure(self->y.arrays, "targets", found->outputs, 1, &found->targets)
               : EXIT_DONE;
}
