"""Checks the PICO headset's stream, and the chest calibration that human mode needs."""

import time
from collections.abc import Iterator

import numpy as np

from wtumi.doctor.findings import FAIL, LISTEN_DURATION_S, OK, TO_DO, WARN, Finding, compute_rate
from wtumi_core.device_config import DeviceDirectory
from wtumi_core.errors import WtumiError
from wtumi_core.rig import Rig
from wtumi_core.signals import PLAN_PERIOD_S
from wtumi_xr.human.chest_calibration import ChestCalibration, get_griptacs
from wtumi_xr.pico.client import NO_DATA_MESSAGE, PicoClient, check_sdk_installed
from wtumi_xr.pico.sample import HEAD, LEFT, RIGHT, Sample
from wtumi_xr.pico.tracking import TrackingMonitor, describe_first_error
from wtumi_xr.settings import XrSettings

_FIRST_SAMPLE_TIMEOUT_S = 2 * LISTEN_DURATION_S
_SAMPLING_DURATION_S = LISTEN_DURATION_S / 2
_POLL_PERIOD_S = 0.01


def check_headset(settings: XrSettings, is_expected: bool) -> Iterator[Finding]:
    """Read from the headset, and yield a finding for its rate and tracking.

    Args:
        settings: The headset's settings.
        is_expected: Whether a headset that sends nothing is a warning, rather than a remaining setup step.
    """
    try:
        check_sdk_installed()
    except WtumiError as error:
        yield Finding("headset", TO_DO, str(error))
        return
    samples = _receive_samples(settings.service_port)
    if len(samples) < 2:
        yield Finding("headset", WARN if is_expected else TO_DO, NO_DATA_MESSAGE)
    else:
        yield _evaluate_samples(samples, settings)


def check_chest_calibration(devices: DeviceDirectory, rig: Rig) -> Iterator[Finding]:
    """Yield a finding for the chest calibration in `devices`.

    Raises:
        WtumiError: The calibration is invalid, or `rig` describes no hand-held grippers.
    """
    if not devices.chest_file.exists():
        yield Finding("human mode", TO_DO, "run: wtumi calibrate chest")
        return
    get_griptacs(rig)
    calibration = ChestCalibration.load(devices.chest_file)
    detail = f"calibrated within {calibration.uncertainty_mm:.1f} mm, by reference {calibration.reference}"
    yield Finding("human mode", OK, detail)


def _receive_samples(service_port: int) -> list[Sample]:
    samples: list[Sample] = []
    with PicoClient(service_port) as client:
        deadline = time.monotonic() + _FIRST_SAMPLE_TIMEOUT_S
        while time.monotonic() < deadline:
            samples += client.read_samples()
            if samples:
                deadline = samples[0].receive_time + _SAMPLING_DURATION_S
            time.sleep(_POLL_PERIOD_S)
    return samples


def _evaluate_samples(samples: list[Sample], settings: XrSettings) -> Finding:
    # The monitor compares consecutive samples, so it needs all of them although only the last result is reported.
    monitor = TrackingMonitor(settings)
    errors_by_sample = [monitor.detect_errors(sample) for sample in samples]
    tracking_error = describe_first_error(errors_by_sample[-1], (LEFT, RIGHT, HEAD))
    if tracking_error:
        return Finding("headset", FAIL, tracking_error)

    receive_times = [sample.receive_time for sample in samples]
    rate_hz = compute_rate(receive_times)
    max_gap_s = float(np.diff(receive_times).max())
    last_receive_wall_time = receive_times[-1] + time.time() - time.monotonic()
    clock_offset_s = samples[-1].headset_time - last_receive_wall_time
    detail = (
        f"{rate_hz:.0f} Hz, longest gap {1e3 * max_gap_s:.0f} ms; "
        f"its clock leads by {clock_offset_s:+.1f} s, which has no effect"
    )
    if rate_hz < 1 / PLAN_PERIOD_S or max_gap_s > settings.timeout / 2:
        return Finding("headset", WARN, f"{detail}; improve the Wi-Fi")
    return Finding("headset", OK, detail)
