"""berth train --trace and --report, read back by Python's own parsers."""

import json
import math
from collections import defaultdict
from html.parser import HTMLParser

from support import BACKENDS, LINUX, WINDOWS, ProgramTest, limit, only_if, write_npy

ODD = "<script>alert('x')<\\script>&amp;\"><!-- \x1b\n%s é"


class Page(HTMLParser):
    """The text of each section. Every element must be closed, and none may fetch or run."""

    def __init__(self, path):
        super().__init__()
        self.open, self.section, self.text = [], None, defaultdict(str)
        self.feed(path.read_text(encoding="utf-8"))
        self.close()
        assert self.open == [], self.open

    def handle_starttag(self, tag, attrs):
        assert tag not in ("script", "link", "img", "iframe", "object"), tag
        for name, value in attrs:
            assert not name.startswith(("on", "src")), name
            assert name != "href" or value.startswith("#"), value
        if tag == "section":
            self.section = dict(attrs)["id"]
        if tag != "meta":
            self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag, tag

    def handle_data(self, data):
        if self.open[-1:] == ["style"]:
            assert "url(" not in data and "@import" not in data
        else:
            self.text[self.section] += data


class Reports(ProgramTest):
    def setUp(self):
        super().setUp()
        self.trace, self.report = self.folder / "t.json", self.folder / "r.html"
        self.files = ("--trace", self.trace, "--report", self.report)

    def read_tracks(self):
        """Each track's slices, which must nest when they are taken as a viewer takes them."""
        events = json.loads(self.trace.read_text(encoding="utf-8"))["traceEvents"]
        names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
        tracks, ends = defaultdict(list), defaultdict(list)
        for event in sorted((e for e in events if e["ph"] == "X"), key=lambda e: e["ts"]):
            start, stack = round(event["ts"] * 1000), ends[event["tid"]]
            end = start + round(event["dur"] * 1000)
            while stack and stack[-1] <= start and stack[-1] < end:
                stack.pop()
            self.assertTrue(0 <= start <= end <= min(stack, default=end), event)
            self.assertTrue(stack or event["cat"] != "op", event)
            stack.append(end)
            tracks[names[event["tid"]]].append(event)
        return tracks

    def test_both_files_agree_with_the_run(self):
        command = ("train", "tabular", *self.table(200), "--epochs", 2, "--validation-split", 0.2)
        places = ("--device", "reference", "--place", f"dense_1={BACKENDS[-1]}")
        result = self.run_json(*command, *places, *self.files)
        self.assertEqual(result["history"], self.run_json(*command, *places)["history"])
        far = result["devices"][1]
        kinds = {device["id"]: device["kind"] for device in self.run_json("devices")["devices"]}
        software = kinds[far] == "software"

        tracks = self.read_tracks()
        far_track = f"{far} (software)" if software else far
        self.assertEqual(set(tracks), {"host", "transfers", "reference", far_track})
        phases = {event["name"] for event in tracks["host"]}
        self.assertLessEqual({"compile train", "epoch 1", "epoch 2", "validate"}, phases)
        moved = sum(event["args"]["bytes"] for event in tracks["transfers"])
        self.assertEqual(moved, sum(move["bytes"] for move in result["transfers"]))
        self.assertEqual(tracks[far_track][0]["name"], "train (warm-up)")
        self.assertEqual(tracks[far_track][-1]["args"]["warm_up"], False)

        text = Page(self.report).text
        self.assertIn(result["verdict"], text["verdict"])
        self.assertIn("tabular: Berth report", text[None])
        self.assertIn(f"At batch size 32. The fit took reference with {far} (", text["routes"])
        self.assertIn("batch size", text["sweep"])
        self.assertIn(
            f"validation {result['history'][1]['val_loss']:.4g} at epoch 2", text["curves"]
        )
        self.assertIn(f"{far} → reference", text["model"])
        self.assertEqual(f"{far} software" in text["model"], software)
        for op in result["ops"]:
            self.assertIn(op["name"], text["ops"])
        for move in result["transfers"]:
            self.assertIn(move["tensor"], text["transfers"])

    def test_names_from_a_file_stay_text(self):
        layers = [
            {"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [None, 120]}},
            {"class_name": "Dense", "config": {"name": ODD, "units": 20}},
        ]
        model = self.folder / "m.json"
        config = {"class_name": "Sequential", "config": {"name": ODD, "layers": layers}}
        model.write_text(json.dumps(config))
        self.run_json(
            "train", model, *self.table(40), "--loss", "mse", "--device", "cpu", *self.files
        )
        names = {event["name"] for event in self.read_tracks()["cpu"]}
        self.assertIn(f"{ODD}/matmul", {name.split("+")[0] for name in names})
        text = Page(self.report).text
        for section in (None, "model", "ops"):
            self.assertIn(ODD.replace("\x1b\n", "\ufffd\ufffd"), text[section])

    def test_a_loss_of_nan_is_reported_but_its_model_is_not_saved(self):
        data, model = self.table(8), self.folder / "m.keras"
        write_npy(data[1], "f", (8, 120), [math.nan] * 960)
        self.assert_refused("NaN", "train", "tabular", *data, *self.files, "--out", model, status=1)
        self.assertIn("epoch 1", {event["name"] for event in self.read_tracks()["host"]})
        text = Page(self.report).text
        self.assertIn("Stopped early", text["fit"])
        self.assertIn("training NaN at epoch 1", text["curves"])
        self.assertFalse(model.exists())

        self.assert_refused(
            "step 1", "train", "tabular", *data, *self.files, "--find-nan", status=1
        )
        text = Page(self.report).text
        self.assertIn("Stopped early: in step 1", text["fit"])
        self.assertIn("routes", text)

    @only_if(not WINDOWS)
    def test_a_fit_that_fails_still_leaves_both_files(self):
        command = ("train", "tabular", *self.table(64), "--device", "cpu", *self.files)
        checkpoint, model = self.folder / "c.keras", self.folder / "m.keras"
        saving = ("--checkpoint", checkpoint, "--out", model)
        self.assert_refused(
            str(checkpoint), *command, *saving, setup=limit("FSIZE", 300_000), status=1
        )
        self.assertIn("epoch 1", {event["name"] for event in self.read_tracks()["host"]})
        text = Page(self.report).text
        self.assertIn(str(checkpoint), text["failure"])
        self.assertIn("at epoch 1", text["curves"])
        self.assertIn("dense/matmul", text["ops"])
        self.assertFalse(model.exists())

    def test_bad_input_leaves_an_earlier_report(self):
        self.report.write_text("earlier")
        self.assert_refused("120", "train", "mlp-small", *self.table(8), *self.files)
        self.assertEqual(self.report.read_text(), "earlier")

    @only_if(LINUX)
    def test_naming_the_cpu_loads_no_driver(self):
        command = ("train", "tabular", *self.table(64), *self.files, "--device")
        loads = {"LD_DEBUG": "files"}
        log = self.run_program(*command, "cpu", environment=loads).stderr
        self.assertIn("libberth", log)
        self.assertNotRegex(log, "libvulkan|libpocl")
        text = Page(self.report).text
        self.assertIn("The fit took cpu", text["routes"])
        if len(BACKENDS) > 1:
            self.assertIn("No driver was loaded", text["verdict"])
            log = self.run_program(*command, "auto", environment=loads).stderr
            self.assertRegex(log, "libvulkan|libpocl")

    def test_paths_are_checked_before_training(self):
        data, model = self.table(8), self.folder / "m.keras"
        for flag in ("--trace", "--report"):
            path = self.folder / "missing" / "file"
            self.assert_refused(
                str(path), "train", "tabular", *data, "--checkpoint", model, flag, path
            )
            self.assertFalse(model.exists())
