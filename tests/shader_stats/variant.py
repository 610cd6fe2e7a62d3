"""The kernel variants that shader_variants lists, and the choice of some of them."""

import functools
import re
import sys
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from programs import ROOT, run_own

LARGE_TILE_RESULTS = 64
WIDE_OPERANDS = 4 | 8  # Traits, from shaders/products.h.


@functools.cache
def constant_names(kernel: str) -> dict[int, str]:
    body = kernel.removesuffix("_subgroups")
    files = (f"kernels/{body}.glsl", "formula.glsl")
    source = "".join((ROOT / "shaders" / name).read_text() for name in files)
    found = re.findall(r"^CONSTANT\((\d+), (\w+)\)", source, re.MULTILINE)
    return {0: "threads"} | {int(index): name.lower() for index, name in found}


@dataclass(frozen=True)
class Variant:
    line: str  # As shader_variants prints it.

    @property
    def kernel(self) -> str:
        return self.line.split()[0]

    @property
    def values(self) -> list[int]:
        return [int(word) for word in self.line.partition("\t")[0].split() if word.isdigit()]

    @property
    def formulas(self) -> list[str]:
        """A word that tells its formulas from others, if it has any."""
        steps = re.findall(r" steps=(\w+)", self.line)
        return [f"formulas={zlib.crc32(each.encode()):08x}" for each in steps]

    @property
    def origin(self) -> str:
        return self.line.partition("\t")[2]

    @property
    def constants(self) -> dict[str, int]:
        """Those that are not 0."""
        names = constant_names(self.kernel)
        return {names.get(i, f"constant_{i}"): n for i, n in enumerate(self.values) if n}

    @property
    def is_large_tile(self) -> bool:
        constants = self.constants
        results = constants.get("tile_m", 0) * constants.get("tile_n", 0)
        return results >= LARGE_TILE_RESULTS * constants["threads"]

    @property
    def loads_quads(self) -> bool:
        return self.constants.get("traits", 0) & WIDE_OPERANDS == WIDE_OPERANDS

    def __str__(self) -> str:
        constants = (f"{name}={n}" for name, n in self.constants.items())
        return " ".join([self.kernel, *constants, *self.formulas])

    def has(self, word: str) -> bool:
        """Whether a word such as "gemm" or "pass=1" describes it."""
        name, _, value = word.lower().partition("=")
        if value == "0":
            return name in constant_names(self.kernel).values() and name not in self.constants
        return word.lower() in str(self).split()


@functools.cache
def list_variants(build: Path) -> tuple[Variant, ...]:
    variants = [Variant(line) for line in run_own(build, "shader_variants").splitlines()]
    if not any(variant.is_large_tile for variant in variants):
        sys.exit("error: no variant is a large tile; are the constants still TILE_M and TILE_N?")
    return tuple(sorted(variants, key=lambda variant: (variant.kernel, variant.values)))


def read_integer(environment: Mapping[str, str], name: str, default: int) -> int:
    text = environment.get(name) or str(default)
    if not re.fullmatch(r"-?[0-9]+", text):
        sys.exit(f'error: {name} must be an integer, not "{text}"')
    return int(text)


def take_sample(variants: list[Variant], environment: Mapping[str, str]) -> list[Variant]:
    """Every Nth one. Any N seeds in a row reach each variant once."""
    stride = read_integer(environment, "BERTH_TEST_STRIDE", 1)
    seed = read_integer(environment, "BERTH_TEST_SEED", 0)
    if stride < 1:
        sys.exit("error: BERTH_TEST_STRIDE must be 1 or more")
    sample = variants[seed % stride :: stride]
    if not sample:
        sys.exit(
            f"error: BERTH_TEST_STRIDE={stride} and BERTH_TEST_SEED={seed} "
            f"leave none of the {len(variants)} variants"
        )
    return sample
