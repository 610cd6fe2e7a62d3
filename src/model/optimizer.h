/* Optimizers: which op updates a weight, and with what state. */
#ifndef BERTH_MODEL_OPTIMIZER_H
#define BERTH_MODEL_OPTIMIZER_H

#include "berth/optimizer.h"
#include "core/graph.h"
#include "model/config.h"

enum { MAX_STATE = MAX_INPUTS - UPDATE_MOMENTUM };

typedef struct {
    double learning_rate;
    op_kind op;
    op_attributes attributes;
    const char *state[MAX_STATE]; /* The names of what it keeps for each weight, then NULL. */
    bool corrects_bias;           /* Whether its rate comes from OP_ADAM_RATE. */
} update_rule;

typedef struct {
    config_class base;
    update_rule (*rule)(const void *settings);
} optimizer_class;

extern const optimizer_class bt_optimizer_adam;
extern const optimizer_class bt_optimizer_sgd;

#endif
