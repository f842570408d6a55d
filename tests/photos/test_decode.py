import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from plantnet.parallel import in_parallel
from plantnet.photos.decode import UnreadablePhoto, read_pixels, read_sizes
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
