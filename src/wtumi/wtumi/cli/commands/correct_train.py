"""`wtumi correct train`."""

from argparse import Namespace

from wtumi.cli.options import (
    Subparsers,
    add_bags_argument,
    add_command,
    add_config_option,
    add_output_directory_option,
    add_rig_option,
    make_number_parser,
)
from wtumi.cli.output import CommandResult, format_table, print_message
from wtumi.workflows.arguments import COUNT_RANGE, SEED_RANGE
from wtumi_correction.variants import DEFAULT_TRAINING_STEPS, DEFAULT_VARIANT, VARIANTS

_METRIC_COLUMNS = ("offset_mm", "pose_mm", "pose_deg", "force_n", "mode_accuracy")


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "train", run, "train a target-pose correction on bags")
    parser.set_defaults(command="correct")  # This distinguishes it from `wtumi train`.
    add_bags_argument(parser)
    add_output_directory_option(parser, "CORRECTION", "new directory for the correction")
    parser.add_argument(
        "--form", choices=VARIANTS, default=DEFAULT_VARIANT, help="variant of the correction (default: %(default)s)"
    )
    parser.add_argument(
        "--steps",
        type=make_number_parser(COUNT_RANGE),
        default=DEFAULT_TRAINING_STEPS,
        help="maximum number of gradient steps (default: %(default)s)",
    )
    parser.add_argument(
        "--seed",
        type=make_number_parser(SEED_RANGE),
        default=0,
        help="random seed of the weights, the validation split and the batches (default: %(default)s)",
    )
    parser.add_argument(
        "--device", default="cpu", help="torch device, or auto for a GPU if there is one (default: %(default)s)"
    )
    add_rig_option(parser, "rig file of the robot that executes the targets")
    add_config_option(parser, "joint parameters")


def run(options: Namespace) -> CommandResult:
    """Train the correction that `options` specifies."""
    from wtumi.workflows.correction import train_correction

    result = train_correction(
        options.bags,
        options.output,
        variant=options.form,
        max_step_count=options.steps,
        seed=options.seed,
        device=options.device,
        namespace=options.namespace,
        rig_file=options.rig,
        config_file=options.config,
        show_progress=True,
        on_warning=print_message,
    )
    report = result.report
    lines = [
        f"Wrote {options.output}: form {options.form}, {report['steps']} steps on {report['episodes']['training']} "
        f"episodes. The best constant offset is {report['constant_offset_m']:.3f} m."
    ]
    if report["held_out"]["learned"]:
        rows = [[method, *map(errors.get, _METRIC_COLUMNS)] for method, errors in report["held_out"].items()]
        lines.append(format_table(["held out", *_METRIC_COLUMNS], rows))
    else:
        lines.append("There are too few episodes for a held-out set.")
    return CommandResult({"correction": str(options.output), **report}, "\n".join(lines))
