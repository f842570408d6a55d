"""The page, with its answers from the server."""

import random
from dataclasses import asdict

import pillow_heif
import pytest
from PIL import Image
from playwright.sync_api import expect

from plantnet import Predictor
from plantnet.csvfile import read_csv
from plantnet.inference.results import Prediction, percent
from plantnet.inference.summary import summarise
from tests.app.screen import DESKTOP, ORIGIN, PHONE, Screen, camera_tags, serving, stranger
from tests.helpers import leaf, write_photos

TOO_SMALL = """[...document.querySelectorAll('button, select, a, .toggle')]
    .filter((e) => e.checkVisibility() && Math.min(e.offsetWidth, e.offsetHeight) < 48)
    .map((e) => e.outerHTML)"""


@pytest.fixture(scope="module")
def address(trained):
    with serving(trained, "farm.test") as served:
        yield served


@pytest.fixture
def known(awkward_photos):
    return sorted(awkward_photos.glob("=1+1/*"))[:4] + sorted(awkward_photos.glob("<b>x/*"))[:1]


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_a_plot_gets_an_answer_for_each_photo(screen, address, trained, known, tmp_path, viewport):
    page, requested = screen.page, []
    page.on("request", lambda request: requested.append(request.url))
    page.set_viewport_size(viewport)
    (tmp_path / "<b>x.jpg").write_text("not a photo")
    odd = stranger(tmp_path / "odd.png")
    screen.open(address).add([tmp_path / "<b>x.jpg", *known, odd])

    expect(page.locator("#notices")).to_contain_text("<b>x.jpg: not a known image format")
    expected = Predictor(trained).summarise(Predictor(trained).predict_all([*known, odd]))
    first = expected.shares[0]
    shown = f"{first.count} of {expected.counted} · likely {percent(first.low)} to"
    expect(page.locator("#shares li").first).to_contain_text(
        f"=1+1{percent(first.count / expected.counted)}{shown}"
    )
    expect(page.locator("#uncounted")).to_contain_text(f"{expected.unfamiliar} not recognised")
    expect(screen.rows).to_have_count(6)
    expect(page.locator("#photos canvas")).to_have_count(6 - expected.unfamiliar)
    assert "100% sure" not in page.inner_text("#photos") and not page.locator("b").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]

    screen.rows.first.click()
    expect(page.locator("#verdict")).to_contain_text("No diagnosis")
    assert not page.locator("#photo canvas, #chances li").count()
    screen.press("Back")
    screen.press("About")
    for words in ("A model for Cañas 2024 (v2)", "<b>x", "that it did not learn from"):
        expect(page.locator("#about")).to_contain_text(words)
    assert page.evaluate(TOO_SMALL) == []
    assert all(url.removeprefix("blob:").startswith(address) for url in requested)


def test_over_plain_http_the_rear_camera_takes_a_photo_of_any_format(screen, address, tmp_path):
    page = screen.open(address).page
    assert not page.evaluate("isSecureContext")
    expect(page.locator("#camera")).to_have_attribute("capture", "environment")
    pillow_heif.from_pillow(leaf(1, 1)).save(tmp_path / "IMG_0001.HEIC", exif=camera_tags())
    leaf(2, 1).save(tmp_path / "scan.tif")
    Image.new("RGB", (1, 5000)).save(tmp_path / "thread.png")
    for name in ("IMG_0001.HEIC", "scan.tif", "thread.png"):
        screen.add([tmp_path / name], "Take photo")
        expect(screen.rows.first).to_contain_text(name)
        expect(screen.rows.first.locator("img").first).not_to_have_js_property("naturalWidth", 0)
    assert screen.saved()[0]["origin"] == ORIGIN
    screen.rows.first.click()
    screen.add([tmp_path / "scan.tif"], "Take another")
    expect(screen.rows).to_have_count(4)


def test_adapt_learns_from_the_download_only_what_a_person_said(
    plantnet, trained, screen, address, known, tmp_path
):
    page = screen.open(address).page
    (tmp_path / "=1+1.jpg").write_bytes(known[4].read_bytes())
    leaf(5, 1).save(tmp_path / "año.jpg", exif=camera_tags())
    screen.press("New plot")
    screen.name_it('=1+1, "<b>x"')
    new = sorted(write_photos(tmp_path, ["a", "b", "c"], count=2, first=100).glob("[abc]/*"))
    files = [known[0], *new[:5], tmp_path / "=1+1.jpg", tmp_path / "año.jpg"]
    screen.add(files)
    screen.rows.nth(7).click()
    screen.press("Yes, it is =1+1")
    expect(page.locator("#verdict")).to_contain_text("Confirmed by you")
    for row, option in ((6, "-ve"), (5, "Something else…"), (4, "Tizón"), (3, "Tizón")):
        screen.press("Back")
        screen.rows.nth(row).click()
        page.select_option("#correction", label=option)
        if option == "Something else…":
            screen.name_it("Tizón")
        expect(page.locator("#verdict")).to_contain_text("by you")
    screen.press("Back")

    screen.open(address)
    expect(page.locator("#shares")).to_contain_text("Tizón")
    folder = tmp_path / "download"
    table = screen.download(folder)
    assert list(table["label"]) == ["=1+1", "-ve", *["Tizón"] * 3, "", "", ""]
    assert list(table["answer"][[0, 6]]) == ["=1+1", "<b>x"]
    assert set(table["plot"]) == {'=1+1, "<b>x"'}
    assert list(table.iloc[7][list(ORIGIN)]) == list(map(str, ORIGIN.values()))
    assert [(folder / path).read_bytes() for path in table["path"]] == [
        f.read_bytes() for f in files
    ]
    text = (folder / "labels.csv").read_text("utf-8")
    assert text.count("=1+1") == text.count("'=1+1")
    plantnet("adapt", trained, folder.with_suffix(".zip"), "--out", tmp_path / "adapted")
    learned = read_csv(tmp_path / "adapted/splits.csv")
    assert sorted(filter(None, learned["label"])) == ["-ve", "=1+1", *["Tizón"] * 3]
    assert Predictor(tmp_path / "adapted").classes == ["-ve", "<b>x", "=1+1", "Tizón"]


def test_plots_are_kept_apart_renamed_and_deleted(screen, address, known, tmp_path):
    page = screen.open(address).page
    other_tab = Screen(page.context.new_page()).open(address)
    page.bring_to_front()
    screen.add(known[:2])
    screen.press("New plot")
    screen.name_it("East")
    screen.add(known[2:])
    screen.press("Rename plot")
    screen.name_it("Plot 1")
    expect(page.locator("#question")).to_contain_text("Another plot has that name")
    screen.name_it("West")
    table = screen.download(tmp_path / "all", "Download all plots")
    assert list(table["plot"]) == ["Plot 1"] * 2 + ["West"] * 3
    expect(other_tab.page.locator("#plot option")).to_have_text(["Plot 1", "West"])
    for choice in ("Cancel", "Delete"):
        screen.press("Delete plot")
        screen.press(choice)
    expect(page.locator("#plot option")).to_have_text(["Plot 1"])
    assert len(screen.saved()) == 2


def test_full_storage_is_said_and_its_photos_can_still_be_downloaded(
    start_browser, trained, known, tmp_path
):
    with serving(trained) as address:
        screen = start_browser()
        devtools = screen.page.context.new_cdp_session(screen.page)
        origin = {"origin": address.rstrip("/")}
        devtools.send("Storage.overrideQuotaForOrigin", origin | {"quotaSize": 300_000})
        big = tmp_path / "big.jpg"
        big.write_bytes(known[0].read_bytes() + bytes(2_000_000))
        screen.open(address).add([known[1], big])
        notices = screen.page.locator("#notices")
        expect(notices).to_contain_text("Storage is full or blocked: 1 photo not saved")
        table = screen.download(tmp_path / "download")
        assert (tmp_path / "download" / table["path"][1]).read_bytes() == big.read_bytes()
        devtools.send("Storage.overrideQuotaForOrigin", origin)
        screen.press("Try saving again")
        expect(notices).to_be_empty()
        assert [bool(photo["answer"]) for photo in screen.saved()] == [True, True]


def test_photos_wait_while_the_server_is_away(screen, address, known, tmp_path):
    page = screen.open(address).page
    with (tmp_path / "film.jpg").open("wb") as file:
        file.truncate(50 * 2**20 + 1)
    page.route("**/answer", lambda route: route.abort())
    screen.add([*known[:2], tmp_path / "film.jpg"])
    for words in ("did not answer", "2 photos waiting", "film.jpg: larger than 50 MB"):
        expect(page.locator("#notices")).to_contain_text(words)
    page.unroute("**/answer")
    screen.open(address).press("Answer now")
    expect(page.locator("#summary")).to_contain_text("Result from 2 photos")


def test_the_page_warns_of_another_setting_and_of_a_useless_model(screen, address, tmp_path):
    def useless(route):
        about = screen.page.request.get(
            route.request.url.replace("farm.test", "127.0.0.1"), headers={"Host": "farm.test"}
        ).json()
        route.fulfill(json=about | {"cautions": ["No better than chance."]})

    screen.page.route("**/about.json", useless)
    screen.open(address).add([stranger(tmp_path / f"{number}.png") for number in range(9)])
    expect(screen.page.locator("#setting")).to_be_visible()
    expect(screen.page.locator("#notices")).to_have_text("No better than chance.")


def test_the_page_sums_up_by_the_same_rule_as_predict(screen, address):
    page, chance, classes = screen.open(address).page, random.Random(0), ["a", "b", "c"]
    script = """async ([photos, classes, reference]) => {
        const about = await (await fetch("about.json")).json();
        const { summarise } = await import("./summary.js");
        return summarise(photos, { id: "m", classes, setting: { ...about.setting, reference } });
    }"""
    verdicts = set()
    for _ in range(40):
        reference = [chance.random() for _ in range(chance.choice([0, 7, 30, 200]))]
        shift, predictions, photos = 0.6 * chance.random(), [], []
        for _ in range(chance.choice([0, 1, 7, 8, 30, 90])):
            label = chance.choice("aaab")
            reason = chance.choice([None, None, "doubtful", "unfamiliar"])
            novelty = shift + chance.random()
            predictions.append(Prediction(None, label, 1, bool(reason), {}, reason, novelty))
            answer = {"model": "m", "likeliest": [{"name": label}], "reason": reason}
            photos.append({"label": "", "answer": answer | {"novelty": novelty}})
        expected = asdict(summarise(predictions, classes, reference))
        verdicts.add(expected["another_setting"])
        expected["anotherSetting"] = expected.pop("another_setting")
        expected["shares"] = [pytest.approx(share) for share in expected["shares"]]
        assert page.evaluate(script, [photos, classes, reference]) == expected
    assert verdicts == {None, True, False}

    shares = [0, 0.001, 0.005, 0.125, 0.995, 0.9999, 1]
    script = "(s) => import('./words.js').then((w) => [s.map(w.percent), w.chance(1)])"
    assert page.evaluate(script, shares) == [list(map(percent, shares)), "99%"]
    assert list(map(percent, shares)) == ["0%", "<1%", "1%", "13%", "99%", "99%", "100%"]
