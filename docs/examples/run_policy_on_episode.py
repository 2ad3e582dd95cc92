"""Compare a policy's forces with those of a recorded episode. Usage: python run_policy_on_episode.py POLICY BAG"""

import sys

import numpy as np

import wtumi

policy = wtumi.load_policy(sys.argv[1])
episode = next(episode for episode in wtumi.load_episodes(sys.argv[2]) if episode.usable)

policy.reset(None if episode.hand_targets is None else episode.hand_targets[0])
predicted_forces = []
for index, hand_poses in enumerate(episode.hand_poses[:-1]):
    tactile = {pad: counts[index] for pad, counts in episode.tactile.items()}
    action = policy.select_action({"tactile": tactile, "hand_poses": hand_poses})
    predicted_forces.append(action["forces"])

errors = np.array(predicted_forces) - episode.forces[1:]
print(f"force RMSE one step ahead: {np.sqrt(np.mean(errors**2)):.2f} N")
