import numpy as np
import pytest

from plantnet.inference.setting import another_setting, reference_values


@pytest.mark.parametrize("batch", [8, 30, 1000])
@pytest.mark.parametrize("validation", [20, 200, 5000])
def test_batches_from_home_pass_and_shifted_ones_are_told(batch, validation):
    random = np.random.default_rng(0)
    home, away = [], []
    for _ in range(100):
        reference = reference_values(random.normal(0.5, 0.1, validation))
        home.append(another_setting(random.normal(0.5, 0.1, batch), reference))
        away.append(another_setting(random.normal(0.75, 0.1, batch), reference))
    assert np.mean(home) <= 0.02
    assert np.mean(away) >= 0.9


def test_too_few_photos_or_no_reference_give_no_verdict():
    reference = reference_values(np.linspace(0, 1, 50))
    assert another_setting([9.0] * 7, reference) is None
    assert another_setting([9.0] * 30, []) is None
