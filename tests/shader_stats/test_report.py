"""Whole runs, with shell scripts in place of Intel's and NVIDIA's tools."""

import contextlib
import io
import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import opencl_form
import report
import test_intel
import test_nvidia
from programs import ROOT
from test_variant import BUILD
from variant import list_variants

# Each notes its arguments, fails if they hold $REFUSED, and then gives a result that spills.
TOOL = """#!/bin/sh
echo "${0##*/} $*" >> "$FAKES/calls"
case "${0##*/} $*" in *"$REFUSED"*) echo "error: no such luck" && exit 3 ;; esac
while [ $# -gt 0 ]; do
  case $1 in -o | -output) cp "$FAKES/binary" "$2" ;; -file) cp "$2" "$FAKES/source" ;; esac
  shift
done
cat "$0.log"
"""
LOGS = {
    "ocloc": test_intel.SPILLED,
    "clang-15": "",
    "ptxas": test_nvidia.log("64 registers, 512 bytes smem", 544, 1540),
}
OPENCL = ("--family", "intel", "--family", "nvidia")


class Runs(unittest.TestCase):
    def setUp(self):
        self.fakes = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.fakes / "binary").write_bytes(test_intel.binary(buffers=test_intel.BUFFERS))
        for name, log in LOGS.items():
            (self.fakes / name).write_text(TOOL)
            (self.fakes / name).chmod(0o755)
            (self.fakes / f"{name}.log").write_text(log)

    def run_report(self, *arguments, refused="nothing at all", stride=1, seed=0):
        """Gives the status, and all that was printed with single spaces."""
        environment = {
            "PATH": f"{self.fakes}:{os.environ['PATH']}",
            "FAKES": str(self.fakes),
            "REFUSED": refused,
            "BERTH_TEST_STRIDE": str(stride),
            "BERTH_TEST_SEED": str(seed),
        }
        out = io.StringIO()
        with (
            mock.patch.dict(os.environ, environment),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(out),
        ):
            status = report.main([*arguments, "--build", str(BUILD)])
        return status, "\n".join(" ".join(line.split()) for line in out.getvalue().splitlines())

    def calls(self, tool):
        lines = (self.fakes / "calls").read_text().splitlines()
        return [line for line in lines if line.startswith(tool)]

    def test_spills_on_intel_and_nvidia_are_reported_and_do_not_fail(self):
        status, text = self.run_report("sort", *OPENCL)
        self.assertEqual(status, 0, text)
        self.assertIn("\ntgllp 8 128 - 39 15360 0 - - - sort", text)
        self.assertIn("\nsm_90 - 64 - 1540 544 512 - - - sort", text)
        self.assertRegex(text, r"\nintel sort (\d+) \1 \1 128 8 -\n")

    def test_a_variant_that_does_not_compile_fails_and_the_others_are_still_compiled(self):
        for refused, failed in (
            ("-device dg2", ["dg2"]),
            ("-arch sm_75", ["sm_75"]),
            ("clang-15", ["sm_75", "sm_90"]),
        ):
            status, text = self.run_report("sort", *OPENCL, refused=refused)
            self.assertEqual(status, 1)
            rows = [line.split() for line in text.splitlines()]
            self.assertEqual(sorted({row[0] for row in rows if row[1:2] == ["failed"]}), failed)
            self.assertRegex(text, f"on {failed[0]} does not compile: .* 3\nerror: no such luck")
            self.assertIn("\nskl 8 128", text)

    def test_a_fault_on_amd_fails_the_run(self):
        self.assertEqual(self.run_report("sort", "--family", "navi10")[0], 0)
        with mock.patch("amd.find_faults", return_value=("is planted",)):
            status, text = self.run_report("sort", "--family", "navi10")
        self.assertEqual(status, 1)
        self.assertIn("on navi10 is planted", text)

    def test_only_the_sample_is_compiled_with_its_constants_and_for_the_named_family(self):
        products = [each for each in list_variants(BUILD) if each.kernel == "gemm"]
        self.run_report("gemm", "--family", "skl", stride=len(products), seed=len(products) + 7)
        (call,) = self.calls("ocloc")
        constants = " ".join(f"-DCONSTANT_{i}={n}" for i, n in enumerate(products[7].values))
        self.assertIn(f"-device skl -options {opencl_form.OPTIONS} {constants} ", call)
        source = (self.fakes / "source").read_text()
        self.assertIn("#define KERNEL(", source)
        self.assertIn("evaluate_formula(uint site, formula_words w) {", source)

    def test_nvidias_families_share_one_run_of_clang(self):
        self.run_report("sort", "--family", "nvidia")
        self.assertEqual(len(self.calls("ptxas")), 2 * len(self.calls("clang-15")))

    def test_selecting_nothing_fails(self):
        for arguments in (["no_such_kernel"], ["tasks_subgroups", *OPENCL]):
            with self.assertRaisesRegex(SystemExit, "no variant"):
                self.run_report(*arguments)

    def test_only_the_compilers_that_will_run_are_asked_for(self):
        for arguments, vendors in (
            ([], "amd\nintel\nnvidia"),
            (["--family", "sm_90", "--family", "amd"], "amd\nnvidia"),
            (["--list"], ""),
        ):
            self.assertEqual(self.run_report("--print-vendors", *arguments), (0, vendors))

    def test_the_options_are_the_opencl_backends(self):
        sources = (ROOT / "src" / "backends" / "opencl").glob("*.c")
        self.assertTrue(
            any(f'"{opencl_form.OPTIONS}"' in source.read_text() for source in sources),
            "the backend's options have changed; change OPTIONS in opencl_form.py to match",
        )
