"""Statuses of the joint controller, for tests that run the arm driver without it."""

from wtumi_core.signals import ControlStatus


def make_control_status(state, gripping=False, enabled=True):
    return ControlStatus(state, gripping=gripping, target=[[0.0] * 7] * 2, enabled=enabled)
