import time

import numpy as np
import pytest

from support.model_servers import RemotePlannerHarness, make_action_chunk, serve_model
from wtumi_core import geometry
from wtumi_core.errors import WtumiError

PROTOCOLS = ("openpi", "psi0")


def reply_late(actions):
    time.sleep(0.6)
    return actions + 0.1


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_chunks_3_cm_apart_are_blended_without_jump(policy, parameters, protocol):
    requests = []

    def predict_actions(images, state, prompt):
        requests.append(([image.max() for image in images], images[0].shape, prompt))
        if len(requests) == 1:
            time.sleep(0.7)  # Only the warm-up request may exceed the deadline.
        return make_action_chunk(state, columns=(5, 6, *[0] * 16), shift=0.03 * (len(requests) % 2))

    with serve_model(protocol, predict_actions) as server:
        harness = RemotePlannerHarness(policy, parameters.planner, server)
        plans = [harness.compute_plan() for _ in range(8)]
        harness.planner.close()
    executed_heights = np.concatenate([plan.poses[:4] for plan in plans])[:, 0, 2]
    assert requests[-1] == ([0, 255, 0], (20, 12, 3), "ball")
    assert (plans[-1].forces == [5, 6]).all()
    assert np.abs(np.diff(executed_heights)).max() < 0.02 * 0.3
    assert np.ptp(executed_heights) > 0.005
    assert plans[-2].poses[-1, 0, 2] - plans[-1].poses[-1, 0, 2] == pytest.approx(-0.03, abs=1e-5)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    ("corrupt_reply", "message"),
    [
        (reply_late, "did not answer within 0.5 s"),
        (lambda actions: "Traceback\n  File\nout of memory\nTry less", "out of memory Try less"),
        (lambda actions: b"\xc1", "malformed"),
        (lambda actions: actions.astype(int), "malformed"),
        (lambda actions: actions[:, :7], r"shape \(30, 7\)"),
        (lambda actions: actions[0], "shape"),
        (lambda actions: actions[:5], "for a chunk of 0.10 s"),
        (lambda actions: actions * np.nan, "not poses"),
        (lambda actions: actions * 0, "not poses"),
    ],
)
def test_invalid_reply_raises_and_does_not_affect_next_plan(policy, parameters, protocol, corrupt_reply, message):
    transforms = iter([np.copy, corrupt_reply, np.copy])
    with serve_model(protocol, lambda images, state, prompt: next(transforms)(make_action_chunk(state))) as server:
        harness = RemotePlannerHarness(policy, parameters.planner, server)
        with pytest.raises(WtumiError, match=message):
            harness.compute_plan()
        position_error, _ = geometry.compute_max_pose_error(harness.compute_plan().poses[-1], harness.hand_poses)
        assert position_error < 1e-6
        harness.planner.close()
