"""The admittance law of the paper's section 3.4, with a low-pass filter: tau dz/dt + z = K_F (f - f_measured).

The filter is needed because, with sensing delay, the proportional law alone diverges as its loop gain nears one.
"""

import math

import numpy as np

from wtumi_admittance.settings import AdmittanceSettings
from wtumi_core import geometry
from wtumi_core.signals import CONTACT_FORCE_N, Array, Contact

_MIN_CENTROID_DISTANCE_M = 1e-9


class AdmittanceController:
    """Computes the correction of one palm's pose, in the palm's own frame.

    Attributes:
        translation: The offset along the palm's normal, +z, in m.
        rotation: (3,) rotation vector that tilts the palm about x and y, rad.
    """

    def __init__(self) -> None:
        """Start without a correction."""
        self.translation = 0.0
        self.rotation = np.zeros(3)

    def update(self, settings: AdmittanceSettings, dt: float, reference_force: float, contact: Contact | None) -> None:
        """Advance the filtered correction.

        Args:
            settings: The gains, time constants and bounds.
            dt: The duration of the step, s.
            reference_force: The planned normal force, N. NaN turns the force term off, whereas 0 N would open the grip.
            contact: The palm's reading. None fades the correction out, whereas 0 N would press harder.
        """
        if contact is None:
            target_translation = 0.0
            target_rotation = np.zeros(3)
            translation_time_constant = settings.fade_time_constant
            rotation_time_constant = settings.fade_time_constant
        else:
            target_translation = _compute_translation(settings, reference_force, contact)
            target_rotation = _compute_rotation(settings, contact)
            translation_time_constant = settings.force_time_constant
            rotation_time_constant = settings.centroid_time_constant
        # The exact step of a first-order low-pass filter has the gain 1 - exp(-dt / tau).
        self.translation -= math.expm1(-dt / translation_time_constant) * (target_translation - self.translation)
        self.rotation -= math.expm1(-dt / rotation_time_constant) * (target_rotation - self.rotation)

    def apply_correction(self, planned_pose: Array) -> Array:
        """Return the (7,) pose to command, which is `planned_pose` moved by the correction."""
        return geometry.apply_local_offset(planned_pose, np.array([0.0, 0.0, self.translation]), self.rotation)


def _compute_translation(settings: AdmittanceSettings, reference_force: float, contact: Contact) -> float:
    if math.isnan(reference_force):
        return 0.0
    translation = settings.force_gain * (reference_force - contact.force)
    return min(max(translation, -settings.max_translation), settings.max_translation)


def _compute_rotation(settings: AdmittanceSettings, contact: Contact) -> Array:
    """Return the rotation vector that tilts the loaded edge away, which rolls the contact toward the pad's center."""
    if contact.force >= CONTACT_FORCE_N:
        x, y = contact.centroid
        gain = min(settings.centroid_gain, settings.max_rotation / max(math.hypot(x, y), _MIN_CENTROID_DISTANCE_M))
        return np.array([-gain * y, gain * x, 0.0])
    return np.zeros(3)
