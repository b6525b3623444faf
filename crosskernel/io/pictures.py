"""Pictures as float32 pixels on the 0-255 scale: reading, writing, and shrinking for a record."""

import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ..record.schema import Exhibit
from ..system.errors import InputError
from ..system.files import replacing
from ..system.memory import require_host_memory
from ..system.shortage import is_out_of_memory

_FORMAT_BY_SUFFIX = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".pgm": "PPM",
    ".ppm": "PPM",
    ".pnm": "PPM",
    ".pbm": "PPM",
    ".bmp": "BMP",
    ".gif": "GIF",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".webp": "WEBP",
}
# Only these decoders run. Some of Pillow's others claim text files, or start outside programs.
_FORMATS = tuple(dict.fromkeys(_FORMAT_BY_SUFFIX.values()))
_MODE_BY_SUFFIX = {".pgm": "L", ".ppm": "RGB", ".pbm": "1"}
_SAVE_OPTIONS: dict[str, dict[str, int]] = {"JPEG": {"quality": 95}, "WEBP": {"lossless": True}}
_SIGNATURES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff\xe0", b"\xff\xd8\xff\xe1")

# The float32 result (12), and the decoded, rotated and converted 8-bit copies (4 each).
_PEAK_BYTES_PER_PIXEL = 28
_EXHIBIT_BYTES = 100_000
_PALETTE_COLOURS = 256


def is_image(path: Path) -> bool:
    """Whether the suffix names a picture format, or the file starts as a PNG or a JPEG does."""
    if path.suffix.lower() in _FORMAT_BY_SUFFIX:
        return True
    try:
        if not path.is_file():  # Peeking into a pipe would consume it.
            return False
        with path.open("rb") as file:
            return file.read(8).startswith(_SIGNATURES)
    except (OSError, ValueError):
        return False


def read_image(path: Path) -> np.ndarray:
    """Pixels as a viewer shows them (upright, on white): (h, w) if grey, else (h, w, 3)."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About size, which is checked here, or metadata.
            with Image.open(path, formats=_FORMATS) as image:
                require_host_memory(
                    image.width * image.height * _PEAK_BYTES_PER_PIXEL,
                    f"{path.name} ({image.width:,}×{image.height:,} pixels)",
                )
                pixels = _decode(image)
    except InputError:
        raise
    except UnidentifiedImageError:
        if path.stat().st_size == 0:
            raise InputError(f"{path.name}: the file is empty") from None
        raise InputError(
            f"{path.name}: not a picture, or its start is damaged; save it as PNG, JPEG or PGM"
        ) from None
    except Image.DecompressionBombError as error:
        raise InputError(f"{path.name}: too many pixels; scale the picture down") from error
    except Exception as error:  # Pillow's decoders have no common exception for bad bytes.
        if is_out_of_memory(error):
            raise InputError(f"{path.name}: memory ran out while reading it") from error
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{path}: {error.strerror.lower()}") from error
        raise InputError(
            f"{path.name}: the picture is cut short or damaged ({error}); copy or save it again"
        ) from error
    if not np.isfinite(pixels).all():
        raise InputError(f"{path.name}: some pixels are not finite numbers")
    return pixels


def write_image(path: Path, pixels: np.ndarray) -> None:
    """Save in the format that the suffix names, rounded and clipped to 0-255."""
    suffix = path.suffix.lower()
    if suffix not in _FORMAT_BY_SUFFIX:
        raise InputError(
            f"{path.name}: the suffix names no picture format; "
            f"use one of {', '.join(_FORMAT_BY_SUFFIX)}"
        )
    image = _to_image(pixels)
    image = image.convert(_MODE_BY_SUFFIX.get(suffix, image.mode))
    file_format = _FORMAT_BY_SUFFIX[suffix]
    try:
        with replacing(path) as draft:
            image.save(draft, file_format, **_SAVE_OPTIONS.get(file_format, {}))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise InputError(f"{path}: cannot write the picture: {cause.lower()}") from error


def exhibit(title: str, pixels: np.ndarray, longest_side: int = 480) -> Exhibit:
    """A small copy for the record. A picture with few colours keeps exactly those colours."""
    image = _to_image(pixels)
    colours = image.getcolors(_PALETTE_COLOURS)
    # Any grey picture has at most 256 levels; banding is visible only with far fewer.
    banded = colours is not None and (image.mode == "RGB" or len(colours) <= _PALETTE_COLOURS // 2)
    if banded:
        # Smooth resampling and JPEG would both blend the bands away.
        image.thumbnail((longest_side, longest_side), Image.Resampling.NEAREST, reducing_gap=None)
        return Exhibit(title, _encode(_with_palette(image), "PNG", optimize=True))
    image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    encoded = _encode(image, "PNG")
    if len(encoded) <= _EXHIBIT_BYTES:
        return Exhibit(title, encoded)
    for quality in (90, 75, 50):
        encoded = _encode(image, "JPEG", quality=quality)
        if len(encoded) <= _EXHIBIT_BYTES:
            break
    return Exhibit(title, encoded, "image/jpeg")


def _decode(image: Image.Image) -> np.ndarray:
    maximum = _netpbm_maximum(image)
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "F":
        return np.array(image, np.float32)
    deep = image.mode.startswith("I")
    pixels = np.array(image if deep else _flatten(image), np.float32)
    full_scale = 65535 if deep else 255
    if maximum and maximum < full_scale:
        # Pillow stretches the levels to full scale and rounds; this gets the file's own back.
        pixels *= maximum / full_scale
        np.rint(pixels, out=pixels)
        full_scale = maximum
    if full_scale != 255:
        pixels *= 255
        pixels /= full_scale
    return pixels


def _netpbm_maximum(image: Image.Image) -> int | None:
    """The white level of a PGM or PPM, which Pillow keeps only as its decoder's argument."""
    decoder, _, _, arguments = (getattr(image, "tile", None) or [(None,) * 4])[0]
    if decoder in ("ppm", "ppm_plain") and isinstance(arguments, tuple):
        return arguments[-1] if isinstance(arguments[-1], int) else None
    return None


def _flatten(image: Image.Image) -> Image.Image:
    """To 8-bit grey or RGB, with white behind whatever is transparent."""
    grey = image.mode in ("1", "L", "LA")
    if image.mode in ("P", "PA"):
        colours = image.convert("RGB").getcolors(_PALETTE_COLOURS) or []
        grey = bool(np.ptp([colour for _, colour in colours], axis=1).max() == 0)
    if image.mode.endswith("A") or "transparency" in image.info:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("L" if grey else "RGB")


def _to_image(pixels: np.ndarray) -> Image.Image:
    levels = np.rint(np.nan_to_num(np.clip(pixels.astype(np.float32, copy=False), 0, 255)))
    if levels.ndim == 3 and levels.shape[2] == 1:
        levels = levels[:, :, 0]
    return Image.fromarray(levels.astype(np.uint8))


def _with_palette(image: Image.Image) -> Image.Image:
    """One byte a pixel. `Image.quantize` is not exact: it merges colours that are close."""
    pixels = np.asarray(image.convert("RGB"))
    packed = pixels.reshape(-1, 3) @ np.array([1 << 16, 1 << 8, 1])
    _, first, indices = np.unique(packed, return_index=True, return_inverse=True)
    indexed = Image.fromarray(indices.astype(np.uint8).reshape(pixels.shape[:2]))
    indexed.putpalette(pixels.reshape(-1, 3)[first].tobytes())
    return indexed


def _encode(image: Image.Image, file_format: str, **options: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, file_format, **options)
    return buffer.getvalue()
