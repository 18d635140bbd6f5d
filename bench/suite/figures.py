"""Measurements, and how they are set against a baseline or a limit."""
from dataclasses import dataclass, field
from statistics import median
from typing import Any, Callable, Iterator, Optional

from .lab import Lab

Sample = dict[str, float]
Probe = Callable[[], Sample]
Figure = dict[str, Any]  # as it stands in the JSON report

# A rate is the only measure of which more is better.
UNITS = {"rate": "/s", "CPU µs": " µs CPU", "ms": " ms", "max µs": " µs", "MiB": " MiB",
         "bytes": " B", "forks": " forks"}


@dataclass
class Case:
    """`target` is how many times better than the baseline it should be; `limit` bounds the worst
    repeat. Each repeat runs the baseline and then the subject, so that both meet the same noise."""
    name: str
    subject: Probe
    baseline: Optional[Probe] = None
    against: str = ""
    target: Optional[float] = None
    measure: str = "rate"
    limit: Optional[float] = None
    repeats: Optional[int] = None  # at most
    detail_limits: dict[str, float] = field(default_factory=dict)


Group = Callable[[Lab], Iterator[Case]]


def _summary(samples: list[Sample], measure: str) -> dict[str, Any]:
    values = [sample[measure] for sample in samples]
    middle = median(values)
    return {"median": middle, "samples": values,
            "spread": (max(values) - min(values)) / middle if middle else 0,
            "details": {name: median(sample[name] for sample in samples)
                        for name in samples[0] if name != measure}}


def take(case: Case, repeats: int) -> Figure:
    ours: list[Sample] = []
    theirs: list[Sample] = []
    for _ in range(min(case.repeats or repeats, repeats)):
        if case.baseline:
            theirs.append(case.baseline())
        ours.append(case.subject())
    figure: Figure = {"name": case.name, "measure": case.measure, **_summary(ours, case.measure)}
    verdicts = []
    if theirs:
        figure["baseline"] = {"name": case.against, **_summary(theirs, case.measure)}
        ratio = median(one[case.measure] / other[case.measure] for one, other in zip(ours, theirs))
        figure["ratio"] = ratio if case.measure == "rate" else 1 / ratio
    if case.target is not None:
        figure["target"] = case.target
        verdicts.append(figure["ratio"] >= case.target)
    if case.limit is not None:
        figure["limit"] = case.limit
        verdicts.append(max(figure["samples"]) <= case.limit)
    for name, limit in case.detail_limits.items():
        figure["details"][name] = worst = max(sample[name] for sample in ours)
        figure["details"][f"{name} allowed"] = limit
        verdicts.append(worst <= limit)
    if verdicts:
        figure["met"] = all(verdicts)
    return figure
