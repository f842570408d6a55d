import io
import struct
import subprocess
import sys
import zlib
from unittest.mock import Mock

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, PngImagePlugin

from plantnet.parallel import in_parallel
from plantnet.photos import appearance
from plantnet.photos.decode import (
    UnreadablePhoto,
    open_upright,
    read_pixels,
    read_sizes,
    stored_size,
)
from tests.helpers import leaf

UPRIGHT = leaf(0, 2).resize((96, 64))
T = Image.Transpose
STORED_AS = {
    2: T.FLIP_LEFT_RIGHT,
    3: T.ROTATE_180,
    4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE,
    6: T.ROTATE_90,
    7: T.TRANSVERSE,
    8: T.ROTATE_270,
}


def gap(photo, expected=UPRIGHT):
    return np.abs(read_pixels(photo, 32).astype(int) - read_pixels(expected, 32)).mean()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_comes_out_upright(tmp_path, orientation, suffix):
    stored = UPRIGHT.transpose(STORED_AS[orientation]) if orientation > 1 else UPRIGHT
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"a.{suffix}"
    stored.save(path, exif=exif, **({} if suffix == "tif" else {"quality": 95}))
    assert gap(path) < 2
    assert gap(Image.open(path)) < 2


@pytest.mark.parametrize(
    "suffix", ["JPG", "png", "webp", "tiff", "bmp", "gif", "avif", "HEIC", "jp2", "ppm"]
)
def test_each_format_gives_the_same_picture(tmp_path, suffix):
    picture = pillow_heif.from_pillow(UPRIGHT) if suffix == "HEIC" else UPRIGHT
    picture.save(tmp_path / f"a.{suffix}")
    assert gap(tmp_path / f"a.{suffix}") < 3


def test_a_mistyped_exif_tag_does_no_harm(tmp_path):
    tags = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    UPRIGHT.transpose(STORED_AS[6]).save(tmp_path / "a.jpg", exif=exif, quality=95)
    assert gap(tmp_path / "a.jpg") < 2


def test_deep_grey_is_scaled_not_clipped(tmp_path):
    Image.fromarray(np.full((8, 8), 100 * 257, np.uint16)).save(tmp_path / "a.png")
    assert (read_pixels(tmp_path / "a.png", 4) == 100).all()


def test_what_lies_under_transparent_pixels_is_hidden(tmp_path):
    Image.new("RGBA", (8, 8), (255, 0, 0, 0)).save(tmp_path / "alpha.png")
    Image.new("RGB", (8, 8), "red").quantize().save(tmp_path / "palette.png", transparency=0)
    for path in tmp_path.iterdir():
        assert (read_pixels(path, 4) == 255).all()


def test_cmyk_keeps_its_colours(tmp_path):
    UPRIGHT.convert("CMYK").save(tmp_path / "a.jpg", quality=95)
    assert gap(tmp_path / "a.jpg") < 2


def test_arrays_equal_images_and_wrong_ones_are_refused():
    assert gap(np.asarray(UPRIGHT)) == gap(np.asarray(UPRIGHT) / 255) == 0
    with pytest.raises(UnreadablePhoto, match="height x width x 3"):
        read_pixels(np.zeros((3, 20, 20), np.uint8), 8)


def test_a_size_does_not_depend_on_the_others_read_with_it(tmp_path):
    UPRIGHT.resize((1200, 1000)).save(tmp_path / "a.jpg")
    together = read_sizes(tmp_path / "a.jpg", [16, 128, 384])
    for pixels in together:
        assert np.array_equal(pixels, read_pixels(tmp_path / "a.jpg", len(pixels)))


def test_a_cut_off_jpeg_is_unreadable(tmp_path):
    path = tmp_path / "a.jpg"
    UPRIGHT.save(path)
    path.write_bytes(path.read_bytes()[:-400])
    with pytest.raises(UnreadablePhoto, match="damaged"):
        read_pixels(path, 8)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [17_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    path = tmp_path / "a.png"
    Image.new("L", (1, 1)).save(path)
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(UnreadablePhoto, match="256 megapixels"):
        read_pixels(path, 8)


def test_parallel_results_keep_their_order():
    assert list(in_parallel(str, range(200))) == list(map(str, range(200)))


def test_a_files_content_reads_like_the_file(tmp_path):
    UPRIGHT.resize((1200, 1000)).save(tmp_path / "a.jpg")
    assert gap((tmp_path / "a.jpg").read_bytes(), tmp_path / "a.jpg") == 0


def encoded(image, kind, **options):
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


def test_broken_or_bulky_metadata_costs_no_photo():
    bad_exif = {"dpi": (72, 72), "exif": b"Exif\0\0not a tiff header"}
    assert gap(encoded(UPRIGHT, "JPEG", **bad_exif), encoded(UPRIGHT, "JPEG")) == 0
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", "<li>step</li>" * 100_000, zip=True)
    exif = Image.Exif()
    exif[0x0112] = 6
    bulky = encoded(UPRIGHT.transpose(STORED_AS[6]), "PNG", pnginfo=notes, exif=exif)
    assert gap(bulky) == 0
    assert stored_size(bulky) == (64, 96)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_may_lack_its_end_marker_but_none_of_its_picture(options):
    whole = encoded(UPRIGHT, "JPEG", quality=95, **options)
    assert gap(whole[:-2], whole) == 0
    for length in range(len(whole) // 3, len(whole) - 20):
        with pytest.raises(UnreadablePhoto):
            read_pixels(whole[:length], 8)


@pytest.mark.parametrize("white", [255, 4095, 65535])
@pytest.mark.parametrize("suffix", [".tif", ".png"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_fewer_bits_in_a_16_bit_file_are_scaled_to_white(white, suffix, mode):
    picture = UPRIGHT.convert(mode)
    values = np.rint(np.asarray(picture) / 255 * white).astype(np.uint16)
    _, content = cv2.imencode(suffix, values[..., ::-1] if mode == "RGB" else values)
    assert gap(content.tobytes(), picture) < 1


@pytest.mark.parametrize("size", [(1, 1), (1, 5000), (5000, 1), (70_000, 2), (2, 70_000)])
def test_any_shape_gives_a_square_and_a_thumbnail(size):
    content = encoded(Image.new("RGB", size, (9, 99, 9)), "PNG")
    assert (read_pixels(content, 8) == (9, 99, 9)).all()
    picture = open_upright(content)
    picture.thumbnail((100, 100))
    assert min(picture.size) > 0


def test_an_empty_crop_is_named():
    with pytest.raises(UnreadablePhoto, match="no pixels"):
        read_pixels(np.zeros((0, 5, 3), np.uint8), 8)


@pytest.mark.parametrize("mode", ["RGBA", "P", "CMYK"])
def test_a_huge_image_is_converted_in_bands_to_the_same_picture(monkeypatch, mode):
    image = UPRIGHT.resize((601, 403)).convert(mode)
    expected = Image.fromarray(read_pixels(image, 32))
    for name, value in {"HUGE_PIXELS": 10_000, "SHRUNK_SIDE": 150, "BAND_PIXELS": 9000}.items():
        monkeypatch.setattr(appearance, name, value)
    assert open_upright(image).size == (151, 101)
    assert gap(image, expected) < 1


def test_running_out_of_memory_costs_only_that_photo(monkeypatch):
    content = encoded(UPRIGHT, "PNG")
    monkeypatch.setattr(PngImagePlugin.PngImageFile, "load", Mock(side_effect=MemoryError))
    with pytest.raises(UnreadablePhoto, match="free memory"):
        read_pixels(content, 8)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_our_limit_holds_whatever_pillows_is(monkeypatch, kind):
    content = encoded(UPRIGHT, kind)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    assert gap(content) < 3
    assert gap(encoded(UPRIGHT, "JPEG", progressive=True)[:-2]) < 3
    assert Image.MAX_IMAGE_PIXELS == 1000


def test_reading_a_photo_leaves_pillow_as_it_was(tmp_path):
    pillow_heif.from_pillow(UPRIGHT).save(tmp_path / "a.heic")
    program = """
import sys
from PIL import Image, ImageFile, PngImagePlugin as Png
Image.init()
def state():
    return Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, Png.MAX_TEXT_CHUNK, [*Image.ID]
before = state()
from plantnet.photos.decode import read_pixels
read_pixels(sys.argv[1], 8)
assert state() == before and not {"pandas", "cv2", "filelock"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "a.heic"], check=True)
