"""What the scripts install on each system, with made-up package managers."""

import hashlib
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

LIBRARY = Path(__file__).parents[2] / "scripts/lib"
TOOLS = ("awk", "cmake", "mkdir", "mv")


class Packages(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.top = Path(folder.name)
        (self.top / "bin").mkdir()
        shutil.copytree(LIBRARY, self.top / "scripts/lib")
        for tool in TOOLS:
            (self.top / "bin" / tool).symlink_to(shutil.which(tool))
        self.mock("uname", "echo Linux")
        self.mock("sudo", '"$@"')

    def mock(self, name, body):
        path = self.top / "bin" / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    def run_script(self, text, **variables):
        return subprocess.run(
            [
                shutil.which("bash"),
                "-euo",
                "pipefail",
                "-c",
                f"source scripts/lib/common.sh; {text}",
            ],
            cwd=self.top,
            env={"PATH": str(self.top / "bin"), "BERTH_TEST_SEED": "0", **variables},
            capture_output=True,
            text=True,
            check=False,
        )

    def command(self, **variables):
        """What is run for a package that is there, one that is missing, and one that is two."""
        run = self.run_script("require_packages cmake libwebp-dev libvulkan-dev", **variables)
        self.assertEqual((run.returncode, run.stderr), (0, ""))
        return run.stdout.splitlines()[-1]

    def test_fedora(self):
        self.mock("rpm", '[ "$3" = cmake ]')
        self.mock("dnf", 'echo dnf "$@"')
        self.assertEqual(
            self.command(), "dnf install --assumeyes libwebp-devel vulkan-headers vulkan-loader"
        )

    def test_arch_and_msys2(self):
        self.mock(
            "pacman", 'case $* in --deptest*cmake) ;; --deptest*) exit 1 ;; *) echo "$@" ;; esac'
        )
        start = "--sync --needed --noconfirm"
        self.assertEqual(self.command(), f"{start} libwebp vulkan-headers vulkan-icd-loader")
        self.assertEqual(
            self.command(MINGW_PACKAGE_PREFIX="ucrt"), f"{start} ucrt-libwebp ucrt-vulkan-headers"
        )

    def test_homebrew(self):
        self.mock("uname", "echo Darwin")
        self.assertIn("needs Homebrew", self.run_script("require_packages cmake").stderr)
        (self.top / "opt/cmake").mkdir(parents=True)
        self.mock("brew", 'if [ "$1" = --prefix ]; then pwd; else echo brew "$@"; fi')
        self.assertEqual(self.command(), "brew install webp vulkan-headers molten-vk")

    def test_every_row_has_a_name_for_every_system(self):
        rows = self.run_script('echo "$package_table"').stdout.strip().splitlines()
        self.assertEqual({len(row.split()) for row in rows}, {5})
        for row in rows:
            if "source" in row.split():
                name = "install_" + row.split()[0].replace("-", "_")
                self.assertEqual(self.run_script(f"type -t {name}").stdout, "function\n")

    def test_a_download_is_kept_only_if_it_is_what_was_expected(self):
        self.mock("curl", 'printf data > "$6"')
        for text, is_kept in ((b"other", False), (b"data", True)):
            run = self.run_script(
                f"download URL got/file sha256 {hashlib.sha256(text).hexdigest()}"
            )
            self.assertEqual(run.returncode == 0, is_kept, run.stderr)
            self.assertEqual((self.top / "got/file").exists(), is_kept)
