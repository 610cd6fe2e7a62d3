"""Draws a side-by-side run as an SVG: for each model, every trainer's speed as a bar."""

import math
from html import escape

from settings import PEERS
from standings import Json, Standing, describe_machine, figure, peers_in, standings

WIDTH = 820
MARGIN = 24
PLOT_LEFT = 130
PLOT_WIDTH = 520
PLOT_TOP = 122
BERTH_BAR = 15
PEER_BAR = 9
BAR_GAP = 3
MODEL_GAP = 14

# The chart has its own background, so it can be read even where the page's theme is not the
# system's. The peers' colours differ in lightness too, for those who cannot tell their hues apart.
STYLE = """
text { font: 11px system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif;
       fill: #59636e }
.title { font-size: 17px } .key, .model { font-size: 13px } .figure { font-size: 10px }
.title, .model, .lead { font-weight: 600; fill: #1f2328 } .lead { font-size: 12px }
.figure, .lead { paint-order: stroke; stroke: #fff; stroke-width: 3px }
.card { fill: #fff; stroke: #d1d9e0 } .grid { stroke: #e6eaef } .par { stroke: #818b98 }
.berth { fill: #0969da } .pytorch { fill: #d9713c }
.tensorflow { fill: #e6c065 } .jax { fill: #9a8fb8 }
@media (prefers-color-scheme: dark) {
  text { fill: #9198a1 } .title, .model, .lead { fill: #f0f6fc } .figure, .lead { stroke: #0d1117 }
  .card { fill: #0d1117; stroke: #3d444d } .grid { stroke: #21262d } .berth { fill: #4493f8 }
}
"""


def text(x: float, y: float, kind: str, words: str, anchor: str = "start") -> str:
    shown = escape("".join(letter if letter.isprintable() else " " for letter in words))
    return f'<text x="{x:.1f}" y="{y:.1f}" class="{kind}" text-anchor="{anchor}">{shown}</text>'


def bar(x: float, y: float, width: float, height: float, kind: str) -> str:
    size = f'width="{width:.1f}" height="{height:.1f}"'
    return f'<rect x="{x:.1f}" y="{y:.1f}" {size} rx="2" class="{kind}"/>'


def legend(peers: list[str]) -> list[str]:
    letter_width = 6.6  # About that of the key's font.
    parts = []
    x: float = MARGIN
    for kind, title in [("berth", "Berth"), *((peer, PEERS[peer].title) for peer in peers)]:
        parts += [bar(x, 70, 12, 12, kind), text(x + 17, 80.5, "key", title)]
        x += 42 + letter_width * len(title)
    return parts


def axis(largest: float, bottom: float) -> tuple[list[str], float]:
    """The grid, and the pixels that stand for the fastest peer's speed."""
    step = 0.5 if largest <= 3 else math.ceil(largest / 8)
    ticks = math.ceil(largest / step)
    scale = PLOT_WIDTH / (ticks * step)
    parts = []
    for value in sorted({1, *(tick * step for tick in range(ticks + 1))}):
        x = PLOT_LEFT + value * scale
        look = 'class="par" stroke-dasharray="3 3"' if value == 1 else 'class="grid"'
        parts.append(f'<path d="M{x:.1f} {PLOT_TOP - 8}V{bottom:.1f}" {look}/>')
        parts.append(text(x, PLOT_TOP - 14, "tick", f"{value:g}\N{MULTIPLICATION SIGN}", "middle"))
    return parts, scale


def model_bars(standing: Standing, peers: list[str], top: float, scale: float) -> list[str]:
    parts = [text(PLOT_LEFT - 12, top + 12, "model", standing.model, "end")]
    for kind, row in [("berth", standing.berth), *((peer, standing.best(peer)) for peer in peers)]:
        height = BERTH_BAR if kind == "berth" else PEER_BAR
        width, label = 0.0, "no time"
        if row is not None:
            speed = (standing.fastest_peer_ms or row["step_ms"]) / row["step_ms"]
            width, label = speed * scale, f"{figure(row['step_ms'])} ms"
            parts.append(bar(PLOT_LEFT, top, width, height, kind))
        if kind == "berth" and standing.ratio is not None:
            label = f"{standing.ratio:.2f}\N{MULTIPLICATION SIGN} \N{MIDDLE DOT} {label}"
        style = "lead" if kind == "berth" else "figure"
        parts.append(text(PLOT_LEFT + width + 6, top + height / 2 + 3.8, style, label))
        top += height + BAR_GAP
    return parts


def draw(document: Json) -> str:
    """The whole file."""
    peers = peers_in(document)
    models = standings(document)
    pitch = BERTH_BAR + len(peers) * (PEER_BAR + BAR_GAP) + MODEL_GAP
    bottom = PLOT_TOP + pitch * len(models) - MODEL_GAP / 2
    height = math.ceil(bottom + MARGIN)
    grid, scale = axis(max([1, *(standing.ratio or 0 for standing in models)]), bottom)
    title = "Training speed on the CPU, against the fastest peer"
    note = f"Longer is faster. Each label is the time of a step. {describe_machine(document)}."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        f' viewBox="0 0 {WIDTH} {height}" role="img">',
        f"<title>{title}</title>",
        f"<style>{STYLE}</style>",
        f'<rect x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="8" class="card"/>',
        text(MARGIN, 35, "title", title),
        text(MARGIN, 55, "key", note),
        *legend(peers),
        *grid,
    ]
    for index, standing in enumerate(models):
        parts += model_bars(standing, peers, PLOT_TOP + index * pitch, scale)
    return "\n".join([*parts, "</svg>", ""])
