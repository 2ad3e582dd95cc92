import dataclasses

import pytest

from support.compliant_arms import CompliantArms


@pytest.fixture(scope="session")
def ready_positions(rig, parameters):
    """The joint positions at the open pose. Arms that start there need no time to open before a grasp."""
    arms = CompliantArms(rig, parameters.joint)
    arms.run_services("enable", "ready")
    return arms.command


@pytest.fixture
def make_arms(rig, parameters):
    """A factory of disabled arms. `settings` changes fields of the default `JointSettings`."""

    def make(settings=None, **options):
        return CompliantArms(rig, dataclasses.replace(parameters.joint, **(settings or {})), **options)

    return make


@pytest.fixture
def arms(make_arms):
    """Disabled arms with nothing between the palms."""
    return make_arms()


@pytest.fixture
def open_arms(make_arms, ready_positions):
    """Disabled arms at the open pose, with nothing between the palms."""
    return make_arms(initial_positions=ready_positions)


@pytest.fixture
def gripping_arms(open_arms):
    """Active arms that have grasped an object."""
    open_arms.place_object()
    open_arms.run_services("enable", "grasp", "start")
    return open_arms
