"""Cases for the rarer losses and metrics."""

import keras
import numpy as np
from case import bits, classes, numbers, one_hot, shares
from keras import layers as kl
from keras import losses, metrics

from cases.objectives import BINARY, CATEGORICAL, SPARSE, dense, heads, mixed, scored, weighted


def signs(shape):
    return 2 * bits(shape).astype("float32") - 1


def sizes(shape):
    return 1 + 4 * shares(shape)


def with_void(void):
    """Draws class numbers of which about a third are `void`."""
    return lambda shape: np.where(shares(shape[:-1]) < 0.35, void, classes(shape)).astype("int32")


def one_hot_first(shape):
    return np.moveaxis(one_hot((shape[0], shape[2], shape[1])), -1, 1)


def gently(*rows, rate=0.03, **options):
    return heads(*rows, optimizer=keras.optimizers.SGD(rate), **options)


def formulas():
    return gently(
        (dense(2), "mape", lambda shape: 30 * sizes(shape)),
        (dense(2, "softplus"), "msle", sizes),
        (dense(3), "log_cosh", numbers),
        (dense(2, "exponential"), "poisson", sizes),
        (dense(3, "softmax"), "kld", one_hot),
        (dense(3), "hinge", bits),
        (dense(3), "squared_hinge", signs),
        (dense(3), losses.Hinge(), numbers),
        (dense(3), "categorical_hinge", one_hot),
        (dense(3), "cosine_similarity", numbers),
    )


def focal():
    binary, categorical = losses.BinaryFocalCrossentropy, losses.CategoricalFocalCrossentropy
    return gently(
        (dense(2, "sigmoid"), "binary_focal_crossentropy", bits),
        (dense(2), binary(True, 0.3, 1.5, from_logits=True, label_smoothing=0.1), bits),
        (mixed(2, "sigmoid"), binary(), bits),
        (dense(3, "softmax"), categorical(label_smoothing=0.1), one_hot),
        (dense(3), categorical([0.5, 1.0, 2.0], 1.0, from_logits=True), one_hot),
        (dense(3, "softmax"), losses.SparseCategoricalFocalCrossentropy([1.0, 0.4, 0.7]), classes),
        (dense(3, "softmax"), losses.CategoricalGeneralizedCrossEntropy(0.7), classes),
        rate=0.3,
    )


def along_other_axes():
    return gently(
        (
            dense(4, "tanh"),
            CATEGORICAL(from_logits=True, label_smoothing=0.1, axis=1),
            one_hot_first,
        ),
        (dense(4, "softplus"), losses.CategoricalFocalCrossentropy(1.0, axis=-2), one_hot_first),
        (dense(2, "sigmoid"), BINARY(axis=1, reduction="sum"), bits),
        (dense(2), losses.CosineSimilarity(1, "sum"), numbers),
        shape=(3, 2),
        rate=0.3,
    )


def overlaps():
    return gently(
        (dense(2, "sigmoid"), "dice", bits),
        (dense(2, "sigmoid"), losses.Dice("sum"), bits),
        (dense(2, "sigmoid"), losses.Dice(axis=(1, 2)), bits),
        (dense(2, "sigmoid"), losses.Tversky(0.3, 0.8, axis=(0, 1)), bits),
        shape=(3, 2),
        rate=0.5,
    )


def circle():
    def embedding(x):
        return kl.Activation("tanh")(kl.Rescaling(0.5)(kl.Dense(2)(x)))

    def labels(shape):
        return np.array([7, 7, 2, 7, 0, 2, 0, 2], "int32")

    return gently(
        (embedding, losses.Circle(4.0), labels),
        (embedding, losses.Circle(2.0, 0.25, remove_diagonal=False), labels),
    )


def ignoring():
    def make_metrics():
        return [
            "accuracy",
            metrics.SparseCategoricalCrossentropy(ignore_class=255),
            metrics.MeanIoU(4, "iou", "float32", ignore_class=255, sparse_y_pred=False),
            metrics.IoU(4, [1, 3], "two", ignore_class=2, sparse_y_pred=False),
        ]

    return scored(
        dense(4, "softmax"), SPARSE(ignore_class=255), with_void(255), make_metrics, (3, 2)
    )


def ignoring_in_losses():
    sparse_focal = losses.SparseCategoricalFocalCrossentropy
    case = gently(
        (dense(3), SPARSE(True, -1, label_smoothing=0.1), with_void(-1)),
        (dense(3), SPARSE(True, 0, "mean_with_sample_weight"), classes),
        (dense(3), sparse_focal(1.0, from_logits=True, ignore_class=1), classes),
        shape=(2, 3),
        rate=0.2,
    )
    return weighted(case, (2,), (2,), (2,))


def classification():
    return [
        *(metrics.F1Score(each, name=f"f1_{each}") for each in (None, "micro", "macro")),
        metrics.FBetaScore("weighted", 2.0, 0.3),
        metrics.OneHotIoU(3, [0, 2], name="two", dtype="float32"),
        metrics.OneHotMeanIoU(3, name="all"),
        metrics.KLDivergence(),
        metrics.CategoricalHinge(),
    ]


def confusion():
    return [
        metrics.TruePositives(name="tp"),
        metrics.TrueNegatives(0.6, name="tn"),
        metrics.FalsePositives(0.4, name="fp"),
        metrics.FalseNegatives(name="fn"),
        metrics.PrecisionAtRecall(0.7, name="at_recall"),
        metrics.RecallAtPrecision(0.45, 9, name="at_precision"),
        metrics.SensitivityAtSpecificity(0.4, class_id=1, name="at_specificity"),
        metrics.SpecificityAtSensitivity(0.1, 1, name="at_sensitivity"),
        metrics.F1Score("micro", 0.5),
    ]


def binary_overlap():
    return [
        metrics.BinaryIoU(name="both", dtype="float32"),
        metrics.BinaryIoU([1], 0.4, name="ones"),
        metrics.MeanIoU(2, name="truncated"),
    ]


def regression():
    return [
        metrics.R2Score(),
        metrics.R2Score("variance_weighted_average", 3, name="adjusted"),
        metrics.R2Score(None, name="each"),
        *("mape", "msle", "cosine_similarity", "hinge", "squared_hinge", "poisson"),
        metrics.LogCoshError(),
    ]


def eagerly_scored_regression():
    """TensorFlow cannot trace an adjusted R2Score."""
    case = scored(dense(3, "softplus"), "mae", sizes, regression)
    case.model.run_eagerly = True
    return case


SCORES = {
    "formulas": formulas,
    "focal": focal,
    "along_other_axes": along_other_axes,
    "overlaps": overlaps,
    "circle": circle,
    "ignore_class": ignoring,
    "ignore_class_in_losses": ignoring_in_losses,
    "classification": lambda: scored(dense(3, "softmax"), CATEGORICAL(), one_hot, classification),
    "confusion": lambda: scored(dense(2, "sigmoid"), BINARY(), bits, confusion),
    "binary_overlap": lambda: scored(dense(1, "sigmoid"), BINARY(), bits, binary_overlap, (3, 2)),
    "regression": eagerly_scored_regression,
}
