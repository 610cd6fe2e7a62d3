"""Writes the fixtures with real Keras: those of the named cases, or else all of them."""

import sys
import zipfile
from pathlib import Path

from case import build
from cases import CASES

FIXTURES = Path(__file__).parent / "fixtures"


def deflate(path):
    """Keras stores its entries as they are, and a small HDF5 file is mostly zeros."""
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)


def main(names):
    FIXTURES.mkdir(exist_ok=True)
    for path in FIXTURES.iterdir():
        if path.stem not in CASES:
            path.unlink()
    for name in names or CASES:
        print(name, flush=True)
        build(CASES[name], name).write(FIXTURES, name)
        deflate(FIXTURES / f"{name}.keras")


if __name__ == "__main__":
    main(sys.argv[1:])
