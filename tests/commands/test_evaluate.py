import shutil

import pytest
from PIL import Image, ImageOps

from plantnet import Predictor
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


def test_every_file_is_scored_or_left_out_with_its_reason(plantnet, trained, tmp_path):
    other = write_photos(tmp_path / "other", AWKWARD, 3, first=100)
    shutil.copy(other / "-ve/0-100.jpg", other / "-ve/again.jpg")
    (other / "-ve/empty.jpg").touch()
    out = tmp_path / "out"
    said = plantnet("evaluate", f"run={trained}", "data=folder", f"data.root={other}", f"out={out}")
    scored, left = (read_csv(out / name) for name in ("predictions.csv", "left_out.csv"))
    assert (len(scored), len(left)) == (9, 2) and "Left out 1 (identical" in said.err
    answered = metrics(out)["test"]["answered"]["share"]
    assert answered == (scored["uncertain"] == "False").mean() == (scored["reason"] == "").mean()


def test_a_table_maps_another_sets_names(plantnet, trained, tmp_path):
    other = write_photos(tmp_path / "other", ["sano", "roya"], 3, first=100)
    (tmp_path / "names.csv").write_text("sano,'-ve\nroya,'=1+1\n")
    data = ["data=folder", f"data.root={other}", f"data.rename={tmp_path / 'names.csv'}"]
    plantnet("evaluate", f"run={trained}", *data, f"out={tmp_path / 'out'}")
    assert set(read_csv(tmp_path / "out/predictions.csv")["label"]) == set(AWKWARD[:2])


def test_an_evaluation_that_the_user_added_to_is_not_replaced(plantnet, refused, trained, tmp_path):
    job = ["evaluate", f"run={trained}", f"out={tmp_path}"]
    plantnet(*job)
    plantnet(*job)
    with (tmp_path / "predictions.csv").open("a") as table:
        table.write("my note\n")
    before = snapshot(tmp_path)
    assert "predictions.csv" in refused(*job) and snapshot(tmp_path) == before


def test_a_sweeps_ensemble_is_scored_only_on_photos_that_no_member_saw(
    plantnet, refused, tiny, photos, tmp_path
):
    sweep, out = tmp_path / "sweep", tmp_path / "out"
    plantnet("train", "-m", *tiny, "fold=0,1", f"out={sweep}")
    assert "each other's test photos" in refused("evaluate", f"run={sweep}")
    mixed = write_photos(shutil.copytree(photos, tmp_path / "mixed"), count=2, first=100)
    data = ["data=folder", f"data.root={mixed}", "data.grouping=copies"]
    plantnet("evaluate", f"run={sweep}", *data, f"out={out}")
    scored = read_csv(out / "predictions.csv")
    assert (metrics(out)["training_copies_left_out"], len(scored)) == (36, 6)
    expected = [
        result.confidence for result in Predictor(sweep).predict_all(mixed / scored["path"])
    ]
    assert list(scored["confidence"].astype(float)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("elsewhere", [False, True])
def test_photos_from_another_setting_are_called_so_first(plantnet, trained, tmp_path, elsewhere):
    other = write_photos(tmp_path / "other", AWKWARD, 8, first=100)
    for file in other.glob("*/*") if elsewhere else ():
        ImageOps.posterize(Image.open(file), 2).save(file)
    out = tmp_path / "out"
    printed = plantnet(
        "evaluate", f"run={trained}", "data=folder", f"data.root={other}", f"out={out}"
    )
    assert metrics(out)["another_setting"] is elsewhere
    assert ("another setting" in printed.out.partition("Accuracy")[0]) is elsewhere
    assert "plantnet suggest" in printed.out or not elsewhere


def test_a_folder_of_the_users_own_files_is_not_taken_for_an_evaluation(refused, trained, tmp_path):
    for name in ("left_out.csv", "metrics.json"):
        (tmp_path / name).write_text("mine")
    assert "other files" in refused("evaluate", f"run={trained}", f"out={tmp_path}")
