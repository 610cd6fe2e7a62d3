"""Writes the inputs that the fuzzers start from, in a subfolder for each: seeds.py FOLDER."""

import gzip
import json
import struct
import sys
import zipfile
import zlib
from pathlib import Path

TESTS = Path(__file__).parent.parent


def arrays():
    for descr, order in (
        ("<f4", False),
        (">i8", True),
        ("|u1", True),
        ("<f2", False),
        (">f8", False),
    ):
        header = repr({"descr": descr, "fortran_order": order, "shape": (2, 3)}).encode()
        file = (
            b"\x93NUMPY\x01\x00"
            + struct.pack("<H", len(header))
            + header
            + bytes(6 * int(descr[2]))
        )
        yield from (b"a" + file, b"a" + gzip.compress(file), b"\x8f" + file, b"\xb0" + file)
    for code, size in ((8, 1), (11, 2), (14, 8)):
        yield b"a" + struct.pack(">4B2I", 0, 0, code, 2, 2, 3) + bytes(6 * size)


def tables():
    texts = [
        'a,b,y\n1.5,-2e3,"x, ""y"""\n.5,7,z\n',
        "Title;;\r\n\r\na;b;y;\r\n1,5;2;café;\r\n1,234;3;€;\r\n",
        "1\t2\t3\r4\t5.000\t6\r",
        "# 0,1,2\n0.5,1.00000000000000000000001,\u00a03\n",
        "y\n1,5\n2,5\n",
    ]
    for text in texts:
        for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252"):
            for start in (b"\0\0y\n", b"\0\0#1,3-3\n", b"\1\x1c\n", b"\2\x60\n"):
                yield start + text.encode(encoding)


def png(kind, bits, row):
    def chunk(name, data):
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    header = chunk(b"IHDR", struct.pack(">2I5B", 2, 2, bits, kind, 0, 0, 0))
    palette = chunk(b"PLTE", bytes(6)) + chunk(b"tRNS", b"\1") if kind == 3 else b""
    return (
        b"\x89PNG\r\n\x1a\n" + header + palette + chunk(b"IDAT", zlib.compress(bytes(2 + 2 * row)))
    )


def jpeg(channels):
    """One block of one shade, with tables of one code each."""

    def segment(marker, data):
        return struct.pack(">2BH", 0xFF, marker, len(data) + 2) + data

    numbers = range(1, channels + 1)
    frame = struct.pack(">B2HB", 8, 8, 8, channels) + b"".join(bytes([n, 0x11, 0]) for n in numbers)
    codes = b"".join(segment(0xC4, bytes([kind, 1]) + bytes(16)) for kind in (0, 0x10))
    scan = bytes([channels]) + b"".join(bytes([n, 0]) for n in numbers) + b"\0\x3f\0"
    tables = segment(0xDB, b"\0" + b"\1" * 64) + segment(0xC0, frame) + codes
    return b"\xff\xd8" + tables + segment(0xDA, scan) + b"\0\xff\xd9"


def folders():
    yield from (b"b" + bytes(3073), b"a" + b"name\r\n" * 10)
    for start in (b"j", b"k", b"l"):
        yield from (
            start + png(*form) for form in ((0, 16, 4), (2, 8, 6), (3, 1, 1), (4, 8, 4), (6, 8, 8))
        )
        yield from (start + jpeg(channels) for channels in (1, 3, 4))
        for ending in ("bmp", "gif", "webp"):
            pictures = sorted(TESTS.glob(f"io/fixtures/*.{ending}"))
            yield from (start + path.read_bytes() for path in pictures)


def models():
    for path in sorted(TESTS.glob("*/fixtures/*.keras")):
        with zipfile.ZipFile(path) as archive:
            yield archive.read("config.json")
    yield from (
        gzip.decompress(path.read_bytes()) for path in sorted(TESTS.glob("io/fixtures/*.json.gz"))
    )
    mark = {
        "epochs": 0,
        "epoch_steps": 1,
        "samples": 3,
        "batch_size": 2,
        "shuffle": True,
        "micro_batch_size": 1,
        "threads": 1,
        "kernels": "1",
        "device": "cpu",
        "totals": [0],
        "fingerprint": "1",
    }
    names = {"inputs": ["a"], "targets": ["y"], "classes": []}
    position = {"seed": "7", "random_steps": 1, "epochs": 1}
    record = {"format": 2, "position": position, "bookmark": mark, "names": names}
    record["input_scales"] = [0.5]
    yield b"r" + json.dumps({"keras_version": "3.16.0", "berth": record}).encode()
    yield b"pm-{epoch:02d}-{loss:8.2f}{{}}.keras"


def hdf5_files():
    for path in sorted(TESTS.glob("io/fixtures/*.keras")):
        with zipfile.ZipFile(path) as archive:
            yield archive.read("model.weights.h5")
    for path in sorted(TESTS.glob("io/fixtures/*.h5.gz")):
        yield gzip.decompress(path.read_bytes())


TARGETS = {"array": arrays, "table": tables, "folder": folders, "model": models, "hdf5": hdf5_files}

for name, seeds in TARGETS.items():
    folder = Path(sys.argv[1]) / name
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (folder / f"seed-{number}").write_bytes(seed)
