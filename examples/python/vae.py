"""A variational autoencoder with its own `train_step`, on Zalando Research's Fashion-MNIST."""

from typing import Any

import keras_berth  # noqa: F401

# isort: split
import keras
from keras import layers, ops

Tensor = Any

CODE_SIZE = 8


class Autoencoder(keras.Model):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = keras.Sequential(
            [keras.Input((784,)), layers.Dense(256, "relu"), layers.Dense(2 * CODE_SIZE)]
        )
        self.decoder = keras.Sequential(
            [keras.Input((CODE_SIZE,)), layers.Dense(256, "relu"), layers.Dense(784)]
        )
        self.seeds = keras.random.SeedGenerator()
        self.tracker = keras.metrics.Mean("nats")

    def call(self, pixels: Tensor) -> Tensor:
        """What each image costs to describe: its code, and then its pixels given the code."""
        mean, log_variance = ops.split(self.encoder(pixels), 2, axis=-1)
        noise = keras.random.normal(ops.shape(mean), seed=self.seeds)
        logits = self.decoder(mean + noise * ops.exp(log_variance / 2))
        of_code = ops.sum(mean**2 + ops.exp(log_variance) - log_variance - 1, axis=-1) / 2
        return of_code + ops.sum(ops.binary_crossentropy(pixels, logits, from_logits=True), axis=-1)

    def train_step(self, pixels: Tensor) -> dict[str, Tensor]:
        def loss(_weights: object) -> Tensor:
            nats = self(pixels)
            self.tracker.update_state(nats)
            return ops.mean(nats)

        weights = self.trainable_weights
        self.optimizer.apply(ops.grad(loss)(weights), weights)
        return {"nats": self.tracker.result()}


images = keras.datasets.fashion_mnist.load_data()[0][0].reshape(-1, 784).astype("float32") / 255
model = Autoencoder()
model.compile("adam")
history = model.fit(images, batch_size=128, epochs=10)
print(f"nats {history.history['nats'][-1]:.1f}")
