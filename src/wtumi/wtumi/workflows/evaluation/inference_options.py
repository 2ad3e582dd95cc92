"""The arguments that override how a policy's network is run."""

from typing import Any

from wtumi.workflows.arguments import FLOW_STEP_RANGE, INFERENCE_PRECISIONS, check_optional_choice


def make_planner_overrides(flow_steps: int | None, precision: str | None) -> dict[str, Any]:
    """Validate `flow_steps` and `precision`, and return those that are not None as fields of `PlannerSettings`."""
    check_optional_choice("precision", precision, INFERENCE_PRECISIONS)
    overrides = {"flow_steps": FLOW_STEP_RANGE.validate_optional("flow_steps", flow_steps), "precision": precision}
    return {name: value for name, value in overrides.items() if value is not None}
