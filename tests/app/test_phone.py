"""The exported app, which runs the model in the browser."""

import json
import shutil

import numpy as np
import pillow_heif
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from playwright.sync_api import expect

from plantnet import Predictor
from plantnet.photos.decode import read_pixels
from tests.app.screen import ORIGIN, camera_tags, hosting
from tests.helpers import leaf, snapshot

pytestmark = pytest.mark.skipif(not shutil.which("npm"), reason="needs npm on the PATH")

MODEL_INPUT = """async (name) => {
    const [about, content] = await Promise.all([
        fetch("about.json").then((response) => response.json()),
        fetch(`../${name}`).then((response) => response.arrayBuffer()),
    ]);
    const tags = (await import("./phone/tags.js")).readTags(content);
    const bitmap = await (await import("./phone/decode.js")).decode(content, tags);
    return (await import("./phone/resize.js")).modelInput(bitmap, tags, about).join();
}"""


@pytest.fixture(scope="module")
def exported(plantnet, trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    plantnet("export", trained, "--app", folder)
    return folder


@pytest.fixture
def app(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "cane")


def test_after_one_visit_it_works_offline_and_agrees_with_predict(
    start_browser, app, trained, awkward_photos, tmp_path
):
    photos = sorted(awkward_photos.glob("*/*"))[::2][:22]
    screen, sent = start_browser(), []
    screen.page.context.on("request", lambda request: sent.append((request.method, request.url)))
    with hosting(app) as address:
        expect(screen.open(address).page.locator("#readiness")).to_have_text("Works offline")
        devtools = screen.page.context.new_cdp_session(screen.page)
        assert devtools.send("Page.getInstallabilityErrors") == {"installabilityErrors": []}
        screen.add(photos[:2])
    assert [
        (method, url)
        for method, url in sent
        if method != "GET" or address.rstrip("cane/") not in url
    ] == []

    pillow_heif.from_pillow(leaf(1, 1)).save(tmp_path / "IMG_0001.HEIC", exif=camera_tags())
    (tmp_path / "notes.jpg").write_text("not a photo")
    (tmp_path / "cut.heic").write_bytes((tmp_path / "IMG_0001.HEIC").read_bytes()[:700])
    screen = start_browser(offline=True).open(address)
    screen.add(
        [tmp_path / "notes.jpg", tmp_path / "cut.heic", *photos[2:], tmp_path / "IMG_0001.HEIC"]
    )
    page = screen.page
    expect(page.locator("#summary")).to_contain_text("Result from 23 photos")
    expect(page.locator("#notices")).to_contain_text("2 files could not be used.notes.jpg: not a")
    expect(screen.rows.first.locator("img").first).not_to_have_js_property("naturalWidth", 0)
    assert not page.evaluate("crossOriginIsolated") and len(page.workers) == 1

    saved, predictor = screen.saved(), Predictor(trained)
    assert saved[-1]["origin"] == ORIGIN
    assert saved[-1]["answer"]["likeliest"][0]["name"] == "=1+1"
    for photo, record in zip(photos, saved[:-1], strict=True):
        result, maps = predictor.predict_with_heat(photo)
        answer, heat = record["answer"], maps[result.label]
        best = {"name": result.label, "probability": pytest.approx(result.confidence, abs=0.02)}
        assert answer["likeliest"][0] == best
        assert answer["novelty"] == pytest.approx(result.novelty, abs=0.05)
        assert answer["reason"] == result.reason or abs(result.novelty - 1) < 0.05
        assert np.array(answer["heat"]) == pytest.approx(heat, abs=0.2 * float(np.ptp(heat)))


def test_large_and_turned_photos_become_the_pixels_that_predict_sees(screen, app, tmp_path):
    detail = np.random.default_rng(0).integers(-40, 40, (1001, 1333, 1))
    picture = Image.fromarray((leaf(3, 1).resize((1333, 1001)) + detail).clip(0, 255).astype("u1"))
    for orientation in range(1, 9):
        picture.save(tmp_path / f"{orientation}.jpg", exif=camera_tags(orientation), quality=95)
    picture.resize((4032, 3024), Image.Resampling.NEAREST).save(
        tmp_path / "12.jpg", exif=camera_tags(6)
    )
    picture.putalpha(Image.linear_gradient("L").resize(picture.size))
    gamma = PngInfo()
    gamma.add(b"gAMA", (70_000).to_bytes(4))
    picture.save(tmp_path / "clear.png", compress_level=1, pnginfo=gamma)
    pillow_heif.from_pillow(leaf(4).resize((200, 120))).save(
        tmp_path / "a.heic", exif=camera_tags(6)
    )
    Image.new("RGB", (1, 1), "olive").save(tmp_path / "dot.png")
    with hosting(app) as address:
        screen.page.goto(f"{address}about.json")
        for file in tmp_path.glob("*.*"):
            pixels = np.array(screen.page.evaluate(MODEL_INPUT, file.name).split(","), int)
            assert np.abs(pixels - read_pixels(file, 64).ravel()).mean() < 0.7, file.name


def test_a_reload_gives_a_new_export_and_keeps_the_answers(
    plantnet, screen, app, trained_dual, awkward_photos
):
    page, photos = screen.page, sorted(awkward_photos.glob("*/*"))
    with hosting(app) as address:
        screen.open(address).add(photos[:2])
        plantnet("export", trained_dual, "--app", app)
        model = (app / "model.onnx").read_bytes()
        (app / "model.onnx").write_bytes(model[:1000])  # still on its way to the host
        install = """navigator.serviceWorker.ready.then((registration) => registration.update())
            .then(({ installing }) => new Promise((done) => {
                installing.onstatechange = () => done(installing.state);
            }))"""
        assert page.evaluate(install) == "redundant"
        (app / "model.onnx").write_bytes(model)
        page.reload()
        expect(page.locator("#about-classes li")).to_have_text(["healthy", "rust", "spot"])
        screen.add(photos[2:4])
    names = [{chance["name"] for chance in p["answer"]["likeliest"]} for p in screen.saved()]
    assert names == [{"-ve", "<b>x", "=1+1"}] * 2 + [{"healthy", "rust", "spot"}] * 2
    screen.rows.last.click()
    expect(page.locator("#verdict")).to_contain_text("An earlier model gave this answer")


def test_a_replaced_model_is_refused_only_when_a_photo_needs_it(screen, app, tmp_path):
    leaf(1).save(tmp_path / "leaf.png")
    ask = """async () => {
        const about = await (await fetch("about.json")).json();
        stale.postMessage({ file: await (await fetch("../leaf.png")).blob(), about });
        return new Promise((done) => (stale.onmessage = ({ data }) => done(data)));
    }"""
    page = screen.page
    with hosting(app) as address:
        page.goto(f"{address}about.json")
        with page.expect_event("requestfinished", lambda request: "about" in request.url):
            page.evaluate("stale = new Worker('phone/worker.js', { type: 'module', name: 'old' })")
        page.wait_for_timeout(300)  # for an uncaught error, on which `screen` fails
        assert "replaced" in page.evaluate(ask)["fault"]


def test_the_app_is_small_and_complete_and_replaces_nothing_else(refused, app, trained):
    assert sum(map(len, snapshot(app).values())) < 30e6
    licences = (app / "licences.txt").read_text("utf-8")
    for name in ("MIT License", "GNU LESSER GENERAL PUBLIC LICENSE", "Mozilla Public License"):
        assert name in licences
    assert "Cañas 2024" in (app / "model_card.md").read_text("utf-8")
    assert json.loads((app / "about.json").read_bytes())["onPhone"]
    (app / "index.html").write_text("my own site")
    before = snapshot(app)
    assert "index.html holds something else" in refused("export", trained, "--app", app)
    assert snapshot(app) == before
