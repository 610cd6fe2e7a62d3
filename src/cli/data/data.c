/* Fits the data that the flags name to the model, and makes data sets of it. */
#include "cli/data/data.h"

#include <stdlib.h>
#include <string.h>

#include "cli/data/scale.h"
#include "cli/model/names.h"

static outcome check_flags(const data_source *self, model_use use) {
    bool has_x = self->x.paths.count > 0;
    bool has_y = self->y.paths.count > 0;
    if (use == USE_PREDICT) {
        return has_x ? EXIT_DONE : BAD_INPUT("name the samples: --x FILE");
    }
    if (self->path != NULL && (has_x || has_y)) {
        return BAD_INPUT("give either --data, or --x and --y, but not both");
    }
    bool optional = use == USE_DESCRIBE && (has_x || !has_y);
    if (self->path == NULL && !has_x && has_table_flags(&self->table)) {
        return BAD_INPUT("a flag says how to read a table, but no --data or --x names one");
    }
    if (self->path == NULL && !(has_x && has_y) && !optional) {
        return BAD_INPUT("name the data: --data PATH, or both --x FILE and --y FILE");
    }
    if ((self->val_x.paths.count == 0) != (self->val_y.paths.count == 0)) {
        return BAD_INPUT("--val-x and --val-y go together");
    }
    if (self->validation_path != NULL && self->val_x.paths.count > 0) {
        return BAD_INPUT("give either --val-data, or --val-x and --val-y, but not both");
    }
    if (self->validation_split <= 0 || self->validation_split >= 1) {
        return BAD_INPUT("--validation-split must be between 0 and 1, not %g",
                         self->validation_split);
    }
    return EXIT_DONE;
}

berth_samples samples_of(const array_list *x, const array_list *y) {
    berth_samples samples = berth_samples_defaults();
    samples.input_count = x->count;
    samples.inputs = x->arrays;
    samples.target_count = y->count;
    samples.targets = y->arrays;
    return samples;
}

static berth_status read_batch(const data_source *self, const array_list *x, const array_list *y,
                               const berth_batch_request *request) {
    if (self->target_weights != NULL) {
        memcpy(request->weights[0], self->target_weights,
               (size_t)(request->count * sample_width(y->arrays)) * sizeof(float));
    }
    for (size_t t = 0; t < y->count; t++) {
        size_t bytes = (size_t)sample_width(&y->arrays[t]) * berth_dtype_size(y->arrays[t].dtype);
        for (size_t i = 0; i < (size_t)request->count; i++) {
            memcpy((char *)request->targets[t] + i * bytes,
                   (const char *)y->arrays[t].data + (size_t)request->samples[i] * bytes, bytes);
        }
    }
    return berth_data_files_read(self->context, x->origin, x->of_test, request->samples,
                                 request->count, request->inputs[0]);
}

static berth_status read_training(void *user, const berth_batch_request *request) {
    const data_source *self = user;
    return read_batch(self, &self->x, &self->y, request);
}

static berth_status read_validation(void *user, const berth_batch_request *request) {
    const data_source *self = user;
    return read_batch(self, &self->val_x, &self->val_y, request);
}

static outcome make_dataset(data_source *self, bool validates) {
    berth_samples samples =
        validates ? samples_of(&self->val_x, &self->val_y) : samples_of(&self->x, &self->y);
    const char *name = validates ? "val_" : NULL;
    berth_dataset **made = validates ? &self->validation : &self->training;
    if (samples.target_count == 0) {
        return EXIT_DONE;
    }
    const berth_array weights = {
        self->target_weights, BERTH_FLOAT32,
        BERTH_SHAPE(samples.targets->shape.dims[0], sample_width(samples.targets))};
    samples.weights = &weights;
    samples.weight_count = self->target_weights != NULL;
    return check(self->context,
                 samples.inputs->data != NULL
                     ? berth_dataset_create_from_samples(self->context, name, &samples, made)
                     : berth_dataset_create_from_callback(
                           self->context, name, &samples,
                           validates ? read_validation : read_training, self, made));
}

static void suggest_shapes(const array_list *x, session *shared) {
    shared->input_shape_names = x->names;
    for (size_t i = 0; i < x->count; i++) {
        const berth_shape *whole = &x->arrays[i].shape;
        berth_shape *sample = &shared->input_shapes[shared->input_shape_count++];
        *sample = (berth_shape){0};
        for (int64_t axis = 1; axis < whole->rank; axis++) {
            sample->dims[sample->rank++] = whole->dims[axis];
        }
    }
}

static outcome arrange(const session *shared, const char *option, repetition each,
                       array_list *list) {
    size_t order[MAX_WORDS];
    STEP(order_by_name(shared, option, each, &list->names, list->paths.count, order));
    for (size_t i = 0; i < list->paths.count; i++) {
        list->arrays[i] = *array_of(list->loaded[order[i]]);
    }
    return EXIT_DONE;
}

static bool takes_one_hot(const char *loss) {
    return strcmp(loss, "CategoricalCrossentropy") == 0 ||
           strcmp(loss, "CategoricalFocalCrossentropy") == 0 ||
           strcmp(loss, "CategoricalHinge") == 0;
}

/* Classes that Berth numbered itself serve for either form of cross-entropy. */
static outcome expand_classes(const data_source *self, const session *shared, array_list *list) {
    const berth_objectives *goals = berth_model_objectives(shared->model, 0);
    berth_array *labels = list->arrays;
    if (self->names.class_count == 0 || list->count != 1 || labels->shape.rank != 1 ||
        labels->dtype == BERTH_FLOAT32 || goals == NULL || goals->loss == NULL ||
        !takes_one_hot(berth_config_class(goals->loss))) {
        return EXIT_DONE;
    }
    int64_t rows = labels->shape.dims[0];
    int64_t width = berth_shape_count(berth_model_output_shape(shared->model, 0));
    STEP(check(shared->context, berth_context_check_memory(shared->context, "the one-hot targets",
                                                           (uint64_t)rows * (uint64_t)width)));
    list->one_hot = calloc((size_t)rows, (size_t)width);
    if (list->one_hot == NULL) {
        return FAILED("out of memory for the one-hot targets");
    }
    for (int64_t row = 0; row < rows; row++) {
        int32_t number = labels->dtype == BERTH_UINT8 ? ((const uint8_t *)labels->data)[row]
                                                      : ((const int32_t *)labels->data)[row];
        if (number < 0 || number >= width) {
            return BAD_INPUT(
                "the data has class %d, but the model's output has room for %d classes", number,
                (int)width);
        }
        list->one_hot[row * width + number] = 1;
    }
    *labels = (berth_array){list->one_hot, BERTH_UINT8, BERTH_SHAPE(rows, width)};
    return EXIT_DONE;
}

/* Classes that only the data names are numbered by what it happens to hold. Training makes those
 * numbers the model's, but for a trained one they can be right only if no class is missing. */
static outcome check_numbering(const session *shared, model_use use, size_t output,
                               const berth_data_names *names) {
    size_t count = names->class_count;
    berth_shape shape = berth_model_output_shape(shared->model, output);
    int64_t room =
        shape.rank == 0 || shape.dims[shape.rank - 1] == 1 ? 2 : shape.dims[shape.rank - 1];
    if ((int64_t)count > room) {
        return BAD_INPUT(
            "the data has %zu classes, such as \"%s\", but the model's output has room for %d",
            count, names->classes[0], (int)room);
    }
    if ((int64_t)count < room && use == USE_EVALUATE && !shared->untrained) {
        return BAD_INPUT("the model has %d classes, and no names to find the data's %zu among them "
                         "by, such as \"%s\"; give data with every class, or with class numbers",
                         (int)room, count, names->classes[0]);
    }
    if ((int64_t)count < room) {
        warn(shared,
             "the model has room for %d classes, but the data has only %zu, of which \"%s\" is "
             "number 0",
             (int)room, count, names->classes[0]);
    } else if (use == USE_EVALUATE) {
        warn(shared,
             "the model has no names for its classes, so the data's are numbered in order, from "
             "\"%s\" as 0",
             names->classes[0]);
    }
    return EXIT_DONE;
}

/* The output that the targets at `place` are for, or the count of outputs. */
static size_t find_scored_output(const berth_model *model, size_t place) {
    size_t output = 0;
    while (output < berth_model_output_count(model) &&
           (berth_model_objectives(model, output) == NULL || place-- > 0)) {
        output++;
    }
    return output;
}

static outcome check_classes(const data_source *self, const session *shared, model_use use) {
    const berth_data_names *known = berth_model_data_names(shared->model);
    const array_list *y = &self->y;
    bool has_names =
        known != NULL && known->class_count > 0 && !self->table.new_names && y->count == 1;
    size_t order[MAX_WORDS];
    STEP(order_by_name(shared, "--y", EACH_TARGET, &y->names, y->paths.count, order));
    for (size_t i = 0; i < y->count; i++) {
        const berth_data_names *names = y->count > 1 ? y->loaded[order[i]]->names : &self->names;
        size_t output = find_scored_output(shared->model, i);
        if (names->class_count == 0 || output == berth_model_output_count(shared->model) ||
            has_names) {
            continue;
        }
        STEP(check_numbering(shared, use, output, names));
        if (y->count > 1 && use != USE_EVALUATE) {
            warn(shared,
                 "a model keeps no class names for several outputs, so the %zu in %s are numbered "
                 "in order, from \"%s\" as 0",
                 names->class_count, y->paths.items[order[i]], names->classes[0]);
        }
    }
    return EXIT_DONE;
}

/* The model comes first if it can, since it has the size of images and the names to go by. */
static outcome open_both(data_source *self, session *shared, model_use use) {
    STEP(open_model_if_sized(shared, use));
    STEP(load_data_files(self, shared, use));
    if (self->val_x.count > 0 && !isnan(self->validation_split)) {
        return BAD_INPUT(
            "--validation-split cannot be used with data that has its own validation set");
    }
    STEP(shared->sized != NOT_SIZED && self->y.count > 0 ? outline_data(self, shared) : EXIT_DONE);
    if (shared->model != NULL) {
        return EXIT_DONE;
    }
    if (names_file(shared)) {
        suggest_shapes(&self->x, shared);
    }
    return open_model(shared, use);
}

outcome open_with_data(data_source *self, session *shared, model_use use) {
    STEP(shared->context == NULL ? open_session(shared) : EXIT_DONE);
    STEP(check_flags(self, use));
    berth_context *context = self->context = shared->context;
    if (shared->sized != NOT_SIZED && !isnan(self->scale)) {
        warn(shared, "%s scales its inputs itself, so --scale is left out",
             shared->arguments.items[0]);
        self->scale = NAN;
    }
    STEP(open_both(self, shared, use));
    STEP(check_table_inputs(self, shared, use));
    STEP(self->is_series ? EXIT_DONE : arrange(shared, "--x", EACH_INPUT, &self->x));
    STEP(arrange(shared, "--y", EACH_TARGET, &self->y));
    STEP(arrange(shared, "--val-x", EACH_INPUT, &self->val_x));
    STEP(arrange(shared, "--val-y", EACH_TARGET, &self->val_y));
    STEP(check_classes(self, shared, use));
    STEP(expand_classes(self, shared, &self->y));
    STEP(expand_classes(self, shared, &self->val_y));
    STEP(use == USE_TRAIN ? check(context, berth_model_set_data_names(shared->model, &self->names))
                          : EXIT_DONE);
    STEP(apply_scale(shared, &self->x, self->scale));
    STEP(weigh_targets(self, shared));
    STEP(make_dataset(self, false));
    return make_dataset(self, true);
}

void close_data(data_source *self) {
    berth_dataset_destroy(self->training);
    berth_dataset_destroy(self->validation);
    free(self->target_weights);
    berth_data_files_destroy(self->whole[0]);
    berth_data_files_destroy(self->whole[1]);
    array_list *lists[] = {&self->x, &self->y, &self->val_x, &self->val_y};
    for (size_t l = 0; l < COUNT_OF(lists); l++) {
        for (size_t i = 0; i < lists[l]->paths.count; i++) {
            berth_data_files_destroy(lists[l]->loaded[i]);
        }
        free(lists[l]->one_hot);
    }
}
