"""`about.json`: what the page knows of its model. page/types.js has the same record."""

import statistics
from collections.abc import Sequence
from pathlib import Path

import msgspec

from plantnet.files import digest, file_sha256
from plantnet.inference import setting
from plantnet.inference.cautions import cautions_about
from plantnet.inference.explain import HEAT_COLOURS, PREVIEW_SIDE
from plantnet.inference.results import percent
from plantnet.inference.summary import novelty_reference
from plantnet.runs.description import read_description
from plantnet.runs.folder import RunFolder
from plantnet.runs.metrics import RunMetrics
from plantnet.scoring.metrics import current_metrics

PAGE = Path(__file__).parent / "page"
MAX_UPLOAD_MB = 50


class Setting(msgspec.Struct, rename="camel"):
    reference: list[float]
    min_photos: int = setting.MIN_PHOTOS
    home_rank: float = setting.HOME_RANK
    standard_errors: float = setting.STANDARD_ERRORS


class About(msgspec.Struct, rename="camel"):
    id: str
    on_phone: bool
    subject: str
    classes: list[str]
    score: str
    cautions: list[str]
    size: int
    jpeg_draft: int
    preview_side: int
    max_megabytes: int
    heat_colours: list[tuple[int, int, int, int]]
    setting: Setting


def describe(runs: Sequence[RunFolder], on_phone: bool, title: str | None = None) -> About:
    description = read_description(runs[0])
    files = [file for run in runs for file in (run.description, run.weights) if file.exists()]
    subject = description.subject or _subject_of_format_1(runs[0])
    return About(
        id=digest([file_sha256(file) for file in files]),
        on_phone=on_phone,
        subject=title or subject,
        classes=description.classes,
        score=_score(runs, subject),
        cautions=cautions_about(runs),
        size=description.preprocessing.size,
        jpeg_draft=description.preprocessing.jpeg_draft,
        preview_side=PREVIEW_SIDE,
        max_megabytes=MAX_UPLOAD_MB,
        heat_colours=HEAT_COLOURS,
        setting=Setting(novelty_reference(runs)),
    )


def _subject_of_format_1(run: RunFolder) -> str:
    if not run.finished:
        return "plant photos"
    root = run.read_config()["data"].get("root")
    return Path(root).stem if root else run.read_metrics().data


def _score(runs: Sequence[RunFolder], subject: str) -> str:
    if not runs[0].finished:
        return "Its scores are not known, as the model was copied without them."
    metrics = [current_metrics(run) for run in runs]
    scores = metrics[0].held_out
    photos = f"photos from the set “{subject}” that it did not learn from"
    if isinstance(metrics[0], RunMetrics) and metrics[0].adaptation:
        photos = "photos from the setting that it was adapted to, each before learning from it"
    elif not metrics[0].test:
        photos = "photos that were used to tune it, which flatters it"
    if len(runs) > 1:
        mean = statistics.fmean(member.held_out.accuracy for member in metrics)
        return (
            f"It joins {len(runs)} models. Each alone was tried on about {scores.photos} {photos}. "
            f"On average they named {percent(mean)} rightly."
        )
    low, high = map(percent, scores.intervals["accuracy"])
    text = (
        f"It was tried on {scores.photos} {photos}, and named {percent(scores.accuracy)} rightly "
        f"(likely {low} to {high})."
    )
    if scores.answered and scores.answered.accuracy is not None:
        text += (
            f" It was sure of {percent(scores.answered.share)} of them, "
            f"and right on {percent(scores.answered.accuracy)} of those."
        )
    return text


def manifest(about: About) -> bytes:
    """What lets a browser install the page as an app."""
    icon = {"src": "icon.png", "sizes": "512x512", "type": "image/png", "purpose": "any maskable"}
    fields = {
        "name": f"{about.subject} · plantnet",
        "short_name": about.subject,
        "start_url": ".",
        "display": "standalone",
        "theme_color": "#14532d",
        "background_color": "#f3f4ec",
        "icons": [icon],
    }
    return msgspec.json.encode(fields)
