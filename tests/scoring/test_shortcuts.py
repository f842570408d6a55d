import numpy as np
import pytest

from plantnet.scoring.shortcuts import border_shortcut, size_shortcut

LABELS = np.arange(120) % 3
ALONE = np.arange(120)


@pytest.mark.parametrize("seed", range(3))
def test_a_cue_is_flagged_only_if_it_follows_the_class(seed):
    random = np.random.default_rng(seed)
    for cue, flagged in ((LABELS, True), (random.permutation(LABELS), False)):
        pixels = random.integers(0, 100, (120, 32, 32, 3), np.uint8)
        pixels += random.integers(0, 120, (120, 1, 1, 1), np.uint8)
        pixels[np.arange(120), :, :, cue] += 20
        sizes = np.array([(640, 480), (480, 640), (1024, 768)])[cue]
        assert border_shortcut(LABELS, ALONE, pixels).flagged == flagged
        assert size_shortcut(LABELS, ALONE, sizes).flagged == flagged


def test_twins_do_not_vouch_for_each_other():
    groups = np.arange(120) // 10
    sizes = np.random.default_rng(0).integers(300, 900, (12, 2))[groups]
    assert size_shortcut(groups % 3, ALONE, sizes).flagged
    assert not size_shortcut(groups % 3, groups, sizes).flagged


def test_photos_that_are_all_alike_give_nothing_away():
    assert not size_shortcut(LABELS, ALONE, np.full((120, 2), 256)).flagged
    assert not border_shortcut(LABELS, ALONE, np.full((120, 8, 8, 3), 255, np.uint8)).flagged
