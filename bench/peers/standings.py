"""What a side-by-side run comes to: each peer's best result for each model, and the table."""

from dataclasses import dataclass
from typing import Any

from settings import PEERS

Json = dict[str, Any]


@dataclass
class Standing:
    """One model's results. Those that have no time are left out."""

    model: str
    berth: Json | None
    peers: dict[str, list[Json]]

    def best(self, peer: str) -> Json | None:
        """The result of the peer's fastest setting."""
        return min(self.peers.get(peer, []), key=lambda row: row["step_ms"], default=None)

    def least_memory(self, peer: str) -> float | None:
        """The peak resident bytes of the peer's most frugal setting."""
        peaks = (row["peak_resident_bytes"] for row in self.peers.get(peer, []))
        return min(filter(None, peaks), default=None)

    @property
    def fastest_peer_ms(self) -> float | None:
        """The shortest step of any peer."""
        return min((row["step_ms"] for rows in self.peers.values() for row in rows), default=None)

    @property
    def ratio(self) -> float | None:
        """Berth's speed over the fastest peer's."""
        if self.berth is None or self.fastest_peer_ms is None:
            return None
        return float(self.fastest_peer_ms / self.berth["step_ms"])


def standings(document: Json) -> list[Standing]:
    models: dict[str, Standing] = {}
    for row in document["results"]:
        standing = models.setdefault(row["model"], Standing(row["model"], None, {}))
        if row["step_ms"] is not None and row["kind"] == "peer":
            standing.peers.setdefault(row["framework"], []).append(row)
        elif row["step_ms"] is not None:
            standing.berth = row
    return list(models.values())


def peers_in(document: Json) -> list[str]:
    present = {row.get("framework") for row in document["results"]}
    return [peer for peer in PEERS if peer in present]


def figure(value: float | None) -> str:
    """Three significant digits or more, with no exponent."""
    if value is None:
        return "-"
    decimals = sum(value < limit for limit in (99.95, 9.995, 0.9995, 0.09995))
    return f"{value:,.{decimals}f}"


def describe_machine(document: Json) -> str:
    cpu = document["machine"]["devices"][0]
    return f"{cpu['name']}, {cpu['threads']} thread{'s' * (cpu['threads'] != 1)}, float32"


def markdown(headings: list[str], rows: list[list[str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    lines = ["| " + " | ".join(row) + " |" for row in [headings, *cells]]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def ratio_row(standing: Standing, peers: list[str]) -> list[str]:
    def mebibytes(count: float | None) -> str:
        return "-" if count is None else f"{count / 2**20:,.0f}"

    berth = standing.berth or {}
    cells = [f"`{standing.model}`", figure(berth.get("step_ms"))]
    for peer in peers:
        step_ms = (standing.best(peer) or {}).get("step_ms")
        is_fastest = step_ms is not None and step_ms == standing.fastest_peer_ms
        cells.append(f"**{figure(step_ms)}**" if is_fastest else figure(step_ms))
    cells.append("-" if standing.ratio is None else f"{standing.ratio:.2f}")
    memory = [berth.get("peak_resident_bytes"), *map(standing.least_memory, peers)]
    return [*cells, " / ".join(map(mebibytes, memory))]


def ratio_table(document: Json) -> str:
    """Markdown: the times and ratios, then the setting that each peer was fastest with."""
    peers = peers_in(document)
    titles = [PEERS[peer].title for peer in peers]
    models = standings(document)
    headings = ["Model", "Berth", *titles, "Fastest peer's time over Berth's", "Peak MiB"]
    settings = [
        [f"`{standing.model}`"]
        + [f"`{best['setting']}`" if (best := standing.best(peer)) else "-" for peer in peers]
        for standing in models
    ]
    versions = dict.fromkeys(
        row["peer"].split(",")[0] for row in document["results"] if "peer" in row
    )
    paragraphs = [
        "Milliseconds a step: the median of rounds taken in turns. The fastest peer is in bold.\n"
        "Peak resident memory is in the order of the times, and is a peer's least of its settings.",
        markdown(headings, [ratio_row(standing, peers) for standing in models]),
        markdown(["Fastest setting", *titles], settings),
        f"{describe_machine(document)}. {'; '.join(versions)}.",
    ]
    return "\n\n".join(paragraphs)
