"""Runs every command and code sample of the README and the guide, and checks each page's links."""

import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).parents[2]
BUILD = Path(os.environ["BERTH_PROGRAMS"]).parent
PAGES = [*sorted(TOP.glob("*.md")), TOP / "examples/README.md", *sorted(TOP.glob("docs/*.md"))]


def blocks(*languages):
    for page in ("README.md", "docs/guide.md"):
        for language, text in re.findall(
            r"^```(\w*)\n(.*?)^```", (TOP / page).read_text(), re.M | re.S
        ):
            if not languages or language in languages:
                yield language, text


class SampleTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "build").symlink_to(BUILD)
        for name in ("examples", "include"):
            (self.folder / name).symlink_to(TOP / name)

    def run_here(self, *command):
        result = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, check=False
        )
        self.assertEqual(result.returncode, 0, f"{command}\n{result.stdout}{result.stderr}")

    def compile_and_run(self, compiler, source):
        flags = [
            "-Wall",
            "-Wno-unused",
            "-Wno-missing-braces",
            "-Werror",
            "-I.",
            "-Iinclude",
            "-Lbuild/lib",
        ]
        libraries = ["-lberth-io", "-lberth", "-lm", f"-Wl,-rpath,{BUILD}/lib"]
        self.run_here(*shlex.split(compiler), *flags, source, *libraries, "-o", "sample")
        self.run_here("./sample")

    def test_every_block_is_of_a_kind_that_is_run_or_is_output(self):
        self.assertEqual(
            {language for language, _ in blocks()}, {"c", "cpp", "python", "sh", "text"}
        )

    def test_the_readme_has_the_example_as_it_is(self):
        self.assertIn((TOP / "examples/mlp.c").read_text(), [text for _, text in blocks("c")])

    def test_c(self):
        for _, text in blocks("c"):
            with self.subTest(text):
                functions, end, statements = (
                    text.rpartition("\n}\n\n") if text.startswith("static") else ("", "", text)
                )
                (self.folder / "functions.inc").write_text(functions + end)
                (self.folder / "statements.inc").write_text(statements)
                (self.folder / "whole.c").write_text(text)
                source = "whole.c" if "int main" in text else TOP / "tests/docs/sample.c"
                self.compile_and_run(f"{os.environ['CC']} -std=c11", source)

    def test_cpp(self):
        for _, text in blocks("cpp"):
            (self.folder / "whole.cpp").write_text(text)
            self.compile_and_run(f"{os.environ['CXX']} -std=c++17", "whole.cpp")

    def test_commands(self):
        """The scripts run these tests, and so CI runs them. tests/python/ has pip and Python."""
        ci = (TOP / ".ci/run").read_text()
        for _, text in blocks("sh"):
            if text.startswith("scripts/"):
                for line in text.splitlines():
                    self.assertRegex(ci, rf"(?m)^[^#]*\b{line.split()[0]}\b")
            elif not text.startswith("pip "):
                self.run_here("bash", "-euo", "pipefail", "-c", text)


class LinkTest(unittest.TestCase):
    def test_each_link_leads_to_a_file_and_a_heading(self):
        for page in PAGES:
            text = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page.name}: {path}")
                if anchor:
                    headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
                    slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                    self.assertIn(anchor, slugs, f"{page.name}: {path}")

    def test_each_function_that_is_named_is_declared(self):
        headers = "".join(path.read_text() for path in TOP.glob("include/berth/**/*.h*"))
        for page in PAGES:
            for name in re.findall(r"\bberth_\w+\(", page.read_text()):
                self.assertTrue(name in headers, f"{page.name}: {name})")
