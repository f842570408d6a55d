import shutil

import pytest
from PIL import Image

from plantnet.csvfile import read_csv
from tests.helpers import metrics, write_photos


@pytest.fixture
def farms(tmp_path):
    """The second has its own names for the classes, and a copy of a photo from the first."""
    north = write_photos(tmp_path / "north farm", ["healthy", "leaf spot"], 8)
    south = write_photos(tmp_path / "Cañas (v2)", ["sano", "leaf_spots"], 8, first=20)
    Image.open(north / "healthy/0-0.jpg").rotate(180).save(south / "sano/copy.png")
    (tmp_path / "names.csv").write_text("old,new\nsano,healthy\nleaf_spots,leaf spot\n")
    return [f"data.root=[{north},{south}]", f"data.rename={tmp_path / 'names.csv'}"]


def test_sources_join_one_set_with_figures_for_each(plantnet, refused, tiny, farms, tmp_path):
    assert "leaf_spots" in refused("train", *tiny, farms[0])
    run = tmp_path / "run"
    assert "north farm" in plantnet("train", *tiny, *farms, f"out={run}").out
    assert metrics(run)["classes"] == ["healthy", "leaf spot"]
    assert set(metrics(run)["test"]["per_source"]) == {"north farm", "Cañas (v2)"}
    groups = read_csv(run / "splits.csv").set_index("path")["group"]
    assert groups["north farm/healthy/0-0.jpg"] == groups["Cañas (v2)/sano/copy.png"]
    shutil.rmtree(tmp_path / "north farm")  # the stored pixels are enough
    plantnet("evaluate", f"run={run}", f"out={tmp_path / 'again'}")
    assert metrics(tmp_path / "again")["test"] == metrics(run)["test"]


def test_each_source_is_held_out_in_turn_without_its_twins(plantnet, tiny, farms, tmp_path):
    out = tmp_path / "sweep"
    plantnet("train", "-m", *tiny, *farms, "data.split=groups", "fold=0,1", f"out={out}")
    splits = [read_csv(file) for file in sorted(out.glob("*/splits.csv"))]
    tested = [set(photos.query("split == 'test'")["source"]) for photos in splits]
    assert tested == [{"Cañas (v2)"}, {"north farm"}]
    assert [len(photos) for photos in splits] == [32, 32]  # of 33
