"""Self-contained HTML pages. Jinja escapes every name that a user supplied."""

import base64
import io
from functools import cache
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from plantnet.files import write_text
from plantnet.photos.decode import Photo, open_upright, stored_size


def write_page(path: Path, template: str, **values: object) -> None:
    write_text(path, fill(template, **values))


def fill(template: str, **values: object) -> str:
    return _environment().get_template(template).render(**values)


def photo_uri(photo: Photo, side: int) -> str:
    """Upright and in its own shape, at most `side` pixels long."""
    size = stored_size(photo)
    # A JPEG decodes faster if only its longer side must reach `side`.
    picture = open_upright(photo, max(1, side * min(size) // max(size)))
    picture.thumbnail((side, side))
    return data_uri(np.asarray(picture))  # bare pixels, so no EXIF goes with them


def data_uri(pixels: np.ndarray) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()


@cache
def _environment() -> Environment:
    loader = PackageLoader("plantnet.reports")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
