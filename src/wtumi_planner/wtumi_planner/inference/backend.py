"""The interface that local and served policies share."""

from collections.abc import Callable
from typing import Protocol

from wtumi_core.signals import ControlStatus, Plan
from wtumi_planner.checkpoint import PolicyCheckpoint, PolicyMetadata, RemotePolicyMetadata
from wtumi_planner.inference.local import LocalPlanner
from wtumi_planner.inference.observation_buffer import Observation
from wtumi_planner.settings import PlannerSettings


class PlannerBackend(Protocol):
    """Turns observations into plans that continue from the plan that is being executed."""

    def update_status(self, status: ControlStatus) -> None:
        """Store the joint controller's `status`. After each start, plans continue from `status.target`."""

    def add_observation(self, observation: Observation) -> None:
        """Store the next `observation`."""

    def compute_plan(self) -> Plan | None:
        """Return a plan for the latest observation, or None if the controller was not active at its time.

        Raises:
            WtumiError: If a model server fails, times out or sends an invalid reply.
        """

    def close(self) -> None:
        """Release the backend's resources."""


def open_backend(policy: PolicyMetadata, settings: PlannerSettings, clock: Callable[[], float]) -> PlannerBackend:
    """Create the backend of a policy, and run it once so that its first plan is not slow.

    Args:
        policy: A trained policy, or the metadata of a served one.
        settings: The planner's parameters.
        clock: Returns the time, in s on the observations' clock, at which a plan that is finished now is sent.

    Raises:
        WtumiError: If the weights, the device or the server cannot be used.
    """
    if isinstance(policy, RemotePolicyMetadata):
        from wtumi_planner.inference.remote import RemotePlanner  # Only served policies need the network libraries.

        return RemotePlanner(policy, settings, clock)
    assert isinstance(policy, PolicyCheckpoint)
    return LocalPlanner(policy, settings, clock)
