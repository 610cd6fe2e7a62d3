"""Settles which step is to be explained, and traces it for any size of batch."""

from dataclasses import dataclass

from keras.src import tree
from keras.src.trainers.epoch_iterator import EpochIterator

from keras_berth.engine import nodes, step
from keras_berth.engine.graph import Type
from keras_berth.engine.program import Listing
from keras_berth.src import dtypes
from keras_berth.src.tensor import Operand, Tensor
from keras_berth.src.trainer.batches import columns_of, outline_of
from keras_berth.src.trainer.function import nodes_of, trace_method


@dataclass
class Subject:
    model: Operand
    batch: Operand  # Of Keras's symbolic tensors.
    batch_size: int
    trains: bool

    def list_step(self, batch_size: int) -> Listing:
        def stand_in(x: Operand) -> Tensor:
            name = dtypes.canonical(x.dtype)
            return Tensor(
                nodes.placeholder(Type(dtypes.kind_of(name), (batch_size, *x.shape[1:]))), name
            )

        method = self.model.train_step if self.trains else self.model.predict_step
        batch = tree.map_structure(stand_in, self.batch, none_is_leaf=False)
        results, trace = trace_method(method, lambda: batch)
        return step.list_step(nodes_of(results), trace)


def _first_batch(x: Operand, y: Operand, batch_size: int | None) -> Operand:
    for _, _, (batch,) in EpochIterator(x, y, batch_size=batch_size):
        return outline_of(batch, columns_of(batch))
    raise ValueError("The data has no batches.")


def _inputs_of(model: Operand) -> Operand:
    inputs = getattr(getattr(model, "_functional", model), "input", None)
    if inputs is None or any(None in x.shape[1:] for x in tree.flatten(inputs)):
        raise ValueError(
            f"The model {model.name} has no fixed shape of input, so give explain an x."
        )
    return (inputs,)


def choose_subject(
    model: Operand, x: Operand, y: Operand, batch_size: int | None, training: bool | None
) -> Subject:
    fitted = getattr(model.train_function, "latest_batch", None)
    batch = _first_batch(x, y, batch_size) if x is not None else fitted or _inputs_of(model)
    has_targets = isinstance(batch, tuple | list) and len(batch) > 1
    trains = (model.compiled and (has_targets or batch is fitted)) if training is None else training
    if trains:
        model._assert_compile_called("explain")
        if model.loss and not has_targets:
            raise ValueError(
                "To explain training, give explain an x and a y, or fit the model first."
            )
        model._build_for(data_batch=batch)
    own_size = next(part for part in tree.flatten(batch) if part is not None).shape[0]
    batch_size = own_size or 32 if batch_size is None else batch_size
    if batch_size < 1:
        raise ValueError(f"batch_size must be 1 or more, but got {batch_size}.")
    return Subject(model, batch, batch_size, trains)
