"""Benchmark of the simulation without a planner, against real time."""

from collections.abc import Iterator

from wtumi_experiments.benchmarks.recordings import FIRST_SEED, load_default_rollout_config
from wtumi_experiments.benchmarks.runner import BenchmarkOptions
from wtumi_experiments.benchmarks.timing import Row, Stopwatch, make_time_row
from wtumi_sim.truth import Truth
from wtumi_sim.world import World
from wtumi_trials.demonstrators.initial_grasp import compute_grasp_parameters
from wtumi_trials.rollout.callback import RolloutCallback
from wtumi_trials.rollout.command_sources import TeleopCommandSource
from wtumi_trials.rollout.runner import run_rollout
from wtumi_trials.task import BUILT_IN_TASKS, Task, load_task

_TRIAL_COUNT = 3


class _SimulatedTimeRecorder(RolloutCallback):
    simulated_time = 0.0

    def on_truth(self, now: float, truth: Truth, world: World) -> None:
        self.simulated_time = now


def benchmark_simulation(options: BenchmarkOptions) -> Iterator[Row]:
    """Time complete trials of the scripted teleoperator, as `wtumi collect` runs them on each core."""
    for name in BUILT_IN_TASKS:
        yield _time_trials(load_task(name))


def _time_trials(task: Task) -> Row:
    config = load_default_rollout_config()
    config = config.with_grasp(compute_grasp_parameters(task, config.rig, config.parameters.joint))
    # This short rollout compiles the scene, which a batch of trials does only once.
    source = TeleopCommandSource(config.rig, task)
    run_rollout(config, task, FIRST_SEED, source, duration=0.1)
    stopwatch = Stopwatch()
    simulated_s = 0.0
    for seed in range(FIRST_SEED, FIRST_SEED + _TRIAL_COUNT):
        recorder = _SimulatedTimeRecorder()
        with stopwatch:
            source = TeleopCommandSource(config.rig, task)
            run_rollout(config, task, seed, source, [recorder])
        simulated_s += recorder.simulated_time
    note = f"{_TRIAL_COUNT} trials with pads, force, IK and a scripted teleoperator, against real time"
    return make_time_row(task.name, stopwatch.total_s, simulated_s, "s", note)
