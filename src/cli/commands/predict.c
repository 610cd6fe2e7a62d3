/* berth predict: writes a model's outputs to files. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands/commands.h"
#include "cli/common/json.h"
#include "cli/data/data.h"
#include "cli/data/paths.h"
#include "cli/data/prediction_table.h"
#include "cli/model/names.h"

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

static outcome arrange_paths(prediction *self) {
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
        if (!has_extension(path, ".npy") && !has_extension(path, ".csv")) {
            return BAD_INPUT("--out needs a name that ends in .npy or .csv, not \"%s\"", path);
        }
        STEP(spare_data(&self->data, "--out", path));
        for (size_t other = 0; other < o; other++) {
            if (is_same_file(path, self->paths.items[other])) {
                return BAD_INPUT("--out names %s twice", path);
            }
        }
        STEP(check(self->session.context,
                   berth_context_check_writable(self->session.context, path)));
    }
    return EXIT_DONE;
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
    return has_extension(path, ".csv")
               ? save_prediction_table(&self->session, &self->data, output, array, path)
               : check(context, berth_array_save(context, path, array));
}

static outcome report(const prediction *self) {
    if (!self->session.json) {
        for (size_t o = 0; o < self->paths.count; o++) {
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

static outcome predict(prediction *self) {
    session *shared = &self->session;
    const array_list *x = &self->data.x;
    STEP(open_with_data(&self->data, shared, USE_PREDICT));
    STEP(arrange_paths(self));
    STEP(check_paths(self));
    for (size_t o = 0; o < self->paths.count; o++) {
        STEP(make_room(self, o, x->arrays[0].shape.rank > 0 ? x->arrays[0].shape.dims[0] : 1));
    }
    const berth_samples samples = {sizeof samples, x->count, .inputs = x->arrays};
    STEP(check_in_flags(shared->context,
                        berth_model_predict_on_samples(shared->model, &samples, shared->batch_size,
                                                       self->room, self->paths.count)));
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
        {"--out", "FILE", "a .npy or .csv file; for each output, in order or as NAME=FILE",
         .words = &self.paths},
        UNTRAINED_FLAG(&self.session),
        TUNE_LIMIT_FLAG(&self.session),
        SESSION_FLAGS(&self.session),
    };
    const command_line line = {"berth predict MODEL --x FILE --out FILE [OPTIONS]",
                               "Writes a model's outputs for some samples.\n" MODEL_HELP, flags,
                               COUNT_OF(flags)};
    STEP(parse_flags(&line, argc, argv, &self.session.arguments));
    outcome result = predict(&self);
    for (size_t o = 0; o < self.paths.count; o++) {
        free(self.room[o].values);
    }
    close_data(&self.data);
    close_session(&self.session);
    return result;
}
