import pytest

from wtumi_joint.deflection import compute_bounding_forces


@pytest.mark.parametrize(
    ("raw_force", "offset", "expected_force"), [(10, 2, 10), (10, -2, 12), (-10, 2, -12), (-10, -2, -10), (1, 4, -3)]
)
def test_offset_never_relaxes_force_bound(raw_force, offset, expected_force):
    assert compute_bounding_forces([raw_force], [offset], is_tared=False) == [expected_force]
    assert compute_bounding_forces([raw_force - offset], [offset], is_tared=True) == [expected_force]
