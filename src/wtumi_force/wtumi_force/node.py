"""The force node, which converts raw counts to baselines, calibrated forces and contact centroids."""

import functools
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PointStamped, WrenchStamped
from sensor_msgs.msg import Image
from std_msgs.msg import String

from wtumi_core import names
from wtumi_core.defaults import get_default_parameters
from wtumi_core.device_config import DeviceDirectory
from wtumi_core.errors import WtumiError
from wtumi_core.ros import conversions
from wtumi_core.ros.node import ERROR, OK, QOS_LATCHED, QOS_RELIABLE, WARN, NodeDiagnostics, WtumiNode
from wtumi_core.settings import ParameterSpec
from wtumi_core.signals import Contact
from wtumi_force.calibration import Calibration
from wtumi_force.calibration_io import load_estimators
from wtumi_force.estimator import LOADED_PAD_MESSAGE, PadEstimator
from wtumi_force.pad_group import PadGroup
from wtumi_force.settings import ForceSettings

_WATCHDOG_PERIOD_S = 0.02
_BASELINE_PERIOD_S = 1.0


class ForceNode(WtumiNode):
    """Publishes a palm's force as soon as its frame arrives, with the stamp of that frame."""

    def __init__(self, **options: Any) -> None:
        super().__init__("force", **options)
        rig = self.declare_rig()
        self._settings = self.declare_settings(ForceSettings, get_default_parameters("force"))
        device_directory = self.declare_value(
            "devices", str, ParameterSpec("The devices directory; empty if the pads are simulated"), default=""
        )
        if device_directory:
            estimators = load_estimators(DeviceDirectory(device_directory), rig, self._settings)
        else:
            estimators = {name: PadEstimator(pad, self._settings) for name, pad in rig.pads.items()}
        self._pads = PadGroup(estimators, self._settings.timeout)
        self._last_baseline_times = dict.fromkeys(estimators, -1.0)

        self._baseline_publishers = {
            name: self.create_publisher(Image, names.BASELINE_TOPIC.format(name), QOS_LATCHED) for name in estimators
        }
        self._force_publishers = {}
        self._centroid_publishers = {}
        for side, palm in zip(names.SIDES, names.PALMS, strict=True):
            self._force_publishers[palm] = self.create_publisher(
                WrenchStamped, names.FORCE_TOPIC.format(side), QOS_RELIABLE
            )
            self._centroid_publishers[palm] = self.create_publisher(
                PointStamped, names.CENTROID_TOPIC.format(side), QOS_RELIABLE
            )
            topic = names.CALIBRATION_TOPIC.format(palm)
            if calibration := estimators[palm].calibration:
                self.create_publisher(String, topic, QOS_LATCHED).publish(conversions.to_json(calibration.as_dict()))
            elif not device_directory:  # The simulator publishes the calibrations of its pads.
                self.subscribe_json(topic, Calibration, functools.partial(self._on_calibration, palm))
        for name in estimators:
            self.subscribe(Image, names.RAW_TOPIC.format(name), functools.partial(self._on_frame, name))
        self.subscribe_status(self._pads.update_status)
        self.create_trigger_service(names.TARE_SERVICE, self._tare_pads)
        self._report_fault = self.create_fault_reporter()
        self.create_periodic_timer(_WATCHDOG_PERIOD_S, self._report_faults)

    def get_diagnostics(self) -> NodeDiagnostics:
        """Report the pads that have timed out, are faulty, cannot output a force yet, or have drifted."""
        estimators = self._pads.estimators
        if timed_out := self._pads.timed_out_pads:
            return NodeDiagnostics(ERROR, f"no frames from {', '.join(timed_out)}")
        if faults := [f"{name} {estimator.fault}" for name, estimator in estimators.items() if estimator.fault]:
            return NodeDiagnostics(ERROR, f"{'; '.join(faults)}; check the sensor's flat cable")
        if untared := [name for name, estimator in estimators.items() if estimator.baseline is None]:
            return NodeDiagnostics(WARN, f"no baseline for {', '.join(untared)}: {LOADED_PAD_MESSAGE}")
        if uncalibrated := [name for name in names.PALMS if estimators[name].calibration is None]:
            return NodeDiagnostics(ERROR, f"no calibration for {', '.join(uncalibrated)}")
        if drifted := [name for name, estimator in estimators.items() if estimator.has_drifted]:
            return NodeDiagnostics(WARN, f"the zero of {', '.join(drifted)} has drifted; run: wtumi tare")
        return NodeDiagnostics(OK, "measuring")

    def _report_faults(self) -> None:
        for reason in self._pads.check_faults(self.now()):
            self._report_fault(reason)

    def _on_calibration(self, palm: str, calibration: Calibration) -> None:
        estimator = self._pads.estimators[palm]
        if estimator.calibration and (conflict := self.find_duplicate_publisher(names.CALIBRATION_TOPIC.format(palm))):
            raise WtumiError(conflict)
        estimator.calibration = calibration

    def _on_frame(self, name: str, message: Image) -> None:
        estimator = self._pads.estimators[name]
        stamp = message.header.stamp
        frame_time = conversions.from_stamp(stamp)
        self.check_message_age(frame_time, self._settings.timeout)
        previous_baseline = estimator.baseline
        contact = self._pads.update_pad(name, frame_time, conversions.from_image(message))
        is_baseline_due = abs(frame_time - self._last_baseline_times[name]) >= _BASELINE_PERIOD_S
        if estimator.baseline is not None and (estimator.baseline is not previous_baseline or is_baseline_due):
            self._baseline_publishers[name].publish(conversions.to_image(stamp, name, estimator.baseline))
            self._last_baseline_times[name] = frame_time
        if contact is not None:
            self._publish_contact(name, stamp, frame_time, contact)

    def _publish_contact(self, palm: str, stamp: Time, frame_time: float, contact: Contact) -> None:
        wrench = conversions.to_wrench(stamp, palm, contact)
        self._force_publishers[palm].publish(wrench)
        if palm == names.PALMS[1]:  # Both palms together count as one cycle.
            self.cycle_statistics.record_cycle(self.now() - frame_time)
        if contact.force > 0 and self._centroid_publishers[palm].get_subscription_count():
            x, y = contact.centroid
            self._centroid_publishers[palm].publish(PointStamped(header=wrench.header, point=Point(x=x, y=y)))

    def _tare_pads(self) -> str:
        self._pads.tare_pads()
        return f"taking a new baseline from the next {self._settings.baseline_frames} frames; do not touch the pads"
