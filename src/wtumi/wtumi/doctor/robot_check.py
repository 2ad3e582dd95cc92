"""Checks a G1. The checks read the robot's topics and query its services, and change nothing."""

import time
from collections.abc import Iterator

from wtumi.config import Parameters
from wtumi.doctor.findings import FAIL, LISTEN_DURATION_S, OK, TO_DO, WARN, Finding, compute_rate
from wtumi_g1.control.base import StateReader
from wtumi_g1.safety import arm_service
from wtumi_g1.safety.monitor import SafetyMonitor
from wtumi_g1.safety.whole_body_monitor import WholeBodyMonitor
from wtumi_g1.unitree import fsm, network

_MIN_STATE_RATE_HZ = 200.0
_POLL_PERIOD_S = 0.0005


def check_robot(
    interface: str | None, domain: int | None, parameters: Parameters, policy_mode_machines: tuple[int, ...] | None
) -> Iterator[Finding]:
    """Read from a G1 for `LISTEN_DURATION_S`, and yield the findings of `evaluate_monitor`.

    Args:
        interface: The robot's network interface, or None to skip the robot.
        domain: The robot's DDS domain, or None for the default on `interface`.
        parameters: The settings that contain the robot's limits.
        policy_mode_machines: The robot builds that the lower-body policy supports, for whole-body control. With None,
            the robot is checked for `rt/arm_sdk`.

    Raises:
        WtumiError: Cyclone DDS is not installed, or `interface` cannot be opened.
    """
    if interface is None:
        yield Finding("robot", TO_DO, "to check a G1, give its network interface: --interface NAME")
        return
    network.check_library()
    from wtumi_g1.unitree.dds_client import UnitreeClient  # This needs the library that was just checked.

    if domain is None:
        domain = network.get_default_domain(interface)
    if policy_mode_machines is None:
        monitor = SafetyMonitor(parameters.g1, parameters.driver.timeout)
    else:
        monitor = WholeBodyMonitor(parameters.g1, parameters.driver.timeout, policy_mode_machines)
    client = UnitreeClient(
        interface, domain, parameters.g1.loco_service, sends_commands=False, command_topic=monitor.command_topic
    )
    reader = StateReader(client, monitor)
    state_times = []
    deadline = time.monotonic() + LISTEN_DURATION_S
    while (now := time.monotonic()) < deadline:
        if reader.read_state(now) is not None:
            state_times.append(now)
        time.sleep(_POLL_PERIOD_S)
    yield from evaluate_monitor(monitor, now, compute_rate(state_times))


def evaluate_monitor(monitor: SafetyMonitor, now: float, state_rate: float) -> Iterator[Finding]:
    """Evaluate what a safety monitor has received.

    Args:
        monitor: The monitor.
        now: The current time on the monitor's clock, in s.
        state_rate: The rate at which the robot's state arrived, in Hz.

    Yields:
        Findings for the robot, the battery, the arm service and walking. A finding is omitted if an earlier failure
        prevents its evaluation.
    """
    robot_problem = monitor.get_robot_problem(now)
    if monitor.state is None or monitor.is_state_stale(now):
        yield Finding("robot", FAIL, robot_problem)
        return
    max_temperature = monitor.state["motor_state"]["temperature"].max()
    detail = f"mode_machine {monitor.state['mode_machine']} at {state_rate:.0f} Hz; hottest motor {max_temperature} C"
    rate_warning = ""
    if state_rate < _MIN_STATE_RATE_HZ:
        rate_warning = f"{detail}; the rate is below {_MIN_STATE_RATE_HZ:.0f} Hz, so use a cable"
    yield _make_finding("robot", robot_problem, rate_warning, detail)

    battery = monitor.battery
    yield _make_finding("battery", battery.get_problem(now), battery.get_warning(), f"{battery.percent}%")
    service = monitor.arm_service
    if service:
        detail = f"{arm_service.SERVICE_NAME} is not running"
        yield _make_finding("arm service", service.get_problem(now), service.get_warning(), detail)
    if not robot_problem:
        yield _evaluate_walking(monitor)


def _evaluate_walking(monitor: SafetyMonitor) -> Finding:
    if isinstance(monitor, WholeBodyMonitor):
        return Finding("walking", OK, f"its own controller is off, and no process publishes {monitor.command_topic}")
    warning = fsm.get_balance_warning(monitor.fsm_state) or monitor.get_walking_problem()
    return _make_finding("walking", problem="", warning=warning, detail=fsm.format_state(monitor.fsm_state))


def _make_finding(check: str, problem: str, warning: str, detail: str) -> Finding:
    if problem:
        return Finding(check, FAIL, problem)
    if warning:
        return Finding(check, WARN, warning)
    return Finding(check, OK, detail)
