"""A scripted person who wears a simulated PICO. Its geometry uses SciPy, independently of the product's."""

import functools

import numpy as np
from scipy.spatial.transform import RigidTransform, Rotation

from wtumi_xr.human.chest_solver import PRESSES_PER_HAND, compute_mean_press, solve_chest_calibration
from wtumi_xr.pico.sample import AXES, Sample

# The standard deviations on each axis, of every device in every sample.
_POSITION_NOISE_M = 0.001
_ROTATION_NOISE_RAD = np.radians(0.1)


def make_transform(xyz=(0, 0, 0), rpy=(0, 0, 0)):
    return RigidTransform.from_components(xyz, Rotation.from_euler("xyz", rpy))


def to_pose(transform):
    return np.concatenate([transform.translation, transform.rotation.as_quat()], axis=-1)


def to_transform(pose):
    return RigidTransform.from_components(pose[..., :3], Rotation.from_quat(pose[..., 3:]))


def make_sample(time, poses, buttons=(), **axes):
    return Sample(
        receive_time=time,
        headset_time=1e9 + time,
        poses=np.array(poses),
        axes=np.array([axes.get(name, 0.0) for name in AXES]),
        buttons=frozenset(buttons),
    )


class ScriptedPerson:
    """Wears the chest plate and holds two GripTacs. The seed determines how the devices are mounted.

    Attributes:
        torso: The transform of the torso from the headset's origin.
        chest: The transform of the chest pad in the torso.
        reference: The transform of the headset and the tracker in the torso.
        palms: The true transforms of both palms in the torso.
    """

    def __init__(self, rig, seed):
        rng = np.random.default_rng(seed)
        self._rng = rng
        self._pad = rig.pads["chest"]
        self.chest = make_transform(self._pad.xyz, self._pad.rpy)
        self.reference = make_transform(rng.normal([0.08, 0, 0.42], 0.03), rng.normal([0, 0.3, 0], 0.1))
        self.torso = make_transform((0.5, -1, -0.4), (0, 0, rng.uniform(-3, 3)))
        self.palms = [make_transform((0.3, y, 0.12), (np.sign(y) * np.pi / 2, 0, 0)) for y in (0.17, -0.17)]
        self._palms_in_controllers = [
            make_transform(rng.normal([0.12, 0, -0.05], 0.01), griptac.palm_rpy) for griptac in rig.griptacs
        ]
        self._tips_in_palms = [np.array(griptac.tip_xyz) for griptac in rig.griptacs]

    def get_tracked_poses(self, noise=1.0):
        """Return the (4, 7) poses of both controllers, the headset and the tracker, with `noise` times the usual."""
        controllers = [palm * mount.inv() for palm, mount in zip(self.palms, self._palms_in_controllers, strict=True)]
        true_transforms = self.torso * RigidTransform.concatenate([*controllers, self.reference, self.reference])
        position_noise, rotation_noise = noise * self._rng.standard_normal((2, 4, 3))
        errors = RigidTransform.from_components(
            position_noise * _POSITION_NOISE_M, Rotation.from_rotvec(rotation_noise * _ROTATION_NOISE_RAD)
        )
        return to_pose(true_transforms * errors)

    def press_chest_pad(self, side_index, press_index, lean_deg=45.0, spread=1.0):
        """Put a tip on the pad as `calibrate chest` asks, and return the index of the taxel that it presses.

        Args:
            side_index: 0 for the left tip, 1 for the right.
            press_index: Selects one of 12 points on the pad, and one of 4 directions of lean or none.
            lean_deg: The mean angle between the finger and the pad's normal.
            spread: Scales the points' distance from the pad's center.
        """
        rng = self._rng
        row, column = divmod(press_index % 12, 3)
        point = spread * (np.array([0.08 * (row - 1.5), 0.07 * (1 - column)]) + rng.uniform(-0.02, 0.02, 2))
        direction_index = press_index % 5
        azimuth = np.pi / 2 * direction_index + rng.normal(0, 0.3)
        lean_angle = np.radians(lean_deg) * rng.normal(1, 0.2)
        if direction_index == 4:
            lean_angle = 0.0
        lean = Rotation.from_rotvec(lean_angle * np.array([np.cos(azimuth), np.sin(azimuth), 0]))
        finger_into_pad = Rotation.from_euler("xy", [rng.normal(0, lean_deg / 150), np.pi / 2])
        rotation = lean * finger_into_pad
        position = np.array([*point, 0]) - rotation.apply(self._tips_in_palms[side_index])
        self.palms[side_index] = self.chest * RigidTransform.from_components(position, rotation)
        return int(np.linalg.norm(self._pad.compute_taxel_positions() - point, axis=1).argmin())

    def record_presses(self, sample_count=12, **press_options):
        """Return the presses of a full calibration, each averaged over `sample_count` samples."""
        taxel_positions = self._pad.compute_taxel_positions()
        presses = []
        for side_index in range(2):
            for press_index in range(PRESSES_PER_HAND):
                taxel_index = self.press_chest_pad(side_index, press_index, **press_options)
                tracked_poses = np.array([self.get_tracked_poses() for _ in range(sample_count)])
                presses.append(compute_mean_press(side_index, taxel_positions[taxel_index], tracked_poses, "plate"))
        return presses

    def lay_palm_flat(self, side_index):
        self.palms[side_index] = self.chest * make_transform(rpy=(np.pi, 0, 1.0))

    def compute_pose_errors(self, palm_poses):
        """Return the (2, 2) error of each of the (2, 7) `palm_poses`, in mm and degrees."""
        actual = to_transform(palm_poses)
        expected = RigidTransform.concatenate(self.palms)
        distances_mm = 1e3 * np.linalg.norm(actual.translation - expected.translation, axis=1)
        angles_deg = np.degrees((actual.rotation.inv() * expected.rotation).magnitude())
        return np.column_stack([distances_mm, angles_deg])

    def walk_in_circle(self, time):
        """Take the pose at `time` (s) of a swaying walk at 0.8 m/s and 45 degrees/s, with moving hands."""
        heading = 0.8 * time
        position = (np.sin(heading), 1 - np.cos(heading), 0.02 * np.sin(10 * time))
        self.torso = make_transform(position, (0.05 * np.sin(5 * time), 0.04 * np.sin(10 * time), heading))
        self.move_hands(time)

    def move_hands(self, time):
        """Take the palm poses at `time` (s) of a periodic motion."""
        for side_index, sign in enumerate((1, -1)):
            swing = np.sin(2 * time + side_index)
            position = (0.3 + 0.07 * swing, sign * (0.15 + 0.03 * swing), 0.12 + 0.03 * np.cos(time))
            rpy = (sign * np.pi / 2, 0.2 * swing, -sign * (0.5 + 0.4 * swing))
            self.palms[side_index] = make_transform(position, rpy)


@functools.cache
def calibrate_chest(rig, seed):
    """Return the chest calibration of `ScriptedPerson(rig, seed)`, solved from its presses."""
    return solve_chest_calibration(ScriptedPerson(rig, seed).record_presses(), rig, "plate")
