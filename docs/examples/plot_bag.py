"""Plot the palm forces and one tactile image of each usable episode in a bag.

Usage: python plot_bag.py BAG OUTPUT.png
"""

import argparse

import matplotlib.pyplot as plt

import wtumi

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("bag", help="a bag, or a directory of bags")
parser.add_argument("output", help="the PNG file to write")
parser.add_argument("--max-episodes", type=int, default=5)
arguments = parser.parse_args()

episodes = []
for episode in wtumi.load_episodes(arguments.bag):
    if episode.usable:
        episodes.append(episode)
    else:
        print(f"Skipping {episode.bag}, episode {episode.index}: {episode.exclusion_reason}")
episodes = episodes[: arguments.max_episodes]
if not episodes:
    raise SystemExit(f"{arguments.bag} has no usable episode")

figure, rows = plt.subplots(
    len(episodes), 2, figsize=(9, 2.5 * len(episodes)), width_ratios=(4, 1), squeeze=False, layout="constrained"
)
for episode, (force_axes, image_axes) in zip(episodes, rows, strict=True):
    force_axes.plot(episode.times, episode.forces, label=["left", "right"])
    force_axes.set(title=f"{episode.task}, episode {episode.index}", xlabel="time (s)", ylabel="palm force (N)")
    force_axes.legend(loc="upper right")

    peak_frame = episode.forces[:, 0].argmax()
    image = image_axes.imshow(episode.tactile["left_palm"][peak_frame], cmap="inferno")
    image_axes.set(title=f"left palm, {episode.times[peak_frame]:.2f} s", xticks=[], yticks=[])
    figure.colorbar(image, label="counts above baseline")
figure.savefig(arguments.output)
