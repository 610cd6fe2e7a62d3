/* Restores an optimizer from its list of arrays: the step count and the learning rate, where the
 * file's version has them, then the state of each weight that is trained, and any numbers of
 * the optimizer's own, before or after those. */
#include <math.h>
#include <stdlib.h>

#include "io/keras/loader.h"

static const char *array_at(const json_t *paths, size_t index) {
    return json_string_value(json_array_get(paths, index));
}

static size_t count_scalars(const hdf5_file *file, const json_t *paths, size_t most) {
    size_t count = 0;
    berth_shape shape;
    while (count < most && count < json_array_size(paths) &&
           bt_hdf5_find(file, array_at(paths, count), &shape) && shape.rank == 0) {
        count++;
    }
    return count;
}

static berth_status read_number(loader *self, hdf5_file *file, const char *array, float *value) {
    berth_shape shape;
    if (!bt_hdf5_find(file, array, &shape)) {
        return FAIL_DAMAGED(self, "it lists %s twice", array);
    }
    return shape.rank == 0 ? bt_hdf5_take(file, array, HDF5_FLOAT32, value)
                           : FAIL_DAMAGED(self, "its optimizer's %s is not a single number", array);
}

static berth_status read_scalars(loader *self, hdf5_file *file, const json_t *paths, size_t count) {
    berth_optimizer *optimizer = berth_model_optimizer(self->model);
    if (count > 0) {
        int64_t iterations = 0;
        TRY(bt_hdf5_take(file, array_at(paths, 0), HDF5_INT64, &iterations));
        TRY(bt_keras_blame_file(self, berth_optimizer_set_iterations(optimizer, iterations)));
    }
    if (count < 2 || bt_keras_has_schedule(optimizer)) {
        return BERTH_OK;
    }
    float rate = 0;
    double configured = 0;
    TRY(read_number(self, file, array_at(paths, 1), &rate));
    TRY(berth_optimizer_learning_rate(optimizer, &configured));
    /* If they agree, the config has the more digits. */
    return rate == (float)configured
               ? BERTH_OK
               : bt_keras_blame_file(self, berth_optimizer_set_learning_rate(optimizer, rate));
}

static berth_status read_piece(berth_optimizer *optimizer, hdf5_file *file, const char *array,
                               const stored_weight *weight, size_t piece) {
    berth_variable *variable = NULL;
    berth_variable *state = NULL;
    TRY(berth_layer_weight(weight->layer, weight->index, &variable));
    TRY(berth_optimizer_state(optimizer, variable, piece, &state));
    void *data = NULL;
    size_t bytes = 0;
    berth_status status = bt_keras_take_array(file, array, weight, &data, &bytes);
    if (status == BERTH_OK) {
        status = berth_variable_write(state, data, bytes);
    }
    free(data);
    return status;
}

static int compare_names(const void *first, const void *second) {
    return strcmp(((const stored_weight *)first)->name, ((const stored_weight *)second)->name);
}

/* Moves the trained weights to the front of the list, in the optimizer's order, and counts them. */
static size_t select_trained(loader *self) {
    size_t count = 0;
    for (size_t i = 0; i < self->weight_count; i++) {
        if (berth_layer_weight_info(self->weights[i].layer, self->weights[i].index).trained) {
            self->weights[count++] = self->weights[i];
        }
    }
    if (self->version < KERAS_UNSORTED_STATE && count > 0 && self->weights[0].name != NULL) {
        qsort(self->weights, count, sizeof *self->weights, compare_names);
    }
    return count;
}

/* Keras 2 may end with a run that has no effect: SGD's without momentum, or Adam's for amsgrad. */
static bool has_unused_run(const loader *self, state_order order) {
    const char *class_name = berth_config_class(self->optimizer);
    return self->version < KERAS_3 &&
           (order.pieces == 0 ||
            (self->multi_backend && same(class_name, "Adam") && order.pieces == 2));
}

static state_order order_in_file(loader *self, const berth_optimizer *optimizer) {
    state_order order = bt_keras_state_order(optimizer, select_trained(self));
    order.pairs_common = order.common == 2 && self->version < KERAS_OWN_NUMBERS_LAST;
    order.pairs_own &=
        !self->has_legacy_optimizer || same(berth_config_class(self->optimizer), "Ftrl");
    return order;
}

/* TensorFlow 2.11 to 2.15 leave out Nadam's product of its momenta, which follows from the steps.
 */
static berth_status restore_momentum_product(berth_optimizer *optimizer) {
    enum { SETTLED_STEPS = 1 << 17 }; /* By then, even at standalone Keras's slow decay. */
    const berth_config *config = berth_optimizer_config(optimizer);
    double beta = berth_config_find(config, "beta_1")->number;
    double decay = berth_config_find(config, "schedule_decay")->number;
    int64_t steps = 0;
    TRY(berth_optimizer_iterations(optimizer, &steps));
    double product = steps > SETTLED_STEPS ? pow(beta, (double)(steps - SETTLED_STEPS)) : 1;
    for (int64_t t = 1; t <= steps && t <= SETTLED_STEPS; t++) {
        product *= beta * (1 - 0.5 * pow(0.96, (double)t * decay));
    }
    return berth_variable_write(berth_optimizer_scalar(optimizer, 0), &(float){(float)product},
                                sizeof(float));
}

static berth_status read_state(loader *self, hdf5_file *file, const json_t *paths) {
    berth_optimizer *optimizer = berth_model_optimizer(self->model);
    if (optimizer == NULL) {
        if (self->options.optimizer && json_array_size(paths) > 0) {
            WARN(self,
                 "it holds an optimizer's state but not its config, so the state is left out");
        }
        return BERTH_OK;
    }
    state_order order = order_in_file(self, optimizer);
    bool lacks_rate = self->has_legacy_optimizer ||
                      (self->version >= KERAS_3 && bt_keras_has_schedule(optimizer));
    size_t scalars = count_scalars(file, paths, lacks_rate ? 1 : 2);
    size_t stored = json_array_size(paths) - scalars;
    size_t needed = order.pieces * order.weights;
    size_t own = 0;
    while (stored > needed + own && berth_optimizer_scalar(optimizer, own) != NULL) {
        own++;
    }
    if (stored != 0 && stored != needed + own &&
        !(stored == needed + order.weights && has_unused_run(self, order))) {
        WARN(
            self,
            "the optimizer starts afresh, as in Keras: its state has %zu arrays, but the trainable "
            "weights need %zu; were layers frozen or thawed after it was compiled?",
            stored, needed);
        return BERTH_OK;
    }
    TRY(read_scalars(self, file, paths, scalars));
    bool own_lead = self->version < KERAS_OWN_NUMBERS_LAST;
    size_t first_own = scalars + (own_lead ? order.common * order.weights : needed);
    for (size_t weight = 0; stored > 0 && weight < order.weights; weight++) {
        for (size_t piece = 0; piece < order.pieces; piece++) {
            size_t place = scalars + bt_keras_state_place(order, weight, piece);
            const char *array = array_at(paths, place + (place >= first_own ? own : 0));
            TRY(read_piece(optimizer, file, array, &self->weights[weight], piece));
        }
    }
    for (size_t i = 0; i < own; i++) {
        float value = 0;
        TRY(read_number(self, file, array_at(paths, first_own + i), &value));
        TRY(berth_variable_write(berth_optimizer_scalar(optimizer, i), &value, sizeof value));
    }
    return own == 0 && same(berth_config_class(self->optimizer), "Nadam")
               ? restore_momentum_product(optimizer)
               : BERTH_OK;
}

berth_status bt_keras_read_state(loader *self, hdf5_file *file) {
    /* Mixed precision wraps the optimizer in a LossScaleOptimizer, which the config may not show.
     */
    static const char inner[] = "optimizer/inner_optimizer/vars/";
    const char *group = bt_hdf5_leftover(file, inner) != NULL ? inner : OPTIMIZER_GROUP "/";
    size_t count = 0;
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach(file->arrays, name, entry) {
        count += begins_with(name, group);
    }
    json_t *paths = bt_keras_own_json(self, json_array());
    for (size_t i = 0; i < count; i++) {
        if (json_array_append_new(paths,
                                  json_sprintf("%s%s", group, bt_io_format("%zu", i).text)) != 0) {
            return FAIL_ALLOCATION(self);
        }
    }
    return read_state(self, file, paths);
}

berth_status bt_keras_read_legacy_state(loader *self, hdf5_file *file) {
    if (!self->options.optimizer) {
        return BERTH_OK;
    }
    json_t *paths = NULL;
    TRY(bt_keras_list_legacy_arrays(self, file, "optimizer_weights", &paths));
    if (json_array_size(paths) == 0 && bt_hdf5_leftover(file, "optimizer_weights/") != NULL) {
        return FAIL_DAMAGED(self, "the list of its optimizer's arrays is missing");
    }
    return read_state(self, file, paths);
}
