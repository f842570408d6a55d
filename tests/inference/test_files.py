"""What `predict --csv` and `--explain` write, and what they may replace."""

import pytest

from plantnet.csvfile import read_csv
from tests.app.screen import ORIGIN, camera_tags
from tests.helpers import leaf, snapshot


@pytest.fixture
def plots(tmp_path):
    for name, kind, tags in (("east/row 1", 1, camera_tags()), ("west", 2, b"Exif\0\0broken")):
        (tmp_path / "plots" / name).mkdir(parents=True)
        leaf(0, kind).resize((120, 90)).save(
            tmp_path / "plots" / name / "a.jpg", exif=tags, quality=92
        )
    return tmp_path / "plots"


def test_the_table_ends_with_reason_time_and_place(plantnet, trained, plots, tmp_path):
    plantnet("predict", trained, plots, "--csv", tmp_path / "p.csv")
    table = read_csv(tmp_path / "p.csv")
    first = ["path", "label", "confidence", "uncertain", "error", "p(-ve)", "p(<b>x)", "p(=1+1)"]
    assert list(table) == [*first, "reason", *ORIGIN]
    assert table[list(ORIGIN)].values.tolist() == [list(map(str, ORIGIN.values())), ["", "", ""]]


EDITS = {
    "a column": lambda text: text.replace("\n", ",x\n"),
    "a row": lambda text: text + "checked on Monday\n",
    "a label": lambda text: text.replace(",'=1+1,", ",<b>x,"),
    "a note": lambda text: text.replace("False,,", "False,wrong?,"),
    "a place": lambda text: text.replace(",,,\n", ",,1.5,2.5\n"),
}


@pytest.mark.parametrize("added", EDITS)
def test_only_an_untouched_table_is_replaced(plantnet, refused, trained, plots, tmp_path, added):
    file = tmp_path / "p.csv"
    (plots / "bad.jpg").write_text("not a photo")
    file.write_text("path,label,confidence,uncertain,error,p(a),p(b)\nx.jpg,b,0.7,False,,0.3,0.7\n")
    for _ in range(2):  # the table of 0.2.0, then its own
        assert "1 of 3 files unread" in refused("predict", trained, plots, "--csv", file)
    edited = EDITS[added](file.read_text("utf-8"))
    file.write_text(edited, "utf-8")
    assert "was changed since" in refused("predict", trained, plots, "--csv", file)
    assert file.read_text("utf-8") == edited


def test_heat_maps_keep_the_folders_and_name_the_class(
    plantnet, refused, trained, trained_dual, plots, tmp_path
):
    maps = tmp_path / "maps"
    plantnet("predict", trained_dual, plots, "--explain", maps)
    plantnet("predict", trained, plots / "east", plots / "west/a.jpg", "--explain", maps)
    names = sorted(file.relative_to(maps).as_posix() for file in maps.rglob("*.jpg"))
    assert names == ["east/row 1/a.jpg.=1+1.heat.jpg", "west/a.jpg._b_x.heat.jpg"]
    leaf(0).save(maps / names[1])
    before = snapshot(maps)
    assert "was changed since" in refused("predict", trained, plots, "--explain", maps)
    assert snapshot(maps) == before
