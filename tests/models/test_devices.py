"""Each branch for a GPU, taken on a machine that need not have one."""

import os
import threading

import pytest
import torch

from plantnet.errors import InputError
from plantnet.models import devices
from plantnet.models.backbone import TimmClassifier
from plantnet.models.devices import full_precision, usable_device
from plantnet.models.fusion import folded
from plantnet.training import hardware
from plantnet.training.hardware import HardwareRequest

OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12020). Please update"
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nSearch for"


@pytest.fixture
def cards(monkeypatch):
    """Lists cards as NVML does, which never tries them. Returns the cards that get tried."""

    def install(count, failure=None, capability=(8, 0)):
        tried = []

        def start(*card):
            tried.extend(card)
            if failure:
                raise RuntimeError(failure)

        def listed():
            return 0 if os.environ.get("CUDA_VISIBLE_DEVICES") == "-1" else count

        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(torch.cuda, "device_count", listed)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: listed() > 0)
        monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
        monkeypatch.setattr(torch.cuda, "_lazy_init", start)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        monkeypatch.setattr(devices, "_run_kernel", start)
        devices._say_once.cache_clear()
        return tried

    return install


@pytest.mark.parametrize(
    ("failure", "capability", "remedy"),
    [
        (OLD_DRIVER, (8, 0), "too old.*update NVIDIA's driver.*cu126"),
        (NO_KERNEL, (7, 0), "no kernel image.*torch<2.15.*cu126"),
        (NO_KERNEL, (13, 0), "newest torch"),
        ("CUDA error: out of memory", (8, 0), "out of memory.*nvidia-smi"),
    ],
)
def test_a_card_that_cannot_be_used_gets_its_remedy(cards, capsys, failure, capability, remedy):
    cards(1, failure, capability)
    for name in ("gpu", "cuda", "cuda:0"):
        with pytest.raises(InputError, match=remedy) as refusal:
            usable_device(name)
        assert "\n" not in str(refusal.value)
    assert usable_device("auto") == usable_device(None) == torch.device("cpu")
    assert capsys.readouterr().err.count("Using the CPU") == 1


def test_the_cpu_trains_beside_a_card_that_cannot_be_used(cards, plantnet, tiny):
    cards(1, OLD_DRIVER)
    assert "Training on cpu" in plantnet("train", *tiny).err
    assert "CUDA_VISIBLE_DEVICES" not in os.environ


def test_a_gpu_is_refused_where_there_is_none(cards, refused, tiny, tmp_path):
    cards(0)
    out = tmp_path / "run"
    assert "no device gpu" in refused("train", *tiny, "trainer.accelerator=gpu", f"out={out}")
    assert not out.exists()


@pytest.mark.parametrize("name", ["cuda:2", "mps", "tpu", "cuda:x", "meta"])
def test_other_names_are_refused(cards, name):
    cards(2)
    with pytest.raises(InputError, match=f"no device {name}"):
        usable_device(name)


def test_a_worker_touches_only_its_own_card(cards, monkeypatch):
    tried = cards(2)
    monkeypatch.setattr(hardware.multiprocessing.current_process(), "name", "LokyProcess-3")
    assert HardwareRequest().choose(False).trainer_arguments()["devices"] == [1]
    assert tried == [torch.device("cuda:1")]
    assert HardwareRequest(devices=2).choose(False).trainer_arguments()["devices"] == 2
    with pytest.raises(InputError, match="has 2 cuda devices, not 3"):
        HardwareRequest(devices=3).choose(False)


def test_precision_follows_the_device(cards, monkeypatch):
    for capability, expected in (((7, 5), "16-mixed"), ((8, 0), "bf16-mixed")):
        cards(1, capability=capability)
        assert HardwareRequest().choose(False).precision == expected
    for native, expected in ((False, "32-true"), (True, "bf16-mixed")):
        monkeypatch.setattr(hardware, "has_native_bf16", lambda native=native: native)
        assert HardwareRequest("cpu").choose(False).precision == expected
    assert HardwareRequest("cpu", precision="16-mixed").choose(False).precision == "bf16-mixed"


def rounds_to_tf32():
    return torch.backends.cudnn.conv.fp32_precision == "tf32"


@pytest.mark.filterwarnings("ignore:Please use the new API")  # the old flag must still be readable
def test_full_precision_lasts_until_every_thread_has_left():
    entered, released = threading.Event(), threading.Event()

    def other():
        with full_precision():
            entered.set()
            released.wait()

    thread = threading.Thread(target=other)
    with pytest.raises(KeyError), full_precision():
        thread.start()
        entered.wait()
        raise KeyError
    meanwhile = rounds_to_tf32()
    released.set()
    thread.join()
    assert not meanwhile and rounds_to_tf32() and torch.backends.cudnn.allow_tf32


@pytest.fixture
def rounding_card(monkeypatch):
    """Convolutions are a little off for as long as TF32 is allowed. Returns their batch sizes."""
    rounded, convolve = [], torch.nn.Conv2d._conv_forward

    def rounding(self, x, *weights):
        if rounds_to_tf32() and not self.training:
            rounded.append(len(x))
            x = x * (1 + 0.05 * torch.randn_like(x))
        return convolve(self, x, *weights)

    monkeypatch.setattr(torch.nn.Conv2d, "_conv_forward", rounding)
    return rounded


def test_batch_norms_are_folded_although_tf32_is_on(rounding_card, tiny_weights):
    network = folded(TimmClassifier(3, "test_efficientnet", 32, str(tiny_weights)))
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in network.modules())


def test_stored_features_and_scores_are_fp32(rounding_card, plantnet, tiny, empty_cache, tmp_path):
    options = ["augment=none", "model.freeze=all", f"out={tmp_path / 'sweep'}"]
    plantnet("train", "-m", *tiny, *options)
    assert set(rounding_card) == {1}  # the blank input by which a new network finds its width
