"""`fit`, `evaluate` and `predict`."""

from keras_berth.src.trainer.model import Trainer

__all__ = ["Trainer"]
