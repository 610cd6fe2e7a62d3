/* A model's list of callbacks. */
#include "model/trainer/hooks.h"

#include <stdlib.h>

#include "base/options.h"

static void release(const berth_callback *callback) {
    if (callback->release != NULL) {
        callback->release(callback->user);
    }
}

berth_status berth_model_add_callback(berth_model *model, const berth_callback *callback) {
    HOLD(CONTEXT_OF(model));
    berth_callback copy = berth_callback_defaults();
    bt_error cause = {BERTH_ERROR_ARGUMENT, "the callback is NULL"};
    berth_status status =
        callback == NULL ? cause.status : bt_options_read(&copy, sizeof copy, callback, &cause);
    berth_status idle = bt_model_check_idle(model);
    if (idle == BERTH_OK && status == BERTH_OK) {
        if (LIST_PUSH(trainer_of(model)->callbacks, copy)) {
            return BERTH_OK;
        }
        (void)FAIL_MEMORY(&cause);
    }
    release(&copy);
    TRY(idle);
    return bt_model_record(model, SETUP_CALLBACKS, bt_context_report(model->context, &cause));
}

berth_status berth_model_refuse_callback(berth_model *model, berth_status status,
                                         const char *message) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_idle(model));
    if (status == BERTH_OK) {
        return FAIL_ARGUMENT(&model->context->error,
                             "a callback is refused with an error, not BERTH_OK");
    }
    return bt_model_record(model, SETUP_CALLBACKS,
                           berth_context_fail(model->context, status, message));
}

void bt_model_drop_callbacks(berth_model *model) {
    for (size_t i = 0; i < trainer_of(model)->callbacks.count; i++) {
        release(&trainer_of(model)->callbacks.items[i]);
    }
    free(trainer_of(model)->callbacks.items);
    trainer_of(model)->callbacks.items = NULL;
    trainer_of(model)->callbacks.count = 0;
    trainer_of(model)->callbacks.capacity = 0;
}

berth_status berth_model_clear_callbacks(berth_model *model) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_idle(model));
    bt_model_drop_callbacks(model);
    return bt_model_record(model, SETUP_CALLBACKS, BERTH_OK);
}

static berth_hook hook_of(const berth_callback *callback, hook_kind kind) {
    const berth_hook hooks[] = {[HOOK_TRAIN_BEGIN] = callback->on_train_begin,
                                [HOOK_PROGRESS] = callback->on_progress,
                                [HOOK_BATCH_END] = callback->on_batch_end,
                                [HOOK_EPOCH_END] = callback->on_epoch_end,
                                [HOOK_TRAIN_END] = callback->on_train_end};
    return hooks[kind];
}

bool bt_hooks_exist(const berth_model *model, hook_kind kind) {
    bool found = false;
    for (size_t i = 0; i < trainer_of(model)->callbacks.count; i++) {
        found |= hook_of(&trainer_of(model)->callbacks.items[i], kind) != NULL;
    }
    return found;
}

berth_status bt_hooks_call(berth_model *model, hook_kind kind, const berth_progress *progress,
                           size_t *next) {
    bt_error *error = &model->context->error;
    for (; *next < trainer_of(model)->callbacks.count; ++*next) {
        const berth_callback *callback = &trainer_of(model)->callbacks.items[*next];
        berth_hook hook = hook_of(callback, kind);
        if (hook == NULL) {
            continue;
        }
        error->status = BERTH_OK;
        TRY(bt_context_outcome(model->context, hook(callback->user, model, progress),
                               "a callback"));
    }
    return BERTH_OK;
}
