"""When and where a photo was taken, from its EXIF tags."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL.ExifTags import GPS, IFD, Base

from plantnet.photos.decode import open_photo

EXIF_TIME = re.compile(r"([1-9]\d{3}):(\d\d):(\d\d) (\d\d:\d\d:\d\d)")
ZONE = re.compile(r"[+-]\d\d:\d\d")


@dataclass(frozen=True)
class Origin:
    time: str | None = None  # ISO 8601, by the camera's clock
    latitude: float | None = None
    longitude: float | None = None


def read_origin(photo: str | Path | bytes) -> Origin:
    try:
        with open_photo(photo) as image:
            # Pillow would decode a whole PNG to look for tags behind its pixels.
            if image.format == "PNG" and "exif" not in image.info:
                return Origin()
            exif = image.getexif()
            return Origin(_time(exif.get_ifd(IFD.Exif)), *_place(exif.get_ifd(IFD.GPSInfo)))
    except Exception:  # broken tags raise errors of every kind, and a photo is sound without them
        return Origin()


def _time(tags: Mapping[int, Any]) -> str | None:
    written = EXIF_TIME.match(str(tags.get(Base.DateTimeOriginal)))
    zone = ZONE.match(str(tags.get(Base.OffsetTimeOriginal)))
    if not written:
        return None
    return written.expand(r"\1-\2-\3T\4") + (zone[0] if zone else "")


def _place(tags: Mapping[int, Any]) -> tuple[float, float] | tuple[None, None]:
    try:
        latitude = _degrees(tags[GPS.GPSLatitude], tags[GPS.GPSLatitudeRef])
        longitude = _degrees(tags[GPS.GPSLongitude], tags[GPS.GPSLongitudeRef])
    except KeyError, TypeError, ValueError, ZeroDivisionError:
        return None, None
    on_earth = abs(latitude) <= 90 and abs(longitude) <= 180
    # A phone with no fix, or one that withholds it, writes zeros.
    return (latitude, longitude) if on_earth and (latitude or longitude) else (None, None)


def _degrees(parts: tuple[float, float, float], side: str) -> float:
    degrees, minutes, seconds = map(float, parts)
    value = round(degrees + minutes / 60 + seconds / 3600, 6)
    return -value if side in ("S", "W") else value
