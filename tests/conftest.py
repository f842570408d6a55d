import contextlib
import io
import signal
from typing import NamedTuple

import pytest
import timm
import torch
from safetensors.torch import save_file

from plantnet import cli
from tests.helpers import AWKWARD, write_photos


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session", autouse=True)
def sandbox(tmp_path_factory):
    """Nothing reaches the user's cache, data, working folder or W&B account."""
    home = tmp_path_factory.mktemp("sandbox")
    # A shell makes its background jobs ignore SIGINT, and the commands that we start would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.MonkeyPatch.context() as patch:
        for name in ("PLANTNET_CACHE", "PLANTNET_DATA", "NETRC"):
            patch.setenv(name, str(home / name))
        for name in ("WANDB_DATA_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR"):
            patch.setenv(name, str(home / "wandb"))
        patch.setenv("ORT_DISABLE_TELEMETRY", "1")
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        patch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")
        patch.delenv("WANDB_API_KEY", raising=False)
        patch.chdir(home)
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PLANTNET_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def plantnet():
    """Runs the command line in this process, which saves importing torch each time."""

    def run(*arguments, code=0):
        out, err = io.StringIO(), io.StringIO()
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            outcome = Outcome(cli.main(list(map(str, arguments))), out.getvalue(), err.getvalue())
        for number, handler in handlers.items():
            signal.signal(number, handler)
        assert outcome.code == code, outcome.err
        return outcome

    return run


@pytest.fixture(scope="session")
def refused(plantnet):
    """Runs a command that must fail, and returns its one line of error."""

    def run(*arguments):
        err = plantnet(*arguments, code=1).err
        assert "Traceback" not in err and "Error executing" not in err
        last = err.splitlines()[-1]
        assert last.startswith("Error: ")
        return last

    return run


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="session")
def tiny_weights(tmp_path_factory):
    """A very small network whose batch norms have seen data, standing in for a pretrained one."""
    torch.manual_seed(0)
    network = timm.create_model("test_efficientnet")
    with torch.no_grad():
        for _ in range(30):
            network(torch.randn(16, 3, 32, 32))
    path = tmp_path_factory.mktemp("weights") / "tiny.safetensors"
    save_file(network.state_dict(), path)
    return path


@pytest.fixture(scope="session")
def tiny(photos, tiny_weights):
    """Overrides for a run of about a second."""
    return [
        *("data=folder", f"data.root={photos}", "data.grouping=copies", "data.folds=4"),
        *("data.min_epoch=0", "data.batch_size=8", "trainer.max_epochs=2"),
        *("model=timm", "model.name=test_efficientnet", "model.size=32"),
        *(f"model.pretrained={tiny_weights}", "trainer.accelerator=cpu"),
    ]


@pytest.fixture(scope="session")
def awkward_photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("set") / "Cañas 2024 (v2)", AWKWARD, count=20)


@pytest.fixture(scope="session")
def trained(plantnet, awkward_photos, tmp_path_factory):
    """A real MobileNetV2 run with default settings, on 20 photos a class with awkward names."""
    out = tmp_path_factory.mktemp("runs") / "año=1, [a] 'b' ${c}"
    options = ["data=folder", f"data.root={awkward_photos}", "data.folds=5", "model.size=64"]
    plantnet("train", *options, "trainer.max_epochs=3", f"out={out}")
    return out


@pytest.fixture(scope="session")
def trained_dual(plantnet, photos, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "dual"
    data = ["data=folder", f"data.root={photos}", "data.grouping=copies", "data.min_epoch=64"]
    model = ["model=dual_stream", "model.size=48", "model.widths=[16,16,16]"]
    plantnet("train", *data, *model, "trainer.max_epochs=2", f"out={out}")
    return out
