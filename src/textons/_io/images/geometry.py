"""How large a TIFF's pixels are and where they lie on Earth, to be copied to maps of it."""

from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import DATATYPE, RESUNIT, TiffFile, TiffPage, TiffTag

from textons._io.images.decoders import opened
from textons._io.images.sources import ImageData
from textons._io.images.tiff import only_page

_GEOTIFF_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)
_METRES: dict[int, float] = {RESUNIT.INCH: 0.0254, RESUNIT.CENTIMETER: 0.01}
_OME_CENTIMETRES = {"m": 100, "cm": 1, "mm": 0.1, "µm": 1e-4, "nm": 1e-7, "Å": 1e-8, "pm": 1e-10}
# A TIFF stores its resolution as a ratio of 32-bit numbers.
_MOST_PIXELS_PER_UNIT = 2**32 - 1


@dataclass(frozen=True)
class Geometry:
    """Pixels per `unit` across and down, ImageJ's own name for the unit, and GeoTIFF tags."""

    resolution: tuple[float, float] | None = None
    unit: int = RESUNIT.NONE
    imagej_unit: str | None = None
    tags: tuple[tuple[Any, ...], ...] = ()

    @classmethod
    def of(cls, source: ImageData) -> "Geometry":
        """Read the geometry of a TIFF as displayed. Any other image has an empty one."""
        if not isinstance(source, np.ndarray):
            with opened(source) as (file, name):
                if name == "Tiff":
                    with TiffFile(file) as tiff:
                        return cls._of_page(tiff, only_page(tiff))
        return cls()

    @classmethod
    def _of_page(cls, tiff: TiffFile, page: TiffPage) -> "Geometry":
        resolution, unit = _ome_resolution(tiff), int(RESUNIT.CENTIMETER)
        if resolution is None and "XResolution" in page.tags:
            resolution, unit = page.resolution, page.resolutionunit
        if resolution and not all(0 < value <= _MOST_PIXELS_PER_UNIT for value in resolution):
            resolution = None
        orientation = page.tags.valueof("Orientation", 1)
        if resolution and orientation > 4:
            resolution = resolution[::-1]
        found = [page.tags[code] for code in _GEOTIFF_TAGS if code in page.tags]
        # Coordinates refer to the rows as stored, which a map of a turned image does not share.
        tags = tuple((tag.code, tag.dtype, tag.count, _value(tiff, tag), True) for tag in found)
        imagej_unit = (tiff.imagej_metadata or {}).get("unit")
        return cls(resolution, unit, imagej_unit, tags if orientation == 1 else ())

    @property
    def pixels_per_metre(self) -> tuple[int, int] | None:
        """The resolution as a PNG states it, if it can."""
        if self.resolution is None or self.unit not in _METRES:
            return None
        across, down = (round(value / _METRES[self.unit]) for value in self.resolution)
        return (across, down) if all(0 < value < 2**31 for value in (across, down)) else None

    def tiff_options(self) -> dict[str, Any]:
        """Keywords for `tifffile.imwrite`."""
        options: dict[str, Any] = {"extratags": self.tags, "metadata": None}
        if self.resolution is not None:
            options |= {"resolution": self.resolution, "resolutionunit": self.unit}
        if self.imagej_unit is not None:
            options["description"] = f"ImageJ=1.11a\nunit={self.imagej_unit}\n".encode()
        return options


def _value(tiff: TiffFile, tag: TiffTag) -> Any:
    """Text stays the bytes that it was: it need not be ASCII, and GeoTIFF keys point into it."""
    if tag.dtype != DATATYPE.ASCII:
        return tag.value
    tiff.filehandle.seek(tag.valueoffset)
    return tiff.filehandle.read(tag.count)


def _ome_resolution(tiff: TiffFile) -> tuple[float, float] | None:
    """Pixels per centimetre, from the XML that an OME-TIFF has in place of the usual tags."""
    if not tiff.ome_metadata:
        return None
    try:
        pixels = next(ElementTree.fromstring(tiff.ome_metadata).iterfind(".//{*}Pixels")).attrib
        across, down = (
            1 / float(pixels[key]) / _OME_CENTIMETRES[pixels.get(f"{key}Unit", "µm")]
            for key in ("PhysicalSizeX", "PhysicalSizeY")
        )
    except (ElementTree.ParseError, StopIteration, KeyError, ValueError, ZeroDivisionError):
        return None
    return across, down
