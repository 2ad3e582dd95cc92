"""The correction variants and labeling methods, and their defaults.

`wtumi --help` imports this module, so it uses only the standard library.
"""

from typing import NamedTuple


class CorrectionVariant(NamedTuple):
    """The training data and the outputs of a learned correction, as selected by `--form`.

    Attributes:
        paired: Whether it trains on human inputs with the offsets of paired teleoperation, rather than on the
            inputs of the teleoperation itself.
        rotation: Whether it predicts a rotation in addition to the translation.
        residual: Whether its prediction is added to that of the stiffness model.
    """

    paired: bool
    rotation: bool
    residual: bool


VARIANTS = {
    "paper": CorrectionVariant(paired=True, rotation=False, residual=False),
    "rotation": CorrectionVariant(paired=True, rotation=True, residual=False),
    "teleop": CorrectionVariant(paired=False, rotation=True, residual=False),
    "residual": CorrectionVariant(paired=False, rotation=True, residual=True),
}
DEFAULT_VARIANT = "teleop"
DEFAULT_TRAINING_STEPS = 600

METHODS = ("learned", "stiffness", "constant")
DEFAULT_OFFSET_M = 0.03  # of the method `constant`
