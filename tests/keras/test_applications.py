"""Models from keras.applications predict in Berth as they do in Keras, and one is fine-tuned."""

import keras
import numpy as np
import tensorflow as tf
from case import Case, build
from keras import applications
from keras import layers as kl
from support import BACKENDS, PROGRAMS, SAMPLED, LiveTest

GPUS = [name for name in BACKENDS if name != "cpu"]

FULL_SIDE = 224
# At the full size VGG19's first Dense kernel has 392 MiB, and lavapipe binds no more than 128.
SMALL_SIDE = 64

# The smallest member of each other family, with its least and its usual side.
OTHER_FAMILIES = {
    applications.ConvNeXtTiny: (32, 224),
    applications.DenseNet121: (32, 224),
    applications.EfficientNetB0: (32, 224),
    applications.EfficientNetV2B0: (32, 224),
    applications.InceptionResNetV2: (75, 299),
    applications.InceptionV3: (75, 299),
    applications.MobileNet: (32, 224),
    applications.MobileNetV3Small: (32, 224),
    applications.NASNetMobile: (32, 224),
    applications.ResNet50V2: (32, 224),
    applications.Xception: (71, 299),
}


def images(count, side):
    """Noise over blocks of colour, which unlike noise alone does not average out to one image."""
    quarters = np.arange(side) * 4 // side
    blocks = np.random.normal(size=(count, 4, 4, 3))[:, quarters][:, :, quarters]
    return (blocks + np.random.normal(0, 0.5, blocks.shape)).round(2).astype("float32")


def set_he_weights(model):
    for layer in model.layers:
        for weight in layer.trainable_weights:
            shape = weight.shape
            if weight.name.endswith("kernel"):
                depthwise = isinstance(layer, kl.DepthwiseConv2D) or "depthwise" in weight.name
                fan_in = np.prod(shape[:2] if depthwise else shape[:-1])
                noise = keras.random.normal(shape, seed=np.random.randint(1 << 30))
                weight.assign(noise * (2 / fan_in) ** 0.5)
            else:
                weight.assign(np.random.normal(weight.name == "gamma", 0.1, shape))


def calibrate(model, samples):
    """Sets the moving statistics to those of `samples`, and the logits' spread to 1."""
    for layer in model.layers:
        if isinstance(layer, kl.BatchNormalization):
            layer.momentum = 0.0
        elif isinstance(layer, kl.Dropout):
            layer.rate = 0.0
    last = [layer for layer in model.layers if hasattr(layer, "kernel")][-1]
    features = keras.Model(model.input, last.input)(samples, training=True)
    last.kernel.assign(last.kernel / np.std(features @ last.kernel))


def application(make, side):
    model = make(weights=None, input_shape=(side, side, 3))
    set_he_weights(model)
    if make is applications.InceptionV3:
        # So deep a network without shortcuts magnifies rounding, unless fewer of its units are off.
        for weight in model.weights:
            if weight.name == "beta":
                weight.assign(weight + 0.7)
    takes_bytes = isinstance(model.layers[1], kl.Rescaling | kl.Normalization)
    samples = images(4 if side >= FULL_SIDE else 16, side)
    samples = samples * 50 + 128 if takes_bytes else samples
    calibrate(model, samples)
    model.run_eagerly = True  # Tracing takes longer than two images do.
    return Case(model, [samples[:2]])


def discs(count, colour):
    """Pictures of a disc of about that colour, somewhere on a grey and noisy ground."""
    rows, columns = np.mgrid[:SMALL_SIDE, :SMALL_SIDE]
    row, column, radius = np.random.uniform((26, 26, 22), (38, 38, 28), (count, 3)).T[
        ..., None, None
    ]
    inside = (np.hypot(rows - row, columns - column) < radius)[..., None]
    shades = np.random.normal(colour, 15, (count, 1, 1, 3))
    ground = np.random.uniform(90, 160, (count, 1, 1, 1))
    pixels = np.random.normal(np.where(inside, shades, ground), 10)
    return pixels.clip(0, 255).astype("uint8")


def untrained_base(samples):
    """With no pretrained weights at hand, it blurs only where it strides, and its inner units stay
    mostly linear. So its features tell colours apart, as those of a deep random network do not."""
    base = applications.MobileNetV2(samples.shape[1:], 0.35, include_top=False, weights=None)
    set_he_weights(base)
    for layer in base.layers:
        if isinstance(layer, kl.DepthwiseConv2D):
            taps = np.pad([[1]], 1, constant_values=layer.strides[0] > 1)
            layer.kernel.assign(np.broadcast_to(taps[..., None, None], layer.kernel.shape))
        elif isinstance(layer, kl.BatchNormalization):
            layer.momentum = 0.0
            layer.beta.assign(layer.beta + 2 * (layer is not base.layers[-2]))
    base(applications.mobilenet_v2.preprocess_input(samples.astype("float32")), training=True)
    base.trainable = False
    return base


def tutorial_model(base):
    """That of the guides to transfer learning."""
    image = keras.Input(base.input_shape[1:])
    x = keras.Sequential([kl.RandomFlip("horizontal"), kl.RandomRotation(0.2)])(image)
    x = base(applications.mobilenet_v2.preprocess_input(x), training=False)
    x = kl.Dropout(0.2)(kl.GlobalAveragePooling2D()(x))
    model = keras.Model(image, kl.Dense(1, "sigmoid")(x))
    model.compile(keras.optimizers.Adam(1e-3), "binary_crossentropy", metrics=["binary_accuracy"])
    return model


class ApplicationTest(LiveTest):
    def check_at(self, make, side, backends):
        name = f"{make.__name__}_{side}"
        case = build(lambda: application(make, side), name)
        first, second = case.predict(case.model)[0]
        self.assertGreater(np.linalg.norm(first - second), 0.1 * np.linalg.norm(first), name)
        self.assertLess(max(first.max(), second.max()), 0.5, f"{name} is saturated")
        folder = self.folder / name
        folder.mkdir()
        case.write(folder, name)
        self.compare_on(backends, folder)

    def check(self, make, gpus):
        self.check_at(make, FULL_SIDE, ["cpu"])
        self.check_at(make, SMALL_SIDE, ["cpu", *gpus])

    def test_resnet50(self):
        self.check(applications.ResNet50, GPUS[::2] if SAMPLED else GPUS)

    def test_vgg19(self):
        self.check(applications.VGG19, GPUS[1::2] if SAMPLED else GPUS)

    def test_mobilenet_v2(self):
        self.check(applications.MobileNetV2, [] if SAMPLED else GPUS)

    def test_the_other_families(self):
        for make, (least, usual) in OTHER_FAMILIES.items():
            with self.subTest(make.__name__):
                self.check_at(make, least if SAMPLED else usual, ["cpu"])

    def test_transfer_learning_from_a_folder_of_images(self):
        keras.utils.set_random_seed(0)
        colours = {"apples": (200, 70, 60), "limes": (90, 190, 60)}
        for name, colour in colours.items():
            for i, picture in enumerate(discs(64, colour)):
                path = self.folder / "fruit" / name / f"{i}.png"
                tf.io.write_file(str(path), tf.io.encode_png(picture))
        unseen = np.concatenate([discs(32, colour) for colour in colours.values()])
        base = untrained_base(np.concatenate([discs(16, colour) for colour in colours.values()]))
        tutorial_model(base).save(self.folder / "start.keras")
        self.run_program(
            PROGRAMS.parents[1] / "bin" / "berth",
            *("train", self.folder / "start.keras", "--data", self.folder / "fruit"),
            *("--epochs", "20", "--batch-size", "16", "--device", "cpu"),
            *("--out", self.folder / "tuned.keras"),
        )
        tuned = keras.saving.load_model(self.folder / "tuned.keras")
        accuracy = np.mean((tuned(unseen, training=False)[:, 0] > 0.5) == (np.arange(64) >= 32))
        print(f"== transfer learning reaches an accuracy of {accuracy:.2f}", flush=True)
        self.assertGreaterEqual(accuracy, 0.9)
        frozen = zip(tuned.get_layer(base.name).get_weights(), base.get_weights(), strict=True)
        self.assertTrue(all(np.array_equal(*pair) for pair in frozen))
