"""Another language can get each struct's defaults, whichever version of it that language knows."""

import ctypes
import os
import re
import unittest
from pathlib import Path

HEADERS = Path(__file__).parents[2] / "include/berth"
IO_HEADERS = ("io.h", "data_files.h")
WORD = ctypes.sizeof(ctypes.c_size_t)
ROOM = 1024
UNTOUCHED = b"\xa5"


def library(name):
    return ctypes.CDLL(str(Path(os.environ["BERTH_LIBRARIES"]) / f"lib{name}.so"))


def initializers():
    """The export behind each _defaults() function of the libraries that were built."""
    for header in sorted(HEADERS.glob("*.h")):
        if header.name not in IO_HEADERS or os.environ["BERTH_WITH_IO"] == "1":
            home = library("berth-io" if header.name in IO_HEADERS else "berth")
            for struct in re.findall(r"(\w+)\s+\w+_defaults\(void\)", header.read_text()):
                yield getattr(home, f"{struct}_init")


def fill(initializer, size):
    memory = ctypes.create_string_buffer(UNTOUCHED * ROOM, ROOM)
    initializer(memory, ctypes.c_size_t(size))
    return memory.raw


class FirstFitOptions(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("epochs", ctypes.c_int64),
        ("batch_size", ctypes.c_int64),
    )


class DefaultsTest(unittest.TestCase):
    def test_every_struct_is_filled_up_to_the_size_that_is_given_and_no_further(self):
        found = list(initializers())
        self.assertGreater(len(found), 10)
        for initializer in found:
            longest = fill(initializer, ROOM)
            self.assertEqual(longest[ROOM // 2 :], bytes(ROOM // 2), initializer.__name__)
            for size in range(WORD, ROOM // 2, WORD):
                expected = bytes(ctypes.c_size_t(size)) + longest[WORD:size]
                self.assertEqual(
                    fill(initializer, size), expected.ljust(ROOM, UNTOUCHED), initializer.__name__
                )

    def test_nothing_is_written_without_room_for_the_size(self):
        for initializer in initializers():
            initializer(None, ctypes.c_size_t(ROOM))
            self.assertEqual(fill(initializer, WORD - 1), UNTOUCHED * ROOM)

    def test_the_values_are_the_defaults(self):
        options = FirstFitOptions()
        size = ctypes.sizeof(options)
        library("berth").berth_fit_options_init(ctypes.byref(options), ctypes.c_size_t(size))
        self.assertEqual((options.size, options.epochs, options.batch_size), (size, 1, 32))
