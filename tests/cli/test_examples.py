"""The programs in examples/ that need no files."""

from support import BACKENDS, ProgramTest


class ExampleTest(ProgramTest):
    def test_the_mlp_learns_on_every_backend(self):
        for device in BACKENDS:
            result = self.example("mlp", environment={"BERTH_DEVICE": device})
            self.assertEqual(self.accuracy(result), 1)

    def test_the_mlp_reports_a_failure(self):
        result = self.example("mlp", environment={"BERTH_DEVICE": "abacus"}, status=1)
        self.assertIn('unknown device "abacus"', result.stderr)

    def test_the_custom_loop_finds_the_quantile(self):
        self.assertEqual(self.example("custom_loop").stdout, "slope 3.0, offset -0.1\n")

    def test_the_worker_is_cancelled_once_its_weights_predict_well(self):
        self.assertRegex(self.example("worker_thread").stdout, r"is about 0\.8[345]")

    def test_the_ledger_shows_a_pin(self):
        text = self.example("ledger", BACKENDS[-1]).stdout
        self.assertRegex(text, rf"hidden/matmul\S* +{BACKENDS[-1]}.* pinned")
        if len(BACKENDS) > 1:
            self.assertRegex(text, rf"{BACKENDS[-1]}:\d+ -> cpu, 10 times, 327680 bytes")

    def test_the_outside_backend_runs_its_ops_and_no_others(self):
        text = self.example("backend").stdout
        self.assertRegex(text, r"dense/matmul +loops:0")
        self.assertRegex(text, r"dense/relu +loops:0")
        self.assertRegex(text, r"softmax +cpu .*it has only matmul and relu")
