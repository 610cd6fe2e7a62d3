/* Turns the flags into data options, and loads the files that they name. */
#include <string.h>

#include "cli/data/data.h"
#include "cli/data/paths.h"
#include "cli/model/names.h"

typedef struct {
    const char *word;
    char mark;
} named_mark;

static outcome read_mark(const char *option, const char *text, const named_mark *marks,
                         size_t count, char *mark) {
    for (size_t i = 0; text != NULL && i < count; i++) {
        if (strcmp(text, marks[i].word) == 0 || (text[0] == marks[i].mark && text[1] == '\0')) {
            *mark = marks[i].mark;
            return EXIT_DONE;
        }
    }
    return text == NULL ? EXIT_DONE
                        : BAD_INPUT("%s cannot be \"%s\"; --help lists what it can", option, text);
}

static outcome read_date_order(const char *text, berth_date_order *order) {
    if (text != NULL && strcmp(text, "day-first") != 0 && strcmp(text, "month-first") != 0) {
        return BAD_INPUT("--date-order is day-first or month-first, not \"%s\"", text);
    }
    *order = text == NULL ? BERTH_DATE_ORDER_AUTO
                          : (text[0] == 'd' ? BERTH_DAY_FIRST : BERTH_MONTH_FIRST);
    return EXIT_DONE;
}

static outcome read_flags(data_source *self, berth_data_options *options) {
    static const named_mark separators[] = {
        {"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"space", ' '}};
    static const named_mark decimal_marks[] = {{"point", '.'}, {"comma", ','}};
    const table_flags *given = &self->table;
    if (given->header && given->no_header) {
        return BAD_INPUT("give either --header or --no-header, not both");
    }
    *options = berth_data_defaults();
    options->header = given->header ? BERTH_HEADER_PRESENT
                                    : (given->no_header ? BERTH_HEADER_ABSENT : BERTH_HEADER_AUTO);
    options->skipped_lines = given->skipped_lines;
    options->encoding = given->encoding;
    options->labels = given->labels;
    options->targets = (const char *const *)given->targets.items;
    options->target_count = given->targets.count;
    options->ignored = (const char *const *)given->ignored.items;
    options->ignored_count = given->ignored.count;
    options->categories = (const char *const *)given->categories.items;
    options->category_count = given->categories.count;
    options->numbers = (const char *const *)given->numbers.items;
    options->number_count = given->numbers.count;
    options->missing = (const char *const *)given->missing.items;
    options->missing_count = given->missing.count;
    options->kept = (const char *const *)given->kept.items;
    options->kept_count = given->kept.count;
    STEP(read_date_order(given->date_order, &options->date_order));
    options->names = &self->names;
    options->progress = show_loading;
    options->progress_user = &self->display;
    STEP(read_mark("--separator", given->separator, separators, COUNT_OF(separators),
                   &options->separator));
    return read_mark("--decimal", given->decimal_mark, decimal_marks, COUNT_OF(decimal_marks),
                     &options->decimal_mark);
}

/* What the training data lacks, the model may have from earlier. */
static void take_names(berth_data_names *names, const berth_data_names *found) {
    if (found->input_count > 0) {
        names->inputs = found->inputs;
        names->input_count = found->input_count;
    }
    if (found->encoding_count > 0) {
        names->encodings = found->encodings;
        names->encoding_count = found->encoding_count;
    }
    if (found->missing_count > 0) {
        names->missing = found->missing;
        names->missing_count = found->missing_count;
    }
    if (found->target_count > 0) {
        names->targets = found->targets;
        names->target_count = found->target_count;
    }
    if (found->class_count > 0) {
        names->classes = found->classes;
        names->class_count = found->class_count;
    }
}

static outcome load(data_source *self, const session *shared, const char *path,
                    const berth_data_options *options, berth_data_files **files) {
    begin_loading(&self->display);
    berth_status status = berth_data_files_load(shared->context, path, options, files);
    close_progress(&self->display);
    STEP(check_in_flags(shared->context, status));
    if (options->names == &self->names) {
        take_names(&self->names, (*files)->names);
    }
    return EXIT_DONE;
}

/* The shape of the input that a file is for, if that could be an image's. */
static berth_shape image_shape(const session *shared, const array_list *list, size_t file) {
    if (shared->model == NULL && shared->sized != NOT_SIZED) {
        return shared->input_shape_count > 0 && shared->input_shapes[0].rank >= 2
                   ? shared->input_shapes[0]
                   : BERTH_SCALAR;
    }
    size_t count = berth_model_input_count(shared->model);
    size_t input = file;
    for (size_t i = 0; list != NULL && list->names.count > 0 && i < count; i++) {
        input = strcmp(berth_model_input_name(shared->model, i), list->names.items[file]) == 0
                    ? i
                    : input;
    }
    berth_shape shape =
        input < count ? berth_model_input_shape(shared->model, input) : BERTH_SCALAR;
    return shape.rank >= 2 ? shape : BERTH_SCALAR;
}

/* The names of the training file that is for the same input or output as a validation file. */
static const berth_data_names *names_of_twin(const array_list *training, const array_list *list,
                                             size_t file) {
    for (size_t i = 0; training->paths.count > 1 && i < training->paths.count; i++) {
        if (list->names.count == 0
                ? i == file
                : strcmp(training->names.items[i], list->names.items[file]) == 0) {
            return training->loaded[i]->names;
        }
    }
    return NULL;
}

/* Later files get the size that the first has settled. */
static void follow_images(const berth_data_files *first, berth_data_options *options) {
    if (options->for_new_model && first != NULL && first->sample_files != NULL) {
        const int64_t *sizes = first->x->shape.dims;
        options->image_shape = BERTH_SHAPE(sizes[1], sizes[2], sizes[3]);
    }
}

/* A model keeps names for one input and one output. Of several files, those for validation go by
 * those for training, which are `twins` or NULL. --ignore is for samples, and --target for targets
 * and for samples that share their file. */
static outcome load_list(data_source *self, const session *shared, array_list *list,
                         const array_list *twins, berth_data_options options) {
    bool of_targets = options.part == BERTH_DATA_TARGETS;
    options.ignored_count = of_targets ? 0 : options.ignored_count;
    options.number_count = of_targets ? 0 : options.number_count;
    options.category_count = of_targets ? 0 : options.category_count;
    for (size_t i = 0; i < list->paths.count; i++) {
        const char *path = list->paths.items[i];
        bool holds_targets =
            of_targets || lists_file(&self->y.paths, path) || lists_file(&self->val_y.paths, path);
        options.target_count = holds_targets ? self->table.targets.count : 0;
        if (list->paths.count > 1 && !self->is_series) {
            options.most_image_bytes = 0;
            options.kept_count = i == 0 ? options.kept_count : 0;
            options.names = twins == NULL ? NULL : names_of_twin(twins, list, i);
        }
        options.image_shape = image_shape(shared, list, self->is_series ? 0 : i);
        follow_images(self->whole[0] != NULL ? self->whole[0] : self->x.loaded[0], &options);
        STEP(load(self, shared, path, &options, &list->loaded[i]));
        list->arrays[list->count++] = *array_of(list->loaded[i]);
        list->origin = list->loaded[0];
    }
    return EXIT_DONE;
}

static outcome split_twins(const char *option, array_list *list, const char *twin_option,
                           array_list *twins) {
    STEP(split_names(option, &list->paths, &list->names));
    STEP(split_names(twin_option, &twins->paths, &twins->names));
    if (list->paths.count > 1 && twins->paths.count > 1 &&
        (list->names.count == 0) != (twins->names.count == 0)) {
        return BAD_INPUT("write both %s and %s as NAME=FILE, or neither", option, twin_option);
    }
    return EXIT_DONE;
}

/* A data set's array, which may be NULL, serves unless a flag names files. */
static void offer(array_list *list, const berth_data_files *files, const berth_array *array) {
    if (list->count == 0 && array != NULL) {
        list->arrays[list->count++] = *array;
        list->origin = files;
        list->of_test = array == files->test_x;
    }
}

static void offer_parts(data_source *self) {
    const berth_data_files *own = self->whole[0];
    const berth_data_files *other = self->whole[1];
    if (other != NULL) {
        offer(&self->val_x, other, other->test_x);
        offer(&self->val_y, other, other->test_y);
        offer(&self->val_x, other, other->x);
        offer(&self->val_y, other, other->y);
    }
    if (own != NULL) {
        offer(&self->x, own, own->x);
        offer(&self->y, own, own->y);
        offer(&self->val_x, own, own->test_x);
        offer(&self->val_y, own, own->test_y);
    }
}

/* More are decoded for each batch. The rest of the memory is the model's. */
static uint64_t most_image_bytes(const session *shared) {
    uint64_t room = berth_context_free_memory(shared->context);
    return (shared->memory_limit > 0 && shared->memory_limit < room ? shared->memory_limit : room) /
               4 +
           1;
}

outcome load_data_files(data_source *self, const session *shared, model_use use) {
    const berth_data_names *known =
        self->table.new_names ? NULL : berth_model_data_names(shared->model);
    self->names = known != NULL ? *known : berth_data_names_defaults();
    self->display = open_progress(shared->quiet);
    berth_data_options options;
    STEP(read_flags(self, &options));
    STEP(split_twins("--x", &self->x, "--val-x", &self->val_x));
    STEP(split_twins("--y", &self->y, "--val-y", &self->val_y));
    self->is_series = use == USE_PREDICT && self->x.names.count == 0 &&
                      berth_model_input_count(shared->model) == 1;
    options.image_shape = image_shape(shared, NULL, 0);
    options.for_new_model = shared->sized != NOT_SIZED;
    options.regresses = asks_for_regression(shared);
    options.prefers_test = use == USE_EVALUATE;
    options.most_image_bytes = self->needs_arrays ? 0 : most_image_bytes(shared);
    const char *paths[] = {self->path, self->validation_path};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        STEP(paths[i] != NULL ? load(self, shared, paths[i], &options, &self->whole[i])
                              : EXIT_DONE);
        follow_images(self->whole[0], &options);
    }
    options.part = BERTH_DATA_SAMPLES;
    STEP(load_list(self, shared, &self->x, NULL, options));
    STEP(load_list(self, shared, &self->val_x, &self->x, options));
    options.part = BERTH_DATA_TARGETS;
    STEP(load_list(self, shared, &self->y, NULL, options));
    STEP(load_list(self, shared, &self->val_y, &self->y, options));
    offer_parts(self);
    return EXIT_DONE;
}
