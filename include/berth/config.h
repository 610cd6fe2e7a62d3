/** @file
 * Configs: descriptions of layers, optimizers, losses and the like, in Keras's names and defaults.
 *
 * A config is handed to the call that uses it, which owns it from then on, even if it fails.
 * Setters return their config, so that they nest, and a mistake is reported by that call:
 *
 *     berth_model_add(model, berth_set_text(berth_conv2d(32, 3, BERTH_RELU), "padding", "same"));
 *
 * The constructors in berth/layers.h and berth/compile.h list their options and defaults.
 */
#ifndef BERTH_CONFIG_H
#define BERTH_CONFIG_H

#include "berth/base.h"

BERTH_BEGIN_DECLARATIONS

/** A class and its options. It belongs to no context. A constructor never returns NULL: running out
 * of memory is one more mistake that is reported later. */
typedef struct berth_config berth_config;

/** A config with its defaults, by Keras's class name ("Conv2D", "HeNormal") or short name ("adam",
 * "mse"). A metric made by a short name is reported under it, as in Keras. */
BERTH_API berth_config *berth_config_from_class(const char *class_name);

/** A copy, with all its options and any mistake. */
BERTH_API berth_config *berth_config_copy(const berth_config *config);

/** Releases a config that was never handed on. */
BERTH_API void berth_config_destroy(berth_config *config);

/** Sets a numeric option. For an option with a value for each axis or edge it sets them all. */
BERTH_API berth_config *berth_set_number(berth_config *config, const char *name, double value);

/** Sets an option that has a vertical and a horizontal value. */
BERTH_API berth_config *berth_set_pair(berth_config *config, const char *name, int64_t vertical,
                                       int64_t horizontal);

/** Sets an option that is a list. Edges are top, bottom, left and right, after front and back in a
 * volume. A list of one is taken wherever a number is. */
BERTH_API berth_config *berth_set_list(berth_config *config, const char *name, const double *values,
                                       size_t count);

/** Sets an option that is true or false. */
BERTH_API berth_config *berth_set_flag(berth_config *config, const char *name, bool value);

/** Sets `name`, a choice of words, free text such as an equation, or an initializer, regularizer or
 * constraint with its defaults, such as "he_normal". */
BERTH_API berth_config *berth_set_text(berth_config *config, const char *name, const char *value);

/** Sets an initializer, a regularizer, a constraint, a learning rate's schedule, a wrapped layer,
 * a layer as an `activation` or an operand, and takes over `value`. */
BERTH_API berth_config *berth_set_config(berth_config *config, const char *name,
                                         berth_config *value);

/** Sets an option to Keras's `None`, if it allows that. */
BERTH_API berth_config *berth_set_none(berth_config *config, const char *name);

/** Gives the config a mistake, unless it has one. The call that takes it fails with
 * BERTH_ERROR_UNSUPPORTED and that message, and so do a model's later calls that depend on it. */
BERTH_API berth_config *berth_set_mistake(berth_config *config, const char *message);

/** What a config describes. Every loss can also be used as a metric. */
typedef enum berth_config_kind {
    BERTH_CONFIG_UNKNOWN = 0, /**< Berth has no such class. */
    BERTH_CONFIG_MODEL = 1,
    BERTH_CONFIG_LAYER = 2,
    BERTH_CONFIG_INITIALIZER = 3,
    BERTH_CONFIG_REGULARIZER = 4,
    BERTH_CONFIG_OPTIMIZER = 5,
    BERTH_CONFIG_SCHEDULE = 6,
    BERTH_CONFIG_LOSS = 7,
    BERTH_CONFIG_METRIC = 8,
    BERTH_CONFIG_OPERAND = 9, /**< A constant that an operation takes in place of an input. */
    BERTH_CONFIG_CONSTRAINT = 10
} berth_config_kind;

/** What the config describes. */
BERTH_API berth_config_kind berth_config_kind_of(const berth_config *config);

/** Keras's name for its class, or "". The string is static, unless the class is custom. */
BERTH_API const char *berth_config_class(const berth_config *config);

/** The name that was set, or NULL. The config owns it. */
BERTH_API const char *berth_config_name(const berth_config *config);

/** The config's first mistake, or NULL. The config owns it. */
BERTH_API const char *berth_config_mistake(const berth_config *config);

/** What an option holds at present. */
typedef enum berth_option_type {
    BERTH_OPTION_NONE = 0,
    BERTH_OPTION_FLAG = 1,     /**< `number`, 0 or 1. */
    BERTH_OPTION_INTEGER = 2,  /**< `number`. */
    BERTH_OPTION_NUMBER = 3,   /**< `number`. */
    BERTH_OPTION_TEXT = 4,     /**< `text`. */
    BERTH_OPTION_INTEGERS = 5, /**< `count` `numbers`. */
    BERTH_OPTION_NUMBERS = 6,  /**< `count` `numbers`. */
    BERTH_OPTION_EDGES = 7,    /**< `count` whole `numbers`, which Keras writes in pairs. */
    BERTH_OPTION_CONFIG = 8    /**< `config`. */
} berth_option_type;

/** One option's value. The config owns it until that option is next set. */
typedef struct berth_option {
    const char *name;           /**< Keras's. */
    berth_option_type type;     /**< Which of the following hold the value. */
    double number;              /**< A flag, an integer or a number. */
    const char *text;           /**< A word or a name. */
    size_t count;               /**< The length of `numbers`. */
    const double *numbers;      /**< A list. */
    const berth_config *config; /**< As berth_set_config() takes. */
    bool takes_open_size;       /**< Whether BERTH_OPEN_SIZE in its list is Keras's `None`. */
} berth_option;

/** The options other than `name`, set or not, in turn. It is NULL after the last. */
BERTH_API const berth_option *berth_config_option(const berth_config *config, size_t index);

/** How many of the first options are operands. They are Keras's positional arguments, in order, and
 * each that is none is one of a call's inputs. */
BERTH_API size_t berth_config_operand_count(const berth_config *config);

/** The option of that name, or NULL if the class has none. */
BERTH_API const berth_option *berth_config_find(const berth_config *config, const char *name);

BERTH_END_DECLARATIONS

#endif
