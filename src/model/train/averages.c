/* Ends a fit that has `use_ema` by giving each weight its moving average, as Keras does. The
 * weights that training had reached are kept for a fit that resumes. */
#include <stdlib.h>
#include <string.h>

#include "core/device/variable.h"
#include "model/optimizers/optimizer.h"
#include "model/train/fit.h"

#define KEPT_NAME "weights_before_averaging"

typedef struct {
    berth_variable *weight;
    berth_variable *average; /* NULL unless the weight is trained. */
    size_t count;            /* 0 then. */
} averaged_weight;

static averaged_weight weight_at(const berth_model *model, size_t index) {
    const layer_weight *weight = model->weights.items[index];
    const weight_state *state =
        bt_optimizer_known_state(trainer_of(model)->optimizer, weight->variable);
    if (state == NULL || !weight_is_trained(weight)) {
        return (averaged_weight){0};
    }
    return (averaged_weight){weight->variable, state->state[AVERAGE_PLACE],
                             (size_t)type_count(&weight->variable->type)};
}

/* Reads all the trained weights, and after them their averages, into memory for free(). */
static berth_status read_both(const berth_model *model, float **values, size_t *total) {
    *total = 0;
    for (size_t i = 0; i < model->weights.count; i++) {
        *total += weight_at(model, i).count;
    }
    float *next = *values = calloc(*total + 1, 2 * sizeof(float));
    if (next == NULL) {
        return FAIL_MEMORY(&model->context->error);
    }
    for (size_t i = 0; i < model->weights.count; i++) {
        averaged_weight each = weight_at(model, i);
        if (each.count > 0) {
            TRY(berth_variable_read(each.weight, next, each.count * sizeof(float)));
            TRY(berth_variable_read(each.average, next + *total, each.count * sizeof(float)));
        }
        next += each.count;
    }
    return BERTH_OK;
}

static berth_status write_weights(const berth_model *model, const float *values) {
    for (size_t i = 0; i < model->weights.count; i++) {
        averaged_weight each = weight_at(model, i);
        if (each.count > 0) {
            TRY(berth_variable_write(each.weight, values, each.count * sizeof(float)));
        }
        values += each.count;
    }
    return BERTH_OK;
}

/* Only the first rank has updated its averages. */
static berth_status put_in_place(berth_model *model, float *values, size_t total) {
    float *averages = values + total;
    TRY(bt_ranks_exchange(model, BERTH_COLLECTIVE_COPY_FROM_FIRST, "averages", averages, total));
    TRY(berth_model_keep_state(model, KEPT_NAME, values, total * sizeof(float)));
    for (size_t i = 0, done = 0; i < model->weights.count; i++) {
        averaged_weight each = weight_at(model, i);
        if (each.count > 0) {
            TRY(berth_variable_write(each.average, averages + done, each.count * sizeof(float)));
        }
        done += each.count;
    }
    return write_weights(model, averages);
}

berth_status bt_averages_apply(fit_state *self) {
    berth_model *model = self->model;
    if (!optimizer_averages(trainer_of(model)->optimizer) || steps_done(self) == 0) {
        return BERTH_OK;
    }
    float *values = NULL;
    size_t total = 0;
    berth_status status = bt_ranks_meet(model, read_both(model, &values, &total), NULL);
    status = status == BERTH_OK ? put_in_place(model, values, total) : status;
    free(values);
    return status;
}

berth_status bt_averages_take_back(const fit_state *self) {
    berth_model *model = self->model;
    if (!optimizer_averages(trainer_of(model)->optimizer) || steps_done(self) == 0) {
        return BERTH_OK;
    }
    float *values = NULL;
    size_t total = 0;
    berth_status status = read_both(model, &values, &total);
    const float *kept = berth_model_recall_state(model, KEPT_NAME, total * sizeof(float));
    if (status == BERTH_OK && kept != NULL &&
        memcmp(values, values + total, total * sizeof(float)) == 0) {
        status = write_weights(model, kept);
    }
    free(values);
    TRY(status);
    return berth_model_keep_state(model, KEPT_NAME, NULL, 0);
}
