"""Probes that run the C driver."""
import json
import subprocess
from typing import Any, Callable, Optional, Sequence

from .figures import Probe, Sample
from .lab import ALL_CORES, DRIVER, LOAD_CORES, Lab
from .processes import PATIENCE, on_cores, require
from .stores import Series, Store


def _flags(options: dict[str, object]) -> list[str]:
    return [f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in options.items() if value is not None and value is not False]


def drive(lab: Lab, flags: Sequence[str], cores: Sequence[int],
          when_ready: Optional[Callable[[], object]] = None, may_fail: bool = False,
          counted: bool = False) -> Sample:
    """`when_ready` runs between the warm-up and the timed part."""
    with subprocess.Popen([*on_cores(cores), str(DRIVER), *flags], env=lab.env, encoding="utf-8",
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as child:
        try:
            if child.stdout and child.stdout.readline() and when_ready:
                when_ready()
            output, complaint = child.communicate(timeout=PATIENCE)
        finally:
            child.kill()
    require(child.returncode == 0, complaint.strip() or f"the driver ended with {child.returncode}")
    sample: Sample = json.loads(output)
    if not counted:
        del sample["requests"]
    if not may_fail:
        require(sample.pop("failed calls") == 0, "the store was unavailable to some calls")
    return sample


def _timing(lab: Lab) -> dict[str, object]:
    return {"seconds": lab.effort.seconds, "warm_up": lab.effort.seconds / 4}


def baseline(lab: Lab, interface: str, cores: Sequence[int] = LOAD_CORES,
             **options: object) -> Probe:
    return lambda: drive(lab, _flags({"interface": interface, **_timing(lab), **options}), cores)


def library(store: Store, series: Series, interface: str = "shared", *,
            cores: Optional[Sequence[int]] = None, may_fail: bool = False,
            when_ready: Optional[Callable[[], object]] = None, from_cold: bool = False,
            **options: object) -> Probe:
    """`options` are the driver's flags. It keeps off the cores of the store's servers, if any."""
    flags = _flags({
        "interface": interface, "store": store.address, "series": series.name,
        "template": series.template, "parameter": series.parameter, "value_prefix": series.prefix,
        "keys": series.needs_key, **_timing(store.lab), **options})
    flags += [f"--option={name}={value}" for name, value in series.options.items()]
    chosen = cores or (LOAD_CORES if store.nodes else ALL_CORES)
    # On Redis, a counter's first burst waits for its ceiling to grow to the rate.
    cold = bool(store.nodes) and not (
        from_cold or when_ready or {"each_once", "clock", "pause"} & options.keys())

    def sample() -> Sample:
        nonlocal cold
        if cold:
            drive(store.lab, [*flags, f"--seconds={3 * store.lab.effort.seconds}"], chosen)
            cold = False
        return drive(store.lab, flags, chosen, when_ready, may_fail)
    return sample


def fill(store: Store, series: Series, counters: int, **options: Any) -> Sample:
    """Draws one number from each counter, as fast as can be."""
    return library(store, series, "submit", counters=counters, window=2048, each_once=True,
                   warm_up=0, **options)()
