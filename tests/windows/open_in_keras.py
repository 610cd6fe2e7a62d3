"""Scores a model that Windows saved in Keras, beside the accuracies that the two builds gave."""

import gzip
import sys

import keras
import numpy as np

path, folder, on_linux, on_windows = sys.argv[1:]
with gzip.open(f"{folder}/t10k-images-idx3-ubyte.gz") as file:
    images = np.frombuffer(file.read(), np.uint8, offset=16)
with gzip.open(f"{folder}/t10k-labels-idx1-ubyte.gz") as file:
    labels = np.frombuffer(file.read(), np.uint8, offset=8)
model = keras.models.load_model(path)
x = images.reshape(-1, *model.input_shape[1:]) / 255
_, accuracy = model.evaluate(x, labels, batch_size=1000, verbose=0)
print(f"accuracy in Keras: {accuracy:.4f}")
assert abs(accuracy - float(on_windows)) <= 2e-4  # Two of the images may be near a tie.
assert abs(float(on_linux) - float(on_windows)) <= 0.01
