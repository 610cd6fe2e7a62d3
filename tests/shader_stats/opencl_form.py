"""What the compilers of the kernels' OpenCL form share: its source, options and failures."""

import tempfile
from abc import abstractmethod
from pathlib import Path

from compiler import Compiled, Compiler, Figures
from programs import CompileError, run_own
from variant import Variant

OPTIONS = "-cl-std=CL1.2 -cl-denorms-are-zero -w"  # A test holds these to the OpenCL backend's.


def build_options(variant: Variant) -> list[str]:
    return OPTIONS.split() + [f"-DCONSTANT_{i}={n}" for i, n in enumerate(variant.values)]


class OpenclCompiler(Compiler):
    """Only a variant that does not compile is a fault. Spills are reported."""

    def takes(self, variant: Variant) -> bool:
        return not variant.kernel.endswith("_subgroups")

    def source(self, variant: Variant, folder: Path) -> Path:
        """Writes the text that the library embeds, which cmake/EmbedKernel.cmake leaves behind, and
        after it the variant's formulas."""
        name = f"opencl_{variant.kernel}.txt"
        kernel = (self.build / "generated" / name).read_text()
        (folder / name).write_text(kernel + run_own(self.build, "shader_formulas", variant.line))
        return folder / name

    @abstractmethod
    def compile_one(self, variant: Variant, family: str, folder: Path) -> tuple[Figures, str]:
        """Gives figures and assembly, or raises CompileError. A variant's families share one
        folder, which starts empty."""

    def compile(self, variants: list[Variant], families: list[str]) -> list[Compiled]:
        results = []
        for variant in variants:
            with tempfile.TemporaryDirectory(prefix="shader-stats-") as folder:
                results += [self.attempt(variant, family, Path(folder)) for family in families]
        return results

    def attempt(self, variant: Variant, family: str, folder: Path) -> Compiled:
        try:
            figures, assembly = self.compile_one(variant, family, folder)
        except CompileError as error:
            return Compiled(variant, family, None, (f"does not compile: {error}",))
        return Compiled(variant, family, figures, assembly=assembly)
