"""The backend's side of `keras.ops`."""

from keras_berth.src.ops import core, image, linalg, math, nn, numpy  # noqa: F401
from keras_berth.src.ops.core import *
