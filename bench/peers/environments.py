"""Installs the peers, each framework in an environment of its own."""

import argparse
import ctypes.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

TORCH_VERSION = "2.14.1"

# conda-forge has PyTorch without CUDA, which is smaller on disk and in memory than PyPI's.
CONDA_PACKAGES = {"pytorch": [f"pytorch-cpu={TORCH_VERSION}", "numpy", "gperftools"]}
PYPI_PACKAGES = {
    "pytorch": [f"torch=={TORCH_VERSION}", "numpy"],
    "keras": ["keras==3.16.0", "tensorflow-cpu==2.22.0", "jax==0.10.2"],
    "tinygrad": ["tinygrad==0.14.0"],
}


def default_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "berth-peers"


def require_python(folder: Path, name: str) -> Path:
    """The interpreter of an environment, which is made unless it has these packages already."""
    prefix = folder / name
    python = prefix / "bin" / "python"
    uses_conda = name in CONDA_PACKAGES and shutil.which("micromamba") is not None
    packages = (CONDA_PACKAGES if uses_conda else PYPI_PACKAGES)[name]
    receipt = prefix / "packages.txt"
    if python.exists() and receipt.exists() and receipt.read_text().split() == packages:
        return python
    print(f"installing {' '.join(packages)} into {prefix}", file=sys.stderr)
    if uses_conda:
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix)]
        commands = [[*create, "--override-channels", "--channel", "conda-forge", *packages]]
    else:
        install = [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        commands = [[sys.executable, "-m", "venv", str(prefix)], install + packages]
    for command in commands:
        subprocess.run(command, stdout=sys.stderr, check=True)
    receipt.write_text("\n".join(packages) + "\n")
    return python


def find_tcmalloc(folder: Path) -> str | None:
    """The allocator that PyTorch's tuning guide advises, as a value for LD_PRELOAD."""
    own = folder / "pytorch" / "lib" / "libtcmalloc_minimal.so"
    if own.exists() and not set(str(own)) & set(" :"):  # LD_PRELOAD cannot quote these.
        return str(own)
    return ctypes.util.find_library("tcmalloc_minimal") if sys.platform == "linux" else None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Installs a peer, and prints its interpreter.")
    parser.add_argument("name", choices=PYPI_PACKAGES)
    print(require_python(default_folder(), parser.parse_args().name))
