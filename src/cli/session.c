/* Builds, compiles and places the model that the command line names. */
#include "cli/session.h"

#include <string.h>

static outcome compile_model(session *self, const workload *chosen) {
    word_list metrics = {0};
    if (self->metrics != NULL && strcmp(self->metrics, "none") != 0) {
        STEP(split_commas("--metrics", self->metrics, &metrics));
    }
    berth_config *optimizer =
        self->optimizer != NULL ? berth_config_create(self->optimizer) : chosen->optimizer();
    if (!isnan(self->learning_rate)) {
        berth_set_number(optimizer, "learning_rate", self->learning_rate);
    }
    berth_config *loss = self->loss != NULL ? berth_config_create(self->loss) : chosen->loss();
    berth_status status = berth_model_compile(self->model, optimizer, loss,
                                              self->metrics == NULL ? chosen->metric() : NULL);
    for (size_t i = 0; status == BERTH_OK && i < metrics.count; i++) {
        status = berth_model_add_metric(self->model, BERTH_EVERY_OUTPUT,
                                        berth_config_create(metrics.items[i]));
    }
    return check(self->context, status);
}

static outcome place_model(session *self) {
    STEP(check(self->context, berth_model_set_device(self->model, self->device)));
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

outcome open_session(session *self) {
    if (self->arguments.count == 0) {
        return BAD_INPUT("name a model, such as mlp-small; --help says more");
    }
    if (self->arguments.count > 1) {
        return BAD_INPUT("name one model only; \"%s\" is one argument too many",
                         self->arguments.items[1]);
    }
    const workload *chosen = NULL;
    STEP(require_workload(self->arguments.items[0], &chosen));
    self->batch_size = self->batch_size > 0 ? self->batch_size : chosen->batch_size;
    STEP(open_context(self->threads, self->quiet, &self->context));
    self->model = create_workload(self->context, chosen);
    STEP(compile_model(self, chosen));
    return place_model(self);
}

void close_session(session *self) {
    berth_model_destroy(self->model);
    berth_context_destroy(self->context);
}
