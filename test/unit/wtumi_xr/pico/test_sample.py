import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from wtumi_xr.pico.sample import from_pico, to_pico

PICO_TO_REP_103 = Rotation.from_matrix([[0, 0, -1], [-1, 0, 0], [0, 1, 0]])


@given(st.integers(0, 2**32))
def test_from_pico_converts_to_rep_103_axes(seed):
    rng = np.random.default_rng(seed)
    position = rng.standard_normal(3)
    rotation = Rotation.random(rng=rng)
    pico_pose = np.r_[position, rotation.as_quat()]
    pose = from_pico(pico_pose)
    assert pose[:3] == pytest.approx(PICO_TO_REP_103.apply(position))
    assert Rotation.from_quat(pose[3:]).approx_equal(PICO_TO_REP_103 * rotation * PICO_TO_REP_103.inv())
    assert (to_pico(pose) == pico_pose).all()
