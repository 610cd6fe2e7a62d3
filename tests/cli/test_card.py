"""berth-check, the bundle's `run`. Made-up programs play a machine with a card."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from support import PROGRAMS, ProgramTest

MOCK = Path(__file__).with_name("mock_bundle.py")
RESULT = "Result or unit"
PARTS = ["self-test", "cover", "verify", "conformance", "tests"]
PARTS += ["startup", "models", "pytorch", "ops", "tune", "threads"]


def device(name, kind, card="", **more):
    usual = {"name": "Mock", "memory_bytes": 64e9, "self_test": "passed"}
    return {"id": name, "kind": kind, "card": card} | usual | more


CPU = device("cpu", "cpu", threads=6)
SOFTWARE = device("vulkan:3", "software")
CARD = [device("vulkan:1", "discrete", "pci 1"), device("opencl:0", "discrete", "pci 1")]
MACHINE = [CPU, device("vulkan:0", "integrated", "pci 0"), *CARD, SOFTWARE]


def read_table(text):
    """The rows by their names, each with its cells that are not empty by their headings."""
    lines = [line.split("|")[1:-1] for line in text.splitlines() if line.startswith("|")]
    headings, _, *rows = ([cell.strip() for cell in line] for line in lines)
    return {
        name: {heading: cell for heading, cell in zip(headings[1:], cells, strict=True) if cell}
        for name, *cells in rows
    }


class CardTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.bundle = self.folder / "a bundle"
        self.results = self.folder / "results.txt"
        self.scratch = self.folder / "scratch"
        for folder in (self.bundle, self.scratch):
            folder.mkdir()
        self.environment = {"TMPDIR": str(self.scratch)}

    def check(self, *arguments, status=0):
        command = (self.results, f"--bundle={self.bundle}", *arguments)
        options = {"program": "berth-check", "environment": self.environment}
        result = self.run_program(*command, status=status, **options)
        self.assertEqual(list(self.scratch.iterdir()), [])
        return result


class WithMocks(CardTest):
    def setUp(self):
        super().setUp()
        tests = self.run_program("--list-tests", program="berth-check").stdout.split()
        for name in [
            "bin/berth",
            "bin/berth-bench",
            "path/python3",
            *map("tests/{}".format, tests),
        ]:
            path = self.bundle / name
            path.parent.mkdir(exist_ok=True)
            path.write_text(f"#!/bin/sh\nexec '{sys.executable}' -BS '{MOCK}' {path.name} \"$@\"\n")
            path.chmod(0o755)
        search = f"{self.bundle / 'path'}:{os.environ['PATH']}"
        self.environment |= {"MOCK_FOLDER": str(self.folder), "PATH": search}
        self.script()

    def script(self, faults=None, devices=MACHINE):
        (self.folder / "calls.jsonl").write_text("")
        script = {"devices": devices, "faults": faults or {}}
        (self.folder / "script.json").write_text(json.dumps(script))

    def calls(self, start):
        calls = map(json.loads, (self.folder / "calls.jsonl").read_text().splitlines())
        return [call for call in calls if call["command"].startswith(start)]

    def start_hanging(self, *arguments):
        """Starts a run, and returns it once one of its jobs hangs."""
        command = [PROGRAMS / "berth-check", self.results, f"--bundle={self.bundle}", *arguments]
        environment = os.environ | self.environment
        run = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
        self.addCleanup(run.terminate)
        while not (self.folder / "hanging").exists():
            self.assertIsNone(run.poll())
            time.sleep(0.02)
        return run

    def test_a_self_test_that_turns_anything_off_fails_the_run(self):
        limited = CARD[0] | {"self_test": "limited", "workarounds": "a tile is off"}
        self.script(devices=[CPU, limited, CARD[1]])
        output = self.check("--parts=self-test", status=1).stdout
        row = read_table(output)["self-test"]
        self.assertEqual((row["vulkan:1"], row["opencl:0"]), ("FAILED, 0 of 1", "1 of 1"))
        self.assertIn("a tile is off", output)

    def test_a_card_gets_every_part_and_the_figures_reach_the_table(self):
        output = self.check("--time-limit=9000").stdout
        table = read_table(output)
        self.assertEqual(list(table)[: len(PARTS)], PARTS)
        for part in PARTS:
            self.assertRegex(table[part][RESULT], "^passed")
        self.assertEqual(table["verify"]["opencl:0"], "12 of 12")
        berth = dict.fromkeys(("vulkan:1", "opencl:0", "cpu"), "2.50")
        peer = dict.fromkeys(("torch eager", "torch graph", "eager TF32", "graph TF32"), "4.00")
        steps = [name for name, row in table.items() if row == {RESULT: "ms a step"} | berth | peer]
        self.assertEqual(len(steps), 12)
        self.assertEqual(table["resnet50 224x224, batch 32"] | berth, table[steps[0]])
        self.assertEqual(table["resnet50 224x224, batch 32"]["opencl:0"], "2.50")
        for row, figure in [
            ("resnet50, batch 32, cold", "640"),
            ("resnet50, batch 32, tuned", "1.25"),
            ("resnet50 products, rate", "3000"),
            ("resnet50 other ops, rate", "500"),
            ("GEMM 4096x4096x4096", "7000"),
        ]:
            self.assertEqual(table[row]["vulkan:1"], figure, row)
        self.assertEqual(table["GEMM 4096x4096x4096"]["graph TF32"], "9000")
        threads = re.findall(r"^\| resnet50, batch 32, (\d+) thread", output, re.M)
        self.assertEqual(threads, ["1", "2", "4", "6"])
        self.assertIn("vulkan:0, Mock, was not checked", output)
        self.assertNotIn("--software", output)
        saved = self.results.read_text()
        self.assertEqual(saved.count("######## summary"), 1)
        self.assertIn(saved.split("######## summary\n")[1], output)

    def test_every_shard_runs_once_and_a_short_time_says_that_it_samples(self):
        for processes, count, seconds, stride in [(12, 6, 9000, "1"), (5, 4, 200, "6")]:
            self.script()
            flags = f"--processes={processes}", f"--time-limit={seconds}"
            output = self.check("--parts=conformance", *flags).stdout
            calls = self.calls("conformance vulkan:1")
            shards = sorted(call["command"].split()[-1] for call in calls)
            self.assertEqual(shards, [f"{i + 1}/{count}" for i in range(count)])
            self.assertEqual({call["environment"]["BERTH_TEST_STRIDE"] for call in calls}, {stride})
            self.assertEqual("only one in 6" in output, stride == "6")

    def test_a_test_sees_one_gpu_and_none_of_the_users_sampling(self):
        self.environment["BERTH_TEST_STRIDE"] = "50"
        self.check("--parts=tests", "--device=vulkan:0")
        for environment in (call["environment"] for call in self.calls("test_")):
            visible = environment["BERTH_VISIBLE_DEVICES"]
            self.assertEqual(re.findall("(?:vulkan|opencl)[^,]*", visible), ["vulkan:0"])
            self.assertEqual(environment["BERTH_TEST_BACKENDS"], "cpu,vulkan")
            self.assertNotIn("BERTH_TEST_STRIDE", environment)
        self.assertGreater(len(self.calls("test_")), 5)

    def test_a_small_card_gets_fewer_jobs_at_once(self):
        self.script(devices=[CPU, device("vulkan:0", "discrete", memory_bytes=4e9)])
        output = self.check("--parts=cover,verify").stdout
        self.assertIn("cover, 6 at a time", output)
        self.assertIn("verify, 2 at a time", output)
        self.assertIn("Nothing was checked through opencl", output)

    def test_a_cold_start_has_empty_caches_and_a_warm_one_has_its_own(self):
        self.check("--parts=cover,startup")
        calls = self.calls("berth-bench")
        self.assertEqual([call["was_warm"] for call in calls], [False, True] * 4)
        self.assertEqual(len({call["environment"]["BERTH_CACHE_DIR"] for call in calls}), 4)

    def test_without_a_hardware_gpu_it_says_why_and_runs_nothing(self):
        self.script(devices=[CPU, SOFTWARE])
        errors = self.check(status=1).stderr
        self.assertRegex(errors, "(?s)the doctor's findings.*error: no hardware GPU")
        self.assertIn("Nothing was checked", self.results.read_text())
        self.assertEqual(self.calls("berth devices"), self.calls(""))
        output = self.check("--software", "--parts=verify").stdout
        self.assertIn("software drivers' times are no GPU figures", output)
        self.assertIn("--software takes only the first 3 models", output)

    def test_a_device_is_never_taken_for_what_it_is_not(self):
        for message, *arguments in [
            ("no hardware GPU; add --software", "--device=vulkan:3"),
            ("no hardware GPU; add --software", "--device=cpu,vulkan:1"),
            ("too little for a hardware GPU", "--device=vulkan:1", "--software"),
            ("names no device", "--device=opencl:1"),
        ]:
            with self.subTest(arguments=arguments):
                self.assertIn(message, self.check(*arguments, status=1).stderr)
        table = read_table(self.check("--device=vulkan", "--parts=cover").stdout)
        self.assertEqual(list(table["cover"]), [RESULT, "vulkan:0", "vulkan:1"])

    def test_a_driver_that_crashes_the_listing_is_reported(self):
        self.script({"devices": "crash"})
        self.assertIn("could not list the devices: it ended with a", self.check(status=1).stderr)

    def test_a_failure_is_named_and_the_rest_still_runs(self):
        self.script({"verify vgg13 --device opencl": "fail", "tabular --device opencl": "crash"})
        output = self.check("--parts=verify,ops", status=1).stdout
        table = read_table(output)
        self.assertRegex(table["verify"].pop(RESULT), "^FAILED")
        self.assertEqual(table["verify"], {"vulkan:1": "12 of 12", "opencl:0": "FAILED, 10 of 12"})
        self.assertRegex(table["ops"][RESULT], "^passed")
        self.assertRegex(output, r"vgg13 on opencl:0: FAILED.* error: a \? wrong \?\[2J result")
        self.assertRegex(output, "tabular on opencl:0: FAILED: it ended with a signal")

    def test_a_status_of_0_without_the_figures_is_no_pass(self):
        for part, key, fault, state in [
            ("tune", "--tune", "empty", "FAILED"),
            ("tune", "--tune", "slow", "UNFINISHED"),
            ("pytorch", "--gemm", "empty", "FAILED"),
        ]:
            with self.subTest(part=part, fault=fault):
                self.script({key: fault})
                table = read_table(self.check(f"--parts={part}", status=1).stdout)
                self.assertRegex(table[part][RESULT], f"^{state}")

    def test_pytorch_may_be_missing_unless_it_was_asked_for(self):
        self.script({"--gemm": "lack"}, [CPU | {"threads": 1}, CARD[0]])
        output = self.check("--time-limit=9000").stdout
        self.assertRegex(read_table(output)["pytorch"][RESULT], "^not run")
        self.check("--parts=pytorch", status=1)
        output = self.check("--parts=pytorch", "--python=no-such-python", status=1).stdout
        self.assertIn("cannot start no-such-python", output)

    def test_pytorch_has_the_users_libraries_and_not_the_bundles(self):
        self.environment["BERTH_PEER_LIBRARY_PATH"] = "/the/users"
        self.check("--parts=pytorch")
        (call,) = self.calls("python3")
        self.assertEqual(call["environment"]["LD_LIBRARY_PATH"], "/the/users")

    def test_a_part_that_hangs_is_stopped_at_its_limit_and_never_passes(self):
        self.script({"conformance": "hang"})
        output = self.check("--parts=cover,models", "--time-limit=8", status=1).stdout
        table = read_table(output)
        self.assertRegex(table["cover"][RESULT], "^UNFINISHED")
        self.assertIn("cover reached its time limit", output)
        self.assertIn("mlp-small, batch 128", table)
        for call in self.calls("conformance"):
            self.assertRaises(ProcessLookupError, os.kill, call["process"], 0)

    def test_results_are_written_as_they_come_and_outlive_an_interruption(self):
        self.script({"--gemm": "hang"})
        run = self.start_hanging("--parts=cover,pytorch,ops")
        states = {
            name: row[RESULT][:6] for name, row in read_table(self.results.read_text()).items()
        }
        self.assertEqual(states, {"cover": "passed", "pytorch": "RUNNIN", "ops": "NOT ST"})
        run.send_signal(signal.SIGTERM)
        output = run.communicate()[0]
        self.assertEqual(run.returncode, 143)
        self.assertIn("INTERRUPTED", output)
        table = read_table(self.results.read_text())
        self.assertRegex(table["pytorch"][RESULT], "^UNFINISHED")
        self.assertEqual(table["vgg19, batch 64"]["torch graph"], "4.00")
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_mistakes_are_refused_before_anything_runs(self):
        for message, *arguments in [
            ('unknown part "speed"; the parts are self-test, cover', "--parts=cover,speed"),
            ("a time above 0", "--time-limit=0"),
            ("use --parts", "cover", "verify"),
            ("cannot write", self.folder / "none" / "results.txt"),
        ]:
            with self.subTest(arguments=arguments):
                self.assert_refused(message, *arguments, program="berth-check")


class WithBerth(CardTest):
    def test_the_real_programs_answers_are_read(self):
        (self.bundle / "bin").symlink_to(PROGRAMS)
        table = read_table(self.check("--software", "--device=cpu", "--parts=startup,ops").stdout)
        for row in ("mlp-small, batch 128, cold", "mlp-small products, rate", "GEMM 512x512x512"):
            self.assertGreater(float(table[row]["cpu"]), 0)
