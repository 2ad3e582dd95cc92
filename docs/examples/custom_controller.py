"""A controller of your own, which regulates the grip force on the ball. Usage: python custom_controller.py FORCE_N"""

import sys

from scipy.spatial.transform import Rotation

import wtumi

GAIN = 1e-4  # m of squeeze for each N of error, in each step
STEP_COUNT = 200  # 4 s

target_force = float(sys.argv[1])
env = wtumi.make_env("ball")
observation, info = env.reset(seed=0)
hand_targets = info["hand_targets"]
palm_normals = Rotation.from_quat(hand_targets[:, 3:]).apply([0, 0, 1])

for _ in range(STEP_COUNT):
    # Grip force comes from the PD position error, so a target that moves into the object squeezes harder.
    force_error = target_force - observation["forces"].mean()
    hand_targets[:, :3] += GAIN * force_error * palm_normals
    observation, reward, terminated, truncated, info = env.step({"hand_targets": hand_targets})
    if terminated:
        sys.exit(info["reason"])

print(f"mean palm force: {observation['forces'].mean():.2f} N")
