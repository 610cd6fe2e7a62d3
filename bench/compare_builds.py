#!/usr/bin/env python3
"""Times two builds of berth-bench on the CPU, in turns, and prints the ratio of their steps.

bench/compare_builds.py build/bin/berth-bench "wine bin/berth-bench.exe" mlp-small cnn-small
"""

import argparse
import json
import shlex
import statistics
import subprocess


def step_ms(program: str, model: str) -> float:
    flags = ["--device=cpu", "--rounds=3", "--no-peak", "--json", "--quiet"]
    answer = subprocess.check_output([*shlex.split(program), model, *flags])
    return float(json.loads(answer)["results"][0]["step_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first")
    parser.add_argument("second")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--pairs", type=int, default=7)
    settings = parser.parse_args()
    print(
        "| Model | First, ms | Second, ms | Median ratio | Ratio of the best |\n" + "|---" * 5 + "|"
    )
    for model in settings.models:
        pairs = [
            (step_ms(settings.first, model), step_ms(settings.second, model))
            for _ in range(settings.pairs)
        ]
        first, second = zip(*pairs, strict=True)
        ratio = statistics.median(b / a for a, b in pairs)
        times = statistics.median(first), statistics.median(second)
        figures = (*times, ratio, min(second) / min(first))
        print(f"| `{model}` | {' | '.join(f'{figure:.3g}' for figure in figures)} |", flush=True)


if __name__ == "__main__":
    main()
