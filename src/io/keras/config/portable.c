/* Makes a config that Keras on TensorFlow runs. Each function here that returns a bool changes JSON
 * in place, and gives false if memory ran out. */
#include "io/keras/config/portable.h"

#include <stdlib.h>

static const char *const own_options[] = {"activity_reduction",
                                          "penalized_if_frozen",
                                          "moving_variance_ddof",
                                          "logits_behind",
                                          "at_inference",
                                          "masked_scores",
                                          "input_masks",
                                          "least_norm",
                                          "output_mask",
                                          "intersects_masks",
                                          "repeats_masked_outputs",
                                          "state_batch_size",
                                          "folds_steps",
                                          "masks_beside_states",
                                          "schedule_decay",
                                          "keeps_zero_targets"};

bool bt_keras_is_own_option(const char *name) {
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(own_options); i++) {
        found = found || same(name, own_options[i]);
    }
    return found;
}

static void drop_own_options(json_t *value) {
    json_t *options = json_object_get(value, "config");
    for (size_t i = 0; i < COUNT_OF(own_options); i++) {
        json_object_del(options, own_options[i]);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        drop_own_options(json_array_get(value, i));
    }
    for (void *at = json_object_iter(value); at != NULL; at = json_object_iter_next(value, at)) {
        drop_own_options(json_object_iter_value(at));
    }
}

/* TensorFlow names its ops after their layers. A whole name, or a part after ">", begins so, */
static bool can_begin_name(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '.';
}

/* and goes on so. */
static bool can_continue_name(const char *rest) {
    return can_begin_name(*rest) || *rest == '_' || *rest == '-' || *rest == '/' ||
           (*rest == '>' && can_begin_name(rest[1]));
}

/* The name with "_" for each character that TensorFlow refuses. */
static json_t *plain_name(const char *name) {
    char *letters = malloc(strlen(name) + 1);
    size_t length = 0;
    for (const char *next = name; letters != NULL && *next != '\0'; next++) {
        bool continues_character = (*next & 0xC0) == 0x80;
        if (!continues_character) {
            letters[length++] = (char)(can_continue_name(next) ? *next : '_');
        }
    }
    json_t *plain = letters == NULL ? NULL : json_stringn(letters, length);
    free(letters);
    return plain;
}

/* For a model or a loss, whose name begins those of its ops. */
static bool rename_outermost(json_t *object, const char *prefix) {
    json_t *options = json_object_get(object, "config");
    if (is_absent(json_object_get(options, "name"))) {
        return true;
    }
    json_t *plain = plain_name(bt_keras_text(options, "name"));
    const char *text = json_string_value(plain);
    json_t *name =
        text == NULL ? NULL : json_sprintf("%s%s", can_begin_name(text[0]) ? "" : prefix, text);
    json_decref(plain);
    return json_object_set_new(options, "name", name) == 0;
}

/* Numbers `stem`, which it takes over, until it is no key of `taken`; and then makes it one. */
static json_t *claim(json_t *taken, json_t *stem) {
    json_t *name = json_incref(stem);
    for (size_t number = 1; name != NULL && json_object_get(taken, json_string_value(name));
         number++) {
        json_decref(name);
        name = json_sprintf("%s_%s", json_string_value(stem), bt_io_format("%zu", number).text);
    }
    json_decref(stem);
    if (name != NULL && json_object_set(taken, json_string_value(name), json_true()) != 0) {
        json_decref(name);
        return NULL;
    }
    return name;
}

/* A reference is [layer, call, output]. */
static bool is_reference(const json_t *value) {
    return json_is_string(json_array_get(value, 0));
}

static bool rename_references(json_t *value, const json_t *renamed) {
    if (is_reference(value)) {
        json_t *name = json_object_get(renamed, json_string_value(json_array_get(value, 0)));
        return name == NULL || json_array_set(value, 0, name) == 0;
    }
    bool done = true;
    for (size_t i = 0; done && i < json_array_size(value); i++) {
        done = rename_references(json_array_get(value, i), renamed);
    }
    for (void *at = json_object_iter(value); done && at; at = json_object_iter_next(value, at)) {
        done = rename_references(json_object_iter_value(at), renamed);
    }
    return done;
}

/* An input has no ops, so any name will do, unless it is also an output and names a loss. */
static bool needs_plain_name(const json_t *layer, const json_t *outputs) {
    const char *name = bt_keras_text(json_object_get(layer, "config"), "name");
    bool needs = !same(bt_keras_text(layer, "class_name"), "InputLayer");
    for (size_t i = 0; !needs && !is_reference(outputs) && i < json_array_size(outputs); i++) {
        needs = same(json_string_value(json_array_get(json_array_get(outputs, i), 0)), name);
    }
    return needs;
}

/* Notes any new name in `renamed`, under the old one. */
static bool rename_layer(json_t *layer, json_t *taken, json_t *renamed) {
    json_t *options = json_object_get(layer, "config");
    const char *old = bt_keras_text(options, "name");
    json_t *name = plain_name(old);
    if (json_equal(name, json_object_get(options, "name"))) {
        json_decref(name);
        return true;
    }
    name = claim(taken, name);
    return json_object_set_new(renamed, old, name) == 0 &&
           json_object_set(options, "name", name) == 0 &&
           (json_object_get(layer, "name") == NULL || json_object_set(layer, "name", name) == 0);
}

static bool rename_own_layers(json_t *options, json_t *taken, json_t *renamed) {
    json_t *layers = json_object_get(options, "layers");
    json_t *outputs = json_object_get(options, "output_layers");
    size_t count = json_array_size(layers);
    bool done = taken != NULL && renamed != NULL;
    for (size_t i = 0; done && i < count; i++) {
        const json_t *layer = json_object_get(json_array_get(layers, i), "config");
        done = json_object_set(taken, bt_keras_text(layer, "name"), json_true()) == 0;
    }
    for (size_t i = 0; done && i < count; i++) {
        json_t *layer = json_array_get(layers, i);
        done = !needs_plain_name(layer, outputs) || rename_layer(layer, taken, renamed);
    }
    for (size_t i = 0; done && i < count; i++) {
        done =
            rename_references(json_object_get(json_array_get(layers, i), "inbound_nodes"), renamed);
    }
    return done && rename_references(json_object_get(options, "input_layers"), renamed) &&
           rename_references(outputs, renamed);
}

/* Does nothing to a layer that is no model. */
static bool rename_layers(json_t *model) {
    json_t *options = json_object_get(model, "config");
    json_t *layers = json_object_get(options, "layers");
    if (layers == NULL) {
        return true;
    }
    json_t *taken = json_object();
    json_t *renamed = json_object();
    bool done = rename_own_layers(options, taken, renamed);
    json_decref(taken);
    json_decref(renamed);
    for (size_t i = 0; done && i < json_array_size(layers); i++) {
        json_t *layer = json_array_get(layers, i);
        done = rename_layers(layer) &&
               rename_layers(json_object_get(json_object_get(layer, "config"), "layer"));
    }
    return done;
}

/* Whether the keys of a dictionary, which are in sorted order, stay in it when they are plain. */
static bool stays_sorted(json_t *dictionary, bool *sorted) {
    json_t *previous = NULL;
    const char *key = NULL;
    json_t *value = NULL;
    *sorted = true;
    json_object_foreach(dictionary, key, value) {
        json_t *plain = plain_name(key);
        *sorted &= previous == NULL || plain == NULL ||
                   strcmp(json_string_value(previous), json_string_value(plain)) < 0;
        json_decref(previous);
        previous = plain;
        if (plain == NULL) {
            return false;
        }
    }
    json_decref(previous);
    return true;
}

/* The order of the outputs is that of their keys, and decides that of the layers and their weights.
 * So keys that would change places, or become equal, are numbered. */
static bool rename_keys(json_t *holder, const char *entry) {
    json_t *old = json_object_get(holder, entry);
    size_t count = json_object_size(old);
    bool sorted = true;
    if (count == 0) {
        return true;
    }
    json_t *renamed = json_object();
    bool done = stays_sorted(old, &sorted);
    int digits = snprintf(NULL, 0, "%zu", count - 1);
    for (void *at = json_object_iter(old); done && at; at = json_object_iter_next(old, at)) {
        json_t *plain = plain_name(json_object_iter_key(at));
        json_t *key =
            sorted || plain == NULL
                ? json_incref(plain)
                : json_sprintf("%s_%s",
                               bt_io_format("%0*zu", digits, json_object_size(renamed)).text,
                               json_string_value(plain));
        done = json_object_set(renamed, json_string_value(key), json_object_iter_value(at)) == 0;
        json_decref(plain);
        json_decref(key);
    }
    return json_object_set_new(holder, entry, renamed) == 0 && done;
}

/* With several outputs, each key names a loss. */
static bool rename_output_keys(json_t *root) {
    static const char *const arguments[] = {"loss", "loss_weights", "metrics", "weighted_metrics"};
    json_t *options = json_object_get(root, "config");
    if (json_object_size(json_object_get(options, "output_layers")) < 2) {
        return true;
    }
    bool done = rename_keys(options, "output_layers");
    for (size_t i = 0; done && i < COUNT_OF(arguments); i++) {
        done = rename_keys(json_object_get(root, "compile_config"), arguments[i]);
    }
    return done;
}

/* Keras 3.4 refuses the threshold 0, by which an accuracy takes logits. No logit that matters lies
 * between that and this one. */
static bool raise_threshold(json_t *options) {
    static const double least_threshold = 1e-30;
    return json_number_value(json_object_get(options, "threshold")) != 0 ||
           json_object_set_new(options, "threshold", json_real(least_threshold)) == 0;
}

/* A metric's name is only that of its score, unless the metric is a loss. */
static bool mend_objectives(json_t *value) {
    if (same(bt_keras_text(value, "module"), "keras.losses")) {
        return rename_outermost(value, "loss");
    }
    if (same(bt_keras_text(value, "class_name"), "BinaryAccuracy")) {
        return raise_threshold(json_object_get(value, "config"));
    }
    bool done = true;
    for (size_t i = 0; done && i < json_array_size(value); i++) {
        done = mend_objectives(json_array_get(value, i));
    }
    for (void *at = json_object_iter(value); done && at; at = json_object_iter_next(value, at)) {
        done = mend_objectives(json_object_iter_value(at));
    }
    return done;
}

static const double steeper_scale = 1.2;

/* Keras takes a layer as an activation, and its hard_sigmoid has five sixths of Keras 2's slope. A
 * Pipeline, unlike a Sequential, takes any shape. Before Keras 3.6, which lacks it, loading fails.
 */
static json_t *steeper_hard_sigmoid(void) {
#define LAYER "{s:s, s:s, s:o}", "module", "keras.layers", "class_name"
    json_t *scaling = json_pack(LAYER, "Rescaling", "config",
                                json_pack("{s:f, s:f}", "scale", steeper_scale, "offset", 0.0));
    json_t *function =
        json_pack(LAYER, "Activation", "config", json_pack("{s:s}", "activation", "hard_sigmoid"));
    return json_pack(LAYER, "Pipeline", "config",
                     json_pack("{s:[o, o]}", "layers", scaling, function));
#undef LAYER
}

bool bt_keras_is_steeper_hard_sigmoid(json_t *object) {
    const char *names[4] = {NULL};
    double scale = 0;
    double offset = 0;
    return json_unpack(object, "{s:s, s:{s:[{s:s, s:{s:F, s:F}}, {s:s, s:{s:s}}!]}}", "class_name",
                       &names[0], "config", "layers", "class_name", &names[1], "config", "scale",
                       &scale, "offset", &offset, "class_name", &names[2], "config", "activation",
                       &names[3]) == 0 &&
           same(names[0], "Pipeline") && same(names[1], "Rescaling") && scale == steeper_scale &&
           offset == 0 && same(names[2], "Activation") && same(names[3], "hard_sigmoid");
}

static bool mend_activations(json_t *value) {
    bool done = true;
    for (size_t i = 0; done && i < json_array_size(value); i++) {
        done = mend_activations(json_array_get(value, i));
    }
    for (void *at = json_object_iter(value); done && at; at = json_object_iter_next(value, at)) {
        const char *key = json_object_iter_key(at);
        done = strstr(key, "activation") && same(bt_keras_text(value, key), KERAS_2_HARD_SIGMOID)
                   ? json_object_iter_set_new(value, at, steeper_hard_sigmoid()) == 0
                   : mend_activations(json_object_iter_value(at));
    }
    return done;
}

json_t *bt_keras_make_portable(json_t *root) {
    drop_own_options(root);
    if (rename_outermost(root, "model") && rename_layers(root) && rename_output_keys(root) &&
        mend_activations(json_object_get(root, "config")) &&
        mend_objectives(json_object_get(root, "compile_config"))) {
        return root;
    }
    json_decref(root);
    return NULL;
}
