/* A model's state, which the files of this folder share. */
#ifndef BERTH_MODEL_NETWORK_MODEL_H
#define BERTH_MODEL_NETWORK_MODEL_H

#include "berth/callbacks.h"
#include "model/distributed/ranks.h"
#include "model/layers/layer.h"
#include "model/step/batch.h"
#include "model/step/scores.h"

/* Far above real use. The second counts a nested model's calls each time that it is called. */
enum { MAX_NESTING = 32, MAX_CALLS = 100000 };

/* A full and a short batch, each for predicting and for training. */
enum { CACHED_BATCHES = 4 };

typedef struct model_call {
    berth_call view;
    size_t number; /* Among the model's calls, until those that lead nowhere are dropped. */
} model_call;

/* What the layers next to an input make of its data. */
typedef struct {
    berth_value *value;
    double scale;     /* That which was set for this input alone, or 0. */
    bool scaled;      /* Whether one rescales it. */
    int64_t id_limit; /* If one takes it as ids, the first that is out of range; or else 0. */
} model_input;

/* What is known of a value's numbers, from the most to the least. */
typedef enum {
    RANGE_PROBABILITIES,
    RANGE_OF_INPUTS, /* They are probabilities if the model's inputs are. */
    RANGE_ANY
} value_range;

struct berth_value {
    model_call *call;
    size_t number; /* Among the model's values. */
    size_t index;  /* Among the call's outputs. */
    berth_shape shape;
    const size_t *sources; /* The inputs whose data is in it, at most moved about. */
    size_t source_count;
    value_range range;
};

/* A pin, or an attempt at one. */
typedef struct {
    char *layer;
    char *device;
    bt_error mistake;
} model_pin;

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

/* How many layers of a class were given no name. */
typedef struct {
    const char *stem;
    size_t count;
} unnamed_layers;

struct berth_model {
    berth_context *context;
    LIST(placed_mistake) placed_mistakes;
    bt_error mistakes[SETUP_COUNT];
    int references; /* The application's, and one for each config that nests it. */
    berth_config *config;
    region memory;

    LIST(berth_layer *) owned; /* Every layer that was made. */
    hash_table owned_by_name;
    LIST(unnamed_layers) unnamed;
    LIST(berth_layer *) layers; /* Those that Keras would list, in its order. */
    LIST(model_call *) calls;   /* Each after those that it takes values from. */
    LIST(model_input) inputs;
    LIST(berth_value *) outputs;
    const char **input_keys; /* Each is NULL, or has one for each. */
    const char **output_keys;
    LIST(layer_weight *) weights; /* In Keras's order, with those of nested models. */
    size_t value_count;
    size_t expanded_calls;
    int nesting;       /* The depth of the models inside it. */
    int nestings;      /* The models that it has been made a layer of. */
    bool sealed;       /* Whether its layers can no longer change. */
    uint64_t revision; /* Counts the times that its layers were frozen or thawed. */

    uint64_t seed;
    double common_scale; /* That which was set for every input, or 0. */
    bool has_seed;
    bool warned_of_bytes;
    char *device;
    bool allows_fallback;
    LIST(model_pin) pins;
    rank_group ranks;

    berth_optimizer *optimizer;
    score_set scores;
    LIST(berth_callback) callbacks;

    berth_variable *step_counter; /* The steps that drew random numbers. */
    struct fit_state *fit;        /* While it is being trained. */
    int32_t epochs_begun;         /* Over all fits, so that each epoch has its own order. */
    int fits;                     /* Those under way, of it and of the models that it is in. */
    bool in_epoch;

    batch_steps
        cached_batches[CACHED_BATCHES]; /* Those that take arrays, most recently used first. */
    uint64_t cached_revision;
    int64_t predicted_batches; /* Since it was last trained. */
    struct fit_record *history;
    berth_bookmark bookmark; /* Its size is 0 if there is none. */
    region bookmark_memory;
    LIST(berth_kept_state *) kept;
    const berth_data_names *data_names;
    region names_memory;
    struct thread_results *results;
};

static inline berth_context *layer_context(const berth_layer *layer) {
    return layer == NULL ? NULL : layer->model->context;
}

/* model.c */

/* Accepts NULL. */
berth_model *bt_model_retain(berth_model *model);

bool bt_model_is_sequential(const berth_model *model);

/* Fails if the model is NULL or unfinished, or has a mistake in its layers. */
berth_status bt_model_check_built(berth_model *model);

/* Also fails if it cannot now do such steps, or holds a mistake that they depend on. */
berth_status bt_model_check(berth_model *model, step_mode mode);

/* Training if the model is compiled, and otherwise predicting. */
step_mode bt_model_usual_mode(const berth_model *model);

/* Fails if the model is NULL, or is part of a fit whose callback is calling. */
berth_status bt_model_check_idle(const berth_model *model);

/* Marks the model, and those nested in it, as part of `fit`; or, given NULL, ends that. */
void bt_model_set_fit(berth_model *model, struct fit_state *fit);

/* The layer whose name is the first `length` bytes of `name`, whether or not it is listed; or NULL.
 */
berth_layer *bt_model_owned_layer(const berth_model *model, const char *name, size_t length);

/* Fails with a message that lists the model's layers. */
berth_status bt_model_fail_to_find(const berth_model *model, const char *verb, const char *name);

/* Drops the cached programs, because a setting that they were built with has changed. */
void bt_model_drop_steps(berth_model *model);

/* mistakes.c */

/* Keeps the outcome of a setting-up call, drops the programs that it outdates, and returns it. */
berth_status bt_model_record(berth_model *model, setup_call call, berth_status status);

/* The same for a call that sets up one of `count` inputs or outputs, or EVERY_PLACE. */
berth_status bt_model_record_at(berth_model *model, setup_call call, size_t place, size_t count,
                                berth_status status);

/* A mistake in that call which has not been put right, or NULL. */
const bt_error *bt_model_mistake(const berth_model *model, setup_call call);

/* Fails if the model is NULL, or holds a mistake in any call up to `last`. */
berth_status bt_model_report(berth_model *model, setup_call last);

/* results.c */

typedef enum {
    RESULT_SCORES,
    RESULT_SUMMARY,
    RESULT_VERIFICATION,
    RESULT_TUNING,
    RESULT_EXPLANATION,
    RESULT_KINDS
} result_kind;

/* Frees the calling thread's last result of that kind, and gives the memory for its next. */
berth_status bt_model_renew_result(berth_model *model, result_kind kind, region **memory);

/* Gives the calling thread's copy of the scores that were last read. */
berth_status bt_model_hand_out_scores(berth_model *model, const berth_scores **scores);

void bt_model_drop_results(berth_model *model);

/* input_scale.c */

/* The scale that was set for an input, or 0; and that by which its data is multiplied. */
double bt_model_given_scale(const berth_model *model, size_t input);
double bt_model_scale(const berth_model *model, size_t input);

/* Fails if a nested model has a scale, and the model does not say what takes its place. */
berth_status bt_model_check_scales(const berth_model *model);

/* optimizers/thawing.c: readies the optimizer for the weights that are now trainable. */
berth_status bt_model_begin_training(berth_model *model);

/* order.c: drops what leads to no output, and lists a Functional model's layers as Keras would. */
berth_status bt_model_order(berth_model *model);

/* weights.c */

/* Appends a layer's weights to the model's list. */
berth_status bt_model_list_weights(berth_model *model, berth_layer *layer);

/* Gives the weights their first values, unless they have them. */
berth_status bt_model_initialize(berth_model *model);

static inline bool weight_is_awaited(const layer_weight *weight) {
    return weight->is_awaited && weight->variable->writes == 0;
}

/* Fails if a weight is awaited, and such steps would use it without training it. */
berth_status bt_model_check_weights(const berth_model *model, step_mode mode);

/* Changes whenever a layer of the model, or of one nested in it, is frozen or thawed. */
uint64_t bt_model_revision(const berth_model *model);

/* settings.c */

/* The device to which a layer, or a model that it is nested in, is pinned; or NULL. */
const char *bt_model_pin_of(const berth_model *model, const char *path);
void bt_model_drop_pins(berth_model *model);

/* Whether `path` is the layer `name`, or is inside it. */
bool bt_path_within(const char *path, const char *name);

/* training/ */

/* Tells the cached steps that the weights are about to be trained on a device. */
void bt_model_note_training(berth_model *model, const device *home);

void bt_model_uncompile(berth_model *model);
void bt_model_drop_history(berth_model *model);
void bt_model_drop_callbacks(berth_model *model);
void bt_model_drop_kept_states(berth_model *model);

#endif
