/* berth predict: writes a model's outputs to files. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "cli/commands/commands.h"
#include "cli/common/json.h"
#include "cli/data/data.h"
#include "cli/data/paths.h"
#include "cli/model/names.h"
#include "cli/results/prediction_table.h"

typedef struct {
    session session;
    data_source data;
    word_list paths;
    berth_array arrays[MAX_WORDS];
    berth_predictions room[MAX_WORDS];
} prediction;

static const char *output_name(const prediction *self, size_t output) {
    return berth_model_output_name(self->session.model, output);
}

static bool is_standard_output(const char *path) {
    return strcmp(path, "-") == 0;
}

static bool prints_table(const prediction *self) {
    bool found = false;
    for (size_t o = 0; o < self->paths.count; o++) {
        found |= is_standard_output(self->paths.items[o]);
    }
    return found;
}

static outcome arrange_paths(prediction *self) {
    static char standard_output[] = "-";
    if (self->paths.count == 0 && berth_model_output_count(self->session.model) == 1) {
        self->paths.items[self->paths.count++] = standard_output;
    }
    word_list given = self->paths;
    word_list names = {0};
    size_t order[MAX_WORDS];
    STEP(split_names("--out", &given, &names));
    STEP(order_by_name(&self->session, "--out", EACH_OUTPUT, &names, given.count, order));
    for (size_t o = 0; o < given.count; o++) {
        self->paths.items[o] = given.items[order[o]];
    }
    return EXIT_DONE;
}

static outcome check_paths(const prediction *self) {
    size_t outputs = berth_model_output_count(self->session.model);
    if (self->paths.count != outputs) {
        return BAD_INPUT("the model has %zu output%s, so give --out FILE %zu time%s, not %zu",
                         outputs, outputs == 1 ? "" : "s", outputs, outputs == 1 ? "" : "s",
                         self->paths.count);
    }
    for (size_t o = 0; o < outputs; o++) {
        const char *path = self->paths.items[o];
        if (!has_extension(path, ".npy") && !has_extension(path, ".csv") &&
            !is_standard_output(path)) {
            return BAD_INPUT("--out needs - or a name that ends in .npy or .csv, not \"%s\"", path);
        }
        if (has_extension(path, ".npy") && outputs == 1 && self->data.table.kept.count > 0) {
            return BAD_INPUT("--keep needs a table to put its columns in, and %s is none", path);
        }
        STEP(spare_data(&self->data, "--out", path));
        for (size_t other = 0; other < o; other++) {
            if (is_same_file(path, self->paths.items[other])) {
                return BAD_INPUT("--out names %s twice", path);
            }
        }
        STEP(check(self->session.context,
                   is_standard_output(path)
                       ? BERTH_OK
                       : berth_context_check_writable(self->session.context, path)));
    }
    return self->session.json && prints_table(self)
               ? BAD_INPUT("--json takes the standard output, so give --out FILE")
               : EXIT_DONE;
}

static outcome make_room(prediction *self, size_t output, int64_t rows) {
    berth_shape sample = berth_model_output_shape(self->session.model, output);
    berth_shape shape = {sample.rank + 1, {rows}};
    memcpy(shape.dims + 1, sample.dims, (size_t)sample.rank * sizeof *shape.dims);
    int64_t count = berth_shape_count(shape);
    berth_context *context = self->session.context;
    STEP(check(context,
               berth_context_check_memory(context, "the predictions",
                                          count < 0 ? 0 : (uint64_t)count * sizeof(float))));
    float *values = count < 0 ? NULL : calloc((size_t)count, sizeof(float));
    if (values == NULL) {
        return FAILED("out of memory for %" PRId64 " predictions of %s", rows,
                      output_name(self, output));
    }
    self->arrays[output] = (berth_array){values, BERTH_FLOAT32, shape};
    self->room[output] = (berth_predictions){values, (size_t)count * sizeof(float)};
    return EXIT_DONE;
}

static outcome write_output(const prediction *self, size_t output) {
    berth_context *context = self->session.context;
    const char *path = self->paths.items[output];
    const berth_predictions *room = &self->room[output];
    size_t lost = 0;
    for (size_t i = 0; i < room->bytes / sizeof(float); i++) {
        lost += isfinite(room->values[i]) ? 0 : 1;
    }
    if (lost > 0) {
        warn(&self->session, "%zu of the values in %s are NaN or infinite", lost, path);
    }
    const berth_array *array = &self->arrays[output];
    return !has_extension(path, ".npy")
               ? save_prediction_table(&self->session, &self->data, output, array, path)
               : check(context, berth_array_save(context, path, array));
}

static outcome report(const prediction *self) {
    if (!self->session.json) {
        for (size_t o = 0; o < self->paths.count && !prints_table(self); o++) {
            printf("Wrote %" PRId64 " predictions of %s to %s\n", self->arrays[o].shape.dims[0],
                   output_name(self, o), self->paths.items[o]);
        }
        return EXIT_DONE;
    }
    json_t *outputs = json_array();
    for (size_t o = 0; o < self->paths.count; o++) {
        outputs =
            append_value(outputs, json_pack("{so so so}", "name", text_value(output_name(self, o)),
                                            "file", text_value(self->paths.items[o]), "shape",
                                            shape_value(self->arrays[o].shape)));
    }
    return print_document(json_pack("{so}", "outputs", outputs));
}

static int64_t rows_of(const berth_array *array) {
    return array->shape.rank > 0 ? array->shape.dims[0] : 1;
}

/* Predicts samples into the rows from `first` on. */
static berth_status predict_rows(const prediction *self, const berth_array *inputs, size_t count,
                                 int64_t first) {
    berth_predictions room[MAX_WORDS];
    for (size_t o = 0; o < self->paths.count; o++) {
        int64_t width = sample_width(&self->arrays[o]);
        room[o] = (berth_predictions){self->room[o].values + first * width,
                                      (size_t)(rows_of(inputs) * width) * sizeof(float)};
    }
    const berth_samples samples = {sizeof samples, count, .inputs = inputs};
    return berth_model_predict_on_samples(self->session.model, &samples, self->session.batch_size,
                                          room, self->paths.count);
}

/* Images that were left in their files are decoded a batch at a time. */
static berth_status predict_images(const prediction *self, const berth_data_files *file,
                                   int64_t first) {
    berth_context *context = self->session.context;
    int64_t size = min_of(self->session.batch_size, rows_of(file->x));
    int32_t *numbers = calloc((size_t)size, sizeof *numbers);
    uint8_t *pixels = calloc((size_t)size, (size_t)sample_width(file->x));
    berth_array batch = {pixels, BERTH_UINT8, file->x->shape};
    berth_status status = numbers != NULL && pixels != NULL ? BERTH_OK : BERTH_ERROR_MEMORY;
    if (status != BERTH_OK) {
        berth_context_fail(context, status, NULL);
    }
    for (int64_t done = 0; status == BERTH_OK && done < rows_of(file->x); done += size) {
        batch.shape.dims[0] = min_of(size, rows_of(file->x) - done);
        for (int64_t i = 0; i < size; i++) {
            numbers[i] = (int32_t)(done + i);
        }
        status = berth_data_files_read(context, file, false, numbers, rows_of(&batch), pixels);
        status = status != BERTH_OK ? status : predict_rows(self, &batch, 1, first + done);
    }
    free(numbers);
    free(pixels);
    return status;
}

static outcome predict_all(prediction *self) {
    const array_list *x = &self->data.x;
    size_t files = self->data.is_series ? x->count : 1;
    int64_t rows = 0;
    for (size_t f = 0; f < files; f++) {
        rows += rows_of(&x->arrays[f]);
    }
    for (size_t o = 0; o < self->paths.count; o++) {
        STEP(make_room(self, o, rows));
    }
    rows = 0;
    for (size_t f = 0; f < files; rows += rows_of(&x->arrays[f++])) {
        STEP(check_in_flags(self->session.context,
                            x->arrays[f].data == NULL
                                ? predict_images(self, x->loaded[f], rows)
                                : predict_rows(self, &x->arrays[f], x->count / files, rows)));
    }
    return EXIT_DONE;
}

/* A shell turns --x *.jpg into one value and many arguments. */
static outcome take_further_files(prediction *self) {
    word_list *arguments = &self->session.arguments;
    word_list *paths = &self->data.x.paths;
    if (paths->count + arguments->count > MAX_WORDS + 1) {
        return BAD_INPUT("at most %d files can be named; give their folder instead", MAX_WORDS);
    }
    for (size_t i = 1; i < arguments->count; i++) {
        paths->items[paths->count++] = arguments->items[i];
    }
    arguments->count = arguments->count > 0 ? 1 : 0;
    return EXIT_DONE;
}

static outcome predict(prediction *self) {
    STEP(take_further_files(self));
    STEP(open_with_data(&self->data, &self->session, USE_PREDICT));
    STEP(arrange_paths(self));
    STEP(check_paths(self));
    STEP(predict_all(self));
    for (size_t o = 0; o < self->paths.count; o++) {
        /* The path was good before, so a failure now is not the user's. */
        STEP(write_output(self, o) == EXIT_DONE ? EXIT_DONE : EXIT_FAILED);
    }
    return report(self);
}

outcome run_predict(int argc, char **argv) {
    prediction self = {.session = SESSION_DEFAULTS, .data = DATA_DEFAULTS};
    const flag flags[] = {
        INPUT_FLAGS(&self.data),
        {"--out", "FILE", "a .npy or .csv file, or - (default); for each output, or NAME=FILE",
         .words = &self.paths},
        {"--keep", "COLUMNS", "a CSV's columns to copy beside the predictions, such as id",
         .words = &self.data.table.kept},
        UNTRAINED_FLAG(&self.session),
        TUNE_LIMIT_FLAG(&self.session),
        SESSION_FLAGS(&self.session),
    };
    const command_line line = {"berth predict MODEL --x FILE... [--out FILE] [OPTIONS]",
                               "Writes a model's outputs for some samples. A model with one input "
                               "takes several files in turn.\n" MODEL_HELP,
                               flags, COUNT_OF(flags)};
    STEP(parse_flags(&line, argc, argv, &self.session.arguments));
    outcome result = predict(&self);
    for (size_t o = 0; o < self.paths.count; o++) {
        free(self.room[o].values);
    }
    close_data(&self.data);
    close_session(&self.session);
    return result;
}
