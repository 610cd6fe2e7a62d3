"""Models from keras.applications predict in Berth as they do in Keras."""

import keras
import numpy as np
from case import Case, build
from support import BACKENDS, SAMPLED, LiveTest

GPUS = [name for name in BACKENDS if name != "cpu"]

FULL_SIDE = 224
# At the full size VGG19's first Dense kernel has 392 MiB, and lavapipe binds no more than 128.
SMALL_SIDE = 64


def images(count, side):
    """Noise over blocks of colour, which unlike noise alone does not average out to one image."""
    blocks = np.random.normal(size=(count, 4, 4, 3)).repeat(side // 4, 1).repeat(side // 4, 2)
    return (blocks + np.random.normal(0, 0.5, blocks.shape)).round(2).astype("float32")


def set_he_weights(model):
    for layer in model.layers:
        for weight in layer.trainable_weights:
            shape = weight.shape
            if weight.name == "kernel":
                depthwise = isinstance(layer, keras.layers.DepthwiseConv2D)
                fan_in = np.prod(shape[:2] if depthwise else shape[:-1])
                noise = keras.random.normal(shape, seed=np.random.randint(1 << 30))
                weight.assign(noise * (2 / fan_in) ** 0.5)
            else:
                weight.assign(np.random.normal(weight.name == "gamma", 0.1, shape))


def calibrate(model, samples):
    """Sets the moving statistics to those of `samples`, and the logits' spread to 1."""
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    last = model.layers[-1]
    features = keras.Model(model.input, last.input)(samples, training=True)
    last.kernel.assign(last.kernel / np.std(features @ last.kernel))


def application(make, side):
    model = make(weights=None, input_shape=(side, side, 3))
    set_he_weights(model)
    calibrate(model, images(4 if side == FULL_SIDE else 16, side))
    return Case(model, [images(2, side)])


class ApplicationTest(LiveTest):
    def check(self, make, gpus):
        for side, backends in (FULL_SIDE, ["cpu"]), (SMALL_SIDE, ["cpu", *gpus]):
            name = f"{make.__name__}_{side}"
            case = build(lambda side=side: application(make, side), name)
            first, second = case.predict(case.model)[0]
            self.assertGreater(np.linalg.norm(first - second), 0.1 * np.linalg.norm(first), name)
            self.assertLess(max(first.max(), second.max()), 0.5, f"{name} is saturated")
            folder = self.folder / name
            folder.mkdir()
            case.write(folder, name)
            self.compare_on(backends, folder)

    def test_resnet50(self):
        self.check(keras.applications.ResNet50, GPUS[::2] if SAMPLED else GPUS)

    def test_vgg19(self):
        self.check(keras.applications.VGG19, GPUS[1::2] if SAMPLED else GPUS)

    def test_mobilenet_v2(self):
        self.check(keras.applications.MobileNetV2, [] if SAMPLED else GPUS)
