"""The programs in examples/ that read and write files."""

from support import FASHION, ProgramTest


class FileExampleTest(ProgramTest):
    def test_the_cnn_is_saved_and_then_fine_tuned(self):
        base, tuned = self.folder / "base.keras", self.folder / "tuned.keras"
        self.assertGreater(self.accuracy(self.example("cnn", FASHION, base)), 0.82)
        result = self.example("fine_tune", base, "features", FASHION, tuned)
        self.assertGreater(self.accuracy(result), 0.78)
        summary = self.run_json("summary", tuned)
        self.assertEqual(summary["trainable_parameters"], 6 * 6 * 32 * 10 + 10)

    def test_a_missing_file_is_named(self):
        result = self.example("cnn", self.folder / "none", "out.keras", status=1)
        self.assertIn("none", result.stderr)
