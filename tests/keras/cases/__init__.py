"""The committed cases: a function that makes each, by name."""

from cases import (
    attention,
    custom,
    forms,
    layers,
    objectives,
    operations,
    optimizers,
    recurrent,
    rules,
    scores,
    spatial,
    values,
    weights,
)

CASES = {
    f"{prefix}_{name}": make
    for prefix, table in {
        "layer": layers.LAYERS,
        "spatial": spatial.SPATIAL,
        "attention": attention.ATTENTION,
        "loss": objectives.LOSSES,
        "metric": objectives.METRICS,
        "optimizer": optimizers.OPTIMIZERS,
        "model": forms.MODELS,
        "recurrent": recurrent.RECURRENT,
        "mask": values.MASKS,
        "value": values.VALUES,
        "op": operations.OPERATIONS,
        "custom": custom.CUSTOM,
        "fit": forms.FITS,
        "rule": rules.RULES,
        "score": scores.SCORES,
        "weight": weights.WEIGHTS,
        "activation": weights.ACTIVATIONS,
    }.items()
    for name, make in table.items()
}
