"""Collect demonstrations in simulation, train a policy on them, and evaluate it.

Usage: python train_from_script.py OUTPUT_DIRECTORY [--episodes N] [--steps N] [--trials N]
"""

import argparse
from pathlib import Path

import wtumi


def main() -> None:
    """Run the three stages with the sizes from the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--episodes", type=int, default=60)
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--trials", type=int, default=25)
    options = parser.parse_args()

    # worker_count=None starts one process per core.
    collection = wtumi.collect_episodes(
        options.output_directory / "bag",
        task="ball",
        episode_count=options.episodes,
        worker_count=None,
        show_progress=True,
    )
    training = wtumi.train_policy(
        collection.bag, options.output_directory / "policy", step_count=options.steps, show_progress=True
    )
    evaluation = wtumi.evaluate_policy(
        training.policy_directory, trial_count=options.trials, worker_count=None, show_progress=True
    )

    print(f"{evaluation.success_count} of {len(evaluation.trials)} trials succeeded on the task {evaluation.task}.")
    for trial in evaluation.trials:
        if not trial.success:
            print(f"seed {trial.seed}: {trial.reason}")


if __name__ == "__main__":
    main()
