import numpy as np
import pytest
import torch

from plantnet.data.augment import Augment
from plantnet.data.features import FeatureStore
from plantnet.models.backbone import TimmClassifier
from plantnet.models.fusion import folded
from plantnet.models.trunk import split_frozen
from plantnet.photos.catalog import build_catalog
from plantnet.photos.sources import list_folder
from tests.helpers import leaf, write_photos


@pytest.fixture
def features(tmp_path, tiny_weights):
    root = write_photos(tmp_path, ["a"], 1)

    def stored(size=32, freeze=3, angle=30, scale=1.0):
        network = TimmClassifier(2, "test_efficientnet", size, str(tiny_weights), freeze)
        network.body.conv_stem.weight.mul_(scale)
        augment = Augment({"turned": {"Rotate": {"limit": angle, "p": 1}}}, fixed=True)
        trunk = split_frozen(folded(network))[0]
        hashes = list(build_catalog(list_folder(root), [size], "identical").photos["sha256"])
        return FeatureStore(trunk, size, augment, torch.device("cpu")).rows(hashes, [0])[:]

    return stored


@pytest.mark.parametrize("change", [{"size": 40}, {"freeze": 2}, {"angle": 10}, {"scale": 1.1}])
def test_changed_settings_never_reuse_features(features, change):
    assert not np.array_equal(features(), features(**change))


def test_features_are_reused_until_the_photo_changes(features, tmp_path, monkeypatch):
    before = features()
    with monkeypatch.context() as patch:
        patch.delattr(FeatureStore, "_view")
        assert np.array_equal(features(), before)
    leaf(7).save(tmp_path / "a/0-0.jpg")
    assert not np.array_equal(features(), before)
