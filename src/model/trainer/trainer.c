/* Makes and frees whole models, and says what they are ready for. */
#include "model/trainer/trainer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "model/layers/graph_parts.h"

void bt_model_drop_history(berth_model *model) {
    fit_record *record = trainer_of(model)->history;
    if (record != NULL) {
        free(record->epochs.items);
        free(record->devices.items);
        free(record->recoveries.items);
        bt_region_free(&record->memory);
        free(record);
        trainer_of(model)->history = NULL;
    }
}

const berth_history *berth_model_history(const berth_model *model) {
    HOLD(CONTEXT_OF(model));
    return model == NULL || trainer_of(model)->history == NULL ? NULL
                                                               : &trainer_of(model)->history->view;
}

static void outdate(berth_model *model) {
    bt_program_cache_clear(&trainer_of(model)->programs);
}

static void destroy(berth_model *model) {
    model_trainer *self = trainer_of(model);
    bt_model_uncompile(model);
    bt_model_drop_history(model);
    bt_model_drop_callbacks(model);
    bt_model_drop_kept_states(model);
    bt_model_drop_results(model);
    bt_rank_group_free(&self->ranks);
    free(self->kept.items);
    bt_region_free(&self->bookmark_memory);
    bt_region_free(&self->names_memory);
    bt_network_free(model);
    free(self);
}

berth_model *berth_model_from_config(berth_context *context, berth_config *config) {
    HOLD(context);
    static const model_owner owner = {outdate, destroy};
    model_trainer *self = context == NULL ? NULL : calloc(1, sizeof *self);
    if (self == NULL) {
        berth_config_destroy(config);
        berth_context_fail(context, BERTH_ERROR_MEMORY, NULL);
        return NULL;
    }
    bt_network_init(&self->network, &owner, context, config);
    return &self->network;
}

berth_model *berth_sequential(berth_context *context, berth_shape input_shape) {
    HOLD(context);
    berth_model *model = berth_model_from_config(context, berth_config_from_class("Sequential"));
    berth_model_add(model, berth_input(input_shape));
    return model;
}

berth_model *berth_functional(berth_context *context) {
    HOLD(context);
    return berth_model_from_config(context, berth_config_from_class("Functional"));
}

berth_status bt_model_check(berth_model *model, step_mode mode) {
    static const setup_call needs[] = {[STEP_PREDICT] = NEEDED_TO_PREDICT,
                                       [STEP_EVALUATE] = NEEDED_TO_EVALUATE,
                                       [STEP_TRAIN] = NEEDED_TO_TRAIN};
    TRY(bt_model_report(model, needs[mode]));
    TRY(bt_model_check_built(model));
    TRY(bt_model_check_scales(model));
    const model_trainer *self = trainer_of(model);
    bt_error *error = &model->context->error;
    bool lacks_loss = mode != STEP_PREDICT && self->scores.count == 0;
    if (lacks_loss || (mode == STEP_TRAIN && self->optimizer == NULL)) {
        return FAIL_ARGUMENT(error, "the model has no %s; call berth_model_compile() first",
                             lacks_loss ? "loss" : "optimizer");
    }
    if (mode == STEP_EVALUATE && self->in_epoch) {
        return FAIL_ARGUMENT(error, "a callback may evaluate its model only outside an epoch");
    }
    return mode == STEP_TRAIN ? bt_model_check_idle(model) : BERTH_OK;
}

step_mode bt_model_usual_mode(const berth_model *model) {
    const model_trainer *self = trainer_of(model);
    return self->optimizer != NULL && self->scores.count > 0 ? STEP_TRAIN : STEP_PREDICT;
}

void bt_model_set_fitting(berth_model *model, bool is_fitting) {
    bt_model_count_fits(model, is_fitting - trainer_of(model)->is_fitting);
    trainer_of(model)->is_fitting = is_fitting;
}

berth_status berth_model_position(berth_model *model, berth_position *position) {
    HOLD(CONTEXT_OF(model));
    if (model == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    REQUIRE(model->context, position);
    berth_position now = berth_position_defaults();
    TRY(bt_options_read(&now, sizeof now, position, &model->context->error));
    TRY(bt_model_report(model, SETUP_LAYERS));
    now.seed = model->seed;
    now.epochs = trainer_of(model)->epochs_begun;
    TRY(bt_counter_read(model->step_counter, &now.random_steps));
    memcpy(position, &now, now.size);
    return BERTH_OK;
}

berth_status berth_model_set_position(berth_model *model, const berth_position *position) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_idle(model));
    REQUIRE(model->context, position);
    berth_position wanted = berth_position_defaults();
    TRY(bt_options_read(&wanted, sizeof wanted, position, &model->context->error));
    TRY(bt_model_report(model, SETUP_LAYERS));
    if (wanted.epochs < 0 || wanted.epochs > INT32_MAX) {
        return FAIL_ARGUMENT(&model->context->error, "a position's epochs cannot be %" PRId64,
                             wanted.epochs);
    }
    TRY(bt_counter_write(model->step_counter, wanted.random_steps));
    trainer_of(model)->epochs_begun = (int32_t)wanted.epochs;
    return berth_model_set_seed(model, wanted.seed);
}
