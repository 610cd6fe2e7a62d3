"""NumPy's functions. Keras makes some others from these."""

from keras_berth.src.ops.numpy.creation import *
from keras_berth.src.ops.numpy.elementwise import *
from keras_berth.src.ops.numpy.indexing import *
from keras_berth.src.ops.numpy.layout import *
from keras_berth.src.ops.numpy.products import *
from keras_berth.src.ops.numpy.reductions import *
from keras_berth.src.ops.numpy.statistics import *
