import shlex

import numpy as np
import pytest
from scipy.stats import binom

from plantnet.inference.results import chance
from plantnet.inference.summary import interval
from tests.app.screen import stranger
from tests.helpers import ROOT, leaf


@pytest.mark.parametrize("photos", [3, 10, 30, 200, 1000])
def test_a_shares_interval_covers_the_truth(photos):
    counts = np.arange(photos + 1)
    low, high = np.transpose([interval(count, photos) for count in counts])
    for share in np.linspace(0.001, 0.999, 300):
        assert binom.pmf(counts, photos, share)[(low <= share) & (share <= high)].sum() > 0.94
    assert interval(81, 263) == pytest.approx((0.2535, 0.3682), abs=1e-4)  # Newcombe (1998)


def test_a_chance_is_never_100_percent():
    assert list(map(chance, [0.995, 0.9996, 1.0, 0.573])) == ["99.5%", "99.9%", "99.9%", "57.3%"]


def test_each_folder_is_summed_up(plantnet, trained, awkward_photos):
    printed = plantnet("predict", trained, awkward_photos)
    lines = [line for line in printed.out.splitlines() if f"{awkward_photos}/=1+1" in line]
    sure = [line.split()[0] for line in lines if "uncertain" not in line]
    low = round(100 * interval(sure.count("=1+1"), len(sure))[0])
    summary = printed.err.partition(f"{awkward_photos / '=1+1'}: 20 photos\n")[2].splitlines()[0]
    assert summary.startswith(f"  =1+1  {sure.count('=1+1')} of {len(sure)}")
    assert f"95% interval {low}% to" in summary
    assert len(printed.out.splitlines()) == 60 and "another setting" not in printed.err


def test_strangers_get_no_diagnosis_and_the_way_to_adapt(plantnet, trained, tmp_path):
    folder = tmp_path / "new farm"
    folder.mkdir()
    for seed in range(10):
        stranger(folder / f"{seed}.png")
    printed = plantnet("predict", trained, folder, "--explain", tmp_path / "maps")
    assert {tuple(line.split()[:4]) for line in printed.out.splitlines()} == {
        ("?", "-", "uncertain:", "unfamiliar")
    }
    assert (tmp_path / "maps/0.png.unfamiliar.heat.jpg").exists()
    warning, command, *_ = printed.err.splitlines()
    assert "another setting" in warning and "score does not apply" in warning
    assert shlex.split(command)[:4] == ["plantnet", "suggest", str(trained), str(folder)]


def test_a_run_at_chance_says_so_first(plantnet, tmp_path):
    run = next((ROOT / "tests/runs/format1").glob("synthetic*"))
    leaf(0).save(tmp_path / "a.jpg")
    for command in (
        ["predict", run, tmp_path / "a.jpg"],
        ["export", run, "--out", tmp_path / "m.onnx"],
    ):
        assert plantnet(*command).err.startswith("This model scored no better than chance")
