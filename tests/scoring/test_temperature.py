import pytest
import torch

from plantnet.scoring.calibration import best_temperature


def test_calibration_undoes_overconfidence():
    generator = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(5000, 4, generator=generator)
    targets = torch.multinomial(logits.softmax(1), 1, generator=generator)[:, 0]
    assert best_temperature(3 * logits, targets) == pytest.approx(3, rel=0.06)
