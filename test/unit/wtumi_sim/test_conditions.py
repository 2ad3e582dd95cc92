import numpy as np
import pytest

from wtumi_core.errors import WtumiError
from wtumi_sim.conditions import Conditions, Variation
from wtumi_sim.rigid import BALL


@pytest.fixture(scope="module")
def plain_samples():
    return [Conditions.sample(seed, BALL.width, BALL.plain) for seed in range(1000)]


@pytest.fixture(scope="module")
def hard_samples():
    return [Conditions.sample(seed, BALL.width, BALL.hard) for seed in range(1000)]


def assert_covers_range(values, low, high):
    assert (np.min(values), np.max(values)) == pytest.approx((low, high), abs=0.01 * (high - low))


@pytest.mark.parametrize(
    ("field", "low", "high"),
    [
        ("start_offset", -0.015, 0.015),
        ("diameter", 0.3325, 0.3675),
        ("mass", 0.25, 0.45),
        ("friction", 0.7, 1.1),
        ("pad_gains", 0.85, 1.15),
        ("tactile_delay", 0.01, 0.03),
    ],
)
def test_plain_conditions_cover_documented_range(plain_samples, field, low, high):
    assert_covers_range([getattr(conditions, field) for conditions in plain_samples], low, high)


@pytest.mark.parametrize(
    ("field", "low", "high"), [("diameter", 0.2975, 0.4025), ("mass", 0.2, 0.6), ("leak", 0, 0.02)]
)
def test_hard_conditions_cover_documented_range(hard_samples, field, low, high):
    assert_covers_range([getattr(conditions, field) for conditions in hard_samples], low, high)


def test_hard_conditions_have_two_shoves_in_documented_range(hard_samples):
    forces = [[shove.force for shove in conditions.shoves] for conditions in hard_samples]
    magnitudes = np.linalg.norm(forces, axis=2)
    assert magnitudes.shape[1] == 2
    assert_covers_range(magnitudes, 3, 6)


@pytest.mark.parametrize(
    ("field", "value"),
    [("size", 0.6), ("mass", 0.3), ("friction", (1, 0.5)), ("shove", (0, 1)), ("stiffness", 1), ("leak", -0.1)],
)
def test_variation_error_names_field_and_value(field, value):
    with pytest.raises(WtumiError) as error:
        Variation(**{"size": 0.1, "mass": (0.2, 0.3), field: value})
    assert str(error.value).startswith(f"{field} is {value};")
