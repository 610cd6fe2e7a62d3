"""Runs the programs, and writes the files that they read."""

import ast
import ctypes
import gzip
import json
import os
import random
import re
import struct
import subprocess
import sys
import tempfile
import unittest
import zlib
from pathlib import Path

WINDOWS = sys.platform == "win32"
LINUX = sys.platform == "linux"
PROGRAMS = Path(os.environ.get("BERTH_TEST_PROGRAMS") or os.environ["BERTH_PROGRAMS"]).absolute()
BACKENDS = os.environ["BERTH_TEST_BACKENDS"].split(",")
FASHION = Path(os.environ["BERTH_FASHION_MNIST"])

# The exit statuses for Ctrl-C, a request to terminate, and the loss of the terminal.
INTERRUPTED, TERMINATED, HUNG_UP = 130, 143, 129


def only_if(condition):
    """Keeps a test, or a class of them, only on the systems that have what it is about."""
    return lambda test: test if condition else None


def limit(name, amount):
    """A `setup` that limits one of a POSIX process's resources."""
    import resource

    return lambda: resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (amount, amount))


def ask_to_end(process, status):
    """Windows delivers a console's event by starting a thread at CtrlRoutine, and so does this."""
    if not WINDOWS:
        process.send_signal(status - 128)
        return
    event = {INTERRUPTED: 1, HUNG_UP: 2, TERMINATED: 6}[status]
    arguments = (process._handle, None, 0, ctypes.windll.kernelbase.CtrlRoutine, event, 0, None)
    ctypes.windll.kernel32.CreateRemoteThread(
        *(ctypes.cast(argument, ctypes.c_void_p) for argument in arguments)
    )


def write_npy(path, code, shape, values):
    """Writes values of a struct code, such as "f", as version 1 of NPY."""
    descr = {"B": "|u1", "q": "<i8", "f": "<f4"}[code]
    header = repr({"descr": descr, "fortran_order": False, "shape": shape}).encode() + b"\n"
    body = struct.pack(f"<{len(values)}{code}", *values)
    path.write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + body)
    return path


def read_npy(path):
    """The shape and the values of a float32 file."""
    data = path.read_bytes()
    start = 10 + struct.unpack("<H", data[8:10])[0]
    header = ast.literal_eval(data[10:start].decode())
    assert header["descr"] == "<f4"
    return header["shape"], struct.unpack(f"<{(len(data) - start) // 4}f", data[start:])


def write_png(path, side, shade):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = zlib.compress((b"\0" + bytes([shade]) * side) * side)
    header = struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")
    )


def layer(kind, name, *sources, **options):
    """A layer as Keras 2's to_json() writes it."""
    nodes = [[[source, 0, 0, {}] for source in sources]] if sources else []
    config = {"name": name, **options}
    return {"class_name": kind, "name": name, "config": config, "inbound_nodes": nodes}


def fashion_bytes(name, header, count):
    with gzip.open(FASHION / f"{name}-ubyte.gz") as file:
        return file.read(header + count)[header:]


class ProgramTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_program(self, *arguments, status=0, program="berth", environment=None, setup=None):
        result = subprocess.run(
            [PROGRAMS / program, *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | (environment or {}),
            check=False,
            preexec_fn=setup,
        )
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def run_json(self, *arguments, **options):
        """Runs quietly, and so also checks that neither Berth nor a driver prints anything else."""
        result = self.run_program(*arguments, "--json", "--quiet", **options)
        self.assertEqual(result.stderr, "")
        return json.loads(result.stdout)

    def assert_refused(self, message, *arguments, status=2, **options):
        result = self.run_program(*arguments, status=status, **options)
        self.assertEqual(result.stdout, "")
        self.assertRegex(result.stderr, r"(^|\n)error: .*\n(  .*\n)*\Z")
        self.assertIn(message, result.stderr)

    def example(self, name, *arguments, **options):
        return self.run_program(*arguments, program=f"example_{name}", **options)

    def accuracy(self, result):
        return float(re.search(r"accuracy ([\d.]+)", result.stdout)[1])

    def without_drivers(self):
        return {name: str(self.folder / "none") for name in ("VK_ICD_FILENAMES", "OCL_ICD_VENDORS")}

    def images(self, count, part="train", prefix="--"):
        """The flags for the first images of Fashion-MNIST, with labels in int64 as is usual."""
        pixels = fashion_bytes(f"{part}-images-idx3", 16, count * 784)
        labels = fashion_bytes(f"{part}-labels-idx1", 8, count)
        x = write_npy(self.folder / f"{part}-x.npy", "B", (count, 28, 28), pixels)
        y = write_npy(self.folder / f"{part}-y.npy", "q", (count,), labels)
        return [f"{prefix}x", x, f"{prefix}y", y]

    def table(self, count):
        draw = random.Random(1)
        x = [draw.uniform(-1, 1) for _ in range(count * 120)]
        y = [x[row * 120 + column] / 2 for row in range(count) for column in range(20)]
        x_file = write_npy(self.folder / "table-x.npy", "f", (count, 120), x)
        return ["--x", x_file, "--y", write_npy(self.folder / "table-y.npy", "f", (count, 20), y)]
