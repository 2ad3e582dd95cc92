"""The hooks through which recorders, metrics and command sources observe a rollout."""

from wtumi_core.signals import Array, Contact, ControlStatus
from wtumi_force.estimator import PadEstimator
from wtumi_sim.truth import Truth
from wtumi_sim.world import World


class RolloutCallback:
    """Receives what the live graph would publish. `now` is simulated time in s. Every hook does nothing by default."""

    def on_status(self, now: float, status: ControlStatus) -> None:
        """Receive the joint controller's `status` after it has changed."""

    def on_hands(self, now: float, measured: Array, target: Array | None) -> None:
        """Receive the (2, 7) `measured` and `target` palm poses. A person and a disabled robot have no target."""

    def on_walk(self, now: float, velocity: Array) -> None:
        """Receive the robot's commanded (3,) base `velocity`, in a task that walks."""

    def on_plate(self, now: float, pose: Array) -> None:
        """Receive the tracked (7,) `pose` of a person's chest plate, in a task that walks."""

    def on_pad(self, now: float, name: str, raw: Array, pad: PadEstimator, contact: Contact | None) -> None:
        """Receive the `raw` counts of pad `name`, its estimator, and for a calibrated palm its `contact`."""

    def on_planned_forces(self, now: float, forces: Array) -> None:
        """Receive the (2,) `forces` in N that the admittance controller tracks, before each `on_truth`."""

    def on_truth(self, now: float, truth: Truth, world: World) -> None:
        """Receive the ground `truth` and the simulated `world`, at 50 Hz."""
