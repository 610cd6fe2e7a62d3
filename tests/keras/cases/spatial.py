"""Cases for the layers of sequences and volumes, for channels_first, and for the image layers."""

import keras
import numpy as np
from case import UNEVEN_BATCHES, draw_case, unwrap
from keras import layers as kl
from keras.src.legacy import layers as legacy

from cases.layers import IMAGE, PATCH, SEQUENCE, VECTOR, global_pooling, side_by_side, stem

VOLUME = (5, 3, 4, 2)
BLOCK = (2, 1, 3, 2)
FIRST = {"data_format": "channels_first"}

# On a CPU, TensorFlow has dilated volumes and most layers with channels first only through XLA.
XLA = {"jit_compile": True}


def pooling_3d(pool):
    return side_by_side(VOLUME, pool(2), pool((4, 2, 3), (2, 1, 2), "same"), channels=1)


def before_weights(shape, *layers, training=None, **options):
    """For layers whose gradient TensorFlow lacks, or only approximates."""
    x = keras.Input(shape)
    mode = {} if training is None else {"training": training}
    outputs = [stem(layer(x, **mode), 1) for layer in layers]
    return draw_case(keras.Model(x, unwrap(outputs)), **options)


def residual_with_channels_first():
    """The transposes between these layers cancel. A softmax goes along the width, as in Keras."""
    image = keras.Input((2, 6, 5))
    x = kl.Conv2D(3, 3, use_bias=False, **FIRST)(kl.ZeroPadding2D(((1, 0), (1, 1)), **FIRST)(image))
    x = kl.ReLU()(kl.BatchNormalization(axis=1, momentum=0.9)(x))
    x = kl.Add()([x, kl.SeparableConv2D(3, 3, 1, "same", activation="silu", **FIRST)(x)])
    x = kl.DepthwiseConv2D(2, activation="tanh", **FIRST)(x)
    outputs = [
        kl.Flatten(**FIRST)(kl.MaxPooling2D(2, **FIRST)(x)),
        kl.GlobalAveragePooling2D(keepdims=True, **FIRST)(x),
        kl.Conv2DTranspose(2, (1, 2), activation="softmax", use_bias=False, **FIRST)(x),
        kl.UpSampling2D((1, 2), **FIRST)(kl.Cropping2D(((1, 2), (0, 1)), **FIRST)(x)),
    ]
    return draw_case(keras.Model(image, outputs), **XLA)


def fixed(value):
    """A range of one value, so that training draws just what Keras does."""
    return (value, value)


def turned(fill_mode, interpolation="bilinear", **options):
    return kl.RandomRotation(fixed(0.1), fill_mode, interpolation, **options)


def random_crop():
    """It keeps an image's size at inference. In training it has no room here, and draws nothing."""
    x = keras.Input(IMAGE)
    crops = [kl.RandomCrop(6, 3, seed=1), kl.RandomCrop(4, 7, seed=2)]
    outputs = [stem(kl.GlobalAveragePooling2D()(crop(stem(x)))) for crop in crops]
    return draw_case(keras.Model(x, outputs))


def adapted():
    """adapt.c must find these statistics from the case's inputs, whose mean is far from 0."""
    x = keras.Input((3, 2))
    inner = keras.Sequential([keras.Input((3, 2)), kl.Rescaling(0.5, 3), kl.Normalization(1)])
    scalar, first, second = kl.Normalization(None), kl.Normalization(), kl.Normalization((1, 2))
    middle = kl.Activation("tanh")(first(x))
    outputs = [stem(y) for y in (scalar(x), second(middle), inner(x))]
    samples = np.random.normal((10, -4), (2, 1), (7, 3, 2)).round(2).astype("float32")
    case = draw_case(keras.Model(x, outputs), inputs=[samples], samples=7, **UNEVEN_BATCHES)
    scalar.adapt(samples)
    first.adapt(samples)
    second.adapt(keras.Model(x, middle)(samples).numpy())
    inner.layers[1].adapt(inner.layers[0](samples).numpy())
    return case


def idle():
    layers = [
        kl.AugMix((0, 1), 2, 2, 0.2, 0.5, all_ops=False, seed=1),
        kl.CutMix(0.5),
        kl.MixUp(0.3, seed=2),
        kl.Mosaic((0.3, 0.6)),
        kl.RandAugment(num_ops=3, factor=0.2, interpolation="nearest"),
        kl.RandomColorDegeneration(0.3),
        kl.RandomColorJitter(brightness_factor=0.1, hue_factor=(0.1, 0.2)),
        kl.RandomElasticTransform(0.5, 0.7, fill_mode="mirror"),
        kl.RandomErasing(0.5, (0.1, 0.2), fill_value=(0.1, 0.2, 0.3)),
        kl.RandomGaussianBlur(0.5, 5, (0.5, 0.9)),
        kl.RandomGrayscale(0.3),
        kl.RandomHue(0.2, (0, 1)),
        kl.RandomInvert(0.4),
        kl.RandomPerspective(0.5, 0.2, fill_value=0.5),
        kl.RandomPosterization(4),
        kl.RandomSaturation(0.6),
        kl.RandomSharpness((0.2, 0.7)),
        kl.RandomShear(0.1, (0.1, 0.3), bounding_box_format="xyxy"),
        kl.Solarization(0.1, 0.4),
        legacy.RandomHeight(0.2, "bicubic"),
        legacy.RandomWidth((0.1, 0.3), seed=3),
    ]
    x = image = keras.Input((3, 4, 3))
    for layer in layers:
        x = layer(x, training=False)
    return draw_case(keras.Model(image, stem(kl.GlobalMaxPooling2D()(x))))


SPATIAL = {
    "conv3d": lambda: side_by_side(
        VOLUME,
        kl.Conv3D(1, (3, 2, 3), activation="tanh"),
        kl.Conv3D(4, (4, 1, 2), (2, 3, 2), "same", groups=2, use_bias=False),
        kl.Conv3D(1, (2, 1, 2), padding="same", dilation_rate=(3, 1, 2)),
        **XLA,
    ),
    "conv3d_transpose": lambda: side_by_side(
        BLOCK,
        kl.Conv3DTranspose(2, (3, 2, 1), activation="tanh"),
        kl.Conv3DTranspose(1, (4, 1, 2), (2, 1, 2), "same", use_bias=False),
        kl.Conv3DTranspose(1, (1, 1, 2), (3, 2, 1), output_padding=(1, 1, 0)),
    ),
    "convolutions_1d": lambda: side_by_side(
        SEQUENCE,
        kl.DepthwiseConv1D(3, 2, "same", depth_multiplier=2, activation="tanh"),
        kl.SeparableConv1D(3, 2, dilation_rate=2, depth_multiplier=2),
        kl.Conv1DTranspose(1, 4, 2, "same"),
        kl.Conv1DTranspose(1, 2, 3, output_padding=1, use_bias=False),
        channels=2,
    ),
    "max_pooling3d": lambda: pooling_3d(kl.MaxPooling3D),
    "average_pooling3d": lambda: pooling_3d(kl.AveragePooling3D),
    "global_max_pooling3d": lambda: global_pooling(kl.GlobalMaxPooling3D, BLOCK),
    "global_average_pooling3d": lambda: global_pooling(kl.GlobalAveragePooling3D, BLOCK),
    "edges_1d": lambda: side_by_side(
        (4, 2), kl.ZeroPadding1D((2, 1)), kl.Cropping1D((0, 3)), kl.UpSampling1D(3)
    ),
    "edges_3d": lambda: side_by_side(
        (3, 2, 3, 1),
        kl.ZeroPadding3D(((1, 0), (0, 1), (0, 2))),
        kl.Cropping3D(((0, 1), (1, 0), (1, 1))),
        kl.UpSampling3D((2, 1, 3)),
    ),
    "repeat_vector": lambda: side_by_side(VECTOR, kl.RepeatVector(3)),
    "channels_first": residual_with_channels_first,
    "channels_first_1d": lambda: side_by_side(
        (2, 5),
        kl.Conv1D(3, 2, padding="causal", **FIRST),
        kl.AveragePooling1D(2, **FIRST),
        kl.ZeroPadding1D((1, 2), **FIRST),
        kl.GlobalMaxPooling1D(**FIRST),
        **XLA,
    ),
    "channels_first_3d": lambda: side_by_side(
        (2, 3, 2, 4),
        kl.Conv3D(3, 2, **FIRST),
        kl.MaxPooling3D((2, 1, 2), **FIRST),
        kl.Cropping3D(((1, 0), (0, 1), (1, 1)), **FIRST),
        kl.Flatten(**FIRST),
        **XLA,
    ),
    "resizing": lambda: side_by_side(
        IMAGE,
        kl.Resizing(4, 7),
        kl.Resizing(9, 2, "nearest"),
        kl.Resizing(4, 2, antialias=True),
        kl.Resizing(2, 3, crop_to_aspect_ratio=True),
        kl.Resizing(2, 4, pad_to_aspect_ratio=True, fill_value=0.5),
        kl.Resizing(3, 4, **FIRST),
        channels=1,
    ),
    "resizing_filters": lambda: before_weights(
        (13, 4, 1),
        kl.Resizing(5, 7, "bicubic"),
        kl.Resizing(3, 5, "bicubic", antialias=True),
        kl.Resizing(9, 3, "lanczos3"),
        kl.Resizing(8, 5, "lanczos5", antialias=True),
        kl.Resizing(5, 7, "area"),
        kl.UpSampling2D((1, 2), interpolation="bicubic"),
    ),
    "center_crop": lambda: side_by_side(IMAGE, kl.CenterCrop(3, 2), kl.CenterCrop(3, 7)),
    "random_crop": random_crop,
    "random_rotation": lambda: before_weights(
        IMAGE,
        *map(turned, ("reflect", "wrap", "nearest")),
        turned("constant", "nearest", fill_value=0.5),
        turned("reflect", **FIRST),
        training=True,
    ),
    "random_zoom": lambda: before_weights(
        IMAGE,
        kl.RandomZoom(fixed(-0.3)),
        kl.RandomZoom(fixed(0.9), fixed(-0.2), "constant", fill_value=-1.0),
        training=True,
    ),
    "random_tones": lambda: side_by_side(
        PATCH,
        lambda x: kl.RandomContrast((-0.4, 0.4), (-1, 1))(x, training=True),
        lambda x: kl.RandomBrightness(fixed(0.002))(x, training=True),
        lambda x: kl.RandomBrightness(fixed(-0.1), (-1, 2))(x, training=True),
    ),
    "dropouts": lambda: side_by_side(
        BLOCK,
        kl.Dropout(0.3, (None, 1, None, 1, 2)),
        kl.AlphaDropout(0.2, (1, 2)),
        kl.GaussianDropout(0.4, seed=5),
        kl.SpatialDropout3D(0.5, **FIRST),
        lambda x: kl.SpatialDropout1D(0.2)(kl.Reshape((6, 2))(x)),
        fit={"changes": "none"},
    ),
    "adapted": adapted,
    "idle": idle,
    "thresholded_relu": lambda: side_by_side(VECTOR, legacy.ThresholdedReLU(0.5)),
    "activity_regularization": lambda: side_by_side(VECTOR, kl.ActivityRegularization(0.05, 0.1)),
}
