/* Loads the file that the command line names, and words its failures in terms of flags. */
#include <stdio.h>
#include <string.h>

#include "berth/io.h"
#include "built_parts.h"
#include "cli/model/session.h"

#define SHAPES_OPTION "the load option input_shapes"

/* The library's remedies, each with the flag that does the same. */
static const struct {
    const char *option;
    const char *flag;
} remedies[] = {
    {SHAPES_OPTION, "--input-shape"},
    {"the load option weights", "--weights"},
    {"set the load option untrained", "pass --untrained"},
    {"the load option optimizer = false", "--optimizer NAME"},
    {"the load option losses = false", "--loss NAME"},
    {"the data option targets", "--target COLUMNS"},
    {"the data option ignored", "--ignore COLUMNS"},
    {"the data option skipped_lines", "--skip-lines N"},
    {"the data option header", "--header or --no-header"},
    {"the data option decimal_mark", "--decimal point or --decimal comma"},
    {"the data option encoding", "--encoding NAME"},
    {"set the data option labels", "give --labels"},
    {"the data option categories", "--categories COLUMNS"},
    {"the data option missing", "--missing WORD"},
    {"the data option date_order", "--date-order day-first or --date-order month-first"},
    {"the data option image_shape", "--input-shape"},
};

outcome check_in_flags(berth_context *context, berth_status status) {
    for (size_t i = 0; status != BERTH_OK && i < COUNT_OF(remedies); i++) {
        const char *message = NULL;
        const char *start = NULL;
        while ((start = strstr(message = berth_error_message(context), remedies[i].option)) !=
               NULL) {
            char worded[8192];
            snprintf(worded, sizeof worded, "%.*s%s%s", (int)(start - message), message,
                     remedies[i].flag, start + strlen(remedies[i].option));
            berth_context_fail(context, status, worded);
        }
    }
    return check(context, status);
}

#if BERTH_WITH_IO
/* Loading has warned of what Berth lacks. */
static berth_status forget_training(berth_model *model) {
    return berth_model_compile(model, NULL, NULL, NULL);
}

outcome load_model(session *self, model_use use, bool may_wait) {
    const char *path = self->resumed != NULL ? self->resumed : self->arguments.items[0];
    berth_load_options options = berth_load_defaults();
    options.optimizer = use >= USE_TRAIN && (self->optimizer == NULL || self->resumed != NULL);
    /* Even predictions need the loss, which tells whether they are logits. */
    options.losses = self->resumed != NULL || (self->loss == NULL && self->built_in == NULL);
    options.metrics = self->resumed != NULL ||
                      (use >= USE_EVALUATE && self->metrics == NULL && self->built_in == NULL);
    options.input_shapes = self->input_shapes; /* Even if there are none: a command needs sizes. */
    options.weights = self->resumed == NULL ? self->weights : NULL;
    options.untrained = self->untrained;
    options.input_count = self->input_shape_count;
    if (self->input_shape_names.count > 0) {
        options.input_names = (const char *const *)self->input_shape_names.items;
    }
    berth_status status = berth_model_load(self->context, path, &options, &self->model);
    if (status != BERTH_OK && may_wait &&
        strstr(berth_error_message(self->context), SHAPES_OPTION) != NULL) {
        return EXIT_DONE;
    }
    if (status != BERTH_OK && use == USE_PREDICT) {
        options.optimizer = options.losses = options.metrics = false;
        status = berth_model_load(self->context, path, &options, &self->model);
    }
    if (status == BERTH_OK && use >= USE_TRAIN) {
        status = berth_model_status(self->model);
    }
    if (status != BERTH_OK && self->model != NULL && use == USE_DESCRIBE) {
        status = forget_training(self->model);
    }
    return check_in_flags(self->context, status);
}

outcome load_weights(session *self) {
    return check(self->context, berth_model_load_weights(self->model, self->weights));
}
#else
static outcome refuse_file(const char *path) {
    return BAD_INPUT("this build cannot read %s; configure Berth with -DBERTH_IO=ON", path);
}

outcome load_weights(session *self) {
    return refuse_file(self->weights);
}

outcome load_model(session *self, model_use use, bool may_wait) {
    (void)use;
    (void)may_wait;
    return refuse_file(self->arguments.items[0]);
}
#endif
