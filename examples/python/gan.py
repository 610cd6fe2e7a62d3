"""A generative adversarial network that learns to draw points on a ring.

Both networks, their gradients and their two optimizers are traced into one step.
"""

from typing import Any

import keras_berth  # noqa: F401

# isort: split
import keras
import numpy as np
from keras import layers, ops

Tensor = Any

NOISE_SIZE = 8
RADIUS = 2.0


def perceptron(inputs: int, outputs: int) -> keras.Model:
    hidden = [layers.Dense(64, "leaky_relu") for _ in range(2)]
    return keras.Sequential([keras.Input((inputs,)), *hidden, layers.Dense(outputs)])


class Adversaries(keras.Model):
    def __init__(self) -> None:
        super().__init__()
        self.generator, self.critic = perceptron(NOISE_SIZE, 2), perceptron(2, 1)
        self.optimizers = [keras.optimizers.Adam(1e-3, beta_1=0.5) for _ in range(2)]
        self.seeds = keras.random.SeedGenerator()

    def draw(self, count: int) -> Tensor:
        return self.generator(keras.random.normal((count, NOISE_SIZE), seed=self.seeds))

    def train_step(self, real: Tensor) -> dict[str, Tensor]:
        def critic_loss(_weights: object) -> Tensor:
            fake = self.draw(len(real))
            return ops.mean(ops.softplus(-self.critic(real)) + ops.softplus(self.critic(fake)))

        def generator_loss(_weights: object) -> Tensor:
            return ops.mean(ops.softplus(-self.critic(self.draw(len(real)))))

        players = zip((self.critic, self.generator), (critic_loss, generator_loss), strict=True)
        for optimizer, (network, loss) in zip(self.optimizers, players, strict=True):
            weights = network.trainable_weights
            optimizer.apply(ops.grad(loss)(weights), weights)
        return {"critic_loss": critic_loss(None)}


keras.utils.set_random_seed(1)
angles = np.random.uniform(0, 2 * np.pi, 64_000)
model = Adversaries()
model.compile()
model.fit(RADIUS * np.stack([np.cos(angles), np.sin(angles)], -1), batch_size=128, epochs=10)
print(f"distance from the ring {ops.mean(abs(ops.norm(model.draw(1000), axis=-1) - RADIUS)):.3f}")
