"""Fails if a file includes one that its folder must not know, or if a folder is too large."""

import re
import sys
from collections import Counter
from pathlib import Path

CORE = ("berth/", "base/", "core/")
GPU = (*CORE, "backends/gpu/", "shaders/")

# The layers of a tree, from the bottom up. A folder may include only those before it.
LAYERS: dict[str, tuple[str, ...]] = {
    "core": (
        "types",
        "formula",
        "device",
        "graph",
        "ops/layout",
        "ops/math",
        "ops/state",
        "ops/nn",
        "ops/recurrent",
        "compiler",
        "runtime",
        "measure",
        "auto/placement",
        "auto/autotune",
        "auto",
    ),
    "model": (
        "config",
        "layers",
        "layers/weights",
        "layers/operations",
        "layers/sequences",
        "layers/images",
        "layers/attention",
        "objectives",
        "optimizers",
        "network",
        "trainer",
        "data",
        "step",
        "distributed",
        "train",
        "inspect",
    ),
}

MOST_SOURCES = 20

# Every library and program has its own copy of base/, so only libberth may use the parts that keep
# state for the whole process, such as threads.h. These keep none.
SHARED_NAMES = (
    "error files hold locales mapping memory numbers options paths subscripts temporary_ text"
)
SHARED_BASE = tuple(f"base/{name}" for name in SHARED_NAMES.split())

# What each folder may include, besides its own files. The first that matches applies.
ALLOWED: dict[str, tuple[str, ...]] = {
    "include/": ("berth/",),
    "src/base/": ("berth/base.h", "berth/context.h", "base/"),
    "src/core/": CORE,
    "src/model/": (*CORE, "model/"),
    "src/backends/cpu/": (*CORE, "backends/cpu/"),
    "src/backends/gpu/": GPU,
    "src/backends/vulkan/": ("base/", "backends/gpu/", "backends/vulkan/", "spirv_kernels.h"),
    "src/backends/opencl/": ("base/", "backends/gpu/", "backends/opencl/", "opencl_kernels.h"),
    "src/backends/outside/": (*CORE, "backends/outside/"),
    "src/backends/": ("core/device/backend.h",),
    "src/io/": ("berth/", *SHARED_BASE, "io/"),
    "src/mpi/": ("berth/", "base/hold.h"),
    "src/cli/": ("berth/", *SHARED_BASE, "base/os.h", "cli/"),
    "examples/": ("berth/",),
    # These three measure the core itself, or run it on simulated devices.
    "bench/data/": (*CORE, "bench/", "cli/common/", "model/", "simulator/"),
    "bench/kernels/": (*CORE, "cli/common/"),
    "bench/placement/": (*CORE, "bench/", "cli/common/", "model/", "simulator/"),
    "bench/": ("berth/", *SHARED_BASE, "base/os.h", "bench/", "cli/common/"),
}

# Where each outside library's headers may be included.
HOMES: dict[str, tuple[str, ...]] = {
    "vulkan/": ("src/backends/vulkan/",),
    "CL/": ("src/backends/opencl/", "bench/ops/"),
    "oneapi/": ("src/backends/cpu/products/",),
    "mpi.h": ("include/berth/mpi.h", "src/mpi/", "src/cli/", "bench/ranks/"),
    "windows.h": ("src/base/windows/", "src/cli/windows/", "bench/windows/", "bench/card/windows/"),
    "unistd.h": ("src/base/", "src/cli/posix/", "src/cli/job/", "bench/"),
}

# libberth-io runs wherever base/ does, so it includes nothing of the system's.
POSIX_HEADERS = (
    "sys/",
    "linux/",
    "dirent.h",
    "dlfcn.h",
    "fcntl.h",
    "iconv.h",
    "pthread.h",
    "strings.h",
)


def keeps_to_layers(path: Path, name: str) -> bool:
    """A folder that is missing from its tree's layers can neither include nor be included."""
    tree = path.parts[1]
    if path.parts[0] != "src" or tree not in LAYERS or not name.startswith(f"{tree}/"):
        return True
    order = [Path(tree, layer) for layer in LAYERS[tree]]
    own, other = path.parent.relative_to("src"), Path(name).parent
    return own in order and other in order[: order.index(own) + 1]


def is_allowed(path: Path, name: str, quoted: bool) -> bool:
    if not quoted:
        if str(path).startswith("src/io/") and name.startswith(POSIX_HEADERS):
            return False
        homes = (places for start, places in HOMES.items() if name.startswith(start))
        return all(str(path).startswith(places) for places in homes)
    folder = next((start for start in ALLOWED if str(path).startswith(start)), None)
    if folder is None:
        return False
    is_own = ".." not in name and any((top / name).exists() for top in (path.parent, Path(folder)))
    return is_own or name == "built_parts.h" or name.startswith(ALLOWED[folder])


def main() -> int:
    faults = [
        f"{path}: it must not include {name}"
        for top in ("include", "src", "bench", "examples")
        for path in sorted(Path(top).rglob("*"))
        if path.suffix in (".c", ".h", ".cpp", ".hpp")
        for mark, name in re.findall(r'^#include ([<"])([^>"]+)', path.read_text(), re.M)
        if not (is_allowed(path, name, mark == '"') and keeps_to_layers(path, name))
    ]
    faults += [
        f"{folder}: it has {count} sources, and may have {MOST_SOURCES}"
        for folder, count in Counter(path.parent for path in Path("src").rglob("*.c")).items()
        if count > MOST_SOURCES
    ]
    print("\n".join(faults), end="\n" if faults else "", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
