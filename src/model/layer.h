/* Layers: thin builders over the graph. A class has one function, which adds its ops. Its weights
 * and its output shape both come from calling that once, when the layer is added. */
#ifndef BERTH_MODEL_LAYER_H
#define BERTH_MODEL_LAYER_H

#include "core/graph.h"
#include "model/config.h"

/* What a model's seed is used for. Each use draws its own numbers. */
enum { SEED_WEIGHTS = 1, SEED_DROPOUT = 2, SEED_SHUFFLE = 3 };

typedef enum { START_ZEROS, START_ONES, START_GLOROT_UNIFORM } initializer;

typedef struct {
    const char *name; /* Within the layer, such as "kernel". */
    berth_shape shape;
    initializer start;
    bool trainable;
} weight_spec;

typedef struct {
    weight_spec spec;
    berth_variable *variable;
} layer_weight;

typedef struct {
    berth_config *config;
    const char *name;
    uint32_t index;
    berth_shape output_shape; /* For one sample. */
    LIST(layer_weight) weights;
    char *pin; /* A device's name, or NULL. */
} model_layer;

/* One use of a layer in a graph. */
typedef struct {
    berth_graph *graph;
    model_layer *layer;
    bool training;
    uint64_t seed;
    berth_variable *step_counter;
    bool used_step_counter; /* Set by a layer that draws random numbers. */
} layer_call;

typedef struct {
    config_class base;
    /* Returns the output, or NULL once the graph holds a mistake. `x` has a batch axis. */
    berth_tensor *(*call)(layer_call *call, berth_tensor *x);
} layer_class;

extern const layer_class bt_layer_activation;
extern const layer_class bt_layer_batch_normalization;
extern const layer_class bt_layer_conv2d;
extern const layer_class bt_layer_dense;
extern const layer_class bt_layer_dropout;
extern const layer_class bt_layer_flatten;
extern const layer_class bt_layer_max_pooling2d;

/* Adds the ops of `call->layer` under its name. */
berth_tensor *bt_layer_apply(layer_call *call, berth_tensor *x);

/* The tensor of one of the layer's weights, which the first call makes. Ask in Keras's order. */
berth_tensor *bt_layer_weight(layer_call *call, weight_spec spec);

/* Refuses a sample whose rank is out of range. `expected` says what the layer takes. */
bool bt_layer_expect_rank(layer_call *call, const berth_tensor *x, int64_t low, int64_t high,
                          const char *expected);

/* Gives the layer's weights their first values. */
berth_status bt_layer_initialize(model_layer *layer, uint64_t seed);

void bt_layer_free(model_layer *layer);

/* layers/activation.c: the words for a berth_activation_function, and its ops. */
extern const char *const bt_activation_names[];
berth_tensor *bt_activate(berth_graph *graph, berth_tensor *x, int function);

#endif
