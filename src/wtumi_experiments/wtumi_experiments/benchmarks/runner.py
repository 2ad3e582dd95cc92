"""The registry of benchmarks, and the function that runs them."""

import dataclasses
import importlib
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from wtumi.config import load_policy_or_bundled
from wtumi_core.errors import WtumiError, make_unknown_name_error

# Each benchmark is a module of this package and a function in it. The function takes `BenchmarkOptions` and yields a
# row for each input, with the headline result first. Modules are imported on demand, since some need extra packages.
BENCHMARKS = {
    "planner": ("planner", "benchmark_fp32_planning"),
    "planner_int8": ("planner", "benchmark_int8_planning"),
    "planner_default": ("planner", "benchmark_default_planning"),
    "train": ("training", "benchmark_training"),
    "ik": ("ik", "benchmark_ik"),
    "bags": ("bag_reading", "benchmark_bag_reading"),
    "correction": ("correction", "benchmark_correction"),
    "tactile": ("tactile", "benchmark_tactile_parsing"),
    "latency": ("latency", "benchmark_latency"),
    "sim": ("simulation", "benchmark_simulation"),
    "start": ("startup", "benchmark_startup"),
    "deploy": ("endurance", "benchmark_endurance"),
}
TABLE_COLUMNS = ("name", "input", "ours", "baseline", "unit", "ratio", "note")
_OPT_IN_BENCHMARKS = ("deploy",)  # It takes ten minutes.
_BASELINE_PACKAGES = ("pink", "mink")


@dataclasses.dataclass(frozen=True)
class BenchmarkOptions:
    """Options that all benchmarks share.

    Attributes:
        policy: The directory of a policy to use instead of the default ones.
        placo: A Python interpreter that has placo, to add placo to the IK baselines.
        seconds: The duration of each live graph in s, instead of the benchmark's default.
    """

    policy: Path | None = None
    placo: Path | None = None
    seconds: float | None = None


@dataclasses.dataclass(frozen=True)
class BenchmarkReport:
    """The results of one run.

    Attributes:
        results: For each benchmark that finished, its `name`, the keys of its first row, and all rows as `inputs`.
        is_complete: Whether every selected benchmark finished.
    """

    results: list[dict[str, Any]]
    is_complete: bool

    @property
    def table_rows(self) -> list[list[Any]]:
        """The values of `TABLE_COLUMNS`, for every input of every benchmark."""
        return [[(result | row)[key] for key in TABLE_COLUMNS] for result in self.results for row in result["inputs"]]


def run_benchmarks(names: Sequence[str], options: BenchmarkOptions, log: Callable[[str], None]) -> BenchmarkReport:
    """Time components of the stack against their baselines.

    Args:
        names: Keys of `BENCHMARKS`. If it is empty, every benchmark except `deploy` runs.
        options: The options to pass to each benchmark.
        log: Called with each progress message and warning.

    Raises:
        WtumiError: If a name or an option is invalid, or if the only selected benchmark fails. The failure of one
            among several is only logged, so that the results of the others are not lost.
    """
    _check_arguments(names, options)
    selected_names = list(dict.fromkeys(names)) or [name for name in BENCHMARKS if name not in _OPT_IN_BENCHMARKS]
    results = []
    for name in selected_names:
        try:
            benchmark = import_benchmark(name)
            log(f"timing {name}")
            rows = list(benchmark(options))
        except WtumiError as error:
            if len(selected_names) == 1:
                raise
            log(f"wtumi: {name} was skipped: {error}")
        else:
            results.append({"name": name, **rows[0], "inputs": rows})
    return BenchmarkReport(results, is_complete=len(results) == len(selected_names))


def import_benchmark(name: str) -> Callable[[BenchmarkOptions], Any]:
    """Return the function of the benchmark `name`, or raise `WtumiError` if its baseline is not installed."""
    module_name, function_name = BENCHMARKS[name]
    try:
        return getattr(importlib.import_module(f"{__package__}.{module_name}"), function_name)
    except ModuleNotFoundError as error:
        if error.name not in _BASELINE_PACKAGES:
            raise
        raise WtumiError(f"{name} needs the package {error.name}; run: make bench, or install wtumi[bench]") from None


def _check_arguments(names: Sequence[str], options: BenchmarkOptions) -> None:
    for name in names:
        if name not in BENCHMARKS:
            raise make_unknown_name_error("benchmark", name, BENCHMARKS)
    if options.placo and not shutil.which(options.placo):
        raise WtumiError(f"--placo takes a Python interpreter, but {options.placo} is not an executable")
    if options.policy:
        load_policy_or_bundled(options.policy)
