"""Random architectures take one step of SGD in Keras and in Berth. Each is named for its seed."""

from architectures import draw_architecture
from case import build
from cases.layers import LAYERS
from support import BACKENDS, LiveTest

SEEDS = range(30)


def layer_classes(model):
    return {type(layer).__name__ for layer in model._flatten_layers()}


class ArchitectureTest(LiveTest):
    def test_one_step_changes_the_model_as_in_keras(self):
        drawn = set()
        for seed in SEEDS:
            name = f"seed_{seed:02}"
            with self.subTest(name):
                case = build(draw_architecture, name)
                drawn |= layer_classes(case.model)
                case.write(self.folder, name)
        self.compare_on(BACKENDS, self.folder)

        for name, make in LAYERS.items():
            case = build(make, name)
            if case.changes != "none":
                self.assertLessEqual(layer_classes(case.model), drawn, "no seed drew this layer")
