"""Why a model's step is as fast as it is on each device."""

import ctypes
import html
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any

from keras_berth.engine import library, placement
from keras_berth.engine.library import function, struct
from keras_berth.engine.program import Listing
from keras_berth.tables import Row, Table, rows_of

_PREDICT, _MEASURE = 1, 2
_TRAINING, _PREDICTION = 1, 2
_UNSUPPORTED = 4

_Figure = struct("berth_figure", seconds=c_double, source=c_int)
_PARTS = ("step", "compute", "transfers", "launch", "waiting", "input", "startup")
_Op = struct(
    "berth_op_cost",
    **dict.fromkeys(("name", "layer", "device", "reason", "kernel"), c_char_p),
    flops=c_double,
    bytes=c_double,
    time=_Figure,
)
_Route = struct(
    "berth_route",
    name=c_char_p,
    device=c_void_p,
    problem=c_char_p,
    device_count=c_size_t,
    devices=c_void_p,
    is_cut=c_bool,
    is_split=c_bool,
    **dict.fromkeys(_PARTS, _Figure),
    memory_bytes=c_uint64,
    op_count=c_size_t,
    ops=POINTER(POINTER(_Op)),
    point_count=c_size_t,
    points=c_void_p,
    is_shared=c_bool,
    other=_Figure,
)
_Explanation = struct(
    "berth_explanation",
    text=c_char_p,
    verdict=c_char_p,
    subject=c_int,
    batch_size=c_int64,
    route_count=c_size_t,
    routes=POINTER(POINTER(_Route)),
    chosen=POINTER(_Route),
    reason=c_char_p,
)
_Options = struct(
    "berth_explain_options",
    size=c_size_t,
    batch_size=c_int64,
    steps=c_int64,
    effort=c_int,
    recalibrate=c_bool,
    max_seconds=c_double,
    subject=c_int,
    sweep=c_bool,
    load_drivers=c_bool,
)
_Build = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_int64, POINTER(c_void_p), POINTER(c_size_t))
_create = function(
    "explanation_create", c_int, c_void_p, c_char_p, _Build, c_void_p, c_void_p, c_void_p
)
_destroy = function("explanation_destroy", None, c_void_p)
_source_name = function("source_name", c_char_p, c_int)


@dataclass(frozen=True)
class Explanation:
    """Print it. `routes` has each device, the fastest first, and `ops` the chosen one's."""

    text: str
    verdict: str
    chosen: str | None
    reason: str
    routes: Table
    ops: Table

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.text)}</pre>"


def _describe_route(row: Row) -> Row:
    times = {f"{part}_ms": row[part].seconds * 1e3 for part in (*_PARTS, "other")}
    source = _source_name(row["step"].source).decode()
    return (
        {key: row[key] for key in ("name", "problem", "memory_bytes")} | times | {"source": source}
    )


def _read(found: Any) -> Explanation:  # noqa: ANN401
    chosen = found.chosen.contents if found.chosen else None
    ops = rows_of(chosen.ops, chosen.op_count) if chosen else []
    for row in ops:
        row["ms"] = row.pop("time").seconds * 1e3
    routes = [*map(_describe_route, rows_of(found.routes, found.route_count))]
    return Explanation(
        found.text.decode(errors="replace"),
        found.verdict.decode(errors="replace"),
        chosen and chosen.name.decode(),
        found.reason.decode(errors="replace"),
        Table(routes, ("name", "step_ms", "source", "memory_bytes")),
        Table(ops, ("layer", "name", "device", "kernel", "ms")),
    )


def _ask(list_step: Callable[[int], Listing], options: Any) -> Explanation:  # noqa: ANN401
    first = list_step(options.batch_size)
    kept: list[object] = []

    @_Build
    def build(_: int, graph: int, size: int, outputs: Any, count: Any) -> int:  # noqa: ANN401
        """A model may take only some sizes of batch, and the others then have no figure."""
        try:
            listing = first if size == options.batch_size else list_step(size)
            tensors = listing.add_to(c_void_p(graph))[1]
        except Exception:
            return _UNSUPPORTED
        kept[:] = [array := (c_void_p * len(tensors))(*tensors)]
        outputs[0], count[0] = ctypes.addressof(array), len(tensors)
        return 0

    found, device = POINTER(_Explanation)(), placement.device()
    arguments = (build, None, ctypes.byref(options), ctypes.byref(found))
    try:
        with library.interruptible():
            library.check(_create(library.context(), device and device.encode(), *arguments))
        return _read(found.contents)
    finally:
        _destroy(found)


def explain(
    model: Any,  # noqa: ANN401
    x: Any = None,  # noqa: ANN401
    y: Any = None,  # noqa: ANN401
    *,
    batch_size: int | None = None,
    training: bool | None = None,
    steps: int = 1000,
    measure: bool = True,
    sweep: bool = True,
) -> Explanation:
    """Compares a step of the model on every device. It changes no weight.

    Args:
        model: A Keras model.
        x, y: Data as `fit` takes it, of which only the shapes and types count. By default those
            of the latest fit, or else the model's inputs.
        batch_size: By default that of the data, or 32.
        training: Whether to explain training or prediction. By default training, if the model is
            compiled and there are targets.
        steps: The length of the job, which start-up is weighed against.
        measure: Whether to time the step on each device, and not only to predict that.
        sweep: Whether to work out other batch sizes too. The step is traced again for each.
    """
    from keras_berth.src.trainer.outline import choose_subject

    subject = choose_subject(model, x, y, batch_size, training)
    options: Any = library.defaults(_Options)
    options.batch_size, options.steps, options.sweep = subject.batch_size, steps, sweep
    options.effort = _MEASURE if measure else _PREDICT
    options.subject = _TRAINING if subject.trains else _PREDICTION
    return _ask(subject.list_step, options)
