"""Which file names are images."""


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


READABLE_SUFFIXES = _suffixes(
    "png jpg jpeg jpe jfif tif tiff bmp dib pbm pgm ppm pnm pfm webp gif ras sr sun im1 im8 im24 "
    "jp2 avif"
)
CAMERA_RAW_SUFFIXES = _suffixes("arw cr2 cr3 dng nef orf pef raf rw2 srw")
# Listed like any image, so that reading reports them and no photo drops out unnoticed.
UNSUPPORTED_SUFFIXES = CAMERA_RAW_SUFFIXES | _suffixes(
    "heic heif jxl psd tga pcx exr hdr dcm czi nd2 lif wsq"
)
IMAGE_SUFFIXES = READABLE_SUFFIXES | UNSUPPORTED_SUFFIXES
