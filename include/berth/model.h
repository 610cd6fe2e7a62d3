/** @file
 * Keras-style models: building them, choosing their devices, and looking inside.
 *
 * The calls that set a model up return a status, but need not be checked: a mistake is reported
 * again by the calls that depend on what was refused.
 *
 * - A mistake in the layers of a model that is still being built is final. Once it is compiled, is
 *   nested or has its outputs, such a call is refused and logged, and the model stays as it was.
 * - A refused setting changes nothing. It is put right by making the call again with good
 *   arguments, or given up with berth_model_forget_mistakes(). It never stands in the way of saving
 *   or of the weights, and only a scale, a device or a pin stands in the way of predicting.
 */
#ifndef BERTH_MODEL_H
#define BERTH_MODEL_H

#include "berth/layers.h"

BERTH_BEGIN_DECLARATIONS

/** Layers with their weights and, once compiled, an optimizer, losses and metrics. */
typedef struct berth_model berth_model;

/** A layer and its weights. Its model owns it. */
typedef struct berth_layer berth_layer;

/** Makes a model whose layers follow one another. `input_shape` is one sample's, without the
 * batch axis. Returns NULL only if `context` is NULL or memory ran out. berth/functional.h has
 * models of other forms. */
BERTH_API berth_model *berth_sequential(berth_context *context, berth_shape input_shape);

/** The general form, which takes over a config of the class "Sequential" or "Functional". The first
 * layer to add to such a Sequential model is a berth_input(). */
BERTH_API berth_model *berth_model_from_config(berth_context *context, berth_config *config);

/** Gives up the model, and all the results that it handed out. A model in which it is nested keeps
 * it alive. */
BERTH_API void berth_model_destroy(berth_model *model);

/** Appends a layer to a Sequential model and takes over its config. Unnamed layers are named as
 * Keras would: "dense", then "dense_1". None can be added once the model is compiled or nested. */
BERTH_API berth_status berth_model_add(berth_model *model, berth_config *layer);

/** The config of a layer that is the whole of `inner`, a finished model of the same context. The
 * two models share those weights, and `inner` can still be used by itself. The layer has the inner
 * model's name unless it is given another. If `inner` is NULL, as after a failed load, the outer
 * model's mistake quotes the context's last error. */
BERTH_API berth_config *berth_nested(berth_model *inner);

/** Makes a model whose outputs are those of the named layers, out of the inputs and layers that
 * lead to them: Keras's `Model(model.input, model.get_layer(name).output)`. A layer that is called
 * several times gives its first call's. The layers must be the model's own, not a nested one's.
 *
 * The part has copies of the weights, so either model can be trained or destroyed alone. It keeps
 * the names, the frozen layers, the seed, the input scales and the device, and is not compiled. One
 * layer of a Sequential model gives a Sequential part, to which layers can be added; any other part
 * is Functional. After a failure `*part` is NULL, and `model` is as it was. */
BERTH_API berth_status berth_model_extract(berth_model *model, const char *const *layers,
                                           size_t count, berth_model **part);

/** BERTH_OK, or a mistake in setting the model up that has not been put right, which also becomes
 * the context's error message. */
BERTH_API berth_status berth_model_status(berth_model *model);

/** Gives up every refused setting, so that the model goes on with those that it has. It fails for a
 * mistake in the layers. */
BERTH_API berth_status berth_model_forget_mistakes(berth_model *model);

/** The model's context. */
BERTH_API berth_context *berth_model_context(const berth_model *model);

/** The model's class and name. The model owns the config. */
BERTH_API const berth_config *berth_model_config(const berth_model *model);

/** Sets the seed, by default 0, of the order of samples, the random layers and the weights that are
 * not yet in use. One seed gives the same of each on every device. */
BERTH_API berth_status berth_model_set_seed(berth_model *model, uint64_t seed);

/** Stands for all of a model's inputs, apart from any that hold an Embedding's ids. */
#define BERTH_EVERY_INPUT SIZE_MAX

/** Multiplies an input's data by `scale`, by default 1, on the device. With 1.0 / 255, images can
 * stay bytes. It replaces any earlier scale, such as the one that the model was saved with. Only
 * the outermost model's applies. If a nested model has one, the outer model refuses to run until
 * its own are set, if only to 1. */
BERTH_API berth_status berth_model_set_input_scale(berth_model *model, size_t input, double scale);

/** The scale that was set for an input, or 0 if it has none. */
BERTH_API double berth_model_input_scale(const berth_model *model, size_t input);

/** Names the device that the model runs on from now on (see berth/context.h). The weights and
 * the optimizer's state follow. */
BERTH_API berth_status berth_model_set_device(berth_model *model, const char *device_name);

/** Says whether an op that the named device declines may run on another. By default that is an
 * error. A fallback is logged as a warning, and the ledger has its transfers. */
BERTH_API berth_status berth_model_set_fallback(berth_model *model, bool allowed);

/** Runs one layer, with its gradients and updates, on a device. A layer of a nested model is named
 * as in "base/conv2d". NULL removes the pin, or withdraws one that failed. */
BERTH_API berth_status berth_model_pin(berth_model *model, const char *layer,
                                       const char *device_name);

/** The number of inputs. */
BERTH_API size_t berth_model_input_count(const berth_model *model);

/** The number of outputs. */
BERTH_API size_t berth_model_output_count(const berth_model *model);

/** The shape of one sample at an input. If there is none, its rank is -1. Like any shape in
 * a model, it may hold a BERTH_OPEN_SIZE. */
BERTH_API berth_shape berth_model_input_shape(const berth_model *model, size_t input);

/** The shape of one sample at an output. If there is none, its rank is -1. For data of
 * particular sizes, see berth_model_output_shape_for(). */
BERTH_API berth_shape berth_model_output_shape(const berth_model *model, size_t output);

/** Whether an output is known to lie from 0 to 1: it comes from a softmax or a sigmoid, through
 * nothing but layers that move, pool, average or multiply such values. */
BERTH_API bool berth_model_gives_probabilities(const berth_model *model, size_t output);

/** The number of layers. As in Keras, a Functional model's inputs count, and a Sequential model's
 * does not. */
BERTH_API size_t berth_model_layer_count(const berth_model *model);

/** A layer, in the order of Keras's `model.layers`, or NULL if there is none at `index`. */
BERTH_API berth_layer *berth_model_layer(const berth_model *model, size_t index);

/** The layer of that name or path, such as "base/conv2d", or NULL. */
BERTH_API berth_layer *berth_model_find_layer(const berth_model *model, const char *name);

/** The layer's name, which it owns. */
BERTH_API const char *berth_layer_name(const berth_layer *layer);

/** The layer's class and options. The layer owns the config. */
BERTH_API const berth_config *berth_layer_config(const berth_layer *layer);

/** The model that the layer is, or NULL if it is not a nested one. The layer keeps it alive. */
BERTH_API berth_model *berth_layer_model(const berth_layer *layer);

/** The model that a berth_nested() config is, or that a TimeDistributed one wraps; or NULL. */
BERTH_API berth_model *berth_config_model(const berth_config *layer);

/** Freezes or thaws a layer, or every layer of a nested model, for all later training. Thawing
 * can start the optimizer afresh: see berth_model_optimizer_is_outdated(). */
BERTH_API berth_status berth_layer_set_trainable(berth_layer *layer, bool trainable);

/** The same for every layer of a model. */
BERTH_API berth_status berth_model_set_trainable(berth_model *model, bool trainable);

/** The size that every batch must have if the model has a `stateful` layer, and otherwise 0. Sample
 * i of a batch goes on from sample i of the one before, in training and predicting alike. */
BERTH_API int64_t berth_model_state_batch_size(const berth_model *model);

/** Sets the states of all such layers to zeros, as they are in a model that has just been loaded.
 */
BERTH_API berth_status berth_model_reset_states(berth_model *model);

/** The number of the layer's weight tensors, with those of a layer that it wraps. A nested model's
 * belong to its layers. */
BERTH_API size_t berth_layer_weight_count(const berth_layer *layer);

/** What one of a layer's weights is. This struct never grows. */
typedef struct berth_weight_info {
    const char *name;  /**< Keras's, such as "kernel" or "layer/kernel"; or NULL if none. */
    berth_dtype dtype; /**< Its element type. */
    berth_shape shape; /**< In Keras's layout. */
    bool trained;      /**< Whether the optimizer updates it, as the layer is now. */
} berth_weight_info;

/** Describes one weight, in Keras's order, without giving it a value. */
BERTH_API berth_weight_info berth_layer_weight_info(const berth_layer *layer, size_t index);

/** One of the layer's weights, which gets its first value if it has none. The layer owns it: get
 * and set it with berth_variable_read() and berth_variable_write(). A first value comes from the
 * seed of the layer's own model; for a nested model's to come from the outer seed, call
 * berth_model_weight() on the outer model first. */
BERTH_API berth_status berth_layer_weight(berth_layer *layer, size_t index,
                                          berth_variable **weight);

/** Sets a weight, without first drawing a random value for it. */
BERTH_API berth_status berth_layer_set_weight(berth_layer *layer, size_t index, const void *data,
                                              size_t bytes);

/** The number of weight tensors, trainable or not, with those of nested models. */
BERTH_API size_t berth_model_weight_count(const berth_model *model);

/** One weight tensor, in the order and layout of Keras's `get_weights()`. The model owns it.
 * Weights that are in use stay within reach after any mistake. */
BERTH_API berth_status berth_model_weight(berth_model *model, size_t index,
                                          berth_variable **weight);

/** Marks the weights that have no values yet as ones that are to be supplied, as those of a model
 * from JSON are. Until each has been written or trained, whatever would use it as it is fails. */
BERTH_API void berth_model_await_weights(berth_model *model);

/** Fails if the model's answers would mean nothing: it awaits a weight, or a model that is nested
 * in it has an input scale that nothing takes the place of. Such a model is not saved. */
BERTH_API berth_status berth_model_check_complete(berth_model *model);

/** Sets `*finite` unless a weight holds a NaN or an infinity. It reads each from its device. A loss
 * is taken before its step's update, so a finite one does not show this. */
BERTH_API berth_status berth_model_weights_are_finite(berth_model *model, bool *finite);

/** One row of a summary. */
typedef struct berth_layer_summary {
    const char *name;             /**< The layer's. */
    const char *class_name;       /**< Keras's, such as "Conv2D". */
    berth_shape output_shape;     /**< For one sample, from its first call. */
    int64_t parameters;           /**< The elements of its weights. */
    int64_t trainable_parameters; /**< Those of them that are trained. */
    double flops; /**< The layer's part of one step, with its gradients and updates. */
} berth_layer_summary;

/** What a model is, and what one step costs: a training step if it is compiled, or else a
 * prediction. */
typedef struct berth_summary {
    const char *text;                         /**< All of the following, as a table to print. */
    size_t layer_count;                       /**< The length of `layers`. */
    const berth_layer_summary *const *layers; /**< In the order of Keras's summary. */
    int64_t parameters;                       /**< The elements of all weights. */
    int64_t trainable_parameters;             /**< Those of them that are trained. */
    int64_t batch_size;                       /**< As it was given. */
    double flops;                             /**< Arithmetic in one step. */
    /** Planned for weights, optimizer state and a step, without the data set. */
    uint64_t memory_bytes;
    const char *device; /**< Where the step would run, apart from pinned layers. */
    const char *reason; /**< Why there. */
} berth_summary;

/** Plans a step of `batch_size` samples without allocating its memory. The model owns the
 * summary until that thread asks again. Open sizes are taken from the latest data that the model
 * was given; before any, the costs are 0 and `device` is "". */
BERTH_API berth_status berth_model_summary(berth_model *model, int64_t batch_size,
                                           const berth_summary **summary);

BERTH_END_DECLARATIONS

#endif
