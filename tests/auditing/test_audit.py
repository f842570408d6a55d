import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from plantnet.auditing import page
from tests.helpers import AWKWARD, leaf, pictures, snapshot, write_photos
from tests.photos.scenes import edited, save_all, scene


@pytest.fixture
def audit(plantnet, tmp_path):
    def run(*options):
        arguments = [tmp_path / "p", "--json", "--out", tmp_path / "out", *options]
        return json.loads(plantnet("audit", *arguments).out)

    return run


def paths(sets):
    return [sorted(photo["path"] for photo in photos) for photos in sets]


def test_each_planted_fault_is_found_and_no_photo_changes(audit, tmp_path):
    root = tmp_path / "p"
    write_photos(root / "train", AWKWARD, 25)
    write_photos(root / "test", AWKWARD, 2, first=50)
    shutil.copy(root / "train/-ve/0-0.jpg", root / "train/-ve/same.jpg")
    ImageOps.mirror(Image.open(root / "train/<b>x/2-1.jpg")).save(root / "test/<b>x/leak.png")
    shutil.copy(root / "train/=1+1/1-2.jpg", root / "train/-ve/conflict.jpg")
    (root / "train/=1+1/1-3.jpg").rename(root / "train/-ve/wrong.jpg")
    (root / "train/-ve/empty.jpg").touch()
    before = snapshot(root)
    found = audit()
    assert found["identical_copies"] == 2 and set(found["classes"]) == set(AWKWARD)
    assert paths(found["copy_groups"]) == [["test/<b>x/leak.png", "train/<b>x/2-1.jpg"]]
    assert any("test/<b>x/leak.png" in leak for leak in paths(found["leaks"]))
    assert paths(found["label_conflicts"]) == [["train/-ve/conflict.jpg", "train/=1+1/1-2.jpg"]]
    assert [entry["path"] for entry in found["unreadable"]] == ["train/-ve/empty.jpg"]
    assert found["suspect_labels"][0]["path"] == "train/-ve/wrong.jpg"
    written = tmp_path / "out/audit.html"
    assert len(pictures(written)) >= 7 and "<b>" not in written.read_text("utf-8")
    assert snapshot(root) == before


@pytest.mark.parametrize("tell_tale", [True, False])
def test_borders_and_sizes_are_flagged_only_if_they_follow_the_class(audit, tmp_path, tell_tale):
    random = np.random.default_rng(0)
    for kind in range(3):
        (tmp_path / f"p/{kind}").mkdir(parents=True)
        for seed in range(30):
            cue = kind if tell_tale else random.integers(3)
            tint = random.integers(90, 130, 3) + 50 * (np.arange(3) == cue)
            photo = ImageOps.expand(leaf(seed, kind), 16, tuple(tint.tolist()))
            photo.resize((100 + 10 * cue, 100)).save(tmp_path / f"p/{kind}/{seed}.jpg")
    shortcuts = audit("--no-bursts")["shortcuts"]
    assert [shortcuts[cue]["flagged"] for cue in ("border", "image_size")] == [tell_tale] * 2


def test_a_table_with_straddling_groups_and_two_spellings(audit, tmp_path):
    write_photos(tmp_path / "p", ["all"], 3)
    rows = ["file,label,plot,split", "0-0,Rust,a,train", "0-1,rust ,a,test", "0-2,spot,b,train"]
    (tmp_path / "t.csv").write_text("\n".join(rows))
    found = audit("--no-bursts", "--labels", tmp_path / "t.csv", "--column", "group=plot")
    assert found["spelling_variants"] == [["Rust", "rust"]]
    assert found["groups_across_splits"] == ["a"]


def test_unlabelled_photos_in_several_folders_get_their_twins(plantnet, tmp_path):
    copy = edited(scene(0), np.random.default_rng(0))
    save_all(tmp_path, {"a/0": scene(0), "a/1": scene(1), "b/0": copy, "b/1": scene(2)})
    outcome = plantnet("audit", tmp_path / "a", tmp_path / "b", "--json", "--out", tmp_path / "out")
    found = json.loads(outcome.out)
    assert (found["files"], found["unlabelled"], found["classes"]) == (4, 4, {})
    assert paths(found["copy_groups"]) == [["a/0.jpg", "b/0.jpg"]]
    assert found["label_conflicts"] == found["leaks"] == []


def test_a_full_page_keeps_the_fault_in_view_and_counts_the_rest(audit, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_IN_A_SET", 2)
    monkeypatch.setattr(page, "MOST_PHOTOS", 3)
    photos = {f"train/a/{number}": scene(0) for number in range(5)} | {"val/a/leak": scene(0)}
    save_all(tmp_path / "p", photos | {"train/a/x": scene(1), "train/a/y": scene(1)})
    assert [len(leak) for leak in audit()["leaks"]] == [6]
    text = (tmp_path / "out/audit.html").read_text("utf-8")
    assert re.findall(r'data-path="(.*?)"', text) == ["train/a/0.jpg", "val/a/leak.jpg"]
    assert re.findall(r"no room for (\d+)", text) == ["4", "2"]


def test_an_audit_replaces_its_own_files_only(audit, refused, tmp_path):
    write_photos(tmp_path / "p", count=1)
    assert audit() == audit()
    (tmp_path / "out/audit.html").write_text("my notes")
    assert "audit.html" in refused("audit", tmp_path / "p", "--out", tmp_path / "out")
    assert (tmp_path / "out/audit.html").read_text() == "my notes"


def test_offline_only_the_check_of_labels_is_skipped(audit, tmp_path, monkeypatch, empty_cache):
    def unreachable(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr("timm.create_model", unreachable)
    write_photos(tmp_path / "p", count=6)
    found = audit()
    assert found["suspect_labels"] is None
    assert found["burst_groups"] is not None and found["shortcuts"]
