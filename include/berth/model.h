/** @file
 * Keras-style models: building them, choosing their devices, and looking inside.
 *
 * The calls that set a model up return a status, but need not be checked: a mistake is reported
 * again by the first call that uses the model. A failed berth_model_add() is final. Any other
 * mistake is put right by making the call again with good arguments; for a metric, compile again.
 */
#ifndef BERTH_MODEL_H
#define BERTH_MODEL_H

#include "berth/config.h"
#include "berth/tensor.h"

BERTH_BEGIN_DECLARATIONS

/** Layers with their weights and, once compiled, an optimizer, a loss and metrics. */
typedef struct berth_model berth_model;

/** Makes a model whose layers follow one another. `input_shape` is one sample's, without the
 * batch axis. Returns NULL only if `context` is NULL or memory ran out. */
BERTH_API berth_model *berth_sequential(berth_context *context, berth_shape input_shape);

/** Releases the model, with its weights and all the results that it handed out. */
BERTH_API void berth_model_destroy(berth_model *model);

/** Appends a layer and takes over its config. Unnamed layers are named as Keras would: "dense",
 * then "dense_1". Layers cannot be added once the model is compiled or its weights are used. */
BERTH_API berth_status berth_model_add(berth_model *model, berth_config *layer);

/** Sets how the model trains, and takes over the configs. `metric` may be NULL. Compiling again
 * keeps the weights and starts the optimizer afresh. */
BERTH_API berth_status berth_model_compile(berth_model *model, berth_config *optimizer,
                                           berth_config *loss, berth_config *metric);

/** Adds a further metric to a compiled model, and takes over its config. */
BERTH_API berth_status berth_model_add_metric(berth_model *model, berth_config *metric);

/** Sets the seed, by default 0, of the order of samples, the dropout masks and, unless they are
 * already in use, the first weights. One seed gives the same of each on every device. */
BERTH_API berth_status berth_model_set_seed(berth_model *model, uint64_t seed);

/** Multiplies every input by `scale`, by default 1, on the device. With 1.0 / 255, images can
 * stay bytes. */
BERTH_API berth_status berth_model_set_input_scale(berth_model *model, double scale);

/** Names the device that the model runs on from now on (see berth/context.h). The weights and
 * the optimizer's state follow. */
BERTH_API berth_status berth_model_set_device(berth_model *model, const char *device_name);

/** Runs one layer, with its gradients and updates, on a device. NULL removes the pin, or withdraws
 * one that failed. */
BERTH_API berth_status berth_model_pin(berth_model *model, const char *layer,
                                       const char *device_name);

/** The shape of one sample's input. */
BERTH_API berth_shape berth_model_input_shape(const berth_model *model);

/** The shape of one sample's output. */
BERTH_API berth_shape berth_model_output_shape(const berth_model *model);

/** The number of weight tensors, trainable or not. */
BERTH_API size_t berth_model_weight_count(const berth_model *model);

/** One weight tensor, in the order and layout of Keras's `get_weights()`. The model owns it: get
 * and set it with berth_variable_read() and berth_variable_write(). Weights that are in use stay
 * within reach after any mistake. */
BERTH_API berth_status berth_model_weight(berth_model *model, size_t index,
                                          berth_variable **weight);

/** One row of a summary. */
typedef struct berth_layer_summary {
    const char *name;
    const char *class_name;   /**< Keras's, such as "Conv2D". */
    berth_shape output_shape; /**< For one sample. */
    int64_t parameters;
    int64_t trainable_parameters;
    double flops; /**< The layer's part of one step, with its gradients and updates. */
} berth_layer_summary;

/** What a model is, and what one step costs: a training step if it is compiled, or else a
 * prediction. */
typedef struct berth_summary {
    const char *text; /**< All of the following, as a table to print. */
    size_t layer_count;
    const berth_layer_summary *const *layers;
    int64_t parameters;
    int64_t trainable_parameters;
    int64_t batch_size;
    double flops;
    /** Planned for weights, optimizer state and a step, without the data set. */
    uint64_t memory_bytes;
    const char *device; /**< Where the step would run, apart from pinned layers. */
    const char *reason; /**< Why there. */
} berth_summary;

/** Plans a step of `batch_size` samples without allocating its memory. The model owns the
 * summary until this is called again. */
BERTH_API berth_status berth_model_summary(berth_model *model, int64_t batch_size,
                                           const berth_summary **summary);

BERTH_END_DECLARATIONS

#endif
