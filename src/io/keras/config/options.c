/* Makes a config from one of Keras's objects, option by option, and refuses what would be lost. */
#include <math.h>

#include "io/keras/config/custom.h"
#include "io/keras/config/nonfinite.h"
#include "io/keras/config/origins.h"
#include "io/keras/config/portable.h"
#include "io/keras/loader.h"

/* Options that a class of Berth's may lack, with a value at which each changes nothing. NULL stands
 * for any value. A name that begins with "_" is the end of a name. */
static const struct {
    const char *name;
    const char *value;
} harmless[] = {
    /* Every layer. What describes a Sequential model's input is read apart. */
    {"dtype", "\"float32\""},
    {"dtype", "null"},
    {"autocast", NULL},
    {"data_format", "\"channels_last\""},
    {"data_format", "null"},
    {"_constraint", "null"},
    {"batch_shape", NULL},
    {"batch_input_shape", NULL},
    /* Inputs, Embedding and Dense. */
    {"sparse", "false"},
    {"ragged", "false"},
    {"optional", "false"},
    {"input_length", NULL},
    {"quantization_config", "null"},
    /* What convolutions inherit and do not use. */
    {"groups", "1"},
    {"kernel_initializer", NULL},
    {"kernel_regularizer", "null"},
    /* Normalizing and random layers. */
    {"fused", NULL},
    {"renorm", "false"},
    {"renorm_clipping", NULL},
    {"renorm_momentum", NULL},
    {"noise_shape", "null"},
    {"value_range", NULL},
    /* Operations. */
    {"initial", "null"},
    /* Attention in Keras 2. Each call is given `causal`, as its flag. */
    {"query_shape", NULL},
    {"key_shape", NULL},
    {"value_shape", NULL},
    {"causal", NULL},
    /* Recurrent layers. */
    {"implementation", NULL},
    {"use_cudnn", NULL},
    {"enable_caching_device", NULL},
    {"time_major", "false"},
    /* Optimizers. */
    {"decay", NULL}, /* bt_keras_adapt_optimizer() reads it. */
    {"loss_scale_factor", NULL},
    {"jit_compile", NULL},
    {"is_legacy_optimizer", NULL},
    /* Losses and metrics. */
    {"fn", NULL},
    {"axis", "-1"},
    {"from_sorted_ids", "false"},
    {"top_k", "null"},
    {"thresholds", "null"},
    {"multi_label", "false"},
    {"num_labels", NULL},
    {"label_weights", "null"},
};

/* Earlier names of options, and of their values. */
static const struct {
    const char *old;
    const char *name;
} old_names[] = {{"lr", "learning_rate"}, {"alpha", "negative_slope"}};

static const struct {
    const char *option;
    const char *old;
    const char *value;
} old_values[] = {
    {"activation", "swish", "silu"},
    {"activation", "hard_swish", "hard_silu"},
    {"activation", "softmax_v2", "softmax"},
    {"distribution", "normal", "truncated_normal"},
    {"reduction", "auto", "sum_over_batch_size"},
};

/* Keras up to 2.5 lists the evenly spaced thresholds that AUC would have had anyway. */
static bool is_even_grid(const berth_config *config, const json_t *thresholds) {
    const berth_option *count = berth_config_find(config, "num_thresholds");
    size_t size = json_array_size(thresholds);
    bool even = count != NULL && json_is_array(thresholds) && (double)size + 2 == count->number;
    for (size_t i = 0; even && i < size; i++) {
        double expected = (double)(i + 1) / (double)(size + 1);
        even = fabs(json_number_value(json_array_get(thresholds, i)) - expected) < 1e-9;
    }
    return even;
}

/* Whether a dtype is a mixed policy or, if `of_values`, a type that such a policy gives values. */
static bool is_widened(loader *self, const char *dtype, bool of_values) {
    const char *type = of_values                      ? dtype
                       : begins_with(dtype, "mixed_") ? dtype + strlen("mixed_")
                                                      : "";
    bool is_half = same(type, "float16") || same(type, "bfloat16");
    if (is_half && !self->warned_of_precision) {
        WARN(self, "the model computes in %s, but Berth runs it, and saves it, in float32", type);
        self->warned_of_precision = true;
    }
    return is_half;
}

static void check_harmless(loader *self, const berth_config *config, const char *name,
                           const json_t *value) {
    if (same(name, "dtype") && json_is_string(value) &&
        is_widened(self, json_string_value(value), false)) {
        return;
    }
    short_text text = bt_keras_value_text(value);
    const char *ending = strrchr(name, '_');
    const char *allowed = NULL;
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        if (same(name, harmless[i].name) || (ending != NULL && same(ending, harmless[i].name))) {
            if (harmless[i].value == NULL || same(harmless[i].value, text.text)) {
                return;
            }
            allowed = allowed != NULL ? allowed : harmless[i].value;
        }
    }
    if (allowed == NULL) {
        bt_keras_refuse(self, "%.100s is %s, but Berth has no such option", name, text.text);
    } else if (!same(name, "thresholds") || !is_even_grid(config, value)) {
        bt_keras_refuse(self, "%.100s is %s, but must be %s", name, text.text, allowed);
    }
}

static const char *current_name(const loader *self, const berth_config *config, const char *name) {
    if (self->multi_backend && same(name, "clipnorm")) {
        return "global_clipnorm"; /* It took the norm of all the gradients together. */
    }
    for (size_t i = 0; i < COUNT_OF(old_names); i++) {
        if (same(name, old_names[i].old) && berth_config_find(config, old_names[i].name) != NULL) {
            return old_names[i].name;
        }
    }
    return name;
}

static void set_text(loader *self, berth_config *config, const char *name, const char *text) {
    if (same(name, "dtype") && is_widened(self, text, true)) {
        text = "float32";
    }
    if (self->version < KERAS_3 && same(text, "hard_sigmoid")) {
        text = KERAS_2_HARD_SIGMOID;
    }
    if (self->multi_backend && same(name, "interpolation") && same(text, "bilinear")) {
        bt_keras_refuse(self, "interpolation is bilinear as up to Keras 2.3, which shifts images");
    }
    for (size_t i = 0; i < COUNT_OF(old_values); i++) {
        if (same(name, old_values[i].option) && same(text, old_values[i].old)) {
            text = old_values[i].value;
        }
    }
    berth_set_text(config, name, text);
}

/* Berth's lists are flat, which loses nothing only for edges and for a full set of statistics. */
static void set_list(loader *self, berth_config *config, const char *name, json_t *list) {
    bool may_nest = same(name, "padding") || same(name, "cropping") || same(name, "mean") ||
                    same(name, "variance") || same(name, "pad_width");
    json_t *items = may_nest ? bt_keras_flatten(self, list, false) : list;
    size_t count = json_array_size(items);
    double *numbers = bt_keras_allocate(self, count, sizeof *numbers);
    for (size_t i = 0; numbers != NULL && i < count; i++) {
        if (json_is_null(json_array_get(items, i)) &&
            berth_config_find(config, name)->takes_open_size) {
            numbers[i] = BERTH_OPEN_SIZE;
            continue;
        }
        if (!json_is_number(json_array_get(items, i))) {
            bt_keras_refuse(self, "%s is not a plain list of numbers", name);
            return;
        }
        numbers[i] = bt_keras_number(json_array_get(items, i));
    }
    berth_set_list(config, name, numbers, count);
}

static void set_inner_config(loader *self, berth_config *config, const char *name, json_t *object) {
    if (strstr(name, "_initializer") != NULL &&
        same(bt_keras_text(object, "class_name"), "Identity")) {
        self->exhausted |=
            json_object_set_new(object, "class_name", json_string("IdentityInitializer")) != 0;
    }
    short_text outer = self->subject;
    self->subject = bt_io_format("%s: %s", outer.text, name);
    berth_config *inner = NULL;
    if (is_model(object)) {
        bt_keras_refuse(self,
                        "it is a whole model, which only an outermost TimeDistributed can wrap");
    } else {
        inner = bt_keras_read_config(self, object, BERTH_CONFIG_UNKNOWN);
    }
    self->subject = outer;
    const char *own_name = bt_keras_text(json_object_get(object, "config"), "name");
    if (berth_config_kind_of(inner) == BERTH_CONFIG_LAYER && own_name[0] != '\0' &&
        strchr(own_name, '/') == NULL) {
        berth_set_text(inner, "name", own_name);
    }
    if (inner != NULL) {
        berth_set_config(config, name, berth_config_copy(inner));
    }
}

static void set_option(loader *self, berth_config *config, const char *name, json_t *value) {
    bool is_flag = berth_config_find(config, name)->type == BERTH_OPTION_FLAG;
    berth_config *function = json_is_string(value) && strstr(name, "activation") != NULL
                                 ? bt_keras_read_custom(self, value, BERTH_CONFIG_LAYER)
                                 : NULL;
    if (json_is_boolean(value) || (is_flag && json_is_number(value))) {
        berth_set_flag(config, name, json_is_true(value) || json_number_value(value) != 0);
    } else if (json_is_number(value)) {
        berth_set_number(config, name, bt_keras_number(value));
    } else if (function != NULL) {
        berth_set_config(config, name, function);
    } else if (json_is_string(value)) {
        set_text(self, config, name, json_string_value(value));
    } else if (json_is_array(value)) {
        set_list(self, config, name, value);
    } else if (bt_keras_is_steeper_hard_sigmoid(value)) {
        berth_set_text(config, name, KERAS_2_HARD_SIGMOID);
    } else if (json_is_object(value)) {
        set_inner_config(self, config, name, value);
    } else {
        berth_set_none(config, name);
    }
}

/* The reader of a file called no setter, and so is not told of one. */
static void refuse_value(loader *self, const char *name, const json_t *value, const char *mistake) {
    if (strstr(mistake, "berth_set_") != NULL) {
        bt_keras_refuse(self, "%s cannot be %s", name, bt_keras_value_text(value).text);
    } else {
        bt_keras_refuse(self, "%s", mistake);
    }
}

static void warn_of_initializer(loader *self, const char *name, const json_t *value) {
    if (!self->warned_of_initializers) {
        WARN(self,
             "%s: %s is %s, which Berth does not support as it is; the file's weights are used, "
             "and a saved model has the default in place of each such initializer",
             self->subject.text, name, bt_keras_value_text(value).text);
    }
    self->warned_of_initializers = true;
}

/* Where an option that predictions do not need is missed, by the end of its name; or NULL. */
static refusal_line *lack_without(loader *self, const char *ending) {
    if (ending != NULL && same(ending, "_constraint")) {
        return &self->lacks_to_train;
    }
    return ending != NULL && same(ending, "_regularizer") ? &self->lacks_to_evaluate : NULL;
}

/* A config keeps only its first mistake, so each option is tried on a copy. Takes over `config`. */
static berth_config *read_option(loader *self, berth_config *config, const char *key,
                                 json_t *value) {
    const char *name = current_name(self, config, key);
    if (berth_config_find(config, name) == NULL) {
        check_harmless(self, config, name, value);
        return config;
    }
    const char *ending = strrchr(name, '_');
    bool dispensable =
        self->has_weights && !self->lenient && ending != NULL && same(ending, "_initializer");
    refusal_line *lack = self->lenient ? NULL : lack_without(self, ending);
    self->lenient |= dispensable || lack != NULL;
    berth_config *trial = berth_config_copy(config);
    if (berth_config_mistake(trial) == NULL) {
        set_option(self, trial, name, value);
    }
    bool failed = berth_config_mistake(trial) != NULL;
    if (failed) {
        refuse_value(self, name, value, berth_config_mistake(trial));
    }
    if (dispensable) {
        failed = self->excused;
        self->lenient = self->excused = false;
        if (failed) {
            warn_of_initializer(self, name, value);
        }
    }
    if (lack != NULL) {
        failed = bt_keras_put_off(self, lack, "to do without it, compile the model again");
    }
    berth_config_destroy(failed ? trial : config);
    return failed ? config : trial;
}

/* Keras takes names such as "Adam" and "MSE" in either case. */
static berth_config *create_by_name(const char *name) {
    name = same(name, "kullback_leibler_divergence") ? "kl_divergence" : name;
    berth_config *config = berth_config_from_class(name);
    if (berth_config_kind_of(config) != BERTH_CONFIG_UNKNOWN) {
        return config;
    }
    berth_config_destroy(config);
    short_text lower = bt_io_format("%s", name);
    for (char *letter = lower.text; *letter != '\0'; letter++) {
        *letter = (char)(*letter >= 'A' && *letter <= 'Z' ? *letter - 'A' + 'a' : *letter);
    }
    return berth_config_from_class(lower.text);
}

static short_text class_name_of(const json_t *object, const char *class_name) {
    return bt_keras_class_name(bt_keras_text(object, "module"), class_name);
}

static bool is_from_ops(const json_t *object) {
    return begins_with(class_name_of(object, "").text, OPERATION_PREFIX);
}

static bool is_out_of_memory(const berth_config *config) {
    return same(berth_config_mistake(config), "out of host memory");
}

#define REGISTER_IT "; a layer, a loss or a metric can be registered from C: see berth/custom.h"

/* Why a class cannot be read, or NULL. An op or a user's class may have a layer's name. */
static const char *objection(const json_t *object, const berth_config *config,
                             berth_config_kind kind) {
    const char *module = bt_keras_text(object, "module");
    module += begins_with(module, "tf_keras") ? strlen("tf_") : 0;
    const char *class_name = bt_keras_text(object, "class_name");
    if (strstr(class_name, "Lambda") != NULL || same(class_name, "__lambda__")) {
        return "Berth never runs code from a file; use layers in its place, or give "
               "berth_register_layer() a function of this name";
    }
    if (is_from_ops(object) && berth_config_kind_of(config) == BERTH_CONFIG_UNKNOWN &&
        !is_out_of_memory(config)) {
        return "Berth does not have this one of keras.ops; write it with others, or with layers";
    }
    if (json_object_get(object, "module") != NULL && !same(module, "keras") &&
        !begins_with(module, "keras.")) {
        return "it is not one of Keras's own classes" REGISTER_IT;
    }
    berth_config_kind found = berth_config_kind_of(config);
    if (found == BERTH_CONFIG_UNKNOWN) {
        return is_out_of_memory(config) ? berth_config_mistake(config)
                                        : "Berth has no such class" REGISTER_IT;
    }
    bool suits = kind == BERTH_CONFIG_UNKNOWN || found == kind ||
                 (kind == BERTH_CONFIG_METRIC && found == BERTH_CONFIG_LOSS);
    return suits ? NULL : "it cannot be used there";
}

/* A custom layer's regularizer or constraint, which predictions do not need. */
static berth_config *read_weight_rule(loader *self, berth_config *config, const char *name,
                                      json_t *object) {
    if (self->lenient) {
        set_inner_config(self, config, name, object);
        return config;
    }
    self->lenient = true;
    set_inner_config(self, config, name, object);
    bt_keras_put_off(self, lack_without(self, strrchr(name, '_')),
                     "to do without it, compile the model again");
    return config;
}

/* Reads the options that every class of its kind has, and the rules for its weights. */
static berth_config *finish_custom(loader *self, berth_config *config, json_t *options) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(options, key, value) {
        if (json_is_object(value) && bt_keras_is_weight_rule(config, key)) {
            config = read_weight_rule(self, config, key, value);
        } else if (same(key, "dtype") ||
                   (berth_config_find(config, key) != NULL && !begins_with(key, "keras_"))) {
            config = read_option(self, config, key, value);
        }
    }
    return bt_keras_own_config(self, config);
}

berth_config *bt_keras_read_config(loader *self, json_t *object, berth_config_kind kind) {
    berth_config *custom = bt_keras_read_custom(self, object, kind);
    if (custom != NULL) {
        return finish_custom(self, custom, json_object_get(object, "config"));
    }
    const char *class_name = bt_keras_text(object, "class_name");
    if (kind == BERTH_CONFIG_OPTIMIZER && begins_with(class_name, "Custom>")) {
        class_name += strlen("Custom>"); /* So TensorFlow 2.11 to 2.15 name their own. */
    }
    short_text name = class_name_of(object, class_name);
    berth_config *config = json_is_string(object) ? create_by_name(json_string_value(object))
                                                  : berth_config_from_class(name.text);
    const char *problem = objection(object, config, kind);
    if (problem != NULL) {
        if (kind == BERTH_CONFIG_UNKNOWN) {
            bt_keras_refuse(self, "%s: %s", bt_keras_value_text(object).text, problem);
        } else {
            bt_keras_refuse(self, "%s", problem);
        }
        berth_config_destroy(config);
        return NULL;
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(object, "config"), key, value) {
        config = same(key, "name") ? config : read_option(self, config, key, value);
    }
    if (berth_config_find(config, "reset_after") != NULL &&
        json_object_get(json_object_get(object, "config"), "reset_after") == NULL) {
        berth_set_flag(config, "reset_after", false); /* Keras had only that form up to 2.1.4. */
    }
    return bt_keras_own_config(self, config);
}
