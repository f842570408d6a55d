"""The photos of a run's report: its mistakes, by their kind, and its attention."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from plantnet.parallel import in_parallel
from plantnet.photos.decode import Photo, UnreadablePhoto
from plantnet.photos.pixels import pixel_store
from plantnet.reports.pages import data_uri, photo_uri

if TYPE_CHECKING:
    from plantnet.models.classifier import Classifier

MOST_CELLS = 300
MOST_CAPTIONED = 18
LONGEST_SIDE = 1280


class Allowance(NamedTuple):
    """What a page may spend on its mistakes. The photos share the pixels, as squares."""

    photos: int
    pixels: int
    characters: int = 3_800_000


FULL = Allowance(photos=100, pixels=100 * 384**2)
BRIEF = Allowance(photos=6, pixels=6 * 384**2)


class Picture(NamedTuple):
    uri: str
    caption: str


@dataclass
class Cell:
    label: str
    predicted: str
    count: int
    pictures: list[Picture] = field(default_factory=list)


def mistakes_by_cell(predictions: pd.DataFrame, allowance: Allowance) -> list[Cell]:
    """The fullest cells first. They take turns to show a photo, each its most confident first."""
    wrong = _wrong(predictions)
    if wrong.empty:
        return []
    by_cell = wrong.groupby(["label", "predicted"], sort=False)
    sizes = by_cell.size().sort_values(ascending=False, kind="stable").head(MOST_CELLS)
    cells = {(label, called): Cell(label, called, n) for (label, called), n in sizes.items()}
    queue = wrong.assign(turn=by_cell.cumcount(), rank=-by_cell["path"].transform("size"))
    queue = queue[pd.MultiIndex.from_frame(queue[["label", "predicted"]]).isin(list(cells))]
    chosen = queue.sort_values(["turn", "rank"], kind="stable").head(allowance.photos)

    side = min(LONGEST_SIDE, math.isqrt(allowance.pixels // max(len(chosen), 1)))
    uris = in_parallel(lambda file: _picture(file, side), list(chosen["file"]))
    spent = 0
    for row, uri in zip(chosen.itertuples(), uris, strict=True):
        spent += len(uri)
        if uri and spent <= allowance.characters:
            flag = ", flagged as uncertain" if getattr(row, "uncertain", False) else ""
            caption = f"{row.confidence:.0%} sure{flag}: {row.path}"
            cells[row.label, row.predicted].pictures.append(Picture(uri, caption))
    return list(cells.values())


def captioned_mistakes(predictions: pd.DataFrame, size: int) -> list[tuple[np.ndarray, str]]:
    """The most confident ones, as the model saw them."""
    return _captioned(_wrong(predictions).head(MOST_CAPTIONED), size)


def attention_pictures(predictions: pd.DataFrame, network: Classifier) -> list[Picture]:
    """One photo of each class, if the network has an attention map."""
    import torch

    from plantnet.inference.explain import overlay

    photos = _captioned(predictions.drop_duplicates("label").head(MOST_CAPTIONED), network.size)
    if not photos:
        return []
    with torch.no_grad():
        maps = network.attention_map(torch.from_numpy(np.stack([pixels for pixels, _ in photos])))
    if maps is None:
        return []
    return [
        Picture(data_uri(overlay(pixels, heat)), caption)
        for (pixels, caption), heat in zip(photos, maps.numpy(), strict=True)
    ]


def _wrong(predictions: pd.DataFrame) -> pd.DataFrame:
    wrong = predictions[predictions["label"] != predictions["predicted"]]
    return wrong.sort_values(["confidence", "path"], ascending=[False, True])


def _picture(file: Photo | None, side: int) -> str:
    """Empty if the photo has gone since it was scored."""
    if file is None:
        return ""
    try:
        return photo_uri(file, side)
    except UnreadablePhoto:
        return ""


def _captioned(photos: pd.DataFrame, size: int) -> list[tuple[np.ndarray, str]]:
    store = pixel_store(size)
    photos = photos[~photos["sha256"].isin(store.missing(photos["sha256"]))]
    if photos.empty:
        return []
    captions = [
        f"{row.label}, called {row.predicted} ({row.confidence:.0%}): {row.path}"
        for row in photos.itertuples()
    ]
    return list(zip(store.rows(photos["sha256"])[:], captions, strict=True))
