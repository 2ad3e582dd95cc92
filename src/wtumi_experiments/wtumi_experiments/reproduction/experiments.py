"""The steps that create the bags, corrections and policies which the tables evaluate.

The output directory records each step's name and command, and is resumed only if both are unchanged.
"""

from collections.abc import Iterable
from typing import NamedTuple

from wtumi_correction.variants import DEFAULT_VARIANT, VARIANTS
from wtumi_experiments.reproduction.pipeline import Step

STANDARD_TRIALS = "--trials {trials} --seed 60000"
# This option is replaced by the path of the installed file, which overrides a task's own gains with the defaults.
DEFAULT_CONFIG_OPTION = "--config=parameters.yaml"
_CARRYING_TRAINING_OPTIONS = "--steps 1200"  # With more steps, a carrying policy overfits its episodes.


class Evaluation(NamedTuple):
    """One run of `wtumi eval`.

    Attributes:
        options: The command's options, in which `{trials}` is a placeholder for the trial count.
        dependencies: The steps that create the policy and the bags which `options` names.
    """

    options: str
    dependencies: tuple[str, ...]


def get_evaluation_step_name(evaluation: Evaluation) -> str:
    """Return the name of the step that runs `evaluation`. Table rows with equal options share one step."""
    options = evaluation.options.replace(STANDARD_TRIALS, "seeded").replace("{trials}", "")
    return "_".join(["eval", *options.replace("-", " ").split()])


def build_steps(evaluations: Iterable[Evaluation], trial_count: int) -> dict[str, Step]:
    """Return every step by name, with the long ones first so that they start first.

    Args:
        evaluations: The evaluations to add after the steps that create their inputs.
        trial_count: The number of trials of each evaluation, and of episodes in each held-out bag.
    """
    steps = _build_collection_steps() | _build_training_steps() | _build_correction_steps() | _build_labeling_steps()
    for evaluation in evaluations:
        steps[get_evaluation_step_name(evaluation)] = Step(
            f"eval {evaluation.options} --workers 1",
            evaluation.dependencies,
            runs_trials="--forces" not in evaluation.options,
        )
    return {name: step._replace(command=step.command.format(trials=trial_count)) for name, step in steps.items()}


def _build_collection_steps() -> dict[str, Step]:
    # Nothing was tuned on these seeds. The ranges are far apart because failed attempts also consume seeds.
    bags = {
        "teleop": "--hard --episodes 9 --seed 50000",
        "human": "--mode=human --hard --episodes 44 --seed 51000",
        "teleop_pauses": "--hard --pauses --episodes 9 --seed 52000",
        "human_pauses": "--mode=human --hard --pauses --episodes 44 --seed 53000",
        "unseen_teleop": "--episodes {trials} --seed 54000",
        "unseen_human": "--mode=human --episodes {trials} --seed 55000",
    }
    for task in ("pillow", "bucket"):
        bags[f"{task}_teleop"] = f"--task {task} --hard --episodes 13 --seed 50000"
        bags[f"{task}_human"] = f"--task {task} --mode=human --hard --episodes 48 --seed 51000"
    bags["pillow_practice"] = "--task pillow --hard --episodes 27 --seed 52000"
    for task in ("beam", "table"):
        bags[f"{task}_walked"] = f"--task {task} --hard --legs --episodes 24 --seed 50000"
        bags[f"{task}_glided"] = f"--task {task} --hard --episodes 16 --seed 51000"
    bags["beam_strayed"] = "--task beam --hard --legs --stray --episodes 16 --seed 52000"
    bags["beam_slid"] = "--task beam --hard --stray --episodes 14 --seed 53000"
    return {name: Step(f"collect {options} --workers 1 -o {name}", runs_trials=True) for name, options in bags.items()}


def _build_training_steps() -> dict[str, Step]:
    steps = {}

    def add_policy(name: str, *bags: str, options: str = "") -> None:
        steps[name] = Step(" ".join(["train", *bags, *options.split(), "--device cpu -o", name]), bags)

    add_policy("combined", "teleop", "human_learned")
    add_policy("teleop_only", "teleop")
    add_policy("human_only", "human_stiffness")
    add_policy("diffusion", "teleop", "human_learned", options="--backbone dit")
    add_policy("no_touch", "teleop", "human_learned", options="--no-touch")
    add_policy("paused", "teleop_pauses", "human_pauses_learned")
    for task in ("pillow", "bucket"):
        add_policy(f"{task}_combined", f"{task}_teleop", f"{task}_learned")
        add_policy(f"{task}_teleop_only", f"{task}_teleop")
        add_policy(f"{task}_diffusion", f"{task}_teleop", f"{task}_learned", options="--backbone dit")
    add_policy("pillow_practised", "pillow_teleop", "pillow_practice")
    carrying_bags = {
        "beam": ("beam_walked", "beam_glided", "beam_strayed", "beam_slid"),
        "table": ("table_walked", "table_glided"),
    }
    for task, bags in carrying_bags.items():
        add_policy(f"{task}_felt", *bags, options=_CARRYING_TRAINING_OPTIONS)
        add_policy(f"{task}_no_touch", *bags, options=f"{_CARRYING_TRAINING_OPTIONS} --no-touch")
    return steps


def _build_correction_steps() -> dict[str, Step]:
    steps = {}

    def add_correction(name: str, *bags: str, options: str = "") -> None:
        steps[name] = Step(" ".join(["correct train", *bags, *options.split(), "-o", name]), bags)

    add_correction("form_pauses", "teleop_pauses")
    for variant in VARIANTS:
        add_correction(f"form_{variant}", "teleop", "human", options=f"--form={variant}")
    for task in ("pillow", "bucket"):
        add_correction(f"{task}_form", f"{task}_teleop")
    return steps


def _build_labeling_steps() -> dict[str, Step]:
    steps = {}

    def add_learned_labels(name: str, bag: str, correction: str) -> None:
        steps[name] = Step(f"correct apply {name} --correction {correction}", (correction,), copy_from=bag)

    def add_analytic_labels(name: str, bag: str, method: str) -> None:
        steps[name] = Step(f"correct apply {name} --method {method}", copy_from=bag)

    add_learned_labels("human_learned", bag="human", correction=f"form_{DEFAULT_VARIANT}")
    add_learned_labels("human_pauses_learned", bag="human_pauses", correction="form_pauses")
    add_analytic_labels("human_stiffness", bag="human", method="stiffness")
    add_analytic_labels("unseen_stiffness", bag="unseen_human", method="stiffness")
    add_analytic_labels("unseen_constant", bag="unseen_human", method="constant")
    for variant in VARIANTS:
        add_learned_labels(f"unseen_form_{variant}", bag="unseen_human", correction=f"form_{variant}")
    for task in ("pillow", "bucket"):
        add_learned_labels(f"{task}_learned", bag=f"{task}_human", correction=f"{task}_form")
    return steps
