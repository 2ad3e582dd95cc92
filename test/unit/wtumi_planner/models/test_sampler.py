import numpy as np
import pytest

from wtumi_planner.models.sampler import sample_chunk

SCHEDULES = {
    "fmt": lambda time: (time, 1 - time),
    "dit": lambda time: (np.cos((1 - time) * np.pi / 2), np.sin((1 - time) * np.pi / 2)),
}


@pytest.mark.parametrize("backbone", SCHEDULES)
def test_sample_chunk_transports_noise_to_known_distribution(backbone):
    """With the exact denoiser of N(2, 0.5^2), both samplers are the map z -> 2 + 0.5 z."""

    def denoise_exactly(chunk, time, prefix_mask):
        signal_scale, noise_scale = SCHEDULES[backbone](time)
        gain = signal_scale * 0.25 / (signal_scale**2 * 0.25 + noise_scale**2)
        return np.where(prefix_mask, chunk, 2 + gain * (chunk - 2 * signal_scale))

    noise = np.random.default_rng(0).standard_normal((20, 18))
    actions = sample_chunk(denoise_exactly, noise, np.full((3, 18), 7.0), 400, backbone)
    assert (actions[:3] == 7).all()
    assert np.allclose(actions[3:], 2 + 0.5 * noise[3:], atol=0.02)
