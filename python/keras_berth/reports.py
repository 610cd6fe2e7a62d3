"""The devices and the ledger."""

import collections
import ctypes
from ctypes import (
    POINTER,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from dataclasses import dataclass

from keras_berth.engine import library
from keras_berth.engine.library import checked, function, struct
from keras_berth.tables import Row, Table, rows_of

_Device = struct(
    "berth_device_info",
    **dict.fromkeys(("id", "name", "driver"), c_char_p),
    memory_bytes=c_uint64,
    kind=c_int,
    threads=c_int32,
)
_Problem = struct("berth_device_problem", **dict.fromkeys(("backend", "cause", "remedy"), c_char_p))
_Devices = struct(
    "berth_device_list",
    device_count=c_size_t,
    devices=POINTER(POINTER(_Device)),
    problem_count=c_size_t,
    problems=POINTER(POINTER(_Problem)),
)
_Op = struct(
    "berth_op_record",
    **dict.fromkeys(("program", "name", "layer", "op", "device", "reason", "kernel"), c_char_p),
    clock=c_char_p,
    program_id=c_int64,
    flops=c_double,
    bytes=c_double,
    runs=c_int64,
    samples=c_int64,
    seconds=c_double,
)
_Transfer = struct(
    "berth_transfer_record",
    **dict.fromkeys(("tensor", "from", "to"), c_char_p),
    count=c_int64,
    bytes=c_uint64,
    seconds=c_double,
)
_Ledger = struct(
    "berth_ledger",
    op_count=c_size_t,
    ops=POINTER(POINTER(_Op)),
    transfer_count=c_size_t,
    transfers=POINTER(POINTER(_Transfer)),
    dispatches=c_int64,
)

_TRANSFERS_SHOWN = 10


def devices() -> Table:
    """The devices that can be used. Its `notes` say why others are missing, and what to do."""
    found = POINTER(_Devices)()
    checked("context_devices", c_void_p, c_void_p)(library.context(), ctypes.byref(found))
    rows = rows_of(found.contents.devices, found.contents.device_count)
    for row in rows:
        row["kind"] = function("device_kind_name", c_char_p, c_int)(row["kind"]).decode()
    problems = rows_of(found.contents.problems, found.contents.problem_count)
    notes = [f"{row['backend']}: {row['cause']}; {row['remedy']}" for row in problems]
    return Table(rows, ("id", "kind", "name", "driver"), notes)


@dataclass(frozen=True)
class Ledger:
    """Printing it shows `layers` and `transfers`. `ops` has a row for each op of each program."""

    layers: Table
    ops: Table
    transfers: Table
    dispatches: int

    def __repr__(self) -> str:
        return f"{self.layers}\n\n{self.transfers}"

    def _repr_html_(self) -> str:
        return self.layers._repr_html_() + self.transfers._repr_html_()


def _by_layer(ops: list[Row]) -> list[Row]:
    totals: dict[tuple[str, str], float] = collections.defaultdict(float)
    for op in ops:
        totals[op["layer"], op["device"]] += op["ms"] * op["runs"]
    whole = sum(totals.values()) or 1
    return [
        {"layer": layer, "device": device, "total_ms": ms, "percent": 100 * ms / whole}
        for (layer, device), ms in totals.items()
    ]


def ledger(program: str | None = "train") -> Ledger:
    """Where each op ran and how long it took, and what was copied.

    The ops are those of "train", "evaluate", "predict" or "eager"; or with None, of all.
    """
    if program not in ("train", "evaluate", "predict", "eager", None):
        raise ValueError(
            f'ledger takes "train", "evaluate", "predict", "eager" or None, not {program!r}.'
        )
    found = POINTER(_Ledger)()
    checked("ledger_create", c_void_p, c_void_p)(library.context(), ctypes.byref(found))
    try:
        ops = rows_of(found.contents.ops, found.contents.op_count)
        transfers = rows_of(found.contents.transfers, found.contents.transfer_count)
        dispatches = found.contents.dispatches
    finally:
        function("ledger_destroy", None, c_void_p)(found)
    ops = [row | {"ms": row["seconds"] * 1e3} for row in ops if program in (None, row["program"])]
    transfers.sort(key=lambda row: -row["bytes"])
    return Ledger(
        Table(_by_layer(ops), ("layer", "device", "total_ms", "percent")),
        Table(ops, ("layer", "op", "device", "kernel", "runs", "ms")),
        Table(transfers, ("tensor", "from", "to", "count", "bytes"), most=_TRANSFERS_SHOWN),
        dispatches,
    )


def reset_ledger() -> None:
    checked("context_reset_ledger", c_void_p)(library.context())
