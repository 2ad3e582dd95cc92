import numpy as np

from wtumi_data.reporting.plots import make_force_plot


def test_plot_of_one_hour_is_small_and_keeps_spike():
    forces = np.full((180_000, 2), 5.0)
    forces[90_001, 1] = 15
    points_by_side = make_force_plot(forces).points_by_side
    assert sum(map(len, points_by_side.values())) < 9000
    points = [tuple(map(float, point.split(","))) for point in points_by_side["right"].split()]
    assert min(points, key=lambda point: point[1]) == (300, 30)
