/* Adapts the Normalization layers that a new model of the user's was saved without adapting. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/data/data.h"

enum { MEAN, VARIANCE, PATH_ROOM = 1024 };

typedef struct {
    const session *shared;
    berth_dataset *data;
    float *values[2];
    size_t count;
} adaptation;

static berth_status read_statistics(const adaptation *self, berth_layer *layer) {
    berth_status status = BERTH_OK;
    for (size_t i = MEAN; status == BERTH_OK && i <= VARIANCE; i++) {
        berth_variable *weight = NULL;
        status = berth_layer_weight(layer, i, &weight);
        status = status != BERTH_OK
                     ? status
                     : berth_variable_read(weight, self->values[i], self->count * sizeof(float));
    }
    return status;
}

/* What never varied would be divided by 1e-7, and any other value of it would swamp the model. */
static outcome adapt_if_new(const adaptation *self, berth_layer *layer, const char *path) {
    const session *shared = self->shared;
    STEP(check(shared->context, read_statistics(self, layer)));
    for (size_t i = 0; i < self->count; i++) {
        if (self->values[MEAN][i] != 0 || self->values[VARIANCE][i] != 1) {
            return EXIT_DONE;
        }
    }
    STEP(check(shared->context,
               berth_model_adapt(shared->model, path, self->data, shared->batch_size)));
    STEP(check(shared->context, read_statistics(self, layer)));
    for (size_t i = 0; i < self->count; i++) {
        self->values[VARIANCE][i] =
            self->values[VARIANCE][i] > 0 ? self->values[VARIANCE][i] : BOUNDLESS_VARIANCE;
    }
    warn(shared,
         "the Normalization layer \"%s\" had not been adapted, so it now has the training data's "
         "mean and variance",
         path);
    return check(shared->context, berth_layer_set_weight(layer, VARIANCE, self->values[VARIANCE],
                                                         self->count * sizeof(float)));
}

static outcome adapt_layer(adaptation self, berth_layer *layer, const char *path) {
    self.count = (size_t)berth_shape_count(berth_layer_weight_info(layer, MEAN).shape);
    float *room = calloc(2 * self.count, sizeof *room);
    self.values[MEAN] = room;
    self.values[VARIANCE] = room + self.count;
    outcome result = room == NULL ? FAILED("out of memory") : adapt_if_new(&self, layer, path);
    free(room);
    return result;
}

/* One that inverts is for targets, and a frozen one belongs with weights that were trained on it.
 */
static outcome adapt_within(adaptation self, const berth_model *model, const char *prefix) {
    for (size_t i = 0; i < berth_model_layer_count(model); i++) {
        berth_layer *layer = berth_model_layer(model, i);
        const berth_config *config = berth_layer_config(layer);
        char path[PATH_ROOM];
        snprintf(path, sizeof path, "%s%s%s", prefix, *prefix != '\0' ? "/" : "",
                 berth_layer_name(layer));
        if (berth_config_find(config, "trainable")->number == 0) {
            continue;
        }
        STEP(adapt_within(self, berth_layer_model(layer), path));
        if (strcmp(berth_config_class(config), "Normalization") == 0 &&
            berth_layer_weight_count(layer) > 0 &&
            berth_config_find(config, "invert")->number == 0) {
            STEP(adapt_layer(self, layer, path));
        }
    }
    return EXIT_DONE;
}

/* A model that has been trained has learned to do without. */
outcome adapt_normalizations(const session *shared, berth_dataset *data) {
    berth_position position = berth_position_defaults();
    int64_t steps = 0;
    STEP(check(shared->context, berth_model_position(shared->model, &position)));
    STEP(check(shared->context,
               berth_optimizer_iterations(berth_model_optimizer(shared->model), &steps)));
    return position.epochs + steps > 0
               ? EXIT_DONE
               : adapt_within((adaptation){shared, data}, shared->model, "");
}
