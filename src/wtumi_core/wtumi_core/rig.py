"""The rig: the G1 variant, the PD gains of its arms, and the placement of the pads."""

import dataclasses
import sys
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pydantic

from wtumi_core import names
from wtumi_core.errors import WtumiError, make_unknown_name_error
from wtumi_core.settings import Settings, check_keys, setting
from wtumi_core.signals import Array
from wtumi_core.utils.yaml_files import check_format, read_yaml
from wtumi_core.validation import StrictModel, validate

FORMAT = 1
MANDATORY_PADS = (*names.PALMS, names.CHEST)


@dataclasses.dataclass(frozen=True)
class Gains(Settings):
    """PD gains of one arm, from shoulder to wrist. Both arms use the same gains."""

    kp: tuple[float, ...] = setting("Stiffness, N m/rad", 1, 300, length=7)
    kd: tuple[float, ...] = setting("Damping, N m s/rad", 0.1, 10, length=7)


@dataclasses.dataclass(frozen=True)
class Pad(Settings):
    """A tactile pad. Its frame is at the center of its face, with +z pointing outward and the row index along x."""

    link: str = setting("The robot link that carries the pad")
    xyz: tuple[float, ...] = setting("Position in the link, m", -0.5, 0.5, length=3)
    rpy: tuple[float, ...] = setting("Roll, pitch and yaw in the link, rad", -6.3, 6.3, length=3)
    size: tuple[float, ...] = setting("Length, width and thickness, m", 0.001, 0.5, length=3)
    grid: tuple[int, ...] = setting("Rows and columns of taxels", 2, 64, length=2)
    pitch: tuple[float, ...] = setting("Distance between rows and between columns, m", 0.0005, 0.05, length=2)
    full_scale: int = setting("The largest raw count", 255, 65535)
    mass: float = setting("Mass that the pad and its mount add to the link, kg", 0, 3)

    def compute_taxel_positions(self) -> Array:
        """Return the (rows * columns, 2) taxel centers in the pad's frame, in m and in row-major order."""
        axes = [
            (np.arange(count) - (count - 1) / 2) * pitch for count, pitch in zip(self.grid, self.pitch, strict=True)
        ]
        return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)


@dataclasses.dataclass(frozen=True)
class GripTac(Settings):
    """The geometry of a hand-held GripTac, which consists of a controller, a palm pad and a tip."""

    palm_rpy: tuple[float, ...] = setting("The palm's roll, pitch and yaw in the controller, rad", -6.3, 6.3, length=3)
    tip_xyz: tuple[float, ...] = setting("The tip's position in the palm's frame, m", -0.3, 0.3, length=3)


class _RigFile(StrictModel):
    """The schema of a rig file in the current format."""

    format: Any
    variant: Literal["g1_29dof_rev_1_0"]
    gains: Gains
    pads: dict[str, Pad]
    griptacs: dict[str, GripTac]

    @pydantic.field_validator("pads", mode="before")
    @classmethod
    def _check_pad_names(cls, pads: object) -> object:
        return check_keys(pads, names.PADS, required=MANDATORY_PADS)

    @pydantic.field_validator("pads")
    @classmethod
    def _check_pad_links(cls, pads: dict[str, Pad]) -> dict[str, Pad]:
        for name, pad in pads.items():
            if pad.link not in _get_mount_links(name):
                raise make_unknown_name_error(f"link for {name}", pad.link, _get_mount_links(name))
        return pads

    @pydantic.field_validator("griptacs", mode="before")
    @classmethod
    def _check_griptac_sides(cls, griptacs: object) -> object:
        return check_keys(griptacs, names.SIDES) if griptacs else griptacs


def migrate_rig(content: object) -> object:
    """Convert the parsed `content` of a rig file of any release to the current format.

    Raises:
        WtumiError: If this release cannot read the file's format.
    """
    if not isinstance(content, dict):
        return content  # Validation reports this.
    check_format(content, FORMAT)
    return {"griptacs": {}} | content  # The first files of format 1 have no `griptacs`.


@dataclasses.dataclass(frozen=True)
class Rig:
    """The content of a rig file.

    Attributes:
        variant: The name of the G1's URDF.
        gains: The PD gains of one arm.
        pads: The pads by name, in the order of `names.PADS`. The forearm pads are optional.
        griptacs: The left and right GripTac, or an empty tuple. Only human mode needs them.
    """

    variant: str
    gains: Gains
    pads: dict[str, Pad] = dataclasses.field(hash=False)
    griptacs: tuple[GripTac, ...] = ()

    @classmethod
    def load(cls, path: Path) -> "Rig":
        """Read the rig file `path`, and raise `WtumiError` if it is invalid."""
        content = read_yaml(path)
        try:
            rig_file = validate(_RigFile, migrate_rig(content))
        except WtumiError as error:
            raise WtumiError(f"{path}: {error}") from None
        pads = {name: rig_file.pads[name] for name in names.PADS if name in rig_file.pads}
        griptacs = tuple(rig_file.griptacs[side] for side in names.SIDES if side in rig_file.griptacs)
        return cls(rig_file.variant, rig_file.gains, pads, griptacs)

    @property
    def kp(self) -> Array:
        """The (14,) stiffness of both arms, in N m/rad."""
        return np.tile(self.gains.kp, 2)

    @property
    def kd(self) -> Array:
        """The (14,) damping of both arms, in N m s/rad."""
        return np.tile(self.gains.kd, 2)

    @property
    def urdf_path(self) -> Path:
        """The robot's URDF file. It is searched on `sys.path`, because example-robot-data has no Python module."""
        relative_path = f"cmeel.prefix/share/example-robot-data/robots/g1_description/urdf/{self.variant}.urdf"
        for directory in sys.path:
            path = Path(directory, relative_path)
            if path.is_file():
                return path
        raise WtumiError("the G1 model is missing; run `make setup` to install example-robot-data")

    def read_urdf(self, uris: bool = False) -> str:
        """Return the URDF's text with absolute mesh paths, or with `file://` URIs if `uris` is true.

        The original `package://` URIs do not resolve, because example-robot-data is in no ament index.
        """
        package_directory = self.urdf_path.absolute().parents[3]
        prefix = package_directory.as_uri() if uris else str(package_directory)
        return self.urdf_path.read_text().replace("package://example-robot-data", prefix)

    def get_setup(self, origin: str) -> dict[str, Any]:
        """Describe the robot for which the targets of a bag or a policy are valid.

        Args:
            origin: "sim", "stand-in" or "real".

        Returns:
            The JSON object with `origin`, `gains` and `rig` that bags and policies store.
        """
        pads = {name: pad.as_dict() for name, pad in self.pads.items()}
        return {"origin": origin, "gains": self.gains.as_dict(), "rig": {"variant": self.variant, "pads": pads}}


def _get_mount_links(pad_name: str) -> list[str]:
    """Return the links that may carry the pad `pad_name`."""
    if pad_name == names.CHEST:
        return [names.BASE_FRAME]
    side, part = pad_name.split("_")
    links = ["wrist_yaw"] if part == "palm" else ["elbow", "wrist_roll"]
    return [f"{side}_{link}_link" for link in links]


def find_unknown_fields(setup: dict[str, Any]) -> list[str]:
    """Return the dotted paths of the fields of `Rig.get_setup` that the `setup` of a bag or a policy lacks."""
    required = ["origin", "gains.kp", "gains.kd", "rig.variant", *(f"rig.pads.{palm}.xyz" for palm in names.PALMS)]
    unknown_fields = []
    for path in required:
        value: Any = setup
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if not value:
            section = path.partition(".")[0]
            unknown_fields.append(path if setup.get(section) else section)
    return list(dict.fromkeys(unknown_fields))


def find_first_mismatch(actual: Any, expected: Any, path: str = "") -> str | None:
    """Compare two nested dictionaries on the keys that both have. A key that one lacks is not a mismatch.

    Args:
        actual: A setup, or any part of one.
        expected: The value to compare with.
        path: The dotted path of both values within their setups.

    Returns:
        A description of the first difference, or None.
    """
    if not (isinstance(actual, dict) and isinstance(expected, dict)):
        return None if actual == expected else f"{path.lstrip('.')} is {actual} against {expected}"
    mismatches = (find_first_mismatch(actual[key], expected[key], f"{path}.{key}") for key in actual if key in expected)
    return next(filter(None, mismatches), None)
