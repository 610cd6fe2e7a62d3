"""The ops on images."""

from keras_berth.src.ops.image.colours import *
from keras_berth.src.ops.image.filters import *
from keras_berth.src.ops.image.resizing import *
from keras_berth.src.ops.image.warping import *
