import io

import numpy as np
import pytest
from PIL import Image

from crosskernel.io.pictures import exhibit, is_image, read_image, read_picture, write_image
from crosskernel.system import memory
from crosskernel.system.errors import InputError

NOISE = np.random.default_rng(0).integers(0, 256, (30, 40, 3), dtype=np.uint8)


def encoded(image, file_format="PNG", **options):
    saved = io.BytesIO()
    image.save(saved, file_format, **options)
    return saved.getvalue()


def indexed(*colours):
    image = Image.fromarray(np.uint8([[0, 1]]))
    image.putpalette(colours)
    return image


@pytest.fixture
def pixels_of(tmp_path):
    def pixels_of(content):
        (tmp_path / "picture.png").write_bytes(content)
        return read_image(tmp_path / "picture.png")

    return pixels_of


PICTURES = {
    "text pgm": (b"P2\n# made up\n2 1 # size\n255\n0 200\n", [[0, 200]]),
    "maxval 100": (b"P2 2 1 100 1 100", [[2.55, 255]]),
    "binary maxval 1000": (b"P5 2 1 1000\n\x00\x01\x03\xe8", [[0.255, 255]]),
    "binary maxval 65535": (b"P5 2 1 65535\n\x01\x01\xff\xff", [[1, 255]]),
    "text ppm": (b"P3 1 1 10 1 5 10", [[[25.5, 127.5, 255]]]),
    "binary ppm": (b"P6\n# c\n1 1\n255\n\x01\x02\x03", [[[1, 2, 3]]]),
    "bitmap": (b"P1 2 1 0 1", [[255, 0]]),
    "16-bit png": (encoded(Image.fromarray(np.uint16([[1, 65535]]))), [[1 / 257, 255]]),
    "palette": (encoded(indexed(1, 2, 3, 4, 5, 6)), [[[1, 2, 3], [4, 5, 6]]]),
    "grey palette": (encoded(indexed(7, 7, 7, 9, 9, 9), transparency=1), [[7, 255]]),
    "alpha": (
        encoded(Image.fromarray(np.uint8([[[1, 2, 3, 255], [1, 2, 3, 0]]]))),
        [[[1, 2, 3], [255, 255, 255]]],
    ),
}


@pytest.mark.parametrize(("content", "expected"), PICTURES.values(), ids=PICTURES)
def test_levels(pixels_of, content, expected):
    np.testing.assert_allclose(pixels_of(content), np.float32(expected), rtol=1e-6, strict=True)


def test_a_photo_is_turned_upright(pixels_of):
    lying = np.zeros((16, 32), np.uint8)
    lying[:, :16] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # Orientation: turn clockwise.
    pixels = pixels_of(encoded(Image.fromarray(lying), "JPEG", exif=exif))
    np.testing.assert_allclose(pixels, np.rot90(lying, -1), atol=2)


@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "PPM", "BMP"])
def test_cut_short(pixels_of, file_format):
    content = encoded(Image.fromarray(NOISE), file_format)
    with pytest.raises(InputError, match="cut short"):
        pixels_of(content[: len(content) * 2 // 3])


@pytest.mark.parametrize(
    ("content", "expected"),
    [(b"", "empty"), (b"1,2\n", "not a picture"), (b"P2 2 2 255 1 2 3", "cut short")],
)
def test_refused(pixels_of, content, expected):
    with pytest.raises(InputError, match=expected):
        pixels_of(content)


def test_size_is_checked_before_decoding(pixels_of, monkeypatch):
    monkeypatch.setattr(memory, "free_host_bytes", lambda: 1 << 20)
    with pytest.raises(InputError, match="of memory"):
        pixels_of(b"P5 5000 5000 255\n")


def test_a_picture_is_a_table_of_pixels(read):
    table = read(encoded(Image.fromarray(NOISE)), "photo")
    assert (table.names, table.image_shape) == (("red", "green", "blue"), (30, 40))
    assert (table.values == NOISE.reshape(-1, 3)).all()


def test_a_header_like_a_signature_is_no_picture(tmp_path):
    (tmp_path / "t.txt").write_text("P1 P2\n1 2\n")
    assert not is_image(tmp_path / "t.txt") and not is_image(tmp_path)


@pytest.mark.parametrize("name", ["out.png", "out.PGM", "out.tif", "out.bmp"])
def test_writing_rounds_and_clips(tmp_path, name):
    write_image(tmp_path / name, np.array([[-5, 1.6, 300]]))
    assert read_image(tmp_path / name).tolist() == [[0, 2, 255]]
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("colour.png", NOISE * np.uint16(250) + np.uint16(1)),
        ("colour.tif", NOISE * np.uint16(16)),
        ("colour.tif", NOISE / np.float32(255)),
        ("grey.tif", NOISE[:, :, 0] / 4),
    ],
)
def test_deep_levels_are_written_back(tmp_path, name, stored):
    options = {"photometric": "rgb"} if name == "colour.tif" else {}
    imagecodecs = pytest.importorskip("imagecodecs")
    imagecodecs.imwrite(path := tmp_path / name, stored, **options)
    write_image(path, *read_picture(path))
    assert imagecodecs.imread(path).tolist() == stored.tolist()


@pytest.mark.parametrize(("name", "expected"), [("a.xyz", "suffix"), ("no/a.png", "cannot write")])
def test_writing_refused(tmp_path, name, expected):
    with pytest.raises(InputError, match=expected):
        write_image(tmp_path / name, NOISE)
    assert not list(tmp_path.iterdir())


def test_an_exhibit_is_small():
    shown = exhibit("noise", np.random.default_rng(0).uniform(0, 255, (500, 600, 3)))
    assert len(shown.image) < 100_000 and shown.media_type == "image/jpeg"
    assert Image.open(io.BytesIO(shown.image)).size == (480, 400)


def test_an_exhibit_keeps_few_colours_exactly():
    colours = NOISE.reshape(-1, 3)[:64]
    shown = exhibit("bands", colours[np.add.outer(np.arange(700), np.arange(900)) // 25])
    found = Image.open(io.BytesIO(shown.image)).convert("RGB").getcolors()
    assert {colour for _, colour in found} == set(map(tuple, colours.tolist()))
