/* What the training loop asks of its callbacks. */
#ifndef BERTH_MODEL_TRAINER_HOOKS_H
#define BERTH_MODEL_TRAINER_HOOKS_H

#include "model/trainer/trainer.h"

typedef enum {
    HOOK_TRAIN_BEGIN,
    HOOK_PROGRESS,
    HOOK_BATCH_END,
    HOOK_EPOCH_END,
    HOOK_TRAIN_END
} hook_kind;

/* Whether any of the model's callbacks has such a hook. */
bool bt_hooks_exist(const berth_model *model, hook_kind kind);

/* Calls them in turn from callback number `*next`, which is left at one that fails. */
berth_status bt_hooks_call(berth_model *model, hook_kind kind, const berth_progress *progress,
                           size_t *next);

#endif
