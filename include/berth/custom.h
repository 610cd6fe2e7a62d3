/** @file
 * Custom layers, losses and metrics: Keras's `custom_objects`, as functions of graph ops.
 *
 *     static berth_tensor *scale(berth_custom_call *call) {
 *         berth_shape shape = berth_tensor_shape(call->inputs[0]);
 *         berth_shape row = BERTH_SHAPE(shape.dims[shape.rank - 1]);
 *         berth_tensor *gain = berth_custom_weight(call, "gain", row, berth_constant(1), true);
 *         return berth_op_multiply(call->graph, call->inputs[0], gain);
 *     }
 *
 *     berth_register_layer(context, "Scale", scale, NULL);
 *     berth_model_add(model, berth_custom(context, "Scale"));
 *
 * A file that the context loads may then name it: as a class, as a function, or as the name of a
 * Lambda layer. Code in a file is never run. A saved model has the config that the file had, so
 * Keras loads it as it did that file. Keras 3 cannot run the code in a Lambda of Keras 2, so it
 * wants that among its `custom_objects`, by the same name. Otherwise a layer is saved as a class of
 * its name, with its options. So is a loss or a metric, but as a function if it has none.
 */
#ifndef BERTH_CUSTOM_H
#define BERTH_CUSTOM_H

#include "berth/config.h"
#include "berth/graph.h"

BERTH_BEGIN_DECLARATIONS

/** What a custom function is given. It lasts until the function returns. */
typedef struct berth_custom_call {
    berth_graph *graph;         /**< Where its ops go. */
    const berth_config *config; /**< For berth_custom_option(). */
    void *user;                 /**< As it was registered. */
    size_t input_count;         /**< The length of `inputs` and of `masks`. */
    /** Each has the batch first. A layer's are float32. A loss or a metric gets `y_true`, and then
     * `y_pred`. */
    berth_tensor *const *inputs;
    /** For each input NULL, or 1 or 0 for each place apart from its last axis. */
    berth_tensor *const *masks;
    berth_tensor **outputs;      /**< For a layer's outputs after the first. */
    berth_tensor **output_masks; /**< For their masks, which are NULL unless it sets them. */
    bool training;               /**< Whether a layer is to behave as in training. */
    uint64_t seed;               /**< For a layer's random ops, with berth_custom_counter(). */
} berth_custom_call;

/** Adds ops to the call's graph, and returns the first output; or NULL after a mistake.
 *
 * Berth calls it whenever it builds a graph, with any size of batch, and on the thread that asked
 * for that. It should call only the builders of graphs, and the functions here. Gradients follow
 * from its ops. A batch may be cut into parts, so no sample's result may depend on another sample,
 * unless the option `joins_samples` says so.
 *
 * A loss or a metric returns a term for each sample, each place, or each element of `y_pred`. Berth
 * weighs and masks them, and takes their mean. */
typedef berth_tensor *(*berth_custom_function)(berth_custom_call *call);

/** What is registered beside a function. */
typedef struct berth_custom_options {
    size_t size; /**< Set by berth_custom_defaults(). */
    void *user;  /**< It must last as long as the context. By default NULL. */
    /** Whether `y_true` is int32 class numbers, and lacks the last axis of `y_pred`. By default it
     * is float32, in the shape of that. */
    bool takes_classes;
    bool higher_is_better; /**< For a metric that a callback monitors. By default false. */
    /** Whether a loss or a metric gives one number for the whole batch, as a Dice loss may. Berth
     * then cuts no batch unasked. By default false. */
    bool joins_samples;
    size_t output_count; /**< A layer's. By default 1. */
    /** The names of a layer's parameters, if its `call()` has several that take a tensor. They end
     * with NULL, and are copied. There is then an input for each, which is NULL if it was left
     * out. By default NULL, for one parameter that takes a tensor or a list. */
    const char *const *parameters;
} berth_custom_options;

/** berth_custom_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_custom_options_init(berth_custom_options *options, size_t size);

/** The default options. */
static inline berth_custom_options berth_custom_defaults(void) {
    berth_custom_options options;
    berth_custom_options_init(&options, sizeof options);
    return options;
}

/** Registers a layer, which may also serve as an activation. `name` has no package, such as
 * "Custom>", and takes the place of any earlier one for configs made from now on. `options` may be
 * NULL. */
BERTH_API berth_status berth_register_layer(berth_context *context, const char *name,
                                            berth_custom_function function,
                                            const berth_custom_options *options);

/** The same for a loss, which has the option `reduction` and may also serve as a metric. */
BERTH_API berth_status berth_register_loss(berth_context *context, const char *name,
                                           berth_custom_function function,
                                           const berth_custom_options *options);

/** The same for a metric. */
BERTH_API berth_status berth_register_metric(berth_context *context, const char *name,
                                             berth_custom_function function,
                                             const berth_custom_options *options);

/** What is registered under a name, or BERTH_CONFIG_UNKNOWN. */
BERTH_API berth_config_kind berth_registered_kind(const berth_context *context, const char *name);

/** A config of what is registered under a name. Its class is "custom." and that name, and it keeps
 * the context alive. Beside the options of its kind, it takes any number, flag, text, list or none
 * as an option of its own. A layer also takes `W_regularizer` and `W_constraint` for a weight W. */
BERTH_API berth_config *berth_custom(berth_context *context, const char *name);

/** One of those, or NULL. From a file it has each such value in the object's config, or in a
 * Lambda's `arguments`. A list is flat, with BERTH_OPEN_SIZE for None. */
BERTH_API const berth_option *berth_custom_option(const berth_config *config, const char *name);

/** The same in turn, or NULL after the last. */
BERTH_API const berth_option *berth_custom_option_at(const berth_config *config, size_t index);

/** One of a layer's weights, which its first call makes. It takes over `initializer`, which may be
 * NULL for zeros. Ask for all of them in every call, in the order in which Keras lists them. One
 * in a sublayer of the Python class has that attribute in its name, as in "dense/kernel". */
BERTH_API berth_tensor *berth_custom_weight(berth_custom_call *call, const char *name,
                                            berth_shape shape, berth_config *initializer,
                                            bool trainable);

/** The counter by which a layer's random ops differ from step to step. */
BERTH_API berth_tensor *berth_custom_counter(berth_custom_call *call);

/** Makes `message` the graph's mistake, and returns NULL. */
BERTH_API berth_tensor *berth_custom_refuse(berth_custom_call *call, const char *message);

BERTH_END_DECLARATIONS

#endif
