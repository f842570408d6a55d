"""The review page: look at photos, keep, relabel or drop each, and download the label table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from plantnet.files import digest
from plantnet.parallel import in_parallel
from plantnet.photos.decode import Photo
from plantnet.reports.pages import photo_uri, write_page

# The photos of a page share this many pixels, which make about 20 MB.
PAGE_PIXELS = 100_000_000
LONGEST_SIDE = 2048


@dataclass(frozen=True)
class ReviewPhoto:
    """`path` is its row in the table, and `source` is where its pixels are read."""

    path: str
    source: Photo
    guess: str = ""
    note: str = ""


@dataclass(frozen=True)
class ReviewSection:
    """The photos of a set are shown side by side, and can be given one label together."""

    title: str
    note: str
    sets: Sequence[Sequence[ReviewPhoto]]
    folded: bool = False  # hidden until the user opens it


def write_review(
    page: Path,
    title: str,
    table: pd.DataFrame,
    classes: Sequence[str],
    sections: Sequence[ReviewSection],
    template: str = "review.html",
    **values: object,
) -> None:
    """The page downloads `table`, with the user's choices in its `label` column.

    `table` has one row for each `path`, shown or not. A dropped photo gets an empty label.
    `template` may extend review.html and fill its `intro` block from `values`.
    """
    shown = {p.path: p.source for section in sections for photos in section.sets for p in photos}
    side = min(LONGEST_SIDE, math.isqrt(PAGE_PIXELS // max(len(shown), 1)))
    pictures = in_parallel(lambda source: photo_uri(source, side), list(shown.values()))
    rows = table.fillna("").astype(str).to_numpy().tolist()
    review = {
        # Browsers give all local files one storage, so each review needs a key of its own.
        "key": f"plantnet-review-{digest([title, rows])}",
        "columns": list(table.columns),
        "rows": rows,
        "classes": list(classes),
        "pictures": list(zip(shown, pictures, strict=True)),
    }
    write_page(page, template, title=title, sections=sections, review=review, **values)
