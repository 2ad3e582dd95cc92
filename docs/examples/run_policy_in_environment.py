"""Run a bundled policy in its Gymnasium environment. Usage: python run_policy_in_environment.py TASK TRIAL_COUNT"""

import sys

import wtumi

task, trial_count = sys.argv[1], int(sys.argv[2])
env = wtumi.make_env(task)
policy = wtumi.load_policy(task)

for seed in range(1000, 1000 + trial_count):
    observation, info = env.reset(seed=seed)
    policy.reset()
    terminated = truncated = False
    while not (terminated or truncated):
        observation, reward, terminated, truncated, info = env.step(policy.select_action(observation))
    print(f"seed {seed}:", "success" if info["is_success"] else info["reason"])
