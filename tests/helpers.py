"""Small generated photo sets, and ways to run the real commands."""

import base64
import json
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.numpy import load_file

from plantnet.photos.demo import LESIONS, draw_leaf

ROOT = Path(__file__).parents[1]
AWKWARD = ["-ve", "=1+1", "<b>x"]


def leaf(seed, kind=0):
    return Image.fromarray(draw_leaf(list(LESIONS)[kind], seed))


def write_photos(root, classes=("healthy", "rust", "spot"), count=12, first=0, size=(120, 90)):
    """Class folders of distinct leaves. Calls with another `first` share no photo."""
    for kind, name in enumerate(classes):
        (root / name).mkdir(parents=True, exist_ok=True)
        for seed in range(first, first + count):
            leaf(seed, kind).resize(size).save(root / name / f"{kind}-{seed}.jpg", quality=92)
    return root


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def metrics(run):
    return json.loads((run / "metrics.json").read_text("utf-8"))


def same_weights(first, second):
    a, b = (load_file(run / "model.safetensors") for run in (first, second))
    return a.keys() == b.keys() and all(np.array_equal(a[key], b[key]) for key in a)


def pictures(page):
    return [base64.b64decode(x) for x in re.findall(r'base64,([^"]+)', page.read_text("utf-8"))]


def start(*arguments, script="train.py", **options):
    command = [sys.executable, ROOT / script, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen(command, text=True, **pipes, **options)


def finish(process):
    out, err = process.communicate(timeout=240)
    assert process.returncode == 0, err
    return out, err


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.communicate()[1]
        assert time.monotonic() < deadline
        time.sleep(0.01)
