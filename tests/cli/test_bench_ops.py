"""berth-bench --ops. No test asserts a time, only how the figures follow from the times."""

import csv
import json
import os
import re
from pathlib import Path

from support import BACKENDS, ProgramTest

# A batch size that no layer's width equals, so that a swapped axis shows.
QUICK = ("mlp-small", "--ops", "--rounds=1", "--batch-size=24")
SHAPES = [
    (24, 128, 784, "NN"),
    (784, 128, 24, "TN"),
    (24, 10, 128, "NN"),
    (24, 128, 10, "NT"),
    (128, 10, 24, "TN"),
    (512, 512, 512, "NN"),
    (1024, 1024, 1024, "NN"),
]


def shapes(products):
    return [(row["m"], row["n"], row["k"], row["transpose"]) for row in products]


class OpsTest(ProgramTest):
    def bench(self, *arguments, **options):
        return self.run_program(*QUICK, *arguments, program="berth-bench", **options)


class Ops(OpsTest):
    def test_every_op_of_a_step_and_every_product_has_its_rate(self):
        document = self.run_json(*QUICK, "--device=cpu", program="berth-bench")
        ops, products = document["ops"], document["products"]
        summary = self.run_json("summary", "mlp-small", "--batch-size=24", "--device=cpu")
        self.assertEqual(sum(op["flops"] for op in ops), summary["flops"])
        for row in ops + products:
            self.assertNotEqual(row["kernel"], "")
            self.assertAlmostEqual(row["gflops"] * row["ms"] * 1e6, row["flops"], delta=1e3)
        for op in ops:
            moved = op["gigabytes_per_second"] * op["ms"] * 1e6
            self.assertAlmostEqual(moved, op["bytes"], delta=1)
        self.assertEqual(shapes(products), SHAPES)
        self.assertEqual(
            [row["flops"] for row in products], [2 * m * n * k for m, n, k, _ in SHAPES]
        )
        self.assertEqual({row["speedup"] for row in products}, {None})

    def test_the_tables_and_the_file_have_the_same_rows_and_a_shape_only_once(self):
        path = self.folder / "ops.csv"
        text = self.bench("mlp-small", "--device=cpu", f"--out={path}").stdout
        with path.open() as file:
            rows = list(csv.DictReader(file))
        self.assertEqual(sum(row["m"] != "" for row in rows), len(SHAPES))
        for row in rows:
            self.assertRegex(text, f"{re.escape(row['name'])} .* {re.escape(row['kernel'])} ")
            self.assertNotEqual(row["device_name"], "")
        self.assertNotIn("CLBlast", text)

    def test_flags_that_do_not_apply_are_refused(self):
        for flag in ("--peer=true", "--predict", "--seconds=1", "--compare=old.json"):
            with self.subTest(flag=flag):
                self.assert_refused("do not go together", "--ops", flag, program="berth-bench")


if "opencl" in BACKENDS:

    class BesideCLBlast(OpsTest):
        def bench_with(self, library, **options):
            """Runs with a file of that content in place of CLBlast."""
            (self.folder / "libclblast.so.1").write_bytes(library)
            environment = {"LD_LIBRARY_PATH": str(self.folder)}
            return self.bench("--device=opencl", "--json", environment=environment, **options)

        def test_each_product_agrees_with_clblasts_and_has_a_ratio(self):
            path = self.folder / "ops.json"
            text = self.bench("--device=opencl", f"--out={path}").stdout
            products = json.loads(path.read_text())["products"]
            self.assertEqual(shapes(products), SHAPES)
            for row in products:
                self.assertLess(row["difference"], 2e-5)
                self.assertAlmostEqual(row["speedup"], row["gflops"] / row["clblast_gflops"], 5)
            wins = sum(row["speedup"] >= 1 for row in products)
            self.assertIn(f"as fast as CLBlast in {wins} of {len(SHAPES)} products", text)

        def test_results_that_differ_fail_the_run_and_get_no_ratio(self):
            result = self.bench_with(Path(os.environ["BERTH_MOCK_CLBLAST"]).read_bytes(), status=1)
            self.assertIn("results for 24x128x784 differ by 1\n", result.stderr)
            self.assertEqual(json.loads(result.stdout)["products"], [])

        def test_without_clblast_berth_is_timed_alone_and_says_so(self):
            result = self.bench_with(b"not a library")
            self.assertIn("install libclblast1", result.stderr)
            products = json.loads(result.stdout)["products"]
            self.assertEqual([row["clblast_gflops"] for row in products], [None] * len(SHAPES))
