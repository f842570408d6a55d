import shutil

import pytest

from plantnet.errors import InputError
from plantnet.outputs import Outputs


def outputs(folder, purpose="report", own=False):
    return Outputs(folder, purpose, "--out DIR", own)


def test_an_untouched_file_is_replaced_also_after_a_move(tmp_path):
    outputs(tmp_path / "a").write("figures/t.csv", "1")
    moved = shutil.move(tmp_path / "a", tmp_path / "b")
    outputs(moved).write("figures/t.csv", "2")
    assert (moved / "figures/t.csv").read_text() == "2"


@pytest.mark.parametrize("case", ["edited", "foreign", "other purpose"])
def test_any_other_file_is_named_and_kept(tmp_path, case):
    if case != "foreign":
        outputs(tmp_path, "audit" if case == "other purpose" else "report").write("t.csv", "1")
    if case != "other purpose":
        (tmp_path / "t.csv").write_text("1, mine")
    before = (tmp_path / "t.csv").read_text()
    with pytest.raises(InputError, match=r"t\.csv.*--out DIR"):
        outputs(tmp_path, own=case != "foreign").write("t.csv", "2")
    assert (tmp_path / "t.csv").read_text() == before


def test_our_folder_with_no_ledger_loses_nothing(tmp_path):
    (tmp_path / "t.csv").write_text("perhaps edited")
    outputs(tmp_path, own=True).write("t.csv", "new")
    assert {file.read_text() for file in tmp_path.rglob("*.csv")} == {"perhaps edited", "new"}


def test_only_our_own_outdated_files_are_removed(tmp_path):
    for name in ("old", "edited", "new"):
        outputs(tmp_path).write(f"figures/{name}", name)
    (tmp_path / "figures/edited").write_text("mine")
    outputs(tmp_path).remove_others("figures", ["figures/new"])
    assert {file.name for file in (tmp_path / "figures").iterdir()} == {"edited", "new"}
