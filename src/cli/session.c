/* Builds or loads, and places, the model that the command line names. */
#include "cli/session.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "berth/io.h"

/* Keras's. */
enum { DEFAULT_BATCH_SIZE = 32 };

void warn(const session *self, const char *format, ...) {
    if (self->quiet) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    fputs("warning: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

static outcome parse_shape(char *text, berth_shape *shape) {
    *shape = (berth_shape){0};
    for (char *size = text; size != NULL; shape->rank++) {
        char *next = strpbrk(size, "x,");
        if (next != NULL) {
            *next++ = '\0';
        }
        if (shape->rank == BERTH_MAX_RANK - 1) {
            return BAD_INPUT("--input-shape may have %d sizes at most", BERTH_MAX_RANK - 1);
        }
        STEP(parse_count("each size of --input-shape", size, INT32_MAX, &shape->dims[shape->rank]));
        size = next;
    }
    return EXIT_DONE;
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
    if (find_workload(name) != NULL || (strpbrk(name, "./") == NULL && access(name, F_OK) != 0)) {
        STEP(require_workload(name, &self->built_in));
    }
    if (self->built_in != NULL && self->input_shape_texts.count > 0) {
        return BAD_INPUT("--input-shape is for files that leave sizes open, and %s has none", name);
    }
    for (size_t i = 0; i < self->input_shape_texts.count; i++) {
        STEP(parse_shape(self->input_shape_texts.items[i], &self->input_shapes[i]));
    }
    self->input_shape_count = self->input_shape_texts.count;
    return open_context(self->threads, self->deterministic, self->quiet, &self->context);
}

#if BERTH_WITH_IO
static outcome load_model(session *self, model_use use) {
    const char *path = self->arguments.items[0];
    berth_load_options options = berth_load_defaults();
    options.optimizer = use >= USE_TRAIN && self->optimizer == NULL;
    options.losses = use >= USE_EVALUATE && self->loss == NULL;
    options.metrics = use >= USE_EVALUATE && self->metrics == NULL;
    options.input_shapes = self->input_shape_count > 0 ? self->input_shapes : NULL;
    options.input_count = self->input_shape_count;
    berth_status status = berth_model_load(self->context, path, &options, &self->model);
    if (status == BERTH_ERROR_UNSUPPORTED && use == USE_DESCRIBE) {
        options.optimizer = options.losses = options.metrics = false;
        status = berth_model_load(self->context, path, &options, &self->model);
        if (status == BERTH_OK) {
            warn(self, "Berth does not support how %s is trained; berth train lists why", path);
        }
    }
    return check(self->context, status);
}
#else
static outcome load_model(session *self, model_use use) {
    (void)use;
    return BAD_INPUT("this build cannot read %s; configure Berth with -DBERTH_IO=ON",
                     self->arguments.items[0]);
}
#endif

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

outcome open_model(session *self, model_use use) {
    const workload *chosen = self->built_in;
    if (self->batch_size == 0) {
        self->batch_size = chosen != NULL ? chosen->batch_size : DEFAULT_BATCH_SIZE;
    }
    if (chosen == NULL) {
        STEP(load_model(self, use));
    } else {
        self->model = chosen->build(self->context, chosen->input_shape);
        STEP(check(self->context,
                   self->model == NULL ? BERTH_ERROR_MEMORY : berth_model_status(self->model)));
        if (use < USE_TRAIN) {
            warn(self, "%s is untrained; name a file that berth train --out wrote", chosen->name);
        }
    }
    STEP(use == USE_PREDICT ? EXIT_DONE : apply_training_flags(self, use));
    return place_model(self);
}

void close_session(session *self) {
    berth_model_destroy(self->model);
    berth_context_destroy(self->context);
}
