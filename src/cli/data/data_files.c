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

/* A model keeps names for one input and one output. Of several files, those for validation go by
 * those for training, which are `twins` or NULL. --ignore is for samples, and --target for targets
 * and for samples that share their file. */
static outcome load_list(data_source *self, const session *shared, array_list *list,
                         const array_list *twins, berth_data_options options) {
    bool of_targets = options.part == BERTH_DATA_TARGETS;
    options.ignored_count = of_targets ? 0 : options.ignored_count;
    for (size_t i = 0; i < list->paths.count; i++) {
        const char *path = list->paths.items[i];
        bool holds_targets =
            of_targets || lists_file(&self->y.paths, path) || lists_file(&self->val_y.paths, path);
        options.target_count = holds_targets ? self->table.targets.count : 0;
        if (list->paths.count > 1) {
            options.names = twins == NULL ? NULL : names_of_twin(twins, list, i);
        }
        options.image_shape = image_shape(shared, list, i);
        STEP(load(self, shared, path, &options, &list->loaded[i]));
        list->arrays[list->count++] = *array_of(list->loaded[i]);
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
static void offer(array_list *list, const berth_array *array) {
    if (list->count == 0 && array != NULL) {
        list->arrays[list->count++] = *array;
    }
}

outcome load_data_files(data_source *self, const session *shared) {
    const berth_data_names *known =
        self->table.new_names ? NULL : berth_model_data_names(shared->model);
    self->names = known != NULL ? *known : berth_data_names_defaults();
    self->display = open_progress(shared->quiet);
    berth_data_options options;
    STEP(read_flags(self, &options));
    STEP(split_twins("--x", &self->x, "--val-x", &self->val_x));
    STEP(split_twins("--y", &self->y, "--val-y", &self->val_y));
    options.image_shape = image_shape(shared, NULL, 0);
    const char *paths[] = {self->path, self->validation_path};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        STEP(paths[i] != NULL ? load(self, shared, paths[i], &options, &self->whole[i])
                              : EXIT_DONE);
    }
    options.part = BERTH_DATA_SAMPLES;
    STEP(load_list(self, shared, &self->x, NULL, options));
    STEP(load_list(self, shared, &self->val_x, &self->x, options));
    options.part = BERTH_DATA_TARGETS;
    STEP(load_list(self, shared, &self->y, NULL, options));
    STEP(load_list(self, shared, &self->val_y, &self->y, options));
    if (self->whole[1] != NULL) {
        offer(&self->val_x, self->whole[1]->test_x);
        offer(&self->val_y, self->whole[1]->test_y);
        offer(&self->val_x, self->whole[1]->x);
        offer(&self->val_y, self->whole[1]->y);
    }
    if (self->whole[0] != NULL) {
        offer(&self->x, self->whole[0]->x);
        offer(&self->y, self->whole[0]->y);
        offer(&self->val_x, self->whole[0]->test_x);
        offer(&self->val_y, self->whole[0]->test_y);
    }
    return EXIT_DONE;
}
