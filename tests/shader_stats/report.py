"""Compiles every kernel variant with AMD's compiler, and prints what each needs. No GPU is used.

It fails if a variant spills registers or uses scratch memory. In a large tile, where a thread keeps
64 results or more, multiply-adds must be 75% of the main loop. If it loads whole quads, they must
also run while the next step's are on their way.
"""

import argparse
import functools
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from main_loop import Assembly, Count

ROOT = Path(__file__).resolve().parents[2]
FAMILIES = ("polaris10", "vega10", "navi10", "navi23")
LARGE_TILE_RESULTS = 64
LEAST_SHARE = 0.75
WIDE_OPERANDS = 4 | 8  # Traits, from shaders/products.h.
BATCH = 16  # Variants for one process, which takes about as long to start as to compile one.
HEADINGS = ("family", "VGPRs", "SGPRs", "spills", "scratch", "shared", "waves", "instr.", "FMA")


@functools.cache
def constant_names(kernel: str) -> dict[int, str]:
    body = kernel.removesuffix("_subgroups")
    source = (ROOT / "shaders" / "kernels" / f"{body}.glsl").read_text()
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
        return [int(word) for word in self.line.partition("\t")[0].split()[1:]]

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
        return " ".join([self.kernel, *(f"{name}={n}" for name, n in self.constants.items())])


@dataclass(frozen=True)
class Compiled:
    variant: Variant
    family: str
    statistics: dict[str, int]
    assembly: str

    @property
    def spills(self) -> int:
        return self.statistics["Spilled SGPRs"] + self.statistics["Spilled VGPRs"]

    @functools.cached_property
    def loop(self) -> Count | None:
        return Assembly(self.assembly).main_loop()

    def faults(self) -> list[str]:
        found = [f"spills {self.spills} registers"] if self.spills else []
        if scratch := self.statistics["Scratch size"]:
            found.append(f"uses {scratch} bytes of scratch memory")
        if self.variant.is_large_tile:
            if self.loop is None:
                found.append("has no loop with multiply-adds")
            elif self.loop.share < LEAST_SHARE:
                found.append(
                    f"has {self.loop.multiply_adds} multiply-adds in a main loop of "
                    f"{self.loop.instructions} instructions, {self.share_text()}"
                )
            elif self.variant.loads_quads and not self.loop.overlapped:
                found.append("waits for the next step's loads before its multiply-adds")
        return found

    def share_text(self) -> str:
        if self.loop is None:
            return "-"
        return f"{'' if self.loop.floor is None else '>='}{self.loop.share:.1%}"

    def cells(self) -> list[object]:
        registers = [self.statistics[name] for name in ("VGPRs", "SGPRs")]
        names = ("Scratch size", "LDS size", "Subgroups per SIMD", "Instructions")
        rest = [self.statistics[name] for name in names]
        return [self.family, *registers, self.spills, *rest, self.share_text()]


def run(program: Path, text: str = "", environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(
        [program],
        input=text,
        env=os.environ | {"BERTH_CACHE_DIR": "off"} | (environment or {}),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        sys.exit(f"error: {program.name} ended with {done.returncode}\n{done.stderr}")
    return done.stdout


def list_variants(programs: Path) -> list[Variant]:
    variants = [Variant(line) for line in run(programs / "shader_variants").splitlines()]
    return sorted(variants, key=lambda variant: (variant.kernel, variant.values))


def find_driver() -> Path:
    drivers = Path("/usr/share/vulkan/icd.d").glob(f"radeon_icd.{os.uname().machine}.json")
    return next(drivers, None) or sys.exit("error: RADV is missing; install mesa-vulkan-drivers")


def compile_batch(programs: Path, family: str, variants: list[Variant]) -> list[Compiled]:
    environment = {
        "VK_ICD_FILENAMES": str(find_driver()),
        "VK_DRIVER_FILES": str(find_driver()),
        "RADV_FORCE_FAMILY": family,
        "NODEVICE_SELECT": "1",
        "MESA_SHADER_CACHE_DISABLE": "true",
        "BERTH_VISIBLE_DEVICES": "",
    }
    lines = "".join(f"{variant.line}\n" for variant in variants)
    records = run(programs / "shader_compile", lines, environment).split("\f")[:-1]
    results = []
    for variant, record in zip(variants, records, strict=True):
        head, _, assembly = record.partition("\n\n")
        pairs = (line.split("=") for line in head.splitlines())
        results.append(Compiled(variant, family, {key: int(n) for key, n in pairs}, assembly))
    return results


def compile_all(programs: Path, families: list[str], variants: list[Variant]) -> list[Compiled]:
    """In order of variant, and then of family."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [
            pool.submit(compile_batch, programs, family, variants[first : first + BATCH])
            for family in families
            for first in range(0, len(variants), BATCH)
        ]
    order = {variant: place for place, variant in enumerate(variants)}
    return sorted((each for job in jobs for each in job.result()), key=lambda r: order[r.variant])


def row(cells: list[object], label: object) -> str:
    return f"{cells[0]:<9}" + "".join(f"{cell:>8}" for cell in cells[1:]) + f"  {label}"


def summarize(results: list[Compiled]) -> None:
    """Prints each kernel's worst figures, which need not all be of one variant."""
    print(f"{'kernel':<16}{'variants':>9}{'most VGPRs':>12}{'fewest waves':>14}  large tiles' FMA")
    for kernel in sorted({each.variant.kernel for each in results}):
        own = [each for each in results if each.variant.kernel == kernel]
        registers = max(each.statistics["VGPRs"] for each in own)
        waves = min(each.statistics["Subgroups per SIMD"] for each in own)
        shares = [each.loop.share for each in own if each.variant.is_large_tile and each.loop]
        span = f"  {min(shares):.1%} to {max(shares):.1%}" if shares else ""
        print(
            f"{kernel:<16}{len({each.variant for each in own}):>9}{registers:>12}{waves:>14}{span}"
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/shader-stats",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("words", nargs="*", metavar="WORD", help="only variants with all these, as gemm pass=1")
    add("--family", action="append", choices=FAMILIES, help="only this one; may be repeated")
    add("--large", action="store_true", help="only large tiles")
    add("--list", action="store_true", help="print the variants and what needs them, and stop")
    add("--summary", action="store_true", help="print a line for each kernel, not each variant")
    add("--assembly", action="store_true", help="print each variant's assembly too")
    add("--programs", type=Path, default=ROOT / "build" / "tests", help=argparse.SUPPRESS)
    return parser.parse_args()


def select_variants(options: argparse.Namespace) -> list[Variant]:
    every = list_variants(options.programs)
    if not any(variant.is_large_tile for variant in every):
        sys.exit("error: no variant is a large tile; are the constants still TILE_M and TILE_N?")

    def has(variant: Variant, word: str) -> bool:
        name, _, value = word.lower().partition("=")
        if value == "0":
            return name in constant_names(variant.kernel).values() and name not in variant.constants
        return word.lower() in str(variant).split()

    chosen = [
        variant
        for variant in every
        if all(has(variant, word) for word in options.words)
        and (variant.is_large_tile or not options.large)
    ]
    if not chosen:
        sys.exit("error: no variant matches; --list shows them all")
    return chosen


def main() -> int:
    options = parse_arguments()
    variants = select_variants(options)
    if options.list:
        for variant in variants:
            print(variant, "for", variant.origin)
        return 0
    families = options.family or list(FAMILIES)
    results = compile_all(options.programs, families, variants)
    if not options.summary:
        print(row(list(HEADINGS), "variant"))
        for each in results:
            print(row(each.cells(), each.variant))
            if options.assembly:
                print(each.assembly)
        print()
    summarize(results)
    faults = [f"{r.variant} on {r.family} {fault}" for r in results for fault in r.faults()]
    print(f"{len(variants)} variants on {', '.join(families)}: {len(faults)} faults", flush=True)
    for fault in faults:
        print(f"error: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
