"""berth-bench. No test asserts a time: a made-up peer supplies those that are checked."""

import csv
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support import BACKENDS, LINUX, PROGRAMS, WINDOWS, ProgramTest, only_if

QUICK = ("--device=cpu", "--rounds=1", "--no-peak")


class BenchTest(ProgramTest):
    def bench(self, *arguments, **options):
        return self.run_program(*arguments, program="berth-bench", **options)

    def results(self, *arguments):
        return self.run_json(*arguments, program="berth-bench")["results"]

    def refused(self, message, *arguments):
        self.assert_refused(message, *arguments, program="berth-bench")

    def peer(self, step_ms, greeting="'mock'", first=""):
        """The flag for a peer whose greeting and answer are these expressions."""
        script = (
            f"import json, os, sys, time\n{first}\nprint({greeting}, flush=True)\n"
            f"for line in sys.stdin: print({step_ms}, flush=True)\n"
        )
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "peer.py"
        path.write_text(script)
        join = subprocess.list2cmdline if WINDOWS else shlex.join
        return "--peer=" + join([sys.executable, str(path)])


class Figures(BenchTest):
    def test_there_is_a_consistent_result_for_each_device_and_batch_size(self):
        devices = BACKENDS[::-1]
        command = ("tabular", "--device", ",".join(devices), "--batch-size=2,16", "--rounds=2")
        report = self.run_json(*command, "--time-limit=900", program="berth-bench")
        rows = report["results"]
        cells = [(row["batch_size"], row["device"].split(":")[0]) for row in rows]
        self.assertEqual(cells, [(size, backend) for size in (2, 16) for backend in devices])
        peaks = {device["id"]: device["matmul_gflops"] for device in report["machine"]["devices"]}
        cpu_ms = {row["batch_size"]: row["step_ms"] for row in rows if row["device"] == "cpu"}
        for row in rows:
            step_ms = row["step_ms"]
            expected = {
                "step_ms": (row["min_step_ms"] + row["max_step_ms"]) / 2,
                "samples_per_second": row["batch_size"] / step_ms * 1e3,
                "gflops": row["flops"] / step_ms * 1e-6,
                "peak_share": row["gflops"] / peaks[row["device"]],
                "speedup": cpu_ms[row["batch_size"]] / step_ms,
            }
            for key, value in expected.items():
                self.assertAlmostEqual(row[key] / value, 1, places=6, msg=key)
            self.assertEqual((row["rounds"], row["parameters"], row["problem"]), (2, 67988, None))
            self.assertTrue(0 < row["busy_share"] <= 1 and 0 <= row["transfer_share"] < 1, row)
            self.assertGreater(row["startup_ms"], 0)
            self.assertGreater(row["per_step"]["dispatches"], 0)
            self.assertGreater(row["peak_memory_bytes"], 4 * row["parameters"])
        self.assertEqual(len(report["crossovers"]), len(BACKENDS) - 1)

    def test_no_peak_leaves_out_only_the_peak(self):
        report = self.run_json("tabular", *QUICK, program="berth-bench")
        (row,), (device,) = report["results"], report["machine"]["devices"]
        self.assertEqual((device["matmul_gflops"], row["peak_share"]), (None, None))
        self.assertGreater(row["gflops"], 0)

    def test_peak_memory_is_each_results_own(self):
        large, small = self.results("mlp-wide", "tabular", "--predict", *QUICK, "--time-limit=900")
        weights = 4 * large["parameters"]
        self.assertGreater(large["peak_resident_bytes"], weights)
        self.assertLess(small["peak_resident_bytes"], large["peak_resident_bytes"] - weights / 2)

    def test_predict_takes_one_sample_and_counts_only_the_forward_pass(self):
        (row,) = self.results("mlp-small", "--predict", *QUICK)
        self.assertEqual((row["task"], row["batch_size"]), ("predict", 1))
        self.assertAlmostEqual(row["flops"] / (2 * row["parameters"]), 1, delta=0.02)
        self.assertGreater(row["step_ms"], 0)

    def test_input_size_rescales_the_image_models_only(self):
        image, table = self.results("mlp-small", "tabular", "--input-size=8", *QUICK)
        self.assertEqual((image["input_shape"], table["input_shape"]), ([8, 8, 1], [120]))
        self.assertEqual(image["parameters"], 65 * 128 + 129 * 10)

    def test_late_steps_and_shared_cores_are_set_against_a_control(self):
        for flag, labels in [
            ("--late=50", ["cpu early", "cpu late"]),
            ("--processes=2", ["cpu", "cpu shared by 2"]),
        ]:
            control, variant = self.results("tabular", flag, *QUICK)
            self.assertEqual([control["label"], variant["label"]], labels)
            self.assertIsNone(control["slowdown"])
            ratio = variant["step_ms"] / control["step_ms"]
            self.assertAlmostEqual(variant["slowdown"] / ratio, 1, places=6)

    def test_seconds_holds_a_device_and_gives_its_busy_share(self):
        start = time.monotonic()
        (row,) = self.results("tabular", "--device=cpu", "--seconds=3")
        self.assertGreaterEqual(time.monotonic() - start, 3)  # No machine is too slow for this.
        self.assertTrue(0 < row["busy_share"] <= 1)


class Limits(BenchTest):
    def test_a_result_that_cannot_fit_the_limit_is_not_started(self):
        run = self.bench("vgg19", "--device=cpu", "--time-limit=1e-6", "--json")
        (row,) = json.loads(run.stdout)["results"]
        self.assertEqual((row["step_ms"], row["peak_resident_bytes"]), (None, None))
        self.assertIn("--time-limit", row["problem"])
        self.assertIn("warning: vgg19 on cpu has no time: it would take", run.stderr)

    def test_one_that_hangs_is_stopped(self):
        _, row = self.results("tabular", *QUICK, "--time-limit=2", self.peer("time.sleep(900)"))
        self.assertIn("stopped after 2 s", row["problem"])

    @only_if(not WINDOWS)
    def test_a_long_run_says_so_first_and_a_signal_leaves_no_process_behind(self):
        fifo = self.folder / "alive"
        os.mkfifo(fifo)
        peer = self.peer(1, first=f"held = open({str(fifo)!r}, 'w')")
        command = [PROGRAMS / "berth-bench", "tabular", "--device=cpu", "--seconds=600", peer]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
            self.addCleanup(run.kill)
            with fifo.open() as alive:
                run.terminate()
                self.assertEqual(alive.read(), "")
            # Every child holds standard error, so it ends only when they all have.
            self.assertRegex(run.stderr.read(), r"^this will take about 20\.\d minutes")
        self.assertEqual(run.returncode, -signal.SIGTERM)


class Peers(BenchTest):
    def test_a_peer_is_told_the_job_and_gets_a_row(self):
        peer = self.peer(123.4, "'mock', *sys.argv[1:]")
        text = self.bench("mlp-small", *QUICK, "--threads=1", "--input-size=9", peer).stdout
        self.assertRegex(text, r"mlp-small +128 +peer +123 +- +[0-9.]+x +1037 ")
        self.assertIn("peer: mock mlp-small 128 1 9\n", text)

    def test_the_median_and_range_leave_the_warm_up_out(self):
        peer = self.peer("next(times)", first="times = iter([9000, 700, 500, 2000])")
        _, row = self.results("tabular", "--device=cpu", "--rounds=3", peer)
        self.assertEqual([row[f"{key}step_ms"] for key in ("min_", "", "max_")], [500, 700, 2000])

    @only_if(not WINDOWS)
    def test_its_memory_and_start_up_are_reported(self):
        greeting = "json.dumps({'name': 'big', 'parameters': 67988, 'startup_ms': 7.5})"
        big = self.peer(1, greeting, first="held = b'x' * (300 << 20)")
        _, first, second = self.results("tabular", *QUICK, big, self.peer(1))
        self.assertEqual((first["peer"], first["startup_ms"]), ("big", 7.5))
        self.assertGreater(first["peak_resident_bytes"], 300 << 20)
        self.assertLess(second["peak_resident_bytes"], 300 << 20)

    @only_if(LINUX)
    def test_a_peer_is_paused_during_the_turns_of_others(self):
        note = str(self.folder / "process")
        first = self.peer(1, first=f"open({note!r}, 'w').write(str(os.getpid()))")
        watch = (
            "def stopped():\n"
            "    for _ in range(1000):\n"
            f"        if ') T ' in open('/proc/' + open({note!r}).read() + '/stat').read():\n"
            "            return True\n"
            "        time.sleep(0.01)\n"
        )
        rows = self.results(
            "tabular", *QUICK, first, self.peer("2 if stopped() else 3", first=watch)
        )
        self.assertEqual(rows[2]["step_ms"], 2)

    def test_only_a_slow_peer_that_is_far_behind_loses_its_rounds(self):
        peers = [self.peer(step_ms) for step_ms in (500, 900, 1100)]
        rows = self.results("tabular", "--device=cpu", "--rounds=2", *peers)
        found = [(row["label"], row["step_ms"], row["rounds"]) for row in rows[1:]]
        self.assertEqual(found, [("peer 1", 500, 2), ("peer 2", 900, 2), ("peer 3", 1100, 1)])

    def test_the_crossover_is_where_one_stays_ahead(self):
        peers = [
            self.peer(f"1e-9 if int(sys.argv[2]) in {wins} else 1e9")
            for wins in ([2, 16], [2, 4, 16], [4])
        ]
        saved = self.folder / "sweep.json"
        text = self.bench("tabular", *QUICK, "--batch-size=16,2,4", "--out", saved, *peers).stdout
        crossovers = json.loads(saved.read_text())["crossovers"]
        found = [(row["label"], row["slower_at"], row["faster_from"]) for row in crossovers]
        self.assertEqual(found, [("peer 1", 4, 16), ("peer 2", None, 2), ("peer 3", 16, None)])
        self.assertIn("peer 1 is faster than cpu from batch 16; the crossover is above 4", text)
        self.assertIn("peer 2 is faster than cpu at every batch size", text)
        self.assertIn("peer 3 is slower than cpu at batch 16", text)

    def test_failures_are_named_and_the_other_results_are_kept(self):
        peers = {
            "ended without answering, with status 3": self.peer("sys.exit(3)"),
            'answered "nan", which is not a time': self.peer("'nan'"),
            "has 5 parameters, and Berth's has 67988": self.peer(1, "'{\"parameters\": 5}'"),
        }
        if not WINDOWS:
            peers["ended with a signal"] = "--peer=kill -9 $$; true"
        run = self.bench("tabular", *QUICK, "--json", "--quiet", *peers.values(), status=1)
        berth, *rows = json.loads(run.stdout)["results"]
        self.assertGreater(berth["step_ms"], 0)
        for message, row in zip(peers, rows, strict=True):
            self.assertIn(message, row["problem"])
            self.assertIn(f"error: tabular on {row['label']}: {row['problem']}", run.stderr)
            self.assertIsNone(row["step_ms"])


class Files(BenchTest):
    def saved(self, name, *rows):
        results = [
            {"model": model, "label": "cpu", "batch_size": size, "step_ms": step_ms}
            for model, size, step_ms in rows
        ]
        path = self.folder / name
        path.write_text(json.dumps({"machine": {"system": name}, "results": results}))
        return path

    def test_csv_has_the_results_and_the_machine_and_keeps_text_as_text(self):
        name = '=1+1, "x"'
        path = self.folder / "results.csv"
        command = ("tabular", *QUICK, "--out", path, self.peer(2.5, repr(name)))
        report = self.run_json(*command, program="berth-bench")
        with path.open(newline="") as file:
            berth, peer = csv.DictReader(file)
        self.assertEqual(float(berth["step_ms"]), report["results"][0]["step_ms"])
        self.assertEqual(berth["driver"], report["machine"]["devices"][0]["driver"])
        self.assertEqual(berth["release"], report["machine"]["release"])
        self.assertEqual((peer["peer"], peer["step_ms"], peer["driver"]), (f"'{name}", "2.5", ""))
        self.assertEqual(report["results"][1]["peer"], name)
        self.assertLessEqual(set(report["results"][0]) - {"per_step"}, set(berth))
        self.assertEqual(list(self.folder.iterdir()), [path])

    def test_a_run_is_compared_with_the_file_that_it_then_replaces(self):
        path = self.folder / "results.json"
        (old,) = self.results("tabular", *QUICK, "--out", path)
        command = ("tabular", *QUICK, "--out", path, "--compare", path)
        report = self.run_json(*command, program="berth-bench")
        (row,) = report["comparison"]["results"]
        self.assertEqual(row["old_step_ms"], old["step_ms"])
        self.assertEqual(row["step_ms"], report["results"][0]["step_ms"])
        self.assertEqual(json.loads(path.read_text()), report)

    def test_two_files_are_set_side_by_side(self):
        old = self.saved("old.json", ("a", 8, 3), ("a", 16, 5), ("gone\x1b", 8, 1))
        new = self.saved("new.json", ("a", 16, 2), ("a", 8, 4), ("a", 32, 7))
        lines = self.bench("--compare", old, new).stdout.splitlines()
        self.assertEqual(
            [line.split()[:6] for line in lines[1:5]],
            [
                ["a", "16", "cpu", "5.00", "2.00", "2.50x"],
                ["a", "8", "cpu", "3.00", "4.00", "0.750x"],
                ["a", "32", "cpu", "-", "7.00", "-"],
                ["gone?", "8", "cpu", "1.00", "-", "-"],
            ],
        )
        self.assertRegex(lines[-2] + lines[-1], "Old: .*old.json.*New: .*new.json")


class Mistakes(BenchTest):
    def test_they_are_found_before_any_timing(self):
        (self.folder / "folder.json").mkdir()
        for message, *arguments in [
            ('unknown model "vgg"', "tabular", "vgg"),
            ('unknown device "tpu"', "--device=cpu,tpu"),
            ("--batch-size needs", "--batch-size=8,0"),
            ("--seconds needs a time above 0", "--seconds=0"),
            ("--time-limit needs a time above 0", "--time-limit=-1"),
            ("--seconds and --rounds do not go", "--seconds=1", "--rounds=1"),
            ("--peer and --predict do not go", "--predict", "--peer=true"),
            ("vgg13 cannot take --input-size 8", "vgg13", "--input-size=8", "--device=cpu"),
            ("--input-size is for the built-in image", "tabular", "--input-size=8", "--device=cpu"),
            ("--input-shape is for files", "tabular", "--input-shape=8", "--device=cpu"),
            ("ends in .json or .csv", "--out=results.txt"),
            ("cannot write", "--out", self.folder / "none" / "results.json"),
            ("cannot write", "--out", self.folder / "folder.json"),
            ("cannot read", "--compare", self.folder / "none.json"),
            ("FILE.json writes: line 1", "--compare", Path(__file__)),
        ]:
            with self.subTest(arguments=arguments):
                self.refused(message, *arguments)
