/* Loads the file that the command line names, and words its failures in terms of flags. */
#include <stdlib.h>
#include <string.h>

#include "berth/io.h"
#include "cli/session.h"

#if BERTH_WITH_IO
/* The library's remedies, each with the flag that does the same. No flag is the longer. */
static const struct {
    const char *option;
    const char *flag;
} remedies[] = {
    {"the load option input_shapes", "--input-shape"},
    {"the load option optimizer = false", "--optimizer NAME"},
    {"the load option losses = false", "--loss NAME"},
    {"the load option metrics = false", "--metrics LIST or none"},
};

static outcome check_load(berth_context *context, berth_status status) {
    char *message = status == BERTH_OK ? NULL : strdup(berth_error_message(context));
    for (size_t i = 0; message != NULL && i < COUNT_OF(remedies); i++) {
        char *start = strstr(message, remedies[i].option);
        if (start != NULL) {
            const char *rest = start + strlen(remedies[i].option);
            size_t length = strlen(remedies[i].flag);
            memcpy(start, remedies[i].flag, length);
            memmove(start + length, rest, strlen(rest) + 1);
        }
    }
    if (message != NULL) {
        berth_context_fail(context, status, message);
        free(message);
    }
    return check(context, status);
}

outcome load_model(session *self, model_use use) {
    const char *path = self->arguments.items[0];
    berth_load_options options = berth_load_defaults();
    options.optimizer = use >= USE_TRAIN && self->optimizer == NULL;
    options.losses = use >= USE_EVALUATE && self->loss == NULL;
    options.metrics = use >= USE_EVALUATE && self->metrics == NULL;
    options.input_shapes = self->input_shape_count > 0 ? self->input_shapes : NULL;
    options.input_count = self->input_shape_count;
    if (self->input_shape_names.count > 0) {
        options.input_names = (const char *const *)self->input_shape_names.items;
    }
    berth_status status = berth_model_load(self->context, path, &options, &self->model);
    if (status == BERTH_ERROR_UNSUPPORTED && use == USE_DESCRIBE) {
        options.optimizer = options.losses = options.metrics = false;
        status = berth_model_load(self->context, path, &options, &self->model);
        if (status == BERTH_OK) {
            warn(self, "Berth does not support how %s is trained; berth train lists why", path);
        }
    }
    return check_load(self->context, status);
}
#else
outcome load_model(session *self, model_use use) {
    (void)use;
    return BAD_INPUT("this build cannot read %s; configure Berth with -DBERTH_IO=ON",
                     self->arguments.items[0]);
}
#endif
