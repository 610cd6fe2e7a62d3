"""Names beyond ASCII, in arguments, in folders and in what is printed."""

import json
import zipfile

from support import ProgramTest, write_png

NAME = "modèle 模型 🙂"


class Names(ProgramTest):
    def test_a_table_is_read_and_a_model_is_saved_and_opened_under_them(self):
        folder = self.folder / NAME
        folder.mkdir()
        table, model = folder / "données.csv", folder / f"{NAME}.keras"
        rows = "".join(f"{i % 2 * 9 + i % 3},{'猫狗'[i % 2]}\n" for i in range(60))
        table.write_text("größe,种类\n" + rows, encoding="utf-8")
        flags = ["--device", "cpu", "--epochs", 2]
        run = self.run_program(
            "train", "mlp", "--data", table, "--target", "种类", "--out", model, *flags
        )
        self.assertIn(f"{NAME}.keras", run.stdout)
        with zipfile.ZipFile(model) as archive:
            self.assertIn(
                "猫", json.dumps(json.loads(archive.read("metadata.json")), ensure_ascii=False)
            )
        shown = self.run_program("predict", model, "--x", table, "--out", "-", "--device", "cpu")
        self.assertIn("狗", shown.stdout.splitlines()[0])
        self.assert_refused("没有.csv", "predict", model, "--x", folder / "没有.csv", "--out", "-")

    def test_folders_name_classes(self):
        write_png(self.folder / NAME / "$RECYCLE.BIN" / "old.png", 8, 0)
        for i in range(8):
            write_png(self.folder / NAME / ("猫", "chèvre")[i % 2] / f"图{i}.png", 8, 30 * i)
        run = self.run_program(
            "train", "cnn", "--data", self.folder / NAME, "--epochs", 1, "--device", "cpu"
        )
        self.assertRegex(run.stdout, "chèvre.*猫")
        self.assertNotIn("RECYCLE", run.stdout)
