"""Execution of the experiments, and their summary as Markdown tables with confidence intervals."""

import math
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scipy.stats import binomtest, quantile_test

from wtumi.config import get_legs_path
from wtumi.workflows.cluster import check_scheduler
from wtumi_core.defaults import PARAMETER_FILE
from wtumi_core.errors import WtumiError, make_unknown_name_error
from wtumi_experiments.reproduction.experiments import DEFAULT_CONFIG_OPTION, build_steps, get_evaluation_step_name
from wtumi_experiments.reproduction.pipeline import run_steps
from wtumi_experiments.reproduction.tables import TABLES, Table
from wtumi_g1.locomotion.config import LocomotionPolicyConfig
from wtumi_trials.rollout.parallel import count_available_cores

Row = dict[str, Any]
_PAPER_COLUMN = "The paper, on hardware: not directly comparable"


class ReproductionReport(NamedTuple):
    """The results of the experiments.

    Attributes:
        tables: The rows of each table as JSON objects, by table name.
        markdown: All tables as Markdown, each under its title.
    """

    tables: dict[str, list[Row]]
    markdown: str


def reproduce_tables(
    table_names: Sequence[str],
    output_directory: Path,
    *,
    trial_count: int,
    worker_count: int | None,
    legs_weights: Path | None,
    log: Callable[[str], None],
    scheduler: str | None = None,
) -> ReproductionReport:
    """Collect the data, train the models and run the evaluations that some tables need.

    Args:
        table_names: Keys of `TABLES`. If it is empty, every table that can run is produced.
        output_directory: A new directory, or that of an earlier call to resume.
        trial_count: The number of trials of each row.
        worker_count: The number of steps to run at a time, or None for one on each core.
        legs_weights: The locomotion policy's ONNX file, or None for the one that `wtumi fetch` downloaded.
        log: Called with each warning.
        scheduler: The address of a Dask scheduler for the simulations. Training always runs on this machine.

    Raises:
        WtumiError: If a name is unknown, a requested table lacks the locomotion policy, the cluster is unusable,
            or a step fails.
    """
    tables = _select_tables(table_names, legs_weights, log)
    check_scheduler(scheduler)  # A resumed run may train for minutes before its first simulation.
    evaluations = [evaluation for table in tables.values() for evaluation in table.rows.values()]
    substitutions = {DEFAULT_CONFIG_OPTION: [f"--config={PARAMETER_FILE}"]}
    if legs_weights:
        substitutions["--legs"] = [f"--legs-weights={legs_weights.absolute()}"]
    results = run_steps(
        build_steps(evaluations, trial_count),
        map(get_evaluation_step_name, evaluations),
        output_directory,
        worker_count or count_available_cores(),
        substitutions,
        scheduler,
    )
    rows = {name: summarize_table(table, results) for name, table in tables.items()}
    sections = [f"## {table.title}\n\n{format_markdown(rows[name], table.columns)}" for name, table in tables.items()]
    return ReproductionReport(rows, "\n\n".join(sections))


def _select_tables(names: Sequence[str], legs_weights: Path | None, log: Callable[[str], None]) -> dict[str, Table]:
    for name in names:
        if name not in TABLES:
            raise make_unknown_name_error("table", name, TABLES)
    tables = {name: TABLES[name] for name in names or TABLES}
    walking_tables = [name for name, table in tables.items() if table.needs_legs]
    if not walking_tables:
        return tables
    try:
        LocomotionPolicyConfig.load(get_legs_path(None)).find_weights(legs_weights)
    except WtumiError as error:
        if names or legs_weights:
            raise
        log(f"skipping the table {', '.join(walking_tables)}: {error}")
        return {name: table for name, table in tables.items() if name not in walking_tables}
    return tables


def summarize_table(table: Table, results: dict[str, Any]) -> list[Row]:
    """Return the rows of `table`, given the `results` of the pipeline's steps by name."""
    rows: dict[str, Row] = {}
    for label, evaluation in table.rows.items():
        result = results[get_evaluation_step_name(evaluation)]
        if "trials" in result:
            trials = result["trials"]
            counts = {"successes": sum(trial["success"] for trial in trials), "trials": len(trials)}
            rows[label] = counts | compute_medians(trials, table.columns)
        else:  # `eval --forces` reports the episodes of each predictor.
            for predictor, metrics in result.items():
                rows[f"{label}, {predictor}"] = compute_medians(metrics["episodes"], table.columns)
    for label, paper_result in table.paper_results.items():
        rows.setdefault(label, {})["paper"] = paper_result
    return [{"row": label, **row} for label, row in rows.items()]


def compute_medians(trials: list[dict[str, Any]], columns: tuple[str, ...]) -> Row:
    """Compute the median of each metric.

    Args:
        trials: The metrics of each trial or episode. Missing and null values are skipped.
        columns: The names of the metrics.

    Returns:
        The median or None for each metric. The key `intervals` has the 95% confidence intervals from order
        statistics, for the metrics with at least six values.
    """
    medians: Row = dict.fromkeys(columns)
    intervals = {}
    for name in columns:
        values = [trial[name] for trial in trials if trial.get(name) is not None]
        if not values:
            continue
        medians[name] = statistics.median(values)
        bounds = [float(bound) for bound in quantile_test(values).confidence_interval()]
        if math.isfinite(sum(bounds)):
            intervals[name] = bounds
    return medians | {"intervals": intervals}


def format_markdown(rows: list[Row], columns: tuple[str, ...]) -> str:
    """Format the metrics `columns` of `rows` as a Markdown table, without the columns that are empty."""
    formatted_rows = [
        {
            "": row["row"],
            "Successes": _format_successes(row),
            **{f"`{name}`": _format_median(row, name) for name in columns},
            _PAPER_COLUMN: row.get("paper", ""),
        }
        for row in rows
    ]
    header = [name for name in formatted_rows[0] if any(row[name] for row in formatted_rows)]
    lines = [header, ["---"] * len(header), *([row[name] for name in header] for row in formatted_rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _format_successes(row: Row) -> str:
    """Format the success count of `row` with its 95% Wilson interval."""
    if "trials" not in row:
        return ""
    low, high = binomtest(row["successes"], row["trials"]).proportion_ci(method="wilson")
    return f"{row['successes']}/{row['trials']} ({100 * low:.0f}-{high:.0%})"


def _format_median(row: Row, name: str) -> str:
    """Format the metric `name` of `row` and its interval, with three significant digits and at most two decimals."""
    median = row.get(name)
    if median is None:
        return ""
    if median == 0:
        return "0"
    decimals = min(max(2 - math.floor(math.log10(abs(median))), 0), 2)
    text = f"{median:z.{decimals}f}"
    if name not in row["intervals"]:
        return text
    low, high = row["intervals"][name]
    return f"{text} ({low:z.{decimals}f} to {high:z.{decimals}f})"
