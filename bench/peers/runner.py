"""Has berth-bench time the peers: first each one's settings, then the best of them beside Berth."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import settings
from standings import Json

# torch.compile takes minutes over resnet50 on two cores, and so would a slow machine's steps.
LIMIT_SECONDS = 1800

LIGHT_TRIAL_ROUNDS = 5
HEAVY_TRIAL_ROUNDS = 2


class RunError(Exception):
    """berth-bench gave no results, and has said why."""


@dataclass
class Runner:
    """Where the programs are, and what is known of the peers' settings."""

    program: Path
    threads: int | None
    pythons: dict[str, Path]
    tcmalloc: str | None
    trials_file: Path
    retune: bool

    def bench(self, model: str, *flags: str) -> Json:
        """One run of berth-bench. A peer that failed has a result with no time."""
        threads = [] if self.threads is None else [f"--threads={self.threads}"]
        command = [str(self.program), model, "--device=cpu", "--json", "--quiet", *threads, *flags]
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
        if not output:
            raise RunError(f"{self.program} gave no results for {model}")
        document: Json = json.loads(output)
        return document

    def benchmark(self, model: str, entries: list[tuple[str, str]], rounds: int) -> Json:
        """Times pairs of a peer and a setting beside Berth, and marks each result with its pair."""
        flags = [f"--rounds={rounds}", f"--time-limit={LIMIT_SECONDS}"]
        for peer, setting in entries:
            python = self.pythons[settings.PEERS[peer].environment]
            flags.append("--peer=" + settings.command(peer, setting, python, self.tcmalloc))
        document = self.bench(model, *flags)
        for row, (peer, setting) in zip(document["results"][1:], entries, strict=True):
            row |= {"framework": peer, "setting": setting, "label": f"{peer} {setting}"}
        return document

    def saved_trials(self) -> dict[str, settings.Trial]:
        """A file that is missing or damaged only means that the settings are tried again."""
        try:
            trials = json.loads(self.trials_file.read_text())
        except (OSError, ValueError):
            return {}
        return trials if isinstance(trials, dict) else {}

    def trial(self, peer: str, model: str, outline: Json) -> settings.Trial:
        """Each setting's time, from an earlier run on such a CPU with these packages if any."""
        cpu, flops = outline["machine"]["devices"][0], outline["results"][0]["flops"]
        python = self.pythons[settings.PEERS[peer].environment]
        receipt = python.parent.parent / "packages.txt"
        packages = receipt.read_text().split() if receipt.exists() else [str(python)]
        key = " ".join([model, peer, cpu["name"], f"threads={cpu['threads']}", *packages])
        names = settings.candidates(peer, model, flops, self.tcmalloc is not None)
        saved = self.saved_trials().get(key)
        if not self.retune and isinstance(saved, dict) and list(saved) == names:
            return saved
        print(f"{model}: trying {len(names)} settings of {peer}", file=sys.stderr)
        rounds = LIGHT_TRIAL_ROUNDS if flops < settings.LIGHT_STEP_FLOPS else HEAVY_TRIAL_ROUNDS
        results = self.benchmark(model, [(peer, name) for name in names], rounds)["results"]
        trial = {row["setting"]: row["min_step_ms"] for row in results[1:]}
        if any(trial.values()):
            self.trials_file.parent.mkdir(parents=True, exist_ok=True)
            self.trials_file.write_text(json.dumps(self.saved_trials() | {key: trial}, indent=2))
        return trial

    def compare(self, model: str, peers: list[str], rounds: int) -> tuple[Json, Json]:
        """One model's final run, and the trials that chose its settings."""
        outline = self.bench(model, "--time-limit=1e-9")  # The machine and the FLOPs, with no step.
        trials = {peer: self.trial(peer, model, outline) for peer in peers}
        for peer, trial in trials.items():
            for setting in (name for name, step_ms in trial.items() if step_ms is None):
                message = f"{peer} failed with {setting} on {model}; --retune tries it again"
                print(f"warning: {message}", file=sys.stderr)
        print(f"{model}: timing Berth and the peers in turns", file=sys.stderr)
        return self.benchmark(model, settings.finalists(trials), rounds), trials
