/* The mistakes that a model remembers, so that a caller need not check each setting-up call. */
#ifndef BERTH_MODEL_NETWORK_MISTAKES_H
#define BERTH_MODEL_NETWORK_MISTAKES_H

#include "base/error.h"
#include "base/memory.h"
#include "berth/model.h"

/* The setting-up calls that can fail. Each keeps its latest outcome, for the calls that depend on
 * it. A use of the model depends on all of them up to a last one. */
typedef enum {
    SETUP_LAYERS,
    SETUP_SCALE,
    SETUP_DEVICE,
    SETUP_PIN,
    SETUP_COMPILE,
    SETUP_LOSS,
    SETUP_METRIC,
    SETUP_OPTIMIZER,
    SETUP_RANKS,
    SETUP_CALLBACKS,
    SETUP_COUNT,

    NEEDED_TO_PREDICT = SETUP_PIN,
    NEEDED_TO_EVALUATE = SETUP_METRIC,
    NEEDED_TO_TRAIN = SETUP_OPTIMIZER,
    NEEDED_TO_FIT = SETUP_CALLBACKS
} setup_call;

/* The value of both BERTH_EVERY_INPUT and BERTH_EVERY_OUTPUT. */
#define EVERY_PLACE SIZE_MAX

/* A mistake in setting up one input or output, which setting up another does not put right. */
typedef struct {
    setup_call call;
    size_t place;
    bt_error error;
} placed_mistake;

typedef struct {
    bt_error latest[SETUP_COUNT];
    LIST(placed_mistake) placed;
} model_mistakes;

/* Keeps the outcome of a setting-up call, drops the programs that it outdates, and returns it. */
berth_status bt_model_record(berth_model *model, setup_call call, berth_status status);

/* The same for a call that sets up one of `count` inputs or outputs, or EVERY_PLACE. */
berth_status bt_model_record_at(berth_model *model, setup_call call, size_t place, size_t count,
                                berth_status status);

/* A mistake in that call which has not been put right, or NULL. */
const bt_error *bt_model_mistake(const berth_model *model, setup_call call);

/* Fails if the model is NULL, or holds a mistake in any call up to `last`. */
berth_status bt_model_report(berth_model *model, setup_call last);

#endif
