"""Intel's GPU compiler, through ocloc, on the kernels' OpenCL form."""

import re
from pathlib import Path

from compiler import Figures
from opencl_form import OpenclCompiler, build_options
from programs import CompileError, run_tool
from variant import Variant

# A zebin file's section .ze_info is a YAML document. So little of it is read that patterns do.
ZE_INFO = re.compile(rb"---\nversion:.*?\n\.\.\.\n", re.DOTALL)
MEMORY_BUFFERS = re.compile(r"^( +)per_thread_memory_buffers:\n((?:\1 .*\n)+)", re.MULTILINE)
SPILL_WARNING = re.compile(r"spilled around (\d+)")


def read_field(text: str, name: str, default: int | None = None) -> int:
    if found := re.search(rf"^[ -]+{name}: +(\d+)$", text, re.MULTILINE):
        return int(found[1])
    if default is None:
        raise CompileError(f"ocloc's binary gives no {name}")
    return default


def read_scratch(info: str, width: int) -> int:
    """The bytes of a hardware thread, for both spills and private arrays."""
    listed = MEMORY_BUFFERS.search(info)
    buffers = re.split(r"^ +-", listed[2], flags=re.MULTILINE)[1:] if listed else []
    return sum(
        read_field(buffer, "size") * (width if re.search(r"is_simt_thread: +true", buffer) else 1)
        for buffer in buffers
    )


def read_figures(binary: bytes, log: str) -> Figures:
    found = ZE_INFO.search(binary)
    if found is None:
        raise CompileError("ocloc's binary has no .ze_info")
    info = found[0].decode()
    spilled = SPILL_WARNING.search(log)
    # Only the warning counts spills, so a change in its words must not read as none.
    if spilled is None and ("spill" in log.lower() or "spill_fill_space" in info):
        raise CompileError(f"ocloc spilled, and did not say how much\n{log.strip()}")
    width = read_field(info, "simd_size")
    return Figures(
        registers=read_field(info, "grf_count"),
        spills=int(spilled[1]) if spilled else 0,
        scratch=read_scratch(info, width),
        shared=read_field(info, "slm_size", default=0),
        width=width,
    )


class Intel(OpenclCompiler):
    vendor = "intel"
    families = ("skl", "tgllp", "dg2")

    def run_ocloc(self, variant: Variant, family: str, folder: Path, form: str) -> tuple[Path, str]:
        """Gives the binary and the log."""
        binary = folder / f"{family}-{form}"
        log = run_tool(
            folder,
            *("ocloc", "compile", "-file", self.source(variant, folder), "-device", family),
            *("-options", " ".join(build_options(variant)), "--format", form, "-exclude_ir"),
            *("-output", binary.name, "-output_no_suffix"),
        )
        if not binary.exists():
            raise CompileError(f"ocloc wrote no binary\n{log.strip()}")
        return binary, log

    def disassemble(self, variant: Variant, family: str, folder: Path) -> str:
        """Debian 12's ocloc disassembles only its older format, so this compiles again."""
        binary, _ = self.run_ocloc(variant, family, folder, "patchtokens")
        log = run_tool(
            folder, "ocloc", "disasm", "-file", binary, "-device", family, "-dump", family
        )
        listing = next((folder / family).glob("*.asm"), None)
        if listing is None:
            raise CompileError(f"ocloc wrote no assembly\n{log.strip()}")
        return listing.read_text()

    def compile_one(self, variant: Variant, family: str, folder: Path) -> tuple[Figures, str]:
        binary, log = self.run_ocloc(variant, family, folder, "zebin")
        figures = read_figures(binary.read_bytes(), log)
        return figures, self.disassemble(variant, family, folder) if self.wants_assembly else ""
