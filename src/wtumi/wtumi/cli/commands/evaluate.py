"""`wtumi eval`, which evaluates a policy, a replayed bag, recorded trials or the force head."""

from argparse import Namespace
from collections.abc import Mapping
from typing import TYPE_CHECKING

from wtumi.cli.options import (
    POLICY_HELP,
    TASK_HELP,
    Subparsers,
    add_bag_namespace_option,
    add_command,
    add_simulation_options,
    add_uncorrected_option,
    get_simulation_arguments,
    make_number_parser,
)
from wtumi.cli.output import CommandResult, format_table, print_message
from wtumi.workflows.arguments import (
    COUNT_RANGE,
    DEFAULT_EVALUATION_SEED,
    DEFAULT_TRIAL_COUNT,
    FLOW_STEP_RANGE,
    INFERENCE_PRECISIONS,
    PLAN_DELAY_RANGE_S,
    SEED_RANGE,
    to_path,
)
from wtumi_core.errors import WtumiError

if TYPE_CHECKING:
    from wtumi.workflows.evaluation.results import EvaluationResult

# The `dest` of each option that applies only to simulated trials, and of each that applies only to a policy.
_SIMULATION_OPTIONS = (
    "replay",
    "blank_touch",
    "no_admittance",
    "hard",
    "seed",
    "rig",
    "config",
    "server",
    "scheduler",
    "legs",
    "legs_file",
    "legs_weights",
    "walk",
    "video",
)
_POLICY_OPTIONS = ("policy", "task", "forces", "flow_steps", "precision", "plan_delay")


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "eval", run, "evaluate a policy or a bag in seeded simulation trials")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--policy", type=to_path, help=POLICY_HELP)
    source.add_argument(
        "--replay", type=to_path, metavar="BAG", help="replay this bag's targets or labels instead of a policy"
    )
    parser.add_argument(
        "--forces", type=to_path, metavar="BAG", help="evaluate the force head on this bag, without trials"
    )
    parser.add_argument(
        "--bag", nargs="+", type=to_path, help="evaluate the trials recorded in these bags, without simulation"
    )
    parser.add_argument("--task", help=f"{TASK_HELP} (default: the policy's or the bag's task, or ball)")
    parser.add_argument(
        "--trials",
        type=make_number_parser(COUNT_RANGE),
        default=DEFAULT_TRIAL_COUNT,
        help="number of trials (default: %(default)s)",
    )
    parser.add_argument(
        "--seed",
        type=make_number_parser(SEED_RANGE),
        help=f"random seed of the first trial (default: {DEFAULT_EVALUATION_SEED}; in a replay, each episode's own)",
    )
    add_uncorrected_option(parser)
    add_bag_namespace_option(parser)
    parser.add_argument("--no-admittance", action="store_true", help="track the plans without force feedback")
    parser.add_argument("--blank-touch", action="store_true", help="give the planner unloaded tactile images")
    parser.add_argument(
        "--plan-delay",
        type=make_number_parser(PLAN_DELAY_RANGE_S),
        metavar="S",
        help="simulated planning latency (default: 0.01, or 0.1 with --server)",
    )
    parser.add_argument(
        "--flow-steps",
        type=make_number_parser(FLOW_STEP_RANGE),
        help="number of denoising steps per plan (default: the policy's)",
    )
    parser.add_argument("--precision", choices=INFERENCE_PRECISIONS, help="inference precision (default: the policy's)")
    parser.add_argument(
        "--server", default="", metavar="URL", help="URL of a model server; --policy is then its exported dataset"
    )
    parser.add_argument("--video", type=to_path, metavar="MP4", help="also render the trials to this new file")
    add_simulation_options(parser)


def run(options: Namespace) -> CommandResult:
    """Run the evaluation that `options` selects."""
    if options.uncorrected and not options.replay:
        raise WtumiError("--uncorrected applies only to --replay")
    if options.bag:
        return _run_recorded_trials(options)
    if options.forces:
        return _run_force_head(options)
    if options.replay:
        return _run_replay(options)
    return _run_policy(options)


def _run_policy(options: Namespace) -> CommandResult:
    from wtumi.workflows.evaluation.policy import evaluate_policy

    result = evaluate_policy(
        options.policy,
        task=options.task,
        trial_count=options.trials,
        seed=DEFAULT_EVALUATION_SEED if options.seed is None else options.seed,
        admittance=not options.no_admittance,
        blank_touch=options.blank_touch,
        plan_delay_s=options.plan_delay,
        flow_steps=options.flow_steps,
        precision=options.precision,
        server=options.server,
        video_file=options.video,
        show_progress=True,
        on_warning=print_message,
        **get_simulation_arguments(options),
    )
    return _format_simulated_trials(result)


def _run_replay(options: Namespace) -> CommandResult:
    _reject_options(options, ("blank_touch", "server", "flow_steps", "precision"), "--replay runs no policy")
    from wtumi.workflows.evaluation.replay import evaluate_replay

    result = evaluate_replay(
        options.replay,
        task=options.task,
        trial_count=options.trials,
        seed=options.seed,
        uncorrected=options.uncorrected,
        namespace=options.namespace,
        admittance=not options.no_admittance,
        video_file=options.video,
        show_progress=True,
        on_warning=print_message,
        **get_simulation_arguments(options),
    )
    return _format_simulated_trials(result)


def _run_force_head(options: Namespace) -> CommandResult:
    _reject_options(options, _SIMULATION_OPTIONS, "--forces runs no trials")
    from wtumi.workflows.evaluation.force_head import evaluate_force_prediction

    result = evaluate_force_prediction(
        options.forces,
        options.policy,
        task=options.task,
        namespace=options.namespace,
        flow_steps=options.flow_steps,
        precision=options.precision,
        on_warning=print_message,
    )
    metrics_by_predictor = result.metrics_by_predictor
    columns = list(metrics_by_predictor["force head"]["episodes"][0])
    rows = [[predictor, *map(metrics.get, columns)] for predictor, metrics in metrics_by_predictor.items()]
    return CommandResult(metrics_by_predictor, format_table(["", *columns], rows))


def _run_recorded_trials(options: Namespace) -> CommandResult:
    _reject_options(options, (*_SIMULATION_OPTIONS, *_POLICY_OPTIONS, "trials"), "--bag runs no trials")
    from wtumi.workflows.evaluation.recorded import evaluate_recorded_trials

    result = evaluate_recorded_trials(options.bag, namespace=options.namespace, on_warning=print_message)
    verdicts = [trial["success"] for trial in result.trials if trial["success"] is not None]
    summary = f"{sum(verdicts)} of {len(verdicts)} recorded trials succeeded."
    unjudged_count = len(result.trials) - len(verdicts)
    if unjudged_count:
        summary += f" {unjudged_count} more had no verdict; give one with `wtumi data mark`."
    if result.discarded_count:
        summary += f" {result.discarded_count} discarded episodes are not counted."
    columns = ("bag", "index", "success", "duration_s", *result.medians, "reason")
    trial_table = format_table(columns, [[trial[column] for column in columns] for trial in result.trials])
    return CommandResult(result.to_dict(), "\n\n".join([trial_table, _format_medians(result.medians), summary]))


def _reject_options(options: Namespace, names: tuple[str, ...], reason: str) -> None:
    """Raise a `WtumiError` with `reason` if `options` sets one of the options `names`, which would have no effect."""
    values = vars(options) | {"seed": options.seed is not None, "trials": options.trials != DEFAULT_TRIAL_COUNT}
    for name in names:
        if values[name]:
            raise WtumiError(f"{reason}, so --{name.replace('_', '-')} does not go with it")


def _format_simulated_trials(result: "EvaluationResult") -> CommandResult:
    lines = [
        f"{result.success_count} of {len(result.trials)} simulated trials succeeded ({result.success_rate:.0%}) "
        f"on the task {result.task}."
    ]
    for trial in result.trials:
        if not trial.success:
            video_time = "" if trial.video_start_s is None else f" (video: {trial.video_start_s:.0f} s)"
            lines.append(f"seed {trial.seed}: {trial.reason}{video_time}")
    lines.append(_format_medians(result.medians))
    return CommandResult(result.to_dict(), "\n".join(lines))


def _format_medians(medians: Mapping[str, float | None]) -> str:
    return format_table(["metric", "median"], list(medians.items()))
