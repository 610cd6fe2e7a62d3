/* A model's network: its layers, the calls and values that join them, and their weights.
 *
 * This is all that a forward pass needs. What compiling and training add is in the trainer, which
 * embeds the network and is known to it only as its owner. */
#ifndef BERTH_MODEL_NETWORK_MODEL_H
#define BERTH_MODEL_NETWORK_MODEL_H

#include "model/layers/layer.h"
#include "model/network/mistakes.h"

/* Far above real use. The second counts a nested model's calls each time that it is called. */
enum { MAX_NESTING = 32, MAX_CALLS = 100000 };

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
    size_t number;     /* Among the model's values. */
    size_t index;      /* Among the call's outputs. */
    berth_shape shape; /* One sample's, which may have open sizes. */
    berth_shape sized; /* At an input or an output, that of the latest data; see sizes.h. */
    berth_dtype dtype;
    bool has_mask;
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

/* How many layers of a class were given no name. */
typedef struct {
    const char *stem;
    size_t count;
} unnamed_layers;

/* What a network tells the object that embeds it. */
typedef struct {
    void (*outdate)(berth_model *model); /* Programs that were built from it no longer hold. */
    void (*destroy)(berth_model *model); /* Its last reference has gone. */
} model_owner;

struct berth_model {
    berth_context *context;
    const model_owner *owner;
    int references; /* The application's, and one for each config that nests it. */
    berth_config *config;
    model_mistakes mistakes;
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
    weight_list weights; /* In Keras's order, with those of nested models. */
    weight_list states;
    size_t value_count;
    size_t expanded_calls;
    int nesting;       /* The depth of the models inside it. */
    int nestings;      /* The models that it has been made a layer of. */
    bool sealed;       /* Whether its layers can no longer change, */
    bool keys_sealed;  /* and whether its keys cannot either. */
    int fits;          /* Those under way, of it and of the models that it is in. */
    uint64_t revision; /* Counts the times that its layers were frozen or thawed. */

    uint64_t seed;
    bool has_seed;
    berth_variable *step_counter; /* The steps that drew random numbers. */
    double common_scale;          /* That which was set for every input, or 0. */
    char *device;
    bool allows_fallback;
    LIST(model_pin) pins;
};

static inline berth_context *layer_context(const berth_layer *layer) {
    return layer == NULL ? NULL : layer->model->context;
}

/* Sets up a zeroed network, with one reference. It takes the config, and keeps any mistake. */
void bt_network_init(berth_model *model, const model_owner *owner, berth_context *context,
                     berth_config *config);
void bt_network_free(berth_model *model);

/* A reference_counter. */
void bt_model_count_reference(berth_model *model, int change);

bool bt_model_is_sequential(const berth_model *model);

/* Fails if the model is NULL or unfinished, or has a mistake in its layers. */
berth_status bt_model_check_built(berth_model *model);

/* Fails if the model is NULL, or is part of a fit whose callback is calling. */
berth_status bt_model_check_idle(const berth_model *model);

/* Adds to the fits that the model, and those nested in it, are part of. */
void bt_model_count_fits(berth_model *model, int change);

/* The layer whose name is the first `length` bytes of `name`, whether or not it is listed; or NULL.
 */
berth_layer *bt_model_owned_layer(const berth_model *model, const char *name, size_t length);

/* Fails with a message that lists the model's layers. */
berth_status bt_model_fail_to_find(const berth_model *model, const char *verb, const char *name);

/* Drops the cached programs, because a setting that they were built with has changed. */
static inline void bt_model_drop_programs(berth_model *model) {
    model->owner->outdate(model);
}

#endif
