"""The data of one trial that the demo's figure shows."""

from typing import NamedTuple

from wtumi_core.signals import Array, Plan
from wtumi_sim.truth import Truth


class Snapshot(NamedTuple):
    """The state at one time.

    Attributes:
        ground_truth: The simulator's state.
        joint_positions: The robot's joint angles, rad.
        tactile_counts: Each pad's (rows, columns) counts above its baseline.
    """

    ground_truth: Truth
    joint_positions: Array
    tactile_counts: dict[str, Array]


class TrialTrace(NamedTuple):
    """The time series of a trial. Times are in seconds since its start.

    Attributes:
        ground_truths: The simulator's states.
        plans: The planner's outputs.
        measured_forces: For the left and the right palm, (n, 2) of time and force in N.
        snapshots: The states that the figure renders.
        planner_rate_hz: The mean rate of plans.
    """

    ground_truths: list[Truth]
    plans: list[Plan]
    measured_forces: list[Array]
    snapshots: list[Snapshot]
    planner_rate_hz: float
