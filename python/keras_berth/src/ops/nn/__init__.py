"""The ops of neural networks."""

from keras_berth.src.ops.nn.activations import *
from keras_berth.src.ops.nn.attention import *
from keras_berth.src.ops.nn.convolution import *
from keras_berth.src.ops.nn.ctc import *
from keras_berth.src.ops.nn.losses import *
from keras_berth.src.ops.nn.normalization import *
from keras_berth.src.ops.nn.patches import *
from keras_berth.src.ops.nn.pooling import *
