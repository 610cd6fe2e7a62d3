#!/usr/bin/env python3
"""Installs the peers, finds each one's best settings, times them in turns with Berth on the CPU,
prints the ratio table, saves the results and draws the chart."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import chart
import environments
from networks import WORKLOADS
from protocol import positive
from runner import RunError, Runner
from settings import PEERS
from standings import Json, peers_in, ratio_table, standings

BUILD = Path(__file__).resolve().parents[2] / "build"


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", metavar="MODEL", help="built-in models (default: all)")
    add("--peers", default=",".join(PEERS), metavar="LIST", help="(default: %(default)s)")
    add("--rounds", type=positive, default=7, metavar="N", help="(default: %(default)s)")
    add("--threads", type=positive, metavar="N", help="for every trainer (default: one a core)")
    add("--retune", action="store_true", help="try every setting again")
    add("--out", type=Path, default=BUILD / "peers.json", metavar="FILE.json", help="the results")
    add("--chart", type=Path, default=BUILD / "peers.svg", metavar="FILE.svg", help="the chart")
    add("--load", type=Path, metavar="FILE.json", help="print and draw saved results instead")
    add("--program", type=Path, default=BUILD / "bin/berth-bench", metavar="PATH")
    add("--folder", type=Path, default=environments.default_folder(), help="for the peers")
    add("--python", type=Path, metavar="PATH", help="one that has the peers, so install nothing")
    return parser


def parse_options() -> argparse.Namespace:
    parser = make_parser()
    options = parser.parse_args()
    options.peers = list(dict.fromkeys(options.peers.split(",")))
    options.models = list(dict.fromkeys(options.models or WORKLOADS))
    lists = [("model", options.models, list(WORKLOADS)), ("peer", options.peers, list(PEERS))]
    for kind, names, known in lists:
        for name in set(names).difference(known):
            parser.error(f"unknown {kind} {name!r}; there are {', '.join(known)}")
    for path in [options.chart] if options.load else [options.chart, options.out]:
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            parser.error(f"cannot write {path}")
    if not options.load and not os.access(options.program, os.X_OK):
        parser.error(f"there is no {options.program}; build Berth, or give --program")
    if options.python is not None and not os.access(options.python, os.X_OK):
        parser.error(f"cannot run {options.python}")
    return options


def measure(options: argparse.Namespace) -> Json:
    """Runs every model. The file is written after each, so an interrupted run keeps its part."""
    folder = options.folder.absolute()
    pythons = {
        name: (options.python or environments.require_python(folder, name)).absolute()
        for name in sorted({PEERS[peer].environment for peer in options.peers})
    }
    tcmalloc = environments.find_tcmalloc(folder)
    if tcmalloc is None:
        print("warning: tcmalloc is not installed, so the peers run without it", file=sys.stderr)
    program = options.program.absolute()
    trials_file = folder / "trials.json"
    runner = Runner(program, options.threads, pythons, tcmalloc, trials_file, options.retune)
    document: Json = {"machine": {}, "results": [], "trials": {}}
    for model in options.models:
        final, document["trials"][model] = runner.compare(model, options.peers, options.rounds)
        document["machine"] = final["machine"]
        document["results"] += final["results"]
        options.out.write_text(json.dumps(document, indent=2) + "\n")
    return document


def present(document: Json, chart_path: Path) -> None:
    table, drawing = ratio_table(document), chart.draw(document)
    print(table)
    chart_path.write_text(drawing, encoding="utf-8")


def is_complete(document: Json) -> bool:
    peers = peers_in(document)
    return all(row.berth and all(map(row.best, peers)) for row in standings(document))


def main() -> int:
    options = parse_options()
    if options.load is not None:
        try:
            present(json.loads(options.load.read_text(encoding="utf-8")), options.chart)
        except OSError as error:
            make_parser().error(str(error))
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
            make_parser().error(f"{options.load} is not a file that this command saved")
        return 0
    try:
        document = measure(options)
        present(document, options.chart)
    except (OSError, RunError, subprocess.CalledProcessError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    print(f"wrote {options.out} and {options.chart}", file=sys.stderr)
    if not is_complete(document):
        print("error: a trainer has no time, so its model's ratio may be too high", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
