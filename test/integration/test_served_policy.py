import numpy as np
import pytest

from support.exports import EXPORT_SEED, get_ball_export
from support.model_servers import RemotePlannerHarness, make_action_chunk, make_nearest_neighbor_model, serve_model
from wtumi_admittance.plan_follower import PlanFollower
from wtumi_core.ros import conversions
from wtumi_core.signals import Contact, ControlStatus, Plan, State


def follow_plan(plan, settings):
    """Execute `plan` with an off-center 10 N contact on the left palm, and return that palm's admittance state."""
    follower = PlanFollower(settings)
    follower.update_status(ControlStatus(State.ACTIVE, stamp=plan.stamp, target=plan.poses[0].tolist()))
    follower.add_plan(plan.stamp, plan)
    for now in plan.times:
        follower.update_contact(0, now, Contact(10.0, (0.01, 0.0)))
        assert np.isfinite(follower.compute_command(now)).all()
    return follower.admittance_controllers[0]


@pytest.mark.parametrize("columns", [(), (0.0,) * 18], ids=["absent", "zero-padded"])
def test_chunk_without_forces_disables_force_term_but_not_centroid_term(policy, parameters, columns):
    with serve_model("psi0", lambda images, state, prompt: make_action_chunk(state, columns)) as server:
        plan = RemotePlannerHarness(policy, parameters.planner, server).compute_plan()
    plan = conversions.from_plan(conversions.to_plan(plan))
    assert plan.forces is None
    assert len(plan.poses) == 30
    without_forces = follow_plan(plan, parameters.admittance)
    with_zero_forces = follow_plan(Plan(plan.stamp, plan.poses, np.zeros((30, 2))), parameters.admittance)
    assert without_forces.translation == 0
    assert with_zero_forces.translation < -0.005
    assert without_forces.rotation[1] > 0.05
    assert with_zero_forces.rotation[1] > 0.05


def test_served_policy_made_from_export_rotates_ball(tmp_path_factory, wtumi):
    directory = get_ball_export(tmp_path_factory)
    with serve_model("openpi", make_nearest_neighbor_model(directory)) as server:
        report = wtumi("eval", "--policy", directory, "--server", server, "--trials", 1, "--seed", EXPORT_SEED)
    assert report["success_rate"] == 1
    assert report["force_rmse_n"] < 6
    assert "failed" in wtumi("eval", "--policy", directory, "--server", server, fails=True)
