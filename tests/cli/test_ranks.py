"""berth train under mpirun."""

import json
import os
import signal
import subprocess
import time

from support import PROGRAMS, ProgramTest

SCALE = ("--scale", "1/255")


def job(*ranks):
    """The command for a job in which each rank has its own arguments."""
    words = [os.environ["BERTH_MPIRUN"]]
    for arguments in ranks:
        words += ["-n", 1, PROGRAMS / "berth", "train", *arguments, "--threads", 1, ":"]
    return [str(word) for word in words[:-1]]


def launch(*ranks):
    return subprocess.run(job(*ranks), capture_output=True, text=True, check=False, timeout=300)


def errors(text):
    return [line for line in text.splitlines() if line.startswith("error: ")]


class Ranks(ProgramTest):
    def setUp(self):
        super().setUp()
        self.command = ("mlp-small", *self.images(300), *SCALE, "--optimizer", "sgd")

    def test_only_rank_0_prints_and_saves_what_one_process_would(self):
        arguments = (*self.command, "--epochs", 2, "--validation-split", 0.1)
        alone = self.run_json("train", *arguments)
        files = [self.folder / f"{rank}.keras" for rank in range(3)]
        result = launch(*((*arguments, "--json", "--out", file) for file in files))
        self.assertEqual(result.returncode, 0, result.stderr)
        report = json.loads(result.stdout)
        self.assertEqual((report["ranks"], report["shares"], report["batch_size"]), (3, [43], 128))
        for name, value in alone["history"][-1].items():
            self.assertAlmostEqual(report["history"][-1][name] / value, 1, 4)
        self.assertEqual(result.stderr.count("Epoch 2"), 1)
        self.assertEqual([file.exists() for file in files], [True, False, False])

    def test_a_checkpoint_is_resumed_to_the_same_result(self):
        arguments = (*self.command, "--json", "--checkpoint", self.folder / "saved.keras")
        whole = launch(*[(*self.command, "--json", "--steps", 9)] * 2)
        launch(*[(*arguments, "--steps", 4)] * 2)
        resumed = launch(*[(*arguments, "--steps", 9, "--resume")] * 2)
        self.assertNotIn("warning", resumed.stderr)
        self.assertEqual(*(json.loads(run.stdout)["history"][-1] for run in (resumed, whole)))

    def test_a_disagreement_or_a_common_mistake_is_reported_once(self):
        for ranks, message in (
            ([self.command, (*self.command, "--seed", 1)], "ranks 0 and 1 disagree about the seed"),
            ([(*self.command, "--epochs", "many")] * 2, "--epochs"),
        ):
            result = launch(*ranks)
            (error,) = errors(result.stderr)
            self.assertEqual((result.returncode, result.stdout), (2, ""))
            self.assertIn(message, error)

    def test_a_rank_that_fails_alone_ends_the_job_and_is_named(self):
        result = launch(self.command, ("mlp-small", "--data", self.folder / "missing.csv"))
        (error,) = errors(result.stderr)
        self.assertEqual(result.returncode, 2)
        self.assertRegex(error, "^error: rank 1: .*missing.csv")

    def test_rank_0_warns_of_another_that_lacks_memory(self):
        arguments = (*self.command, "--batch-size", 300)
        result = launch(arguments, (*arguments, "--memory-limit", "1400K"))
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("warning: rank 1 lacks the memory", result.stderr)

    def test_a_launcher_of_another_mpi_is_refused(self):
        message = "2 ranks were launched, but MPI finds 1"
        self.assert_refused(message, "train", *self.command, environment={"PMI_SIZE": "2"})

    def signal_ranks(self, checkpoint, awaited, number, ranks):
        """Trains until a file is there, and signals some ranks. Returns the status and stderr."""
        arguments = (*self.command, "--epochs", 10**6, "--quiet", "--checkpoint", checkpoint)
        files = [self.folder / f"{rank}.pid" for rank in range(2)]
        command = job(arguments, arguments)
        for place, file in ((command.index(":") + 3, files[1]), (3, files[0])):
            command[place:place] = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(file)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
            while not awaited.exists() and run.poll() is None:
                time.sleep(0.05)
            for rank in ranks:
                os.kill(int(files[rank].read_text()), number)
            text = run.communicate(timeout=120)[1]
        return run.returncode, text

    def test_a_rank_that_is_killed_ends_the_job_and_leaves_the_checkpoint_whole(self):
        saved = self.folder / "saved.keras"
        status, text = self.signal_ranks(saved, saved, signal.SIGKILL, [1])
        self.assertIn("rank 1", text)
        self.assertNotEqual(status, 0)
        self.assertLess(self.run_json("evaluate", saved, *self.images(300), *SCALE)["loss"], 3)

    def test_a_job_that_is_told_to_end_saves_first(self):
        saved = self.folder / "saved.keras"
        status, text = self.signal_ranks(saved, saved, signal.SIGTERM, [0, 1])
        self.assertEqual(status, 143)
        self.assertRegex(errors(text)[0], "interrupted, and saved to")
