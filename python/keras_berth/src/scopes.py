"""The scopes that say which layer an op belongs to, and where it runs."""

import contextlib
from typing import Any

from keras.src.backend.common.name_scope import current_path
from keras.src.backend.common.name_scope import name_scope as keras_name_scope

from keras_berth.engine import nodes, placement


class name_scope(keras_name_scope):
    """Keras's paths become the ledger's layers."""

    def __enter__(self) -> "name_scope":
        super().__enter__()
        self._outer_layer = nodes.state.layer
        # Outside a step, layers that do the same share their programs.
        if nodes.state.trace is not None:
            nodes.state.layer = current_path()
        return self

    def __exit__(self, *details: Any) -> None:  # noqa: ANN401
        nodes.state.layer = self._outer_layer
        super().__exit__(*details)


def device_scope(name: str) -> contextlib.AbstractContextManager[None]:
    if not isinstance(name, str):
        raise ValueError(f'A device is named by a string such as "gpu:0", but got {name!r}.')
    return placement.on_device(placement.spelled(name))
