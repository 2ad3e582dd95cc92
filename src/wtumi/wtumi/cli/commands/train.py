"""`wtumi train`."""

from argparse import Namespace

from wtumi.cli.options import (
    Subparsers,
    add_command,
    add_dataset_options,
    add_output_directory_option,
    make_number_parser,
)
from wtumi.cli.output import CommandResult, print_message
from wtumi.workflows.arguments import BACKBONES, PRESET_NAMES, SEED_RANGE, TRAINING_PRECISIONS, TRAINING_STEP_RANGE


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "train", run, "train a policy on bags")
    add_output_directory_option(parser, "POLICY", "new directory for the policy")
    # An option that defaults to None takes the preset's value, or with --resume that of the interrupted run.
    parser.add_argument("--preset", choices=PRESET_NAMES, help="model size and hyperparameters (default: small)")
    parser.add_argument("--backbone", choices=BACKBONES, help="flow matching or diffusion (default: fmt)")
    parser.add_argument(
        "--precision",
        choices=TRAINING_PRECISIONS,
        default="auto",
        help="training precision (default: bf16 on a GPU that supports it, otherwise fp32)",
    )
    add_dataset_options(parser)
    parser.add_argument(
        "--steps", type=make_number_parser(TRAINING_STEP_RANGE), help="gradient steps (default: the preset's)"
    )
    parser.add_argument("--learning-rate", type=float, help="peak learning rate (default: the preset's)")
    parser.add_argument(
        "--clips", type=int, help="clips per batch; the batch size is --clips x --windows (default: the preset's)"
    )
    parser.add_argument("--windows", type=int, help="overlapping windows per clip (default: the preset's)")
    parser.add_argument(
        "--seed",
        type=make_number_parser(SEED_RANGE),
        help="random seed of the weights, the validation split and the batches (default: 0)",
    )
    parser.add_argument(
        "--device", default="auto", help="torch device, such as cpu or cuda:1 (default: a GPU if there is one)"
    )
    parser.add_argument(
        "--no-touch", dest="touch", action="store_false", default=None, help="ablation: train without tactile input"
    )
    parser.add_argument("--resume", action="store_true", help="continue an interrupted run, with its own settings")


def run(options: Namespace) -> CommandResult:
    """Train the policy that `options` specifies."""
    from wtumi.workflows.training import train_policy

    result = train_policy(
        options.bags,
        options.output,
        preset=options.preset,
        backbone=options.backbone,
        step_count=options.steps,
        learning_rate=options.learning_rate,
        clips_per_batch=options.clips,
        windows_per_clip=options.windows,
        seed=options.seed,
        touch=options.touch,
        pads=options.pads,
        walk=options.walk,
        uncorrected=options.uncorrected,
        namespace=options.namespace,
        device=options.device,
        precision=options.precision,
        resume=options.resume,
        show_progress=True,
        on_warning=print_message,
    )
    if not result.is_main_process:
        raise SystemExit(0)  # Under torchrun, only the main process prints a result.
    report = result.report
    errors = ", ".join(f"{name} {value:.3g}" for name, value in result.held_out_errors.items())
    text = (
        f"Wrote {result.policy_directory}: {report['steps']} steps on {report['episodes']} episodes. "
        f"Held-out errors: {errors or 'none, because there is only one episode'}."
    )
    return CommandResult({"policy": str(result.policy_directory), **report, "skipped": result.skipped_episodes}, text)
