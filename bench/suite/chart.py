"""An SVG chart of each ratio against its target, on a logarithmic scale."""
import math
from html import escape

from .figures import Figure

_WIDTH, _LEFT, _RIGHT, _TOP, _STEP = 900, 330, 790, 76, 32
# The chart has its own background, so it is readable whichever scheme the page has.
_STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 } .note { font-size: 11px; fill: #59636e }
.page { fill: #fff } .grid { stroke: #d8dee4 } .target { stroke: #1f2328; stroke-width: 3 }
.met { fill: #2f81d6 } .short { fill: #d9730d }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .note { fill: #9ba4ae }
  .page { fill: #0d1117 } .grid { stroke: #30363d } .target { stroke: #e6edf3 }
}"""


def _text(x: float, y: float, words: str, kind: str = "", anchor: str = "start") -> str:
    return (f'<text x="{x:.0f}" y="{y:.0f}" class="{kind}" text-anchor="{anchor}">'
            f"{escape(words)}</text>")


def _upright(x: float, top: float, bottom: float, kind: str) -> str:
    return f'<line x1="{x:.1f}" x2="{x:.1f}" y1="{top}" y2="{bottom}" class="{kind}"/>'


def draw(figures: list[Figure]) -> str:
    rows = [figure for figure in figures if "target" in figure]
    if not rows:
        raise ValueError("it has no ratio with a target; make one with bench/run --json FILE")
    powers = [math.log10(row[name]) for row in rows for name in ("ratio", "target")]
    low, high = math.floor(min(*powers, 0) - 0.1), math.ceil(max(*powers, 1))
    bottom = _TOP + _STEP * len(rows)

    def place(ratio: float) -> float:
        return _LEFT + (math.log10(ratio) - low) / (high - low) * (_RIGHT - _LEFT)
    title = "How many times better than the baseline"
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 16}" '
             f'role="img"><title>{title}</title><style>{_STYLE}</style>',
             '<rect width="100%" height="100%" rx="8" class="page"/>', _text(16, 26, title),
             _text(16, 44, "The dot is the median, and the upright mark is the target.", "note")]
    for power in range(low, high + 1):
        parts += [_upright(place(10**power), _TOP - 4, bottom, "grid"),
                  _text(place(10**power), _TOP - 10, f"{10**power:g}×", "note", "middle")]
    for index, row in enumerate(rows):
        y, verdict = _TOP + _STEP * index + _STEP // 2, "met" if row["met"] else "short"
        left, right = sorted((place(row["ratio"]), place(row["target"])))
        parts += [
            _text(16, y - 1, row["name"]),
            _text(16, y + 12, f"against {row['baseline']['name']}", "note"),
            f'<rect x="{left:.1f}" y="{y - 2}" width="{right - left:.1f}" height="4" '
            f'class="{verdict}"/>',
            _upright(place(row["target"]), y - 10, y + 10, "target"),
            f'<circle cx="{place(row["ratio"]):.1f}" cy="{y}" r="6" class="{verdict}"/>',
            _text(_RIGHT + 16, y + 4, f"{row['ratio']:.3g}× {verdict}")]
    return "\n".join([*parts, "</svg>"])
