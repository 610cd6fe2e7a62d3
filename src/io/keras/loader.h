/* Loading a model. Its JSON first becomes a blueprint, in one form for every version of Keras, and
 * all that Berth lacks is listed. Only then is a model built, and given its weights and state. */
#ifndef BERTH_IO_KERAS_LOADER_H
#define BERTH_IO_KERAS_LOADER_H

#include <stdio.h>
#include <string.h>

#include "io/keras/arrays/hdf5_file.h"
#include "io/keras/arrays/layout.h"

typedef struct blueprint blueprint;

/* One output of one call of a layer. */
typedef struct {
    blueprint *layer; /* NULL for a None in a list of masks. */
    size_t call;
    size_t output;
} source;

typedef struct {
    size_t count;
    source *items;
    const char **keys; /* If the file has them in a plain dictionary, or else NULL. */
} source_list;

/* As berth_argument, with a range of its call's inputs. */
typedef struct {
    const char *name;
    size_t first;
    size_t count;
    bool flag;
} planned_argument;

typedef struct {
    source_list inputs; /* Those of all its arguments. */
    size_t argument_count;
    planned_argument *arguments;
    berth_call_mode mode;
} planned_call;

/* A layer or a model. */
struct blueprint {
    const char *name;     /* As in the file, or "". */
    berth_config *config; /* NULL if its class was refused. */
    size_t call_count;    /* In a Functional model. */
    planned_call *calls;
    berth_shape shape; /* An input's, which may have open sizes. The rank is -1 if that is open. */

    size_t layer_count; /* Only a model has any. A Sequential one's first is its input. */
    blueprint *layers;
    source_list inputs;
    source_list outputs;
    bool frozen;
    blueprint *wrapped; /* The model of a TimeDistributed, whose layers it then lists too. */

    berth_layer *built;
    size_t calls_made;
};

typedef struct {
    size_t count;
    berth_config **items;
} config_list;

typedef struct {
    berth_config *loss;
    bool loss_is_refused;
    double loss_weight;
    config_list metrics;
    config_list weighted_metrics;
} planned_objectives;

typedef struct {
    berth_layer *layer;
    size_t index;
    const char *name; /* In a .h5 file's list of the layer's weights, or NULL. */
} stored_weight;

/* Versions of Keras at which files changed, as 10000 * major + 100 * minor + patch. */
enum {
    KERAS_2 = 20000,
    KERAS_UNSORTED_STATE = 20006, /* Before it, an optimizer took the weights by their names. */
    KERAS_2_4 = 20400,            /* From it on there is only TensorFlow's Keras. */
    KERAS_3 = 30000,
    KERAS_OWN_NUMBERS_LAST = 31000, /* Before it, Nadam's product came before its momenta, and
                                       averages alternated with accumulators. */
    KERAS_LOST_MASKS = 31600,       /* Its recurrent layers and TimeDistributed pass no mask on. */
    KERAS_CALL_MODES = 31600 /* From 3.0 up to it, `training` in a call was always overridden. */
};

typedef struct {
    char text[1024];
} refusal_line;

typedef struct {
    berth_context *context;
    const char *path;
    berth_load_options options;
    region memory;
    struct possession *possessions;
    bool exhausted; /* Whether memory ran out. */

    bool has_weights; /* Whether the file holds them, so that no initializer will run. */
    bool checks_only; /* Whether weights are read, but not given to the model. */
    int version;
    bool version_guessed;
    bool is_own;        /* Whether Berth wrote it, so that its options say all that it means. */
    int64_t batch_size; /* That which its inputs fix, or 0. */
    bool multi_backend; /* Keras up to 2.3, other than the one within TensorFlow. */

    short_text subject;  /* What is being read, such as a layer. */
    LIST(char) refusals; /* Text, with a zero after it. */
    size_t refusal_count;
    json_t *shared_ids;
    size_t layer_count;
    bool warned_of_modes;
    bool warned_of_initializers;
    bool warned_of_activity;
    bool warned_of_precision;
    bool lenient; /* While it is set, a refusal only sets `excused`. */
    bool excused;
    refusal_line excuse; /* The first such refusal. */
    /* What predictions can do without, and so stops only the calls that need it; or "". */
    refusal_line lacks_to_train;
    refusal_line lacks_to_evaluate;

    blueprint plan;
    berth_config *optimizer;
    bool has_legacy_optimizer;      /* One of Keras's from before TensorFlow 2.11. */
    planned_objectives *objectives; /* One for each output, or NULL. */

    berth_model *model;
    size_t weight_count;
    stored_weight *weights; /* In the order of the file's layers. */
} loader;

/* loader.c. Each of the first three gives something that lasts as long as the loader or, having set
 * `exhausted`, NULL. */
void *bt_keras_allocate(loader *self, size_t count, size_t size);
json_t *bt_keras_own_json(loader *self, json_t *value);
berth_config *bt_keras_own_config(loader *self, berth_config *config);
void bt_keras_release(loader *self);

/* Adds a line about the subject to the list of what is not supported. */
PRINTF_LIKE(2) void bt_keras_refuse(loader *self, const char *format, ...);

/* Ends a lenient part. If that had a refusal, it warns and returns true. The refusal and its
 * `remedy` go to `lack`, unless that has an earlier one; or to the warning, if it is NULL. */
bool bt_keras_put_off(loader *self, refusal_line *lack, const char *remedy);

/* Fails with that list, unless it is empty. */
berth_status bt_keras_report_refusals(loader *self);

/* Puts the path before the message of a failed call to libberth. */
berth_status bt_keras_blame_file(const loader *self, berth_status status);

/* json.c. Parses text, and replaces Python's wrapped tuples, arrays, functions and dtype policies
 * with their plain values. */
berth_status bt_keras_parse(loader *self, const char *what, const char *text, size_t bytes,
                            json_t **value);

/* The leaves of nested lists and dictionaries in Keras's order, which sorts keys. An object with a
 * class is a leaf. So is a list that begins with text, if `references`. */
json_t *bt_keras_flatten(loader *self, json_t *value, bool references);

/* A value in a few words. Numbers that are equal have the same text. */
short_text bt_keras_value_text(const json_t *value);

/* A dictionary's keys in that order, or NULL if memory ran out. */
const char **bt_keras_sorted_keys(loader *self, json_t *dictionary);

bool bt_keras_has_key(json_t *value, const char *key);

/* The text under a key, or "". */
const char *bt_keras_text(const json_t *object, const char *key);

static inline bool same(const char *first, const char *second) {
    return strcmp(first, second) == 0;
}

static inline bool begins_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool is_absent(const json_t *value) {
    return value == NULL || json_is_null(value);
}

static inline bool is_class(const blueprint *layer, const char *class_name) {
    return layer->config != NULL && same(berth_config_class(layer->config), class_name);
}

/* Berth's class for one of keras.ops has this prefix; see bt_keras_origin(). */
#define OPERATION_PREFIX "ops."

static inline bool is_operation(const berth_config *config) {
    return begins_with(berth_config_class(config), OPERATION_PREFIX);
}

static inline bool is_nested(const blueprint *layer) {
    return layer->layer_count > 0 && layer->wrapped == NULL;
}

/* What follows the group of a layer that has a model, in the paths of that model's arrays. */
static inline const char *model_folder(const berth_layer *layer) {
    return berth_layer_model(layer) != NULL ? "" : "layer/";
}

static inline bool is_model(const json_t *entry) {
    const char *class_name = bt_keras_text(entry, "class_name");
    return same(class_name, "Sequential") || same(class_name, "Functional") ||
           same(class_name, "Model");
}

/* operands.c. Sets an operation's constants from a call's arguments, or checks that they are those
 * of its `first` call. Gives the other arguments, or NULL after a refusal. */
json_t *bt_keras_read_operands(loader *self, berth_config *operation, json_t *arguments,
                               const json_t *first);

/* Moves what a call of an operation has beside its operands into the config of its `entry`. Returns
 * false after a refusal. */
bool bt_keras_gather_options(loader *self, json_t *entry);

/* Fills in what Keras leaves to the shape of an operation's first input. */
berth_config *bt_keras_size_operation(berth_config *operation, berth_shape input);

/* tensorflow_ops.c. Rewrites an entry of Keras 2 that is an op of TensorFlow as one of Keras 3, and
 * leaves any other. Returns false after a refusal. */
bool bt_keras_translate_op(loader *self, json_t *entry);

/* Takes those ops out of a model's entries that only tell a reshape the size of the batch. */
void bt_keras_drop_batch_sizes(loader *self, json_t *entries);

/* options.c. The config that an object or a name stands for, or NULL if its class is refused. A
 * `kind` of BERTH_CONFIG_UNKNOWN allows any, and a metric may be a loss. */
berth_config *bt_keras_read_config(loader *self, json_t *object, berth_config_kind kind);

/* blueprint.c. Fills in `plan`. */
berth_status bt_keras_read_blueprint(loader *self, json_t *root);

/* What berth_model_input_name() will give for a model's input, or NULL after the last. */
const char *bt_keras_input_name(const blueprint *model, size_t input);

/* calls.c. Fills in a Functional model's inputs, outputs and calls, once its layers are read. */
berth_status bt_keras_read_calls(loader *self, blueprint *model, json_t *config,
                                 const char *prefix);

/* compile.c. The first fills in `optimizer` and `objectives`, and the second hands them on. */
berth_status bt_keras_read_compile(loader *self, json_t *config);
berth_status bt_keras_compile(loader *self);

/* build.c. Makes `model`. Whole models are frozen apart, since a .h5 file's order ignores that. */
berth_status bt_keras_build(loader *self);
berth_status bt_keras_freeze(loader *self);

/* weights.c. Each sets every weight of the model, and fills in `weights`. */
berth_status bt_keras_read_weights(loader *self, hdf5_file *file);
berth_status bt_keras_read_legacy_weights(loader *self, hdf5_file *file);

/* The same for a file that does not have the model's config, whose layers may have other names.
 * The first lists those that have weights, within the group `root`, which is "" or ends in "/". */
berth_status bt_keras_list_legacy_layers(loader *self, hdf5_file *file, const char *root,
                                         json_t **names);
berth_status bt_keras_match_legacy_weights(loader *self, hdf5_file *file, const char *root,
                                           const json_t *names);

/* load_weights.c. After a failure the model may have some of the file's weights. */
berth_status bt_keras_load_weights(berth_model *model, const char *path, bool checks_only);

/* The paths of the arrays that a group of a .h5 file lists as its weights. */
berth_status bt_keras_list_legacy_arrays(loader *self, hdf5_file *file, const char *group,
                                         json_t **paths);

/* Takes an array that must suit `weight`, as its value or its state, into memory for free(). */
berth_status bt_keras_take_array(hdf5_file *file, const char *array, const stored_weight *weight,
                                 void **data, size_t *bytes);

/* state.c. Each restores the optimizer's step count, learning rate and state. */
berth_status bt_keras_read_state(loader *self, hdf5_file *file);
berth_status bt_keras_read_legacy_state(loader *self, hdf5_file *file);

#endif
