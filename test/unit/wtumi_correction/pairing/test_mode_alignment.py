import pytest

from support.gait_episodes import ALL, CYCLE, LEFT, RIGHT, make_segments
from wtumi_correction.pairing.mode_alignment import MIN_SIMILARITY, align_mode_sequences


@pytest.mark.parametrize(
    ("runs", "is_pairable"),
    [
        pytest.param(CYCLE, True, id="fewer_cycles"),
        pytest.param(CYCLE * 9, True, id="more_cycles"),
        pytest.param([run for run in CYCLE * 3 if run[1] > 15], True, id="no_transitions"),
        pytest.param([(0, 900), (ALL, 400), *CYCLE[1:], *CYCLE, (0, 900)], True, id="pauses"),
        pytest.param(CYCLE[3:] + CYCLE * 2, True, id="phase_shift"),
        pytest.param(CYCLE[::-1] * 3, False, id="reversed"),
        pytest.param([(ALL, 700)], False, id="static_grasp"),
        pytest.param([(LEFT, 50), (RIGHT, 50)] * 7, False, id="other_modes"),
        pytest.param([(0, 700)], False, id="no_contact"),
    ],
)
def test_similarity_depends_on_order_of_modes(runs, is_pairable):
    alignment = align_mode_sequences(make_segments(runs), make_segments(CYCLE * 3))
    assert (alignment.similarity >= MIN_SIMILARITY) == is_pairable
