"""Keras's training methods. Their arguments are documented in Keras's own `Model`."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from keras.src import callbacks as keras_callbacks
from keras.src import tree
from keras.src.backend import config
from keras.src.trainers.data_adapters import array_slicing, data_adapter_utils
from keras.src.trainers.epoch_iterator import EpochIterator
from keras.src.trainers.trainer import BaseTrainer
from keras.src.utils import python_utils, traceback_utils, tracking

from keras_berth.engine import nodes, placement
from keras_berth.src import ops
from keras_berth.src.tensor import Operand, Option
from keras_berth.src.trainer import epochs as epoch_plans
from keras_berth.src.trainer.function import StepFunction

# What a loop of the user's own is taken to run, as the library does for a program.
_STEPS_OF_A_LOOP = 1000


def _needs_each_step(callback: Operand, hook: str) -> bool:
    """Keras's progress bar can skip steps, and so can its callbacks that save by the epoch."""
    idle = [keras_callbacks.Callback, keras_callbacks.ProgbarLogger]
    if getattr(callback, "save_freq", None) == "epoch":
        idle += [keras_callbacks.ModelCheckpoint, keras_callbacks.BackupAndRestore]
    function = getattr(getattr(callback, hook, None), "__func__", None)
    return all(function is not getattr(kind, hook) for kind in idle)


class _Hooks:
    """The callbacks' hooks for the batches of "train" or "test"."""

    def __init__(self, model: "Trainer", callbacks: Operand, phase: str) -> None:
        self.begin = getattr(callbacks, f"on_{phase}_batch_begin")
        self._end = getattr(callbacks, f"on_{phase}_batch_end")
        self._model, self._flag = model, "stop_training" if phase == "train" else "stop_evaluating"
        names = [f"on_{phase}_batch_{edge}" for edge in ("begin", "end")]
        names += ["on_batch_begin", "on_batch_end"] if phase == "train" else []
        is_usual = type(callbacks) is keras_callbacks.CallbackList
        self.see_each_step = not is_usual or any(
            _needs_each_step(callback, name) for callback in callbacks.callbacks for name in names
        )
        self.may_change_data = not is_usual or any(
            isinstance(callback, keras_callbacks.LambdaCallback)
            or not type(callback).__module__.startswith("keras.")
            for callback in callbacks.callbacks
        )

    def end(self, step: int, logs: Operand) -> bool:
        self._end(step, logs)
        return not getattr(self._model, self._flag)


def _samples_in(x: Operand) -> int:
    return int(next(part for part in tree.flatten(x) if part is not None).shape[0])


def _first_batches(iterator: EpochIterator) -> Iterator[Operand]:
    """A PyDataset's workers are left alone, or its first batch would come last in every epoch."""
    adapter = iterator.data_adapter
    if getattr(adapter, "enqueuer", None) is not None:
        yield 0, 0, [adapter._standardize_batch(adapter.py_dataset[0])]
    yield from iterator


def _as_arrays(outputs: Operand) -> Operand:
    return tree.map_structure(ops.convert_to_numpy, outputs, none_is_leaf=False)


class Trainer(BaseTrainer):
    def __init__(self) -> None:
        super().__init__()
        self.train_function: Operand = None
        self.test_function: Operand = None
        self.predict_function: Operand = None

    def _forward(self, x: Operand, training: bool) -> Operand:
        return self(x, training=training) if self._call_has_training_arg else self(x)

    def _score(self, data: Operand, training: bool) -> tuple[Operand, Operand]:
        """Gives the loss, which it also tracks, and the predictions."""
        x, y, sample_weight = data_adapter_utils.unpack_x_y_sample_weight(data)
        y_pred = self._forward(x, training)
        loss = self._compute_loss(x, y, y_pred, sample_weight, training=training)
        with nodes.in_layer("metrics"):
            self._loss_tracker.update_state(loss, sample_weight=_samples_in(x))
        return loss, y_pred

    def train_step(self, data: Operand) -> Operand:
        x, y, sample_weight = data_adapter_utils.unpack_x_y_sample_weight(data)
        predictions = []

        def scaled_loss(_: Operand) -> Operand:
            loss, y_pred = self._score(data, training=True)
            predictions.append(y_pred)
            return self.optimizer.scale_loss(loss)

        if weights := self.trainable_weights:
            self.optimizer.apply(ops.grad(scaled_loss)(weights), weights)
        else:
            warnings.warn("The model does not have any trainable weights.", stacklevel=2)
            scaled_loss(weights)
        with nodes.in_layer("metrics"):
            return self.compute_metrics(x, y, predictions[0], sample_weight=sample_weight)

    def test_step(self, data: Operand) -> Operand:
        x, y, sample_weight = data_adapter_utils.unpack_x_y_sample_weight(data)
        y_pred = self._score(data, training=False)[1]
        with nodes.in_layer("metrics"):
            return self.compute_metrics(x, y, y_pred, sample_weight=sample_weight)

    def predict_step(self, data: Operand) -> Operand:
        return self._forward(data_adapter_utils.unpack_x_y_sample_weight(data)[0], False)

    def make_train_function(self, force: bool = False) -> None:
        if self.train_function is None or force:
            self.train_function = StepFunction(self, "train", "train_step")

    def make_test_function(self, force: bool = False) -> None:
        if self.test_function is None or force:
            self.test_function = StepFunction(self, "evaluate", "test_step")

    def make_predict_function(self, force: bool = False) -> None:
        if self.predict_function is None or force:
            self.predict_function = StepFunction(self, "predict", "predict_step")

    def _iterator(self, x: Operand, **options: Option) -> EpochIterator:
        return EpochIterator(x, steps_per_execution=self.steps_per_execution, **options)

    def _build_for(self, **data: Operand) -> None:
        """A model with a step of its own may have no `call`, or one that takes other inputs. It is
        then built when that step is traced, which also shows any real mistake."""
        is_own = type(self).train_step is not Trainer.train_step
        with contextlib.suppress(*[RuntimeError, ValueError] * is_own):
            self._symbolic_build(**data)

    def _built_for(self, iterator: EpochIterator) -> EpochIterator:
        self._build_for(iterator=_first_batches(iterator))
        iterator.reset()
        return iterator

    def _callbacks(self, callbacks: Operand, verbose: Option, **options: Option) -> Operand:
        if isinstance(callbacks, keras_callbacks.CallbackList):
            return callbacks
        return keras_callbacks.CallbackList(
            callbacks, add_progbar=verbose != 0, verbose=verbose, model=self, **options
        )

    def _scores_or(self, logs: Operand) -> Operand:
        with placement.on_device(placement.host()):
            return self._get_metrics_result_or_logs(logs)

    def _reported(self, logs: Operand, return_dict: bool) -> Operand:
        logs = python_utils.pythonify_logs(logs)
        return logs if return_dict else self._flatten_metrics_in_order(logs)

    @traceback_utils.filter_traceback
    def fit(
        self,
        x: Operand = None,
        y: Operand = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: Option = "auto",
        callbacks: Operand = None,
        validation_split: float = 0.0,
        validation_data: Operand = None,
        shuffle: Option = True,
        class_weight: Option = None,
        sample_weight: Operand = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: Option = 1,
    ) -> Operand:
        self._assert_compile_called("fit")
        if (most := config.max_epochs()) and most < epochs:
            warnings.warn(f"Limiting epochs to {most}", stacklevel=2)
            epochs = most
        if validation_split and validation_data is None:
            (x, y, sample_weight), validation_data = array_slicing.train_validation_split(
                (x, y, sample_weight), validation_split=validation_split
            )
        iterator = self._iterator(
            x,
            y=y,
            sample_weight=sample_weight,
            batch_size=batch_size,
            steps_per_epoch=steps_per_epoch,
            shuffle=shuffle,
            class_weight=class_weight,
        )
        self._built_for(iterator)
        callbacks = self._callbacks(
            callbacks, verbose, add_history=True, epochs=epochs, steps=iterator.num_batches
        )
        validation = None
        if validation_data is not None:
            parts = data_adapter_utils.unpack_x_y_sample_weight(validation_data)
            validation = dict(zip(("x", "y", "sample_weight"), parts, strict=True))
            validation |= {
                "batch_size": validation_batch_size or batch_size,
                "steps": validation_steps,
            }
        self.stop_training = False
        self.make_train_function()
        callbacks.on_train_begin()
        turns = range(self._initial_epoch or initial_epoch, epochs)
        try:
            logs = self._train(iterator, turns, callbacks, validation, validation_freq, verbose)
        finally:
            self._keep_validation(None)
        if hasattr(self.optimizer, "finalize_variable_values") and epochs > 0:
            self.optimizer.finalize_variable_values(self.trainable_weights)
        callbacks.on_train_end(logs=logs)
        return self.history

    @tracking.no_automatic_dependency_tracking
    def _keep_validation(self, kept: dict[str, Any] | None) -> None:
        """A fit validates through `evaluate`, which a subclass may have replaced."""
        self._validation = kept

    def _train(
        self,
        iterator: EpochIterator,
        turns: range,
        callbacks: Operand,
        validation: dict[str, Operand] | None,
        validation_freq: Option,
        verbose: Option,
    ) -> Operand:
        logs: Operand = {}
        hooks = _Hooks(self, callbacks, "train")
        self._keep_validation({"epochs": len(turns)})
        function = planned = None
        for epoch in turns:
            self.reset_metrics()
            callbacks.on_epoch_begin(epoch)
            self.make_train_function()
            if planned is None or function is not self.train_function:
                function = self.train_function  # A callback may have compiled the model again.
                if isinstance(function, StepFunction):
                    function.announces = verbose != 0
                planned = epoch_plans.plan(function, iterator, turns.stop - epoch)
            logs = dict(self._scores_or(planned.run(hooks)))
            if np.isnan(logs.get("loss", 0)).any():
                warnings.warn(
                    "The loss is NaN. Beside the usual causes, on Berth a label or an "
                    "embedding's id that is too large gives that.",
                    stacklevel=4,
                )
            if validation is not None and self._should_eval(epoch, validation_freq):
                scores = self.evaluate(
                    **validation,
                    callbacks=callbacks,
                    return_dict=True,
                    _use_cached_eval_dataset=True,
                )
                logs |= {f"val_{name}": value for name, value in scores.items()}
            callbacks.on_epoch_end(epoch, logs)
            if self.stop_training:
                break
        return logs

    @traceback_utils.filter_traceback
    def evaluate(
        self,
        x: Operand = None,
        y: Operand = None,
        batch_size: int | None = None,
        verbose: Option = "auto",
        sample_weight: Operand = None,
        steps: int | None = None,
        callbacks: Operand = None,
        return_dict: bool = False,
        **kwargs: Option,
    ) -> Operand:
        self._assert_compile_called("evaluate")
        kept = self._validation if kwargs.pop("_use_cached_eval_dataset", False) else None
        if kwargs:
            raise ValueError(f"Arguments not recognized: {kwargs}")
        kept = {"epochs": 0} if kept is None else kept
        if "iterator" not in kept:
            kept["iterator"] = self._iterator(
                x, y=y, sample_weight=sample_weight, batch_size=batch_size, steps_per_epoch=steps
            )
        iterator = self._built_for(kept["iterator"])
        callbacks = self._callbacks(callbacks, verbose, epochs=1, steps=iterator.num_batches)
        self.make_test_function()
        if kept.get("function") is not self.test_function:
            kept["function"] = self.test_function
            kept["plan"] = epoch_plans.plan(self.test_function, iterator, kept["epochs"])
        self.stop_evaluating = False
        callbacks.on_test_begin()
        self.reset_metrics()
        logs = kept["plan"].run(_Hooks(self, callbacks, "test"))
        logs = python_utils.pythonify_logs(self._scores_or(logs))
        callbacks.on_test_end(logs)
        return self._reported(logs, return_dict)

    @traceback_utils.filter_traceback
    def predict(
        self,
        x: Operand,
        batch_size: int | None = None,
        verbose: Option = "auto",
        steps: int | None = None,
        callbacks: Operand = None,
    ) -> Operand:
        iterator = self._iterator(x, batch_size=batch_size, steps_per_epoch=steps)
        callbacks = self._callbacks(callbacks, verbose, epochs=1, steps=iterator.num_batches)
        self.make_predict_function()
        if isinstance(self.predict_function, StepFunction):
            self.predict_function.begin_job(iterator.num_batches or 1)
        self.stop_predicting = False
        callbacks.on_predict_begin()
        parts = []
        for first, last, batches in iterator:
            callbacks.on_predict_batch_begin(first)
            outputs = [_as_arrays(self.predict_function([batch])) for batch in batches]
            parts.append(_joined(outputs))
            callbacks.on_predict_batch_end(last, {"outputs": parts[-1]})
            if self.stop_predicting:
                break
        callbacks.on_predict_end()
        return _joined(parts)

    def train_on_batch(
        self,
        x: Operand,
        y: Operand = None,
        sample_weight: Operand = None,
        class_weight: Option = None,
        return_dict: bool = False,
    ) -> Operand:
        self._assert_compile_called("train_on_batch")
        if class_weight is not None:
            if sample_weight is not None:
                raise ValueError(
                    "Arguments `sample_weight` and `class_weight` cannot be specified at the same "
                    f"time. Received: sample_weight={sample_weight}, class_weight={class_weight}"
                )
            sample_weight = data_adapter_utils.class_weight_to_sample_weights(y, class_weight)
        self.make_train_function()
        return self._score_batch(self.train_function, (x, y, sample_weight), return_dict)

    def test_on_batch(
        self,
        x: Operand,
        y: Operand = None,
        sample_weight: Operand = None,
        return_dict: bool = False,
    ) -> Operand:
        self._assert_compile_called("test_on_batch")
        self.make_test_function()
        return self._score_batch(self.test_function, (x, y, sample_weight), return_dict)

    def _score_batch(self, function: Operand, data: Operand, return_dict: bool) -> Operand:
        data = tree.map_structure(np.asarray, data, none_is_leaf=False)
        self._build_for(data_batch=data)
        if isinstance(function, StepFunction):
            function.begin_job(_STEPS_OF_A_LOOP)
        self.reset_metrics()
        return self._reported(function([data]), return_dict)

    def predict_on_batch(self, x: Operand) -> Operand:
        self.make_predict_function()
        return _as_arrays(self.predict_function([(x,)]))


def _joined(parts: list[Operand]) -> Operand:
    if not parts:
        raise ValueError("There is nothing to predict: the data has no batches.")
    if len(parts) == 1:
        return parts[0]
    return tree.map_structure(lambda *arrays: np.concatenate(arrays), *parts, none_is_leaf=False)
