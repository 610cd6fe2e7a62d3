/** @file
 * How a model trains: the configs of optimizers, schedules, losses and metrics, and setting them.
 *
 * A refused call changes nothing. It is reported again by the calls that train or evaluate, until
 * it succeeds for the same output or berth_model_compile() does; see also berth/model.h.
 */
#ifndef BERTH_COMPILE_H
#define BERTH_COMPILE_H

#include "berth/model.h"
#include "berth/optimizer.h"

BERTH_BEGIN_DECLARATIONS

/** `SGD`: `momentum` (0), `nesterov` (false).
 *
 * Every optimizer also has `learning_rate`, a number or a schedule, and these, which are none by
 * default: `weight_decay`, `gradient_accumulation_steps`, and one of `clipnorm`, `global_clipnorm`
 * and `clipvalue`.
 *
 * With `use_ema` (false) it keeps a moving average of each weight, by `ema_momentum` (0.99). That
 * replaces the weight every `ema_overwrite_frequency` (none) updates, and at the end of a fit that
 * is not cancelled. Validation and checkpoints see the weights themselves, and a fit that resumes
 * goes on from those. */
BERTH_API berth_config *berth_sgd(double learning_rate);
/** `Adam`: `beta_1` (0.9), `beta_2` (0.999), `epsilon` (1e-7), `amsgrad` (false). */
BERTH_API berth_config *berth_adam(double learning_rate);
/** `AdamW`: as `Adam`. Keras's default weight decay is 0.004. */
BERTH_API berth_config *berth_adamw(double learning_rate, double weight_decay);
/** `RMSprop`: `rho` (0.9), `momentum` (0), `epsilon` (1e-7), `centered` (false). */
BERTH_API berth_config *berth_rmsprop(double learning_rate);
/** `Adagrad`: `initial_accumulator_value` (0.1), `epsilon` (1e-7). */
BERTH_API berth_config *berth_adagrad(double learning_rate);
/** `Adadelta`: `rho` (0.95), `epsilon` (1e-7). */
BERTH_API berth_config *berth_adadelta(double learning_rate);
/** `Nadam`: `beta_1` (0.9), `beta_2` (0.999), `epsilon` (1e-7), and `schedule_decay` (1), which
 * is for old files and is in docs/keras.md. */
BERTH_API berth_config *berth_nadam(double learning_rate);
/** `Adamax`: `beta_1` (0.9), `beta_2` (0.999), `epsilon` (1e-7). */
BERTH_API berth_config *berth_adamax(double learning_rate);
/** `Lion`: `beta_1` (0.9), `beta_2` (0.99). */
BERTH_API berth_config *berth_lion(double learning_rate);
/** `Lamb`: `beta_1` (0.9), `beta_2` (0.999), `epsilon` (1e-7). */
BERTH_API berth_config *berth_lamb(double learning_rate);
/** `Ftrl`: `learning_rate_power` (-0.5), `initial_accumulator_value` (0.1), and these, which are 0
 * by default: `l1_regularization_strength`, `l2_regularization_strength`,
 * `l2_shrinkage_regularization_strength` and `beta`. */
BERTH_API berth_config *berth_ftrl(double learning_rate);

/** The schedule `ExponentialDecay`: also `staircase` (false). Give a schedule to an optimizer with
 * `berth_set_config(optimizer, "learning_rate", schedule)`. */
BERTH_API berth_config *berth_exponential_decay(double initial_learning_rate, int64_t decay_steps,
                                                double decay_rate);
/** The schedule `CosineDecay`: also `alpha` (0), `warmup_target` (none), `warmup_steps` (0). */
BERTH_API berth_config *berth_cosine_decay(double initial_learning_rate, int64_t decay_steps);
/** The schedule `PolynomialDecay`: also `end_learning_rate` (0.0001), `power` (1), `cycle` (false).
 * By name there are also `InverseTimeDecay`, with the options of `ExponentialDecay`, and
 * `CosineDecayRestarts`: `initial_learning_rate`, `first_decay_steps`, `t_mul` (2), `m_mul` (1),
 * `alpha` (0). */
BERTH_API berth_config *berth_polynomial_decay(double initial_learning_rate, int64_t decay_steps);
/** The schedule `PiecewiseConstantDecay`: `count` ascending `boundaries`, and one more `values`.
 * Each value holds up to and including the step at its boundary. */
BERTH_API berth_config *berth_piecewise_constant_decay(const double *boundaries,
                                                       const double *values, size_t count);

/** The loss `SparseCategoricalCrossentropy`, for class numbers: `from_logits`,
 * `label_smoothing` (0), `ignore_class` (none), a label whose places do not count, and
 * `logits_behind`, which is for old files and is in docs/keras.md. Every loss also has `reduction`
 * ("sum_over_batch_size"; or "mean", "sum" or "mean_with_sample_weight").
 *
 * Unless it is set, `from_logits` becomes true for an output that is not known to give
 * probabilities; see berth_model_gives_probabilities(). Metrics then take logits too: a threshold
 * that is not set becomes 0, and a `from_logits` true. */
BERTH_API berth_config *berth_sparse_categorical_crossentropy(void);
/** The loss `CategoricalCrossentropy`, for rows of targets from 0 to 1, with the same options, but
 * `axis` (-1) in place of `ignore_class`. */
BERTH_API berth_config *berth_categorical_crossentropy(void);
/** The loss `BinaryCrossentropy`, for targets from 0 to 1, with the same options. */
BERTH_API berth_config *berth_binary_crossentropy(void);
/** The loss `MeanSquaredError`. */
BERTH_API berth_config *berth_mean_squared_error(void);
/** The loss `MeanAbsoluteError`. */
BERTH_API berth_config *berth_mean_absolute_error(void);
/** The loss `MeanAbsolutePercentageError`. */
BERTH_API berth_config *berth_mean_absolute_percentage_error(void);
/** The loss `Huber`: `delta`. Make the others by name:
 *
 * | Name | Options |
 * |---|---|
 * | "msle", "log_cosh", "poisson", "kl_divergence", "categorical_hinge" | |
 * | "hinge", "squared_hinge" | `keeps_zero_targets`, which is for old files |
 * | "cosine_similarity", whose sign is turned as a metric | `axis` (-1) |
 * | "binary_focal_crossentropy" | Those of the next, and `apply_class_balancing` (false) |
 * | "categorical_focal_crossentropy" | `alpha` (0.25), `gamma` (2), and those of the plain one |
 * | "sparse_categorical_focal_crossentropy" | `alpha`, `gamma`, `from_logits`, `ignore_class` |
 * | "categorical_generalized_cross_entropy" | `q` (0.5) |
 * | "dice"; "tversky" | `axis` (none, for the whole batch); also `alpha` and `beta` (0.5) |
 * | "circle" | `gamma` (80), `margin` (0.4), `remove_diagonal` (true) |
 */
BERTH_API berth_config *berth_huber(double delta);

/** The metric "accuracy". As in Keras it is `BinaryAccuracy`, with its `threshold` (0.5), for an
 * output of width 1, `SparseCategoricalAccuracy` for class numbers, and otherwise
 * `CategoricalAccuracy`. Each of those can also be made by name. */
BERTH_API berth_config *berth_accuracy(void);
/** The metric `SparseTopKCategoricalAccuracy`, for class numbers: `k`. */
BERTH_API berth_config *berth_sparse_top_k_accuracy(int64_t k);
/** The metric `TopKCategoricalAccuracy`, for one-hot rows: `k`. */
BERTH_API berth_config *berth_top_k_accuracy(int64_t k);
/** The metric `RootMeanSquaredError`. */
BERTH_API berth_config *berth_root_mean_squared_error(void);
/** The metric `Precision`: `thresholds`, which is one number (none, for 0.5), and `class_id`
 * (none), the one place of the last axis to score. */
BERTH_API berth_config *berth_precision(void);
/** The metric `Recall`, with the same options. */
BERTH_API berth_config *berth_recall(void);
/** The metric `AUC`: `num_thresholds` (200), `curve` ("ROC", or "PR"), `summation_method`
 * ("interpolation"; or "minoring" or "majoring"), `from_logits` (false). */
BERTH_API berth_config *berth_auc(void);
/** The metric `F1Score`: `average` (none, which reports the mean over the classes, as "macro" does;
 * or "micro" or "weighted") and `threshold` (none, for each row's largest). `FBetaScore` also has
 * `beta` (1). */
BERTH_API berth_config *berth_f1_score(void);
/** The metric `R2Score`: `class_aggregation` ("uniform_average"; or "variance_weighted_average", or
 * none, which reports the same as the first), `num_regressors` (0). */
BERTH_API berth_config *berth_r2_score(void);
/** The metric `MeanIoU`, for class numbers and an output that scores each class: `num_classes`,
 * `ignore_class` (none), `sparse_y_true` (true) and `sparse_y_pred`, which this makes false. With a
 * `dtype` ("float32") of "int32" or "int64", sample weights lose their fractions. Make the others
 * by name:
 *
 * | Name | Options |
 * |---|---|
 * | `IoU` | The same, and `target_class_ids` |
 * | `OneHotIoU`, `OneHotMeanIoU` | Those of `IoU` and `MeanIoU`, but for `sparse_y_true` |
 * | `BinaryIoU` | `threshold` (0.5), `target_class_ids` (none, for both), `dtype` |
 * | `TruePositives`, `TrueNegatives`, `FalsePositives`, `FalseNegatives` | `thresholds` |
 * | `PrecisionAtRecall` and its three kin | Such as `recall`; `num_thresholds` (200), `class_id` |
 * | `LogCoshError` | |
 *
 * An IoU whose `num_classes` is not set takes it from an output that scores each class. */
BERTH_API berth_config *berth_mean_iou(int64_t num_classes);

/** Sets how the model trains, in place of all earlier settings, and takes over the configs. Every
 * output gets the loss and the metric. Any of the three may be NULL, and be set by the calls below.
 * The weights are kept, and the optimizer starts afresh. */
BERTH_API berth_status berth_model_compile(berth_model *model, berth_config *optimizer,
                                           berth_config *loss, berth_config *metric);

/** Replaces the optimizer with a fresh one, and takes over its config. */
BERTH_API berth_status berth_model_set_optimizer(berth_model *model, berth_config *optimizer);

/** Stands for all of a model's outputs. */
#define BERTH_EVERY_OUTPUT SIZE_MAX

/** Sets an output's loss and its weight in the total, and takes over the config. An output whose
 * loss is NULL is not trained toward anything, and needs no targets unless it has a metric. */
BERTH_API berth_status berth_model_set_loss(berth_model *model, size_t output, berth_config *loss,
                                            double weight);

/** Adds a metric to an output, and takes over its config. It ignores sample and class weights. */
BERTH_API berth_status berth_model_add_metric(berth_model *model, size_t output,
                                              berth_config *metric);

/** The same for a metric that uses sample and class weights. */
BERTH_API berth_status berth_model_add_weighted_metric(berth_model *model, size_t output,
                                                       berth_config *metric);

/** The model's optimizer, which the model owns until it is replaced, or NULL. */
BERTH_API berth_optimizer *berth_model_optimizer(const berth_model *model);

/** Whether the optimizer is one of Adam's kin that has taken steps, and a weight that it has never
 * updated is now trainable. Its step count would make that weight's steps several times too large,
 * so the next training first clears the count and the state, and logs a warning. Until then a saved
 * file has neither. The learning rate is kept, and a schedule starts again. */
BERTH_API bool berth_model_optimizer_is_outdated(const berth_model *model);

/** What one output is scored by. */
typedef struct berth_objectives {
    const berth_config *loss;                    /**< May be NULL. */
    double loss_weight;                          /**< Its factor in the total. */
    size_t metric_count;                         /**< The length of `metrics`. */
    const berth_config *const *metrics;          /**< Those that ignore sample and class weights. */
    size_t weighted_metric_count;                /**< The length of `weighted_metrics`. */
    const berth_config *const *weighted_metrics; /**< Those that use them. */
} berth_objectives;

/** An output's loss and metrics, or NULL if it has none. The model owns them until those of any
 * output change. */
BERTH_API const berth_objectives *berth_model_objectives(const berth_model *model, size_t output);

BERTH_END_DECLARATIONS

#endif
