/* One config has meant different things to different versions of Keras. This sets the options of
 * Berth's own by which a model goes on meaning what its writer meant. */
#include "io/keras/config/meanings.h"

#include <math.h>

/* Each is the first version with a new meaning, as found in its source. TensorFlow's Keras was
 * 2.1.6-tf up to TensorFlow 1.12, 2.2.4-tf up to 2.1, 2.3.0-tf in 2.2, and 2.4.0 in 2.3 and 2.4. */
enum {
    STANDALONE_FUSED_NORMALIZATION = 20103,
    STANDALONE_SAMPLE_VARIANCE = 20104,
    STANDALONE_OWN_LOGITS = 20300,
    STANDALONE_SIGNED_HINGE = 20300,
    TENSORFLOW_SIGNED_HINGE = 20204,
    TENSORFLOW_MEAN_ACTIVITY = 20204,
    TENSORFLOW_OWN_LOGITS = 20204,
    TENSORFLOW_2_2 = 20300, /* It casts a nested model's inputs, and picks accuracy by shape. */
    TENSORFLOW_CROPS_FIRST = 20700,
    TENSORFLOW_CLIPS_CONTRAST = 20900,
    KERAS_SHARED_AUGMENTATION = 30600, /* The image layers were rewritten on a common base. */
    KERAS_IDLE_AUGMENTATION = 30800,   /* From it on, none of the random ones acts at inference. */
    KERAS_ATTENTION_MASKS = 21000,     /* MultiHeadAttention begins to heed its inputs' masks. */
    KERAS_TINY_UNIT_NORMS = 30600,
    KERAS_FUSED_ATTENTION = 30700,
    KERAS_TAKEN_MASKS = 30800,
    KERAS_ZEROED_SOFTMAX = 31000,
    KERAS_ZEROED_ATTENTION = 31600,
    KERAS_UNITED_MASKS = 30400,
    KERAS_GIVEN_MASKS = 31100,
    KERAS_MEAN_ACTIVITY = 31400
};

static bool is_before_tensorflow_2_2(const loader *self) {
    return self->multi_backend || self->version < TENSORFLOW_2_2;
}

/* Keras 3's JSON names no version, and is taken for the latest. */
static bool is_before(const loader *self, int version) {
    return self->version < (self->version_guessed && version > KERAS_3 ? KERAS_3 : version);
}

static bool sums_activity(const loader *self) {
    return self->version >= KERAS_3
               ? self->version < KERAS_MEAN_ACTIVITY
               : self->multi_backend || self->version < TENSORFLOW_MEAN_ACTIVITY;
}

static void adapt_activity(loader *self, berth_config *layer) {
    if (berth_config_find(layer, "activity_regularizer")->config == NULL &&
        !same(berth_config_class(layer), "ActivityRegularization")) {
        return;
    }
    if (!self->version_guessed && sums_activity(self)) {
        berth_set_text(layer, "activity_reduction", "sum");
    } else if (self->version_guessed && self->version >= KERAS_3 && !self->warned_of_activity) {
        self->warned_of_activity = true;
        WARN(self, "it names no version of Keras, so activity penalties are divided by the batch "
                   "size, as from Keras 3.14 on; a .keras file from an earlier one keeps its sums");
    }
}

static bool has_weight_regularizer(const berth_config *layer) {
    const berth_option *option = NULL;
    bool found = false;
    for (size_t i = 0; (option = berth_config_option(layer, i)) != NULL; i++) {
        berth_config_kind kind = berth_config_kind_of(option->config);
        found |=
            (kind == BERTH_CONFIG_REGULARIZER && !same(option->name, "activity_regularizer")) ||
            (kind == BERTH_CONFIG_LAYER && has_weight_regularizer(option->config));
    }
    return found;
}

/* Whether TensorFlow's fused kernel ran, whose moving variance has Bessel's correction. */
static bool is_fused(const loader *self, const berth_config *layer, berth_shape sample) {
    double axis = berth_config_find(layer, "axis")->number;
    bool is_last = axis == -1 || axis == (double)sample.rank;
    bool is_first = axis == 1 || axis == (double)-sample.rank;
    if (self->multi_backend) {
        return self->version >= STANDALONE_FUSED_NORMALIZATION && sample.rank == 3 && is_last;
    }
    bool takes_rank = sample.rank == 3 || (sample.rank == 4 && self->version >= KERAS_2_4);
    return takes_rank && (is_last || is_first) &&
           berth_config_find(layer, "synchronized")->number == 0;
}

/* Standalone Keras made a correction of its own, even on top of the fused kernel's. */
static void adapt_moving_variance(const loader *self, berth_config *layer, berth_shape sample) {
    double corrections[2];
    size_t count = 0;
    if (is_fused(self, layer, sample)) {
        corrections[count++] = 1;
    }
    if (self->multi_backend && self->version >= STANDALONE_SAMPLE_VARIANCE) {
        corrections[count++] = 1 + berth_config_find(layer, "epsilon")->number;
    }
    if (count > 0) {
        berth_set_list(layer, "moving_variance_ddof", corrections, count);
    }
}

/* Turns a single number into the list that it stood for, which Keras 3.16 takes at any size. */
static void spell_out(berth_config *layer, const char *name, double first_sign) {
    const berth_option *factor = berth_config_find(layer, name);
    if (factor->type == BERTH_OPTION_NUMBER) {
        double size = fabs(factor->number);
        berth_set_list(layer, name, (const double[]){first_sign * size, size}, 2);
    }
}

static void adapt_augmentation(loader *self, berth_config *layer) {
    const char *class_name = berth_config_class(layer);
    bool is_early = self->version < KERAS_SHARED_AUGMENTATION;
    if (same(class_name, "RandomCrop")) {
        const char *early =
            self->version < TENSORFLOW_CROPS_FIRST ? "resize_and_crop" : "crop_and_resize";
        berth_set_text(layer, "at_inference", is_early ? early : "slice");
    } else if (same(class_name, "RandomRotation")) {
        spell_out(layer, "factor", -1);
    } else if (same(class_name, "RandomContrast") && is_early) {
        spell_out(layer, "factor", 1);
        if (self->version < TENSORFLOW_CLIPS_CONTRAST) {
            berth_set_list(layer, "value_range", (const double[]){-INFINITY, INFINITY}, 2);
        }
    }
}

void bt_keras_check_meaning(loader *self, const berth_config *layer) {
    if (same(berth_config_class(layer), "Solarization") &&
        is_before(self, KERAS_IDLE_AUGMENTATION)) {
        bt_keras_refuse(self, "before Keras 3.8 it also acted at inference; load and save the "
                              "model with a later version");
    }
}

static void adapt_attention(loader *self, berth_config *layer) {
    bool has_heads = berth_config_find(layer, "use_gate") != NULL;
    bool has_one_head = berth_config_find(layer, "use_scale") != NULL;
    if (berth_config_find(layer, "masked_scores") != NULL &&
        is_before(self, has_one_head ? KERAS_ZEROED_ATTENTION : KERAS_ZEROED_SOFTMAX)) {
        bool may_fuse = has_heads && !is_before(self, KERAS_FUSED_ATTENTION);
        berth_set_text(layer, "masked_scores", may_fuse ? "lowered_unless_fused" : "lowered");
    }
    if (berth_config_find(layer, "input_masks") != NULL && is_before(self, KERAS_TAKEN_MASKS)) {
        berth_set_text(layer, "input_masks",
                       is_before(self, KERAS_ATTENTION_MASKS) ? "ignored" : "kept");
    }
    if (has_heads && self->version < KERAS_3 &&
        berth_config_find(layer, "activity_regularizer")->config != NULL) {
        WARN(self, "Keras 2 counts the activity penalty of a MultiHeadAttention's output twice; "
                   "Berth counts it once, as Keras 3 does");
    }
}

/* TensorFlow's l2_normalize() held the sum of squares, and not its root, to 1e-12. */
static void adapt_least_norm(const loader *self, berth_config *layer) {
    bool is_dot = same(berth_config_class(layer), "Dot");
    if (berth_config_find(layer, "least_norm") != NULL &&
        is_before(self, is_dot ? KERAS_3 : KERAS_TINY_UNIT_NORMS)) {
        berth_set_number(layer, "least_norm", 1e-6);
    }
}

static bool has_class(const berth_config *layer, const char *name) {
    return same(berth_config_class(layer), name);
}

static void adapt_masks(const loader *self, berth_config *layer) {
    static const char *const unmasked_in_keras_2[] = {"Normalization", "Rescaling", "Identity"};
    bool is_distributed = has_class(layer, "TimeDistributed");
    if (self->version >= KERAS_3 && !self->is_own && !self->version_guessed) {
        if (self->version >= KERAS_LOST_MASKS &&
            (is_distributed || berth_config_find(layer, "state_batch_size") != NULL)) {
            berth_set_text(layer, "output_mask", "none");
        } else if (is_distributed) {
            berth_set_text(layer, "output_mask", "incoming");
        }
    }
    for (size_t i = 0; self->version < KERAS_3 && i < COUNT_OF(unmasked_in_keras_2); i++) {
        if (has_class(layer, unmasked_in_keras_2[i])) {
            berth_set_text(layer, "output_mask", "none");
        }
    }
    bool merges = berth_config_find(layer, "intersects_masks") != NULL;
    if (merges && is_before(self, KERAS_UNITED_MASKS)) {
        berth_set_flag(layer, "intersects_masks", true);
    }
    /* The first versions of Keras 3 looked for a mask on a list of inputs, and not in it. */
    if (self->version >= KERAS_3 && is_before(self, KERAS_UNITED_MASKS) &&
        (merges || berth_config_find(layer, "use_scale") != NULL)) {
        berth_set_text(layer, "output_mask", "none");
    }
    if (self->version < KERAS_3 && berth_config_find(layer, "masks_beside_states") != NULL) {
        berth_set_flag(layer, "masks_beside_states", true);
    }
    if (self->multi_backend && has_class(layer, "Bidirectional")) {
        berth_set_flag(layer, "repeats_masked_outputs", true);
    }
}

/* Keras sizes a layer's states by the model's input. */
static void size_states(const loader *self, berth_config *layer) {
    const berth_option *inner = berth_config_find(layer, "layer");
    const berth_option *stateful =
        berth_config_find(inner != NULL ? inner->config : layer, "stateful");
    const berth_option *size = berth_config_find(layer, "state_batch_size");
    if (size != NULL && stateful != NULL && stateful->number != 0 && self->batch_size > 0 &&
        !self->is_own) {
        berth_set_number(layer, size->name, (double)self->batch_size);
    }
}

/* Keras 2 took one batch's statistics over all the steps. */
static void fold_steps(const loader *self, berth_config *wrapper, berth_shape input) {
    berth_set_flag(wrapper, "folds_steps", true);
    const berth_config *wrapped = berth_config_find(wrapper, "layer")->config;
    if (has_class(wrapped, "BatchNormalization")) {
        berth_config *copy = berth_config_copy(wrapped);
        if (berth_config_mistake(copy) == NULL) {
            adapt_moving_variance(self, copy, (berth_shape){input.rank - 1});
        }
        berth_set_config(wrapper, "layer", copy);
    }
}

berth_config *bt_keras_adapt_layer(loader *self, berth_config *layer, berth_shape input) {
    if (layer == NULL || berth_config_mistake(layer) != NULL) {
        return layer;
    }
    adapt_activity(self, layer);
    if (is_before(self, KERAS_IDLE_AUGMENTATION)) {
        adapt_augmentation(self, layer);
    }
    adapt_attention(self, layer);
    adapt_least_norm(self, layer);
    adapt_masks(self, layer);
    size_states(self, layer);
    if (self->version < KERAS_3 && has_weight_regularizer(layer)) {
        berth_set_flag(layer, "penalized_if_frozen", true);
    }
    if (self->version < KERAS_3 && same(berth_config_class(layer), "BatchNormalization")) {
        adapt_moving_variance(self, layer, input);
    }
    if (self->version < KERAS_3 && has_class(layer, "TimeDistributed")) {
        fold_steps(self, layer, input);
    }
    return layer;
}

/* An output had only the mask of the input itself, and not one that the call gave. */
void bt_keras_adapt_given_mask(const loader *self, berth_config *layer) {
    if (self->version >= KERAS_3 && is_before(self, KERAS_GIVEN_MASKS)) {
        berth_set_text(layer, "output_mask", "none");
    }
}

void bt_keras_adapt_nested_input(const loader *self, berth_config *input) {
    if (is_before_tensorflow_2_2(self)) {
        berth_set_text(input, "dtype", "float32");
    }
}

/* Before TensorFlow 2.11 a `decay` slowed the learning rate, or for Nadam the rise of its momentum.
 */
void bt_keras_adapt_optimizer(loader *self, berth_config *optimizer, const json_t *options) {
    const json_t *decay = json_object_get(options, "decay");
    self->has_legacy_optimizer =
        self->version < KERAS_3 &&
        (decay != NULL || json_object_get(options, "schedule_decay") != NULL);
    if (optimizer == NULL || is_absent(decay)) {
        return;
    }
    const berth_option *rate = berth_config_find(optimizer, "learning_rate");
    if (!json_is_number(decay) || (json_number_value(decay) != 0 && rate->config != NULL)) {
        bt_keras_refuse(self, "decay is %s, but must be a number, and 0 beside a schedule",
                        bt_keras_value_text(decay).text);
    } else if (berth_config_find(optimizer, "schedule_decay") != NULL) {
        berth_set_number(optimizer, "schedule_decay", json_number_value(decay));
    } else if (json_number_value(decay) != 0) {
        berth_config *schedule = berth_config_from_class("InverseTimeDecay");
        berth_set_number(schedule, "initial_learning_rate", rate->number);
        berth_set_number(schedule, "decay_steps", 1);
        berth_set_number(schedule, "decay_rate", json_number_value(decay));
        berth_set_config(optimizer, "learning_rate", schedule);
    }
}

/* Berth would choose these by the model's last layers, if they were left open. */
static void state_defaults(berth_config *objective) {
    const berth_option *option = berth_config_find(objective, "from_logits");
    if (option != NULL) {
        berth_set_flag(objective, option->name, option->number != 0);
    }
    option = berth_config_find(objective, "threshold");
    option = option != NULL ? option : berth_config_find(objective, "thresholds");
    if (option != NULL && option->type == BERTH_OPTION_NONE) {
        berth_set_none(objective, option->name);
    } else if (option != NULL) {
        berth_set_number(objective, option->name, option->number);
    }
}

berth_config *bt_keras_adapt_objective(loader *self, berth_config *objective,
                                       const berth_config *loss) {
    if (same(berth_config_class(objective), "accuracy") && is_before_tensorflow_2_2(self) &&
        same(berth_config_class(loss), "BinaryCrossentropy")) {
        berth_config *binary = berth_config_from_class("BinaryAccuracy");
        const char *name = berth_config_name(objective);
        objective = bt_keras_own_config(
            self, berth_set_text(binary, "name", name != NULL ? name : "accuracy"));
    }
    state_defaults(objective);
    if (self->version < (self->multi_backend ? STANDALONE_SIGNED_HINGE : TENSORFLOW_SIGNED_HINGE) &&
        berth_config_find(objective, "keeps_zero_targets") != NULL) {
        berth_set_flag(objective, "keeps_zero_targets", true);
    }
    if (self->version < KERAS_2_4 && berth_config_find(objective, "logits_behind") != NULL) {
        int first = self->multi_backend ? STANDALONE_OWN_LOGITS : TENSORFLOW_OWN_LOGITS;
        berth_set_text(objective, "logits_behind", self->version >= first ? "own" : "none");
    }
    return objective;
}
