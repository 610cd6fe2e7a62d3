/* The mistakes that a model remembers, and which of its uses each one stands in the way of. */
#include "model/network/model.h"

static void forget_placed(berth_model *model, setup_call call, size_t place) {
    size_t kept = 0;
    for (size_t i = 0; i < model->mistakes.placed.count; i++) {
        const placed_mistake *mistake = &model->mistakes.placed.items[i];
        if (mistake->call != call || (place != EVERY_PLACE && mistake->place != place)) {
            model->mistakes.placed.items[kept++] = *mistake;
        }
    }
    model->mistakes.placed.count = kept;
}

berth_status bt_model_record(berth_model *model, setup_call call, berth_status status) {
    model->mistakes.latest[call] = model->context->error;
    model->mistakes.latest[call].status = status;
    if (status == BERTH_OK) {
        forget_placed(model, call, EVERY_PLACE);
    }
    bt_model_drop_programs(model);
    return status;
}

berth_status bt_model_record_at(berth_model *model, setup_call call, size_t place, size_t count,
                                berth_status status) {
    bool every = place == EVERY_PLACE;
    if (every ? status == BERTH_OK || count == 0 : place >= count) {
        return bt_model_record(model, call, status);
    }
    bt_model_drop_programs(model);
    forget_placed(model, call, place);
    if (status == BERTH_OK) {
        model->mistakes.latest[call].status = BERTH_OK;
        return BERTH_OK;
    }
    placed_mistake mistake = {call, every ? 0 : place, model->context->error};
    mistake.error.status = status;
    for (; mistake.place < (every ? count : place + 1); mistake.place++) {
        if (!LIST_PUSH(model->mistakes.placed, mistake)) {
            return bt_model_record(model, call, status);
        }
    }
    return status;
}

const bt_error *bt_model_mistake(const berth_model *model, setup_call call) {
    if (model->mistakes.latest[call].status != BERTH_OK) {
        return &model->mistakes.latest[call];
    }
    for (size_t i = 0; i < model->mistakes.placed.count; i++) {
        if (model->mistakes.placed.items[i].call == call) {
            return &model->mistakes.placed.items[i].error;
        }
    }
    for (size_t i = 0; call == SETUP_PIN && i < model->pins.count; i++) {
        if (model->pins.items[i].mistake.status != BERTH_OK) {
            return &model->pins.items[i].mistake;
        }
    }
    return NULL;
}

berth_status bt_model_report(berth_model *model, setup_call last) {
    if (model == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    for (int call = 0; call <= (int)last; call++) {
        const bt_error *mistake = bt_model_mistake(model, (setup_call)call);
        TRY(mistake == NULL ? BERTH_OK : bt_context_report(model->context, mistake));
    }
    return BERTH_OK;
}

berth_status berth_model_status(berth_model *model) {
    HOLD(CONTEXT_OF(model));
    return bt_model_report(model, NEEDED_TO_FIT);
}

berth_status berth_model_forget_mistakes(berth_model *model) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_report(model, SETUP_LAYERS));
    for (int call = 0; call < SETUP_COUNT; call++) {
        model->mistakes.latest[call].status = BERTH_OK;
    }
    model->mistakes.placed.count = 0;
    for (size_t i = 0; i < model->pins.count; i++) {
        model->pins.items[i].mistake.status = BERTH_OK;
    }
    return BERTH_OK;
}
