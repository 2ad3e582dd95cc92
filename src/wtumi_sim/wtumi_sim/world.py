"""The base class of the robot and human simulations: physics stepping, tactile frames and ground truth."""

import collections
import dataclasses
import math
import operator

import mujoco
import numpy as np

from wtumi_core import names
from wtumi_core.rig import Rig
from wtumi_core.signals import Array
from wtumi_sim.conditions import Conditions
from wtumi_sim.kinematic_base import KinematicBase
from wtumi_sim.objects import ObjectSpec
from wtumi_sim.partner import Partner, sample_route
from wtumi_sim.scene import TIMESTEP_S
from wtumi_sim.tactile_model import ContactPoint, SimulatedPad
from wtumi_sim.truth import Truth

# These periods count physics steps.
JOINT_PERIOD_STEPS = 2  # Joint states are published at 250 Hz.
TACTILE_PERIOD_STEPS = 5  # Tactile frames arrive at 100 Hz.
SLOW_PERIOD_STEPS = 10  # The base, the partner, the disturbances and the ground truth are updated at 50 Hz.

# A contact whose normal has a smaller cosine with the pad's normal lies on the pad's edge or back.
_MIN_FACE_COSINE = 0.7


class World:
    """A seeded simulation of an object and of a robot or person who wears tactile pads.

    A seed gives a person and a robot the same object, the same partner and the same sensors. Each object after the
    first is sampled from the next seed.

    Args:
        model: The compiled scene with the object, which this class modifies.
        rig: The geometry of the pads.
        pads: The sensor model of each pad, by the name of its geom.
        object_spec: The object in the scene.
        seed: Seed of the first object.
        hard: Whether objects are sampled from the hard ranges.

    Attributes:
        model: The MuJoCo model.
        data: The MuJoCo state.
        step_count: Number of physics steps so far.
        pads: The sensor model of each pad, by name.
        calibrations: The force calibration of each palm, by name.
        base: The pose on the floor, and the velocity command of a base without legs.
    """

    def __init__(
        self,
        model: mujoco.MjModel,
        rig: Rig,
        pads: dict[str, SimulatedPad],
        object_spec: ObjectSpec,
        seed: int,
        hard: bool,
    ) -> None:
        self.model = model
        self.data = mujoco.MjData(model)
        self.step_count = 0
        self.pads = pads
        self.calibrations = {name: pads[name].calibrate() for name in names.PALMS}
        self.base = KinematicBase(model, self.data)

        self._object_spec = object_spec
        self._object = object_spec.create_simulated_object(np.array(rig.pads[names.CHEST].xyz), model, self.data)
        self._partner = Partner(model, self.data, self.base) if object_spec.partner else None

        self._pad_names_by_geom_id = {model.geom(name).id: name for name in pads}
        self._geom_rotations = self.data.geom_xmat
        self._geom_positions = self.data.geom_xpos
        self._torso_quat_wxyz = self.data.body(names.BASE_FRAME).xquat
        # Each entry has the step at which a tactile frame is delivered, and the contacts that the frame shows.
        self._delayed_contacts: collections.deque[tuple[int, dict[str, list[ContactPoint]]]] = collections.deque()

        self._hard = hard
        self._next_seed = seed
        self._trial_start_step = math.inf
        self._trial_start_position = 0j
        self._sample_conditions()

    @property
    def time(self) -> float:
        """The simulated time since the first step, in s."""
        return self.step_count * TIMESTEP_S

    def present_object(self) -> None:
        """Sample the next object, and support it in front of the chest."""
        self._sample_conditions()
        self._next_seed += 1
        self._object.present(self._conditions)
        self._trial_start_step = math.inf
        self._trial_start_position = self.base.position
        if self._partner:
            self._partner.release_load()

    def remove_support(self) -> None:
        """Start the trial: remove the object's support, and let any partner take the far end."""
        self._object.remove_support()
        self._trial_start_step = self.step_count
        self._trial_start_position = self.base.position
        if self._partner:
            self._partner.grasp_load(
                sample_route(self._seed, self._object_spec.get_variation(self._hard)),
                stiffness_scale=self._conditions.stiffness,
                supported_mass=self._object.mass - self._object.get_carried_mass(),
            )

    def step(self) -> dict[str, Array] | None:
        """Advance the simulation by one physics step of `TIMESTEP_S`.

        Returns:
            The (rows, columns) raw counts of each pad if a tactile frame arrives at this step, and otherwise None.
        """
        if self.step_count % SLOW_PERIOD_STEPS == 0:
            self._update_surroundings(SLOW_PERIOD_STEPS * TIMESTEP_S)
        mujoco.mj_step(self.model, self.data)
        self.step_count += 1

        delivery_step = self.step_count + round(self._conditions.tactile_delay / TIMESTEP_S)
        if delivery_step % TACTILE_PERIOD_STEPS == 0:
            self._delayed_contacts.append((delivery_step, self._compute_pad_contacts()))
        if not self._delayed_contacts or self._delayed_contacts[0][0] > self.step_count:
            return None
        _, contacts = self._delayed_contacts.popleft()
        return {name: pad.read(contacts.get(name, [])) for name, pad in self.pads.items()}

    def get_palm_poses(self) -> Array:
        """Return the true (2, 7) palm poses in the world frame, as x, y, z, qx, qy, qz, qw."""
        return np.array([[*palm.xpos, *palm.xquat[[1, 2, 3, 0]]] for palm in map(self.data.body, names.PALMS)])

    def get_truth(self) -> Truth:
        """Return the ground truth. `rotation_deg` needs a call at least once in every half revolution of the object."""
        touches = {}
        for name, contacts in self._compute_pad_contacts().items():
            object_contacts = [contact for contact in contacts if contact.total_force]
            if object_contacts:
                touches[name] = _compute_resultant(object_contacts)
        truth = Truth(
            seed=self._seed,
            hard=self._hard,
            elapsed=self._get_elapsed_time(),
            centre=self._object.compute_position_in_torso().tolist(),
            pose_in_world=self._object.get_pose().tolist(),
            diameter=self._object.diameter,
            load=self._object.compute_load().tolist(),
            rotation_deg=math.degrees(self._object.update_rotation()),
            sag_mm=1e3 * self._object.compute_sag(),
            touches=touches,
            carried_m=abs(self.base.position - self._trial_start_position),
            torso_quat_wxyz=self._torso_quat_wxyz.tolist(),
        )
        partner = self._partner
        if partner is None:
            return truth
        return dataclasses.replace(
            truth,
            lead=[partner.offset.real, partner.offset.imag],
            pull=[partner.force.real, partner.force.imag],
            worst_lead_m=partner.max_offset,
            followed_m=partner.followed_distance,
        )

    def _get_elapsed_time(self) -> float:
        return max(0.0, (self.step_count - self._trial_start_step) * TIMESTEP_S)

    def _sample_conditions(self) -> None:
        self._seed = self._next_seed
        variation = self._object_spec.get_variation(self._hard)
        self._conditions = Conditions.sample(self._seed, self._object_spec.width, variation)
        for name, pad in self.pads.items():
            pad.gain = self._conditions.pad_gains[names.PADS.index(name)]

    def _update_surroundings(self, dt: float) -> None:
        """Move the base, and during a trial apply the disturbances and move the partner."""
        self.base.step(dt)
        if self.step_count > self._trial_start_step:
            elapsed = self._get_elapsed_time()
            self._object.apply_disturbances(self._conditions, elapsed)
            if self._partner:
                self._partner.step(elapsed, dt)

    def _compute_pad_contacts(self) -> dict[str, list[ContactPoint]]:
        """Return the contacts on each touched pad. Only contacts with the object have a nonzero `total_force`."""
        contacts_by_pad = {}
        for name, points in self._find_face_contacts().items():
            object_force = sum([force for _, _, force, is_object in points if is_object])
            contacts_by_pad[name] = [
                ContactPoint(x, y, force, object_force if is_object else 0.0) for x, y, force, is_object in points
            ]
        return contacts_by_pad

    def _find_face_contacts(self) -> dict[str, list[tuple[float, float, float, bool]]]:
        """Return, for each contact on a pad's face: x and y, the normal force, and whether it is with the object."""
        # This runs at 150 Hz on few contacts, for which Python lists are faster than NumPy arrays.
        contacts = self.data.contact
        constraint_forces = self.data.efc_force
        points_by_pad = collections.defaultdict(list)
        for (first_geom, second_geom), constraint_row, position, contact_frame in zip(
            contacts.geom.tolist(),
            contacts.efc_address.tolist(),
            contacts.pos.tolist(),
            contacts.frame.tolist(),
            strict=True,
        ):
            # The first three values of a contact frame are its normal, which points from the first geom to the second.
            for geom_id, other_geom_id, normal_sign in ((first_geom, second_geom, 1), (second_geom, first_geom, -1)):
                if constraint_row < 0 or geom_id not in self._pad_names_by_geom_id:
                    continue
                force = constraint_forces.item(constraint_row)
                rotation = self._geom_rotations[geom_id].tolist()  # Row-major, so every third value is one axis.
                if force > 0 and normal_sign * _dot3(contact_frame, rotation[2::3]) > _MIN_FACE_COSINE:
                    offset = list(map(operator.sub, position, self._geom_positions[geom_id].tolist()))
                    x = _dot3(offset, rotation[0::3])
                    y = _dot3(offset, rotation[1::3])
                    is_object = self._object.owns_geom(other_geom_id)
                    points_by_pad[self._pad_names_by_geom_id[geom_id]].append((x, y, force, is_object))
        return points_by_pad


def _dot3(vector: list[float], axis: list[float]) -> float:
    return vector[0] * axis[0] + vector[1] * axis[1] + vector[2] * axis[2]


def _compute_resultant(contacts: list[ContactPoint]) -> list[float]:
    """Return the x and y of the center of pressure of the object's `contacts` on one pad, and their total force."""
    total_force = contacts[0].total_force
    x = sum(contact.x * (contact.force / total_force) for contact in contacts)
    y = sum(contact.y * (contact.force / total_force) for contact in contacts)
    return [x, y, total_force]
