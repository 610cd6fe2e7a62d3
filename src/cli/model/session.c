/* Builds or loads, and places, the model that the command line names. */
#include "cli/model/session.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/paths.h"
#include "cli/model/names.h"

/* Keras's. */
enum { DEFAULT_BATCH_SIZE = 32 };

void warn(const session *self, const char *format, ...) {
    if (self->quiet) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    print_notice("warning", format, arguments);
    va_end(arguments);
}

outcome open_session(session *self) {
    if (self->arguments.count == 0) {
        return BAD_INPUT("name a model, such as mlp-small or a .keras file; --help says more");
    }
    if (self->arguments.count > 1) {
        return BAD_INPUT("name one model only; \"%s\" is one argument too many",
                         self->arguments.items[1]);
    }
    const char *name = self->arguments.items[0];
    self->sized = find_sized(name);
    if (self->sized == NOT_SIZED &&
        (find_workload(name) != NULL ||
         (strpbrk(name, "./") == NULL && kind_of_path(name) == PATH_MISSING))) {
        STEP(require_workload(name, &self->built_in));
    }
    if (!names_file(self) && self->input_shape_texts.count > 1) {
        return BAD_INPUT("%s has one input, so give --input-shape once", name);
    }
    STEP(split_names("--input-shape", &self->input_shape_texts, &self->input_shape_names));
    for (size_t i = 0; i < self->input_shape_texts.count; i++) {
        STEP(parse_sample_shape(self->input_shape_texts.items[i], &self->input_shapes[i]));
    }
    self->input_shape_count = self->input_shape_texts.count;
    if (self->tuning_seconds < 0) {
        return BAD_INPUT("--tune-limit needs 0 seconds or more, not %g", self->tuning_seconds);
    }
    double tuning_seconds = isnan(self->tuning_seconds) ? berth_context_defaults().tuning_seconds
                                                        : self->tuning_seconds;
    return open_context((context_request){self->threads, tuning_seconds, self->deterministic,
                                          self->quiet, self->memory_limit},
                        &self->context);
}

static outcome place_model(session *self) {
    STEP(check(self->context, berth_model_set_device(self->model, self->device)));
    STEP(check(self->context, berth_model_set_fallback(self->model, self->allow_fallback)));
    for (size_t i = 0; i < self->places.count; i++) {
        char *layer = self->places.items[i];
        char *equals = strrchr(layer, '=');
        if (equals == NULL) {
            return BAD_INPUT("--place needs LAYER=DEVICE, such as dense=vulkan, not \"%s\"", layer);
        }
        *equals = '\0';
        STEP(check(self->context, berth_model_pin(self->model, layer, equals + 1)));
    }
    return EXIT_DONE;
}

static int64_t usual_batch_size(const session *self) {
    const berth_bookmark *mark = self->resumed != NULL ? berth_model_bookmark(self->model) : NULL;
    if (mark != NULL) {
        return mark->batch_size;
    }
    if (berth_model_state_batch_size(self->model) > 0) {
        return berth_model_state_batch_size(self->model);
    }
    if (self->sized != NOT_SIZED) {
        return sized_batch_size(self->sized, &self->outline);
    }
    return self->built_in != NULL ? self->built_in->batch_size : DEFAULT_BATCH_SIZE;
}

/* A file takes from --input-shape only the sizes that it leaves open. */
static outcome check_input_shapes(const session *self) {
    const word_list *names = &self->input_shape_names;
    size_t inputs = berth_model_input_count(self->model);
    for (size_t i = 0; i < self->input_shape_texts.count; i++) {
        size_t input = names->count == 0 ? i : 0;
        while (names->count > 0 && input < inputs &&
               strcmp(berth_model_input_name(self->model, input), names->items[i]) != 0) {
            input++;
        }
        if (input >= inputs) {
            return names->count > 0
                       ? BAD_INPUT("--input-shape names \"%s\", which is no input of the model",
                                   names->items[i])
                       : BAD_INPUT(
                             "--input-shape is given %zu times, but the model has %zu input%s",
                             self->input_shape_texts.count, inputs, inputs == 1 ? "" : "s");
        }
        if (berth_shape_count(berth_model_input_shape(self->model, input)) !=
            berth_shape_count(self->input_shapes[i])) {
            return BAD_INPUT("the file fixes sizes of the input \"%s\" that --input-shape would "
                             "change; it sets only those that are None",
                             berth_model_input_name(self->model, input));
        }
    }
    return EXIT_DONE;
}

static outcome build_model(session *self) {
    const workload *chosen = self->built_in;
    if (chosen == NULL && self->outline.rows == 0) {
        return BAD_INPUT("%s takes its sizes from data, and needs both samples and targets; berth "
                         "train saves one that the other commands can use",
                         self->arguments.items[0]);
    }
    self->model = chosen == NULL ? build_sized(self->context, self->sized, &self->outline)
                                 : chosen->build(self->context, self->input_shape_count > 0
                                                                    ? self->input_shapes[0]
                                                                    : chosen->input_shape);
    STEP(check(self->context,
               self->model == NULL ? BERTH_ERROR_MEMORY : berth_model_status(self->model)));
    if (!self->untrained) {
        berth_model_await_weights(self->model);
    }
    return self->weights != NULL ? load_weights(self) : EXIT_DONE;
}

static outcome make_model(session *self, model_use use, bool may_wait) {
    STEP(names_file(self) || self->resumed != NULL ? load_model(self, use, may_wait)
                                                   : build_model(self));
    if (self->model == NULL) {
        return EXIT_DONE;
    }
    STEP(check_input_shapes(self));
    self->batch_size = self->batch_size > 0 ? self->batch_size : usual_batch_size(self);
    STEP(use == USE_PREDICT ? EXIT_DONE : apply_training_flags(self, use));
    return place_model(self);
}

outcome open_model(session *self, model_use use) {
    return make_model(self, use, false);
}

outcome open_model_if_sized(session *self, model_use use) {
    if (self->sized != NOT_SIZED && self->resumed == NULL) {
        return EXIT_DONE;
    }
    return make_model(self, use, self->input_shape_count == 0);
}

bool resumes_own_rate(const session *self) {
    static const char prefix[] = "plateau/";
    const berth_kept_state *state = NULL;
    for (size_t i = 0;
         self->resumed != NULL && (state = berth_model_kept_state(self->model, i)) != NULL; i++) {
        if (strncmp(state->name, prefix, strlen(prefix)) == 0) {
            return true;
        }
    }
    return false;
}

outcome make_fresh_model(const session *self, berth_model **model) {
    session fresh = *self;
    fresh.resumed = NULL;
    fresh.model = NULL;
    fresh.quiet = true;
    if (resumes_own_rate(self)) {
        STEP(check(self->context, berth_optimizer_learning_rate(berth_model_optimizer(self->model),
                                                                &fresh.learning_rate)));
    }
    fresh.input_shape_names.count = 0;
    size_t inputs = berth_model_input_count(self->model);
    fresh.input_shape_count = inputs < MAX_WORDS ? inputs : MAX_WORDS;
    for (size_t i = 0; i < fresh.input_shape_count; i++) {
        fresh.input_shapes[i] = berth_model_input_shape(self->model, i);
    }
    outcome result =
        !names_file(&fresh) ? build_model(&fresh) : load_model(&fresh, USE_TRAIN, false);
    *model = fresh.model;
    return result != EXIT_DONE ? result : apply_training_flags(&fresh, USE_TRAIN);
}

void close_session(session *self) {
    berth_model_destroy(self->model);
    berth_context_destroy(self->context);
    free(self->outline.inputs.means);
    free(self->outline.targets.means);
}
