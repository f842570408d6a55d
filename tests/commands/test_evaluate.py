import shutil

from PIL import Image

from plantnet.csvfile import read_csv
from tests.helpers import AWKWARD, leaf, metrics, snapshot, write_photos


def test_a_moved_run_gives_its_own_figures_again(
    plantnet, refused, trained, awkward_photos, photos, tmp_path, empty_cache
):
    run = shutil.copytree(trained, tmp_path / "run")
    before = snapshot(run)
    assert "changed or missing" in refused("evaluate", f"run={run}", f"data.root={photos}")
    moved = shutil.copytree(awkward_photos, tmp_path / "photos")
    plantnet("evaluate", f"run={run}", f"data.root={moved}", f"out={tmp_path / 'again'}")
    assert metrics(tmp_path / "again")["test"] == metrics(run)["test"]
    assert "add data=folder" in refused("evaluate", f"run={run}", f"data.root={photos}")
    assert "holds a run" in refused("evaluate", f"run={run}", f"out={run}")
    assert snapshot(run) == before


def test_another_set_is_matched_by_name_without_copies_of_training_photos(
    plantnet, refused, trained, awkward_photos, tmp_path
):
    other = write_photos(tmp_path / "other", AWKWARD, 5, first=100)
    shutil.rmtree(other / AWKWARD[0])
    known = read_csv(trained / "splits.csv").query("split == 'train' and label == '=1+1'")["path"]
    shutil.copy(awkward_photos / known.iloc[0], other / "=1+1/same.jpg")
    Image.open(awkward_photos / known.iloc[1]).rotate(180).resize((200, 150)).save(
        other / "=1+1/turned.png"
    )
    job = [
        "evaluate",
        f"run={trained}",
        "data=folder",
        f"data.root={other}",
        "data.grouping=copies",
    ]
    plantnet(*job, f"out={tmp_path / 'out'}")
    result = metrics(tmp_path / "out")
    assert (result["training_copies_left_out"], result["test"]["photos"]) == (2, 10)
    assert result["test"]["accuracy"] >= 0.8
    (other / "smut").mkdir()
    leaf(500).save(other / "smut/a.jpg")
    assert "'smut'" in refused(*job)


def test_a_missing_run_is_named(refused, tmp_path):
    assert "run is needed" in refused("evaluate")
    assert "not a run folder" in refused("evaluate", f"run={tmp_path}")
