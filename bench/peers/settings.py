"""The peers, the settings that each is tried with, and which of those go on to the final run."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from networks import WORKLOADS

# Below this a step takes some tens of milliseconds at most, and the cost of a call can show.
LIGHT_STEP_FLOPS = 2e9

# Values of steps_per_execution for a step of under so many FLOPs. More would gain nothing that can
# be measured, and would make each turn take many seconds.
STEPS_PER_EXECUTION = [(2e8, (32, 256)), (LIGHT_STEP_FLOPS, (8,))]

# The second-best setting runs too if it was within the noise of the best, unless its peer is so far
# behind the fastest that no ratio can depend on it.
CLOSE_RATIO = 1.15
CANDIDATE_RATIO = 1.5

# Each setting's best round in a trial, in ms, or None if it failed.
Trial = dict[str, float | None]


@dataclass(frozen=True)
class Peer:
    """A trainer to compare with."""

    title: str
    environment: str
    script: str


PEERS = {
    "pytorch": Peer("PyTorch", "pytorch", "pytorch.py"),
    "tensorflow": Peer("Keras, TensorFlow", "keras", "keras_fit.py --backend tensorflow"),
    "jax": Peer("Keras, JAX", "keras", "keras_fit.py --backend jax"),
}

# A setting is the flags of a peer's script, and perhaps this word, which preloads the allocator.
TCMALLOC = "tcmalloc"
DEFAULTS = "defaults"


def candidates(peer: str, model: str, flops: float, has_tcmalloc: bool) -> list[str]:
    """The settings to try, the peer's defaults first."""
    light = flops < LIGHT_STEP_FLOPS
    counts = next((counts for limit, counts in STEPS_PER_EXECUTION if flops < limit), ())
    bundles = [f"--steps-per-execution {count}" for count in counts] or [""]
    recurs = WORKLOADS[model].recurs
    if peer == "pytorch":
        flags = [""] if recurs else ["", "--compile"] + ["--compile --cpp-wrapper"] * light
        flags += ["--channels-first"] * WORKLOADS[model].convolves
    elif peer == "tensorflow":
        flags = [f"{choice} {bundles[0]}" for choice in ("--onednn off", "--onednn on")]
        flags += [f"--xla {bundle}" for bundle in bundles]
    else:
        flags = ["", *bundles]
    if recurs and peer != "pytorch":
        flags.append(f"{flags[-1]} --unroll")
    words = [f"{text} {TCMALLOC}" if has_tcmalloc else text for text in flags]
    return list(dict.fromkeys([DEFAULTS, *(" ".join(text.split()) or DEFAULTS for text in words)]))


def command(peer: str, setting: str, python: Path, tcmalloc: str | None) -> str:
    """The value of berth-bench's --peer."""
    script, *flags = PEERS[peer].script.split()
    flags += [word for word in setting.split() if word not in (TCMALLOC, DEFAULTS)]
    preload = ["env", f"LD_PRELOAD={tcmalloc}"] if TCMALLOC in setting.split() else []
    return shlex.join([*preload, str(python), "-B", str(Path(__file__).parent / script), *flags])


def finalists(trials: dict[str, Trial]) -> list[tuple[str, str]]:
    """The pairs of a peer and a setting to time beside Berth, from each peer's trial."""
    ranked = {
        peer: sorted((ms, setting) for setting, ms in trial.items() if ms is not None)
        for peer, trial in trials.items()
    }
    fastest = min((times[0][0] for times in ranked.values() if times), default=0)
    chosen = []
    for peer, times in ranked.items():
        chosen.append((peer, times[0][1] if times else DEFAULTS))
        if len(times) > 1 and times[1][0] <= min(
            CLOSE_RATIO * times[0][0], CANDIDATE_RATIO * fastest
        ):
            chosen.append((peer, times[1][1]))
    # The faster settings take more memory, which would flatter Berth's.
    if "pytorch" in trials and ("pytorch", DEFAULTS) not in chosen:
        chosen.append(("pytorch", DEFAULTS))
    return chosen
