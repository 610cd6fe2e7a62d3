"""berth verify."""

from support import BACKENDS, ProgramTest, write_npy


class Verify(ProgramTest):
    def test_a_branching_model_matches_on_every_backend(self):
        for backend in BACKENDS:
            report = self.run_json("verify", "squeezenet", "--device", backend, "--batch-size", 2)
            self.assertEqual((report["matches"], report["first_mismatch"]), (True, None))
            self.assertGreater(sum(len(op["name"].split("+")) for op in report["ops"]), 200)
            self.assertTrue(all(op["device"].startswith(backend) for op in report["ops"]))
            self.assertTrue(all(op["error"] <= op["allowed"] for op in report["ops"]))

    def test_a_nan_is_traced_to_the_data(self):
        data = self.table(4)
        self.assertRegex(self.run_program("verify", "tabular", *data).stdout, r"(\d+) of \1 ops")
        write_npy(data[1], "f", (4, 120), [0.0] * 479 + [float("nan")])
        result = self.run_program("verify", "tabular", *data, status=1)
        self.assertIn("dense/matmul is the first op to give NaN", result.stderr)
        self.assertIn("already in x", result.stderr)
