"""Which files are images, by their names and by their first bytes."""

import re

from textons._core.errors import ImageError


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


_READABLE = _suffixes(
    "png jpg jpeg jpe jfif tif tiff bmp dib pbm pgm ppm pnm pfm webp gif ras sr sun im1 im8 im24 "
    "jp2 avif btf"
)
_CAMERA_RAW = _suffixes("arw cr2 cr3 dng nef orf pef raf rw2 srw")
# Listed like any image, so that reading reports them and no photo drops out unnoticed.
_UNSUPPORTED = _CAMERA_RAW | _suffixes("heic heif jxl psd tga pcx exr hdr dcm czi nd2 lif wsq")
IMAGE_SUFFIXES = _READABLE | _UNSUPPORTED

# Keyed by the name of the Pillow plug-in, where one reads the header.
_SIGNATURES = {
    "Png": rb"\x89PNG",
    "Jpeg": rb"\xff\xd8\xff",
    "Tiff": rb"II[*+]\0|MM\0[*+]",
    "Bmp": rb"BM",
    "Ppm": rb"P[1-6f]\s",
    "WebP": rb"RIFF....WEBP",
    "Gif": rb"GIF8[79]a",
    "Sun": rb"\x59\xa6\x6a\x95",
    "Jpeg2K": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "Avif": rb"....ftypavi[fs]",
}
_FORMAT = re.compile(
    b"|".join(b"(?P<%s>%s)" % (name.encode(), start) for name, start in _SIGNATURES.items()),
    re.DOTALL,
)


def format_name(head: bytes, suffix: str) -> str:
    """The format of a file that starts with `head`. Raises `ImageError` if it is not supported."""
    if not head:
        raise ImageError("the file is empty")
    match = _FORMAT.match(head)
    name = match.lastgroup if match else None
    # Most camera raw files are TIFFs whose first page is a preview.
    if name and not (name == "Tiff" and suffix in _CAMERA_RAW):
        return name
    if suffix in _UNSUPPORTED:
        raise ImageError(f"{suffix} images are not supported; convert it to PNG, TIFF or JPEG")
    raise ImageError("not an image in a supported format, such as PNG, TIFF or JPEG")
