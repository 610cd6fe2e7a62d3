"""NVIDIA's assembler, ptxas, on the PTX that Clang makes of the kernels' OpenCL form."""

import re
from pathlib import Path

from compiler import Figures
from opencl_form import OpenclCompiler, build_options
from programs import CompileError, run_tool
from variant import Variant

BUILTINS = "/usr/lib/clc/nvptx64--nvidiacl.bc"  # From libclc.

# The kernel's own report. Each function that was not inlined has one too, without "Used".
REPORT = re.compile(
    r"Function properties for run\n"
    r" *(?P<frame>\d+) bytes stack frame, \d+ bytes spill stores.*\n"
    r".*Used (?P<registers>\d+) registers(?P<rest>.*)"
)


def read_figures(log: str) -> Figures:
    report = REPORT.search(log)
    if report is None:
        raise CompileError(f"ptxas did not report on the kernel\n{log.strip()}")
    shared = re.search(r"(\d+) bytes smem", report["rest"])
    stack = re.search(r"(\d+) bytes cumulative stack size", report["rest"])
    return Figures(
        registers=int(report["registers"]),
        spills=sum(map(int, re.findall(r"(\d+) bytes spill stores", log))),
        scratch=int(stack[1] if stack else report["frame"]),
        shared=int(shared[1]) if shared else 0,
    )


class Nvidia(OpenclCompiler):
    vendor = "nvidia"
    families = ("sm_75", "sm_90")  # Oldest first. CUDA 13 has nothing older.

    def make_ptx(self, variant: Variant, ptx: Path) -> None:
        """For the oldest family, since ptxas takes that for any later one."""
        run_tool(
            ptx.parent,
            *("clang-15", "-x", "cl", "-target", "nvptx64-nvidia-nvcl", "-O3", "-S"),
            f"-march={self.families[0]}",
            *build_options(variant),
            # On this target, Clang 15 ignores -cl-denorms-are-zero.
            *("-Xclang", "-fdenormal-fp-math-f32=preserve-sign"),
            *("-Xclang", "-mlink-builtin-bitcode", "-Xclang", BUILTINS),
            *("-o", ptx, self.source(variant, ptx.parent)),
        )

    def compile_one(self, variant: Variant, family: str, folder: Path) -> tuple[Figures, str]:
        ptx = folder / "kernel.ptx"
        if not ptx.exists():
            self.make_ptx(variant, ptx)
        # Clang leaves the required size of a group out of the PTX, and it bounds the registers.
        threads = str(variant.constants["threads"])
        log = run_tool(
            folder, "ptxas", "-v", "-arch", family, "--maxntid", threads, "-o", "kernel.cubin", ptx
        )
        return read_figures(log), ptx.read_text() if self.wants_assembly else ""
