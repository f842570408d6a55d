import json
import shutil

import numpy as np
import pytest
from PIL import Image

from plantnet import InputError, Predictor, errors
from plantnet.csvfile import read_csv
from tests.helpers import AWKWARD, leaf


def test_predictions_agree_with_the_runs_own(plantnet, trained, awkward_photos):
    own = read_csv(trained / "predictions.csv")
    paths = [awkward_photos / path for path in own["path"]]
    results = json.loads(plantnet("predict", trained, *paths, "--json").out)
    assert [result["label"] for result in results] == list(own["predicted"])
    assert [r["confidence"] for r in results] == pytest.approx(
        list(own["confidence"].astype(float)), abs=1e-4
    )
    assert list(results[0]) == [
        "path",
        "label",
        "confidence",
        "uncertain",
        "probabilities",
        "reason",
    ]
    assert set(results[0]["probabilities"]) == set(AWKWARD)


def test_paths_images_and_arrays_agree(trained, awkward_photos, tmp_path):
    predictor, path = Predictor(trained), awkward_photos / "-ve/0-0.jpg"
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(path).transpose(Image.Transpose.ROTATE_90).save(tmp_path / "side.png", exif=exif)
    forms = [path, str(path), Image.open(path), np.asarray(Image.open(path)), tmp_path / "side.png"]
    assert len({str(predictor.predict(form).probabilities) for form in forms}) == 1
    with pytest.raises(InputError, match=r"gone\.jpg"):
        predictor.predict("gone.jpg")


def test_a_photo_of_something_else_is_uncertain(trained, awkward_photos):
    random = np.random.default_rng(0)
    blocks = [random.integers(256, size=(n, n, 3), dtype=np.uint8) for n in range(2, 22)]
    predictor = Predictor(trained)
    strange = [
        np.asarray(Image.fromarray(b).resize((64, 64), Image.Resampling.NEAREST)) for b in blocks
    ]
    assert np.mean([result.uncertain for result in predictor.predict_all(strange)]) >= 0.9
    assert np.mean([result.uncertain for result in predictor.predict_all(awkward_photos)]) <= 0.2


def test_one_bad_file_does_not_stop_the_rest(plantnet, refused, trained, tmp_path):
    folder = tmp_path / "in"
    for name in ("a/x (1).jpeg", "b/x (1).jpeg"):
        (folder / name).parent.mkdir(parents=True)
        leaf(300, 1).save(folder / name)
    (folder / "a/bad.jpg").write_text("not a photo")
    outputs = ["--json", "--csv", tmp_path / "p.csv", "--explain", tmp_path / "maps"]
    results = json.loads(plantnet("predict", trained, folder, *outputs, code=1).out)
    assert list(results[0]) == ["path", "error"]
    assert list(read_csv(tmp_path / "p.csv")["label"]) == ["", "=1+1", "=1+1"]
    assert ",'=1+1," in (tmp_path / "p.csv").read_text("utf-8")
    assert len(list((tmp_path / "maps").rglob("*.jpg"))) == 2
    assert "inside the photo folder" in refused(
        "predict", trained, folder, "--explain", folder / "m"
    )
    (tmp_path / "labels.csv").write_text("path,label\n")
    assert "something else" in refused("predict", trained, folder, "--csv", tmp_path / "labels.csv")


def test_a_damaged_or_newer_run_is_named(refused, trained, tmp_path):
    run = shutil.copytree(trained, tmp_path / "run")
    leaf(0).save(tmp_path / "a.jpg")
    assert "no device gpu" in refused("predict", run, tmp_path / "a.jpg", "--device", "gpu")
    (run / "predictor.onnx").write_bytes(b"cut")
    assert "predictor.onnx is damaged" in refused("predict", run, tmp_path / "a.jpg")
    (run / "predictor.onnx").unlink()
    (run / "model.safetensors").write_bytes(b"cut")
    assert "model.safetensors is missing or damaged" in refused("predict", run, tmp_path / "a.jpg")
    (run / "model.json").write_text('{"format": 99}')
    assert "newer plantnet" in refused("predict", run, tmp_path / "a.jpg")


@pytest.mark.parametrize("command", ["export", "serve"])
def test_a_missing_extra_is_named_with_its_install_command(refused, monkeypatch, command):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    assert f'pip install ".[{command}]"' in refused(command, "run")
