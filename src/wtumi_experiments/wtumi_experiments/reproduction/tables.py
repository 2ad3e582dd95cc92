"""Definitions of the tables of docs/results.md: five from the paper, and two about the bundled policies."""

from typing import NamedTuple

from wtumi_correction.variants import DEFAULT_VARIANT, VARIANTS
from wtumi_experiments.reproduction.experiments import DEFAULT_CONFIG_OPTION, STANDARD_TRIALS, Evaluation

# The bundled policies were selected on the standard seeds, and the beam's was also tuned on the held-out ones.
_HELD_OUT_TRIALS = "--trials {trials} --seed 70000"
_BEAM_HELD_OUT_TRIALS = "--trials {trials} --seed 71000"
_QUALITY_COLUMNS = ("drift_mm", "mean_force_n", "accel_mps2", "angular_accel_radps2")
_ROTATION_TASK_PREFIXES = {"Ball": "", "Pillow": "pillow_", "Bucket": "bucket_"}  # Prefixes of step names.
_ADMITTANCE_OPTIONS = {"without admittance": "--no-admittance", "with admittance": ""}
# For each task, the step that trains its bundled policy.
BUNDLED_POLICY_STEPS = {
    "ball": "human_only",
    "pillow": "pillow_practised",
    "bucket": "bucket_combined",
    "beam": "beam_felt",
    "table": "table_felt",
}


class Table(NamedTuple):
    """The definition of one table.

    Attributes:
        title: The heading.
        columns: The metrics to show, as keys of `wtumi eval --json`.
        rows: The evaluation of each row, by label.
        paper_results: The paper's results on hardware, by row label.
    """

    title: str
    columns: tuple[str, ...]
    rows: dict[str, Evaluation]
    paper_results: dict[str, str]

    @property
    def needs_legs(self) -> bool:
        """Whether any row runs the locomotion policy."""
        return any("--legs" in evaluation.options for evaluation in self.rows.values())


def _define_force_evaluation(policy: str, bag: str) -> Evaluation:
    return Evaluation(f"--policy {policy} --forces {bag}", (policy, bag))


def _define_replay(bag: str, options: str = "--no-admittance", trials: str = "--trials {trials}") -> Evaluation:
    return Evaluation(f"--replay {bag} {trials} {options}".strip(), (bag,))


def _define_trials(policy: str, options: str = "", trials: str = STANDARD_TRIALS) -> Evaluation:
    return Evaluation(f"--policy {policy} {trials} {options}".strip(), (policy,))


def _define_held_out_trials(task: str, options: str = "", policy: str | None = None) -> Evaluation:
    """Define trials of `policy`, by default the bundled policy of `task`, on seeds that were not used for tuning."""
    trials = _BEAM_HELD_OUT_TRIALS if task == "beam" else _HELD_OUT_TRIALS
    return _define_trials(policy or BUNDLED_POLICY_STEPS[task], options, trials)


def _define_task_rows() -> dict[str, Evaluation]:
    rows = {}
    for task in ("ball", "pillow", "bucket"):
        label = task.title()
        rows[label] = _define_held_out_trials(task)
        rows[f"{label}, hard"] = _define_held_out_trials(task, "--hard")
        rows[f"{label}, standing free"] = _define_held_out_trials(task, "--legs")
    for task in ("beam", "table"):
        label = task.title()
        ablation = f"{task}_no_touch"
        rows[f"{label}, walking"] = _define_held_out_trials(task, "--legs")
        rows[f"{label}, walking, hard"] = _define_held_out_trials(task, "--legs --hard")
        rows[f"{label}, walking, trained without touch"] = _define_held_out_trials(task, "--legs", policy=ablation)
        rows[f"{label}, gliding"] = _define_held_out_trials(task)
        rows[f"{label}, gliding, trained without touch"] = _define_held_out_trials(task, policy=ablation)
    return rows


TABLES = {
    "forces": Table(
        title="Force prediction (the paper's table 1)",
        columns=("rmse_n", "lag_ms", "rate_nps"),
        rows={
            "Teleoperation": _define_force_evaluation("teleop_only", "unseen_teleop"),
            "Human": _define_force_evaluation("human_only", "unseen_human"),
        },
        paper_results={
            "Teleoperation, force head": "19.80 N/s",
            "Human, force head": "1.05 N; 3.74 N/s; 2.2 times less lag than teleoperation",
        },
    ),
    "policies": Table(
        title="Teleoperation against combined data (table 2)",
        columns=_QUALITY_COLUMNS,
        rows={
            f"{task}, {label}": _define_trials(prefix + policy)
            for task, prefix in _ROTATION_TASK_PREFIXES.items()
            for label, policy in (("teleoperation", "teleop_only"), ("combined", "combined"))
        },
        paper_results={
            "Teleoperation, all three": "86.7% success; 11% more drift",
            "Combined, all three": "twice the force; 46.3% and 41.5% less acceleration",
            "Bucket, combined": "20% more success than teleoperation",
        },
    ),
    "admittance": Table(
        title="Admittance (table 3)",
        columns=_QUALITY_COLUMNS,
        rows={
            f"{task}, {label}": _define_trials(f"{prefix}combined", flag)
            for task, prefix in _ROTATION_TASK_PREFIXES.items()
            for label, flag in _ADMITTANCE_OPTIONS.items()
        }
        | {"Bucket, with the centroid term too": _define_trials("bucket_combined", DEFAULT_CONFIG_OPTION)},
        paper_results={
            "With admittance, all three": "10.9% less drift; 2.7% more force; 10.4% and 9.0% less acceleration"
        },
    ),
    "backbones": Table(
        title="Backbones (table 4)",
        columns=_QUALITY_COLUMNS,
        rows={
            f"{task}, {backbone}, {label}": _define_trials(prefix + policy, flag)
            for task, prefix in _ROTATION_TASK_PREFIXES.items()
            for backbone, policy in (("ViT-FMT", "combined"), ("ViT-DiT", "diffusion"))
            for label, flag in _ADMITTANCE_OPTIONS.items()
        },
        paper_results={
            "ViT-FMT, all three": "98.7% success; 2.07 m/s2 and 14.18 rad/s2",
            "ViT-DiT, all three": "often stalls; 2.90 m/s2 and 18.35 rad/s2",
            "pi0.5, not run here": "second in success; 4.62 m/s2 and 28.45 rad/s2",
            "Psi0, not run here": "0% on the bucket; 3.38 m/s2 and 22.83 rad/s2",
        },
    ),
    "replay": Table(
        title="Replay (table 5)",
        columns=("replay_force_rmse_n", "drift_mm", "accel_mps2"),
        rows={
            "Raw human": _define_replay("unseen_human", "--no-admittance --uncorrected"),
            "Teleoperation": _define_replay("unseen_teleop"),
            "Constant offset": _define_replay("unseen_constant"),
            "Constant offset, with admittance": _define_replay("unseen_constant", options=""),
            "Stiffness": _define_replay("unseen_stiffness"),
            **{f"Learned, form `{variant}`": _define_replay(f"unseen_form_{variant}") for variant in VARIANTS},
            f"Learned, form `{DEFAULT_VARIANT}`, with admittance": _define_replay(
                f"unseen_form_{DEFAULT_VARIANT}", options=""
            ),
        },
        paper_results={
            "Raw human": "fails",
            "Teleoperation": "85.35%",
            "Learned, form `paper`": "89.29%",
            f"Learned, form `{DEFAULT_VARIANT}`, with admittance": "96.15%; 35.9% less drift",
        },
    ),
    "tasks": Table(
        title="Bundled policies",
        columns=("rotation_deg", "followed_m", "worst_lead_m"),
        rows=_define_task_rows(),
        paper_results={},
    ),
    "bundled": Table(
        title="Ablations on the ball",
        columns=("drift_mm", "force_rmse_n"),
        rows={
            "Bundled": _define_held_out_trials("ball"),
            "Bundled, without admittance": _define_held_out_trials("ball", "--no-admittance"),
            "Bundled, tactile input blanked": _define_held_out_trials("ball", "--blank-touch"),
            "Open-loop replay of other balls' teleoperation": _define_replay("unseen_teleop", trials=_HELD_OUT_TRIALS),
            "Bundled, hard": _define_held_out_trials("ball", "--hard"),
            "Bundled, hard, without admittance": _define_held_out_trials("ball", "--hard --no-admittance"),
            "Combined, with pauses": _define_trials("paused"),
            "Combined, hard": _define_trials("combined", "--hard"),
            "Combined, hard, trained without touch": _define_trials("no_touch", "--hard"),
            "The same without admittance": _define_trials("no_touch", "--hard --no-admittance"),
        },
        paper_results={},
    ),
}
