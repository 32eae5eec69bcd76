"""Opening any file that textons has saved."""

from typing import Any

from textons._core.stage import Stage
from textons._core.types import PathLike
from textons.io.gallery_file import is_gallery
from textons.models.classifier import TextureClassifier
from textons.models.storage import load_stage, stored_tag
from textons.models.transformer import TextureFeatures


def load(path: PathLike) -> Any:
    """Read a saved `TextureClassifier`, `TextureFeatures`, `Matcher` or `Gallery`.

    Nothing in the file is run. Raises `ModelFileError`.
    """
    # The biometrics are imported only for their own files, so that a model loads sooner.
    if is_gallery(path):
        from textons.tasks.biometrics import Gallery

        return Gallery(path)
    if (tag := stored_tag(path)) == "matcher":
        from textons.tasks.biometrics import load_matcher

        return load_matcher(path)
    kind: type[Stage] = TextureFeatures if tag == TextureFeatures.stored_tag else TextureClassifier
    return load_stage(path, kind)
