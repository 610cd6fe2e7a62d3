/** @file
 * Functional models: branches, shared layers, and several inputs and outputs.
 *
 *     berth_model *model = berth_functional(context);
 *     berth_value *x = berth_model_input(model, "x", BERTH_SHAPE(16));
 *     berth_value *parts[] = {x, berth_model_apply(model, berth_dense(16, BERTH_RELU), x)};
 *     berth_value *y = berth_model_merge(model, berth_add(), parts, 2);
 *     berth_model_set_outputs(model, &y, 1);
 *
 * After a mistake the builders return NULL, and accept it. berth_model_status() gives the cause.
 */
#ifndef BERTH_FUNCTIONAL_H
#define BERTH_FUNCTIONAL_H

#include "berth/model.h"

BERTH_BEGIN_DECLARATIONS

/** What flows out of one call of a layer. Its model owns it. */
typedef struct berth_value berth_value;

/** Makes a model with no layers. Returns NULL only if `context` is NULL or memory ran out. */
BERTH_API berth_model *berth_functional(berth_context *context);

/** Adds the model's next input. `shape` is one sample's, and `name` may be NULL. */
BERTH_API berth_value *berth_model_input(berth_model *model, const char *name, berth_shape shape);

/** Makes a layer, taking over its config, and calls it on `x`. */
BERTH_API berth_value *berth_model_apply(berth_model *model, berth_config *layer, berth_value *x);

/** The same for a layer of several inputs, or of none if it is a berth_input(). They go to its
 * parameters in turn, and one that is a list takes all the rest. */
BERTH_API berth_value *berth_model_merge(berth_model *model, berth_config *layer,
                                         berth_value *const *inputs, size_t count);

/** Makes a layer that can be called several times, and takes over its config. */
BERTH_API berth_layer *berth_model_new_layer(berth_model *model, berth_config *layer);

/** Whether a call of a layer behaves as in training: Keras's `training` argument. */
typedef enum berth_call_mode {
    BERTH_CALL_AS_MODEL = 0,  /**< When its model is trained. */
    BERTH_CALL_INFERENCE = 1, /**< Never, though its weights may still be trained. */
    BERTH_CALL_TRAINING = 2   /**< Always, even in predictions. */
} berth_call_mode;

/** Calls a layer, and returns its first output. The first call makes its weights, and later ones
 * share them. */
BERTH_API berth_value *berth_layer_apply(berth_layer *layer, berth_value *const *inputs,
                                         size_t count, berth_call_mode mode);

/** What a parameter of a layer's call takes. */
typedef enum berth_parameter_kind {
    BERTH_PARAMETER_VALUE = 0, /**< One value. */
    BERTH_PARAMETER_LIST = 1,  /**< A list of values. */
    BERTH_PARAMETER_FLAG = 2   /**< True or false, and only by name. It is false unless given. */
} berth_parameter_kind;

/** One parameter of a layer's call, as Keras's `call()` has it. */
typedef struct berth_parameter {
    const char *name;          /**< Keras's. */
    berth_parameter_kind kind; /**< What it takes. */
    bool required;             /**< Whether every call gives it. */
    bool adds_output;          /**< For a flag: whether it adds a last output. */
    const char *mask_of;       /**< The parameter whose values it gives masks to, or NULL. */
} berth_parameter;

/** The parameters of a layer in Keras's order, but for `training`; or NULL after the last. Most
 * layers have `inputs` and `mask`. They are static. */
BERTH_API const berth_parameter *berth_config_parameter(const berth_config *layer, size_t index);

/** One argument of a call. With no values and a false flag it is Keras's `None`, or `False`. */
typedef struct berth_argument {
    const char *name;           /**< Its parameter's; or NULL for the next, by position. */
    berth_value *const *values; /**< In a list of masks, one may be NULL. */
    size_t count;               /**< The length of `values`. */
    bool flag;                  /**< The value of a flag. */
} berth_argument;

/** As berth_layer_apply(), with arguments by position and then by name:
 *
 *     berth_argument arguments[] = {{NULL, &x, 1}, {"value", &x, 1},
 *                                   {"use_causal_mask", .flag = true}};
 *     berth_value *y = berth_layer_apply_with(attention, arguments, 3, BERTH_CALL_AS_MODEL);
 */
BERTH_API berth_value *berth_layer_apply_with(berth_layer *layer, const berth_argument *arguments,
                                              size_t count, berth_call_mode mode);

/** An operation on values, by its name in `keras.ops`, such as "multiply", "exp", "mean" or
 * "stack". Its options are that function's. Each of `x1` and `x2` is a constant, which is taken
 * over; or NULL for an input of the call, or if the operation has no such operand. So `x * 2.0` is
 *
 *     berth_model_apply(model, berth_operation("multiply", NULL, berth_scalar(2)), x);
 *
 * Axes are matched from the last, as in NumPy. Whole numbers stay whole, but in a division, and a
 * truth is a whole 0 or 1. Axis 0 is the batch, and whatever would mix its samples is refused. */
BERTH_API berth_config *berth_operation(const char *name, berth_config *x1, berth_config *x2);

/** Python's `x[key]`, of the class "ops.GetItem". The `key` is text, such as ":, -1" or
 * "..., None, ::-1", and takes the whole batch. */
BERTH_API berth_config *berth_get_item(const char *key);

/** A constant `Operand`, with a copy of an array: `value`, `shape` (none) and `dtype` ("float32",
 * or "int32" for whole numbers). */
BERTH_API berth_config *berth_operand(const berth_array *values);

/** One that is a single float32. */
BERTH_API berth_config *berth_scalar(double value);

/** `keras.ops.split`, of the class "ops.Split": `axis`, and `indices_or_sections`, which is the
 * number of equal parts or a list of the places to cut at. berth_value_call() on the first part
 * gives them all. */
BERTH_API berth_config *berth_split(int64_t sections, int axis);

/** Finishes the model. Layers and calls that lead to no output are left out, as in Keras. */
BERTH_API berth_status berth_model_set_outputs(berth_model *model, berth_value *const *outputs,
                                               size_t count);

/** Makes a dictionary of the inputs, as `Model({"body": b, "title": t}, ...)` does, and copies the
 * keys. They must be in sorted order, by strcmp(), since that is the order that Keras gives the
 * inputs. Call it after berth_model_set_outputs() and before compiling. A mistake in it is final.
 */
BERTH_API berth_status berth_model_set_input_keys(berth_model *model, const char *const *keys,
                                                  size_t count);

/** The same for the outputs. */
BERTH_API berth_status berth_model_set_output_keys(berth_model *model, const char *const *keys,
                                                   size_t count);

/** Whether the inputs are a dictionary. */
BERTH_API bool berth_model_has_input_keys(const berth_model *model);

/** Whether the outputs are a dictionary. */
BERTH_API bool berth_model_has_output_keys(const berth_model *model);

/** An input's key or else its layer's name, in a model of any form; or NULL after the last. The
 * model owns the string. */
BERTH_API const char *berth_model_input_name(const berth_model *model, size_t input);

/** The same for an output, whose scores are named after it. Without keys, the outputs of one layer
 * share a name. */
BERTH_API const char *berth_model_output_name(const berth_model *model, size_t output);

/** The index of the input of that name, or -1. */
BERTH_API int64_t berth_model_find_input(const berth_model *model, const char *name);

/** The index of the first output of that name, or -1. */
BERTH_API int64_t berth_model_find_output(const berth_model *model, const char *name);

/** One call of a layer: Keras's node. Its model owns it. */
typedef struct berth_call {
    berth_layer *layer;              /**< The one that is called. */
    size_t index;                    /**< Among the calls of that layer. */
    berth_call_mode mode;            /**< Whether it behaves as in training. */
    size_t input_count;              /**< The length of `inputs`. */
    berth_value *const *inputs;      /**< The values of all its arguments, in turn. */
    size_t output_count;             /**< The length of `outputs`. */
    berth_value *const *outputs;     /**< What it gives. */
    size_t argument_count;           /**< The length of `arguments`. */
    const berth_argument *arguments; /**< One for each of the layer's parameters, in turn. */
} berth_call;

/** One of a layer's calls, or NULL after the last. A Sequential model's layers have one each. */
BERTH_API const berth_call *berth_layer_call(const berth_layer *layer, size_t index);

/** The call that gave a value. */
BERTH_API const berth_call *berth_value_call(const berth_value *value);

/** Which of that call's outputs it is. */
BERTH_API size_t berth_value_index(const berth_value *value);

/** The shape of one sample of it. If `value` is NULL, its rank is -1. */
BERTH_API berth_shape berth_value_shape(const berth_value *value);

/** Its element type. It is float32 unless it holds the whole numbers of an input, at most moved
 * about or combined by berth_operation(). An int64 is held as an int32. Predictions are always
 * float32. */
BERTH_API berth_dtype berth_value_dtype(const berth_value *value);

/** Whether it carries a mask, which says for each place apart from its last axis if it counts. */
BERTH_API bool berth_value_has_mask(const berth_value *value);

/** One of a model's inputs, or NULL after the last. */
BERTH_API berth_value *berth_model_input_value(const berth_model *model, size_t index);

/** One of a model's outputs, or NULL after the last. */
BERTH_API berth_value *berth_model_output_value(const berth_model *model, size_t index);

BERTH_END_DECLARATIONS

#endif
