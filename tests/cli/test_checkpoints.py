"""Checkpoints under kills, Ctrl-C and a full disk, and going on from them."""

import json
import os
import random
import subprocess
import time
import zipfile

from support import (
    INTERRUPTED,
    PROGRAMS,
    TERMINATED,
    WINDOWS,
    ProgramTest,
    ask_to_end,
    limit,
    only_if,
)


def weights(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("model.weights.h5")


class CheckpointTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.checkpoint = self.folder / "checkpoint.keras"
        self.out = self.folder / "out.keras"
        self.command = ["train", "tabular", *self.table(200), "--device", "cpu", "--threads", 1]
        self.resumed = [*self.command, "--checkpoint", self.checkpoint, "--resume"]

    def start(self, *flags):
        """Starts an endless fit, and returns once it has written a new checkpoint."""
        arguments = [PROGRAMS / "berth", *map(str, [*self.resumed, "--epochs", 10**9, *flags])]
        before = self.checkpoint.stat().st_mtime_ns if self.checkpoint.exists() else None
        process = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        while not self.checkpoint.exists() or self.checkpoint.stat().st_mtime_ns == before:
            self.assertIsNone(process.poll())
            time.sleep(0.001)
        return process

    def temporaries(self):
        return set(self.folder.glob(".berth-*"))

    def wait_for_a_save_to_begin(self, process, old_temporaries):
        while self.temporaries() <= old_temporaries:
            self.assertIsNone(process.poll())
            time.sleep(0.0001)

    def assert_ends_as_if_unbroken(self):
        self.run_json("summary", self.checkpoint)
        with zipfile.ZipFile(self.checkpoint) as archive:
            epochs = json.loads(archive.read("metadata.json"))["berth"]["bookmark"]["epochs"] + 2
        result = self.run_json(*self.resumed, "--epochs", epochs, "--out", self.out)
        self.assertEqual(result["first_epoch"], epochs - 1)
        ending = weights(self.out)
        unbroken = self.run_json(*self.command, "--epochs", epochs, "--out", self.out)
        self.assertEqual(result["history"], unbroken["history"][-2:])
        self.assertTrue(ending == weights(self.out))

    def test_fifty_kills_always_leave_a_file_that_loads_and_resumes_to_the_same_weights(self):
        draw = random.Random(1)
        kills, temporaries = 0, set()
        # Every second kill is aimed at a save. It may come too late, so there may be more than 50.
        while kills < 50 or len(temporaries) <= 10:
            kills += 1
            self.assertLess(kills, 500, "few of the kills came during a save")
            process = self.start("--checkpoint-every", 1e-9, "--quiet")
            if kills % 2:
                time.sleep(draw.uniform(0, 0.02))
            else:
                self.wait_for_a_save_to_begin(process, temporaries)
            process.kill()
            process.wait()
            self.run_json("summary", self.checkpoint)
            temporaries = self.temporaries()
        for temporary in temporaries:
            os.utime(temporary, (0, 0))
        self.assert_ends_as_if_unbroken()
        self.assertEqual(self.temporaries(), set())

    def test_ctrl_c_saves_at_a_step_boundary(self):
        for status in (INTERRUPTED, TERMINATED):
            process = self.start("--out", self.out, "--quiet")
            ask_to_end(process, status)
            self.assertIn("interrupted, and saved to", process.stderr.read())
            self.assertEqual(process.wait(), status)
            self.assertTrue(weights(self.out) == weights(self.checkpoint))
            self.assert_ends_as_if_unbroken()

    @only_if(not WINDOWS)
    def test_a_full_disk_leaves_the_last_checkpoint_whole(self):
        self.run_json(*self.resumed, "--steps", 3)
        before = self.checkpoint.read_bytes()
        for room in (0, len(before) // 2, len(before) - 1000):
            self.assert_refused(
                "checkpoint.keras: cannot write it",
                *self.resumed,
                status=1,
                setup=limit("FSIZE", room),
            )
            self.assertTrue(self.checkpoint.read_bytes() == before)
            self.assertEqual(self.temporaries(), set())
        self.assert_ends_as_if_unbroken()

    def test_a_checkpoint_that_cannot_be_written_does_not_cost_the_model(self):
        (self.folder / "1").mkdir()
        flags = ["--epochs", 3, "--out", self.out]
        each = ["--checkpoint", self.folder / "{epoch}" / "m.keras"]
        self.assert_refused("as far as it was trained", *self.command, *flags, *each, status=1)
        kept = weights(self.out)
        self.run_json(*self.command, "--epochs", 2, "--out", self.out)
        self.assertTrue(kept == weights(self.out))

    def test_resuming_a_finished_or_a_different_fit(self):
        self.run_json(*self.resumed)
        self.assertEqual(self.run_json(*self.resumed)["steps"], 0)
        self.assertIn("already come this far", self.run_program(*self.resumed).stdout)
        self.assert_refused("batches of 32", *self.resumed, "--batch-size", 16)
        self.assert_refused("cannot be resumed with sgd", *self.resumed, "--optimizer", "sgd")
        self.assert_refused("with the seed 0", *self.resumed, "--seed", 1)
        self.assert_refused(
            "of another model than mlp-small", "train", "mlp-small", *self.resumed[2:]
        )
        self.assert_refused("--resume needs --checkpoint", *self.command, "--resume")
