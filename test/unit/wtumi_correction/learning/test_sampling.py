import numpy as np
import pytest

from wtumi_correction.learning.features import PRIOR_OFFSET_CHANNELS, NetworkInputs
from wtumi_correction.learning.sampling import augment_inputs


def test_pad_gain_scales_image_force_and_prior_offset_together():
    inputs = NetworkInputs(
        images=[np.ones((99, 10, 4, 4))] * 3,
        forces=np.ones((99, 10, 2)),
        contacts=np.ones((99, 10, 3)),
        trajectory=np.ones((99, 15, 2, 21)),
    )
    augmented = augment_inputs(inputs, np.random.default_rng(0))
    left_forces, right_forces = augmented.forces[:, 0].T
    assert left_forces.min() < 0.75
    assert left_forces.max() > 1.28
    assert abs(np.corrcoef(left_forces, right_forces)[0, 1]) < 0.3
    assert np.corrcoef(left_forces, augmented.images[0][:, 9, 0, 0])[0, 1] > 0.99
    assert augmented.trajectory[:, 14, 0, PRIOR_OFFSET_CHANNELS.start] == pytest.approx(left_forces)
