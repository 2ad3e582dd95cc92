"""Plots a force calibration against its readings."""

import io
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from wtumi_force.calibration import MAX_FORCE_N
from wtumi_force.calibration_io import parse_calibration_record


def render_force_plot(record: dict[str, Any]) -> bytes:
    """Render the response curve and the residuals of a calibration file's `record` as a PNG image."""
    calibration = parse_calibration_record(record, 0)  # The plot shows activations, so it needs no taxel threshold.
    forces_n = record["readings"]["force_n"]
    activations = record["readings"]["activation"]
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    response_axes, residual_axes = figure.subplots(1, 2)

    curve_activations = np.linspace(1e-6, max(activations), 300)
    curve_forces_n = [calibration.compute_force(activation) for activation in curve_activations]
    response_axes.plot(curve_forces_n, curve_activations, label=f"fit, up to {MAX_FORCE_N:g} N")
    response_axes.plot(forces_n, activations, "k.", label="readings")
    response_axes.set(xlabel="applied force (N)", ylabel="activation (counts)")
    response_axes.legend()

    residuals = [
        (force_n, calibration.compute_force(activation) - force_n)
        for force_n, activation in zip(forces_n, activations, strict=True)
        if force_n <= MAX_FORCE_N
    ]
    residual_axes.axhline(0, color="0.7")
    residual_axes.plot(*np.transpose(residuals), "k.")
    residual_axes.set(
        xlabel="applied force (N)", ylabel="measured minus applied (N)", title=f"RMS error {record['rmse_n']:.2f} N"
    )

    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()
