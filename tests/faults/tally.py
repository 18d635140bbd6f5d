"""Arithmetic on recorded calls."""
from collections import defaultdict
from typing import Callable, Iterable, Sequence

from .hosts import THREADS, Call

Spans = dict[str, list[tuple[int, int]]]
Reader = Callable[[str], tuple[str, int]]


def read_number(text: str) -> tuple[str, int]:
    """Its counter and its serial."""
    cut = 0 if text.isdigit() else len("SO" "S01" "20240101")
    return text[:cut], int(text[cut:])


def spans(calls: Iterable[Call], read: Reader = read_number) -> Spans:
    """The first and last serial of each successful call, in order, by counter."""
    found: Spans = defaultdict(list)
    for call in calls:
        if call.ok:
            counter, first = read(call.first)
            found[counter].append((first, read(call.last)[1]))
    return {counter: sorted(each) for counter, each in found.items()}


def repeats(issued: Spans) -> list[tuple[str, int, int]]:
    """Each counter, first serial and count of numbers that were given again."""
    found = []
    for counter, each in issued.items():
        highest = -1
        for first, last in each:
            if first <= highest:
                found.append((counter, first, min(last, highest) - first + 1))
            highest = max(highest, last)
    return found


def skipped(issued: Spans) -> int:
    return sum(each[-1][1] - sum(last - first + 1 for first, last in each)
               for each in issued.values())


def gaps(calls: Sequence[Call]) -> list[tuple[float, float]]:
    """For each thread of a host, the times between which it got no number."""
    found: list[tuple[float, float]] = []
    for thread in range(THREADS):
        own = [call for call in calls if call.thread == thread]
        times = [call.began for call in own[:1]] + [call.ended for call in own if call.ok]
        found += zip(times, times[1:])
    return found


def after_comeback(gap: tuple[float, float], comebacks: Sequence[float]) -> float:
    """How much of a gap came after Redis was last seen to take writes again."""
    start, end = gap
    return max(0.0, end - max([start, *(at for at in comebacks if at < end + 1)]))
