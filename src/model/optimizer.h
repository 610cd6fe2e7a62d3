/* Optimizers: which op updates a weight, and with what state. */
#ifndef BERTH_MODEL_OPTIMIZER_H
#define BERTH_MODEL_OPTIMIZER_H

#include "berth/optimizer.h"
#include "core/ops/update.h"
#include "model/config.h"

enum { MAX_STATE = MAX_INPUTS - UPDATE_STATE };

typedef struct {
    double learning_rate;
    update_settings settings;
    const char *state[MAX_STATE]; /* The names of what it keeps for each weight, then NULL. */
} update_rule;

typedef struct {
    config_class base;
    update_rule (*rule)(const void *settings);
} optimizer_class;

extern const optimizer_class bt_optimizer_adam;
extern const optimizer_class bt_optimizer_sgd;

#endif
