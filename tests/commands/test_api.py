import os
import subprocess
import sys

import nbformat
import pytest
from hydra import compose, initialize_config_dir
from nbclient import NotebookClient

import plantnet as library
from tests.helpers import AWKWARD, ROOT, same_weights, write_photos


@pytest.fixture
def small(tiny_weights):
    return {
        "data": {"grouping": "copies", "folds": 4, "min_epoch": 0, "batch_size": 8},
        "model": "timm",
        "model__name": "test_efficientnet",
        "model__size": 32,
        "model.pretrained": tiny_weights,
        "trainer__accelerator": "cpu",
        "epochs": 2,
    }


def test_keywords_give_the_commands_run_again_and_again(plantnet, tiny, small, photos, tmp_path):
    plantnet("train", *tiny, f"out={tmp_path / 'command'}")
    for name in ("first", "año=1, [a] 'b' ${c}"):
        run = library.train(photos, out=tmp_path / name, **small)
        assert same_weights(run.folder, tmp_path / "command")
    assert len(run.history) == 2 and len(run.predictions) == run.metrics.test.photos == 9
    assert library.evaluate(run).metrics.test == run.metrics.test
    other = write_photos(tmp_path / "other", count=2, first=100)
    assert library.evaluate(run, other).metrics.test.photos == 6


def test_adapting_gives_a_run_that_displays_before_and_after(trained, tmp_path):
    farm = write_photos(tmp_path / "farm", AWKWARD, 4, first=100)
    adapted = library.adapt(trained, farm)
    assert adapted.metrics.adaptation.labelled == 12 and "At home" in repr(adapted)
    assert adapted.predictor().classes == sorted(AWKWARD)


def test_results_display_with_names_as_text(trained, tmp_path):
    result = library.evaluate(trained, out=tmp_path / AWKWARD[2])
    assert f"{result.metrics.test.f1:.3f}" in repr(result) and "<table" in result._repr_html_()
    assert "<b>" not in result._repr_html_()


def test_a_wrong_keyword_gets_the_commands_message(photos):
    with pytest.raises(library.InputError, match="did you mean scheduler"):
        library.train(photos, schedular="step")


def test_the_callers_own_hydra_goes_on_working(small, photos, tmp_path):
    (tmp_path / "mine.yaml").write_text("answer: 42")
    with initialize_config_dir(str(tmp_path), version_base="1.3"):
        library.train(photos, **small)
        assert compose("mine").answer == 42


def test_importing_and_calling_leave_the_process_as_it_was(photos, tiny_weights):
    program = """
import gc, logging, os, random, signal, sys
import cv2, numpy, torch
from PIL import Image, ImageFile, PngImagePlugin

def state():
    return {
        **os.environ,
        "pillow": (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES),
        "png": PngImagePlugin.MAX_TEXT_CHUNK,
        "threads": (cv2.getNumThreads(), torch.get_num_threads()),
        "random": (random.getstate(), numpy.random.get_state()[1].sum()),
        "torch": (torch.get_rng_state().tolist(), torch.is_grad_enabled()),
        "signals": (signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)),
        "process": (gc.get_threshold(), logging.root.manager.disable, os.getcwd(), sys.argv[:]),
    }

torch.set_grad_enabled(False)
before = state()
import plantnet
model = {"name": "test_efficientnet", "size": 32, "pretrained": sys.argv[2]}
run = plantnet.train(sys.argv[1], epochs=1, data__min_epoch=0, data__folds=4, model=model)
plantnet.evaluate(run)
plantnet.audit(sys.argv[1])
list(run.predictor().predict_all(sys.argv[1]))
after = state()
print([key for key in before | after if before.get(key) != after.get(key)])
"""
    # Without what the libraries have already set in this process.
    clean = {
        k: v for k, v in os.environ.items() if k.startswith(("PLANTNET", "PATH", "HF", "HOME"))
    }
    command = [sys.executable, "-c", program, photos, tiny_weights]
    result = subprocess.run(
        command, capture_output=True, text=True, env=clean | {"PYTHONPATH": str(ROOT)}
    )
    assert result.stdout == "[]\n", result.stderr
    assert "GPU available" not in result.stderr and "Warning" not in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a script needs a main guard")
def test_loader_processes_do_not_run_the_callers_script_again(photos, tiny_weights, tmp_path):
    program = """
import sys, plantnet
print("started", flush=True)
model = {"name": "test_efficientnet", "size": 32, "pretrained": sys.argv[2]}
plantnet.train(sys.argv[1], epochs=1, model=model, data__folds=4, data__workers=1)
"""
    (tmp_path / "script.py").write_text(program)
    command = [sys.executable, tmp_path / "script.py", photos, tiny_weights]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "started\n"), result.stderr


def test_the_example_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "docs/example.ipynb", as_version=4)
    NotebookClient(notebook, timeout=240, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pages = [output["data"].get("text/html", "") for output in outputs if "data" in output]
    assert sum("Distinct photos" in page for page in pages) == 1
    assert sum("<td>F1</td>" in page for page in pages) == 2
