"""Figures as lines of text."""
from .figures import UNITS, Figure

_LINE = "{:<13} {:<50} {:>14} {:>6} {:>14} {:>6} {:>9} {:>11}  {}"
HEADER = ("Ratio: how many times better than the baseline, as the median over the repeats.\n"
          "Spread: the range over the median.\n\n"
          + _LINE.format("", "", "median", "spread", "baseline", "spread", "ratio", "target", ""))


def _short(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _amount(value: float, measure: str) -> str:
    if measure == "rate" and value >= 1e6:
        return f"{_short(value / 1e6)} M/s"
    return _short(value) + UNITS[measure]


def _cells(summary: Figure, measure: str) -> list[str]:
    spread = f"{summary['spread']:.0%}" if len(summary["samples"]) > 1 else ""
    return [_amount(summary["median"], measure), spread]


def _details(summary: Figure) -> str:
    return ", ".join(f"{name} {_short(value)}" for name, value in summary["details"].items())


def lines(figure: Figure) -> str:
    if "error" in figure:
        return f"{figure['group']:<13} {figure['name']:<50} FAILED: {figure['error']}"
    measure, baseline = figure["measure"], figure.get("baseline")
    target = (f"{figure['target']:.3g}×" if "target" in figure
              else f"≤ {_amount(figure['limit'], measure)}" if "limit" in figure else "")
    first = _LINE.format(
        figure["group"], figure["name"], *_cells(figure, measure),
        *(_cells(baseline, measure) if baseline else ["", ""]),
        f"{_short(figure['ratio'])}×" if baseline else "", target,
        {True: "met", False: "short", None: ""}[figure.get("met")])
    notes = [_details(figure)]
    if baseline:
        notes.append(f"against {baseline['name']}: {_details(baseline)}".rstrip(": "))
    return "\n".join([first.rstrip(), *(" " * 16 + note for note in notes if note)])
