from types import SimpleNamespace

import numpy as np
import pytest
import torch

from plantnet.data.augment import Augment
from plantnet.data.batches import Requests, epoch_rows
from plantnet.data.datasets import Demo
from plantnet.errors import InputError

NOISE = {"main": {"GaussNoise": {"p": 1}}}


def demo(**options):
    data = Demo(per_class=6, folds=3, size=32, grouping="copies", batch_size=4, **options)
    data.setup()
    return data


def epochs(data, count):
    device = SimpleNamespace(root_device=torch.device("cpu"))
    data.trainer = SimpleNamespace(
        current_epoch=0, global_step=0, global_rank=0, world_size=1, strategy=device
    )
    loader = data.train_dataloader()
    for data.trainer.current_epoch in range(count):
        yield torch.cat([inputs for inputs, _, _ in loader])


def test_views_differ_across_samples_and_epochs_but_not_with_workers():
    alone, shared, reseeded = (
        torch.cat(list(epochs(demo(augment=Augment(NOISE), min_epoch=16, **options), 2)))
        for options in ({"workers": 0}, {"workers": 2}, {"seed": 1})
    )
    assert len(alone.unique(dim=0)) == len(alone) == 32
    assert torch.equal(alone, shared) and not torch.equal(alone, reseeded)


def test_transforms_toss_their_own_coins():
    augment = Augment({"main": {"HorizontalFlip": {"p": 0.5}, "VerticalFlip": {"p": 0.5}}})
    corners = np.arange(4, dtype=np.uint8).reshape(2, 2, 1).repeat(3, 2)
    assert (
        np.bincount([augment(corners, seed)[0, 0, 0] for seed in range(400)], minlength=4).min()
        > 70
    )


def test_fixed_views_repeat_in_every_epoch():
    data = demo(augment=Augment({"itself": {}, **NOISE}, fixed=True), min_epoch=0)
    first, second = (views.unique(dim=0) for views in epochs(data, 2))
    assert len(first) == 2 * len(data.partition.part("train")) and torch.equal(first, second)


def test_only_training_is_augmented():
    data = demo(augment=Augment(NOISE))
    for split, loader in (("val", data.val_dataloader()), ("test", data.test_dataloader())):
        shown = torch.cat([inputs for inputs, _, _ in loader]).numpy()
        assert np.array_equal(shown, data.loaders.plain_inputs(data.partition.part(split))[:])


@pytest.mark.parametrize("devices", [1, 2])
def test_every_row_is_used_once_and_no_batch_has_one_sample(devices):
    for count in range(2 * devices, 70):
        shares = [
            Requests(np.arange(count), 8, 3, 0, lambda: 0, r, devices) for r in range(devices)
        ]
        requests = [request for share in shares for request in share]
        assert sorted(np.concatenate([request.rows for request in requests])) == list(range(count))
        assert min(size for request in requests for size in request.sizes) >= 2


def test_rare_classes_and_small_sets_are_repeated():
    labels = np.repeat([0, 1], [80, 5])
    assert np.bincount(labels[epoch_rows(labels, True, 0)]).tolist() == [80, 15]
    assert len(epoch_rows(labels, False, 200)) == 255


@pytest.mark.parametrize("pipeline", [{"Flop": {}}, {"Blur": {"blur_limt": 3}}])
def test_a_misspelt_transform_is_refused(pipeline):
    with pytest.raises(InputError, match=r"Flop|blur_limt"):
        Augment({"main": pipeline})
