"""The base classes of manipulated objects: their specification, and their state in a running scene.

`wtumi_sim.rigid` and `wtumi_sim.soft` implement them.
"""

import abc
import dataclasses
import math
import uuid

import mujoco
import numpy as np

from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array
from wtumi_sim.conditions import Conditions, Variation

OBJECT_NAME = "object"  # The name of the object's body and joint, or of its flex.
PARKED_POSITION_M = (3.0, 0.0, 0.0)  # The object waits here, out of reach, until it is presented.
IDENTITY_QUAT_WXYZ = (1.0, 0.0, 0.0, 0.0)
_CHEST_CLEARANCE_M = 0.016  # This exceeds every sampled start offset, so a presented object never touches the plate.
_MIN_LENGTH_M = 0.02
_MAX_LENGTH_M = 5.0
_CONJUGATE_WXYZ = np.array([1.0, -1.0, -1.0, -1.0])


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class ObjectSpec(abc.ABC):
    """An object at its nominal size. Its origin lies between the palms; x points away from the chest, and z up.

    An instance equals only itself and its copies. A worker process therefore compiles the scene once, although it
    unpickles a new copy for each trial.

    Attributes:
        width: Distance between the palms, in m.
        plain: Randomization ranges of a plain trial.
        hard: Randomization ranges of a hard trial.
        depth: Distance from the origin to the chest, in m; by default half the width.
        partner: Distance from the origin to the hands of a partner who carries the far end, in m, or None.
    """

    width: float
    plain: Variation
    hard: Variation
    depth: float | None = None
    partner: float | None = None
    _instance_id: uuid.UUID = dataclasses.field(default_factory=uuid.uuid4, init=False, repr=False)

    def __post_init__(self) -> None:
        for name, length in (("width", self.width), ("depth", self.depth), ("partner", self.partner)):
            if length is not None and not _MIN_LENGTH_M <= length <= _MAX_LENGTH_M:
                raise WtumiError(f"{name} is {length}; it must be from {_MIN_LENGTH_M:g} to {_MAX_LENGTH_M:g} m")
        for name, variation in (("plain", self.plain), ("hard", self.hard)):
            if not isinstance(variation, Variation):
                raise WtumiError(f"{name} is {variation!r}; it must be a Variation")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ObjectSpec) and self._instance_id == other._instance_id

    def __hash__(self) -> int:
        return hash(self._instance_id)

    def get_variation(self, hard: bool) -> Variation:
        """Return the randomization ranges of a `hard` or a plain trial."""
        return self.hard if hard else self.plain

    @abc.abstractmethod
    def add_to_scene(self, spec: mujoco.MjSpec) -> None:
        """Add the object to the uncompiled scene `spec`."""

    @abc.abstractmethod
    def create_simulated_object(
        self, chest_position: Array, model: mujoco.MjModel, data: mujoco.MjData
    ) -> "SimulatedObject":
        """Create the object's handle in the compiled scene. The arguments are those of `SimulatedObject`."""


def compile_with_object(spec: mujoco.MjSpec, object_spec: ObjectSpec) -> mujoco.MjModel:
    """Add `object_spec` to the scene `spec`, and compile the scene.

    Raises:
        WtumiError: If either step fails.
    """
    try:
        object_spec.add_to_scene(spec)
        return spec.compile()
    except Exception as error:  # The object's code may come from a user's task file, and so may raise anything.
        raise WtumiError(f"the task's object cannot be simulated: {error}".splitlines()[0]) from None


class SimulatedObject(abc.ABC):
    """An object in a running scene: places it in a support, removes the support, and measures its motion.

    The support represents a person who holds the object until the trial starts. It lets the object move only toward
    or away from the chest, so that a grasp can press the object against the plate.

    Args:
        object_spec: The object's specification.
        chest_position: Center of the chest plate in `torso_link`, (3,), in m.
        model: The compiled scene, which this class modifies.
        data: The scene's state.

    Attributes:
        is_supported: Whether the support holds the object.
        diameter: Current width between the palms, in m.
        mass: Mass, in kg.
    """

    def __init__(
        self, object_spec: ObjectSpec, chest_position: Array, model: mujoco.MjModel, data: mujoco.MjData
    ) -> None:
        self.is_supported = True
        self.diameter = object_spec.width
        self.mass = 0.0
        self._chest_position = chest_position
        self._model = model
        self._data = data
        self._depth_per_width = 0.5 if object_spec.depth is None else object_spec.depth / object_spec.width
        self._torso = data.body(names.BASE_FRAME)
        self._root_body = data.body(model.body(names.BASE_FRAME).rootid[0])
        self._support_position_in_torso = np.array(PARKED_POSITION_M)
        self._external_force = np.zeros(3)
        self._start_height = 0.0
        self._start_quat_wxyz = np.array(IDENTITY_QUAT_WXYZ)
        self._rotation = 0.0

    @abc.abstractmethod
    def get_pose(self) -> Array:
        """Return the pose in the world frame, as x, y, z, qw, qx, qy, qz."""

    @abc.abstractmethod
    def owns_geom(self, geom_id: int) -> bool:
        """Return whether a contact's `geom_id` belongs to this object. MuJoCo reports -1 for a flex."""

    @abc.abstractmethod
    def _reset(self, conditions: Conditions, position: Array, heading_wxyz: Array) -> None:
        """Apply the sampled `conditions`, and put the object at rest at a pose in the world frame."""

    @abc.abstractmethod
    def _move_support(self, position: Array, heading_wxyz: Array) -> None:
        """Move the support to a pose in the world frame."""

    @abc.abstractmethod
    def _disable_support(self) -> None:
        """Remove the support's constraints and forces."""

    def present(self, conditions: Conditions) -> None:
        """Apply the sampled `conditions` to the object, and support it in front of the chest."""
        self.is_supported = True
        self.diameter = conditions.diameter
        self.mass = conditions.mass
        offset_from_chest = np.array([self._depth_per_width * self.diameter + _CHEST_CLEARANCE_M, 0, 0])
        self._support_position_in_torso = self._chest_position + offset_from_chest + conditions.start_offset
        self._external_force = np.zeros(3)
        self._reset(conditions, *self._compute_support_pose())
        self.update_support()
        self._record_start_pose()

    def update_support(self) -> None:
        """Move the support so that it stays in front of the chest."""
        self._move_support(*self._compute_support_pose())

    def remove_support(self) -> None:
        """Remove the support, and measure sag and rotation from the current pose."""
        self.is_supported = False
        self._disable_support()
        self._record_start_pose()

    def apply_disturbances(self, conditions: Conditions, elapsed: float) -> None:
        """Apply the disturbances that `conditions` specifies at `elapsed` seconds into the trial."""
        self._external_force = np.array(conditions.get_external_force(elapsed))

    def get_carried_mass(self) -> float:
        """Return the part of the mass that no partner bears, in kg."""
        return self.mass

    def compute_load(self) -> Array:
        """Return the weight of the carried mass plus the external force, in `torso_link`, (3,), in N."""
        load_in_world = self.get_carried_mass() * self._model.opt.gravity + self._external_force
        return np.asarray(load_in_world @ self._torso.xmat.reshape(3, 3))

    def compute_position_in_torso(self) -> Array:
        """Return the object's origin in `torso_link`, (3,), in m."""
        return np.asarray((self.get_pose()[:3] - self._torso.xpos) @ self._torso.xmat.reshape(3, 3))

    def compute_sag(self) -> float:
        """Return the height that the object has lost since its support was removed, in m."""
        return float(self._start_height - self.get_pose()[2])

    def update_rotation(self) -> float:
        """Return the rotation about the pelvis's vertical axis since the support was removed, in rad.

        The angle is unwrapped, which requires a call at least once in every half revolution.
        """
        relative_wxyz = np.empty(4)
        mujoco.mju_mulQuat(relative_wxyz, self._compute_quat_in_root(), self._start_quat_wxyz * _CONJUGATE_WXYZ)
        wrapped_rotation = 2 * math.atan2(relative_wxyz[3], relative_wxyz[0])
        self._rotation += math.remainder(wrapped_rotation - self._rotation, math.tau)
        return self._rotation

    def _compute_support_pose(self) -> tuple[Array, Array]:
        position = self._torso.xpos + self._torso.xmat.reshape(3, 3) @ self._support_position_in_torso
        # Only the yaw is kept, because the object would slide along a tilted support.
        heading_wxyz = self._root_body.xquat * [1, 0, 0, 1]
        return position, heading_wxyz / np.linalg.norm(heading_wxyz)

    def _record_start_pose(self) -> None:
        self._start_height = float(self.get_pose()[2])
        self._start_quat_wxyz = self._compute_quat_in_root()
        self._rotation = 0.0

    def _compute_quat_in_root(self) -> Array:
        quat_wxyz = np.empty(4)
        mujoco.mju_mulQuat(quat_wxyz, self._root_body.xquat * _CONJUGATE_WXYZ, self.get_pose()[3:])
        return quat_wxyz
